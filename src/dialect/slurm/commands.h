/* The commands that stand in for Slurm's. docs/moving/slurm.md says how far they go. */
#pragma once

#include "cli/command.h"

/* The release whose manuals they follow. Tools read it to choose their options. */
#define SLURM_VERSION "slurm 22.05.8 (berth " BERTH_VERSION ")"
/* What each of them has in its entry. */
#define SLURM_COMMAND .version = SLURM_VERSION, .abbreviations = true

extern const struct command sacct_command, sacctmgr_command, salloc_command, sbatch_command,
    scancel_command, scontrol_command, sinfo_command, sprio_command, squeue_command, srun_command,
    sbcast_command, sreport_command, sshare_command;

/* `berth import slurm` */
extern const struct command slurm_import_command;
