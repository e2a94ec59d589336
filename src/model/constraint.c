#include "model/constraint.h"

#include "base/wording/expressions.h"

enum { MAX_CONSTRAINT_BYTES = 1024 };

static bool translate(const char **text, struct buf *out);

static bool translate_operand(const char **text, struct buf *out)
{
    for (; **text == '!'; ++*text)
        buf_putc(out, '!');
    if (**text == '(') {
        ++*text;
        buf_putc(out, '(');
        if (!translate(text, out) || **text != ')')
            return false;
        ++*text;
        buf_putc(out, ')');
        return true;
    }
    size_t length = strcspn(*text, "&,|()");
    AUTO(free) char *name = xstrndup(*text, length);
    *text += length;
    buf_printf(out, "member(\"%s\", TARGET.Features)", name);
    return str_is_site_name(name);
}

/* It reads from left to right, so "a|b&c" is "(a|b)&c". */
static bool translate(const char **text, struct buf *out)
{
    AUTO(buf) struct buf left = { 0 };
    bool valid = translate_operand(text, &left), ends_in_or = false;
    while (valid && **text && strchr("&,|", **text)) {
        bool is_or = *(*text)++ == '|';
        if (ends_in_or && !is_or) {
            AUTO(free) char *either = buf_take(&left);
            buf_printf(&left, "(%s)", either);
        }
        buf_puts(&left, is_or ? " || " : " && ");
        ends_in_or = is_or;
        valid = translate_operand(text, &left);
    }
    buf_puts(out, buf_text(&left));
    return valid;
}

int constraint_translate(const char *text, struct buf *expression, struct error *err)
{
    if (strlen(text) > MAX_CONSTRAINT_BYTES)
        return fail_as(err, constraint_too_long, .most = MAX_CONSTRAINT_BYTES);
    if (strpbrk(text, "[*"))
        return fail_as(err, constraint_unsupported);
    const char *rest = text;
    if (strpbrk(text, "|()!") && (!translate(&rest, expression) || *rest))
        return fail_as(err, not_a_constraint, .value = text);
    return 0;
}
