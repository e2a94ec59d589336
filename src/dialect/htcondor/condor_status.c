/* Each node that is up is a slot for what is free of it, and one more for each job on it. */
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "cli/jobs.h"
#include "dialect/htcondor/commands.h"
#include "dialect/htcondor/jobs.h"
#include "dialect/htcondor/report.h"
#include "dialect/htcondor/values.h"

#define NONE_HERE .help = "Lists nothing, since berth has none", .data = "false"

/* A row that has help and `data` stands for that constraint. */
static const struct cli_option options[] = {
    { "-constraint", 0, "EXPR", "Only slots that meet this" },
    { "-available", .help = "Only those that can take a job" },
    { "-claimed", .help = "Only those that run one" },
    { "-run", .help = "The same" },
    { "-any", .help = "The scheduler too, and only names" },
    { "-schedd", .help = "Only the scheduler" },
    { "-totals", .help = "Only the counts" },
    { "-compact", .help = "One line for each machine" },
    { "-startd", CLI_ACCEPT("that is the default") },
    { "-submitters", CLI_REFUSE("use `berth usage`") },
    { "-slot", CLI_ACCEPT("that is the default") },
    { "-sort", 0, "EXPR", "In the order of this; it can be given more than once" },
    { "-state", .help = "Show each slot's CPUs, memory and state" },
    { "-server", .help = "Show each slot's memory and disk" },
    { "-gpus", .help = "Only machines that have GPUs, and show those", .data = "TotalGPUs > 0" },
    { "-java", .help = "Only those that have Java", .data = "HasJava" },
    { "-direct", 0, "HOST", "Only that machine" },
    { "-absent", .help = "The machines that are down, in place of the others" },
    { "-collector", .help = "Only the controller, as a collector" },
    { "-negotiator", .help = "The same, as a negotiator" },
    { "-master", .help = "A name for each machine" },
    { "-vm", NONE_HERE },
    { "-cod", NONE_HERE },
    { "-ckptsrvr", NONE_HERE },
    { "-defrag", NONE_HERE },
    { "-license", NONE_HERE },
    { "-grid", NONE_HERE },
    { "-generic", NONE_HERE },
    { "-storage", NONE_HERE },
    { "-annex-slots", NONE_HERE },
    { "-natural", CLI_ACCEPT("that is the order") },
    { "-debug", CLI_ACCEPT("there is no more to say") },
    { "-expert", CLI_ACCEPT("errors are short") },
    { "-broken", CLI_REFUSE("`berth nodes` says what is wrong with each node") },
    { "-healthy", CLI_REFUSE("`berth nodes` says what is wrong with each node") },
    { "-data", CLI_REFUSE("berth keeps no record of transfers") },
    { "-statistics", 0, "SET", CLI_REFUSE("berth exports its own figures to Prometheus") },
    { "-subsystem", 0, "TYPE", CLI_REFUSE("use -schedd, -collector, -negotiator or -master") },
    { "-ads", 0, "FILE", CLI_REFUSE("berth reads only its own nodes") },
    { "-merge", 0, "FILE", CLI_REFUSE("berth reads only its own nodes") },
    { "-target", 0, "FILE", CLI_REFUSE("use condor_q -better-analyze") },
    { 0 },
};

static const struct cli_option late_options[] = { { "-limit", 0, "N", "At most this many" },
                                                  { 0 } };

typedef VEC(struct strv) ad_list;

static void ad_list_cleanup(ad_list *ads)
{
    VEC_EACH(ad, ads)
        strv_cleanup(ad);
    free(ads->items);
}

/* The machine's load is spread over the CPUs that jobs hold, up to 1 for each. */
static int64_t load_of_claims_milli(const struct node_view *node)
{
    return MIN(node_view_readings(node).load_milli, node->cpus_used * 1000);
}

static void set_load(struct strv *ad, const char *name, int64_t milli)
{
    attributes_set(ad, name, format_label("%.3f", (double)milli / 1000).text);
}

