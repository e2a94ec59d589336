/* sdiag. Exporters find its figures by their words and their order. berth has one kind of pass,
 * which also backfills, so all of them are counted as Slurm's main ones. */
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/commands.h"
#include "dialect/slurm/json/document.h"

struct diagnosis {
    json_t *activity;
    int64_t now_ms, pending, running;
};

static void diagnosis_cleanup(struct diagnosis *diagnosis)
{
    json_decref(diagnosis->activity);
}

static int fetch(struct diagnosis *diagnosis, struct api *api, struct error *err)
{
    AUTO(json) json_t *reply = NULL;
    TRY(api_get(api, "/activity", &diagnosis->activity, err));
    TRY(api_get(api, "/job-counts", &reply, err));
    JSON_EACH(count, json_object_get(reply, "counts")) {
        bool waits = str_equal(json_get_string(count, "state"), "pending");
        *(waits ? &diagnosis->pending : &diagnosis->running) += json_get_int(count, "tasks");
    }
    diagnosis->now_ms = clock_wall_ms();
    return 0;
}

#define ROW struct diagnosis
#define COUNTED(name) json_get_int(row->activity, name)

static void put_moment(struct buf *out, int64_t time_ms)
{
    buf_printf(out, "%s (%" PRId64 ")", format_time(time_ms, "%a %b %d %T %Y").text,
               time_ms / 1000);
}

FIELD(now)
{
    put_moment(out, row->now_ms);
}

FIELD(since)
{
    put_moment(out, COUNTED("since_ms"));
}

static int64_t passes_per_minute(const struct diagnosis *row)
{
    return COUNTED("passes") / MAX((row->now_ms - COUNTED("since_ms")) / (MINUTE_S * 1000), 1);
}

/* As in Slurm, a job that ran to its end has completed, whatever its exit status. */
/* clang-format off */
NUMBER_FIELD(cancelled, COUNTED("cancelled"))
NUMBER_FIELD(completed, COUNTED("completed") + COUNTED("failed") + COUNTED("timeout"))
NUMBER_FIELD(last, COUNTED("last_pass_us"))
NUMBER_FIELD(longest, COUNTED("longest_pass_us"))
NUMBER_FIELD(mean, COUNTED("all_passes_us") / MAX(COUNTED("passes"), 1))
NUMBER_FIELD(passes, COUNTED("passes"))
NUMBER_FIELD(pending, row->pending)
NUMBER_FIELD(rate, passes_per_minute(row))
NUMBER_FIELD(running, row->running)
NUMBER_FIELD(started, COUNTED("started"))
NUMBER_FIELD(submitted, COUNTED("submitted"))

static const struct field fields[] = {
    { "cancelled", .put = put_cancelled }, { "completed", .put = put_completed },
    { "last", .put = put_last },           { "longest", .put = put_longest },
    { "mean", .put = put_mean },           { "now", .put = put_now },
    { "passes", .put = put_passes },       { "pending", .put = put_pending },
    { "rate", .put = put_rate },           { "running", .put = put_running },
    { "since", .put = put_since },         { "started", .put = put_started },
    { "submitted", .put = put_submitted }, { 0 },
};
/* clang-format on */

static const char report[] = "*******************************************************\n"
                             "sdiag output at {now}\n"
                             "Data since      {since}\n"
                             "*******************************************************\n"
                             "Server thread count:  1\n"
                             "RPC queue enabled:    0\n"
                             "Agent queue size:     0\n"
                             "Agent count:          0\n"
                             "Agent thread count:   0\n"
                             "DBD Agent queue size: 0\n\n"
                             "Jobs submitted: {submitted}\n"
                             "Jobs started:   {started}\n"
                             "Jobs completed: {completed}\n"
                             "Jobs canceled:  {cancelled}\n"
                             "Jobs failed:    0\n\n"
                             "Job states ts:  {now}\n"
                             "Jobs pending:   {pending}\n"
                             "Jobs running:   {running}\n\n"
                             "Main schedule statistics (microseconds):\n"
                             "\tLast cycle:   {last}\n"
                             "\tMax cycle:    {longest}\n"
                             "\tTotal cycles: {passes}\n"
                             "\tMean cycle:   {mean}\n"
                             "\tCycles per minute: {rate}\n"
                             "\tLast queue length: {pending}\n\n"
                             "Backfilling stats\n"
                             "\tTotal backfilled jobs (since last slurm start): 0\n"
                             "\tTotal backfilled jobs (since last stats cycle start): 0\n"
                             "\tTotal backfilled heterogeneous job components: 0\n"
                             "\tTotal cycles: 0\n"
                             "\tLast cycle: 0\n"
                             "\tMax cycle:  0\n\n"
                             "Remote Procedure Call statistics by message type\n\n"
                             "Remote Procedure Call statistics by user\n\n"
                             "Pending RPC statistics\n"
                             "\tNo pending RPCs";

