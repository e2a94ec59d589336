/* A process's family, from /proc. It is whole only if the process adopts orphans, as a subreaper.
 */
#pragma once

#include <sys/types.h>

#include "base/mem.h"

typedef VEC(pid_t) pid_list;

void descendants_list(pid_t ancestor, pid_list *pids);
/* The same for several, none of which descends from another. */
void descendants_list_all(const pid_list *ancestors, pid_list *pids);

struct process_use {
    int64_t cpu_ms;
    int64_t peak_memory_bytes; /* of the largest */
    int64_t system_cpu_ms;
};

/* Those of this process that have ended, and been waited for. */
struct process_use descendants_use(void);
/* To those of this process. */
void descendants_signal(int signal);
