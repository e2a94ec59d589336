#include "controller/jobs/job_transitions.h"

#include <assert.h>

#include "controller/core/observers.h"
#include "controller/jobs/attempt_parts.h"
#include "controller/jobs/dependency_updates.h"
#include "controller/jobs/job_wait.h"
#include "controller/jobs/jobs.h"
#include "controller/jobs/use_counters.h"
#include "sched/budget.h"

void job_note_running(struct controller *ctl, struct job *job)
{
    jobs_add_running(ctl, job);
    if (job->attempt->shares.count > 1)
        attempt_parts_of(ctl, job);
}

void job_happen(struct controller *ctl, struct job *job, enum job_event event)
{
    enum job_state next = job_next_state(job->state, event);
    assert(next != JOB_INVALID);
    job_begin_change(ctl, job);
    if (job_state_holds_resources(job->state) && !job_state_holds_resources(next)) {
        attempt_parts_release(job);
        jobs_remove_running(ctl, job);
        store_put_attempt(ctl->store, job);
        use_counters_note_end(ctl, job);
        sched_spend_for_job(ctl->sched, job);
        job->requeue_asked = job->is_evicted = false;
        job->ended_ms = job->attempt->ended_ms;
        job->ran_ms += MAX(job->ended_ms - job->attempt->started_ms -
                               attempt_uncounted_ms(job->attempt, job->ended_ms),
                           0);
    } else if (job_state_is_final(next)) {
        job->ended_ms = controller_now_ms(ctl);
    }
    if (job_state_is_final(next)) {
        ctl->activity.ended[next] += job_task_count(job);
        ctl->observers->job_ending(ctl, job);
    }
    if (next == JOB_PENDING)
        job->ended_ms = 0;
    job->state = next;
    job_end_change(ctl, job);
    if (job_state_is_final(next))
        dependencies_note_end(ctl, job);
    job_waits_review(ctl, job);
}

struct job *job_start(struct controller *ctl, struct start *start)
{
    job_mark_changed(ctl, start->job);
    struct job *job = sched_start(ctl->sched, start);
    job_mark_changed(ctl, job);
    if (job != start->job)
        job_table_put(jobs_table(ctl), start->job); /* what is left of its block has a new id */
    job_note_running(ctl, job);
    use_counters_note_start(ctl, job);
    ctl->activity.started++;
    job_waits_review(ctl, job);
    return job;
}

struct job *job_isolate(struct controller *ctl, struct job *job, const struct ref *ref)
{
    if (!ref->indices.count)
        return job;
    AUTO(ranges) struct ranges others = ranges_copy(&job->indices);
    AUTO(ranges) struct ranges named = ranges_extract(&others, &ref->indices);
    if (!named.count || !others.count)
        return job;
    job_begin_change(ctl, job);
    struct job *part = job_split(job, &named);
    dependencies_note_split(ctl, job, part);
    job_end_change(ctl, job);
    job_end_change(ctl, part);
    return part;
}
