/* One pass: after the sleepers (wake.c), it takes shapes from the backlogs in order of priority,
 * and each starts jobs until one of them has to wait. slice.c chooses among them when there are too
 * many to try at once.
 *
 * The pass charges for its decisions as it goes and takes the charges back at the end, so it leaves
 * the rooms and the ledger as it found them. */
#include "sched/core.h"

/* For jobs with GPUs, and as many for those without. Each claim costs a look at every running job.
 * Later jobs get theirs as they move up. */
enum { MOST_CLAIMS = 16 };

/* A decision that has been charged for. */
struct decision {
    struct job *job;
    const struct choice *choice;
    placement allotments;
    int64_t time_limit_s;
    bool starts; /* otherwise it waits for preempted jobs to go */
};

struct claimant {
    const struct shape *shape;
    bool tried_share_claim;
};

struct pass {
    struct sched *sched;
    struct plan *plan;
    struct slice slice;
    struct heap order;        /* each backlog's front, and the shapes that may start more */
    const struct job *probed; /* if set, the pass ends once its shape has been tried */
    bool probed_is_firm;
    int64_t tasks_ahead; /* of the shapes that have had to wait */
    struct amounts free; /* at most; on a full cluster it spares each shape a look at every node */
    VEC(struct decision) decisions;
    size_t blocked[CONTEST_COUNT];  /* shapes that wait for room, by kind */
    VEC(struct claimant) claimants; /* the first of those */
    size_t claims_tried, claims_made;
    VEC(struct quota *) kept;
    struct claims claims, share_claims;
    struct preemption preemption;
    struct waking waking;
};

static void charge(struct sched *sched, const struct decision *decision, int sign)
{
    const struct shape *shape = decision->job->shape;
    const struct holding holding =
        holding_of_placement(sched, &decision->allotments, decision->time_limit_s);
    ledger_charge(sched, shape, &decision->choice->charges, &holding, sign);
    decision->job->submission->running += sign;
    for (size_t i = 0; decision->starts && i < decision->allotments.count; i++)
        rooms_add_allotment(sched, sched->free, shape, decision->choice->queue,
                            &decision->allotments.items[i], -sign);
}

static void add_start(struct pass *pass, const struct decision *decision)
{
    const struct job *job = decision->job;
    struct attempt *attempt = attempt_new();
    attempt->number = job_attempt_count(job) + 1;
    attempt->queue = xstrdup(decision->choice->queue->name);
    attempt->time_limit_s = decision->time_limit_s;
    attempt->started_ms = pass->sched->now_ms;
    placement_to_shares(pass->sched, &decision->allotments, &attempt->shares);
    if (!lending_classify(pass->sched, job->shape, decision->choice)) {
        pass->free.cpus -= allocation_cpus(&attempt->shares);
        pass->free.gpus_milli -= allocation_gpus_milli(&attempt->shares);
    }
    VEC_PUSH(&pass->plan->starts,
             (struct start){ decision->job, attempt, job->shape->backlog->is_blocked });
}

/* Adopts the allotments, and moves the shape's cursor on. */
static void decide(struct pass *pass, struct shape *shape, const struct choice *choice,
                   placement *allotments, bool starts)
{
    struct decision decision = { shape->cursor, choice, *allotments,
                                 placement_time_limit_s(pass->sched, choice, allotments), starts };
    *allotments = (placement){ 0 };
    charge(pass->sched, &decision, +1);
    if (!shape->request.preemptible)
        claims_take(&pass->claims, pass->sched, shape, choice, &decision.allotments);
    preemption_take(&pass->preemption, pass->sched, shape, choice, &decision.allotments);
    if (starts)
        add_start(pass, &decision);
    VEC_PUSH(&pass->decisions, decision);
    shape->reason = starts ? REASON_PRIORITY : REASON_RESOURCES;
    shape->choice = choice;
    shape->evicting = shape->evicting || !starts;
    /* Else a later slice could give the room that it waits for to a job behind it. */
    if (!starts)
        backlog_set_listed(pass->sched, shape, LIST_PROTECTED, true);
    if (++shape->cursor_started == job_task_count(shape->cursor)) {
        shape->cursor = next_job(shape->cursor);
        shape->cursor_started = 0;
    }
}

