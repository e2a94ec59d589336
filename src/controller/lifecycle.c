#include "controller/lifecycle.h"

#include "base/log.h"
#include "controller/admission/disk_reserve.h"
#include "controller/admission/hooks.h"
#include "controller/admission/idempotency_keys.h"
#include "controller/admission/memberships.h"
#include "controller/api/backups.h"
#include "controller/api/events.h"
#include "controller/api/terminals.h"
#include "controller/auth/certificate.h"
#include "controller/auth/credentials.h"
#include "controller/auth/guests.h"
#include "controller/auth/identities.h"
#include "controller/auth/login_throttle.h"
#include "controller/auth/oidc_client.h"
#include "controller/auth/people.h"
#include "controller/auth/sign_ins.h"
#include "controller/auth/visitors.h"
#include "controller/core/leadership.h"
#include "controller/core/observers.h"
#include "controller/core/revision.h"
#include "controller/core/slices.h"
#include "controller/features/budgets.h"
#include "controller/features/capacity.h"
#include "controller/features/event_logs.h"
#include "controller/features/fleet.h"
#include "controller/features/idleness.h"
#include "controller/features/logo.h"
#include "controller/features/notices.h"
#include "controller/features/pilots.h"
#include "controller/features/proxy.h"
#include "controller/features/recurring_jobs.h"
#include "controller/features/reservations.h"
#include "controller/features/sessions.h"
#include "controller/features/wake_waits.h"
#include "controller/features/workflows.h"
#include "controller/http/account_checks.h"
#include "controller/http/audit.h"
#include "controller/http/costly_calls.h"
#include "controller/http/errand.h"
#include "controller/http/rate_limit.h"
#include "controller/http/shared_homes.h"
#include "controller/http/stream_review.h"
#include "controller/jobs/attempts.h"
#include "controller/jobs/dependencies.h"
#include "controller/jobs/files.h"
#include "controller/jobs/job_entry.h"
#include "controller/jobs/job_wait.h"
#include "controller/jobs/jobs.h"
#include "controller/jobs/node_loss.h"
#include "controller/jobs/past_use.h"
#include "controller/jobs/purge.h"
#include "controller/jobs/restores.h"
#include "controller/jobs/rule_rounds.h"
#include "controller/jobs/sleep.h"
#include "controller/jobs/steps.h"
#include "controller/jobs/use_counters.h"
#include "controller/nodes/dial_back.h"
#include "controller/nodes/node_link.h"
#include "net/file_body.h"

/* How long to wait before a failed commit is tried again. A full disk is not emptied any sooner by
 * trying more often. */
static const int64_t store_retry_ms = 500;
/* About 20 ms of the event loop. The rest of an idle cluster is filled by the next passes. */
static const size_t most_starts_at_once = 512;

/* With this many changed jobs waiting for the store, work that would add to them waits too. */
static const size_t most_unwritten_jobs = 1000;

static void on_submission_queued(struct controller *ctl, struct submission *submission)
{
    notices_watch(ctl, submission);
    workflows_watch(ctl, submission);
}

static void on_job_changed(struct controller *ctl, const struct job *job)
{
    event_logs_note(ctl, job);
    workflows_note(ctl, job);
    wake_waits_review(ctl, job);
}

static void on_sleep_reported(struct controller *ctl, struct job *job, bool is_quiet)
{
    idleness_note_quiet(ctl, job, is_quiet);
    wake_waits_review(ctl, job);
}

static const struct observers observers = {
    .node_silent = node_loss_note_silence,
    .submission_queued = on_submission_queued,
    .job_changed = on_job_changed,
    .workflow_changed = workflows_note,
    .job_started = notices_started,
    .job_ending = notices_ended,
    .sleep_reported = on_sleep_reported,
    .session_job_written = sessions_note,
};

static void run_pass(struct controller *ctl)
{
    int64_t now_ms = controller_now_ms(ctl);
    AUTO(plan) struct plan plan = { .most_starts = most_starts_at_once,
                                    .effort = SCHED_SLICE_EFFORT };
    int64_t began_us = turn_clock_us();
    sched_pass(ctl->sched, &plan);
    activity_note_pass(&ctl->activity, turn_clock_us() - began_us);
    bool held_back = false;
    VEC_EACH(start, &plan.starts) {
        if (people_hold_back(ctl, start->job))
            held_back = true;
        else
            attempt_start(ctl, start);
    }
    VEC_EACH(job, &plan.evictions)
        attempt_evict(ctl, *job);
    sleep_follow_plan(ctl, &plan);
    fleets_review_soon(ctl);
    capacity_note(ctl);
    budgets_review_soon(ctl);
    ctl->wants_pass = held_back || plan.sleeps.count || plan.wake_ms == now_ms;
    /* The wall clock may be set forward, which a timer would not notice. */
    if (plan.wake_ms != NONE)
        trigger_after(ctl->wake, MIN(MAX(plan.wake_ms - now_ms, 1), 60000));
}

static void schedule_and_commit(void *context)
{
    struct controller *ctl = context;
    slices_run(ctl, ctl->is_writing || jobs_count_unwritten(ctl) >= most_unwritten_jobs);
    if (slices_have_open_change(ctl) || store_is_busy(ctl->store) || store_failure(ctl->store))
        return;
    if (ctl->wants_pass && !ctl->is_writing)
        run_pass(ctl);
    ctl->is_writing = jobs_write_some(ctl);
    if (ctl->is_writing)
        return slices_go_on_next_turn(ctl);
    /* Holding a job back, or writing one, may have led to a change. */
    if (slices_have_open_change(ctl))
        return;
    budgets_write(ctl);
    controller_begin_commit(ctl);
}

