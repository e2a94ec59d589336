#include "controller/jobs/sleep.h"

#include "base/wording/jobs.h"
#include "base/wording/sleep.h"
#include "controller/core/observers.h"
#include "controller/jobs/attempt_parts.h"
#include "controller/jobs/attempts.h"
#include "controller/jobs/jobs.h"
#include "controller/nodes/node_link.h"
#include "model/hardware/abilities.h"
#include "model/sleep/view.h"
#include "sched/lending.h"

/* A node may have taken more wishes than it has answered, but never this many more. */
static const int64_t skipped_wishes = 1000;
/* While someone waits for a job that could not sleep. Each try interrupts its app for a moment. */
static const int64_t longest_retry_ms = 30000;
/* How long before its warning a sleeper asks to wake: enough to restore it on a free card. */
static const int64_t wake_lead_ms = 3000, wake_lead_ms_a_gib = 1000;

/* Returns whether the event changed anything. */
static bool note(struct controller *ctl, struct job *job, enum sleep_event event)
{
    struct attempt *attempt = job->attempt;
    int64_t now_ms = controller_now_ms(ctl), since_ms = attempt->sleep.since_ms;
    if (!sched_note_sleep(ctl->sched, job, event))
        return false;
    if (event == WAKE_BEGUN)
        naps_add(&attempt->sleep_log.naps, since_ms, now_ms);
    job_mark_changed(ctl, job);
    return true;
}

/* Call it after a change of phase that the node has to carry out. */
static void send_new_wish(struct controller *ctl, struct job *job)
{
    job->attempt->sleep_log.wish_number++;
    str_set(&job->attempt->sleep_log.trouble, NULL);
    job_mark_changed(ctl, job);
    attempt_send_orders(ctl, job);
}

/* Ends the present sleep in the record alone, so that another can begin in its place. */
static void close_sleep(struct controller *ctl, struct job *job)
{
    if (job->attempt->sleep.phase == PHASE_FALLING_ASLEEP)
        note(ctl, job, SLEEP_REACHED);
    note(ctl, job, WAKE_BEGUN);
    note(ctl, job, WAKE_REACHED);
}

/* The same sleep goes on, and holds its GPUs until the node has confirmed it. */
static void fall_asleep_again(struct controller *ctl, struct job *job)
{
    const struct sleep_state before = job->attempt->sleep;
    enum sleep_event event = before.stops_clock ? SLEEP_BEGUN_FOR_SUSPENSION : SLEEP_BEGUN;
    close_sleep(ctl, job);
    note(ctl, job, before.is_preempted ? SLEEP_BEGUN_FOR_PREEMPTION : event);
    if (before.wanted_ms || before.phase == PHASE_AWAKE)
        note(ctl, job, WAKE_WANTED);
}

static void begin(struct controller *ctl, struct job *job, enum sleep_event event,
                  const char *cause)
{
    bool is_asleep = job->attempt->sleep.phase == PHASE_ASLEEP;
    close_sleep(ctl, job);
    note(ctl, job, event);
    if (is_asleep)
        note(ctl, job, SLEEP_REACHED);
    str_set(&job->attempt->sleep_log.cause, cause);
    send_new_wish(ctl, job);
}

int sleep_check(struct controller *ctl, const struct job *job, struct error *err)
{
    if (job->state != JOB_RUNNING || attempt_is_ending(job))
        return fail_as(err, sleep_needs_running_job);
    if (job->attempt->paused_since_ms)
        return fail_as(err, job_paused);
    if (job->attempt->shares.count > 1)
        return fail_as(err, sleep_needs_one_node);
    const struct node *node = node_link_node_of(ctl, job);
    return node_is_able(node, ABILITY_SLEEP) ? 0
                                             : fail_as(err, node_cannot_sleep, .node = node->name);
}

void sleep_begin(struct controller *ctl, struct job *job, const char *cause)
{
    const struct sleep_state *sleep = &job->attempt->sleep;
    if (sleep->phase == PHASE_AWAKE || sleep->phase == PHASE_WAKING)
        begin(ctl, job, SLEEP_BEGUN, cause);
    /* Otherwise its owner could keep its memory for ever, with its clock stopped. */
    else if (!sleep->stops_clock)
        note(ctl, job, WAKE_UNWANTED);
}

void sleep_ask_wake(struct controller *ctl, struct job *job)
{
    if (!attempt_is_suspended(job->attempt))
        note(ctl, job, WAKE_WANTED);
}

void sleep_suspend(struct controller *ctl, struct job *job)
{
    if (attempt_is_suspended(job->attempt))
        return;
    if (sleep_check(ctl, job, &(struct error){ 0 }) < 0)
        return attempt_pause(ctl, job, true);
    begin(ctl, job, SLEEP_BEGUN_FOR_SUSPENSION, SLEEP_FOR_SUSPENSION);
}

void sleep_resume(struct controller *ctl, struct job *job)
{
    if (job->attempt->paused_since_ms) {
        attempt_pause(ctl, job, false);
        note(ctl, job, SLEEP_POSSIBLE);
    }
    note(ctl, job, WAKE_WANTED);
}

void sleep_note_idle(struct controller *ctl, struct job *job, bool is_idle)
{
    note(ctl, job, is_idle ? FOUND_IDLE : FOUND_BUSY);
}

