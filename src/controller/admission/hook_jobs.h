/* What the submit hook is told of the jobs that are in the queue. */
#pragma once

#include "controller/core/controller.h"

/* Writes the member `standing`: the facts of a job that are not part of its request. */
void hook_jobs_put_standing(struct buf *out, const struct job *job);
/* Writes the members `jobs` and `is_partial`. If there are too many, those of `user` come first. */
void hook_jobs_put(struct buf *out, struct controller *ctl, const char *user);
