/* The start of a pass: waking the sleepers that have a claim and want to, in the order of asking.
 *
 * Each is charged as if it were awake for the rest of the pass, whether it wakes or not. So nothing
 * starts or wakes in its way, and to those behind it, it is one more job that has to give way.
 *
 * A sleeper is barred if something that will not give way within `wake_within` is in its way. It
 * then moves nobody and holds back no GPU, and joins the end of the line once that is over. */
#include "sched/core.h"

/* Once a sleeper has waited for `wake_within`, those ahead of it get only this part of that. */
static const int64_t shortest_turns_in_bound = 12;

/* How a job gives way, from the least harmful. */
enum exit {
    EXIT_UNDER_WAY,
    EXIT_BY_YIELDING,
    EXIT_WHILE_IDLE,
    EXIT_AT_LIMIT,
    EXIT_AFTER_TURN,
    EXIT_TOO_LATE,
};

/* A job that holds some of what a sleeper lacks. */
struct occupant {
    struct job *job;
    enum exit exit;
    int64_t leaves_ms;
    bool is_picked;
};

typedef VEC(struct occupant) occupant_list;

static int64_t bound_ms(const struct sched *sched)
{
    return sched_config(sched)->wake_within_s * 1000;
}

static int64_t in_line_since_ms(const struct job *job)
{
    const struct sleep_state *sleep = &job->attempt->sleep;
    return MAX(MAX(sleep->wanted_ms, sleep->since_ms), sleep->unbarred_ms);
}

static int first_in_line(const void *a, const void *b)
{
    const struct job *x = *(struct job *const *)a, *y = *(struct job *const *)b;
    return COMPARE(in_line_since_ms(x), in_line_since_ms(y)) ?: COMPARE(x->id, y->id);
}

static bool is_barred(const struct wake_wait *wait)
{
    return wait->obstacle >= WAKE_BARRED_BY_JOB;
}

/* ---- When others give way ---- */

/* Of the sleepers, only those that this pass has charged count. */
static bool is_charged(const struct waking *waking, const struct job *job)
{
    VEC_EACH(charged, &waking->charged)
        if (*charged == job)
            return true;
    return false;
}

/* When it was, or at the latest will be, awake. */
static int64_t awake_from_ms(const struct sched *sched, const struct job *job)
{
    const struct sleep_state *sleep = &job->attempt->sleep;
    if (sleep->phase == PHASE_AWAKE)
        return MAX(sleep->since_ms, job->attempt->started_ms);
    return MAX(sleep->wait.until_ms, sched->now_ms);
}

static int64_t turn_ends_ms(const struct sched *sched, const struct job *job,
                            const struct job *sleeper)
{
    int64_t from_ms = awake_from_ms(sched, job);
    int64_t busy_ms = MAX(from_ms, job->attempt->sleep.busy_ms);
    int64_t full_ms = busy_ms + bound_ms(sched) / sched_config(sched)->sessions_per_gpu;
    int64_t shortest_ms = from_ms + bound_ms(sched) / shortest_turns_in_bound;
    return MIN(full_ms, MAX(shortest_ms, in_line_since_ms(sleeper) + bound_ms(sched)));
}

static struct occupant assess(const struct sched *sched, const struct plan *plan, struct job *job,
                              const struct job *sleeper)
{
    const struct sleep_state *sleep = &job->attempt->sleep;
    const struct request *request = &job->shape->request;
    int64_t now_ms = sched->now_ms, from_ms = MAX(awake_from_ms(sched, job), now_ms);
    int64_t end_ms = attempt_ends_ms(job->attempt, from_ms);
    end_ms = end_ms == NONE ? FOREVER_MS : MAX(end_ms, now_ms);
    if (job->state == JOB_LOST)
        return (struct occupant){ job, EXIT_TOO_LATE, FOREVER_MS };
    if (job->state != JOB_RUNNING || sleep->phase == PHASE_FALLING_ASLEEP ||
        plan_evicts(plan, job) || plan_puts_to_sleep(plan, job))
        return (struct occupant){ job, EXIT_UNDER_WAY, now_ms };
    if (request->preemptible)
        return (struct occupant){ job, EXIT_BY_YIELDING, now_ms };
    /* It is suspended without sleeping, so it keeps its GPUs until someone resumes it. */
    if (job->attempt->paused_since_ms)
        return (struct occupant){ job, EXIT_TOO_LATE, FOREVER_MS };
    if (request->takes_turns && !sleep->is_unable) {
        int64_t turn_ms = MAX(turn_ends_ms(sched, job, sleeper), now_ms);
        if (sleep->is_idle)
            return (struct occupant){ job, EXIT_WHILE_IDLE, now_ms };
        if (turn_ms < end_ms)
            return (struct occupant){ job, EXIT_AFTER_TURN, turn_ms };
    }
    bool is_in_time = end_ms <= from_ms + bound_ms(sched);
    return (struct occupant){ job, is_in_time ? EXIT_AT_LIMIT : EXIT_TOO_LATE, end_ms };
}

