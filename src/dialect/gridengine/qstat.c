#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "dialect/gridengine/commands.h"
#include "dialect/gridengine/details.h"
#include "dialect/gridengine/usage.h"

struct qstat {
    const struct cli_args *args;
    struct ge_cell cell;
    struct strv users, queues;
    const char *states;
    bool each_task, each_host, requests, as_xml, full;
    struct usage usage;
    struct layout layout;
    struct xml xml;
    bool has_heading;

    /* Pending jobs are printed last. One listing finds both kinds, or a job that started between
     * two listings would be in neither. */
    struct sorter pending;
    struct xml pending_xml;
    bool has_pending;
};

static void qstat_cleanup(struct qstat *self)
{
    ge_cell_cleanup(&self->cell);
    strv_cleanup(&self->users);
    strv_cleanup(&self->queues);
    sorter_cleanup(&self->pending);
    xml_cleanup(&self->pending_xml);
    usage_cleanup(&self->usage);
    layout_cleanup(&self->layout);
    xml_cleanup(&self->xml);
}

/* A `kind` of NUL is any hold by a person or by another job. */
static bool has_hold(const struct ge_job *job, char kind)
{
    if (kind == 'a')
        return str_equal(job->view.reason, "begin_time");
    if (kind == 'j' || kind == 'd')
        return ge_job_is_held(job) && !job->view.held;
    return ge_job_is_held(job) && (!kind || job->view.held);
}

static bool is_in_states(const struct ge_job *job, const char *states)
{
    if (str_equal(ge_job_state(job), "z"))
        return strchr(states, 'z');
    /* The letter after an h says which kind of hold, and means nothing by itself. */
    for (const char *at = states; *at; at++) {
        bool running = !ge_job_is_pending(job);
        if (*at == 'a' || (*at == 'p' && !running) ||
            (*at == 'r' && running && !job->view.paused) || (*at == 's' && job->view.paused))
            return true;
        if (*at != 'h')
            continue;
        char kind = at[1] && strchr("uosjda", at[1]) ? *++at : '\0';
        if (has_hold(job, kind))
            return true;
    }
    return false;
}

static bool is_in_queues(const struct qstat *self, const struct ge_job *job)
{
    const struct config *config = self->cell.file.config;
    const struct strv *names = ge_job_is_pending(job)
                                   ? &job->request.queues
                                   : &(struct strv){ (char **)&job->view.queue, 1 };
    for (size_t i = 0; self->queues.count && i < names->count; i++) {
        struct instance instance = { &self->cell,
                                     config_find(config, SECTION_QUEUE, names->items[i]) };
        for (size_t share = 0; instance.queue && share < MAX(job->view.shares.count, 1); share++) {
            struct node_view host = { job->view.shares.count ? job->view.shares.items[share].node
                                                             : NULL };
            instance.node = host.name ? &host : NULL;
            if (instance_is_among(&instance, &self->queues))
                return true;
        }
    }
    return !self->queues.count;
}

static bool is_shown(const struct qstat *self, const struct ge_job *job)
{
    return ge_any_matches(&self->users, job->view.user) && is_in_states(job, self->states) &&
           is_in_queues(self, job);
}

static void put_row(const struct qstat *self, struct buf *text, struct xml *xml,
                    const struct ge_row *row)
{
    if (self->as_xml)
        return ge_put_xml_job(xml, row, !self->full, cli_flag(self->args, "-ext"), self->requests);
    layout_put_row(text, &self->layout, row);
    if (self->requests)
        ge_put_requests(text, row->job);
}

static void show_row(struct qstat *self, const struct ge_row *row)
{
    AUTO(buf) struct buf text = { 0 };
    if (ge_job_is_pending(row->job)) {
        put_row(self, &text, &self->pending_xml, row);
        struct buf *lines = self->as_xml ? &self->pending_xml.out : &text;
        sorter_add(&self->pending, lines->data, lines->length);
        buf_truncate(lines, 0);
        self->has_pending = true;
        return;
    }
    put_row(self, &text, &self->xml, row);
    if (self->as_xml)
        xml_flush(&self->xml);
    else
        fputs(buf_text(&text), stdout);
}

