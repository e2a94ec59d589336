/* What sacct can say of a job, of its script and of each of its steps. */
#include <inttypes.h>

#include "dialect/slurm/cluster.h"
#include "dialect/slurm/job_row.h"
#include "dialect/slurm/values.h"
#include "model/launch.h"

#define ROW struct job_row

static bool is_part(const struct job_row *row)
{
    return row->step || row->script;
}

/* Empty for a job that has not started. */
static allocation shares_of(const struct job_row *row)
{
    if (row->step)
        return row->step->shares;
    return (allocation){ row->job.shares.items, row->script ? 1 : row->job.shares.count };
}

static int64_t cpus_held(const struct job_row *row)
{
    allocation shares = shares_of(row);
    return shares.count ? allocation_cpus(&shares) : row->job.cpus;
}

static int64_t started_ms(const struct job_row *row)
{
    return row->step ? row->step->started_ms : row->job.started_ms;
}

static int64_t ended_ms(const struct job_row *row)
{
    return row->step ? row->step->ended_ms : row->job.ended_ms;
}

static int64_t elapsed_s(const struct job_row *row)
{
    if (!row->step)
        return row->job.elapsed_s;
    int64_t until_ms =
        ended_ms(row) == NONE ? row->job.started_ms + row->job.elapsed_s * 1000 : ended_ms(row);
    return MAX(until_ms - started_ms(row), 0) / 1000;
}

static const char *part_state(const char *outcome, int64_t exit_code, int64_t signal)
{
    if (str_equal(outcome, OUTCOME_OUT_OF_MEMORY))
        return "OUT_OF_MEMORY";
    if (str_equal(outcome, OUTCOME_EXITED) && signal <= 0)
        return exit_code ? "FAILED" : "COMPLETED";
    return outcome_is_unlaunched(outcome) ? "FAILED" : "CANCELLED";
}

FIELD(state)
{
    const struct job_view *job = &row->job;
    const char *state = job_row_state(row, false);
    if (ended_ms(row) == NONE)
        buf_puts(out, str_equal(state, "COMPLETING") ? "RUNNING" : state);
    else if (row->step)
        buf_puts(out, part_state(row->step->outcome, row->step->exit_code, row->step->signal));
    else if (row->script)
        buf_puts(out, part_state(job->outcome, job->exit_code, job->signal));
    else if (job->cancelled_by && job_state_named(job->state) == JOB_CANCELLED)
        buf_printf(out, "%s by %s", state, slurm_user_id(job->cancelled_by).text);
    else
        buf_puts(out, state);
}

FIELD(exit)
{
    const struct job_view *job = &row->job;
    enum job_state state = job_state_named(job->state);
    if (row->step)
        buf_puts(out, slurm_format_exit(row->step->exit_code, row->step->signal).text);
    else if (!row->script && (state == JOB_CANCELLED || state == JOB_TIMEOUT))
        buf_puts(out, "0:0");
    else
        buf_puts(out, slurm_format_exit(job->exit_code, job->signal).text);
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
    allocation shares = shares_of(row);
    allocation_put_nodes(out, &shares);
    buf_puts(out, shares.count ? "" : "None assigned");
}

static void put_tres(struct buf *out, const struct job_row *row, bool is_held)
{
    allocation shares = shares_of(row);
    int64_t gpus_milli = shares.count ? allocation_gpus_milli(&shares) : row->job.gpus_milli;
    int64_t bytes = shares.count ? 0 : job_row_memory_bytes(row);
    VEC_EACH(share, &shares)
        bytes += share->memory_bytes;
    if (!is_part(row))
        buf_printf(out, "billing=%" PRId64 ",", cpus_held(row));
    buf_printf(out, "cpu=%" PRId64, cpus_held(row));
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
    if (!is_part(row))
        put_tres(out, row, false);
}

FIELD(cpu_used)
{
    int64_t used_ms = MAX(row->step ? row->step->cpu_ms : row->job.cpu_ms, 0);
    if (used_ms && used_ms < HOUR_S * 1000)
        buf_printf(out, "%02d:%02d.%03d", (int)(used_ms / 60000), (int)(used_ms / 1000 % 60),
                   (int)(used_ms % 1000));
    else
        buf_puts(out, slurm_format_clock(used_ms / 1000).text);
}

