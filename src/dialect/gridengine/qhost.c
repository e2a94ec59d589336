#include <inttypes.h>
#include <stdio.h>

#include "dialect/gridengine/commands.h"
#include "dialect/gridengine/usage.h"

struct qhost {
    const struct cli_args *args;
    struct strv users;
    struct layout hosts, queues, jobs;
    struct xml xml;
    bool as_xml;
};

static void qhost_cleanup(struct qhost *self)
{
    strv_cleanup(&self->users);
    layout_cleanup(&self->hosts);
    layout_cleanup(&self->queues);
    layout_cleanup(&self->jobs);
    xml_cleanup(&self->xml);
}

/* One element for each pair of a field and the name that it has here. `owner` is an attribute and
 * its value that each carries too, or NULL. */
static void put_values(struct xml *xml, const char *element, const char *const *owner,
                       const struct field *fields, const char *pairs, const void *row)
{
    AUTO(strv) struct strv list = { 0 };
    strv_split(&list, pairs, " ");
    VEC_EACH(pair, &list) {
        const char *name;
        AUTO(free) char *field = ge_entry_name(*pair, &name);
        AUTO(buf) struct buf value = { 0 };
        field_put(&value, field_named(fields, field), row);
        xml_put(
            xml, element,
            XML_ATTRIBUTES("name", name ?: field, owner ? owner[0] : NULL, owner ? owner[1] : NULL),
            value.data);
    }
}

static void show_queue(struct qhost *self, const struct instance_row *row)
{
    const char *name = row->instance.queue->section.name;
    if (!self->as_xml)
        return ge_print_row(&self->queues, row);
    xml_open(&self->xml, "queue", XML_ATTRIBUTES("name", name));
    put_values(
        &self->xml, "queuevalue", XML_ATTRIBUTES("qname", name), ge_instance_fields,
        "type=qtype_string used=slots_used total=slots reserved=slots_resv state=state_string",
        row);
    xml_close(&self->xml);
}

static void show_job(struct qhost *self, const struct ge_row *row)
{
    struct label number = format_label("%" PRId64, row->job->number);
    if (!self->as_xml)
        return ge_print_row(&self->jobs, row);
    const char *const *owner = XML_ATTRIBUTES("jobid", number.text);
    xml_open(&self->xml, "job", XML_ATTRIBUTES("name", number.text));
    put_values(
        &self->xml, "jobvalue", owner, ge_job_fields,
        "priority queue=qinstance_name name=job_name user=job_owner state=job_state role=pe_master",
        row);
    xml_put(&self->xml, "jobvalue", XML_ATTRIBUTES("name", "start_time", owner[0], owner[1]),
            format_label("%" PRId64, row->job->view.started_ms / 1000).text);
    xml_close(&self->xml);
}

static int show_resources(struct qhost *self, const struct instance_row *row, struct error *err)
{
    const char *names = cli_text(self->args, "-F");
    AUTO(readings) readings values = { 0 };
    TRY(readings_list(row, names, 6, &values, err));
    VEC_EACH(value, &values) {
        bool is_labelled = *names && value == values.items;
        const char *margin = is_labelled ? "    Host Resource(s):      " : "   ";
        if (self->as_xml)
            xml_put(&self->xml, "resourcevalue",
                    XML_ATTRIBUTES("name", value->name, "dominance", value->source), value->value);
        else
            cli_say("%s%s:%s=%s", margin, value->source, value->name, value->value);
    }
    return 0;
}

