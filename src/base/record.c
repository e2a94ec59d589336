#include "base/record.h"

#include <inttypes.h>

#include "base/hostlist.h"
#include "base/record_slot.h"
#include "base/text.h"
#include "base/units.h"
#include "base/wording/general.h"
#include "base/wording/values.h"

/* How a type is held in the struct. */
enum form { AS_BOOL, AS_NUMBER, AS_STRING, AS_LIST, AS_RANGES, AS_RECORDS };

static const struct {
    enum form form;
    size_t size;
    const struct wording *mistyped;
} types[] = {
    [MEMBER_FLAG] = { AS_BOOL, sizeof(bool), &wording_expected_flag },
    [MEMBER_INT] = { AS_NUMBER, sizeof(int64_t), &wording_expected_whole_number },
    [MEMBER_SIZE] = { AS_NUMBER, sizeof(int64_t), &wording_expected_bytes },
    [MEMBER_DURATION] = { AS_NUMBER, sizeof(int64_t), &wording_expected_seconds },
    [MEMBER_MILLI] = { AS_NUMBER, sizeof(int64_t), &wording_expected_number },
    [MEMBER_TEXT] = { AS_STRING, sizeof(char *), &wording_expected_text },
    [MEMBER_NAME] = { AS_STRING, sizeof(char *), &wording_expected_text },
    [MEMBER_SITE_NAME] = { AS_STRING, sizeof(char *), &wording_expected_text },
    [MEMBER_HOSTS] = { AS_STRING, sizeof(char *), &wording_expected_text },
    [MEMBER_OBJECT] = { AS_STRING, sizeof(char *), &wording_expected_object },
    [MEMBER_TEXTS] = { AS_LIST, sizeof(struct strv), &wording_expected_text_list },
    [MEMBER_SITE_NAMES] = { AS_LIST, sizeof(struct strv), &wording_expected_text_list },
    [MEMBER_NAMES] = { AS_LIST, sizeof(struct strv), &wording_expected_text_list },
    [MEMBER_RANGES] = { AS_RANGES, sizeof(struct ranges), &wording_expected_text },
    [MEMBER_RECORDS] = { AS_RECORDS, sizeof(VEC(char)), &wording_expected_object_list },
};

/* Members are moved in and out by value: one may be smaller and less aligned than the union. */
static union slot load(const struct member *member, const void *record)
{
    union slot slot;
    memset(&slot, 0, sizeof slot);
    memcpy(&slot, (const char *)record + member->offset, types[member->type].size);
    return slot;
}

static void release(const struct member *member, union slot *slot)
{
    enum form form = types[member->type].form;
    if (form == AS_STRING)
        free(slot->string);
    else if (form == AS_LIST)
        strv_cleanup(&slot->list);
    else if (form == AS_RANGES)
        ranges_cleanup(&slot->ranges);
    else if (form == AS_RECORDS) {
        for (size_t i = 0; i < slot->records.count; i++)
            record_clear(member->of, slot->records.items + i * member->of->size);
        free(slot->records.items);
    }
}

static void replace(const struct member *member, void *record, const union slot *slot)
{
    void *value = (char *)record + member->offset;
    enum form form = types[member->type].form;
    /* Most members are of these two forms, and a copy of a size that varies is slow. */
    if (form == AS_NUMBER) {
        *(int64_t *)value = slot->number;
    } else if (form == AS_STRING) {
        free(*(char **)value);
        *(char **)value = slot->string;
    } else {
        union slot old = load(member, record);
        release(member, &old);
        memcpy(value, slot, types[member->type].size);
    }
}

void slot_unset(const struct member *member, void *record)
{
    union slot slot = { .records = { 0 } };
    slot.number = member->nullable ? NONE : 0;
    replace(member, record, &slot);
}

void *slot_add_record(const struct member *member, union slot *slot)
{
    size_t size = member->of->size;
    slot->records.items =
        vec_reserve(slot->records.items, &slot->records.capacity, slot->records.count + 1, size);
    void *record = memset(slot->records.items + slot->records.count++ * size, 0, size);
    record_clear(member->of, record);
    return record;
}

