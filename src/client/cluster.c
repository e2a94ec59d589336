/* berth nodes, and berth queues. */
#include <inttypes.h>
#include <stdio.h>

#include "base/hostlist.h"
#include "client/commands.h"

static void add_list(struct table *table, const struct strv *list)
{
    AUTO(buf) struct buf text = { 0 };
    strv_join(&text, list, ",");
    table_add_text(table, text.data, PLAIN);
}

static void add_gpu_types(struct table *table, const struct node_view *node)
{
    AUTO(vec) gpu_list gpus = { 0 };
    VEC_EACH(device, &node->devices)
        VEC_PUSH(&gpus, (struct gpu){ .type = device->type,
                                      .memory_bytes = MAX(device->memory_bytes, 0) });
    AUTO(buf) struct buf text = { 0 };
    gpus_describe_with_sizes(&text, &gpus);
    table_add_text(table, text.data, PLAIN);
}

/* Neighbours that are withdrawn for one reason share a note. */
static void put_gpu_notes(struct buf *note, const struct node_view *node)
{
    const struct gpu_view *gpus = node->devices.items;
    for (size_t first = 0, end; first < node->devices.count; first = end) {
        const char *problem = gpus[first].problem;
        end = first + 1;
        while (end < node->devices.count && str_equal(gpus[end].problem, problem))
            end++;
        if (!problem)
            continue;
        buf_separate(note, "; ");
        if (end - first == 1)
            buf_printf(note, "GPU %zu is withdrawn: %s", first, problem);
        else
            buf_printf(note, "GPUs %zu-%zu are withdrawn: %s", first, end - 1, problem);
    }
    if (node->gpu_trouble) {
        buf_separate(note, "; ");
        buf_puts(note, node->gpu_trouble);
    }
}

static void put_sleep_note(struct buf *note, const struct node_view *node)
{
    if (!node->sleepers)
        return;
    buf_separate(note, "; ");
    buf_printf(note, "%" PRId64 " job%s asleep", node->sleepers, plural(node->sleepers));
    if (node->gpus_claimed_milli)
        buf_printf(note, ", with %s of %s GPUs lent", format_milli(node->gpus_lent_milli).text,
                   format_milli(node->gpus_claimed_milli).text);
}

static void add_readings(struct table *table, const struct node_readings *readings)
{
    struct label load = format_label("%.2f", (double)readings->load_milli / 1000),
                 memory = format_size(MAX(readings->memory_free_bytes, 0));
    table_add_text(table, readings->load_milli == NONE ? NULL : load.text, PLAIN);
    table_add_text(table, readings->memory_free_bytes == NONE ? NULL : memory.text, PLAIN);
}

