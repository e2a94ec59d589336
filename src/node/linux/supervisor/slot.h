/* What a supervisor keeps from one short job for the next: its script, its scratch folder and its
 * cgroups. Making and removing those costs more than all else that is done for such a job.
 *
 * They pass only between jobs of one user, and only if nothing of the last job is left in them.
 * Between jobs they go by names of the slot's own, so each job still has names of its own, which
 * are gone when it ends. A file slot-ID in the spool lists those names, and is locked for as long
 * as the supervisor lives, so that they can be removed if it is killed. */
#pragma once

#include "node/linux/supervisor/supervisor.h"

/* A job that has run for longer keeps nothing. */
enum { SLOT_LONGEST_JOB_MS = 1000 };

/* Renames the folder that was kept to `path`. False if there is none for this owner. */
bool slot_take_scratch(const struct account *owner, const char *path);
/* Gives the script that was kept the name `name` too. False unless it is this owner's, and still
 * has this text. */
bool slot_take_script(const struct account *owner, const char *text, const char *name);
/* The cgroups that were kept for this owner, for job_cgroup_new(); or NULL. */
struct job_cgroup *slot_take_cgroup(const struct account *owner);

/* Each returns false if it is not fit to keep, and must be removed as usual. `folder` is open. */
bool slot_keep_scratch(const struct account *owner, const char *path, int folder);
bool slot_keep_cgroup(const struct account *owner, struct job_cgroup *cgroup);
void slot_keep_script(const char *name);
void slot_drop_script(void);

/* Removes whatever is kept. */
void slot_empty(void);
/* The same for every slot whose supervisor has died. Returns whether any live ones are left. */
bool slots_sweep(void);
