/* Adds up what attempts held, used and waited for within a period, by group and by part of the
 * period. It shares nothing with the event loop, so the store's reading thread can fill it. */
#pragma once

#include "store/read.h"

/* The most times at which a period can be cut: enough for each day of a year. */
enum { MAX_USAGE_CUTS = 400 };

struct usage_question {
    int64_t from_ms, to_ms;
    bool by_user, by_account, by_queue, by_gpu_type, by_time;
    VEC(int64_t) cuts_ms; /* in order, and within the period; each part gets sums of its own */
    char *user;           /* only this one's jobs count, unless it is NULL */
    struct strv accounts; /* likewise, unless it is empty */
    int64_t wasteful;     /* how many of the most wasteful jobs to name */
};

void usage_question_cleanup(struct usage_question *question);
size_t usage_count_parts(const struct usage_question *question);
/* The part after the last starts at the period's end. */
int64_t usage_start_of_part(const struct usage_question *question, size_t part);

/* Resources times milliseconds. `measured` is the part of `held` for which `used` is known.
 * `slept` is what jobs gave up while they were asleep, and is no part of `held`. */
struct amount_ms {
    int64_t held, measured, used, slept;
};

struct usage_sum {
    int64_t attempts;
    struct amount_ms cpus, gpus;
    /* Of the attempts that started in this time, and whose wait is known. */
    int64_t waits, waited_ms, longest_wait_ms;
};

void usage_sum_add(struct usage_sum *sum, const struct usage_sum *more);

/* Each is NULL unless it is grouped by. */
struct usage_names {
    char *user, *account, *queue, *gpu_type;
};

struct usage_group {
    struct usage_names names;
    struct usage_sum whole;
    struct usage_sum *parts; /* if the question is by time */
    char *key;
    UT_hash_handle hh;
};

/* Set the first two members, and zero the rest. */
struct usage_sums {
    struct usage_question question;
    size_t most_sums; /* groups times parts of the period */

    struct usage_group *groups;
    struct usage_group total;
    bool is_too_large; /* a group has been left out */
    struct buf key;
};

void usage_sums_cleanup(struct usage_sums *sums);
/* Returns what the attempt comes to within the period. */
struct usage_sum usage_sums_add(struct usage_sums *sums, const struct past_attempt *attempt);
