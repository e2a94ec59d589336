/* What sinfo and scontrol can say of nodes and queues. */
#include <inttypes.h>

#include "base/hostlist.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/node_row.h"
#include "dialect/slurm/values.h"

#define ROW struct node_row

const char field_sums[] = "sums", field_shows_least[] = "least";

static const struct node_view *first(const struct node_row *row)
{
    static const struct node_view none = { .drained_ms = NONE };
    return row->nodes.count ? row->nodes.items[0] : &none;
}

static const struct queue_view *queue_of(const struct node_row *row)
{
    static const struct queue_view none = { "", .default_time_s = NONE, NONE, NONE };
    return row->queue ?: &none;
}

enum state_form { STATE_BRIEF, STATE_LONG, STATE_IN_RECORD, STATE_COMPLETE, STATE_LIST };

static const char *state_name(const struct node_row *row, enum state_form form)
{
    static const char *const names[][5] = {
        [NODE_DOWN] = { "down*", "down*", "DOWN+NOT_RESPONDING", "down+not_responding",
                        "DOWN,NOT_RESPONDING" },
        [NODE_DRAINING] = { "drng", "draining", "MIXED+DRAIN", "mixed+drain", "MIXED,DRAIN" },
        [NODE_DRAINED] = { "drain", "drained", "IDLE+DRAIN", "idle+drain", "IDLE,DRAIN" },
        [NODE_MIXED] = { "mix", "mixed", "MIXED", "mixed", "MIXED" },
        [NODE_ALLOCATED] = { "alloc", "allocated", "ALLOCATED", "allocated", "ALLOCATED" },
        [NODE_IDLE] = { "idle", "idle", "IDLE", "idle", "IDLE" },
    };
    if (!row->nodes.count)
        return form == STATE_LIST ? "UNKNOWN" : "n/a";
    return names[node_state_of(first(row), row->queue)][form];
}

FIELD(names)
{
    AUTO(strv) struct strv names = { 0 };
    VEC_EACH(node, &row->nodes)
        strv_add(&names, (*node)->name);
    slurm_put_hosts(out, &names);
}

static void put_least(struct buf *out, const struct node_row *row, size_t offset, int64_t unit)
{
    struct node_span span = node_row_span(row, offset, unit);
    buf_printf(out, "%" PRId64 "%s", span.least, span.most > span.least ? "+" : "");
}

#define LEAST_FIELD(name, member, unit)                                                            \
    FIELD(name)                                                                                    \
    {                                                                                              \
        put_least(out, row, offsetof(struct node_view, member), unit);                             \
    }

/* "0.10-3.50" */
static void put_span(struct buf *out, struct node_span span, double unit, int decimals)
{
    if (!span.is_known)
        return buf_puts(out, "N/A");
    if (span.least < span.most)
        buf_printf(out, "%.*f-", decimals, (double)span.least / unit);
    buf_printf(out, "%.*f", decimals, (double)span.most / unit);
}

FIELD(load)
{
    put_span(out, node_row_span(row, offsetof(struct node_view, readings.load_milli), 1), 1000, 2);
}

FIELD(memory_free)
{
    put_span(out, node_row_free_megabytes(row), 1, 0);
}

static void put_counts(struct buf *out, struct node_counts counts)
{
    buf_printf(out, "%" PRId64 "/%" PRId64 "/%" PRId64 "/%" PRId64, counts.busy, counts.idle,
               counts.other, counts.total);
}

FIELD(cpu_states)
{
    put_counts(out, node_row_count(row, true));
}

FIELD(node_states)
{
    put_counts(out, node_row_count(row, false));
}

FIELD(nodes_busy_idle)
{
    buf_printf(out, "%" PRId64 "/%" PRId64, node_row_count(row, false).busy,
               node_row_count(row, false).idle);
}

