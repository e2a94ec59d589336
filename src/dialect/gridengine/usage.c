#include "dialect/gridengine/usage.h"

#include <inttypes.h>

void usage_cleanup(struct usage *usage)
{
    VEC_EACH(job, &usage->jobs)
        ge_job_cleanup(job);
    free(usage->jobs.items);
    free(usage->rows.items);
}

static int by_host(const void *a, const void *b)
{
    const struct ge_row *x = a, *y = b;
    return strcmp(x->share->node, y->share->node) ?: COMPARE(x->job->view.id, y->job->view.id);
}

int usage_fetch(struct usage *usage, struct ge_cell *cell, struct error *err)
{
    usage->cell = cell;
    TRY(cell_fetch_nodes(cell, err));
    AUTO(ge_reader) struct ge_reader reader =
        ge_reader_of(cell, GE_FILTERS("state", GE_RUNNING_STATES));
    int rc;
    while ((rc = ge_reader_next(&reader, err)) > 0)
        VEC_PUSH(&usage->jobs, ge_reader_take(&reader));
    TRY(rc);
    VEC_EACH(job, &usage->jobs)
        VEC_EACH(share, &job->view.shares)
            VEC_PUSH(&usage->rows, (struct ge_row){ job, share, job->view.indices });
    VEC_SORT(&usage->rows, by_host);
    return 0;
}

