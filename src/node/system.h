/* What the node needs of its operating system. The folder linux/ has it for Linux. */
#pragma once

#include "model/cluster.h"

/* `hardware` must be zeroed. */
void hardware_probe(struct hardware *hardware);
void gpus_probe(gpu_list *gpus);

/* Starts the processes that act for users: supervisors, and readers of logs. They outlive it. */
struct launcher;

struct launcher *launcher_new(const char *node, const char *folder);
void launcher_free(struct launcher *launcher);
/* For an attempt that is in the spool. Returns what spool_open_control() would. */
int launcher_supervise(struct launcher *launcher, const char *name, bool attach, struct error *err);
/* `request` is the controller's message. Returns a socket from which the log comes, in frames. */
int launcher_read_log(struct launcher *launcher, const char *request, size_t length,
                      struct error *err);

/* Kills what is left of a job whose supervisor has died. */
void system_kill_job(int64_t pid);