static void show_job(struct qstat *self, const struct ge_job *job)
{
    if (self->each_host && job->view.shares.count) {
        VEC_EACH(share, &job->view.shares)
            show_row(self, &(struct ge_row){ job, share, job->view.indices });
    } else if (self->each_task && job->view.indices.count) {
        VEC_EACH(run, &job->view.indices)
            for (int64_t task = run->first; task <= run->last; task += run->step)
                show_row(self,
                         &(struct ge_row){ job, NULL, { &(struct run){ task, task, 1 }, 1 } });
    } else {
        show_row(self, &(struct ge_row){ job, NULL, job->view.indices });
    }
}

static void print_heading(struct qstat *self)
{
    int length = printf("job-ID  prior   name       user         %sstate submit/start at     "
                        "queue                          %s ja-task-ID \n",
                        cli_flag(self->args, "-ext") ? "project          department " : "",
                        self->each_host ? "master" : "slots");
    ge_print_rule('-', length - 2);
    self->has_heading = true;
}

/* The states of berth's that cover those of -s. */
static const char *states_to_list(const struct qstat *self)
{
    if (self->full)
        return "pending"; /* the others are listed under their hosts */
    if (strpbrk(self->states, "aph"))
        return strchr(self->states, 'z') ? "all" : "active";
    return strchr(self->states, 'z') ? "ended," GE_RUNNING_STATES : GE_RUNNING_STATES;
}

/* Prints the jobs that are not pending, and keeps the others for print_pending(). */
static int read_jobs(struct qstat *self, struct error *err)
{
    AUTO(free) char *users = cli_list(self->args, "-u");
    if (!users) {
        TRY(cell_fetch_caller(&self->cell, err));
        users = xstrdup(self->cell.user);
    }
    strv_split(&self->users, users, ", ");
    struct label since = format_label("%" PRId64, clock_wall_ms() - HOUR_S * 1000);
    AUTO(ge_reader) struct ge_reader reader =
        ge_reader_of(&self->cell, GE_FILTERS("user", strpbrk(users, "*?[") ? NULL : users, "state",
                                             states_to_list(self), "ended_since_ms", since.text));
    if (!self->requests && !self->as_xml)
        ge_reader_make_brief(&reader);
    /* It starts as deep as the element that it will be printed in. */
    xml_open(&self->pending_xml, "job_info", NULL);
    xml_open(&self->pending_xml, "job_info", NULL);
    buf_truncate(&self->pending_xml.out, 0);
    int rc;
    while ((rc = ge_reader_next(&reader, err)) > 0) {
        if (!is_shown(self, &reader.job))
            continue;
        if (!self->has_heading && !self->as_xml && !self->full)
            print_heading(self);
        show_job(self, &reader.job);
    }
    return rc;
}

static void print_pending(struct qstat *self)
{
    if (self->as_xml) {
        xml_close(&self->xml);
        xml_open(&self->xml, "job_info", NULL);
        xml_flush(&self->xml);
    }
    for (const char *lines; (lines = sorter_next(&self->pending));)
        fputs(lines, stdout);
}

static int list_jobs(struct qstat *self, struct error *err)
{
    AUTO(free) char *columns =
        xasprintf("{number} {priority} {name} {user} %s{state} {time} {queue} {%s} {tasks}",
                  cli_flag(self->args, "-ext") ? "{project} {department} " : "",
                  self->each_host ? "role" : "slots");
    ge_layout(&self->layout, ge_job_fields, columns);
    xml_open(&self->xml, "queue_info", NULL);
    TRY(read_jobs(self, err));
    print_pending(self);
    return 0;
}

static void print_indented(const char *text)
{
    putchar('\t');
    cli_say("%s", text);
}

static int show_instance(struct qstat *self, const struct instance_row *row,
                         const struct layout *layout, struct error *err)
{
    const struct instance *instance = &row->instance;
    const char *resources = cli_text(self->args, "-F");
    const char *why = strchr(instance_state(instance).text, 'E')
                          ? "a prolog failed there; qmod -cq clears this"
                          : NULL;
    why = instance->node->reason ?: why;
    AUTO(readings) readings values = { 0 };
    if (resources)
        TRY(readings_list(row, resources, 0, &values, err));
    if (self->as_xml) {
        xml_open(&self->xml, "Queue-List", NULL);
        ge_put_xml_fields(&self->xml, ge_instance_fields,
                          "name type used reserved total load_avg arch state", row);
    } else {
        ge_print_rule('-', 81);
        ge_print_row(layout, row);
    }
    if (why && cli_text(self->args, "-explain") && !self->as_xml)
        print_indented(why);
    VEC_EACH(value, &values) {
        AUTO(free) char *line = xasprintf("%s:%s=%s", value->source, value->name, value->value);
        if (self->as_xml)
            xml_put(&self->xml, "resource",
                    XML_ATTRIBUTES("name", value->name, "type", value->source), value->value);
        else
            print_indented(line);
    }
    struct row_span held = usage_on(&self->usage, instance->node);
    VEC_EACH(each, &held)
        if (str_equal(each->job->view.queue, instance->queue->section.name) &&
            is_shown(self, each->job))
            show_row(self, each);
    if (self->as_xml)
        xml_close(&self->xml);
    return 0;
}

