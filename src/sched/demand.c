/* Demand: which of the providers' nodes the waiting jobs would take, if pilots came for them.
 *
 * It places jobs as a pass does, in a copy of what is free. The work is bounded by what those nodes
 * can hold, and not by the length of the queue. */
#include "sched/core.h"

/* The search gives up on a backlog, and then altogether, after this many shapes found no room. */
static const int most_misses_in_backlog = 64, most_misses = 1024;

struct trial_charge {
    const struct shape *shape;
    const struct choice *choice;
    struct holding holding; /* it owns the allotments */
};

struct demand {
    struct sched *sched;
    int64_t *rooms;
    bool *wanted;
    VEC(struct trial_charge) charged; /* to the ledger, until the end */
};

/* Places up to `tasks` on the candidates of `way`, which stands for `choice`. Returns how many. */
static int64_t fill(struct demand *demand, const struct shape *shape, const struct choice *choice,
                    const struct choice *way, enum vacancy vacancy, int64_t tasks)
{
    struct sched *sched = demand->sched;
    struct scenario scenario = { .rooms = demand->rooms,
                                 .at_ms = sched->now_ms,
                                 .vacancy = vacancy };
    AUTO(vec) placement allotments = { 0 };
    int64_t placed = 0;
    for (; placed < tasks &&
           place(sched, shape, way, &scenario, &allotments, &(struct quota *){ NULL });
         placed++) {
        VEC_EACH(allotment, &allotments) {
            rooms_add_allotment(sched, demand->rooms, shape, choice->queue, allotment, -1);
            demand->wanted[allotment->position] = true;
        }
        struct holding holding = holding_of_placement(
            sched, &allotments, placement_time_limit_s(sched, choice, &allotments));
        VEC_PUSH(&demand->charged, (struct trial_charge){ shape, choice, holding });
        ledger_charge(sched, shape, &choice->charges, &holding, +1);
        allotments = (placement){ 0 };
    }
    return placed;
}

static int64_t fill_choice(struct demand *demand, const struct shape *shape,
                           const struct choice *choice, enum vacancy vacancy, int64_t tasks)
{
    struct node *const *nodes = demand->sched->cluster->order.items;
    int64_t placed = 0;
    VEC_EACH(candidate, &choice->candidates) {
        if (placed == tasks)
            break;
        if (!nodes[candidate->position]->provider)
            continue;
        if (shape->max_nodes > 1)
            return fill(demand, shape, choice, choice, vacancy, tasks);
        /* One node at a time, so that each is passed over once, and not once for every task. */
        struct choice way = *choice;
        way.candidates = (__typeof__(way.candidates)){ (struct candidate *)candidate, 1 };
        if (nodes[candidate->position]->vacancy == vacancy)
            placed += fill(demand, shape, choice, &way, vacancy, tasks - placed);
    }
    return placed;
}

/* Returns whether any of its jobs found room. */
static bool fill_shape(struct demand *demand, struct shape *shape)
{
    size_t charged_before = demand->charged.count;
    shape_derive(demand->sched, shape);
    int64_t tasks = shape->ready_tasks, array_limit = shape->request.array_limit;
    if (array_limit)
        tasks = MIN(tasks, array_limit - first_job(&shape->ready)->submission->running);
    for (enum vacancy vacancy = VACANCY_AWAITED; vacancy <= VACANCY_SOON; vacancy++)
        VEC_EACH(choice, &shape->choices)
            if (choice->possible && tasks > 0)
                tasks -= fill_choice(demand, shape, choice, vacancy, tasks);
    return demand->charged.count > charged_before;
}

void sched_mark_wanted(struct sched *sched, bool *wanted)
{
    sched_refresh(sched);
    if (!sched->active)
        return;
    AUTO(free) int64_t *rooms = rooms_copy(sched, sched->free);
    struct demand demand = { sched, rooms, wanted };
    /* Jobs that no pass has come to yet may well fit on the nodes that there are. */
    int misses = 0;
    LIST_EACH(backlog, sched->active, next) {
        int enough_misses = MIN(misses + most_misses_in_backlog, most_misses);
        for (struct shape *shape = backlog->wanting_pilots; shape && misses < enough_misses;
             shape = shape->next)
            misses += !fill_shape(&demand, shape);
    }
    VEC_EACH(charge, &demand.charged) {
        ledger_charge(sched, charge->shape, &charge->choice->charges, &charge->holding, -1);
        free(charge->holding.allotments.items);
    }
    free(demand.charged.items);
}

bool sched_node_is_used(struct sched *sched, const struct node *node)
{
    sched_refresh(sched);
    VEC_EACH(job, &sched->sleepers)
        if (allocation_position(&(*job)->attempt->shares, node->name) != NONE)
            return true;
    return sched->free[sched->layout.node_at[node->position] + ROOM_CPUS] < node->cpus;
}
