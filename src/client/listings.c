/* berth jobs, nodes, queues and usage. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/jobs.h"
#include "client/commands.h"

int call_once(const struct api_call *call, json_t **ret, struct error *err)
{
    AUTO(api) struct api api = API_CLOSED;
    TRY(api_discover(&api, err));
    return api_call(&api, call, ret, err);
}

int fetch_list(const struct cli_args *args, const char *path, const char *list, json_t **ret,
               struct error *err)
{
    AUTO(json) json_t *reply = NULL;
    TRY(call_once(&(struct api_call){ "GET", path }, &reply, err));
    *ret = json_incref(json_object_get(reply, list));
    if (cli_flag(args, "json"))
        print_json(*ret);
    return cli_flag(args, "json");
}

static void add_brief(struct table *table, const char *text, size_t columns)
{
    bool fits = text_width(text ?: "") <= columns;
    table_add(table, "%.*s%s", (int)text_fit(text ?: "", fits ? columns : columns - 3), text ?: "",
              fits ? "" : "...");
}

static void add_limit(struct table *table, int64_t limit_s)
{
    table_add_text(table, limit_s == NONE ? NULL : format_duration(limit_s).text, PLAIN);
}

int job_table_add(struct table *table, const json_t *json, struct error *err)
{
    AUTO(job_view) struct job_view job = { 0 };
    TRY(job_view_read(&job, json, err));
    add_brief(table, job.ref, 40);
    add_brief(table, job.name, 30);
    table_add_text(table, job.user, PLAIN);
    table_add_text(table, job.queue, PLAIN);
    table_add_text(table, job.state, state_colour(job.state));
    table_add_text(
        table, job.started_ms == NONE ? "-" : format_duration_roughly(job.elapsed_s).text, PLAIN);
    add_limit(table, job.time_limit_s);
    table_add(table, "%" PRId64, job.cpus);
    table_add_text(table, format_gpus(job.gpus_milli, job.gpu_type).text, PLAIN);
    add_brief(table, job.nodes, 30);
    if (job.cancelled_by)
        table_add(table, "by %s", job.cancelled_by);
    else if (job.exit_code > 0)
        table_add(table, "exit %" PRId64, job.exit_code);
    else
        table_add_text(table, reason_phrase(&job), DIM);
    return 0;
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
    api_put_query(path, "state",
                  cli_text(args, "state")
                      ?: cli_flag(args, "all") || since || ids.length ? "all"
                                                                      : NULL);
    api_put_query(path, "fields", cli_flag(args, "json") ? NULL : JOB_TABLE_FIELDS);
    return 0;
}

static int run_jobs(const struct cli_args *args, struct error *err)
{
    AUTO(api) struct api api = API_CLOSED;
    AUTO(buf) struct buf path = { 0 };
    AUTO(json) json_t *jobs = NULL;
    int64_t limit = 0;
    TRY(cli_int(args, "limit", 1, INT32_MAX, &limit, err));
    TRY(api_discover(&api, err));
    buf_puts(&path, "/jobs");
    TRY(put_job_filters(&path, &api, args, err));
    TRY(api_list_jobs(&api, path.data, limit, &jobs, err));
    AUTO(table) struct table table = { JOB_TABLE_HEADINGS };
    if (cli_flag(args, "json")) {
        print_json(jobs);
    } else if (json_array_size(jobs)) {
        JSON_EACH(job, jobs)
            TRY(job_table_add(&table, job, err));
        table_print(&table);
    } else {
        cli_note(args->values.count || args->words.count
                     ? "no job matches"
                     : "no job is waiting or running; --all shows those that have ended");
    }
    return 0;
}

const struct command jobs_command = {
    "jobs",
    "List the jobs that are waiting or running",
    "[JOB...]",
    .examples = "berth jobs --mine\nberth jobs --since 1d --state failed\n"
                "berth jobs 12                    every task of an array\n"
                "berth jobs --where 'gpus >= 2 && elapsed_s > 3600'",
    .options = { jobs_options },
    .max_words = CLI_ANY,
    .run = run_jobs,
};

static const struct cli_option json_options[] = { CLI_JSON, { 0 } };

static void add_list(struct table *table, const struct strv *list)
{
    AUTO(buf) struct buf text = { 0 };
    strv_join(&text, list, ",");
    table_add_text(table, text.data, PLAIN);
}

static void add_node(struct table *table, const struct node_view *node)
{
    table_add_text(table, node->name, PLAIN);
    table_add_text(table, node->state, state_colour(node->state));
    table_add(table, "%" PRId64 "/%" PRId64, node->cpus_used, node->cpus);
    table_add(table, "%s/%s", format_size(node->memory_used_bytes).text,
              format_size(node->memory_bytes).text);
    table_add(table, node->gpus ? "%s/%" PRId64 : "%.0s", format_milli(node->gpus_used_milli).text,
              node->gpus);
    table_add_text(table, node->gpu_types, PLAIN);
    table_add(table, "%s%s%s", node->system ?: "", node->arch ? " " : "", node->arch ?: "");
    add_list(table, node->confines.count || !node->arch
                        ? &node->confines
                        : &(struct strv){ (char *[]){ "nothing" }, 1 });
    add_list(table, &node->runtimes);
    add_list(table, &node->features);
    add_list(table, &node->queues);
    AUTO(buf) struct buf note = { 0 };
    buf_puts(&note, node->reason ?: "");
    VEC_EACH(gpu, &node->devices) {
        if (!gpu->problem)
            continue;
        buf_separate(&note, "; ");
        buf_printf(&note, "GPU %" PRId64 " is withdrawn: %s", gpu->index, gpu->problem);
    }
    if (node->rehearsed) {
        buf_separate(&note, "; ");
        buf_puts(&note, "rehearsed");
    }
    if (node->only_user) {
        buf_separate(&note, "; ");
        buf_printf(&note, "only for %s", node->only_user);
    }
    table_add_text(table, note.data, DIM);
}

static int run_nodes(const struct cli_args *args, struct error *err)
{
    AUTO(json) json_t *nodes = NULL;
    int rc = fetch_list(args, "/nodes", "nodes", &nodes, err);
    if (rc)
        return MIN(rc, 0);
    AUTO(table)
    struct table table = { "NODE|STATE|>CPUS|>MEMORY|>GPUS?|GPU TYPES?|SYSTEM?|ENFORCES|RUNS "
                           "IMAGES?|FEATURES?|QUEUES|NOTE?" };
    JSON_EACH(json, nodes) {
        AUTO(node_view) struct node_view node = { 0 };
        TRY(record_read(&node_view_type, &node, json, err));
        add_node(&table, &node);
    }
    table_print(&table);
    return 0;
}

const struct command nodes_command = {
    "nodes",
    "List the machines, with what is held of each",
    .examples = "berth nodes\nberth nodes --json",
    .options = { json_options },
    .run = run_nodes,
};

static int run_queues(const struct cli_args *args, struct error *err)
{
    AUTO(json) json_t *queues = NULL;
    int rc = fetch_list(args, "/queues", "queues", &queues, err);
    if (rc)
        return MIN(rc, 0);
    AUTO(table)
    struct table table = { "QUEUE|NODES|>UP|>CPUS|>GPUS|>RUNNING|>PENDING|>DEFAULT TIME?|>MAX "
                           "TIME?|>MAX NODES?|GROUPS?" };
    JSON_EACH(json, queues) {
        AUTO(queue_view) struct queue_view queue = { 0 };
        TRY(record_read(&queue_view_type, &queue, json, err));
        table_add(&table, "%s%s", queue.name, queue.is_default ? " (default)" : "");
        add_brief(&table, queue.nodes, 40);
        table_add(&table, "%" PRId64 "/%" PRId64, queue.nodes_up, queue.node_count);
        int64_t counts[] = { queue.cpus, queue.gpus, queue.running, queue.pending };
        for (size_t i = 0; i < COUNT_OF(counts); i++)
            table_add(&table, "%" PRId64, counts[i]);
        add_limit(&table, queue.default_time_s);
        add_limit(&table, queue.max_time_s);
        table_add(&table, "%.0" PRId64, MAX(queue.max_nodes, 0));
        add_list(&table, &queue.groups);
    }
    table_print(&table);
    return 0;
}

const struct command queues_command = {
    "queues",
    "List the queues, with their limits",
    .examples = "berth queues",
    .options = { json_options },
    .run = run_queues,
};

static const struct cli_option usage_options[] = {
    { "since", 0, "TIME", "The start of the period: a date, or 7d ago; 30d if not given" },
    { "until", 0, "TIME", "Its end; now if not given" },
    { "by", 0, "WHAT", "Any of user, account and queue; all three if not given" },
    { "csv", .help = "For a spreadsheet" },
    CLI_JSON,
    { 0 },
};

static int run_usage(const struct cli_args *args, struct error *err)
{
    int64_t now_ms = clock_wall_ms(), from_ms, to_ms;
    TRY(parse_time(cli_text(args, "since") ?: "30d", now_ms, -1, &from_ms, err));
    TRY(parse_time(cli_text(args, "until") ?: "now", now_ms, -1, &to_ms, err));
    AUTO(buf) struct buf path = { 0 };
    buf_printf(&path, "/usage?from_ms=%" PRId64, from_ms);
    api_put_query(&path, "to_ms",
                  cli_text(args, "until") ? format_label("%" PRId64, to_ms).text : NULL);
    api_put_query(&path, "by", cli_text(args, "by"));
    AUTO(json) json_t *rows = NULL;
    int rc = fetch_list(args, path.data, "usage", &rows, err);
    if (rc)
        return MIN(rc, 0);
    bool csv = cli_flag(args, "csv");
    AUTO(table)
    struct table table = { csv ? "user|account|queue|jobs|cpu_hours|gpu_hours"
                               : "USER?|ACCOUNT?|QUEUE?|>JOBS|>CPU HOURS|>GPU HOURS" };
    JSON_EACH(row, rows) {
        static const char *const groups[] = { "user", "account", "queue" };
        for (size_t i = 0; i < COUNT_OF(groups); i++) {
            AUTO(free) char *name = json_dup_text(row, groups[i]);
            table_add_text(&table, name, PLAIN);
        }
        table_add(&table, "%" PRId64, json_get_int(row, "jobs"));
        table_add(&table, "%.*f", csv ? 3 : 1,
                  json_number_value(json_object_get(row, "cpu_hours")));
        table_add(&table, "%.*f", csv ? 3 : 1,
                  json_number_value(json_object_get(row, "gpu_hours")));
    }
    csv ? table_print_csv(&table) : table_print(&table);
    return 0;
}

const struct command usage_command = {
    "usage",
    "Report CPU and GPU hours by user, account and queue",
    .details = "It counts what jobs held within the period, whether or not they used it.",
    .examples = "berth usage --since 7d --by user\nberth usage --since 2030-01-01 --until "
                "2030-02-01 --csv >january.csv",
    .options = { usage_options },
    .run = run_usage,
};
