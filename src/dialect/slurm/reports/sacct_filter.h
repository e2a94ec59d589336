/* Which jobs and steps sacct lists. */
#pragma once

#include "cli/command.h"
#include "dialect/slurm/job_row.h"

extern const struct cli_option sacct_filter_options[];

struct sacct_bounds {
    int64_t least, most;
};

struct sacct_filter {
    /* Each is a list with commas, or NULL. */
    char *jobs, *states, *qos, *reasons, *groups, *wckeys, *associations, *features;
    struct sacct_bounds period_ms, nodes, cpus, limit_s;
    bool asks_of_past; /* a state counts if the job had it at any time in the period */
};

void sacct_filter_cleanup(struct sacct_filter *filter);
/* Appends to the path of a listing what the controller can check. `about` is the reply to
 * /cluster. Returns 0 if no job can match, and else 1. */
int sacct_filter_read(struct sacct_filter *filter, struct buf *path, const struct cli_args *args,
                      const json_t *about, struct error *err);
/* For the row of a job as a whole. */
bool sacct_filter_takes(const struct sacct_filter *filter, const struct job_row *row);
