/* Ending an idle job that nobody uses, after its `linger_s`.
 *
 * The watcher of a shell, a step or an SSH connection lives as long as anything that it started.
 * Meanwhile it holds a shared lock on the job's FIFO, so the job is in use while that is locked. */
#pragma once

#include <time.h>

#include "node/linux/supervisor/supervisor.h"

/* For a watcher of the job. The mark goes when the watcher does. */
void linger_mark_use(const struct supervisor *watcher);

/* For the job's supervisor. */
bool linger_has_watchers(const struct supervisor *self);

struct linger {
    int64_t used_ms;        /* on the steady clock; 0 before the first look */
    struct timespec marked; /* the FIFO's time of change, at the last look */
};

/* For the job's supervisor. Returns when to look again, or 0 if the job is to end now. */
int64_t linger_look(struct linger *linger, const struct supervisor *self);
