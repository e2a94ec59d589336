/* Nodes and queues, as sinfo and scontrol give them in JSON. */
#include "dialect/slurm/json/objects.h"

static void put_default_memory(struct document *document, const struct job_defaults *defaults)
{
    int64_t per_cpu = defaults->memory_per_cpu_bytes / MIB;
    int64_t per_node =
        defaults->memory_per_node_bytes == UNLIMITED ? 0 : defaults->memory_per_node_bytes / MIB;
    const struct key keys[] = {
        { "memory_per_cpu", AS_INTEGER, .number = per_cpu },
        { "partition_memory_per_cpu", AS_NUMBER, .number = per_cpu ?: NONE },
        { "partition_memory_per_node", AS_NUMBER, .number = per_cpu ? NONE : per_node },
    };
    DOCUMENT_PUT(document, keys, NULL);
}

static void fill_defaults(struct document *document, const void *row)
{
    const struct queue_config *config = node_row_settings(row);
    const struct key keys[] = {
        { "time", AS_NUMBER, .number = slurm_minutes(config->default_time_s ?: NONE) },
        { "job", AS_TEXT, ",job-defaults" },
    };
    put_default_memory(document, &config->defaults);
    DOCUMENT_PUT(document, keys, slurm_node_fields, row);
}

/* The row may have only some of its queue's nodes. */
static void fill_partition(struct document *document, const void *node_row)
{
    const struct node_row *part = node_row;
    const struct queue_view *queue = part->queue;
    AUTO(node_row) struct node_row row = node_row_of_queue(part->machines, queue);
    const struct key keys[] = {
        { "nodes.allowed_allocation", AS_TEXT },
        { "nodes.configured", AS_TEXT, "NodeList" },
        { "nodes.total", AS_INTEGER, "Nodes" },
        { "accounts.allowed", AS_TEXT, ",accounts" },
        { "accounts.deny", AS_TEXT },
        { "groups.allowed", AS_TEXT, "Groups" },
        { "qos.allowed", AS_TEXT, ",levels" },
        { "qos.deny", AS_TEXT },
        { "qos.assigned", AS_TEXT },
        { "alternate", AS_TEXT },
        { "tres.billing_weights", AS_TEXT },
        { "tres.configured", AS_TEXT, ",tres" },
        { "cluster", AS_TEXT },
        { "select_type", AS_LIST, .text = "NONE" },
        { "cpus.task_binding", AS_LIST },
        { "cpus.total", AS_INTEGER, ",total-cpus" },
        { "defaults", AS_OBJECT, .fill = fill_defaults },
        { "flags", AS_LIST, .text = queue->is_default ? "DEFAULT" : "" },
        { "partition.exclusive", AS_TEXT, .text = "NO" },
        { "partition.oversubscribe", AS_TEXT, .text = "NO" },
        { "partition.state", AS_LIST, .text = "UP" },
        { "grace_time", AS_INTEGER },
        { "maximums.cpus_per_node", AS_LIMIT, "MaxCPUsPerNode" },
        { "maximums.cpus_per_socket", AS_NUMBER, .number = UNLIMITED },
        { "maximums.memory_per_cpu", AS_INTEGER },
        { "maximums.partition_memory_per_cpu", AS_NUMBER, .number = NONE },
        { "maximums.partition_memory_per_node", AS_NUMBER },
        { "maximums.nodes", AS_LIMIT, .number = queue->max_nodes },
        { "maximums.shares", AS_INTEGER },
        { "maximums.oversubscribe.jobs", AS_INTEGER },
        { "maximums.oversubscribe.flags", AS_LIST },
        { "maximums.time", AS_LIMIT, .number = slurm_minutes(queue->max_time_s) },
        { "maximums.over_time_limit", AS_NUMBER, .number = NONE },
        { "minimums.nodes", AS_INTEGER },
        { "name", AS_TEXT, .text = queue->name },
        { "node_sets", AS_TEXT },
        { "preempt_mode", AS_LIST, .text = "CLUSTER_GLOBAL" },
        { "priority.job_factor", AS_INTEGER, .number = 1 },
        { "priority.tier", AS_INTEGER, "PriorityTier" },
        { "timeouts.resume", AS_NUMBER, .number = NONE },
        { "timeouts.suspend", AS_NUMBER, .number = NONE },
        { "topology", AS_TEXT },
        { "suspend_time", AS_NUMBER, .number = NONE },
    };
    DOCUMENT_PUT(document, keys, slurm_node_fields, &row);
}

