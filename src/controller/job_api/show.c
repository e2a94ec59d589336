/* Showing one job, waiting for it, and listing its attempts. */
#include "base/wording/jobs.h"
#include "base/wording/workflows.h"
#include "controller/admission/node_trust.h"
#include "controller/job_api/job_api.h"
#include "controller/jobs/job_views.h"
#include "controller/jobs/jobs.h"
#include "store/read.h"

struct pending_call {
    struct call *call;
    struct watch *watch;
    int (*then)(struct call *call, const struct finding *finding, struct error *err);
};

static void on_found(void *context, int rc, const struct finding *finding,
                     const struct error *problem)
{
    AUTO(free) struct pending_call *pending = context;
    struct error err = rc < 0 ? *problem : (struct error){ 0 };
    pending->call->request->abandoned = NULL;
    cluster_refresh(pending->call->ctl->cluster);
    if (rc == 0)
        rc = pending->then(pending->call, finding, &err);
    if (rc < 0)
        call_fail(pending->call, rc, &err);
}

static void on_abandoned(void *context)
{
    AUTO(free) struct pending_call *pending = context;
    job_wait_cancel(pending->watch);
    call_reply(pending->call);
}

int call_await_job(struct call *call, enum until until,
                   int (*then)(struct call *call, const struct finding *finding, struct error *err),
                   struct error *err)
{
    AUTO(ref) struct ref ref = { 0 };
    TRY(ref_parse(call->argument, &ref, err));
    struct pending_call *pending = NEW(struct pending_call);
    *pending =
        (struct pending_call){ call, job_wait_start(call->ctl, &ref, until, on_found, pending),
                               then };
    call->request->abandoned = on_abandoned;
    call->request->context = pending;
    return 0;
}

int finding_check_own_task(struct call *call, const struct finding *finding, struct error *err)
{
    const struct submission *submission = finding->job->submission;
    TRY(call_check_own_job(call, submission, call->argument, err));
    TRY(node_trust_check_job(call, finding->job, err));
    if (finding->job->workflow)
        return fail_as(err, job_is_workflow, .job = call->argument);
    if (ref_is_plural(finding->ref, submission))
        return fail_as(err, job_is_array, .job = call->argument, .array = submission->id,
                       .index = ranges_at(&submission->indices, 0));
    if (finding->job->attempt)
        return 0;
    if (finding->job->state == JOB_PENDING)
        return fail_as(err, job_not_started, .job = call->argument);
    return fail_as(err, job_never_started, .job = call->argument);
}

int64_t finding_task_id(const struct finding *finding)
{
    const struct submission *submission = finding->job->submission;
    const struct ranges *named = &finding->ref->indices;
    if (!named->count)
        return finding->job->id;
    return submission->id + 1 + ranges_rank(&submission->indices, named->items[0].first);
}

struct show_query {
    char *wait;
};

#define RECORD struct show_query
static const struct member show_members[] = {
    { MEMBER("wait", NAME, wait), "Answer only once it has `started`, or has `ended`" },
    { 0 },
};
static const struct record_type show_type = { sizeof(RECORD), show_members };

static int reply_with_job(struct call *call, const struct finding *finding, struct error *err)
{
    AUTO(job_view) struct job_view view = { 0 };
    finding_view(&view, call->ctl, finding,
                 caller_may_manage(&call->caller, finding->job->submission));
    record_put_chosen(&call->reply, NULL, &job_view_type, &view, RECORD_ALL);
    return call_reply(call);
}

static int get_job(struct call *call, struct error *err)
{
    const char *wait = ((struct show_query *)call->query)->wait;
    enum until until = UNTIL_NOW;
    if (str_equal(wait, "started"))
        until = UNTIL_STARTED;
    else if (str_equal(wait, "ended"))
        until = UNTIL_ENDED;
    else if (wait)
        return fail_as(err, unknown_wait, .value = wait);
    return call_await_job(call, until, reply_with_job, err);
}

struct attempts_state {
    int64_t id;
    bool privileged;
    struct strv jsons;
};

static void release_attempts(void *state)
{
    strv_cleanup(&((struct attempts_state *)state)->jsons);
}

static int read_ended(struct db *db, void *call, struct error *err)
{
    struct attempts_state *state = ((struct call *)call)->state;
    return read_attempts(db, state->id, &state->jsons, err);
}

static void on_attempts_read(void *context, int rc, const struct error *err)
{
    struct call *call = context;
    const struct attempts_state *state = call->state;
    if (rc < 0)
        return call_fail(call, rc, err);
    call_open_list(call);
    VEC_EACH(json, &state->jsons) {
        AUTO(attempt) struct attempt *attempt = attempt_new();
        /* If a record is damaged, the members that could be read are shown. */
        record_parse(&attempt_type, attempt, *json, &(struct error){ 0 });
        if (!state->privileged) {
            str_set(&attempt->message, NULL);
            str_set(&attempt->part_fault, NULL);
            str_set(&attempt->sleep_log.trouble, NULL);
        }
        record_put_chosen(&call->reply, NULL, &attempt_type, attempt, RECORD_ALL);
    }
    call_close_list(call);
    call_reply(call);
}

static void start_reading(void *call)
{
    store_read(((struct call *)call)->ctl->store, read_ended, on_attempts_read, call);
}

static int reply_with_attempts(struct call *call, const struct finding *finding, struct error *err)
{
    const struct job *job = finding->job;
    if (ref_is_plural(finding->ref, job->submission))
        return fail_as(err, attempts_need_one_task);
    struct attempts_state *state = call_keep(call, sizeof *state, release_attempts);
    state->id = job_attempt_count(job) ? finding_task_id(finding) : 0;
    state->privileged = caller_may_manage(&call->caller, job->submission);
    controller_after_commit(call->ctl, start_reading, call);
    return 0;
}

static int get_attempts(struct call *call, struct error *err)
{
    return call_await_job(call, UNTIL_NOW, reply_with_attempts, err);
}

const struct route show_routes[] = {
    { "GET", "/api/v1/jobs/{job}", FOR_USERS, get_job, "A job, a task, or an array as a whole",
      .query = &show_type, .reply = &job_view_type },
    { "GET", "/api/v1/jobs/{job}/attempts", FOR_USERS, get_attempts,
      "The launches of a job that have ended", .reply = &attempt_type, .list = "attempts" },
    { 0 },
};
