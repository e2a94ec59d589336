/* The pilots are reviewed after the scheduler's passes, and once a second while any exist. A review
 * looks only at the present state and not at past events, so a controller that has just started
 * needs no special handling. */
#include "controller/features/pilots.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/wording/remarks.h"
#include "controller/core/events.h"
#include "controller/features/fleet.h"
#include "controller/jobs/attempts.h"
#include "controller/jobs/node_loss.h"
#include "controller/nodes/node_link.h"
#include "net/link.h"

static const int64_t review_every_ms = 1000, shortest_pause_ms = 50;
/* However many jobs wait, reviews take at most a fiftieth of the controller's time. */
static const int64_t pause_factor = 50;

static void observe(struct fleet *fleet, struct pilot *pilot, struct node *node, bool used)
{
    bool connected = node && node->connected, worked = used || (node && node->has_worked);
    if (pilot->connected && !connected)
        fleet_note_news(fleet);
    if (worked || connected != pilot->connected)
        pilot->needed_ms = controller_now_ms(fleet->ctl);
    pilot->connected = connected;
    if (connected)
        pilot->gone_ms = 0;
    if (node)
        node->has_worked = false;
    if (worked && !pilot->worked)
        fleet_note_success(fleet);
    if ((worked && !pilot->worked) || (connected && !pilot->arrived)) {
        pilot->arrived = true;
        pilot->worked = pilot->worked || worked;
        fleet_save_pilot(fleet, pilot);
    }
}

/* Forgets a pilot that has left the other cluster's queue. Its supervisors ended with it, so its
 * jobs are gone once `kill_grace` has passed. */
static void remove_gone_pilot(struct fleet *fleet, struct pilot *pilot, struct node *node,
                              bool used)
{
    struct controller *ctl = fleet->ctl;
    if (used &&
        controller_now_ms(ctl) < pilot->gone_ms + (controller_config(ctl)->kill_grace_s + 1) * 1000)
        return;
    LIST_EACH(job, node ? node_link_jobs(node) : NULL, next_on_node)
        attempt_lose(ctl, job, PILOT_ENDED);
    if (node)
        node_loss_remove(ctl, &node, 1);
    fleet_drop_pilot(fleet, pilot);
}

static bool is_spare(const struct fleet *fleet, const struct pilot *pilot, const struct node *node)
{
    int64_t now_ms = controller_now_ms(fleet->ctl), unneeded_s = (now_ms - pilot->needed_ms) / 1000;
    if (fleet->retired || !provider_of(fleet->ctl->cluster->config, pilot->node) ||
        (pilot->arrived && !node))
        return true;
    if (node && !node->connected)
        return unneeded_s >= provider_patience_s(&fleet->provider);
    return unneeded_s >= fleet->provider.idle_time_s || (node && node->hardware.ends_ms <= now_ms);
}

static void review_pilot(struct fleet *fleet, struct pilot *pilot)
{
    struct controller *ctl = fleet->ctl;
    struct node *node = fleet_node_of(fleet, pilot);
    bool used = node && sched_node_is_used(ctl->sched, node);
    observe(fleet, pilot, node, used);
    if (pilot->gone_ms)
        return remove_gone_pilot(fleet, pilot, node, used);
    if (used && fleet->retired && !node->drain_reason)
        fleet_drain_node(fleet, node);
    if (used || (!pilot->cancel_ms && !is_spare(fleet, pilot, node)))
        return;
    if (pilot->papers && !pilot->asked)
        return fleet_drop_pilot(fleet, pilot);
    if (!pilot->cancel_ms)
        fleet_dismiss_pilot(fleet, pilot);
    if (pilot->connected) {
        struct buf message = { 0 };
        link_begin(&message, "leave");
        node_link_send(ctl, node, &message);
    } else if (node) {
        fleet->pilot_left_unused = fleet->pilot_left_unused || !pilot->worked;
        node_loss_remove(ctl, &node, 1);
    }
}

static bool may_submit(const struct fleet *fleet, struct error *obstacle)
{
    if (fleet->retired) {
        error_set(obstacle, "the provider's earlier pilots have yet to leave");
        return false;
    }
    if (fleet_find_submitter(fleet, &(const struct node *){ NULL }, obstacle) < 0)
        return false;
    HASH_EACH(pilot, fleet->failures ? fleet->pilots : NULL)
        if (!pilot->arrived && !pilot->cancel_ms)
            return false;
    return controller_now_ms(fleet->ctl) >= fleet->retry_ms;
}

static void put_pilot_status(struct buf *out, const struct fleet *fleet, const struct pilot *pilot)
{
    if (!pilot->job)
        return buf_puts(out, words_of(pilot_being_submitted));
    const char *job = pilot->job, *scheduler = fleet->provider.scheduler;
    if (pilot->cancel_ms || pilot->gone_ms)
        return buf_puts(out, phrase_of(pilot_leaving, .job = job, .scheduler = scheduler).text);
    buf_puts(out, pilot->arrived
                      ? phrase_of(pilot_out_of_reach, .job = job, .scheduler = scheduler).text
                      : phrase_of(pilot_waits, .job = job, .scheduler = scheduler).text);
    if (pilot->remark)
        buf_printf(out, " (%s)", pilot->remark);
}

