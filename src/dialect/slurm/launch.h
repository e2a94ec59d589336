/* The node's half of the Slurm dialect: the SLURM_* variables. */
#pragma once

#include "model/launch.h"

/* Removes those that describe an allocation, and leaves those that are the user's settings. */
void slurm_forget_job(struct strv *env);
void slurm_describe_job(struct strv *env, const struct launch *launch, int64_t uid, int64_t gid);
