/* Jobs of any dialect, as Grid Engine's commands find and name them. */
#pragma once

#include "cli/command.h"
#include "dialect/gridengine/cell.h"
#include "dialect/gridengine/terms.h"

/* A job, a task, or a block of an array's waiting tasks. */
struct ge_job {
    int64_t number; /* the job's, or its array's */
    struct job_view view;
    struct request request;
    struct terms terms;
};

typedef VEC(struct ge_job) ge_jobs;

void ge_jobs_cleanup(ge_jobs *jobs);
/* Adds those that a listing finds, oldest first. `filters` is NULL, or parameters and their values
 * in turn, of which those with a NULL value are left out. */
int ge_jobs_fetch(struct ge_cell *cell, const char *const *filters, ge_jobs *jobs,
                  struct error *err);
#define GE_FILTERS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* The active jobs that one word names: "12", "12.3", "12.1-9:2", a name or a pattern of names.
 * Names are sought among the jobs of `users`, a list with commas that may be "*"; NULL is the
 * caller. `tasks`, if set, narrows it as the part after a dot would. */
int ge_jobs_find(struct ge_cell *cell, const char *word, const char *tasks, const char *users,
                 ge_jobs *jobs, struct error *err);

/* Calls `act` with the parts of each job that a command line names, by words, -t and -u. Reports
 * each failure and goes on, and returns the exit status. */
typedef int ge_action(struct ge_cell *cell, const struct ge_job *parts, size_t count,
                      const void *context, struct error *err);
int ge_jobs_act(struct ge_cell *cell, const struct cli_args *args, ge_action *act,
                const void *context, struct error *err);
/* clang-format off */
#define GE_USERS_OPTION { "-u", 0, "USERS", "All the jobs of these users, or those that are named" }
#define GE_TASKS_OPTION { "-t", 0, "N[-M[:S]]", "Only these tasks" }
/* clang-format on */
/* POSTs an action for some parts. */
int ge_jobs_post(struct ge_cell *cell, const struct ge_job *parts, size_t count, const char *action,
                 struct error *err);
/* "job 12", or "job-array task 12.3" if only some of it was named. */
char *ge_jobs_describe(const struct ge_job *parts, size_t count);

/* Those that qalter has set; with `all`, on top of those that it was submitted with. */
int ge_job_fetch_variables(struct ge_cell *cell, const struct ge_job *job, bool all,
                           struct strv *ret, struct error *err);
bool ge_job_is_pending(const struct ge_job *job);
/* Whether it is held by a fault or a rule, and not by a person. */
bool ge_job_is_in_error(const struct ge_job *job);
/* Whether it waits for a release or for another job. */
bool ge_job_is_held(const struct ge_job *job);
/* "r", "hqw", "Eqw" and so on. */
const char *ge_job_state(const struct ge_job *job);
/* On the node of that share; with NULL, in all. */
int64_t ge_job_slots(const struct ge_job *job, const struct share *share);