/* "gpu:a100:4", or for those in use "gpu:a100:2(IDX:0-1)". */
static void put_gpus(struct buf *out, const struct node_view *node, bool used)
{
    AUTO(strv) struct strv types = { 0 };
    VEC_EACH(gpu, &node->devices)
        if (!strv_contains(&types, gpu->type ?: ""))
            strv_add(&types, gpu->type ?: "");
    VEC_EACH(type, &types) {
        AUTO(buf) struct buf list = { 0 };
        AUTO(ranges) struct ranges indices = { 0 };
        VEC_EACH(gpu, &node->devices)
            if (str_equal(gpu->type ?: "", *type) && (!used || gpu->used_milli))
                buf_printf(&list, "%s%" PRId64, list.length ? "," : "", gpu->index);
        /* This fails only if the list is empty, and then leaves the set empty too. */
        ranges_parse(buf_text(&list), &indices, &(struct error){ 0 });
        bool typed = **type && !str_equal(*type, "gpu");
        buf_printf(out, "%sgpu:%s%s%" PRId64, type == types.items ? "" : ",", typed ? *type : "",
                   typed ? ":" : "", ranges_size(&indices));
        if (!used)
            continue;
        buf_puts(out, indices.count ? "(IDX:" : "(IDX:N/A");
        ranges_format(out, &indices);
        buf_putc(out, ')');
    }
}

FIELD(gres)
{
    put_gpus(out, first(row), false);
    buf_puts(out, first(row)->devices.count && first(row)->consumables.count ? "," : "");
    strv_join(out, &first(row)->consumables, ",");
}

FIELD(gres_used)
{
    put_gpus(out, first(row), true);
}

FIELD(tres)
{
    int64_t bytes = 0, gpus = 0, cpus = node_row_count(row, true).total;
    VEC_EACH(node, &row->nodes) {
        bytes += (*node)->memory_bytes;
        gpus += (*node)->gpus;
    }
    buf_printf(out, "cpu=%" PRId64 ",mem=%s", cpus, slurm_format_size(bytes).text);
    if (row->queue)
        buf_printf(out, ",node=%zu", row->nodes.count);
    buf_printf(out, ",billing=%" PRId64, cpus);
    if (gpus)
        buf_printf(out, ",gres/gpu=%" PRId64, gpus);
}

FIELD(tres_used)
{
    const struct node_view *node = first(row);
    if (node->jobs)
        buf_printf(out, "cpu=%" PRId64 ",mem=%s", node->cpus_used,
                   slurm_format_size(node->memory_used_bytes).text);
    if (node->gpus_used_milli)
        buf_printf(out, ",gres/gpu=%s", format_milli(node->gpus_used_milli).text);
}

FIELD(features)
{
    strv_join(out, &first(row)->features, ",");
}

FIELD(queues)
{
    strv_join(out, &first(row)->queues, ",");
}

FIELD(groups)
{
    strv_join(out, &queue_of(row)->groups, ",");
}

FIELD(allowed_accounts)
{
    strv_join(out, &node_row_settings(row)->accounts, ",");
}

FIELD(allowed_levels)
{
    strv_join(out, &node_row_settings(row)->levels, ",");
}

/* Slurm's default is 1, and berth's is 0. */
FIELD(tier)
{
    int64_t priority = node_row_settings(row)->precedence.priority;
    buf_put_int(out, priority > 0 ? priority : priority == 0);
}

FIELD(queue)
{
    buf_printf(out, "%s%s", queue_of(row)->name, queue_of(row)->is_default ? "*" : "");
}

FIELD(job_defaults)
{
    const struct job_defaults *own = &node_row_settings(row)->defaults;
    if (own->cpus_per_gpu)
        buf_printf(out, "DefCpuPerGPU=%" PRId64 "%s", own->cpus_per_gpu,
                   own->memory_per_gpu_bytes ? "," : "");
    if (own->memory_per_gpu_bytes)
        buf_printf(out, "DefMemPerGPU=%" PRId64, own->memory_per_gpu_bytes / MIB);
}

FIELD(default_memory)
{
    const struct job_defaults *own = &node_row_settings(row)->defaults;
    if (own->memory_per_cpu_bytes)
        buf_printf(out, "DefMemPerCPU=%" PRId64, own->memory_per_cpu_bytes / MIB);
    else if (own->memory_per_node_bytes && own->memory_per_node_bytes != UNLIMITED)
        buf_printf(out, "DefMemPerNode=%" PRId64, own->memory_per_node_bytes / MIB);
    else
        buf_puts(out, "DefMemPerNode=UNLIMITED");
}

static struct label number_or(int64_t number, const char *absent)
{
    return number == NONE || number == UNLIMITED ? format_label("%s", absent)
                                                 : format_label("%" PRId64, number);
}

static struct label time_or(int64_t seconds, struct label (*format)(int64_t), const char *absent)
{
    return seconds == NONE ? format_label("%s", absent) : format(seconds);
}