/* Claims are made only once some later job could be in their way; on a full cluster, never. */
static void make_claims(struct pass *pass)
{
    while (pass->claims_tried < pass->claimants.count) {
        const struct shape *shape = pass->claimants.items[pass->claims_tried++].shape;
        pass->claims_made += claims_add(&pass->claims, pass->sched, shape, pass->plan);
    }
}

/* Likewise, these are made only once a job of another contender could be in their way. */
static void make_share_claims(struct pass *pass)
{
    const struct sched *sched = pass->sched;
    if (!sched_config(sched)->backfill || !sched_follows_shares(sched))
        return;
    VEC_EACH(claimant, &pass->claimants) {
        const struct shape *shape = claimant->shape;
        /* For a user's only job, the soonest room is all that matters. */
        if (claimant->tried_share_claim || shape->backlog->ready_tasks == 1 ||
            !shape->backlog->competes)
            continue;
        claimant->tried_share_claim = true;
        pass->share_claims.for_shares = true;
        pass->claims.next = &pass->share_claims;
        claims_add(&pass->share_claims, sched, shape, pass->plan);
    }
}

/* A limit is kept for one job at a time: the first overdue one that needs it. */
static void keep(struct pass *pass, struct quota *quota, const struct choice *choice,
                 struct amounts amounts)
{
    if (quota->keeper || quota->budget || quota->holder.per_job)
        return;
    quota->keeper = choice;
    quota->kept = amounts;
    VEC_PUSH(&pass->kept, quota);
}

/* Else later jobs could take a limit's room whenever the nodes were busy, and the nodes whenever
 * the limit was reached. A job that one limit stops keeps no other, which would only stand idle. */
static void keep_limits(struct pass *pass, const struct choice *choice, struct quota *stopped_by)
{
    static const struct amounts everything = { INT64_MAX / 4, INT64_MAX / 4, INT64_MAX / 4,
                                               INT64_MAX / 4 };
    /* If there is room for the least that it could be given, it needs more than that. */
    bool needs_more = stopped_by && !quotas_check_least(pass->sched, choice, HOLDERS_ORDINARY);
    VEC_EACH(each, &choice->charges) {
        /* A limit on a type that the job may not get is kept only once it has stopped the job. */
        if (stopped_by ? each->quota == stopped_by : !each->depends_on_cards)
            keep(pass, each->quota, choice, needs_more ? everything : charge_least(each, choice));
    }
}

/* Nodes, and all that they have. */
struct node_totals {
    int64_t nodes, cpus, gpus_milli;
};

/* True once the totals could hold the shape. */
static bool totals_add(struct node_totals *totals, const struct node *node,
                       const struct shape *shape)
{
    *totals = (struct node_totals){ totals->nodes + 1, totals->cpus + node->cpus,
                                    totals->gpus_milli + (int64_t)node->gpus.count * WHOLE_GPU };
    return totals->nodes >= shape->min_nodes && totals->cpus >= shape->least.cpus &&
           totals->gpus_milli >= shape->least.gpus_milli;
}

/* Why a shape that no limit stops finds no room: would it fit if every job ended? */
static enum reason lack_of_room(const struct sched *sched, const struct shape *shape,
                                const struct choice *choice)
{
    struct node *const *nodes = sched->cluster->order.items;
    enum reason reason = REASON_NODES_DOWN;
    bool needs_reserved = false;
    VEC_EACH(position, &shape->required) {
        if (!choice_is_open(choice, nodes[*position], sched->now_ms))
            return REASON_NODES_DOWN;
        needs_reserved =
            needs_reserved || place_reserved(sched, shape, choice, *position, sched->now_ms);
    }
    struct node_totals up = { 0 }, open = { 0 };
    VEC_EACH(candidate, &choice->candidates) {
        const struct node *node = nodes[candidate->position];
        if (!choice_is_open(choice, node, sched->now_ms))
            continue;
        if (totals_add(&up, node, shape))
            reason = REASON_RESERVATION;
        if (!needs_reserved &&
            !place_reserved(sched, shape, choice, candidate->position, sched->now_ms) &&
            totals_add(&open, node, shape))
            return REASON_RESOURCES;
    }
    return reason;
}

