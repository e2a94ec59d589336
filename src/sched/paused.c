/* Waking the sleepers that have no claim: those that were preempted, and preemptible ones.
 *
 * Each is tried just before the waiting jobs of its own standing. Any sooner, and it would take
 * back the room that it has made for another. */
#include "sched/core.h"

static int by_standing(const struct shape *a, const struct shape *b)
{
    return COMPARE(a->request.preemptible, b->request.preemptible)
               ?: COMPARE(b->standing, a->standing);
}

static int first_to_wake(const void *a, const void *b)
{
    const struct job *x = *(struct job *const *)a, *y = *(struct job *const *)b;
    return by_standing(x->shape, y->shape)
               ?: COMPARE(x->attempt->sleep.wanted_ms, y->attempt->sleep.wanted_ms)
               ?: COMPARE(x->id, y->id);
}

void paused_sort(struct waking *waking)
{
    VEC_SORT(&waking->paused, first_to_wake);
}

struct job *paused_take_next(struct waking *waking, const struct shape *before)
{
    if (waking->paused_tried == waking->paused.count)
        return NULL;
    struct job *job = waking->paused.items[waking->paused_tried];
    if (before && by_standing(job->shape, before) > 0)
        return NULL;
    waking->paused_tried++;
    return job;
}

/* With its clock stopped, it may now run later than its start allowed for. */
static bool meets_reservation(const struct sched *sched, const struct job *job)
{
    int64_t end_ms = attempt_ends_ms(job->attempt, sched->now_ms);
    const struct choice rest = { .time_limit_s =
                                     end_ms == NONE ? NONE : (end_ms - sched->now_ms) / 1000 };
    VEC_EACH(share, &job->attempt->shares) {
        const struct node *node = cluster_node(sched->cluster, share->node);
        if (node && place_reserved(sched, job->shape, &rest, node->position, sched->now_ms))
            return true;
    }
    return false;
}

static bool would_delay_claim(const struct sched *sched, const struct job *job,
                              const struct claims *claims)
{
    AUTO(vec) lack_list lacks = { 0 };
    if (claims->on_node)
        lacks_in_rooms(sched, job, claims->spare, NULL, &lacks);
    VEC_EACH(lack, &lacks)
        if (claims->on_node[lack->node->position].shape)
            return true;
    return false;
}

void paused_try(struct waking *waking, struct job *job, struct claims *claims,
                struct preemption *preemption)
{
    struct sched *sched = waking->sched;
    struct sleep_state *sleep = &job->attempt->sleep;
    bool is_ordinary = !job->shape->request.preemptible;
    AUTO(vec) lack_list limits = { 0 };
    lacks_in_limits(sched, job, &limits);
    sleep->wait = (struct wake_wait){ limits.count ? WAKE_BARRED_BY_LIMIT : WAKE_WHEN_ROOM };
    if (limits.count || plan_evicts(waking->plan, job) ||
        (sleep->stops_clock && meets_reservation(sched, job)))
        return;
    const int64_t *lent = is_ordinary ? NULL : sched->lent;
    bool fits = lacks_nothing(sched, job, sched->free, lent) &&
                (!preemption->soon || lacks_nothing(sched, job, preemption->soon, lent)) &&
                !(is_ordinary && would_delay_claim(sched, job, claims));
    /* An ordinary job that has to wait keeps those behind it from taking its room by pieces. */
    if (!fits && !is_ordinary)
        return;
    waking_charge(waking, job);
    preemption_take_processors(preemption, sched, job);
    if (is_ordinary && claims->on_node)
        rooms_add_parts(sched, claims->spare, job, PART_PROCESSORS, -1);
    if (!fits)
        return;
    sleep->wait = (struct wake_wait){ 0 };
    VEC_PUSH(&waking->plan->wakes, job);
}
