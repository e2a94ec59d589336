/* What squeue and scontrol can say of a job. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/hostlist.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/reports/figures.h"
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

FIELD(signal)
{
    if (!str_equal(job_row_reason(row), "RaisedSignal"))
        return;
    size_t start = out->length;
    buf_printf(out, "RaisedSignal:%" PRId64 "(%s)", row->job.signal,
               strsignal((int)row->job.signal));
    /* Blanks part the values of a record. */
    for (char *blank = out->data + start; (blank = strchr(blank, ' '));)
        *blank = '_';
}

FIELD(reason)
{
    size_t start = out->length;
    put_signal(out, row);
    if (out->length == start)
        buf_puts(out, job_row_reason(row));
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
    if (state != JOB_PENDING && state != JOB_FAILED && state != JOB_TIMEOUT)
        return put_nodes(out, row);
    buf_putc(out, '(');
    put_reason(out, row);
    buf_putc(out, ')');
}

FIELD(features)
{
    job_row_put_features(out, row);
}

FIELD(licenses)
{
    strv_join(out, &row->request.consumables, ",");
}

FIELD(licenses_held)
{
    if (job_state_holds_resources(job_state_named(row->job.state)))
        put_licenses(out, row);
}

FIELD(dependency)
{
    enum reason reason = reason_named(row->job.reason);
    if (row->request.after.count && reason >= REASON_HELD && reason <= REASON_DEPENDENCY_FAILED)
        slurm_put_dependency(out, &row->request,
                             reason == REASON_DEPENDENCY_FAILED ? "failed" : "unfulfilled");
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
    put_host_list(out, row->request.required_nodes ?: job_row_kept(row, "nodelist", NULL));
}

FIELD(excluded_nodes)
{
    put_host_list(out, row->request.excluded_nodes);
}

static void put_gpus(struct buf *out, const struct job_row *row, int64_t milli)
{
    const char *type = row->request.gpu_type;
    if (milli)
        buf_printf(out, "gres/gpu:%s%s%s", type ?: "", type ? ":" : "", format_milli(milli).text);
}

