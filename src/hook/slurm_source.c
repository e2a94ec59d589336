/* A rule that looks for GPUs under another spelling than it is given never applies, and nobody is
 * told. So a hook gets the spelling that its strings use. One that has both "gres:" and "gres/"
 * gets today's, and its strings are respelt to match. */
#include "hook/slurm_source.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/str.h"
#include "model/hook/lua_tokens.h"

/* The next colon of "gres:" or of the pattern "gres%:", unless it is prose, as in "bad gres: ". */
static char *find_old_colon(char *text)
{
    while ((text = strstr(text, "gres"))) {
        text += strlen("gres");
        text += *text == '%';
        if (*text == ':' && text[1] != ' ')
            return text;
    }
    return NULL;
}

static bool is_string(const char *token, const char *content)
{
    const char *rest = str_after(token + 1, content);
    return rest && *rest == *token && !rest[1];
}

static void weigh_string(struct slurm_style *seen, char *token)
{
    seen->today |= strstr(token, "gres/") || strstr(token, "gres%/") || strstr(token, "/gpu") ||
                   strstr(token, "gres[");
    seen->colon |= find_old_colon(token) != NULL;
    /* It splits the text at its colons, and looks at the first piece. */
    seen->split |= is_string(token, "gres");
    seen->task_cpus |= strstr(token, "cpu=") || strstr(token, "cpu[");
    seen->bare |= strstr(token, "^gpu:") != NULL;
}

void slurm_style_survey(struct slurm_style *style, const char *text)
{
    bool splits_at_slashes = false, follows_slurm = false;
    for (struct lua_token token; *text; text = token.end) {
        token = lua_token_at(text);
        if (token.kind != TOKEN_WORD && token.kind != TOKEN_STRING)
            continue;
        AUTO(free) char *own = xstrndup(text, token.end - text);
        style->is_slurm |= str_equal(own, "slurm_job_submit");
        style->reads_jobs |= follows_slurm && (str_equal(own, "jobs") || is_string(own, "jobs"));
        follows_slurm = str_equal(own, "slurm");
        if (token.kind == TOKEN_STRING) {
            weigh_string(style, own);
            splits_at_slashes |= is_string(own, "/") || strstr(own, "[^/");
        }
    }
    style->today |= style->split && splits_at_slashes;
}

const char *slurm_style_gres_prefix(const struct slurm_style *style)
{
    if (style->today)
        return GRES_PREFIX_TODAY;
    if (style->colon || style->split)
        return GRES_PREFIX_22_05;
    return style->bare ? GRES_PREFIX_20_11 : GRES_PREFIX_TODAY;
}

static bool is_escape(const char *after_backslash)
{
    if (*after_backslash == 'x')
        return isxdigit((unsigned char)after_backslash[1]);
    if (*after_backslash == 'u')
        return after_backslash[1] == '{';
    return strchr("abfnrtvz\\\"'\r\n0123456789", *after_backslash);
}

/* Lua 5.1 reads "\." as ".", where later ones refuse it. */
static void put_string(struct buf *out, const struct slurm_style *style, const char *token)
{
    size_t start = out->length;
    for (const char *at = token; *at; at++) {
        bool escapes = *token != '[' && *at == '\\' && at[1];
        if (escapes && is_escape(at + 1))
            buf_putc(out, '\\');
        at += escapes;
        buf_putc(out, *at);
    }
    for (char *at = out->data + start; style->today && (at = find_old_colon(at));)
        *at = '/';
}

/* To Lua 5.1, 2.0 and 1e3 are 2 and 1000. */
static void put_number(struct buf *out, const char *token)
{
    char *end;
    double number = strtod(token, &end);
    if (!*end && number <= LARGEST_WHOLE && number == (double)(int64_t)number)
        buf_printf(out, "%" PRId64 " ", (int64_t)number);
    else
        buf_puts(out, token);
}

/* The list of parameters of the latest function, while it is being read. */
struct parameters {
    bool are_open, have_dots, have_arg;
};

/* Lua 5.1 puts a function's `...` into a table named `arg`. */
static void declare_arg(struct buf *out, struct parameters *list, const char *token)
{
    if (str_equal(token, "function"))
        *list = (struct parameters){ .are_open = true };
    list->have_dots |= str_equal(token, "...");
    list->have_arg |= str_equal(token, "arg");
    if (!list->are_open || *token != ')')
        return;
    if (list->have_dots && !list->have_arg)
        buf_puts(out, " local arg = { n = " SELECT_NAME "('#', ...), ... }; ");
    list->are_open = false;
}

void slurm_source_adapt(struct buf *out, const struct slurm_style *style, const char *text)
{
    struct parameters parameters = { 0 };
    bool mentions_arg = strstr(text, "arg");
    /* Locals, so that they outlast a change of the file's globals. */
    buf_puts(out, "local " MARKER_NAME ", " SELECT_NAME " = (''):" HELPERS_NAME "(); ");
    for (struct lua_token token; *text; text = token.end) {
        token = lua_token_at(text);
        AUTO(free) char *own = xstrndup(text, token.end - text);
        if (token.kind == TOKEN_OPERATOR)
            buf_puts(out, *text == '^' ? "^" MARKER_NAME : "*" MARKER_NAME);
        if (token.kind == TOKEN_STRING)
            put_string(out, style, own);
        else if (token.kind == TOKEN_NUMBER)
            put_number(out, own);
        else
            buf_puts(out, own);
        if (mentions_arg)
            declare_arg(out, &parameters, own);
    }
}