static bool is_listed(const struct qstat *self, const struct instance_row *row)
{
    const char *states = cli_text(self->args, "-qs");
    return instance_exists(&row->instance) && instance_is_among(&row->instance, &self->queues) &&
           (!states || strpbrk(instance_state(&row->instance).text, states)) &&
           (!cli_flag(self->args, "-ne") || instance_slots_used(row));
}

static int list_instances(struct qstat *self, struct error *err)
{
    AUTO(layout) struct layout layout = { 0 };
    ge_layout(&layout, ge_instance_fields, "{name} {type} {slots} {load_avg} {arch} {state}");
    ge_layout(&self->layout, ge_job_fields,
              "{number} {priority} {name} {user} {state} {time} {slots} {tasks}");
    TRY(read_jobs(self, err));
    if (self->as_xml)
        xml_open(&self->xml, "queue_info", NULL);
    else
        puts("queuename                      qtype resv/used/tot. load_avg arch          states");
    VEC_EACH(queue, &self->cell.queues) {
        VEC_EACH(node, &self->cell.nodes) {
            struct instance_row row = { { &self->cell, *queue, node }, &self->usage };
            if (is_listed(self, &row))
                TRY(show_instance(self, &row, &layout, err));
        }
    }
    if (self->has_pending && !self->as_xml) {
        putchar('\n');
        ge_print_rule('#', 76);
        puts(" - PENDING JOBS - PENDING JOBS - PENDING JOBS - PENDING JOBS - PENDING JOBS");
        ge_print_rule('#', 76);
    }
    print_pending(self);
    return 0;
}

/* qstat -g c */
struct queue_total {
    const char *name;
    int64_t cpus, load_milli, used, free, total, closed;
};

#define ROW struct queue_total
TEXT_FIELD(name, row->name)
TEXT_FIELD(load, row->cpus
                     ? format_label("%.2f", (double)row->load_milli / 1000 / (double)row->cpus).text
                     : "-NA-")
NUMBER_FIELD(used, row->used)
NUMBER_FIELD(free, row->free)
NUMBER_FIELD(total, row->total)
NUMBER_FIELD(closed, row->closed)

static const struct field total_fields[] = {
    { "name", 0, "name", put_name, .width = -30 },
    { "load", 0, "load", put_load, .width = 7 },
    { "used", 0, "used", put_used, .width = 6 },
    { "reserved", 0, "resv", .data = "0", .width = 6 },
    { "free", 0, "available", put_free, .width = 6 },
    { "total", 0, "total", put_total, .width = 6 },
    { "alarmed", 0, "temp_disabled", .data = "0", .width = 6 },
    { "closed", 0, "manual_intervention", put_closed, .width = 6 },
    { 0 },
};

static struct queue_total sum_up(const struct qstat *self, const struct queue_config *queue)
{
    struct queue_total sum = { queue->section.name };
    VEC_EACH(node, &self->cell.nodes) {
        struct instance_row row = { { &self->cell, queue, node }, &self->usage };
        if (!is_listed(self, &row))
            continue;
        int64_t slots = instance_slots(&row.instance), used = instance_slots_used(&row);
        bool closed = instance_state(&row.instance).text[0];
        sum.cpus += node->cpus;
        sum.load_milli += node_view_readings(node).load_5m_milli;
        sum.used += used;
        sum.total += slots;
        sum.free += closed ? 0 : MAX(slots - used, 0);
        sum.closed += closed ? slots : 0;
    }
    return sum;
}

