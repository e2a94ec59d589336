/* The part of record.h that reads JSON text with no tree. Whatever is not plain goes to jansson. */
#include "base/record_slot.h"
#include "base/wording/values.h"

/* Printable ASCII, with no escapes. */
static bool is_plain(const char *text, size_t length)
{
    bool plain = true;
    for (size_t i = 0; i < length; i++)
        plain &= text[i] >= ' ' && text[i] <= '~' && text[i] != '\\' && text[i] != '"';
    return plain;
}

static bool is_plain_text(struct json_span value)
{
    return value.length >= 2 && value.text[0] == '"' && value.text[value.length - 1] == '"' &&
           is_plain(value.text + 1, value.length - 2);
}

static char *scan_plain_text(struct json_span value)
{
    return is_plain_text(value) ? xstrndup(value.text + 1, value.length - 2) : NULL;
}

static bool scan_plain_number(struct json_span value, int64_t scale, int64_t *ret)
{
    int64_t number = 0;
    size_t digits = 0;
    for (; digits < MIN(value.length, 15) && value.text[digits] >= '0' && value.text[digits] <= '9';
         digits++)
        number = number * 10 + (value.text[digits] - '0');
    *ret = number * scale;
    return digits == value.length;
}

/* Plain text, but for escaped quotes and backslashes. */
static bool is_simple_text(struct json_span value)
{
    size_t at = 1;
    for (; at + 1 < value.length; at++) {
        if (value.text[at] == '\\' && (value.text[at + 1] == '"' || value.text[at + 1] == '\\'))
            at++;
        else if (!is_plain(value.text + at, 1))
            return false;
    }
    return at + 1 == value.length && value.text[at] == '"';
}

/* Whether it is certain to be valid JSON. */
static bool is_simple_value(struct json_span value, int levels_left)
{
    char first = *value.text;
    if (first == '"')
        return is_simple_text(value);
    if (first >= '0' && first <= '9')
        return (first != '0' || value.length == 1) && scan_plain_number(value, 1, &(int64_t){ 0 });
    if (first != '{' && first != '[')
        return json_span_is(value, "true") || json_span_is(value, "false");
    struct json_walk walk;
    struct error err;
    int rc = levels_left ? json_walk_begin(&walk, value, first, &err) : -1;
    while (rc >= 0 && (rc = json_walk_next(&walk, &err)) > 0)
        if (!is_plain(walk.key.text, walk.key.length) ||
            !is_simple_value(walk.value, levels_left - 1))
            return false;
    return rc == 0;
}

static bool is_plain_object(struct json_span value)
{
    const int most_levels = 4;
    return *value.text == '{' && is_simple_value(value, most_levels) &&
           !memchr(value.text, '\n', value.length);
}

static int scan_by_tree(const struct member *member, struct json_span value, union slot *slot,
                        struct error *err)
{
    AUTO(json) json_t *tree = json_loadb(value.text, value.length, JSON_DECODE_ANY, NULL);
    return tree ? slot_from_json(member, tree, slot, err) : fail_as(err, malformed_json);
}

static int scan_item(const struct member *member, struct json_span value, union slot *slot,
                     struct error *err)
{
    if (member->of)
        return record_scan(member->of, slot_add_record(member, slot), value, err);
    union slot text = { .string = scan_plain_text(value) };
    if (!text.string)
        TRY(scan_by_tree(&(struct member){ .type = MEMBER_TEXT }, value, &text, err));
    strv_adopt(&slot->list, text.string);
    return 0;
}

static int scan_value(const struct member *member, struct json_span value, union slot *slot,
                      struct error *err)
{
    struct json_walk walk;
    int rc;
    switch (member->type) {
    case MEMBER_FLAG:
        slot->flag = json_span_is(value, "true");
        return slot->flag || json_span_is(value, "false") ? 0 : slot_mistyped(member, err);
    case MEMBER_INT ... MEMBER_MILLI:
        if (scan_plain_number(value, member->type == MEMBER_MILLI ? 1000 : 1, &slot->number))
            return 0;
        return scan_by_tree(member, value, slot, err);
    case MEMBER_TEXT ... MEMBER_HOSTS:
        slot->string = scan_plain_text(value);
        return slot->string ? 0 : scan_by_tree(member, value, slot, err);
    case MEMBER_OBJECT:
        if (!is_plain_object(value))
            return scan_by_tree(member, value, slot, err);
        slot->string = xstrndup(value.text, value.length);
        return 0;
    case MEMBER_RANGES:
        return scan_by_tree(member, value, slot, err);
    default:
        TRY(json_walk_begin(&walk, value, '[', err));
        while ((rc = json_walk_next(&walk, err)) > 0)
            TRY(scan_item(member, walk.value, slot, err));
        return rc;
    }
}

/* Members are written in the table's order, so the search starts after the one before. */
static const struct member *find_from(const struct record_type *type, const struct member *first,
                                      struct json_span key)
{
    for (const struct member *member = first; member->name; member++)
        if (*member->name == *key.text && json_span_is(key, member->name))
            return member;
    return first == type->members ? NULL : find_from(type, type->members, key);
}

int record_scan(const struct record_type *type, void *record, struct json_span json,
                struct error *err)
{
    struct json_walk walk;
    TRY(json_walk_begin(&walk, json, '{', err));
    int rc;
    for (const struct member *next = type->members; (rc = json_walk_next(&walk, err)) > 0;) {
        const struct member *member = find_from(type, next, walk.key);
        if (!member)
            continue;
        next = member + 1;
        union slot slot = { .records = { 0 } };
        if (json_span_is(walk.value, "null"))
            slot_unset(member, record);
        else
            rc =
                slot_settle(member, record, &slot, scan_value(member, walk.value, &slot, err), err);
        if (rc < 0)
            return fail_wrap(err, rc, "%s", member->name);
    }
    return rc;
}

int record_parse(const struct record_type *type, void *record, const char *json, struct error *err)
{
    return record_scan(type, record, json_span_of(json), err);
}
