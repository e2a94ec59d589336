/* Overdue jobs: those that have waited so long, for their size, that they go before all others.
 *
 * A job is first due, which puts it at the front of its owner's backlog. It then becomes overdue
 * once the backlog has gone as long without a turn; otherwise all of a large backlog would be
 * overdue, and nobody else would get a turn. It stays overdue until it starts. A user who is ahead
 * of her share has to wait for that, or else overdue jobs would override the shares. */
#include <math.h>

#include "sched/core.h"

/* A job is due after this many times its time limit. Less than that makes a busy cluster first
 * come, first served; more leaves short jobs waiting for a day. */
static const int64_t wait_per_limit = 8;
static const int64_t shortest_bound_ms = 4 * HOUR_S * 1000;
/* No lead keeps a job from becoming overdue for longer than this, or than so many of its own runs.
 * Any sooner, and users with long jobs and small shares would get more than those shares. */
static const double longest_delay_s = 7 * DAY_S, longest_delay_runs = 50;
/* A job that its owner's lead holds back is looked at again this often. */
static const int64_t review_every_ms = 10 * MINUTE_S * 1000;
/* Of each backlog. A user does not get this many overdue jobs unless they cannot start at all. */
static const int most_reviewed = 32;

static int64_t patience_ms(const struct sched *sched)
{
    return sched_config(sched)->patience_s * 1000;
}

int64_t overdue_bound_ms(const struct sched *sched, const struct shape *shape)
{
    int64_t run_ms = shape->time_limit_s * 1000;
    if (shape->time_limit_s == NONE)
        run_ms = estimate_longest_ms(shape->backlog);
    if (run_ms == NONE || shape->request.nice > 0)
        return patience_ms(sched);
    return MIN(MAX(wait_per_limit * run_ms, shortest_bound_ms), patience_ms(sched));
}

/* When the job and its backlog have both waited long enough. */
static int64_t turn_ms(const struct shape *shape, const struct job *job)
{
    return MAX(job_waits_since_ms(job), shape->backlog->last_turn_ms) + shape->bound_ms;
}

/* When it has waited so long that its backlog's turns no longer matter. */
static int64_t old_ms(const struct sched *sched, const struct shape *shape, const struct job *job)
{
    return backlog_is_bulk(shape->backlog) ? UNLIMITED
                                           : job_waits_since_ms(job) + patience_ms(sched);
}

static bool is_old_enough(const struct sched *sched, const struct shape *shape,
                          const struct job *job)
{
    if (old_ms(sched, shape, job) > sched->now_ms)
        return false;
    return sched_is_by_arrival(sched) ||
           !lead_is_contested(sched, shape->backlog, priority_work(sched, shape));
}

static bool has_its_turn(const struct sched *sched, const struct shape *shape,
                         const struct job *job)
{
    int64_t at_ms = turn_ms(shape, job);
    if (at_ms > sched->now_ms)
        return false;
    if (sched_is_by_arrival(sched) ||
        lead_is_within(sched, shape->backlog, priority_work(sched, shape)))
        return true;
    double run_s = estimate_run_s(sched, shape->backlog, shape->time_limit_s);
    double delay_s = (double)(sched->now_ms - at_ms) / 1000;
    return delay_s >= fmax(longest_delay_s, longest_delay_runs * run_s);
}

int64_t overdue_since_ms(const struct sched *sched, const struct shape *shape,
                         const struct job *job, bool is_first_task)
{
    if (shape->class == CLASS_PREEMPTIBLE)
        return NONE;
    if (shape_keeps_its_place(sched, shape)) {
        int64_t due_ms = job_waits_since_ms(job) + shape->bound_ms;
        return due_ms <= sched->now_ms ? due_ms : NONE;
    }
    if (is_first_task)
        return shape->class == CLASS_OVERDUE ? shape->overdue_ms : NONE;
    return is_old_enough(sched, shape, job) ? old_ms(sched, shape, job) : NONE;
}

int64_t overdue_earliest_ms(const struct sched *sched, const struct job *job)
{
    const struct shape *shape = job->shape;
    if (shape->request.preemptible)
        return NONE;
    int64_t since_ms = overdue_since_ms(sched, shape, job, job == first_job(&shape->ready));
    if (since_ms != NONE)
        return since_ms;
    if (shape_keeps_its_place(sched, shape))
        return NONE;
    int64_t at_ms = MIN(turn_ms(shape, job), old_ms(sched, shape, job));
    return at_ms > sched->now_ms ? at_ms : NONE;
}

static void make_overdue(struct sched *sched, struct shape *shape, int64_t since_ms)
{
    shape->overdue_ms = since_ms;
    shape->overdue_id = first_job(&shape->ready)->id;
    backlog_move(sched, shape);
}

/* Returns when to look at the shape again, or UNLIMITED if it has become overdue. */
static int64_t review_shape(struct sched *sched, struct shape *shape)
{
    const struct job *job = first_job(&shape->ready);
    if (is_old_enough(sched, shape, job)) {
        make_overdue(sched, shape, old_ms(sched, shape, job));
        return UNLIMITED;
    }
    if (has_its_turn(sched, shape, job)) {
        shape->backlog->last_turn_ms = sched->now_ms;
        make_overdue(sched, shape, sched->now_ms);
        return UNLIMITED;
    }
    int64_t at_ms = MIN(turn_ms(shape, job), old_ms(sched, shape, job));
    return at_ms > sched->now_ms ? at_ms : sched->now_ms + review_every_ms;
}

/* Due shapes come first, but only among those of one standing, and not under `order = arrival`. */
static bool ends_review(const struct sched *sched, const struct shape *shape)
{
    return shape->class > CLASS_DUE && !sched->cluster->config->has_priorities &&
           !shape->request.priority && !sched_is_by_arrival(sched);
}

void overdue_review(struct sched *sched, struct backlog *backlog, size_t *chores)
{
    if (backlog->review_ms > sched->now_ms || !*chores)
        return;
    int64_t review_ms = UNLIMITED;
    struct shape *shape = listed_shape(backlog->lists[LIST_READY].first);
    for (int i = 0; i < most_reviewed && shape && !ends_review(sched, shape); i++) {
        struct shape *next = next_listed(shape, LIST_READY);
        if (shape->class == CLASS_DUE) {
            int64_t again_ms = review_shape(sched, shape);
            review_ms = MIN(review_ms, again_ms);
            *chores -= *chores > 0;
        }
        shape = next;
    }
    backlog->review_ms = review_ms;
}
