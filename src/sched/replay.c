#include "sched/replay.h"

#include "sched/core.h"
#include "sched/lending.h"

void replay_cleanup(struct replay *replay)
{
    free(replay->endings.items);
    free(replay->phase_ends.items);
    free(replay->put_off.items);
}

/* Takes a job out of a heap. Returns its time, or NONE if it was not there. */
static int64_t take_out(struct heap *heap, const struct job *job)
{
    struct heap kept = { 0 };
    int64_t at_ms = NONE;
    VEC_EACH(entry, heap) {
        if (entry->item == job)
            at_ms = (int64_t)entry->key;
        else
            heap_push(&kept, *entry);
    }
    free(heap->items);
    *heap = kept;
    return at_ms;
}

static void put_in(struct heap *heap, struct job *job, int64_t at_ms)
{
    if (at_ms != NONE)
        heap_push(heap, (struct heap_entry){ 0, (double)at_ms, job->id, job });
}

static int64_t first_ms(const struct heap *heap)
{
    return heap->count ? (int64_t)heap->items[0].key : UNLIMITED;
}

static bool has_stopped_clock(const struct job *job)
{
    return job->state == JOB_RUNNING && job_is_asleep(job) && job->attempt->sleep.stops_clock;
}

/* Notes when a running job will end, if it does. */
static void replay_expect(struct replay *replay, struct job *job, int64_t run_ms)
{
    const struct attempt *attempt = job->attempt;
    if (attempt->time_limit_s != NONE && (run_ms == NONE || run_ms > attempt->time_limit_s * 1000))
        run_ms = attempt->time_limit_s * 1000;
    int64_t end_ms = attempt->started_ms + run_ms + attempt->sleep.uncounted_ms;
    if (run_ms == NONE)
        end_ms = replay->estimates ? estimate_end_ms(replay->sched, job) : NONE;
    if (has_stopped_clock(job))
        put_in(&replay->put_off, job, end_ms);
    else if (end_ms != NONE)
        put_in(&replay->endings, job, MAX(end_ms, replay->now_ms));
}

static void expect_phase_end(struct replay *replay, struct job *job)
{
    const struct sleep_state *sleep = &job->attempt->sleep;
    if (sleep->phase == PHASE_FALLING_ASLEEP)
        put_in(&replay->phase_ends, job, MAX(sleep->since_ms + replay->save_ms, replay->now_ms));
    if (sleep->phase == PHASE_WAKING)
        put_in(&replay->phase_ends, job, MAX(sleep->since_ms + replay->restore_ms, replay->now_ms));
}

void replay_note_sleep(struct replay *replay, struct job *job, enum sleep_event event)
{
    const struct sleep_state before = job->attempt->sleep;
    bool was_put_off = has_stopped_clock(job);
    if (!sched_note_sleep(replay->sched, job, event) || job->attempt->sleep.phase == before.phase)
        return;
    take_out(&replay->phase_ends, job);
    expect_phase_end(replay, job);
    if (has_stopped_clock(job))
        put_in(&replay->put_off, job, take_out(&replay->endings, job));
    int64_t end_ms = was_put_off ? take_out(&replay->put_off, job) : NONE;
    if (end_ms != NONE)
        put_in(&replay->endings, job, end_ms + replay->now_ms - before.since_ms);
    if (replay->phase_changed)
        replay->phase_changed(replay->context, job);
}

/* Returns whether any job fell asleep or woke. */
static bool end_phases(struct replay *replay)
{
    bool any = first_ms(&replay->phase_ends) <= replay->now_ms;
    while (first_ms(&replay->phase_ends) <= replay->now_ms) {
        struct job *job = heap_pop(&replay->phase_ends).item;
        bool wakes = job->attempt->sleep.phase == PHASE_WAKING;
        replay_note_sleep(replay, job, wakes ? WAKE_REACHED : SLEEP_REACHED);
    }
    return any;
}

static void finish(struct replay *replay, struct job *job, enum job_event event)
{
    if (job->attempt->sleep.phase != PHASE_AWAKE) {
        take_out(&replay->phase_ends, job);
        take_out(&replay->put_off, job);
    }
    sched_remove(replay->sched, job);
    job->attempt->ended_ms = replay->now_ms;
    sched_spend_for_job(replay->sched, job);
    job->state = job_next_state(job->state, event);
    if (job->state == JOB_PENDING)
        return sched_add(replay->sched, job);
    job->ended_ms = replay->now_ms;
    if (replay->estimates)
        replay->has_estimated = replay->has_estimated || job->attempt->time_limit_s == NONE;
    else
        sched_learn_run_time(replay->sched, job->submission->user,
                             replay->now_ms - job->attempt->started_ms);
    if (replay->ended)
        replay->ended(replay->context, job);
}

void replay_end(struct replay *replay, struct job *job, enum job_event event)
{
    take_out(&replay->endings, job);
    finish(replay, job, event);
}

void replay_pass(struct replay *replay)
{
    for (bool again = true; again;) {
        AUTO(plan) struct plan plan = { .effort = replay->effort };
        sched_pass(replay->sched, &plan);
        VEC_EACH(start, &plan.starts) {
            struct job *job = sched_start(replay->sched, start);
            replay_expect(replay, job, replay->started(replay->context, job));
        }
        VEC_EACH(job, &plan.evictions)
            replay_end(replay, *job, ON_REQUEUE);
        VEC_EACH(order, &plan.sleeps)
            replay_note_sleep(replay, order->job, order->event);
        VEC_EACH(job, &plan.wakes)
            replay_note_sleep(replay, *job, WAKE_BEGUN);
        replay->wake_ms = plan.wake_ms;
        again = end_phases(replay) || plan.evictions.count || plan.wake_ms == replay->sched->now_ms;
    }
}

void replay_begin(struct replay *replay)
{
    LIST_EACH(job, replay->sched->running, next) {
        replay_expect(replay, job, job->state == JOB_RUNNING || job->state == JOB_LOST ? NONE : 0);
        expect_phase_end(replay, job);
    }
    replay_pass(replay);
}

int64_t replay_next_ms(const struct replay *replay)
{
    int64_t wake_ms = replay->wake_ms > replay->now_ms ? replay->wake_ms : UNLIMITED;
    return MIN(wake_ms, MIN(first_ms(&replay->endings), first_ms(&replay->phase_ends)));
}

void replay_advance(struct replay *replay, int64_t until_ms)
{
    for (;;) {
        int64_t next_ms = replay_next_ms(replay);
        replay->now_ms = MAX(MIN(next_ms, until_ms), replay->now_ms);
        sched_set_time(replay->sched, replay->now_ms);
        while (replay->endings.count && replay->endings.items[0].key <= (double)replay->now_ms)
            finish(replay, heap_pop(&replay->endings).item, ON_SUCCESS);
        end_phases(replay);
        if (replay->now_ms >= until_ms)
            return;
        replay_pass(replay);
    }
}
