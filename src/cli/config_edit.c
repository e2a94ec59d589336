#include "cli/config_edit.h"

#include "base/ini.h"
#include "cli/command.h"
#include "model/config_changes.h"

/* Each round is won by someone, so this many commands can run at once and all succeed. */
static const int most_rounds = 100;

struct config_edit config_edit_of(const struct config_file *before)
{
    return (struct config_edit){ before, json_object() };
}

void config_edit_cleanup(struct config_edit *edit)
{
    json_decref(edit->sections);
}

static char *heading_of(struct config_place place)
{
    return xasprintf("%s %s", config_section_name(place.kind), place.name);
}

static json_t *changes_of(const struct config_edit *edit, struct config_place place)
{
    AUTO(free) char *heading = heading_of(place);
    return json_object_get(edit->sections, heading);
}

static const void *section_before(const struct config_edit *edit, struct config_place place)
{
    const struct config *config = edit->before->config;
    if (place.kind == SECTION_CLUSTER)
        return &config->cluster;
    return config_find(config, place.kind, place.name);
}

bool config_edit_has(const struct config_edit *edit, struct config_place place)
{
    const json_t *changes = changes_of(edit, place);
    return changes ? !json_is_null(changes) : section_before(edit, place) != NULL;
}

/* The name in a heading, or NULL if that is of another kind. */
static const char *name_in(const char *heading, enum section_kind kind)
{
    return str_after(heading, format_label("%s ", config_section_name(kind)).text);
}

void config_edit_list(const struct config_edit *edit, enum section_kind kind, struct strv *names)
{
    HASH_EACH(section, edit->before->config->sections[kind])
        if (config_edit_has(edit, (struct config_place){ kind, section->name }))
            strv_add(names, section->name);
    json_t *all = edit->sections;
    for (void *at = json_object_iter(all); at; at = json_object_iter_next(all, at)) {
        struct config_place place = { kind, name_in(json_object_iter_key(at), kind) };
        if (place.name && config_edit_has(edit, place) && !section_before(edit, place))
            strv_add(names, place.name);
    }
}

char *config_edit_get(const struct config_edit *edit, struct config_place place, const char *key)
{
    const json_t *changes = changes_of(edit, place), *value = json_object_get(changes, key);
    const struct member *member = record_member(config_section_type(place.kind), key);
    if (value || json_is_null(changes) || !member)
        return xstrdup(json_string_value(value));
    return config_format_value(member, section_before(edit, place));
}

void config_edit_get_list(const struct config_edit *edit, struct config_place place,
                          const char *key, struct strv *items)
{
    AUTO(free) char *value = config_edit_get(edit, place, key);
    strv_split(items, value ?: "", ", \t");
}

void config_edit_add(struct config_edit *edit, struct config_place place)
{
    AUTO(free) char *heading = heading_of(place);
    if (!json_is_object(changes_of(edit, place)))
        json_object_set_new_nocheck(edit->sections, heading, json_object());
}

void config_edit_set(struct config_edit *edit, struct config_place place, const char *key,
                     const char *value)
{
    bool names_several = strpbrk(place.name, ",[");
    if (!value && !names_several && !config_edit_has(edit, place))
        return;
    config_edit_add(edit, place);
    json_object_set_new_nocheck(changes_of(edit, place), key,
                                value ? json_string_nocheck(value) : json_null());
}

void config_edit_set_list(struct config_edit *edit, struct config_place place, const char *key,
                          const struct strv *items)
{
    AUTO(buf) struct buf text = { 0 };
    strv_join(&text, items, ", ");
    config_edit_set(edit, place, key, items->count ? text.data : NULL);
}

/* A list may have thousands of names, and an import adds them one by one. So it is not split. */
static const char *find_item(const char *list, const char *item)
{
    for (const char *at = list; at && *item && (at = strstr(at, item)); at++)
        if ((at == list || strchr(", \t", at[-1])) && strchr(", \t", at[strlen(item)]))
            return at;
    return NULL;
}

bool config_edit_has_item(const struct config_edit *edit, struct config_place place,
                          const char *key, const char *item)
{
    const char *changed = json_get_string(changes_of(edit, place), key);
    AUTO(free) char *unchanged = changed ? NULL : config_edit_get(edit, place, key);
    const char *list = changed ?: unchanged;
    return item ? find_item(list, item) != NULL : list != NULL;
}

void config_edit_set_item(struct config_edit *edit, struct config_place place, const char *key,
                          const char *item, bool is_in)
{
    if (config_edit_has_item(edit, place, key, item) == is_in)
        return;
    AUTO(free) char *list = config_edit_get(edit, place, key);
    if (is_in) {
        AUTO(free) char *longer = xasprintf("%s%s%s", list ?: "", list ? ", " : "", item);
        return config_edit_set(edit, place, key, longer);
    }
    AUTO(strv) struct strv items = { 0 };
    strv_split(&items, list, ", \t");
    for (size_t i = items.count; i-- > 0;)
        if (str_equal(items.items[i], item))
            strv_remove(&items, i);
    config_edit_set_list(edit, place, key, &items);
}

void config_edit_remove(struct config_edit *edit, struct config_place place)
{
    AUTO(free) char *heading = heading_of(place);
    json_object_set_nocheck(edit->sections, heading, json_null());
}

