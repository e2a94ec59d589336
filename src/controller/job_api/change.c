/* Cancel, hold, release, signal, requeue, pause, sleep and wake. A call is checked whole before any
 * of it is done, and is one change in the sense of slices.h. Jobs that have ended are passed over,
 * unless a requeue asks for them. */
#include "base/wording/jobs.h"
#include "base/wording/sleep.h"
#include "controller/admission/admission.h"
#include "controller/admission/memberships.h"
#include "controller/admission/node_trust.h"
#include "controller/features/idleness.h"
#include "controller/features/recurring_jobs.h"
#include "controller/http/reload_ended.h"
#include "controller/http/sliced_call.h"
#include "controller/job_api/job_api.h"
#include "controller/jobs/attempts.h"
#include "controller/jobs/job_entry.h"
#include "controller/jobs/job_transitions.h"
#include "controller/jobs/jobs.h"
#include "controller/jobs/queue_memory.h"
#include "controller/jobs/sleep.h"

struct outcome {
    int64_t changed;
    struct strv messages;
};

#define RECORD struct outcome
static const struct member outcome_members[] = {
    { MEMBER("changed", INT, changed), "How many tasks it applied to" },
    { MEMBER("messages", TEXTS, messages), "What the submit hook has to say" },
    { 0 },
};
const struct record_type outcome_type = { sizeof(RECORD), outcome_members };
#undef RECORD

struct holding {
    char *note;
    int64_t code;
    bool stop;
};

#define RECORD struct holding
static const struct member holding_members[] = {
    { MEMBER("note", TEXT, note), "Why; the job's `message` while it is held", .max = KIB },
    { MEMBER("code", INT, code), "A number for the same; its `hold_code`", .max = INT32_MAX },
    { MEMBER("stop", FLAG, stop), "Also stop those that run, to start again once released" },
    { 0 },
};
static const struct record_type holding_type = { sizeof(RECORD), holding_members };
#undef RECORD

struct requeueing {
    bool ended, hold, skip;
    int64_t admitted_id; /* no member: the latest submission that was found fit to run again */
};

#define RECORD struct requeueing
static const struct member requeueing_members[] = {
    { MEMBER("ended", FLAG, ended), "Also those that have ended, up to 20,000 of them" },
    { MEMBER("hold", FLAG, hold), "Keep them from starting until they are released" },
    { MEMBER("skip", FLAG, skip),
      "Have the present run of a recurring job, even one that waits, wait for a later time in its "
      "schedule" },
    { 0 },
};
static const struct record_type requeueing_type = { sizeof(RECORD), requeueing_members };
#undef RECORD

#define RECORD struct signalling
static const struct member signalling_members[] = {
    { MEMBER("signal", INT, signal), "Its number on Linux", .min = 1, .max = 64 },
    { MEMBER("to", NAME, to), "Only to a job's `script` itself, or only to its `steps`" },
    { 0 },
};
const struct record_type signalling_type = { sizeof(RECORD), signalling_members };

int reply_with_outcome(struct call *call, int64_t changed, const json_t *messages)
{
    struct outcome outcome = { changed };
    json_read_list(messages, &outcome.messages);
    record_put_chosen(&call->reply, NULL, &outcome_type, &outcome, RECORD_ALL);
    strv_cleanup(&outcome.messages);
    return call_reply_after_commit(call);
}

int call_find_own(struct call *call, const char *text, struct ref *ref, struct submission **ret,
                  struct error *err)
{
    TRY(ref_parse(text, ref, err));
    struct submission *submission = *ret = jobs_submission(call->ctl, ref->id);
    if (ref->id >= jobs_next_id(call->ctl) || (submission && !ref_resolve(ref, submission)))
        return ref_unknown(ref, err);
    return submission ? call_check_own_job(call, submission, text, err) : 0;
}

/* Returns how many tasks it changed. */
typedef int64_t action(struct call *call, struct job *job, const struct ref *ref);

/* Refuses what must not be done to one of the jobs named. */
typedef int objection(struct call *call, const struct job *job, struct error *err);

static bool takes_ended(const struct call *call)
{
    return call->route->body[0] == &requeueing_type && ((struct requeueing *)call->body)->ended;
}

/* A job that the call names, as it was when it was checked. */
struct target {
    struct job *job;
    enum job_state state;
    size_t ref; /* its position in `merged` */
};

/* The call works through each of these lists in turn. */
struct bulk_change {
    action *act;
    objection *object; /* may be NULL */

    struct strv texts;
    VEC(struct ref) refs, merged; /* the latter has one for each submission */
    size_t refs_merged;
    job_list named; /* by the latest of those */
    size_t named_checked;
    VEC(struct target) targets;
    size_t targets_done;
    arrival_list revived;
    int64_t changed;
};

