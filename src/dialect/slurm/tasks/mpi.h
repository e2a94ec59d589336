/* srun --mpi. */
#pragma once

#include "dialect/slurm/request.h"
#include "model/step.h"

CLI_SETTER(slurm_set_mpi);
/* Prints the kinds that the cluster's nodes have. */
int slurm_list_mpi(struct api *api, struct error *err);
/* For a job that srun makes: if its step needs PMIx, this keeps it off the nodes that lack that. */
int slurm_require_mpi(struct slurm_request *request, struct api *api, struct error *err);
/* `alone` if the step has only one task. */
void slurm_choose_mpi(const struct slurm_request *request, bool alone, struct step_request *step);
/* Whether the step is one by which mpirun reaches the nodes, to start the real tasks itself. */
bool slurm_is_launcher(const struct slurm_request *request);