static int show_host(struct qhost *self, const struct usage *usage, const struct node_view *node,
                     struct error *err)
{
    struct instance_row row = { { usage->cell, NULL, node }, usage };
    AUTO(free) char *wanted = cli_list(self->args, "-l");
    int offered = instance_offers(&row, wanted, err);
    if (offered <= 0)
        return offered;
    if (self->as_xml) {
        xml_open(&self->xml, "host", XML_ATTRIBUTES("name", node ? node->name : "global"));
        put_values(&self->xml, "hostvalue", NULL, ge_instance_fields,
                   "arch_string num_proc m_socket m_core m_thread load_avg mem_total mem_used "
                   "swap_total swap_used",
                   &row);
    } else {
        ge_print_row(&self->hosts, &row);
    }
    if (cli_text(self->args, "-F"))
        TRY(show_resources(self, &row, err));
    VEC_EACH(queue, &usage->cell->queues) {
        row.instance.queue = *queue;
        if (node && cli_flag(self->args, "-q") && instance_exists(&row.instance))
            show_queue(self, &row);
    }
    struct row_span held = usage_on(usage, node);
    VEC_EACH(each, &held)
        if (node && (cli_flag(self->args, "-j") || self->users.count) &&
            ge_any_matches(&self->users, each->job->view.user))
            show_job(self, each);
    if (self->as_xml)
        xml_close(&self->xml);
    return 0;
}

static int run(const struct cli_args *args, struct error *err)
{
    AUTO(qhost) struct qhost self = { args, .as_xml = cli_flag(args, "-xml") };
    AUTO(ge_cell) struct ge_cell cell = CELL_CLOSED;
    AUTO(usage) struct usage usage = { 0 };
    AUTO(strv) struct strv hosts = { 0 };
    AUTO(free) char *named = cli_list(args, "-h"), *users = cli_list(args, "-u");
    TRY(cli_apply(args, NULL, err));
    TRY(cell_open(&cell, err));
    TRY(usage_fetch(&usage, &cell, err));
    ge_split(&self.users, users);
    ge_split(&hosts, named);
    VEC_EACH(host, &hosts) {
        const struct node_view *node = cell_node(&cell, *host);
        if (!node && !str_equal(*host, "global"))
            return fail(err, -ENOENT, "there is no host '%.80s'", *host);
        str_set(host, node ? node->name : *host);
    }
    bool is_short = cli_flag(args, "-ncb");
    AUTO(free) char *columns = xasprintf(
        "{host} {arch_string} {num_proc} %s{load} {mem_total} {mem_used} {swap_total} {swap_used}",
        is_short ? "" : "{m_socket} {m_core} {m_thread} ");
    ge_layout(&self.hosts, ge_instance_fields, columns);
    ge_layout(&self.queues, ge_instance_fields, "   {queue} {type} {slots} {state}");
    ge_layout(&self.jobs, ge_job_fields,
              "   {number} {priority} {name} {user} {state} {time} {queue} {role} {tasks}");
    xml_open(&self.xml, "qhost", NULL);
    if (!self.as_xml) {
        int length = printf(
            "HOSTNAME                ARCH         NCPU %s LOAD  MEMTOT  MEMUSE  SWAPTO  SWAPUS\n",
            is_short ? "" : "NSOC NCOR NTHR ");
        ge_print_rule('-', length - 1);
    }
    TRY(show_host(&self, &usage, NULL, err));
    VEC_EACH(node, &cell.nodes)
        if (!hosts.count || strv_contains(&hosts, node->name))
            TRY(show_host(&self, &usage, node, err));
    if (self.as_xml)
        xml_print(&self.xml);
    return 0;
}

static const struct cli_option options[] = {
    { "-h", 0, "HOSTS", "Only these" },
    { "-F", 0, "[RESOURCES]", "Add what each has left of its resources" },
    { "-q", 0, NULL, "Add its queues" },
    { "-j", 0, NULL, "Add its jobs" },
    { "-u", 0, "USERS", "Add the jobs of these users" },
    { "-xml", 0, NULL, "Print XML" },
    { "-ncb", 0, NULL, "Leave out the columns for sockets, cores and threads" },
    { "-l", 0, "NAME=VALUE,...", "Only hosts that have this much free" },
    { 0 },
};

const struct command qhost_command = {
    .name = "qhost",
    .summary = "List hosts as Grid Engine does",
    .details = "LOAD and MEMUSE are those of the whole machine.",
    .examples = "qhost -F gpu\nqhost -q -j -h n1",
    .options = { options },
    GE_COMMAND,
    .run = run,
};
