/* The idle job that salloc, or srun outside a job, waits for. */
#pragma once

#include "cli/tether.h"
#include "dialect/slurm/request.h"

/* Submits the draft's request, and returns once the job runs. It is then on `tether` if the draft
 * has `attach`. `on_wait` is called once, if that takes a while. `job` must be zeroed. */
int slurm_allocate(struct slurm_request *request, struct api *api, struct attachment *tether,
                   void (*on_wait)(const char *job), struct job_view *job, struct error *err);
/* When --immediate gives up, on the steady clock; UNLIMITED without it. */
int slurm_immediate_deadline(const struct slurm_request *request, int64_t *ret_ms,
                             struct error *err);
int slurm_test_only(struct draft *draft, struct api *api, struct error *err);
/* Passes on a command's result. But if SLURM_EXIT_ERROR or SLURM_EXIT_IMMEDIATE names a status for
 * an error, this reports the error and returns that. */
int slurm_exit_status(int rc, const struct error *err);

/* A wait shorter than this is not worth a word. */
enum { SLURM_QUIET_WAIT_MS = 2000 };
