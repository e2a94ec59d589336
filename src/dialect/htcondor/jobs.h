/* Choosing jobs as HTCondor's commands do: by cluster, id, owner and constraint. */
#pragma once

#include "api/listing.h"
#include "base/heap.h"
#include "cli/command.h"
#include "dialect/htcondor/ad.h"
#include "dialect/htcondor/listed_job.h"

#define ONE_SCHEDULER "a cluster has one scheduler; BERTH_URL chooses the cluster"
/* -name and -pool, which every command has. */
extern const struct cli_option pool_options[];

/* "12", "12.3" or "ada". */
struct target {
    const char *word;
    int64_t cluster, process; /* NONE where it names none */
};

/* Set the members down to `awaits_logs`, call selection_start(), and take the jobs one by one. */
struct selection {
    struct api api;
    VEC(struct target) targets;
    struct expr *constraint;
    enum job_status wanted_status; /* 0 for any */
    int64_t limit;                 /* how many more may be taken */
    int64_t scan_limit;            /* and how many more may be looked at */
    struct expr *stop;             /* the listing ends before the first job that meets it */
    bool only_unmatchable;         /* those that no node could run */
    bool awaits_logs;              /* no job is given before its event log has caught up */

    /* The present job, its status, and the targets that name it. */
    struct job_ad job;
    enum job_status status;
    VEC(const struct target *) naming;

    /* Private. */
    VEC(const struct target *) sorted_targets;
    struct buf query;
    struct job_pages pages;
    size_t taken_from_page;
    struct record *ahead, *present;
    struct heap begun;
    struct listed_job listed;
};

#define SELECTION_EMPTY                                                                            \
    ((struct selection){ API_CLOSED, .limit = UNLIMITED, .scan_limit = UNLIMITED })
void selection_cleanup(struct selection *selection);
/* Takes the words as targets, and every -constraint. */
int selection_open(struct selection *selection, const struct cli_args *args, struct error *err);
/* `query` is a path that starts "/jobs". OLDEST_FIRST gives the order of clusters and processes. */
void selection_start(struct selection *selection, const char *query, enum listing_order order);
/* Returns 1 with the next job that is among any targets and meets the rest, or 0 at the end. */
int selection_next(struct selection *selection, struct error *err);

/* HTCondor's status for a task that is in one of berth's states. */
enum job_status condor_status_of(const char *state, bool held, bool paused);
/* The same, but a workflow runs for as long as it waits for its stages. */
enum job_status condor_status_of_job(const struct job_view *view);

/* The conjunction of every -constraint, or NULL if there is none. */
int condor_read_constraints(const struct cli_args *args, struct expr **ret, struct error *err);
/* Call before saying what has become of jobs, so that their logs say so too. */
void condor_await_logs(struct api *api);
