/* The order in which jobs are considered.
 *
 * Each user's shapes have a fixed rank in her backlog. Between backlogs, the job with the lowest
 * cost goes first. Under `order = fair` that cost is a sum of base-2 logarithms, so each unit is a
 * doubling: of its owner's past use, and of its size together with her lead (lead.c), less up to
 * two for its wait. Overdue jobs (overdue.c) go before all others.
 *
 * All of that only orders jobs of one standing. A job of a higher standing always goes first. */
#include <assert.h>
#include <math.h>

#include "sched/core.h"

/* Work that would fill the cluster for longer than this counts as no larger. */
static const double largest_size_s = 12 * HOUR_S;
/* Within a backlog, a job without a time limit is ranked as if it had this one. */
static const double unlimited_run_s = DAY_S;
/* What a user holds now counts as this much use, so that one pass does not give her everything. */
static const double lookahead_s = HOUR_S;
/* Use far below this part of everyone's hardly counts. */
static const double negligible_part = 0.05;
/* The wait is worth this many doublings by the time patience runs out. */
static const double doublings_in_patience = 2;
static const double nice_per_doubling = 100;
/* The depths of a level and a queue together stay below this. */
static const int64_t steps_per_priority = INT64_C(2) * MAX_NESTING;
/* Puts a preemptible job after those of any standing. */
static const int64_t preemptible_rank = INT64_C(1) << 56;

int64_t job_waits_since_ms(const struct job *job)
{
    return MAX(job->queued_ms, job_request(job).begin_ms);
}

static double weigh(int64_t weight_milli, double doublings)
{
    return (double)weight_milli / 1000 * doublings;
}

/* In CPUs. */
static double width_of(const struct sched *sched, const struct shape *shape)
{
    return (double)shape->least.cpus +
           (double)(shape->least.gpus_milli * sched_config(sched)->gpu_weight) / 1000;
}

static double nice_doublings(const struct shape *shape)
{
    return (double)shape->nice / nice_per_doubling;
}

static double wait_doublings(const struct sched *sched, int64_t wait_ms)
{
    return (double)wait_ms / 1000 / (double)sched_config(sched)->patience_s * doublings_in_patience;
}

/* In the first of its queues that exists. */
static int64_t time_limit_of(const struct sched *sched, const struct shape *shape)
{
    const struct request *request = &shape->request;
    for (size_t i = 0; i < MAX(request->queues.count, 1); i++) {
        const char *name = request->queues.count ? request->queues.items[i] : NULL;
        const struct queue *queue = cluster_queue(sched->cluster, name);
        if (queue)
            return payer_time_limit_s(sched->cluster->config, shape_payer(shape), queue->config,
                                      request->time_limit_s);
    }
    return NONE;
}

/* At equal priority, a job that may be preempted goes after the one that may preempt it. Otherwise
 * it would take back the very room that it had just given up. */
static int64_t standing_for(const struct precedence *precedence)
{
    return precedence->priority * steps_per_priority - precedence->depth;
}

int64_t priority_standing(const struct sched *sched, const struct request *request)
{
    const struct config *config = sched->cluster->config;
    int64_t standing = request->priority * steps_per_priority;
    if (!config->has_priorities)
        return standing;
    const struct party_config *level = config_find(config, SECTION_QOS, request->qos);
    /* The lowest of its queues counts, or naming a high one would be a way to jump the others. */
    int64_t lowest = UNLIMITED;
    for (size_t i = 0; i < MAX(request->queues.count, 1); i++) {
        const char *name = request->queues.count ? request->queues.items[i] : NULL;
        const struct queue *queue = cluster_queue(sched->cluster, name);
        if (queue)
            lowest = MIN(lowest, standing_for(&queue->config->precedence));
    }
    return standing + (level ? standing_for(&level->precedence) : 0) +
           (lowest == UNLIMITED ? 0 : lowest);
}

int64_t priority_top_standing(const struct sched *sched)
{
    int64_t of_levels = 0, of_queues = -UNLIMITED;
    HASH_EACH(level, sched->cluster->config->sections[SECTION_QOS])
        of_levels = MAX(of_levels, standing_for(&((struct party_config *)level)->precedence));
    VEC_EACH(queue, &sched->cluster->queues)
        of_queues = MAX(of_queues, standing_for(&queue->config->precedence));
    return of_levels + of_queues;
}

/* Under `order = arrival`, an overdue job only sheds its `nice`, and so passes no older one. */
static enum class ranked_class(const struct sched *sched, const struct shape *shape) {
    return shape->class < CLASS_ORDINARY && sched_is_by_arrival(sched) ? CLASS_ORDINARY
                                                                       : shape->class;
}

