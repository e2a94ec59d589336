#include "dialect/gridengine/cell.h"

#include <inttypes.h>

#include "base/text.h"
#include "dialect/gridengine/host_values.h"

/* Every node in turn is checked against one pattern of host groups, so its members are kept. */
struct group_cache {
    char *pattern;
    struct strv members;
};

static void forget_groups(struct ge_cell *cell)
{
    if (!cell->groups)
        return;
    str_set(&cell->groups->pattern, NULL);
    strv_cleanup(&cell->groups->members);
}

void ge_cell_cleanup(struct ge_cell *cell)
{
    api_cleanup(&cell->api);
    config_file_cleanup(&cell->file);
    free(cell->complexes.items);
    strv_cleanup(&cell->complex_names);
    free(cell->queues.items);
    free(cell->user);
    VEC_EACH(node, &cell->nodes)
        node_view_cleanup(node);
    free(cell->nodes.items);
    forget_groups(cell);
    free(cell->groups);
}

static int by_sequence(const void *a, const void *b, void *default_queue)
{
    const struct queue_config *x = *(struct queue_config *const *)a,
                              *y = *(struct queue_config *const *)b;
    if (x->sequence != y->sequence)
        return COMPARE(x->sequence, y->sequence);
    if (x == default_queue || y == default_queue)
        return COMPARE(y == default_queue, x == default_queue);
    return COMPARE(x->section.line, y->section.line) ?: strcmp(x->section.name, y->section.name);
}

static void derive(struct ge_cell *cell)
{
    const struct config *config = cell->file.config;
    complexes_list(config, &cell->complexes, &cell->complex_names);
    forget_groups(cell);
    cell->groups = cell->groups ?: NEW(struct group_cache);
    cell->queues.count = 0;
    HASH_EACH(section, config->sections[SECTION_QUEUE])
        VEC_PUSH(&cell->queues, (const struct queue_config *)section);
    if (cell->queues.count > 1)
        qsort_r(cell->queues.items, cell->queues.count, sizeof(void *), by_sequence,
                (void *)config->default_queue);
}

int cell_open(struct ge_cell *cell, struct error *err)
{
    TRY(api_discover(&cell->api, err));
    TRY(config_file_fetch(&cell->file, &cell->api, &cell->revision, err));
    derive(cell);
    return 0;
}

int cell_configure(struct ge_cell *cell, const char *text, struct error *err)
{
    struct config *config;
    TRY(config_parse(text, "the resulting configuration", &config, err));
    config_free(cell->file.config);
    cell->file.config = config;
    str_set(&cell->file.text, text);
    derive(cell);
    return 0;
}

int cell_fetch_caller(struct ge_cell *cell, struct error *err)
{
    AUTO(json) json_t *about = NULL;
    if (cell->user)
        return 0;
    TRY(api_get(&cell->api, "/cluster", &about, err));
    cell->user = json_dup_text(about, "user") ?: xstrdup("");
    cell->admin = json_get_bool(about, "admin");
    return 0;
}

int cell_fetch_nodes(struct ge_cell *cell, struct error *err)
{
    AUTO(json) json_t *reply = NULL;
    if (cell->has_nodes)
        return 0;
    TRY(api_get(&cell->api, "/nodes", &reply, err));
    cell->has_nodes = true;
    JSON_EACH(node, json_object_get(reply, "nodes")) {
        VEC_PUSH(&cell->nodes, (struct node_view){ 0 });
        TRY(record_read(&node_view_type, &cell->nodes.items[cell->nodes.count - 1], node, err));
    }
    return 0;
}

static bool names_host(const char *typed, const char *node)
{
    size_t length = strlen(node);
    return strncasecmp(typed, node, length) == 0 && (!typed[length] || typed[length] == '.');
}

const struct node_view *cell_node(const struct ge_cell *cell, const char *name)
{
    const struct node_view *found = NULL;
    VEC_EACH(node, &cell->nodes)
        if (str_equal(node->name, name) || (!found && names_host(name, node->name)))
            found = node;
    return found;
}

void cell_list_parallel(const struct ge_cell *cell, parallel_list *ret)
{
    static const struct parallel_config usual[] = { { { "smp" }, .one_node = true },
                                                    { { "mpi" } } };
    HASH_EACH(section, cell->file.config->sections[SECTION_PARALLEL])
        VEC_PUSH(ret, (const struct parallel_config *)section);
    for (size_t i = 0; !cell->file.config->sections[SECTION_PARALLEL] && i < COUNT_OF(usual); i++)
        VEC_PUSH(ret, &usual[i]);
}

bool instance_exists(const struct instance *instance)
{
    return strv_contains(&instance->node->queues, instance->queue->section.name);
}

