#include <inttypes.h>

#include <stdio.h>

#include "base/clock.h"
#include "cli/jobs.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/commands.h"
#include "dialect/slurm/filters.h"

static const struct cli_option options[] = {
    { "array", 'r', NULL, "A line for each task of an array" },
    SLURM_CLUSTERS_OPTION,
    { "format", 'o', "FORMAT", "The columns, as in '%.10i %j %T'" },
    { "Format", 'O', "NAMES", "The same, as in JobID:.10,Name,State" },
    { "iterate", 'i', "SECONDS", "List again and again" },
    { "jobs", 'j', "[JOBS]", "Only these jobs" },
    { "long", 'l', NULL, "More columns" },
    { "noconvert", 0, NULL, "Memory in megabytes" },
    { "noheader", 'h', NULL, "No heading" },
    { "sort", 'S', "LETTERS", "The order, as in P,-i" },
    { "start", 0, NULL, "Pending jobs, with when each is expected to start" },
    { "steps", 's', NULL, "Running steps, in place of jobs" },
    { "all", 'a' },
    { "array-unique" },
    { "hide" },
    { "local" },
    { "priority", 'P' },
    { "verbose", 'v' },
    { 0 },
};

/* Each forecast plays the whole queue out. */
static const size_t most_forecasts = 20;

struct squeue_query {
    const struct cli_args *args;
    struct api api;
    struct listing listing;
    char *states, *qos, *reservation;
    bool steps, start, each_task;
    size_t forecasts;
};

static void squeue_query_cleanup(struct squeue_query *query)
{
    api_cleanup(&query->api);
    listing_cleanup(&query->listing);
    free(query->states);
    free(query->qos);
    free(query->reservation);
}

