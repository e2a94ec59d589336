/* Runs the scheduler on a pretend clock, for simulations, forecasts and tests. */
#pragma once

#include "base/heap.h"
#include "sched/sched.h"

struct replay {
    struct sched *sched;
    /* Told of each start. Returns how long the job would run without a limit; NONE is for ever. */
    int64_t (*started)(void *context, const struct job *job);
    /* May be NULL. The scheduler has let go of the job, and it may be freed. */
    void (*ended)(void *context, struct job *job);
    void *context;

    int64_t now_ms, wake_ms;
    size_t effort; /* of each pass, as in a plan */
    /* If set, a job that would run for ever ends when it is estimated to, and teaches nothing. */
    bool estimates;
    bool has_estimated; /* such a job has ended */
    struct heap endings;

    int64_t save_ms, restore_ms; /* how long it takes to fall asleep, and to wake */
    /* May be NULL. Told whenever the phase of a job's sleep has changed. */
    void (*phase_changed)(void *context, const struct job *job);
    struct heap phase_ends;
    struct heap put_off; /* the endings of sleepers whose clocks have stopped */
};

void replay_cleanup(struct replay *replay);
/* Expects each job that is running to reach its limit, and runs the first pass. */
void replay_begin(struct replay *replay);
/* Runs a pass and carries it out. Preempted jobs leave at once. */
void replay_pass(struct replay *replay);
/* When something next happens by itself, or UNLIMITED. */
int64_t replay_next_ms(const struct replay *replay);
/* Moves to `until_ms`, with a pass after each event before it. What ends at `until_ms` itself is
 * ended, and the caller runs that pass once it has added the jobs that arrive then. */
void replay_advance(struct replay *replay, int64_t until_ms);
/* Ends a running job now. With ON_REQUEUE it waits again. */
void replay_end(struct replay *replay, struct job *job, enum job_event event);
/* Like sched_note_sleep(), and the job then falls asleep or wakes in its time. */
void replay_note_sleep(struct replay *replay, struct job *job, enum sleep_event event);