static void release_bulk_change(void *context)
{
    AUTO(free) struct bulk_change *change = context;
    strv_cleanup(&change->texts);
    VEC_EACH(ref, &change->refs)
        ref_cleanup(ref);
    VEC_EACH(ref, &change->merged)
        ref_cleanup(ref);
    free(change->refs.items);
    free(change->merged.items);
    free(change->named.items);
    free(change->targets.items);
    arrival_list_cleanup(&change->revived);
}

static int by_id(const void *a, const void *b)
{
    return COMPARE(((const struct ref *)a)->id, ((const struct ref *)b)->id);
}

static int resolve_next(struct call *call, struct bulk_change *change, struct error *err)
{
    const char *text = change->texts.items[change->refs.count];
    struct submission *submission;
    VEC_PUSH(&change->refs, (struct ref){ 0 });
    TRY(call_find_own(call, text, &change->refs.items[change->refs.count - 1], &submission, err));
    if (change->refs.count == change->texts.count)
        VEC_SORT(&change->refs, by_id);
    return 0;
}

/* The tasks of one array are taken together, so that its block is split only once. */
static void find_next_jobs(struct call *call, struct bulk_change *change)
{
    size_t same;
    struct ref ref = ref_merge(&change->refs.items[change->refs_merged],
                               change->refs.count - change->refs_merged, &same);
    change->refs_merged += same;
    VEC_PUSH(&change->merged, ref);
    change->named.count = change->named_checked = 0;
    const struct submission *submission = jobs_submission(call->ctl, ref.id);
    if (submission)
        job_table_find_tasks(jobs_table(call->ctl), submission, &ref.indices, &change->named);
}

static int check_next_job(struct call *call, struct bulk_change *change, struct error *err)
{
    struct job *job = change->named.items[change->named_checked++];
    size_t position = change->merged.count - 1;
    VEC_PUSH(&change->targets, (struct target){ job, job->state, position });
    int rc = change->object ? change->object(call, job, err) : 0;
    if (rc >= 0 && takes_ended(call) && job_state_is_final(job->state)) {
        const struct request request = job_request(job);
        rc = admission_count_revival(call->ctl, &change->revived, job, &request, err);
    }
    if (rc >= 0)
        return 0;
    const struct ref *ref = &change->merged.items[position];
    AUTO(buf) struct buf name = { 0 };
    ref_format(&name, ref->id, &ref->indices);
    return fail_wrap_as(err, rc, in_job, .job = name.data);
}

static void act_on_next(struct call *call, struct bulk_change *change)
{
    const struct target *target = &change->targets.items[change->targets_done++];
    struct job *job = target->job;
    if (job_state_is_final(job->state) && !takes_ended(call))
        return;
    /* Its node may have reported on it since the check. It is too late to refuse the call, so a job
     * that has become unfit is passed over, as it would be if it had changed just afterwards. */
    if (job->state != target->state && change->object &&
        change->object(call, job, &(struct error){ 0 }) < 0)
        return;
    change->changed += change->act(call, job, &change->merged.items[target->ref]);
}

static int take_step(struct call *call, void *context, struct error *err)
{
    struct bulk_change *change = context;
    if (takes_ended(call) && call_reload_next(call))
        return CALL_GOES_ON;
    if (change->refs.count < change->texts.count)
        TRY(resolve_next(call, change, err));
    else if (change->named_checked < change->named.count)
        TRY(check_next_job(call, change, err));
    else if (change->refs_merged < change->refs.count)
        find_next_jobs(call, change);
    else if (change->targets_done < change->targets.count)
        act_on_next(call, change);
    else
        return reply_with_outcome(call, change->changed, NULL);
    return CALL_GOES_ON;
}

static int act_on_all(struct call *call, action *act, objection *object, struct error *err)
{
    struct bulk_change *change = NEW(struct bulk_change);
    *change = (struct bulk_change){ act, object };
    ref_split_list(call->argument, &change->texts);
    return call_in_slices(call, WORK_CHANGE, take_step, change, release_bulk_change);
}

static bool is_suspended(const struct job *job)
{
    return job->state == JOB_RUNNING && attempt_is_suspended(job->attempt);
}

static int64_t cancel(struct call *call, struct job *job, const struct ref *ref)
{
    job = job_isolate(call->ctl, job, ref);
    attempt_cancel(call->ctl, job, call->caller.user);
    return job_task_count(job);
}

void hold_for_caller(struct call *call, struct job *job, const char *note, int64_t code)
{
    job->held_by_admin = job->held_by_admin || !caller_owns(&call->caller, job->submission);
    job_hold(call->ctl, job, HELD_ON_REQUEST, note, code);
}

