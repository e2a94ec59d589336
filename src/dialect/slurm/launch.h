/* The node's half of the Slurm dialect: the SLURM_* variables. */
#pragma once

#include "model/launch.h"
#include "model/step.h"

/* Removes those that describe an allocation, and leaves those that are the user's settings. */
void slurm_forget_job(struct strv *env);
/* Those that hold wherever they are read. */
void slurm_describe_allocation(struct strv *env, const struct launch *launch);
/* The same, and those of the node. */
void slurm_describe_job(struct strv *env, const struct launch *launch, int64_t uid, int64_t gid);
/* On top of those. */
void slurm_describe_task(struct strv *env, const struct step_member *member);
/* For the output of a job that met a limit, in the form that tools look for; otherwise NULL. */
char *slurm_limit_notice(const struct launch *launch, const char *outcome);

/* srun sets this to have its tasks keep the job's numbers of tasks and nodes. */
#define SLURM_PRESERVE_VARIABLE "SRUN_PRESERVE_ENV"

/* tasks/report.c */
void slurm_describe_binding(struct strv *env, const struct step_member *member);
char *slurm_binding_notice(const struct step_member *member, int64_t pid);

/* A key of `dialect_data` that only the owner and admins see: the command that submitted it. */
#define SLURM_SUBMIT_LINE "submit-line"
/* Another, which anyone sees: the schedule of the crontab's entry that it is a run of. */
#define SLURM_CRON "cron"
