#include <inttypes.h>

#include "dialect/htcondor/commands.h"
#include "dialect/htcondor/jobs.h"
#include "dialect/htcondor/report.h"

static const struct cli_option options[] = {
    { "-constraint", 0, "EXPR", "Only jobs that meet this" },
    { "-forwards", .help = "The oldest first" },
    { "-completedsince", 0, "SECONDS", "Only those that ended at this time or later" },
    { "-backwards", CLI_ACCEPT("that is the default") },
    { "-since", 0, "JOB|EXPR", "Stop at that job, or at the first that meets this" },
    { "-scanlimit", 0, "N", "Look at no more jobs than this" },
    { "-schedd", CLI_ACCEPT("that is the default") },
    { "-no-librarian", CLI_ACCEPT("there is only one history") },
    { "-debug", CLI_ACCEPT("there is no more to say") },
    { "-epochs", CLI_REFUSE("`berth show` lists the runs of a job") },
    { "-startd", CLI_REFUSE("use -constraint with LastRemoteHost") },
    { "-transfer-history", CLI_REFUSE("berth keeps no record of transfers") },
    { "-daemon", CLI_REFUSE("berth exports its own figures to Prometheus") },
    { "-extract", 0, "FILE", CLI_REFUSE("use -long, and send the output to a file") },
    { "-search", 0, "PATH", CLI_REFUSE("the history is in the controller's store") },
    { "-directory", CLI_REFUSE("the history is in the controller's store") },
    { "-file", 0, "FILE", CLI_REFUSE("the history is in the controller's store") },
    { "-userlog", 0, "FILE", CLI_REFUSE("the history is in the controller's store") },
    { 0 },
};

static const struct cli_option late_options[] = {
    { "-limit", 0, "N", "At most this many jobs" },
    { "-match", 0, "N", "The same" },
    { "-local", CLI_ACCEPT("there is only one history") },
    { 0 },
};

/* "12", "12.3" or an expression. */
static int read_stop(const char *text, struct expr **ret, struct error *err)
{
    const char *rest = text;
    int64_t cluster, process = NONE;
    bool is_id = scan_digits(&rest, &cluster);
    if (is_id && *rest == '.' && *++rest)
        scan_digits(&rest, &process);
    AUTO(buf) struct buf condition = { 0 };
    if (!is_id || *rest)
        buf_puts(&condition, text);
    else if (process == NONE)
        buf_printf(&condition, "ClusterId == %" PRId64, cluster);
    else
        buf_printf(&condition, "ClusterId == %" PRId64 " && ProcId == %" PRId64, cluster, process);
    int rc = expr_parse(buf_text(&condition), ret, err);
    return rc < 0 ? fail_wrap(err, rc, "-since") : 0;
}

static int run(const struct cli_args *args, struct error *err)
{
    AUTO(selection) struct selection selection = SELECTION_EMPTY;
    AUTO(report) struct report report = { 0 };
    AUTO(listing) struct listing listing = { 0 };
    int64_t since_s = 0;
    TRY(report_open(&report, args, err));
    TRY(cli_int(args, "-limit", 0, UNLIMITED, &selection.limit, err));
    TRY(cli_int(args, "-match", 0, UNLIMITED, &selection.limit, err));
    TRY(cli_int(args, "-completedsince", 0, INT64_C(1) << 40, &since_s, err));
    TRY(cli_int(args, "-scanlimit", 0, UNLIMITED, &selection.scan_limit, err));
    if (cli_text(args, "-since"))
        TRY(read_stop(cli_text(args, "-since"), &selection.stop, err));
    TRY(selection_open(&selection, args, err));
    AUTO(free) char *query = xasprintf("/jobs?state=ended&ended_since_ms=%" PRId64, since_s * 1000);
    selection.awaits_logs = true;
    selection_start(&selection, query,
                    cli_flag(args, "-forwards") ? FIRST_ENDED_FIRST : LAST_ENDED_FIRST);
    if (report_is_wanted(&report))
        return report_selection(&report, &selection, err);
    condor_layout(&listing.layout, job_ad_fields, "ID OWNER SUBMITTED RUN_TIME ST COMPLETED CMD");
    int rc;
    while ((rc = selection_next(&selection, err)) > 0) {
        listing_add(&listing, &selection.job);
        listing_print(&listing, true);
    }
    TRY(rc);
    listing_print(&listing, true);
    return 0;
}

const struct command condor_history_command = {
    .name = "condor_history",
    .summary = "List the jobs that have ended, the latest first",
    .usage = "[CLUSTER | CLUSTER.PROCESS | USER]...",
    .examples = "condor_history -limit 10\ncondor_history 12 -af ProcId ExitCode",
    .options = { report_options, options, late_options, pool_options },
    .max_words = CLI_ANY,
    .run = run,
    CONDOR_COMMAND,
};
