/* Which CPUs a job gets. A CPU is what the kernel numbers: one thread of a core. */
#pragma once

#include "base/ranges.h"

/* What CPUs can have in common, from the widest. */
enum level { LEVEL_PACKAGE, LEVEL_NUMA, LEVEL_CACHE, LEVEL_CORE, LEVEL_COUNT };

struct cpu {
    int64_t id;
    int64_t in[LEVEL_COUNT]; /* at LEVEL_NUMA, the kernel's number for the node */
    int64_t load;            /* 0 while no job has it */
};

/* In an order that keeps together the CPUs that have anything in common. */
typedef VEC(struct cpu) topology;

/* cores_probe.c, which alone needs hwloc: adds those of this machine's CPUs that are `allowed`. */
void cores_probe(topology *cpus, const struct ranges *allowed);

/* Cores that differ, as on a processor with two kinds, count as having one thread each. */
void cores_count(const topology *cpus, int64_t *sockets, int64_t *threads_per_core);

void cores_format(struct buf *out, const topology *cpus);
void cores_parse(const char *text, topology *cpus);

/* Of a list such as "0-3,8". */
struct ranges cores_read_list(const char *list);
/* Adds `load` to the CPUs in such a list. */
void cores_add_load(topology *cpus, const char *list, int64_t load);
/* Writes a list of the `count` least loaded, or of all if there are fewer. Among equals it prefers
 * those on or near `numa_node`, which may be NONE; then whole cores; then the tightest fit. */
void cores_choose(const topology *cpus, int64_t count, int64_t numa_node, struct buf *out);