static int first_to_leave(const void *a, const void *b)
{
    const struct occupant *x = a, *y = b;
    return COMPARE(x->exit == EXIT_TOO_LATE, y->exit == EXIT_TOO_LATE)
               ?: COMPARE(x->leaves_ms, y->leaves_ms) ?: COMPARE(x->exit, y->exit)
               ?: COMPARE(y->job->id, x->job->id);
}

/* ---- Who is in the way ---- */

/* What it holds, as the pass has it so far. A sleeper that is being stopped lends nothing. */
static int64_t charged_to(const struct waking *waking, const struct lack *lack,
                          const struct job *job)
{
    bool counts = !job_is_asleep(job) || is_charged(waking, job) ||
                  (!lack->quota && job->state != JOB_RUNNING && job_keeps_claim(job));
    return counts ? lack_held_by(waking->sched, lack, job) : 0;
}

static const struct job *find_heir(const struct waking *waking, const struct job *job)
{
    VEC_EACH(handover, &waking->handovers)
        if (handover->from == job)
            return handover->to;
    return NULL;
}

/* What is charged twice: to a sleeper that waits, and to the jobs that will leave it to that one.
 * Without this, each that waited for its own GPU would keep CPUs from those on other GPUs. It is
 * the part of the job `from` or, with NULL, of all. */
static int64_t handed_over(const struct waking *waking, const struct lack *lack,
                           const struct job *from)
{
    const struct job *only_heir = from ? find_heir(waking, from) : NULL, *heir = NULL;
    bool is_of_card = lack->node && lack->entry >= waking->sched->layout.gpus_at;
    if (is_of_card || (from && !only_heir))
        return 0;
    int64_t sum = 0, needed = 0;
    VEC_EACH(handover, &waking->handovers) {
        if (only_heir && handover->to != only_heir)
            continue;
        if (handover->to != heir)
            needed = charged_to(waking, lack, heir = handover->to);
        int64_t amount = needed ? MIN(needed, charged_to(waking, lack, handover->from)) : 0;
        needed -= amount;
        sum += !from || handover->from == from ? amount : 0;
    }
    return sum;
}

/* What its leaving would make up of a lack. */
static int64_t held_by(const struct waking *waking, const struct lack *lack, const struct job *job)
{
    int64_t amount = charged_to(waking, lack, job);
    return amount ? amount - handed_over(waking, lack, job) : 0;
}

static void find_lacks(const struct waking *waking, const struct job *sleeper, lack_list *ret)
{
    struct sched *sched = waking->sched;
    AUTO(vec) lack_list lacks = { 0 };
    lacks_in_rooms(sched, sleeper, sched->free, sched->lent, &lacks);
    lacks_in_limits(sched, sleeper, &lacks);
    VEC_EACH(lack, &lacks) {
        lack->amount -= handed_over(waking, lack, NULL);
        if (lack->amount > 0)
            VEC_PUSH(ret, *lack);
    }
}

static void add_if_in_way(const struct waking *waking, const struct job *sleeper,
                          const lack_list *lacks, struct job *job, occupant_list *occupants)
{
    VEC_EACH(lack, lacks) {
        if (!held_by(waking, lack, job))
            continue;
        VEC_PUSH(occupants, assess(waking->sched, waking->plan, job, sleeper));
        return;
    }
}

