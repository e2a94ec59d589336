/* In a string, a backslash stands for itself, so that patterns need no doubling. Only before a
 * quote does it escape: there each pair is one backslash, and one left over keeps the quote. */
#include "expr/token.h"

static const char digits[] = "0123456789";

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool starts_name(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static struct token scan_name(const char *start)
{
    size_t length = 1;
    while (starts_name(start[length]) || is_digit(start[length]))
        length++;
    return (struct token){ TOKEN_NAME, start, length, expr_op_find(start, length) };
}

static struct token scan_number(const char *start)
{
    const char *whole_end = start + strspn(start, digits), *end = whole_end;
    if (end[0] == '.' && is_digit(end[1]))
        end += 1 + strspn(end + 1, digits);
    if (end[0] == 'e' || end[0] == 'E') {
        const char *exponent = end + 1 + (end[1] == '+' || end[1] == '-');
        if (is_digit(*exponent))
            end = exponent + strspn(exponent, digits);
    }
    return (struct token){ end == whole_end ? TOKEN_INTEGER : TOKEN_REAL, start, end - start };
}

static struct token scan_string(const char *start)
{
    size_t length = 1;
    for (bool escaped = false; start[length]; length++) {
        if (start[length] == '"' && !escaped)
            return (struct token){ TOKEN_STRING, start, length + 1 };
        escaped = start[length] == '\\' && !escaped;
    }
    return (struct token){ TOKEN_UNCLOSED_STRING, start, length };
}

static struct token scan_symbol(const char *start)
{
    if (str_after(start, "?:"))
        return (struct token){ TOKEN_SYMBOL, start, 2 };
    for (size_t length = strnlen(start, strlen("=?=")); length > 0; length--) {
        enum op op = expr_op_find(start, length);
        if (op)
            return (struct token){ TOKEN_SYMBOL, start, length, op };
    }
    /* All of a UTF-8 character, so that an error can quote it. */
    size_t length = 1;
    while ((start[length] & 0xc0) == 0x80)
        length++;
    return (struct token){ TOKEN_SYMBOL, start, length };
}

struct token expr_token_scan(const char *text)
{
    text += strspn(text, " \t\r\n\f\v");
    if (!*text)
        return (struct token){ TOKEN_END, text };
    if (starts_name(*text))
        return scan_name(text);
    if (is_digit(text[0]) || (text[0] == '.' && is_digit(text[1])))
        return scan_number(text);
    return *text == '"' ? scan_string(text) : scan_symbol(text);
}

char *expr_token_unquote(const struct token *token)
{
    AUTO(buf) struct buf out = { 0 };
    const char *closing = token->start + token->length - 1;
    for (const char *next = token->start + 1; next < closing;) {
        size_t backslashes = strspn(next, "\\");
        buf_put(&out, next, next[backslashes] == '"' ? backslashes / 2 : backslashes);
        next += backslashes;
        if (next < closing)
            buf_putc(&out, *next++);
    }
    return buf_take(&out);
}

void expr_quote(struct buf *out, const char *text)
{
    buf_putc(out, '"');
    while (*text) {
        size_t backslashes = strspn(text, "\\");
        char following = text[backslashes];
        buf_put(out, text, backslashes);
        if (following == '"' || !following)
            buf_put(out, text, backslashes);
        if (following == '"')
            buf_putc(out, '\\');
        text += backslashes;
        if (following)
            buf_putc(out, *text++);
    }
    buf_putc(out, '"');
}
