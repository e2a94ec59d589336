/* The options that say how many nodes a job gets, and which. */
#include <inttypes.h>

#include "base/hostlist.h"
#include "base/text.h"
#include "dialect/slurm/options.h"
#include "dialect/slurm/values.h"
#include "model/constraint.h"

/* "4", "2k". No job has fewer than one node. */
static int set_node_count(struct draft *draft, const char *member, const char *text,
                          struct error *err)
{
    const char *rest = text;
    int64_t count;
    if (!scan_digits(&rest, &count) || count > INT32_MAX || (*rest && !str_equal_nocase(rest, "k")))
        return draft_set(draft, member, text, err);
    return draft_set_number(draft, member, MAX(count * (*rest ? 1024 : 1), 1), err);
}

/* Of sizes such as "2,3,8" or "2-8:2", the job takes those up to the first gap. */
static int set_node_sizes(struct draft *draft, const char *text, struct error *err)
{
    AUTO(ranges) struct ranges sizes = { 0 };
    TRY(ranges_parse(text, &sizes, err));
    int64_t least = MAX(ranges_at(&sizes, 0), 1), most = least;
    while (most < MAX_CPUS && ranges_contain(&sizes, most + 1))
        most++;
    TRY(draft_set_number(draft, "nodes", least, err));
    return most > least ? draft_set_number(draft, "max_nodes", most, err) : 0;
}

CLI_SETTER(slurm_set_nodes)
{
    TRY(draft_set(target, "max_nodes", NULL, err));
    if (strpbrk(value, ",:"))
        return set_node_sizes(target, value, err);
    const char *dash = strchr(value, '-');
    AUTO(free) char *least = xstrndup(value, strcspn(value, "-"));
    TRY(set_node_count(target, "nodes", least, err));
    return dash ? set_node_count(target, "max_nodes", dash + 1, err) : 0;
}

/* berth holds every node of a job to one condition. So a count, as in a*2, applies to them all, and
 * of [a|b], where all nodes must agree, a job of several nodes takes the first. */
static char *flatten_constraint(const char *text, bool on_one_node)
{
    struct buf out = { 0 };
    int depth = 0;
    bool in_brackets = false, skips = false;
    for (const char *at = text; *at; at++) {
        depth = *at == '[' ? 0 : depth + (*at == '(') - (*at == ')');
        in_brackets = *at == '[' || (in_brackets && *at != ']');
        skips = in_brackets && (skips || (*at == '|' && !depth && !on_one_node));
        if (*at == '*')
            at += strspn(at + 1, "0123456789");
        else if (!skips)
            buf_putc(&out, *at == '[' ? '(' : *at == ']' ? ')' : *at);
    }
    return buf_take(&out);
}

static int set_condition(struct draft *draft, const char *text, bool on_one_node, struct error *err)
{
    AUTO(free) char *flat = flatten_constraint(text, on_one_node);
    AUTO(buf) struct buf expression = { 0 };
    TRY(constraint_translate(flat, &expression, err));
    TRY(draft_set(draft, "require", expression.data, err));
    TRY(draft_set(draft, "features", NULL, err));
    if (!expression.length)
        strv_split(&draft->request.features, flat, "&,");
    return 0;
}

CLI_SETTER(slurm_set_constraint)
{
    struct slurm_request *slurm = target;
    if (strchr(value, '*') != strrchr(value, '*')) {
        error_set(err, "berth cannot give a job nodes of several kinds");
        return fail_hint(err, -ENOTSUP, "name them with --nodelist, or submit a job for each kind");
    }
    TRY(set_condition(&slurm->draft, value, false, err));
    json_object_del(slurm->typed, "constraint");
    bool is_plain = !slurm->draft.request.require && !strchr(value, '*');
    return is_plain ? 0 : slurm_keep(option, target, value, err);
}

CLI_SETTER(slurm_set_prefer)
{
    AUTO(free) char *flat = flatten_constraint(value, true), *enclosed = xasprintf("(%s)", flat);
    AUTO(buf) struct buf expression = { 0 };
    if (*flat)
        TRY(constraint_translate(enclosed, &expression, err));
    TRY(draft_set(target, "rank", expression.data, err));
    return slurm_keep(option, target, value, err);
}

/* A value with a slash, or any for --nodefile, names a file. */
CLI_SETTER(slurm_set_node_list)
{
    if (!strchr(value, '/') && option->letter != 'F')
        return draft_set(target, option->data, *value ? value : NULL, err);
    AUTO(buf) struct buf text = { 0 }, list = { 0 };
    TRY(slurm_read_file(target, value, -1, &text, err));
    int rc = text_clean(&text, err);
    if (rc < 0)
        return fail_wrap(err, rc, "%s", value);
    for (char *rest = text.data, *line; rest && (line = text_next_line(&rest));) {
        line[strcspn(line, "#")] = '\0';
        buf_printf(&list, " %s", line);
    }
    AUTO(strv) struct strv names = { 0 };
    TRY(hostlist_expand(buf_text(&list), &names, err));
    if (!names.count)
        return fail(err, -EINVAL, "%s names no node", value);
    buf_truncate(&list, 0);
    slurm_put_hosts(&list, &names);
    return draft_set(target, option->data, list.data, err);
}

