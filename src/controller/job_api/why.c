/* Why a job waits. The answer takes many passes and spoils the scheduler, so a child works it out.
 */
#include <unistd.h>
#include <utlist.h>

#include "base/file.h"
#include "base/wording/general.h"
#include "base/wording/sleep.h"
#include "base/wording/waiting.h"
#include "controller/admission/memberships.h"
#include "controller/job_api/job_api.h"
#include "controller/jobs/jobs.h"
#include "model/sleep/view.h"
#include "net/child.h"
#include "sched/why.h"

/* Each is a copy of the controller that can keep a core busy. */
static const int most_at_once = 8;
static const int64_t patience_ms = 10000;

struct why_call {
    struct call *call;
    /* These two are valid only as the child starts. */
    struct job *job;
    const struct ranges *indices; /* the tasks that are asked about; NULL or empty for all */
    bool queued;
    struct child *child;
    struct why_call *prev, *next;
};

static void print_why(const struct why *why)
{
    AUTO(buf) struct buf line = { 0 };
    record_put_chosen(&line, NULL, &why_type, why, RECORD_ALL);
    buf_putc(&line, '\n');
    fd_write_all(STDOUT_FILENO, line.data, line.length);
}

/* An entry of `after` as it applies to one task: "12:matching" is "12_3" to the task of index 3. */
static char *dependency_for_task(struct controller *ctl, const char *entry, int64_t index)
{
    AUTO(dependency) struct dependency dependency = { 0 };
    struct error ignored; /* the entry was checked when it was accepted */
    if (dependency_parse(entry, &dependency, &ignored) < 0 ||
        !dependency_is_task_by_task(&dependency))
        return xstrdup(entry);
    const struct ref *ref = &dependency.ref;
    const struct submission *other = jobs_submission(ctl, ref->id);
    /* Of an array that has left memory, the indices are not known. */
    if (!other && !ref->indices.count)
        return xstrdup(entry);
    AUTO(ranges) struct ranges own = ranges_of(index);
    bool has_match = ranges_contain(ref->indices.count ? &ref->indices : &other->indices, index);
    AUTO(buf) struct buf text = { 0 };
    ref_format(&text, ref->id, has_match ? &own : &ref->indices);
    buf_puts(&text, dependency.condition == IF_MATCHING_ENDED ? ":ended" : "");
    return buf_take(&text);
}

/* Has the job name the very tasks that its first task waits for. */
static void name_awaited_tasks(struct controller *ctl, struct job *job)
{
    if (!job->indices.count || job->dependencies == DEPENDENCIES_MET)
        return;
    struct request request = job_request(job);
    AUTO(strv) struct strv after = { 0 };
    VEC_EACH(entry, &request.after)
        strv_adopt(&after, dependency_for_task(ctl, *entry, ranges_at(&job->indices, 0)));
    request.after = after;
    AUTO(request) struct request copy = { 0 };
    record_copy(&request_type, &copy, &request);
    sched_remove(ctl->sched, job);
    job_set_request(job, &copy);
    sched_add(ctl->sched, job);
}

/* Prints the answer twice, since there may be no time to finish the second, which is the better. */
static int explain(void *context)
{
    const struct why_call *state = context;
    struct controller *ctl = state->call->ctl;
    struct job *job = state->job;
    AUTO(strv) struct strv queues = { 0 };
    memberships_look_up(ctl, job->submission->user);
    VEC_EACH(queue, &ctl->cluster->queues)
        if (may_use_queue(queue->config, cluster_applicant(ctl->cluster, job->submission->user)))
            strv_add(&queues, queue->name);
    if (!state->queued)
        sched_add(ctl->sched, job);
    if (state->indices)
        job = why_single_out(ctl->sched, job, state->indices);
    name_awaited_tasks(ctl, job);
    AUTO(why) struct why why = { 0 };
    why_explain(&why, ctl->sched, job, &queues);
    print_why(&why);
    why_forecast(&why, ctl->sched, job);
    print_why(&why);
    return 0;
}

