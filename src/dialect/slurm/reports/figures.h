/* What Slurm's listings work out about a job, its script or a step. Text and JSON both use these.
 * A time that has not come, or is not known, is NONE. */
#pragma once

#include "dialect/slurm/job_row.h"

/* Whether it is a step or a script. */
bool job_row_is_part(const struct job_row *row);
/* Empty for a job that has not started. It borrows from the row. */
allocation job_row_shares(const struct job_row *row);
/* Held, or else asked for. */
int64_t job_row_cpus(const struct job_row *row);
int64_t job_row_tasks(const struct job_row *row);
/* One of these two is NONE, or both if it is not known. */
int64_t job_row_megabytes_per_cpu(const struct job_row *row);
int64_t job_row_megabytes_per_node(const struct job_row *row);
void job_row_put_features(struct buf *out, const struct job_row *row);
/* The name of an output file with its placeholders, made absolute unless it is sbatch's default.
 * `pattern` may be NULL. */
char *job_row_file_pattern(const struct job_row *row, const char *pattern);
/* "gpu:a100:2(IDX:0-1)", or nothing. */
void slurm_put_share_gpus(struct buf *out, const struct share *share);

int64_t job_row_eligible_ms(const struct job_row *row);
int64_t job_row_started_ms(const struct job_row *row);
int64_t job_row_ended_ms(const struct job_row *row);
/* Those, or what its begin time and its time limit make them. */
int64_t job_row_expected_start_ms(const struct job_row *row);
int64_t job_row_expected_end_ms(const struct job_row *row);
/* When the scheduler last had to do with it. */
int64_t job_row_considered_ms(const struct job_row *row);
/* Since when its clock has been stopped, if it still is. */
int64_t job_row_suspended_ms(const struct job_row *row);
int64_t job_row_elapsed_s(const struct job_row *row);
/* From when it was eligible. */
int64_t job_row_waited_s(const struct job_row *row);

/* 0 if it is held, and 1 if it is not ready to start or has started. */
int64_t job_row_priority(const struct job_row *row);
int64_t job_row_restarts(const struct job_row *row);
int64_t job_row_association_id(const struct job_row *row);
/* Slurm's unique id, as a number and as text. It changes when the job is run again. */
uint64_t slurm_unique_id(int64_t id, int64_t restarts);
struct label slurm_format_sluid(uint64_t unique_id);
/* Adds the jobs of a list, with each SLUID turned into an id. */
void slurm_split_jobs(const char *list, struct strv *jobs);

/* As sacct has it. */
const char *job_row_recorded_state(const struct job_row *row);

/* At most one of them is not 0. */
struct job_exit {
    int64_t code, signal;
};

struct job_exit job_row_exit(const struct job_row *row);
/* As CODE:SIGNAL, where Slurm has 125 for a lack of memory. */
struct label job_row_format_exit(const struct job_row *row);
/* The worst of its steps. */
struct job_exit job_row_derived_exit(const struct job_row *row);
struct label slurm_format_exit(struct job_exit exit);

struct cpu_time {
    int64_t total_ms, user_ms, system_ms;
};

/* A script's leaves out that of the steps which the row has. */
struct cpu_time job_row_cpu_time(const struct job_row *row);
