#include "dialect/slurm/node_row.h"

#include "cli/configuration.h"
#include "dialect/slurm/cluster.h"

void machines_cleanup(struct machines *machines)
{
    VEC_EACH(node, &machines->nodes)
        node_view_cleanup(node);
    VEC_EACH(queue, &machines->queues)
        queue_view_cleanup(queue);
    free(machines->nodes.items);
    free(machines->queues.items);
    config_free(machines->config);
}

int machines_fetch(struct machines *machines, struct api *api, struct error *err)
{
    AUTO(json) json_t *nodes = NULL, *queues = NULL;
    TRY(api_get(api, "/nodes", &nodes, err));
    TRY(api_get(api, "/queues", &queues, err));
    JSON_EACH(json, json_object_get(nodes, "nodes")) {
        struct node_view node = { 0 };
        int rc = record_read(&node_view_type, &node, json, err);
        /* An access node without CPUs runs no jobs, so it is not listed. */
        if (rc == 0 && (node.cpus || !node.access))
            VEC_PUSH(&machines->nodes, node);
        else
            node_view_cleanup(&node);
        TRY(rc);
    }
    JSON_EACH(json, json_object_get(queues, "queues")) {
        VEC_PUSH(&machines->queues, (struct queue_view){ 0 });
        TRY(record_read(&queue_view_type, &machines->queues.items[machines->queues.count - 1], json,
                        err));
    }
    return config_fetch(api, &machines->config, err);
}

void node_row_cleanup(struct node_row *row)
{
    free(row->nodes.items);
}

struct node_row node_row_of_queue(const struct machines *machines, const struct queue_view *queue)
{
    struct node_row row = { machines, queue };
    VEC_EACH(node, &machines->nodes)
        if (strv_contains(&node->queues, queue->name))
            VEC_PUSH(&row.nodes, node);
    return row;
}

const struct queue_config *node_row_settings(const struct node_row *row)
{
    static const struct queue_config none = { .max_cpus_per_node = NONE };
    const char *name = row->queue ? row->queue->name : NULL;
    return config_find(row->machines->config, SECTION_QUEUE, name) ?: &none;
}

struct node_counts node_row_count(const struct node_row *row, bool cpus)
{
    struct node_counts counts = { 0 };
    VEC_EACH(entry, &row->nodes) {
        const struct node_view *node = *entry;
        int64_t total = cpus ? node->cpus : 1,
                busy = cpus ? MIN(node->cpus_used, total) : node->jobs > 0;
        counts.busy += busy;
        if (node_state_of(node, row->queue) >= NODE_MIXED)
            counts.idle += total - busy;
        else
            counts.other += total - busy;
        counts.total += total;
    }
    return counts;
}

static void widen(struct node_span *span, int64_t value, int64_t unit)
{
    if (value == NONE)
        return;
    span->least = span->is_known ? MIN(span->least, value / unit) : value / unit;
    span->most = MAX(span->most, value / unit);
    span->is_known = true;
}

struct node_span node_row_span(const struct node_row *row, size_t offset, int64_t unit)
{
    struct node_span span = { 0 };
    VEC_EACH(node, &row->nodes)
        widen(&span, *(const int64_t *)((const char *)*node + offset), unit);
    return span;
}

struct node_span node_row_free_megabytes(const struct node_row *row)
{
    struct node_span span = { 0 };
    VEC_EACH(node, &row->nodes)
        widen(&span, node_view_readings(*node).memory_free_bytes, MIB);
    return span;
}

enum node_state node_state_of(const struct node_view *node, const struct queue_view *queue)
{
    bool closed = queue && env_get(&node->closed_queues, queue->name);
    if (!closed && str_equal(node->state, "idle"))
        return NODE_IDLE;
    if (!closed && str_equal(node->state, "busy"))
        return node->cpus_used < node->cpus ? NODE_MIXED : NODE_ALLOCATED;
    if (str_equal(node->state, "down") || str_equal(node->state, "absent"))
        return NODE_DOWN;
    return node->jobs ? NODE_DRAINING : NODE_DRAINED;
}

int node_state_is_in(enum node_state state, const char *list, struct error *err)
{
    /* A word means the first name that it begins. */
    static const struct {
        const char *name;
        unsigned states;
        unsigned if_drained; /* what it also is in a list such as idle+drain */
    } names[] = {
        { "allocated", 1 << NODE_ALLOCATED | 1 << NODE_MIXED, 1 << NODE_DRAINING },
        { "down", 1 << NODE_DOWN },
        { "drain", 1 << NODE_DRAINING | 1 << NODE_DRAINED },
        { "drained", 1 << NODE_DRAINED },
        { "withheld", 1 << NODE_DRAINED },
        { "draining", 1 << NODE_DRAINING },
        { "drng", 1 << NODE_DRAINING },
        { "idle", 1 << NODE_IDLE, 1 << NODE_DRAINED },
        { "mixed", 1 << NODE_MIXED, 1 << NODE_DRAINING },
        { "no_respond", 1 << NODE_DOWN },
        { "all", ~0U },
        { "completing" },
        { "fail" },
        { "future" },
        { "maint" },
        { "planned" },
        { "blocked" },
        { "cloud" },
        { "npc" },
        { "perfctrs" },
        { "power_down" },
        { "powered_down" },
        { "powering_down" },
        { "powering_up" },
        { "reboot_issued" },
        { "reboot_requested" },
        { "reserved" },
        { "resv" },
        { "unknown" },
    };
    AUTO(strv) struct strv words = { 0 };
    strv_split(&words, list, ",&+");
    bool needs_all = strpbrk(list, "&+");
    unsigned states = needs_all ? ~0U : 0;
    VEC_EACH(entry, &words) {
        bool is_negated = **entry == '~';
        const char *word = str_lower(*entry) + is_negated;
        size_t i = str_equal(word, "all") ? 1 : 0; /* skips "allocated" */
        while (i < COUNT_OF(names) && !str_after(names[i].name, word))
            i++;
        if (i == COUNT_OF(names))
            return fail(err, -EINVAL, "Invalid node state specified: %.80s", word);
        unsigned named = names[i].states | (needs_all ? names[i].if_drained : 0);
        named = is_negated ? ~named : named;
        states = needs_all ? states & named : states | named;
    }
    return (int)(states >> state & 1);
}
