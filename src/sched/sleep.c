/* The phases of a job's sleep, and the events that move it between them. */
#include "sched/core.h"
#include "sched/lending.h"

static bool can_happen(const struct sleep_state *sleep, enum sleep_event event)
{
    switch (event) {
    case SLEEP_BEGUN ... SLEEP_BEGUN_FOR_PREEMPTION:
        return sleep->phase == PHASE_AWAKE;
    case SLEEP_REACHED:
        return sleep->phase == PHASE_FALLING_ASLEEP;
    case SLEEP_REFUSED:
        return sleep->phase == PHASE_FALLING_ASLEEP ||
               (sleep->phase == PHASE_AWAKE && !sleep->is_unable);
    case SLEEP_POSSIBLE:
        return sleep->is_unable;
    case WAKE_WANTED:
        return (sleep->phase == PHASE_FALLING_ASLEEP || sleep->phase == PHASE_ASLEEP) &&
               !sleep->wanted_ms;
    case WAKE_UNWANTED:
        return sleep->phase != PHASE_WAKING && sleep->wanted_ms;
    case WAKE_BEGUN:
        return sleep->phase == PHASE_ASLEEP;
    case WAKE_REACHED:
        return sleep->phase == PHASE_WAKING;
    case FOUND_IDLE:
        return sleep->phase == PHASE_AWAKE && !sleep->is_idle;
    case FOUND_BUSY:
        return sleep->is_idle;
    }
    return false;
}

static void enter(struct sleep_state *sleep, enum sleep_phase phase, int64_t now_ms)
{
    sleep->phase = phase;
    sleep->since_ms = now_ms;
    sleep->is_idle = false;
    sleep->wait = (struct wake_wait){ 0 };
    if (phase != PHASE_AWAKE)
        return;
    sleep->wanted_ms = 0;
    sleep->is_preempted = sleep->stops_clock = false;
}

static void begin_sleep(struct sleep_state *sleep, enum sleep_event event, int64_t now_ms)
{
    sleep->is_preempted = event == SLEEP_BEGUN_FOR_PREEMPTION;
    sleep->stops_clock = sleep->is_preempted || event == SLEEP_BEGUN_FOR_SUSPENSION;
    /* The extra millisecond puts it behind the job that it makes room for. */
    if (sleep->is_preempted || (event == SLEEP_BEGUN_FOR_TURN && !sleep->is_idle))
        sleep->wanted_ms = now_ms + 1;
    enter(sleep, PHASE_FALLING_ASLEEP, now_ms);
}

static void begin_wake(struct sleep_state *sleep, int64_t now_ms)
{
    int64_t slept_ms = MAX(now_ms - sleep->since_ms, 0);
    sleep->slept_ms += slept_ms;
    sleep->uncounted_ms += sleep->stops_clock ? slept_ms : 0;
    sleep->woken_ms = now_ms;
    enter(sleep, PHASE_WAKING, now_ms);
}

static void spend_so_far(struct sched *sched, const struct job *job)
{
    struct attempt so_far = *job->attempt;
    struct job as_if_ended = *job;
    so_far.ended_ms = sched->now_ms;
    as_if_ended.attempt = &so_far;
    sched_spend_for_job(sched, &as_if_ended);
}

static void apply(struct sched *sched, struct job *job, enum sleep_event event)
{
    struct sleep_state *sleep = &job->attempt->sleep;
    switch (event) {
    case SLEEP_BEGUN ... SLEEP_BEGUN_FOR_PREEMPTION:
        return begin_sleep(sleep, event, sched->now_ms);
    case SLEEP_REACHED:
        spend_so_far(sched, job);
        sleep->is_unable = false;
        return enter(sleep, PHASE_ASLEEP, sched->now_ms);
    case SLEEP_REFUSED:
        sleep->is_unable = true;
        return enter(sleep, PHASE_AWAKE, sched->now_ms);
    case SLEEP_POSSIBLE:
        sleep->is_unable = false;
        return;
    case WAKE_WANTED:
        sleep->wanted_ms = MAX(sched->now_ms, 1);
        return;
    case WAKE_UNWANTED:
        sleep->wanted_ms = 0;
        sleep->wait = (struct wake_wait){ 0 };
        return;
    case WAKE_BEGUN:
        return begin_wake(sleep, sched->now_ms);
    case WAKE_REACHED:
        return enter(sleep, PHASE_AWAKE, sched->now_ms);
    case FOUND_IDLE:
        sleep->is_idle = true;
        return;
    case FOUND_BUSY:
        sleep->is_idle = false;
        sleep->busy_ms = sched->now_ms;
        return;
    }
}

bool sched_note_sleep(struct sched *sched, struct job *job, enum sleep_event event)
{
    if (!job_state_holds_resources(job->state) || !can_happen(&job->attempt->sleep, event))
        return false;
    bool is_added = job->shape;
    if (is_added)
        sched_remove(sched, job);
    apply(sched, job, event);
    if (is_added)
        sched_add(sched, job);
    return true;
}
