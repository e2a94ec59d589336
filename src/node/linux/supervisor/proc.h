/* What /proc says of a process. It may end at any moment, and then there is nothing to read. */
#pragma once

#include <sys/types.h>

#include "base/str.h"

/* Adds the text of /proc/PID/FILE, if it can be read. */
void proc_read(const char *pid, const char *file, struct buf *text);
/* Adds the fields of its `stat` that follow its name, so that the first is its state. */
void proc_read_stat(const char *pid, struct strv *fields);

/* Places among those fields. */
enum proc_field { PROC_PARENT = 1, PROC_GROUP = 2, PROC_START_TICKS = 19 };

/* 0 if the process has ended. */
int64_t proc_read_number(pid_t pid, enum proc_field field);
/* Its real user and group. False if it has ended. */
bool proc_read_ids(pid_t pid, uid_t *uid, gid_t *gid);
