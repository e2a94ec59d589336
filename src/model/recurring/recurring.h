/* A recurring job: a job that the controller submits again and again, by a schedule. */
#pragma once

#include "base/record.h"
#include "base/units.h"

/* Each run has the recurring job's name in this. */
#define RECURRING_VARIABLE "BERTH_RECURRING"

/* Of one user. The bytes are those of their `job`s together, which the controller keeps in memory.
 */
enum { MAX_RECURRING_JOBS = 100 };
#define MAX_RECURRING_BYTES (2 * MIB)
#define MAX_CRONTAB_BYTES (256 * KIB)

struct recurring {
    /* What its owner gives. */
    char *name, *schedule, *time_zone;
    char *job;                     /* JSON, as for POST /jobs */
    int64_t first_line, last_line; /* in her crontab; 0 if it is not from there */

    /* How it stands. */
    char *user;
    bool paused;
    char *problem;
    int64_t job_id, due_ms; /* of the run that is in the queue, or 0 */
    int64_t previous_job_id;
    int64_t holder; /* the first job id of the person who had the name `user` when it was made */
};

/* What is given, what is listed, and what is stored. All three describe a struct recurring. */
extern const struct record_type recurring_plan_type, recurring_view_type, recurring_type;

void recurring_cleanup(struct recurring *recurring);
int recurring_next_ms(const struct recurring *recurring, int64_t after_ms, int64_t *ret_ms,
                      struct error *err);
