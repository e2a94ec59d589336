/* The part of `berth import slurm` that is about accounts, levels, priorities and preemption. It
 * edits the text that the other parts have written. */
#include <inttypes.h>

#include "dialect/slurm/admin/dump.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/import.h"
#include "dialect/slurm/values.h"

static bool general_has(const struct import *self, const char *key, const char *word)
{
    return strcasestr(settings_get(&self->general, key) ?: "", word);
}

static int64_t priority_of(const struct config_edit *edit, struct config_place place)
{
    AUTO(free) char *text = config_edit_get(edit, place, "priority");
    return strtoll(text ?: "0", NULL, 10);
}

/* Takes a key off every level, for a site whose slurm.conf keeps it from having any effect. */
static void drop_from_levels(struct import *self, struct config_edit *edit, const char *key,
                             const char *why)
{
    AUTO(strv) struct strv levels = { 0 };
    bool had_any = false;
    config_edit_list(edit, SECTION_QOS, &levels);
    VEC_EACH(level, &levels) {
        had_any = had_any || config_edit_has_item(edit, level_place(*level), key, NULL);
        config_edit_set(edit, level_place(*level), key, NULL);
    }
    if (had_any)
        strv_add(&self->losses, why);
}

/* In Slurm a higher tier goes first whatever the QOS, and berth adds the two priorities up. */
static void put_tiers_above_levels(struct config_edit *edit)
{
    AUTO(strv) struct strv levels = { 0 }, queues = { 0 };
    config_edit_list(edit, SECTION_QOS, &levels);
    config_edit_list(edit, SECTION_QUEUE, &queues);
    int64_t scale = 1, highest = 1;
    VEC_EACH(queue, &queues)
        highest = MAX(highest, priority_of(edit, (struct config_place){ SECTION_QUEUE, *queue }));
    VEC_EACH(level, &levels)
        while (scale <= priority_of(edit, level_place(*level)) &&
               highest * scale * 10 <= MAX_PRIORITY)
            scale *= 10;
    VEC_EACH(queue, &queues) {
        struct config_place place = { SECTION_QUEUE, *queue };
        int64_t priority = priority_of(edit, place);
        if (priority)
            config_edit_set(edit, place, "priority",
                            format_label("%" PRId64, priority * scale).text);
    }
}

static const struct setting *preempt_mode_of(const struct import *self, const char *queue)
{
    const struct setting *mode = settings_find(&self->general, "PreemptMode");
    VEC_EACH(each, &self->of_queues)
        if (str_equal(each->queue, queue) && setting_is(&each->setting, "PreemptMode"))
            mode = &each->setting;
    return mode;
}

static bool gives_way(const struct setting *mode)
{
    return mode && !slurm_list_has("OFF,GANG", mode->value);
}

static void note_mode(struct site *site, const struct setting *mode)
{
    if (gives_way(mode) && !strcasestr(mode->value, "REQUEUE"))
        site_note(site, mode, "berth requeues the jobs that it preempts, so they start again");
}

static void preempt_lower_tiers(const struct import *self, struct site *site)
{
    AUTO(strv) struct strv queues = { 0 };
    config_edit_list(site->edit, SECTION_QUEUE, &queues);
    VEC_EACH(victim, &queues) {
        const struct setting *mode = preempt_mode_of(self, *victim);
        int64_t priority = priority_of(site->edit, (struct config_place){ SECTION_QUEUE, *victim });
        note_mode(site, mode);
        VEC_EACH(queue, &queues) {
            struct config_place place = { SECTION_QUEUE, *queue };
            if (gives_way(mode) && priority_of(site->edit, place) > priority)
                config_edit_set_item(site->edit, place, "preempt", *victim, true);
        }
    }
}

static int set_queues(const struct import *self, struct site *site, struct error *err)
{
    VEC_EACH(each, &self->of_queues) {
        const struct setting *setting = &each->setting;
        int rc = 0;
        if (setting_is(setting, "PreemptMode"))
            continue;
        if (self->has_dump || slurm_list_has("Priority,PriorityTier", setting->key))
            rc = site_set_queue(site, each->queue, setting, err);
        else
            site_note(site, setting, "give the import the accounts and QOS, with --dump");
        if (rc < 0)
            TRY(faults_add(site->faults, fail_wrap(err, rc, "%s: %s", setting->place, setting->key),
                           err));
    }
    return 0;
}

static void set_period(const struct import *self, struct site *site)
{
    static const char *const periods[][2] = { { "DAILY", "day" },
                                              { "WEEKLY", "week" },
                                              { "MONTHLY", "month" },
                                              { "QUARTERLY", "quarter" },
                                              { "YEARLY", "year" } };
    const char *period = settings_get(&self->general, "PriorityUsageResetPeriod");
    for (size_t i = 0; i < COUNT_OF(periods); i++)
        if (str_equal_nocase(period, periods[i][0]))
            return config_edit_set(site->edit, CLUSTER_PLACE, "budget_period", periods[i][1]);
    int64_t half_life_s = NONE;
    struct error ignored; /* the import of the [cluster] section has checked it */
    slurm_parse_time_limit(settings_get(&self->general, "PriorityDecayHalfLife") ?: "7-0",
                           &half_life_s, &ignored);
    if (!half_life_s)
        config_edit_set(site->edit, CLUSTER_PLACE, "budget_period", "never");
}

