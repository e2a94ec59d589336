/* One pass: shapes in order of priority, each starting jobs until one of its own is stopped.
 *
 * The pass charges for its decisions as it goes and takes the charges back at the end, so it leaves
 * the scheduler as it found it. */
#include "sched/core.h"

/* Each claim costs a look at every running job. Later jobs get theirs as they move up. */
static const size_t most_claims = 16;

/* A decision that has been charged for. */
struct booking {
    struct job *job;
    const struct lane *lane;
    placement seats;
    bool starts; /* otherwise it waits for preempted jobs to go */
};

struct pass {
    struct sched *sched;
    struct plan *plan;
    VEC(struct booking) bookings;
    VEC(struct shape *) blocked;
    size_t claimed; /* how many of those have their claim */
    struct claims claims;
    struct preemption preemption;
};

static void charge(struct sched *sched, const struct booking *booking, int sign)
{
    const struct shape *shape = booking->job->shape;
    ledger_charge(sched, shape, booking->lane, placement_totals(&booking->seats), sign);
    booking->job->submission->running += sign;
    for (size_t i = 0; booking->starts && i < booking->seats.count; i++)
        rooms_add_seat(sched, sched->free, shape, booking->lane->queue, &booking->seats.items[i],
                       -sign);
}

static void add_start(struct pass *pass, const struct booking *booking)
{
    const struct job *job = booking->job;
    struct attempt *attempt = attempt_new();
    attempt->number = job->attempt ? job->attempt->number + 1 : 1;
    attempt->queue = xstrdup(booking->lane->queue->name);
    attempt->time_limit_s = booking->lane->time_limit_s;
    attempt->started_ms = pass->sched->now_ms;
    placement_to_shares(pass->sched, &booking->seats, &attempt->shares);
    VEC_PUSH(&pass->plan->starts, (struct start){ booking->job, attempt });
}

/* Adopts the seats, and moves the shape's cursor on. */
static void book(struct pass *pass, struct shape *shape, const struct lane *lane, placement *seats,
                 bool starts)
{
    struct booking booking = { shape->cursor, lane, *seats, starts };
    *seats = (placement){ 0 };
    charge(pass->sched, &booking, +1);
    if (!shape->request.preemptible)
        claims_take(&pass->claims, pass->sched, shape, lane, &booking.seats);
    preemption_take(&pass->preemption, pass->sched, shape, lane, &booking.seats);
    if (starts)
        add_start(pass, &booking);
    VEC_PUSH(&pass->bookings, booking);
    shape->reason = starts ? REASON_PRIORITY : REASON_RESOURCES;
    if (++shape->cursor_started == job_task_count(shape->cursor)) {
        shape->cursor = shape->cursor->next;
        shape->cursor_started = 0;
    }
}

/* Claims are made only once some later job could be in their way; on a full cluster, never. */
static void make_claims(struct pass *pass)
{
    for (; pass->claimed < MIN(pass->blocked.count, most_claims); pass->claimed++)
        claims_add(&pass->claims, pass->sched, pass->blocked.items[pass->claimed], pass->plan);
}

/* The tally that is being kept for an overdue job, if the shape would draw on it. */
static struct tally *closed_tally(const struct pass *pass, const struct shape *shape,
                                  const struct lane *lane)
{
    VEC_EACH(each, &lane->charges) {
        const struct limits *cap = &each->tally->cap;
        bool draws = shape->least.gpus_milli || shape->request.exclusive ||
                     cap->cpus != UNLIMITED || cap->jobs != UNLIMITED;
        if (each->tally->closed_in == pass->sched->passes && draws)
            return each->tally;
    }
    return NULL;
}

/* Why a shape that no limit stops finds no room: would it fit if every job ended? */
static enum reason lack_of_room(const struct sched *sched, const struct shape *shape,
                                const struct lane *lane)
{
    int64_t open = 0, up = 0;
    VEC_EACH(candidate, &lane->candidates) {
        bool usable = node_takes_jobs(sched->cluster->order.items[candidate->position]);
        bool reserved = place_reserved(sched, shape, lane, candidate->position, sched->now_ms);
        VEC_EACH(position, &shape->required)
            if (*position == candidate->position && (!usable || reserved))
                return usable ? REASON_RESERVATION : REASON_NODES_DOWN;
        up += usable;
        open += usable && !reserved;
        if (open >= shape->min_nodes && !shape->required.count)
            break;
    }
    return open >= shape->min_nodes ? REASON_RESOURCES
           : up >= shape->min_nodes ? REASON_RESERVATION
                                    : REASON_NODES_DOWN;
}

/* REASON_NONE if the job at the shape's cursor got a place in this lane. */
static enum reason try_lane(struct pass *pass, struct shape *shape, const struct lane *lane,
                            struct tally **limit)
{
    struct sched *sched = pass->sched;
    if (!lane->possible)
        return REASON_IMPOSSIBLE;
    if ((*limit = closed_tally(pass, shape, lane) ?: ledger_check(lane, shape->least, false)))
        return (*limit)->reason;

