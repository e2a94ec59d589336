/* The functions of http.h that read a request's headers, and add to its reply's. */
#include <ctype.h>

#include "base/text.h"
#include "net/http.h"

const char *http_header(const struct http_request *request, const char *lower_case_name)
{
    return env_get(&request->headers, lower_case_name);
}

char *http_cookie(const struct http_request *request, const char *name)
{
    AUTO(strv) struct strv cookies = { 0 };
    VEC_EACH(header, &request->headers)
        strv_split(&cookies, str_after(*header, "cookie=") ?: "", "; ");
    return xstrdup(env_get(&cookies, name));
}

void http_add_header(struct http_request *request, const char *name, const char *format, ...)
{
    struct buf *out = &request->added;
    buf_printf(out, "%s: ", name);
    size_t start = out->length;
    va_list args;
    va_start(args, format);
    buf_vprintf(out, format, args);
    va_end(args);
    for (size_t i = start; i < out->length; i++)
        if (iscntrl((unsigned char)out->data[i]))
            out->data[i] = ' ';
    buf_puts(out, "\r\n");
}

void http_mark_download(struct http_request *request, const char *name)
{
    AUTO(buf) struct buf escaped = { 0 };
    /* Browsers drop a name that is not all UTF-8, so a stray byte becomes an underscore. */
    for (const char *at = name; *at;) {
        for (const char *end = at + utf8_valid_prefix(at, strlen(at)); at < end; at++)
            buf_printf(&escaped, isalnum((unsigned char)*at) || *at == '.' ? "%c" : "%%%02X",
                       (unsigned char)*at);
        if (*at) {
            buf_putc(&escaped, '_');
            at++;
        }
    }
    http_add_header(request, "Content-Disposition", "attachment; filename*=UTF-8''%s",
                    buf_text(&escaped));
    http_add_header(request, "Content-Security-Policy", "sandbox; default-src 'none'");
}
