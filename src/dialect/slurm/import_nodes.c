/* The [node] and [queue] sections, from slurm.conf and gres.conf. */
#include <inttypes.h>

#include "base/hostlist.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/import.h"
#include "dialect/slurm/values.h"
#include "model/gres.h"

#define BY_GROUP "a queue lists who may use it, in `groups`, `users`, `accounts` and `qos`"

static const struct rule node_rules[] = {
    { "Feature*", AS_TEXT, "features" },
    { "MemSpecLimit", AS_MEGABYTES, "reserved_memory", "0" },
    { "RealMemory", AS_MEGABYTES, "memory" },
    { "Weight", AS_COUNT, "weight" },
    { "State", LOST, "drain the node once it has joined", "UNKNOWN,IDLE,UP" },
    { "NodeHostname", LOST, "a node takes its host's name, unless it joins with --name" },
    { "TmpDisk", AS_MEGABYTES, "disk", "0" },
    { "NodeName", HANDLED },
    { "Gres", HANDLED },
    { "CPUs", HANDLED },
    { "Procs", HANDLED },
    { "Boards", HANDLED },
    { "Sockets*", HANDLED },
    { "CoresPerSocket", HANDLED },
    { "ThreadsPerCore", HANDLED },
    { "NodeAddr", NEEDLESS },
    { "BcastAddr", NEEDLESS },
    { "Port", NEEDLESS },
    { 0 },
};

const struct rule partition_rules[] = {
    { "AllowGroups", AS_TEXT, "groups", "ALL" },
    JOB_DEFAULT_RULES,
    { "DefaultTime", AS_TIME, "default_time", "NONE" },
    { "MaxCPUsPerNode", AS_LIMIT, "max_cpus_per_node" },
    { "MaxNodes", AS_LIMIT, "max_nodes" },
    { "MaxTime", AS_TIME_LIMIT, "max_time" },
    { "AllowAccounts", OF_ACCOUNTING, NULL, "ALL" },
    { "AllowQos", OF_ACCOUNTING, NULL, "ALL" },
    { "Priority", OF_ACCOUNTING },
    { "PriorityTier", OF_ACCOUNTING },
    { "QOS", OF_ACCOUNTING },
    { "PreemptMode", OF_ACCOUNTING },
    { "Allow*", LOST, BY_GROUP, "ALL" },
    { "Deny*", LOST, BY_GROUP },
    { "RootOnly", LOST, BY_GROUP, "NO" },
    { "AllocNodes", LOST, BY_GROUP, "ALL" },
    { "Hidden", LOST, "every queue is listed", "NO" },
    { "MinNodes", LOST, "a submit hook can do that", "0,1" },
    { "OverSubscribe", LOST, "berth gives a CPU to one job, and whole nodes for --exclusive",
      "NO" },
    { "Shared", LOST, "berth gives a CPU to one job, and whole nodes for --exclusive", "NO" },
    { "PriorityJobFactor", LOST, "a queue's `priority` is strict, as PriorityTier is", "1" },
    { "State", LOST, "the queue takes jobs and runs them", "UP" },
    { "PartitionName", HANDLED },
    { "Nodes", HANDLED },
    { "Default", HANDLED },
    { 0 },
};

static const struct rule gres_rules[] = {
    { "NodeName", HANDLED },       { "Name", HANDLED },        { "Type", HANDLED },
    { "Count", HANDLED },          { "AutoDetect", NEEDLESS }, { "File", NEEDLESS },
    { "MultipleFiles", NEEDLESS }, { "Flags", NEEDLESS },      { "Cores", NEEDLESS },
    { "CPUs", NEEDLESS },          { "Links", NEEDLESS },      { 0 },
};

/* The settings of a line, after those of the DEFAULT lines before it. It borrows them. */
static setting_list with_defaults(setting_list *defaults, const setting_list *line)
{
    setting_list all = { 0 };
    bool is_default = str_equal_nocase(line->items[0].value, "DEFAULT");
    VEC_EACH(setting, defaults)
        if (!settings_find(line, setting->key))
            VEC_PUSH(&all, *setting);
    VEC_EACH(setting, line)
        VEC_PUSH(&all, *setting);
    if (!is_default)
        return all;
    free(defaults->items);
    *defaults = all;
    return (setting_list){ 0 };
}

