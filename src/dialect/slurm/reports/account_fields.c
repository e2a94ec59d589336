/* What sacct and sstat can say of a job, of its script and of each of its steps. */
#include <inttypes.h>

#include "dialect/slurm/cluster.h"
#include "dialect/slurm/reports/figures.h"
#include "dialect/slurm/reports/use.h"
#include "dialect/slurm/values.h"

#define ROW struct job_row

FIELD(state)
{
    const char *state = job_row_recorded_state(row);
    buf_puts(out, state);
    if (!job_row_is_part(row) && row->job.cancelled_by && str_equal(state, "CANCELLED"))
        buf_printf(out, " by %s", slurm_user_id(row->job.cancelled_by).text);
}

FIELD(exit)
{
    enum job_state state = job_state_named(row->job.state);
    bool was_stopped = !job_row_is_part(row) && (state == JOB_CANCELLED || state == JOB_TIMEOUT);
    buf_puts(out, was_stopped ? "0:0" : job_row_format_exit(row).text);
}

FIELD(ref)
{
    job_row_put_ref(out, row);
}

FIELD(raw_id)
{
    struct job_row plain = *row;
    plain.job.array_id = NONE;
    job_row_put_ref(out, &plain);
}

FIELD(nodes)
{
    allocation shares = job_row_shares(row);
    allocation_put_nodes(out, &shares);
    buf_puts(out, shares.count ? "" : "None assigned");
}

static void put_tres(struct buf *out, const struct job_row *row, bool is_held)
{
    allocation shares = job_row_shares(row);
    int64_t gpus_milli = shares.count ? allocation_gpus_milli(&shares) : row->job.gpus_milli;
    int64_t bytes = shares.count ? 0 : job_row_memory_bytes(row);
    VEC_EACH(share, &shares)
        bytes += share->memory_bytes;
    if (!job_row_is_part(row))
        buf_printf(out, "billing=%" PRId64 ",", job_row_cpus(row));
    buf_printf(out, "cpu=%" PRId64, job_row_cpus(row));
    slurm_put_gpu_tres(out, is_held ? &shares : &(allocation){ 0 }, row->request.gpu_type,
                       gpus_milli);
    buf_printf(out, ",mem=%s,node=%" PRId64, job_row_format_size(row, bytes).text,
               (int64_t)shares.count ?: row->job.node_count);
}

FIELD(tres_held)
{
    if (row->job.shares.count)
        put_tres(out, row, true);
}

FIELD(tres_asked)
{
    if (!job_row_is_part(row))
        put_tres(out, row, false);
}

static int64_t held_s(const struct job_row *row)
{
    return row->step ? job_row_elapsed_s(row) : row->job.awake_s;
}

static struct label format_cpu_time(int64_t used_ms)
{
    if (used_ms <= 0 || used_ms >= HOUR_S * 1000)
        return slurm_format_clock(MAX(used_ms, 0) / 1000);
    return format_label("%02d:%02d.%03d", (int)(used_ms / 60000), (int)(used_ms / 1000 % 60),
                        (int)(used_ms % 1000));
}

/* Empty if only the total was measured. */
static struct label format_cpu_part(const struct job_row *row, bool of_system)
{
    struct cpu_time used = job_row_cpu_time(row);
    if (used.total_ms != NONE && used.system_ms == NONE)
        return (struct label){ "" };
    return format_cpu_time(of_system ? used.system_ms : used.user_ms);
}

FIELD(features)
{
    if (!job_row_is_part(row))
        job_row_put_features(out, row);
}

FIELD(licenses)
{
    if (!job_row_is_part(row))
        strv_join(out, &row->request.consumables, ",");
}

FIELD(tasks)
{
    if (job_row_is_part(row))
        buf_put_int(out, row->ranks && row->ranks->count ? (int64_t)row->ranks->count
                                                         : job_row_tasks(row));
}

FIELD(layout)
{
    if (row->script)
        buf_puts(out, "Unknown");
    else if (row->step && row->step->turn > 1)
        buf_puts(out, "Plane");
    else if (row->step)
        buf_puts(out, row->step->turn ? "Cyclic" : "Block");
}

