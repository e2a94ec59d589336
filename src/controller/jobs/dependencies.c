#include "controller/jobs/dependencies.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/wording/endings.h"
#include "controller/core/observers.h"
#include "controller/core/slices.h"
#include "controller/jobs/dependency_graph.h"
#include "controller/jobs/dependency_updates.h"
#include "controller/jobs/job_transitions.h"
#include "controller/jobs/job_wait.h"
#include "controller/jobs/jobs.h"
#include "controller/jobs/purge.h"
#include "controller/jobs/restores.h"
#include "store/read.h"

/* After the store could not be read. */
static const int64_t ask_again_after_ms = 5000;

/* A question of the graph's, on its way to being answered. */
struct asking {
    struct controller *ctl;
    struct question *question; /* NULL if it was withdrawn while the store was being asked */
    struct ref ref;
    enum until until; /* UNTIL_NOW asks which of an array's tasks have ended */

    struct watch *watch;
    bool is_reading;
    struct ended_tasks tasks;
    struct trigger *retry;
};

static bool take_step(void *context)
{
    struct controller *ctl = context;
    if (ctl->closing)
        return false;
    dependency_graph_step(ctl->dependencies->graph);
    return dependency_graph_has_work(ctl->dependencies->graph);
}

static void asking_free(struct asking *asking)
{
    ref_cleanup(&asking->ref);
    ended_tasks_cleanup(&asking->tasks);
    trigger_free(asking->retry);
    free(asking);
}

static void begin_asking(void *context);

static void ask_again_later(struct asking *asking, const struct error *err)
{
    if (asking->ctl->closing)
        return;
    if (!asking->retry) {
        log_line("cannot tell how job %" PRId64 " ended: %s", asking->ref.id, err->message);
        asking->retry = trigger_new(asking->ctl->loop, begin_asking, asking);
    }
    trigger_after(asking->retry, ask_again_after_ms);
}

static void on_found(void *context, int rc, const struct finding *finding, const struct error *err)
{
    struct asking *asking = context;
    asking->watch = NULL;
    if (rc < 0 && rc != -ENOENT)
        return ask_again_later(asking, err);
    dependency_graph_answer(asking->question, finding ? &finding->summary : NULL);
    dependencies_schedule_steps(asking->ctl);
    asking_free(asking);
}

static int read_tasks(struct db *db, void *context, struct error *err)
{
    struct asking *asking = context;
    return read_ended_tasks(db, asking->ref.id, &asking->tasks, err);
}

static void on_tasks_read(void *context, int rc, const struct error *err)
{
    struct asking *asking = context;
    asking->is_reading = false;
    if (asking->question && rc < 0)
        return ask_again_later(asking, err);
    if (asking->question)
        dependency_graph_answer_tasks(asking->question, &asking->tasks);
    dependencies_schedule_steps(asking->ctl);
    asking_free(asking);
}

static void start_reading(void *context)
{
    struct asking *asking = context;
    store_read(asking->ctl->store, read_tasks, on_tasks_read, asking);
}

static void begin_asking(void *context)
{
    struct asking *asking = context;
    asking->is_reading = asking->until == UNTIL_NOW;
    if (asking->is_reading)
        controller_after_commit(asking->ctl, start_reading, asking);
    else
        asking->watch = job_wait_start(asking->ctl, &asking->ref, asking->until, on_found, asking);
}

static struct asking *ask_until(struct controller *ctl, struct question *question,
                                const struct ref *ref, enum until until)
{
    struct asking *asking = NEW(struct asking);
    *asking = (struct asking){ ctl, question, ref_copy(ref), until };
    begin_asking(asking);
    return asking;
}

static void *ask(void *ctl, struct question *question, const struct ref *ref, bool until_started)
{
    return ask_until(ctl, question, ref, until_started ? UNTIL_STARTED : UNTIL_ENDED);
}

static void *ask_for_tasks(void *ctl, struct question *question, int64_t id)
{
    return ask_until(ctl, question, &(struct ref){ id }, UNTIL_NOW);
}

static void withdraw(void *ctl, void *handle)
{
    struct asking *asking = handle;
    asking->question = NULL;
    if (asking->watch)
        job_wait_cancel(asking->watch);
    if (!asking->is_reading)
        asking_free(asking);
}

static struct job *isolate(void *ctl, struct job *job, const struct ref *tasks)
{
    return job_isolate(ctl, job, tasks);
}

static void conclude(void *context, struct job *job, const struct wait_result *result)
{
    struct controller *ctl = context;
    job_begin_change(ctl, job);
    job->dependencies = result->met ? DEPENDENCIES_MET : DEPENDENCIES_FAILED;
    /* Time spent waiting for another job earns no priority. */
    job->queued_ms = MAX(job->queued_ms, result->event_ms);
    if (result->met && result->not_before_ms > job_request(job).begin_ms)
        job_set_begin_ms(job, result->not_before_ms);
    job_end_change(ctl, job);
    if (job->workflow)
        ctl->observers->workflow_changed(ctl, job);
    if (result->met || job_request(job).wait_if_dependency_fails || restores_hold(job))
        return;
    const struct dependency *cause = result->cause;
    AUTO(buf) struct buf other = { 0 };
    ref_format(&other, cause->ref.id, result->is_by_task ? &job->indices : &cause->ref.indices);
    const struct label ref = format_label("%.80s", buf_text(&other));
    str_set(&job->message, cause->condition == IF_FAILED
                               ? phrase_of(ended_other_succeeded, .job = ref.text).text
                               : phrase_of(ended_other_failed, .job = ref.text).text);
    job_happen(ctl, job, ON_CANCEL);
}

void dependencies_open(struct controller *ctl)
{
    struct dependency_host host = { ask, ask_for_tasks, withdraw, isolate, conclude, ctl };
    ctl->dependencies = NEW(struct dependencies_state);
    ctl->dependencies->graph = dependency_graph_new(jobs_table(ctl), &host);
    ctl->dependencies->work = (struct work){ WORK_BACKGROUND, take_step, .context = ctl };
}

void dependencies_close(struct controller *ctl)
{
    AUTO(free) struct dependencies_state *state = TAKE(ctl->dependencies);
    if (state)
        dependency_graph_free(state->graph);
}

void dependencies_watch(struct controller *ctl, struct job *job)
{
    dependency_graph_watch(ctl->dependencies->graph, job);
    if (job->dependencies == DEPENDENCIES_OPEN)
        purge_spare_awaited(ctl, job);
    dependencies_schedule_steps(ctl);
}

bool dependencies_may_make_cycle(const struct controller *ctl, const struct submission *submission,
                                 const struct request *request)
{
    return dependency_graph_may_get_cycle(ctl->dependencies->graph, submission, request);
}
