/* lib/berth-simulate.so: the work of `berth simulate`. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/system.h"
#include "cli/command.h"
#include "cli/jobs.h"
#include "cli/table.h"
#include "sched/notebooks.h"
#include "sched/swf.h"

/* The last is the answer to the question that was asked; the others are there to compare. */
struct figure_column {
    const char *key, *heading;
    struct figures figures;
};

typedef VEC(struct figure_column) column_list;

/* With no --config, from `usual`. */
static int load_config(const struct cli_args *args, bool as_asked, const char *usual,
                       struct config **ret, struct error *err)
{
    const char *path = as_asked ? cli_text(args, "config") : NULL,
               *policy = as_asked ? cli_text(args, "policy") : NULL;
    AUTO(buf) struct buf text = { 0 };
    AUTO(config) struct config *config = NULL;
    if (path)
        TRY(file_read_text(path, MAX_CONFIG_BYTES, &text, err));
    TRY(config_parse(path ? buf_text(&text) : usual, path ?: "the configuration", &config, err));
    if (policy)
        TRY(simulate_set_policy(config, policy, err));
    *ret = TAKE(config);
    return 0;
}

static void note_dropped(const struct workload *workload)
{
    static const char *const causes[DROP_CAUSE_COUNT] = {
        [DROP_TOO_WIDE] = "more processors than --cpus", [DROP_NO_SIZE] = "no number of processors",
        [DROP_NO_SUBMIT_TIME] = "no submit time",        [DROP_NEVER_RAN] = "no run time",
        [DROP_NO_TIME_LIMIT] = "no requested time",
    };
    for (enum drop_cause cause = 0; cause < DROP_CAUSE_COUNT; cause++) {
        int64_t count = workload->dropped_for[cause];
        if (count)
            fprintf(stderr, "berth simulate: left out %" PRId64 " record%s with %s\n", count,
                    plural(count), causes[cause]);
    }
}

/* Gives each job the account and the level that it would have had under a cluster's configuration.
 * Groups are looked up on this machine. */
static void readmit(struct workload *workload, struct cluster *cluster,
                    const struct config *earlier)
{
    AUTO(strv) struct strv groups = { 0 };
    AUTO(json) json_t *looked_up = json_object();
    entitlement_list_groups(cluster->config, NULL, &groups);
    VEC_EACH(job, &workload->jobs) {
        if (!json_has(looked_up, job->user)) {
            AUTO(strv) struct strv own = { 0 };
            system_find_groups(job->user, &groups, &own);
            cluster_set_groups(cluster, job->user, &own);
            json_object_set_new_nocheck(looked_up, job->user, json_true());
        }
        struct error ignored; /* refusals are only counted */
        job->is_refused =
            entitlement_readmit(cluster->config, earlier, cluster_applicant(cluster, job->user),
                                &job->request, &ignored) < 0;
    }
}

static int replay_log(const struct cli_args *args, column_list *columns, struct error *err)
{
    const char *path = cli_text(args, "swf");
    int64_t cpus = 0;
    TRY(cli_int(args, "cpus", 1, SWF_MAX_CPUS, &cpus, err));
    if (!cpus)
        return fail(err, -EINVAL, "--swf needs --cpus, the size of the log's machine");
    struct config *config;
    TRY(load_config(args, true, "", &config, err));
    AUTO(cluster) struct cluster *cluster = swf_cluster_new(config, cpus);
    AUTO(buf) struct buf text = { 0 };
    AUTO(workload) struct workload workload = { 0 };
    TRY(file_read_text(path, SWF_MAX_BYTES, &text, err));
    const char *source = str_equal(path, "-") ? "standard input" : path;
    TRY(swf_parse(buf_text(&text), source, cpus, &workload, err));
    if (!workload.jobs.count && !workload.dropped)
        return fail(err, -EINVAL, "%.200s has no records, so there is nothing to replay", source);
    note_dropped(&workload);
    readmit(&workload, cluster, cluster->config);
    VEC_PUSH(columns, (struct figure_column){ NULL, "REPLAYED", simulate_run(&workload, cluster) });
    return 0;
}

