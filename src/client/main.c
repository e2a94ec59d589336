/* berth, and under other names the commands of other schedulers. */
#include "base/file.h"
#include "client/commands.h"
#include "client/recurring.h"
#include "client/workflow/workflow.h"
#include "dialect/gridengine/commands.h"
#include "dialect/htcondor/commands.h"
#include "dialect/slurm/commands.h"

static const struct command berth = {
    .name = "berth",
    .summary = "Share a lab's CPUs and GPUs among its people",
    .examples = "berth up --detach                 start a cluster on this machine\n"
                "berth run --gpus 1 -- nvidia-smi  run a command and wait for it\n"
                "berth submit train.sh             queue a script\n"
                "berth jobs --help                 every command has its own help",
    .subcommands =
        (const struct command *const[]){
            &run_command,
            &submit_command,
            &workflow_command,
            &recurring_command,
            &jobs_command,
            &show_command,
            &logs_command,
            &wait_command,
            &fetch_command,
            &shell_command,
            &ssh_command,
            &forward_command,
            &session_command,
            &sleep_command,
            &wake_command,
            &why_command,
            &cancel_command,
            &hold_command,
            &release_command,
            &requeue_command,
            &rerun_command,
            &script_command,
            &items_command,
            &update_command,
            &nodes_command,
            &queues_command,
            &top_command,
            &usage_command,
            &budgets_command,
            &login_command,
            &token_command,
            &user_command,
            &sign_in_command,
            &up_command,
            &down_command,
            &config_command,
            &node_command,
            &controllers_command,
            &backup_command,
            &restore_command,
            &reserve_command,
            &audit_command,
            &doctor_command,
            &simulate_command,
            &step_command,
            &import_command,
            NULL,
        },
};

static const struct command *const compat_commands[] = {
    &sacct_command,    &sacctmgr_command, &salloc_command,   &sbatch_command, &scancel_command,
    &scontrol_command, &sinfo_command,    &sprio_command,    &squeue_command, &srun_command,
    &sshare_command,   &qacct_command,    &qalter_command,   &qconf_command,  &qdel_command,
    &qhold_command,    &qhost_command,    &qmod_command,     &qrls_command,   &qrsh_command,
    &qstat_command,    &qsub_command,     &sreport_command,  &sbcast_command, &sdiag_command,
    &seff_command,     &sstat_command,    &scrontab_command,
};

static const struct command *command_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(compat_commands); i++)
        if (str_equal(name, compat_commands[i]->name))
            return compat_commands[i];
    for (const struct command *const *each = condor_commands; *each; each++)
        if (str_equal(name, (*each)->name))
            return *each;
    return &berth;
}

int main(int argc, char **argv)
{
    const struct command *command = argc > 0 ? command_named(path_name(argv[0])) : &berth;
    return cli_main(command, argv + (argc > 0));
}
