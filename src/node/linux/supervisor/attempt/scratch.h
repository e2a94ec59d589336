/* A job's private folders, and the id that it runs under where its owner has no account. */
#pragma once

#include "node/linux/supervisor/supervisor.h"

/* Whether it starts in a folder of its own, from which what it makes is sent back. */
bool scratch_is_home(const struct launch *launch);
/* These set `owner`, and then `scratch` and `folder`, and note them in the spool. */
int scratch_find_owner(struct supervisor *self, struct error *err);
int scratch_make(struct supervisor *self, struct error *err);
/* Sets the same from those notes, as far as they go. */
int scratch_recall(struct supervisor *self, const json_t *notes, struct error *err);
/* No process of the job may be left. */
/* If it `may_keep` the folder, that may go to the slot instead. */
void scratch_remove(struct supervisor *self, bool may_keep);
/* Where a path of the launch's leads for this job. NULL stays NULL. */
const char *scratch_path(const struct supervisor *self, const char *path);