void document_add_partition(struct document *document, const struct node_row *row)
{
    document_open(document, NULL, '{');
    fill_partition(document, row);
    document_close(document, '}');
}

void document_add_node(struct document *document, const struct node_row *row)
{
    const struct node_view *node = row->nodes.items[0];
    const struct key keys[] = {
        { "architecture", AS_TEXT, .text = node->arch },
        { "burstbuffer_network_address", AS_TEXT },
        { "boards", AS_INTEGER, .number = 1 },
        { "boot_time", AS_TIME },
        { "tls_cert_last_renewal", AS_TIME },
        { "cert_flags", AS_LIST },
        { "cluster_name", AS_TEXT },
        { "cores", AS_INTEGER, .number = node->cores_per_socket },
        { "specialized_cores", AS_INTEGER },
        { "cpu_binding", AS_INTEGER },
        { "cpu_load", AS_INTEGER, .number = MAX(node->readings.load_milli, 0) / 10 },
        { "free_mem", AS_NUMBER, "FreeMem" },
        { "cpus", AS_INTEGER, .number = node->cpus },
        { "effective_cpus", AS_INTEGER, .number = node->cpus },
        { "specialized_cpus", AS_TEXT },
        { "energy.average_watts", AS_INTEGER },
        { "energy.base_consumed_energy", AS_INTEGER },
        { "energy.consumed_energy", AS_INTEGER },
        { "energy.current_watts", AS_NUMBER },
        { "energy.previous_consumed_energy", AS_INTEGER },
        { "energy.last_collected", AS_INTEGER },
        { "extra", AS_TEXT },
        { "features", AS_LIST, "Features" },
        { "active_features", AS_LIST, "Features" },
        { "gpu_spec", AS_TEXT },
        { "gres", AS_TEXT, "Gres" },
        { "gres_drained", AS_TEXT, .text = "N/A" },
        { "gres_used", AS_TEXT, "GresUsed" },
        { "instance_id", AS_TEXT },
        { "instance_type", AS_TEXT },
        { "last_busy", AS_TIME },
        { "mcs_label", AS_TEXT },
        { "specialized_memory", AS_INTEGER },
        { "name", AS_TEXT, .text = node->name },
        { "next_state_after_reboot", AS_LIST, .text = "INVALID" },
        { "address", AS_TEXT, .text = node->name },
        { "hostname", AS_TEXT, .text = node->name },
        { "state", AS_LIST, ",state-list" },
        { "operating_system", AS_TEXT, .text = node->system },
        { "owner", AS_TEXT, .text = node->only_user },
        { "partitions", AS_LIST, ",queues" },
        { "port", AS_INTEGER },
        { "real_memory", AS_INTEGER, "Memory" },
        { "res_cores_per_gpu", AS_INTEGER },
        { "comment", AS_TEXT },
        { "reason", AS_TEXT, "Reason" },
        { "reason_changed_at", AS_TIME, .number = node->drained_ms },
        { "reason_set_by_user", AS_TEXT, .text = node->drained_by },
        { "resume_after", AS_TIME },
        { "reservation", AS_TEXT, .text = node->reservation },
        { "suspend_time", AS_NUMBER, .number = UNLIMITED },
        { "alloc_memory", AS_INTEGER, "AllocMem" },
        { "alloc_cpus", AS_INTEGER, .number = node->cpus_used },
        { "alloc_idle_cpus", AS_INTEGER, .number = node_view_room(node).cpus },
        { "tres_used", AS_TEXT, ",tres-used" },
        { "slurmd_start_time", AS_TIME },
        { "sockets", AS_INTEGER, .number = node->sockets },
        { "threads", AS_INTEGER, .number = node->threads_per_core },
        { "temporary_disk", AS_INTEGER, "Disk" },
        { "weight", AS_INTEGER, .number = node->weight },
        { "topology", AS_TEXT },
        { "tres", AS_TEXT, ",tres" },
        { "version", AS_TEXT, .text = node->version },
    };
    DOCUMENT_ADD(document, keys, slurm_node_fields, row);
}

static void fill_names(struct document *document, const void *row)
{
    VEC_EACH(node, &((const struct node_row *)row)->nodes) {
        const struct key item[] = { { "", AS_TEXT, .text = (*node)->name } };
        DOCUMENT_PUT(document, item, NULL);
    }
}

