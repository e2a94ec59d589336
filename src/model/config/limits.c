#include "model/config/limits.h"

#include <stdio.h>

#include "base/wording/policy.h"

const struct limits no_limits = { UNLIMITED, UNLIMITED, UNLIMITED, UNLIMITED,
                                  { 0 },     UNLIMITED, UNLIMITED, UNLIMITED };
const struct limits unset_limits = { NONE, NONE, NONE, NONE, { 0 }, NONE, NONE, NONE };

struct limits *section_limits(const struct member *member, const void *section)
{
    return (void *)((char *)section + member->offset - offsetof(struct limits, gpus_milli));
}

void section_clear_limits(const struct record_type *type, void *section)
{
    for (const struct member *member = type->members; member->name; member++) {
        if (!(member->flags & TAKES_GPU_TYPES))
            continue;
        strv_cleanup(&section_limits(member, section)->gpu_types);
        *section_limits(member, section) = unset_limits;
    }
}

int typed_amount_parse(const char *text, struct typed_amount *ret, struct error *err)
{
    AUTO(free) char *type = xstrndup(text, strcspn(text, ":"));
    const char *number = str_after(text + strlen(type), ":") ?: "";
    int64_t milli = UNLIMITED;
    bool is_number = str_equal_nocase(number, "unlimited") ||
                     (parse_milli(number, &milli, err) == 0 && milli <= INT32_MAX);
    if (!is_number || !str_is_site_name(type))
        return fail_as(err, not_a_gpu_type_and_amount, .value = text);
    ret->milli = milli;
    snprintf(ret->type, sizeof ret->type, "%s", str_lower(type));
    return 0;
}

static int check_types(const struct strv *entries, struct error *err)
{
    if (entries->count > MAX_GPU_TYPES)
        return fail_as(err, too_many_gpu_types, .most = MAX_GPU_TYPES);
    AUTO(strv) struct strv types = { 0 };
    VEC_EACH(entry, entries) {
        struct typed_amount amount;
        TRY(typed_amount_parse(*entry, &amount, err));
        if (strv_contains(&types, amount.type))
            return fail_as(err, gpu_type_repeated, .type = amount.type);
        strv_add(&types, amount.type);
    }
    return 0;
}

int gpu_limit_set(const struct member *member, void *section, const char *text, struct error *err)
{
    struct limits *limits = section_limits(member, section);
    AUTO(strv) struct strv entries = { 0 };
    strv_split(&entries, text, ", \t");
    if (!entries.count)
        return record_set(member, section, text, err);
    strv_cleanup(&limits->gpu_types);
    limits->gpus_milli = NONE;
    VEC_EACH(entry, &entries) {
        if (strchr(*entry, ':')) {
            strv_add(&limits->gpu_types, *entry);
            TRY(typed_amount_parse(*entry, &(struct typed_amount){ 0 }, err));
            continue;
        }
        bool has_total = limits->gpus_milli != NONE;
        TRY(record_set(member, section, *entry, err));
        if (has_total)
            return fail_as(err, gpu_total_repeated, .value = text);
    }
    return check_types(&limits->gpu_types, err);
}

int gpu_prices_read(struct config *config, const struct strv *entries, struct error *err)
{
    TRY(check_types(entries, err));
    config->gpu_prices.count = 0;
    VEC_EACH(entry, entries) {
        struct typed_amount price;
        TRY(typed_amount_parse(*entry, &price, err));
        if (price.milli == UNLIMITED)
            return fail_as(err, not_a_gpu_type_and_amount, .value = *entry);
        VEC_PUSH(&config->gpu_prices, price);
    }
    return 0;
}

int64_t config_gpu_price_milli(const struct config *config, const char *type)
{
    VEC_EACH(price, &config->gpu_prices)
        if (str_equal_nocase(price->type, type))
            return price->milli;
    return 1000;
}

static int64_t set_or(int64_t chosen, int64_t fallback)
{
    return chosen == NONE ? fallback : chosen;
}

struct limits limits_or(struct limits chosen, struct limits fallback)
{
    return (struct limits){
        set_or(chosen.cpus, fallback.cpus),
        set_or(chosen.gpus_milli, fallback.gpus_milli),
        set_or(chosen.jobs, fallback.jobs),
        set_or(chosen.memory_bytes, fallback.memory_bytes),
        chosen.gpu_types.count ? chosen.gpu_types : fallback.gpu_types,
        set_or(chosen.submitted, fallback.submitted),
        set_or(chosen.gpu_hours_milli, fallback.gpu_hours_milli),
        set_or(chosen.cpu_hours_milli, fallback.cpu_hours_milli),
    };
}

struct limits config_limits(const struct config *config, enum section_kind kind, const char *name)
{
    const struct party_config *party = config_find(config, kind, name);
    /* A limit that suits one group would be far too low for a department of them. */
    if (party && party->has_children && !party->users.count)
        return limits_or(party->limits, no_limits);
    struct limits usual = limits_or(
        kind == SECTION_USER ? config->cluster.per_user : config->cluster.per_account, no_limits);
    return party ? limits_or(party->limits, usual) : usual;
}

static bool is_set(int64_t limit)
{
    return limit != NONE && limit != UNLIMITED;
}

static bool has_budget(const struct limits *limits)
{
    return is_set(limits->gpu_hours_milli) || is_set(limits->cpu_hours_milli);
}

bool limits_are_set(const struct limits *limits)
{
    return is_set(limits->cpus) || is_set(limits->gpus_milli) || is_set(limits->jobs) ||
           is_set(limits->memory_bytes) || limits->gpu_types.count || is_set(limits->submitted) ||
           has_budget(limits);
}

static void survey_accounts(struct config *config)
{
    HASH_EACH(section, config->sections[SECTION_ACCOUNT]) {
        const struct party_config *account = (const void *)section;
        config->limits_accounts |=
            limits_are_set(&config->cluster.per_account) || limits_are_set(&account->limits) ||
            limits_are_set(&account->per_user) || limits_are_set(&account->per_job) ||
            is_set(account->max_time_s) || is_set(account->max_nodes);
        config->has_budgets |= has_budget(&account->limits) || has_budget(&account->per_user);
        config->has_priorities |= is_set(account->max_time_s);
    }
}

void config_survey_limits(struct config *config)
{
    config->has_budgets =
        has_budget(&config->cluster.per_user) || has_budget(&config->cluster.per_account);
    survey_accounts(config);
    bool by_account = false;
    HASH_EACH(section, config->sections[SECTION_USER]) {
        const struct party_config *user = (const void *)section;
        config->has_budgets |= has_budget(&user->limits);
        config->has_priorities |= is_set(user->max_time_s);
    }
    HASH_EACH(section, config->sections[SECTION_QOS]) {
        const struct party_config *level = (const void *)section;
        config->has_budgets |= has_budget(&level->limits) || has_budget(&level->per_user) ||
                               has_budget(&level->per_account);
        config->has_priorities = true;
        by_account |= limits_are_set(&level->per_account);
    }
    HASH_EACH(section, config->sections[SECTION_QUEUE]) {
        const struct queue_config *queue = (const void *)section;
        config->has_priorities |= queue->precedence.priority || queue->precedence.preempts.count;
        by_account |= limits_are_set(&queue->per_account);
    }
    HASH_EACH(section, config->sections[SECTION_LIMIT]) {
        const struct party_config *limit = (const void *)section;
        by_account |= limit->accounts.count || limits_are_set(&limit->per_account);
    }
    config->limits_accounts |= by_account && config->sections[SECTION_ACCOUNT];
}
