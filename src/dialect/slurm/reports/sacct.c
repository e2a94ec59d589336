#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "cli/jobs.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/commands.h"
#include "dialect/slurm/filters.h"
#include "dialect/slurm/json/objects.h"
#include "dialect/slurm/reports/figures.h"
#include "dialect/slurm/reports/sacct_filter.h"
#include "dialect/slurm/ruled.h"

static const struct cli_option options[] = {
    { "allocations", 'X', NULL, "Only jobs, without their scripts and steps" },
    { "array", 0, NULL, "A line for each waiting task of an array" },
    { "batch-script", 'B', NULL, "Print the scripts of the jobs that are named" },
    { "brief", 'b', NULL, "Only the id, the state and the exit status" },
    SLURM_CLUSTERS_OPTION,
    { "delimiter", 0, "TEXT", "In place of |" },
    { "duplicates", 'D', NULL, "Also the earlier attempts of a job that was run again" },
    { "format", 'o', "NAMES", "The columns, as in JobID,JobName%30,State" },
    { "helpformat", 'e', NULL, "List those names" },
    { "long", 'l', NULL, "More columns" },
    { "noconvert", 0, NULL, "Memory in megabytes" },
    { "truncate", 'T', NULL, "Cut the times of each job to the period that is asked for" },
    { "units", 0, "K|M|G|T|P", "The unit for memory" },
    { "fields", 0, "NAMES" },
    { "allclusters", 'L' },
    { "expand-patterns" },
    { "federation" },
    { "local" },
    { "use-local-uid" },
    { "verbose", 'v' },
    { "whole-hetjob", 0, "[yes|no]" },
    { "completion", 'c', CLI_REFUSE("berth has one history; leave this option out") },
    { "env-vars", CLI_REFUSE("berth does not show the variables that a job was submitted with") },
    { "file", 'f', "FILE", CLI_REFUSE("berth reads only its own history") },
    { "flags", 'F', "FLAGS", CLI_REFUSE("berth does not record which rule started a job") },
    { 0 },
};

struct sacct_query {
    const struct cli_args *args;
    struct api api;
    json_t *about;
    struct buf path;
    struct sacct_filter filter;
    struct listing listing;
    struct document *document; /* if set, it gets the rows */
    bool heading, has_parts, each_task, truncates, has_duplicates, has_scripts;
    int rc; /* of a call that was made for a row */
    struct error *err;
};

static void sacct_query_cleanup(struct sacct_query *query)
{
    api_cleanup(&query->api);
    json_decref(query->about);
    buf_cleanup(&query->path);
    sacct_filter_cleanup(&query->filter);
    listing_cleanup(&query->listing);
}

static void cut_to_period(int64_t *started_ms, int64_t *ended_ms, struct sacct_bounds period)
{
    if (*started_ms == NONE)
        return;
    if (*ended_ms == NONE ? period.most < clock_wall_ms() : period.most < *ended_ms)
        *ended_ms = period.most;
    *started_ms = MAX(*started_ms, period.least);
    if (*ended_ms != NONE) {
        *ended_ms = MAX(*ended_ms, period.least);
        *started_ms = MIN(*started_ms, *ended_ms);
    }
}

/* The result borrows from the row, and may point to `step`. */
static struct job_row truncated(const struct job_row *row, struct sacct_bounds period,
                                struct step *step)
{
    struct job_row shown = *row;
    struct job_view *job = &shown.job;
    cut_to_period(&job->started_ms, &job->ended_ms, period);
    if (job->started_ms != NONE) {
        int64_t until_ms = job->ended_ms == NONE ? clock_wall_ms() : job->ended_ms;
        job->elapsed_s = MIN(job->elapsed_s, MAX(until_ms - job->started_ms, 0) / 1000);
    }
    if (row->step) {
        *step = *row->step;
        cut_to_period(&step->started_ms, &step->ended_ms, period);
        shown.step = step;
    }
    return shown;
}

static bool is_listed(const void *context, const struct job_row *row)
{
    const struct sacct_query *query = context;
    return (query->has_parts || !job_row_is_part(row)) && slurm_step_is_in(row, query->filter.jobs);
}

