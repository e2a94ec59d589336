/* A job's state, and the five things that a caller can do to it. */
#include <signal.h>

#include "base/clock.h"
#include "cli/sleep.h"
#include "drmaa/active.h"
#include "drmaa/ending.h"
#include "model/sleep/view.h"

static bool is_pending(const struct job_view *job)
{
    return job_state_named(job->state) == JOB_PENDING;
}

static bool sleeps_on_request(const struct job_view *job)
{
    AUTO(sleep_view) struct sleep_view sleep = sleep_view_read(job->sleep);
    return str_equal(sleep.cause, SLEEP_ON_REQUEST) &&
           (str_equal(sleep.state, SLEEP_ASLEEP) || str_equal(sleep.state, SLEEP_FALLING));
}

static bool is_suspended(const struct job_view *job)
{
    return !is_pending(job) && (sleeps_on_request(job) || session_is_suspended(job->ref));
}

static int state_of(const struct job_view *job)
{
    if (job_has_ended(job))
        return ending_status(job) & ENDED_BY_EXIT ? DRMAA_PS_DONE : DRMAA_PS_FAILED;
    if (!is_pending(job))
        return DRMAA_PS_RUNNING |
               (job->paused && !sleeps_on_request(job) ? DRMAA_PS_SYSTEM_SUSPENDED : 0) |
               (is_suspended(job) ? DRMAA_PS_USER_SUSPENDED : 0);
    AUTO(request) struct request request = { 0 };
    AUTO(json) json_t *asked = json_loads(job->request ?: "{}", 0, NULL);
    /* If this fails, the job only seems to have no start time. */
    (void)record_read(&request_type, &request, asked, &(struct error){ 0 });
    bool by_system = job->held_by_admin || request.begin_ms > clock_wall_ms() ||
                     reason_named(job->reason) == REASON_DEPENDENCY;
    return DRMAA_PS_QUEUED_ACTIVE | (by_system ? DRMAA_PS_SYSTEM_ON_HOLD : 0) |
           (job->held && !job->held_by_admin ? DRMAA_PS_USER_ON_HOLD : 0);
}

static int fetch(struct api *api, const char *name, struct job_view *job, struct error *err)
{
    struct job_id id;
    TRY(job_id_parse(name, &id, err));
    return session_fetch(api, id, NULL, job, err);
}

static int get_state(const char *name, int *state, struct error *err)
{
    AUTO(api) struct api api = API_CLOSED;
    AUTO(job_view) struct job_view job = { 0 };
    TRY(session_connect(&api, err));
    TRY(fetch(&api, name, &job, err));
    *state = state_of(&job);
    return 0;
}

int drmaa_job_ps(const char *id, int *state, DIAGNOSIS)
{
    return RESULT_OF(get_state(id, state, &err));
}

static bool can_be_suspended(const struct job_view *job)
{
    return !is_pending(job) && !is_suspended(job);
}

static bool is_held(const struct job_view *job)
{
    return job->held;
}

static const struct action {
    const char *verb;                            /* the API's */
    bool (*applies)(const struct job_view *job); /* NULL for always */
    int signal; /* in place of the verb, for a job that cannot sleep */
    /* What a caller is told of one job to which it does not apply. With none, it succeeds. */
    int refusal;
    const char *cause;
} actions[] = {
    /* Only an admin can stop a job's clock. Here it goes on running, as in Grid Engine. */
    [DRMAA_CONTROL_SUSPEND] = { "sleep", can_be_suspended, SIGSTOP,
                                STANDARD_ERROR(SUSPEND_INCONSISTENT_STATE), "is not running" },
    [DRMAA_CONTROL_RESUME] = { "wake", is_suspended, SIGCONT,
                               STANDARD_ERROR(RESUME_INCONSISTENT_STATE), "is not suspended" },
    [DRMAA_CONTROL_HOLD] = { "hold", is_pending, 0, STANDARD_ERROR(HOLD_INCONSISTENT_STATE),
                             "has started" },
    [DRMAA_CONTROL_RELEASE] = { "release", is_held, 0 },
    [DRMAA_CONTROL_TERMINATE] = { "cancel" },
};

static bool applies(const struct action *action, const struct job_view *job)
{
    return !action->applies || action->applies(job);
}

static int choose_all(struct api *api, const struct action *action, struct strv *refs,
                      struct error *err)
{
    AUTO(active_jobs) struct active_jobs active = { 0 };
    TRY(active_jobs_list(&active, api, err));
    VEC_EACH(job, &active.jobs)
        if (applies(action, job))
            strv_add(refs, job->ref);
    return 0;
}

static int choose_one(struct api *api, const struct action *action, const char *name,
                      struct strv *refs, struct error *err)
{
    AUTO(job_view) struct job_view job = { 0 };
    TRY(fetch(api, name, &job, err));
    if (job_has_ended(&job))
        return fail(err, STANDARD_ERROR(INVALID_JOB), "job %s has ended", name);
    if (applies(action, &job))
        strv_add(refs, job.ref);
    else if (action->refusal)
        return fail(err, action->refusal, "job %s %s", name, action->cause);
    return 0;
}

static int suspend_or_resume(struct api *api, const struct action *action, char *ref,
                             struct error *err)
{
    const struct strv one = { &ref, 1 };
    bool stops = action->signal == SIGSTOP;
    if (!session_is_suspended(ref)) {
        int rc = (int)MIN(jobs_act(api, &one, action->verb, NULL, err), 0);
        if (rc == 0 && stops)
            rc = job_await_sleep(api, ref, err);
        if (rc != -EBUSY || !stops)
            return rc == -ESRCH ? -EBUSY : rc;
    }
    struct label body = format_label("{\"signal\":%d}", action->signal);
    TRY((int)jobs_act(api, &one, "signal", body.text, err));
    session_set_suspended(ref, stops);
    return 0;
}

static int act(struct api *api, const struct action *action, const struct strv *refs,
               struct error *err)
{
    if (!action->signal)
        return (int)MIN(jobs_act(api, refs, action->verb, NULL, err), 0);
    VEC_EACH(ref, refs)
        TRY(suspend_or_resume(api, action, *ref, err));
    return 0;
}

static int control(const char *name, int number, struct error *err)
{
    AUTO(api) struct api api = API_CLOSED;
    AUTO(strv) struct strv refs = { 0 };
    TRY(session_connect(&api, err));
    if (number < 0 || (size_t)number >= COUNT_OF(actions))
        return fail(err, -EINVAL, "%d is not one of the DRMAA_CONTROL actions", number);
    const struct action *action = &actions[number];
    if (str_equal(name, DRMAA_JOB_IDS_SESSION_ALL))
        TRY(choose_all(&api, action, &refs, err));
    else
        TRY(choose_one(&api, action, name, &refs, err));
    int rc = act(&api, action, &refs, err);
    /* The job has moved on since it was looked at. */
    if (rc == -EBUSY)
        return action->refusal ?: STANDARD_ERROR(INVALID_JOB);
    return rc;
}

int drmaa_control(const char *id, int action, DIAGNOSIS)
{
    return RESULT_OF(control(id, action, &err));
}