static struct strv *add_slot(ad_list *ads, const struct node_view *node, const char *state,
                             const char *activity)
{
    VEC_PUSH(ads, (struct strv){ 0 });
    struct strv *ad = &ads->items[ads->count - 1];
    machine_ad_list(&node->attributes, ad);
    ad_set_string(ad, "State", state);
    ad_set_string(ad, "Activity", activity);
    set_load(ad, "TotalLoadAvg", node_view_readings(node).load_milli);
    return ad;
}

static void add_claim(ad_list *ads, const struct node_view *node, const struct job_view *job,
                      const struct share *share)
{
    struct strv *ad = add_slot(ads, node, "Claimed", job->paused ? "Suspended" : "Busy");
    AUTO(free) char *name = xasprintf("slot1_%" PRId64 "@%s", job->id, node->name);
    machine_ad_set_share(ad, share);
    set_load(ad, "LoadAvg", load_of_claims_milli(node) * share->cpus / MAX(node->cpus_used, 1));
    ad_set_string(ad, "Name", name);
    ad_set_string(ad, "SlotType", "Dynamic");
    attributes_set(ad, "DynamicSlot", "true");
    ad_set_string(ad, "JobId",
                  format_label("%" PRId64 ".%" PRId64, job_ad_cluster(&(struct job_ad){ job }),
                               MAX(job->index, 0))
                      .text);
    ad_set_string(ad, "RemoteOwner", job->user);
    ad_set_string(ad, "RemoteUser", job->user);
    ad_set_int(ad, "EnteredCurrentActivity", job->started_ms / 1000);
}

static void add_daemon(ad_list *ads, const char *type, const char *name)
{
    struct strv ad = { 0 };
    ad_set_string(&ad, "MyType", type);
    ad_set_string(&ad, "Name", name);
    ad_set_string(&ad, "Machine", name);
    ad_set_string(&ad, "CondorVersion", CONDOR_VERSION);
    VEC_PUSH(ads, ad);
}

/* `claims` has the jobs of each node, by its name. */
static int add_node(ad_list *ads, const struct cli_args *args, const json_t *json,
                    const json_t *claims, struct error *err)
{
    AUTO(node_view) struct node_view node = { 0 };
    TRY(record_read(&node_view_type, &node, json, err));
    bool is_absent = str_equal(node.state, "down") || str_equal(node.state, "absent");
    if (is_absent != cli_flag(args, "-absent") || !node.cpus)
        return 0;
    if (cli_flag(args, "-master")) {
        add_daemon(ads, "DaemonMaster", node.name);
        return 0;
    }
    if (is_absent) {
        attributes_set(add_slot(ads, &node, "Absent", "Idle"), "Absent", "true");
        return 0;
    }
    bool open = str_equal(node.state, "idle") || str_equal(node.state, "busy");
    struct strv *rest = add_slot(ads, &node, open ? "Unclaimed" : "Drained", "Idle");
    ad_set_string(rest, "SlotType", "Partitionable");
    attributes_set(rest, "PartitionableSlot", "true");
    struct node_room room = node_view_room(&node);
    set_load(rest, "LoadAvg", node_view_readings(&node).load_milli - load_of_claims_milli(&node));
    ad_set_int(rest, "Cpus", room.cpus);
    ad_set_int(rest, "Memory", room.memory_bytes / MIB);
    ad_set_int(rest, "GPUs", room.gpus_milli / WHOLE_GPU);
    JSON_EACH(claim, json_object_get(claims, node.name)) {
        AUTO(job_view) struct job_view job = { 0 };
        TRY(job_view_read(&job, claim, err));
        add_claim(ads, &node, &job, &job.shares.items[allocation_position(&job.shares, node.name)]);
    }
    return 0;
}

