/* A job that runs in an image. */
#pragma once

#include "node/linux/supervisor/supervisor.h"

/* Gets the image ready, by fetching, loading or building it, and rewrites the job's plan so that it
 * runs there. The plan's command may be empty, for the image's own. Sets `self->container`, which
 * the new plan borrows from, even if it fails. */
int container_prepare(struct supervisor *self, struct process_plan *plan, struct error *err);
/* After the plan has run with this exit status: fails if it was the runtime that failed. */
int container_check(struct supervisor *self, int status, struct error *err);
/* Once to each process of the job in the container, and to none that its runtime keeps around it.
 * Some may be neither the supervisor's descendants nor in its cage. */
void container_signal(struct supervisor *self, int signal);
/* Returns once the container is gone, with whatever was made for this job alone. After a crash,
 * `self->container` is NULL, and the spool's notes say what there is. */
void container_remove(struct supervisor *self);
