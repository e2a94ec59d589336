/* What squeue and scontrol can say of a job. */
#include <inttypes.h>

#include "base/hostlist.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/job_row.h"
#include "dialect/slurm/values.h"

#define ROW struct job_row

FIELD(ref)
{
    job_row_put_ref(out, row);
}

FIELD(indices)
{
    job_row_put_indices(out, row);
}

FIELD(nodes)
{
    if (row->step)
        allocation_put_nodes(out, &row->step->shares);
    else if (row->script)
        buf_puts(out, row->job.shares.items[0].node);
    else
        buf_puts(out, row->job.nodes ?: "");
}

FIELD(nodes_or_reason)
{
    enum job_state state = job_state_named(row->job.state);
    if (state == JOB_PENDING || state == JOB_FAILED || state == JOB_TIMEOUT)
        buf_printf(out, "(%s)", job_row_reason(row));
    else
        put_nodes(out, row);
}

FIELD(features)
{
    strv_join(out, &row->request.features, "&");
    if (!row->request.features.count)
        buf_puts(out, row->request.require ? job_row_kept(row, "constraint", "(null)") : "(null)");
}

FIELD(licenses)
{
    strv_join(out, &row->request.consumables, ",");
    buf_puts(out, row->request.consumables.count ? "" : "(null)");
}

FIELD(dependency)
{
    enum reason reason = reason_named(row->job.reason);
    if (row->request.after.count && reason >= REASON_HELD && reason <= REASON_DEPENDENCY_FAILED)
        slurm_put_dependency(out, &row->request,
                             reason == REASON_DEPENDENCY_FAILED ? "failed" : "unfulfilled");
    else
        buf_puts(out, "(null)");
}

static void put_host_list(struct buf *out, const char *list)
{
    AUTO(strv) struct strv names = { 0 };
    /* The controller has checked the list. */
    hostlist_expand(list ?: "", &names, &(struct error){ 0 });
    slurm_put_hosts(out, &names);
}

FIELD(required_nodes)
{
    put_host_list(out, row->request.required_nodes);
}

FIELD(excluded_nodes)
{
    put_host_list(out, row->request.excluded_nodes);
}

FIELD(host_lists)
{
    buf_puts(out, "ReqNodeList=");
    put_required_nodes(out, row);
    buf_puts(out, row->request.required_nodes ? " ExcNodeList=" : "(null) ExcNodeList=");
    put_excluded_nodes(out, row);
    buf_puts(out, row->request.excluded_nodes ? "" : "(null)");
}

static void put_gpus(struct buf *out, const struct job_row *row, int64_t milli)
{
    const char *type = row->request.gpu_type;
    if (milli)
        buf_printf(out, "gres:gpu:%s%s%s", type ?: "", type ? ":" : "", format_milli(milli).text);
    else
        buf_puts(out, "N/A");
}

/* A count of one that was left out when it was typed is left out here. */
FIELD(gpus_per_node)
{
    const char *typed = job_row_kept(row, "gres", ""), *type = row->request.gpu_type;
    AUTO(free) char *bare = xasprintf("gpu%s%s", type ? ":" : "", type ?: "");
    if (row->request.gpus_milli == WHOLE_GPU && str_equal(typed, bare))
        buf_printf(out, "gres:%s", bare);
    else
        put_gpus(out, row, row->request.gpus_milli);
}

FIELD(gpus_per_job)
{
    put_gpus(out, row, row->request.total_gpus * WHOLE_GPU);
}

FIELD(gpus_per_task)
{
    put_gpus(out, row, row->request.gpus_per_process * WHOLE_GPU);
}

static void put_per_gpu(struct buf *out, const struct job_row *row, const char *key)
{
    if (json_has(row->data, key))
        buf_printf(out, "gres:gpu:%" PRId64, json_get_int(row->data, key));
    else
        buf_puts(out, "N/A");
}

FIELD(cpus_per_gpu)
{
    put_per_gpu(out, row, "cpus-per-gpu");
}

FIELD(memory_per_gpu)
{
    put_per_gpu(out, row, "mem-per-gpu");
}

