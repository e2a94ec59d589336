/* Claims: a job that must wait is promised the nodes on which it can start soonest, going by time
 * limits. Jobs behind it may then use only what it leaves spare, or be gone before it starts. For a
 * job without a limit an estimate stands in, but it lets no job pass one whose place is firm.
 *
 * A node has at most one claim. On a single pool this is EASY backfilling; on a cluster of unlike
 * nodes, jobs that wait for different nodes are each protected.
 *
 * That is not enough for fair shares. The soonest room for a wide job is often what its owner's own
 * job leaves, so narrow jobs would keep every gap, and the wide ones never gain on them. A second
 * set of claims therefore counts only the room that users who are far ahead will leave, and holds
 * against the other users who have work waiting. */
#include "sched/core.h"

void claims_cleanup(struct claims *claims)
{
    free(claims->on_node);
    free(claims->spare);
    free(claims->endings.items);
}

static void add_ending(struct heap *events, const struct sched *sched, struct job *job)
{
    const struct attempt *attempt = job->attempt;
    int64_t end_ms = attempt_ends_ms(attempt, sched->now_ms);
    if (job->shape->request.preemptible || job->state == JOB_STOPPING)
        end_ms = sched->now_ms;
    else if (attempt->sleep.stops_clock && attempt->sleep.phase != PHASE_WAKING)
        end_ms = NONE;
    else if (attempt->time_limit_s == NONE)
        end_ms = estimate_end_ms(sched, job);
    if (end_ms == NONE)
        end_ms = FOREVER_MS;
    /* Ties go by age, so that a job started in spare room never counts as making that room. */
    heap_push(events, (struct heap_entry){ 0, (double)MAX(end_ms, sched->now_ms + 1),
                                           attempt->started_ms, job });
}

/* Whether a node that an ending job leaves could now hold part of the shape. */
static bool opens_room(const struct sched *sched, const struct shape *shape,
                       const struct choice *choice, const int64_t *rooms, const struct job *ended)
{
    VEC_EACH(share, &ended->attempt->shares) {
        const struct node *node = cluster_node(sched->cluster, share->node);
        if (node && place_node_fits(sched, shape, choice, rooms, node->position))
            return true;
    }
    return false;
}

static void record_claim(struct claims *claims, const struct sched *sched,
                         const struct shape *shape, const struct choice *choice,
                         const struct scenario *then, const placement *allotments)
{
    const size_t *node_at = sched->layout.node_at;
    bool is_strict =
        shape_keeps_its_place(sched, shape) || priority_overdue_since_ms(sched, shape) != NONE;
    VEC_EACH(allotment, allotments) {
        size_t at = node_at[allotment->position], size = node_at[allotment->position + 1] - at;
        memcpy(claims->spare + at, then->rooms + at, size * sizeof(int64_t));
        rooms_add_allotment(sched, claims->spare, shape, choice->queue, allotment, -1);
        struct claim *claim = &claims->on_node[allotment->position];
        *claim = (struct claim){ shape, then->at_ms, is_strict };
        memcpy(claim->gpus, allotment->gpus, sizeof claim->gpus);
    }
}

static bool try_claim(struct claims *claims, const struct sched *sched, const struct shape *shape,
                      const struct scenario *then)
{
    AUTO(vec) placement allotments = { 0 };
    VEC_EACH(choice, &shape->choices) {
        if (choice->possible &&
            place(sched, shape, choice, then, &allotments, &(struct quota *){ NULL })) {
            record_claim(claims, sched, shape, choice, then, &allotments);
            return true;
        }
    }
    return false;
}

static bool claim_soonest(struct claims *claims, const struct sched *sched,
                          const struct shape *shape, struct heap *events)
{
    AUTO(free) int64_t *rooms = rooms_copy(sched, sched->free);
    struct scenario then = {
        .rooms = rooms, .claims = claims, .holders = HOLDERS_ORDINARY, .unclaimed_only = true
    };
    bool promising = false;
    while (events->count) {
        struct heap_entry event = heap_pop(events);
        const struct job *ended = event.item; /* NULL for the end of a reservation */
        then.at_ms = (int64_t)event.key;
        if (ended && ended->attempt->time_limit_s == NONE && then.at_ms != FOREVER_MS &&
            then.at_ms > sched->now_ms + 1)
            claims->review_ms = MIN(claims->review_ms ?: UNLIMITED, then.at_ms);
        if (ended)
            rooms_add_job(sched, rooms, ended, +1);
        VEC_EACH(choice, &shape->choices)
            promising = promising || !ended || opens_room(sched, shape, choice, rooms, ended);
        /* Jobs with no end in sight will not end together, so they are taken one at a time. */
        if (events->count && events->items[0].key == event.key && then.at_ms != FOREVER_MS)
            continue;
        if (promising && try_claim(claims, sched, shape, &then))
            return true;
        promising = false;
    }
    return false;
}