static int read_layout(struct listing *listing, const struct cli_args *args, struct error *err)
{
    static const char *const formats[][2] = {
        { "start", "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R" },
        { "long", "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R" },
    };
    const char *letters = cli_text(args, "format"), *names = cli_text(args, "Format");
    for (size_t i = 0; i < COUNT_OF(formats) && !letters; i++)
        letters = cli_flag(args, formats[i][0]) ? formats[i][1] : NULL;
    if (!names && !letters && cli_flag(args, "steps"))
        names = "StepID:.15 ,Name:.8 ,Partition:.9 ,UserName:.8 ,TimeUsed:.9 ,NodeList:";
    letters = letters ?: getenv("SQUEUE_FORMAT");
    if (!names && !letters)
        names = getenv("SQUEUE_FORMAT2");
    letters = letters ?: "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R";
    if (names)
        TRY(layout_from_names(&listing->layout, slurm_job_fields, names, err));
    else
        TRY(layout_from_letters(&listing->layout, slurm_job_fields, letters, err));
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
    const struct layout *const both[] = { &listing->layout, &listing->order };
    for (size_t i = 0; i < COUNT_OF(both); i++)
        VEC_EACH(column, &both[i]->columns)
            if (column->field && str_after(column->field->name, start_of_name))
                return true;
    return false;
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

static void add_row(void *context, const struct job_row *row)
{
    struct squeue_query *query = context;
    struct job_row shown = *row;
    bool is_part = row->step || row->script;
    if (is_part != query->steps || (row->step && row->step->ended_ms != NONE) ||
        !job_row_is_in(row, query->states) || !slurm_list_has(query->qos, job_row_qos(row)) ||
        !slurm_list_has(query->reservation, row->request.reservation))
        return;
    if (!query->each_task || row->job.tasks <= 1) {
        forecast(query, &shown);
        return listing_add(&query->listing, &shown);
    }
    shown.job.tasks = 1;
    VEC_EACH(run, &row->job.indices) {
        for (int64_t index = run->first; index <= run->last; index += run->step) {
            shown.job.indices = (struct ranges){ &(struct run){ index, index, 1 }, 1 };
            shown.job.started_ms = row->job.started_ms;
            forecast(query, &shown);
            listing_add(&query->listing, &shown);
        }
    }
}

/* `row` holds what all rows share. */
static int add_rows(struct squeue_query *query, struct job_row *row, struct error *err)
{
    const struct cli_args *args = query->args;
    AUTO(buf) struct buf path = { 0 }, needs = { 0 };
    /* The value of --jobs may be left out, so one that stands apart comes as a word. */
    const char *ids = args->words.count ? args->words.items[0] : cli_text(args, "jobs");
    ids = str_equal(ids, "yes") ? NULL : ids;
    buf_puts(&path, "/jobs");
    int any = slurm_put_filters(&path, &query->api, args, err);
    if (any <= 0)
        return any;
    buf_printf(&needs, "id%s%s%s%s%s", query->states ? "," NEEDS_STATE : "",
               query->each_task ? ",tasks,indices" : "", query->steps ? "," NEEDS_STEPS : "",
               query->start ? ",ref,reason,held" : "",
               query->qos || query->reservation ? ",request,qos,dialect_data" : "");
    layout_put_needs(&needs, &query->listing.layout);
    layout_put_needs(&needs, &query->listing.order);
    api_put_query(&path, "id", ids);
    AUTO(job_pages) struct job_pages pages = { &query->api, path.data, needs.data };
    TRY(slurm_each_row(&pages, query->steps, row, add_row, query, err));
    /* Tools tell a job that never was from one that has ended by these words. */
    AUTO(job_view) struct job_view job = { 0 };
    if (ids && !strchr(ids, ',') && !pages.count &&
        job_fetch(&query->api, ids, NULL, &job, NULL, err) == -ENOENT)
        return fail(err, -ENOENT, "Invalid job id specified");
    return 0;
}

static int list(const struct cli_args *args, struct error *err)
{
    AUTO(squeue_query) struct squeue_query query = { args,
                                                     API_CLOSED,
                                                     .states = cli_list(args, "states"),
                                                     cli_list(args, "qos"),
                                                     cli_list(args, "reservation"),
                                                     cli_flag(args, "steps"),
                                                     cli_flag(args, "start"),
                                                     cli_flag(args, "array") };
    AUTO(json) json_t *priorities = NULL;
    AUTO(free) char *cluster = NULL;
    if (!query.states && query.start)
        query.states = xstrdup("PENDING");
    TRY(read_layout(&query.listing, args, err));
    const char *clusters = cli_text(args, "clusters");
    if (!clusters && uses(&query.listing, "Cluster"))
        clusters = "all";
    TRY(slurm_connect(&query.api, clusters, &cluster, err));
    if (uses(&query.listing, "Priority"))
        TRY(slurm_fetch_priorities(&query.api, &priorities, err));
    AUTO(job_row) struct job_row row = { .cluster = cluster,
                                         priorities,
                                         cli_flag(args, "noconvert") ? 'M' : 0 };
    TRY(add_rows(&query, &row, err));
    bool heading = !cli_flag(args, "noheader");
    if (heading && (cli_flag(args, "long") || cli_text(args, "iterate")))
        puts(format_time(clock_wall_ms(), "%a %b %d %T %Y").text);
    if (heading && cli_text(args, "clusters"))
        cli_say("CLUSTER: %s", cluster);
    listing_print(&query.listing, heading);
    return 0;
}

static int run(const struct cli_args *args, struct error *err)
{
    static const char *const variables[][2] = {
        { "SQUEUE_ACCOUNT", "account" },     { "SQUEUE_NAMES", "name" },
        { "SQUEUE_PARTITION", "partition" }, { "SQUEUE_QOS", "qos" },
        { "SQUEUE_STATES", "states" },       { "SQUEUE_USERS", "user" },
    };
    AUTO(cli_args) struct cli_args all = { args->command };
    VEC_EACH(word, &args->words)
        VEC_PUSH(&all.words, *word);
    VEC_EACH(value, &args->values)
        VEC_PUSH(&all.values, *value);
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = getenv(variables[i][0]), *name = variables[i][1];
        if (value && *value && !cli_text(args, name))
            VEC_PUSH(&all.values,
                     (struct cli_value){ cli_option_named(args->command, name), value });
    }
    return slurm_iterate(&all, list, err);
}

const struct command squeue_command = {
    .name = "squeue",
    .summary = "List berth's jobs, in Slurm's words",
    .examples = "squeue --me\nsqueue -h -j 12 -o '%T %R'",
    .options = { options, slurm_filter_options },
    .max_words = 1,
    SLURM_COMMAND,
    .run = run,
};