/* Of work that berth does not do, or does not count apart. */
static const char zeros[] =
    "agent_queue_size agent_count agent_thread_count dbd_agent_queue_size gettimeofday_latency "
    "schedule_cycle_mean_depth schedule_cycle_depth jobs_failed "
    "bf_backfilled_jobs bf_last_backfilled_jobs bf_backfilled_het_jobs bf_cycle_counter "
    "bf_cycle_mean bf_depth_mean bf_depth_mean_try bf_cycle_sum bf_cycle_last bf_cycle_max "
    "bf_last_depth bf_last_depth_try bf_depth_sum bf_depth_try_sum bf_queue_len bf_queue_len_mean "
    "bf_queue_len_sum bf_table_size bf_table_size_sum bf_table_size_mean "
    "schedule_exit.end_job_queue schedule_exit.default_queue_depth schedule_exit.max_job_start "
    "schedule_exit.max_rpc_cnt schedule_exit.max_sched_time schedule_exit.licenses "
    "bf_exit.end_job_queue bf_exit.bf_max_job_start bf_exit.bf_max_job_test bf_exit.bf_max_time "
    "bf_exit.bf_node_space_size bf_exit.state_changed";

static int fill_document(struct document *document, void *context, struct error *err)
{
    const struct diagnosis *row = context;
    const struct key keys[] = {
        { "req_time", AS_TIME, .number = row->now_ms },
        { "req_time_start", AS_TIME, .number = COUNTED("since_ms") },
        { "server_thread_count", AS_INTEGER, .number = 1 },
        { "schedule_cycle_max", AS_INTEGER, "longest" },
        { "schedule_cycle_last", AS_INTEGER, "last" },
        { "schedule_cycle_sum", AS_INTEGER, .number = COUNTED("all_passes_us") },
        { "schedule_cycle_total", AS_INTEGER, "passes" },
        { "schedule_cycle_mean", AS_INTEGER, "mean" },
        { "schedule_cycle_per_minute", AS_INTEGER, "rate" },
        { "schedule_queue_length", AS_INTEGER, "pending" },
        { "jobs_submitted", AS_INTEGER, "submitted" },
        { "jobs_started", AS_INTEGER, "started" },
        { "jobs_completed", AS_INTEGER, "completed" },
        { "jobs_canceled", AS_INTEGER, "cancelled" },
        { "jobs_pending", AS_INTEGER, "pending" },
        { "jobs_running", AS_INTEGER, "running" },
        { "job_states_ts", AS_TIME, .number = row->now_ms },
        { "bf_when_last_cycle", AS_TIME },
        { "bf_active", AS_FLAG },
        { "rpcs_by_message_type", AS_LIST },
        { "rpcs_by_user", AS_LIST },
        { "pending_rpcs", AS_LIST },
        { "pending_rpcs_by_hostlist", AS_LIST },
    };
    document_open(document, "statistics", '{');
    DOCUMENT_PUT(document, keys, fields, row);
    document_put_unset(document, AS_INTEGER, zeros);
    document_close(document, '}');
    return 0;
}

static int run(const struct cli_args *args, struct error *err)
{
    AUTO(api) struct api api = API_CLOSED;
    AUTO(diagnosis) struct diagnosis diagnosis = { 0 };
    TRY(cli_apply(args, NULL, err));
    TRY(slurm_connect(&api, cli_text(args, "cluster"), NULL, err));
    TRY(fetch(&diagnosis, &api, err));
    if (document_is_wanted(args))
        return document_print(args, &api, fill_document, &diagnosis, err);
    AUTO(layout) struct layout layout = { 0 };
    AUTO(buf) struct buf text = { 0 };
    layout_from_template(&layout, fields, report);
    layout_put_row(&text, &layout, &diagnosis);
    return fputs(text.data, stdout) < 0;
}

static const struct cli_option options[] = {
    { "cluster", 'M', "NAME", "Refuse unless this is that cluster" },
    { "all", 'a' },
    { "no-trunc" },
    { "sort-by-id", 'i' },
    { "sort-by-time", 't' },
    { "sort-by-time2", 'T' },
    { "reset", 'r', CLI_REFUSE("berth counts from the start of its controller") },
    { 0 },
};

const struct command sdiag_command = {
    .name = "sdiag",
    .summary = "Count berth's jobs and its scheduler's passes, in Slurm's words",
    .examples = "sdiag\nsdiag --json",
    .options = { options, document_options },
    SLURM_COMMAND,
    .run = run,
};
