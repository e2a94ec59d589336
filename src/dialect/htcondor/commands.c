#include "dialect/htcondor/commands.h"

const struct command *const condor_commands[] = {
    &condor_submit_command,
    &condor_submit_dag_command,
    &condor_q_command,
    &condor_history_command,
    &condor_status_command,
    &condor_rm_command,
    &condor_hold_command,
    &condor_release_command,
    &condor_suspend_command,
    &condor_continue_command,
    &condor_wait_command,
    &condor_qedit_command,
    NULL,
};