static void on_store_ready(void *context)
{
    struct controller *ctl = context;
    store_collect(ctl->store);
    const char *failure = store_failure(ctl->store);
    if (failure && !ctl->store_was_failing)
        log_line("cannot write the store, so nothing new is accepted or started: %s", failure);
    else if (!failure && ctl->store_was_failing)
        log_line("the store can be written again");
    ctl->store_was_failing = failure;
    if (store_is_fenced_out(ctl->store))
        event_base_loopbreak(ctl->loop);
    if (failure && !trigger_is_set(ctl->store_retry))
        trigger_after(ctl->store_retry, store_retry_ms);
    controller_commit(ctl);
}

static void on_store_retry(void *context)
{
    struct controller *ctl = context;
    if (store_failure(ctl->store) && !store_is_busy(ctl->store))
        store_flush(ctl->store);
}

static void on_wake(void *ctl)
{
    controller_reschedule(ctl);
}

static void on_election_round(void *ctl)
{
    if (leadership_follow_round(ctl))
        node_links_configure(ctl);
}

int controller_open(struct controller *ctl, struct error *err)
{
    ctl->observers = &observers;
    TRY(store_open(ctl->database, ctl->epoch, &ctl->store, err));
    TRY(leadership_open(ctl, on_election_round, err));
    ctl->commit_due = trigger_new(ctl->loop, schedule_and_commit, ctl);
    slices_open(ctl);
    job_waits_open(ctl);
    ctl->wake = trigger_new(ctl->loop, on_wake, ctl);
    ctl->store_retry = trigger_new(ctl->loop, on_store_retry, ctl);
    ctl->store_ready = trigger_on_readable(ctl->loop, store_fd(ctl->store), on_store_ready, ctl);
    TRY(revision_load(ctl, err));
    ctl->sched = sched_new(ctl->cluster);
    controller_now_ms(ctl);
    TRY(credentials_load(ctl, err));
    stream_review_open(ctl);
    TRY(certificate_load(ctl, err));
    TRY(logo_load(ctl, err));
    TRY(guests_load(ctl, err));
    TRY(oidc_client_load(ctl, err));
    TRY(identities_load(ctl, err));
    TRY(audit_load(ctl, err));
    TRY(sessions_load(ctl, err));
    TRY(pilots_load(ctl, err));
    TRY(node_links_load(ctl, err));
    TRY(reservations_load(ctl, err));
    TRY(capacity_load(ctl, err));
    use_counters_open(ctl);
    TRY(idempotency_keys_load(ctl, err));
    TRY(event_logs_load(ctl, err));
    workflows_open(ctl);
    TRY(budgets_load(ctl, err));
    ctl->activity = (struct leader_activity){ .since_ms = controller_now_ms(ctl) };
    TRY(jobs_load(ctl, err));
    workflows_load(ctl);
    TRY(notices_load(ctl, err));
    TRY(steps_load(ctl, err));
    TRY(restores_load(ctl, err));
    if (ctl->was_restored)
        sleep_doubt_all(ctl);
    TRY(past_use_load(ctl, err));
    TRY(people_load(ctl, err));
    TRY(recurring_jobs_load(ctl, err));
    account_checks_open(ctl);
    sign_ins_open(ctl);
    files_open(ctl);
    purge_open(ctl);
    controller_reschedule(ctl);
    return 0;
}

void controller_close(struct controller *ctl)
{
    ctl->closing = true;
    slices_finish(ctl);
    http_server_free(ctl->http);
    costly_calls_close(ctl);
    rate_limits_close(ctl);
    memberships_close(ctl);
    sign_ins_close(ctl);
    oidc_client_close(ctl);
    leadership_close(ctl);
    backups_close(ctl);
    proxy_close(ctl);
    file_bodies_free_all();
    terminals_close(ctl);
    event_sockets_close(ctl);
    hooks_stop(ctl);
    recurring_jobs_close(ctl);
    if (ctl->jobs) {
        job_waits_abandon(ctl);
        while (jobs_write_some(ctl))
            continue;
        budgets_write(ctl);
    }
    store_close(ctl->store);
    job_waits_close(ctl);
    dependencies_close(ctl);
    workflows_close(ctl);
    errands_close(ctl);
    account_checks_close(ctl);
    shared_homes_close(ctl);
    event_logs_close(ctl);
    pilots_close(ctl);
    rule_rounds_close(ctl);
    dial_backs_close(ctl);
    files_close(ctl);
    purge_close(ctl);
    capacity_close(ctl);
    budgets_close(ctl);
    use_counters_close(ctl);
    notices_close(ctl);
    attempt_parts_close_all(ctl);
    node_links_close(ctl);
    sched_free(ctl->sched);
    jobs_close(ctl);
    idempotency_keys_close(ctl);
    credentials_close(ctl);
    stream_review_close(ctl);
    certificate_close(ctl);
    logo_close(ctl);
    guests_close(ctl);
    identities_close(ctl);
    visitors_close(ctl);
    people_close(ctl);
    login_throttle_close(ctl);
    disk_reserve_close(ctl);
    sessions_close(ctl);
    idleness_close(ctl);
    revision_close(ctl);
    cluster_free(ctl->cluster);
    controller_forget_callbacks(ctl);
    slices_close(ctl);
    struct trigger *triggers[] = { ctl->commit_due, ctl->wake, ctl->store_retry, ctl->store_ready };
    for (size_t i = 0; i < COUNT_OF(triggers); i++)
        trigger_free(triggers[i]);
}
