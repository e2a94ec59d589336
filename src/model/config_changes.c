#include "model/config_changes.h"

#include <inttypes.h>

#include "base/hostlist.h"
#include "model/config/limits.h"

/* The lines are kept in the audit record. Both revisions are kept too, and have the rest. */
static const size_t most_lines = 50;
static const int longest_value = 200;

struct comparison {
    enum section_kind kind;
    json_t *found; /* for each change, the names of the sections that have it */
    size_t room;
    bool is_cut;
};

static struct label format_number(const struct member *key, int64_t number)
{
    if (number == UNLIMITED)
        return format_label("unlimited");
    if (key->type == MEMBER_DURATION)
        return format_duration(number);
    if (key->type == MEMBER_MILLI)
        return format_milli(number);
    /* format_size() would round, and so hide a small change. */
    const char *unit = "BKMGT";
    for (; key->type == MEMBER_SIZE && number && number % KIB == 0 && unit[1]; unit++)
        number /= KIB;
    return format_label("%" PRId64 "%.*s", number, key->type == MEMBER_SIZE, unit);
}

static char *format_gpu_limit(const struct member *key, const struct limits *limits)
{
    AUTO(buf) struct buf text = { 0 };
    if (limits->gpus_milli != NONE)
        buf_puts(&text, format_number(key, limits->gpus_milli).text);
    VEC_EACH(entry, &limits->gpu_types) {
        buf_separate(&text, ", ");
        buf_puts(&text, *entry);
    }
    return text.length ? buf_take(&text) : NULL;
}

char *config_format_value(const struct member *key, const void *section)
{
    if (!section)
        return NULL;
    if (key->flags & TAKES_GPU_TYPES)
        return format_gpu_limit(key, section_limits(key, section));
    const void *value = (const char *)section + key->offset;
    AUTO(buf) struct buf text = { 0 };
    switch (key->type) {
    case MEMBER_FLAG:
        return xstrdup(*(const bool *)value ? "yes" : NULL);
    case MEMBER_INT ... MEMBER_MILLI:
        if (*(const int64_t *)value == (key->nullable ? NONE : 0))
            return NULL;
        return xstrdup(format_number(key, *(const int64_t *)value).text);
    case MEMBER_TEXT ... MEMBER_OBJECT:
        return xstrdup(*(char *const *)value);
    case MEMBER_TEXTS ... MEMBER_NAMES:
        strv_join(&text, value, ", ");
        break;
    case MEMBER_RANGES:
        ranges_format(&text, value);
        break;
    case MEMBER_RECORDS:
        break; /* no key has this type */
    }
    return text.length ? buf_take(&text) : NULL;
}

static void note(struct comparison *self, const char *name, const char *change)
{
    json_t *names = json_object_get(self->found, change);
    if (!names && json_object_size(self->found) >= self->room) {
        self->is_cut = true;
        return;
    }
    if (!names)
        json_object_set_new_nocheck(self->found, change, names = json_array());
    json_array_append_new(names, json_string_nocheck(name));
}

static void put_cut(struct buf *out, const char *text)
{
    buf_printf(out, "%.*s%s", longest_value, text,
               strlen(text) > (size_t)longest_value ? "..." : "");
}

/* Appends each item that only the first list has, after a sign. */
static void put_extra_items(struct buf *out, const char *list, const char *other, char sign)
{
    AUTO(strv) struct strv items = { 0 }, others = { 0 };
    AUTO(json) json_t *is_other = json_object();
    strv_split(&items, list, ", ");
    strv_split(&others, other, ", ");
    VEC_EACH(item, &others)
        json_object_set_nocheck(is_other, *item, json_true());
    VEC_EACH(item, &items)
        if (!json_object_get(is_other, *item))
            buf_printf(out, "%s%c%s", out->length ? " " : "", sign, *item);
}

static void put_change(struct buf *out, const struct member *key, const char *old, const char *new)
{
    AUTO(buf) struct buf items = { 0 };
    if (old && new &&member_is_list(key)) {
        put_extra_items(&items, new, old, '+');
        put_extra_items(&items, old, new, '-');
    }
    buf_printf(out, "%s: ", key->name);
    if (str_equal(key->name, "webhook")) {
        buf_puts(out, new ? "set to a URL that is not shown" : "unset");
    } else if (items.length) {
        put_cut(out, items.data);
    } else {
        const char *unset = key->type == MEMBER_FLAG ? "no" : "not set";
        put_cut(out, old ?: unset);
        buf_puts(out, " -> ");
        put_cut(out, new ?: unset);
    }
}

/* Either section may be NULL. */
static void compare_sections(struct comparison *self, const char *name, const void *before,
                             const void *after)
{
    if (!before || !after)
        note(self, name, after ? "added" : "removed");
    for (const struct member *key = config_section_type(self->kind)->members; key->name; key++) {
        AUTO(free) char *old = config_format_value(key, before);
        AUTO(free) char *new = config_format_value(key, after);
        if (str_equal(old, new))
            continue;
        AUTO(buf) struct buf change = { 0 };
        put_change(&change, key, old, new);
        note(self, name, change.data);
    }
}

static void compare_kind(struct comparison *self, const struct config *before,
                         const struct config *after)
{
    if (self->kind == SECTION_CLUSTER)
        return compare_sections(self, "", &before->cluster, &after->cluster);
    HASH_EACH(section, after->sections[self->kind])
        compare_sections(self, section->name, config_find(before, self->kind, section->name),
                         section);
    HASH_EACH(section, before->sections[self->kind])
        if (!config_find(after, self->kind, section->name))
            compare_sections(self, section->name, section, NULL);
}

static char *describe(enum section_kind kind, const json_t *sections, const char *change)
{
    AUTO(strv) struct strv names = { 0 };
    AUTO(buf) struct buf list = { 0 }, line = { 0 };
    json_read_list(sections, &names);
    hostlist_format(&list, &names);
    buf_printf(&line, "[%s%s", config_section_name(kind), list.length ? " " : "");
    put_cut(&line, buf_text(&list));
    buf_printf(&line, "] %s", change);
    return buf_take(&line);
}

void config_list_changes(const struct config *before, const struct config *after,
                         struct strv *lines)
{
    /* The cluster's keys come first, so that a long list never hides a new admin. */
    const size_t kinds = SECTION_CLUSTER + 1, first_line = lines->count;
    for (size_t i = 0; i < kinds; i++) {
        AUTO(json) json_t *found = json_object();
        struct comparison self = { (SECTION_CLUSTER + i) % kinds, found,
                                   most_lines - (lines->count - first_line) };
        compare_kind(&self, before, after);
        for (void *at = json_object_iter(found); at; at = json_object_iter_next(found, at))
            strv_adopt(lines,
                       describe(self.kind, json_object_iter_value(at), json_object_iter_key(at)));
        if (self.is_cut)
            return strv_add(lines, "and more; compare the two revisions");
    }
}
