/* Puts jobs to sleep and wakes them.
 *
 * Each step changes the attempt's phase, and the wish that follows from it goes to the node after
 * the commit. A sleeper's GPUs are lent only once its node has said that it sleeps, and it holds
 * them again before its node is told to wake it. So no crash leaves a card with two awake jobs. */
#pragma once

#include "controller/core/controller.h"
#include "model/sleep.h"

/* Refuses a job that its node cannot even be asked to put to sleep. */
int sleep_check(struct controller *ctl, const struct job *job, struct error *err);
/* For a job that has passed that check. One that waits to wake stops waiting. */
void sleep_begin(struct controller *ctl, struct job *job, const char *cause);
/* Has it wake as soon as the scheduler allows. A job that is awake or suspended stays so. */
void sleep_ask_wake(struct controller *ctl, struct job *job);
/* Stops a running job and its clock: by sleep if it can, and otherwise by signal. */
void sleep_suspend(struct controller *ctl, struct job *job);
void sleep_resume(struct controller *ctl, struct job *job);
/* Says whether an awake job would give up its turn. */
void sleep_note_idle(struct controller *ctl, struct job *job, bool is_idle);
/* Does what is due with time. It tells a job that cannot sleep that someone waits for it, and tries
 * again; and it wakes a sleeper for the warning of its time limit. Call it every second or so. */
void sleep_review(struct controller *ctl, struct job *job);

/* Carries out a pass's `sleeps` and `wakes`. */
void sleep_follow_plan(struct controller *ctl, const struct plan *plan);
void sleep_take_report(struct controller *ctl, struct job *job, const struct sleep_report *report);
/* After a restore, any job may have woken or fallen asleep since the backup. So each holds its GPUs
 * until its node has spoken. */
void sleep_doubt_all(struct controller *ctl);
