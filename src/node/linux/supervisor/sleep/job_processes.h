/* All of a job's processes on this node, whoever started them; and freezing them.
 *
 * They are frozen by signals, which work with any kind of cgroup and with none. A parent is stopped
 * before its children and continued after them, so a shell never sees that its command stopped. */
#pragma once

#include "node/linux/supervisor/supervisor.h"

bool pid_list_has(const pid_list *pids, pid_t pid);
bool process_is_alive(pid_t pid);
bool process_is_stopped(pid_t pid);
/* Such as "process 812 (python)", for its owner to read. */
struct label process_describe(pid_t pid);

/* Adds them, the oldest first. */
void job_processes_list(const struct supervisor *self, pid_list *pids);
void job_processes_signal(const struct supervisor *self, int signal);
void job_processes_freeze(const struct supervisor *self);
/* Leaves alone those that their owner had stopped herself. */
void job_processes_thaw(const struct supervisor *self, const pid_list *stopped_before);
