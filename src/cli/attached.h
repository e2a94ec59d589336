/* A job whose streams are this process's. */
#pragma once

#include "cli/draft.h"

/* Submits the draft, passes on signals, and returns the job's exit status. With `at_once`, a job
 * that would have to wait is cancelled. */
int attached_run(struct draft *draft, bool at_once, struct error *err);