FIELD(peak_memory)
{
    int64_t bytes = row->step ? row->step->peak_memory_bytes : row->job.peak_memory_bytes;
    if (is_part(row) && bytes != NONE)
        buf_puts(out, row->unit ? job_row_format_size(row, bytes).text
                                : format_label("%" PRId64 "K", bytes / KIB).text);
}

FIELD(features)
{
    if (!is_part(row))
        strv_join(out, &row->request.features, "&");
}

FIELD(tasks)
{
    if (row->step)
        buf_put_int(out, step_processes(row->step));
    else if (row->script)
        buf_putc(out, '1');
}

static struct label limit_minutes(const struct job_row *row)
{
    if (row->job.time_limit_s == NONE)
        return format_label("UNLIMITED");
    return format_label("%" PRId64, (row->job.time_limit_s + 59) / 60);
}

static int64_t waited_s(const struct job_row *row)
{
    return MAX(row->job.started_ms - row->job.submitted_ms, 0) / 1000;
}

static int64_t submitted_ms(const struct job_row *row)
{
    return is_part(row) ? started_ms(row) : row->job.submitted_ms;
}

static int64_t eligible_ms(const struct job_row *row)
{
    return is_part(row) ? started_ms(row) : MAX(row->job.submitted_ms, row->request.begin_ms);
}

FIELD(start)
{
    const char *if_never = ended_ms(row) == NONE ? "Unknown" : "None";
    buf_puts(out, slurm_format_moment(started_ms(row), if_never).text);
}

/* A field that is empty for the script and for steps. */
#define JOB_FIELD(name, text) TEXT_FIELD(name, is_part(row) ? "" : (text) ?: "")

/* clang-format off */
JOB_FIELD(comment, row->job.comment)
JOB_FIELD(error, row->job.error)
JOB_FIELD(folder, row->job.folder)
JOB_FIELD(gid, slurm_group_id(row->job.user).text)
JOB_FIELD(group, slurm_group_name(row->job.user).text)
JOB_FIELD(limit, slurm_format_clock(row->job.time_limit_s).text)
JOB_FIELD(limit_minutes, limit_minutes(row).text)
JOB_FIELD(memory, job_row_format_size(row, job_row_memory_bytes(row)).text)
JOB_FIELD(output, row->job.output)
JOB_FIELD(qos, job_row_qos(row))
JOB_FIELD(queue, row->job.queue)
JOB_FIELD(reason, row->job.reason ? job_row_reason(row) : "None")
JOB_FIELD(reservation, row->request.reservation)
JOB_FIELD(uid, slurm_user_id(row->job.user).text)
JOB_FIELD(user, row->job.user)
JOB_FIELD(waited, slurm_format_clock(waited_s(row)).text)
JOB_FIELD(wckey, job_row_kept(row, "wckey", ""))
TEXT_FIELD(account, row->job.account ?: "")
TEXT_FIELD(cluster, row->cluster ?: "")
TEXT_FIELD(cpu_time, slurm_format_clock(cpus_held(row) * elapsed_s(row)).text)
TEXT_FIELD(elapsed, slurm_format_clock(elapsed_s(row)).text)
TEXT_FIELD(eligible, slurm_format_moment(eligible_ms(row), "").text)
TEXT_FIELD(end, slurm_format_moment(ended_ms(row), "Unknown").text)
TEXT_FIELD(name, job_row_name(row))
TEXT_FIELD(submitted, slurm_format_moment(submitted_ms(row), "").text)
NUMBER_FIELD(cpus, cpus_held(row))
NUMBER_FIELD(cpus_asked, is_part(row) ? cpus_held(row) : request_min_cpus(&row->request))
NUMBER_FIELD(cpu_seconds, cpus_held(row) * elapsed_s(row))
NUMBER_FIELD(node_count, (int64_t)shares_of(row).count ?: row->job.node_count)
NUMBER_FIELD(seconds, elapsed_s(row))

#define ROW_OF(name, width, put) { name, 0, NULL, put, NULL, width }
/* One that berth does not measure or keep. */
#define EMPTY(name, width) ROW_OF(name, width, NULL)

