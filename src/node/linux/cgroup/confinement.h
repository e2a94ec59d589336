/* How a node confines its jobs. berth-node works that out, and leaves it in the spool for the
 * supervisors. This header also has what the job_cgroup*.c files share.
 *
 * Jobs' cgroups lie directly beneath the cgroup that is delegated to the node, its `home`, with no
 * level of the node's own between. So however a node stops, the last supervisor leaves nothing
 * behind. */
#pragma once

#include "node/linux/cgroup/cgroup.h"
#include "node/linux/cgroup/job_cgroup.h"

#define CONFINEMENT_FILE "confinement"
/* The name of every job's cgroup starts with this, whichever node has made it. */
#define JOB_CGROUP_PREFIX "berth-"
/* On v2, a job's cgroup that has cgroups beneath it keeps its own processes in this one. */
#define JOB_CGROUP_LEAF "job"

struct confinement {
    struct cgroups home;
    char *tag;  /* starts the names of the cgroups of this node's jobs */
    char *cpus; /* by cores_format() */
    char *mems; /* the NUMA nodes, which v1 must be told */
    /* This home's cpuset folder, and those of earlier homes in which jobs still run. */
    struct strv core_homes;
    char *problem; /* why no job may start */
};

void confinement_cleanup(struct confinement *setup);
/* -ENOENT if the node does not confine jobs. */
int confinement_load(struct confinement *setup, struct error *err);
/* The same, for a process that asks again and again. `*ret` lasts until the next call. */
int confinement_recall(const struct confinement **ret, struct error *err);
int confinement_save(const struct confinement *setup, struct error *err);

struct job_cgroup {
    struct cgroups cgroups;
    int64_t memory_limit_bytes;
    bool holds_devices;
    int alarm;
    bool ran_out; /* remembered, since reading the alarm clears it */
    /* What it was made for: its cores, and all the rest as text to compare. */
    int64_t cpus, numa_node;
    char *limits; /* NULL if it was only found */
};

/* confinement_setup.c, for berth-node. */
/* Tells this node from any other on the machine. */
char *confinement_node_tag(const char *node);
/* Finds the node a cgroup that it may use, if it was started in a login's. */
void confinement_leave_login(void);
bool confinement_has_running_attempt(void);
/* Leaves in `home` the controls that a node would get here. It may move this process for good. */
int confinement_try(struct confinement *setup, struct error *err);
/* Adds the names of the limits that are enforced, or of those that are not. */
void confinement_list_limits(const struct cgroups *home, bool enforced, struct strv *words);

/* job_cgroup_limits.c */
/* Makes the cgroups and sets their limits. If it fails, some may have been made. */
int job_cgroup_build(const struct cgroups *cgroups, const struct confinement *setup,
                     const struct job_cgroup_plan *plan, struct error *err);

/* job_cgroup_cores.c */
int job_cgroup_limit_cores(const char *folder, const struct confinement *setup,
                           const struct job_cgroup_plan *plan, struct error *err);
/* Gives one that was kept the name of its next job, and cores that no other job has. */
int job_cgroup_take_cores(struct job_cgroup *kept, const char *name,
                          const struct confinement *setup, const struct job_cgroup_plan *plan,
                          struct error *err);

/* job_cgroup_reuse.c */
/* Sets its peak of memory and its CPU time back. */
bool job_cgroup_reset(const struct job_cgroup *job);
/* As job_cgroup_set_aside(), but without the lock on the cores. `allow` may be NULL. */
bool job_cgroup_rename(struct job_cgroup *job, const char *name, bool (*allow)(const char *path));

/* job_cgroup_files.c */
/* A descriptor that lasts until job_cgroup_close_files(), or -1. */
int job_cgroup_file(const struct job_cgroup *job, enum control control, const char *name,
                    int flags);
void job_cgroup_close_files(const struct job_cgroup *job);
/* Empty if it cannot be read. It lasts until the next call. */
const char *job_cgroup_text(const struct job_cgroup *job, enum control control, const char *name);
/* The number that a file starts with, or NONE. */
int64_t job_cgroup_number(const struct job_cgroup *job, enum control control, const char *name);

/* job_cgroup_read.c */
void job_cgroup_open_alarm(struct job_cgroup *job);
