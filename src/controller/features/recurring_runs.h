/* Makes the submission for one run of a recurring job. */
#pragma once

#include "controller/features/stage_jobs.h"
#include "model/recurring/recurring.h"

/* The run's JSON, as the submit hook is to see it. */
int recurring_run_body(const struct recurring *recurring, json_t **ret, struct error *err);
/* Admits that JSON, to start at `due_ms` or later. The owner's groups must have been looked up. */
int recurring_run_admit(struct controller *ctl, const char *user, const json_t *body,
                        int64_t due_ms, struct stage_job *run, struct error *err);
