/* Jobs of any dialect, as Grid Engine's commands find and name them. */
#pragma once

#include "api/listing.h"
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

void ge_job_cleanup(struct ge_job *job);

/* The jobs of a listing, oldest first and one at a time. */
struct ge_reader {
    struct ge_job job; /* the present one */

    /* Private. */
    struct buf query;
    struct job_pages pages;
    size_t taken_from_page;
    bool is_brief;
};

/* `filters` has parameters and their values in turn. Those with a NULL value are left out. */
struct ge_reader ge_reader_of(struct ge_cell *cell, const char *const *filters);
#define GE_FILTERS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define GE_RUNNING_STATES "running,stopping,yielding,lost"
/* Its jobs then have only what a row of qstat shows, and no terms. Call it before the first job. */
void ge_reader_make_brief(struct ge_reader *reader);
void ge_reader_cleanup(struct ge_reader *reader);
/* Returns 1 with the next job, or 0 at the end. */
int ge_reader_next(struct ge_reader *reader, struct error *err);
/* Hands the present job over to the caller. */
struct ge_job ge_reader_take(struct ge_reader *reader);

/* What is kept of each task or block of a job. An array may have a hundred thousand of them. */
struct ge_part {
    char *ref;
    int64_t index, started_ms;
    bool pending, held, in_error;
    char *error; /* why it is in error, if the caller may know */
};

/* The parts of one job that a word names. */
struct ge_match {
    struct ge_job first, last; /* two of them in full; `last` only if there are several */
    VEC(struct ge_part) parts;
};

typedef int ge_match_visitor(struct ge_cell *cell, const struct ge_match *match, void *context,
                             struct error *err);

/* Visits the active jobs that one word names: "12", "12.3", "12.1-9:2", a name or a pattern of
 * names. Names are sought among the jobs of `users`, a comma-separated list that may be "*", or
 * NULL for the caller. If `tasks` is set, it narrows the choice as the part after a dot would.
 * Returns 1 if it found any. */
int ge_jobs_find(struct ge_cell *cell, const char *word, const char *tasks, const char *users,
                 ge_match_visitor *visit, void *context, struct error *err);
/* Whether the word is a job's number, with or without tasks. */
bool ge_word_is_number(const char *word, int64_t *ret_number);

struct ge_action {
    ge_match_visitor *act;
    /* May be NULL. It is called after the jobs of each word, and returns an exit status. */
    int (*finish)(struct ge_cell *cell, void *context);
    void *context;
};

/* Acts on each job that a command line names, by words, -t and -u. Reports each failure and goes
 * on, and returns the exit status. */
int ge_jobs_act(struct ge_cell *cell, const struct cli_args *args, const struct ge_action *action,
                struct error *err);
/* clang-format off */
#define GE_USERS_OPTION { "-u", 0, "USERS", "All the jobs of these users, or those that are named" }
#define GE_TASKS_OPTION { "-t", 0, "N[-M[:S]]", "Only these tasks" }
/* clang-format on */
/* "job 12", or "job-array task 12.3" if only some of it was named. */
char *ge_match_describe(const struct ge_match *match);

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
