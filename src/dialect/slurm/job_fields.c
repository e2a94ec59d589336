#include "dialect/slurm/job_fields.h"

#include <inttypes.h>
#include <pwd.h>

#include "dialect/slurm/values.h"

#define FIELD(name) static void put_##name(struct buf *out, const struct job_view *job)
#define TEXT_FIELD(name, text)                                                                     \
    FIELD(name)                                                                                    \
    {                                                                                              \
        buf_puts(out, text);                                                                       \
    }
#define NUMBER_FIELD(name, number)                                                                 \
    FIELD(name)                                                                                    \
    {                                                                                              \
        buf_put_int(out, number);                                                                  \
    }

FIELD(indices)
{
    if (!job->indices.count)
        return buf_puts(out, "N/A");
    ranges_format(out, &job->indices);
    if (job->tasks > 1 && job->array_limit != NONE)
        buf_printf(out, "%%%" PRId64, job->array_limit);
}

FIELD(ref)
{
    buf_put_int(out, job->array_id == NONE ? job->id : job->array_id);
    if (job->array_id == NONE)
        return;
    buf_puts(out, job->tasks > 1 ? "_[" : "_");
    put_indices(out, job);
    buf_puts(out, job->tasks > 1 ? "]" : "");
}

FIELD(nodes_or_reason)
{
    enum job_state state = job_state_named(job->state);
    if (state == JOB_PENDING || state == JOB_FAILED || state == JOB_TIMEOUT)
        buf_printf(out, "(%s)", slurm_reason(job));
    else
        buf_puts(out, job->nodes ?: "");
}

FIELD(first_node)
{
    buf_puts(out, job->shares.count ? job->shares.items[0].node : "n/a");
}

FIELD(uid)
{
    const struct passwd *account = getpwnam(job->user ?: "");
    buf_puts(out, account ? format_label("%u", account->pw_uid).text : "N/A");
}

static bool put_typed(struct buf *out, const struct job_view *job, const char *key)
{
    AUTO(json) json_t *data = json_loads(job->dialect_data ?: "{}", 0, NULL);
    return json_read_text(json_object_get(data, key), out);
}

FIELD(features)
{
    if (put_typed(out, job, "constraint"))
        return;
    strv_join(out, &job->features, "&");
    buf_puts(out, job->features.count ? "" : "(null)");
}

FIELD(qos)
{
    buf_puts(out, put_typed(out, job, "qos") ? "" : "normal");
}

FIELD(dependency)
{
    buf_puts(out, put_typed(out, job, "dependency") ? "" : "(null)");
}

FIELD(gres)
{
    if (!job->gpus_milli)
        return buf_puts(out, "N/A");
    buf_printf(out, "gres:gpu:%s%s%s", job->gpu_type ?: "", job->gpu_type ? ":" : "",
               format_milli(job->gpus_milli / MAX(job->node_count, 1)).text);
}

static int64_t end_ms(const struct job_view *job)
{
    bool due = job->ended_ms == NONE && job->started_ms != NONE && job->time_limit_s != NONE;
    return due ? job->started_ms + job->time_limit_s * 1000 : job->ended_ms;
}

static int64_t time_left_s(const struct job_view *job)
{
    return job->time_limit_s == NONE ? NONE : MAX(job->time_limit_s - job->elapsed_s, 0);
}

/* clang-format off */
TEXT_FIELD(account, job->account ?: "(null)")
TEXT_FIELD(brief_state, slurm_state_name(job, true))
TEXT_FIELD(command, job->script_path ?: "(null)")
TEXT_FIELD(comment, job->comment ?: "(null)")
TEXT_FIELD(elapsed, slurm_format_duration(job->elapsed_s).text)
TEXT_FIELD(end, slurm_format_moment(end_ms(job)).text)
TEXT_FIELD(folder, job->folder ?: "")
TEXT_FIELD(memory, slurm_format_size(job->memory_per_cpu_bytes == NONE ? job->memory_bytes
                                                                       : job->memory_per_cpu_bytes).text)
TEXT_FIELD(name, job->name ?: "")
TEXT_FIELD(nodes, job->nodes ?: "")
TEXT_FIELD(queue, job->queue ?: "")
TEXT_FIELD(reason, slurm_reason(job))
TEXT_FIELD(start, slurm_format_moment(job->started_ms).text)
TEXT_FIELD(state, slurm_state_name(job, false))
TEXT_FIELD(submitted, slurm_format_moment(job->submitted_ms).text)
TEXT_FIELD(time_left, slurm_format_duration(time_left_s(job)).text)
TEXT_FIELD(time_limit, slurm_format_duration(job->time_limit_s).text)
TEXT_FIELD(user, job->user ?: "")
NUMBER_FIELD(array_id, job->array_id == NONE ? job->id : job->array_id)
NUMBER_FIELD(cpus, job->cpus)
NUMBER_FIELD(id, job->id)
NUMBER_FIELD(node_count, job->node_count)

static const struct job_field fields[] = {
    { 'A', "JOBID",            "id",                                    put_id },
    { 'a', "ACCOUNT",          "account",                               put_account },
    { 'B', "EXEC_HOST",        "allocation",                            put_first_node },
    { 'b', "TRES_PER_NODE",    "gpus,gpu_type,node_count",              put_gres },
    { 'C', "CPUS",             "cpus",                                  put_cpus },
    { 'D', "NODES",            "node_count",                            put_node_count },
    { 'E', "DEPENDENCY",       "dialect_data",                          put_dependency },
    { 'e', "END_TIME",         "started_ms,ended_ms,time_limit_s",      put_end },
    { 'F', "ARRAY_JOB_ID",     "id,array_id",                           put_array_id },
    { 'f', "FEATURES",         "features,dialect_data",                 put_features },
    { 'i', "JOBID",            "id,array_id,indices,tasks,array_limit", put_ref },
    { 'j', "NAME",             "name",                                  put_name },
    { 'K', "ARRAY_TASK_ID",    "indices,tasks,array_limit",             put_indices },
    { 'k', "COMMENT",          "comment",                               put_comment },
    { 'L', "TIME_LEFT",        "time_limit_s,elapsed_s",                put_time_left },
    { 'l', "TIME_LIMIT",       "time_limit_s",                          put_time_limit },
    { 'M', "TIME",             "elapsed_s",                             put_elapsed },
    { 'm', "MIN_MEMORY",       "memory_bytes,memory_per_cpu_bytes",     put_memory },
    { 'N', "NODELIST",         "nodes",                                 put_nodes },
    { 'o', "COMMAND",          "script_path",                           put_command },
    { 'P', "PARTITION",        "queue",                                 put_queue },
    { 'q', "QOS",              "dialect_data",                          put_qos },
    { 'R', "NODELIST(REASON)", "state,reason,nodes",                    put_nodes_or_reason },
    { 'r', "REASON",           "state,reason",                          put_reason },
    { 'S', "START_TIME",       "started_ms",                            put_start },
    { 'T', "STATE",            "state",                                 put_state },
    { 't', "ST",               "state",                                 put_brief_state },
    { 'U', "UID",              "user",                                  put_uid },
    { 'u', "USER",             "user",                                  put_user },
    { 'V', "SUBMIT_TIME",      "submitted_ms",                          put_submitted },
    { 'Z', "WORK_DIR",         "folder",                                put_folder },
};
/* clang-format on */

const struct job_field *job_field_find(char letter)
{
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (fields[i].letter == letter)
            return &fields[i];
    return NULL;
}
