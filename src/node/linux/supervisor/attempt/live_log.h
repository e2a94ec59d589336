/* Sends a transferred job's output and errors to the access node while the job writes them. */
#pragma once

#include "node/linux/supervisor/supervisor.h"

/* Starts a process that does so until the returned descriptor is closed. Returns -1 if the job does
 * not want that, or it cannot be started; all of the log is delivered at the end in any case. */
int live_log_start(struct supervisor *self);
