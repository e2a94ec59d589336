/* A job's confinement: its cgroups, beneath the node's own. The current folder is the spool.
 *
 * Every function takes a NULL cage, which stands for a job that is not confined. */
#pragma once

#include "base/error.h"
#include "base/str.h"

struct cage;

struct cage_plan {
    const char *name, *user; /* of the attempt, and of its owner */
    int64_t cpus, memory_bytes, max_processes;
    int64_t numa_node;               /* that its GPUs hang on, or NONE */
    const struct strv *denied_files; /* the device files of GPUs that are not its own */
};

/* Picks cores that no other cage has. `*ret` is NULL if the node does not confine jobs. */
int cage_new(const struct cage_plan *plan, struct cage **ret, struct error *err);
/* The one that another process made for this attempt, or what is left of it; or NULL. */
struct cage *cage_find(const char *name);
/* It must be empty. Also removes any cgroups that were made beneath it. */
void cage_remove(struct cage *cage);

/* Moves the calling process in. It must have only one thread. */
int cage_enter(const struct cage *cage, struct error *err);
/* To every process in it, or beneath it, whoever started that. */
void cage_signal(const struct cage *cage, int signal);
bool cage_is_empty(const struct cage *cage);
bool cage_holds_devices(const struct cage *cage);
/* What Docker's --cgroup-parent must be for a container to lie beneath it, or NULL. Where v1's
 * hierarchies disagree on its path, this is relative, and holds for a daemon in the node's cgroups.
 */
const char *cage_as_parent(const struct cage *cage);

/* Each is NONE where it is not measured. Memory leaves out the file cache that can be dropped. */
struct cage_reading {
    int64_t cpu_ms, memory_bytes, peak_memory_bytes;
};

struct cage_reading cage_read(const struct cage *cage);
/* Whether the kernel has killed one of its processes at its limit of memory. */
bool cage_ran_out(struct cage *cage);
/* Polls with POLLIN or POLLPRI when that may have changed, until it is asked; or -1. */
int cage_alarm(const struct cage *cage, short *events);