/* REASON_NONE if the job at the shape's cursor got a place in this choice. */
static enum reason try_choice(struct pass *pass, struct shape *shape, const struct choice *choice,
                              struct quota **limit)
{
    struct sched *sched = pass->sched;
    if (!choice->possible)
        return REASON_IMPOSSIBLE;
    bool may_preempt =
        (sched->preemptible_running || choice->preempts) && !shape->request.preemptible;
    *limit = quotas_check_least(sched, choice, may_preempt ? HOLDERS_ORDINARY : HOLDERS_ALL);
    if (*limit)
        return (*limit)->reason;

    AUTO(vec) placement allotments = { 0 };
    struct scenario now = { .rooms = sched->free,
                            .ceiling = pass->preemption.soon,
                            .at_ms = sched->now_ms,
                            .may_borrow = lending_classify(sched, shape, choice) };
    bool may_fit = now.may_borrow || (choice->least.cpus <= pass->free.cpus &&
                                      choice->least.gpus_milli <= pass->free.gpus_milli);
    bool fits = shape->no_room_since != sched->openings && may_fit &&
                place(sched, shape, choice, &now, &allotments, limit);
    bool had_room = fits;
    /* A preemptible job may use claimed room, since it will give way. */
    if (pass->claimants.count && !shape->request.preemptible && (fits || may_preempt)) {
        make_claims(pass);
        if (shape->backlog->competes)
            make_share_claims(pass);
        now.claims = &pass->claims;
        fits = fits && place(sched, shape, choice, &now, &allotments, limit);
    }
    if (fits || (may_preempt && preempt_for(&pass->preemption, sched, shape, choice, &pass->claims,
                                            pass->plan, &allotments))) {
        decide(pass, shape, choice, &allotments, fits);
        return REASON_NONE;
    }
    /* A consumable that preemptible jobs would give up is not what it waits for. */
    if (may_preempt && *limit && (*limit)->reason == REASON_CONSUMABLE)
        *limit = NULL;
    if (*limit)
        return (*limit)->reason;
    return had_room ? REASON_PRIORITY : lack_of_room(sched, shape, choice);
}

/* Of the reasons that several choices give, the one that is nearest to starting. */
static bool is_more_hopeful(enum reason reason, enum reason than)
{
    static const int hope[REASON_COUNT] = {
        [REASON_NODES_DOWN] = 1,  [REASON_USER_LIMIT... REASON_CONSUMABLE] = 2,
        [REASON_RESERVATION] = 3, [REASON_RESOURCES] = 4,
        [REASON_PRIORITY] = 5,
    };
    return hope[reason] > hope[than];
}

/* Protects a shape that must wait from those behind it. */
static void hold_place(struct pass *pass, struct shape *shape, struct quota *stopped_by)
{
    struct sched *sched = pass->sched;
    bool lacks_room = shape->reason == REASON_RESOURCES || shape->reason == REASON_PRIORITY;
    bool outwaits_reservation =
        shape->reason == REASON_RESERVATION && sched_config(sched)->backfill;
    size_t claimants_before = pass->claimants.count, kept_before = pass->kept.count;
    if ((lacks_room || outwaits_reservation) && !shape->request.preemptible) {
        shape->backlog->is_blocked = true;
        if (++pass->blocked[shape->backlog->kind] <= MOST_CLAIMS)
            VEC_PUSH(&pass->claimants, (struct claimant){ shape });
    }
    bool keeps = stopped_by || (lacks_room && shape->choice->charges.count);
    if (keeps && (shape->request.priority || priority_overdue_since_ms(sched, shape) != NONE))
        keep_limits(pass, shape->choice, stopped_by);
    bool is_protected = pass->claimants.count > claimants_before || pass->kept.count > kept_before;
    backlog_set_listed(sched, shape, LIST_PROTECTED, is_protected || shape->evicting);
}

