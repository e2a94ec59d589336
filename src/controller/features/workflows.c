#include "controller/features/workflows.h"

#include <inttypes.h>
#include <utlist.h>

#include "base/wording/endings.h"
#include "base/wording/workflows.h"
#include "controller/admission/admission.h"
#include "controller/admission/memberships.h"
#include "controller/auth/people.h"
#include "controller/core/slices.h"
#include "controller/features/event_logs.h"
#include "controller/features/stage_jobs.h"
#include "controller/features/stage_reruns.h"
#include "controller/jobs/attempts.h"
#include "controller/jobs/job_entry.h"
#include "controller/jobs/job_transitions.h"
#include "controller/jobs/job_wait.h"
#include "controller/jobs/jobs.h"
#include "controller/jobs/queue_memory.h"
#include "dialect/table/table.h"
#include "model/workflow_run.h"
#include "store/workflows.h"

/* After the store could not be read, or the owner had no room for another job. */
static const int64_t try_again_after_ms = 1000;
/* The ids of them all are stored again as each one ends. */
static const size_t most_awaited_by_stage = 1000;

/* A job, or an array, that a stage waits for. */
struct awaited {
    int64_t id;
    struct running_workflow *running;
    struct stage *stage;
    struct watch *watch;
    struct trigger *retry;
    bool is_stopping;
    UT_hash_handle hh;
    struct awaited *prev, *next; /* in its workflow's `awaited`, and then in `ended` */

    /* How it ended. */
    int64_t status, tasks;
    char *message;
};

struct running_workflow {
    int64_t id;
    struct controller *ctl;
    struct workflow workflow; /* the store's reading thread has this until `is_loaded` */
    char *fault;              /* why it could not be loaded */
    bool is_loaded, has_stopped_jobs, is_over;
    struct work work;
    struct trigger *retry;
    struct awaited *awaited, *ended;
    VEC(int64_t) to_cancel;  /* submissions, the last of them first */
    int64_t cancelled_up_to; /* of that one's jobs */
    UT_hash_handle hh;
};

struct workflows {
    struct running_workflow *running;
    struct awaited *awaited; /* those that have not ended */
    bool is_starting;        /* the controller is, and reads the store directly */
};

/* NULL if it has ended. */
static struct job *head_of(const struct running_workflow *running)
{
    const struct submission *submission = jobs_submission(running->ctl, running->id);
    return submission && submission->live_tasks ? submission->jobs : NULL;
}

static void wake(void *context)
{
    struct running_workflow *running = context;
    if (running->is_loaded && !running->ctl->closing)
        work_start(running->ctl, &running->work);
}

static void save_stage(const struct running_workflow *running, const struct stage *stage)
{
    store_put_stage(running->ctl->store, running->id, &running->workflow, stage);
    controller_commit(running->ctl);
}

/* Waiting for jobs */

static struct awaited *awaited_find(const struct controller *ctl, int64_t id)
{
    struct awaited *awaited;
    HASH_FIND(hh, ctl->workflows->awaited, &id, sizeof id, awaited);
    return awaited;
}

static void awaited_free(struct awaited *awaited)
{
    trigger_free(awaited->retry);
    free(awaited->message);
    free(awaited);
}

static void take_finding(struct awaited *awaited, const struct finding *finding)
{
    const struct job *job = finding->job;
    const struct summary *summary = &finding->summary;
    enum job_state state = summary_state(summary);
    awaited->tasks = MAX(ranges_size(&job->submission->indices), 1);
    if (state == JOB_COMPLETED)
        return;
    const struct attempt *attempt = job->state == state ? job->attempt : NULL;
    if (state == JOB_CANCELLED)
        awaited->status = CANCELLED_STATUS;
    else if (attempt && attempt->signal > 0)
        awaited->status = -attempt->signal;
    else
        awaited->status = MAX(attempt ? attempt->exit_code : summary->exit_code, 1);
    if (!awaited->message)
        awaited->message = xstrdup(attempt && !job->message ? attempt->message : job->message);
}

static void start_watching(void *context);