/* `data` lists what the parts of the value count: s for sockets, c for cores, t for threads. */
CLI_SETTER(slurm_set_topology)
{
    struct slurm_request *slurm = target;
    AUTO(strv) struct strv parts = { 0 };
    strv_split(&parts, value, ":");
    if (!parts.count || parts.count > strlen(option->data))
        return fail(err, -EINVAL, "'%.80s' is not %s", value, option->arg);
    for (size_t i = 0; i < parts.count; i++) {
        char kind = option->data[i];
        int64_t count = 0;
        /* Of a range, only the least counts. */
        parts.items[i][strcspn(parts.items[i] + 1, "-") + 1] = '\0';
        if (!str_equal(parts.items[i], "*"))
            TRY(parse_int(parts.items[i], 1, MAX_CPUS, &count, err));
        if (kind == 's')
            slurm->sockets = count;
        else if (kind == 'c')
            slurm->cores_per_socket = count;
        else if (count)
            TRY(draft_set_number(target, "threads_per_core", count, err));
    }
    slurm->counts_threads = slurm->counts_threads || parts.count == 3 || *option->data == 't';
    if (option->letter)
        slurm_set_setting(slurm, option->name, value);
    return 0;
}

PRINTF(3, 4) static int require_too(struct draft *draft, struct error *err, const char *format, ...)
{
    AUTO(buf) struct buf both = { 0 };
    if (draft->request.require)
        buf_printf(&both, "(%s) && ", draft->request.require);
    va_list args;
    va_start(args, format);
    buf_vprintf(&both, format, args);
    va_end(args);
    return draft_set(draft, "require", both.data, err);
}

int slurm_count_threads(struct slurm_request *slurm, struct error *err)
{
    const struct request *request = &slurm->draft.request;
    int64_t threads = slurm->counts_threads ? request->threads_per_core ?: 1 : 1;
    int64_t per_node = (slurm->sockets ?: 1) * (slurm->cores_per_socket ?: 1) * threads;
    bool has_nodes = request->nodes || slurm_setting(slurm, "extra-node-info");
    if (per_node == 1 || !has_nodes || request->max_nodes > request->nodes || request->processes ||
        request->processes_per_node)
        return 0;
    return draft_set_number(&slurm->draft, "processes",
                            MIN(per_node, INT32_MAX) * (request->nodes ?: 1), err);
}

/* A job that is too small for all the nodes of --nodelist gets some of them. */
static int choose_from_list(struct slurm_request *slurm, struct error *err)
{
    struct request *request = &slurm->draft.request;
    int64_t listed =
        request_min_nodes(&(struct request){ .required_nodes = request->required_nodes });
    int64_t most = MAX(request->nodes, request->max_nodes) ?: request->processes;
    if (!most || listed <= most)
        return 0;
    AUTO(strv) struct strv names = { 0 };
    AUTO(buf) struct buf list = { 0 };
    TRY(hostlist_expand(request->required_nodes, &names, err));
    strv_join(&list, &names, "\",\"");
    int rc = require_too(&slurm->draft, err, "member(TARGET.Name, {\"%s\"})", list.data);
    if (rc < 0)
        return fail_hint(err, rc, "--nodelist has too many nodes to choose from; use --exclude");
    request->nodes = request->nodes ?: most;
    TRY(slurm_keep(&(struct cli_option){ "nodelist" }, slurm, request->required_nodes, err));
    return draft_set(&slurm->draft, "required_nodes", NULL, err);
}

static int settle_constraint(struct slurm_request *slurm, struct error *err)
{
    const struct request *request = &slurm->draft.request;
    const char *typed = json_get_string(slurm->typed, "constraint");
    if (!typed || !strpbrk(typed, "[*"))
        return 0;
    int64_t most = MAX(request->nodes, request->max_nodes)
                       ?: MAX(request_min_processes(request), request->total_gpus);
    if (most == 1)
        return set_condition(&slurm->draft, typed, true, err);
    AUTO(free) char *flat = flatten_constraint(typed, false);
    slurm_warn(slurm, "--constraint is taken as %s: berth holds all of a job's nodes to one", flat);
    return 0;
}

int slurm_settle_nodes(struct slurm_request *slurm, struct error *err)
{
    struct draft *draft = &slurm->draft;
    TRY(settle_constraint(slurm, err));
    TRY(choose_from_list(slurm, err));
    if (slurm->sockets > 1)
        TRY(require_too(draft, err, "TARGET.Sockets >= %" PRId64, slurm->sockets));
    if (slurm->cores_per_socket > 1)
        TRY(require_too(draft, err, "TARGET.CoresPerSocket >= %" PRId64, slurm->cores_per_socket));
    return 0;
}
