/* The options of NVIDIA's plugin pyxis, on berth's own containers. */
#pragma once

#include "dialect/slurm/request.h"

extern const struct cli_option slurm_container_options[];

/* Once every option is in: gives the draft what they and the PYXIS_* variables ask for. With no
 * image, only a step can make use of the others. */
int slurm_settle_container(struct slurm_request *request, bool is_step, struct error *err);
/* For a step of `job`: leaves an image in the draft only if it is not the job's own. */
int slurm_choose_container(struct slurm_request *request, struct api *api,
                           const struct job_view *job, struct error *err);