static void review_refusal(struct controller *ctl, struct job *job)
{
    struct attempt *attempt = job->attempt;
    bool is_awaited = attempt->sleep.is_unable && job_request(job).takes_turns &&
                      sched_is_awaited(ctl->sched, job);
    if (is_awaited != attempt->sleep_log.is_awaited) {
        attempt->sleep_log.is_awaited = is_awaited;
        job_mark_changed(ctl, job);
    }
    int64_t retry_ms = MIN(longest_retry_ms, controller_config(ctl)->wake_within_s * 1000 / 2);
    if (is_awaited && attempt->sleep.phase == PHASE_AWAKE &&
        controller_now_ms(ctl) >= attempt->sleep.since_ms + retry_ms &&
        sleep_check(ctl, job, &(struct error){ 0 }) == 0)
        begin(ctl, job, SLEEP_BEGUN_FOR_TURN, SLEEP_FOR_TURN);
}

void sleep_review(struct controller *ctl, struct job *job)
{
    if (job->state != JOB_RUNNING)
        return;
    review_refusal(ctl, job);
    int64_t due_ms = sleep_warning_due_ms(job);
    int64_t lead_ms = wake_lead_ms + job->attempt->sleep_log.saved_bytes / GIB * wake_lead_ms_a_gib;
    if (due_ms != NONE && controller_now_ms(ctl) >= due_ms - lead_ms)
        sleep_ask_wake(ctl, job);
}

void sleep_follow_plan(struct controller *ctl, const struct plan *plan)
{
    VEC_EACH(order, &plan->sleeps) {
        struct job *job = order->job;
        bool is_for_turn = order->event == SLEEP_BEGUN_FOR_TURN;
        if (sleep_check(ctl, job, &(struct error){ 0 }) < 0)
            note(ctl, job, SLEEP_REFUSED);
        else
            begin(ctl, job, order->event, is_for_turn ? SLEEP_FOR_TURN : SLEEP_FOR_PREEMPTION);
    }
    VEC_EACH(job, &plan->wakes)
        if (note(ctl, *job, WAKE_BEGUN))
            send_new_wish(ctl, *job);
}

static void set_trouble(struct controller *ctl, struct job *job, const char *why)
{
    if (str_equal(job->attempt->sleep_log.trouble, why))
        return;
    str_set(&job->attempt->sleep_log.trouble, why);
    job_mark_changed(ctl, job);
}

static void take_refusal(struct controller *ctl, struct job *job, const char *why)
{
    bool is_suspended = attempt_is_suspended(job->attempt);
    note(ctl, job, SLEEP_REFUSED);
    set_trouble(ctl, job, why ?: "its node gave no reason");
    if (is_suspended)
        attempt_pause(ctl, job, true);
}

/* The node has obeyed wishes that were lost with the store, or has tried a refused one again. The
 * job is kept as the node has it, since the node's other jobs fit with that. */
static void follow_node(struct controller *ctl, struct job *job, const struct sleep_report *report)
{
    if (report->asleep) {
        fall_asleep_again(ctl, job);
    } else {
        /* This leaves it waking, whatever its phase was. */
        close_sleep(ctl, job);
        note(ctl, job, SLEEP_BEGUN);
        note(ctl, job, SLEEP_REACHED);
        note(ctl, job, WAKE_BEGUN);
    }
    job->attempt->sleep_log.wish_number = report->number + skipped_wishes;
    send_new_wish(ctl, job);
}

/* `loss` is what the wake has cost the job, or NULL. */
static void take_wake(struct controller *ctl, struct job *job, const char *loss)
{
    set_trouble(ctl, job, NULL);
    if (loss)
        str_set(&job->message, loss);
    note(ctl, job, WAKE_REACHED);
}

static void take_answer(struct controller *ctl, struct job *job, const struct sleep_report *report)
{
    struct attempt *attempt = job->attempt;
    switch (attempt->sleep.phase) {
    case PHASE_FALLING_ASLEEP:
        if (!report->asleep)
            return take_refusal(ctl, job, report->why);
        attempt->sleep_log.saved_bytes = report->saved_bytes;
        note(ctl, job, SLEEP_REACHED);
        return;
    case PHASE_WAKING:
        if (report->asleep)
            return set_trouble(ctl, job, report->why);
        return take_wake(ctl, job, report->why);
    default:
        if (report->asleep != attempt_sleeps(attempt))
            follow_node(ctl, job, report);
    }
}

void sleep_take_report(struct controller *ctl, struct job *job, const struct sleep_report *report)
{
    int64_t number = job->attempt->sleep_log.wish_number;
    if (report->number < number)
        attempt_send_orders(ctl, job);
    else if (report->number == number)
        take_answer(ctl, job, report);
    else if (report->number < INT64_MAX / 2)
        follow_node(ctl, job, report);
    ctl->observers->sleep_reported(ctl, job, report->quiet);
}

void sleep_doubt_all(struct controller *ctl)
{
    HASH_EACH(job, jobs_running(ctl)) {
        struct attempt *attempt = job->attempt;
        if (attempt->sleep.phase == PHASE_ASLEEP)
            fall_asleep_again(ctl, job);
        /* A node says how a job sleeps only in answer to a wish. */
        if (!attempt->sleep_log.wish_number && sleep_check(ctl, job, &(struct error){ 0 }) == 0) {
            attempt->sleep_log.wish_number = 1;
            job_mark_changed(ctl, job);
        }
    }
}
