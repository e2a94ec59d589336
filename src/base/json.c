#include "base/json.h"

#include "base/encoding.h"
#include "base/text.h"
#include "base/units.h"
#include "base/wording/values.h"

int json_parse_object(const char *text, size_t length, json_t **ret, struct error *err)
{
    json_error_t problem;
    AUTO(json) json_t *value = json_loadb(text, length, JSON_REJECT_DUPLICATES, &problem);
    if (!value)
        return fail_as(err, malformed_json_at, .position = problem.position,
                       .detail = problem.text);
    if (!json_is_object(value))
        return fail_as(err, expected_json_object);
    *ret = TAKE(value);
    return 0;
}

bool json_read_text(const json_t *value, struct buf *out)
{
    if (json_is_string(value)) {
        buf_put(out, json_string_value(value), json_string_length(value));
        return true;
    }
    const char *encoded = json_get_string(value, "base64");
    size_t start = out->length;
    return encoded && base64_decode(out, encoded) &&
           !memchr(buf_text(out) + start, '\0', out->length - start);
}

static char *dup_text(const json_t *value)
{
    if (json_is_string(value))
        return xstrdup(json_string_value(value));
    AUTO(buf) struct buf text = { 0 };
    return json_read_text(value, &text) ? buf_take(&text) : NULL;
}

void json_read_list(const json_t *array, struct strv *list)
{
    JSON_EACH(item, array) {
        char *text = dup_text(item);
        if (text)
            strv_adopt(list, text);
    }
}

const char *json_get_string(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

char *json_dup_text(const json_t *object, const char *key)
{
    return dup_text(json_object_get(object, key));
}

int64_t json_get_int(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

bool json_get_bool(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

bool json_has(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return value && !json_is_null(value);
}

static size_t unescaped_length(const char *text)
{
    size_t length = 0;
    while ((unsigned char)text[length] >= ' ' && text[length] != '"' && text[length] != '\\')
        length++;
    return length;
}

static void put_escaped(struct buf *out, const char *text)
{
    buf_putc(out, '"');
    while (*text) {
        size_t plain = unescaped_length(text);
        buf_put(out, text, plain);
        text += plain;
        if (*text == '\n')
            buf_puts(out, "\\n");
        else if (*text)
            buf_printf(out, *text >= ' ' ? "\\%c" : "\\u%04x", *text);
        text += *text != '\0';
    }
    buf_putc(out, '"');
}

static void put_string(struct buf *out, const char *text)
{
    size_t length = unescaped_length(text);
    if (text[length])
        return put_escaped(out, text);
    char *room = buf_reserve(out, length + 2);
    room[0] = room[length + 1] = '"';
    memcpy(room + 1, text, length);
    buf_truncate(out, out->length + length + 2);
}

static void begin_value(struct buf *out, const char *key)
{
    int last = out->length ? out->data[out->length - 1] : '\0';
    if (last && last != '{' && last != '[' && last != '\n')
        buf_putc(out, ',');
    if (key) {
        put_string(out, key);
        buf_putc(out, ':');
    }
}

void json_open(struct buf *out, const char *key, char bracket)
{
    begin_value(out, key);
    buf_putc(out, bracket);
}

void json_close(struct buf *out, char bracket)
{
    buf_putc(out, bracket);
}

void json_put_raw(struct buf *out, const char *key, const char *json)
{
    begin_value(out, key);
    buf_puts(out, json);
}

void json_put_text(struct buf *out, const char *key, const char *text)
{
    begin_value(out, key);
    size_t length = text ? strlen(text) : 0;
    if (!text) {
        buf_puts(out, "null");
    } else if (utf8_valid_prefix(text, length) == length) {
        put_string(out, text);
    } else {
        buf_puts(out, "{\"base64\":\"");
        base64_encode(out, text, length);
        buf_puts(out, "\"}");
    }
}

void json_put_int(struct buf *out, const char *key, int64_t value)
{
    begin_value(out, key);
    buf_put_int(out, value);
}

void json_put_milli(struct buf *out, const char *key, int64_t milli)
{
    if (milli % 1000 == 0)
        json_put_int(out, key, milli / 1000);
    else
        json_put_raw(out, key, format_milli(milli).text);
}

void json_put_bool(struct buf *out, const char *key, bool value)
{
    json_put_raw(out, key, value ? "true" : "false");
}

void json_put_list(struct buf *out, const char *key, const struct strv *list)
{
    json_open(out, key, '[');
    VEC_EACH(item, list)
        json_put_text(out, NULL, *item);
    json_close(out, ']');
}

/* jansson takes several times as long over plain texts, of which an environment has many. */
void json_put_value(struct buf *out, const char *key, const json_t *value)
{
    const char *plain = json_string_value(value), *name;
    json_t *member;
    if (json_is_object(value)) {
        json_open(out, key, '{');
        json_object_foreach((json_t *)value, name, member)
            json_put_value(out, name, member);
        json_close(out, '}');
    } else if (json_is_array(value)) {
        json_open(out, key, '[');
        JSON_EACH(item, value)
            json_put_value(out, NULL, item);
        json_close(out, ']');
    } else if (plain && unescaped_length(plain) == json_string_length(value)) {
        json_put_text(out, key, plain);
    } else {
        AUTO(free) char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
        json_put_raw(out, key, text ?: "null");
    }
}

json_t *json_patch(const json_t *object, const json_t *patch)
{
    json_t *merged = json_is_object(object) ? json_copy((json_t *)object) : json_object(), *value;
    const char *key;
    json_object_foreach((json_t *)patch, key, value) {
        if (json_is_null(value))
            json_object_del(merged, key);
        else if (json_is_object(value))
            json_object_set_new(merged, key, json_patch(json_object_get(merged, key), value));
        else
            json_object_set(merged, key, value);
    }
    return merged;
}

json_t *json_diff(const json_t *from, const json_t *to)
{
    json_t *patch = json_object(), *value;
    const char *key;
    json_object_foreach((json_t *)from, key, value)
        if (!json_object_get(to, key))
            json_object_set_new(patch, key, json_null());
    json_object_foreach((json_t *)to, key, value) {
        const json_t *old = json_object_get(from, key);
        if (!json_equal(old, value))
            json_object_set_new(patch, key,
                                json_is_object(old) && json_is_object(value) ? json_diff(old, value)
                                                                             : json_incref(value));
    }
    return patch;
}