static int add_past_job(struct workload *workload, const json_t *json, int64_t from_ms,
                        struct error *err)
{
    AUTO(job_view) struct job_view job = { 0 };
    AUTO(request) struct request request = { 0 };
    TRY(job_view_read(&job, json, err));
    TRY(record_read(&request_type, &request, json_object_get(json, "request"), err));
    /* Simulated nodes have no software. */
    strv_cleanup(&request.abilities);
    strv_cleanup(&request.url_programs);
    if (job.submitted_ms < from_ms)
        return 0;
    if (job.started_ms == NONE) {
        workload_drop(workload, DROP_NEVER_RAN, job.tasks);
        return 0;
    }
    return workload_add(workload,
                        &(struct workload_job){ job.user, request, MAX(job.array_id, 0),
                                                job.submitted_ms, job.ended_ms - job.started_ms,
                                                job.started_ms, job.cpus, job.gpus_milli },
                        err);
}

static int fetch_history(struct api *api, int64_t from_ms, struct workload *workload,
                         struct error *err)
{
    int64_t before = 0;
    do {
        AUTO(free) char *path = xasprintf(
            "/jobs?state=ended&limit=5000&ended_since_ms=%" PRId64 "&before=%" PRId64
            "&fields=user,request,array_id,tasks,submitted_ms,started_ms,ended_ms,cpus,gpus",
            from_ms, before);
        AUTO(json) json_t *page = NULL;
        TRY(api_get(api, path, &page, err));
        JSON_EACH(job, json_object_get(page, "jobs"))
            TRY(add_past_job(workload, job, from_ms, err));
        before = json_get_int(page, "next");
    } while (before);
    /* They came newest first, and those of one instant arrive in the order given. */
    for (size_t low = 0, high = workload->jobs.count; low + 1 < high; low++, high--) {
        struct workload_job swapped = workload->jobs.items[low];
        workload->jobs.items[low] = workload->jobs.items[high - 1];
        workload->jobs.items[high - 1] = swapped;
    }
    if (!workload->jobs.count)
        return fail(err, -ENOENT, "no job that was submitted in that period has run to its end");
    return 0;
}

/* Each node reports what it has now, before the memory that the configuration in force reserves. */
static int add_nodes(struct cluster *cluster, const struct config *in_force, const json_t *nodes,
                     struct error *err)
{
    JSON_EACH(json, nodes) {
        AUTO(node_view) struct node_view view = { 0 };
        TRY(record_read(&node_view_type, &view, json, err));
        if (str_equal(view.state, "absent"))
            continue;
        const struct node_config *own = config_find(in_force, SECTION_NODE, view.name);
        struct hardware *hardware = &cluster_join(cluster, view.name)->hardware;
        *hardware = (struct hardware){ view.cpus,
                                       view.memory_bytes + (own ? own->reserved_memory_bytes : 0),
                                       TAKE(view.arch),
                                       TAKE(view.system),
                                       .only_user = TAKE(view.only_user),
                                       .sockets = view.sockets,
                                       .threads_per_core = view.threads_per_core };
        VEC_EACH(gpu, &view.devices)
            VEC_PUSH(&hardware->gpus, (struct gpu){ TAKE(gpu->uuid), TAKE(gpu->type), NULL,
                                                    MAX(gpu->memory_bytes, 0) });
    }
    cluster->stale = true;
    return 0;
}

static int replay_history(const struct cli_args *args, column_list *columns, struct error *err)
{
    AUTO(api) struct api api = API_CLOSED;
    AUTO(json) json_t *revision = NULL, *nodes = NULL;
    AUTO(workload) struct workload workload = { 0 };
    int64_t span_s = 0;
    TRY(cli_duration(args, "history", &span_s, err));
    TRY(api_discover(&api, err));
    TRY(api_get(&api, "/config", &revision, err));
    TRY(api_get(&api, "/nodes", &nodes, err));
    AUTO(free) char *text = json_dup_text(revision, "text");
    struct config *config;
    TRY(load_config(args, false, text ?: "", &config, err));
    AUTO(cluster) struct cluster *present = cluster_new(config);
    TRY(load_config(args, true, text ?: "", &config, err));
    AUTO(cluster) struct cluster *proposed = cluster_new(config);
    TRY(add_nodes(present, present->config, json_object_get(nodes, "nodes"), err));
    TRY(add_nodes(proposed, present->config, json_object_get(nodes, "nodes"), err));
    TRY(fetch_history(&api, MAX(clock_wall_ms() - MIN(span_s, MAX_TIME_LIMIT_S) * 1000, 0),
                      &workload, err));
    note_dropped(&workload);
    VEC_PUSH(columns, (struct figure_column){ "recorded", "RECORDED",
                                              simulate_recorded(&workload, present) });
    readmit(&workload, present, present->config);
    VEC_PUSH(columns,
             (struct figure_column){ "current", "REPLAYED", simulate_run(&workload, present) });
    if (!cli_text(args, "config") && !cli_text(args, "policy"))
        return 0;
    readmit(&workload, proposed, present->config);
    VEC_PUSH(columns,
             (struct figure_column){ NULL, "PROPOSED", simulate_run(&workload, proposed) });
    return 0;
}