static bool is_in_groups(const struct ge_cell *cell, const char *pattern, const char *node)
{
    const struct config *config = cell->file.config;
    struct group_cache *cache = cell->groups;
    if (!str_equal(cache->pattern, pattern)) {
        AUTO(strv) struct strv groups = { 0 };
        HASH_EACH(section, config->sections[SECTION_NODE_GROUP])
            if (ge_matches(pattern, section->name, false))
                strv_add(&groups, section->name);
        str_set(&cache->pattern, pattern);
        strv_cleanup(&cache->members);
        config_list_nodes(config, NULL, &groups, &cache->members);
    }
    return strv_contains(&cache->members, node);
}

bool instance_is_on(const struct instance *instance, const char *hosts)
{
    const struct config *config = instance->cell->file.config;
    const char *name = instance->node->name, *group = str_after(hosts, "@");
    if (!group)
        return ge_matches(hosts, name, true) || names_host(hosts, name);
    if (str_equal(group, "allhosts") && !config_find(config, SECTION_NODE_GROUP, group))
        return true;
    return is_in_groups(instance->cell, group, name);
}

bool instance_is_among(const struct instance *instance, const struct strv *patterns)
{
    VEC_EACH(pattern, patterns) {
        const char *at = strchr(*pattern, '@');
        AUTO(free) char *queue = xstrndup(*pattern, strcspn(*pattern, "@"));
        if (ge_matches(*queue ? queue : "*", instance->queue->section.name, false) &&
            (!at || !instance->node || instance_is_on(instance, at + 1)))
            return true;
    }
    return !patterns->count;
}

int cell_check_queues(const struct ge_cell *cell, const struct strv *patterns, struct error *err)
{
    VEC_EACH(pattern, patterns) {
        struct suggestion meant = { .word = *pattern };
        bool known = false;
        VEC_EACH(queue, &cell->queues) {
            suggest(&meant, (*queue)->section.name);
            known = known || instance_is_among(&(struct instance){ cell, *queue },
                                               &(struct strv){ pattern, 1 });
        }
        if (known)
            continue;
        error_set(err, "unknown queue '%.80s'", *pattern);
        error_set_hint(err, "`qconf -sql` lists the queues");
        return fail_suggest(err, -EINVAL, "", &meant);
    }
    return 0;
}

int64_t instance_slots(const struct instance *instance)
{
    int64_t slots = config_slots(instance->queue, instance->node->name);
    return slots == NONE || slots == UNLIMITED ? instance->node->cpus : slots;
}

struct label instance_state(const struct instance *instance)
{
    const char *state = instance->node->state;
    const char *closed = env_get(&instance->node->closed_queues, instance->queue->section.name);
    bool away = str_equal(state, "down") || str_equal(state, "absent");
    bool disabled = str_after(state, "drain") || str_equal(closed, QUEUE_DRAINED);
    bool failed = str_equal(state, "unhealthy") || str_equal(closed, QUEUE_FAILED);
    return format_label("%s%s%s%s", away ? "a" : "", disabled ? "d" : "", away ? "u" : "",
                        failed ? "E" : "");
}

static bool is_one_of(const char *name, const char *names)
{
    return ge_matches(names, name, false);
}

static char *value_of_queue(const struct instance *instance, const char *name)
{
    const struct queue_config *queue = instance->queue;
    if (str_equal(name, "qname"))
        return xstrdup(queue->section.name);

    if (str_equal(name, "seq_no"))
        return xasprintf("%" PRId64, queue->sequence);
    if (str_equal(name, "h_rt"))
        return xstrdup(ge_format_time(queue->max_time_s).text);
    if (is_one_of(name, "[hs]_*") && complex_built_in(name))
        return xstrdup("INFINITY");
    return xstrdup(env_get(&queue->values, name));
}

char *instance_value(const struct instance *instance, const struct complex *complex,
                     const char **source)
{
    const struct config *config = instance->cell->file.config;
    const struct node_view *node = instance->node;
    const struct node_config *own = node ? config_find(config, SECTION_NODE, node->name) : NULL;
    /* Grid Engine's code for a value's source: queue, host or global; fixed, load or consumable. */
    const char *name = complex->name, *from = "qf";
    char *value = instance->queue ? value_of_queue(instance, name) : NULL;
    if (!value && own) {
        from = "hf";
        value = xstrdup(env_get(&own->values, name));
    }
    if (!value && node) {
        from = "hl";
        /* A caller that wants no source is matching a job, which can wait for memory to be free. */
        value = ge_host_value(node, name, !source);
    }
    if (!value) {
        from = "gf";
        value = xstrdup(env_get(&config->cluster.values, name));
    }
    if (source)
        *source = from;
    return value;
}
