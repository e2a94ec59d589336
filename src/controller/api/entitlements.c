/* What the caller may use: her accounts and service levels, and their limits and budgets. */
#include <assert.h>

#include "controller/admission/memberships.h"
#include "controller/api/api.h"
#include "controller/http/forked_call.h"
#include "sched/budget.h"

/* Of one user's accounts, whose limits and budgets are listed. More would take too long. */
static const size_t most_accounts = 64;

struct level_view {
    char *name;
    int64_t priority, max_time_s, price_milli;
    struct strv preempts;
    bool may_be_preempted;
};

#define RECORD struct level_view
static const struct member level_members[] = {
    { MEMBER("name", TEXT, name), "Its name", .always = true },
    { MEMBER("priority", INT, priority), "Jobs with more go first", .min = INT64_MIN },
    { MEMBER("max_time_s", DURATION, max_time_s), "The longest time limit", .nullable = true },
    { MEMBER("price", MILLI, price_milli), "What an hour at it takes from a budget" },
    { MEMBER("preempts", TEXTS, preempts), "The levels whose jobs give way to its own" },
    { MEMBER("may_be_preempted", FLAG, may_be_preempted), "Whether its own give way to another's" },
    { 0 },
};
static const struct record_type level_type = { sizeof(RECORD), level_members };
#undef RECORD

/* It owns only the two lists themselves, and the names in `accounts`. */
struct entitlements {
    struct strv accounts;
    const char *default_account, *default_qos;
    VEC(struct level_view) levels;
};

#define RECORD struct entitlements
static const struct member entitlement_members[] = {
    { MEMBER("accounts", TEXTS, accounts), "The accounts that she may use" },
    { MEMBER("default_account", TEXT, default_account), "That of her jobs which name none" },
    { MEMBER("levels", RECORDS, levels), "The service levels that she may use in the account",
      .of = &level_type },
    { MEMBER("default_qos", TEXT, default_qos), "That of her jobs in it which name none" },
    { 0 },
};
static const struct record_type entitlements_type = { sizeof(RECORD), entitlement_members };
#undef RECORD

static void entitlements_cleanup(struct entitlements *entitlements)
{
    strv_cleanup(&entitlements->accounts);
    free(entitlements->levels.items);
}

struct account_query {
    char *account;
};

#define RECORD struct account_query
static const struct member account_members[] = {
    { MEMBER("account", SITE_NAME, account),
      "The account to list levels for; her default if absent" },
    { 0 },
};
static const struct record_type account_query_type = { sizeof(RECORD), account_members };
#undef RECORD

static struct level_view view_of_level(const struct party_config *level)
{
    return (struct level_view){
        .name = level->section.name,
        .priority = level->precedence.priority,
        .max_time_s = level->max_time_s == UNLIMITED ? NONE : level->max_time_s,
        .price_milli = level->price_milli == NONE ? 1000 : level->price_milli,
        .preempts = level->precedence.preempts,
        .may_be_preempted = level->precedence.depth,
    };
}

static int get_entitlements(struct call *call, struct error *err)
{
    if (memberships_defer(call, call->caller.user))
        return 0;
    const struct config *config = call->ctl->cluster->config;
    const struct applicant who = cluster_applicant(call->ctl->cluster, call->caller.user);
    AUTO(entitlements) struct entitlements own = { .default_account =
                                                       default_account(config, who) };
    const char *account = ((struct account_query *)call->query)->account ?: own.default_account;
    own.default_qos = default_level(config, who.user, account);
    list_usable_accounts(config, who, &own.accounts);
    HASH_EACH(section, config->sections[SECTION_QOS])
        if (may_use_level(config, (const void *)section, who, account))
            VEC_PUSH(&own.levels, view_of_level((const void *)section));
    record_put_chosen(&call->reply, NULL, &entitlements_type, &own, RECORD_ALL);
    return call_reply(call);
}

typedef VEC(const char *) name_list;

static bool is_open_to_all(const struct party_config *account)
{
    while (account && !account->users.count)
        account = account->parent;
    return !account;
}