#define SPAN(member, unit) node_row_span(row, offsetof(struct node_view, member), unit)

void document_add_node_group(struct document *document, const struct node_row *row)
{
    static const struct node_view none = { 0 };
    /* As in Slurm, what is not summed up is that of one of the nodes. */
    const struct node_view *last =
        row->nodes.count ? row->nodes.items[row->nodes.count - 1] : &none;
    struct node_counts nodes = node_row_count(row, false), cpus = node_row_count(row, true);
    struct node_span size = SPAN(cpus, 1), load = SPAN(readings.load_milli, 10),
                     sockets = SPAN(sockets, 1), cores = SPAN(cores_per_socket, 1),
                     threads = SPAN(threads_per_core, 1), disk = SPAN(disk_bytes, MIB),
                     memory = SPAN(memory_bytes, MIB), weight = SPAN(weight, 1),
                     spare = node_row_free_megabytes(row);
    const struct key keys[] = {
        { "port", AS_INTEGER },
        { "node.state", AS_LIST, ",state-list" },
        { "nodes.allocated", AS_INTEGER, .number = nodes.busy },
        { "nodes.idle", AS_INTEGER, .number = nodes.idle },
        { "nodes.other", AS_INTEGER, .number = nodes.other },
        { "nodes.total", AS_INTEGER, .number = nodes.total },
        { "nodes.hostnames", AS_LIST },
        { "nodes.addresses", AS_LIST },
        { "nodes.nodes", AS_ARRAY, .fill = fill_names },
        { "cpus.allocated", AS_INTEGER, .number = cpus.busy },
        { "cpus.idle", AS_INTEGER, .number = cpus.idle },
        { "cpus.other", AS_INTEGER, .number = cpus.other },
        { "cpus.total", AS_INTEGER, .number = cpus.total },
        { "cpus.minimum", AS_INTEGER, .number = size.least },
        { "cpus.maximum", AS_INTEGER, .number = size.most },
        { "cpus.load.minimum", AS_INTEGER, .number = load.least },
        { "cpus.load.maximum", AS_INTEGER, .number = load.most },
        { "cpus.per_node.max", AS_LIMIT, "MaxCPUsPerNode" },
        { "sockets.minimum", AS_INTEGER, .number = sockets.least },
        { "sockets.maximum", AS_INTEGER, .number = sockets.most },
        { "cores.minimum", AS_INTEGER, .number = cores.least },
        { "cores.maximum", AS_INTEGER, .number = cores.most },
        { "threads.minimum", AS_INTEGER, .number = threads.least },
        { "threads.maximum", AS_INTEGER, .number = threads.most },
        { "disk.minimum", AS_INTEGER, .number = disk.least },
        { "disk.maximum", AS_INTEGER, .number = disk.most },
        { "memory.minimum", AS_INTEGER, .number = memory.least },
        { "memory.maximum", AS_INTEGER, .number = memory.most },
        { "memory.free.minimum", AS_NUMBER, .number = spare.is_known ? spare.least : NONE },
        { "memory.free.maximum", AS_NUMBER, .number = spare.is_known ? spare.most : NONE },
        { "memory.allocated", AS_INTEGER, .number = last->memory_used_bytes / MIB },
        { "weight.minimum", AS_INTEGER, .number = weight.least },
        { "weight.maximum", AS_INTEGER, .number = weight.most },
        { "features.total", AS_TEXT, "Features" },
        { "features.active", AS_TEXT, "Features" },
        { "gres.total", AS_TEXT, "Gres" },
        { "gres.used", AS_TEXT, "GresUsed" },
        { "cluster", AS_TEXT },
        { "comment", AS_TEXT },
        { "extra", AS_TEXT },
        { "reason.description", AS_TEXT, "Reason" },
        { "reason.time", AS_INTEGER, .number = MAX(last->drained_ms, 0) / 1000 },
        { "reservation", AS_TEXT, .text = last->reservation },
        { "reason_set_by_user", AS_TEXT, .text = last->drained_by },
        { "resource_spec.cpus", AS_TEXT },
        { "resource_spec.memory", AS_INTEGER },
        { "partition", AS_OBJECT, .fill = fill_partition },
    };
    DOCUMENT_ADD(document, keys, slurm_node_fields, row);
}