static int fetch_slots(struct api *api, const struct cli_args *args, ad_list *ads,
                       struct error *err)
{
    AUTO(json) json_t *nodes = NULL, *jobs = NULL, *claims = json_object();
    TRY(api_get(api, "/nodes?attributes", &nodes, err));
    TRY(api_list_jobs(api,
                      "/jobs?state=running,stopping,yielding&fields=id,array_id,index,user,paused,"
                      "started_ms,allocation",
                      0, &jobs, err));
    JSON_EACH(job, jobs) {
        JSON_EACH(share, json_object_get(job, "allocation")) {
            const char *node = json_get_string(share, "node") ?: "";
            if (!json_object_get(claims, node))
                json_object_set_new(claims, node, json_array());
            json_array_append(json_object_get(claims, node), (json_t *)job);
        }
    }
    JSON_EACH(node, json_object_get(nodes, "nodes"))
        TRY(add_node(ads, args, node, claims, err));
    return 0;
}

/* The daemon that the controller is asked to stand for, or NULL. */
static const char *wanted_daemon(const struct cli_args *args)
{
    if (cli_flag(args, "-collector"))
        return "Collector";
    if (cli_flag(args, "-negotiator"))
        return "Negotiator";
    return cli_flag(args, "-schedd") || cli_flag(args, "-any") ? "Scheduler" : NULL;
}

static int fetch_controller(struct api *api, const char *type, ad_list *ads, struct error *err)
{
    AUTO(json) json_t *cluster = NULL;
    TRY(api_get(api, "/cluster", &cluster, err));
    add_daemon(ads, type, json_get_string(cluster, "name") ?: "");
    return 0;
}

static void put_value(struct buf *out, const struct strv *list, const char *text)
{
    struct expr_ad ad = attributes_ad(list);
    AUTO(expr_result) struct expr_result value = condor_evaluate(text, &ad);
    buf_puts(out, value.text);
}

#define ROW struct strv
#define VALUE_FIELD(name, text)                                                                    \
    FIELD(name)                                                                                    \
    {                                                                                              \
        put_value(out, row, text);                                                                 \
    }

VALUE_FIELD(name, "Name")
VALUE_FIELD(machine, "Machine")
VALUE_FIELD(type, "MyType")
VALUE_FIELD(target_type, "MyType == \"Machine\" ? \"Job\" : \"None\"")
VALUE_FIELD(system, "OpSys")
VALUE_FIELD(arch, "Arch")
VALUE_FIELD(platform, "strcat(Arch, \"/\", OpSys)")
VALUE_FIELD(state, "State")
VALUE_FIELD(activity, "Activity")
VALUE_FIELD(memory, "Memory")
VALUE_FIELD(user, "RemoteUser")
VALUE_FIELD(cpus, "int(TotalCpus)")
VALUE_FIELD(gpus, "TotalGPUs")
VALUE_FIELD(gigabytes, "TotalMemory / 1024")
VALUE_FIELD(disk, "Disk ?: \"\"")
VALUE_FIELD(slot_gpus, "GPUs")
VALUE_FIELD(gpu_memory, "GPUs_GlobalMemoryMb ?: \"\"")
VALUE_FIELD(gpu_name, "GPUs_DeviceName ?: GpuType")
VALUE_FIELD(free_cpus, "Cpus")
VALUE_FIELD(free_gigabytes, "Memory / 1024")

FIELD(load)
{
    buf_puts(out, attributes_get(row, "LoadAvg") ?: "0.000");
}

FIELD(activity_time)
{
    const char *since = attributes_get(row, "EnteredCurrentActivity");
    buf_puts(
        out,
        condor_format_duration(since ? MAX(time(NULL) - strtoll(since, NULL, 10), 0) : 0).text);
}

static const struct field fields[] = {
    { "Name", .put = put_name, .width = -24 },
    { "Machine", .put = put_machine, .width = -16 },
    { "MyType", .put = put_type, .width = -18 },
    { "TargetType", .put = put_target_type, .width = -18 },
    { "OpSys", .put = put_system, .width = -10 },
    { "Arch", .put = put_arch, .width = -8 },
    { "Platform", .put = put_platform, .width = -16 },
    { "State", .put = put_state, .width = -9 },
    { "Activity", .put = put_activity, .width = -8 },
    { "LoadAv", .put = put_load, .width = 6 },
    { "Mem", .put = put_memory, .width = 7 },
    { "ActvtyTime", .put = put_activity_time, .width = 12 },
    { "RemoteUser", .put = put_user },
    { "Cpus", .put = put_cpus, .width = 5 },
    { "Gpus", .put = put_gpus, .width = 5 },
    { "TotalGb", .put = put_gigabytes, .width = 8 },
    { "Cpu", .put = put_free_cpus, .width = 4 },
    { "Disk", .put = put_disk, .width = 12 },
    { "SlotGpus", 0, "GPUs", put_slot_gpus, .width = 4 },
    { "GPU-Memory", .put = put_gpu_memory, .width = 10 },
    { "GPU-Name", .put = put_gpu_name },
    { "FreCpu", .put = put_free_cpus, .width = 7 },
    { "FreeGb", .put = put_free_gigabytes, .width = 7 },
    { 0 },
};