static void print_as_json(const column_list *columns)
{
    AUTO(buf) struct buf text = { 0 };
    record_put_chosen(&text, NULL, &figures_type, &columns->items[columns->count - 1].figures,
                      RECORD_ALL);
    buf_truncate(&text, text.length - 1);
    VEC_EACH(column, columns)
        if (column->key)
            record_put_chosen(&text, column->key, &figures_type, &column->figures, RECORD_ALL);
    json_close(&text, '}');
    AUTO(json) json_t *json = json_loads(text.data, 0, NULL);
    print_json(json);
}

static void add_figure(struct table *table, const struct member *member, int64_t value)
{
    if (value == NONE)
        table_add(table, "-");
    else if (member->type == MEMBER_DURATION)
        table_add(table, "%s", format_duration_roughly(value).text);
    else if (strstr(member->name, "utilisation") || strstr(member->name, "_part"))
        table_add(table, "%.1f%%", (double)value / 10);
    else
        table_add(table, "%.*f", member->type == MEMBER_MILLI ? 2 : 0,
                  (double)value / (member->type == MEMBER_MILLI ? 1000 : 1));
}

static void print_as_table(const column_list *columns)
{
    static const char *const rows[][2] = {
        { "jobs", "Jobs" },
        { "dropped", "Left out" },
        { "refused", "Refused" },
        { "never_started", "Never started" },
        { "mean_wait_s", "Mean wait" },
        { "median_wait_s", "Median wait" },
        { "p95_wait_s", "95th percentile wait" },
        { "max_wait_s", "Longest wait" },
        { "mean_bounded_slowdown", "Mean bounded slowdown" },
        { "cpu_utilisation", "CPUs held" },
        { "gpu_utilisation", "GPUs held" },
    };
    AUTO(buf) struct buf headings = { 0 };
    buf_puts(&headings, "?");
    VEC_EACH(column, columns)
        buf_printf(&headings, "|>%s", column->heading);
    AUTO(table) struct table table = { headings.data };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct member *member = record_member(&figures_type, rows[i][0]);
        table_add_text(&table, rows[i][1], PLAIN);
        VEC_EACH(column, columns)
            add_figure(&table, member,
                       *(const int64_t *)((const char *)&column->figures + member->offset));
    }
    table_print(&table);
}

/* ---- Notebooks ---- */

static const char *const notebook_options[] = { "gpus", "busy",    "burst", "notice",
                                                "save", "restore", "weeks" };

static int read_seconds(const struct cli_args *args, const char *name, int64_t least_s,
                        int64_t *ret_s, struct error *err)
{
    TRY(cli_duration(args, name, ret_s, err));
    if (*ret_s < least_s || *ret_s > DAY_S)
        return fail(err, -ERANGE, "--%s must be from %" PRId64 "s to 1d", name, least_s);
    return 0;
}

