#include <inttypes.h>
#include <stdio.h>
#include <uthash.h>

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
    { "-currentrun", .help = "RUN_TIME is that of the present run" },
    { "-cputime", .help = "Show CPU_TIME in place of RUN_TIME, once it has been measured" },
    { "-dag", .help = "With -nobatch, show a DAG's node in place of its owner" },
    { "-submitter", 0, "USER", "That user's jobs" },
    { "-unmatchable", .help = "Only those that no node could run" },
    { "-hold-codes", .help = "Only the first that is held with each code and subcode" },
    { "-grid", .help = "Only grid jobs, of which there are none" },
    { "-factory", .help = "Only job factories, likewise" },
    { "-jobset", .help = "Only job sets, likewise" },
    { "-schedd-constraint", 0, "EXPR", CLI_ACCEPT("there is only one queue") },
    { "-stream-results", CLI_ACCEPT("lines are always printed as they arrive") },
    { "-debug", CLI_ACCEPT("there is no more to say") },
    { "-verbose", CLI_ACCEPT("there is no more to say") },
    { "-expert", CLI_ACCEPT("errors are short") },
    { "-nouserprios", CLI_ACCEPT("an analysis always takes priorities as they are") },
    { "-io", CLI_REFUSE("berth does not count a job's reads and writes") },
    { "-autocluster", CLI_REFUSE("`berth jobs` groups the tasks that wait") },
    { "-userlog", 0, "FILE", CLI_REFUSE("use condor_wait -status") },
    { "-jobads", 0, "FILE", CLI_REFUSE("berth reads only its own queue") },
    { "-slotads", 0, "FILE", CLI_REFUSE("an analysis is of the cluster as it is") },
    { "-userprios", 0, "FILE", CLI_REFUSE("an analysis is of the cluster as it is") },
    { "-machine", 0, "NAME", CLI_REFUSE("use condor_status -constraint") },
    { "-mconstraint", 0, "EXPR", CLI_REFUSE("use condor_status -constraint") },
    { "-reverse-analyze", CLI_REFUSE("nodes have no requirements of their own") },
    { 0 },
};

static const struct cli_option late_options[] = { { "-limit", 0, "N", "At most this many jobs" },
                                                  { 0 } };

struct job_id {
    int64_t cluster, process;
};

/* Jobs of one owner that share a name, or else a cluster. There may be a group for every job. */
struct batch_row {
    struct job_id first, last;
    int64_t submitted_ms;
    int64_t running, idle, held, queued, total;
    int64_t stages, stages_done; /* of a DAG, whose nodes are counted in place of its jobs */
    UT_hash_handle hh;
    char key[]; /* the owner and then the name, as two strings */
};

#define ROW struct batch_row

static void put_count(struct buf *out, int64_t count)
{
    if (count)
        buf_put_int(out, count);
    else
        buf_putc(out, '_');
}

#define COUNT_FIELD(name, count)                                                                   \
    FIELD(name)                                                                                    \
    {                                                                                              \
        put_count(out, count);                                                                     \
    }

TEXT_FIELD(owner, row->key)
TEXT_FIELD(name, row->key + strlen(row->key) + 1)
TEXT_FIELD(submitted, format_time(row->submitted_ms, "%-m/%-d %H:%M").text)
COUNT_FIELD(done, row->stages ? row->stages_done : MAX(row->total - row->queued, 0))
COUNT_FIELD(running, row->running)
COUNT_FIELD(idle, row->idle)
COUNT_FIELD(held, row->held)
COUNT_FIELD(total, row->stages ?: MAX(row->total, row->queued))

