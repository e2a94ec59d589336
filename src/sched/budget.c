/* A budget counts what jobs have used in its period, and what the running ones may still use before
 * their time limits. A job starts only while those two together are below the budget. So however
 * many jobs arrive at once, only the last to start can overdraw it.
 *
 * Amounts are in thousandths of a CPU or a GPU, times their price, times milliseconds. */
#include <math.h>
#include <time.h>

#include "base/wording/policy.h"
#include "sched/core.h"

/* A job without a time limit counts as running for this much longer. If it counted as running for
 * ever, a lab that sets no limits could run only one job at a time. */
static const double open_ended_ms = DAY_S * 1000;

const char *const period_names[PERIOD_COUNT + 1] = { "day",     "week", "month",
                                                     "quarter", "year", "never" };

/* The local midnight that begins a day. Its fields may be out of range. */
static int64_t midnight_ms(int year, int month, int day)
{
    struct tm date = { .tm_year = year, .tm_mon = month, .tm_mday = day, .tm_isdst = -1 };
    return (int64_t)mktime(&date) * 1000;
}

void periods_update(struct sched *sched)
{
    struct span *periods = sched->periods;
    if (sched->now_ms < periods[PERIOD_DAY].end_ms)
        return;
    struct tm now;
    localtime_r(&(time_t){ (time_t)(sched->now_ms / 1000) }, &now);
    int year = now.tm_year, month = now.tm_mon, day = now.tm_mday;
    int monday = day - (now.tm_wday + 6) % 7, quarter = month / 3 * 3;
    periods[PERIOD_DAY] =
        (struct span){ midnight_ms(year, month, day), midnight_ms(year, month, day + 1) };
    periods[PERIOD_WEEK] =
        (struct span){ midnight_ms(year, month, monday), midnight_ms(year, month, monday + 7) };
    periods[PERIOD_MONTH] =
        (struct span){ midnight_ms(year, month, 1), midnight_ms(year, month + 1, 1) };
    periods[PERIOD_QUARTER] =
        (struct span){ midnight_ms(year, quarter, 1), midnight_ms(year, quarter + 3, 1) };
    periods[PERIOD_YEAR] = (struct span){ midnight_ms(year, 0, 1), midnight_ms(year + 1, 0, 1) };
    periods[PERIOD_NEVER] = (struct span){ -FOREVER_MS, UNLIMITED };
}

static enum period period_named(const char *name)
{
    enum period period = 0;
    while (period < PERIOD_NEVER && !str_equal(period_names[period], name))
        period++;
    return period;
}

struct budget *budget_get(struct sched *sched, const struct scope *scope, bool is_for_gpus)
{
    int64_t hours_milli =
        is_for_gpus ? scope->limits.gpu_hours_milli : scope->limits.cpu_hours_milli;
    if (hours_milli == UNLIMITED)
        return NULL;
    AUTO(buf) struct buf key = { 0 };
    buf_puts(&key, is_for_gpus ? "gpu_hours/" : "cpu_hours/");
    holder_put_key(&key, &scope->holder);
    struct budget *budget;
    HASH_FIND_STR(sched->budgets, key.data, budget);
    if (budget)
        return budget;
    budget = NEW(struct budget);
    *budget = (struct budget){ .key = buf_take(&key),
                               .holder = holder_copy(&scope->holder),
                               .is_for_gpus = is_for_gpus,
                               .period = period_named(scope->budget_period),
                               .hours_milli = hours_milli,
                               .as_of_ms = sched->now_ms };
    HASH_ADD_KEYPTR(hh, sched->budgets, budget->key, strlen(budget->key), budget);
    return budget;
}

void budgets_free(struct sched *sched)
{
    HASH_EACH(budget, sched->budgets) {
        HASH_DEL(sched->budgets, budget);
        holder_cleanup(&budget->holder);
        free(budget->key);
        free(budget);
    }
}

void budgets_reset_holdings(struct sched *sched)
{
    HASH_EACH(budget, sched->budgets)
        budget->running = (struct running_cost){ 0 };
}

void budget_advance(const struct sched *sched, struct budget *budget)
{
    if (budget->as_of_ms == sched->now_ms)
        return;
    struct running_cost *running = &budget->running;
    int64_t start_ms = sched->periods[budget->period].start_ms;
    double elapsed_ms = (double)(sched->now_ms - budget->as_of_ms);
    running->to_come -= (running->rate - running->open_ended_rate) * elapsed_ms;
    running->used += running->rate * elapsed_ms;
    if (budget->as_of_ms < start_ms) {
        running->used = running->rate * (double)(sched->now_ms - start_ms);
        budget->ended_use = 0;
        budget->is_known_low = false;
    }
    budget->as_of_ms = sched->now_ms;
}

void budget_charge(const struct sched *sched, struct budget *budget, double rate,
                   const struct holding *holding, int sign)
{
    if (rate <= 0)
        return;
    budget_advance(sched, budget);
    struct running_cost *running = &budget->running;
    running->jobs += sign;
    /* So that errors of rounding do not add up. */
    if (!running->jobs) {
        *running = (struct running_cost){ 0 };
        return;
    }
    /* What it used before its latest sleep was spent then. */
    int64_t awake_ms = MAX(holding->started_ms, holding->woken_ms);
    int64_t from_ms = MAX(awake_ms, sched->periods[budget->period].start_ms);
    int64_t end_ms = holding->started_ms + holding->time_limit_s * 1000 + holding->uncounted_ms;
    running->rate += sign * rate;
    running->used += sign * rate * (double)(sched->now_ms - from_ms);
    if (holding->time_limit_s == NONE)
        running->open_ended_rate += sign * rate;
    else
        running->to_come += sign * rate * (double)(end_ms - sched->now_ms);
}

double budget_used(const struct sched *sched, struct budget *budget)
{
    budget_advance(sched, budget);
    return budget->ended_use + fmax(budget->running.used, 0);
}

double budget_committed(const struct sched *sched, struct budget *budget)
{
    budget_advance(sched, budget);
    return fmax(budget->running.to_come, 0) + budget->running.open_ended_rate * open_ended_ms;
}

bool budget_is_exhausted(const struct sched *sched, struct budget *budget)
{
    /* Less than a millisecond is an error of rounding. */
    return budget_total(budget) - budget_used(sched, budget) - budget_committed(sched, budget) <
           1000;
}

void budget_await_renewal(struct sched *sched, const struct budget *budget)
{
    if (budget->hours_milli)
        sched->renewal_ms = MIN(sched->renewal_ms, sched->periods[budget->period].end_ms);
}

double level_price(const struct config *config, const char *qos)
{
    const struct party_config *level = config_find(config, SECTION_QOS, qos);
    return level && level->price_milli != NONE ? (double)level->price_milli / 1000 : 1;
}

int sched_check_extension(struct sched *sched, const struct job *job, struct error *err)
{
    sched_refresh(sched);
    AUTO(vec) charge_list charges = { 0 };
    quotas_list_charges(sched, job->shape, NULL, &charges);
    const struct holding holding = holding_of_attempt(job->attempt);
    VEC_EACH(charge, &charges) {
        struct budget *budget = charge->quota->budget;
        if (budget && (!budget->is_for_gpus || quota_count_gpus(sched, charge->quota, &holding)) &&
            budget_is_exhausted(sched, budget))
            return fail_as(err, extension_beyond_budget,
                           .holder = holder_describe(&budget->holder));
    }
    return 0;
}
