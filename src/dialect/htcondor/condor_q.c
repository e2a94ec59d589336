#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "cli/jobs.h"
#include "dialect/htcondor/analysis.h"
#include "dialect/htcondor/commands.h"
#include "dialect/htcondor/report.h"

static const struct cli_option options[] = {
    { "-constraint", 0, "EXPR", "Only jobs that meet this" },
    { "-allusers", .help = "Everyone's jobs, and not only yours" },
    { "-nobatch", .help = "A line for each job" },
    { "-run", .help = "Only those that run, and where" },
    { "-hold", .help = "Only those that are held, and why" },
    { "-held" },
    { "-idle", .help = "Only those that wait" },
    { "-totals", .help = "Only the counts" },
    { "-better-analyze", .help = "Say why each waits, as `berth why` does" },
    { "-analyze", .help = "The same" },
    { "-batch", CLI_ACCEPT("that is the default") },
    { "-global", CLI_ACCEPT("there is only one queue") },
    { "-currentrun", CLI_IGNORE("RUN_TIME is that of all runs") },
    { "-dag", CLI_IGNORE("berth has no DAGMan") },
    { "-submitter", 0, "USER", CLI_REFUSE("give the user's name alone") },
    { 0 },
};

static const struct cli_option late_options[] = { { "-limit", 0, "N", "At most this many jobs" },
                                                  { 0 } };

/* Jobs of one owner that share a name, or else a cluster. */
struct group {
    const struct job_ad *first, *last;
    char *name;
    int64_t counts[STATUS_SUSPENDED + 1], queued, total;
};

#define ROW struct group

static void put_count(struct buf *out, int64_t count)
{
    count ? buf_put_int(out, count) : buf_putc(out, '_');
}

#define COUNT_FIELD(name, count)                                                                   \
    FIELD(name)                                                                                    \
    {                                                                                              \
        put_count(out, count);                                                                     \
    }

TEXT_FIELD(owner, row->first->view->user)
TEXT_FIELD(name, row->name)
TEXT_FIELD(submitted, format_time(row->first->view->submitted_ms, "%-m/%-d %H:%M").text)
COUNT_FIELD(done, MAX(row->total - row->queued, 0))
COUNT_FIELD(running, row->counts[STATUS_RUNNING] + row->counts[STATUS_SUSPENDED])
COUNT_FIELD(idle, row->counts[STATUS_IDLE])
COUNT_FIELD(held, row->counts[STATUS_HELD])
COUNT_FIELD(total, MAX(row->total, row->queued))

FIELD(ids)
{
    buf_printf(out, "%" PRId64 ".%" PRId64, job_ad_cluster(row->first), row->first->process);
    if (job_ad_cluster(row->first) != job_ad_cluster(row->last))
        buf_printf(out, " ... %" PRId64 ".%" PRId64, job_ad_cluster(row->last), row->last->process);
    else if (row->first != row->last)
        buf_printf(out, "-%" PRId64, row->last->process);
}

static const struct field group_fields[] = {
    { "OWNER", .put = put_owner, .width = -10 },
    { "BATCH_NAME", .put = put_name, .width = -16 },
    { "SUBMITTED", .put = put_submitted, .width = 11 },
    { "DONE", .put = put_done, .width = 6 },
    { "RUN", .put = put_running, .width = 6 },
    { "IDLE", .put = put_idle, .width = 6 },
    { "HOLD", .put = put_held, .width = 6 },
    { "TOTAL", .put = put_total, .width = 6 },
    { "JOB_IDS", .put = put_ids },
    { 0 },
};

typedef VEC(struct group) group_list;

/* `places` has the position of each group, by its owner and name. */
static struct group *group_of(group_list *groups, json_t *places, const struct job_ad *job)
{
    AUTO(buf) struct buf name = { 0 };
    job_ad_put(&name, job, "JobBatchName");
    if (!name.length)
        buf_printf(&name, "ID: %" PRId64, job_ad_cluster(job));
    AUTO(free) char *key = xasprintf("%s\n%s", job->view->user, name.data);
    if (!json_object_get(places, key)) {
        json_object_set_new_nocheck(places, key, json_integer((json_int_t)groups->count));
        VEC_PUSH(groups, (struct group){ job, .name = buf_take(&name) });
    }
    return &groups->items[json_get_int(places, key)];
}

static void print_groups(const job_ads *jobs, bool any_held)
{
    AUTO(vec) group_list groups = { 0 };
    AUTO(json) json_t *places = json_object();
    AUTO(listing) struct listing listing = { 0 };
    VEC_EACH(job, jobs) {
        struct group *group = group_of(&groups, places, job);
        if (!group->last || job_ad_cluster(group->last) != job_ad_cluster(job))
            group->total += job_ad_int(job, "TotalSubmitProcs");
        group->counts[job_ad_int(job, "JobStatus")]++;
        group->queued++;
        group->last = job;
    }
    condor_layout(&listing.layout, group_fields,
                  any_held ? "OWNER BATCH_NAME SUBMITTED DONE RUN IDLE HOLD TOTAL JOB_IDS"
                           : "OWNER BATCH_NAME SUBMITTED DONE RUN IDLE TOTAL JOB_IDS");
    VEC_EACH(group, &groups) {
        listing_add(&listing, group);
        free(group->name);
    }
    listing_print(&listing, true);
}

