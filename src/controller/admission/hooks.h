/* Runs the submit hook in a process of its own, one call at a time, so that a slow one holds up
 * only submissions. */
#pragma once

#include "controller/auth/access.h"

/* `job` is the body as the hook left it, and `messages` a JSON array for the submitter. */
typedef void hooks_done(void *context, int rc, const json_t *job, const json_t *messages,
                        const struct error *err);

bool hooks_are_set(const struct controller *ctl);
/* `current` is the job that an update would change, or NULL for a submission. */
void hooks_call(struct controller *ctl, const struct caller *caller, const struct job *current,
                const json_t *job, hooks_done *done, void *context);
/* Call when the configuration has changed. */
void hooks_reload(struct controller *ctl);
void hooks_stop(struct controller *ctl);