static void on_explained(void *context, const struct child_result *result)
{
    struct why_call *state = context;
    struct call *call = state->call;
    const char *text = buf_text(&result->output), *end = strrchr(text, '\n');
    state->child = NULL;
    if (!end || (result->exit_code && !result->timed_out))
        return call_fail(call, -EAGAIN, error_of(answer_too_slow));
    const char *before = memrchr(text, '\n', end - text), *start = before ? before + 1 : text;
    buf_put(&call->reply, start, end - start);
    call_reply(call);
}

static void release(void *context)
{
    struct why_call *state = context;
    child_cancel(state->child);
    DL_DELETE(state->call->ctl->why_calls, state);
}

int why_reply(struct call *call, struct job *job, const struct ranges *indices, bool queued,
              struct error *err)
{
    struct controller *ctl = call->ctl;
    int count = 0;
    LIST_EACH(other, ctl->why_calls, next)
        count++;
    if (count >= most_at_once)
        return fail_as(err, too_many_explanations, .count = count);
    struct why_call *state = call_keep(call, sizeof *state, release);
    *state = (struct why_call){ call, job, indices, queued };
    DL_APPEND(ctl->why_calls, state);
    struct child_task task = { explain, .timeout_ms = patience_ms, .done = on_explained,
                               .context = state };
    state->child = child_start(ctl->loop, &task, err);
    call_end_if_abandoned(call);
    return state->child ? 0 : -EAGAIN;
}

static void explain_sleep(struct why *why, const struct job *job, bool privileged)
{
    const struct sleep_state *sleep = &job->attempt->sleep;
    struct phrase cause = sleep_explain(job, privileged);
    if (*cause.text)
        why_say(why, cause);
    else if (attempt_is_suspended(job->attempt))
        why_say(why, phrase_of(sleeps_until_resumed));
    else if (sleep->wanted_ms || sleep->phase == PHASE_WAKING)
        why_say(why, phrase_of(wake_under_way));
    else
        why_say(why, phrase_of(sleeps_until_woken));
    if (sleep->wait.until_ms)
        why_say(why, phrase_of(why_wake_by, .until_ms = sleep->wait.until_ms));
}

static int reply_with_why(struct call *call, const struct finding *finding, struct error *err)
{
    const struct submission *submission = jobs_submission(call->ctl, finding->ref->id);
    struct job *first = NULL;
    LIST_EACH(job, submission ? submission->jobs : NULL, next_sibling)
        if (job->state == JOB_PENDING && ref_touches(finding->ref, job) &&
            (!first || job->id < first->id))
            first = job;
    if (first)
        return why_reply(call, first, &finding->ref->indices, true, err);
    enum job_state state = summary_state(&finding->summary);
    AUTO(why) struct why why = { 0 };
    why_cleanup(&why);
    const struct job *job = finding->job;
    bool is_one_running =
        job_state_holds_resources(job->state) && !ref_is_plural(finding->ref, job->submission);
    if (!is_one_running || !attempt_sleeps(job->attempt))
        why_say(&why, phrase_of(why_not_waiting, .state = job_state_name(state)));
    if (is_one_running && (attempt_sleeps(job->attempt) || job->attempt->sleep_log.trouble))
        explain_sleep(&why, job, caller_may_manage(&call->caller, job->submission));
    record_put_chosen(&call->reply, NULL, &why_type, &why, RECORD_ALL);
    return call_reply(call);
}

static int get_why(struct call *call, struct error *err)
{
    return call_await_job(call, UNTIL_NOW, reply_with_why, err);
}

const struct route why_routes[] = {
    { "GET", "/api/v1/jobs/{job}/why", FOR_USERS, get_why,
      "Why a job waits, when it will start, and what would start it now", .reply = &why_type },
    { 0 },
};
