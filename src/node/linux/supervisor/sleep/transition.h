/* Putting a job to sleep, and waking it. Both run in the supervisor's worker, which may be killed
 * at any point. The next worker goes on from what these two files of the spool say:
 *
 *   12.1.saved   is there from before anything is done to the job until all of it has been undone,
 *                and lists what to undo
 *   12.1.asleep  is there while its cards and cores are free for others
 *
 * Both functions do nothing if the job is already as they would leave it. Their errors are:
 *
 *   -EINTR             a child was killed, so call again
 *   -EAGAIN            it cannot wake yet, so call again later
 *   -ENOTRECOVERABLE   it is awake, but the driver has lost the GPU state of a process
 *   any other          it cannot sleep, and is awake and unharmed */
#pragma once

#include "node/linux/supervisor/supervisor.h"

int transition_fall_asleep(const struct supervisor *self, int64_t *saved_bytes, struct error *err);
int transition_wake(const struct supervisor *self, struct error *err);

/* Whether the job is anything but fully awake. */
bool transition_has_begun(const char *name);
/* Removes the files. */
void transition_forget(const char *name);
