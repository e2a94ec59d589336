#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "cli/jobs.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/commands.h"
#include "dialect/slurm/filters.h"
#include "dialect/slurm/json/objects.h"
#include "dialect/slurm/reports/figures.h"
#include "dialect/slurm/values.h"

/* `data` is the listing's parameter. */
static const struct cli_option options[] = {
    { "array", 'r', NULL, "A line for each task of an array" },
    SLURM_CLUSTERS_OPTION,
    { "format", 'o', "FORMAT", "The columns, as in '%.10i %j %T'" },
    { "Format", 'O', "NAMES", "The same, as in JobID:.10,Name,State" },
    { "iterate", 'i', "SECONDS", "List again and again" },
    { "jobs", 'j', "[JOBS]", "Only these jobs" },
    { "licenses", 'L', "NAMES", "Only jobs that ask for any of these" },
    { "long", 'l', NULL, "More columns" },
    { "noconvert", 0, NULL, "Memory in megabytes" },
    { "noheader", 'h', NULL, "No heading" },
    { "notme", 0, NULL, "Only other users' jobs" },
    { "only-job-state", 0, NULL, "Only the id and the state" },
    { "priority", 'P', NULL, "A line for each queue that a job waits for" },
    { "running-over", 0, "TIME", "Only jobs that have run for longer than this" },
    { "running-under", 0, "TIME", "Only jobs that are running, for less than this" },
    { "sort", 'S', "LETTERS", "The order, as in P,-i" },
    { "start", 0, NULL, "Pending jobs, with when each is expected to start" },
    { "steps", 's', "[STEPS]", "Running steps, in place of jobs" },
    { "all", 'a' },
    { "array-unique" },
    { "expand-patterns" },
    { "federation" },
    { "hide" },
    { "local" },
    { "node", 0, "NODES", .data = "node" },
    { "nodes", 0, "NODES", .data = "node" },
    { "sibling" },
    { "users", 0, "NAMES", .data = "user" },
    { "verbose", 'v' },
    { 0 },
};

/* Each forecast plays the whole queue out. */
static const size_t most_forecasts = 20;

struct squeue_query {
    const struct cli_args *args;
    struct api api;
    struct listing listing;
    struct document *document; /* if set, it gets the rows */
    char *states, *qos, *reservation, *licenses;
    char *not_user, *cluster;
    const char *ids;
    int64_t over_s, under_s; /* NONE unless they are given */
    bool steps, start, each_task, each_queue, only_state;
    size_t forecasts;
};

static void squeue_query_cleanup(struct squeue_query *query)
{
    api_cleanup(&query->api);
    listing_cleanup(&query->listing);
    free(query->states);
    free(query->qos);
    free(query->reservation);
    free(query->licenses);
    free(query->not_user);
    free(query->cluster);
}

static int read_layout(struct listing *listing, const struct cli_args *args, struct error *err)
{
    static const char *const formats[][2] = {
        { "only-job-state", "%.18i %.2t" },
        { "start", "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R" },
        { "long", "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R" },
    };
    const char *letters = cli_text(args, "format"), *names = cli_text(args, "Format");
    for (size_t i = 0; i < COUNT_OF(formats) && !letters; i++)
        letters = cli_flag(args, formats[i][0]) ? formats[i][1] : NULL;
    if (!names && !letters && cli_text(args, "steps"))
        names = "StepID:.15 ,Name:.8 ,Partition:.9 ,UserName:.8 ,TimeUsed:.9 ,NodeList:";
    letters = letters ?: getenv("SQUEUE_FORMAT");
    if (!names && !letters)
        names = getenv("SQUEUE_FORMAT2");
    letters = letters ?: "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R";
    if (names)
        TRY(layout_from_names(&listing->layout, slurm_job_fields, names, err));
    else
        TRY(layout_from_letters(&listing->layout, slurm_job_fields, letters, err));
    /* For steps, these letters mean something else. */
    VEC_EACH(column, &listing->layout.columns) {
        char letter =
            column->field && !names && cli_text(args, "steps") ? column->field->letter : 0;
        if (letter == 'A' || letter == 'i')
            column->field = field_named(slurm_job_fields, letter == 'A' ? "NumTasks" : "StepID");
    }
    const char *order = cli_text(args, "sort") ?: getenv("SQUEUE_SORT");
    TRY(layout_from_order(&listing->order, slurm_job_fields, order ?: "P,t", err));
    /* A time that was cut short would read as another. */
    VEC_EACH(column, &listing->layout.columns)
        column->whole = column->field && str_after(column->field->name, "Time");
    /* States go in the order that a job passes through them. */
    VEC_EACH(key, &listing->order.columns)
        if (strchr("tT", key->field->letter))
            key->field = field_named(slurm_job_fields, ",state");
    return 0;
}

static bool uses(const struct listing *listing, const char *start_of_name)
{
    return layout_uses(&listing->layout, start_of_name) ||
           layout_uses(&listing->order, start_of_name);
}

