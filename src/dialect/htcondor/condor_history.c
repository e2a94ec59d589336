#include <inttypes.h>

#include "base/clock.h"
#include "dialect/htcondor/commands.h"
#include "dialect/htcondor/jobs.h"
#include "dialect/htcondor/report.h"

static const struct cli_option options[] = {
    { "-constraint", 0, "EXPR", "Only jobs that meet this" },
    { "-forwards", .help = "The oldest first" },
    { "-completedsince", 0, "SECONDS", "Only those that ended at this time or later" },
    { "-backwards", CLI_ACCEPT("that is the default") },
    { "-since", 0, "JOB", CLI_REFUSE("use -completedsince") },
    { "-file", 0, "FILE", CLI_REFUSE("the history is in the controller's store") },
    { "-userlog", 0, "FILE", CLI_REFUSE("the history is in the controller's store") },
    { 0 },
};

static const struct cli_option late_options[] = {
    { "-limit", 0, "N", "At most this many jobs" },
    { "-match", 0, "N", "The same" },
    { 0 },
};

static int by_end(const void *a, const void *b)
{
    const struct job_ad *x = a, *y = b;
    return COMPARE(x->view->ended_ms, y->view->ended_ms) ?: COMPARE(x->view->id, y->view->id) ?: COMPARE(x->process, y->process);
}

/* For only the latest few, it looks further and further back. */
static int fetch(struct selection *selection, int64_t since_ms, int64_t latest, struct error *err)
{
    int64_t now_ms = clock_wall_ms();
    for (int64_t span_ms = latest == UNLIMITED || selection->targets.count ? now_ms : 60000;;
         span_ms *= 30) {
        int64_t from_ms = MAX(now_ms - span_ms, since_ms);
        AUTO(free) char *query = xasprintf("/jobs?state=ended&ended_since_ms=%" PRId64, from_ms);
        TRY(selection_fetch(selection, query, err));
        if (from_ms == since_ms || (int64_t)selection->jobs.count >= latest)
            return 0;
    }
}

static int run(const struct cli_args *args, struct error *err)
{
    AUTO(selection) struct selection selection = SELECTION_EMPTY;
    AUTO(report) struct report report = { 0 };
    AUTO(listing) struct listing listing = { 0 };
    int64_t limit = UNLIMITED, since_s = 0;
    bool forwards = cli_flag(args, "-forwards");
    TRY(report_open(&report, args, err));
    TRY(cli_int(args, "-limit", 0, UNLIMITED, &limit, err));
    TRY(cli_int(args, "-match", 0, UNLIMITED, &limit, err));
    TRY(cli_int(args, "-completedsince", 0, INT64_C(1) << 40, &since_s, err));
    TRY(selection_open(&selection, args, err));
    TRY(fetch(&selection, since_s * 1000, forwards ? UNLIMITED : limit, err));
    condor_await_logs(&selection.api);
    job_ads *jobs = &selection.jobs;
    VEC_SORT(jobs, by_end);
    condor_layout(&listing.layout, job_ad_fields, "ID OWNER SUBMITTED RUN_TIME ST COMPLETED CMD");
    for (size_t i = 0; i < jobs->count && (int64_t)i < limit; i++) {
        const struct job_ad *job = &jobs->items[forwards ? i : jobs->count - 1 - i];
        report_is_wanted(&report) ? report_add_job(&report, job) : listing_add(&listing, job);
    }
    report_is_wanted(&report) ? report_finish(&report) : listing_print(&listing, true);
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
