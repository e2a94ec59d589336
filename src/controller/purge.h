/* Removes from the store the jobs that ended longer ago than `history_retention`. */
#pragma once

#include "controller/controller.h"

/* Call at the start, and whenever the configuration has changed. */
void purge_open(struct controller *ctl);
/* Only once the store is closed. */
void purge_close(struct controller *ctl);
