/* When a job is warned of its time limit. A sleeper has to be awake by then. */
#pragma once

#include "base/units.h"

/* How long before its limit, or NONE if it gets no warning. */
static inline int64_t warning_notice_ms(int64_t limit_s, int64_t signal, int64_t before_s,
                                        bool resumes)
{
    /* A job that resumes, and names no warning, gets a tenth of its limit to save in, up to this.
     */
    const int64_t longest_saving_ms = 5 * MINUTE_S * 1000;
    if (signal)
        return before_s * 1000;
    return resumes ? MIN(limit_s * 1000 / 10, longest_saving_ms) : NONE;
}
