#include "dialect/slurm/launch.h"

#include <inttypes.h>

#include "base/clock.h"

void slurm_forget_job(struct strv *env)
{
    /* Scripts make up names of their own, such as SLURM_JOB_TMP, and those stay. */
    static const char *const prefixes[] = {
        "SLURM_JOB_ID=",
        "SLURM_JOBID=",
        "SLURM_JOB_NAME=",
        "SLURM_JOB_PARTITION=",
        "SLURM_JOB_ACCOUNT=",
        "SLURM_JOB_RESERVATION=",
        "SLURM_JOB_QOS=",
        "SLURM_JOB_USER=",
        "SLURM_JOB_UID=",
        "SLURM_JOB_GID=",
        "SLURM_JOB_START_TIME=",
        "SLURM_JOB_END_TIME=",
        "SLURM_JOB_NODELIST=",
        "SLURM_JOB_NUM_NODES=",
        "SLURM_JOB_CPUS_PER_NODE=",
        "SLURM_JOB_GPUS=",
        "SLURM_JOB_DEPENDENCY=",
        "SLURM_JOB_LICENSES=",
        "SLURM_TRES_PER_TASK=",
        "SLURM_ARRAY_",
        "SLURM_STEP_",
        "SLURM_STEPID=",
        "SLURM_NODEID=",
        "SLURM_NODELIST=",
        "SLURM_NODE_ALIASES=",
        "SLURM_NNODES=",
        "SLURM_NTASKS",
        "SLURM_NPROCS=",
        "SLURM_TASKS_PER_NODE=",
        "SLURM_TASK_PID=",
        "SLURM_THREADS_PER_CORE=",
        "SLURM_CPUS_",
        "SLURM_CPU_BIND_",
        "SLURM_GPUS",
        "SLURM_MEM_PER_",
        "SLURM_PROCID=",
        "SLURM_LOCALID=",
        "SLURM_GTIDS=",
        "SLURM_SUBMIT_",
        "SLURM_RESTART_COUNT=",
        "SLURM_CLUSTER_NAME=",
        "SLURM_TOPOLOGY_ADDR",
        "SLURMD_NODENAME=",
    };
    for (size_t at = env->count; at-- > 0;) {
        bool stale = false;
        for (size_t i = 0; i < COUNT_OF(prefixes) && env->items[at][0] == 'S'; i++)
            stale = stale || str_after(env->items[at], prefixes[i]);
        if (stale)
            strv_remove(env, at);
    }
}

static void set_number(struct strv *env, const char *name, int64_t value)
{
    env_set(env, name, "%" PRId64, value);
}

static void set_if(struct strv *env, const char *name, int64_t value)
{
    if (value)
        set_number(env, name, value);
}

static void set_text(struct strv *env, const char *name, const char *text)
{
    if (text)
        env_set(env, name, "%s", text);
}

/* One count for each node, with runs folded: 6(x3),2 */
static void set_counts(struct strv *env, const char *name, const allocation *shares, bool processes)
{
    AUTO(buf) struct buf text = { 0 };
    for (size_t at = 0, run; at < shares->count; at += run) {
        const struct share *first = &shares->items[at];
        for (run = 1; at + run < shares->count; run++)
            if (processes ? first[run].processes != first->processes
                          : first[run].cpus != first->cpus)
                break;
        buf_separate(&text, ",");
        buf_put_int(&text, processes ? first->processes : first->cpus);
        if (run > 1)
            buf_printf(&text, "(x%zu)", run);
    }
    set_text(env, name, text.data);
}

/* mpirun starts this many. A job that names no number of tasks has room for one on each CPU. */
static void set_task_slots(struct strv *env, const struct launch *launch)
{
    const struct request *request = &launch->request;
    AUTO(allocation) allocation shares = allocation_copy(&launch->attempt.shares);
    VEC_EACH(share, &shares)
        if (!request->processes && !request->processes_per_node)
            share->processes = MAX(share_usable_cpus(share) / (request->cpus_per_process ?: 1), 1);
    set_counts(env, "SLURM_TASKS_PER_NODE", &shares, true);
}

static void set_nodes(struct strv *env, const char *name, const allocation *shares)
{
    AUTO(buf) struct buf nodes = { 0 };
    allocation_put_nodes(&nodes, shares);
    set_text(env, name, nodes.data);
}

static void set_gpus(struct strv *env, const char *name, const struct share *share)
{
    AUTO(buf) struct buf list = { 0 };
    VEC_EACH(gpu, &share->gpus) {
        buf_separate(&list, ",");
        buf_put_int(&list, gpu->index);
    }
    set_text(env, name, list.data);
    env_unset(env, "SLURM_GPUS_ON_NODE");
    set_if(env, "SLURM_GPUS_ON_NODE", (int64_t)share->gpus.count);
}