static int edit_rules(struct import *self, const dump *lines, struct config_edit *edit,
                      struct error *err)
{
    AUTO(site) struct site site = site_of(edit, true);
    site.faults = &self->faults;
    TRY(dump_load(lines, &site, err));
    TRY(set_queues(self, &site, err));
    if (self->has_dump)
        set_period(self, &site);
    if (!general_has(self, "PriorityType", "multifactor") ||
        !strpbrk(settings_get(&self->general, "PriorityWeightQOS") ?: "0", "123456789"))
        drop_from_levels(
            self, edit, "priority",
            "the Priority of each QOS: without PriorityWeightQOS, Slurm ignores it too");
    bool by_level = general_has(self, "PreemptType", "qos");
    if (by_level)
        note_mode(&site, settings_find(&self->general, "PreemptMode"));
    else
        drop_from_levels(self, edit, "preempt",
                         "the Preempt of each QOS: without preempt/qos, Slurm ignores it too");
    if (general_has(self, "PreemptType", "partition_prio"))
        preempt_lower_tiers(self, &site);
    put_tiers_above_levels(edit);
    site_list_notes(&site, &self->losses);
    return 0;
}

static bool is_above(int64_t limit, int64_t other)
{
    return limit != NONE && other != NONE && limit > other;
}

/* In Slurm, a Max limit replaces those of the accounts above it. */
static bool loosens(const struct party_config *party, const struct limits *each_user,
                    const struct party_config *above)
{
    return is_above(party->max_time_s, above->max_time_s) ||
           is_above(party->max_nodes, above->max_nodes) ||
           is_above(party->per_job.cpus, above->per_job.cpus) ||
           is_above(party->per_job.gpus_milli, above->per_job.gpus_milli) ||
           is_above(party->per_job.memory_bytes, above->per_job.memory_bytes) ||
           is_above(each_user->jobs, above->per_user.jobs) ||
           is_above(each_user->submitted, above->per_user.submitted);
}

static void note_if_loosens(struct import *self, enum section_kind kind,
                            const struct party_config *party, const struct party_config *above)
{
    const struct limits *each_user = kind == SECTION_USER ? &party->limits : &party->per_user;
    while (above && !loosens(party, each_user, above))
        above = above->parent;
    if (above)
        strv_adopt(&self->losses,
                   xasprintf("the %s '%s' has a higher Max limit than the account '%s': in berth, "
                             "the lower one holds too",
                             config_section_name(kind), party->section.name, above->section.name));
}

/* What would be a surprise on the first day. */
static void note_differences(struct import *self, const struct config *config)
{
    HASH_EACH(section, config->sections[SECTION_ACCOUNT]) {
        const struct party_config *account = (const void *)section;
        note_if_loosens(self, SECTION_ACCOUNT, account, account->parent);
        VEC_EACH(user, &account->users)
            if (config_find(config, SECTION_USER, *user))
                note_if_loosens(self, SECTION_USER, config_find(config, SECTION_USER, *user),
                                account);
    }
    bool enforces = general_has(self, "AccountingStorageEnforce", "limits") ||
                    general_has(self, "AccountingStorageEnforce", "safe") ||
                    general_has(self, "AccountingStorageEnforce", "all");
    if (!enforces)
        strv_add(&self->losses, "slurm.conf: AccountingStorageEnforce lacks `limits`, but berth "
                                "enforces every limit that it is given");
    if (!config->limits_accounts && general_has(self, "AccountingStorageEnforce", "s"))
        strv_add(&self->losses, "slurm.conf: AccountingStorageEnforce: until some account has a "
                                "limit, a user who is in none can run jobs");
    if (config->has_budgets && !settings_get(&self->general, "PriorityUsageResetPeriod") &&
        !str_equal(config->cluster.budget_period, "never"))
        strv_add(&self->losses, "slurm.conf: PriorityDecayHalfLife: what is spent of a budget does "
                                "not fade, and the budget renews each month; see budget_period");
}

int import_rules(struct import *self, const struct strv *dumps, struct error *err)
{
    AUTO(dump) dump lines = { 0 };
    VEC_EACH(path, dumps)
        TRY(dump_read(&lines, *path, &self->faults, err));
    AUTO(config_file) struct config_file before = { .text = buf_take(&self->out) }, after = { 0 };
    int rc = config_parse(before.text, "the result", &before.config, err);
    if (rc < 0)
        return fail_wrap(err, rc, "berth cannot take this configuration");
    AUTO(config_edit) struct config_edit edit = config_edit_of(&before);
    TRY(edit_rules(self, &lines, &edit, err));
    rc = config_edit_finish(&edit, &after, err);
    if (rc < 0)
        return fail_wrap(err, rc, "berth cannot take this configuration");
    if (self->has_dump)
        note_differences(self, after.config);
    buf_puts(&self->out, after.text);
    return 0;
}