FIELD(tres)
{
    const struct job_view *job = &row->job;
    buf_printf(out, "cpu=%" PRId64 ",mem=%s,node=%" PRId64 ",billing=%" PRId64, job->cpus,
               job_row_format_size(row, job_row_memory_bytes(row)).text, job->node_count,
               job->cpus);
    slurm_put_gpu_tres(out, &job->shares, job->gpu_type, job->gpus_milli);
}

FIELD(node_range)
{
    buf_put_int(out, row->job.node_count);
    if (!row->job.nodes && row->request.max_nodes > row->job.node_count)
        buf_printf(out, "-%" PRId64, row->request.max_nodes);
}

FIELD(tasks)
{
    int64_t tasks = row->job.shares.count ? 0 : request_min_processes(&row->request);
    VEC_EACH(share, &row->job.shares)
        tasks += share->processes;
    buf_put_int(out, json_get_int(row->data, "ntasks") ?: tasks);
}

FIELD(mail_type)
{
    static const char *const events[][2] = { { "start", "BEGIN" },
                                             { "end", "END" },
                                             { "fail", "FAIL" } };
    const char *separator = "";
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        if (!strv_contains(&row->request.notify, events[i][0]))
            continue;
        buf_printf(out, "%s%s", separator, events[i][1]);
        separator = ",";
    }
}

static int64_t end_ms(const struct job_view *job)
{
    bool due = job->ended_ms == NONE && job->started_ms != NONE && job->time_limit_s != NONE;
    return due ? job->started_ms + job->time_limit_s * 1000 : job->ended_ms;
}

static int64_t elapsed_s(const struct job_row *row)
{
    int64_t before_s = row->step ? (row->step->started_ms - row->job.started_ms) / 1000 : 0;
    return MAX(row->job.elapsed_s - before_s, 0);
}

static int64_t time_left_s(const struct job_view *job)
{
    return job->time_limit_s == NONE ? NONE : MAX(job->time_limit_s - job->elapsed_s, 0);
}

static int64_t least_memory_bytes(const struct job_row *row)
{
    const struct job_view *job = &row->job;
    if (row->request.all_memory)
        return 0;
    return job->memory_per_cpu_bytes == NONE ? job->memory_bytes : job->memory_per_cpu_bytes;
}

/* 0 if it is held, and 1 if it is not ready to start or has started. */
static int64_t priority(const struct job_row *row)
{
    const json_t *standing =
        json_object_get(row->priorities, format_label("%" PRId64, row->job.id).text);
    if (row->job.held)
        return 0;
    return json_get_int(standing, "priority") ?: 1;
}

static int64_t eligible_ms(const struct job_row *row)
{
    return row->job.held ? NONE : MAX(row->job.submitted_ms, row->request.begin_ms);
}

static int64_t start_ms(const struct job_row *row)
{
    if (row->step)
        return row->step->started_ms;
    if (row->job.started_ms != NONE)
        return row->job.started_ms;
    return row->request.begin_ms ?: NONE;
}

static int64_t least_cpus(const struct request *request)
{
    int64_t for_tasks = (request->processes_per_node ?: 1) * (request->cpus_per_process ?: 1);
    return MAX(request->cpus, for_tasks);
}

static bool may_rerun(const struct request *request)
{
    return request->rerun_if_lost || request->retries || request->preemptible;
}

