#include "model/view.h"

#include "base/hostlist.h"
#include "base/wording/remarks.h"
#include "model/hardware/abilities.h"

#define RECORD struct gpu_view
static const struct member gpu_members[] = {
    { MEMBER("index", INT, index), "Its place in the node's list" },
    { MEMBER("uuid", TEXT, uuid), "What identifies the card", .always = true },
    { MEMBER("type", TEXT, type), "The type that jobs ask for", .always = true },
    { MEMBER("name", TEXT, name), "Its maker's name for it; null if it is only declared" },
    { MEMBER("memory_bytes", SIZE, memory_bytes), "Its memory", .nullable = true },
    { MEMBER("rated_memory_bytes", SIZE, rated_bytes),
      "The size that it is sold under, by which a job's `gpu_memory_bytes` is judged",
      .nullable = true },
    { MEMBER("used", MILLI, used_milli), "How much of it jobs hold, up to 1" },
    { MEMBER("free", MILLI, free_milli), "How much of it a job could take now" },
    { MEMBER("claimed", MILLI, claimed_milli), "How much of it sleeping jobs will want back" },
    { MEMBER("lent", MILLI, lent_milli), "The part of that which other jobs hold meanwhile" },
    { MEMBER("busy_percent", INT, busy_percent), "How busy it last was", .nullable = true },
    { MEMBER("problem", TEXT, problem), "Why it is withdrawn" },
    { 0 },
};
static const struct record_type gpu_view_type = { sizeof(RECORD), gpu_members };
#undef RECORD

