/* A job, or a step of one, as Slurm's listings see it. */
#pragma once

#include "api/api.h"
#include "dialect/slurm/formats.h"
#include "dialect/slurm/launch.h"
#include "model/rank_use.h"
#include "model/step.h"
#include "model/view.h"

struct placed_rank {
    const char *node;
    struct rank_use use;
};

typedef VEC(struct placed_rank) placed_ranks;

struct job_row {
    struct job_view job;
    struct request request;
    json_t *data;              /* the job's dialect_data */
    const struct step *step;   /* if the row is one of its steps */
    bool script;               /* or its script, which Slurm counts as one */
    VEC(struct step) steps;    /* of all its attempts, if they were asked for */
    const placed_ranks *ranks; /* for sstat: what the step or script is using now */
    bool is_superseded;        /* it shows an earlier attempt */

    /* The same for every row of a listing. */
    const char *cluster;
    const json_t *priorities; /* by id, from slurm_fetch_priorities() */
    char unit;                /* for memory; 0 for the largest that is exact */
};

void job_row_cleanup(struct job_row *row);
/* The row must be zeroed, or have been read before. */
int job_row_read(struct job_row *row, struct json_span json, struct error *err);

typedef void row_visitor(void *context, const struct job_row *row);

/* Calls `each` with a row for the job's script, and then for each of its `steps`. */
void job_row_each_part(const struct job_row *row, row_visitor *each, void *context);
/* The same for each task that the row stands for. */
void job_row_each_task(const struct job_row *row, row_visitor *each, void *context);

/* The members of a job that each of these reads. */
#define NEEDS_STATE "state,paused,outcome"
#define NEEDS_REASON                                                                               \
    "state,reason,spent_budget,limit_section,limit_key,held_by_admin,outcome,signal"
#define NEEDS_REF "id,array_id,indices,tasks,array_limit"
#define NEEDS_TRES "cpus,gpus,gpu_type,node_count,memory_bytes,allocation"
const char *job_row_state(const struct job_row *row, bool brief);
const char *job_row_reason(const struct job_row *row);
/* The job's name, or that of its step or script. */
const char *job_row_name(const struct job_row *row);
void job_row_put_indices(struct buf *out, const struct job_row *row);
void job_row_put_ref(struct buf *out, const struct job_row *row);
/* On all of its nodes. */
int64_t job_row_memory_bytes(const struct job_row *row);
struct label job_row_format_size(const struct job_row *row, int64_t bytes);
/* A string of the job's dialect_data, or `absent`. */
const char *job_row_kept(const struct job_row *row, const char *key, const char *absent);
const char *job_row_qos(const struct job_row *row);
/* Appends ",gres/gpu:TYPE=N" for each type among the shares, or with none of those for `type`,
 * which may be NULL; and then ",gres/gpu=N". */
void slurm_put_gpu_tres(struct buf *out, const allocation *shares, const char *type, int64_t milli);

/* From a list of Slurm's names for states, in either length, to one of berth's that covers them. */
int slurm_translate_states(const char *list, struct buf *out, struct error *err);
/* Whether the row's own name for its state is in such a list, which may be NULL. */
bool job_row_is_in(const struct job_row *row, const char *list);

/* reports/job_fields.c: for squeue and scontrol. */
extern const struct field slurm_job_fields[];
/* reports/account_fields.c: for sacct and sstat. */
extern const struct field slurm_account_fields[];
/* Runs of those that `sacct --long` and sstat both have. */
#define SLURM_MEMORY_AND_CPU_COLUMNS                                                               \
    "MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,MaxRSSNode,MaxRSSTask,AveRSS,"         \
    "MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,MinCPUTask,AveCPU"
#define SLURM_FREQUENCY_COLUMNS "AveCPUFreq,ReqCPUFreqMin,ReqCPUFreqMax,ReqCPUFreqGov"
#define SLURM_DISK_COLUMNS                                                                         \
    "MaxDiskRead,MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,"                                     \
    "MaxDiskWrite,MaxDiskWriteNode,MaxDiskWriteTask,AveDiskWrite"
#define SLURM_INPUT_COLUMNS                                                                        \
    "TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,TRESUsageInMaxTask,"                         \
    "TRESUsageInMin,TRESUsageInMinNode,TRESUsageInMinTask,TRESUsageInTot"

/* reports/sprio.c: maps the id of each ready job to its `priority` and the parts of that. */
int slurm_fetch_priorities(struct api *api, json_t **ret, struct error *err);