static void list_totals(struct qstat *self)
{
    AUTO(strv) struct strv names = { 0 };
    ge_layout(&self->layout, total_fields,
              "{name} {load} {used} {reserved} {free} {total} {alarmed} {closed} ");
    if (!self->as_xml) {
        puts("CLUSTER QUEUE                   CQLOAD   USED    RES  AVAIL  TOTAL aoACDS  cdsuE  ");
        ge_print_rule('-', 80);
    }
    VEC_EACH(queue, &self->cell.queues)
        if (instance_is_among(&(struct instance){ &self->cell, *queue }, &self->queues))
            strv_add(&names, (*queue)->section.name);
    strv_sort_natural(&names);
    VEC_EACH(name, &names) {
        struct queue_total sum =
            sum_up(self, config_find(self->cell.file.config, SECTION_QUEUE, *name));
        if (!self->as_xml) {
            ge_print_row(&self->layout, &sum);
            continue;
        }
        xml_open(&self->xml, "cluster_queue_summary", NULL);
        ge_put_xml_fields(&self->xml, total_fields,
                          "name load used reserved free total alarmed closed", &sum);
        xml_close(&self->xml);
    }
}

static bool takes_parallel(const struct ge_cell *cell, const struct queue_config *queue,
                           const struct strv *patterns)
{
    AUTO(vec) parallel_list all = { 0 };
    cell_list_parallel(cell, &all);
    VEC_EACH(pe, &all)
        if (ge_any_matches(patterns, (*pe)->section.name) &&
            (!queue->parallel.count || strv_contains(&queue->parallel, (*pe)->section.name)))
            return true;
    return !patterns->count;
}

static bool is_queue_wanted(const struct qstat *self, const struct queue_config *queue)
{
    AUTO(free) char *named_pes = cli_list(self->args, "-pe"), *named = cli_list(self->args, "-U");
    AUTO(strv) struct strv pes = { 0 }, users = { 0 };
    ge_split(&pes, named_pes);
    ge_split(&users, named);
    bool admits = !users.count;
    VEC_EACH(user, &users)
        admits = admits || config_queue_admits(queue, *user);
    return admits && takes_parallel(&self->cell, queue, &pes);
}

/* -l, -pe and -U come down to a list of queues on hosts, in place of that of -q. */
static int narrow_queues(struct qstat *self, const char *resources, struct error *err)
{
    AUTO(strv) struct strv named = self->queues;
    self->queues = (struct strv){ 0 };
    /* This matches no queue, whereas an empty list would match them all. */
    strv_add(&self->queues, "!*");
    VEC_EACH(queue, &self->cell.queues) {
        AUTO(buf) struct buf hosts = { 0 };
        VEC_EACH(node, &self->cell.nodes) {
            struct instance_row row = { { &self->cell, *queue, node }, &self->usage };
            int offered = instance_offers(&row, resources, err);
            TRY(offered);
            if (offered && instance_exists(&row.instance) &&
                instance_is_among(&row.instance, &named))
                buf_printf(&hosts, "%s%s", hosts.length ? "|" : "", node->name);
        }
        if (hosts.length && is_queue_wanted(self, *queue))
            strv_adopt(&self->queues, xasprintf("%s@%s", (*queue)->section.name, hosts.data));
    }
    return 0;
}

static int list(const struct cli_args *args, struct error *err)
{
    AUTO(free) char *groups = cli_list(args, "-g"), *queues = cli_list(args, "-q"),
                    *resources = cli_list(args, "-l");
    AUTO(qstat) struct qstat self = { args,
                                      CELL_CLOSED,
                                      .states = cli_text(args, "-s") ?: "a",
                                      .each_task = groups && strchr(groups, 'd'),
                                      .each_host =
                                          cli_flag(args, "-t") || (groups && strchr(groups, 't')),
                                      .requests = cli_flag(args, "-r"),
                                      .as_xml = cli_flag(args, "-xml") };
    bool totals = groups && strchr(groups, 'c');
    self.full = cli_flag(args, "-f") || cli_text(args, "-F") || cli_text(args, "-explain");
    TRY(cli_apply(args, NULL, err));
    if (groups && groups[strspn(groups, "cdt,")])
        return fail(err, -EINVAL, "-g: '%.80s' is not c, d or t", groups);
    if (self.states[strspn(self.states, "aprszhuojd")])
        return fail(err, -EINVAL, "-s: '%.80s' is not made of the letters p, r, s, z, h and a",
                    self.states);
    ge_split(&self.queues, queues);
    bool narrows = resources || cli_text(args, "-pe") || cli_text(args, "-U");
    bool needs_usage = totals || self.full || narrows;
    if (needs_usage || queues)
        TRY(cell_open(&self.cell, err));
    else
        TRY(api_discover(&self.cell.api, err));
    if (cli_text(args, "-j"))
        return details_print(&self.cell, cli_text(args, "-j"), self.as_xml, err);
    TRY(cell_check_queues(&self.cell, &self.queues, err));
    if (needs_usage)
        TRY(usage_fetch(&self.usage, &self.cell, err));
    if (narrows)
        TRY(narrow_queues(&self, resources, err));
    xml_open(&self.xml, "job_info", NULL);
    if (totals)
        list_totals(&self);
    else if (self.full)
        TRY(list_instances(&self, err));
    else
        TRY(list_jobs(&self, err));
    if (self.as_xml)
        xml_print(&self.xml);
    return 0;
}

