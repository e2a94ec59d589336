/* The commands that stand in for Slurm's. docs/slurm.md says how far they go. */
#pragma once

#include "cli/command.h"

extern const struct command sbatch_command, scancel_command, squeue_command;