#define RECORD struct node_view
static const struct member node_members[] = {
    { MEMBER("name", TEXT, name), "Its name", .always = true },
    { MEMBER("state", TEXT, state),
      "idle, busy, draining, drained, unhealthy, withheld by its "
      "owner, down, or absent if it has never joined",
      .always = true },
    { MEMBER("reason", TEXT, reason), "Why it is drained, unhealthy or withheld, has no CPUs or is "
                                      "closed to some queues; or how its pilot stands" },
    { MEMBER("unavailable", TEXT, unavailable),
      "Why the caller cannot have what no job holds of it: its state, `reserved`, or a few words" },
    { MEMBER("reservation", TEXT, reservation), "The reservation that has it now" },
    { MEMBER("drained", FLAG, is_drained), "Whether an admin has drained it, even if it is down" },
    { MEMBER("drained_by", TEXT, drained_by), "Which admin" },
    { MEMBER("drained_ms", INT, drained_ms), "And when", .nullable = true },
    { MEMBER("rested", FLAG, is_rested),
      "Whether it gets no jobs for a while, after failed launches" },
    { MEMBER("provider", TEXT, provider), "The provider that it is borrowed from, if any" },
    { MEMBER("arch", TEXT, arch), "Its processor, as `uname -m` names it" },
    { MEMBER("system", TEXT, system), "Its operating system" },
    { MEMBER("version", TEXT, version), "The version of berth on it" },
    { MEMBER("only_user", TEXT, only_user), "The one user whose jobs it runs, if it lacks root" },
    { MEMBER("rehearsed", FLAG, rehearsed), "Whether its resources are only declared" },
    { MEMBER("access", FLAG, access), "Whether it vouches for the users logged in there" },
    { MEMBER("cpus", INT, cpus), "CPUs for jobs" },
    { MEMBER("sockets", INT, sockets), "The sockets that those are in" },
    { MEMBER("cores_per_socket", INT, cores_per_socket), "The cores in each" },
    { MEMBER("threads_per_core", INT, threads_per_core), "The CPUs in each core" },
    { MEMBER("cpus_used", INT, cpus_used), "CPUs that jobs hold" },
    { MEMBER("cpus_free", INT, cpus_free), "CPUs that a job could take now" },
    { MEMBER("memory_bytes", SIZE, memory_bytes), "Memory for jobs" },
    { MEMBER("memory_used_bytes", SIZE, memory_used_bytes), "Memory that jobs hold" },
    { MEMBER("load", MILLI, readings.load_milli), "Its machine's load average over a minute",
      .nullable = true },
    { MEMBER("load_5m", MILLI, readings.load_5m_milli), "The same over 5 minutes",
      .nullable = true },
    { MEMBER("load_15m", MILLI, readings.load_15m_milli), "And over 15", .nullable = true },
    { MEMBER("swap_bytes", SIZE, readings.swap_bytes), "Its swap space", .nullable = true },
    { MEMBER("swap_used_bytes", SIZE, readings.swap_used_bytes), "How much of that is in use",
      .nullable = true },
    { MEMBER("system_memory_free_bytes", SIZE, readings.memory_free_bytes),
      "The memory that programs there could still get without swapping", .nullable = true },
    { MEMBER("system_memory_used_bytes", SIZE, readings.memory_used_bytes),
      "The rest of the machine's memory", .nullable = true },
    { MEMBER("disk_bytes", SIZE, disk_bytes), "Scratch space for jobs; 0 if it is not known" },
    { MEMBER("disk_used_bytes", SIZE, disk_used_bytes), "Scratch space that jobs have asked for" },
    { MEMBER("gpus", INT, gpus), "Its GPUs" },
    { MEMBER("gpus_used", MILLI, gpus_used_milli), "GPUs that jobs hold" },
    { MEMBER("gpus_free", INT, gpus_free), "Whole GPUs that a job could take now" },
    { MEMBER("gpus_claimed", MILLI, gpus_claimed_milli), "GPUs that sleeping jobs will want back" },
    { MEMBER("gpus_lent", MILLI, gpus_lent_milli), "Those of them that other jobs hold meanwhile" },
    { MEMBER("cpus_claimed", INT, cpus_claimed), "CPUs that sleeping jobs will want back" },
    { MEMBER("sleepers", INT, sleepers), "How many of its `jobs` are asleep" },
    { MEMBER("gpus_withdrawn", INT, gpus_withdrawn), "GPUs that have a `problem`" },
    { MEMBER("gpu_types", TEXT, gpu_types), "Its GPUs by type, as a100:4" },
    { MEMBER("gpu_trouble", TEXT, gpu_trouble), "Why a driver shows none of its GPUs" },
    { MEMBER("devices", RECORDS, devices), "Each GPU", .of = &gpu_view_type },
    { MEMBER("jobs", INT, jobs), "Jobs that hold any of it" },
    { MEMBER("users", TEXTS, users), "Whose jobs those are" },
    { MEMBER("weight", INT, weight), "Nodes of lower weight are used first" },
    { MEMBER("features", TEXTS, features), "Labels that jobs can ask for" },
    { MEMBER("consumables", TEXTS, consumables), "Its own consumables" },
    { MEMBER("queues", TEXTS, queues), "The queues that it is in" },
    { MEMBER("closed_queues", TEXTS, closed_queues),
      "Those that start no job here, as NAME=drained or NAME=failed" },
    { MEMBER("confines", TEXTS, confines),
      "What it holds jobs to: cores, memory, processes, devices" },
    { MEMBER("runtimes", TEXTS, runtimes), "What it can run images with" },
    { MEMBER("pmix", FLAG, pmix), "Whether it can serve PMIx to a step" },
    { MEMBER("attributes", TEXTS, attributes),
      "What expressions see of it, as `Name = value`; empty unless asked for" },
    { 0 },
};
const struct record_type node_view_type = { sizeof(RECORD), node_members };
#undef RECORD

#define RECORD struct queue_view
static const struct member queue_members[] = {
    { MEMBER("name", TEXT, name), "Its name", .always = true },
    { MEMBER("default", FLAG, is_default), "Whether it takes jobs that name no queue" },
    { MEMBER("nodes", TEXT, nodes), "Its nodes, as a host list", .always = true },
    { MEMBER("node_count", INT, node_count), "How many they are" },
    { MEMBER("nodes_up", INT, nodes_up), "How many of them take jobs" },
    { MEMBER("cpus", INT, cpus), "Their CPUs" },
    { MEMBER("gpus", INT, gpus), "Their GPUs" },
    { MEMBER("running", INT, running), "Tasks that run in it" },
    { MEMBER("pending", INT, pending), "Tasks that wait for it" },
    { MEMBER("default_time_s", DURATION, default_time_s), "The limit of a job that names none",
      .nullable = true },
    { MEMBER("max_time_s", DURATION, max_time_s), "The longest limit", .nullable = true },
    { MEMBER("max_nodes", INT, max_nodes), "The most nodes for one job", .nullable = true },
    { MEMBER("priority", INT, priority), "Jobs with more go first", .min = INT64_MIN },
    { MEMBER("groups", TEXTS, groups), "The groups that may use it" },
    { MEMBER("users", TEXTS, users), "And the users; anyone if both are empty" },
    { 0 },
};
const struct record_type queue_view_type = { sizeof(RECORD), queue_members };

