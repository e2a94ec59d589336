/* What one rank of a running step, or a job's script, is using, with all that it has started. */
#pragma once

#include "base/record.h"

struct rank_use {
    int64_t rank;
    struct strv pids;
    /* These count the processes that have ended too. */
    int64_t cpu_ms, major_faults, read_bytes, written_bytes;
    int64_t memory_bytes, peak_memory_bytes, virtual_bytes;
};

extern const struct record_type rank_use_type;

void rank_use_cleanup(struct rank_use *use);
