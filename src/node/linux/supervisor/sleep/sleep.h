/* A job's sleep, as its supervisor sees to it. It takes the controller's wishes, has a worker
 * process carry each out (transition.h), and reports how things stand (model/sleep.h). */
#pragma once

#include "node/linux/supervisor/supervisor.h"

void sleep_obey(struct supervisor *self, const struct sleep_wish *wish);
/* For each child that has been reaped. */
void sleep_note_exit(struct supervisor *self, pid_t pid);
/* Starts whatever is due, and returns when to call it next. */
int64_t sleep_keep_time(struct supervisor *self);
/* After each sample of a job that is awake. `gpu_percent` may be NONE. */
void sleep_note_use(struct supervisor *self, int64_t cpu_ms, int64_t gpu_percent);
/* After its time limit has changed. */
void sleep_note_deadlines(const struct supervisor *self);

/* Both are false while it falls asleep or wakes. */
bool sleep_is_awake(const struct supervisor *self);
bool sleep_is_asleep(const struct supervisor *self);

/* For a job that is ending. One that is not awake is killed, since its cards may be lent. */
void sleep_end(struct supervisor *self);
/* Whether the job may go on if its supervisor dies. */
bool sleep_allows_takeover(const struct launch *launch);
/* For the successor of a supervisor that has died. If such a job has ever been told to sleep, this
 * sees to it in that one's place, and returns once its program has ended. */
void sleep_take_over(struct supervisor *self, const struct progress *progress);