static int64_t hold(struct call *call, struct job *job, const struct ref *ref)
{
    const struct holding *asked = call->body;
    job = job_isolate(call->ctl, job, ref);
    hold_for_caller(call, job, asked->note, asked->code);
    bool stays_paused = is_suspended(job) && !call->caller.admin;
    if (asked->stop && !submission_program(job->submission).attach && !stays_paused)
        attempt_preempt(call->ctl, job);
    return job_task_count(job);
}

static int64_t release(struct call *call, struct job *job, const struct ref *ref)
{
    job = job_isolate(call->ctl, job, ref);
    if (str_equal(job->held_for, HELD_FOR_NODE))
        node_trust_adopt_job(call->ctl, job);
    job_hold(call->ctl, job, NULL, NULL, 0);
    return job_task_count(job);
}

static int64_t send_signal(struct call *call, struct job *job, const struct ref *ref)
{
    if (job->state == JOB_PENDING || job->state == JOB_LOST)
        return 0;
    const struct signalling *asked = call->body;
    attempt_order(call->ctl, job,
                  &(struct order){ .signal = asked->signal,
                                   .only_script = str_equal(asked->to, "script"),
                                   .only_steps = str_equal(asked->to, "steps") });
    return 1;
}

static int64_t requeue(struct call *call, struct job *job, const struct ref *ref)
{
    const struct requeueing *asked = call->body;
    struct series *series =
        asked->skip && !job_state_is_final(job->state) ? series_of_run(call->ctl, job) : NULL;
    if ((job->state == JOB_PENDING && !series) || job->state == JOB_STOPPING)
        return 0;
    job = job_isolate(call->ctl, job, ref);
    if (series)
        series_postpone(series, job);
    if (job_state_is_final(job->state)) {
        admission_renew(call->ctl, job);
        job_revive(call->ctl, job);
    } else if (job->state != JOB_PENDING) {
        attempt_requeue(call->ctl, job);
    }
    if (asked->hold)
        hold_for_caller(call, job, NULL, 0);
    return job_task_count(job);
}

static int64_t pause_job(struct call *call, struct job *job, const struct ref *ref)
{
    if (job->state != JOB_RUNNING)
        return 0;
    sleep_suspend(call->ctl, job);
    return 1;
}

static int64_t resume_job(struct call *call, struct job *job, const struct ref *ref)
{
    if (job->state != JOB_RUNNING)
        return 0;
    sleep_resume(call->ctl, job);
    return 1;
}

static int64_t put_to_sleep(struct call *call, struct job *job, const struct ref *ref)
{
    if (sleep_check(call->ctl, job, &(struct error){ 0 }) < 0)
        return 0;
    sleep_begin(call->ctl, job, SLEEP_ON_REQUEST);
    return 1;
}

static int64_t wake(struct call *call, struct job *job, const struct ref *ref)
{
    if (job->state != JOB_RUNNING && job->state != JOB_LOST)
        return 0;
    if (call->caller.admin)
        sleep_resume(call->ctl, job);
    idleness_note_input(call->ctl, job);
    return 1;
}

/* Tasks that are taken out of a block become a record of their own. */
static int object_to_split(struct call *call, const struct job *job, struct error *err)
{
    if (job_task_count(job) == 1 || call->caller.admin)
        return 0;
    return queue_memory_admit_change(call->ctl, job->submission->user, 0, err);
}

static int object_to_release(struct call *call, const struct job *job, struct error *err)
{
    TRY(object_to_split(call, job, err));
    if (call->caller.through && str_equal(job->held_for, HELD_FOR_NODE))
        return fail_as(err, release_after_node_removed);
    if (job->held_by_admin && !call_use_admin(call))
        return fail_as(err, held_by_admin);
    return 0;
}

int call_check_revival(const struct call *call, const struct job *job, struct error *err)
{
    const struct program program = submission_program(job->submission);
    if (program.attach)
        return fail_as(err, cannot_requeue_attached_job);
    if (program.app)
        return fail_as(err, cannot_requeue_session);
    return node_trust_check_job(call, job, err);
}

/* The cluster may have changed since the job was submitted. */
static int object_to_revival(struct call *call, const struct job *job, struct error *err)
{
    struct requeueing *asked = call->body;
    const struct submission *submission = job->submission;
    TRY(call_check_revival(call, job, err));
    TRY(queue_memory_admit_change(call->ctl, submission->user, 0, err));
    if (!job->updated && asked->admitted_id == submission->id)
        return 0;
    AUTO(request) struct request request = { 0 };
    job_copy_request(job, &request);
    TRY(request_admit(call->ctl, submission->user, &request, err));
    if (uploads_check(call->ctl, submission, err) < 0)
        return fail_hint_as(err, -ERANGE, hint_submit_again);
    if (!job->updated)
        asked->admitted_id = submission->id;
    return 0;
}

