#include "model/cluster.h"

#include <assert.h>
#include <inttypes.h>

#include "base/hostlist.h"
#include "model/attributes.h"
#include "model/machine.h"
#include "model/provider.h"

#define RECORD struct hardware
static const struct member hardware_members[] = {
    { MEMBER("cpus", INT, cpus), .max = MAX_CPUS },
    { MEMBER("memory_bytes", SIZE, memory_bytes), .max = 1024 * TIB },
    { MEMBER("disk_bytes", SIZE, disk_bytes), .max = 1024 * TIB },
    { MEMBER("sockets", INT, sockets), .max = MAX_CPUS },
    { MEMBER("threads_per_core", INT, threads_per_core), .max = MAX_THREADS_PER_CORE },
    { MEMBER("arch", NAME, arch) },
    { MEMBER("system", NAME, system) },
    { MEMBER("gpus", RECORDS, gpus), .of = &gpu_type },
    { MEMBER("gpu_trouble", TEXT, gpu_trouble), .max = KIB },
    { MEMBER("only_user", TEXT, only_user), .max = 256 },
    { MEMBER("version", NAME, version) },
    { MEMBER("confines", NAMES, confines), .max = 256 },
    { MEMBER("runtimes", NAMES, runtimes), .max = 256 },
    { MEMBER("rehearsed", FLAG, rehearsed) },
    { MEMBER("abilities", NAMES, abilities), .max = 4 * KIB },
    { MEMBER("ends_ms", INT, ends_ms) },
    { MEMBER("url_programs", NAMES, url_programs), .max = 256 },
    { MEMBER("distribution", NAME, machine.distribution) },
    { MEMBER("distribution_version", TEXT, machine.distribution_version),
      .max = MACHINE_TEXT_BYTES },
    { MEMBER("distribution_title", TEXT, machine.distribution_title), .max = MACHINE_TEXT_BYTES },
    { MEMBER("kernel", TEXT, machine.kernel), .max = MACHINE_TEXT_BYTES },
    { MEMBER("cpu_model", TEXT, machine.cpu_model), .max = MACHINE_TEXT_BYTES },
    { MEMBER("cpu_family", INT, machine.cpu_family) },
    { MEMBER("cpu_model_number", INT, machine.cpu_model_number) },
    { MEMBER("has_java", FLAG, machine.has_java) },
    { MEMBER("cpu_flags", NAMES, machine.cpu_flags), .max = KIB },
    { 0 },
};
const struct record_type hardware_type = { sizeof(RECORD), hardware_members };
#undef RECORD

#define RECORD struct node_readings
static const struct member reading_members[] = {
    { MEMBER("load", MILLI, load_milli), .max = INT32_MAX, .nullable = true },
    { MEMBER("memory_free_bytes", SIZE, memory_free_bytes), .max = 1024 * TIB, .nullable = true },
    { MEMBER("memory_used_bytes", SIZE, memory_used_bytes), .max = 1024 * TIB, .nullable = true },
    { MEMBER("load_5m", MILLI, load_5m_milli), .max = INT32_MAX, .nullable = true },
    { MEMBER("load_15m", MILLI, load_15m_milli), .max = INT32_MAX, .nullable = true },
    { MEMBER("swap_bytes", SIZE, swap_bytes), .max = 1024 * TIB, .nullable = true },
    { MEMBER("swap_used_bytes", SIZE, swap_used_bytes), .max = 1024 * TIB, .nullable = true },
    { 0 },
};
const struct record_type node_readings_type = { sizeof(RECORD), reading_members };
#undef RECORD

#define RECORD struct node
static const struct member node_members[] = {
    { MEMBER("access", FLAG, access) },
    { MEMBER("key_hash", TEXT, key_hash) },
    { MEMBER("pilot_user", TEXT, pilot_user) },
    { MEMBER("drain_reason", TEXT, drain_reason) },
    { MEMBER("drained_by", TEXT, drained_by) },
    { MEMBER("drained_ms", INT, drained_ms) },
    { MEMBER("closed_queues", TEXTS, closed_queues) },
    { 0 },
};
const struct record_type node_type = { sizeof(RECORD), node_members };
#undef RECORD

