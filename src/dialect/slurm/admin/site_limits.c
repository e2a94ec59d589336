/* Slurm's limits, and the keys that they are in berth. One table serves both directions. */
#include <ctype.h>
#include <inttypes.h>

#include "dialect/slurm/admin/site.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/values.h"

enum limit_form { COUNT, WALL, TRES, TRES_MINUTES };

struct slurm_limit {
    const char *names; /* the first is the one in a dump */
    enum limit_form form;
    /* berth's key, or for TRES the end of its keys. NULL where Slurm has no such limit. */
    const char *of_account, *of_user, *of_level;
    const char *only; /* it is an older name for this one TRES */
};

/* clang-format off */
#define EVERYWHERE(key) key, key, key
#define OF_LEVEL(key) NULL, NULL, key
static const struct slurm_limit limits[] = {
    { "GrpTRES",                               TRES,         EVERYWHERE("") },
    { "GrpTRESMins",                           TRES_MINUTES, EVERYWHERE("") },
    { "GrpJobs",                               COUNT,        EVERYWHERE("max_jobs") },
    { "GrpSubmitJobs,GrpSubmit",               COUNT,        EVERYWHERE("max_submitted") },
    { "MaxTRESPerJob,MaxTRES",                 TRES,         EVERYWHERE("_per_job") },
    { "MaxWallDurationPerJob,MaxWall",         WALL,         EVERYWHERE("max_time") },
    { "MaxTRESPerUser,MaxTRESPU",              TRES,         OF_LEVEL("_per_user") },
    { "MaxTRESPerAccount,MaxTRESPA",           TRES,         OF_LEVEL("_per_account") },
    { "MaxJobsPerUser,MaxJobsPU,MaxJobs",      COUNT,        OF_LEVEL("max_jobs_per_user") },
    { "MaxJobsPerAccount,MaxJobsPA",           COUNT,        OF_LEVEL("max_jobs_per_account") },
    { "MaxSubmitJobsPerUser,MaxSubmitJobsPU,MaxSubmitPU,MaxSubmitJobs,MaxSubmit",
                                               COUNT,      OF_LEVEL("max_submitted_per_user") },
    { "MaxSubmitJobsPerAccount,MaxSubmitJobsPA,MaxSubmitPA",
                                               COUNT,      OF_LEVEL("max_submitted_per_account") },
    { "MaxJobs",                 COUNT, "max_jobs_per_user",      "max_jobs" },
    { "MaxSubmitJobs,MaxSubmit", COUNT, "max_submitted_per_user", "max_submitted" },

    { "GrpCPUs",                  TRES,         EVERYWHERE(""),         "cpu" },
    { "GrpMemory,GrpMem",         TRES,         EVERYWHERE(""),         "mem" },
    { "GrpCPUMins",               TRES_MINUTES, EVERYWHERE(""),         "cpu" },
    { "MaxCPUsPerJob,MaxCPUs",    TRES,         EVERYWHERE("_per_job"), "cpu" },
    { "MaxNodesPerJob,MaxNodes",  TRES,         EVERYWHERE("_per_job"), "node" },
    { "MaxCPUsPerUser,MaxCPUsPU", TRES,         OF_LEVEL("_per_user"),  "cpu" },
};
/* clang-format on */

static const char *const tres_names[] = { "cpu", "mem", "node", "gres/gpu" };

static const char *key_in(const struct slurm_limit *limit, enum section_kind kind)
{
    if (kind == SECTION_QOS)
        return limit->of_level;
    return kind == SECTION_USER ? limit->of_user : limit->of_account;
}

static const struct slurm_limit *find_limit(const char *name, enum section_kind kind)
{
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (key_in(&limits[i], kind) && slurm_list_has(limits[i].names, name))
            return &limits[i];
    return NULL;
}

/* berth's key for one TRES of a limit. It is empty if there is none. */
static struct label key_for(const struct slurm_limit *limit, enum section_kind kind,
                            const char *tres)
{
    const char *end = key_in(limit, kind);
    bool is_gpu = str_equal(tres, "gres/gpu"), is_cpu = str_equal(tres, "cpu");
    if (limit->form == TRES_MINUTES)
        return is_gpu || is_cpu ? format_label("%s_hours", is_gpu ? "gpu" : "cpu")
                                : (struct label){ "" };
    if (is_gpu || is_cpu || str_after(tres, "gres/gpu:"))
        return format_label("max_%s%s", is_cpu ? "cpus" : "gpus", end);
    if (str_equal(tres, "mem"))
        return format_label("max_memory%s", end);
    return str_equal(tres, "node") && str_equal(end, "_per_job") ? format_label("max_nodes")
                                                                 : (struct label){ "" };
}

