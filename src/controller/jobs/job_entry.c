#include "controller/jobs/job_entry.h"

#include <inttypes.h>
#include <utlist.h>

#include "base/log.h"
#include "controller/core/observers.h"
#include "controller/jobs/blobs.h"
#include "controller/jobs/dependencies.h"
#include "controller/jobs/dependency_updates.h"
#include "controller/jobs/job_transitions.h"
#include "controller/jobs/jobs.h"
#include "controller/jobs/queue_memory.h"
#include "controller/jobs/restores.h"
#include "controller/jobs/rule_rounds.h"
#include "model/workflow_run.h"
#include "store/item_rows.h"
#include "store/read.h"

static void enter_submission(struct controller *ctl, struct submission *submission)
{
    queue_memory_count_submission(ctl, submission);
    const struct request request = submission_request(submission);
    sched_learn_request(ctl->sched, &request);
    ctl->observers->submission_queued(ctl, submission);
}

static void enter_job(struct controller *ctl, struct job *job)
{
    dependencies_watch(ctl, job);
    rule_rounds_watch(ctl, job);
    if (job_state_holds_resources(job->state))
        job_note_running(ctl, job);
    sched_add(ctl->sched, job);
}

void jobs_accept_job(struct controller *ctl, struct job *job)
{
    enter_job(ctl, job);
    job_mark_changed(ctl, job);
}

void jobs_accept(struct controller *ctl, struct submission *submission,
                 const struct payload *payload, const char *retry_key)
{
    jobs_use_ids(ctl, submission);
    restores_note_ids(ctl);
    AUTO(buf) struct buf script = { 0 }, environment = { 0 };
    json_put_text(&script, NULL, payload->script);
    json_put_list(&environment, NULL, &payload->environment);
    submission->script = payload->script ? blob_intern(ctl, &script) : NULL;
    submission->environment = blob_intern(ctl, &environment);
    store_put_submission(ctl->store, submission, retry_key);
    ctl->activity.submitted += ranges_size(&submission->indices) ?: 1;
    enter_submission(ctl, submission);
    jobs_accept_job(ctl, submission->jobs);
}

static struct blob *reload_blob(struct controller *ctl, const char *hash, const json_t *blobs)
{
    if (!hash)
        return NULL;
    return blob_find(ctl, hash) ?: blob_adopt(ctl, hash, json_dup_text(blobs, hash));
}

static struct submission *reload_submission(struct controller *ctl, const struct ended_jobs *ended,
                                            const json_t *blobs)
{
    const struct submission *stored = ended->submission;
    struct submission *submission = submission_new();
    submission->id = stored->id;
    submission->submitted_ms = stored->submitted_ms;
    submission->user = xstrdup(stored->user);
    submission->indices = ranges_copy(&stored->indices);
    submission->items = TAKE(ended->submission->items);
    const struct request request = submission_request(stored);
    const struct program program = submission_program(stored);
    submission_set_request(submission, &request);
    submission_set_program(submission, &program);
    submission->script = reload_blob(ctl, ended->script, blobs);
    submission->environment = reload_blob(ctl, ended->environment, blobs);
    queue_memory_count_submission(ctl, submission);
    return submission;
}

/* Takes from a stored job the tasks that are in memory, and returns whether any are left. */
static bool keep_absent_tasks(const struct controller *ctl, struct job *job)
{
    const struct submission *live = jobs_submission(ctl, job->submission->id);
    if (!live || !job->indices.count)
        return !live;
    AUTO(vec) job_list present = { 0 };
    job_table_find_tasks(jobs_table(ctl), live, &job->indices, &present);
    if (!job->is_merged)
        return !present.count;
    VEC_EACH(other, &present) {
        AUTO(ranges) struct ranges taken = ranges_extract(&job->indices, &(*other)->indices);
    }
    if (job->indices.count)
        job->id = live->id + 1 + ranges_rank(&live->indices, job->indices.items[0].first);
    return job->indices.count;
}

struct job *jobs_reload_first(struct controller *ctl, struct ended_jobs *ended, const json_t *blobs)
{
    struct submission *stored = ended->submission;
    struct job *job = stored->jobs;
    if (!keep_absent_tasks(ctl, job)) {
        job_free(job);
        return NULL;
    }
    if (job->is_merged)
        store_delete_merged_tasks(ctl->store, job);
    job->submission = jobs_submission(ctl, stored->id) ?: reload_submission(ctl, ended, blobs);
    DL_DELETE2(stored->jobs, job, prev_sibling, next_sibling);
    DL_APPEND2(job->submission->jobs, job, prev_sibling, next_sibling);
    job->noted_state = job->state;
    job->noted_held = job->held;
    /* It leaves again by way of a commit, unless it is revived first. */
    job_mark_changed(ctl, job);
    return job;
}

void job_revive(struct controller *ctl, struct job *job)
{
    struct submission *submission = job->submission;
    bool was_over = !submission->live_tasks;
    if (!job->held_by_admin)
        job_set_hold(job, NULL, NULL, 0);
    str_set(&job->cancelled_by, NULL);
    str_set(&job->message, NULL);
    job->failures = job->resumes = 0;
    job_take_item(job);
    job->queued_ms = controller_now_ms(ctl);
    if (job->workflow)
        workflow_prepare_rerun(job);
    dependencies_outdate_answers(ctl);
    dependencies_watch(ctl, job);
    rule_rounds_watch(ctl, job);
    job_happen(ctl, job, ON_REVIVE);
    if (!was_over)
        return;
    submission->end_is_watched = false;
    ctl->observers->submission_queued(ctl, submission);
}

static int load_blob(struct controller *ctl, const char *hash, struct blob **ret, struct error *err)
{
    char *json;
    if (!hash || (*ret = blob_find(ctl, hash)))
        return 0;
    TRY(read_blob(store_reader(ctl->store), hash, &json, err));
    *ret = blob_adopt(ctl, hash, json);
    return 0;
}

static int restore(void *context, struct submission *submission, const char *script,
                   const char *environment, struct error *err)
{
    struct controller *ctl = context;
    if (load_blob(ctl, environment, &submission->environment, err) < 0 ||
        load_blob(ctl, script, &submission->script, err) < 0) {
        /* With nothing to run, its launches fail and say so. */
        log_line("the record of job %" PRId64 " is damaged: %s", submission->id, err->message);
        struct program program = submission_program(submission);
        program.command.count = 0;
        submission_set_program(submission, &program);
    }
    int rc = read_items(store_reader(ctl->store), submission, err);
    enter_submission(ctl, submission);
    LIST_EACH(job, submission->jobs, next_sibling) {
        job->noted_state = job->state;
        job->noted_held = job->held;
        enter_job(ctl, job);
        job_table_put(jobs_table(ctl), job);
        queue_memory_count_job(ctl, job);
    }
    return rc;
}

int jobs_load(struct controller *ctl, struct error *err)
{
    int64_t next_id;
    jobs_open(ctl);
    dependencies_open(ctl);
    TRY(read_next_id(store_reader(ctl->store), &next_id, err));
    jobs_skip_to_id(ctl, next_id);
    return read_live(store_reader(ctl->store), restore, ctl, err);
}