#define RECORD struct reservation
static const struct member reservation_members[] = {
    { MEMBER("name", SITE_NAME, name), "What it is called", .always = true },
    { MEMBER("nodes", HOSTS, nodes), "The nodes; all if absent", .max = 16 * KIB },
    { MEMBER("users", TEXTS, users), "Whose jobs may run; nobody's if empty", .max = 4 * KIB },
    { MEMBER("reason", TEXT, reason), "What it is for", .max = KIB },
    { MEMBER("start_ms", INT, start_ms), "When it begins", .max = INT64_C(1) << 47 },
    { MEMBER("end_ms", INT, end_ms), "When it ends", .max = INT64_C(1) << 47 },
    { 0 },
};
const struct record_type reservation_type = { sizeof(RECORD), reservation_members };

static void clear_gpus(gpu_list *gpus)
{
    VEC_EACH(gpu, gpus)
        record_clear(&gpu_type, gpu);
    free(gpus->items);
    *gpus = (gpu_list){ 0 };
}

static void node_forget(struct node *node)
{
    record_clear(&node_type, node);
    record_clear(&hardware_type, &node->hardware);
    str_set(&node->unhealthy, NULL);
    str_set(&node->withheld, NULL);
    node->only_user = NULL;
    node->joined = node->connected = false;
}

static void node_free(struct cluster *cluster, struct node *node)
{
    HASH_DEL(cluster->nodes, node);
    node_forget(node);
    clear_gpus(&node->gpus);
    strv_cleanup(&node->attributes);
    strv_cleanup(&node->detected);
    free(node->gpus_busy.items);
    free(node->pilot_note);
    free(node->name);
    free(node);
}

static struct node *node_get(struct cluster *cluster, const char *name)
{
    struct node *node = cluster_node(cluster, name);
    if (node)
        return node;
    node = NEW(struct node);
    node->name = xstrdup(name);
    HASH_ADD_KEYPTR(hh, cluster->nodes, node->name, strlen(name), node);
    cluster_note_node(cluster, node);
    return node;
}

/* The next GPU: the card reported at that position if there is one, else a stand-in. What is
 * declared of it goes over what is reported. */
static void add_gpu(struct node *node, const struct gpu_group *declared)
{
    struct gpu gpu = { 0 };
    size_t index = node->gpus.count;
    if (index < node->hardware.gpus.count)
        record_copy(&gpu_type, &gpu, &node->hardware.gpus.items[index]);
    if (!gpu.uuid)
        gpu.uuid = xasprintf("declared-%s-%zu", node->name, index);
    if (*declared->amount.name)
        str_set(&gpu.type, declared->amount.name);
    else if (!gpu.type)
        gpu.type = xstrdup("gpu");
    gpu.memory_bytes = declared->memory_bytes ?: gpu.memory_bytes;
    gpu.rated_bytes = gpu_rate_memory(gpu.memory_bytes);
    VEC_PUSH(&node->gpus, gpu);
}

/* Until its pilot has joined, a node has what the provider asks for, and then what it was given. */
static void derive_pilot(struct node *node, const struct cluster *cluster)
{
    const struct provider_config *provider = node->provider;
    bool given = node->hardware.cpus;
    node->sockets = node->threads_per_core = 1;
    node->cpus = given ? node->hardware.cpus : provider->cpus;
    node->memory_bytes = given ? node->hardware.memory_bytes : provider->memory_bytes;
    node->weight = node->config->weight == NONE ? UINT32_MAX : node->config->weight;
    node->only_user = node->pilot_user ?: provider->user ?: cluster->owner;
    struct gpu_group group = gpu_group_of(provider->gpus.count ? provider->gpus.items[0] : "0");
    size_t count =
        given ? MIN(node->hardware.gpus.count, MAX_GPUS_PER_NODE) : (size_t)group.amount.count;
    /* The other cluster may have given it smaller cards than were expected. */
    if (given && count && node->hardware.gpus.items[0].memory_bytes)
        group.memory_bytes = 0;
    while (node->gpus.count < count)
        add_gpu(node, &group);
}

