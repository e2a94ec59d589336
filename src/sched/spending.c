/* The record of what ended attempts have used, from which budgets are worked out. */
#include "sched/core.h"

struct tally {
    char *key;
    struct spending spending;
    struct tally *next_changed;
    bool is_changed;
    UT_hash_handle hh;
};

#define RECORD struct spending
static const struct member spending_members[] = {
    { MEMBER("user", TEXT, user) },
    { MEMBER("account", TEXT, account) },
    { MEMBER("qos", TEXT, qos) },
    { MEMBER("gpu_type", TEXT, gpu_type) },
    { MEMBER("as_of_ms", INT, as_of_ms) },
    { MEMBER("day_ms", INT, used_ms[PERIOD_DAY]) },
    { MEMBER("week_ms", INT, used_ms[PERIOD_WEEK]) },
    { MEMBER("month_ms", INT, used_ms[PERIOD_MONTH]) },
    { MEMBER("quarter_ms", INT, used_ms[PERIOD_QUARTER]) },
    { MEMBER("year_ms", INT, used_ms[PERIOD_YEAR]) },
    { MEMBER("ever_ms", INT, used_ms[PERIOD_NEVER]) },
    { 0 },
};
const struct record_type spending_type = { sizeof(RECORD), spending_members };

static struct payer payer_of(const struct spending *spending)
{
    return (struct payer){ spending->user, spending->account, spending->qos };
}

/* Nothing, if the period has renewed since. */
static int64_t used_in(const struct sched *sched, const struct spending *spending,
                       enum period period)
{
    return spending->as_of_ms < sched->periods[period].start_ms ? 0 : spending->used_ms[period];
}

static void add_to_budgets(struct sched *sched, const struct spending *spending)
{
    const struct config *config = sched->cluster->config;
    if (!config->has_budgets)
        return;
    double price_milli =
        level_price(config, spending->qos) *
        (spending->gpu_type ? (double)config_gpu_price_milli(config, spending->gpu_type) : 1000);
    AUTO(vec) scope_list scopes = { 0 };
    scopes_list(config, payer_of(spending), NULL, &scopes);
    VEC_EACH(scope, &scopes) {
        struct budget *budget = budget_get(sched, scope, spending->gpu_type);
        if (!budget)
            continue;
        budget_advance(sched, budget);
        budget->ended_use += price_milli * (double)used_in(sched, spending, budget->period);
    }
}

void spending_rebuild_budgets(struct sched *sched)
{
    budgets_free(sched);
    HASH_EACH(tally, sched->tallies)
        add_to_budgets(sched, &tally->spending);
}

static struct tally *add_spending(struct sched *sched, const struct spending *more)
{
    AUTO(free) char *key = xasprintf("%s/%s/%s/%s", more->gpu_type ?: "", more->qos ?: "",
                                     more->account ?: "", more->user);
    struct tally *tally;
    HASH_FIND_STR(sched->tallies, key, tally);
    if (!tally) {
        tally = NEW(struct tally);
        tally->key = TAKE(key);
        tally->spending = (struct spending){ xstrdup(more->user), xstrdup(more->account),
                                             xstrdup(more->qos), xstrdup(more->gpu_type) };
        HASH_ADD_KEYPTR(hh, sched->tallies, tally->key, strlen(tally->key), tally);
    }
    struct spending *sum = &tally->spending;
    for (enum period period = 0; period < PERIOD_COUNT; period++)
        sum->used_ms[period] = used_in(sched, sum, period) + used_in(sched, more, period);
    sum->as_of_ms = sched->now_ms;
    add_to_budgets(sched, more);
    return tally;
}

void sched_learn_spending(struct sched *sched, const struct spending *spending)
{
    sched_refresh(sched);
    if (spending->user)
        add_spending(sched, spending);
}

static void spend(struct sched *sched, struct payer payer, const struct attempt *attempt,
                  const char *type, int64_t milli)
{
    struct spending spent = { (char *)payer.user, (char *)payer.account, (char *)payer.qos,
                              (char *)type, sched->now_ms };
    int64_t awake_ms = MAX(attempt->started_ms, attempt->sleep.woken_ms);
    for (enum period period = 0; period < PERIOD_COUNT; period++) {
        int64_t from_ms = MAX(awake_ms, sched->periods[period].start_ms);
        spent.used_ms[period] =
            (int64_t)((double)MAX(attempt->ended_ms - from_ms, 0) * (double)milli / 1000);
    }
    struct tally *tally = add_spending(sched, &spent);
    if (tally->is_changed)
        return;
    tally->is_changed = true;
    tally->next_changed = sched->changed_tallies;
    sched->changed_tallies = tally;
}

void sched_spend(struct sched *sched, struct payer payer, const struct attempt *attempt)
{
    sched_refresh(sched);
    /* Its hours were taken as it fell asleep. */
    if (attempt->sleep.phase == PHASE_ASLEEP)
        return;
    /* Labels are left out, or a user could fill the memory by making them up. */
    if (!config_find(sched->cluster->config, SECTION_ACCOUNT, payer.account))
        payer.account = NULL;
    if (!config_find(sched->cluster->config, SECTION_QOS, payer.qos))
        payer.qos = NULL;
    spend(sched, payer, attempt, NULL, allocation_cpus(&attempt->shares) * 1000);
    VEC_EACH(share, &attempt->shares)
        VEC_EACH(gpu, &share->gpus)
            spend(sched, payer, attempt, gpu->type ?: "gpu", gpu->milli);
}

void sched_spend_for_job(struct sched *sched, const struct job *job)
{
    const struct request request = job_request(job);
    if (!request.preemptible)
        sched_spend(sched, (struct payer){ job->submission->user, request.account, request.qos },
                    job->attempt);
}

void sched_take_changed_spending(struct sched *sched,
                                 void (*each)(void *context, const char *key,
                                              const struct spending *spending),
                                 void *context)
{
    LIST_EACH(tally, sched->changed_tallies, next_changed) {
        tally->is_changed = false;
        each(context, tally->key, &tally->spending);
    }
    sched->changed_tallies = NULL;
}

void spending_list_users(const struct sched *sched, const struct budget *budget, struct strv *users)
{
    HASH_EACH(tally, sched->tallies) {
        const struct spending *spending = &tally->spending;
        if (used_in(sched, spending, budget->period) &&
            holder_includes(sched->cluster->config, &budget->holder, payer_of(spending)) &&
            !strv_contains(users, spending->user))
            strv_add(users, spending->user);
    }
}

void spending_free(struct sched *sched)
{
    HASH_EACH(tally, sched->tallies) {
        HASH_DEL(sched->tallies, tally);
        record_clear(&spending_type, &tally->spending);
        free(tally->key);
        free(tally);
    }
}
