/* A sorted array of leaves, each of which is a short sorted array and is never empty. */
#include "model/job_map.h"

#include <assert.h>

enum { LEAF_SIZE = 128 };

/* An entry remembers what it added to the counts, since its job will have changed when it is put
 * again. */
struct job_map_entry {
    int64_t id;
    struct job *job;
    int32_t tasks;
    uint8_t state;
    bool held, paused, is_workflow;
};

struct job_map_leaf {
    size_t count;
    unsigned states; /* at least those of its entries, so that a walk can pass over it */
    struct job_map_entry entries[LEAF_SIZE];
};

void job_map_cleanup(struct job_map *map)
{
    VEC_EACH(leaf, &map->leaves)
        free(*leaf);
    free(map->leaves.items);
    *map = (struct job_map){ 0 };
}

/* The last leaf that starts at or below `id`, or else the first. */
static size_t leaf_for(const struct job_map *map, int64_t id)
{
    size_t low = 0, high = map->leaves.count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (map->leaves.items[middle]->entries[0].id <= id)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* How many of the leaf's entries have a lower id. */
static size_t position_for(const struct job_map_leaf *leaf, int64_t id)
{
    size_t low = 0, high = leaf->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (leaf->entries[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct job_map_entry *find_entry(const struct job_map *map, int64_t id)
{
    if (!map->leaves.count)
        return NULL;
    struct job_map_leaf *leaf = map->leaves.items[leaf_for(map, id)];
    size_t at = position_for(leaf, id);
    return at < leaf->count && leaf->entries[at].id == id ? &leaf->entries[at] : NULL;
}

struct job *job_map_find(const struct job_map *map, int64_t id)
{
    const struct job_map_entry *entry = find_entry(map, id);
    return entry ? entry->job : NULL;
}

static void count_entry(struct task_counts *counts, const struct job_map_entry *entry, int64_t sign)
{
    counts->tasks[entry->state][entry->held][entry->paused] += sign * entry->tasks;
    if (entry->is_workflow && entry->state == JOB_PENDING)
        counts->workflows[entry->held] += sign;
}

struct task_counts job_map_counts_from(const struct job_map *map, int64_t id)
{
    struct task_counts counts = map->counts;
    VEC_EACH(leaf, &map->leaves) {
        size_t below = position_for(*leaf, id);
        for (size_t i = 0; i < below; i++)
            count_entry(&counts, &(*leaf)->entries[i], -1);
        if (below < (*leaf)->count)
            break;
    }
    return counts;
}

static struct job_map_leaf *insert_leaf(struct job_map *map, size_t at)
{
    VEC_PUSH(&map->leaves, NULL);
    memmove(&map->leaves.items[at + 1], &map->leaves.items[at],
            (map->leaves.count - 1 - at) * sizeof(struct job_map_leaf *));
    return map->leaves.items[at] = NEW(struct job_map_leaf);
}

static void delete_leaf(struct job_map *map, size_t at)
{
    free(map->leaves.items[at]);
    map->leaves.count--;
    memmove(&map->leaves.items[at], &map->leaves.items[at + 1],
            (map->leaves.count - at) * sizeof(struct job_map_leaf *));
}

static struct job_map_entry *insert_entry(struct job_map *map, int64_t id)
{
    if (!map->leaves.count)
        insert_leaf(map, 0);
    size_t which = leaf_for(map, id);
    struct job_map_leaf *leaf = map->leaves.items[which];
    size_t at = position_for(leaf, id);
    if (leaf->count == LEAF_SIZE) {
        /* Ids mostly arrive in order, and should then leave full leaves behind them. */
        bool is_newest = at == LEAF_SIZE && which + 1 == map->leaves.count;
        struct job_map_leaf *upper = insert_leaf(map, which + 1);
        leaf->count = is_newest ? LEAF_SIZE : LEAF_SIZE / 2;
        upper->count = LEAF_SIZE - leaf->count;
        upper->states = is_newest ? 0 : leaf->states;
        memcpy(upper->entries, leaf->entries + leaf->count,
               upper->count * sizeof(struct job_map_entry));
        if (at >= leaf->count) {
            at -= leaf->count;
            leaf = upper;
        }
    }
    memmove(leaf->entries + at + 1, leaf->entries + at,
            (leaf->count - at) * sizeof(struct job_map_entry));
    leaf->count++;
    return &leaf->entries[at];
}

void job_map_put(struct job_map *map, struct job *job)
{
    struct job_map_entry *entry = find_entry(map, job->id);
    if (entry)
        count_entry(&map->counts, entry, -1);
    else
        entry = insert_entry(map, job->id);
    *entry = (struct job_map_entry){
        .id = job->id,
        .job = job,
        .tasks = (int32_t)job_task_count(job),
        .state = job->state,
        .held = job->held,
        .is_workflow = job->workflow,
        .paused = job_state_holds_resources(job->state) &&
                  (job->attempt->paused_since_ms || attempt_sleeps(job->attempt)),
    };
    count_entry(&map->counts, entry, +1);
    map->leaves.items[leaf_for(map, job->id)]->states |= 1U << job->state;
}

/* Keeps a few jobs that outlive their neighbours from holding a leaf each. */
static void merge_with_next(struct job_map *map, size_t which)
{
    if (which + 1 >= map->leaves.count)
        return;
    struct job_map_leaf *leaf = map->leaves.items[which], *next = map->leaves.items[which + 1];
    if (leaf->count + next->count > LEAF_SIZE / 2)
        return;
    memcpy(leaf->entries + leaf->count, next->entries, next->count * sizeof(struct job_map_entry));
    leaf->count += next->count;
    leaf->states |= next->states;
    delete_leaf(map, which + 1);
}

void job_map_remove(struct job_map *map, int64_t id)
{
    assert(map->leaves.count);
    size_t which = leaf_for(map, id);
    struct job_map_leaf *leaf = map->leaves.items[which];
    size_t at = position_for(leaf, id);
    assert(at < leaf->count && leaf->entries[at].id == id);
    count_entry(&map->counts, &leaf->entries[at], -1);
    leaf->count--;
    memmove(leaf->entries + at, leaf->entries + at + 1,
            (leaf->count - at) * sizeof(struct job_map_entry));
    if (!leaf->count)
        return delete_leaf(map, which);
    leaf->states = 0;
    for (size_t i = 0; i < leaf->count; i++)
        leaf->states |= 1U << leaf->entries[i].state;
    merge_with_next(map, which);
    if (which)
        merge_with_next(map, which - 1);
}

/* A walk stands between two entries: `position` is that of the one above it. */
struct job_walk job_walk_from(const struct job_map *map, int64_t id, bool descending)
{
    struct job_walk walk = { map, .descending = descending };
    if (!map->leaves.count)
        return walk;
    walk.leaf = leaf_for(map, id);
    const struct job_map_leaf *leaf = map->leaves.items[walk.leaf];
    walk.position = position_for(leaf, id);
    if (descending && walk.position < leaf->count && leaf->entries[walk.position].id == id)
        walk.position++;
    return walk;
}

static const struct job_map_entry *step_up(struct job_walk *walk)
{
    struct job_map_leaf *const *leaves = walk->map->leaves.items;
    if (walk->position == leaves[walk->leaf]->count) {
        if (walk->leaf + 1 == walk->map->leaves.count)
            return NULL;
        walk->leaf++;
        walk->position = 0;
    }
    return &leaves[walk->leaf]->entries[walk->position++];
}

static const struct job_map_entry *step_down(struct job_walk *walk)
{
    struct job_map_leaf *const *leaves = walk->map->leaves.items;
    if (!walk->position) {
        if (!walk->leaf)
            return NULL;
        walk->position = leaves[--walk->leaf]->count;
    }
    return &leaves[walk->leaf]->entries[--walk->position];
}

static bool is_past_bound(const struct job_walk *walk, int64_t id)
{
    return walk->last_id && (walk->descending ? id < walk->last_id : id > walk->last_id);
}

struct job *job_walk_next(struct job_walk *walk)
{
    if (!walk->map->leaves.count)
        return NULL;
    for (;;) {
        const struct job_map_entry *entry = walk->descending ? step_down(walk) : step_up(walk);
        if (!entry || is_past_bound(walk, entry->id))
            return NULL;
        if (!walk->states || walk->states & 1U << entry->state)
            return entry->job;
        const struct job_map_leaf *leaf = walk->map->leaves.items[walk->leaf];
        if (!(leaf->states & walk->states))
            walk->position = walk->descending ? 0 : leaf->count;
    }
}
