/* The books of what sleepers lend.
 *
 * sched->free counts a sleeper as if it were awake, so a job that is placed there is never in its
 * way. A borrower is placed in that plus what is lent, which leaves less than nothing free. Thus
 * backfill, which goes by what is free, promises only what nobody can ask back.
 *
 * Sessions borrow only from sessions, since the lender has to give way in its turn. */
#include "sched/lending.h"

#include "base/wording/policy.h"
#include "base/wording/sleep.h"
#include "sched/core.h"

static bool lends(const struct job *job)
{
    return job->state == JOB_RUNNING && job_is_asleep(job) && job_keeps_claim(job);
}

/* A session that borrowed any other could not give it back. */
static bool has_only_gpus_that_save(const struct sched *sched, const struct job *job)
{
    VEC_EACH(share, &job->attempt->shares) {
        const struct node *node = cluster_node(sched->cluster, share->node);
        VEC_EACH(gpu, &share->gpus) {
            size_t index = node ? node_find_gpu(node, gpu) : 0;
            if (node && index < node->gpus.count && !gpu_can_save(&node->gpus.items[index]))
                return false;
        }
    }
    return true;
}

void lending_charge(struct sched *sched, const struct job *job, int sign)
{
    if (!lends(job))
        return;
    sched->lenders += sign;
    rooms_add_parts(sched, sched->lent, job, PART_PROCESSORS, sign);
    if (job->shape->request.takes_turns && has_only_gpus_that_save(sched, job))
        rooms_add_parts(sched, sched->lent_by_sessions, job, PART_PROCESSORS, sign);
}

void lending_reset(struct sched *sched)
{
    free(sched->lent);
    free(sched->lent_by_sessions);
    sched->lent = rooms_new(sched);
    sched->lent_by_sessions = rooms_new(sched);
    sched->lenders = 0;
}

static bool is_short(const struct sched *sched, int64_t time_limit_s)
{
    return time_limit_s != NONE && time_limit_s <= sched_config(sched)->wake_within_s;
}

enum borrower lending_classify(const struct sched *sched, const struct shape *shape,
                               const struct choice *choice)
{
    if (!sched->lenders)
        return BORROWS_NOTHING;
    if (shape->request.preemptible || is_short(sched, choice->time_limit_s))
        return BORROWS_BRIEFLY;
    return shape->request.takes_turns ? BORROWS_IN_TURN : BORROWS_NOTHING;
}

/* Where a job's GPU is in the rooms, or 0 if its node no longer has it. */
static size_t locate_gpu(const struct sched *sched, const struct share *share,
                         const struct gpu_share *gpu)
{
    const struct node *node = cluster_node(sched->cluster, share->node);
    size_t index = node ? node_find_gpu(node, gpu) : 0;
    if (!node || index >= node->gpus.count)
        return 0;
    return sched->layout.node_at[node->position] + sched->layout.gpus_at + index;
}

void sched_list_loans(struct sched *sched, loan_list *ret)
{
    sched_refresh(sched);
    if (!sched->lenders)
        return;
    AUTO(free) const struct job **users =
        xcalloc(sched->layout.node_at[sched->cluster->order.count] + 1, sizeof *users);
    LIST_EACH(job, sched->running, next)
        VEC_EACH(share, &job->attempt->shares)
            VEC_EACH(gpu, &share->gpus)
                if (!job_is_asleep(job))
                    users[locate_gpu(sched, share, gpu)] = job;
    VEC_EACH(job, &sched->sleepers) {
        VEC_EACH(share, &(*job)->attempt->shares) {
            VEC_EACH(gpu, &share->gpus) {
                size_t at = locate_gpu(sched, share, gpu);
                if (!at || !lends(*job))
                    continue;
                bool is_borrowed = sched->free[at] + sched->lent[at] < gpu->milli;
                VEC_PUSH(ret, (struct loan){ *job, share->node, gpu, is_borrowed ? users[at] : 0 });
            }
        }
    }
}

static bool is_session(const struct job *job)
{
    return job->shape->request.takes_turns && !job->shape->request.preemptible;
}

/* Whether another could not count on having its GPUs and CPUs within `wake_within`. */
static bool stays(const struct sched *sched, const struct job *job)
{
    bool is_leaving = job->state == JOB_STOPPING || job->state == JOB_YIELDING;
    return !is_leaving && job_keeps_claim(job) && !is_session(job) &&
           (job_is_asleep(job) || !is_short(sched, job->attempt->time_limit_s));
}