const struct member *record_member(const struct record_type *type, const char *name)
{
    for (const struct member *member = type->members; member->name; member++)
        if (str_equal(member->name, name))
            return member;
    return NULL;
}

static struct phrase describe_number(const struct member *member, int64_t value)
{
    if (member->type == MEMBER_SIZE && value >= 0)
        return phrase_of(size, .size_bytes = value);
    if (member->type == MEMBER_DURATION && value >= 0)
        return phrase_of(duration, .duration_s = value);
    if (member->type == MEMBER_MILLI)
        return phrase_of(amount, .amount = value);
    return phrase_of(number, .number = value);
}

static int check_text(const struct member *member, const char *text, struct error *err)
{
    if (member->type == MEMBER_HOSTS) {
        AUTO(strv) struct strv names = { 0 };
        return hostlist_expand(text, &names, err);
    }
    if ((member->type == MEMBER_NAME || member->type == MEMBER_NAMES) && !str_is_name(text))
        return fail_as(err, invalid_name, .value = text);
    if (member->type == MEMBER_SITE_NAME || member->type == MEMBER_SITE_NAMES)
        return site_name_check(text, err);
    return 0;
}

static int check(const struct member *member, const union slot *slot, struct error *err)
{
    enum form form = types[member->type].form;
    int64_t max = member->max ?: INT64_MAX, bytes = 0;
    if (form == AS_NUMBER && slot->number < member->min)
        return fail_as(err, too_small, .value = describe_number(member, slot->number),
                       .least = describe_number(member, member->min));
    if (form == AS_NUMBER && slot->number > max &&
        !(member->unlimited && slot->number == UNLIMITED))
        return fail_as(err, too_large, .value = describe_number(member, slot->number),
                       .most = describe_number(member, max));
    if (form == AS_STRING) {
        bytes = (int64_t)strlen(slot->string);
        TRY(check_text(member, slot->string, err));
    }
    for (size_t i = 0; form == AS_LIST && i < slot->list.count; i++) {
        bytes += (int64_t)strlen(slot->list.items[i]) + 1;
        TRY(check_text(member, slot->list.items[i], err));
    }
    if (bytes > max)
        return fail_as(err, text_too_long, .length = bytes, .most_bytes = max);
    return 0;
}

int slot_settle(const struct member *member, void *record, union slot *slot, int rc,
                struct error *err)
{
    if (rc == 0)
        rc = check(member, slot, err);
    if (rc < 0)
        release(member, slot);
    else
        replace(member, record, slot);
    return rc;
}

static int from_text(const struct member *member, const char *text, union slot *slot,
                     struct error *err)
{
    if (member->unlimited && str_equal_nocase(text, "unlimited")) {
        slot->number = UNLIMITED;
        return 0;
    }
    switch (member->type) {
    case MEMBER_FLAG:
        return parse_flag(text, &slot->flag, err);
    case MEMBER_INT:
        return parse_int(text, member->min, member->max ?: INT64_MAX, &slot->number, err);
    case MEMBER_SIZE:
        return parse_size(text, &slot->number, err);
    case MEMBER_DURATION:
        return parse_duration(text, &slot->number, err);
    case MEMBER_MILLI:
        return parse_milli(text, &slot->number, err);
    case MEMBER_RANGES:
        return ranges_parse(text, &slot->ranges, err);
    case MEMBER_TEXTS ... MEMBER_NAMES:
        strv_split(&slot->list, text, ", \t");
        return 0;
    default:
        slot->string = xstrdup(text);
        return 0;
    }
}

int record_set(const struct member *member, void *record, const char *text, struct error *err)
{
    union slot slot = { .records = { 0 } };
    return slot_settle(member, record, &slot, from_text(member, text, &slot, err), err);
}

int slot_mistyped(const struct member *member, struct error *err)
{
    error_set_worded(err, types[member->type].mistyped, NULL);
    return -EINVAL;
}