/* False once the shape can start nothing more in this pass. */
static bool try_shape(struct pass *pass, struct shape *shape)
{
    int64_t array_limit = shape->request.array_limit;
    backlog_set_stopped(shape, false);
    if (array_limit && shape->cursor->submission->running >= array_limit) {
        shape->reason = REASON_ARRAY_LIMIT;
        backlog_set_listed(pass->sched, shape, LIST_PROTECTED, shape->evicting);
        return false;
    }
    shape->reason = REASON_IMPOSSIBLE;
    struct quota *stopped_by = NULL;
    bool only_room = true;
    VEC_EACH(choice, &shape->choices) {
        struct quota *limit = NULL;
        enum reason verdict = try_choice(pass, shape, choice, &limit);
        if (verdict == REASON_NONE)
            return true;
        if (limit && limit->budget)
            budget_await_renewal(pass->sched, limit->budget);
        only_room = only_room && !limit && verdict != REASON_PRIORITY;
        if (is_more_hopeful(verdict, shape->reason)) {
            shape->reason = verdict;
            shape->choice = choice;
            shape->limit = stopped_by = limit;
            shape->limit_name = limit ? quota_name_limit(limit, choice) : (struct limit_name){ 0 };
            shape->lacks_gpu_hours = limit && limit->budget && limit->budget->is_for_gpus;
        }
    }
    /* Only a failure that owes nothing to this pass's own decisions can be remembered. */
    if (only_room && !pass->decisions.count && !pass->preemption.soon &&
        !pass->waking.charged.count)
        shape->no_room_since = pass->sched->openings;
    backlog_set_stopped(shape, true);
    hold_place(pass, shape, stopped_by);
    return false;
}

/* Whether later jobs could use up something that cannot be kept for it. */
static bool may_be_outspent(const struct choice *choice)
{
    VEC_EACH(charge, &choice->charges)
        if (charge->quota->budget || charge->depends_on_cards)
            return true;
    return false;
}

/* Under `order = arrival`, such a job gets back its place once it is overdue. */
static bool has_older_nice_job(const struct sched *sched, const struct job *own)
{
    HASH_EACH(shape, sched->shapes) {
        if (shape->nice <= 0 || shape->request.preemptible)
            continue;
        for (const struct job *job = first_job(&shape->ready); job; job = next_job(job))
            if (job->id < own->id)
                return true;
    }
    return false;
}

/* Whether a shape that has just had to wait is safe from every job that comes later. */
static bool is_firm(struct pass *pass, const struct shape *shape)
{
    const struct sched *sched = pass->sched;
    size_t count = pass->claimants.count;
    if (!count || pass->claimants.items[count - 1].shape != shape)
        return false;
    if (shape->standing < priority_top_standing(sched) || may_be_outspent(shape->choice))
        return false;
    /* Nothing is promised of what sleepers lend, or of the limits that they leave room in. */
    if (lending_classify(sched, shape, shape->choice) ||
        (sched->sleepers.count && shape->choice->charges.count))
        return false;
    /* Only an overdue job has the room that it needs under limits kept for it, and not while it
     * waits for a reservation to end, which could be for weeks. */
    if (shape->reason == REASON_RESERVATION && shape->choice->charges.count)
        return false;
    if (priority_overdue_since_ms(sched, shape) == NONE &&
        (!shape_keeps_its_place(sched, shape) || shape->choice->charges.count))
        return false;
    if (sched_is_by_arrival(sched) && has_older_nice_job(sched, shape->cursor))
        return false;
    /* A job ahead of it that has no claim could take its nodes, and let later jobs in meanwhile. */
    make_claims(pass);
    return pass->claims_made == count && pass->tasks_ahead == (int64_t)count - 1;
}