FIELD(pids)
{
    const char *separator = "";
    for (size_t i = 0; row->ranks && i < row->ranks->count; i++) {
        buf_puts(out, separator);
        strv_join(out, &row->ranks->items[i].use.pids, ",");
        separator = ",";
    }
}

static struct label limit_minutes(const struct job_row *row)
{
    if (row->job.time_limit_s == NONE)
        return format_label("UNLIMITED");
    return format_label("%" PRId64, (row->job.time_limit_s + 59) / 60);
}

static int64_t submitted_ms(const struct job_row *row)
{
    return job_row_is_part(row) ? job_row_started_ms(row) : row->job.submitted_ms;
}

FIELD(start)
{
    const char *if_never = job_row_ended_ms(row) == NONE ? "Unknown" : "None";
    buf_puts(out, slurm_format_moment(job_row_started_ms(row), if_never).text);
}

static int64_t cpus_held(const struct job_row *row)
{
    return row->job.shares.count ? job_row_cpus(row) : 0;
}

static int64_t cpus_asked(const struct job_row *row)
{
    return job_row_is_part(row) ? job_row_cpus(row) : request_min_cpus(&row->request);
}

static uint64_t unique_id(const struct job_row *row)
{
    return slurm_unique_id(row->job.id, job_row_restarts(row));
}

static struct label number(int64_t value)
{
    return format_label("%" PRId64, value);
}

/* A field that is empty for the script and for steps. */
#define JOB_FIELD(name, text) TEXT_FIELD(name, job_row_is_part(row) ? "" : (text) ?: "")
/* The same for one that is written on the spot. */
#define JOB_LABEL(name, label)                                                                     \
    FIELD(name)                                                                                    \
    {                                                                                              \
        if (!job_row_is_part(row))                                                                 \
            buf_puts(out, (label).text);                                                           \
    }
#define USE_FIELD(name, ...)                                                                       \
    FIELD(name)                                                                                    \
    {                                                                                              \
        use_put(out, row, __VA_ARGS__);                                                            \
    }
#define TRES_USE_FIELD(name, ...)                                                                  \
    FIELD(name)                                                                                    \
    {                                                                                              \
        use_put_all(out, row, __VA_ARGS__);                                                        \
    }
