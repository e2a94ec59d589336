/* Preemption: making room for an ordinary job by evicting as few preemptible ones as will do. They
 * give up what they hold of a node, and also the cluster's licences and other consumables.
 *
 * If that is not enough, a job may also evict the ordinary jobs that its level or its queue lists.
 * Those give up only what they hold of nodes.
 *
 * A victim that asks for it is put to sleep instead, if its GPUs and CPUs are all that is needed.
 */
#include "sched/core.h"

typedef VEC(struct victim *) victim_list;

void preemption_cleanup(struct preemption *preemption)
{
    VEC_EACH(quota, &preemption->leaving)
        (*quota)->leaving = 0;
    free(preemption->leaving.items);
    free(preemption->victims.items);
    free(preemption->tenancies.items);
    free(preemption->first_tenancy);
    free(preemption->soon);
    free(preemption->most);
    free(preemption->widest);
}

/* Counts a job as gone soon or, with a `sign` of -1, as staying after all. */
static void let_go(struct preemption *preemption, const struct sched *sched, const struct job *job,
                   enum parts parts, int sign)
{
    rooms_add_parts(sched, preemption->soon, job, parts, sign);
    if (!(parts & PART_REST))
        return;
    VEC_EACH(charge, &job->shape->yielded) {
        if (!charge->quota->leaving)
            VEC_PUSH(&preemption->leaving, charge->quota);
        charge->quota->leaving += sign * charge->count;
    }
}

/* Whether some level or queue lists an ordinary job's. */
static bool is_listed_to_give_way(const struct sched *sched, const struct job *job)
{
    if (!sched->cluster->config->has_priorities)
        return false;
    const struct party_config *level = job->shape->level;
    const struct queue *queue = cluster_queue(sched->cluster, job->attempt->queue);
    return (level && level->precedence.depth) || (queue && queue->config->precedence.depth);
}

/* For a victim that is not preemptible. One that stands as high would only take the room back. */
static bool may_evict(const struct preemptor *preemptor, const struct job *job)
{
    const struct shape *shape = job->shape;
    if (shape->standing >= preemptor->standing)
        return false;
    return strv_contains(&preemptor->queue->precedence.preempts, job->attempt->queue) ||
           (preemptor->level && shape->level &&
            strv_contains(&preemptor->level->precedence.preempts, shape->request.qos));
}

static bool is_preemptible(const struct victim *victim)
{
    return victim->job->shape->request.preemptible;
}

/* What it is giving up already, perhaps for a sleeper earlier in this pass. */
static enum parts parts_leaving(const struct plan *plan, const struct job *job)
{
    if (job->state != JOB_RUNNING || plan_evicts(plan, job))
        return job_parts(job);
    bool falls_asleep =
        job->attempt->sleep.phase == PHASE_FALLING_ASLEEP || plan_puts_to_sleep(plan, job);
    return falls_asleep && !job_keeps_claim(job) ? PART_PROCESSORS : 0;
}

static void prepare(struct preemption *preemption, const struct sched *sched,
                    const struct plan *plan)
{
    preemption->soon = rooms_copy(sched, sched->free);
    preemption->most = rooms_copy(sched, sched->free);
    LIST_EACH(job, sched->running, next) {
        bool preemptible = job->shape->request.preemptible;
        if (job->state == JOB_LOST || (!preemptible && !is_listed_to_give_way(sched, job)))
            continue;
        enum parts leaving = parts_leaving(plan, job), staying = job_parts(job) & ~leaving;
        if (preemptible || leaving)
            rooms_add_parts(sched, preemption->most, job, preemptible ? job_parts(job) : leaving,
                            +1);
        if (leaving)
            let_go(preemption, sched, job, leaving, +1);
        if (staying)
            VEC_PUSH(&preemption->victims, (struct victim){ job, staying });
    }
}

