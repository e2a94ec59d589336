#include "dialect/slurm/step.h"

#include <inttypes.h>

#include "dialect/slurm/tasks/binding.h"
#include "dialect/slurm/tasks/mpi.h"

/* What the job passed down in variables yields to what the command line implies. */
static int count_tasks(struct slurm_request *slurm, const struct cli_args *args,
                       const struct job_view *job, struct step_request *step, struct error *err)
{
    const struct request *asked = &slurm->draft.request;
    bool tasks_given = cli_text(args, "ntasks");
    bool per_node_given = cli_text(args, "ntasks-per-node") || cli_text(args, "tasks-per-node");
    step->nodes =
        asked->max_nodes ? MAX(MIN(asked->max_nodes, job->node_count), asked->nodes) : asked->nodes;
    step->processes = asked->processes;
    step->processes_per_node = asked->processes_per_node;
    if (!tasks_given && per_node_given)
        step->processes = 0;
    if (!step->nodes && !asked->required_nodes && step->processes && per_node_given)
        step->nodes = (step->processes + step->processes_per_node - 1) / step->processes_per_node;
    /* Inside the job, its number of nodes stands, and --nodelist only says which must be in. */
    if (!step->nodes && asked->required_nodes && slurm_getenv(slurm, "SLURM_JOB_NUM_NODES") &&
        !asked->excluded_nodes && !cli_text(args, "jobid"))
        step->nodes = MIN(job->node_count, step->processes ?: job->node_count);
    if (!per_node_given && step->processes)
        step->processes_per_node = 0;
    /* With only their size given, there are as many as fit. */
    if (!step->processes && !step->processes_per_node && asked->cpus_per_process) {
        step->processes_per_node = MAX_STEP_PROCESSES_PER_NODE;
        VEC_EACH(share, &job->shares)
            step->processes_per_node =
                MIN(step->processes_per_node,
                    MAX(share_usable_cpus(share) / asked->cpus_per_process, 1));
    }
    if (step->processes && step->nodes > step->processes) {
        slurm_warn(slurm,
                   "%" PRId64 " tasks cannot fill %" PRId64 " nodes, so the step gets %" PRId64,
                   step->processes, step->nodes, step->processes);
        step->nodes = step->processes;
    }
    const char *relative = slurm_setting(slurm, "relative");
    int64_t skipped = 0;
    if (relative)
        TRY(parse_int(relative, 0, job->node_count - 1, &skipped, err));
    AUTO(buf) struct buf excluded = { 0 };
    allocation_put_nodes(&excluded, &(allocation){ job->shares.items, skipped });
    if (asked->excluded_nodes)
        buf_printf(&excluded, ",%s", asked->excluded_nodes);
    step->excluded_nodes = xstrdup(excluded.data);
    step->required_nodes = xstrdup(asked->required_nodes);
    return 0;
}

static void count_resources(const struct slurm_request *slurm, const struct cli_args *args,
                            const struct job_view *job, struct step_request *step)
{
    const struct request *asked = &slurm->draft.request;
    bool exact = slurm_flag(slurm, "exact") || asked->exclusive || asked->cpus_per_process;
    step->all_cpus = !exact || slurm_flag(slurm, "whole");
    step->overlap = slurm_flag(slurm, "overlap") || cli_text(args, "oversubscribe") ||
                    slurm_flag(slurm, "external-launcher") || slurm_flag(slurm, "interactive");
    step->time_limit_s = asked->time_limit_s;
    step->gpu_type = xstrdup(asked->gpu_type);
    step->total_gpus = asked->total_gpus;
    bool per_node = json_has(slurm->typed, "gres") || json_has(slurm->typed, "gpus-per-node");
    bool total = json_has(slurm->typed, "gpus");
    step->gpus = per_node || total ? asked->gpus_milli / WHOLE_GPU : NONE;
    if ((per_node || total) && !cli_text(args, "gpus-per-task"))
        step->gpus_per_process = 0;
    step->memory_bytes = asked->memory_bytes;
    step->memory_per_cpu_bytes = asked->memory_per_cpu_bytes;
    /* An amount that the job passed down may be more than it has on some of its nodes. */
    bool memory_given = cli_text(args, "mem"), per_cpu_given = cli_text(args, "mem-per-cpu");
    VEC_EACH(share, &job->shares) {
        if (!memory_given)
            step->memory_bytes = MIN(step->memory_bytes, share->memory_bytes);
        if (!per_cpu_given)
            step->memory_per_cpu_bytes =
                MIN(step->memory_per_cpu_bytes, share->memory_bytes / share_usable_cpus(share));
    }
}

