/* The programs that srun runs around a step, and around each of its tasks. */
#pragma once

#include "dialect/slurm/request.h"
#include "model/step.h"

/* Runs a program here, and returns its exit status. If `output` is not NULL, it gets what the
 * program prints. */
int slurm_run_here(char *const *words, char *const *env, struct buf *output, struct error *err);

/* `option` is "prolog" or "epilog". `command` is the step's, as it was typed. `step` may be NULL.
 */
int slurm_run_around_step(const struct slurm_request *request, const char *option,
                          const struct strv *command, int64_t job, const struct step *step,
                          struct error *err);
/* Makes the draft's command run --task-prolog and --task-epilog too. */
void slurm_wrap_task(struct slurm_request *request);
