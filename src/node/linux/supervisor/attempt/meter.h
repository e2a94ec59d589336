/* What a job uses: samples as it runs, the totals at its end, and the rules that depend on them. */
#pragma once

#include "node/linux/supervisor/supervisor.h"

/* As the job's own program starts. */
void meter_start(struct supervisor *self);
/* When `sample_ms` has come. */
void meter_sample(struct supervisor *self);
/* As it falls asleep or wakes: its next sample is a whole interval away, and it has not been idle.
 */
void meter_start_afresh(struct supervisor *self);
/* What it holds now. */
int64_t meter_memory_bytes(const struct supervisor *self);
/* When a step's watcher reports what it used. */
void meter_add_step(struct supervisor *self, const struct order *report);
/* Ends a job that has reached its memory limit. */
void meter_check_memory(struct supervisor *self);
/* Once its processes have gone: fills in the result. */
void meter_finish(struct supervisor *self);
/* The cgroup that its processes are counted in, or NULL. */
struct job_cgroup *meter_cgroup(const struct supervisor *self);
/* Just before its container ends. */
void meter_leave_container(struct supervisor *self);
