/* What the tasks of a step, or a script, have used. For sstat, the nodes report on each task. Of a
 * step that has ended, berth keeps only the sum of the CPU time and the highest peak of memory. */
#pragma once

#include "dialect/slurm/job_row.h"

void placed_ranks_cleanup(placed_ranks *ranks);
/* Adds what a node reports of the row's step or script. */
int use_fetch_ranks(struct api *api, const struct job_row *row, const char *node,
                    placed_ranks *ranks, struct error *err);

/* In the order of their names. */
enum use_measure {
    USE_CPU_MS,
    USE_ENERGY,
    USE_READ_BYTES,
    USE_WRITTEN_BYTES,
    USE_GPU_MEMORY_BYTES,
    USE_GPU_PERCENT,
    USE_MEMORY_BYTES,
    USE_FAULTS,
    USE_VIRTUAL_BYTES,
    USE_MEASURE_COUNT,
};

/* Over its tasks. */
enum use_statistic { USE_MEAN, USE_MOST, USE_LEAST, USE_TOTAL };

/* Each member is NONE or NULL if it is not known. */
struct use_figure {
    int64_t value, rank;
    const char *node;
};

struct use_figure job_row_use(const struct job_row *row, enum use_measure measure,
                              enum use_statistic statistic);
/* Slurm's name for it. */
const char *use_tres(enum use_measure measure);
/* Whether it is among what Slurm counts as going out of a step, or else as coming in. */
bool use_is_listed(enum use_measure measure, bool is_output);

enum use_aspect { USE_VALUE, USE_NODE, USE_RANK };

/* For a field such as MaxRSS or MaxRSSNode. */
void use_put(struct buf *out, const struct job_row *row, enum use_measure measure,
             enum use_statistic statistic, enum use_aspect aspect);
/* For one such as TRESUsageInMax: "cpu=00:01:00,mem=2048K". */
void use_put_all(struct buf *out, const struct job_row *row, bool is_output,
                 enum use_statistic statistic, enum use_aspect aspect);