static int expand(const struct setting *setting, struct strv *names, struct error *err)
{
    int rc = hostlist_expand(setting->value, names, err);
    return rc < 0 ? fail_wrap(err, rc, "%s: %s", setting->place, setting->key) : 0;
}

/* `product` is that of the sockets, cores and threads. A site may count only the cores as CPUs. */
static int put_topology(struct import *self, const setting_list *node, int64_t cpus,
                        int64_t product, struct error *err)
{
    int64_t boards = 0, per_board = 0, sockets = 0, threads = 0;
    TRY(import_number(settings_find(node, "Boards"), &boards, err));
    TRY(import_number(settings_find(node, "SocketsPerBoard"), &per_board, err));
    TRY(import_number(settings_find(node, "Sockets"), &sockets, err));
    TRY(import_number(settings_find(node, "ThreadsPerCore"), &threads, err));
    sockets = sockets ?: MIN(boards ?: 1, MAX_CPUS) * per_board;
    if (threads > 1 && (cpus < product || cpus % threads))
        threads = 1;
    if (sockets && sockets <= cpus && cpus % (sockets * (threads ?: 1)) == 0)
        import_put(self, "sockets", "%" PRId64, sockets);
    if (threads)
        import_put(self, "threads_per_core", "%" PRId64, threads);
    return 0;
}

static int put_cpus(struct import *self, const setting_list *node, struct error *err)
{
    static const char *const factors[] = { "Boards", "SocketsPerBoard", "Sockets", "CoresPerSocket",
                                           "ThreadsPerCore" };
    int64_t cpus = 0, product = 0;
    TRY(import_number(settings_find(node, "CPUs") ?: settings_find(node, "Procs"), &cpus, err));
    for (size_t i = settings_find(node, "Sockets") ? 2 : 0; i < COUNT_OF(factors); i++) {
        int64_t factor = 0;
        TRY(import_number(settings_find(node, factors[i]), &factor, err));
        product = factor ? MIN((product ?: 1) * factor, INT32_MAX) : product;
    }
    if (cpus || product)
        import_put(self, "cpus", "%" PRId64, cpus ?: product);
    return put_topology(self, node, cpus ?: product, product, err);
}

/* The types that gres.conf gives a node's GPUs, as "a100:2, v100:1". Returns how many have one. */
static int64_t put_types(struct buf *out, const struct import *self, const char *node)
{
    int64_t total = 0;
    /* put_nodes() has checked the names of nodes. Files that cannot be expanded count as one. */
    struct error ignored;
    VEC_EACH(line, &self->gres) {
        AUTO(strv) struct strv nodes = { 0 }, files = { 0 };
        const char *type = settings_get(line, "Type"), *file = settings_get(line, "File") ?: "";
        hostlist_expand(settings_get(line, "NodeName") ?: node, &nodes, &ignored);
        if (!type || !str_equal_nocase(settings_get(line, "Name"), "gpu") ||
            !strv_contains(&nodes, node))
            continue;
        AUTO(free) char *names = xstrdup(file);
        for (char *slash; (slash = strchr(names, '/'));)
            *slash = 'x';
        hostlist_expand(names, &files, &ignored);
        int64_t count = (int64_t)files.count ?: 1;
        /* With no Count, there is one for each file. */
        gres_parse_count(settings_get(line, "Count") ?: "", &count);
        buf_printf(out, "%s%s:%" PRId64, out->length ? ", " : "", type, count);
        total += count;
    }
    return total;
}

/* A bare count takes its types from gres.conf. A node that differs from the first there gets a
 * section of its own, which overrides this one. */
static void put_gpus(struct import *self, const char *written, int64_t untyped,
                     const struct strv *nodes)
{
    AUTO(free) char *first = NULL;
    VEC_EACH(node, nodes) {
        AUTO(buf) struct buf typed = { 0 };
        bool has_types = untyped && put_types(&typed, self, *node) == untyped;
        const char *gpus = has_types ? typed.data : written;
        if (str_equal(gpus, first))
            continue;
        if (first)
            buf_printf(&self->out, "\n[node %s]\n", *node);
        import_put(self, "gpus", "%s", gpus);
        first = first ?: xstrdup(gpus);
    }
}