/* Her default account, or NULL if she has none, and then the others that she is a member of. */
static void list_own_accounts(const struct config *config, struct applicant who, name_list *names)
{
    const char *usual = default_account(config, who);
    AUTO(strv) struct strv usable = { 0 };
    list_usable_accounts(config, who, &usable);
    VEC_PUSH(names, usual);
    VEC_EACH(name, &usable) {
        const struct party_config *account = config_find(config, SECTION_ACCOUNT, *name);
        if (!str_equal(*name, usual) && !is_open_to_all(account))
            VEC_PUSH(names, account->section.name);
    }
}

typedef VEC(struct payer) payer_list;

/* Each of her accounts by itself, and then with each level that she may use in it. */
static void list_payers(const struct call *call, payer_list *payers)
{
    const struct config *config = call->ctl->cluster->config;
    const struct applicant who = cluster_applicant(call->ctl->cluster, call->caller.user);
    AUTO(vec) name_list accounts = { 0 };
    list_own_accounts(config, who, &accounts);
    accounts.count = MIN(accounts.count, most_accounts);
    VEC_EACH(account, &accounts)
        VEC_PUSH(payers, (struct payer){ who.user, *account });
    VEC_EACH(account, &accounts)
        HASH_EACH(level, config->sections[SECTION_QOS])
            if (may_use_level(config, (const void *)level, who, *account))
                VEC_PUSH(payers, (struct payer){ who.user, *account, level->name });
}

struct budget_query {
    bool all;
};

#define RECORD struct budget_query
static const struct member budget_members[] = {
    { MEMBER("all", FLAG, all), "Everyone's, and not only those that the caller can draw on" },
    { 0 },
};
static const struct record_type budget_query_type = { sizeof(RECORD), budget_members };
#undef RECORD

static int list_budgets(struct call *call, struct buf *out, struct error *err)
{
    AUTO(budget_list) budget_list budgets = { 0 };
    AUTO(vec) payer_list payers = { 0 };
    if (((struct budget_query *)call->query)->all)
        sched_list_all_budgets(call->ctl->sched, &budgets);
    else
        list_payers(call, &payers);
    VEC_EACH(payer, &payers)
        sched_list_budgets(call->ctl->sched, *payer, &budgets);
    json_open(out, NULL, '{');
    json_open(out, "budgets", '[');
    VEC_EACH(budget, &budgets)
        record_put_chosen(out, NULL, &budget_view_type, budget, RECORD_ALL);
    json_close(out, ']');
    json_close(out, '}');
    return 0;
}

/* There may be thousands, so a child lists them. */
static int get_budgets(struct call *call, struct error *err)
{
    if (memberships_defer(call, call->caller.user))
        return 0;
    controller_now_ms(call->ctl);
    return call_in_child(call, list_budgets, NULL, err);
}

struct limit_row {
    const char *queue, *applies_to, *account, *qos, *limit, *holder;
    struct limits limits;
    int64_t processes;
};

#define RECORD struct limit_row
static const struct member limit_members[] = {
    { MEMBER("queue", TEXT, queue), "Where it counts; null for all queues together" },
    { MEMBER("applies_to", TEXT, applies_to), "What it counts; `caller` is whoever asks",
      .always = true,
      .values = ONE_OF("caller", "account", "queue", "user", "node", "job", "qos", "limit") },
    { MEMBER("account", TEXT, account), "For an account, or a part of one: which" },
    { MEMBER("qos", TEXT, qos), "The same for a service level" },
    { MEMBER("limit", TEXT, limit), "And for a [limit] section" },
    { MEMBER("holder", TEXT, holder), "Whose it is, in words; null for a queue's" },
    { MEMBER("max_cpus", INT, limits.cpus), "CPUs held at once", .nullable = true },
    { MEMBER("max_gpus", MILLI, limits.gpus_milli), "GPUs held at once", .nullable = true },
    { MEMBER("max_gpus_by_type", TEXTS, limits.gpu_types), "The same for types, as in a100:2" },
    { MEMBER("max_memory_bytes", SIZE, limits.memory_bytes), "Memory held at once",
      .nullable = true },
    { MEMBER("max_jobs", INT, limits.jobs), "Jobs running at once", .nullable = true },
    { MEMBER("max_submitted", INT, limits.submitted), "Jobs waiting or running at once",
      .nullable = true },
    { MEMBER("max_processes", INT, processes), "Processes running at once", .nullable = true },
    { 0 },
};
static const struct record_type limit_type = { sizeof(RECORD), limit_members };

