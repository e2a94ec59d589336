/* What a running task has used, for qstat -j. */
#pragma once

#include "dialect/gridengine/jobs.h"

/* Each task is a question to its node, so of a larger array only the first are shown. */
enum { MOST_TASKS_WITH_USE = 256 };

/* Memory is resident memory, and NONE until it has been measured. */
struct task_use {
    double cpu_s, gigabyte_seconds;
    int64_t memory_bytes, peak_memory_bytes;
};

/* False if the task does not run, its node does not answer, or the caller may not know. */
bool task_use_fetch(struct ge_cell *cell, const struct ge_part *part, struct task_use *ret);
/* As in "cpu=00:01:05, mem=...". */
void task_use_put(struct buf *out, const struct task_use *use);