/* "gpu:a100:4(S:0-1),scratch:2" */
static int put_resources(struct import *self, const struct setting *gres, const struct strv *nodes,
                         struct error *err)
{
    AUTO(buf) struct buf plain = { 0 }, gpus = { 0 }, others = { 0 };
    AUTO(strv) struct strv entries = { 0 };
    for (const char *at = gres->value; *at; at++) {
        const char *close = *at == '(' ? strchr(at, ')') : NULL;
        if (close)
            at = close;
        else
            buf_putc(&plain, *at);
    }
    strv_split(&entries, buf_text(&plain), ",");
    int64_t untyped = 0;
    VEC_EACH(entry, &entries) {
        struct gres one = { 0 };
        char *unconsumed = strcasestr(*entry, ":no_consume");
        AUTO(free) char *counted =
            xstrndup(*entry, unconsumed ? (size_t)(unconsumed - *entry) : strlen(*entry));
        int rc = gres_parse(counted, &one, err);
        if (rc < 0) {
            TRY(faults_add(&self->faults, fail_wrap(err, rc, "%s: Gres", gres->place), err));
            continue;
        }
        /* Jobs ask for it, and it never runs out. */
        one.count = unconsumed ? MAX_AMOUNT : one.count;
        if (slurm_list_has("mps,shard", one.name) || (unconsumed && gres_is_gpu(counted))) {
            import_lose(self, &(struct setting){ gres->key, *entry, gres->place },
                        "use a feature, or a fraction of a GPU with `berth submit`");
        } else if (!str_equal_nocase(one.name, "gpu")) {
            buf_separate(&others, ", ");
            buf_printf(&others, "%s:%" PRId64, one.name, one.count);
        } else {
            buf_separate(&gpus, ", ");
            buf_printf(&gpus, "%s%s%" PRId64, one.type, *one.type ? ":" : "", one.count);
            untyped += *one.type ? 0 : one.count;
        }
    }
    if (others.length)
        import_put(self, "consumables", "%s", others.data);
    if (gpus.length)
        put_gpus(self, gpus.data, strchr(gpus.data, ',') ? 0 : untyped, nodes);
    return 0;
}

static int put_node(struct import *self, const setting_list *node, json_t *sets, struct error *err)
{
    const struct setting *name = settings_find(node, "NodeName"),
                         *gres = settings_find(node, "Gres");
    AUTO(strv) struct strv names = { 0 }, features = { 0 };
    TRY(expand(name, &names, err));
    if (!names.count)
        return fail(err, -EINVAL, "%s: NodeName is empty", name->place);
    import_cite(self, name);
    buf_printf(&self->out, "\n[node %s]\n", name->value);
    TRY(faults_add(&self->faults, put_cpus(self, node, err), err));
    TRY(import_apply(self, node, node_rules, err));
    const char *listed = settings_get(node, "Feature") ?: settings_get(node, "Features");
    strv_split(&features, listed ?: "", ",");
    VEC_EACH(feature, &features) {
        AUTO(free) char *key = xasprintf("feature %s", *feature);
        json_object_set_new(sets, key,
                            json_sprintf("%s,%s", json_get_string(sets, key) ?: "", name->value));
    }
    import_cite(self, gres);
    return gres ? put_resources(self, gres, &names, err) : 0;
}

static bool has_default_above_max(const setting_list *partition)
{
    int64_t usual_s, most_s;
    struct error ignored; /* import_apply() reports it */
    slurm_parse_time_limit(settings_get(partition, "DefaultTime") ?: "0", &usual_s, &ignored);
    slurm_parse_time_limit(settings_get(partition, "MaxTime") ?: "0", &most_s, &ignored);
    return most_s && usual_s > most_s;
}

