/* srun_options.c, for srun.c. */
#pragma once

#include "dialect/slurm/commands.h"
#include "dialect/slurm/request.h"

#define SRUN_NO_HETEROGENEOUS "berth has no heterogeneous jobs; use --multi-prog"

extern const struct cli_option srun_options[];

/* `job` is the one that the step will be part of, or NULL if it is to have its own. */
int srun_read_variables(struct slurm_request *request, const char *job, struct error *err);
/* Sets a bit for each signal in a list such as "INT,15". */
int srun_read_signals(const char *list, uint64_t *ret, struct error *err);
