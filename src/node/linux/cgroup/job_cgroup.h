/* The cgroup that confines a job, beneath the node's own. On v1 it has a folder in each hierarchy.
 * The current folder is the spool.
 *
 * Every function takes a NULL cgroup, which stands for a job that is not confined. */
#pragma once

#include "base/error.h"
#include "base/str.h"
#include "node/linux/descendants.h"

struct job_cgroup;

struct job_cgroup_plan {
    const char *name, *user; /* of the attempt, and of its owner */
    int64_t cpus, memory_bytes, max_processes;
    int64_t numa_node;               /* that its GPUs hang on, or NONE */
    const struct strv *denied_files; /* the device files of GPUs that are not its own */
    /* An earlier job's, or NULL. It is used if it has the same limits, and removed otherwise. */
    struct job_cgroup *kept;
};

/* Picks cores that no other job has. `*ret` is NULL if the node does not confine jobs. */
int job_cgroup_new(const struct job_cgroup_plan *plan, struct job_cgroup **ret, struct error *err);
/* The one that another process made for this attempt, or what is left of it; or NULL. */
struct job_cgroup *job_cgroup_find(const char *name);
/* It must be empty. Also removes any cgroups that were made beneath it. */
void job_cgroup_remove(struct job_cgroup *job);

/* For one that is empty: whether the next job could not tell it from a new one, once it is reset.
 */
bool job_cgroup_is_reusable(const struct job_cgroup *job);
/* Renames one that is to be kept. `allow` is asked about each new path first. If this fails, some
 * of the folders may have the new name, and the cgroup is fit only to be removed. */
bool job_cgroup_set_aside(struct job_cgroup *job, const char *name,
                          bool (*allow)(const char *path));

/* As fork(), for a child that will run a program at once, and until then calls nothing that relies
 * on the C library's knowing of it. If `*is_inside` is set, it need not enter the cgroup. */
pid_t job_cgroup_fork(const struct job_cgroup *job, bool *is_inside);
/* Moves the calling process in. It must have only one thread. */
int job_cgroup_enter(const struct job_cgroup *job, struct error *err);
/* To every process in it, or beneath it, whoever started that. */
void job_cgroup_signal(const struct job_cgroup *job, int signal);
/* Adds those processes. False if there is no cgroup to ask. */
bool job_cgroup_list_pids(const struct job_cgroup *job, pid_list *pids);
/* For the attempt `name`, as it wakes. It keeps its cores, unless a job that is awake has taken
 * one of them; then it gets as many others. From then on it no longer counts as asleep. */
void job_cgroup_reclaim_cores(const struct job_cgroup *job, const char *name, int64_t numa_node);
bool job_cgroup_is_empty(const struct job_cgroup *job);
bool job_cgroup_holds_devices(const struct job_cgroup *job);
/* What Docker's --cgroup-parent must be for a container to lie beneath it, or NULL. Where v1's
 * hierarchies disagree on its path, this is relative, and holds for a daemon in the node's cgroups.
 */
const char *job_cgroup_as_parent(const struct job_cgroup *job);

/* Each is NONE where it is not measured. Memory leaves out the file cache that can be dropped. */
struct usage_reading {
    int64_t cpu_ms, memory_bytes, peak_memory_bytes;
    int64_t system_cpu_ms; /* the kernel's part of `cpu_ms` */
};

struct usage_reading job_cgroup_read(const struct job_cgroup *job);
/* Whether the kernel has killed one of its processes at its limit of memory. */
bool job_cgroup_is_out_of_memory(struct job_cgroup *job);
/* Polls with POLLIN or POLLPRI when that may have changed, until it is asked; or -1. */
int job_cgroup_alarm(const struct job_cgroup *job, short *events);
