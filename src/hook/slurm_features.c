/* Slurm's constraints. A plain "a&b" is the job's `features`. Any other is its `require`, with the
 * text kept in dialect_data.constraint. */
#include "hook/slurm.h"

enum { MAX_CONSTRAINT_BYTES = 1024 };

static const char *constraint_of(const json_t *job)
{
    return json_get_string(json_object_get(job, "dialect_data"), "constraint");
}

json_t *features_get(const struct desc *desc, const struct field *field)
{
    AUTO(strv) struct strv parts = { 0 };
    if (constraint_of(desc->job) && json_has(desc->job, "require"))
        strv_add(&parts, constraint_of(desc->job));
    json_read_list(json_object_get(desc->job, field->member), &parts);
    if (!parts.count && !(desc->partial && json_object_get(desc->job, field->member)))
        return NULL;
    AUTO(buf) struct buf text = { 0 };
    strv_join(&text, &parts, "&");
    return value_of_text(buf_text(&text));
}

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
    return str_is_name(name);
}

/* Slurm reads from left to right, so "a|b&c" is "(a|b)&c". */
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

/* A `require` that came from no constraint is invisible to the hook, and not its to replace. */
static void put_require(struct desc *desc, const char *expression)
{
    const struct review *review = desc->review;
    bool changed = review->call->current && json_has(review->call->job, "require");
    bool visible = constraint_of(review->before) && !changed;
    AUTO(free) char *own = visible ? NULL : json_dup_text(review->before, "require");
    AUTO(free) char *both = own && expression ? xasprintf("(%s) && (%s)", own, expression) : NULL;
    const char *text = both ?: own ?: expression;
    desc_put(desc, "require", text ? value_of_text(text) : json_null());
}

static json_t *list_features(const char *text)
{
    AUTO(strv) struct strv names = { 0 };
    strv_split(&names, text, "&,");
    json_t *list = names.count ? json_array() : json_null();
    VEC_EACH(name, &names)
        json_array_append_new(list, value_of_text(*name));
    return list;
}

int features_set(struct desc *desc, const struct field *field, const char *text, struct error *err)
{
    if (!text && desc->partial) {
        desc_put(desc, field->member, NULL);
        return 0;
    }
    text = text ?: "";
    if (strlen(text) > MAX_CONSTRAINT_BYTES)
        return fail(err, -EINVAL, "a constraint can be at most %d bytes", MAX_CONSTRAINT_BYTES);
    if (strpbrk(text, "[*"))
        return fail(err, -ENOTSUP, "berth has no brackets or counts in constraints");
    AUTO(buf) struct buf expression = { 0 };
    const char *rest = text;
    bool plain = !strpbrk(text, "|()!");
    if (!plain && (!translate(&rest, &expression) || *rest))
        return fail(err, -EINVAL, "'%.80s' is not a constraint, as in (a|b)&c", text);
    desc_put(desc, field->member, plain ? list_features(text) : json_null());
    put_require(desc, expression.data);
    if (!desc->partial)
        desc_put_data(desc, "constraint", plain ? NULL : json_string(text));
    return 0;
}