/* Puts the next shape of a backlog that is to be tried, at or after `from`, in the order. */
static void set_front(struct pass *pass, struct backlog *backlog, struct shape *from)
{
    struct shape *shape = slice_next(&pass->slice, backlog, from);
    backlog->front = shape;
    if (!shape)
        return;
    shape->cursor = first_job(&shape->ready);
    shape->cursor_started = 0;
    heap_push(&pass->order, priority_of(pass->sched, shape));
}

/* With thousands of users, this is much quicker than taking each from the order in turn. */
static void drop_skipped(struct pass *pass)
{
    AUTO(vec) struct heap before = pass->order;
    pass->order = (struct heap){ 0 };
    VEC_EACH(entry, &before) {
        struct shape *shape = entry->item;
        struct backlog *backlog = shape->backlog;
        if (shape != backlog->front || slice_next(&pass->slice, backlog, shape) == shape)
            heap_push(&pass->order, *entry);
        else
            set_front(pass, backlog, shape);
    }
}

/* The shape whose job has the next turn, or NULL if the pass is over. */
static struct shape *take_next(struct pass *pass)
{
    while (pass->order.count) {
        struct shape *shape = heap_pop(&pass->order).item;
        struct backlog *backlog = shape->backlog;
        bool is_front = shape == backlog->front;
        if (is_front && slice_next(&pass->slice, backlog, shape) != shape) {
            set_front(pass, backlog, shape);
            continue;
        }
        /* Its owner may have been given something since it was put in the order. */
        if (pass->decisions.count && pass->order.count) {
            struct heap_entry place_now = priority_of(pass->sched, shape);
            if (heap_before(&pass->order.items[0], &place_now)) {
                heap_push(&pass->order, place_now);
                continue;
            }
        }
        if (!is_front)
            return shape;
        if (!slice_visit(&pass->slice, shape))
            return NULL;
        shape->evicting = false;
        return shape;
    }
    return NULL;
}

/* Tries the paused jobs that go before a shape or, with NULL, all that are left. */
static void try_paused(struct pass *pass, const struct shape *before)
{
    for (struct job *job; (job = paused_take_next(&pass->waking, before));) {
        if (!job->shape->request.preemptible)
            make_claims(pass);
        paused_try(&pass->waking, job, &pass->claims, &pass->preemption);
    }
}

/* Returns false if the pass has found what it was asked. */
static bool take_turn(struct pass *pass, struct shape *shape)
{
    struct backlog *backlog = shape->backlog;
    bool is_probed = pass->probed && pass->probed->shape == shape;
    try_paused(pass, shape);
    if (!try_shape(pass, shape)) {
        lead_note_stop(pass->sched, shape, !backlog->stops);
        slice_note_stop(&pass->slice, backlog);
        if (is_probed) {
            pass->probed_is_firm =
                shape->cursor == pass->probed && !shape->evicting && is_firm(pass, shape);
            return false;
        }
        if (shape->reason != REASON_IMPOSSIBLE)
            pass->tasks_ahead += shape->ready_tasks;
    } else if (shape->cursor) {
        heap_push(&pass->order, priority_of(pass->sched, shape));
    }
    if (shape == backlog->front)
        set_front(pass, backlog, next_listed(shape, LIST_READY));
    return true;
}

static void try_in_order(struct pass *pass)
{
    struct sched *sched = pass->sched;
    const struct plan *plan = pass->plan;
    waking_begin(&pass->waking, sched, pass->plan);
    LIST_EACH(backlog, sched->active, next) {
        backlog->is_blocked = false;
        set_front(pass, backlog, slice_open_backlog(&pass->slice, backlog));
    }
    if (pass->order.count)
        pass->free = rooms_total(sched, sched->free);
    int phase = slice_phase(&pass->slice);
    for (struct shape *shape; (shape = take_next(pass)) && take_turn(pass, shape);) {
        if (plan->most_starts && plan->starts.count + plan->evictions.count >= plan->most_starts) {
            pass->slice.is_unfinished = true;
            return;
        }
        if (phase != slice_phase(&pass->slice))
            drop_skipped(pass);
        phase = slice_phase(&pass->slice);
    }
    if (!pass->order.count && !pass->probed)
        try_paused(pass, NULL);
}

