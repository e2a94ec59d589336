/* Jobs that wait for other jobs: a request's `after`. */
#pragma once

#include "controller/controller.h"

/* Refuses an entry that is malformed or names no job. Sets `*open` if one names a job that has not
 * ended. */
int dependencies_check(struct controller *ctl, const struct request *request, bool *open,
                       struct error *err);
/* For a submission that the scheduler does not have yet: marks its jobs as waiting, and lets them
 * go, or cancels them, when the outcome is known. */
void dependencies_watch(struct controller *ctl, struct submission *submission);