void node_view_cleanup(struct node_view *view)
{
    record_clear(&node_view_type, view);
}

static const char *idle_state(const struct node *node)
{
    if (!node->connected)
        return node->joined ? "down" : "absent";
    if (node->drain_reason)
        return "drained";
    if (node->unhealthy)
        return "unhealthy";
    return node->withheld ? "withheld" : "idle";
}

static const char *reason_of(const struct node *node)
{
    if (node->submits_pilots)
        return words_of(node_submits_pilots);
    if (node->provider && !node->connected)
        return node->pilot_note;
    return node->drain_reason ?: node->unhealthy ?: node->withheld;
}

static struct phrase closure_of(const char *cause, const struct strv *queues)
{
    AUTO(buf) struct buf names = { 0 };
    strv_join(&names, queues, ", ");
    if (str_equal(cause, QUEUE_DRAINED))
        return queues->count > 1 ? phrase_of(node_drained_for_many, .queues = names.data)
                                 : phrase_of(node_drained_for, .queue = names.data);
    return queues->count > 1 ? phrase_of(node_prolog_failed_for_many, .queues = names.data)
                             : phrase_of(node_prolog_failed_for, .queue = names.data);
}

/* Adds the closed queues to the node's reason. A node that is closed to all of its queues also
 * shows that in its state. */
static void note_closed_queues(struct node_view *view)
{
    static const struct {
        const char *cause, *state;
    } closures[] = {
        { QUEUE_DRAINED, "drained" },
        { QUEUE_FAILED, "unhealthy" },
    };
    AUTO(buf) struct buf reason = { 0 };
    buf_puts(&reason, view->reason ?: "");
    for (size_t i = 0; i < COUNT_OF(closures); i++) {
        AUTO(strv) struct strv closed = { 0 };
        VEC_EACH(queue, &view->queues)
            if (str_equal(env_get(&view->closed_queues, *queue), closures[i].cause))
                strv_add(&closed, *queue);
        if (!closed.count)
            continue;
        buf_separate(&reason, "; ");
        buf_puts(&reason, closure_of(closures[i].cause, &closed).text);
        str_set(&view->reason, reason.data);
        if (closed.count == view->queues.count && str_equal(view->state, "idle"))
            str_set(&view->state, closures[i].state);
    }
}

void node_view_fill(struct node_view *view, const struct cluster *cluster, const struct node *node)
{
    const struct node_config *config = node->config;
    view->name = xstrdup(node->name);
    view->state = xstrdup(idle_state(node));
    view->reason = xstrdup(reason_of(node));
    view->provider = node->provider ? xstrdup(node->provider->section.name) : NULL;
    view->arch = xstrdup(node->hardware.arch);
    view->system = xstrdup(node->hardware.system);
    view->version = xstrdup(node->hardware.version);
    view->only_user = xstrdup(node->only_user);
    view->rehearsed = node->hardware.rehearsed;
    view->access = node->access;
    view->cpus = node->cpus;
    view->sockets = node->sockets;
    view->threads_per_core = node->threads_per_core;
    view->cores_per_socket = node->cpus / (node->sockets * node->threads_per_core);
    view->memory_bytes = node->memory_bytes;
    view->readings = node->connected && node->has_readings ? node->readings : NO_READINGS;
    view->disk_bytes = node->disk_bytes;
    view->gpus = (int64_t)node->gpus.count;
    view->weight = node->weight;
    AUTO(buf) struct buf types = { 0 };
    gpus_describe(&types, &node->gpus);
    view->gpu_types = xstrdup(types.data);
    view->gpu_trouble = xstrdup(node->hardware.gpu_trouble);
    VEC_EACH(gpu, &node->gpus)
        VEC_PUSH(&view->devices,
                 (struct gpu_view){ gpu - node->gpus.items, xstrdup(gpu->uuid), xstrdup(gpu->type),
                                    xstrdup(gpu->name), gpu->memory_bytes ?: NONE,
                                    gpu->rated_bytes ?: NONE,
                                    .busy_percent = node_gpu_busy_percent(node, gpu->uuid),
                                    .problem = xstrdup(gpu_why_withdrawn(gpu)) });
    strv_add_all(&view->confines, node->hardware.confines.items, node->hardware.confines.count);
    view->pmix = node_is_able(node, ABILITY_PMIX);
    strv_add_all(&view->runtimes, node->hardware.runtimes.items, node->hardware.runtimes.count);
    strv_add_all(&view->closed_queues, node->closed_queues.items, node->closed_queues.count);
    strv_add_all(&view->features, config->features.items, config->features.count);
    strv_add_all(&view->consumables, config->consumables.items, config->consumables.count);
    VEC_EACH(queue, &cluster->queues)
        if (queue->has_node[node->position])
            strv_add(&view->queues, queue->name);
    note_closed_queues(view);
}