char *limit_name_of(struct holder holder)
{
    char *name = xasprintf("%s.%s%s%s", holder.place.name, holder.account,
                           holder.partition ? "." : "", holder.partition ?: "");
    for (char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("._-", *at))
            *at = '_';
    return name;
}

/* The section that holds a key. That of one user in one account is a [limit], if that can be. */
static struct config_place place_for(struct site *site, struct holder holder, const char *key,
                                     const struct setting *setting, char **limit_name)
{
    if (!holder.account)
        return holder.place;
    struct config_place place = { SECTION_LIMIT, *limit_name = limit_name_of(holder) };
    bool exists = config_edit_has(site->edit, place);
    if (!record_member(config_section_type(SECTION_LIMIT), key) || !str_is_site_name(place.name) ||
        (!exists && site->limit_count >= MAX_DEFINITIONS)) {
        site_note(site, setting, "it holds for the user in all her accounts and partitions");
        return holder.place;
    }
    site->limit_count += !exists;
    config_edit_set(site->edit, place, "users", holder.place.name);
    config_edit_set(site->edit, place, "accounts", holder.account);
    config_edit_set(site->edit, place, "queues", holder.partition);
    return place;
}

/* The key for GPUs has a total and types, as in "8, a100:2". Slurm changes one at a time. */
static void set_gpus(struct site *site, struct config_place place, const char *key,
                     const char *type, const char *count)
{
    AUTO(strv) struct strv old = { 0 }, entries = { 0 };
    AUTO(free) char *prefix = xasprintf("%s:", type ?: "");
    config_edit_get_list(site->edit, place, key, &old);
    if (count && !type)
        strv_add(&entries, count);
    VEC_EACH(entry, &old)
        if (type ? strncasecmp(*entry, prefix, strlen(prefix)) != 0 : strchr(*entry, ':') != NULL)
            strv_add(&entries, *entry);
    if (count && type)
        strv_adopt(&entries, xasprintf("%s%s", prefix, count));
    config_edit_set_list(site->edit, place, key, &entries);
}

/* The label is left empty for -1, which clears a limit. */
static int convert(enum limit_form form, const char *tres, const char *text, struct label *ret,
                   struct error *err)
{
    int64_t number = 0;
    if (str_equal(text, "-1"))
        return 0;
    if (form == WALL) {
        TRY(slurm_parse_time_limit(text, &number, err));
        *ret = number ? format_duration(number) : *ret;
    } else if (str_equal(tres, "mem")) {
        TRY(slurm_parse_size(text, &number, err));
        *ret = slurm_format_size(number);
    } else if (form == TRES_MINUTES) {
        TRY(parse_int(text, 0, INT64_C(60000000000), &number, err));
        *ret = format_milli((number * 1000 + 30) / 60);
    } else {
        TRY(parse_int(text, 0, INT32_MAX, &number, err));
        *ret = format_label("%" PRId64, number);
    }
    return 0;
}

static int set_value(struct site *site, struct holder holder, const struct slurm_limit *limit,
                     const char *tres, const char *text, const struct setting *setting,
                     struct error *err)
{
    struct label key = tres ? key_for(limit, holder.place.kind, tres)
                            : format_label("%s", key_in(limit, holder.place.kind));
    if (!*key.text && str_equal(text, "-1"))
        return 0;
    if (!*key.text) {
        AUTO(free) char *why = xasprintf("berth has no such %s for %.80s",
                                         limit->form == TRES_MINUTES ? "budget" : "limit", tres);
        return site_lose(site, setting, why, err);
    }
    struct label value = { "" };
    TRY(convert(limit->form, tres, text, &value, err));
    AUTO(free) char *limit_name = NULL;
    struct config_place place = place_for(site, holder, key.text, setting, &limit_name);
    if (str_after(key.text, "max_gpus"))
        set_gpus(site, place, key.text, str_after(tres, "gres/gpu:"),
                 *value.text ? value.text : NULL);
    else
        config_edit_set(site->edit, place, key.text, *value.text ? value.text : NULL);
    return 0;
}

int site_set_limit(struct site *site, struct holder holder, const struct setting *setting,
                   struct error *err)
{
    const struct slurm_limit *limit = find_limit(setting->key, holder.place.kind);
    if (!limit)
        return false;
    if (holder.place.kind == SECTION_ACCOUNT && str_equal(holder.place.name, ROOT_ACCOUNT))
        site_add_root(site);
    if (limit->form == COUNT || limit->form == WALL || limit->only) {
        TRY(set_value(site, holder, limit, limit->only, setting->value, setting, err));
        return true;
    }
    AUTO(strv) struct strv entries = { 0 };
    strv_split(&entries, setting->value, ", ");
    if (!entries.count)
        return fail(err, -EINVAL, "it is empty; to clear a limit, write it as cpu=-1");
    VEC_EACH(entry, &entries) {
        char *equals = strchr(*entry, '=');
        if (!equals)
            return fail(err, -EINVAL, "'%.80s' is not like cpu=8 or gres/gpu=2", *entry);
        *equals = '\0';
        TRY(set_value(site, holder, limit, str_lower(*entry), equals + 1, setting, err));
    }
    return true;
}