/* Of several tasks, it is the first whose start is shown. */
static void forecast(struct squeue_query *query, struct job_row *row)
{
    if (!query->start || !row->job.reason || row->job.held)
        return;
    struct label task = { 0 };
    if (row->job.indices.count)
        task = format_label("%.*s_%" PRId64, (int)strcspn(row->job.ref, "_"), row->job.ref,
                            ranges_at(&row->job.indices, 0));
    AUTO(free) char *path = api_path("jobs", *task.text ? task.text : row->job.ref, "why");
    AUTO(json) json_t *why = NULL;
    if (query->forecasts++ == most_forecasts)
        cli_warn("only %zu jobs get an expected start; name others with --jobs", most_forecasts);
    /* A job that has no forecast, for whatever reason, is listed without one. */
    if (query->forecasts <= most_forecasts &&
        api_get(&query->api, path, &why, &(struct error){ 0 }) == 0 &&
        json_has(why, "expected_start_ms"))
        row->job.started_ms = json_get_int(why, "expected_start_ms");
}

static void add_line(void *context, const struct job_row *row)
{
    struct squeue_query *query = context;
    struct job_row shown = *row;
    AUTO(strv) struct strv queues = { 0 };
    forecast(query, &shown);
    if (query->document && query->only_state)
        return document_add_job_state(query->document, &shown);
    if (query->document)
        return document_add_job(query->document, &shown);
    if (!query->each_queue)
        return listing_add(&query->listing, &shown);
    strv_split(&queues, row->job.queue ?: "", ",");
    VEC_EACH(queue, &queues) {
        shown.job.queue = *queue;
        listing_add(&query->listing, &shown);
    }
}

static void add_step(void *context, const struct job_row *row)
{
    struct squeue_query *query = context;
    if (job_row_ended_ms(row) != NONE || !slurm_step_is_in(row, query->ids))
        return;
    if (query->document)
        document_add_step(query->document, row);
    else
        listing_add(&query->listing, row);
}

static bool asks_for_license(const struct job_row *row, const char *names)
{
    VEC_EACH(entry, &row->request.consumables) {
        AUTO(free) char *name = xstrndup(*entry, strcspn(*entry, ":"));
        if (slurm_list_has(names, name))
            return true;
    }
    return false;
}

static bool is_wanted(const struct squeue_query *query, const struct job_row *row)
{
    const struct job_view *job = &row->job;
    bool is_timed = query->over_s != NONE || query->under_s != NONE;
    if (is_timed &&
        (job_state_named(job->state) != JOB_RUNNING || job->elapsed_s <= query->over_s ||
         (query->under_s != NONE && job->elapsed_s >= query->under_s)))
        return false;
    return job_row_is_in(row, query->states) && slurm_list_has(query->qos, job_row_qos(row)) &&
           slurm_list_has(query->reservation, row->request.reservation) &&
           (!query->licenses || asks_for_license(row, query->licenses)) &&
           (!query->not_user || !str_equal(query->not_user, job->user));
}

static void add_row(void *context, const struct job_row *row)
{
    struct squeue_query *query = context;
    if (!is_wanted(query, row))
        return;
    if (query->steps)
        job_row_each_part(row, add_step, query);
    else if (query->each_task && !query->document)
        job_row_each_task(row, add_line, query);
    else
        add_line(query, row);
}

/* The members of a job that the filters and the columns read. */
static void put_needs(struct buf *out, const struct squeue_query *query, bool with_steps)
{
    bool is_timed = query->over_s != NONE || query->under_s != NONE;
    bool reads_request = query->qos || query->reservation || query->licenses;
    buf_printf(out, "id%s%s%s%s%s%s%s%s", query->states ? "," NEEDS_STATE : "",
               query->each_task ? ",tasks,indices" : "",
               with_steps ? ",ended_ms," NEEDS_STEPS "," NEEDS_REF : "",
               query->start ? ",ref,reason,held" : "", query->each_queue ? ",queue" : "",
               reads_request ? ",request,qos,dialect_data" : "", query->not_user ? ",user" : "",
               is_timed ? ",state,elapsed_s" : "");
    layout_put_needs(out, &query->listing.layout);
    layout_put_needs(out, &query->listing.order);
}

static int add_rows(struct squeue_query *query, struct error *err)
{
    const struct cli_args *args = query->args;
    AUTO(buf) struct buf path = { 0 }, needs = { 0 };
    AUTO(json) json_t *priorities = NULL;
    bool needs_all = query->document && !query->only_state;
    buf_puts(&path, "/jobs");
    int any = slurm_put_filters(&path, &query->api, args, err);
    if (any <= 0)
        return any;
    slurm_put_options(&path, args, options);
    if (query->ids)
        TRY(slurm_put_jobs(&path, query->ids, err));
    if (needs_all || uses(&query->listing, "Priority"))
        TRY(slurm_fetch_priorities(&query->api, &priorities, err));
    bool with_steps = query->steps || needs_all || uses(&query->listing, "DerivedEC");
    put_needs(&needs, query, with_steps);
    AUTO(job_row) struct job_row row = {
        .cluster = query->cluster,
        .priorities = priorities,
        .unit = cli_flag(args, "noconvert") && !query->document ? 'M' : 0,
    };
    AUTO(job_pages) struct job_pages pages = { &query->api, path.data,
                                               needs_all ? NULL : needs.data };
    TRY(slurm_each_row(&pages, with_steps, &row, add_row, query, err));
    /* Tools tell a job that never was from one that has ended by these words. */
    AUTO(strv) struct strv named = { 0 };
    AUTO(job_view) struct job_view job = { 0 };
    slurm_split_jobs(query->ids ?: "", &named);
    if (named.count == 1 && !pages.count &&
        job_fetch(&query->api, named.items[0], NULL, &job, NULL, err) == -ENOENT)
        return fail(err, -ENOENT, "Invalid job id specified");
    return 0;
}