static const int64_t *widest_rooms(struct preemption *preemption, const struct sched *sched,
                                   const struct preemptor *preemptor)
{
    const struct preemptor *last = &preemption->widest_for;
    if (preemption->widest && last->level == preemptor->level && last->queue == preemptor->queue &&
        last->standing == preemptor->standing)
        return preemption->widest;
    free(preemption->widest);
    preemption->widest = rooms_copy(sched, preemption->most);
    preemption->widest_for = *preemptor;
    VEC_EACH(victim, &preemption->victims)
        if (!is_preemptible(victim) && !victim->is_picked && may_evict(preemptor, victim->job))
            rooms_add_parts(sched, preemption->widest, victim->job, victim->parts, +1);
    return preemption->widest;
}

/* Preemptible jobs, then those of the lowest standing, and of those the youngest. */
static int first_to_go(const void *a, const void *b)
{
    const struct job *x = ((const struct victim *)a)->job, *y = ((const struct victim *)b)->job;
    return COMPARE(is_preemptible(b), is_preemptible(a))
               ?: COMPARE(x->shape->standing, y->shape->standing)
               ?: COMPARE(y->attempt->started_ms, x->attempt->started_ms) ?: COMPARE(y->id, x->id);
}

/* Sorts the victims, and lists them by node. Most passes evict nobody, and never need this. */
static void index_victims(struct preemption *preemption, const struct sched *sched)
{
    VEC_SORT(&preemption->victims, first_to_go);
    preemption->first_tenancy = xcalloc(sched->cluster->order.count, sizeof(size_t));
    VEC_PUSH(&preemption->tenancies, (struct tenancy){ 0 });
    VEC_EACH(victim, &preemption->victims) {
        VEC_EACH(share, &victim->job->attempt->shares) {
            const struct node *node = cluster_node(sched->cluster, share->node);
            if (!node)
                continue;
            size_t *first = &preemption->first_tenancy[node->position];
            VEC_PUSH(&preemption->tenancies, (struct tenancy){ victim, *first });
            *first = preemption->tenancies.count - 1;
        }
    }
}

static void pick(struct preemption *preemption, const struct sched *sched, struct victim *victim,
                 victim_list *picked)
{
    if (victim->is_picked)
        return;
    victim->is_picked = true;
    let_go(preemption, sched, victim->job, victim->parts, +1);
    VEC_PUSH(picked, victim);
}

static bool holds(const struct job *job, const struct quota *quota)
{
    VEC_EACH(charge, &job->shape->yielded)
        if (charge->quota == quota && charge->count)
            return true;
    return false;
}

/* For each consumable that is short, the youngest of its holders. */
static void pick_holders(struct preemption *preemption, const struct sched *sched,
                         const struct choice *choice, victim_list *picked)
{
    const struct quota *lacking = quotas_check_least(sched, choice, HOLDERS_STAYING);
    for (size_t i = 0; lacking && i < preemption->victims.count;) {
        struct victim *victim = &preemption->victims.items[i++];
        if (victim->is_picked || !holds(victim->job, lacking))
            continue;
        pick(preemption, sched, victim, picked);
        const struct quota *next = quotas_check_least(sched, choice, HOLDERS_STAYING);
        if (next != lacking)
            i = 0;
        lacking = next;
    }
}

/* The victims are one sorted array, so their addresses give their order. */
static int last_to_go(const void *a, const void *b)
{
    return COMPARE(*(struct victim *const *)b, *(struct victim *const *)a);
}

/* One that pauses is still a victim, for a job that needs its memory. */
static void dismiss(struct preemption *preemption, const struct sched *sched, struct victim *victim,
                    bool pauses, struct plan *plan)
{
    enum parts parts = pauses ? PART_PROCESSORS : victim->parts;
    let_go(preemption, sched, victim->job, parts, +1);
    if (!is_preemptible(victim))
        rooms_add_parts(sched, preemption->most, victim->job, parts, +1);
    victim->parts &= ~parts;
    victim->is_picked = !pauses;
    if (pauses)
        plan_put_to_sleep(plan, victim->job, SLEEP_BEGUN_FOR_PREEMPTION);
    else
        plan_evict(plan, victim->job);
}