/* clang-format off */
TEXT_FIELD(account, row->job.account ?: "(null)")
TEXT_FIELD(brief_state, job_row_state(row, true))
TEXT_FIELD(cluster, row->cluster ?: "N/A")
TEXT_FIELD(command, row->job.script_path ?: "(null)")
TEXT_FIELD(comment, row->job.comment ?: "(null)")
TEXT_FIELD(elapsed, slurm_format_duration(elapsed_s(row)).text)
TEXT_FIELD(eligible, slurm_format_moment(eligible_ms(row), "Unknown").text)
TEXT_FIELD(end, slurm_format_moment(end_ms(&row->job), "N/A").text)
TEXT_FIELD(end_if_known, slurm_format_moment(end_ms(&row->job), "Unknown").text)
TEXT_FIELD(error, row->job.error ?: "")
TEXT_FIELD(exit, slurm_format_exit(row->job.exit_code, row->job.signal).text)
TEXT_FIELD(first_node, row->job.shares.count ? row->job.shares.items[0].node : "n/a")
TEXT_FIELD(folder, row->job.folder ?: "")
TEXT_FIELD(fraction, format_label("%.14f", (double)priority(row) / UINT32_MAX).text)
TEXT_FIELD(gid, slurm_group_id(row->job.user).text)
TEXT_FIELD(group, slurm_group_name(row->job.user).text)
TEXT_FIELD(input, job_row_kept(row, "input", "/dev/null"))
TEXT_FIELD(limit_clock, slurm_format_clock(row->job.time_limit_s).text)
TEXT_FIELD(mail_user, row->request.notify_to ?: row->job.user ?: "")
TEXT_FIELD(memory, job_row_format_size(row, least_memory_bytes(row)).text)
TEXT_FIELD(memory_kind, row->job.memory_per_cpu_bytes == NONE ? "Node" : "CPU")
TEXT_FIELD(name, job_row_name(row))
TEXT_FIELD(output, row->job.output ?: "")
TEXT_FIELD(qos, job_row_qos(row))
TEXT_FIELD(queue, row->job.queue ?: "")
TEXT_FIELD(reason, job_row_reason(row))
TEXT_FIELD(reservation, row->request.reservation ?: "(null)")
TEXT_FIELD(run_clock, slurm_format_clock(elapsed_s(row)).text)
TEXT_FIELD(sharing, row->request.exclusive ? "NO" : "OK")
TEXT_FIELD(start, slurm_format_moment(start_ms(row), "N/A").text)
TEXT_FIELD(start_if_known, slurm_format_moment(start_ms(row), "Unknown").text)
TEXT_FIELD(state, job_row_state(row, false))
TEXT_FIELD(submitted, slurm_format_moment(row->job.submitted_ms, "").text)
TEXT_FIELD(disk, row->request.disk_bytes ? slurm_format_size(row->request.disk_bytes).text : "0")
TEXT_FIELD(time_left, slurm_format_duration(time_left_s(&row->job)).text)
TEXT_FIELD(time_limit, slurm_format_duration(row->job.time_limit_s).text)
TEXT_FIELD(uid, slurm_user_id(row->job.user).text)
TEXT_FIELD(user, row->job.user ?: "")
TEXT_FIELD(wckey, job_row_kept(row, "wckey", "(null)"))
NUMBER_FIELD(array_id, row->job.array_id == NONE ? row->job.id : row->job.array_id)
NUMBER_FIELD(batch, !row->job.idle)
NUMBER_FIELD(cpus, row->job.cpus)
NUMBER_FIELD(cpus_per_task, row->request.cpus_per_process ?: 1)
NUMBER_FIELD(id, row->job.id)
NUMBER_FIELD(least_cpus, least_cpus(&row->request))
NUMBER_FIELD(nice, row->request.nice)
NUMBER_FIELD(node_count, row->step ? (int64_t)row->step->shares.count : row->job.node_count)
NUMBER_FIELD(priority, priority(row))
NUMBER_FIELD(requeue, may_rerun(&row->request))
NUMBER_FIELD(restarts, MAX(row->job.attempts - (row->job.started_ms != NONE), 0))
NUMBER_FIELD(state_order, job_state_named(row->job.state))
NUMBER_FIELD(status, row->job.signal > 0 ? row->job.signal : MAX(row->job.exit_code, 0) * 256)
NUMBER_FIELD(tasks_per_node, row->request.processes_per_node)
NUMBER_FIELD(throttle, row->request.array_limit)

#define NEEDS_DATA "request,dialect_data"
#define NEEDS_ELIGIBLE "request,held,submitted_ms"
#define NEEDS_MEMORY "request,memory_bytes,memory_per_cpu_bytes"
#define NEEDS_END "started_ms,ended_ms,time_limit_s"