/* A count of one that was left out when it was typed is left out here. */
FIELD(gpus_per_node)
{
    const char *typed = job_row_kept(row, "gres", ""), *type = row->request.gpu_type;
    AUTO(free) char *bare = xasprintf("gpu%s%s", type ? ":" : "", type ?: "");
    if (row->request.gpus_milli == WHOLE_GPU && str_equal(typed, bare))
        buf_printf(out, "gres/%s", bare);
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

FIELD(tres_per_task)
{
    const struct request *request = &row->request;
    const char *type = request->gpu_type;
    bool has_cpus = request->cpus_per_process && !json_has(row->data, "cpus-per-gpu");
    if (has_cpus)
        buf_printf(out, "cpu=%" PRId64, request->cpus_per_process);
    if (request->gpus_per_process)
        buf_printf(out, "%sgres/gpu%s%s=%" PRId64, has_cpus ? "," : "", type ? ":" : "", type ?: "",
                   request->gpus_per_process);
}

FIELD(binding)
{
    if (json_get_string(row->data, "gpu-bind"))
        buf_printf(out, "gres/gpu:%s", json_get_string(row->data, "gpu-bind"));
    else if (row->request.gpus_per_process)
        buf_printf(out, "gres/gpu:per_task:%" PRId64, row->request.gpus_per_process);
}

FIELD(threads)
{
    if (row->request.threads_per_core)
        buf_put_int(out, row->request.threads_per_core);
}

FIELD(shape)
{
    buf_puts(out, row->request.threads_per_core ? "*:*:" : "*:*:*");
    put_threads(out, row);
}

static void put_per_gpu(struct buf *out, const struct job_row *row, const char *key)
{
    if (json_has(row->data, key))
        buf_printf(out, "gres/gpu:%" PRId64, json_get_int(row->data, key));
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

FIELD(tres_held)
{
    if (row->job.shares.count)
        put_tres(out, row);
}

FIELD(node_range)
{
    buf_put_int(out, row->job.node_count);
    if (!row->job.nodes && row->request.max_nodes > row->job.node_count)
        buf_printf(out, "-%" PRId64, row->request.max_nodes);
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

static int64_t least_cpus(const struct request *request)
{
    int64_t for_tasks = (request->processes_per_node ?: 1) * (request->cpus_per_process ?: 1);
    return MAX(request->cpus, for_tasks);
}

static int64_t cpus_per_task(const struct job_row *row)
{
    int64_t for_gpus = row->request.gpus_per_process * json_get_int(row->data, "cpus-per-gpu");
    return row->request.cpus_per_process ?: for_gpus ?: 1;
}

static bool may_rerun(const struct request *request)
{
    return request->rerun_if_lost || request->retries || request->preemptible;
}

static int64_t pending_s(const struct job_view *job)
{
    int64_t until_ms = job->started_ms != NONE ? job->started_ms : job->ended_ms;
    return MAX((until_ms == NONE ? clock_wall_ms() : until_ms) - job->submitted_ms, 0) / 1000;
}

static int64_t most_nodes(const struct job_row *row)
{
    return row->job.nodes ? row->job.node_count : MAX(row->job.node_count, row->request.max_nodes);
}

static struct label sluid(const struct job_row *row)
{
    return slurm_format_sluid(slurm_unique_id(row->job.id, job_row_restarts(row)));
}

/* A step's own is not kept. */
static int64_t time_limit_s(const struct job_row *row)
{
    return job_row_is_part(row) ? NONE : row->job.time_limit_s;
}

/* A time, which is empty if it is not known. */
#define MOMENT_FIELD(name, time_ms) TEXT_FIELD(name, slurm_format_moment(time_ms, "").text)

/* clang-format off */
MOMENT_FIELD(considered, job_row_considered_ms(row))
MOMENT_FIELD(eligible, job_row_eligible_ms(row))
MOMENT_FIELD(end, job_row_expected_end_ms(row))
MOMENT_FIELD(start, job_row_expected_start_ms(row))
MOMENT_FIELD(submitted, row->job.submitted_ms)
MOMENT_FIELD(suspended, job_row_suspended_ms(row))
TEXT_FIELD(account, row->job.account ?: "(null)")
TEXT_FIELD(brief_state, job_row_state(row, true))
TEXT_FIELD(cluster, row->cluster ?: "N/A")
TEXT_FIELD(command, row->job.script_path ?: "(null)")
TEXT_FIELD(comment, row->job.comment ?: "(null)")
TEXT_FIELD(derived_exit, slurm_format_exit(job_row_derived_exit(row)).text)
TEXT_FIELD(disk, row->request.disk_bytes ? slurm_format_size(row->request.disk_bytes).text : "0")
TEXT_FIELD(elapsed, slurm_format_duration(job_row_elapsed_s(row)).text)
TEXT_FIELD(error, row->job.error ?: "")
TEXT_FIELD(exclusive, row->request.exclusive ? "NODE" : "NO")
TEXT_FIELD(exit, job_row_format_exit(row).text)
TEXT_FIELD(first_node, row->job.shares.count ? row->job.shares.items[0].node : "")
TEXT_FIELD(deadline,
           slurm_format_moment(json_get_int(row->data, "deadline") * 1000 ?: NONE, "N/A").text)
TEXT_FIELD(folder, row->job.folder ?: "")
TEXT_FIELD(fraction, format_label("%.14f", (double)job_row_priority(row) / UINT32_MAX).text)
TEXT_FIELD(gid, slurm_group_id(row->job.user).text)
TEXT_FIELD(group, slurm_group_name(row->job.user).text)
TEXT_FIELD(image, row->job.image ?: "(null)")
TEXT_FIELD(input, job_row_kept(row, "input", "/dev/null"))
TEXT_FIELD(limit_clock, slurm_format_clock(row->job.time_limit_s).text)
TEXT_FIELD(mail_user, row->request.notify_to ?: job_row_kept(row, "mail-user", row->job.user ?: ""))
TEXT_FIELD(memory, job_row_format_size(row, least_memory_bytes(row)).text)
TEXT_FIELD(memory_kind, row->job.memory_per_cpu_bytes == NONE ? "Node" : "CPU")
TEXT_FIELD(name, job_row_name(row))
TEXT_FIELD(output, row->job.output ?: "")
TEXT_FIELD(preference, job_row_kept(row, "prefer", ""))
TEXT_FIELD(qos, job_row_qos(row))
TEXT_FIELD(queue, row->job.queue ?: "")
TEXT_FIELD(reservation, row->request.reservation ?: "(null)")
TEXT_FIELD(run_clock, slurm_format_clock(job_row_elapsed_s(row)).text)
TEXT_FIELD(sluid, sluid(row).text)
TEXT_FIELD(state, job_row_state(row, false))
TEXT_FIELD(submit_host, row->job.submit_host ?: "N/A")
TEXT_FIELD(cron, job_row_kept(row, SLURM_CRON, ""))
TEXT_FIELD(is_cron, json_has(row->data, SLURM_CRON) ? "Yes" : "No")
TEXT_FIELD(submit_line, job_row_kept(row, SLURM_SUBMIT_LINE, ""))
TEXT_FIELD(time_left, slurm_format_duration(time_left_s(&row->job)).text)
TEXT_FIELD(time_limit, slurm_format_duration(time_limit_s(row)).text)
TEXT_FIELD(uid, slurm_user_id(row->job.user).text)
TEXT_FIELD(user, row->job.user ?: "")
TEXT_FIELD(wckey, job_row_kept(row, "wckey", ""))
NUMBER_FIELD(array_id, row->job.array_id == NONE ? row->job.id : row->job.array_id)
NUMBER_FIELD(association, job_row_association_id(row))
NUMBER_FIELD(batch, !row->job.idle)
NUMBER_FIELD(before_pause, row->job.paused ? row->job.elapsed_s : 0)
NUMBER_FIELD(cpus, job_row_is_part(row) ? job_row_cpus(row) : row->job.cpus)
NUMBER_FIELD(cpus_per_task, cpus_per_task(row))
NUMBER_FIELD(id, row->job.id)
NUMBER_FIELD(least_cpus, least_cpus(&row->request))
NUMBER_FIELD(most_nodes, most_nodes(row))
NUMBER_FIELD(nice, row->request.nice)
NUMBER_FIELD(node_count,
             job_row_is_part(row) ? (int64_t)job_row_shares(row).count : row->job.node_count)
NUMBER_FIELD(pending, pending_s(&row->job))
NUMBER_FIELD(priority, job_row_priority(row))
NUMBER_FIELD(requeue, may_rerun(&row->request))
NUMBER_FIELD(restarts, job_row_restarts(row))
NUMBER_FIELD(state_order, job_state_named(row->job.state))
NUMBER_FIELD(tasks, job_row_tasks(row))
NUMBER_FIELD(tasks_per_node, row->request.processes_per_node)
NUMBER_FIELD(throttle, row->request.array_limit)

#define NEEDS_DATA "request,dialect_data"
#define NEEDS_ELIGIBLE "request,held,reason,submitted_ms,started_ms"
#define NEEDS_EXIT "exit_code,signal,state,outcome"
#define NEEDS_MEMORY "request,memory_bytes,memory_per_cpu_bytes"
#define NEEDS_TIMES "request,held,submitted_ms,started_ms,ended_ms,time_limit_s,paused_s"
#define NEEDS_RESTARTS "id,attempts,started_ms"
#define OR_NULL .unset = "(null)"
#define OR_NA .unset = "N/A"

const struct field slurm_job_fields[] = {
    { "Account",         'a', "ACCOUNT",           put_account,         "account" },
    { "AccrueTime",      0,   "ACCRUE_TIME",       put_eligible,        NEEDS_ELIGIBLE, OR_NA },
    { "AllocNodes",      0,   "ALLOC_NODES",       put_submit_host,     "submit_host" },
    { "ArrayJobID",      'F', "ARRAY_JOB_ID",      put_array_id,        "id,array_id" },
    { "ArrayTaskID",     'K', "ARRAY_TASK_ID",     put_indices,         NEEDS_REF },
    { "AssocID",         0,   "ASSOC_ID",          put_association,     "account,user" },
    { "BatchFlag",       0,   "BATCH_FLAG",        put_batch,           "idle" },
    { "BatchHost",       'B', "EXEC_HOST",         put_first_node, "allocation", .unset = "n/a" },
    { "Cluster",         0,   "CLUSTER",           put_cluster },
    { "Command",         'o', "COMMAND",           put_command,         "script_path" },
    { "Comment",         'k', "COMMENT",           put_comment,         "comment" },
    { "Container",       0,   "CONTAINER",         put_image,           "image" },
    { "cpus-per-task",   0,   "CPUS_PER_TASK",     put_cpus_per_task,   NEEDS_DATA },
    { "cpus-per-tres",   0,   "CPUS_PER_TRES",     put_cpus_per_gpu,    "dialect_data", OR_NA },
    { "Dependency",      'E', "DEPENDENCY",        put_dependency,      "request,reason", OR_NULL },
    { "DerivedEC",       0,   "DERIVED_EC",        put_derived_exit,    "attempts" },
    { "EligibleTime",    0,   "ELIGIBLE_TIME",     put_eligible,        NEEDS_ELIGIBLE, OR_NA },
    { "EndTime",         'e', "END_TIME",          put_end,             NEEDS_TIMES, OR_NA },
    { "Exclusive",       0,   "EXCLUSIVE",         put_exclusive,       "request" },
    { "ExcNodes",        'x', "EXC_NODES",         put_excluded_nodes,  "request" },
    { "exit_code",       0,   "EXIT_CODE",         put_exit,            NEEDS_EXIT },
    { "Feature",         'f', "FEATURES",          put_features,        NEEDS_DATA, OR_NULL },
    { "Gres",            0,   "TRES_PER_NODE",     put_gpus_per_node,   NEEDS_DATA, OR_NA },
    { "GroupID",         'G', "GROUP",             put_gid,             "user" },
    { "GroupName",       'g', "GROUP",             put_group,           "user" },
    { "JobArrayID",      'i', "JOBID",             put_ref,             NEEDS_REF },
    { "JobID",           'A', "JOBID",             put_id,              "id" },
    { "LastSchedEval",   0,   "LAST_SCHED_EVAL",   put_considered,      NEEDS_TIMES },
    { "Licenses",        'W', "LICENSES",          put_licenses,        "request", OR_NULL },
    { "LicensesAlloc",   0,   "LICENSES_ALLOC",    put_licenses_held,   "request,state", OR_NULL },
    { "MaxCPUs",         0,   "MAX_CPUS",          put_cpus,            "cpus" },
    { "MaxNodes",        0,   "MAX_NODES",         put_most_nodes,  "request,nodes,node_count" },
    { "mem-per-tres",    0,   "MEM_PER_TRES",      put_memory_per_gpu,  "dialect_data", OR_NA },
    { "MinCpus",         'c', "MIN_CPUS",          put_least_cpus,      "request" },
    { "MinMemory",       'm', "MIN_MEMORY",        put_memory,          NEEDS_MEMORY },
    { "MinTmpDisk",      'd', "MIN_TMP_DISK",      put_disk,            "request" },
    { "Name",            'j', "NAME",              put_name,            "name" },
    { "Nice",            'y', "NICE",              put_nice,            "request" },
    { "NodeList",        'N', "NODELIST",          put_nodes,           "nodes" },
    { "Nodes",           0,   "NODELIST",          put_nodes,           "nodes" },
    { "NTPerNode",       0,   "NTASKS_PER_NODE",   put_tasks_per_node,  "request" },
    { "NumCPUs",         'C', "CPUS",              put_cpus,            "cpus" },
    { "NumNodes",        'D', "NODES",             put_node_count,      "node_count" },
    { "NumTasks",        0,   "TASKS",             put_tasks,           "allocation," NEEDS_DATA },
    { "Partition",       'P', "PARTITION",         put_queue,           "queue" },
    { "PendingTime",     0,   "PENDING_TIME",      put_pending,         NEEDS_TIMES },
    { "Prefer",          0,   "PREFER",            put_preference,      "dialect_data", OR_NULL },
    { "Priority",        'p', "PRIORITY",          put_fraction,        "id,held" },
    { "PriorityLong",    'Q', "PRIORITY",          put_priority,        "id,held" },
    { "QOS",             'q', "QOS",               put_qos,             "qos,dialect_data" },
    { "Reason",          'r', "REASON",            put_reason,          NEEDS_REASON },
    { "ReasonList",      'R', "NODELIST(REASON)",  put_nodes_or_reason, NEEDS_REASON ",nodes" },
    { "ReqNodes",        'n', "REQ_NODES",         put_required_nodes,  "request,dialect_data" },
    { "Requeue",         0,   "REQUEUE",           put_requeue,         "request" },
    { "Reservation",     'v', "RESERVATION",       put_reservation,     "request" },
    { "RestartCnt",      0,   "RESTART_COUNT",     put_restarts,        NEEDS_RESTARTS },
    { "SCT",             'z', "S:C:T",             put_shape,           "request" },
    { "Sluid",           's', "SLUID",             put_sluid,           NEEDS_RESTARTS },
    { "StartTime",       'S', "START_TIME",        put_start,           NEEDS_TIMES, OR_NA },
    { "State",           'T', "STATE",             put_state,           NEEDS_STATE },
    { "StateCompact",    't', "ST",                put_brief_state,     NEEDS_STATE },
    { "STDERR",          0,   "STDERR",            put_error,           "error" },
    { "STDIN",           0,   "STDIN",             put_input,           "dialect_data" },
    { "STDOUT",          0,   "STDOUT",            put_output,          "output" },
    { "StepID",          0,   "STEPID",            put_ref,             NEEDS_REF },
    { "StepName",        0,   "NAME",              put_name,            "name" },
    { "StepState",       0,   "STATE",             put_state,           NEEDS_STATE },
    { "SubmitTime",      'V', "SUBMIT_TIME",       put_submitted,       "submitted_ms" },
    { "Threads",         'J', "THREADS_PER_CORE",  put_threads,         "request", .unset = "*" },
    { "TimeLeft",        'L', "TIME_LEFT",         put_time_left,       "time_limit_s,elapsed_s" },
    { "TimeLimit",       'l', "TIME_LIMIT",        put_time_limit,      "time_limit_s" },
    { "TimeUsed",        'M', "TIME",              put_elapsed,         "elapsed_s,started_ms" },
    { "tres",            0,   "TRES_ALLOC",        put_tres,            NEEDS_TRES },
    { "tres-alloc",      0,   "TRES_ALLOC",        put_tres,            NEEDS_TRES },
    { "tres-bind",       0,   "TRES_BIND",         put_binding,         NEEDS_DATA, OR_NA },
    { "tres-per-job",    0,   "TRES_PER_JOB",      put_gpus_per_job,    "request", OR_NA },
    { "tres-per-node",   'b', "TRES_PER_NODE",     put_gpus_per_node,   NEEDS_DATA, OR_NA },
    { "tres-per-task",   0,   "TRES_PER_TASK",     put_tres_per_task,   NEEDS_DATA, OR_NA },
    { "UserID",          'U', "UID",               put_uid,             "user" },
    { "UserName",        'u', "USER",              put_user,            "user" },
    { "WCKey",           'w', "WCKEY",             put_wckey,           "dialect_data", OR_NULL },
    { "WorkDir",         'Z', "WORK_DIR",          put_folder,          "folder" },

    /* What berth has no notion of, as Slurm shows it when it is not set. */
    { "admin_comment",     0,   "ADMIN_COMMENT",       NULL, "(null)" },
    { "AllocSID",          0,   "ALLOC_SID",           NULL, "0" },
    { "BoardsPerNode",     0,   "BOARDS_PER_NODE",     NULL, "0" },
    { "BurstBuffer",       0,   "BURST_BUFFER",        NULL, "(null)" },
    { "BurstBufferState",  0,   "BURST_BUFFER_STATE",  NULL, "(null)" },
    { "ClusterFeature",    0,   "CLUSTER_FEATURES",    NULL, "(null)" },
    { "ContainerID",       0,   "CONTAINERID",         NULL, "(null)" },
    { "ContainerType",     0,   "CONTAINERTYPE",       NULL, "(null)" },
    { "Contiguous",        'O', "CONTIGUOUS",          NULL, "0" },
    { "Cores",             'I', "CORES_PER_SOCKET",    NULL, "*" },
    { "CoreSpec",          'X', "CORE_SPEC",           NULL, "N/A" },
    { "CPUFreq",           0,   "CPU_FREQ",            NULL, "N/A" },
    { "CronJob",           0,   "CRON_JOB",            put_is_cron, "dialect_data" },
    { ",cron",             0,   "",                    put_cron, "dialect_data" },
    { "Deadline",          0,   "DEADLINE",            put_deadline, "dialect_data" },
    { "DelayBoot",         0,   "DELAY_BOOT",          NULL, "0:00" },
    { "HetJobID",          0,   "HET_JOB_ID",          NULL, "N/A" },
    { "HetJobIDSet",       0,   "HET_JOB_ID_SET",      NULL, "N/A" },
    { "HetJobOffset",      0,   "HET_JOB_OFFSET",      NULL, "N/A" },
    { "MCSLabel",          0,   "MCSLABEL",            NULL, "(null)" },
    { "MinTime",           0,   "TIME_MIN",            NULL, "0:00" },
    { "Network",           0,   "NETWORK",             NULL, "(null)" },
    { "NTPerBoard",        0,   "NTASKS_PER_BOARD",    NULL, "0" },
    { "NTPerCore",         0,   "NTASKS_PER_CORE",     NULL, "N/A" },
    { "NTPerSocket",       0,   "NTASKS_PER_SOCKET",   NULL, "N/A" },
    { "Origin",            0,   "ORIGIN",              NULL, "NA" },
    { "OriginRaw",         0,   "ORIGIN_RAW",          NULL, "NA" },
    { "OverSubscribe",     'h', "OVER_SUBSCRIBE",      NULL, "NO" },
    { "PreemptTime",       0,   "PREEMPT_TIME",        NULL, "N/A" },
    { "Profile",           0,   "PROFILE",             NULL, "NotSet" },
    { "Reboot",            0,   "REBOOT",              NULL, "0" },
    { "ReqSwitch",         0,   "REQ_SWITCH",          NULL, "0" },
    { "ResizeTime",        0,   "RESIZE_TIME",         NULL, "N/A" },
    { "ResvPort",          0,   "RESV_PORTS",          NULL, "(null)" },
    { "SchedNodes",        'Y', "SCHEDNODES",          NULL, "(null)" },
    { "SegmentSize",       0,   "SEGMENT_SIZE",        NULL, "N/A" },
    { "SiblingsActive",    0,   "ACTIVE_SIBLINGS",     NULL, "NA" },
    { "SiblingsActiveRaw", 0,   "ACTIVE_SIBLINGS_RAW", NULL, "NA" },
    { "SiblingsViable",    0,   "VIABLE_SIBLINGS",     NULL, "NA" },
    { "SiblingsViableRaw", 0,   "VIABLE_SIBLINGS_RAW", NULL, "NA" },
    { "Sockets",           'H', "SOCKETS_PER_NODE",    NULL, "*" },
    { "SPerBoard",         0,   "SOCKETS_PER_BOARD",   NULL, "0" },
    { "system_comment",    0,   "SYSTEM_COMMENT",      NULL, "(null)" },
    { "tres-freq",         0,   "TRES_FREQ",           NULL, "N/A" },
    { "tres-per-socket",   0,   "TRES_PER_SOCKET",     NULL, "N/A" },
    { "tres-per-step",     0,   "TRES_PER_STEP",       NULL, "(null)" },
    { "Wait4Switch",       0,   "WAIT4SWITCH",         NULL, "0:00" },

    /* For scontrol's records, for JSON, and for sorting. No list of names can hold a comma. */
    { ",before-pause",  .put = put_before_pause },
    { ",eligible",      .put = put_eligible, .unset = "Unknown" },
    { ",end",           .put = put_end, .unset = "Unknown" },
    { ",excluded",      .put = put_excluded_nodes, OR_NULL },
    { ",gpus-per-task", .put = put_gpus_per_task },
    { ",limit",         .put = put_limit_clock },
    { ",mail-type",     .put = put_mail_type },
    { ",mail-user",     .put = put_mail_user },
    { ",memory",        .put = put_memory_kind },
    { ",nodes",         .put = put_node_range },
    { ",required",      .put = put_required_nodes, OR_NULL },
    { ",run",           .put = put_run_clock },
    { ",signal",        .put = put_signal },
    { ",start",         .put = put_start, .unset = "Unknown" },
    { ",state",         .put = put_state_order, .data = "state" },
    { ",submit-line",   .put = put_submit_line },
    { ",suspended",     .put = put_suspended, .unset = "None" },
    { ",throttle",      .put = put_throttle },
    { ",tres-asked",    .put = put_tres },
    { ",tres-held",     .put = put_tres_held, OR_NULL },
    { 0 },
};
/* clang-format on */