static void describe_request(struct strv *env, const struct launch *launch)
{
    const struct request *request = &launch->request;
    const struct share *share = launch_share(launch);
    AUTO(json) json_t *data = json_loads(launch->program.dialect_data ?: "{}", 0, NULL);
    int64_t tasks = json_get_int(data, "ntasks");
    VEC_EACH(each, &launch->attempt.shares)
        tasks += request->processes || request->processes_per_node ? each->processes : 0;
    set_if(env, "SLURM_NTASKS", tasks);
    set_if(env, "SLURM_NPROCS", tasks);
    set_if(env, "SLURM_CPUS_PER_TASK", request->cpus_per_process);
    set_if(env, "SLURM_NTASKS_PER_NODE", request->processes_per_node);
    set_if(env, "SLURM_THREADS_PER_CORE", request->threads_per_core);
    set_if(env, "SLURM_NTASKS_PER_GPU", json_get_int(data, "ntasks-per-gpu"));
    set_if(env, "SLURM_NTASKS_PER_CORE", json_get_int(data, "ntasks-per-core"));
    set_if(env, "SLURM_CPUS_PER_GPU", json_get_int(data, "cpus-per-gpu"));
    if (json_has(data, "mem-per-gpu"))
        set_number(env, "SLURM_MEM_PER_GPU", json_get_int(data, "mem-per-gpu"));
    else if (request->memory_bytes || request->all_memory)
        set_number(env, "SLURM_MEM_PER_NODE", share->memory_bytes / MIB);
    else
        set_if(env, "SLURM_MEM_PER_CPU", share->memory_bytes / share_usable_cpus(share) / MIB);

    /* As they were typed. */
    static const char *const kept[][2] = {
        { "dependency", "SLURM_JOB_DEPENDENCY" },
        { "gpus", "SLURM_GPUS" },
        { "gpus-per-socket", "SLURM_GPUS_PER_SOCKET" },
        { "licenses", "SLURM_JOB_LICENSES" },
        { "ntasks-per-socket", "SLURM_NTASKS_PER_SOCKET" },
        { "tres-per-task", "SLURM_TRES_PER_TASK" },
        { "gpus-per-node", "SLURM_GPUS_PER_NODE" },
        { "gpus-per-task", "SLURM_GPUS_PER_TASK" },
        { "qos", "SLURM_JOB_QOS" },
        { "submit_dir", "SLURM_SUBMIT_DIR" },
    };
    set_text(env, "SLURM_JOB_QOS", "normal");
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        AUTO(free) char *text = json_dup_text(data, kept[i][0]);
        set_text(env, kept[i][1], text);
    }
    set_text(env, "SLURM_JOB_QOS", request->qos);
}

static void describe_array(struct strv *env, const struct launch *launch)
{
    const struct ranges *array = &launch->array;
    set_number(env, "SLURM_ARRAY_JOB_ID", launch->array_id);
    set_number(env, "SLURM_ARRAY_TASK_ID", launch->index);
    set_number(env, "SLURM_ARRAY_TASK_COUNT", ranges_size(array));
    set_number(env, "SLURM_ARRAY_TASK_MIN", ranges_at(array, 0));
    set_number(env, "SLURM_ARRAY_TASK_MAX", ranges_at(array, ranges_size(array) - 1));
    set_number(env, "SLURM_ARRAY_TASK_STEP", array->count == 1 ? array->items[0].step : 1);
}

void slurm_describe_allocation(struct strv *env, const struct launch *launch)
{
    const allocation *shares = &launch->attempt.shares;
    set_number(env, "SLURM_JOB_ID", launch->job);
    set_number(env, "SLURM_JOBID", launch->job);
    set_text(env, "SLURM_JOB_NAME", launch->request.name);
    set_text(env, "SLURM_JOB_PARTITION", launch->attempt.queue);
    set_text(env, "SLURM_JOB_ACCOUNT", launch->request.account);
    set_text(env, "SLURM_JOB_RESERVATION", launch->request.reservation);
    set_text(env, "SLURM_CLUSTER_NAME", launch->cluster);
    set_text(env, "SLURM_SUBMIT_HOST", launch->program.submit_host);
    set_nodes(env, "SLURM_JOB_NODELIST", shares);
    set_nodes(env, "SLURM_NODELIST", shares);
    set_number(env, "SLURM_JOB_NUM_NODES", (int64_t)shares->count);
    set_number(env, "SLURM_NNODES", (int64_t)shares->count);
    set_counts(env, "SLURM_JOB_CPUS_PER_NODE", shares, false);
    set_task_slots(env, launch);
    describe_request(env, launch);
}