    AUTO(vec) placement seats = { 0 };
    struct outlook now = { .rooms = sched->free,
                           .ceiling = pass->preemption.soon,
                           .at_ms = sched->now_ms };
    bool fits =
        shape->no_room_since != sched->openings && place(sched, shape, lane, &now, &seats, limit);
    bool had_room = fits, may_preempt = sched->preemptible_running && !shape->request.preemptible;
    /* A preemptible job needs no leave to use claimed room: it will give way. */
    if (pass->blocked.count && !shape->request.preemptible && (fits || may_preempt)) {
        make_claims(pass);
        now.claims = &pass->claims;
        fits = fits && place(sched, shape, lane, &now, &seats, limit);
    }
    if (fits || (may_preempt && preempt_for(&pass->preemption, sched, shape, lane, &pass->claims,
                                            pass->plan, &seats))) {
        book(pass, shape, lane, &seats, fits);
        return REASON_NONE;
    }
    return *limit     ? (*limit)->reason
           : had_room ? REASON_PRIORITY
                      : lack_of_room(sched, shape, lane);
}

/* Of the reasons that several lanes give, the one that is nearest to starting. */
static bool is_more_hopeful(enum reason reason, enum reason than)
{
    static const int hope[REASON_COUNT] = {
        [REASON_NODES_DOWN] = 1,  [REASON_USER_LIMIT... REASON_CONSUMABLE] = 2,
        [REASON_RESERVATION] = 3, [REASON_RESOURCES] = 4,
        [REASON_PRIORITY] = 5,
    };
    return hope[reason] > hope[than];
}

/* False once the shape can start nothing more in this pass. */
static bool try_shape(struct pass *pass, struct shape *shape)
{
    struct sched *sched = pass->sched;
    int64_t array_limit = shape->request.array_limit;
    if (array_limit && shape->cursor->submission->running >= array_limit) {
        shape->reason = REASON_ARRAY_LIMIT;
        return false;
    }
    enum reason reason = REASON_IMPOSSIBLE;
    struct tally *stopped_by = NULL;
    bool only_room = true;
    VEC_EACH(lane, &shape->lanes) {
        struct tally *limit = NULL;
        enum reason verdict = try_lane(pass, shape, lane, &limit);
        if (verdict == REASON_NONE)
            return true;
        only_room = only_room && !limit && verdict != REASON_PRIORITY;
        if (is_more_hopeful(verdict, reason)) {
            reason = verdict;
            stopped_by = limit;
        }
    }
    shape->reason = reason;
    shape->limit = stopped_by;
    /* Only a failure that owes nothing to this pass's own decisions can be remembered. */
    if (only_room && !pass->bookings.count && !pass->preemption.soon)
        shape->no_room_since = sched->openings;
    if (stopped_by && priority_is_overdue(sched, shape))
        stopped_by->closed_in = sched->passes;
    bool waits_for_room = reason == REASON_RESOURCES || reason == REASON_PRIORITY ||
                          (reason == REASON_RESERVATION && sched_config(sched)->backfill);
    if (waits_for_room && !shape->request.preemptible)
        VEC_PUSH(&pass->blocked, shape);
    return false;
}

static int64_t next_wake_ms(const struct sched *sched)
{
    int64_t wake_ms = priority_next_change_ms(sched);
    if (sched->deferred)
        wake_ms = MIN(wake_ms, job_request(sched->deferred)->begin_ms);
    VEC_EACH(window, &sched->windows)
        if (window->reservation->end_ms > sched->now_ms)
            wake_ms = MIN(wake_ms, window->reservation->end_ms);
    return wake_ms == UNLIMITED ? NONE : wake_ms;
}

void sched_pass(struct sched *sched, struct plan *plan)
{
    sched_refresh(sched);
    sched->passes++;
    priority_prepare(sched);
    AUTO(vec) struct heap line = { 0 };
    LIST_EACH(shape, sched->active, next) {
        shape->cursor = shape->ready;
        shape->cursor_started = 0;
        heap_push(&line, priority_of(sched, shape));
    }

    struct pass pass = { .sched = sched, .plan = plan };
    while (line.count) {
        struct shape *shape = heap_pop(&line).item;
        /* Its owner may have been given something since it took its place in line. */
        struct heap_entry place_now = priority_of(sched, shape);
        if (line.count && heap_before(&line.items[0], &place_now))
            heap_push(&line, place_now);
        else if (try_shape(&pass, shape) && shape->cursor)
            heap_push(&line, priority_of(sched, shape));
    }

    VEC_EACH(booking, &pass.bookings) {
        charge(sched, booking, -1);
        free(booking->seats.items);
    }
    free(pass.bookings.items);
    free(pass.blocked.items);
    claims_cleanup(&pass.claims);
    preemption_cleanup(&pass.preemption);
    plan->wake_ms = next_wake_ms(sched);
}

void plan_cleanup(struct plan *plan)
{
    VEC_EACH(start, &plan->starts)
        attempt_free(start->attempt);
    free(plan->starts.items);
    free(plan->evictions.items);
}