static int object_to_requeue(struct call *call, const struct job *job, struct error *err)
{
    if (is_suspended(job) && !call_use_admin(call))
        return fail_as(err, suspended_by_admin);
    if (submission_program(job->submission).attach)
        return fail_as(err, cannot_requeue_attached_job);
    if (job_state_is_final(job->state) && takes_ended(call))
        return object_to_revival(call, job, err);
    return 0;
}

/* With SIGCONT, its owner could otherwise let a paused job run on while its clock is stopped. */
static int object_to_signal(struct call *call, const struct job *job, struct error *err)
{
    if (is_suspended(job))
        return fail_as(err, job_paused);
    if (job->state == JOB_RUNNING && attempt_sleeps(job->attempt))
        return fail_as(err, job_asleep);
    return 0;
}

static int object_to_sleep(struct call *call, const struct job *job, struct error *err)
{
    return job->state == JOB_RUNNING ? sleep_check(call->ctl, job, err) : 0;
}

static int object_to_wake(struct call *call, const struct job *job, struct error *err)
{
    return is_suspended(job) && !call_use_admin(call) ? fail_as(err, suspended_by_admin) : 0;
}

static int post_cancel(struct call *call, struct error *err)
{
    return act_on_all(call, cancel, NULL, err);
}

static int post_hold(struct call *call, struct error *err)
{
    return act_on_all(call, hold, object_to_split, err);
}

static int post_release(struct call *call, struct error *err)
{
    return act_on_all(call, release, object_to_release, err);
}

static int post_signal(struct call *call, struct error *err)
{
    const struct signalling *asked = call->body;
    if (!asked->signal)
        return fail_as(err, signal_missing);
    if (asked->to && !str_equal(asked->to, "script") && !str_equal(asked->to, "steps"))
        return fail_as(err, unknown_signal_target, .value = asked->to);
    return act_on_all(call, send_signal, object_to_signal, err);
}

static int requeue_all(struct call *call, struct error *err)
{
    return act_on_all(call, requeue, object_to_requeue, err);
}

static int requeue_stored(struct call *call, struct error *err)
{
    return memberships_defer_for_stored(call) ? 0 : requeue_all(call, err);
}

static int post_requeue(struct call *call, struct error *err)
{
    if (!takes_ended(call))
        return requeue_all(call, err);
    AUTO(strv) struct strv texts = { 0 };
    ref_split_list(call->argument, &texts);
    return call_reload_ended(call, &texts, (struct reload_plan){ requeue_stored }, err);
}

static int post_pause(struct call *call, struct error *err)
{
    return act_on_all(call, pause_job, NULL, err);
}

static int post_resume(struct call *call, struct error *err)
{
    return act_on_all(call, resume_job, NULL, err);
}

static int post_sleep(struct call *call, struct error *err)
{
    return act_on_all(call, put_to_sleep, object_to_sleep, err);
}

static int post_wake(struct call *call, struct error *err)
{
    return act_on_all(call, wake, object_to_wake, err);
}

const struct route change_routes[] = {
    { "POST", "/api/v1/jobs/{jobs}/cancel", FOR_USERS, post_cancel,
      "Cancel jobs, named in a list with commas", .reply = &outcome_type },
    { "POST", "/api/v1/jobs/{jobs}/hold", FOR_USERS, post_hold, "Keep jobs from starting",
      .body = { &holding_type }, .reply = &outcome_type },
    { "POST", "/api/v1/jobs/{jobs}/release", FOR_USERS, post_release, "Let held jobs start",
      .reply = &outcome_type },
    { "POST", "/api/v1/jobs/{jobs}/signal", FOR_USERS, post_signal,
      "Send a signal to every process of running jobs", .body = { &signalling_type },
      .reply = &outcome_type },
    { "POST", "/api/v1/jobs/{jobs}/requeue", FOR_USERS, post_requeue,
      "Stop running jobs, and have them wait to run again", .body = { &requeueing_type },
      .reply = &outcome_type, .reaches_files = true },
    { "POST", "/api/v1/jobs/{jobs}/pause", FOR_ADMINS, post_pause,
      "Stop the processes and the clocks of running jobs. Those that can sleep do so",
      .reply = &outcome_type },
    { "POST", "/api/v1/jobs/{jobs}/resume", FOR_ADMINS, post_resume, "End a pause",
      .reply = &outcome_type },
    { "POST", "/api/v1/jobs/{jobs}/sleep", FOR_USERS, post_sleep,
      "Ask running jobs to sleep. Each one's `sleep` then says how that went",
      .reply = &outcome_type },
    { "POST", "/api/v1/jobs/{jobs}/wake", FOR_USERS, post_wake,
      "Ask jobs to wake. Each one's `sleep` says what it waits for, and is null once it is awake",
      .reply = &outcome_type },
    { 0 },
};