static int put_partition(struct import *self, const setting_list *partition, const json_t *sets,
                         bool is_default, struct error *err)
{
    const struct setting *name = settings_find(partition, "PartitionName"),
                         *nodes = settings_find(partition, "Nodes");
    AUTO(strv) struct strv written = { 0 }, names = { 0 };
    AUTO(buf) struct buf list = { 0 };
    if (nodes)
        TRY(expand(nodes, &written, err));
    VEC_EACH(each, &written) {
        const struct setting set = { nodes->key, (char *)json_get_string(sets, *each) ?: *each,
                                     nodes->place };
        TRY(expand(&set, &names, err));
    }
    if (!names.count) {
        import_lose(self, name, "it has no nodes");
        return 0;
    }
    int rc = section_name_check(name->value, err);
    if (rc < 0)
        return fail_wrap(err, rc, "%s: PartitionName", name->place);
    import_cite(self, name);
    buf_printf(&self->out, "\n[queue %s]\n", name->value);
    slurm_put_hosts(&list, &names);
    if (!strv_contains_nocase(&names, "ALL"))
        import_put(self, "nodes", "%s", list.data);
    if (is_default)
        import_put(self, "default", "yes");
    VEC_EACH(setting, partition) {
        const struct rule *rule = rule_find(partition_rules, setting->key);
        if (rule && rule->form == OF_ACCOUNTING &&
            !slurm_list_has(rule->neutral ?: "", setting->value))
            VEC_PUSH(&self->of_queues, (struct queue_setting){ name->value, *setting });
    }
    const struct setting *usual = settings_find(partition, "DefaultTime");
    AUTO(vec) setting_list kept = { 0 };
    VEC_EACH(setting, partition)
        if (!setting_is(setting, "DefaultTime") || !has_default_above_max(partition))
            VEC_PUSH(&kept, *setting);
    if (kept.count < partition->count)
        import_lose(self, usual, "it is above MaxTime, so Slurm ignores it too");
    return import_apply(self, &kept, partition_rules, err);
}

static int put_nodes(struct import *self, json_t *sets, struct error *err)
{
    AUTO(vec) setting_list defaults = { 0 };
    VEC_EACH(line, &self->gres) {
        AUTO(strv) struct strv names = { 0 };
        if (settings_find(line, "NodeName"))
            TRY(faults_add(&self->faults, expand(settings_find(line, "NodeName"), &names, err),
                           err));
        TRY(import_apply(self, line, gres_rules, err));
    }
    VEC_EACH(line, &self->main) {
        AUTO(vec) setting_list node = { 0 };
        if (setting_is(line->items, "NodeName"))
            node = with_defaults(&defaults, line);
        if (node.count)
            TRY(faults_add(&self->faults, put_node(self, &node, sets, err), err));
        if (setting_is(line->items, "DownNodes"))
            import_lose(self, line->items, "drain them once they have joined");
        if (setting_is(line->items, "FrontendName"))
            import_lose(self, line->items, "berth has nothing like it");
    }
    VEC_EACH(line, &self->main) {
        AUTO(free) char *key = xasprintf("feature %s", settings_get(line, "Feature") ?: "");
        if (setting_is(line->items, "NodeSet"))
            json_object_set_new(sets, line->items[0].value,
                                json_sprintf("%s,%s", settings_get(line, "Nodes") ?: "",
                                             json_get_string(sets, key) ?: ""));
    }
    return 0;
}

typedef VEC(setting_list) partition_list;

static void partition_list_cleanup(partition_list *partitions)
{
    VEC_EACH(partition, partitions)
        free(partition->items);
    free(partitions->items);
}

int import_machines(struct import *self, struct error *err)
{
    AUTO(json) json_t *sets =
        json_object(); /* host lists, by the name of a set or "feature NAME" */
    AUTO(vec) setting_list defaults = { 0 };
    AUTO(partition_list) partition_list partitions = { 0 };
    TRY(put_nodes(self, sets, err));
    VEC_EACH(line, &self->main) {
        setting_list partition = setting_is(line->items, "PartitionName")
                                     ? with_defaults(&defaults, line)
                                     : (setting_list){ 0 };
        if (partition.count)
            VEC_PUSH(&partitions, partition);
    }
    const setting_list *chosen = NULL;
    VEC_EACH(partition, &partitions)
        chosen = slurm_list_has("yes,true,1", settings_get(partition, "Default") ?: "no")
                     ? partition
                     : chosen;
    VEC_EACH(partition, &partitions)
        TRY(faults_add(&self->faults,
                       put_partition(self, partition, sets, partition == chosen, err), err));
    if (!chosen && partitions.count)
        strv_add(&self->losses,
                 "slurm.conf: no partition is the default; in berth, the first queue is");
    return 0;
}
