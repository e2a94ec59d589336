/* Rooms: each node's free resources as a vector, and the allotments that jobs take out of them. */
#include "sched/core.h"

/* Holds any request, and leaves room for sums. */
static const int64_t unknown_disk_bytes = INT64_MAX / 2;
/* The memory of a node where it is not counted: more than its jobs can ask for together. */
static const int64_t endless_bytes = INT64_C(1) << 61;

static void find_consumables(struct room_layout *layout, const struct cluster *cluster)
{
    VEC_EACH(node, &cluster->order) {
        VEC_EACH(text, &(*node)->config->consumables) {
            struct amount amount;
            struct error ignored;
            if (amount_parse(*text, &amount, &ignored) == 0 &&
                !strv_contains_nocase(&layout->consumables, amount.name))
                strv_add(&layout->consumables, amount.name);
        }
    }
}

static int64_t allowance(int64_t limit)
{
    return limit == NONE ? INT32_MAX : MIN(limit, INT32_MAX);
}

static uint64_t mix(uint64_t digest, uint64_t value)
{
    digest = (digest ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return digest ^ digest >> 29;
}

static uint64_t kind_of(const struct node *node)
{
    uint64_t digest = mix(mix(mix(1, node->cpus), node->threads_per_core), node->memory_bytes);
    VEC_EACH(gpu, &node->gpus) {
        for (const char *letter = gpu->type; *letter; letter++)
            digest = mix(digest, *letter);
        digest = mix(mix(digest, 0), gpu->rated_bytes);
    }
    return digest;
}

static void update_digest(const struct room_layout *layout, const struct cluster *cluster,
                          int64_t *rooms, size_t position)
{
    uint64_t digest = layout->kinds[position];
    for (size_t at = layout->node_at[position]; at < layout->node_at[position + 1]; at++)
        digest = mix(digest, rooms[at]);
    /* None is zero, which can then mean no digest. */
    rooms[layout->node_at[cluster->order.count] + position] = (int64_t)(digest | 1);
}

static void fill_capacity(const struct room_layout *layout, const struct cluster *cluster,
                          const struct node *node)
{
    int64_t *room = layout->capacity + layout->node_at[node->position];
    room[ROOM_CPUS] = node->cpus;
    room[ROOM_MEMORY] = cluster->config->cluster.count_memory ? node->memory_bytes : endless_bytes;
    room[ROOM_DISK] = node->disk_bytes ?: unknown_disk_bytes;
    for (size_t i = 0; i < layout->consumables.count; i++) {
        int64_t count = amount_of(&node->config->consumables, layout->consumables.items[i]);
        room[ROOM_CONSUMABLES + i] = MAX(count, 0);
    }
    for (size_t i = 0; i < cluster->queues.count; i++) {
        const struct queue_config *queue = cluster->queues.items[i].config;
        if (layout->queue_at[i]) {
            room[layout->queue_at[i]] = allowance(queue->max_cpus_per_node);
            room[layout->queue_at[i] + 1] = allowance(config_slots(queue, node->name));
        }
    }
    for (size_t i = 0; i < node->gpus.count; i++)
        room[layout->gpus_at + i] = WHOLE_GPU;
    layout->kinds[node->position] = kind_of(node);
    update_digest(layout, cluster, layout->capacity, node->position);
}

void room_layout_build(struct room_layout *layout, const struct cluster *cluster)
{
    room_layout_cleanup(layout);
    find_consumables(layout, cluster);
    layout->gpus_at = ROOM_CONSUMABLES + layout->consumables.count;
    layout->queue_at = xcalloc(cluster->queues.count, sizeof(size_t));
    for (size_t i = 0; i < cluster->queues.count; i++) {
        const struct queue_config *queue = cluster->queues.items[i].config;
        if (queue->max_cpus_per_node != NONE || queue->slots != NONE || queue->node_slots.count) {
            layout->queue_at[i] = layout->gpus_at;
            layout->gpus_at += 2;
        }
    }
    size_t count = cluster->order.count;
    layout->node_at = xcalloc(count + 1, sizeof(size_t));
    for (size_t i = 0; i < count; i++)
        layout->node_at[i + 1] =
            layout->node_at[i] + layout->gpus_at + cluster->order.items[i]->gpus.count;
    layout->kinds = xcalloc(count, sizeof(uint64_t));
    layout->capacity = xcalloc(layout->node_at[count] + count, sizeof(int64_t));
    VEC_EACH(node, &cluster->order)
        fill_capacity(layout, cluster, *node);
}

void room_layout_cleanup(struct room_layout *layout)
{
    strv_cleanup(&layout->consumables);
    free(layout->queue_at);
    free(layout->node_at);
    free(layout->kinds);
    free(layout->capacity);
    *layout = (struct room_layout){ 0 };
}

int64_t *rooms_new(const struct sched *sched)
{
    size_t count = sched->cluster->order.count;
    return xcalloc(sched->layout.node_at[count] + count, sizeof(int64_t));
}

int64_t *rooms_copy(const struct sched *sched, const int64_t *rooms)
{
    size_t count = sched->cluster->order.count;
    return xmemdup(rooms, (sched->layout.node_at[count] + count) * sizeof *rooms);
}

const int64_t *rooms_digests(const struct sched *sched, const int64_t *rooms)
{
    return rooms + sched->layout.node_at[sched->cluster->order.count];
}

void rooms_withdraw_gpu(const struct sched *sched, int64_t *rooms, size_t position, size_t index)
{
    rooms[sched->layout.node_at[position] + sched->layout.gpus_at + index] -= WHOLE_GPU;
    update_digest(&sched->layout, sched->cluster, rooms, position);
}

struct amounts rooms_total(const struct sched *sched, const int64_t *rooms)
{
    const struct room_layout *layout = &sched->layout;
    struct amounts total = { 0 };
    for (size_t position = 0; position < sched->cluster->order.count; position++) {
        size_t at = layout->node_at[position];
        if (rooms[at + ROOM_CPUS] <= 0)
            continue;
        total.cpus += rooms[at + ROOM_CPUS];
        for (at += layout->gpus_at; at < layout->node_at[position + 1]; at++)
            total.gpus_milli += MAX(rooms[at], 0);
    }
    return total;
}

void room_add(const struct sched *sched, int64_t *room, const struct shape *shape,
              const struct queue *queue, const struct allotment *allotment, enum parts parts,
              int sign)
{
    const struct room_layout *layout = &sched->layout;
    if (parts & PART_REST) {
        room[ROOM_MEMORY] += sign * allotment->memory_bytes;
        room[ROOM_DISK] += sign * shape->request.disk_bytes;
        for (size_t i = 0; i < layout->consumables.count; i++)
            room[ROOM_CONSUMABLES + i] += sign * allotment_consumes(allotment, shape, i);
    }
    if (!(parts & PART_PROCESSORS))
        return;
    room[ROOM_CPUS] += sign * allotment->cpus;
    size_t queue_at = queue ? layout->queue_at[queue - sched->cluster->queues.items] : 0;
    if (queue_at) {
        room[queue_at] += sign * allotment->cpus;
        room[queue_at + 1] += sign * allotment->processes;
    }
    for (size_t i = 0; i < sched->cluster->order.items[allotment->position]->gpus.count; i++)
        room[layout->gpus_at + i] +=
            allotment_has_gpu(allotment, i) ? sign * allotment->gpu_milli : 0;
}

void rooms_add_allotment(const struct sched *sched, int64_t *rooms, const struct shape *shape,
                         const struct queue *queue, const struct allotment *allotment, int sign)
{
    int64_t *room = rooms + sched->layout.node_at[allotment->position];
    room_add(sched, room, shape, queue, allotment, PART_ALL, sign);
    update_digest(&sched->layout, sched->cluster, rooms, allotment->position);
}

/* A card that the node no longer reports is taken to be the one now at its index. That may hold
 * back a free card until the job ends, but never gives one out twice. */
size_t node_find_gpu(const struct node *node, const struct gpu_share *held)
{
    VEC_EACH(gpu, &node->gpus)
        if (str_equal(gpu->uuid, held->uuid))
            return gpu - node->gpus.items;
    return (size_t)held->index % MAX_GPUS_PER_NODE;
}

struct allotment allotment_of_share(const struct node *node, const struct share *share)
{
    struct allotment allotment = { node->position, share->processes, share->cpus,
                                   share->memory_bytes };
    VEC_EACH(held, &share->gpus) {
        allotment_add_gpu(&allotment, node_find_gpu(node, held));
        allotment.gpu_milli = held->milli;
    }
    return allotment;
}

void rooms_add_parts(const struct sched *sched, int64_t *rooms, const struct job *job,
                     enum parts parts, int sign)
{
    const struct queue *queue = cluster_queue(sched->cluster, job->attempt->queue);
    VEC_EACH(share, &job->attempt->shares) {
        const struct node *node = cluster_node(sched->cluster, share->node);
        if (!node)
            continue;
        const struct allotment allotment = allotment_of_share(node, share);
        int64_t *room = rooms + sched->layout.node_at[node->position];
        room_add(sched, room, job->shape, queue, &allotment, parts, sign);
        update_digest(&sched->layout, sched->cluster, rooms, node->position);
    }
}

void rooms_add_job(const struct sched *sched, int64_t *rooms, const struct job *job, int sign)
{
    rooms_add_parts(sched, rooms, job, job_parts(job), sign);
}

static int compare_shares(const void *a, const void *b)
{
    return str_compare_natural(((const struct share *)a)->node, ((const struct share *)b)->node);
}

void placement_to_shares(const struct sched *sched, const placement *allotments, allocation *shares)
{
    VEC_EACH(allotment, allotments) {
        const struct node *node = sched->cluster->order.items[allotment->position];
        struct share share = { xstrdup(node->name), allotment->processes, allotment->cpus,
                               allotment->memory_bytes, .idle_cpus = allotment->idle_cpus };
        for (size_t i = 0; i < node->gpus.count; i++) {
            const struct gpu *gpu = &node->gpus.items[i];
            if (allotment_has_gpu(allotment, i))
                VEC_PUSH(&share.gpus, (struct gpu_share){ xstrdup(gpu->uuid), xstrdup(gpu->type),
                                                          (int64_t)i, allotment->gpu_milli });
        }
        VEC_PUSH(shares, share);
    }
    VEC_SORT(shares, compare_shares);
}
