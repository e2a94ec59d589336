/* What this controller has done since it began to lead. None of it is stored. */
#pragma once

#include "model/job.h"

struct leader_activity {
    int64_t since_ms;
    int64_t submitted, started, ended[JOB_STATE_COUNT]; /* tasks */
    int64_t passes, last_pass_us, longest_pass_us, all_passes_us;
};

static inline void activity_note_pass(struct leader_activity *activity, int64_t took_us)
{
    activity->passes++;
    activity->last_pass_us = took_us;
    activity->longest_pass_us = MAX(activity->longest_pass_us, took_us);
    activity->all_passes_us += took_us;
}
