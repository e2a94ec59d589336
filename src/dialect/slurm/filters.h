/* The options with which squeue and scancel choose jobs. */
#pragma once

#include "api/api.h"
#include "cli/command.h"

extern const struct cli_option slurm_filter_options[];

/* Appends them to the path of a listing. Returns 0 if they can match no job, and else 1. */
int slurm_put_filters(struct buf *path, struct api *api, const struct cli_args *args,
                      struct error *err);
