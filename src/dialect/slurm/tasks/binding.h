/* How tasks are laid out on nodes, and bound to CPUs, memory and GPUs. */
#pragma once

#include "dialect/slurm/request.h"
#include "model/step.h"

/* Each checks its value, and notes it for slurm_bind_tasks(). */
CLI_SETTER(slurm_set_distribution);
CLI_SETTER(slurm_set_cpu_bind);
CLI_SETTER(slurm_set_mem_bind);
CLI_SETTER(slurm_set_gpu_bind);
CLI_SETTER(slurm_set_tres_bind);

int slurm_bind_tasks(const struct slurm_request *request, const struct cli_args *args,
                     struct step_request *step, struct error *err);
