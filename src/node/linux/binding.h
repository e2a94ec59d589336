/* Which of a step's CPUs each of its processes on a node may run on. It makes no system call. */
#pragma once

#include "model/step.h"
#include "node/linux/cgroup/cores.h"

/* In the spool: the CPUs that the node may use, by cores_format(). */
#define TOPOLOGY_FILE "topology"

/* Fills `ret`, which has a zeroed set for each process, as the request's `bind`, `bind_order`,
 * `threads_per_core` and `cpus_per_process` say. `cpus` must not be empty. */
void binding_lay_out(const topology *cpus, const struct step_request *request, int64_t processes,
                     struct ranges *ret);
/* Those of `cpus` that an entry of the request's `bind_map` names. */
struct ranges binding_select(const topology *cpus, const struct step_request *request,
                             const struct ranges *entry);
/* The NUMA nodes of those of `cpus` that are in `chosen`, or of all if that is NULL. */
struct ranges binding_numa_nodes(const topology *cpus, const struct ranges *chosen);
