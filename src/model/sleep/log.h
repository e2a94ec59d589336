/* What is stored of an attempt's sleep besides the state that the scheduler goes by: what its node
 * was told and has answered, and when it slept. */
#pragma once

#include "base/record.h"

/* Why it was put to sleep. */
#define SLEEP_ON_REQUEST "request"
#define SLEEP_WHEN_IDLE "idle"
#define SLEEP_FOR_TURN "turn"
#define SLEEP_FOR_PREEMPTION "preemption"
#define SLEEP_FOR_SUSPENSION "suspension"

/* A stretch of time in which an attempt slept. If several have been merged, it slept for only a
 * part of it. */
struct nap {
    int64_t from_ms, to_ms, asleep_ms;
};

/* Beyond this many, the closest neighbours are merged, so that a record stays small. */
enum { MAX_NAPS = 100 };
typedef VEC(struct nap) nap_list;

extern const struct record_type nap_type;

void naps_add(nap_list *naps, int64_t from_ms, int64_t to_ms);
/* How much of the time between the two it slept. */
int64_t naps_within_ms(const nap_list *naps, int64_t from_ms, int64_t to_ms);

struct sleep_log {
    int64_t wish_number; /* of the latest wish; see model/sleep.h */
    char *cause;         /* of its latest sleep */
    char *trouble;       /* why its node did not put it to sleep, or has not woken it yet */
    int64_t saved_bytes;
    nap_list naps;   /* those that are over */
    bool is_awaited; /* it cannot sleep, and a sleeper waits for it; not stored */
};

/* The rows of a record that has one of these as `sleep_log`. */
/* clang-format off */
#define SLEEP_LOG_MEMBERS                                                                          \
    { MEMBER("sleep_wish", INT, sleep_log.wish_number),                                            \
      "The number of the latest order to sleep or to wake" },                                      \
    { MEMBER("sleep_cause", NAME, sleep_log.cause), "Why it was last put to sleep" },              \
    { MEMBER("sleep_trouble", TEXT, sleep_log.trouble),                                            \
      "Why its node could not do as that order said (private)" },                                  \
    { MEMBER("sleep_saved_bytes", SIZE, sleep_log.saved_bytes),                                    \
      "What its latest sleep moved from its GPUs to memory" },                                     \
    { MEMBER("naps", RECORDS, sleep_log.naps), "Its earlier sleeps, in up to 100 stretches",       \
      .of = &nap_type }
/* clang-format on */

struct attempt;

/* All of its naps, with one that it is still in cut off at `until_ms`. The caller frees them. */
nap_list attempt_list_naps(const struct attempt *attempt, int64_t until_ms);
/* Whether it is asleep, or on its way there or back. */
bool attempt_sleeps(const struct attempt *attempt);
/* Whether an admin has stopped it, by sleep or by signal, and has not resumed it. */
bool attempt_is_suspended(const struct attempt *attempt);
/* How much of its time up to `until_ms` does not count against its limit. */
int64_t attempt_uncounted_ms(const struct attempt *attempt, int64_t until_ms);

struct program;

/* Whether a person works in it, who wakes it by coming back. Nothing would wake a batch job, so
 * only these fall asleep by themselves. */
bool program_is_interactive(const struct program *program);