static bool is_wanted(const struct strv *slot, const struct cli_args *args,
                      const struct expr *constraint)
{
    AUTO(buf) struct buf machine = { 0 }, name = { 0 };
    put_value(&machine, slot, "Machine");
    put_value(&name, slot, "Name");
    struct strv named = { args->words.items, args->words.count };
    struct expr_ad ad = attributes_ad(slot);
    VEC_EACH(value, &args->values) {
        const struct cli_option *option = value->option;
        AUTO(buf) struct buf verdict = { 0 };
        if (option->help && option->data)
            put_value(&verdict, slot, option->data);
        if ((verdict.length && !str_equal(verdict.data, "true")) ||
            (str_equal(option->name, "-direct") && !str_equal_nocase(value->text, machine.data)))
            return false;
    }
    const char *state = attributes_get(slot, "State");
    bool claimed = str_equal(state, "\"Claimed\"");
    bool available =
        str_equal(state, "\"Unclaimed\"") && !str_equal(attributes_get(slot, "Cpus"), "0");
    return (!named.count || strv_contains_nocase(&named, machine.data) ||
            strv_contains_nocase(&named, name.data)) &&
           (available || !cli_flag(args, "-available")) &&
           (claimed ? !cli_flag(args, "-compact")
                    : !cli_flag(args, "-claimed") && !cli_flag(args, "-run")) &&
           (!constraint ||
            expr_matches(constraint, &(struct expr_scope){ &ad, .now_s = time(NULL) }));
}

/* With no platform, for all. */
static void print_counts(const ad_list *slots, const char *platform)
{
    size_t all = 0, claimed = 0, drained = 0;
    VEC_EACH(slot, slots) {
        AUTO(buf) struct buf own = { 0 };
        put_platform(&own, slot);
        if (platform && !str_equal(own.data, platform))
            continue;
        all++;
        claimed += str_equal(attributes_get(slot, "State"), "\"Claimed\"");
        drained += str_equal(attributes_get(slot, "State"), "\"Drained\"");
    }
    cli_say("%16s %5zu %5d %7zu %9zu %7d %10d %6zu", platform ?: "Total", all, 0, claimed,
            all - claimed - drained, 0, 0, drained);
}

static void print_totals(const ad_list *slots)
{
    AUTO(strv) struct strv platforms = { 0 };
    VEC_EACH(slot, slots) {
        AUTO(buf) struct buf platform = { 0 };
        put_platform(&platform, slot);
        if (!strv_contains(&platforms, platform.data))
            strv_add(&platforms, platform.data);
    }
    strv_sort_natural(&platforms);
    printf("\n%16s Total Owner Claimed Unclaimed Matched Preempting  Drain\n\n", "");
    VEC_EACH(platform, &platforms)
        print_counts(slots, *platform);
    putchar('\n');
    print_counts(slots, NULL);
}

static const char *machine_columns(const struct cli_args *args)
{
    if (cli_flag(args, "-compact"))
        return "Machine Platform Cpus Gpus TotalGb FreCpu FreeGb";
    if (cli_flag(args, "-gpus"))
        return "Name State SlotGpus GPU-Memory GPU-Name";
    if (cli_flag(args, "-state"))
        return "Name Cpu Mem LoadAv State Activity ActvtyTime";
    if (cli_flag(args, "-server"))
        return "Name OpSys Arch LoadAv Mem Disk";
    if (cli_flag(args, "-claimed") || cli_flag(args, "-run"))
        return "Name OpSys Arch LoadAv RemoteUser";
    return "Name OpSys Arch State Activity LoadAv Mem ActvtyTime";
}