/* The fields NAME, NAME_node and NAME_rank, for the task that has the most or the least. */
#define WITH_PLACE(define, name, ...)                                                              \
    define(name, __VA_ARGS__, USE_VALUE) define(name##_node, __VA_ARGS__, USE_NODE)                \
        define(name##_rank, __VA_ARGS__, USE_RANK)

/* clang-format off */
JOB_FIELD(comment, row->job.comment)
JOB_FIELD(container, row->job.image)
JOB_FIELD(error, row->job.error)
JOB_FIELD(exclusive, row->request.exclusive ? "NODE" : "NO")
JOB_FIELD(flags, row->job.shares.count ? "SchedMain,StartReceived" : "")
JOB_FIELD(folder, row->job.folder)
JOB_FIELD(input, job_row_kept(row, "input", "/dev/null"))
JOB_FIELD(output, row->job.output)
JOB_FIELD(qos, job_row_qos(row))
JOB_FIELD(qos_asked, job_row_kept(row, "qos", ""))
JOB_FIELD(queue, row->job.queue)
JOB_FIELD(reason, row->job.reason ? job_row_reason(row) : "None")
JOB_FIELD(reservation, row->request.reservation)
JOB_FIELD(sharing, "NO")
JOB_FIELD(submit_line, job_row_kept(row, SLURM_SUBMIT_LINE, ""))
JOB_FIELD(user, row->job.user)
JOB_FIELD(wckey, job_row_kept(row, "wckey", ""))
JOB_FIELD(wckey_id, "0")
JOB_LABEL(cpus_waited, slurm_format_clock(job_row_waited_s(row) * cpus_asked(row)))
JOB_LABEL(cpus_waited_s, number(job_row_waited_s(row) * cpus_asked(row)))
JOB_LABEL(derived_exit, slurm_format_exit(job_row_derived_exit(row)))
JOB_LABEL(gid, slurm_group_id(row->job.user))
JOB_LABEL(group, slurm_group_name(row->job.user))
JOB_LABEL(limit, slurm_format_clock(row->job.time_limit_s))
JOB_LABEL(limit_minutes, limit_minutes(row))
JOB_LABEL(memory, job_row_format_size(row, job_row_memory_bytes(row)))
JOB_LABEL(priority, number(job_row_priority(row)))
JOB_LABEL(qos_id, number(slurm_level_id(job_row_qos(row))))
JOB_LABEL(reservation_id, row->request.reservation
          ? number(slurm_number_for(row->request.reservation, NULL)) : (struct label){ "" })
JOB_LABEL(restarts, number(job_row_restarts(row)))
JOB_LABEL(uid, slurm_user_id(row->job.user))
JOB_LABEL(waited, slurm_format_clock(job_row_waited_s(row)))
TEXT_FIELD(account, row->job.account ?: "")
TEXT_FIELD(cluster, row->cluster ?: "")
TEXT_FIELD(cpu_time, slurm_format_clock(cpus_held(row) * held_s(row)).text)
TEXT_FIELD(cpu_used, format_cpu_time(job_row_cpu_time(row).total_ms).text)
TEXT_FIELD(elapsed, slurm_format_clock(job_row_elapsed_s(row)).text)
TEXT_FIELD(eligible, slurm_format_moment(job_row_eligible_ms(row), "Unknown").text)
TEXT_FIELD(end, slurm_format_moment(job_row_ended_ms(row), "Unknown").text)
TEXT_FIELD(first_sluid, slurm_format_sluid(slurm_unique_id(row->job.id, 0)).text)
TEXT_FIELD(frequency, row->script ? "0" : "Unknown")
TEXT_FIELD(index, format_label("%" PRIu64, unique_id(row)).text)
TEXT_FIELD(name, job_row_name(row))
TEXT_FIELD(sluid, slurm_format_sluid(unique_id(row)).text)
TEXT_FIELD(submitted, slurm_format_moment(submitted_ms(row), "").text)
TEXT_FIELD(suspended, slurm_format_clock(row->step ? 0 : row->job.paused_s).text)
TEXT_FIELD(system_cpu, format_cpu_part(row, true).text)
TEXT_FIELD(unmeasured, job_row_is_part(row) ? "0" : "")
TEXT_FIELD(user_cpu, format_cpu_part(row, false).text)
NUMBER_FIELD(association, job_row_association_id(row))
NUMBER_FIELD(cpus, cpus_held(row))
NUMBER_FIELD(cpus_asked, cpus_asked(row))
NUMBER_FIELD(cpu_seconds, cpus_held(row) * held_s(row))
NUMBER_FIELD(node_count, (int64_t)job_row_shares(row).count ?: row->job.node_count)
NUMBER_FIELD(nodes_held, (int64_t)job_row_shares(row).count)
NUMBER_FIELD(seconds, job_row_elapsed_s(row))
USE_FIELD(mean_cpu, USE_CPU_MS, USE_MEAN, USE_VALUE)
USE_FIELD(mean_faults, USE_FAULTS, USE_MEAN, USE_VALUE)
USE_FIELD(mean_memory, USE_MEMORY_BYTES, USE_MEAN, USE_VALUE)
USE_FIELD(mean_read, USE_READ_BYTES, USE_MEAN, USE_VALUE)
USE_FIELD(mean_virtual, USE_VIRTUAL_BYTES, USE_MEAN, USE_VALUE)
USE_FIELD(mean_written, USE_WRITTEN_BYTES, USE_MEAN, USE_VALUE)
WITH_PLACE(USE_FIELD, least_cpu, USE_CPU_MS, USE_LEAST)
WITH_PLACE(USE_FIELD, most_faults, USE_FAULTS, USE_MOST)
WITH_PLACE(USE_FIELD, most_memory, USE_MEMORY_BYTES, USE_MOST)
WITH_PLACE(USE_FIELD, most_read, USE_READ_BYTES, USE_MOST)
WITH_PLACE(USE_FIELD, most_virtual, USE_VIRTUAL_BYTES, USE_MOST)
WITH_PLACE(USE_FIELD, most_written, USE_WRITTEN_BYTES, USE_MOST)
TRES_USE_FIELD(mean_in, false, USE_MEAN, USE_VALUE)
TRES_USE_FIELD(mean_out, true, USE_MEAN, USE_VALUE)
TRES_USE_FIELD(total_in, false, USE_TOTAL, USE_VALUE)
TRES_USE_FIELD(total_out, true, USE_TOTAL, USE_VALUE)
WITH_PLACE(TRES_USE_FIELD, least_in, false, USE_LEAST)
WITH_PLACE(TRES_USE_FIELD, least_out, true, USE_LEAST)
WITH_PLACE(TRES_USE_FIELD, most_in, false, USE_MOST)
WITH_PLACE(TRES_USE_FIELD, most_out, true, USE_MOST)

#define ROW_OF(name, width, put) { name, 0, NULL, put, NULL, width }
/* One that berth has no notion of. */
#define EMPTY(name, width) ROW_OF(name, width, NULL)
#define WITH_NODE_AND_TASK(name, width, place_width, put) \
    ROW_OF(name, width, put), ROW_OF(name "Node", place_width, put##_node), \
    ROW_OF(name "Task", place_width, put##_rank)

/* In the order of Slurm's ALL. A name that is cut short means the first that it fits. */
const struct field slurm_account_fields[] = {
    ROW_OF("Account", 10, put_account),             EMPTY("AdminComment", 15),
    ROW_OF("AllocCPUS", 10, put_cpus),              ROW_OF("AllocNodes", 10, put_nodes_held),
    ROW_OF("AllocTRES", 10, put_tres_held),         ROW_OF("AssocID", 7, put_association),
    ROW_OF("AveCPU", 10, put_mean_cpu),             ROW_OF("AveCPUFreq", 10, put_unmeasured),
    ROW_OF("AveDiskRead", 14, put_mean_read),       ROW_OF("AveDiskWrite", 14, put_mean_written),
    ROW_OF("AvePages", 10, put_mean_faults),        ROW_OF("AveRSS", 10, put_mean_memory),
    ROW_OF("AveVMSize", 10, put_mean_virtual),      EMPTY("BlockID", 16),
    ROW_OF("Cluster", 10, put_cluster),             ROW_OF("Comment", 14, put_comment),
    ROW_OF("Constraints", 19, put_features),        ROW_OF("ConsumedEnergy", 14, put_unmeasured),
    ROW_OF("ConsumedEnergyRaw", 17, put_unmeasured), ROW_OF("Container", 19, put_container),
    ROW_OF("CPUTime", 10, put_cpu_time),            ROW_OF("CPUTimeRAW", 10, put_cpu_seconds),
    ROW_OF("DBIndex", 21, put_index),               ROW_OF("DerivedExitCode", 15, put_derived_exit),
    ROW_OF("Elapsed", 10, put_elapsed),             ROW_OF("ElapsedRaw", 10, put_seconds),
    ROW_OF("Eligible", 19, put_eligible),           ROW_OF("End", 19, put_end),
    ROW_OF("Exclusive", 14, put_exclusive),         ROW_OF("ExitCode", 8, put_exit),
    EMPTY("Extra", 14),                             EMPTY("FailedNode", 8),
    ROW_OF("Flags", 19, put_flags),                 ROW_OF("GID", 6, put_gid),
    ROW_OF("Group", 9, put_group),                  ROW_OF("JobID", -12, put_ref),
    ROW_OF("JobIDRaw", -12, put_raw_id),            ROW_OF("JobName", 10, put_name),
    ROW_OF("Layout", 9, put_layout),                ROW_OF("Licenses", 10, put_licenses),
    WITH_NODE_AND_TASK("MaxDiskRead", 12, 15, put_most_read),
    WITH_NODE_AND_TASK("MaxDiskWrite", 12, 16, put_most_written),
    ROW_OF("MaxPages", 8, put_most_faults),
    ROW_OF("MaxPagesNode", 12, put_most_faults_node),
    ROW_OF("MaxPagesTask", 14, put_most_faults_rank),
    WITH_NODE_AND_TASK("MaxRSS", 10, 10, put_most_memory),
    WITH_NODE_AND_TASK("MaxVMSize", 10, 14, put_most_virtual),
    EMPTY("McsLabel", 12),
    WITH_NODE_AND_TASK("MinCPU", 10, 10, put_least_cpu),
    ROW_OF("NCPUS", 10, put_cpus),                  ROW_OF("NNodes", 8, put_node_count),
    ROW_OF("NodeList", 15, put_nodes),              ROW_OF("NTasks", 8, put_tasks),
    ROW_OF("OriginalSLUID", 14, put_first_sluid),   ROW_OF("OverSubscribe", 14, put_sharing),
    ROW_OF("Partition", 10, put_queue),             ROW_OF("Planned", 10, put_waited),
    ROW_OF("PlannedCPU", 10, put_cpus_waited),      ROW_OF("PlannedCPURAW", 13, put_cpus_waited_s),
    ROW_OF("Priority", 10, put_priority),           ROW_OF("QOS", 10, put_qos),
    ROW_OF("QOSRAW", 6, put_qos_id),                ROW_OF("QOSREQ", 10, put_qos_asked),
    ROW_OF("Reason", 22, put_reason),               ROW_OF("ReqCPUFreq", 10, put_frequency),
    ROW_OF("ReqCPUFreqGov", 13, put_frequency),     ROW_OF("ReqCPUFreqMax", 13, put_frequency),
    ROW_OF("ReqCPUFreqMin", 13, put_frequency),     ROW_OF("ReqCPUS", 8, put_cpus_asked),
    ROW_OF("ReqMem", 10, put_memory),               ROW_OF("ReqNodes", 8, put_node_count),
    ROW_OF("ReqTRES", 10, put_tres_asked),          ROW_OF("Reservation", 20, put_reservation),
    ROW_OF("ReservationId", 8, put_reservation_id), ROW_OF("ReqReservation", 20, put_reservation),
    ROW_OF("Restarts", 8, put_restarts),            EMPTY("SegmentSize", 11),
    ROW_OF("SLUID", 14, put_sluid),                 ROW_OF("Start", 19, put_start),
    ROW_OF("State", 10, put_state),                 ROW_OF("StdErr", 20, put_error),
    ROW_OF("StdIn", 20, put_input),                 ROW_OF("StdOut", 20, put_output),
    ROW_OF("Submit", 19, put_submitted),            ROW_OF("SubmitLine", 20, put_submit_line),
    ROW_OF("Suspended", 10, put_suspended),         EMPTY("SystemComment", 15),
    ROW_OF("SystemCPU", 10, put_system_cpu),        ROW_OF("Timelimit", 10, put_limit),
    ROW_OF("TimelimitRaw", 10, put_limit_minutes),  ROW_OF("TotalCPU", 10, put_cpu_used),
    ROW_OF("TRESUsageInAve", 14, put_mean_in),
    WITH_NODE_AND_TASK("TRESUsageInMax", 14, 18, put_most_in),
    WITH_NODE_AND_TASK("TRESUsageInMin", 14, 18, put_least_in),
    ROW_OF("TRESUsageInTot", 14, put_total_in),     ROW_OF("TRESUsageOutAve", 15, put_mean_out),
    WITH_NODE_AND_TASK("TRESUsageOutMax", 15, 19, put_most_out),
    WITH_NODE_AND_TASK("TRESUsageOutMin", 15, 19, put_least_out),
    ROW_OF("TRESUsageOutTot", 15, put_total_out),   ROW_OF("UID", 6, put_uid),
    ROW_OF("User", 9, put_user),                    ROW_OF("UserCPU", 10, put_user_cpu),
    ROW_OF("WCKey", 10, put_wckey),                 ROW_OF("WCKeyID", 10, put_wckey_id),
    ROW_OF("WorkDir", 20, put_folder),

    /* The names that earlier releases have for Planned, and sstat's own. */
    { "Reserved",   NOT_IN_ALL, .put = put_waited,        .width = 10 },
    { "ResvCPU",    NOT_IN_ALL, .put = put_cpus_waited,   .width = 10 },
    { "ResvCPURAW", NOT_IN_ALL, .put = put_cpus_waited_s, .width = 10 },
    { "Pids",       NOT_IN_ALL, .put = put_pids,          .width = 20 },
    { 0 },
};
/* clang-format on */
