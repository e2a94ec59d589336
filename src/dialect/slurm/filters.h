/* Choosing jobs, for squeue, scancel, sacct and scontrol. */
#pragma once

#include "api/listing.h"
#include "cli/command.h"
#include "dialect/slurm/job_row.h"

/* Those of squeue and scancel. */
extern const struct cli_option slurm_filter_options[];

/* Appends to the path of a listing each option whose `data` names a parameter. */
void slurm_put_options(struct buf *path, const struct cli_args *args,
                       const struct cli_option *options);
/* The same for those above. Returns 0 if they can match no job, and else 1. */
int slurm_put_filters(struct buf *path, struct api *api, const struct cli_args *args,
                      struct error *err);
/* Leaves out the jobs that Slurm would have forgotten by now. */
void slurm_put_recent(struct buf *path);
enum { SLURM_LISTED_AFTER_END_S = 300 };

/* Has a listing give the jobs of a list, which may name them by their steps or their SLUIDs. */
int slurm_put_jobs(struct buf *path, const char *list, struct error *err);
/* Whether such a list names the row's step, or its job and none of its steps. It may be NULL. */
bool slurm_step_is_in(const struct job_row *row, const char *list);

/* Calls `each` with a row for each job of a listing. With `steps` it has those too, for which the
 * jobs need the members NEEDS_STEPS. `row` holds what all rows share. */
int slurm_each_row(struct job_pages *pages, bool steps, struct job_row *row, row_visitor *each,
                   void *context, struct error *err);
/* The same for the present page only. */
int slurm_each_row_on_page(const struct job_pages *pages, bool steps, struct job_row *row,
                           row_visitor *each, void *context, struct error *err);
#define NEEDS_STEPS "id,idle,steps,attempts,allocation"
/* Fails for a name in --user that is nobody's. If the command `goes_on`, it only says so. */
int slurm_check_users(struct api *api, const struct cli_args *args, bool goes_on,
                      struct error *err);