static void add_line(void *context, const struct job_row *row)
{
    struct sacct_query *query = context;
    struct step step;
    if (!is_listed(query, row))
        return;
    struct job_row shown = query->truncates ? truncated(row, query->filter.period_ms, &step) : *row;
    listing_add(&query->listing, &shown);
    listing_print(&query->listing, query->heading);
}

static void add_attempt(void *context, const struct job_row *row)
{
    struct sacct_query *query = context;
    struct step unused;
    if (!sacct_filter_takes(&query->filter, row))
        return;
    if (query->document) {
        struct job_row shown =
            query->truncates ? truncated(row, query->filter.period_ms, &unused) : *row;
        return document_add_record(query->document, &shown, is_listed, query);
    }
    add_line(query, row);
    job_row_each_part(row, add_line, query);
}

/* The result borrows from both. */
static struct job_row row_of_attempt(const struct job_row *row, const struct attempt *attempt)
{
    struct job_row past = *row;
    struct job_view *job = &past.job;
    past.is_superseded = true;
    job->attempts = attempt->number;
    job->held = false;
    job->reason = job->cancelled_by = NULL;
    job->state = (char *)job_state_name(JOB_FAILED);
    job->queue = attempt->queue;
    job->shares = attempt->shares;
    job->node_count = (int64_t)attempt->shares.count;
    job->cpus = allocation_cpus(&attempt->shares);
    job->started_ms = attempt->started_ms;
    job->ended_ms = attempt->ended_ms;
    int64_t uncounted_ms = attempt_uncounted_ms(attempt, attempt->ended_ms);
    job->elapsed_s = MAX(attempt->ended_ms - attempt->started_ms - uncounted_ms, 0) / 1000;
    job->paused_s = uncounted_ms / 1000;
    job->time_limit_s = attempt->time_limit_s;
    job->outcome = attempt->outcome;
    job->exit_code = attempt->exit_code;
    job->signal = attempt->signal;
    job->cpu_ms = attempt->cpu_ms;
    job->system_cpu_ms = attempt->system_cpu_ms;
    job->peak_memory_bytes = attempt->peak_memory_bytes;
    job->gpu_percent = attempt->gpu_percent;
    job->peak_gpu_memory_bytes = attempt->peak_gpu_memory_bytes;
    return past;
}

static int add_earlier_attempts(struct sacct_query *query, const struct job_row *row,
                                struct error *err)
{
    AUTO(free) char *path = api_path("jobs", row->job.ref, "attempts");
    AUTO(json) json_t *reply = NULL;
    TRY(api_get(&query->api, path, &reply, err));
    JSON_EACH(json, json_object_get(reply, "attempts")) {
        AUTO(attempt) struct attempt *attempt = attempt_new();
        TRY(record_read(&attempt_type, attempt, json, err));
        struct job_row past = row_of_attempt(row, attempt);
        if (attempt->number <= job_row_restarts(row))
            add_attempt(query, &past);
    }
    return 0;
}

static int print_script(struct sacct_query *query, const struct job_row *row, struct error *err)
{
    AUTO(json) json_t *reply = NULL;
    TRY(job_fetch_script(&query->api, row->job.ref, &reply, err));
    AUTO(free) char *script = json_dup_text(reply, "script");
    if (query->heading)
        printf("Batch Script for %s\n%s%s\n", row->job.ref,
               "----------------------------------------",
               "----------------------------------------");
    fputs(script ?: "NONE\n", stdout);
    return 0;
}

static void add_job(void *context, const struct job_row *row)
{
    struct sacct_query *query = context;
    if (query->rc < 0)
        return;
    if (query->has_scripts) {
        query->rc = print_script(query, row, query->err);
        return;
    }
    if (query->has_duplicates && job_row_restarts(row) && row->job.tasks == 1)
        query->rc = add_earlier_attempts(query, row, query->err);
    if (query->each_task)
        job_row_each_task(row, add_attempt, query);
    else
        add_attempt(query, row);
}

