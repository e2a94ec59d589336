/* Requests that wait for a sleeping job to wake. */
#pragma once

#include "controller/http/call.h"

struct wake_waiter;

/* Calls `done` once the job is awake, suspended or over, or else after `patience_ms`, which may be
 * UNLIMITED. That is never before this returns. */
struct wake_waiter *wake_wait_start(struct controller *ctl, const struct job *job,
                                    int64_t patience_ms, void (*done)(void *context),
                                    void *context);
/* Only before `done` is called. */
void wake_wait_cancel(struct wake_waiter *waiter);
/* Call it when a job has changed state or phase. */
void wake_waits_review(struct controller *ctl, const struct job *job);

/* For a call that is to enter a job, which counts as its owner's input. If the job sleeps, this
 * returns 1: it is asked to wake, and the call starts again when it has. */
int call_wake_first(struct call *call, const struct job *job, struct error *err);
