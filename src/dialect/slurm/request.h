/* Slurm's options for a job, and what they make of a draft. */
#pragma once

#include "cli/draft.h"

struct slurm_request {
    struct draft draft; /* first, for draft_option() */
    json_t *typed;      /* values that the job or a listing shows as they were typed */
    char *wrap, *export;
    int64_t cpus_per_gpu, memory_per_gpu_bytes;
    bool wait, parsable, quiet, test_only, kill_on_invalid_dependency;
};

extern const struct cli_option slurm_job_options[];

void slurm_request_cleanup(struct slurm_request *request);
/* Applies the script's #SBATCH lines, and then the SBATCH_* variables. */
int slurm_request_read_script(struct slurm_request *request, struct error *err);
/* Once every option is in: settles what depends on several, and Slurm's defaults. */
int slurm_request_finish(struct slurm_request *request, struct error *err);
