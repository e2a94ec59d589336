/* The options and variables that only srun has. */
#include "dialect/slurm/srun.h"

#include "base/system.h"
#include "dialect/slurm/tasks/binding.h"
#include "dialect/slurm/tasks/mpi.h"

int srun_read_signals(const char *list, uint64_t *ret, struct error *err)
{
    AUTO(strv) struct strv names = { 0 };
    strv_split(&names, list, ",");
    VEC_EACH(name, &names) {
        int64_t signal;
        TRY(signal_parse(*name, &signal, err));
        *ret |= signal < 64 ? UINT64_C(1) << signal : 0;
    }
    return 0;
}

static CLI_SETTER(set_ignored_signals)
{
    TRY(srun_read_signals(value, &(uint64_t){ 0 }, err));
    return slurm_note(option, target, value, err);
}

#define INTERNAL CLI_ACCEPT("it changes only how srun works inside")

const struct cli_option srun_options[] = {
    { "bcast", 0, "[PATH]", "First copy the program to the job's nodes, and run the copy",
      slurm_note },
    { "bcast-exclude", 0, "FOLDERS", "With --send-libs, leave out the libraries in these",
      slurm_note },
    { "cpu-bind", 0, "KIND",
      "Each task's CPUs: none, threads, cores, sockets, ldoms, map_cpu:LIST and so on",
      slurm_set_cpu_bind },
    { "disable-status", 'X', NULL, "Pass on the first Ctrl-C", slurm_note },
    { "epilog", 0, "PROGRAM", "Run this here, after the step", slurm_note },
    { "exact", 0, NULL, "Leave the CPUs that its tasks do not need to other steps", slurm_note },
    { "external-launcher", 0, NULL, "As --overlap and --overcommit", slurm_note },
    { "ignore-signals", 0, "LIST", "Signals that srun itself is to ignore", set_ignored_signals },
    { "jobid", 0, "JOB", "Run as a step of this job", slurm_note },
    { "kill-on-bad-exit", 'K', "[0|1]", "Stop all tasks when one fails", slurm_note },
    { "label", 'l', NULL, "Start each line of output with its task's rank", slurm_note },
    { "mpi", 0, "KIND", "pmix for Open MPI, pmi2 for MPICH, none, or list", slurm_set_mpi },
    { "multi-prog", 0, NULL, "The command is a file that gives each rank its program", slurm_note },
    { "overlap", 0, NULL, "Share CPUs, memory and GPUs with the job's other steps", slurm_note },
    { "preserve-env", 'E', NULL, "Leave SLURM_NNODES and SLURM_NTASKS as they are", slurm_note },
    { "prolog", 0, "PROGRAM", "Run this here, before the step", slurm_note },
    { "pty", 0, NULL, "Give the first task a terminal", slurm_note },
    { "quit-on-interrupt", 0, NULL, "The same as --disable-status", slurm_note },
    { "relative", 'r', "N", "Skip the job's first N nodes", slurm_note },
    { "send-libs", 0, "[yes|no]", "With --bcast, copy the program's libraries too", slurm_note },
    { "task-epilog", 0, "PROGRAM", "Run this after each task", slurm_note },
    { "task-prolog", 0, "PROGRAM", "Run this before each task; it may print export NAME=VALUE",
      slurm_note },
    { "unbuffered", 'u', NULL, "Pass output on as soon as it is written", slurm_note },
    { "wait", 'W', "SECONDS", "Stop the other tasks this long after the first has ended",
      slurm_note },
    { "wait-for-children", 0, NULL, "Wait for the processes that the tasks leave behind",
      slurm_note },
    { "whole", 0, NULL, "Take all of the job's CPUs on its nodes", slurm_note },
    SLURM_WAITING_OPTIONS,

    { "accel-bind", 0, "KIND", SLURM_IGNORE("use --gpu-bind=closest") },
    { "async", CLI_REFUSE("a step needs its srun; put & after the command, and `wait` later") },
    { "compress", 0, "[KIND]", CLI_ACCEPT("it changes only how --bcast's file travels") },
    { "cpu_bind", 0, "KIND", .set = slurm_set_cpu_bind },
    { "het-group", 0, "GROUPS", CLI_REFUSE(SRUN_NO_HETEROGENEOUS) },
    { "interactive", .set = slurm_note },
    { "msg-timeout", 0, "SECONDS",
      CLI_ACCEPT("a step waits for the controller however long it takes") },
    { "no-allocate", 'Z', CLI_REFUSE("berth runs nothing outside a job") },
    { "parsable", CLI_ACCEPT("it matters only with --async") },
    { "resv-ports", 0, "[N]", SLURM_IGNORE("berth reserves no ports") },
    { "slurmd-debug", 0, "LEVEL", SLURM_IGNORE("a node logs only to its own file") },
    { "threads", 'T', "N", INTERNAL },
    { "treewidth", 0, "N", INTERNAL },
    { 0 },
};

