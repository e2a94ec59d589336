/* Stranded GPUs: free capacity that the usual requests cannot use, because the node has run out of
 * CPUs or memory, or because only slivers of cards are left.
 *
 * The measure is that of Weng et al., "Beware of Fragmentation" (USENIX ATC 2023), with the usual
 * requests learnt as jobs arrive. */
#include <math.h>

#include "sched/core.h"

/* More habits measure better, and make each placement slower in proportion. */
static const size_t most_seen = 512, most_typical = 48;
static const double typical_coverage = 0.95;
static const int64_t relearn_every = 64;
/* Counts are halved this often, so that the habits follow the workload. */
static const int64_t forget_every = 1 << 16;
/* In thousandths of a GPU. Finer steps scatter jobs over many nodes to chase gains that are noise.
 */
static const double cost_step = 40;

static int commonest_first(const void *a, const void *b)
{
    const struct habit *x = a, *y = b;
    return COMPARE(y->count, x->count) ?: COMPARE(x->gpus_milli, y->gpus_milli)
           ?: COMPARE(x->cpus, y->cpus) ?: COMPARE(x->memory_bytes, y->memory_bytes);
}

static void relearn(struct habits *habits)
{
    VEC_SORT(&habits->seen, commonest_first);
    double total = 0, covered = 0;
    VEC_EACH(habit, &habits->seen)
        total += habit->count;
    habits->typical.count = 0;
    bool any_gpus = false;
    VEC_EACH(habit, &habits->seen) {
        if (covered >= typical_coverage * total || habits->typical.count == most_typical)
            break;
        VEC_PUSH(&habits->typical, *habit);
        covered += habit->count;
        any_gpus = any_gpus || habit->gpus_milli;
    }
    VEC_EACH(habit, &habits->typical)
        habit->count /= covered;
    if (!any_gpus)
        habits->typical.count = 0;
    habits->seen.count = MIN(habits->seen.count, most_seen);
}

void habits_learn(struct habits *habits, const struct request *request)
{
    int64_t nodes = request_min_nodes(request);
    struct habit asked = { request_min_cpus(request) / nodes, request->memory_bytes,
                           request_min_gpus_milli(request) / nodes, 1 };
    bool known = false, forget = ++habits->total % forget_every == 0;
    VEC_EACH(habit, &habits->seen) {
        bool same = habit->cpus == asked.cpus && habit->gpus_milli == asked.gpus_milli;
        habit->count = (forget ? habit->count / 2 : habit->count) + same;
        if (same)
            habit->memory_bytes +=
                (int64_t)((double)(asked.memory_bytes - habit->memory_bytes) / habit->count);
        known = known || same;
    }
    if (!known)
        VEC_PUSH(&habits->seen, asked);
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
        bool runs = habit->gpus_milli && gpus_fit && habit->cpus <= left->cpus &&
                    habit->memory_bytes <= left->memory_bytes;
        expected += habit->count * (double)(runs ? too_small : left->total_milli);
    }
    return expected;
}

static double stranded_after(const struct sched *sched, const int64_t *room,
                             const struct seat *seat)
{
    struct leftovers left;
    left.cpus = room[ROOM_CPUS] - seat->cpus;
    left.memory_bytes = room[ROOM_MEMORY] - seat->memory_bytes;
    left.whole = left.total_milli = 0;
    left.sliver_count = 0;
    for (size_t i = 0; i < sched->cluster->order.items[seat->position]->gpus.count; i++) {
        int64_t milli =
            room[sched->layout.gpus_at + i] - (seat_has_gpu(seat, i) ? seat->gpu_milli : 0);
        left.total_milli += MAX(milli, 0);
        if (milli == WHOLE_GPU)
            left.whole++;
        else if (milli > 0)
            left.slivers[left.sliver_count++] = milli;
    }
    return left.total_milli ? stranded(&sched->habits, &left) : 0;
}

int64_t strand_cost(const struct sched *sched, const int64_t *room, const struct seat *seat)
{
    struct seat nothing = { .position = seat->position };
    double growth = stranded_after(sched, room, seat) - stranded_after(sched, room, &nothing);
    return (int64_t)ceil(growth / cost_step);
}