/* The value in force: that of her [limit], the holder's own, or the cluster's for each of them. */
static char *value_of(const struct config_edit *edit, struct holder holder, const char *key)
{
    AUTO(free) char *name = holder.account ? limit_name_of(holder) : NULL;
    char *value =
        name ? config_edit_get(edit, (struct config_place){ SECTION_LIMIT, name }, key) : NULL;
    value = value ?: config_edit_get(edit, holder.place, key);
    const struct party_config *party =
        config_find(edit->before->config, holder.place.kind, holder.place.name);
    bool only_groups = party && party->has_children && !party->users.count;
    if (value || only_groups)
        return value;
    return config_edit_get(
        edit, CLUSTER_PLACE,
        format_label("%s_per_%s", key, config_section_name(holder.place.kind)).text);
}

static void put_tres(struct buf *out, enum limit_form form, const char *tres, const char *value)
{
    AUTO(strv) struct strv entries = { 0 };
    struct error ignored; /* the configuration has been parsed */
    strv_split(&entries, value ?: "", ", ");
    VEC_EACH(entry, &entries) {
        const char *colon = strchr(*entry, ':'), *amount = colon ? colon + 1 : *entry;
        int64_t milli = 0;
        if (str_equal_nocase(amount, "unlimited"))
            continue;
        buf_separate(out, ",");
        buf_printf(out, "%s%s%.*s=", tres, colon ? ":" : "", colon ? (int)(colon - *entry) : 0,
                   *entry);
        if (form == TRES_MINUTES && parse_milli(amount, &milli, &ignored) == 0)
            buf_put_int(out, (milli * 60 + 500) / 1000);
        else
            buf_puts(out, amount);
    }
}

static void put_limit(struct buf *out, const struct config_edit *edit, struct holder holder,
                      const struct slurm_limit *limit)
{
    enum section_kind kind = holder.place.kind;
    if (limit->form == TRES || limit->form == TRES_MINUTES) {
        AUTO(buf) struct buf list = { 0 };
        for (size_t i = 0; i < COUNT_OF(tres_names); i++) {
            AUTO(free) char *value =
                value_of(edit, holder, key_for(limit, kind, tres_names[i]).text);
            if (!limit->only || str_equal(limit->only, tres_names[i]))
                put_tres(&list, limit->form, tres_names[i], value);
        }
        const char *text = buf_text(&list);
        buf_puts(out, limit->only && *text ? text + strlen(limit->only) + 1 : text);
        return;
    }
    /* A user has one limit on her jobs where Slurm has two, and MaxJobs is the usual name. */
    if (kind == SECTION_USER && str_after(limit->names, "Grp"))
        return;
    AUTO(free) char *value = value_of(edit, holder, key_in(limit, kind));
    int64_t seconds = 0;
    if (!value || str_equal(value, "unlimited"))
        return;
    if (limit->form == WALL && parse_duration(value, &seconds, &(struct error){ 0 }) == 0)
        buf_puts(out, slurm_format_clock(seconds).text);
    else
        buf_puts(out, value);
}

void put_slurm_limit(struct buf *out, const struct config_edit *edit, struct holder holder,
                     const char *name)
{
    const struct slurm_limit *limit = find_limit(name, holder.place.kind);
    if (limit)
        put_limit(out, edit, holder, limit);
}

void put_slurm_limits(struct buf *out, const struct config_edit *edit, struct holder holder)
{
    for (const struct slurm_limit *limit = limits; limit < limits + COUNT_OF(limits); limit++) {
        AUTO(buf) struct buf value = { 0 };
        int64_t seconds = 0;
        if (!limit->only && key_in(limit, holder.place.kind))
            put_limit(&value, edit, holder, limit);
        if (!value.length)
            continue;
        buf_printf(out, ":%.*s=", (int)strcspn(limit->names, ","), limit->names);
        /* Colons part a dump's settings, so it has times in minutes. */
        if (limit->form == WALL &&
            slurm_parse_time_limit(value.data, &seconds, &(struct error){ 0 }) == 0)
            buf_put_int(out, seconds / MINUTE_S);
        else
            buf_puts(out, value.data);
    }
}
