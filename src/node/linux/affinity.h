/* The CPUs and the memory that a process may use, as the kernel takes them. Its children inherit
 * both. */
#pragma once

#include <sched.h>

#include "base/ranges.h"

struct affinity {
    cpu_set_t cpus[8];            /* room for 8,192; none for no change */
    int memory_policy;            /* as set_mempolicy() takes it; 0 for no change */
    unsigned long numa_nodes[16]; /* room for 1,024 */
};

void affinity_add_cpus(struct affinity *affinity, const struct ranges *cpus);
/* Unless `strict`, it prefers the first of them. */
void affinity_set_memory(struct affinity *affinity, const struct ranges *numa_nodes, bool strict);

/* These two are of the calling process. */
struct affinity affinity_get(void);
int affinity_apply(const struct affinity *affinity, struct error *err);