static bool share_a_node(const struct job *a, const struct job *b)
{
    VEC_EACH(share, &a->attempt->shares)
        if (allocation_position(&b->attempt->shares, share->node) != NONE)
            return true;
    return false;
}

/* Whether it would be one session too many on a GPU or a CPU. */
static bool is_crowded(const struct sched *sched, const struct job *job)
{
    AUTO(free) int64_t *rooms = rooms_copy(sched, sched->free);
    int64_t others = sched_config(sched)->sessions_per_gpu - 1;
    /* A disk of unknown size has a capacity that cannot be multiplied. */
    for (size_t at = 0; at < sched->layout.node_at[sched->cluster->order.count]; at++)
        rooms[at] += others * MIN(sched->layout.capacity[at], 1024 * TIB);
    rooms_add_parts(sched, rooms, job, PART_PROCESSORS, +1);
    return !lacks_nothing(sched, job, rooms, NULL);
}

/* Whether it and every sleeper beside it could still wake, if it ran for long. */
static bool could_stay(const struct sched *sched, const struct job *job)
{
    AUTO(free) int64_t *rooms = rooms_copy(sched, sched->layout.capacity);
    LIST_EACH(other, sched->running, next)
        if (other != job && share_a_node(job, other) && stays(sched, other))
            rooms_add_parts(sched, rooms, other, PART_PROCESSORS, -1);
    if (!lacks_nothing(sched, job, rooms, NULL))
        return false;
    if (is_session(job))
        return !is_crowded(sched, job);
    rooms_add_parts(sched, rooms, job, PART_PROCESSORS, -1);
    LIST_EACH(other, sched->running, next)
        if (is_session(other) && share_a_node(job, other) &&
            !lacks_nothing(sched, other, rooms, NULL))
            return false;
    return true;
}

/* Limits are not lent, so they count only once the sleeper has asked to wake. */
static bool is_in_way(struct sched *sched, const struct job *job, const struct job *sleeper)
{
    AUTO(vec) lack_list lacks = { 0 };
    if (job_is_asleep(job) || !lends(sleeper))
        return false;
    if (share_a_node(job, sleeper))
        lacks_in_rooms(sched, sleeper, sched->free, sched->lent, &lacks);
    if (sleeper->attempt->sleep.wanted_ms)
        lacks_in_limits(sched, sleeper, &lacks);
    VEC_EACH(lack, &lacks)
        if (lack_held_by(sched, lack, job))
            return true;
    return false;
}

bool sched_is_awaited(struct sched *sched, const struct job *job)
{
    sched_refresh(sched);
    VEC_EACH(sleeper, &sched->sleepers)
        if ((*sleeper)->attempt->sleep.wanted_ms && is_in_way(sched, job, *sleeper))
            return true;
    return false;
}

/* A session's limit always bears on a wait, since it may yet turn out that it cannot sleep. */
static bool may_decide_wait(const struct sched *sched, const struct job *job,
                            const struct wake_wait *wait)
{
    return is_session(job) || !wait->until_ms ||
           attempt_ends_ms(job->attempt, sched->now_ms) <= wait->until_ms;
}

static int check_raise(struct sched *sched, const struct job *job, struct error *err)
{
    bool is_stuck = is_session(job) && job->attempt->sleep.is_unable;
    VEC_EACH(sleeper, &sched->sleepers) {
        const struct sleep_state *sleep = &(*sleeper)->attempt->sleep;
        if (!is_in_way(sched, job, *sleeper))
            continue;
        if (is_stuck)
            return fail_as(err, extension_without_sleep, .job = (*sleeper)->id);
        if (sleep->wanted_ms && may_decide_wait(sched, job, &sleep->wait)) {
            error_set_as(err, extension_delays_wake, .job = (*sleeper)->id);
            return is_session(job) ? fail_hint_as(err, -ERANGE, hint_extend_asleep) : -ERANGE;
        }
    }
    return 0;
}

int sched_check_loan(struct sched *sched, const struct job *job, int64_t time_limit_s,
                     struct error *err)
{
    sched_refresh(sched);
    int64_t before_s = job->attempt->time_limit_s;
    if (!sched->sleepers.count || !job_keeps_claim(job))
        return 0;
    if (before_s != NONE && (time_limit_s == NONE || time_limit_s > before_s))
        TRY(check_raise(sched, job, err));
    if (is_short(sched, time_limit_s) || !is_short(sched, before_s) || could_stay(sched, job))
        return 0;
    return fail_as(err, extension_beyond_loan, .most_s = sched_config(sched)->wake_within_s);
}
