/* The scheduler's records: which jobs are ready, deferred or running, and what they hold. */
#include <assert.h>
#include <utlist.h>

#include "sched/core.h"

struct sched *sched_new(struct cluster *cluster)
{
    struct sched *sched = NEW(struct sched);
    sched->cluster = cluster;
    sched->renewal_ms = UNLIMITED;
    request_mix_init(&sched->request_mix);
    periods_update(sched);
    sched_refresh(sched);
    return sched;
}

static void clear_windows(struct sched *sched)
{
    VEC_EACH(window, &sched->windows)
        free(window->has_node);
    sched->windows.count = 0;
}

void sched_free(struct sched *sched)
{
    if (!sched)
        return;
    HASH_EACH(shape, sched->shapes)
        shape_free(sched, shape);
    ledger_cleanup(sched);
    budgets_free(sched);
    spending_free(sched);
    leads_cleanup(sched);
    room_layout_cleanup(&sched->layout);
    request_mix_cleanup(&sched->request_mix);
    clear_windows(sched);
    free(sched->windows.items);
    free(sched->free);
    free(sched->lent);
    free(sched->lent_by_sessions);
    free(sched->sleepers.items);
    free(sched->rank_settings);
    free(sched);
}

const charge_list *job_charges(struct sched *sched, const struct job *job, charge_list *scratch)
{
    const char *queue = job->attempt->queue;
    VEC_EACH(choice, &job->shape->choices)
        if (str_equal(choice->queue->name, queue))
            return &choice->charges;
    /* Its queue has been removed, or is no longer the default. The other limits still count it. */
    quotas_list_charges(sched, job->shape, cluster_queue(sched->cluster, queue), scratch);
    return scratch;
}

static void charge_running(struct sched *sched, const struct job *job, int sign)
{
    struct holding holding = holding_of_attempt(job->attempt);
    shape_bind(sched, job->shape);
    rooms_add_job(sched, sched->free, job, -sign);
    if (job_is_asleep(job)) {
        holding = holding_asleep(holding);
        lending_charge(sched, job, sign);
    }
    AUTO(vec) charge_list scratch = { 0 };
    ledger_charge(sched, job->shape, job_charges(sched, job, &scratch), &holding, sign);
}

static void derive_windows(struct sched *sched)
{
    const struct cluster *cluster = sched->cluster;
    clear_windows(sched);
    VEC_EACH(reservation, &cluster->reservations) {
        struct window window = { reservation, xcalloc(cluster->order.count, sizeof(bool)) };
        cluster_mark_nodes(cluster, reservation->nodes, window.has_node);
        VEC_PUSH(&sched->windows, window);
    }
}

/* As if a job held each for ever: requests that count on it wait, and are not refused. */
static void withdraw_failed_gpus(struct sched *sched)
{
    VEC_EACH(node, &sched->cluster->order)
        for (size_t i = 0; i < (*node)->gpus.count; i++)
            if (gpu_why_withdrawn(&(*node)->gpus.items[i]))
                rooms_withdraw_gpu(sched, sched->free, (*node)->position, i);
}

static void measure_capacity(struct sched *sched)
{
    int64_t cpus = 0, gpus = 0;
    VEC_EACH(node, &sched->cluster->order) {
        cpus += (*node)->cpus;
        gpus += (int64_t)(*node)->gpus.count;
    }
    sched->capacity[CONTEST_CPU_JOBS] = cpus;
    sched->capacity[CONTEST_GPU_JOBS] = gpus * sched_config(sched)->gpu_weight;
    sched->capacity[CONTEST_ALL_JOBS] = cpus + gpus * sched_config(sched)->gpu_weight;
}

static void note_opening(struct sched *sched)
{
    sched->openings++;
    sched->changes++;
}

void sched_refresh(struct sched *sched)
{
    struct cluster *cluster = sched->cluster;
    cluster_refresh(cluster);
    if (sched->generation == cluster->generation)
        return;
    sched->generation = cluster->generation;
    note_opening(sched);
    measure_capacity(sched);
    room_layout_build(&sched->layout, cluster);
    free(sched->free);
    sched->free = rooms_copy(sched, sched->layout.capacity);
    withdraw_failed_gpus(sched);
    lending_reset(sched);
    derive_windows(sched);
    ledger_reset_holdings(sched);
    if (sched->configurations != cluster->configurations)
        spending_rebuild_budgets(sched);
    sched->configurations = cluster->configurations;
    budgets_reset_holdings(sched);
    leads_reset_holdings(sched);
    backlogs_note_config(sched);
    LIST_EACH(job, sched->running, next)
        charge_running(sched, job, +1);
}

/* What keeps a pending job from being ready, or REASON_NONE. */
static enum reason gate(const struct sched *sched, const struct job *job)
{
    if (job->held)
        return REASON_HELD;
    if (job->dependencies != DEPENDENCIES_MET)
        return job->dependencies == DEPENDENCIES_OPEN ? REASON_DEPENDENCY
                                                      : REASON_DEPENDENCY_FAILED;
    if (job->workflow)
        return REASON_DEPENDENCY; /* on its own stages */
    return job_request(job).begin_ms > sched->now_ms ? REASON_BEGIN_TIME : REASON_NONE;
}

static bool by_begin_time(const struct tree_node *a, const struct tree_node *b)
{
    const struct job *x = TREE_ITEM(a, struct job, in_order);
    const struct job *y = TREE_ITEM(b, struct job, in_order);
    int64_t x_ms = job_request(x).begin_ms, y_ms = job_request(y).begin_ms;
    return x_ms != y_ms ? x_ms < y_ms : x->id < y->id;
}

