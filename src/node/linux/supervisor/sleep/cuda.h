/* The checkpoint calls of NVIDIA's driver, which move a process's GPU state into its own memory and
 * back. A thread of that process does the work, so it must not be stopped meanwhile. The work goes
 * on if the caller dies, and the next call waits for it.
 *
 * Each function deals with all the processes side by side, and passes over any that has ended. It
 * fails with -EINTR if one of its children was killed, and can then be called again. */
#pragma once

#include "base/error.h"
#include "node/linux/descendants.h"

/* Before any other. Fails if there is no driver, or one older than 570. */
int cuda_load(struct error *err);
/* Adds those of the `candidates` that have started the driver. Fails if any of them cannot tell,
 * or is not simply running. */
int cuda_find_users(const pid_list *candidates, pid_list *users, struct error *err);
/* Makes their calls to CUDA wait. That does no harm, whatever they are doing. */
int cuda_lock(const pid_list *users, struct error *err);
int cuda_checkpoint(const pid_list *users, struct error *err);
/* Restores and unlocks them, as far as each needs that. -ENOTRECOVERABLE if the driver refuses. */
int cuda_revive(const pid_list *users, struct error *err);
