/* A job's own GPUs, from what the node has recorded of its cards in the spool. */
#pragma once

#include "model/launch.h"

struct card;
struct job_gpus;

/* Before a job starts: has the node check its cards, and fails if one is now withdrawn. */
int job_gpus_confirm(const struct launch *launch, struct error *err);

/* Also for a job that has none. It borrows the launch. Fails if one of its cards has gone. */
int job_gpus_open(const struct launch *launch, struct job_gpus **ret, struct error *err);
void job_gpus_free(struct job_gpus *gpus);

/* From now on, describes only those that are also in `share`, which it borrows. */
void job_gpus_show_only(struct job_gpus *gpus, const struct share *share);
/* Sets CUDA_VISIBLE_DEVICES and its like, for a process that can open only the job's own cards if
 * `confined`, and else all of the host's. */
void job_gpus_describe(const struct job_gpus *gpus, struct strv *env, bool confined);
/* Adds the device files that it needs, control files included, and those that it must be denied. */
void job_gpus_files(const struct job_gpus *gpus, struct strv *own, struct strv *others);
/* NULL past the last of those that are more than declared. */
const struct card *job_gpus_card(const struct job_gpus *gpus, size_t index);
/* Where most of those in `share` are; NONE if that is not known. */
int64_t job_gpus_numa_node(const struct job_gpus *gpus, const struct share *share);
/* All that its cards have, whether or not it shares them. */
int64_t job_gpus_memory_bytes(const struct job_gpus *gpus);
/* Then a container needs the driver's libraries too. */
bool job_gpus_are_nvidia(const struct job_gpus *gpus);

/* Each is NONE unless it has been measured lately for all of them, and is this job's alone. */
struct gpu_reading {
    int64_t busy_percent; /* the mean over its cards */
    int64_t memory_bytes; /* the most on one */
};

struct gpu_reading job_gpus_read(const struct job_gpus *gpus);