static bool submits_pilots(const struct node *node, const struct config *config)
{
    HASH_EACH(section, config->sections[SECTION_PROVIDER]) {
        const char *chosen = ((const struct provider_config *)section)->submit_node;
        if (chosen ? str_equal(chosen, node->name) : node->joined && !node->key_hash)
            return true;
    }
    return false;
}

/* The sockets and threads that the machine reports do not apply if the configuration gives it CPUs
 * that it lacks, or counts only its cores as CPUs. */
static void derive_topology(struct node *node)
{
    const struct hardware *real = &node->hardware;
    const struct node_config *own = node->config;
    bool imaginary = own->cpus && (real->rehearsed || own->cpus > real->cpus);
    int64_t threads = 1, sockets = 1;
    if (!imaginary) {
        threads = real->threads_per_core ?: 1;
        sockets = real->sockets ?: 1;
    }
    if (own->cpus && own->cpus <= real->cpus / threads)
        threads = 1;
    threads = own->threads_per_core ?: threads;
    sockets = own->sockets ?: sockets;
    node->threads_per_core = node->cpus % threads ? 1 : threads;
    node->sockets = node->cpus % (sockets * node->threads_per_core) ? 1 : sockets;
}

static void derive_resources(struct node *node, const struct cluster *cluster)
{
    const struct config *config = cluster->config;
    static const struct node_config unconfigured = { .weight = NONE };
    const struct node_config *own = config_find(config, SECTION_NODE, node->name) ?: &unconfigured;
    node->config = own;
    node->all_features = &cluster->features;
    node->cpus = own->cpus ?: node->hardware.cpus;
    derive_topology(node);
    int64_t memory_bytes = own->memory_bytes ?: node->hardware.memory_bytes;
    node->memory_bytes = MAX(memory_bytes - own->reserved_memory_bytes, 0);
    node->disk_bytes = own->disk_bytes ?: node->hardware.disk_bytes;
    node->weight = own->weight == NONE ? 1 : own->weight;
    strv_cleanup(&node->attributes);
    if (own->attributes) {
        int rc = attributes_parse(own->attributes, &node->attributes, &(struct error){ 0 });
        assert(rc == 0); /* config_parse() has checked them */
    }

    clear_gpus(&node->gpus);
    node->only_user = node->pilot_user ?: node->hardware.only_user;
    /* A machine that had such a name before the provider did keeps it. */
    node->provider = !node->joined || node->pilot_user ? provider_of(config, node->name) : NULL;
    node->submits_pilots = own == &unconfigured && submits_pilots(node, config);
    if (node->provider)
        return derive_pilot(node, cluster);
    if (node->submits_pilots) {
        node->cpus = node->memory_bytes = 0;
        return;
    }
    while (!own->gpus.count && node->gpus.count < MIN(node->hardware.gpus.count, MAX_GPUS_PER_NODE))
        add_gpu(node, &(struct gpu_group){ 0 });
    VEC_EACH(entry, &own->gpus) {
        struct gpu_group group = gpu_group_of(*entry);
        for (int64_t i = 0; i < group.amount.count; i++)
            add_gpu(node, &group);
    }
}

static void derive_node(struct node *node, const struct cluster *cluster)
{
    derive_resources(node, cluster);
    strv_cleanup(&node->detected);
    machine_list_attributes(node, &node->detected);
}

static void clear_queues(struct cluster *cluster)
{
    VEC_EACH(queue, &cluster->queues) {
        free(queue->has_node);
        free(queue->is_closed);
    }
    cluster->queues.count = 0;
}

