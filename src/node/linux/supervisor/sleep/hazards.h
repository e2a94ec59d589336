/* What /proc tells of a job's GPU state, and whether that could be saved without harm. The driver
 * itself does not check: it saves a process that uses another's memory, and cannot restore it. */
#pragma once

#include "node/gpu/record.h"
#include "node/linux/descendants.h"

/* Adds those processes that may have state on an NVIDIA card. Fails if any has state on `card`
 * that no driver can save. */
int hazards_find_candidates(const pid_list *processes, const struct card *card,
                            pid_list *candidates, struct error *err);
/* Whether it has a CUDA context, and has not merely started the driver or asked about the cards. */
bool hazards_has_context(pid_t pid);
/* Fails if one of them has managed memory, or if some may share memory by CUDA's IPC. */
int hazards_check(const pid_list *users, struct error *err);
