/* berth-parallel runs a job of HTCondor's parallel universe. As the job's program it leads three
 * steps, whose ranks are this program again:
 *
 *     prepare   takes a copy of the job's files if it needs one, and checks that it can start
 *     run       becomes the user's program
 *     collect   sends back the files that it has made in that copy
 *
 * The first rank works in the job's own folder, so the job's ordinary transfer does the rest. */
#pragma once

#include "dialect/htcondor/parallel/plan.h"

/* The status of a job that could not start on one of its nodes. */
enum { EXIT_NOT_STARTED = 126 };

struct parallel_job {
    struct parallel_plan plan;
    const char *plan_json;
    struct strv command; /* the user's; it borrows the words */
};

/* Each returns the exit status, or an error. */
int parallel_lead(const struct parallel_job *job, struct error *err);
int rank_prepare(const struct parallel_job *job, struct error *err);
int rank_run(const struct parallel_job *job, struct error *err);
int rank_collect(const struct parallel_job *job, struct error *err);

/* Adds the files of the current folder that the rank has made or changed, and that are to come
 * back. `before` is from transfer_list_versions(). */
void rank_list_outputs(const struct parallel_plan *plan, const struct strv *before,
                       struct strv *paths);