/* A name that is cut short means the first that it fits. */
const struct field slurm_account_fields[] = {
    ROW_OF("Account", 10, put_account),        ROW_OF("AllocCPUS", 10, put_cpus),
    ROW_OF("AllocNodes", 10, put_node_count),  ROW_OF("AllocTRES", 10, put_tres_held),
    ROW_OF("Cluster", 10, put_cluster),        ROW_OF("Comment", 14, put_comment),
    ROW_OF("Constraints", 19, put_features),   ROW_OF("CPUTime", 10, put_cpu_time),
    ROW_OF("CPUTimeRAW", 10, put_cpu_seconds), ROW_OF("Elapsed", 10, put_elapsed),
    ROW_OF("ElapsedRaw", 10, put_seconds),     ROW_OF("Eligible", 19, put_eligible),
    ROW_OF("End", 19, put_end),                ROW_OF("ExitCode", 8, put_exit),
    ROW_OF("GID", 6, put_gid),                 ROW_OF("Group", 9, put_group),
    ROW_OF("JobID", -12, put_ref),             ROW_OF("JobIDRaw", -12, put_raw_id),
    ROW_OF("JobName", 10, put_name),           ROW_OF("MaxRSS", 10, put_peak_memory),
    ROW_OF("NCPUS", 10, put_cpus),             ROW_OF("NNodes", 8, put_node_count),
    ROW_OF("NodeList", 15, put_nodes),         ROW_OF("NTasks", 8, put_tasks),
    ROW_OF("Partition", 10, put_queue),        ROW_OF("Planned", 10, put_waited),
    ROW_OF("QOS", 10, put_qos),                ROW_OF("Reason", 22, put_reason),
    ROW_OF("ReqCPUS", 8, put_cpus_asked),      ROW_OF("ReqMem", 10, put_memory),
    ROW_OF("ReqNodes", 8, put_node_count),     ROW_OF("ReqTRES", 10, put_tres_asked),
    ROW_OF("Reservation", 20, put_reservation), ROW_OF("Reserved", 10, put_waited),
    ROW_OF("Start", 19, put_start),            ROW_OF("State", 10, put_state),
    ROW_OF("StdErr", 20, put_error),           ROW_OF("StdOut", 20, put_output),
    ROW_OF("Submit", 19, put_submitted),       ROW_OF("Timelimit", 10, put_limit),
    ROW_OF("TimelimitRaw", 10, put_limit_minutes), ROW_OF("TotalCPU", 10, put_cpu_used),
    ROW_OF("UID", 6, put_uid),                 ROW_OF("User", 9, put_user),
    ROW_OF("WCKey", 10, put_wckey),            ROW_OF("WorkDir", 20, put_folder),

    EMPTY("AdminComment", 14),   EMPTY("AssocID", 7),            EMPTY("AveCPU", 10),
    EMPTY("AveCPUFreq", 10),     EMPTY("AveDiskRead", 14),       EMPTY("AveDiskWrite", 14),
    EMPTY("AvePages", 10),       EMPTY("AveRSS", 10),            EMPTY("AveVMSize", 10),
    EMPTY("ConsumedEnergy", 14), EMPTY("ConsumedEnergyRaw", 17), EMPTY("DerivedExitCode", 15),
    EMPTY("Flags", 19),          EMPTY("Layout", 9),             EMPTY("MaxDiskRead", 12),
    EMPTY("MaxDiskWrite", 12),   EMPTY("MaxPages", 8),           EMPTY("MaxRSSNode", 10),
    EMPTY("MaxRSSTask", 10),     EMPTY("MaxVMSize", 10),         EMPTY("MaxVMSizeNode", 14),
    EMPTY("MinCPU", 10),         EMPTY("Priority", 10),          EMPTY("SubmitLine", 20),
    EMPTY("Suspended", 10),      EMPTY("SystemComment", 14),     EMPTY("SystemCPU", 10),
    EMPTY("TRESUsageInAve", 14), EMPTY("TRESUsageInMax", 14),    EMPTY("TRESUsageInTot", 14),
    EMPTY("TRESUsageOutTot", 15), EMPTY("UserCPU", 10),
    { 0 },
};
/* clang-format on */