static void print_jobs(const job_ads *jobs, const char *columns)
{
    AUTO(listing) struct listing listing = { 0 };
    condor_layout(&listing.layout, job_ad_fields, columns);
    VEC_EACH(job, jobs)
        listing_add(&listing, job);
    listing_print(&listing, true);
}

/* 0 for any. */
static enum job_status wanted_status(const struct cli_args *args)
{
    return cli_flag(args, "-run")                               ? STATUS_RUNNING
           : cli_flag(args, "-hold") || cli_flag(args, "-held") ? STATUS_HELD
           : cli_flag(args, "-idle")                            ? STATUS_IDLE
                                                                : 0;
}

static void print_totals(const char *whose, const int64_t *counts)
{
    int64_t all = 0;
    for (int status = STATUS_IDLE; status <= STATUS_SUSPENDED; status++)
        all += counts[status];
    printf("Total for %s: %" PRId64 " jobs; %" PRId64 " completed, %" PRId64 " removed, %" PRId64
           " idle, %" PRId64 " running, %" PRId64 " held, %" PRId64 " suspended\n",
           whose, all, counts[STATUS_COMPLETED], counts[STATUS_REMOVED], counts[STATUS_IDLE],
           counts[STATUS_RUNNING], counts[STATUS_HELD], counts[STATUS_SUSPENDED]);
}

static int count_everyones(struct api *api, int64_t *counts, struct error *err)
{
    AUTO(json) json_t *jobs = NULL;
    TRY(api_list_jobs(api, "/jobs?fields=state,held,paused,tasks", 0, &jobs, err));
    JSON_EACH(json, jobs) {
        AUTO(job_view) struct job_view view = { 0 };
        TRY(job_view_read(&view, json, err));
        counts[job_ad_int(&(struct job_ad){ &view, &(struct strv){ 0 } }, "JobStatus")] +=
            view.tasks;
    }
    return 0;
}

static int print_queue(struct selection *selection, const struct cli_args *args,
                       const json_t *cluster, struct error *err)
{
    const job_ads *jobs = &selection->jobs;
    int64_t counts[STATUS_SUSPENDED + 1] = { 0 }, everyones[STATUS_SUSPENDED + 1] = { 0 };
    TRY(count_everyones(&selection->api, everyones, err));
    VEC_EACH(job, jobs)
        counts[job_ad_int(job, "JobStatus")]++;
    printf("\n\n-- Schedd: %s : <%s> @ %s\n", json_get_string(cluster, "name"),
           json_get_string(cluster, "listen"),
           format_time(clock_wall_ms(), "%m/%d/%y %H:%M:%S").text);
    bool listed = !cli_flag(args, "-totals");
    if (listed && wanted_status(args) == STATUS_RUNNING)
        print_jobs(jobs, "ID OWNER SUBMITTED RUN_TIME HOST(S)");
    else if (listed && wanted_status(args) == STATUS_HELD)
        print_jobs(jobs, "ID OWNER HELD_SINCE CODE/SUB HOLD_REASON");
    else if (listed && (cli_flag(args, "-nobatch") || wanted_status(args)))
        print_jobs(jobs, "ID OWNER SUBMITTED RUN_TIME ST PRI SIZE CMD");
    else if (listed)
        print_groups(jobs, counts[STATUS_HELD]);
    fputs(listed ? "\n" : "", stdout);
    print_totals("query", counts);
    print_totals("all users", everyones);
    putchar('\n');
    return 0;
}

static int run(const struct cli_args *args, struct error *err)
{
    AUTO(selection) struct selection selection = SELECTION_EMPTY;
    AUTO(report) struct report report = { 0 };
    AUTO(json) json_t *cluster = NULL;
    AUTO(buf) struct buf query = { 0 };
    int64_t limit = UNLIMITED;
    TRY(report_open(&report, args, err));
    TRY(cli_int(args, "-limit", 0, UNLIMITED, &limit, err));
    TRY(selection_open(&selection, args, err));
    TRY(api_get(&selection.api, "/cluster", &cluster, err));
    buf_puts(&query, "/jobs");
    if (!selection.targets.count && !cli_flag(args, "-allusers"))
        api_put_query(&query, "user", json_get_string(cluster, "user"));
    TRY(selection_fetch(&selection, query.data, err));
    condor_await_logs(&selection.api);
    job_ads *jobs = &selection.jobs;
    enum job_status status = wanted_status(args);
    size_t kept = 0;
    VEC_EACH(job, jobs)
        if ((int64_t)kept < limit && (!status || job_ad_int(job, "JobStatus") == status))
            jobs->items[kept++] = *job;
    jobs->count = kept;

    if (cli_flag(args, "-better-analyze") || cli_flag(args, "-analyze"))
        return condor_analyze(&selection, err);
    if (!report_is_wanted(&report))
        return print_queue(&selection, args, cluster, err);
    for (size_t i = 0; i < jobs->count; i++)
        report_add_job(&report, &jobs->items[i]);
    report_finish(&report);
    return 0;
}

const struct command condor_q_command = {
    .name = "condor_q",
    .summary = "List the jobs that have not ended",
    .usage = "[CLUSTER | CLUSTER.PROCESS | USER]...",
    .details = "It lists your own jobs, whichever command submitted them, unless others are named.",
    .examples =
        "condor_q -nobatch\ncondor_q 12 -af ProcId JobStatus\ncondor_q -better-analyze 12.0",
    .options = { options, report_options, late_options, pool_options },
    .max_words = CLI_ANY,
    .run = run,
    CONDOR_COMMAND,
};
