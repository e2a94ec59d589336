/* The commands that stand in for Slurm's. docs/moving/slurm.md says how far they go. */
#pragma once

#include "cli/command.h"

/* The release whose manuals they follow. Tools read it to choose their options. */
#define SLURM_MAJOR "26"
#define SLURM_MINOR "05"
#define SLURM_MICRO "5"
#define SLURM_RELEASE SLURM_MAJOR "." SLURM_MINOR "." SLURM_MICRO
#define SLURM_VERSION "slurm " SLURM_RELEASE " (berth " BERTH_VERSION ")"
/* What each of them has in its entry. */
#define SLURM_COMMAND .version = SLURM_VERSION, .abbreviations = true

extern const struct command sacct_command, sacctmgr_command, salloc_command, sbatch_command,
    scancel_command, scontrol_command, sinfo_command, sprio_command, squeue_command, srun_command,
    sbcast_command, sreport_command, sshare_command;

extern const struct command sdiag_command, seff_command, sstat_command;
extern const struct command scrontab_command;

/* `berth import slurm` */
extern const struct command slurm_import_command;