/* The first node's share of the step, if the job has room for it. */
static bool try_out(const struct step_request *step, const struct job_view *job, struct share *ret)
{
    AUTO(allocation) allocation shares = { 0 };
    if (step_place(step, &job->shares, &job->shares, &shares, &(struct error){ 0 }) < 0)
        return false;
    *ret = (struct share){ .processes = shares.items[0].processes,
                           .gpus.count = shares.items[0].gpus.count };
    return true;
}

static void count_tasks_by_gpus(const struct slurm_request *slurm, const struct cli_args *args,
                                const struct job_view *job, struct step_request *step)
{
    if (!cli_text(args, "ntasks-per-gpu") || cli_text(args, "ntasks"))
        return;
    struct share share;
    step->processes = step->processes_per_node = 0;
    if (step->total_gpus)
        step->processes = step->total_gpus * slurm->tasks_per_gpu;
    else if (try_out(step, job, &share))
        step->processes_per_node = (int64_t)share.gpus.count * slurm->tasks_per_gpu;
}

static int64_t inherited_number(const struct slurm_request *slurm, const struct job_view *job,
                                const char *variable)
{
    int64_t number = 0;
    if (str_equal(slurm_getenv(slurm, "SLURM_JOB_ID"), format_label("%" PRId64, job->id).text))
        parse_int(slurm_getenv(slurm, variable) ?: "", 1, MAX_CPUS, &number, &(struct error){ 0 });
    return number;
}

/* A task is as large as the job's tasks, or as its GPUs make it. Slurm 22.05 passed no size down,
 * so a step that would not fit with one goes without. */
static void size_tasks(const struct slurm_request *slurm, const struct job_view *job,
                       struct step_request *step)
{
    struct share share;
    if (step->cpus_per_process || slurm_is_launcher(slurm) || !try_out(step, job, &share))
        return;
    int64_t per_gpu = slurm->cpus_per_gpu ?: inherited_number(slurm, job, "SLURM_CPUS_PER_GPU");
    struct step_request sized = *step;
    sized.cpus_per_process = per_gpu * (int64_t)share.gpus.count / MAX(share.processes, 1)
                                 ?: inherited_number(slurm, job, "SLURM_CPUS_PER_TASK");
    sized.all_cpus = slurm_flag(slurm, "whole");
    if (sized.cpus_per_process && try_out(&sized, job, &share))
        *step = sized;
}

int slurm_shape_step(struct slurm_request *slurm, const struct cli_args *args,
                     const struct job_view *job, bool own_job, struct step_request *ret,
                     struct error *err)
{
    const struct request *asked = &slurm->draft.request;
    ret->name = xstrdup(asked->name);
    ret->cpus_per_process = asked->cpus_per_process;
    ret->gpus_per_process = asked->gpus_per_process;
    ret->overcommit =
        own_job || slurm_flag(slurm, "overcommit") || slurm_flag(slurm, "external-launcher");
    if (own_job) {
        /* The submit hook may have changed the job, and the step takes it as it is. */
        VEC_EACH(share, &job->shares)
            ret->processes += share->processes;
        ret->processes = json_get_int(slurm->typed, "ntasks") ?: ret->processes;
        ret->gpus_per_process = 0;
        ret->all_cpus = true;
    } else {
        TRY(count_tasks(slurm, args, job, ret, err));
        count_resources(slurm, args, job, ret);
        count_tasks_by_gpus(slurm, args, job, ret);
        size_tasks(slurm, job, ret);
    }
    TRY(slurm_bind_tasks(slurm, args, ret, err));
    if (slurm_is_launcher(slurm))
        str_set(&ret->bind, BIND_NONE);
    ret->stack_bytes = slurm->submitter.stack_bytes;
    ret->waits_for_children = slurm_flag(slurm, "wait-for-children");
    ret->unbuffered = slurm_flag(slurm, "unbuffered");
    bool alone = ret->processes == 1 ||
                 (!ret->processes && job->node_count == 1 && ret->processes_per_node <= 1);
    slurm_choose_mpi(slurm, alone, ret);
    return 0;
}
