/* Backups of a running controller, and what one must do with a store that has been restored. */
#pragma once

#include "controller/controller.h"

/* After the jobs are loaded. */
int backups_load(struct controller *ctl, struct error *err);
/* Cuts a backup that is under way. */
void backups_close(struct controller *ctl);
/* Whether an attempt dates from a backup, so that it may have run and been forgotten since. */
bool backups_predate(const struct controller *ctl, const struct attempt *attempt);
