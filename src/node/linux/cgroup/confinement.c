#include "node/linux/cgroup/confinement.h"

#include "base/file.h"
#include "base/json.h"
#include "base/units.h"

#define RECORD struct confinement
static const struct member confinement_members[] = {
    { MEMBER("tag", TEXT, tag) },         { MEMBER("cpus", TEXT, cpus) },
    { MEMBER("mems", TEXT, mems) },       { MEMBER("core_homes", TEXTS, core_homes) },
    { MEMBER("problem", TEXT, problem) }, { 0 },
};
static const struct record_type confinement_type = { sizeof(RECORD), confinement_members };
#undef RECORD

void confinement_cleanup(struct confinement *setup)
{
    cgroups_cleanup(&setup->home);
    record_clear(&confinement_type, setup);
}

static int parse(struct confinement *setup, const struct buf *text, struct error *err)
{
    AUTO(json) json_t *json = NULL;
    TRY(json_parse_object(buf_text(text), text->length, &json, err));
    TRY(record_read(&cgroups_type, &setup->home, json, err));
    return record_read(&confinement_type, setup, json, err);
}

int confinement_load(struct confinement *setup, struct error *err)
{
    AUTO(buf) struct buf text = { 0 };
    TRY(file_read(CONFINEMENT_FILE, MIB, &text, err));
    return parse(setup, &text, err);
}

int confinement_recall(const struct confinement **ret, struct error *err)
{
    static struct confinement last;
    static char *last_text;
    AUTO(buf) struct buf text = { 0 };
    TRY(file_read(CONFINEMENT_FILE, MIB, &text, err));
    if (!str_equal(buf_text(&text), last_text)) {
        str_set(&last_text, NULL);
        confinement_cleanup(&last);
        TRY(parse(&last, &text, err));
        str_set(&last_text, buf_text(&text));
    }
    *ret = &last;
    return 0;
}

int confinement_save(const struct confinement *setup, struct error *err)
{
    AUTO(buf) struct buf text = { 0 }, saved = { 0 };
    json_open(&text, NULL, '{');
    record_put_members(&text, &cgroups_type, &setup->home);
    record_put_members(&text, &confinement_type, setup);
    json_close(&text, '}');
    /* It seldom changes, and writing it waits for the disk. One that cannot be read is replaced. */
    file_read(CONFINEMENT_FILE, MIB, &saved, &(struct error){ 0 });
    if (str_equal(text.data, saved.data))
        return 0;
    return file_replace(CONFINEMENT_FILE, text.data, 0600, err);
}
