/* The half of step.h that chooses a step's nodes and GPUs. */
#include <inttypes.h>

#include "base/hostlist.h"
#include "base/wording/placement.h"
#include "model/step.h"

/* One of the job's nodes. */
struct step_offer {
    const struct share *whole, *left;
    bool required, chosen;
    int64_t free_gpus, most; /* the most processes that it can take */
    int64_t processes, gpus; /* what it is given */
};

typedef VEC(struct step_offer) offers;

void step_subtract(allocation *left, const struct step *step)
{
    const struct share *held = step->shares.items, *end = held + step->shares.count;
    VEC_EACH(share, left) {
        if (held == end || !str_equal(share->node, held->node))
            continue;
        share->cpus -= held->cpus;
        share->memory_bytes -= held->memory_bytes;
        VEC_EACH(gpu, &share->gpus)
            VEC_EACH(taken, &held->gpus)
                if (gpu->index == taken->index)
                    gpu->milli = 0;
        held++;
    }
}

static bool takes_all_gpus(const struct step_request *request)
{
    return request->gpus == NONE && !request->total_gpus && !request->gpus_per_process;
}

static bool is_free(const struct step_request *request, const struct gpu_share *gpu)
{
    return gpu->milli && (!request->gpu_type || str_equal_nocase(gpu->type, request->gpu_type));
}

/* What `processes` would hold of a node, but for GPUs. */
static struct share size_share(const struct step_request *request, const struct share *whole,
                               int64_t processes)
{
    int64_t usable = share_usable_cpus(whole);
    int64_t cpus = processes * (request->cpus_per_process ?: 1);
    if (request->overcommit)
        cpus = MIN(cpus, usable);
    if (request->all_cpus)
        cpus = MAX(cpus, usable);
    /* With each thread that it uses, a step holds the idle ones of that core. */
    int64_t held = whole->idle_cpus ? cpus * whole->cpus / usable : cpus;
    struct share share = { NULL, processes, held, request->memory_bytes, .idle_cpus = held - cpus };
    if (!share.memory_bytes &&
        __builtin_mul_overflow(cpus, request->memory_per_cpu_bytes, &share.memory_bytes))
        share.memory_bytes = UNLIMITED;
    return share;
}

static int64_t gpus_needed(const struct step_request *request, const struct step_offer *offer,
                           int64_t processes)
{
    if (takes_all_gpus(request))
        return (int64_t)offer->whole->gpus.count;
    int64_t least = MAX(request->gpus, request->total_gpus > 0);
    return MAX(least, processes * request->gpus_per_process);
}

static int64_t most_processes(const struct step_request *request, const struct step_offer *offer)
{
    int64_t fits = 0, most = request->processes_per_node ?: MAX_STEP_PROCESSES_PER_NODE;
    while (fits < most) {
        int64_t tried = (fits + most + 1) / 2;
        struct share share = size_share(request, offer->whole, tried);
        if (share.cpus <= offer->left->cpus && share.memory_bytes <= offer->left->memory_bytes &&
            gpus_needed(request, offer, tried) <= offer->free_gpus)
            fits = tried;
        else
            most = tried - 1;
    }
    return request->processes || fits >= request->processes_per_node ? fits : 0;
}

static int gather(const struct step_request *request, const allocation *whole,
                  const allocation *left, offers *all, struct error *err)
{
    AUTO(strv) struct strv required = { 0 }, excluded = { 0 }, nodes = { 0 };
    TRY(hostlist_expand(request->required_nodes ?: "", &required, err));
    TRY(hostlist_expand(request->excluded_nodes ?: "", &excluded, err));
    for (size_t i = 0; i < whole->count; i++) {
        const char *node = whole->items[i].node;
        struct step_offer offer = { &whole->items[i], &left->items[i],
                                    strv_contains(&required, node) };
        VEC_EACH(gpu, &offer.left->gpus)
            offer.free_gpus += is_free(request, gpu);
        offer.most = most_processes(request, &offer);
        if (strv_contains(&excluded, node))
            continue;
        strv_add(&nodes, node);
        VEC_PUSH(all, offer);
    }
    VEC_EACH(name, &required)
        if (!strv_contains(&nodes, *name))
            return strv_contains(&excluded, *name)
                       ? fail_as(err, step_node_excluded, .node = *name)
                       : fail_as(err, step_node_outside_job, .node = *name);
    return 0;
}

/* Chooses `count` nodes: those that are required, and then the first that have any room. With
 * `roomiest`, it prefers those that have the most. */
static bool choose(offers *all, int64_t count, bool roomiest)
{
    VEC_EACH(offer, all) {
        offer->chosen = offer->required;
        count -= offer->required;
        if (offer->required && !offer->most)
            return false;
    }
    for (; count > 0; count--) {
        struct step_offer *best = NULL;
        VEC_EACH(offer, all)
            if (!offer->chosen && offer->most && (!best || (roomiest && offer->most > best->most)))
                best = offer;
        if (!best)
            return false;
        best->chosen = true;
    }
    return true;
}

/* Deals processes round robin: first up to as many as the job itself has on each node, and then up
 * to as many as fit. If they are `packed`, each node takes all that it can at its first turn. */
