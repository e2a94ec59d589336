/* The columns of condor_q and condor_history. */
#include <inttypes.h>

#include "base/file.h"
#include "dialect/htcondor/jobs.h"
#include "dialect/htcondor/report.h"
#include "dialect/htcondor/values.h"

#define ROW struct job_ad

static void put_date(struct buf *out, int64_t time_ms)
{
    buf_puts(out, time_ms > 0 ? format_time(time_ms, "%-m/%-d %H:%M").text : "???");
}

FIELD(id)
{
    buf_printf(out, "%4" PRId64 ".%" PRId64, job_ad_cluster(row), row->process);
}

TEXT_FIELD(owner, row->view->user)
TEXT_FIELD(run_time, condor_format_duration(row->view->ran_s).text)
TEXT_FIELD(current_run,
           condor_format_duration(row->view->held ? 0 : MAX(row->view->elapsed_s, 0)).text)
TEXT_FIELD(cpu_time, condor_format_duration(MAX(row->view->cpu_ms, 0) / 1000).text)
NUMBER_FIELD(priority, job_ad_int(row, "JobPrio"))

FIELD(owner_or_node)
{
    bool is_node = attributes_get(row->given, "DAGNodeName");
    buf_puts(out, is_node ? " |-" : row->view->user);
    job_ad_put(out, row, "DAGNodeName");
}

FIELD(submitted)
{
    put_date(out, row->view->submitted_ms);
}

FIELD(completed)
{
    put_date(out, job_ad_int(row, "CompletionDate") * 1000);
}

FIELD(since)
{
    put_date(out, row->view->changed_ms);
}

FIELD(status)
{
    buf_putc(out, "?IRXCH>S"[condor_status_of_job(row->view)]);
}

FIELD(size)
{
    buf_printf(out, "%.1f", (double)MAX(row->view->peak_memory_bytes, 0) / MIB);
}

FIELD(command)
{
    AUTO(buf) struct buf program = { 0 }, arguments = { 0 };
    job_ad_put(&program, row, "Cmd");
    job_ad_put(&arguments, row, "Arguments");
    buf_printf(out, "%s%s%s", path_name(buf_text(&program)), arguments.length ? " " : "",
               buf_text(&arguments));
}

FIELD(host)
{
    job_ad_put(out, row, "RemoteHost");
}

FIELD(hold_code)
{
    buf_printf(out, "%" PRId64 "/%" PRId64, job_ad_int(row, "HoldReasonCode"),
               row->view->hold_code);
}

FIELD(hold_reason)
{
    job_ad_put(out, row, "HoldReason");
}

const struct field job_ad_fields[] = {
    { "ID", 0, " ID", put_id, .width = -8 },
    { "OWNER", .put = put_owner, .width = -14 },
    { "SUBMITTED", .put = put_submitted, .width = 11 },
    { "COMPLETED", .put = put_completed, .width = 11 },
    { "HELD_SINCE", .put = put_since, .width = 11 },
    { "RUN_TIME", .put = put_run_time, .width = 12 },
    { "CURRENT_RUN", 0, "RUN_TIME", put_current_run, .width = 12 },
    { "CPU_TIME", .put = put_cpu_time, .width = 12 },
    { "OWNER/NODENAME", .put = put_owner_or_node, .width = -17 },
    { "ST", .put = put_status, .width = -2 },
    { "PRI", .put = put_priority, .width = -3 },
    { "SIZE", .put = put_size, .width = 4 },
    { "CMD", .put = put_command },
    { "HOST(S)", .put = put_host },
    { "CODE/SUB", .put = put_hold_code, .width = -8 },
    { "HOLD_REASON", .put = put_hold_reason },
    { 0 },
};