static void on_job_ended(void *context, int rc, const struct finding *finding,
                         const struct error *err)
{
    struct awaited *awaited = context;
    struct running_workflow *running = awaited->running;
    awaited->watch = NULL;
    if (running->ctl->closing)
        return;
    /* An array is read from the store, by when someone may have rerun a task of it. */
    bool has_ended = finding ? job_state_is_final(summary_state(&finding->summary)) : rc == -ENOENT;
    if (!has_ended) {
        awaited->retry = awaited->retry ?: trigger_new(running->ctl->loop, start_watching, awaited);
        return trigger_after(awaited->retry, try_again_after_ms);
    }
    if (finding) {
        take_finding(awaited, finding);
    } else {
        awaited->status = CANCELLED_STATUS;
        str_set(&awaited->message, err->message);
    }
    HASH_DEL(running->ctl->workflows->awaited, awaited);
    DL_DELETE(running->awaited, awaited);
    DL_APPEND(running->ended, awaited);
    wake(running);
}

static void start_watching(void *context)
{
    struct awaited *awaited = context;
    awaited->watch = job_wait_start(awaited->running->ctl, &(struct ref){ awaited->id },
                                    UNTIL_ENDED, on_job_ended, awaited);
}

static struct awaited *awaited_new(struct running_workflow *running, struct stage *stage,
                                   int64_t id)
{
    struct awaited *awaited = NEW(struct awaited);
    *awaited = (struct awaited){ id, running, stage };
    HASH_ADD(hh, running->ctl->workflows->awaited, id, sizeof id, awaited);
    DL_APPEND(running->awaited, awaited);
    return awaited;
}

/* Waits for the jobs that a stage's progress names. `begin` starts to watch each of them. */
static void await_all(struct running_workflow *running, struct stage *stage,
                      void (*begin)(void *awaited))
{
    VEC_EACH(text, &stage->progress.awaited) {
        const char *digits = *text;
        int64_t id;
        if (scan_digits(&digits, &id) && !running->ctl->closing)
            begin(awaited_new(running, stage, id));
    }
}

static void add_job(struct running_workflow *running, struct stage *stage, int64_t id)
{
    struct stage_progress *progress = &stage->progress;
    strv_add(&progress->awaited, format_label("%" PRId64, id).text);
    progress->job = id;
    if (progress->role == ROLE_MAIN)
        progress->main_job = id;
    save_stage(running, stage);
    start_watching(awaited_new(running, stage, id));
}

static void advance(struct running_workflow *running, struct stage *stage)
{
    if (!stage->progress.awaited.count)
        workflow_advance(&running->workflow, stage, controller_now_ms(running->ctl));
    save_stage(running, stage);
}

static bool is_submitter(const struct awaited *awaited)
{
    return awaited->id == awaited->stage->progress.submitter;
}

/* Keeps the job for a rerun of the workflow, unless that must run the stage whole, as DAGMan does
 * with any node. */
static void note_unsuccessful(const struct job *head, const struct awaited *awaited)
{
    const struct stage *stage = awaited->stage;
    struct stage_progress *progress = &awaited->stage->progress;
    if (job_program(head).dialect || stage->jobs[ROLE_PRE] || stage->jobs[ROLE_POST] ||
        stage->is_final || is_submitter(awaited) ||
        progress->unsuccessful.count == most_awaited_by_stage)
        progress->reruns_whole = true;
    else
        strv_add(&progress->unsuccessful, format_label("%" PRId64, awaited->id).text);
}

static void take_next_end(struct running_workflow *running, const struct job *head)
{
    struct awaited *awaited = running->ended;
    struct stage_progress *progress = &awaited->stage->progress;
    DL_DELETE(running->ended, awaited);
    struct label id = format_label("%" PRId64, awaited->id);
    for (size_t i = progress->awaited.count; i-- > 0;)
        if (str_equal(progress->awaited.items[i], id.text))
            strv_remove(&progress->awaited, i);
    if (progress->role == ROLE_MAIN && !is_submitter(awaited))
        progress->main_tasks += awaited->tasks;
    if (awaited->status)
        note_unsuccessful(head, awaited);
    if (awaited->status && !progress->status) {
        bool failed_to_submit = is_submitter(awaited) && awaited->status != CANCELLED_STATUS;
        progress->status = failed_to_submit ? NOT_SUBMITTED_STATUS : awaited->status;
        progress->job = awaited->id;
        str_set(&progress->message, awaited->message);
    } else if (progress->role == ROLE_POST && !progress->status) {
        progress->job = progress->main_job ?: awaited->id;
    }
    advance(running, awaited->stage);
    awaited_free(awaited);
}

/* Submitting and cancelling */