const struct field slurm_job_fields[] = {
    { "Account",         'a', "ACCOUNT",           put_account,         "account" },
    { "ArrayJobID",      'F', "ARRAY_JOB_ID",      put_array_id,        "id,array_id" },
    { "ArrayTaskID",     'K', "ARRAY_TASK_ID",     put_indices,         NEEDS_REF },
    { "BatchFlag",       0,   "BATCH_FLAG",        put_batch,           "idle" },
    { "BatchHost",       'B', "EXEC_HOST",         put_first_node,      "allocation" },
    { "Cluster",         0,   "CLUSTER",           put_cluster },
    { "Command",         'o', "COMMAND",           put_command,         "script_path" },
    { "Comment",         'k', "COMMENT",           put_comment,         "comment" },
    { "cpus-per-task",   0,   "CPUS_PER_TASK",     put_cpus_per_task,   "request" },
    { "cpus-per-tres",   0,   "CPUS_PER_TRES",     put_cpus_per_gpu,    "dialect_data" },
    { "Dependency",      'E', "DEPENDENCY",        put_dependency,      "request,reason" },
    { "EligibleTime",    0,   "ELIGIBLE_TIME",     put_eligible,        NEEDS_ELIGIBLE },
    { "EndTime",         'e', "END_TIME",          put_end,             NEEDS_END },
    { "ExcNodes",        'x', "EXC_NODES",         put_excluded_nodes,  "request" },
    { "exit_code",       0,   "EXIT_CODE",         put_status,          "exit_code,signal" },
    { "Feature",         'f', "FEATURES",          put_features,        NEEDS_DATA },
    { "Gres",            0,   "TRES_PER_NODE",     put_gpus_per_node,   NEEDS_DATA },
    { "GroupID",         'G', "GROUP",             put_gid,             "user" },
    { "GroupName",       'g', "GROUP",             put_group,           "user" },
    { "JobArrayID",      'i', "JOBID",             put_ref,             NEEDS_REF },
    { "JobID",           'A', "JOBID",             put_id,              "id" },
    { "Licenses",        'W', "LICENSES",          put_licenses,        "request" },
    { "mem-per-tres",    0,   "MEM_PER_TRES",      put_memory_per_gpu,  "dialect_data" },
    { "MinCpus",         'c', "MIN_CPUS",          put_least_cpus,      "request" },
    { "MinMemory",       'm', "MIN_MEMORY",        put_memory,          NEEDS_MEMORY },
    { "MinTmpDisk",      'd', "MIN_TMP_DISK",      put_disk,            "request" },
    { "Name",            'j', "NAME",              put_name,            "name" },
    { "Nice",            'y', "NICE",              put_nice,            "request" },
    { "NodeList",        'N', "NODELIST",          put_nodes,           "nodes" },
    { "NTPerNode",       0,   "NTASKS_PER_NODE",   put_tasks_per_node,  "request" },
    { "NumCPUs",         'C', "CPUS",              put_cpus,            "cpus" },
    { "NumNodes",        'D', "NODES",             put_node_count,      "node_count" },
    { "NumTasks",        0,   "TASKS",             put_tasks,           "allocation," NEEDS_DATA },
    { "OverSubscribe",   'h', "OVER_SUBSCRIBE",    put_sharing,         "request" },
    { "Partition",       'P', "PARTITION",         put_queue,           "queue" },
    { "Priority",        'p', "PRIORITY",          put_fraction,        "id,held" },
    { "PriorityLong",    'Q', "PRIORITY",          put_priority,        "id,held" },
    { "QOS",             'q', "QOS",               put_qos,             "qos,dialect_data" },
    { "Reason",          'r', "REASON",            put_reason,          NEEDS_REASON },
    { "ReasonList",      'R', "NODELIST(REASON)",  put_nodes_or_reason, NEEDS_REASON ",nodes" },
    { "ReqNodes",        'n', "REQ_NODES",         put_required_nodes,  "request" },
    { "Requeue",         0,   "REQUEUE",           put_requeue,         "request" },
    { "Reservation",     'v', "RESERVATION",       put_reservation,     "request" },
    { "RestartCnt",      0,   "RESTART_COUNT",     put_restarts,        "attempts,started_ms" },
    { "StartTime",       'S', "START_TIME",        put_start,           "request,started_ms" },
    { "State",           'T', "STATE",             put_state,           NEEDS_STATE },
    { "StateCompact",    't', "ST",                put_brief_state,     NEEDS_STATE },
    { "STDERR",          0,   "STDERR",            put_error,           "error" },
    { "STDIN",           0,   "STDIN",             put_input,           "dialect_data" },
    { "STDOUT",          0,   "STDOUT",            put_output,          "output" },
    { "StepID",          0,   "STEPID",            put_ref,             NEEDS_REF },
    { "StepName",        0,   "NAME",              put_name,            "name" },
    { "SubmitTime",      'V', "SUBMIT_TIME",       put_submitted,       "submitted_ms" },
    { "TimeLeft",        'L', "TIME_LEFT",         put_time_left,       "time_limit_s,elapsed_s" },
    { "TimeLimit",       'l', "TIME_LIMIT",        put_time_limit,      "time_limit_s" },
    { "TimeUsed",        'M', "TIME",              put_elapsed,         "elapsed_s,started_ms" },
    { "tres",            0,   "TRES_ALLOC",        put_tres,            NEEDS_TRES },
    { "tres-alloc",      0,   "TRES_ALLOC",        put_tres,            NEEDS_TRES },
    { "tres-per-job",    0,   "TRES_PER_JOB",      put_gpus_per_job,    "request" },
    { "tres-per-node",   'b', "TRES_PER_NODE",     put_gpus_per_node,   NEEDS_DATA },
    { "tres-per-task",   0,   "TRES_PER_TASK",     put_gpus_per_task,   "request" },
    { "UserID",          'U', "UID",               put_uid,             "user" },
    { "UserName",        'u', "USER",              put_user,            "user" },
    { "WCKey",           'w', "WCKEY",             put_wckey,           "dialect_data" },
    { "WorkDir",         'Z', "WORK_DIR",          put_folder,          "folder" },

    /* What berth has no notion of, as Slurm shows it when it is not set. */
    { "AllocNodes",      0,   "ALLOC_NODES",       NULL, "N/A" },
    { "Contiguous",      'O', "CONTIGUOUS",        NULL, "0" },
    { "Cores",           'I', "CORES_PER_SOCKET",  NULL, "*" },
    { "CoreSpec",        'X', "CORE_SPEC",         NULL, "N/A" },
    { "Deadline",        0,   "DEADLINE",          NULL, "N/A" },
    { "HetJobID",        0,   "HET_JOB_ID",        NULL, "N/A" },
    { "HetJobOffset",    0,   "HET_JOB_OFFSET",    NULL, "N/A" },
    { "Network",         0,   "NETWORK",           NULL, "(null)" },
    { "PreemptTime",     0,   "PREEMPT_TIME",      NULL, "N/A" },
    { "SchedNodes",      'Y', "SCHEDNODES",        NULL, "(null)" },
    { "SCT",             'z', "S:C:T",             NULL, "*:*:*" },
    { "Sockets",         'H', "SOCKETS_PER_NODE",  NULL, "*" },
    { "Threads",         'J', "THREADS_PER_CORE",  NULL, "*" },
    { "tres-per-socket", 0,   "TRES_PER_SOCKET",   NULL, "N/A" },

    /* For scontrol's records, and for sorting. No list of names can hold a comma. */
    { ",end",        .put = put_end_if_known },
    { ",exit",       .put = put_exit },
    { ",host-lists", .put = put_host_lists },
    { ",limit",      .put = put_limit_clock },
    { ",mail-type",  .put = put_mail_type },
    { ",mail-user",  .put = put_mail_user },
    { ",memory",     .put = put_memory_kind },
    { ",nodes",      .put = put_node_range },
    { ",run",        .put = put_run_clock },
    { ",start",      .put = put_start_if_known },
    { ",state",      .put = put_state_order, .data = "state" },
    { ",throttle",   .put = put_throttle },
    { 0 },
};
/* clang-format on */
