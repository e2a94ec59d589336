/* How an attempt stands with regard to sleep. This is all that the scheduler knows of it, and it is
 * stored with the attempt. Only sched_note_sleep() changes it; see sched/lending.h. */
#pragma once

#include "base/record.h"

enum sleep_phase {
    PHASE_AWAKE,
    PHASE_FALLING_ASLEEP, /* it still holds its GPUs and CPUs */
    PHASE_ASLEEP,
    PHASE_WAKING, /* it holds them again */
};

enum wake_obstacle {
    WAKE_UNHINDERED,
    WAKE_AFTER_LEAVER,   /* the other job is ending, yielding or falling asleep */
    WAKE_AFTER_BORROWER, /* the other job runs until its time limit at the latest */
    WAKE_AFTER_TURN,     /* the other job is a session that is busy, and has its turn */
    WAKE_AFTER_SLEEPER,  /* the other job asked to wake first */
    /* With these, the wait is not bounded by `wake_within`. */
    WAKE_BARRED_BY_JOB, /* the other job cannot sleep, or has a longer limit than a borrower may */
    WAKE_BARRED_BY_LIMIT, /* a limit on GPUs or CPUs has no room for it */
    WAKE_BARRED_BY_GPU,   /* one of its GPUs has been withdrawn */
    WAKE_WHEN_ROOM,       /* it was preempted or is preemptible, and waits like a pending job */
};

/* Why a job that wants to wake is still asleep. */
struct wake_wait {
    enum wake_obstacle obstacle;
    int64_t job_id;   /* the last that it waits for, or 0 */
    int64_t until_ms; /* at the latest, but for the time to save and restore; 0 if unknown */
    int64_t ahead;    /* sleepers that wake before it, on what it needs */
};

struct sleep_state {
    int64_t phase;     /* an enum sleep_phase */
    int64_t since_ms;  /* when that began; 0 if it has always been awake */
    int64_t wanted_ms; /* when it was asked to wake; 0 if it has not been, or has woken */
    int64_t busy_ms;   /* when it last ceased to be idle, or 0 */
    bool is_idle;      /* while it is awake */
    bool is_unable;    /* it could not sleep, and is not asked again */
    bool is_preempted; /* it sleeps to make room, and has no claim to its GPUs and CPUs */
    bool stops_clock;  /* this sleep does not count against its time limit */

    /* Of the sleeps that are over, counting only PHASE_ASLEEP. */
    int64_t woken_ms;     /* when the latest ended, or 0 */
    int64_t slept_ms;     /* their sum */
    int64_t uncounted_ms; /* the part of that with the clock stopped */

    /* Left by the scheduler's latest pass, and not stored. */
    struct wake_wait wait;
    int64_t unbarred_ms;
};

/* The rows of a record that has one of these as `sleep`. */
/* clang-format off */
#define SLEEP_MEMBERS                                                                              \
    { MEMBER("sleep_phase", INT, sleep.phase),                                                     \
      "0 while it is awake, 1 as it falls asleep, 2 while it sleeps, 3 as it wakes" },             \
    { MEMBER("sleep_phase_ms", INT, sleep.since_ms), "When that began; 0 if it has never slept" }, \
    { MEMBER("wake_wanted_ms", INT, sleep.wanted_ms), "Since when it has waited to wake, or 0" },  \
    { MEMBER("idle", FLAG, sleep.is_idle), "It is awake and idle, so it would give up its turn" }, \
    { MEMBER("busy_ms", INT, sleep.busy_ms), "When it last ceased to be idle, or 0" },             \
    { MEMBER("cannot_sleep", FLAG, sleep.is_unable), "Its node has refused to put it to sleep" },  \
    { MEMBER("sleep_preempted", FLAG, sleep.is_preempted), "It sleeps because it was preempted" }, \
    { MEMBER("sleep_stops_clock", FLAG, sleep.stops_clock),                                        \
      "Its present sleep does not count against its time limit" },                                 \
    { MEMBER("woken_ms", INT, sleep.woken_ms), "When its latest sleep ended, or 0" },              \
    { MEMBER("slept_ms", INT, sleep.slept_ms), "How long its earlier sleeps lasted" },             \
    { MEMBER("slept_uncounted_ms", INT, sleep.uncounted_ms),                                       \
      "The part of that which did not count against its time limit" }
/* clang-format on */

/* How long it has been asleep in all, up to a time such as the present or the attempt's end. */
static inline int64_t sleep_total_ms(const struct sleep_state *sleep, int64_t until_ms)
{
    bool is_asleep = sleep->phase == PHASE_ASLEEP && until_ms > sleep->since_ms;
    return sleep->slept_ms + (is_asleep ? until_ms - sleep->since_ms : 0);
}
