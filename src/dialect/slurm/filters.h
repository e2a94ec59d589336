/* Choosing jobs, for squeue, scancel, sacct and scontrol. */
#pragma once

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

/* Calls `each` with a row for each of `jobs`; with `steps`, also for its script and then its steps.
 * `row` holds what all rows share. The jobs need the members NEEDS_STEPS for that. */
int slurm_each_row(struct api *api, const struct job_texts *jobs, bool steps, struct job_row *row,
                   void (*each)(void *context, const struct job_row *row), void *context,
                   struct error *err);
#define NEEDS_STEPS "id,idle,steps,attempts,allocation"