bool preempt_for(struct preemption *preemption, const struct sched *sched,
                 const struct shape *shape, const struct choice *choice,
                 const struct claims *claims, struct plan *plan, placement *ret)
{
    if (!preemption->soon)
        prepare(preemption, sched, plan);
    struct scenario soon = { .rooms = preemption->soon,
                             .claims = claims,
                             .at_ms = sched->now_ms,
                             .holders = HOLDERS_STAYING,
                             .may_borrow = true };
    struct scenario most = soon;
    most.rooms = preemption->most;
    most.holders = HOLDERS_ORDINARY;
    struct quota *limit;
    if (place(sched, shape, choice, &soon, ret, &limit))
        return true;
    const struct preemptor preemptor = { shape->level, choice->queue->config, shape->standing };
    bool evicts_ordinary = !place(sched, shape, choice, &most, ret, &limit);
    if (evicts_ordinary && !choice->preempts)
        return false;
    if (evicts_ordinary) {
        /* What a victim lends would count twice. */
        soon.may_borrow = most.may_borrow = false;
        most.rooms = widest_rooms(preemption, sched, &preemptor);
        if (!place(sched, shape, choice, &most, ret, &limit))
            return false;
    }

    /* Evict all that could be in its way, then spare what can be spared, longest running first. */
    if (!preemption->first_tenancy)
        index_victims(preemption, sched);
    AUTO(vec) victim_list picked = { 0 };
    pick_holders(preemption, sched, choice, &picked);
    VEC_EACH(allotment, ret) {
        const struct tenancy *tenancies = preemption->tenancies.items;
        for (size_t at = preemption->first_tenancy[allotment->position]; at;
             at = tenancies[at].next) {
            struct victim *victim = tenancies[at].victim;
            if (is_preemptible(victim) || (evicts_ordinary && may_evict(&preemptor, victim->job)))
                pick(preemption, sched, victim, &picked);
        }
    }
    bool helps = place(sched, shape, choice, &soon, ret, &limit);
    VEC_SORT(&picked, last_to_go);
    VEC_EACH(victim, &picked) {
        struct job *job = (*victim)->job;
        let_go(preemption, sched, job, (*victim)->parts, -1);
        if (!helps || place(sched, shape, choice, &soon, ret, &limit)) {
            (*victim)->is_picked = false;
            continue;
        }
        bool pauses = false;
        if ((*victim)->parts == PART_ALL && job_may_pause(job)) {
            let_go(preemption, sched, job, PART_PROCESSORS, +1);
            pauses = place(sched, shape, choice, &soon, ret, &limit);
            let_go(preemption, sched, job, PART_PROCESSORS, -1);
        }
        dismiss(preemption, sched, *victim, pauses, plan);
    }
    return place(sched, shape, choice, &soon, ret, &limit);
}

void preemption_take(struct preemption *preemption, const struct sched *sched,
                     const struct shape *shape, const struct choice *choice,
                     const placement *allotments)
{
    if (!preemption->soon)
        return;
    VEC_EACH(allotment, allotments) {
        rooms_add_allotment(sched, preemption->soon, shape, choice->queue, allotment, -1);
        rooms_add_allotment(sched, preemption->most, shape, choice->queue, allotment, -1);
        if (preemption->widest)
            rooms_add_allotment(sched, preemption->widest, shape, choice->queue, allotment, -1);
    }
}

void preemption_take_processors(struct preemption *preemption, const struct sched *sched,
                                const struct job *job)
{
    int64_t *const rooms[] = { preemption->soon, preemption->most, preemption->widest };
    for (size_t i = 0; i < COUNT_OF(rooms); i++)
        if (rooms[i])
            rooms_add_parts(sched, rooms[i], job, PART_PROCESSORS, -1);
}