static int read_model(const struct cli_args *args, struct notebook_model *model, struct error *err)
{
    *model = (struct notebook_model){ .gpus = 8,
                                      .weeks = 10,
                                      .busy_percent = 10,
                                      .burst_s = 5 * MINUTE_S,
                                      .notice_s = 30,
                                      .save_s = 6,
                                      .restore_s = 3 };
    TRY(cli_int(args, "notebooks", 1, MAX_NOTEBOOK_PEOPLE, &model->people, err));
    TRY(cli_int(args, "gpus", 1, MAX_GPUS_PER_NODE, &model->gpus, err));
    TRY(cli_int(args, "busy", 1, 99, &model->busy_percent, err));
    TRY(cli_int(args, "weeks", 1, MAX_NOTEBOOK_WEEKS, &model->weeks, err));
    TRY(read_seconds(args, "burst", 30, &model->burst_s, err));
    TRY(read_seconds(args, "notice", 0, &model->notice_s, err));
    TRY(read_seconds(args, "save", 0, &model->save_s, err));
    return read_seconds(args, "restore", 0, &model->restore_s, err);
}

static void print_notebooks_as_json(const struct notebook_figures figures[2])
{
    AUTO(buf) struct buf text = { 0 };
    buf_puts(&text, "{");
    record_put_chosen(&text, "without_sleep", &notebook_figures_type, &figures[0], RECORD_ALL);
    record_put_chosen(&text, "with_sleep", &notebook_figures_type, &figures[1], RECORD_ALL);
    json_close(&text, '}');
    AUTO(json) json_t *json = json_loads(text.data, 0, NULL);
    print_json(json);
}

static void print_notebooks(const struct notebook_model *model,
                            const struct notebook_figures figures[2])
{
    printf("A simulation of %" PRId64 " week%s: %" PRId64 " %s on %" PRId64 " GPU%s, busy %" PRId64
           "%% of the time in bursts of %s.\n",
           model->weeks, plural(model->weeks), model->people,
           model->people == 1 ? "person" : "people", model->gpus, plural(model->gpus),
           model->busy_percent, format_duration(model->burst_s).text);
    printf(
        "A session counts as idle after %s, sleeps after %s, saves in %s and restores in %s.\n\n",
        format_duration(model->notice_s).text, format_duration(model->sleep_after_s).text,
        format_duration(model->save_s).text, format_duration(model->restore_s).text);
    AUTO(table) struct table table = { "?|>WITHOUT SLEEP|>WITH SLEEP" };
    for (const struct member *member = notebook_figures_type.members; member->name; member++) {
        table_add_text(&table, member->help, PLAIN);
        for (size_t i = 0; i < 2; i++)
            add_figure(&table, member,
                       *(const int64_t *)((const char *)&figures[i] + member->offset));
    }
    table_print(&table);
}

static int simulate_notebooks(const struct cli_args *args, struct error *err)
{
    struct notebook_model model;
    struct notebook_figures figures[2];
    struct config *config;
    TRY(read_model(args, &model, err));
    TRY(load_config(args, true, "", &config, err));
    AUTO(cluster) struct cluster *cluster = notebooks_cluster_new(config, &model);
    TRY(notebooks_simulate(&model, cluster, &figures[0], err));
    model.sleep_after_s = config_sleep_after_s(config, config->default_queue) ?: 20 * MINUTE_S;
    TRY(notebooks_simulate(&model, cluster, &figures[1], err));
    if (cli_flag(args, "json"))
        print_notebooks_as_json(figures);
    else
        print_notebooks(&model, figures);
    return 0;
}

__attribute__((visibility("default"))) int berth_simulate(const struct cli_args *args,
                                                          struct error *err);

int berth_simulate(const struct cli_args *args, struct error *err)
{
    int sources =
        !!cli_text(args, "swf") + !!cli_text(args, "history") + !!cli_text(args, "notebooks");
    if (sources != 1 || (!cli_text(args, "swf") && cli_text(args, "cpus")))
        return fail(
            err, -EINVAL,
            "give either --swf FILE with --cpus N, or --history DURATION, or --notebooks PEOPLE");
    if (cli_text(args, "notebooks"))
        return simulate_notebooks(args, err);
    for (size_t i = 0; i < COUNT_OF(notebook_options); i++)
        if (cli_text(args, notebook_options[i]))
            return fail(err, -EINVAL, "--%s goes only with --notebooks", notebook_options[i]);
    AUTO(vec) column_list columns = { 0 };
    if (cli_text(args, "swf"))
        TRY(replay_log(args, &columns, err));
    else
        TRY(replay_history(args, &columns, err));
    if (cli_flag(args, "json"))
        print_as_json(&columns);
    else
        print_as_table(&columns);
    return 0;
}