static const job_vec *jobs_on(struct waking *waking, const struct node *node)
{
    const struct cluster *cluster = waking->sched->cluster;
    if (waking->on_node)
        return &waking->on_node[node->position];
    waking->on_node = xcalloc(cluster->order.count, sizeof *waking->on_node);
    LIST_EACH(job, waking->sched->running, next) {
        VEC_EACH(share, &job->attempt->shares) {
            const struct node *own = cluster_node(cluster, share->node);
            if (own)
                VEC_PUSH(&waking->on_node[own->position], job);
        }
    }
    return &waking->on_node[node->position];
}

static void find_occupants(struct waking *waking, const struct job *sleeper, const lack_list *lacks,
                           occupant_list *ret)
{
    const struct node *only = lacks->items[0].node;
    VEC_EACH(lack, lacks)
        only = lack->node == only ? only : NULL;
    const job_vec *near = only ? jobs_on(waking, only) : NULL;
    for (size_t i = 0; near && i < near->count; i++)
        add_if_in_way(waking, sleeper, lacks, near->items[i], ret);
    LIST_EACH(job, near ? NULL : waking->sched->running, next)
        add_if_in_way(waking, sleeper, lacks, job, ret);
    VEC_SORT(ret, first_to_leave);
}

static const struct lack *first_unmet(const lack_list *lacks)
{
    VEC_EACH(lack, lacks)
        if (lack->amount > 0)
            return lack;
    return NULL;
}

static void set_picked(const struct waking *waking, struct occupant *occupant, bool is_picked,
                       lack_list *lacks)
{
    occupant->is_picked = is_picked;
    VEC_EACH(lack, lacks)
        lack->amount += (is_picked ? -1 : 1) * held_by(waking, lack, occupant->job);
}

/* Picks those that leave soonest until nothing is lacking, and then spares any that it can. Returns
 * the last to leave, and in `*cause` what that is needed for; or NULL if all would not do. */
static const struct occupant *pick(const struct waking *waking, occupant_list *occupants,
                                   lack_list *lacks, const struct lack **cause)
{
    size_t count = 0;
    for (; count < occupants->count && first_unmet(lacks); count++) {
        *cause = first_unmet(lacks);
        set_picked(waking, &occupants->items[count], true, lacks);
    }
    if (!count || first_unmet(lacks))
        return NULL;
    for (size_t i = count - 1; i--;) {
        set_picked(waking, &occupants->items[i], false, lacks);
        if (first_unmet(lacks))
            set_picked(waking, &occupants->items[i], true, lacks);
    }
    return &occupants->items[count - 1];
}

/* ---- Deciding ---- */

static enum wake_obstacle obstacle_of(const struct occupant *last, const struct lack *cause)
{
    if (last->exit == EXIT_TOO_LATE)
        return cause->quota ? WAKE_BARRED_BY_LIMIT : WAKE_BARRED_BY_JOB;
    if (job_is_asleep(last->job) && last->exit != EXIT_UNDER_WAY)
        return WAKE_AFTER_SLEEPER;
    if (last->exit == EXIT_AT_LIMIT)
        return WAKE_AFTER_BORROWER;
    return last->exit == EXIT_AFTER_TURN ? WAKE_AFTER_TURN : WAKE_AFTER_LEAVER;
}

/* A busy session is not interrupted while the sleeper has to wait for some other anyway. */
static void ask_to_leave(struct plan *plan, const struct occupant *occupant, bool all_are_due)
{
    struct job *job = occupant->job;
    if (occupant->exit == EXIT_BY_YIELDING && job_may_pause(job))
        plan_put_to_sleep(plan, job, SLEEP_BEGUN_FOR_PREEMPTION);
    else if (occupant->exit == EXIT_BY_YIELDING)
        plan_evict(plan, job);
    else if (occupant->exit == EXIT_WHILE_IDLE ||
             (occupant->exit == EXIT_AFTER_TURN && all_are_due))
        plan_put_to_sleep(plan, job, SLEEP_BEGUN_FOR_TURN);
}

static void review_at(struct waking *waking, int64_t at_ms)
{
    if (at_ms > waking->sched->now_ms)
        waking->review_ms = MIN(waking->review_ms, at_ms);
}

/* Else new jobs could take the limit's room a piece at a time, for ever. */
static void keep_limit(struct waking *waking, const struct job *sleeper, struct quota *quota)
{
    static const struct choice no_job;
    const struct holding awake = holding_of_attempt(sleeper->attempt);
    if (quota->keeper)
        return;
    quota->keeper = &no_job;
    quota->kept =
        (struct amounts){ awake.totals.cpus, quota_count_gpus(waking->sched, quota, &awake) };
    VEC_PUSH(&waking->kept, quota);
}

