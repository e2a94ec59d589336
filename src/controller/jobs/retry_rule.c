#include "controller/jobs/retry_rule.h"

#include <inttypes.h>

#include "base/wording/endings.h"
#include "model/launch.h"

/* Both have a limit, because the job itself may be what breaks its nodes. */
static const int64_t most_excused_attempts = 3, most_reruns_if_lost = 100;

static bool has_retries(const struct job *job)
{
    return job->failures < job_request(job).retries;
}

/* A job that can be resumed has a checkpoint to go on from. */
static bool asks_to_rerun_if_lost(const struct job *job)
{
    const struct request request = job_request(job);
    return request.rerun_if_lost || request.max_resumes;
}

bool retry_rule_reruns_if_lost(const struct job *job)
{
    const struct request request = job_request(job);
    return has_retries(job) || request.preemptible || asks_to_rerun_if_lost(job);
}

bool retry_rule_excuses(const struct attempt *attempt)
{
    return attempt->number <= most_excused_attempts;
}

bool retry_rule_resumes(struct job *job)
{
    const struct request request = job_request(job);
    struct attempt *attempt = job->attempt;
    bool is_out_of_time = request.max_resumes && str_equal(attempt->outcome, OUTCOME_TIMEOUT);
    bool has_asked = request.resume_exit_code && str_equal(attempt->outcome, OUTCOME_EXITED) &&
                     attempt->exit_code == request.resume_exit_code;
    if ((!is_out_of_time && !has_asked) || job->state == JOB_STOPPING ||
        submission_program(job->submission).attach)
        return false;
    if (job->resumes < (request.max_resumes ?: MAX_RESUMES)) {
        job->resumes++;
        str_set(&attempt->message,
                has_asked ? words_of(ended_to_resume) : words_of(ended_stopped_to_resume));
        return true;
    }
    str_set(&attempt->message, phrase_of(ended_out_of_resumes, .resumes = job->resumes).text);
    return false;
}

enum job_event retry_rule_apply(struct job *job, bool is_excused)
{
    const struct attempt *attempt = job->attempt;
    bool is_lost = str_equal(attempt->outcome, OUTCOME_LOST);
    bool was_cut_short = is_lost || str_equal(attempt->outcome, OUTCOME_STOPPED);
    if (job->requeue_asked)
        return ON_REQUEUE;
    if (str_equal(attempt->outcome, OUTCOME_TIMEOUT))
        return ON_TIMEOUT;
    if (str_equal(attempt->outcome, OUTCOME_EXITED) && attempt->exit_code == 0)
        return ON_SUCCESS;
    /* An attached client would not follow the job to another attempt, and a job that was stopped
     * for being idle would be idle again. */
    if (submission_program(job->submission).attach || str_equal(attempt->outcome, OUTCOME_IDLE))
        return ON_FAILURE;
    if (is_excused)
        return ON_REQUEUE;
    if (was_cut_short && (job->state == JOB_YIELDING || job_request(job).preemptible))
        return ON_REQUEUE;
    if (is_lost && asks_to_rerun_if_lost(job) &&
        attempt->number - job->resumes <= most_reruns_if_lost)
        return ON_REQUEUE;
    if (job->state == JOB_STOPPING || !has_retries(job))
        return ON_FAILURE;
    job->failures++;
    return ON_REQUEUE;
}