struct row_span usage_on(const struct usage *usage, const struct node_view *node)
{
    const struct ge_row *rows = usage->rows.items;
    size_t low = 0, high = usage->rows.count;
    if (!node || !rows)
        return (struct row_span){ rows, high };
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(rows[middle].share->node, node->name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    while (high < usage->rows.count && str_equal(rows[high].share->node, node->name))
        high++;
    return (struct row_span){ rows + low, high - low };
}

int64_t instance_slots_used(const struct instance_row *row)
{
    struct row_span held = usage_on(row->usage, row->instance.node);
    int64_t used = 0;
    VEC_EACH(each, &held)
        if (str_equal(each->job->view.queue, row->instance.queue->section.name))
            used += ge_job_slots(each->job, each->share);
    return used;
}

#define ROW struct instance_row
#define NODE (row->instance.node)

static bool is_up(const struct node_view *node)
{
    return node && !str_equal(node->state, "down") && !str_equal(node->state, "absent");
}

static struct label format_known(int64_t bytes)
{
    return bytes == NONE ? format_label("-") : ge_format_bytes((double)bytes, 1);
}

TEXT_FIELD(queue, row->instance.queue->section.name)
TEXT_FIELD(host, NODE ? NODE->name : "global")
TEXT_FIELD(type, strv_contains(&row->instance.queue->parallel, "none") ? "BI" : "BIP")
TEXT_FIELD(state, instance_state(&row->instance).text)
TEXT_FIELD(arch, ge_arch(NODE ? NODE->arch : NULL).text)
TEXT_FIELD(cpus, NODE ? format_label("%" PRId64, NODE->cpus).text : "-")
TEXT_FIELD(sockets, NODE ? format_label("%" PRId64, NODE->sockets).text : "-")
TEXT_FIELD(cores,
           NODE ? format_label("%" PRId64, NODE->sockets * NODE->cores_per_socket).text : "-")
TEXT_FIELD(load,
           is_up(NODE)
               ? format_label("%.2f", (double)node_view_readings(NODE).load_5m_milli / 1000).text
               : "-")
TEXT_FIELD(memory_used,
           is_up(NODE) ? ge_format_bytes((double)node_view_readings(NODE).memory_used_bytes, 1).text
                       : "-")
TEXT_FIELD(swap, format_known(NODE ? node_view_readings(NODE).swap_bytes : NONE).text)
TEXT_FIELD(swap_used, format_known(NODE ? node_view_readings(NODE).swap_used_bytes : NONE).text)
TEXT_FIELD(memory, NODE ? ge_format_bytes((double)NODE->memory_bytes, 1).text : "-")
NUMBER_FIELD(used, instance_slots_used(row))
NUMBER_FIELD(total, instance_slots(&row->instance))

FIELD(name)
{
    buf_printf(out, "%s@%s", row->instance.queue->section.name, NODE->name);
}

FIELD(slots)
{
    buf_printf(out, "0/%" PRId64 "/%" PRId64, instance_slots_used(row),
               instance_slots(&row->instance));
}

const struct field ge_instance_fields[] = {
    { "name", 0, "name", put_name, .width = -30 },
    { "queue", 0, NULL, put_queue, .width = -20 },
    { "host", 0, NULL, put_host, .width = -23 },
    { "type", 0, "qtype", put_type, .width = -5 },
    { "slots", 0, NULL, put_slots, .width = -14 },
    { "used", 0, "slots_used", put_used },
    { "reserved", 0, "slots_resv", .data = "0" },
    { "total", 0, "slots_total", put_total },
    { "load_avg", 0, "load_avg", put_load, .width = -8 },
    { "arch", 0, "arch", put_arch, .width = -13 },
    { "state", 0, "state", put_state },
    { "arch_string", 0, NULL, put_arch, .width = -12 },
    { "num_proc", 0, NULL, put_cpus, .width = 4 },
    { "m_socket", 0, NULL, put_sockets, .width = 4 },
    { "m_core", 0, NULL, put_cores, .width = 4 },
    { "m_thread", 0, NULL, put_cpus, .width = 4 },
    { "load", 0, NULL, put_load, .width = 5 },
    { "mem_total", 0, NULL, put_memory, .width = 7 },
    { "mem_used", 0, NULL, put_memory_used, .width = 7 },
    { "swap_total", 0, NULL, put_swap, .width = 7 },
    { "swap_used", 0, NULL, put_swap_used, .width = 7 },
    { 0 },
};

void readings_cleanup(readings *list)
{
    VEC_EACH(reading, list)
        free(reading->value);
    free(list->items);
}

/* A job takes a host's consumable on each of its hosts, and the cluster's once. */
static int64_t consumed(const struct usage *usage, const struct node_view *node, const char *name)
{
    struct row_span held = usage_on(usage, node);
    int64_t count = 0;
    VEC_EACH(row, &held) {
        const struct request *request = &row->job->request;
        if (node || row->share == row->job->view.shares.items)
            count += MAX(amount_of(&request->consumables, name), 0);
        count += row->share->processes * MAX(amount_of(&request->consumables_per_process, name), 0);
    }
    return count;
}

/* What is left of a consumable, in the units of complex_count(). False if there is none here. */
static bool find_left(const struct instance_row *row, const struct complex *complex, double *ret,
                      const char **source)
{
    const struct node_view *node = NODE;
    enum complex_role role = complex_role(complex);
    *source = "hc";
    if (role != ROLE_CONSUMABLE) {
        struct node_room room = node ? node_view_room(node) : (struct node_room){ 0 };
        if (role == ROLE_GPUS)
            *ret = (double)room.gpus_milli / WHOLE_GPU;
        else if (role == ROLE_SLOTS)
            *ret = (double)room.cpus;
        else
            *ret = (double)room.memory_bytes / MIB;
        return node && (role != ROLE_GPUS || node->gpus);
    }
    int64_t total = node ? amount_of(&node->consumables, complex->name) : NONE;
    if (total == NONE) {
        node = NULL;
        *source = "gc";
        total = amount_of(&row->instance.cell->file.config->cluster.consumables, complex->name);
    }
    *ret = (double)MAX(total - consumed(row->usage, node, complex->name), 0);
    return total != NONE;
}

static char *read_value(const struct instance_row *row, const struct complex *complex, int decimals,
                        const char **source)
{
    double left;
    if (complex_role(complex) == ROLE_VALUE || complex_role(complex) == ROLE_EXCLUSIVE)
        return instance_value(&row->instance, complex, source);
    if (!find_left(row, complex, &left, source))
        return NULL;
    if (complex->type == GE_MEMORY)
        return xstrdup(ge_format_bytes(left * MIB, 3).text);
    return xasprintf("%.*f", left == (double)(int64_t)left ? decimals : 6, left);
}

int readings_list(const struct instance_row *row, const char *names, int decimals, readings *ret,
                  struct error *err)
{
    const complex_list *complexes = &row->instance.cell->complexes;
    AUTO(strv) struct strv wanted = { 0 };
    ge_split(&wanted, names);
    VEC_EACH(name, &wanted)
        if (!complexes_find(complexes, *name))
            return fail(err, -EINVAL, "-F: unknown resource '%.80s'", *name);
    VEC_EACH(complex, complexes) {
        struct reading reading = { complex->name };
        if (!wanted.count || strv_contains(&wanted, complex->name) ||
            strv_contains(&wanted, complex->alias))
            reading.value = read_value(row, complex, decimals, &reading.source);
        if (reading.value)
            VEC_PUSH(ret, reading);
    }
    return 0;
}

int instance_offers(const struct instance_row *row, const char *resources, struct error *err)
{
    AUTO(strv) struct strv entries = { 0 };
    bool all = true;
    ge_split(&entries, resources);
    VEC_EACH(entry, &entries) {
        const struct complex *complex;
        const char *asked, *source;
        TRY(complexes_read_entry(&row->instance.cell->complexes, *entry, &complex, &asked, err));
        AUTO(free) char *there = read_value(row, complex, 0, &source);
        all = all && complex_is_met(complex, asked, there);
    }
    return all;
}