static int read_default_words(const char *path, struct strv *words, struct error *err)
{
    AUTO(buf) struct buf text = { 0 };
    if (!file_exists(path))
        return 0;
    TRY(file_read_text(path, 64 * KIB, &text, err));
    for (char *rest = text.data, *line; (line = text_next_line(&rest));)
        if (text_split_words(line, words, err) < 0)
            return fail_wrap(err, -EINVAL, "%s", path);
    return 0;
}

/* Adds the options of a file of defaults, less those that `args` has. They borrow from `words`. */
static int add_defaults(struct cli_args *args, const char *path, struct strv *words,
                        struct error *err)
{
    AUTO(cli_args) struct cli_args defaults = { .command = args->command };
    TRY(read_default_words(path, words, err));
    if (words->count && cli_parse(&defaults, words->items, err) < 0)
        return fail_wrap(err, -EINVAL, "%s", path);
    VEC_EACH(value, &defaults.values)
        if (!cli_text(args, value->option->name))
            VEC_PUSH(&args->values, *value);
    return 0;
}

static int run(const struct cli_args *typed, struct error *err)
{
    AUTO(cli_args) struct cli_args args = { .command = typed->command };
    AUTO(strv) struct strv own_words = { 0 }, site_words = { 0 };
    AUTO(free) char *own = path_join(getenv("HOME") ?: "/", ".sge_qstat"),
                    *site = xasprintf("%s/%s/common/sge_qstat", getenv("SGE_ROOT") ?: "",
                                      getenv("SGE_CELL") ?: "default");
    VEC_EACH(value, &typed->values)
        VEC_PUSH(&args.values, *value);
    TRY(add_defaults(&args, own, &own_words, err));
    TRY(add_defaults(&args, site, &site_words, err));
    return list(&args, err);
}

#define NO_TICKETS CLI_IGNORE("berth has no tickets or urgencies; `berth why` explains a wait")

static const struct cli_option options[] = {
    { "-u", 0, "USERS", "Their jobs, in place of yours; '*' is everyone" },
    { "-s", 0, "STATES", "Any of p (pending), r, s, h (held) and z (ended within the hour)" },
    { "-q", 0, "QUEUES", "Only these queues" },
    { "-l", 0, "NAME=VALUE,...", "Only queues that have this much free" },
    { "-j", 0, "[JOBS]", "All about these jobs, by number or name" },
    { "-r", 0, NULL, "Add what each job asked for" },
    { "-ext", 0, NULL, "Add each job's project" },
    { "-f", 0, NULL, "List each queue on each host, with its jobs" },
    { "-F", 0, "[RESOURCES]", "The same, with its resources" },
    { "-explain", 0, "LETTERS", "The same, with why it is closed" },
    { "-qs", 0, "LETTERS", "Only queues in any of the states a, d, u and E" },
    { "-ne", 0, NULL, "Only queues that have jobs" },
    { "-g", 0, "c|d|t", "A line for each queue, each task, or each host of a job" },
    { "-t", 0, NULL, "The same as -g t" },
    { "-pe", 0, "NAMES", "Only queues that take any of these parallel environments" },
    { "-U", 0, "USERS", "Only queues that any of these may use" },
    { "-xml", 0, NULL, "Print XML" },
    { "-ncb", CLI_ACCEPT("no core binding is shown") },
    { "-pri", NO_TICKETS },
    { "-urg", NO_TICKETS },
    { 0 },
};

const struct command qstat_command = {
    .name = "qstat",
    .summary = "List jobs and queues as Grid Engine does",
    .examples = "qstat -u '*'\nqstat -j 12\nqstat -F gpu",
    .options = { options },
    GE_COMMAND,
    .run = run,
};