/* The part of its rank's class that comes from its standing. */
static int64_t base_class(const struct sched *sched, const struct shape *shape)
{
    return shape->rank.class - ranked_class(sched, shape);
}

static void set_class(const struct sched *sched, struct shape *shape, enum class class)
{
    int64_t base = base_class(sched, shape);
    shape->class = class;
    shape->rank.class = base + ranked_class(sched, shape);
}

void priority_rank(struct sched *sched, struct shape *shape)
{
    const struct cluster_config *config = sched_config(sched);
    const struct job *job = first_job(&shape->ready);
    int64_t since_ms = shape->since_ms = job_waits_since_ms(job);
    backlog_bind(sched, shape->backlog);
    shape->time_limit_s = time_limit_of(sched, shape);
    shape->bound_ms = overdue_bound_ms(sched, shape);
    shape->due_ms = UNLIMITED;
    shape->class = CLASS_ORDINARY;
    shape->rank = (struct heap_entry){ CLASS_ORDINARY -
                                           CLASS_COUNT * priority_standing(sched, &shape->request),
                                       nice_doublings(shape), job->id, shape };
    if (!sched_is_by_arrival(sched)) {
        double run_s = shape->time_limit_s == NONE ? unlimited_run_s : (double)shape->time_limit_s;
        shape->rank.key += weigh(config->size_weight_milli, log2(width_of(sched, shape) * run_s)) +
                           weigh(config->age_weight_milli, wait_doublings(sched, since_ms));
    }

    if (shape->request.preemptible) {
        set_class(sched, shape, CLASS_PREEMPTIBLE);
        shape->rank.class += preemptible_rank;
    } else if (shape_keeps_its_place(sched, shape)) {
        return;
    } else if (shape->overdue_id == job->id && shape->overdue_ms > since_ms) {
        set_class(sched, shape, CLASS_OVERDUE);
        shape->rank.key = sched_is_by_arrival(sched) ? 0 : (double)shape->overdue_ms;
    } else if (since_ms + shape->bound_ms <= sched->now_ms) {
        set_class(sched, shape, CLASS_DUE);
        if (!sched_is_by_arrival(sched))
            shape->rank.key = (double)(since_ms + shape->bound_ms);
    } else {
        shape->due_ms = since_ms + shape->bound_ms;
    }
}

static double use_ahead(const struct sched *sched, struct usage *usage)
{
    return usage_now(sched, usage) + (double)usage->rate_milli / 1000 * lookahead_s;
}

static double use_doublings(const struct sched *sched, struct usage *usage, int64_t shares)
{
    return log2(1 + use_ahead(sched, usage) / (double)shares / sched->negligible_use);
}

void priority_prepare(struct sched *sched)
{
    leads_update(sched);
    /* Only the ratios between shares may matter, not their scale. */
    int64_t most_shares = 1;
    sched->bulk_waits = false;
    LIST_EACH(backlog, sched->active, next) {
        for (const struct contender *each = backlog->contender; each; each = each->account)
            most_shares = MAX(most_shares, each->shares);
        for (struct usage *account = backlog->account_usage; account; account = account->parent)
            account->least_use = INFINITY;
        sched->bulk_waits = sched->bulk_waits || backlog_is_bulk(backlog);
    }
    sched->negligible_use = negligible_part *
                            fmax(use_ahead(sched, &sched->everyone), lookahead_s) /
                            (double)most_shares;
    LIST_EACH(backlog, sched->active, next) {
        const struct contender *member = backlog->contender;
        struct usage *usage = backlog->usage;
        for (struct usage *account = backlog->account_usage; account; account = account->parent) {
            assert(member);
            account->least_use =
                fmin(account->least_use, use_doublings(sched, usage, member->shares));
            usage = account;
            member = member->account;
        }
    }
}

/* An account's most deserving member stands where the account does, and its others behind her. */
static double share_doublings(const struct sched *sched, const struct backlog *backlog)
{
    const struct contender *member = backlog->contender;
    double doublings = use_doublings(sched, backlog->usage, member->shares);
    for (struct usage *account = backlog->account_usage; account; account = account->parent) {
        member = member->account;
        doublings = use_doublings(sched, account, member->shares) + doublings - account->least_use;
    }
    return doublings;
}

double priority_work(const struct sched *sched, const struct shape *shape)
{
    double work =
        width_of(sched, shape) * estimate_run_s(sched, shape->backlog, shape->time_limit_s);
    return fmin(work, largest_size_s * (double)MAX(sched->capacity[CONTEST_ALL_JOBS], 1));
}