static int64_t default_time_s(const struct node_row *row)
{
    return node_row_settings(row)->default_time_s ?: NONE;
}

FIELD(job_size)
{
    buf_printf(out, "1-%s", number_or(queue_of(row)->max_nodes, "infinite").text);
}

FIELD(reason)
{
    const struct node_view *node = first(row);
    if (node->reason)
        buf_puts(out, node->reason);
    else if (row->nodes.count && node_state_of(node, NULL) == NODE_DOWN)
        buf_puts(out, "Not responding");
}

FIELD(drained_by_long)
{
    const char *user = first(row)->drained_by;
    if (user)
        buf_printf(out, "%s(%s)", user, slurm_user_id(user).text);
}

FIELD(shape)
{
    const struct node_view *node = first(row);
    buf_printf(out, "%" PRId64 ":%" PRId64 ":%" PRId64, node->sockets, node->cores_per_socket,
               node->threads_per_core);
}

/* clang-format off */
LEAST_FIELD(cores, cores_per_socket, 1)
LEAST_FIELD(cpus, cpus, 1)
LEAST_FIELD(disk, disk_bytes, MIB)
LEAST_FIELD(memory, memory_bytes, MIB)
LEAST_FIELD(sockets, sockets, 1)
LEAST_FIELD(threads, threads_per_core, 1)
LEAST_FIELD(weight, weight, 1)
TEXT_FIELD(arch, first(row)->arch ?: "")
TEXT_FIELD(brief_state, state_name(row, STATE_BRIEF))
TEXT_FIELD(cluster, row->machines->config->cluster.name ?: "")
TEXT_FIELD(default, queue_of(row)->is_default ? "YES" : "NO")
TEXT_FIELD(default_clock, time_or(default_time_s(row), slurm_format_clock, "NONE").text)
TEXT_FIELD(default_time, time_or(default_time_s(row), slurm_format_duration, "n/a").text)
TEXT_FIELD(complete_state, state_name(row, STATE_COMPLETE))
TEXT_FIELD(drained_at, slurm_format_moment(first(row)->drained_ms, "Unknown").text)
TEXT_FIELD(drained_by, first(row)->drained_by ?: "Unknown")
TEXT_FIELD(reservation, first(row)->reservation ?: "")
TEXT_FIELD(state_list, state_name(row, STATE_LIST))
TEXT_FIELD(full_state, state_name(row, STATE_IN_RECORD))
TEXT_FIELD(max_clock, slurm_format_clock(queue_of(row)->max_time_s).text)
TEXT_FIELD(max_cpus, number_or(node_row_settings(row)->max_cpus_per_node, "UNLIMITED").text)
TEXT_FIELD(max_nodes, number_or(queue_of(row)->max_nodes, "UNLIMITED").text)
TEXT_FIELD(max_time, time_or(queue_of(row)->max_time_s, slurm_format_duration, "infinite").text)
TEXT_FIELD(name, first(row)->name ?: "")
TEXT_FIELD(queue_name, queue_of(row)->name)
TEXT_FIELD(state, state_name(row, STATE_LONG))
TEXT_FIELD(system, first(row)->system ?: "")
TEXT_FIELD(version, first(row)->version ?: "N/A")
NUMBER_FIELD(cpus_used, first(row)->cpus_used)
NUMBER_FIELD(memory_used, first(row)->memory_used_bytes / MIB)
NUMBER_FIELD(node_count, (int64_t)row->nodes.count)
NUMBER_FIELD(total_cpus, node_row_count(row, true).total)