static void mark_named(const struct cluster *cluster, const struct strv *names, bool *marks)
{
    VEC_EACH(name, names) {
        const struct node *node = cluster_node(cluster, *name);
        if (node)
            marks[node->position] = true;
    }
}

void cluster_mark_nodes(const struct cluster *cluster, const char *hostlist, bool *marks)
{
    AUTO(strv) struct strv names = { 0 };
    struct error ignored; /* the list was checked when it was read */
    if (hostlist)
        hostlist_expand(hostlist, &names, &ignored);
    else
        memset(marks, true, cluster->order.count);
    mark_named(cluster, &names, marks);
}

static void derive_queue(struct cluster *cluster, const struct queue_config *config)
{
    struct queue queue = { config->section.name, config,
                           xcalloc(cluster->order.count, sizeof(bool)),
                           xcalloc(cluster->order.count, sizeof(bool)) };
    AUTO(strv) struct strv names = { 0 };
    config_list_nodes(cluster->config, config->nodes, &config->node_groups, &names);
    if (!config->nodes && !config->node_groups.count)
        cluster_mark_nodes(cluster, NULL, queue.has_node);
    mark_named(cluster, &names, queue.has_node);
    VEC_EACH(node, &cluster->order)
        queue.is_closed[(*node)->position] = env_get(&(*node)->closed_queues, queue.name);
    VEC_PUSH(&cluster->queues, queue);
}

static int compare_nodes(const void *a, const void *b)
{
    const struct node *x = *(struct node *const *)a, *y = *(struct node *const *)b;
    return COMPARE(x->weight, y->weight) ?: str_compare_natural(x->name, y->name);
}

static struct label node_platform(const struct node *node)
{
    return format_label("%s/%s", node->hardware.system ?: "", node->hardware.arch);
}

const char *node_file_domain(const struct cluster *cluster, const struct node *node)
{
    return node->config->file_domain ?: cluster->config->cluster.file_domain;
}

bool nodes_share_files(const struct cluster *cluster, const struct node *a, const struct node *b)
{
    if (node_file_domain(cluster, a) || node_file_domain(cluster, b))
        return str_equal(node_file_domain(cluster, a), node_file_domain(cluster, b));
    return a == b || (a->provider && a->provider == b->provider);
}

bool node_has_no_accounts(const struct node *node)
{
    return node->config->throwaway_ids.count || str_equal(node->hardware.system, "windows");
}

bool cluster_has_node_for(const struct cluster *cluster, const struct queue *queue, bool guest)
{
    VEC_EACH(each, &cluster->queues) {
        if (queue && each != queue)
            continue;
        VEC_EACH(entry, &cluster->order) {
            const struct node *node = *entry;
            if (each->has_node[node->position] && (node->joined || node->provider) &&
                node_has_no_accounts(node) == guest)
                return true;
        }
    }
    return false;
}

bool node_is_of_platform(const struct node *node, const char *platform)
{
    const struct hardware *hardware = &node->hardware;
    return !platform || !hardware->arch || str_equal_nocase(platform, "any") ||
           str_equal_nocase(platform, hardware->arch) ||
           str_equal_nocase(platform, hardware->system) ||
           str_equal_nocase(platform, node_platform(node).text);
}

static void add_provided_nodes(struct cluster *cluster)
{
    HASH_EACH(section, cluster->config->sections[SECTION_PROVIDER]) {
        const struct provider_config *provider = (const void *)section;
        for (int64_t number = 1; number <= provider->max_nodes; number++)
            node_get(cluster, provider_node_name(provider, number).text);
    }
}