/* Wherever it runs. */
static const struct slurm_variable own_variables[] = {
    { "SLURM_BCAST", "bcast" },
    { "SLURM_BCAST_EXCLUDE", "bcast-exclude" },
    { "SLURM_CPU_BIND", "cpu-bind" },
    { "SLURM_DISABLE_STATUS", "disable-status" },
    { "SLURM_EPILOG", "epilog" },
    { "SLURM_EXACT", "exact" },
    { "SLURM_EXPORT_ENV", "export" },
    { "SLURM_HOSTFILE", "nodefile" },
    { "SLURM_IMMEDIATE", "immediate" },
    { "SLURM_KILL_BAD_EXIT", "kill-on-bad-exit" },
    { "SLURM_LABELIO", "label" },
    { "SLURM_MPI_TYPE", "mpi" },
    { "SLURM_OPEN_MODE", "open-mode" },
    { "SLURM_OVERLAP", "overlap" },
    { "SLURM_PROLOG", "prolog" },
    { "SLURM_REMOTE_CWD", "chdir" },
    { "SLURM_SEND_LIBS", "send-libs" },
    { "SLURM_STDERRMODE", "error" },
    { "SLURM_STDINMODE", "input" },
    { "SLURM_STDOUTMODE", "output" },
    { "SLURM_TASK_EPILOG", "task-epilog" },
    { "SLURM_TASK_PROLOG", "task-prolog" },
    { "SLURM_UNBUFFEREDIO", "unbuffered" },
    { "SLURM_WAIT", "wait" },
    { "SLURM_WORKING_DIR", "chdir" },
    { "SRUN_CPUS_PER_TASK", "cpus-per-task" },
    { "SRUN_ERROR", "error" },
    { "SRUN_EXPORT_ENV", "export" },
    { "SRUN_INPUT", "input" },
    { "SRUN_OUTPUT", "output" },
    { 0 },
};

/* What a job passes down to its steps. */
static const struct slurm_variable inherited_variables[] = {
    { "DISTRIBUTION", "distribution" },
    { "GPUS_PER_TASK", "gpus-per-task" },
    { "GPU_BIND", "gpu-bind" },
    { "HINT", "hint" },
    { "MEM_BIND", "mem-bind" },
    { "MEM_PER_CPU", "mem-per-cpu" },
    { "MEM_PER_NODE", "mem" },
    { "NTASKS", "ntasks" },
    { "NTASKS_PER_GPU", "ntasks-per-gpu" },
    { "NTASKS_PER_NODE", "ntasks-per-node" },
    { "OVERCOMMIT", "overcommit" },
    { "STEP_GRES", "gres" },
    { "TRES_BIND", "tres-bind" },
    { 0 },
};

/* For a job of its own. Inside a job they describe that job. */
static const struct slurm_variable outside_variables[] = {
    { "CPUS_PER_TASK", "cpus-per-task" },
    { "DEPENDENCY", "dependency" },
    { "JOB_NAME", "job-name" },
    { "NNODES", "nodes" },
    { "JOB_NUM_NODES", "nodes" },
    { "NPROCS", "ntasks" },
    { "NTASKS_PER_CORE", "ntasks-per-core" },
    { "TRES_PER_TASK", "tres-per-task" },
    { 0 },
};

int srun_read_variables(struct slurm_request *request, const char *job, struct error *err)
{
    if (!job) {
        TRY(slurm_read_variables(request, &srun_command, "SLURM_", slurm_job_variables, err));
        TRY(slurm_read_variables(request, &srun_command, "SLURM_", outside_variables, err));
    }
    if (!job || str_equal(job, slurm_getenv(request, "SLURM_JOB_ID")))
        TRY(slurm_read_variables(request, &srun_command, "SLURM_", inherited_variables, err));
    return slurm_read_variables(request, &srun_command, "", own_variables, err);
}
