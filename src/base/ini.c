#include "base/ini.h"

#include "base/text.h"
#include "base/wording/configuration.h"

size_t ini_comment_at(const char *line)
{
    const char *at = line;
    for (bool quoted = false; *at; at++) {
        quoted ^= *at == '"';
        if (*at == '#' && !quoted && (at == line || at[-1] == ' ' || at[-1] == '\t'))
            break;
    }
    return at - line;
}

static char *unquote(char *value)
{
    size_t length = strlen(value);
    if (length < 2 || value[0] != '"' || strchr(value + 1, '"') != value + length - 1)
        return value;
    value[length - 1] = '\0';
    return value + 1;
}

static bool is_verbatim(const char *line, const struct ini_handler *handler)
{
    size_t length = strcspn(line, "=");
    if (!handler->verbatim_keys || !line[length])
        return false;
    AUTO(free) char *key = xstrndup(line, length);
    for (const char *const *each = handler->verbatim_keys; *each; each++)
        if (str_equal_nocase(str_trim(key), *each))
            return true;
    return false;
}

static int parse_line(char *line, int number, const struct ini_handler *handler, void *context,
                      struct error *err)
{
    bool verbatim = is_verbatim(line, handler);
    size_t comment = verbatim ? strlen(line) : ini_comment_at(line);
    bool follows_closely = line[comment] && comment >= 2 && line[comment - 1] == ' ' &&
                           !strchr(" \t", line[comment - 2]);
    line[comment] = '\0';
    line = str_trim(line);
    if (!*line || *line == ';')
        return 0;
    if (*line == '[') {
        char *end = line + strlen(line) - 1;
        if (*end != ']')
            return fail_as(err, section_heading_unclosed, .line = line);
        *end = '\0';
        char *kind = str_trim(line + 1);
        char *name = kind + strcspn(kind, " \t");
        if (*name)
            *name++ = '\0';
        return handler->section(context, str_lower(kind), unquote(str_trim(name)), number, err);
    }
    char *equals = strchr(line, '=');
    if (!equals || equals == line)
        return fail_as(err, not_a_setting, .line = line);
    *equals = '\0';
    char *key = str_lower(str_trim(line));
    char *value = str_trim(equals + 1);
    const char *bare = verbatim ? value : unquote(value);
    if (follows_closely && bare == value && handler->doubtful_comment)
        TRY(handler->doubtful_comment(context, key, number, err));
    return handler->entry(context, key, bare, number, err);
}

int ini_parse(const char *text, const char *source, const struct ini_handler *handler,
              void *context, struct error *err)
{
    AUTO(buf) struct buf copy = { 0 };
    buf_puts(&copy, text);
    int rc = text_clean(&copy, err);
    if (rc < 0)
        return fail_wrap(err, rc, "%s", source);
    char *rest = copy.data, *line;
    for (int number = 1; (line = text_next_line(&rest)); number++) {
        text_soften_spaces(line);
        rc = parse_line(line, number, handler, context, err);
        if (rc < 0)
            return fail_wrap(err, rc, "%s:%d", source, number);
    }
    return 0;
}