static void add_node(struct table *table, const struct node_view *node)
{
    table_add_text(table, node->name, PLAIN);
    table_add_text(table, node->state, state_colour(node->state));
    table_add(table, "%" PRId64 "/%" PRId64, node->cpus_used, node->cpus);
    table_add(table, "%s/%s", format_size(node->memory_used_bytes).text,
              format_size(node->memory_bytes).text);
    if (node->disk_used_bytes && node->disk_bytes)
        table_add(table, "%s/%s", format_size(node->disk_used_bytes).text,
                  format_size(node->disk_bytes).text);
    else
        table_add_text(table, NULL, PLAIN);
    if (node->gpus)
        table_add(table, "%s/%" PRId64, format_milli(node->gpus_used_milli).text, node->gpus);
    else
        table_add_text(table, NULL, PLAIN);
    add_gpu_types(table, node);
    add_readings(table, &node->readings);
    table_add(table, "%s%s%s", node->system ?: "", node->arch ? " " : "", node->arch ?: "");
    if (node->confines.count || !node->arch)
        add_list(table, &node->confines);
    else
        table_add_text(table, "nothing", PLAIN);
    add_list(table, &node->runtimes);
    add_list(table, &node->features);
    add_list(table, &node->queues);
    AUTO(buf) struct buf note = { 0 };
    buf_puts(&note, node->reason ?: "");
    if (node->is_drained && str_equal(node->state, "down"))
        buf_puts(&note, "; drained");
    if (node->reservation) {
        buf_separate(&note, "; ");
        buf_printf(&note, "reserved for '%s'", node->reservation);
    }
    put_sleep_note(&note, node);
    put_gpu_notes(&note, node);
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

/* A provider's nodes that have no pilot share a row. */
static bool are_alike(const json_t *node, const json_t *other)
{
    static const char *const members[] = { "provider", "state",    "reason",
                                           "cpus",     "features", "queues" };
    bool alike = json_has(node, "provider") && str_equal(json_get_string(node, "state"), "absent");
    for (size_t i = 0; alike && i < COUNT_OF(members); i++)
        alike = json_equal(json_object_get(node, members[i]), json_object_get(other, members[i]));
    return alike;
}

/* A count that may have a fraction. Null is an empty cell. */
static void add_amount(struct table *table, const json_t *object, const char *key)
{
    double amount = json_number_value(json_object_get(object, key));
    struct label text = format_milli((int64_t)(amount * 1000 + 0.5));
    table_add_text(table, json_has(object, key) ? text.text : NULL, PLAIN);
}

static void add_amount_if_any(struct table *table, const json_t *object, const char *key)
{
    add_amount(table, json_number_value(json_object_get(object, key)) > 0 ? object : NULL, key);
}

static void print_resources(const json_t *resources)
{
    AUTO(table) struct table table = {
        "RESOURCE|>FREE|>IN FRACTIONS|>HELD|>UNAVAILABLE|>TOTAL|>TO BORROW?|>LENT?"
    };
    JSON_EACH(each, resources) {
        static const char *const keys[] = { "free", "free_fractions", "held", "unavailable",
                                            "total" };
        table_add_text(&table, json_get_string(each, "gpu_type") ?: "CPUs", PLAIN);
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            add_amount(&table, each, keys[i]);
        add_amount_if_any(&table, each, "lendable");
        add_amount_if_any(&table, each, "lent");
    }
    table_print(&table);
}

static void print_holders(const json_t *users)
{
    AUTO(table) struct table table = { "USER|>JOBS|>CPUS|GPUS?" };
    JSON_EACH(user, users) {
        AUTO(free) char *name = json_dup_text(user, "user");
        AUTO(buf) struct buf gpus = { 0 };
        JSON_EACH(held, json_object_get(user, "gpu_types")) {
            double amount = json_number_value(json_object_get(held, "gpus"));
            buf_separate(&gpus, ", ");
            buf_puts(
                &gpus,
                format_gpus((int64_t)(amount * 1000 + 0.5), json_get_string(held, "type")).text);
        }
        table_add_text(&table, name, PLAIN);
        add_amount(&table, user, "jobs");
        add_amount(&table, user, "cpus");
        table_add_text(&table, gpus.data, PLAIN);
    }
    table_print(&table);
}

static int print_occupancy(const struct cli_args *args, struct error *err)
{
    AUTO(json) json_t *reply = NULL;
    TRY(call_api(&(struct api_call){ "GET", "/occupancy" }, &reply, err));
    if (cli_flag(args, "json")) {
        print_json(reply);
        return 0;
    }
    cli_say("Nodes that take jobs: %" PRId64 " of %" PRId64, json_get_int(reply, "nodes_open"),
            json_get_int(reply, "nodes"));
    putchar('\n');
    print_resources(json_object_get(reply, "resources"));
    if (!json_array_size(json_object_get(reply, "users")))
        return 0;
    putchar('\n');
    print_holders(json_object_get(reply, "users"));
    return 0;
}

static int run_nodes(const struct cli_args *args, struct error *err)
{
    if (cli_flag(args, "summary"))
        return print_occupancy(args, err);
    AUTO(json) json_t *nodes = NULL;
    int rc = fetch_list(args, "/nodes", "nodes", &nodes, err);
    if (rc)
        return MIN(rc, 0);
    AUTO(table) struct table table = {
        "NODE|STATE|>CPUS|>MEMORY|>DISK?|>GPUS?|GPU TYPES?|>LOAD?|>FREE MEMORY?|SYSTEM?|"
        "ENFORCES|RUNS IMAGES?|FEATURES?|QUEUES|NOTE?"
    };
    AUTO(strv) struct strv names = { 0 };
    JSON_EACH(json, nodes) {
        AUTO(node_view) struct node_view node = { 0 };
        AUTO(buf) struct buf list = { 0 };
        TRY(record_read(&node_view_type, &node, json, err));
        strv_add(&names, node.name);
        if (are_alike(json, json_array_get(nodes, json_at + 1)))
            continue;
        hostlist_format(&list, &names);
        strv_cleanup(&names);
        str_set(&node.name, list.data);
        add_node(&table, &node);
    }
    table_print(&table);
    return 0;
}

static const struct cli_option nodes_options[] = {
    { "summary", .help = "Only what is free, by type of GPU, and who holds the rest" },
    CLI_JSON,
    { 0 },
};

const struct command nodes_command = {
    .name = "nodes",
    .summary = "List the machines, with what is held of each",
    .examples = "berth nodes\nberth nodes --summary\nberth nodes --json",
    .options = { nodes_options },
    .run = run_nodes,
};

static void add_limit_subject(struct table *table, const json_t *limit)
{
    const char *subject = json_get_string(limit, "applies_to") ?: "";
    if (str_equal(subject, "caller"))
        table_add(table, "you");
    else if (str_equal(subject, "account") && json_has(limit, "account") &&
             !json_has(limit, "qos") && !json_has(limit, "limit"))
        table_add(table, "account %s", json_get_string(limit, "account"));
    else if (json_has(limit, "holder"))
        table_add_text(table, json_get_string(limit, "holder"), PLAIN);
    else if (str_equal(subject, "queue"))
        table_add(table, "all jobs");
    else
        table_add(table, "each %s", subject);
}

static int print_limits(const struct cli_args *args, struct error *err)
{
    AUTO(json) json_t *limits = NULL;
    int rc = fetch_list(args, "/limits", "limits", &limits, err);
    if (rc)
        return MIN(rc, 0);
    AUTO(table) struct table table = {
        "QUEUE|FOR|>CPUS|>GPUS|>JOBS|>PROCESSES?|>SUBMITTED?|>MEMORY?|GPU TYPES?"
    };
    JSON_EACH(limit, limits) {
        static const char *const keys[] = { "max_cpus", "max_gpus", "max_jobs", "max_processes",
                                            "max_submitted" };
        table_add_text(&table, json_get_string(limit, "queue") ?: "(all)", PLAIN);
        add_limit_subject(&table, limit);
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            add_amount(&table, limit, keys[i]);
        table_add_text(&table,
                       json_has(limit, "max_memory_bytes")
                           ? format_size(json_get_int(limit, "max_memory_bytes")).text
                           : NULL,
                       PLAIN);
        AUTO(strv) struct strv types = { 0 };
        json_read_list(json_object_get(limit, "max_gpus_by_type"), &types);
        add_list(&table, &types);
    }
    table_print(&table);
    return 0;
}

static int print_levels(const struct cli_args *args, struct error *err)
{
    AUTO(json) json_t *own = NULL;
    TRY(call_api(&(struct api_call){ "GET", "/entitlements" }, &own, err));
    const json_t *levels = json_object_get(own, "levels");
    if (cli_flag(args, "json")) {
        print_json(levels);
        return 0;
    }
    if (!json_array_size(levels)) {
        cli_say("There is no service level for you to choose.");
        return 0;
    }
    AUTO(table) struct table table = { "LEVEL|>PRIORITY|>MAX TIME?|>PRICE|PREEMPTS?" };
    JSON_EACH(level, levels) {
        const char *name = json_get_string(level, "name") ?: "";
        bool is_default = str_equal(name, json_get_string(own, "default_qos"));
        table_add(&table, "%s%s", name, is_default ? " (default)" : "");
        table_add(&table, "%" PRId64, json_get_int(level, "priority"));
        table_add_limit(&table, json_get_int(level, "max_time_s") ?: NONE);
        add_amount(&table, level, "price");
        AUTO(strv) struct strv preempts = { 0 };
        json_read_list(json_object_get(level, "preempts"), &preempts);
        add_list(&table, &preempts);
    }
    table_print(&table);
    return 0;
}

static int run_queues(const struct cli_args *args, struct error *err)
{
    if (cli_flag(args, "limits"))
        return print_limits(args, err);
    if (cli_flag(args, "levels"))
        return print_levels(args, err);
    AUTO(json) json_t *queues = NULL;
    int rc = fetch_list(args, "/queues", "queues", &queues, err);
    if (rc)
        return MIN(rc, 0);
    AUTO(table) struct table table = {
        "QUEUE|NODES|>UP|>CPUS|>GPUS|>RUNNING|>PENDING|>DEFAULT TIME?|>MAX "
        "TIME?|>MAX NODES?|>PRIORITY?|GROUPS?|USERS?"
    };
    JSON_EACH(json, queues) {
        AUTO(queue_view) struct queue_view queue = { 0 };
        TRY(record_read(&queue_view_type, &queue, json, err));
        table_add(&table, "%s%s", queue.name, queue.is_default ? " (default)" : "");
        table_add_brief(&table, queue.nodes, 40);
        table_add(&table, "%" PRId64 "/%" PRId64, queue.nodes_up, queue.node_count);
        int64_t counts[] = { queue.cpus, queue.gpus, queue.running, queue.pending };
        for (size_t i = 0; i < COUNT_OF(counts); i++)
            table_add(&table, "%" PRId64, counts[i]);
        table_add_limit(&table, queue.default_time_s);
        table_add_limit(&table, queue.max_time_s);
        table_add(&table, "%.0" PRId64, MAX(queue.max_nodes, 0));
        table_add(&table, "%.0" PRId64, queue.priority);
        add_list(&table, &queue.groups);
        add_list(&table, &queue.users);
    }
    table_print(&table);
    return 0;
}

static const struct cli_option queues_options[] = {
    { "limits", .help = "How many CPUs, GPUs and jobs may be held at once, and by whom" },
    { "levels", .help = "The service levels that you can ask for with --qos" },
    CLI_JSON,
    { 0 },
};

const struct command queues_command = {
    .name = "queues",
    .summary = "List the queues, with their limits",
    .examples = "berth queues\nberth queues --limits",
    .options = { queues_options },
    .run = run_queues,
};