static int submit(struct running_workflow *running, const struct job *head, struct stage *stage,
                  struct error *err)
{
    struct controller *ctl = running->ctl;
    const struct workflow *workflow = &running->workflow;
    enum stage_role role = stage->progress.role;
    AUTO(json) json_t *body = NULL;
    AUTO(stage_job) struct stage_job job = { 0 };
    int64_t id = jobs_next_id(ctl);
    cluster_refresh(ctl->cluster);
    TRY(stage_job_body(workflow, stage, role, id, &body, err));
    TRY(stage_job_admit(ctl, head, workflow, stage, role, body, &job, err));
    TRY(admission_count_tasks(ctl, job.submission, err));
    jobs_accept(ctl, TAKE(job.submission), &job.payload, NULL);
    stage->progress.submitter = role == ROLE_MAIN && stage->submits ? id : 0;
    add_job(running, stage, id);
    return 0;
}

static void stop(struct awaited *awaited)
{
    struct running_workflow *running = awaited->running;
    if (awaited->is_stopping)
        return;
    awaited->is_stopping = true;
    VEC_PUSH(&running->to_cancel, awaited->id);
    running->cancelled_up_to = 0;
}

static void on_tasks_queued(struct controller *ctl, int64_t id, const char *refusal)
{
    struct awaited *awaited = awaited_find(ctl, id);
    if (!awaited)
        return;
    if (refusal)
        awaited->message = xasprintf("it cannot be rerun: %s", refusal);
    save_stage(awaited->running, awaited->stage);
    start_watching(awaited);
    /* It was cancelled before these tasks were back in the queue. */
    if (awaited->is_stopping) {
        awaited->is_stopping = false;
        stop(awaited);
        wake(awaited->running);
    }
}

static void rerun_failed_tasks(void *context)
{
    const struct awaited *awaited = context;
    stage_rerun_start(awaited->running->ctl, awaited->id, on_tasks_queued);
}

/* The stage waits again for the jobs that kept it from succeeding in an earlier run. If tasks are
 * to be queued, it is saved only once they are, so that a crash in between starts this over. */
static void take_up_left_over(struct running_workflow *running, struct stage *stage)
{
    struct stage_progress *progress = &stage->progress;
    strv_add_all(&progress->awaited, stage->left_over.items, stage->left_over.count);
    strv_cleanup(&stage->left_over);
    const char *digits = progress->awaited.items[0];
    scan_digits(&digits, &progress->job);
    progress->looks_again = !running->workflow.progress.only_failed;
    if (progress->looks_again)
        save_stage(running, stage);
    await_all(running, stage, progress->looks_again ? start_watching : rerun_failed_tasks);
}

static void start_stage(struct running_workflow *running, const struct job *head,
                        struct stage *stage)
{
    struct stage_progress *progress = &stage->progress;
    struct error err;
    str_set(&progress->message, NULL);
    if (progress->role != ROLE_POST)
        progress->main_job = progress->main_tasks = 0;
    strv_cleanup(&progress->unsuccessful);
    progress->reruns_whole = progress->looks_again = false;
    if (stage->left_over.count)
        return take_up_left_over(running, stage);
    if (!stage->jobs[progress->role])
        return advance(running, stage);
    if (submit(running, head, stage, &err) == 0)
        return;
    /* The cluster has changed since the workflow was accepted. */
    progress->status = NOT_SUBMITTED_STATUS;
    progress->job = 0;
    progress->message = xstrdup(err.message);
    advance(running, stage);
}

static void cancel_next_job(struct running_workflow *running, const struct job *head)
{
    int64_t id = running->to_cancel.items[running->to_cancel.count - 1];
    running->cancelled_up_to = MAX(running->cancelled_up_to, id - 1);
    struct job *job = jobs_next(running->ctl, NULL, &running->cancelled_up_to);
    if (!job || job->submission->id != id) {
        running->to_cancel.count--;
        running->cancelled_up_to = 0;
    } else if (!job_state_is_final(job->state)) {
        attempt_cancel(running->ctl, job, head->cancelled_by ?: head->submission->user);
    }
}

static void stop_all_but_final(struct running_workflow *running)
{
    running->has_stopped_jobs = true;
    LIST_EACH(awaited, running->awaited, next)
        if (!awaited->stage->is_final)
            stop(awaited);
}

/* The head */

static void save_progress(struct running_workflow *running, struct job *head)
{
    workflow_count(&running->workflow);
    if (job_set_workflow_progress(head, &running->workflow.progress))
        job_mark_changed(running->ctl, head);
}