static int fill_document(struct document *document, void *context, struct error *err)
{
    struct squeue_query *query = context;
    query->document = document;
    document_open(document, query->steps ? "steps" : "jobs", '[');
    TRY(add_rows(query, err));
    document_close(document, ']');
    if (!query->only_state && !query->steps)
        document_put_now(document, "last_backfill");
    if (!query->only_state)
        document_put_now(document, "last_update");
    return 0;
}

/* The value of --jobs or --steps may be left out, so one that stands apart comes as a word. */
static const char *named_jobs(const struct cli_args *args)
{
    const char *const given[] = { args->words.count ? args->words.items[0] : NULL,
                                  cli_text(args, "steps"), cli_text(args, "jobs") };
    for (size_t i = 0; i < COUNT_OF(given); i++)
        if (given[i] && *given[i] && !str_equal(given[i], "yes"))
            return given[i];
    return NULL;
}

static int read_duration(const struct cli_args *args, const char *name, int64_t *ret_s,
                         struct error *err)
{
    *ret_s = NONE;
    return cli_text(args, name) ? slurm_parse_time_limit(cli_text(args, name), ret_s, err) : 0;
}

static int list(const struct cli_args *args, struct error *err)
{
    AUTO(squeue_query) struct squeue_query query = {
        args,
        API_CLOSED,
        .states = cli_list(args, "states"),
        .qos = cli_list(args, "qos"),
        .reservation = cli_list(args, "reservation"),
        .licenses = cli_list(args, "licenses"),
        .ids = named_jobs(args),
        .steps = cli_text(args, "steps"),
        .start = cli_flag(args, "start"),
        .each_task = cli_flag(args, "array"),
        .each_queue = cli_flag(args, "priority"),
        .only_state = cli_flag(args, "only-job-state"),
    };
    if (!query.states && query.start)
        query.states = xstrdup("PENDING");
    TRY(read_duration(args, "running-over", &query.over_s, err));
    TRY(read_duration(args, "running-under", &query.under_s, err));
    TRY(read_layout(&query.listing, args, err));
    const char *clusters = cli_text(args, "clusters");
    if (!clusters && uses(&query.listing, "Cluster"))
        clusters = "all";
    TRY(slurm_connect(&query.api, clusters, &query.cluster, err));
    TRY(slurm_check_users(&query.api, args, true, err));
    if (cli_flag(args, "notme"))
        TRY(caller_name(&query.api, &query.not_user, err));
    if (document_is_wanted(args))
        return document_print(args, &query.api, fill_document, &query, err);
    TRY(add_rows(&query, err));
    bool heading = !cli_flag(args, "noheader");
    if (heading && (cli_flag(args, "long") || cli_text(args, "iterate")))
        puts(format_time(clock_wall_ms(), "%a %b %d %T %Y").text);
    if (heading && cli_text(args, "clusters"))
        cli_say("CLUSTER: %s", query.cluster);
    listing_print(&query.listing, heading);
    return 0;
}

static int run(const struct cli_args *args, struct error *err)
{
    static const char *const variables[][2] = {
        { "SQUEUE_ACCOUNT", "accounts" },     { "SQUEUE_NAMES", "name" },
        { "SQUEUE_PARTITION", "partitions" }, { "SQUEUE_QOS", "qos" },
        { "SQUEUE_STATES", "states" },        { "SQUEUE_USERS", "user" },
        { "SQUEUE_ARRAY", "array" },          { "SQUEUE_LICENSES", "licenses" },
    };
    AUTO(cli_args) struct cli_args all = { args->command, .argv = args->argv };
    VEC_EACH(word, &args->words)
        VEC_PUSH(&all.words, *word);
    VEC_EACH(value, &args->values)
        VEC_PUSH(&all.values, *value);
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = getenv(variables[i][0]), *name = variables[i][1];
        const struct cli_option *option = cli_option_named(args->command, name);
        if (value && *value && !cli_text(args, name))
            VEC_PUSH(&all.values, (struct cli_value){ option, option->arg ? value : "yes" });
    }
    return slurm_iterate(&all, list, err);
}

const struct command squeue_command = {
    .name = "squeue",
    .summary = "List berth's jobs, in Slurm's words",
    .examples = "squeue --me\nsqueue -h -j 12 -o '%T %R'",
    .options = { options, slurm_filter_options, document_options },
    .max_words = 1,
    SLURM_COMMAND,
    .run = run,
};