static void print_table(const ad_list *ads, const struct cli_args *args)
{
    bool daemons = wanted_daemon(args) || cli_flag(args, "-master");
    AUTO(layout) struct layout layout = { 0 };
    AUTO(buf) struct buf out = { 0 };
    condor_layout(&layout, fields, daemons ? "MyType TargetType Name" : machine_columns(args));
    layout_put_heading(&out, &layout);
    buf_putc(&out, '\n');
    VEC_EACH(ad, ads)
        layout_put_row(&out, &layout, ad);
    if (!cli_flag(args, "-totals"))
        fputs(out.data, stdout);
    if (!daemons)
        print_totals(ads);
}

struct ranked_slot {
    struct expr_result key;
    struct strv ad;
    size_t position;
};

static int compare_ranked(const void *a, const void *b)
{
    const struct ranked_slot *x = a, *y = b;
    bool are_texts = x->key.type == EXPR_STRING && y->key.type == EXPR_STRING;
    int order = COMPARE(x->key.type == EXPR_STRING, y->key.type == EXPR_STRING);
    if (!order)
        order = are_texts ? str_compare_natural(x->key.text, y->key.text)
                          : COMPARE(x->key.real, y->key.real);
    return order ?: COMPARE(x->position, y->position);
}

/* Slots that are equal in it keep their order. */
static void sort_by(ad_list *ads, const char *text)
{
    AUTO(vec) VEC(struct ranked_slot) ranked = { 0 };
    VEC_EACH(slot, ads) {
        struct expr_ad ad = attributes_ad(slot);
        VEC_PUSH(&ranked,
                 (struct ranked_slot){ condor_evaluate(text, &ad), *slot, slot - ads->items });
    }
    VEC_SORT(&ranked, compare_ranked);
    VEC_EACH(each, &ranked) {
        ads->items[each - ranked.items] = each->ad;
        expr_result_cleanup(&each->key);
    }
}

static int run(const struct cli_args *args, struct error *err)
{
    AUTO(api) struct api api = API_CLOSED;
    AUTO(report) struct report report = { 0 };
    AUTO(expr) struct expr *constraint = NULL;
    AUTO(ad_list) ad_list all = { 0 };
    AUTO(vec) ad_list wanted = { 0 };
    int64_t limit = UNLIMITED;
    TRY(report_open(&report, args, err));
    TRY(cli_int(args, "-limit", 0, UNLIMITED, &limit, err));
    TRY(condor_read_constraints(args, &constraint, err));
    TRY(api_discover(&api, err));
    if (wanted_daemon(args))
        TRY(fetch_controller(&api, wanted_daemon(args), &all, err));
    if (!wanted_daemon(args) || cli_flag(args, "-any"))
        TRY(fetch_slots(&api, args, &all, err));
    VEC_EACH(ad, &all)
        if (is_wanted(ad, args, constraint))
            VEC_PUSH(&wanted, *ad);
    for (size_t i = args->values.count; i-- > 0;)
        if (str_equal(args->values.items[i].option->name, "-sort"))
            sort_by(&wanted, args->values.items[i].text);
    wanted.count = MIN(wanted.count, (uint64_t)limit);
    if (!report_is_wanted(&report) && wanted.count)
        print_table(&wanted, args);
    for (size_t i = 0; report_is_wanted(&report) && i < wanted.count; i++)
        report_add_list(&report, &wanted.items[i]);
    report_finish(&report);
    return 0;
}

const struct command condor_status_command = {
    .name = "condor_status",
    .summary = "List the machines, and the parts of them that jobs hold",
    .usage = "[MACHINE...]",
    .examples = "condor_status -avail\ncondor_status -constraint 'TotalGPUs > 0' -af Machine GPUs",
    .options = { options, report_options, late_options, pool_options },
    .max_words = CLI_ANY,
    .run = run,
    CONDOR_COMMAND,
};
