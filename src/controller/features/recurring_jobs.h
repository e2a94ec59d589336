/* Keeps one run of each recurring job in the queue.
 *
 * A run is an ordinary job with a begin time. The next is submitted when it has ended, in the same
 * commit as the record of that new job's id. So two never run at once, and after a crash none is
 * submitted twice. */
#pragma once

#include "controller/core/controller.h"
#include "model/recurring/recurring.h"

/* One user's recurring jobs, and the text of her crontab, which only its command reads. */
struct recurring_owner {
    char *user, *crontab;
    int64_t holder;        /* of the crontab, as in struct recurring */
    struct series *series; /* a list */
    UT_hash_handle hh;
};

struct series {
    struct recurring record;

    /* The rest is recurring_jobs.c's. */
    struct controller *ctl;
    struct watch *watch;        /* for the end of its run */
    struct trigger *retry;      /* for the next try at a submission */
    struct hook_ticket *ticket; /* while the hook is being asked */
    json_t *hooked;             /* what the hook has made of the next run */
    int64_t not_before_ms;
    bool is_due;
    struct series *prev, *next, *prev_due, *next_due;
};

/* Call this after the jobs and the people have been loaded. */
int recurring_jobs_load(struct controller *ctl, struct error *err);
void recurring_jobs_close(struct controller *ctl);

/* A table by user. */
struct recurring_owner *recurring_owners(const struct controller *ctl);
/* These give NULL if there is none, or if it belongs to an earlier holder of the user's name. */
struct series *series_find(const struct controller *ctl, const char *user, const char *name);
const char *crontab_find(const struct controller *ctl, const char *user);
/* The list of all that are under her name, or NULL. */
struct series *series_of(const struct controller *ctl, const char *user);
/* The one whose present run the job is, or NULL. */
struct series *series_of_run(const struct controller *ctl, const struct job *job);
bool series_owner_has_left(const struct series *series);

/* The rest may be called only within a change: see slices.h. Each of them cancels a run that has
 * not started and is no longer wanted, and leaves one that has. */

/* Adds one, or replaces the one of that name. `hooked` is the JSON of its first run. */
struct series *series_put(struct controller *ctl, const struct recurring *plan,
                          const json_t *hooked);
void series_pause(struct series *series, const char *by);
void series_resume(struct series *series);
/* Moves the begin time of a task of its present run to the next time in its schedule. */
void series_postpone(struct series *series, struct job *job);
void series_remove(struct series *series, const char *by);
/* NULL removes it. */
void crontab_put(struct controller *ctl, const char *user, const char *text);
