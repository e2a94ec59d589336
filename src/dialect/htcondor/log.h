/* The event log in HTCondor's form. */
#pragma once

#include "model/log_entry.h"

enum log_code {
    LOG_SUBMITTED = 0,
    LOG_EXECUTING = 1,
    LOG_EVICTED = 4,
    LOG_TERMINATED = 5,
    LOG_ABORTED = 9,
    LOG_HELD = 12,
    LOG_RELEASED = 13,
};

void condor_put_log_entry(struct buf *out, const struct log_entry *entry);