/* Without backfill, nothing passes a waiting job on any node that it could use now. */
static void claim_everything(struct claims *claims, const struct sched *sched,
                             const struct shape *shape)
{
    const size_t *node_at = sched->layout.node_at;
    VEC_EACH(choice, &shape->choices) {
        VEC_EACH(candidate, &choice->candidates) {
            if (!choice->possible || !place_may_use(shape, candidate->position) ||
                place_reserved(sched, shape, choice, candidate->position, sched->now_ms))
                continue;
            size_t at = node_at[candidate->position];
            memset(claims->spare + at, 0,
                   (node_at[candidate->position + 1] - at) * sizeof(int64_t));
            struct claim *claim = &claims->on_node[candidate->position];
            *claim = (struct claim){ shape, sched->now_ms, true };
            memset(claim->gpus, 0xff, sizeof claim->gpus);
        }
    }
}

static bool has_unclaimed_node(const struct claims *claims, const struct shape *shape)
{
    VEC_EACH(choice, &shape->choices)
        VEC_EACH(candidate, &choice->candidates)
            if (!claims->on_node[candidate->position].shape)
                return true;
    return false;
}

static void prepare(struct claims *claims, const struct sched *sched)
{
    claims->on_node = xcalloc(sched->cluster->order.count, sizeof *claims->on_node);
    claims->spare = rooms_copy(sched, sched->free);
    if (!sched_config(sched)->backfill)
        return;
    LIST_EACH(job, sched->running, next)
        add_ending(&claims->endings, sched, job);
    VEC_EACH(window, &sched->windows) {
        int64_t end_ms = window->reservation->end_ms;
        if (end_ms > sched->now_ms)
            heap_push(&claims->endings, (struct heap_entry){ .key = (double)end_ms });
    }
}

/* Whether a claim for `shape` may count on the room that a job leaves. */
static bool counts_on(const struct claims *claims, const struct sched *sched,
                      const struct shape *shape, const struct job *job)
{
    if (!claims->for_shares)
        return true;
    return job && (job->shape->request.preemptible ||
                   lead_is_far_ahead(sched, job->shape->backlog, shape->backlog));
}

bool claims_add(struct claims *claims, const struct sched *sched, const struct shape *shape,
                const struct plan *plan)
{
    if (!claims->on_node)
        prepare(claims, sched);
    if (!sched_config(sched)->backfill) {
        claim_everything(claims, sched, shape);
        return true;
    }
    if (!has_unclaimed_node(claims, shape))
        return false;

    AUTO(vec) struct heap events = { 0 };
    VEC_EACH(ending, &claims->endings)
        if (counts_on(claims, sched, shape, ending->item))
            heap_push(&events, *ending);
    /* The jobs that this pass starts are not running yet, so stand-ins end for them. */
    AUTO(free) struct job *starting = xcalloc(plan->starts.count, sizeof *starting);
    for (size_t i = 0; i < plan->starts.count; i++) {
        const struct start *start = &plan->starts.items[i];
        starting[i] = (struct job){ .shape = start->job->shape, .attempt = start->attempt };
        if (counts_on(claims, sched, shape, &starting[i]))
            add_ending(&events, sched, &starting[i]);
    }
    return claim_soonest(claims, sched, shape, &events);
}

/* The users of a reservation are not held back for a job that waits for it to end. */
static bool is_reserved_until(const struct sched *sched, const struct shape *shape, size_t position,
                              int64_t start_ms, int64_t claimed_ms)
{
    VEC_EACH(window, &sched->windows) {
        const struct reservation *reservation = window->reservation;
        if (window->has_node[position] && reservation->start_ms <= start_ms &&
            start_ms < reservation->end_ms && reservation->end_ms <= claimed_ms &&
            strv_contains(&reservation->users, shape->user))
            return true;
    }
    return false;
}

bool claims_confine(const struct claims *claims, const struct sched *sched,
                    const struct shape *shape, const struct choice *choice, size_t position,
                    int64_t start_ms)
{
    const struct claim *claim = claims->on_node ? &claims->on_node[position] : NULL;
    if (!claim || !claim->shape ||
        is_reserved_until(sched, shape, position, start_ms, claim->from_ms))
        return false;
    const struct backlog *passing = shape->backlog, *waiting = claim->shape->backlog;
    /* Jobs end before their limits, so even a job that passes in time often causes a delay. */
    if (lead_is_starved_by(sched, waiting, passing))
        return true;
    if (claims->for_shares && (passing == waiting || !passing->competes))
        return false;
    if (choice->time_limit_s != NONE)
        return start_ms + choice->time_limit_s * 1000 > claim->from_ms;
    int64_t run_ms = estimate_longest_ms(shape->backlog);
    return run_ms == NONE || claim->is_strict || start_ms + run_ms > claim->from_ms;
}

void claims_take(struct claims *claims, const struct sched *sched, const struct shape *shape,
                 const struct choice *choice, const placement *allotments)
{
    for (; claims; claims = claims->next)
        VEC_EACH(allotment, allotments)
            if (claims_confine(claims, sched, shape, choice, allotment->position, sched->now_ms))
                rooms_add_allotment(sched, claims->spare, shape, choice->queue, allotment, -1);
}
