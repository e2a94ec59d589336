#include "model/hook/lua_tokens.h"

#include <ctype.h>

#include "base/str.h"

/* The end of a bracket such as [==[ ... ]==] that opens at `at`, or NULL if none does. */
static const char *long_bracket_end(const char *at)
{
    size_t level = *at == '[' ? strspn(at + 1, "=") : 0;
    if (*at != '[' || at[level + 1] != '[')
        return NULL;
    for (const char *close = at; (close = strchr(close + 1, ']'));)
        if (strspn(close + 1, "=") == level && close[level + 1] == ']')
            return close + level + 2;
    return at + strlen(at);
}

static const char *quoted_end(const char *at)
{
    char quote = *at++;
    while (*at && *at != quote)
        at += at[0] == '\\' && at[1] ? 2 : 1;
    return *at ? at + 1 : at;
}

static const char *number_end(const char *at)
{
    const char *exponents = at[0] == '0' && tolower((unsigned char)at[1]) == 'x' ? "pP" : "eE";
    while (isalnum((unsigned char)*at) || *at == '.')
        at += strchr(exponents, *at) && (at[1] == '+' || at[1] == '-') ? 2 : 1;
    return at;
}

struct lua_token lua_token_at(const char *at)
{
    if (str_after(at, "--"))
        return (struct lua_token){ TOKEN_OTHER,
                                   long_bracket_end(at + 2) ?: at + strcspn(at, "\r\n") };
    const char *end = *at == '"' || *at == '\'' ? quoted_end(at) : long_bracket_end(at);
    if (end)
        return (struct lua_token){ TOKEN_STRING, end };
    if (str_after(at, "//"))
        return (struct lua_token){ TOKEN_OTHER, at + 2 };
    if (str_after(at, ".."))
        return (struct lua_token){ TOKEN_OTHER, at + (at[2] == '.' ? 3 : 2) };
    if (isdigit((unsigned char)at[*at == '.']))
        return (struct lua_token){ TOKEN_NUMBER, number_end(at) };
    if (strchr("*/^", *at))
        return (struct lua_token){ TOKEN_OPERATOR, at + 1 };
    for (end = at; isalnum((unsigned char)*end) || *end == '_';)
        end++;
    return end > at ? (struct lua_token){ TOKEN_WORD, end }
                    : (struct lua_token){ TOKEN_OTHER, at + 1 };
}