static const char *usual_columns(const struct cli_args *args)
{
    if (cli_flag(args, "brief"))
        return "JobID,State,ExitCode";
    if (cli_flag(args, "long"))
        return "JobID,JobIDRaw,JobName,Partition," SLURM_MEMORY_AND_CPU_COLUMNS
               ",NTasks,AllocCPUS,Elapsed,State,ExitCode," SLURM_FREQUENCY_COLUMNS
               ",ReqMem,ConsumedEnergy," SLURM_DISK_COLUMNS
               ",ReqTRES,AllocTRES," SLURM_INPUT_COLUMNS
               ",TRESUsageOutMax,TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutAve,"
               "TRESUsageOutTot";
    return getenv("SACCT_FORMAT") ?: "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode";
}

static int read_layout(struct layout *layout, const struct cli_args *args, struct error *err)
{
    AUTO(free) char *names = cli_list(args, "format") ?: cli_list(args, "fields");
    TRY(ruled_read_layout(layout, slurm_account_fields, names ?: usual_columns(args), args, err));
    if (layout->delimiter && cli_text(args, "delimiter"))
        layout->delimiter = cli_text(args, "delimiter");
    return 0;
}

static int read_unit(const struct cli_args *args, char *ret, struct error *err)
{
    const char *usual = cli_flag(args, "noconvert") ? "M" : "";
    const char *units = cli_text(args, "units") ?: usual;
    if (!strchr("KMGTP", toupper((unsigned char)*units)))
        return fail(err, -EINVAL, "--units: '%.80s' is not K, M, G, T or P", units);
    *ret = (char)toupper((unsigned char)*units);
    return 0;
}

static int add_jobs(struct sacct_query *query, struct error *err)
{
    AUTO(job_row) struct job_row row = { .cluster = json_get_string(query->about, "name") };
    AUTO(json) json_t *priorities = NULL;
    if (!query->document)
        TRY(read_unit(query->args, &row.unit, err));
    int any = sacct_filter_read(&query->filter, &query->path, query->args, query->about, err);
    if (any <= 0)
        return any;
    if (query->document || layout_uses(&query->listing.layout, "Priority"))
        TRY(slurm_fetch_priorities(&query->api, &priorities, err));
    row.priorities = priorities;
    bool needs_steps = query->has_parts || query->document ||
                       layout_uses(&query->listing.layout, "DerivedExitCode");
    AUTO(job_pages) struct job_pages pages = { &query->api, query->path.data };
    TRY(slurm_each_row(&pages, needs_steps, &row, add_job, query, err));
    return query->rc;
}

static int fill_document(struct document *document, void *context, struct error *err)
{
    struct sacct_query *query = context;
    query->document = document;
    document_open(document, "jobs", '[');
    TRY(add_jobs(query, err));
    document_close(document, ']');
    return 0;
}

static int run(const struct cli_args *args, struct error *err)
{
    if (cli_flag(args, "helpformat"))
        return ruled_list_fields(slurm_account_fields);
    AUTO(sacct_query) struct sacct_query query = {
        args,
        API_CLOSED,
        .heading = !cli_flag(args, "noheader"),
        .has_parts = !cli_flag(args, "allocations"),
        .each_task = cli_flag(args, "array"),
        .truncates = cli_flag(args, "truncate"),
        .has_duplicates = cli_flag(args, "duplicates"),
        .has_scripts = cli_flag(args, "batch-script") && !document_is_wanted(args),
        .err = err,
    };
    TRY(cli_apply(args, NULL, err));
    if (query.has_scripts && !cli_text(args, "jobs"))
        return fail(err, -EINVAL, "--batch-script needs --jobs");
    TRY(read_layout(&query.listing.layout, args, err));
    TRY(slurm_connect(&query.api, cli_text(args, "clusters"), NULL, err));
    TRY(api_get(&query.api, "/cluster", &query.about, err));
    TRY(slurm_check_users(&query.api, args, false, err));
    buf_puts(&query.path, "/jobs");
    if (document_is_wanted(args))
        return document_print(args, &query.api, fill_document, &query, err);
    TRY(add_jobs(&query, err));
    listing_print(&query.listing, query.heading && !query.has_scripts);
    return 0;
}

const struct command sacct_command = {
    .name = "sacct",
    .summary = "List berth's jobs and steps, past and present, in Slurm's words",
    .examples = "sacct -j 12\nsacct -X -S now-7days -o JobID,JobName%30,State,Elapsed",
    .options = { sacct_filter_options, options, ruled_options, document_options },
    SLURM_COMMAND,
    .run = run,
};
