/* Stranded GPUs: free capacity that the usual requests cannot use, because the node has run out of
 * CPUs or memory, or because only slivers of cards are left.
 *
 * The measure is that of Weng et al., "Beware of Fragmentation" (USENIX ATC 2023), with the usual
 * requests learnt as jobs arrive. Each weighs as much as the GPUs that it asks for: counted by the
 * job, a rare request for a whole node would never have one kept for it. */
#include <math.h>

#include "sched/core.h"

/* More habits measure better, and make each placement slower in proportion. */
static const size_t most_seen = 512, most_typical = 48;
static const double typical_coverage = 0.95;
static const int64_t relearn_every = 64;
/* Weights are halved this often, so that the habits follow the workload. */
static const int64_t forget_every = 1 << 16;
/* In thousandths of a GPU. Finer steps scatter jobs over many nodes, for gains that are noise. */
static const double cost_step = 50;

static int heaviest_first(const void *a, const void *b)
{
    const struct habit *x = a, *y = b;
    return COMPARE(y->weight, x->weight) ?: COMPARE(x->gpus_milli, y->gpus_milli)
           ?: COMPARE(x->cpus, y->cpus) ?: COMPARE(x->memory_bytes, y->memory_bytes);
}

static void relearn(struct habits *habits)
{
    VEC_SORT(&habits->seen, heaviest_first);
    double total = 0, covered = 0;
    VEC_EACH(habit, &habits->seen)
        total += habit->weight;
    habits->typical.count = 0;
    VEC_EACH(habit, &habits->seen) {
        if (covered >= typical_coverage * total || habits->typical.count == most_typical)
            break;
        VEC_PUSH(&habits->typical, *habit);
        covered += habit->weight;
    }
    VEC_EACH(habit, &habits->typical)
        habit->weight /= covered;
    habits->seen.count = MIN(habits->seen.count, most_seen);
}

void habits_init(struct habits *habits)
{
    VEC_PUSH(&habits->typical, (struct habit){ 1, MIB, WHOLE_GPU, 1 });
}

static void add_habit(struct habits *habits, struct habit asked)
{
    VEC_EACH(habit, &habits->seen) {
        if (habit->cpus != asked.cpus || habit->gpus_milli != asked.gpus_milli)
            continue;
        habit->weight += asked.weight;
        habit->memory_bytes += (int64_t)((double)(asked.memory_bytes - habit->memory_bytes) *
                                         asked.weight / habit->weight);
        return;
    }
    VEC_PUSH(&habits->seen, asked);
}

void habits_learn(struct habits *habits, const struct request *request,
                  int64_t default_memory_per_cpu_bytes)
{
    int64_t nodes = request_min_nodes(request), cpus = request_min_cpus(request) / nodes;
    int64_t gpus_milli = request_min_gpus_milli(request) / nodes, bytes = request->memory_bytes;
    int64_t per_cpu_bytes = request->memory_per_cpu_bytes ?: default_memory_per_cpu_bytes ?: MIB;
    if (!gpus_milli || (!bytes && __builtin_mul_overflow(cpus, per_cpu_bytes, &bytes)))
        return;
    add_habit(habits, (struct habit){ cpus, bytes, gpus_milli, (double)gpus_milli });
    if (++habits->total % forget_every == 0)
        VEC_EACH(habit, &habits->seen)
            habit->weight /= 2;
    if (habits->total < relearn_every || habits->total % relearn_every == 0)
        relearn(habits);
}

void habits_cleanup(struct habits *habits)
{
    free(habits->seen.items);
    free(habits->typical.items);
}

struct leftovers {
    int64_t cpus, memory_bytes, whole, total_milli;
    size_t sliver_count;
    int64_t slivers[MAX_GPUS_PER_NODE];
};

static double stranded(const struct habits *habits, const struct leftovers *left)
{
    double expected = 0;
    VEC_EACH(habit, &habits->typical) {
        int64_t too_small = 0;
        for (size_t i = 0; i < left->sliver_count; i++)
            too_small += left->slivers[i] < habit->gpus_milli ? left->slivers[i] : 0;
        bool gpus_fit = habit->gpus_milli < WHOLE_GPU
                            ? too_small < left->total_milli
                            : habit->gpus_milli <= left->whole * WHOLE_GPU;
        bool runs =
            gpus_fit && habit->cpus <= left->cpus && habit->memory_bytes <= left->memory_bytes;
        expected += habit->weight * (double)(runs ? too_small : left->total_milli);
    }
    return expected;
}

static void find_leftovers(const struct sched *sched, const int64_t *room, const struct seat *seat,
                           struct leftovers *left)
{
    left->cpus = room[ROOM_CPUS] - seat->cpus;
    left->memory_bytes = room[ROOM_MEMORY] - seat->memory_bytes;
    left->whole = left->total_milli = 0;
    left->sliver_count = 0;
    for (size_t i = 0; i < sched->cluster->order.items[seat->position]->gpus.count; i++) {
        int64_t milli =
            room[sched->layout.gpus_at + i] - (seat_has_gpu(seat, i) ? seat->gpu_milli : 0);
        left->total_milli += MAX(milli, 0);
        if (milli == WHOLE_GPU)
            left->whole++;
        else if (milli > 0)
            left->slivers[left->sliver_count++] = milli;
    }
}

int64_t strand_cost(const struct sched *sched, const int64_t *room, const struct seat *seat)
{
    struct leftovers before, after;
    find_leftovers(sched, room, &(struct seat){ .position = seat->position }, &before);
    if (!before.total_milli)
        return 0;
    find_leftovers(sched, room, seat, &after);
    double growth = stranded(&sched->habits, &after) - stranded(&sched->habits, &before);
    /* Near ties keep jobs without GPUs away from free ones, and then keep idle nodes whole. */
    bool untouched =
        before.whole == (int64_t)sched->cluster->order.items[seat->position]->gpus.count;
    return 4 * (int64_t)ceil(growth / cost_step) + 2 * !seat->gpu_count + untouched;
}
