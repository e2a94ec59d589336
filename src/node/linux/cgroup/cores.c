#include "node/linux/cgroup/cores.h"

#include <inttypes.h>

#include "base/units.h"

void cores_format(struct buf *out, const topology *cpus)
{
    VEC_EACH(cpu, cpus) {
        buf_separate(out, " ");
        buf_put_int(out, cpu->id);
        for (enum level level = 0; level < LEVEL_COUNT; level++)
            buf_printf(out, ":%" PRId64, cpu->in[level]);
    }
}

void cores_parse(const char *text, topology *cpus)
{
    for (struct cpu cpu = { 0 }; scan_digits(&text, &cpu.id); text += *text == ' ') {
        for (enum level level = 0; level < LEVEL_COUNT && *text == ':'; level++) {
            text++;
            scan_digits(&text, &cpu.in[level]);
        }
        VEC_PUSH(cpus, cpu);
    }
}

struct ranges cores_read_list(const char *list)
{
    struct ranges set = { 0 };
    /* The list of a cgroup that is just being made or removed is empty. */
    if (ranges_parse(list, &set, &(struct error){ 0 }) < 0)
        ranges_cleanup(&set);
    return set;
}

void cores_add_load(topology *cpus, const char *list, int64_t load)
{
    AUTO(ranges) struct ranges set = cores_read_list(list);
    VEC_EACH(cpu, cpus)
        cpu->load += ranges_rank(&set, cpu->id) >= 0 ? load : 0;
}

enum standing { BARRED, OPEN, TAKEN };

struct choice {
    const struct cpu *cpus;
    enum standing *standings;
    size_t count;
    int64_t wanted; /* still */
};

/* Positions in a choice, up to but not including `end`. */
struct span {
    size_t first, end;
};

/* Steps `group`, which starts zeroed, through the runs in `span` that share a place at `level`.
 * Below the cores, each CPU stands alone. */
static bool next_group(const struct choice *choice, struct span span, enum level level,
                       struct span *group)
{
    size_t first = MAX(group->end, span.first), end = first + 1;
    while (level < LEVEL_COUNT && end < span.end &&
           choice->cpus[end].in[level] == choice->cpus[first].in[level])
        end++;
    *group = (struct span){ first, end };
    return first < span.end;
}

static int64_t count_open(const struct choice *choice, struct span span)
{
    int64_t open = 0;
    for (size_t i = span.first; i < span.end; i++)
        open += choice->standings[i] == OPEN;
    return open;
}

/* The smallest room that is enough, so that larger ones stay whole; or else the largest. */
static bool fits_better(int64_t room, int64_t best, int64_t wanted)
{
    return best < wanted ? room > best : room >= wanted && room < best;
}

/* One rule serves every level, from packages to threads. */
static void take(struct choice *choice, struct span span, enum level level)
{
    while (choice->wanted) {
        struct span best = { 0 };
        int64_t best_room = 0;
        for (struct span group = { 0 }; next_group(choice, span, level, &group);) {
            int64_t room = count_open(choice, group);
            if (fits_better(room, best_room, choice->wanted)) {
                best = group;
                best_room = room;
            }
        }
        if (!best_room)
            return;
        if (level < LEVEL_COUNT) {
            take(choice, best, level + 1);
        } else {
            choice->standings[best.first] = TAKEN;
            choice->wanted--;
        }
    }
}

static bool is_whole(const struct choice *choice, struct span core)
{
    return count_open(choice, core) == (int64_t)(core.end - core.first);
}

/* The threads left over on other jobs' cores can look like a tight fit. A job that can be made of
 * whole cores is spared them. */
static void bar_leftovers(struct choice *choice, struct span span)
{
    int64_t whole = 0, width = 1;
    for (struct span core = { 0 }; next_group(choice, span, LEVEL_CORE, &core);) {
        whole += is_whole(choice, core) ? count_open(choice, core) : 0;
        width = MAX(width, (int64_t)(core.end - core.first));
    }
    if (whole < choice->wanted || choice->wanted % width)
        return;
    for (struct span core = { 0 }; next_group(choice, span, LEVEL_CORE, &core);) {
        bool leftover = !is_whole(choice, core);
        for (size_t i = core.first; leftover && i < core.end; i++)
            if (choice->standings[i] == OPEN)
                choice->standings[i] = BARRED;
    }
}

/* From the NUMA node, then from the rest of its package, then from anywhere. */
static void take_near(struct choice *choice, int64_t numa_node)
{
    struct span all = { 0, choice->count }, circles[] = { { 0 }, { 0 }, all };
    for (struct span package = { 0 }; next_group(choice, all, LEVEL_PACKAGE, &package);) {
        for (struct span node = { 0 }; next_group(choice, package, LEVEL_NUMA, &node);) {
            if (choice->cpus[node.first].in[LEVEL_NUMA] != numa_node)
                continue;
            circles[0] = node;
            circles[1] = package;
        }
    }
    for (size_t i = 0; i < COUNT_OF(circles) && choice->wanted; i++) {
        bar_leftovers(choice, circles[i]);
        take(choice, circles[i], LEVEL_PACKAGE);
    }
}

static void open_least_loaded(struct choice *choice)
{
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < choice->count; i++)
        if (choice->standings[i] != TAKEN)
            least = MIN(least, choice->cpus[i].load);
    for (size_t i = 0; i < choice->count; i++)
        if (choice->standings[i] != TAKEN && choice->cpus[i].load == least)
            choice->standings[i] = OPEN;
}

void cores_choose(const topology *cpus, int64_t count, int64_t numa_node, struct buf *out)
{
    AUTO(free) enum standing *standings = xcalloc(cpus->count + 1, sizeof *standings);
    struct choice choice = { cpus->items, standings, cpus->count,
                             MIN(MAX(count, 1), (int64_t)cpus->count) };
    while (choice.wanted) {
        open_least_loaded(&choice);
        take_near(&choice, numa_node);
    }
    for (size_t i = 0; i < cpus->count; i++) {
        if (standings[i] != TAKEN)
            continue;
        buf_separate(out, ",");
        buf_put_int(out, cpus->items[i].id);
    }
}

void cores_count(const topology *cpus, int64_t *sockets, int64_t *threads_per_core)
{
    struct choice choice = { cpus->items };
    struct span all = { 0, cpus->count };
    *sockets = *threads_per_core = 0;
    for (struct span package = { 0 }; next_group(&choice, all, LEVEL_PACKAGE, &package);) {
        ++*sockets;
        for (struct span core = { 0 }; next_group(&choice, package, LEVEL_CORE, &core);) {
            int64_t threads = (int64_t)(core.end - core.first);
            *threads_per_core = !*threads_per_core || *threads_per_core == threads ? threads : 1;
        }
    }
}