static char *describe_failure(const struct workflow *workflow)
{
    enum { MOST_NAMED = 5 };
    if (workflow->aborted_by)
        return xstrdup(phrase_of(ended_by_stage, .stage = workflow->aborted_by->name,
                                 .status = workflow->aborted_by->abort_status)
                           .text);
    int64_t failed = workflow->counts[STAGE_FAILED], named = 0;
    AUTO(buf) struct buf names = { 0 };
    VEC_EACH(stage, &workflow->stages)
        if (stage->state == STAGE_FAILED && named < MOST_NAMED)
            buf_printf(&names, "%s%.80s", named++ ? ", " : "", stage->name);
    if (failed > named)
        buf_puts(&names, ", ...");
    return xstrdup(
        phrase_of(ended_stages_failed, .failed = failed, .names = buf_text(&names)).text);
}

static void append_to_report(void *context, const char *path, const char *text)
{
    const struct running_workflow *running = context;
    event_logs_append_text(running->ctl, head_of(running), path, text);
}

static void finish(struct running_workflow *running, struct job *head)
{
    struct workflow *workflow = &running->workflow;
    workflow->progress.exit_code = workflow_exit_code(workflow);
    workflow->progress.only_failed = false;
    save_progress(running, head);
    const struct program program = job_program(head);
    const struct dialect *dialect = dialect_named(program.dialect);
    if (dialect->report_workflow)
        dialect->report_workflow(workflow, &program, append_to_report, running);
    enum job_event event = workflow->progress.exit_code ? ON_FAILURE : ON_SUCCESS;
    if (workflow->is_cancelled)
        event = ON_CANCEL;
    free(head->message);
    head->message = event == ON_FAILURE ? describe_failure(workflow) : NULL;
    running->is_over = true;
    job_happen(running->ctl, head, event);
}

static bool may_submit(struct controller *ctl, const char *user)
{
    if (!memberships_are_known(ctl, user))
        return false;
    const struct config *config = ctl->cluster->config;
    const char *account = default_account(config, cluster_applicant(ctl->cluster, user));
    const struct request usual = { .account = (char *)account,
                                   .qos = (char *)default_level(config, user, account) };
    struct error ignored; /* it waits for room, and does not fail */
    return queue_memory_admit_change(ctl, user, 0, &ignored) == 0 &&
           sched_admit_tasks(ctl->sched, user, &usual, NULL, 1, &ignored) == 0;
}

/* Returns whether there was a stage to start. */
static bool start_next_stage(struct running_workflow *running, struct job *head)
{
    struct workflow *workflow = &running->workflow;
    /* A new job would belong to whoever has its owner's name now. */
    bool may_start = !head->held && head->dependencies == DEPENDENCIES_MET &&
                     !people_hold_back(running->ctl, head);
    if (may_start && !workflow->is_cancelled && !may_submit(running->ctl, head->submission->user)) {
        trigger_after(running->retry, try_again_after_ms);
        return false;
    }
    struct stage *stage = may_start ? workflow_take_due(workflow) : NULL;
    if (stage) {
        workflow->progress.started_ms =
            workflow->progress.started_ms ?: controller_now_ms(running->ctl);
        start_stage(running, head, stage);
    } else if (!workflow->counts[STAGE_ACTIVE] && (may_start || workflow->is_cancelled)) {
        finish(running, head);
    }
    return stage;
}

static bool take_step(void *context)
{
    struct running_workflow *running = context;
    struct workflow *workflow = &running->workflow;
    if (running->ctl->closing)
        return false;
    /* Only a workflow that has not begun can be ended by anything else: a dependency that fails. */
    struct job *head = head_of(running);
    running->is_over = !head || running->fault;
    if (head && running->fault) {
        str_set(&head->message, running->fault);
        job_happen(running->ctl, head, ON_FAILURE);
    }
    if (running->is_over)
        return false;

    bool has_more = true;
    workflow->is_cancelled = head->cancelled_by;
    if (workflow_is_stopping(workflow) && !running->has_stopped_jobs)
        stop_all_but_final(running);
    else if (running->ended)
        take_next_end(running, head);
    else if (running->to_cancel.count)
        cancel_next_job(running, head);
    else
        has_more = start_next_stage(running, head);
    save_progress(running, head);
    return has_more;
}

/* Loading */

