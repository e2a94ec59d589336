#include <stdio.h>

#include "base/clock.h"
#include "base/hostlist.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/commands.h"
#include "dialect/slurm/json/objects.h"
#include "dialect/slurm/reports/show.h"

static const struct cli_option options[] = {
    SLURM_CLUSTERS_OPTION,
    { "dead", 'd', NULL, "Only nodes that are down" },
    { "exact", 'e', NULL, "Keep apart nodes whose CPUs, memory or weight differ" },
    { "format", 'o', "FORMAT", "The columns, as in '%N %c %G'" },
    { "Format", 'O', "NAMES", "The same, as in NodeList,CPUs:.6,Gres" },
    { "iterate", 'i', "SECONDS", "List again and again" },
    { "list-reasons", 'R', NULL, "Only nodes that are down or drained, and why" },
    { "long", 'l', NULL, "More columns" },
    { "Node", 'N', NULL, "A line for each node in each queue" },
    { "nodes", 'n', "NODES", "Only these nodes" },
    { "noheader", 'h', NULL, "No heading" },
    { "partition", 'p', "QUEUES", "Only these queues" },
    { "reservation", 'T', NULL, "Reservations, in place of nodes" },
    { "responding", 'r', NULL, "Only nodes that are not down" },
    { "sort", 'S', "LETTERS", "The order, as in P,-t" },
    { "states", 't', "STATES", "Only nodes in these states" },
    { "summarize", 's', NULL, "A line for each queue" },
    { "all", 'a' },
    { "federation" },
    { "future", 'F' },
    { "hide" },
    { "local" },
    { "noconvert" },
    { "verbose", 'v' },
    { 0 },
};

struct node_group {
    struct node_row row;
    char *key;
};

typedef VEC(struct node_group) group_list;

static void group_list_cleanup(group_list *groups)
{
    VEC_EACH(group, groups) {
        node_row_cleanup(&group->row);
        free(group->key);
    }
    free(groups->items);
}

static char *default_format(const struct cli_args *args, const struct machines *machines)
{
    int queues = 9, nodes = 9;
    VEC_EACH(queue, &machines->queues)
        queues = MAX(queues, (int)strlen(queue->name) + queue->is_default);
    VEC_EACH(node, &machines->nodes)
        nodes = MAX(nodes, (int)strlen(node->name));
    bool is_long = cli_flag(args, "long");
    if (cli_flag(args, "list-reasons"))
        return xasprintf("%%20E %s %%19H %s%%N", is_long ? "%12U" : "%9u", is_long ? "%6t " : "");
    if (cli_flag(args, "summarize"))
        return xasprintf("%%%dP %%.5a %%.10l %%.16F %%N", queues);
    if (cli_flag(args, "Node"))
        return xasprintf("%%%dN %%.6D %%.%dP %s", nodes, queues,
                         is_long ? "%.11T %4c %.8z %.6m %.8d %.6w %.8f %20E" : "%6t");
    return xasprintf("%%%dP %%.5a %%.10l %s %%N", queues,
                     is_long ? "%.10s %.4r %.8h %.10g %.6D %.11T %.11i" : "%.6D %.6t");
}

static int read_layout(struct listing *listing, const struct cli_args *args,
                       const struct machines *machines, struct error *err)
{
    AUTO(free) char *usual = default_format(args, machines);
    const char *names = cli_text(args, "Format");
    const char *letters = cli_text(args, "format") ?: getenv("SINFO_FORMAT");
    /* In JSON, the nodes of an item agree in these. */
    if (document_is_wanted(args))
        names = "PartitionName,StateComplete,Features,Gres,GresUsed,Reason,TimeStamp,Reservation,"
                "CPUs,Memory,Disk,Weight";
    if (names)
        TRY(layout_from_names(&listing->layout, slurm_node_fields, names, err));
    else
        TRY(layout_from_letters(&listing->layout, slurm_node_fields, letters ?: usual, err));
    const char *order = cli_text(args, "sort") ?: getenv("SINFO_SORT");
    if (!order)
        order = cli_flag(args, "Node") ? "N" : "";
    return layout_from_order(&listing->order, slurm_node_fields, order, err);
}

static int is_wanted(const struct node_view *node, enum node_state state,
                     const struct cli_args *args, const struct strv *names, struct error *err)
{
    if (cli_text(args, "states")) {
        int listed = node_state_is_in(state, cli_text(args, "states"), err);
        if (listed <= 0)
            return listed;
    }
    return (!names->count || strv_contains(names, node->name)) &&
           (!cli_flag(args, "dead") || state == NODE_DOWN) &&
           (!cli_flag(args, "responding") || state != NODE_DOWN) &&
           (!cli_flag(args, "list-reasons") || state < NODE_MIXED);
}