struct node_room node_view_room(const struct node_view *view)
{
    return (struct node_room){ MAX(view->cpus - view->cpus_used, 0),
                               MAX(view->memory_bytes - view->memory_used_bytes, 0),
                               MAX(view->gpus * WHOLE_GPU - view->gpus_used_milli, 0) };
}

struct node_readings node_view_readings(const struct node_view *view)
{
    struct node_readings readings = view->readings;
    if (readings.load_milli == NONE)
        readings.load_milli = view->cpus_used * 1000;
    if (readings.load_5m_milli == NONE)
        readings.load_5m_milli = readings.load_15m_milli = readings.load_milli;
    if (view->rehearsed)
        readings.swap_bytes = readings.swap_used_bytes = 0;
    if (readings.memory_free_bytes == NONE)
        readings.memory_free_bytes = node_view_room(view).memory_bytes;
    if (readings.memory_used_bytes == NONE)
        readings.memory_used_bytes = view->memory_used_bytes;
    return readings;
}

void node_view_add(struct node_view *view, const struct share *share)
{
    view->jobs++;
    view->cpus_used += share->cpus;
    view->memory_used_bytes += share->memory_bytes;
    VEC_EACH(held, &share->gpus) {
        view->gpus_used_milli += held->milli;
        VEC_EACH(device, &view->devices)
            device->used_milli += str_equal(device->uuid, held->uuid) ? held->milli : 0;
    }
    if (str_equal(view->state, "idle"))
        str_set(&view->state, "busy");
    else if (str_equal(view->state, "drained"))
        str_set(&view->state, "draining");
}

void node_view_add_sleeper(struct node_view *view, const struct share *share, bool has_claim)
{
    node_view_add(view, &(struct share){ .memory_bytes = share->memory_bytes });
    view->sleepers++;
    if (!has_claim)
        return;
    view->cpus_claimed = MIN(view->cpus_claimed + share->cpus, view->cpus);
    VEC_EACH(held, &share->gpus)
        VEC_EACH(device, &view->devices)
            if (str_equal(device->uuid, held->uuid))
                device->claimed_milli = MIN(device->claimed_milli + held->milli, WHOLE_GPU);
}

void queue_view_cleanup(struct queue_view *view)
{
    record_clear(&queue_view_type, view);
}

void queue_view_fill(struct queue_view *view, const struct cluster *cluster,
                     const struct queue *queue)
{
    const struct queue_config *config = queue->config;
    AUTO(strv) struct strv names = { 0 };
    VEC_EACH(entry, &cluster->order) {
        const struct node *node = *entry;
        if (!queue->has_node[node->position])
            continue;
        strv_add(&names, node->name);
        view->nodes_up += queue_starts_jobs_on(queue, node);
        view->cpus += node->cpus;
        view->gpus += (int64_t)node->gpus.count;
    }
    strv_sort_natural(&names);
    AUTO(buf) struct buf list = { 0 };
    hostlist_format(&list, &names);
    view->name = xstrdup(queue->name);
    view->nodes = buf_take(&list);
    view->node_count = (int64_t)names.count;
    view->is_default = config == cluster->config->default_queue;
    view->default_time_s = config_time_limit_s(config, 0);
    view->max_time_s = config->max_time_s == UNLIMITED ? NONE : config->max_time_s;
    view->priority = config->precedence.priority;
    view->max_nodes = config->max_nodes == UNLIMITED ? NONE : config->max_nodes;
    strv_add_all(&view->groups, config->groups.items, config->groups.count);
    strv_add_all(&view->users, config->users.items, config->users.count);
}
