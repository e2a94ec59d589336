/* Slices: which shapes a pass tries when there are too many to try them all at once.
 *
 * Every pass tries the head of the queue: the first few shapes of each backlog that have to wait,
 * up to a total. That is where nearly all jobs start. Beyond the head it tries three kinds:
 *
 *  - protected shapes, which hold a claim, keep a limit or wait for preempted jobs to go, so that
 *    no later job takes their room;
 *  - untried shapes, which are new or have moved;
 *  - the next stretch of the sweep, which goes through every backlog over as many passes as it
 *    takes. Any change is followed by a whole sweep, so a job that fits is never left waiting.
 *
 * A queue that one slice can sweep is therefore tried in full, and in order, by every pass. After a
 * longer sweep the next one waits in proportion, so sweeping takes a fixed part of the time. */
#include "sched/core.h"

/* Enough for one user to be given every claim. */
static const size_t head_of_backlog = 16;
/* Trying a shape may take a look at every node, so on a larger cluster a slice tries fewer. */
static const size_t nodes_at_full_effort = 1000, least_effort_part = 16;
/* Nodes looked at to derive shapes, for each shape that a slice may try. */
static const int64_t derive_cost_per_try = 32;
/* Shapes or jobs moved in their lists, likewise. */
static const size_t chores_per_try = 4;
/* About twenty times what a slice takes. */
static const int64_t pause_per_slice_ms = 20;

struct slice slice_begin(struct sched *sched, size_t effort)
{
    struct slice slice = { sched, .is_limited = effort, .chores = SIZE_MAX };
    if (!effort)
        return slice;
    size_t nodes = MIN(MAX(sched->cluster->order.count, nodes_at_full_effort),
                       nodes_at_full_effort * least_effort_part);
    slice.size = MAX(effort * nodes_at_full_effort / nodes, 1);
    slice.chores = effort * chores_per_try;
    slice.head =
        (struct allowance){ MAX(slice.size / 4, 1), (int64_t)effort * derive_cost_per_try };
    slice.rest = (struct allowance){ slice.size, slice.head.derive_cost };

    struct sweep *sweep = &sched->sweep;
    slice.begins_sweep = !sweep->is_running && sweep->next_ms <= sched->now_ms;
    return slice;
}

struct shape *slice_open_backlog(struct slice *slice, struct backlog *backlog)
{
    struct shape *first = listed_shape(backlog->lists[LIST_READY].first);
    backlog->stops = 0;
    backlog->next_untried = listed_shape(backlog->lists[LIST_UNTRIED].first);
    backlog->next_protected = listed_shape(backlog->lists[LIST_PROTECTED].first);
    if (slice->begins_sweep)
        backlog->sweep_next = first;
    return first;
}

static bool is_in_head(const struct slice *slice, const struct backlog *backlog)
{
    return !slice->is_limited || (slice->head.tries && backlog->stops < head_of_backlog);
}

static struct shape *earlier(struct shape *a, struct shape *b)
{
    if (!a || !b)
        return a ?: b;
    return shape_is_before(b, a) ? b : a;
}

struct shape *slice_next(struct slice *slice, struct backlog *backlog, struct shape *from)
{
    if (!from || is_in_head(slice, backlog))
        return from;
    struct shape *claimant = backlog->next_protected;
    struct shape *next = earlier(claimant, earlier(backlog->next_untried, backlog->sweep_next));
    if (next != claimant && !slice->rest.tries) {
        slice->is_unfinished = true;
        next = claimant;
    }
    slice->has_skipped = slice->has_skipped || next != from;
    return next;
}

bool slice_visit(struct slice *slice, struct shape *shape)
{
    struct sched *sched = slice->sched;
    struct backlog *backlog = shape->backlog;
    bool is_head = is_in_head(slice, backlog) || shape == backlog->next_protected;
    struct allowance *allowance = is_head ? &slice->head : &slice->rest;
    if (slice->is_limited && !shape_is_derived(sched, shape) && allowance->derive_cost <= 0) {
        slice->is_unfinished = true;
        return false;
    }
    allowance->derive_cost -= shape_derive(sched, shape);
    if (!is_head) {
        slice->rest.tries = slice->rest.derive_cost > 0 ? slice->rest.tries - 1 : 0;
        slice->swept += shape == backlog->sweep_next;
    }

    if (shape == backlog->sweep_next)
        backlog->sweep_next = next_listed(shape, LIST_READY);
    if (shape == backlog->next_untried)
        backlog->next_untried = next_listed(shape, LIST_UNTRIED);
    if (shape == backlog->next_protected)
        backlog->next_protected = next_listed(shape, LIST_PROTECTED);
    backlog_set_listed(sched, shape, LIST_UNTRIED, false);
    return true;
}

void slice_note_stop(struct slice *slice, struct backlog *backlog)
{
    if (slice->is_limited && is_in_head(slice, backlog))
        slice->head.tries--;
    backlog->stops++;
}

int slice_phase(const struct slice *slice)
{
    if (!slice->is_limited || slice->head.tries)
        return 0;
    return slice->rest.tries ? 1 : 2;
}

int64_t slice_end(struct slice *slice)
{
    struct sched *sched = slice->sched;
    struct sweep *sweep = &sched->sweep;
    if (slice->begins_sweep)
        *sweep = (struct sweep){ .is_running = true, .changes = sched->changes };
    if (!sweep->is_running)
        return slice->has_skipped && sweep->changes != sched->changes ? sweep->next_ms : UNLIMITED;
    sweep->swept += slice->swept;
    if (slice->is_unfinished)
        return UNLIMITED;
    sweep->is_running = false;
    if (slice->is_limited && !slice->begins_sweep)
        sweep->next_ms = sched->now_ms + (int64_t)(sweep->swept / slice->size) * pause_per_slice_ms;
    return slice->has_skipped && sweep->changes != sched->changes ? sweep->next_ms : UNLIMITED;
}