static int number_from_json(const struct member *member, const json_t *value, union slot *slot,
                            struct error *err)
{
    if (member->type != MEMBER_MILLI) {
        slot->number = json_integer_value(value);
        return json_is_integer(value) ? 0 : slot_mistyped(member, err);
    }
    if (!json_is_number(value))
        return slot_mistyped(member, err);
    return parse_milli(format_label("%.15g", json_number_value(value)).text, &slot->number, err);
}

int slot_from_json(const struct member *member, const json_t *value, union slot *slot,
                   struct error *err)
{
    AUTO(buf) struct buf text = { 0 };
    switch (types[member->type].form) {
    case AS_BOOL:
        slot->flag = json_is_true(value);
        return json_is_boolean(value) ? 0 : slot_mistyped(member, err);
    case AS_NUMBER:
        return number_from_json(member, value, slot, err);
    case AS_LIST:
        json_read_list(value, &slot->list);
        return json_is_array(value) && slot->list.count == json_array_size(value)
                   ? 0
                   : slot_mistyped(member, err);
    case AS_RECORDS:
        JSON_EACH(item, value)
            TRY(record_read(member->of, slot_add_record(member, slot), item, err));
        return json_is_array(value) ? 0 : slot_mistyped(member, err);
    default:
        if (member->type == MEMBER_OBJECT && json_is_object(value))
            json_put_value(&text, NULL, value);
        else if (member->type == MEMBER_OBJECT || !json_read_text(value, &text))
            return slot_mistyped(member, err);
        return from_text(member, buf_text(&text), slot, err);
    }
}

int record_read(const struct record_type *type, void *record, const json_t *object,
                struct error *err)
{
    if (!json_is_object(object))
        return fail_as(err, expected_object);
    for (const struct member *member = type->members; member->name; member++) {
        const json_t *value = json_object_get(object, member->name);
        union slot slot = { .records = { 0 } };
        int rc = 0;
        if (json_is_null(value))
            slot_unset(member, record);
        else if (value)
            rc = slot_settle(member, record, &slot, slot_from_json(member, value, &slot, err), err);
        if (rc < 0)
            return fail_wrap(err, rc, "%s", member->name);
    }
    return 0;
}

int record_suggest(const struct record_type *const *known, const char *name, struct error *err)
{
    struct suggestion meant = { .word = name };
    for (; *known; known++)
        for (const struct member *member = (*known)->members; member->name; member++)
            suggest(&meant, member->name);

    return fail_suggest(err, -EINVAL, "", &meant);
}

int record_check_keys(const struct record_type *const *known, const json_t *object,
                      struct error *err)
{
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)object, key, value) {
        const struct record_type *const *type = known;
        while (*type && !record_member(*type, key))
            type++;
        if (*type)
            continue;
        {
            error_set_as(err, unknown_key, .name = key);
            return record_suggest(known, key, err);
        }
    }
    return 0;
}

void record_copy(const struct record_type *type, void *to, const void *from)
{
    for (const struct member *member = type->members; member->name; member++) {
        union slot source = load(member, from), copy = { .records = { 0 } };
        enum form form = types[member->type].form;
        if (form == AS_STRING)
            copy.string = xstrdup(source.string);
        else if (form == AS_LIST)
            strv_add_all(&copy.list, source.list.items, source.list.count);
        else if (form == AS_RANGES)
            copy.ranges = ranges_copy(&source.ranges);
        else if (form != AS_RECORDS)
            copy = source;
        for (size_t i = 0; form == AS_RECORDS && i < source.records.count; i++)
            record_copy(member->of, slot_add_record(member, &copy),
                        source.records.items + i * member->of->size);
        replace(member, to, &copy);
    }
}

void record_clear(const struct record_type *type, void *record)
{
    for (const struct member *member = type->members; member->name; member++) {
        /* Most members of most records have nothing to free. */
        void *value = (char *)record + member->offset;
        if (member->type == MEMBER_FLAG)
            *(bool *)value = false;
        else if (types[member->type].form == AS_NUMBER)
            *(int64_t *)value = member->nullable ? NONE : 0;
        else if (memcmp(value, &(void *){ NULL }, sizeof(void *)) != 0)
            slot_unset(member, record);
    }
}
