/* What a plan does to running jobs. It does only one thing to each. */
#include "sched/core.h"

bool plan_evicts(const struct plan *plan, const struct job *job)
{
    VEC_EACH(evicted, &plan->evictions)
        if (*evicted == job)
            return true;
    return false;
}

const struct sleep_order *plan_puts_to_sleep(const struct plan *plan, const struct job *job)
{
    VEC_EACH(order, &plan->sleeps)
        if (order->job == job)
            return order;
    return NULL;
}

static void forget(struct plan *plan, const struct job *job)
{
    for (size_t i = plan->sleeps.count; i--;)
        if (plan->sleeps.items[i].job == job)
            plan->sleeps.items[i] = plan->sleeps.items[--plan->sleeps.count];
    for (size_t i = plan->wakes.count; i--;)
        if (plan->wakes.items[i] == job)
            plan->wakes.items[i] = plan->wakes.items[--plan->wakes.count];
}

void plan_evict(struct plan *plan, struct job *job)
{
    forget(plan, job);
    VEC_PUSH(&plan->evictions, job);
}

void plan_put_to_sleep(struct plan *plan, struct job *job, enum sleep_event event)
{
    if (job->attempt->sleep.phase != PHASE_AWAKE)
        return;
    forget(plan, job);
    VEC_PUSH(&plan->sleeps, (struct sleep_order){ job, event });
}

void plan_cleanup(struct plan *plan)
{
    VEC_EACH(start, &plan->starts)
        attempt_free(start->attempt);
    free(plan->starts.items);
    free(plan->evictions.items);
    free(plan->sleeps.items);
    free(plan->wakes.items);
}
