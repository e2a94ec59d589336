#include "dialect/slurm/launch.h"

#include <inttypes.h>

void slurm_forget_job(struct strv *env)
{
    static const char *const prefixes[] = {
        "SLURM_JOB",           "SLURM_ARRAY_",     "SLURM_STEP",     "SLURM_NODE",
        "SLURM_NNODES=",       "SLURM_NTASKS",     "SLURM_NPROCS=",  "SLURM_TASK",
        "SLURM_CPUS_",         "SLURM_GPUS",       "SLURM_MEM_PER_", "SLURM_PROCID=",
        "SLURM_LOCALID=",      "SLURM_GTIDS=",     "SLURM_SUBMIT_",  "SLURM_RESTART_COUNT=",
        "SLURM_CLUSTER_NAME=", "SLURMD_NODENAME=",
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

static void describe_nodes(struct strv *env, const allocation *shares)
{
    AUTO(buf) struct buf nodes = { 0 };
    allocation_put_nodes(&nodes, shares);
    set_text(env, "SLURM_JOB_NODELIST", nodes.data);
    set_text(env, "SLURM_NODELIST", nodes.data);
    set_text(env, "SLURMD_NODENAME", shares->items[0].node);
    set_number(env, "SLURM_JOB_NUM_NODES", (int64_t)shares->count);
    set_number(env, "SLURM_NNODES", (int64_t)shares->count);
    set_counts(env, "SLURM_JOB_CPUS_PER_NODE", shares, false);
    set_counts(env, "SLURM_TASKS_PER_NODE", shares, true);
    set_number(env, "SLURM_CPUS_ON_NODE", shares->items[0].cpus);
    set_number(env, "SLURM_NODEID", 0);
    set_number(env, "SLURM_PROCID", 0);
    set_number(env, "SLURM_LOCALID", 0);
}

static void describe_request(struct strv *env, const struct launch *launch)
{
    const struct request *request = &launch->request;
    const struct share *first = launch->attempt.shares.items;
    int64_t tasks = 0;
    VEC_EACH(share, &launch->attempt.shares)
        tasks += request->processes || request->processes_per_node ? share->processes : 0;
    set_if(env, "SLURM_NTASKS", tasks);
    set_if(env, "SLURM_NPROCS", tasks);
    set_if(env, "SLURM_CPUS_PER_TASK", request->cpus_per_process);
    set_if(env, "SLURM_NTASKS_PER_NODE", request->processes_per_node);
    if (request->memory_bytes || request->all_memory)
        set_number(env, "SLURM_MEM_PER_NODE", first->memory_bytes / MIB);
    else
        set_number(env, "SLURM_MEM_PER_CPU", first->memory_bytes / MAX(first->cpus, 1) / MIB);
    set_if(env, "SLURM_GPUS_ON_NODE", (int64_t)first->gpus.count);
    set_text(env, "SLURM_JOB_GPUS",
             first->gpus.count ? env_get(env, "CUDA_VISIBLE_DEVICES") : NULL);

    /* As they were typed. */
    static const char *const kept[][2] = {
        { "gpus", "SLURM_GPUS" },
        { "gpus-per-node", "SLURM_GPUS_PER_NODE" },
        { "gpus-per-task", "SLURM_GPUS_PER_TASK" },
        { "qos", "SLURM_JOB_QOS" },
        { "submit_dir", "SLURM_SUBMIT_DIR" },
    };
    AUTO(json) json_t *data = json_loads(launch->program.dialect_data ?: "{}", 0, NULL);
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        AUTO(free) char *text = json_dup_text(data, kept[i][0]);
        set_text(env, kept[i][1], text);
    }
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

void slurm_describe_job(struct strv *env, const struct launch *launch, int64_t uid, int64_t gid)
{
    set_number(env, "SLURM_JOB_ID", launch->job);
    set_number(env, "SLURM_JOBID", launch->job);
    set_text(env, "SLURM_JOB_NAME", launch->request.name);
    set_text(env, "SLURM_JOB_PARTITION", launch->attempt.queue);
    set_text(env, "SLURM_JOB_ACCOUNT", launch->request.account);
    set_text(env, "SLURM_JOB_USER", launch->user);
    set_number(env, "SLURM_JOB_UID", uid);
    set_number(env, "SLURM_JOB_GID", gid);
    set_text(env, "SLURM_CLUSTER_NAME", launch->cluster);
    set_text(env, "SLURM_SUBMIT_HOST", launch->program.submit_host);
    set_if(env, "SLURM_RESTART_COUNT", launch->attempt.number - 1);
    describe_nodes(env, &launch->attempt.shares);
    describe_request(env, launch);
    if (launch->array_id)
        describe_array(env, launch);
}