static int write_keys(struct buf *text, struct config_place place, json_t *keys, struct error *err)
{
    for (void *at = json_object_iter(keys); at; at = json_object_iter_next(keys, at)) {
        const char *key = json_object_iter_key(at);
        const char *value = json_string_value(json_object_iter_value(at));
        if (!str_is_name(key))
            return fail(err, -EINVAL, "'%.80s' cannot be a key", key);
        if (value && !ini_can_hold(value))
            return fail(err, -EINVAL,
                        "%s: a value is one line, with its double quotes in pairs, and none of "
                        "them beside a # that follows a blank",
                        key);
        ini_set(text, config_section_name(place.kind), place.name, key, value);
    }
    return 0;
}

static int write_section(const struct config_edit *edit, struct buf *text,
                         struct config_place place, json_t *keys, struct error *err)
{
    const char *kind = config_section_name(place.kind);
    if (!ini_can_hold(place.name) || strchr(place.name, '"') || *place.name == '#' ||
        strstr(place.name, " #"))
        return fail(err, -EINVAL, "'%.80s' cannot name a section", place.name);
    if (json_is_null(keys)) {
        ini_remove(text, kind, place.name);
        return 0;
    }
    if (section_before(edit, place) || strpbrk(place.name, ",[ "))
        return write_keys(text, place, keys, err);
    /* A change walks the whole text, so the thousands of sections of an import are written apart.
     */
    AUTO(buf) struct buf added = { 0 };
    ini_set(&added, kind, place.name, NULL, NULL);
    TRY(write_keys(&added, place, keys, err));
    if (text->length && text->data[text->length - 1] != '\n')
        buf_putc(text, '\n');
    buf_printf(text, "%s%s", text->length ? "\n" : "", added.data);
    return 0;
}

/* berth's own queue stands in only until one is configured, and must not vanish when that happens.
 */
static void write_implicit_queue(const struct config_edit *edit, struct buf *text)
{
    const struct section *queue = &edit->before->config->default_queue->section;
    AUTO(strv) struct strv queues = { 0 };
    config_edit_list(edit, SECTION_QUEUE, &queues);
    if (!queue->line && queues.count > 1)
        ini_set(text, "queue", queue->name, NULL, NULL);
}

int config_edit_finish(const struct config_edit *edit, struct config_file *after, struct error *err)
{
    AUTO(buf) struct buf text = { 0 };
    buf_puts(&text, edit->before->text);
    write_implicit_queue(edit, &text);
    json_t *all = edit->sections;
    for (enum section_kind kind = 0; kind <= SECTION_CLUSTER; kind++) {
        for (void *at = json_object_iter(all); at; at = json_object_iter_next(all, at)) {
            struct config_place place = { kind, name_in(json_object_iter_key(at), kind) };
            if (place.name)
                TRY(write_section(edit, &text, place, json_object_iter_value(at), err));
        }
    }
    after->source = xstrdup("the new configuration");
    after->text = buf_take(&text);
    after->hook = xstrdup(edit->before->hook);
    return config_parse(after->text, after->source, &after->config, err);
}

void config_change_cleanup(struct config_change *change)
{
    strv_cleanup(&change->lines);
    config_file_cleanup(&change->after);
    change->after = (struct config_file){ 0 };
}

static int try_change(struct config_change *change, struct api *api, struct error *err)
{
    AUTO(config_file) struct config_file before = { 0 };
    struct config_file *after = &change->after;
    TRY(config_file_fetch(&before, api, &change->revision, err));
    AUTO(config_edit) struct config_edit edit = config_edit_of(&before);
    TRY(change->edit(&edit, change->context, err));
    TRY(config_edit_finish(&edit, after, err));
    /* A hook that is named as before stays as it was stored: its file may be on another machine. */
    if (!config_names_same_hook(before.config, after->config))
        TRY(config_file_read_hook(after, ".", err));
    config_list_changes(before.config, after->config, &change->lines);
    if (change->confirm && change->lines.count)
        TRY(change->confirm(change, api, after, err));
    AUTO(json) json_t *reply = NULL;
    TRY(config_file_send(after, api, change->revision, change->force ? CONFIG_FORCE : CONFIG_APPLY,
                         &reply, err));
    change->revision = json_get_int(reply, "revision");
    JSON_EACH(warning, json_object_get(reply, "warnings"))
        cli_warn("%s", json_string_value(warning) ?: "");
    JSON_EACH(note, json_object_get(reply, "notes"))
        cli_note("%s", json_string_value(note) ?: "");
    JSON_EACH(harm, json_object_get(reply, "harms"))
        cli_warn("%s", json_string_value(harm) ?: "");
    return 0;
}

static bool has_moved_on(struct api *api, int64_t revision)
{
    AUTO(json) json_t *reply = NULL;
    struct error ignored; /* the caller has an error to report already */
    return api_get(api, "/config", &reply, &ignored) == 0 &&
           json_get_int(reply, "revision") != revision;
}

#define FORCE_HINT "to go ahead anyway, use `berth config set`, `unset` or `edit` with --force"

int config_change_apply(struct config_change *change, struct api *api, struct error *err)
{
    TRY(config_check_admin(api, err));
    for (int round = 1;; round++) {
        config_change_cleanup(change);
        int rc = try_change(change, api, err);
        if (rc != -EBUSY || round == most_rounds)
            return rc;
        if (!has_moved_on(api, change->revision))
            return change->after.config ? fail_hint(err, rc, FORCE_HINT) : rc;
    }
}