static bool deal_processes(offers *all, int64_t total, bool packed)
{
    VEC_EACH(offer, all) {
        offer->processes = offer->chosen ? 1 : 0;
        total -= offer->processes;
    }
    for (int beyond = 0; beyond < 2; beyond++) {
        for (int64_t before = 0; total > 0 && total != before;) {
            before = total;
            VEC_EACH(offer, all) {
                int64_t cap = beyond ? offer->most : MIN(offer->most, offer->whole->processes);
                int64_t room = offer->chosen ? MAX(MIN(cap - offer->processes, total), 0) : 0;
                int64_t takes = packed ? room : MIN(room, 1);
                offer->processes += takes;
                total -= takes;
            }
        }
    }
    return total == 0;
}

static bool deal_gpus(const struct step_request *request, offers *all)
{
    int64_t total = request->total_gpus;
    VEC_EACH(offer, all) {
        offer->gpus = offer->chosen ? gpus_needed(request, offer, offer->processes) : 0;
        total -= offer->gpus;
    }
    for (int64_t before = 0; total > 0 && total != before;) {
        before = total;
        VEC_EACH(offer, all) {
            bool takes = offer->chosen && total > 0 && offer->gpus < offer->free_gpus;
            offer->gpus += takes;
            total -= takes;
        }
    }
    return total <= 0;
}

static void add_share(const struct step_request *request, const struct step_offer *offer,
                      allocation *ret)
{
    struct share share = size_share(request, offer->whole, offer->processes);
    share.node = xstrdup(offer->whole->node);
    VEC_EACH(gpu, &offer->left->gpus)
        if (is_free(request, gpu) && (int64_t)share.gpus.count < offer->gpus)
            VEC_PUSH(&share.gpus, (struct gpu_share){ xstrdup(gpu->uuid), xstrdup(gpu->type),
                                                      gpu->index, gpu->milli });
    VEC_PUSH(ret, share);
}

static int explain(const struct step_request *request, const offers *all, int64_t nodes,
                   int64_t processes, struct error *err)
{
    int64_t cpus = 0, gpus = 0, memory_bytes = 0;
    VEC_EACH(offer, all) {
        cpus += MIN(offer->left->cpus, share_usable_cpus(offer->whole));
        gpus += offer->free_gpus;
        memory_bytes = MAX(memory_bytes, offer->left->memory_bytes);
    }
    int64_t wanted_cpus = processes * (request->cpus_per_process ?: 1);
    int64_t wanted_gpus =
        MAX(MAX(nodes * request->gpus, request->total_gpus), processes * request->gpus_per_process);
    if (wanted_gpus > gpus && request->gpu_type)
        return fail_as(err, step_needs_more_gpus_of_type, .asked = wanted_gpus,
                       .type = request->gpu_type, .most = gpus);
    if (wanted_gpus > gpus)
        return fail_as(err, step_needs_more_gpus, .asked = wanted_gpus, .most = gpus);
    if (wanted_cpus > cpus && !request->overcommit)
        return fail_as(err, step_needs_more_cpus, .asked = wanted_cpus, .most = cpus);
    if (request->memory_bytes > memory_bytes)
        return fail_as(err, step_needs_more_memory, .asked_bytes = request->memory_bytes,
                       .most_bytes = memory_bytes);
    return fail_as(err, step_does_not_fit, .processes = processes, .nodes = nodes);
}

static int check_gpu_map(const struct step_request *request, const allocation *shares,
                         struct error *err)
{
    for (size_t i = 0; i < MIN(request->gpu_map.count, MAX_STEP_PROCESSES_PER_NODE); i++) {
        const char *entry = request->gpu_map.items[i];
        AUTO(ranges) struct ranges gpus = { 0 };
        int64_t last = ranges_parse(entry, &gpus, err) < 0
                           ? UNLIMITED
                           : ranges_at(&gpus, ranges_size(&gpus) - 1);
        VEC_EACH(share, shares)
            if (share->gpus.count && (int64_t)i < share->processes &&
                last >= (int64_t)share->gpus.count)
                return fail_as(err, step_has_no_such_gpu, .gpus = share->gpus.count,
                               .node = share->node, .value = entry);
    }
    return 0;
}

int step_place(const struct step_request *request, const allocation *whole, const allocation *left,
               allocation *ret, struct error *err)
{
    AUTO(vec) offers all = { 0 };
    TRY(gather(request, whole, left, &all, err));
    int64_t required = 0, usable = (int64_t)all.count;
    VEC_EACH(offer, &all)
        required += offer->required;
    int64_t spread = MIN(request->processes ?: usable, request->total_gpus ?: usable);
    int64_t nodes = MAX(request->nodes ?: required ?: MIN(usable, spread), MAX(required, 1));
    int64_t processes = request->processes ?: nodes * (request->processes_per_node ?: 1);
    if (nodes > usable)
        return fail_as(err, step_needs_more_nodes, .asked = nodes, .most = usable);
    if (nodes > processes)
        return fail_as(err, step_has_more_nodes_than_processes);
    for (int roomiest = 0; roomiest < 2; roomiest++) {
        if (!choose(&all, nodes, roomiest) || !deal_processes(&all, processes, request->packed) ||
            !deal_gpus(request, &all))
            continue;
        VEC_EACH(offer, &all)
            if (offer->chosen)
                add_share(request, offer, ret);
        return check_gpu_map(request, ret, err);
    }
    return explain(request, &all, nodes, processes, err);
}
