/* Claims: a job that must wait is promised the nodes on which it can start soonest, going by time
 * limits. Jobs behind it may then use only what it leaves spare, or be gone before it starts.
 *
 * A node has at most one claim. On a single pool this is EASY backfilling; on a cluster of unlike
 * nodes, jobs that wait for different nodes are each protected. */
#include "sched/core.h"

void claims_cleanup(struct claims *claims)
{
    free(claims->from_ms);
    free(claims->spare);
}

static void add_ending(struct heap *events, const struct sched *sched, struct job *job,
                       const struct attempt *attempt)
{
    int64_t end_ms = attempt->time_limit_s == NONE
                         ? FOREVER_MS
                         : attempt->started_ms + attempt->time_limit_s * 1000;
    if (job->shape->request.preemptible || job->state == JOB_STOPPING)
        end_ms = sched->now_ms;
    /* Ties go by age, so that a job started in spare room never counts as making that room. */
    heap_push(events, (struct heap_entry){ 0, (double)MAX(end_ms, sched->now_ms + 1),
                                           attempt->started_ms, job });
}

/* Whether a node that an ending job leaves could now hold part of the shape. */
static bool opens_room(const struct sched *sched, const struct shape *shape,
                       const struct lane *lane, const int64_t *rooms, const struct job *ended)
{
    VEC_EACH(share, &ended->attempt->shares) {
        const struct node *node = cluster_node(sched->cluster, share->node);
        if (node && place_node_fits(sched, shape, lane, rooms, node->position))
            return true;
    }
    return false;
}

static void stake(struct claims *claims, const struct sched *sched, const struct shape *shape,
                  const struct lane *lane, const struct outlook *then, const placement *seats)
{
    const size_t *node_at = sched->layout.node_at;
    VEC_EACH(seat, seats) {
        size_t at = node_at[seat->position], size = node_at[seat->position + 1] - at;
        memcpy(claims->spare + at, then->rooms + at, size * sizeof(int64_t));
        rooms_add_seat(sched, claims->spare, shape, lane->queue, seat, -1);
        claims->from_ms[seat->position] = then->at_ms;
    }
}

static bool try_claim(struct claims *claims, const struct sched *sched, const struct shape *shape,
                      const struct outlook *then)
{
    AUTO(vec) placement seats = { 0 };
    VEC_EACH(lane, &shape->lanes) {
        if (lane->possible && place(sched, shape, lane, then, &seats, &(struct tally *){ NULL })) {
            stake(claims, sched, shape, lane, then, &seats);
            return true;
        }
    }
    return false;
}

static void claim_soonest(struct claims *claims, const struct sched *sched,
                          const struct shape *shape, struct heap *events)
{
    AUTO(free) int64_t *rooms = rooms_copy(sched, sched->free);
    struct outlook then = { .rooms = rooms, .claims = claims, .unclaimed_only = true };
    bool promising = false;
    while (events->count) {
        struct heap_entry event = heap_pop(events);
        const struct job *ended = event.item; /* NULL for the end of a reservation */
        then.at_ms = (int64_t)event.key;
        if (ended)
            rooms_add_job(sched, rooms, ended, +1);
        VEC_EACH(lane, &shape->lanes)
            promising = promising || !ended || opens_room(sched, shape, lane, rooms, ended);
        /* Jobs with no limit will not end together, so those are taken one at a time. */
        if (events->count && events->items[0].key == event.key && then.at_ms != FOREVER_MS)
            continue;
        if (promising && try_claim(claims, sched, shape, &then))
            return;
        promising = false;
    }
}

/* Without backfill, nothing passes a waiting job on any node that it could use now. */
static void claim_everything(struct claims *claims, const struct sched *sched,
                             const struct shape *shape)
{
    const size_t *node_at = sched->layout.node_at;
    VEC_EACH(lane, &shape->lanes) {
        VEC_EACH(candidate, &lane->candidates) {
            if (!lane->possible || !place_may_use(shape, candidate->position) ||
                place_reserved(sched, shape, lane, candidate->position, sched->now_ms))
                continue;
            size_t at = node_at[candidate->position];
            memset(claims->spare + at, 0,
                   (node_at[candidate->position + 1] - at) * sizeof(int64_t));
            claims->from_ms[candidate->position] = MAX(sched->now_ms, 1);
        }
    }
}

static bool has_unclaimed_node(const struct claims *claims, const struct shape *shape)
{
    VEC_EACH(lane, &shape->lanes)
        VEC_EACH(candidate, &lane->candidates)
            if (!claims->from_ms[candidate->position])
                return true;
    return false;
}

void claims_add(struct claims *claims, const struct sched *sched, const struct shape *shape,
                const struct plan *plan)
{
    if (!claims->from_ms) {
        claims->from_ms = xcalloc(sched->cluster->order.count, sizeof(int64_t));
        claims->spare = rooms_copy(sched, sched->free);
    }
    if (!sched_config(sched)->backfill)
        return claim_everything(claims, sched, shape);
    if (!has_unclaimed_node(claims, shape))
        return;

    AUTO(vec) struct heap events = { 0 };
    LIST_EACH(job, sched->running, next)
        add_ending(&events, sched, job, job->attempt);
    /* The jobs that this pass starts are not running yet, so stand-ins end for them. */
    AUTO(free) struct job *starting = xcalloc(plan->starts.count, sizeof *starting);
    for (size_t i = 0; i < plan->starts.count; i++) {
        const struct start *start = &plan->starts.items[i];
        starting[i] = (struct job){ .shape = start->job->shape, .attempt = start->attempt };
        add_ending(&events, sched, &starting[i], start->attempt);
    }
    VEC_EACH(window, &sched->windows)
        if (window->reservation->end_ms > sched->now_ms)
            heap_push(&events, (struct heap_entry){ .key = (double)window->reservation->end_ms });
    claim_soonest(claims, sched, shape, &events);
}

void claims_take(struct claims *claims, const struct sched *sched, const struct shape *shape,
                 const struct lane *lane, const placement *seats)
{
    VEC_EACH(seat, seats) {
        int64_t from_ms = claims->from_ms ? claims->from_ms[seat->position] : 0;
        if (from_ms && lane_end_ms(lane, sched->now_ms) > from_ms)
            rooms_add_seat(sched, claims->spare, shape, lane->queue, seat, -1);
    }
}