FIELD(ids)
{
    buf_printf(out, "%" PRId64 ".%" PRId64, row->first.cluster, row->first.process);
    if (row->first.cluster != row->last.cluster)
        buf_printf(out, " ... %" PRId64 ".%" PRId64, row->last.cluster, row->last.process);
    else if (row->first.process != row->last.process)
        buf_printf(out, "-%" PRId64, row->last.process);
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

/* A table of them, which keeps the order in which they were added. */
static void groups_cleanup(struct batch_row **groups)
{
    HASH_EACH(group, *groups) {
        HASH_DEL(*groups, group);
        free(group);
    }
}

static struct batch_row *group_of(struct batch_row **groups, const struct job_ad *job)
{
    AUTO(buf) struct buf key = { 0 };
    buf_put(&key, job->view->user, strlen(job->view->user) + 1);
    size_t name_start = key.length;
    job_ad_put(&key, job, "JobBatchName");
    if (key.length == name_start)
        buf_printf(&key, "ID: %" PRId64, job_ad_cluster(job));
    struct batch_row *group;
    HASH_FIND(hh, *groups, key.data, key.length, group);
    if (group)
        return group;
    group = xcalloc(1, sizeof *group + key.length + 1);
    memcpy(group->key, key.data, key.length);
    group->first = (struct job_id){ job_ad_cluster(job), job->process };
    group->submitted_ms = job->view->submitted_ms;
    HASH_ADD_KEYPTR(hh, *groups, group->key, key.length, group);
    return group;
}

static void add_to_group(struct batch_row **groups, const struct job_ad *job,
                         enum job_status status)
{
    struct batch_row *group = group_of(groups, job);
    if (job->view->stages) {
        group->stages += job->view->stages;
        group->stages_done += job->view->stages_done;
        group->last = (struct job_id){ job_ad_cluster(job), job->process };
        return;
    }
    if (group->last.cluster != job_ad_cluster(job))
        group->total += job_ad_int(job, "TotalSubmitProcs");
    group->running += status == STATUS_RUNNING || status == STATUS_SUSPENDED;
    group->idle += status == STATUS_IDLE;
    group->held += status == STATUS_HELD;
    group->queued++;
    group->last = (struct job_id){ job_ad_cluster(job), job->process };
}

static void print_groups(struct batch_row *groups, bool any_held)
{
    AUTO(listing) struct listing listing = { 0 };
    condor_layout(&listing.layout, group_fields,
                  any_held ? "OWNER BATCH_NAME SUBMITTED DONE RUN IDLE HOLD TOTAL JOB_IDS"
                           : "OWNER BATCH_NAME SUBMITTED DONE RUN IDLE TOTAL JOB_IDS");
    listing_print(&listing, true);
    HASH_EACH(group, groups) {
        listing_add(&listing, group);
        listing_print(&listing, true);
    }
}

/* 0 for any. */
static enum job_status wanted_status(const struct cli_args *args)
{
    if (cli_flag(args, "-run"))
        return STATUS_RUNNING;
    if (cli_flag(args, "-hold") || cli_flag(args, "-held") || cli_flag(args, "-hold-codes"))
        return STATUS_HELD;
    return cli_flag(args, "-idle") ? STATUS_IDLE : 0;
}

static const char *time_column(const struct cli_args *args)
{
    if (cli_flag(args, "-cputime"))
        return "CPU_TIME";
    return cli_flag(args, "-currentrun") ? "CURRENT_RUN" : "RUN_TIME";
}

/* NULL if jobs are shown in groups. */
static char *job_columns(const struct cli_args *args)
{
    const char *owner = cli_flag(args, "-dag") ? "OWNER/NODENAME" : "OWNER";
    if (wanted_status(args) == STATUS_RUNNING)
        return xasprintf("ID %s SUBMITTED %s HOST(S)", owner, time_column(args));
    if (wanted_status(args) == STATUS_HELD)
        return xasprintf("ID %s HELD_SINCE CODE/SUB HOLD_REASON", owner);
    if (cli_flag(args, "-nobatch") || wanted_status(args))
        return xasprintf("ID %s SUBMITTED %s ST PRI SIZE CMD", owner, time_column(args));
    return NULL;
}

struct status_counts {
    int64_t of[STATUS_SUSPENDED + 1];
};

static void print_totals(const char *whose, const struct status_counts *totals)
{
    const int64_t *counts = totals->of;
    int64_t all = 0;
    for (int status = STATUS_IDLE; status <= STATUS_SUSPENDED; status++)
        all += counts[status];
    printf("Total for %s: %" PRId64 " jobs; %" PRId64 " completed, %" PRId64 " removed, %" PRId64
           " idle, %" PRId64 " running, %" PRId64 " held, %" PRId64 " suspended\n",
           whose, all, counts[STATUS_COMPLETED], counts[STATUS_REMOVED], counts[STATUS_IDLE],
           counts[STATUS_RUNNING], counts[STATUS_HELD], counts[STATUS_SUSPENDED]);
}

/* A `user` of NULL is everyone, and a `wanted` of 0 is any status. */
static int fetch_totals(struct api *api, const char *user, enum job_status wanted,
                        struct status_counts *totals, struct error *err)
{
    AUTO(buf) struct buf path = { 0 };
    AUTO(json) json_t *reply = NULL;
    buf_puts(&path, "/job-counts");
    api_put_query(&path, "user", user);
    TRY(api_get(api, path.data, &reply, err));
    JSON_EACH(count, json_object_get(reply, "counts")) {
        enum job_status status =
            condor_status_of(json_get_string(count, "state"), json_get_bool(count, "held"),
                             json_get_bool(count, "paused"));
        /* A workflow counts as running, but -run lists only the jobs that are on nodes. */
        int64_t workflows = status == STATUS_IDLE ? json_get_int(count, "workflows") : 0;
        if (!wanted)
            totals->of[STATUS_RUNNING] += workflows;
        if (!wanted || status == wanted)
            totals->of[status] += json_get_int(count, "tasks") - workflows;
    }
    return 0;
}

/* The controller has counts for each user. Any finer choice is counted here, job by job. */
static int count_jobs(struct selection *selection, const char *user, struct status_counts *totals,
                      struct error *err)
{
    const struct target *target = selection->targets.items;
    bool names_one_user = selection->targets.count == 1 && target->cluster == NONE;
    if ((!selection->targets.count || names_one_user) && !selection->constraint &&
        selection->limit == UNLIMITED && !selection->only_unmatchable) {
        TRY(fetch_totals(&selection->api, names_one_user ? target->word : user,
                         selection->wanted_status, totals, err));
        condor_await_logs(&selection->api);
        return 0;
    }
    int rc;
    while ((rc = selection_next(selection, err)) > 0)
        totals->of[selection->status]++;
    return rc;
}

static void print_banner(const json_t *cluster)
{
    printf("\n\n-- Schedd: %s : <%s> @ %s\n", json_get_string(cluster, "name"),
           json_get_string(cluster, "listen"),
           format_time(clock_wall_ms(), "%m/%d/%y %H:%M:%S").text);
}

static bool has_new_hold_code(struct strv *seen, const struct job_ad *job)
{
    struct label code = format_label("%" PRId64 "/%" PRId64, job_ad_int(job, "HoldReasonCode"),
                                     job->view->hold_code);
    if (strv_contains(seen, code.text))
        return false;
    strv_add(seen, code.text);
    return true;
}

static int list_jobs(struct selection *selection, const struct cli_args *args,
                     const json_t *cluster, struct status_counts *totals, struct error *err)
{
    AUTO(free) char *columns = job_columns(args);
    AUTO(strv) struct strv codes = { 0 };
    bool by_code = cli_flag(args, "-hold-codes");
    AUTO(listing) struct listing listing = { 0 };
    AUTO(groups) struct batch_row *groups = NULL;
    /* A listing that is refused prints nothing. */
    int rc = selection_next(selection, err);
    TRY(rc);
    print_banner(cluster);
    if (columns) {
        condor_layout(&listing.layout, job_ad_fields, columns);
        listing_print(&listing, true);
    }
    for (; rc > 0; rc = selection_next(selection, err)) {
        totals->of[selection->status]++;
        if (by_code && !has_new_hold_code(&codes, &selection->job))
            continue;
        if (columns) {
            listing_add(&listing, &selection->job);
            listing_print(&listing, true);
        } else {
            add_to_group(&groups, &selection->job, selection->status);
        }
    }
    TRY(rc);
    if (!columns)
        print_groups(groups, totals->of[STATUS_HELD]);
    putchar('\n');
    return 0;
}

static int print_queue(struct selection *selection, const struct cli_args *args, const char *user,
                       const json_t *cluster, struct error *err)
{
    struct status_counts chosen = { 0 }, everyones = { 0 };
    if (cli_flag(args, "-totals")) {
        TRY(count_jobs(selection, user, &chosen, err));
        print_banner(cluster);
    } else {
        TRY(list_jobs(selection, args, cluster, &chosen, err));
    }
    TRY(fetch_totals(&selection->api, NULL, 0, &everyones, err));
    print_totals("query", &chosen);
    print_totals("all users", &everyones);
    putchar('\n');
    return 0;
}

static int run(const struct cli_args *args, struct error *err)
{
    AUTO(selection) struct selection selection = SELECTION_EMPTY;
    AUTO(report) struct report report = { 0 };
    AUTO(json) json_t *cluster = NULL;
    AUTO(buf) struct buf query = { 0 };
    TRY(report_open(&report, args, err));
    TRY(cli_int(args, "-limit", 0, UNLIMITED, &selection.limit, err));
    TRY(selection_open(&selection, args, err));
    TRY(api_get(&selection.api, "/cluster", &cluster, err));
    bool only_own = !selection.targets.count && !cli_flag(args, "-allusers");
    const char *user = only_own ? json_get_string(cluster, "user") : NULL;
    const char *submitter = cli_text(args, "-submitter");
    AUTO(free) char *named = submitter ? xstrndup(submitter, strcspn(submitter, "@")) : NULL;
    user = named ?: user;
    if (cli_flag(args, "-grid") || cli_flag(args, "-factory") || cli_flag(args, "-jobset"))
        selection.limit = 0;
    selection.only_unmatchable = cli_flag(args, "-unmatchable");
    buf_puts(&query, "/jobs");
    api_put_query(&query, "user", user);
    selection.wanted_status = wanted_status(args);
    selection.awaits_logs = true;
    selection_start(&selection, query.data, OLDEST_FIRST);
    if (cli_flag(args, "-better-analyze") || cli_flag(args, "-analyze"))
        return condor_analyze(&selection, err);
    if (report_is_wanted(&report))
        return report_selection(&report, &selection, err);
    return print_queue(&selection, args, user, cluster, err);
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
