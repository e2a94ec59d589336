#include "controller/admission/hook_jobs.h"

#include "controller/jobs/jobs.h"

/* Each submission pays for these, with a few milliseconds of the event loop. */
static const size_t most_jobs = 2000, most_bytes = 4 * MIB;

void hook_jobs_put_standing(struct buf *out, const struct job *job)
{
    const struct submission *submission = job->submission;
    const struct attempt *attempt = job->state == JOB_PENDING ? NULL : job->attempt;
    json_open(out, "standing", '{');
    json_put_int(out, "id", job->id);
    json_put_text(out, "user", submission->user);
    json_put_text(out, "state", job_state_name(job->state));
    json_put_bool(out, "held", job->held);
    json_put_int(out, "submit_time", submission->submitted_ms / 1000);
    if (job->attempt)
        json_put_int(out, "restart_cnt", job->attempt->number - (attempt != NULL));
    int64_t tasks = ranges_size(&job->indices);
    if (tasks)
        json_put_int(out, "array_job_id", submission->id);
    if (tasks == 1)
        json_put_int(out, "array_task_id", job->indices.items[0].first);
    if (tasks > 1)
        json_put_int(out, "array_task_cnt", tasks);
    if (attempt) {
        AUTO(buf) struct buf nodes = { 0 };
        allocation_put_nodes(&nodes, &attempt->shares);
        json_put_text(out, "nodes", buf_text(&nodes));
        json_put_text(out, "batch_host", attempt->shares.items[0].node);
        json_put_text(out, "partition", attempt->queue);
        json_put_int(out, "total_cpus", allocation_cpus(&attempt->shares));
        json_put_int(out, "total_nodes", (int64_t)attempt->shares.count);
        json_put_int(out, "start_time", attempt->started_ms / 1000);
        if (attempt->time_limit_s != NONE)
            json_put_int(out, "end_time", attempt->started_ms / 1000 + attempt->time_limit_s);
    }
    json_close(out, '}');
}

static void put_job(struct buf *out, const struct job *job)
{
    const struct request request = job_request(job);
    json_open(out, NULL, '{');
    record_put_members(out, &request_type, &request);
    json_put_text(out, "folder", job_program(job).folder);
    hook_jobs_put_standing(out, job);
    json_close(out, '}');
}

/* Those of `user`, or else all but those of `except`. Returns whether they all fitted. */
static bool put_jobs(struct buf *out, struct controller *ctl, const char *user, const char *except,
                     size_t *count)
{
    struct job_walk walk = job_walk_from(jobs_by_id(ctl, user), 0, false);
    for (const struct job *job; (job = job_walk_next(&walk));) {
        if (job_state_is_final(job->state) || str_equal(job->submission->user, except))
            continue;
        if (++*count > most_jobs || out->length > most_bytes)
            return false;
        put_job(out, job);
    }
    return true;
}

void hook_jobs_put(struct buf *out, struct controller *ctl, const char *user)
{
    size_t count = 0;
    json_open(out, "jobs", '[');
    bool is_whole =
        put_jobs(out, ctl, user, NULL, &count) && put_jobs(out, ctl, NULL, user, &count);
    json_close(out, ']');
    json_put_bool(out, "is_partial", !is_whole);
}