/* Nodes share a line if they have equal keys. */
static char *key_of(const struct node_row *row, const struct layout *layout,
                    const struct cli_args *args)
{
    AUTO(buf) struct buf key = { 0 };
    if (cli_flag(args, "Node") && row->nodes.count)
        buf_printf(&key, "%s %s", row->nodes.items[0]->name, row->queue->name);
    VEC_EACH(column, &layout->columns) {
        const struct field *field = column->field;
        if (!field || field->data == field_sums ||
            (field->data == field_shows_least && !cli_flag(args, "exact")))
            continue;
        buf_putc(&key, '\n');
        field_put(&key, field, row);
    }
    return buf_take(&key);
}

/* `node` is NULL for a queue that has none to show. */
static void add(group_list *groups, struct node_row alone, const struct node_view *node,
                const struct layout *layout, const struct cli_args *args)
{
    alone.nodes.items = &node;
    alone.nodes.count = node != NULL;
    AUTO(free) char *key = key_of(&alone, layout, args);
    struct node_group *group = NULL;
    if (!cli_flag(args, "Node"))
        VEC_EACH(each, groups)
            if (str_equal(each->key, key))
                group = each;
    if (!group) {
        VEC_PUSH(groups, (struct node_group){ { alone.machines, alone.queue }, TAKE(key) });
        group = &groups->items[groups->count - 1];
    }
    /* A line that names no queue may meet a node again in another. */
    for (size_t i = 0; group->row.queue != alone.queue && i < group->row.nodes.count; i++)
        if (group->row.nodes.items[i] == node)
            return;
    if (node)
        VEC_PUSH(&group->row.nodes, node);
}

static int gather(group_list *groups, const struct machines *machines, const struct layout *layout,
                  const struct cli_args *args, struct error *err)
{
    AUTO(strv) struct strv names = { 0 };
    AUTO(free) char *queues = cli_list(args, "partition") ?: xstrdup(getenv("SINFO_PARTITION"));
    TRY(hostlist_expand(cli_text(args, "nodes") ?: "", &names, err));
    bool names_queues = layout_uses(layout, "Partition");
    VEC_EACH(queue, &machines->queues) {
        if (!slurm_list_has(queues, queue->name))
            continue;
        size_t before = groups->count;
        for (enum node_state state = NODE_DOWN; state <= NODE_IDLE; state++) {
            VEC_EACH(node, &machines->nodes) {
                if (node_state_of(node, queue) != state ||
                    !strv_contains(&node->queues, queue->name))
                    continue;
                int wanted = is_wanted(node, state, args, &names, err);
                TRY(wanted);
                if (wanted)
                    add(groups, (struct node_row){ machines, queue }, node, layout, args);
            }
        }
        if (groups->count == before && names_queues && !cli_flag(args, "Node"))
            add(groups, (struct node_row){ machines, queue }, NULL, layout, args);
    }
    return 0;
}

static int fill_document(struct document *document, void *groups, struct error *err)
{
    document_open(document, "sinfo", '[');
    VEC_EACH(group, (const group_list *)groups)
        document_add_node_group(document, &group->row);
    document_close(document, ']');
    return 0;
}

static int list(const struct cli_args *args, struct error *err)
{
    AUTO(api) struct api api = API_CLOSED;
    AUTO(machines) struct machines machines = { 0 };
    AUTO(listing) struct listing listing = { 0 };
    AUTO(group_list) group_list groups = { 0 };
    AUTO(free) char *cluster = NULL;
    TRY(slurm_connect(&api, cli_text(args, "clusters"), &cluster, err));
    if (cli_flag(args, "reservation"))
        return slurm_list_reservations(&api, !cli_flag(args, "noheader"), err);
    TRY(machines_fetch(&machines, &api, err));
    TRY(read_layout(&listing, args, &machines, err));
    TRY(gather(&groups, &machines, &listing.layout, args, err));
    if (document_is_wanted(args))
        return document_print(args, &api, fill_document, &groups, err);
    VEC_EACH(group, &groups)
        listing_add(&listing, &group->row);
    bool heading = !cli_flag(args, "noheader");
    if (heading && (cli_flag(args, "long") || cli_text(args, "iterate")))
        puts(format_time(clock_wall_ms(), "%a %b %d %T %Y").text);
    if (heading && cluster)
        cli_say("CLUSTER: %s", cluster);
    listing_print(&listing, heading);
    return 0;
}

static int run(const struct cli_args *args, struct error *err)
{
    return slurm_iterate(args, list, err);
}

const struct command sinfo_command = {
    .name = "sinfo",
    .summary = "List berth's queues and nodes, in Slurm's words",
    .examples = "sinfo\nsinfo -N -O NodeList,StateLong,Gres,GresUsed",
    .options = { options, document_options },
    SLURM_COMMAND,
    .run = run,
};