const struct field slurm_node_fields[] = {
    { "AllocMem",       0,   "ALLOCMEM",          put_memory_used },
    { "Cluster",        'V', "CLUSTER",           put_cluster },
    { "Cores",          'Y', "CORES",             put_cores,           field_shows_least },
    { "CPUs",           'c', "CPUS",              put_cpus,            field_shows_least },
    { "CPUsLoad",       'O', "CPU_LOAD",          put_load,            field_sums },
    { "CPUsState",      'C', "CPUS(A/I/O/T)",     put_cpu_states,      field_sums },
    { "DefaultTime",    'L', "DEFAULTTIME",       put_default_time },
    { "Features",       'f', "AVAIL_FEATURES",    put_features,        .unset = "(null)" },
    { "features_act",   'b', "ACTIVE_FEATURES",   put_features,        .unset = "(null)" },
    { "Disk",           'd', "TMP_DISK",          put_disk,            field_shows_least },
    { "FreeMem",        'e', "FREE_MEM",          put_memory_free,     field_sums },
    { "Gres",           'G', "GRES",              put_gres,            .unset = "(null)" },
    { "GresUsed",       0,   "GRES_USED",         put_gres_used,       .unset = "(null)" },
    { "Groups",         'g', "GROUPS",            put_groups,          .unset = "all" },
    { "MaxCPUsPerNode", 'B', "MAX_CPUS_PER_NODE", put_max_cpus },
    { "Memory",         'm', "MEMORY",            put_memory,          field_shows_least },
    { "NodeAddr",       'o', "NODE_ADDR",         put_name },
    { "NodeAI",         'A', "NODES(A/I)",        put_nodes_busy_idle, field_sums },
    { "NodeAIOT",       'F', "NODES(A/I/O/T)",    put_node_states,     field_sums },
    { "NodeHost",       'n', "HOSTNAMES",         put_name },
    { "NodeList",       'N', "NODELIST",          put_names,           field_sums },
    { "Nodes",          'D', "NODES",             put_node_count,      field_sums },
    { "Partition",      'P', "PARTITION",         put_queue },
    { "PartitionName",  'R', "PARTITION",         put_queue_name },
    { "Reason",         'E', "REASON",            put_reason,          .unset = "none" },
    { "Reservation",    'i', "RESERVATION",       put_reservation },
    { "Size",           's', "JOB_SIZE",          put_job_size },
    { "SocketCoreThread", 'z', "S:C:T",           put_shape },
    { "Sockets",        'X', "SOCKETS",           put_sockets,         field_shows_least },
    { "PriorityTier",   'p', "PRIO_TIER",         put_tier },
    { "StateCompact",   't', "STATE",             put_brief_state },
    { "StateComplete",  0,   "STATECOMPLETE",     put_complete_state },
    { "StateLong",      'T', "STATE",             put_state },
    { "Threads",        'Z', "THREADS",           put_threads,         field_shows_least },
    { "Time",           'l', "TIMELIMIT",         put_max_time },
    { "TimeStamp",      'H', "TIMESTAMP",         put_drained_at },
    { "User",           'u', "USER",              put_drained_by },
    { "UserLong",       'U', "USER",              put_drained_by_long, .unset = "Unknown" },
    { "Version",        'v', "VERSION",           put_version },
    { "Weight",         'w', "WEIGHT",            put_weight,          field_shows_least },

    /* What berth has no notion of, as Slurm shows it when it is not set. */
    { "AllocNodes",     'S', "ALLOCNODES",        NULL, "all" },
    { "Available",      'a', "AVAIL",             NULL, "up" },
    { "Comment",        0,   "COMMENT",           NULL, "(null)" },
    { "Extra",          0,   "EXTRA",             NULL, "(null)" },
    { "OverSubscribe",  'h', "OVERSUBSCRIBE",     NULL, "NO" },
    { "Port",           0,   "PORT",              NULL, "0" },
    { "PreemptMode",    'M', "PREEMPT_MODE",      NULL, "OFF" },
    { "PriorityJobFactor", 'I', "PRIO_JOB_FACTOR", NULL, "1" },
    { "Root",           'r', "ROOT",              NULL, "no" },

    /* For scontrol's records, and for JSON. No list of names can hold a comma. */
    { ",accounts",     .put = put_allowed_accounts, .unset = "ALL" },
    { ",levels",       .put = put_allowed_levels, .unset = "ALL" },
    { ",arch",         .put = put_arch },
    { ",cpus-used",    .put = put_cpus_used },
    { ",default",      .put = put_default },
    { ",default-time", .put = put_default_clock },
    { ",default-memory", .put = put_default_memory },
    { ",job-defaults", .put = put_job_defaults, .unset = "(null)" },
    { ",groups",       .put = put_groups, .unset = "ALL" },
    { ",max-nodes",    .put = put_max_nodes },
    { ",max-time",     .put = put_max_clock },
    { ",queues",       .put = put_queues },
    { ",state",        .put = put_full_state },
    { ",state-list",   .put = put_state_list },
    { ",system",       .put = put_system },
    { ",total-cpus",   .put = put_total_cpus },
    { ",tres",         .put = put_tres },
    { ",tres-used",    .put = put_tres_used },
    { 0 },
};
/* clang-format on */