static struct wake_wait make_room(struct waking *waking, const struct job *sleeper,
                                  lack_list *lacks)
{
    const struct sched *sched = waking->sched;
    AUTO(vec) occupant_list occupants = { 0 };
    const struct lack *cause = NULL;
    find_occupants(waking, sleeper, lacks, &occupants);
    const struct occupant *last = pick(waking, &occupants, lacks, &cause);
    if (!last)
        return (struct wake_wait){ WAKE_BARRED_BY_GPU };
    struct wake_wait wait = { obstacle_of(last, cause), last->job->id,
                              last->leaves_ms == FOREVER_MS ? 0 : last->leaves_ms };
    if (wait.obstacle == WAKE_BARRED_BY_LIMIT)
        keep_limit(waking, sleeper, cause->quota);
    review_at(waking, is_barred(&wait) ? wait.until_ms - bound_ms(sched) : wait.until_ms);
    VEC_EACH(occupant, &occupants) {
        if (!occupant->is_picked || is_barred(&wait))
            continue;
        wait.ahead += job_is_asleep(occupant->job) && occupant->exit != EXIT_UNDER_WAY;
        if (!find_heir(waking, occupant->job))
            VEC_PUSH(&waking->handovers, (struct handover){ occupant->job, sleeper });
        ask_to_leave(waking->plan, occupant, last->leaves_ms <= sched->now_ms);
    }
    return wait;
}

static void charge(struct sched *sched, const struct job *job, int sign)
{
    AUTO(vec) charge_list scratch = { 0 };
    const charge_list *charges = job_charges(sched, job, &scratch);
    struct holding awake = holding_of_attempt(job->attempt), asleep = holding_asleep(awake);
    awake.woken_ms = sched->now_ms;
    quotas_charge(sched, job->shape, charges, &asleep, -sign);
    quotas_charge(sched, job->shape, charges, &awake, sign);
    if (job_keeps_claim(job))
        lending_charge(sched, job, -sign);
    else
        rooms_add_parts(sched, sched->free, job, PART_PROCESSORS, -sign);
}

void waking_charge(struct waking *waking, struct job *job)
{
    charge(waking->sched, job, +1);
    VEC_PUSH(&waking->charged, job);
}

static void try_to_wake(struct waking *waking, struct job *job)
{
    struct wake_wait *wait = &job->attempt->sleep.wait;
    AUTO(vec) lack_list lacks = { 0 };
    find_lacks(waking, job, &lacks);
    *wait = lacks.count ? make_room(waking, job, &lacks) : (struct wake_wait){ 0 };
    if (!lacks.count)
        VEC_PUSH(&waking->plan->wakes, job);
    if (!is_barred(wait))
        waking_charge(waking, job);
}

void waking_begin(struct waking *waking, struct sched *sched, struct plan *plan)
{
    *waking = (struct waking){ sched, plan, .review_ms = UNLIMITED };
    AUTO(vec) job_vec line = { 0 };
    VEC_EACH(job, &sched->sleepers) {
        struct sleep_state *sleep = &(*job)->attempt->sleep;
        if (!sleep->wanted_ms || (*job)->state != JOB_RUNNING)
            continue;
        if (is_barred(&sleep->wait))
            sleep->unbarred_ms = sched->now_ms;
        job_vec *list = job_keeps_claim(*job) ? &line : &waking->paused;
        VEC_PUSH(list, *job);
    }
    VEC_SORT(&line, first_in_line);
    VEC_EACH(job, &line)
        try_to_wake(waking, *job);
    paused_sort(waking);
}

void waking_end(struct waking *waking)
{
    VEC_EACH(job, &waking->charged)
        charge(waking->sched, *job, -1);
    VEC_EACH(quota, &waking->kept)
        (*quota)->keeper = NULL;
    for (size_t i = 0; waking->on_node && i < waking->sched->cluster->order.count; i++)
        free(waking->on_node[i].items);
    free(waking->on_node);
    free(waking->charged.items);
    free(waking->handovers.items);
    free(waking->kept.items);
    free(waking->paused.items);
}
