#include "node/linux/cage_site.h"

#include "base/file.h"
#include "base/json.h"
#include "base/units.h"

#define RECORD struct site
static const struct member site_members[] = {
    { MEMBER("tag", TEXT, tag) },         { MEMBER("cpus", TEXT, cpus) },
    { MEMBER("mems", TEXT, mems) },       { MEMBER("core_homes", TEXTS, core_homes) },
    { MEMBER("problem", TEXT, problem) }, { 0 },
};
static const struct record_type site_type = { sizeof(RECORD), site_members };
#undef RECORD

void site_cleanup(struct site *site)
{
    cgroups_cleanup(&site->home);
    record_clear(&site_type, site);
}

int site_load(struct site *site, struct error *err)
{
    AUTO(buf) struct buf text = { 0 };
    AUTO(json) json_t *json = NULL;
    TRY(file_read(SITE_FILE, MIB, &text, err));
    TRY(json_parse_object(buf_text(&text), text.length, &json, err));
    TRY(record_read(&cgroups_type, &site->home, json, err));
    return record_read(&site_type, site, json, err);
}

int site_save(const struct site *site, struct error *err)
{
    AUTO(buf) struct buf text = { 0 }, saved = { 0 };
    json_open(&text, NULL, '{');
    record_put_members(&text, &cgroups_type, &site->home);
    record_put_members(&text, &site_type, site);
    json_close(&text, '}');
    /* It seldom changes, and writing it waits for the disk. */
    file_read(SITE_FILE, MIB, &saved, &(struct error){ 0 });
    return str_equal(text.data, saved.data) ? 0 : file_replace(SITE_FILE, text.data, 0600, err);
}