static void derive_all(struct cluster *cluster)
{
    const struct config *config = cluster->config;
    HASH_EACH(section, config->sections[SECTION_NODE])
        node_get(cluster, section->name);
    add_provided_nodes(cluster);
    cluster->order.count = 0;
    strv_cleanup(&cluster->features);
    HASH_EACH(node, cluster->nodes) {
        if (!node->joined && !config_find(config, SECTION_NODE, node->name) &&
            !provider_of(config, node->name)) {
            node_free(cluster, node);
            continue;
        }
        derive_node(node, cluster);
        VEC_EACH(feature, &node->config->features)
            if (!strv_contains(&cluster->features, *feature))
                strv_add(&cluster->features, *feature);
        VEC_PUSH(&cluster->order, node);
    }
    VEC_SORT(&cluster->order, compare_nodes);
}

/* A new node is one that the configuration does not name, and so it has no features. */
static void derive_one(struct cluster *cluster, struct node *node)
{
    bool is_new = !node->config;
    derive_node(node, cluster);
    if (!is_new)
        return;
    size_t low = 0, high = cluster->order.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (compare_nodes(&cluster->order.items[middle], &node) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    VEC_PUSH(&cluster->order, node);
    struct node **at = &cluster->order.items[low];
    memmove(at + 1, at, (cluster->order.count - 1 - low) * sizeof(struct node *));
    *at = node;
}

static void list_platforms(struct cluster *cluster)
{
    const struct hardware *last = &(struct hardware){ 0 };
    strv_cleanup(&cluster->platforms);
    HASH_EACH(node, cluster->nodes) {
        const struct hardware *own = &node->hardware;
        if (!own->arch ||
            (str_equal(own->arch, last->arch) && str_equal(own->system, last->system)))
            continue;
        last = own;
        if (!strv_contains(&cluster->platforms, node_platform(node).text))
            strv_add(&cluster->platforms, node_platform(node).text);
    }
}

void cluster_note_node(struct cluster *cluster, struct node *node)
{
    VEC_PUSH(&cluster->changed, node);
}

void cluster_refresh(struct cluster *cluster)
{
    if (!cluster->stale && !cluster->changed.count)
        return;
    const struct config *config = cluster->config;
    if (cluster->stale)
        derive_all(cluster);
    else
        for (size_t i = 0; i < cluster->changed.count; i++)
            derive_one(cluster, cluster->changed.items[i]);
    cluster->changed.count = 0;
    list_platforms(cluster);
    for (size_t i = 0; i < cluster->order.count; i++)
        cluster->order.items[i]->position = i;
    clear_queues(cluster);
    HASH_EACH(section, config->sections[SECTION_QUEUE])
        derive_queue(cluster, (const struct queue_config *)section);
    cluster->generation++;
    cluster->stale = false;
}

struct membership {
    char *user;
    struct strv groups;
    UT_hash_handle hh;
};

/* Gives her list of groups, with only those of the other source left in it. */
static struct strv *clear_groups(struct cluster *cluster, const char *user, bool of_provider)
{
    struct membership *membership;
    HASH_FIND_STR(cluster->memberships, user, membership);
    if (!membership) {
        membership = NEW(struct membership);
        membership->user = xstrdup(user);
        HASH_ADD_KEYPTR(hh, cluster->memberships, membership->user, strlen(user), membership);
    }
    for (size_t i = membership->groups.count; i-- > 0;)
        if ((str_after(membership->groups.items[i], PROVIDER_GROUP) != NULL) == of_provider)
            strv_remove(&membership->groups, i);
    return &membership->groups;
}

void cluster_set_groups(struct cluster *cluster, const char *user, const struct strv *groups)
{
    strv_add_all(clear_groups(cluster, user, false), groups->items, groups->count);
}

void cluster_set_provider_groups(struct cluster *cluster, const char *user,
                                 const struct strv *groups)
{
    struct strv *all = clear_groups(cluster, user, true);
    VEC_EACH(group, groups)
        strv_adopt(all, xasprintf(PROVIDER_GROUP "%s", *group));
}

struct applicant cluster_applicant(const struct cluster *cluster, const char *user)
{
    struct membership *membership;
    HASH_FIND_STR(cluster->memberships, user, membership);
    return (struct applicant){ user, membership ? membership->groups : (struct strv){ 0 } };
}

struct cluster *cluster_new(struct config *config)
{
    struct cluster *cluster = NEW(struct cluster);
    cluster_configure(cluster, config);
    return cluster;
}

void cluster_configure(struct cluster *cluster, struct config *config)
{
    config_free(cluster->config);
    cluster->config = config;
    cluster->configurations++;
    cluster->stale = true;
    cluster_refresh(cluster);
}

struct cluster *cluster_copy(const struct cluster *cluster, struct config *config)
{
    struct cluster *copy = NEW(struct cluster);
    copy->owner = cluster->owner;
    HASH_EACH(node, cluster->nodes) {
        if (!node->joined)
            continue;
        struct node *twin = cluster_join(copy, node->name);
        record_copy(&node_type, twin, node);
        record_copy(&hardware_type, &twin->hardware, &node->hardware);
    }
    VEC_EACH(reservation, &cluster->reservations) {
        struct reservation twin = { 0 };
        record_copy(&reservation_type, &twin, reservation);
        VEC_PUSH(&copy->reservations, twin);
    }
    HASH_EACH(membership, cluster->memberships)
        cluster_set_groups(copy, membership->user, &membership->groups);
    cluster_configure(copy, config);
    return copy;
}

void cluster_free(struct cluster *cluster)
{
    if (!cluster)
        return;
    HASH_EACH(node, cluster->nodes)
        node_free(cluster, node);
    VEC_EACH(reservation, &cluster->reservations)
        record_clear(&reservation_type, reservation);
    HASH_EACH(membership, cluster->memberships) {
        HASH_DEL(cluster->memberships, membership);
        strv_cleanup(&membership->groups);
        free(membership->user);
        free(membership);
    }
    clear_queues(cluster);
    free(cluster->reservations.items);
    free(cluster->queues.items);
    free(cluster->order.items);
    free(cluster->changed.items);
    strv_cleanup(&cluster->features);
    strv_cleanup(&cluster->platforms);
    config_free(cluster->config);
    free(cluster);
}

struct node *cluster_node(const struct cluster *cluster, const char *name)
{
    struct node *node;
    HASH_FIND_STR(cluster->nodes, name, node);
    return node;
}

struct node *cluster_join(struct cluster *cluster, const char *name)
{
    struct node *node = node_get(cluster, name);
    node->joined = true;
    return node;
}

void cluster_forget(struct cluster *cluster, struct node *node)
{
    node_forget(node);
    cluster->stale = true;
}

const struct queue *cluster_queue(const struct cluster *cluster, const char *name)
{
    VEC_EACH(queue, &cluster->queues)
        if (name ? str_equal(queue->name, name) : queue->config == cluster->config->default_queue)
            return queue;
    return NULL;
}

int64_t node_gpu_busy_percent(const struct node *node, const char *uuid)
{
    const gpu_list *cards = &node->hardware.gpus;
    for (size_t i = 0; node->connected && i < MIN(cards->count, node->gpus_busy.count); i++)
        if (str_equal(cards->items[i].uuid, uuid))
            return node->gpus_busy.items[i];
    return NONE;
}

bool node_takes_jobs(const struct node *node)
{
    return node->connected && !node->settling && !node->drain_reason && !node->unhealthy &&
           !node->withheld;
}

bool queue_starts_jobs_on(const struct queue *queue, const struct node *node)
{
    return node_takes_jobs(node) && !queue->is_closed[node->position];
}

void node_close_queue(struct cluster *cluster, struct node *node, const char *queue,
                      const char *cause)
{
    if (cause)
        env_set(&node->closed_queues, queue, "%s", cause);
    else
        env_unset(&node->closed_queues, queue);
    cluster->stale = true;
}