static bool by_precedence(const struct tree_node *a, const struct tree_node *b)
{
    const struct job *x = TREE_ITEM(a, struct job, in_order);
    const struct job *y = TREE_ITEM(b, struct job, in_order);
    int64_t x_precedence = job_request(x).precedence, y_precedence = job_request(y).precedence;
    return x_precedence != y_precedence ? x_precedence > y_precedence : x->id < y->id;
}

/* Puts a job that has its shape on the list where it belongs, if any. */
static void enlist(struct sched *sched, struct job *job)
{
    struct shape *shape = job->shape;
    if (job->state != JOB_PENDING) {
        DL_APPEND(sched->running, job);
        charge_running(sched, job, +1);
        if (job_is_asleep(job))
            VEC_PUSH(&sched->sleepers, job);
        job->submission->running++;
        sched->preemptible_running += shape->request.preemptible;
    } else if (gate(sched, job) == REASON_BEGIN_TIME) {
        job->deferred = true;
        tree_insert(&sched->deferred, &job->in_order, by_begin_time);
    } else if (gate(sched, job) == REASON_NONE) {
        backlog_add_job(sched, job, by_precedence);
    }
}

static void remove_sleeper(job_vec *sleepers, const struct job *job)
{
    for (size_t i = sleepers->count; i--;)
        if (sleepers->items[i] == job)
            sleepers->items[i] = sleepers->items[--sleepers->count];
}

static void delist(struct sched *sched, struct job *job)
{
    struct shape *shape = job->shape;
    if (job->state != JOB_PENDING) {
        DL_DELETE(sched->running, job);
        charge_running(sched, job, -1);
        if (job_is_asleep(job))
            remove_sleeper(&sched->sleepers, job);
        job->submission->running--;
        sched->preemptible_running -= shape->request.preemptible;
        note_opening(sched);
    } else if (job->deferred) {
        job->deferred = false;
        tree_remove(&sched->deferred, &job->in_order);
    } else if (gate(sched, job) == REASON_NONE) {
        backlog_remove_job(sched, job);
    }
}

/* A workflow counts only by the jobs of its stages. */
static int64_t count_tasks(const struct job *job)
{
    return job->workflow ? 0 : job_task_count(job);
}

void sched_add(struct sched *sched, struct job *job)
{
    assert(!job->shape && !job_state_is_final(job->state));
    sched_refresh(sched);
    const struct request request = job_request(job);
    job->shape = shape_get(sched, job->submission->user, &request, job->submission->id);
    job->shape->headcount->tasks += count_tasks(job);
    enlist(sched, job);
}

void sched_remove(struct sched *sched, struct job *job)
{
    sched_refresh(sched);
    delist(sched, job);
    job->shape->headcount->tasks -= count_tasks(job);
    shape_put(sched, TAKE(job->shape));
}

struct job *sched_start(struct sched *sched, struct start *start)
{
    struct job *job = start->job;
    struct shape *shape = job->shape;
    delist(sched, job);
    if (job_task_count(job) > 1) {
        struct job *block = job;
        job = job_split_first(block);
        job->shape = shape;
        shape->references++;
        enlist(sched, block);
    }
    if (!start->is_backfill && !shape->request.preemptible)
        shape->backlog->last_turn_ms = sched->now_ms;
    int64_t since_ms = MAX(job_waits_since_ms(job), job->attempt ? job->attempt->ended_ms : 0);
    start->attempt->waited_ms = MAX(start->attempt->started_ms - since_ms, 0);
    attempt_free(job->attempt);
    job->attempt = TAKE(start->attempt);
    job->state = job_next_state(job->state, ON_START);
    enlist(sched, job);
    return job;
}

void sched_set_time(struct sched *sched, int64_t now_ms)
{
    if (now_ms <= sched->now_ms)
        return;
    sched_refresh(sched);
    VEC_EACH(window, &sched->windows) {
        int64_t end_ms = window->reservation->end_ms;
        if (end_ms > sched->now_ms && end_ms <= now_ms)
            note_opening(sched);
    }
    sched->changes += sched->review_ms > sched->now_ms && sched->review_ms <= now_ms;
    if (sched->renewal_ms <= now_ms) {
        sched->renewal_ms = UNLIMITED;
        note_opening(sched);
    }
    sched->now_ms = now_ms;
    periods_update(sched);
}

void sched_end_deferrals(struct sched *sched, size_t *chores)
{
    for (; sched->deferred.first && *chores; --*chores) {
        struct job *job = first_job(&sched->deferred);
        if (job_request(job).begin_ms > sched->now_ms)
            return;
        delist(sched, job);
        enlist(sched, job);
    }
}

void sched_nodes_changed(struct sched *sched)
{
    note_opening(sched);
}

void sched_learn_request(struct sched *sched, const struct request *request)
{
    request_mix_learn(&sched->request_mix, request,
                      sched_config(sched)->defaults.memory_per_cpu_bytes);
}

enum reason sched_reason(const struct sched *sched, const struct job *job)
{
    if (job->state != JOB_PENDING || !job->shape)
        return REASON_NONE;
    enum reason reason = gate(sched, job) ?: job->shape->reason ?: REASON_PRIORITY;
    return reason == REASON_RESOURCES && job != first_job(&job->shape->ready) ? REASON_PRIORITY
                                                                              : reason;
}

struct limit_name sched_reached_limit(const struct sched *sched, const struct job *job)
{
    enum reason reason = sched_reason(sched, job);
    bool is_limit = reason >= REASON_USER_LIMIT && reason <= REASON_CONSUMABLE;
    return is_limit ? job->shape->limit_name : (struct limit_name){ 0 };
}

const char *sched_spent_budget(const struct sched *sched, const struct job *job)
{
    if (sched_reason(sched, job) != REASON_BUDGET)
        return NULL;
    return job->shape->lacks_gpu_hours ? "gpu_hours" : "cpu_hours";
}