static void describe(const struct fleet *fleet, struct node *node, const struct pilot *pilot,
                     const char *obstacle)
{
    AUTO(buf) struct buf note = { 0 };
    /* Not as a time of day, since the note is read in other time zones. */
    int64_t pause_ms = fleet->retry_ms - controller_now_ms(fleet->ctl);
    if (pilot && !node->connected)
        put_pilot_status(&note, fleet, pilot);
    else if (!pilot && *obstacle)
        buf_puts(&note, phrase_of(pilot_obstructed, .detail = obstacle).text);
    else if (!pilot && pause_ms > 0)
        buf_puts(&note, phrase_of(pilot_paused, .pause_s = (pause_ms + 59999) / 60000 * 60).text);
    if (fleet->trouble && !node->connected) {
        buf_separate(&note, "; ");
        buf_puts(&note, fleet->trouble);
    }
    if (!str_equal(note.data, node->pilot_note))
        events_note(fleet->ctl, TOPIC_NODES, NULL);
    str_set(&node->pilot_note, note.data);
}

static bool belongs(const struct fleet *fleet, const struct node *node)
{
    return node->provider && str_equal(node->provider->section.name, fleet->name);
}

static enum vacancy vacancy_of(const struct node *node, const struct pilot *pilot, bool can_submit)
{
    bool is_leaving = pilot && (pilot->cancel_ms || pilot->gone_ms);
    if (node->connected)
        return VACANCY_NONE;
    if (pilot && !is_leaving)
        return VACANCY_AWAITED;
    if (!can_submit)
        return VACANCY_NONE;
    return is_leaving ? VACANCY_SOON : VACANCY_OPEN;
}

static void mark_vacancies(const struct fleet *fleet)
{
    struct error obstacle = { 0 };
    bool open = may_submit(fleet, &obstacle);
    VEC_EACH(entry, &fleet->ctl->cluster->order) {
        struct node *node = *entry;
        if (!belongs(fleet, node))
            continue;
        const struct pilot *pilot = fleet_find_pilot(fleet, node->name);
        node->vacancy = vacancy_of(node, pilot, open);
        describe(fleet, node, pilot, obstacle.message);
    }
}

/* Returns whether it has made a change. */
static bool meet_demand(struct fleet *fleet, const bool *wanted)
{
    bool changed = false;
    VEC_EACH(entry, &fleet->ctl->cluster->order) {
        const struct node *node = *entry;
        if (!wanted[node->position] || !belongs(fleet, node))
            continue;
        struct pilot *pilot = fleet_find_pilot(fleet, node->name);
        struct error err;
        if (node->vacancy >= VACANCY_OPEN && fleet->pilot_left_unused) {
            fleet_note_failure(fleet,
                               "a pilot left without a job, though some wait for one: was it "
                               "given the CPUs, memory, GPUs and runtimes that they need?");
            return true;
        }
        if (pilot && (pilot->connected || !node->joined))
            pilot->needed_ms = controller_now_ms(fleet->ctl);
        if (node->vacancy != VACANCY_OPEN || (changed && fleet->failures))
            continue;
        changed = true;
        if (fleet_add_pilot(fleet, node->name, &err) < 0)
            fleet_note_failure(fleet, err.message);
    }
    return changed;
}

static void review(void *context)
{
    struct controller *ctl = context;
    struct pilots *pilots = ctl->pilots;
    int64_t began_ms = clock_steady_ms(), now_ms = controller_now_ms(ctl), next_ms = UNLIMITED;
    fleets_configure(ctl);
    HASH_EACH(fleet, pilots->fleets)
        HASH_EACH(pilot, fleet->pilots)
            review_pilot(fleet, pilot);
    cluster_refresh(ctl->cluster);
    HASH_EACH(fleet, pilots->fleets)
        mark_vacancies(fleet);
    AUTO(free) bool *wanted = xcalloc(ctl->cluster->order.count, sizeof(bool));
    sched_mark_wanted(ctl->sched, wanted);
    HASH_EACH(fleet, pilots->fleets) {
        if (meet_demand(fleet, wanted))
            mark_vacancies(fleet);
        /* Once a node is removed, only the next pass can tell whether jobs still want it. */
        if (!ctl->wants_pass)
            fleet->pilot_left_unused = false;
        fleet_ask_if_due(fleet);
        if (fleet->pilots || fleet->retired || fleet->retry_ms > now_ms)
            next_ms = MIN(next_ms, now_ms + review_every_ms);
        if (fleet->pilots && fleet->ask_ms > now_ms)
            next_ms = MIN(next_ms, fleet->ask_ms);
    }
    pilots->review_pause_ms = MAX((clock_steady_ms() - began_ms) * pause_factor, shortest_pause_ms);
    pilots->review_is_near = false;
    if (next_ms != UNLIMITED)
        trigger_after(pilots->review, MAX(next_ms - now_ms, pilots->review_pause_ms));
}

int pilots_load(struct controller *ctl, struct error *err)
{
    ctl->cluster->owner = ctl->owner;
    ctl->cluster->stale = true;
    ctl->pilots = NEW(struct pilots);
    ctl->pilots->review = trigger_new(ctl->loop, review, ctl);
    return fleets_load(ctl, err);
}

void pilots_close(struct controller *ctl)
{
    if (!ctl->pilots)
        return;
    fleets_close(ctl);
    trigger_free(ctl->pilots->review);
    free(TAKE(ctl->pilots));
}