/* Brings the order up to date with the configuration and the time. False if it is not yet fit to
 * decide by. */
static bool update_order(struct sched *sched, size_t *chores)
{
    if (!backlogs_rank_again(sched, chores))
        return false;
    sched_end_deferrals(sched, chores);
    backlogs_move_due(sched, chores);
    priority_prepare(sched);
    LIST_EACH(backlog, sched->active, next)
        overdue_review(sched, backlog, chores);
    return true;
}

static int64_t next_wake_ms(const struct sched *sched)
{
    int64_t wake_ms = sched->not_due.first ? listed_shape(sched->not_due.first)->due_ms : UNLIMITED;
    LIST_EACH(backlog, sched->active, next)
        wake_ms = MIN(wake_ms, backlog->review_ms);
    if (sched->active)
        wake_ms = MIN(wake_ms, sched->renewal_ms);
    if (sched->deferred.first)
        wake_ms = MIN(wake_ms, job_request(first_job(&sched->deferred)).begin_ms);
    VEC_EACH(window, &sched->windows)
        if (window->reservation->end_ms > sched->now_ms)
            wake_ms = MIN(wake_ms, window->reservation->end_ms);
    return wake_ms;
}

static void take_back(struct pass *pass)
{
    VEC_EACH(decision, &pass->decisions) {
        charge(pass->sched, decision, -1);
        free(decision->allotments.items);
    }
    VEC_EACH(quota, &pass->kept)
        (*quota)->keeper = NULL;
    free(pass->order.items);
    free(pass->decisions.items);
    free(pass->claimants.items);
    free(pass->kept.items);
    claims_cleanup(&pass->claims);
    claims_cleanup(&pass->share_claims);
    preemption_cleanup(&pass->preemption);
    waking_end(&pass->waking);
}

void sched_pass(struct sched *sched, struct plan *plan)
{
    sched_refresh(sched);
    struct pass pass = { sched, plan, slice_begin(sched, plan->effort) };
    if (!update_order(sched, &pass.slice.chores)) {
        plan->wake_ms = sched->now_ms;
        return;
    }
    try_in_order(&pass);
    /* An estimate that proves too short is lengthened, which may let more jobs backfill. */
    sched->review_ms = pass.claims.review_ms;
    int64_t wake_ms = MIN(next_wake_ms(sched), sched->review_ms ?: UNLIMITED);
    wake_ms = MIN(wake_ms, pass.waking.review_ms);
    take_back(&pass);
    int64_t sweep_ms = slice_end(&pass.slice);
    wake_ms = pass.slice.is_unfinished ? sched->now_ms : MIN(wake_ms, sweep_ms);
    plan->wake_ms = wake_ms == UNLIMITED ? NONE : MAX(wake_ms, sched->now_ms);
}

bool pass_probe(struct sched *sched, const struct job *job, struct plan *plan)
{
    struct shape *shape = job->shape;
    sched_refresh(sched);
    update_order(sched, &(size_t){ SIZE_MAX });
    shape_derive(sched, shape);
    if (!shape->ready.first)
        return false;
    backlog_set_listed(sched, shape, LIST_PROTECTED, true);
    sched->sweep = (struct sweep){ 0 };
    struct pass pass = { sched, plan, slice_begin(sched, SCHED_SLICE_EFFORT), .probed = job };
    pass.slice.head.derive_cost = pass.slice.rest.derive_cost = UNLIMITED;
    try_in_order(&pass);
    take_back(&pass);
    return pass.probed_is_firm;
}
