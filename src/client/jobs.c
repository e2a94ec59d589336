/* berth jobs. */
#include <inttypes.h>

#include "base/clock.h"
#include "cli/jobs.h"
#include "client/commands.h"
#include "client/workflow/workflow.h"
#include "model/sleep/view.h"

void job_table_add(struct table *table, const struct job_view *job)
{
    table_add_brief(table, job->ref, 40);
    table_add_brief(table, job->name, 30);
    table_add_text(table, job->user, PLAIN);
    table_add_text(table, job->queue, PLAIN);
    const char *state = job_state_for_people(job);
    table_add_text(table, state, state_colour(state));
    table_add_text(
        table, job->started_ms == NONE ? "-" : format_duration_roughly(job->elapsed_s).text, PLAIN);
    table_add_limit(table, job->time_limit_s);
    table_add(table, "%" PRId64, job->cpus);
    table_add_text(table, format_gpus(job->gpus_milli, job->gpu_type).text, PLAIN);
    table_add_brief(table, job->nodes, 30);
    AUTO(buf) struct buf stages = { 0 };
    if (job->stages)
        workflow_put_progress(&stages, job);
    AUTO(sleep_view) struct sleep_view sleep = sleep_view_read(job->sleep);
    if (stages.length)
        table_add_text(table, stages.data, PLAIN);
    else if (job->cancelled_by)
        table_add(table, "by %s", job->cancelled_by);
    else if (sleep.warning || sleep.why)
        table_add_brief(table, sleep.warning ?: sleep.why, 70);
    else if (job->progress)
        table_add_brief(table, job->progress, 60);
    else if (job->exit_code > 0 && !reason_phrase(job))
        table_add(table, "exit %" PRId64, job->exit_code);
    else
        table_add_text(table, reason_phrase(job), DIM);
}

/* `data` is the listing's parameter. */
static const struct cli_option jobs_options[] = {
    { "user", 'u', "NAMES", "Only the jobs of these users", .data = "user" },
    { "queue", 'q', "NAMES", "Only those in these queues", .data = "queue" },
    { "name", 0, "NAMES", "Only those with these names", .data = "name" },
    { "on", 0, "NODES", "Only those on these nodes", .data = "node" },
    { "where", 0, "EXPR", "Only those that meet an expression over the members that --json shows",
      .data = "where" },
    { "state", 's', "STATES", "Only those in these states, or `active` or `ended`" },
    { "mine", .help = "Only your own" },
    { "all", 'a', NULL, "Also those that have ended" },
    { "since", 0, "TIME", "Also those that have ended since a date, or in the last 2h or 7d" },
    { "limit", 'n', "N", "Only the newest N" },
    CLI_JSON,
    { 0 },
};

static int put_job_filters(struct buf *path, struct api *api, const struct cli_args *args,
                           struct error *err)
{
    for (const struct cli_option *option = jobs_options; option->data; option++)
        api_put_query(path, option->data, cli_text(args, option->name));
    AUTO(free) char *me = NULL;
    if (cli_flag(args, "mine"))
        TRY(caller_name(api, &me, err));
    api_put_query(path, "user", me);
    AUTO(buf) struct buf ids = { 0 };
    strv_join(&ids, &(struct strv){ args->words.items, args->words.count }, ",");
    api_put_query(path, "id", ids.data);
    int64_t since_ms = 0;
    const char *since = cli_text(args, "since");
    if (since && parse_time(since, clock_wall_ms(), -1, &since_ms, err) < 0)
        return fail_wrap(err, -EINVAL, "--since");
    api_put_query(path, "ended_since_ms", format_label("%" PRId64, since_ms).text);
    bool with_ended = cli_flag(args, "all") || since || ids.length;
    const char *usual_states = with_ended ? "all" : "active";
    api_put_query(path, "state", cli_text(args, "state") ?: usual_states);
    return 0;
}

struct output {
    bool as_json;
    struct table table;
    int64_t count;
};

static void output_cleanup(struct output *output)
{
    table_cleanup(&output->table);
}

static int output_job(struct output *output, struct json_span text, struct error *err)
{
    if (output->as_json) {
        TRY(print_json_item(text, output->count, err));
    } else {
        AUTO(job_view) struct job_view job = { 0 };
        TRY(job_view_scan(&job, text, err));
        job_table_add(&output->table, &job);
    }
    output->count++;
    return 0;
}

static int output_all(struct output *output, struct job_pages *pages, struct error *err)
{
    int rc;
    while ((rc = job_pages_next(pages, err)) > 0)
        VEC_EACH(job, &pages->jobs)
            TRY(output_job(output, *job, err));
    return rc;
}

/* They are found newest first, and shown oldest first. */
static int output_newest(struct output *output, struct job_pages *pages, int64_t limit,
                         struct error *err)
{
    AUTO(sorter) struct sorter jobs = { .last_added_first = true };
    pages->order = NEWEST_FIRST;
    pages->page_size = limit;
    int rc = 0;
    while (limit && (rc = job_pages_next(pages, err)) > 0)
        for (size_t i = 0; limit && i < pages->jobs.count; i++, limit--)
            sorter_add(&jobs, pages->jobs.items[i].text, pages->jobs.items[i].length);
    TRY(rc);
    for (const char *job; (job = sorter_next(&jobs));)
        TRY(output_job(output, json_span_of(job), err));
    return 0;
}

static int run_jobs(const struct cli_args *args, struct error *err)
{
    AUTO(api) struct api api = API_CLOSED;
    AUTO(buf) struct buf path = { 0 };
    AUTO(output) struct output output = { cli_flag(args, "json"), { JOB_TABLE_HEADINGS } };
    int64_t limit = 0;
    TRY(cli_int(args, "limit", 1, INT32_MAX, &limit, err));
    TRY(api_discover(&api, err));
    buf_puts(&path, "/jobs");
    TRY(put_job_filters(&path, &api, args, err));
    AUTO(job_pages) struct job_pages pages = { &api, path.data, .with_nulls = output.as_json };
    pages.fields = output.as_json ? NULL : JOB_TABLE_FIELDS;
    if (limit)
        TRY(output_newest(&output, &pages, limit, err));
    else
        TRY(output_all(&output, &pages, err));
    if (output.as_json)
        print_json_end(output.count);
    else if (output.count)
        table_print(&output.table);
    else if (args->values.count || args->words.count)
        cli_note("no job matches");
    else
        cli_note("no job is waiting or running; --all shows those that have ended");
    return 0;
}

const struct command jobs_command = {
    .name = "jobs",
    .summary = "List the jobs that are waiting or running",
    .usage = "[JOB...]",
    .examples =
        "berth jobs --mine\nberth jobs --since 1d --state failed\n"
        "berth jobs 12                    an array, with a row for each task that has started\n"
        "berth jobs --where 'gpus >= 2 && elapsed_s > 3600'",
    .options = { jobs_options },
    .max_words = CLI_ANY,
    .run = run_jobs,
};