void slurm_describe_job(struct strv *env, const struct launch *launch, int64_t uid, int64_t gid)
{
    const struct share *share = launch_share(launch);
    slurm_describe_allocation(env, launch);
    set_text(env, "SLURM_JOB_USER", launch->user);
    set_number(env, "SLURM_JOB_UID", uid);
    set_number(env, "SLURM_JOB_GID", gid);
    set_if(env, "SLURM_RESTART_COUNT", launch->attempt.number - 1);
    set_text(env, "SLURMD_NODENAME", share->node);
    set_text(env, "SLURM_TOPOLOGY_ADDR", share->node);
    set_text(env, "SLURM_TOPOLOGY_ADDR_PATTERN", "node");
    set_number(env, "SLURM_PRIO_PROCESS", 0);
    set_text(env, "HOSTNAME", share->node);
    set_text(env, "ENVIRONMENT", launch->payload.script ? "BATCH" : NULL);
    int64_t start_s = launch->attempt.started_ms / 1000, limit_s = launch->attempt.time_limit_s;
    set_number(env, "SLURM_JOB_START_TIME", start_s);
    set_if(env, "SLURM_JOB_END_TIME", limit_s == NONE ? 0 : start_s + limit_s);
    set_number(env, "SLURM_CPUS_ON_NODE", share->cpus);
    set_gpus(env, "SLURM_JOB_GPUS", share);
    set_number(env, "SLURM_NODEID", launch->position);
    set_number(env, "SLURM_PROCID", 0);
    set_number(env, "SLURM_LOCALID", 0);
    set_number(env, "SLURM_GTIDS", 0);
    if (launch->array_id)
        describe_array(env, launch);
}

char *slurm_limit_notice(const struct launch *launch, const char *outcome)
{
    bool timed_out = str_equal(outcome, OUTCOME_TIMEOUT);
    if (!timed_out && !str_equal(outcome, OUTCOME_OUT_OF_MEMORY))
        return NULL;
    return xasprintf("slurmstepd: error: *** JOB %" PRId64 " ON %s CANCELLED AT %s DUE TO %s ***\n",
                     launch->job, launch_share(launch)->node,
                     format_time(clock_wall_ms(), "%FT%T").text,
                     timed_out ? "TIME LIMIT" : "MEMORY LIMIT (oom-kill)");
}

void slurm_describe_task(struct strv *env, const struct step_member *member)
{
    const struct step *step = member->step;
    const struct share *share = &step->shares.items[member->position];
    AUTO(buf) struct buf ranks = { 0 };
    for (int64_t local = 0; local < share->processes; local++) {
        buf_separate(&ranks, ",");
        buf_put_int(&ranks, step_rank(step, member->position, local));
    }
    set_text(env, "SLURM_JOB_NAME", env_get(member->given, "SLURM_JOB_NAME"));
    set_number(env, "SLURM_STEP_ID", step->number);
    set_number(env, "SLURM_STEPID", step->number);
    set_nodes(env, "SLURM_STEP_NODELIST", &step->shares);
    set_number(env, "SLURM_STEP_NUM_NODES", (int64_t)step->shares.count);
    set_number(env, "SLURM_NNODES", (int64_t)step->shares.count);
    set_number(env, "SLURM_STEP_NUM_TASKS", step_processes(step));
    set_number(env, "SLURM_NTASKS", step_processes(step));
    set_number(env, "SLURM_NPROCS", step_processes(step));
    set_counts(env, "SLURM_STEP_TASKS_PER_NODE", &step->shares, true);
    set_counts(env, "SLURM_TASKS_PER_NODE", &step->shares, true);
    set_if(env, "SLURM_NTASKS_PER_NODE", member->request->processes_per_node);
    set_if(env, "SLURM_CPUS_PER_TASK", member->request->cpus_per_process);
    set_number(env, "SLURM_CPUS_ON_NODE", share->cpus);
    set_gpus(env, "SLURM_STEP_GPUS", share);
    set_number(env, "SLURM_NODEID", member->position);
    set_number(env, "SLURM_PROCID", step_rank(step, member->position, member->local));
    set_number(env, "SLURM_LOCALID", member->local);
    set_text(env, "SLURM_GTIDS", ranks.data);
    slurm_describe_binding(env, member);
    static const char *const preserved[] = { "SLURM_NNODES", "SLURM_NTASKS", "SLURM_NPROCS" };
    for (size_t i = 0; i < COUNT_OF(preserved) && env_get(env, SLURM_PRESERVE_VARIABLE); i++)
        set_text(env, preserved[i], env_get(member->given, preserved[i]));
    env_unset(env, SLURM_PRESERVE_VARIABLE);
}