static double size_doublings(const struct sched *sched, const struct shape *shape)
{
    const struct backlog *backlog = shape->backlog;
    double held = (double)backlog->contender->leads[backlog->kind].rate_milli / 1000;
    /* Someone's only job is taken to be short, so that it need not wait behind bulk work. */
    if (sched->bulk_waits && backlog->ready_tasks == 1 && held <= 0)
        return log2(
            lead_add(sched, backlog, width_of(sched, shape) * estimate_run_s(sched, backlog, 0)));
    /* What she holds will add to her lead before this job could end. */
    double in_flight = held * estimate_run_s(sched, backlog, shape->time_limit_s);
    return log2(lead_add(sched, backlog, priority_work(sched, shape) + in_flight));
}

static double age_doublings(const struct sched *sched, const struct shape *shape,
                            const struct job *job)
{
    int64_t since_ms = job == first_job(&shape->ready) ? shape->since_ms : job_waits_since_ms(job);
    if (backlog_is_bulk(shape->backlog))
        since_ms = MAX(since_ms, shape->backlog->last_turn_ms);
    return fmin(wait_doublings(sched, sched->now_ms - since_ms), doublings_in_patience);
}

int64_t priority_overdue_since_ms(const struct sched *sched, const struct shape *shape)
{
    bool is_first_task = shape->cursor == first_job(&shape->ready) && !shape->cursor_started;
    return overdue_since_ms(sched, shape, shape->cursor, is_first_task);
}

struct heap_entry priority_of(const struct sched *sched, struct shape *shape)
{
    const struct cluster_config *config = sched_config(sched);
    const struct job *job = shape->cursor;
    int64_t id = job == first_job(&shape->ready) ? shape->rank.order : job->id;
    int64_t base = base_class(sched, shape);
    struct heap_entry entry = { base + MAX(shape->class, CLASS_ORDINARY), nice_doublings(shape), id,
                                shape };
    if (shape_keeps_its_place(sched, shape))
        return entry;
    int64_t overdue_ms = priority_overdue_since_ms(sched, shape);
    if (sched_is_by_arrival(sched)) {
        entry.key = overdue_ms == NONE ? entry.key : 0;
        return entry;
    }
    if (overdue_ms != NONE)
        return (struct heap_entry){ base + CLASS_OVERDUE, (double)overdue_ms, id, shape };
    entry.key += weigh(config->share_weight_milli, share_doublings(sched, shape->backlog)) +
                 weigh(config->size_weight_milli, size_doublings(sched, shape)) -
                 weigh(config->age_weight_milli, age_doublings(sched, shape, job));
    return entry;
}

static struct job_standing standing_of(const struct sched *sched, const struct shape *shape,
                                       const struct job *job)
{
    const struct cluster_config *config = sched_config(sched);
    struct job_standing standing = {
        .id = job_task_count(job) > 1 ? job->submission->id : job->id,
        .overdue = !shape_keeps_its_place(sched, shape) &&
                   overdue_since_ms(sched, shape, job, job == first_job(&shape->ready)) != NONE,
        .priority = (int64_t)ceil((double)priority_standing(sched, &shape->request) /
                                  (double)steps_per_priority),
        .tier = -base_class(sched, shape),
        .nice_milli = llround(nice_doublings(shape) * 1000),
    };
    if (sched_is_by_arrival(sched))
        return standing;
    standing.share_milli =
        llround((double)config->share_weight_milli * share_doublings(sched, shape->backlog));
    standing.size_milli = llround((double)config->size_weight_milli * size_doublings(sched, shape));
    standing.age_milli =
        llround((double)config->age_weight_milli * age_doublings(sched, shape, job));
    return standing;
}

static void list_backlog(const struct sched *sched, const struct backlog *backlog, size_t most,
                         standing_list *ret)
{
    for (const struct shape *shape = listed_shape(backlog->lists[LIST_READY].first);
         shape && ret->count < most; shape = next_listed(shape, LIST_READY))
        for (const struct job *job = first_job(&shape->ready); job && ret->count < most;
             job = next_job(job))
            VEC_PUSH(ret, standing_of(sched, shape, job));
}

static int by_tier(const void *a, const void *b)
{
    const struct job_standing *x = a, *y = b;
    return COMPARE(x->tier, y->tier) ?: COMPARE(x->id, y->id);
}

static void number_tiers(standing_list *standings)
{
    VEC_SORT(standings, by_tier);
    int64_t number = -1, previous = INT64_MIN;
    VEC_EACH(standing, standings) {
        number += standing->tier != previous;
        previous = standing->tier;
        standing->tier = number;
    }
}

void sched_list_standings(struct sched *sched, size_t most, standing_list *ret)
{
    sched_refresh(sched);
    priority_prepare(sched);
    LIST_EACH(backlog, sched->active, next)
        list_backlog(sched, backlog, most, ret);
    number_tiers(ret);
}
