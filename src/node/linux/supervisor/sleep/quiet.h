/* Whether a job has done nothing between two samples. */
#pragma once

#include "node/linux/supervisor/supervisor.h"

/* The last sample, or zeros before the first. */
struct quiet {
    int64_t sampled_ms, cpu_ms, written_bytes;
};

/* `cpu_ms` is all that it has used so far. A reading of its GPUs that is NONE counts as use. */
bool quiet_judge(struct quiet *last, const struct supervisor *self, int64_t cpu_ms,
                 int64_t gpu_percent);
