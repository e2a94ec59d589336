/* Waiting for a job to fall asleep or to wake. Each takes one job, or one task of an array. */
#pragma once

#include "cli/jobs.h"

/* For a job that has been asked to sleep. -EBUSY, with the reason, if it stays awake. */
int job_await_sleep(struct api *api, const char *job, struct error *err);
/* For a job that has been asked to wake. It says what the job waits for, and until when. */
int job_await_wake(struct api *api, const char *job, struct error *err);
/* Wakes one of the caller's own jobs if it sleeps, and waits for that. */
int job_wake_own(struct api *api, const char *job, struct error *err);
/* For a command that gets no answer from a job: that it sleeps or is suspended, and until when.
 * NULL if it is neither, or if that cannot be learnt. */
char *job_explain_pause(struct api *api, const char *job);
