#include "node/linux/binding.h"

/* Beside the levels of cores.h: a CPU by itself, and all of them together. */
enum { EACH_THREAD = LEVEL_COUNT, EVERYTHING };

static int64_t place_of(const struct cpu *cpu, int level)
{
    if (level == EVERYTHING)
        return 0;
    return level == EACH_THREAD ? cpu->id : cpu->in[level];
}

/* A run of CPUs that have one place at some level. */
struct group {
    const struct cpu *first;
    int64_t count, taken;
};

typedef VEC(struct group) groups;

static groups group_by(const topology *cpus, int level)
{
    groups all = { 0 };
    VEC_EACH(cpu, cpus) {
        if (!all.count || place_of(cpu, level) != place_of(cpu - 1, level))
            VEC_PUSH(&all, ((struct group){ cpu }));
        all.items[all.count - 1].count++;
    }
    return all;
}

static topology first_threads(const topology *cpus, int64_t per_core)
{
    topology kept = { 0 };
    AUTO(vec) groups cores = group_by(cpus, LEVEL_CORE);
    VEC_EACH(core, &cores)
        for (int64_t i = 0; i < MIN(core->count, per_core); i++)
            VEC_PUSH(&kept, core->first[i]);
    return kept;
}

static bool has_equal_groups(const topology *cpus, int level, int64_t count)
{
    AUTO(vec) groups all = group_by(cpus, level);
    VEC_EACH(group, &all)
        if (group->count != all.items[0].count)
            return false;
    return (int64_t)all.count == count;
}

static int choose_level(const topology *cpus, const char *bind, int64_t processes, int64_t width)
{
    if (str_equal(bind, BIND_SOCKETS))
        return LEVEL_PACKAGE;
    if (str_equal(bind, BIND_NUMA))
        return LEVEL_NUMA;
    if (str_equal(bind, BIND_CORES))
        return LEVEL_CORE;
    if (str_equal(bind, BIND_THREADS) || processes * width == (int64_t)cpus->count)
        return EACH_THREAD;
    if (has_equal_groups(cpus, LEVEL_CORE, processes * width))
        return LEVEL_CORE;
    return width == 1 && has_equal_groups(cpus, LEVEL_PACKAGE, processes) ? LEVEL_PACKAGE
                                                                          : EVERYTHING;
}

/* The first group from `start` on, in a circle, that has `wanted` CPUs left; or NONE. */
static int64_t find_room(const groups *all, int64_t start, int64_t wanted)
{
    for (size_t i = 0; i < all->count; i++) {
        size_t at = (start + i) % all->count;
        if (all->items[at].count - all->items[at].taken >= wanted)
            return (int64_t)at;
    }
    return NONE;
}

/* Takes the next CPU from the group at `*at`, or from the first after it that has one. Once all are
 * taken, they are dealt again. */
static const struct cpu *take(groups *all, int64_t *at)
{
    if (find_room(all, *at, 1) == NONE)
        VEC_EACH(group, all)
            group->taken = 0;
    *at = find_room(all, *at, 1);
    struct group *group = &all->items[*at];
    return group->first + group->taken++;
}

static void add_number(struct ranges *pieces, int64_t number)
{
    VEC_PUSH(pieces, ((struct run){ number, number, 1 }));
}

static struct ranges select_places(const topology *cpus, int level, const struct ranges *places)
{
    AUTO(ranges) struct ranges pieces = { 0 };
    VEC_EACH(cpu, cpus)
        if (ranges_contain(places, place_of(cpu, level)))
            add_number(&pieces, cpu->id);
    return ranges_unite(&pieces);
}

void binding_lay_out(const topology *cpus, const struct step_request *request, int64_t processes,
                     struct ranges *ret)
{
    int64_t width = MIN(request->cpus_per_process ?: 1, (int64_t)cpus->count);
    AUTO(vec) topology sparing = first_threads(cpus, request->threads_per_core ?: UNLIMITED);
    /* The threads that were to stay idle are still better than a CPU that is shared. */
    const topology *usable = processes * width <= (int64_t)sparing.count ? &sparing : cpus;
    int level = choose_level(usable, request->bind, processes, width);

    /* While there are cores enough, no two processes get the same. */
    AUTO(vec) topology one_each = first_threads(usable, 1);
    bool spreads = level != EACH_THREAD && processes * width <= (int64_t)one_each.count;
    bool in_blocks = str_equal(request->bind_order, ORDER_BLOCK);
    bool scatters = str_equal(request->bind_order, ORDER_SCATTER);
    int outer = level == LEVEL_NUMA ? LEVEL_NUMA : LEVEL_PACKAGE;
    AUTO(vec) groups all = group_by(spreads ? &one_each : usable, in_blocks ? EVERYTHING : outer);
    if (!all.count)
        return;

    for (int64_t local = 0, at = 0; local < processes; local++, at += !scatters) {
        int64_t roomy = scatters ? NONE : find_room(&all, at, width);
        at = roomy == NONE ? at : roomy;
        AUTO(ranges) struct ranges pieces = { 0 };
        for (int64_t i = 0; i < width; i++, at += scatters)
            add_number(&pieces, place_of(take(&all, &at), level));
        AUTO(ranges) struct ranges places = ranges_unite(&pieces);
        ret[local] = select_places(usable, level, &places);
    }
}

struct ranges binding_select(const topology *cpus, const struct step_request *request,
                             const struct ranges *entry)
{
    return select_places(cpus, str_equal(request->bind, BIND_NUMA) ? LEVEL_NUMA : EACH_THREAD,
                         entry);
}

struct ranges binding_numa_nodes(const topology *cpus, const struct ranges *chosen)
{
    AUTO(ranges) struct ranges pieces = { 0 };
    VEC_EACH(cpu, cpus)
        if (!chosen || ranges_contain(chosen, cpu->id))
            add_number(&pieces, cpu->in[LEVEL_NUMA]);
    return ranges_unite(&pieces);
}