static void running_free(struct running_workflow *running)
{
    struct workflows *state = running->ctl->workflows;
    LIST_EACH(awaited, running->awaited, next) {
        if (awaited->watch && !running->ctl->closing)
            job_wait_cancel(awaited->watch);
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is in that table */
        HASH_DEL(state->awaited, awaited);
        awaited_free(awaited);
    }
    LIST_EACH(awaited, running->ended, next)
        awaited_free(awaited);
    HASH_DEL(state->running, running);
    workflow_cleanup(&running->workflow);
    trigger_free(running->retry);
    free(running->to_cancel.items);
    free(running->fault);
    free(running);
}

static void free_if_over(void *context)
{
    struct running_workflow *running = context;
    if (running->is_over)
        running_free(running);
}

static int read_stored(struct db *db, void *context, struct error *err)
{
    struct running_workflow *running = context;
    return read_workflow(db, running->id, &workflow_type, &running->workflow, err);
}

static void on_read(void *context, int rc, const struct error *err)
{
    struct running_workflow *running = context;
    running->is_loaded = true;
    wake(running);
    if (rc < 0) {
        running->fault = xasprintf("its record cannot be read: %s", err->message);
        return;
    }
    VEC_EACH(stage, &running->workflow.stages)
        await_all(running, stage, start_watching);
}

static void start_reading(void *context)
{
    const struct running_workflow *running = context;
    store_read(running->ctl->store, read_stored, on_read, context);
}

static struct running_workflow *running_find(const struct controller *ctl, int64_t id)
{
    struct running_workflow *running;
    HASH_FIND(hh, ctl->workflows->running, &id, sizeof id, running);
    return running;
}

void workflows_watch(struct controller *ctl, const struct submission *submission)
{
    if (!submission->jobs->workflow || running_find(ctl, submission->id))
        return;
    struct running_workflow *running = NEW(struct running_workflow);
    *running = (struct running_workflow){
        .id = submission->id,
        .ctl = ctl,
        .workflow.progress = job_workflow_progress(submission->jobs),
        .work = { WORK_BACKGROUND, take_step, free_if_over, running },
        .retry = trigger_new(ctl->loop, wake, running),
    };
    HASH_ADD(hh, ctl->workflows->running, id, sizeof running->id, running);
    if (!ctl->workflows->is_starting)
        controller_after_commit(ctl, start_reading, running);
}

void workflows_note(struct controller *ctl, const struct job *job)
{
    struct running_workflow *running = job->workflow ? running_find(ctl, job->id) : NULL;
    if (running)
        wake(running);
    if (!job->indices.count || !job_state_is_final(job->state) || job->state == JOB_COMPLETED)
        return;
    struct awaited *awaited = awaited_find(ctl, job->submission->id);
    if (awaited && awaited->stage->fail_fast) {
        stop(awaited);
        wake(awaited->running);
    }
}

int workflows_check_addition(const struct controller *ctl, const char *user, int64_t submitter_id,
                             const struct job **ret, struct error *err)
{
    const struct awaited *submitter = awaited_find(ctl, submitter_id);
    const struct job *head = submitter ? head_of(submitter->running) : NULL;
    if (!head || !str_equal(head->submission->user, user) || !is_submitter(submitter) ||
        submitter->is_stopping)
        return fail_as(err, stage_takes_no_jobs, .job = submitter_id);
    if (submitter->stage->progress.awaited.count > most_awaited_by_stage)
        return fail_as(err, stage_has_too_many_jobs, .most = (int64_t)most_awaited_by_stage);
    *ret = head;
    return 0;
}

void workflows_add(struct controller *ctl, int64_t submitter_id, int64_t id)
{
    const struct awaited *submitter = awaited_find(ctl, submitter_id);
    add_job(submitter->running, submitter->stage, id);
}

void workflows_open(struct controller *ctl)
{
    ctl->workflows = NEW(struct workflows);
    ctl->workflows->is_starting = true;
}

/* A stage's job may call to add to it as soon as the controller listens. */
void workflows_load(struct controller *ctl)
{
    HASH_EACH(running, ctl->workflows->running) {
        struct error err;
        int rc = read_stored(store_reader(ctl->store), running, &err);
        on_read(running, rc, &err);
    }
    ctl->workflows->is_starting = false;
}

void workflows_close(struct controller *ctl)
{
    while (ctl->workflows && ctl->workflows->running)
        running_free(ctl->workflows->running);
    free(TAKE(ctl->workflows));
}