/* A row that limits nothing is left out. */
static void put_limit(struct call *call, struct limit_row row)
{
    int64_t *amounts[] = { &row.limits.cpus,      &row.limits.gpus_milli,   &row.limits.jobs,
                           &row.limits.submitted, &row.limits.memory_bytes, &row.processes };
    bool limits_anything = row.limits.gpu_types.count;
    for (size_t i = 0; i < COUNT_OF(amounts); i++) {
        if (*amounts[i] == UNLIMITED)
            *amounts[i] = NONE;
        limits_anything = limits_anything || *amounts[i] != NONE;
    }
    if (limits_anything)
        record_put_chosen(&call->reply, NULL, &limit_type, &row, RECORD_ALL);
}

static const char *subject_of(const struct holder *holder)
{
    if (holder->per_job)
        return "job";
    if (holder->user || holder->account)
        return holder->user ? "user" : "account";
    return holder->kind == SECTION_USER ? "caller" : config_section_name(holder->kind);
}

/* `listed` has the keys of those that have been written. */
static void put_scope(struct call *call, const struct scope *scope, json_t *listed)
{
    const struct holder *holder = &scope->holder;
    AUTO(buf) struct buf key = { 0 };
    holder_put_key(&key, holder);
    if (holder->kind == SECTION_QUEUE || json_has(listed, key.data))
        return;
    json_object_set_new_nocheck(listed, key.data, json_true());
    const struct phrase described = holder_describe(holder);
    put_limit(call, (struct limit_row){
                        .applies_to = subject_of(holder),
                        .account = holder->kind == SECTION_ACCOUNT ? holder->name : holder->account,
                        .qos = holder->kind == SECTION_QOS ? holder->name : NULL,
                        .limit = holder->kind == SECTION_LIMIT ? holder->name : NULL,
                        .holder = described.text,
                        .limits = scope->limits,
                        .processes = NONE });
}

static void put_scopes(struct call *call, struct payer payer, const struct queue_config *queue,
                       json_t *listed)
{
    AUTO(vec) scope_list scopes = { 0 };
    scopes_list(call->ctl->cluster->config, payer, queue, &scopes);
    VEC_EACH(scope, &scopes)
        put_scope(call, scope, listed);
}

static void put_queue_limit(struct call *call, const char *queue, const char *applies_to,
                            struct limits limits, int64_t processes)
{
    put_limit(call,
              (struct limit_row){ queue, applies_to, .limits = limits, .processes = processes });
}

static int get_limits(struct call *call, struct error *err)
{
    if (memberships_defer(call, call->caller.user))
        return 0;
    AUTO(vec) payer_list payers = { 0 };
    AUTO(json) json_t *listed = json_object();
    list_payers(call, &payers);
    assert(payers.count);
    call_open_list(call);
    VEC_EACH(payer, &payers)
        put_scopes(call, *payer, NULL, listed);
    VEC_EACH(queue, &call->ctl->cluster->queues) {
        const struct queue_config *own = queue->config;
        struct limits on_node = unset_limits;
        on_node.cpus = own->max_cpus_per_node;
        put_scopes(call, payers.items[0], own, listed);
        put_queue_limit(call, queue->name, "queue", own->total, NONE);
        put_queue_limit(call, queue->name, "account", own->per_account, NONE);
        put_queue_limit(call, queue->name, "user", own->per_user, NONE);
        put_queue_limit(call, queue->name, "job", own->per_job, NONE);
        put_queue_limit(call, queue->name, "node", on_node, own->slots);
    }
    call_close_list(call);
    return call_reply(call);
}

const struct route entitlement_routes[] = {
    { "GET", "/api/v1/entitlements", FOR_USERS, get_entitlements,
      "The accounts and service levels that the caller may use", .query = &account_query_type,
      .reply = &entitlements_type },
    { "GET", "/api/v1/budgets", FOR_USERS, get_budgets, "What is left of the caller's budgets",
      .query = &budget_query_type, .reply = &budget_view_type, .list = "budgets" },
    { "GET", "/api/v1/limits", FOR_USERS, get_limits,
      "The limits on what the caller's jobs may hold at once", .reply = &limit_type,
      .list = "limits" },
    { 0 },
};
