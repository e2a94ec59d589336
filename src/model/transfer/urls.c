#include "model/transfer/urls.h"

#include <ctype.h>
#include <strings.h>

#include "base/file.h"
#include "base/wording/requests.h"
#include "model/transfer/names.h"

static const struct {
    const char *scheme, *program;
} handlers[] = {
    { "http", "curl" },       { "https", "curl" },    { "dav", "curl" },   { "davs", "curl" },
    { "ftp", "curl" },        { "ftps", "curl" },     { "file", "curl" },  { "osdf", "pelican" },
    { "pelican", "pelican" }, { "stash", "pelican" }, { "root", "xrdcp" },
};

/* 0 if it is no URL. */
static size_t scheme_length(const char *text)
{
    if (!text || !isalpha((unsigned char)*text))
        return 0;
    size_t length = 1;
    while (isalnum((unsigned char)text[length]) || (text[length] && strchr("+-.", text[length])))
        length++;
    return str_after(text + length, "://") ? length : 0;
}

bool is_url(const char *text)
{
    return scheme_length(text);
}

const char *url_program(const char *text)
{
    size_t length = scheme_length(text);
    for (size_t i = 0; length && i < COUNT_OF(handlers); i++)
        if (strlen(handlers[i].scheme) == length && !strncasecmp(text, handlers[i].scheme, length))
            return handlers[i].program;
    return NULL;
}

char *url_file_name(const char *url)
{
    const char *host = url + scheme_length(url) + strlen("://");
    AUTO(free) char *rest = xstrndup(host, strcspn(host, "?#"));
    return xstrdup(str_after(strrchr(rest, '/') ?: "/", "/"));
}

static void add_once(struct strv *programs, const char *program)
{
    if (program && !strv_contains(programs, program))
        strv_add(programs, program);
}

void url_list_programs(struct strv *programs)
{
    for (size_t i = 0; i < COUNT_OF(handlers); i++)
        add_once(programs, handlers[i].program);
}

void url_list_schemes(const char *program, struct strv *schemes)
{
    for (size_t i = 0; i < COUNT_OF(handlers); i++)
        if (str_equal(handlers[i].program, program))
            strv_add(schemes, handlers[i].scheme);
}

bool image_url_is_for_apptainer(const char *image)
{
    static char *archives[] = { ".tar", ".gz", ".tgz" };
    if (!url_program(image))
        return false;
    AUTO(free) char *name = url_file_name(image);
    return !strv_contains_nocase(&(struct strv){ archives, COUNT_OF(archives) },
                                 strrchr(name, '.') ?: "");
}

bool image_url_is_fetched(const char *image)
{
    return url_program(image) &&
           !(str_after(image, "file://") && image_url_is_for_apptainer(image));
}

static const char *rename_target(const char *rename)
{
    return str_after(rename + strcspn(rename, "="), "=");
}

/* The list borrows its texts. */
typedef VEC(const char *) url_list;

static url_list list_urls(const struct transfer *transfer)
{
    url_list urls = { 0 };
    VEC_EACH(input, &transfer->inputs)
        if (is_url(*input))
            VEC_PUSH(&urls, *input);
    VEC_EACH(rename, &transfer->renames)
        if (is_url(rename_target(*rename)))
            VEC_PUSH(&urls, rename_target(*rename));
    return urls;
}

bool transfer_has_urls(const struct transfer *transfer)
{
    AUTO(vec) url_list urls = list_urls(transfer);
    return urls.count;
}

static int refuse_scheme(const char *url, struct error *err)
{
    AUTO(buf) struct buf schemes = { 0 };
    for (size_t i = 0; i < COUNT_OF(handlers); i++)
        buf_printf(&schemes, "%s%s", i ? ", " : "", handlers[i].scheme);
    return fail_as(err, unknown_url_scheme, .url = url, .schemes = schemes.data);
}

int program_check_urls(const struct program *program, struct error *err)
{
    const struct transfer *transfer = &program->transfer;
    if (!transfer->when)
        return 0;
    AUTO(vec) url_list urls = list_urls(transfer);
    VEC_EACH(url, &urls)
        if (!url_program(*url))
            return refuse_scheme(*url, err);
    VEC_EACH(input, &transfer->inputs) {
        AUTO(free) char *name = is_url(*input) ? url_file_name(*input) : NULL;
        if (name && !*transfer_landing_name(name, false))
            return fail_as(err, url_names_no_file, .url = *input);
    }
    const char *const streams[] = { program->input,
                                    transfer_stream_path(transfer, program->output ?: ""),
                                    transfer_stream_path(transfer, program->error ?: "") };
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        if (is_url(streams[i]))
            return fail_as(err, stream_is_url, .url = streams[i]);
    return 0;
}

void program_list_url_programs(const struct program *program, struct strv *programs)
{
    AUTO(vec) url_list urls = list_urls(&program->transfer);
    VEC_EACH(url, &urls)
        add_once(programs, url_program(*url));
    if (!program->image_file && image_url_is_fetched(program->image))
        add_once(programs, url_program(program->image));
}
