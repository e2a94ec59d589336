/* The commands that stand in for HTCondor's. docs/moving/htcondor.md says how far they go. */
#pragma once

#include "cli/draft.h"
#include "dialect/htcondor/version.h"

/* What each of them has in its entry. Of two options that a word could mean, it means the first. */
#define CONDOR_COMMAND .version = CONDOR_VERSION, .single_dashes = true, .abbreviations = true

extern const struct command condor_history_command, condor_hold_command, condor_q_command,
    condor_release_command, condor_rm_command, condor_status_command, condor_submit_command,
    condor_submit_dag_command, condor_wait_command;
extern const struct command condor_continue_command, condor_qedit_command, condor_suspend_command;
/* Those, ending in NULL. */
extern const struct command *const condor_commands[];

/* `berth import htcondor` */
extern const struct command condor_import_command;

/* For `berth submit`. */
bool condor_is_description(const char *text);
/* Makes a draft that holds a description as its script into the jobs that it describes. `options`
 * are applied to each. */
int condor_redraft(struct draft *draft, const struct cli_args *options, struct api *api,
                   struct error *err);
