#include "controller/jobs/attempts.h"

#include "base/wording/endings.h"
#include "controller/core/leadership.h"
#include "controller/core/observers.h"
#include "controller/jobs/attempt_parts.h"
#include "controller/jobs/files.h"
#include "controller/jobs/job_transitions.h"
#include "controller/jobs/jobs.h"
#include "controller/jobs/launch_message.h"
#include "controller/jobs/memory_growth.h"
#include "controller/jobs/restores.h"
#include "controller/jobs/retry_rule.h"
#include "controller/jobs/rules.h"
#include "controller/nodes/node_link.h"
#include "dialect/table/table.h"

static const int prolog_patience = 3;

static bool may_have_results(const struct job *job)
{
    return job_program(job).bundle || job_program(job).transfer.when;
}

void attempt_start(struct controller *ctl, struct start *start)
{
    struct job *job = job_start(ctl, start);
    job->attempt->incarnation = xstrdup(node_link_incarnation(node_link_node_of(ctl, job)));
    if (retry_rule_reruns_if_lost(job))
        job->attempt->lease_s = controller_config(ctl)->lease_s;
    /* After a restore, a run that the store has forgotten may have left results under this id. Only
     * a sure leader removes them, because to a deposed one its successor's results would look the
     * same. */
    if (job->attempt->number == 1 && may_have_results(job) && leadership_holds(ctl))
        files_remove_results(ctl, job->submission->user, job->id);
    for (size_t position = 0; position < job->attempt->shares.count; position++)
        launch_message_send(ctl, job, position);
    ctl->observers->job_started(ctl, job);
}

void attempt_order(struct controller *ctl, const struct job *job, const struct order *order)
{
    VEC_EACH(share, &job->attempt->shares) {
        const struct node *node = node_link_connected(ctl, share->node);
        if (node)
            node_link_order(ctl, node, attempt_name(job->id, job->attempt->number).text, order);
    }
}

static struct sleep_wish wish_of(const struct attempt *attempt)
{
    bool asleep = attempt_sleeps(attempt) && attempt->sleep.phase != PHASE_WAKING;
    return (struct sleep_wish){ attempt->sleep_log.wish_number, asleep,
                                asleep && attempt->sleep.stops_clock };
}

void attempt_send_orders(struct controller *ctl, const struct job *job)
{
    const struct cluster_config *config = controller_config(ctl);
    const struct attempt *attempt = job->attempt;
    bool preempted =
        job->state == JOB_YIELDING && (job->is_evicted || job_request(job).preemptible);
    struct order order = {
        .stop = job->state == JOB_STOPPING || job->state == JOB_YIELDING || attempt_is_ending(job),
        .grace_s = preempted ? config->preempt_grace_s : config->kill_grace_s,
        .warn = job->state == JOB_YIELDING && !job->requeue_asked && !attempt_is_ending(job),
        .time_limit_s = job->updated ? MAX(attempt->time_limit_s, 0) : 0,
        .pause = attempt->paused_since_ms,
        .resume = attempt->paused_ms && !attempt->paused_since_ms,
        .sleep = wish_of(attempt),
    };
    if (order.stop || order.time_limit_s || order.pause || order.resume || order.sleep.number)
        attempt_order(ctl, job, &order);
}

void attempt_pause(struct controller *ctl, struct job *job, bool paused)
{
    struct attempt *attempt = job->attempt;
    int64_t now_ms = controller_now_ms(ctl);
    job_begin_change(ctl, job);
    if (attempt->paused_since_ms)
        attempt->paused_ms += MAX(now_ms - attempt->paused_since_ms, 1);
    attempt->paused_since_ms = paused ? now_ms : 0;
    job_end_change(ctl, job);
    attempt_send_orders(ctl, job);
}

void attempts_check_gpus(struct controller *ctl, const struct node *node)
{
    HASH_EACH(job, jobs_running(ctl)) {
        VEC_EACH(share, &job->attempt->shares) {
            for (size_t i = 0; str_equal(share->node, node->name) && i < share->gpus.count; i++) {
                size_t index = share->gpus.items[i].index;
                const char *problem =
                    index < node->gpus.count ? node->gpus.items[index].problem : NULL;
                AUTO(free) char *why =
                    xasprintf("GPU %zu of %s was withdrawn: %s", index, node->name, problem ?: "");
                if (problem)
                    attempt_order(ctl, job,
                                  &(struct order){ true, controller_config(ctl)->kill_grace_s,
                                                   .fault = why });
            }
        }
    }
}

void attempt_preempt(struct controller *ctl, struct job *job)
{
    if (job->state != JOB_RUNNING)
        return;
    job_happen(ctl, job, ON_PREEMPT);
    attempt_send_orders(ctl, job);
}

void attempt_evict(struct controller *ctl, struct job *job)
{
    job->is_evicted = true;
    attempt_preempt(ctl, job);
}

void attempt_requeue(struct controller *ctl, struct job *job)
{
    job_begin_change(ctl, job);
    job->requeue_asked = true;
    job_end_change(ctl, job);
    attempt_preempt(ctl, job);
}

void attempts_vacate(struct controller *ctl, const struct node *node)
{
    AUTO(vec) VEC(struct job *) there = { 0 };
    HASH_EACH(job, jobs_running(ctl))
        VEC_EACH(share, &job->attempt->shares)
            if (str_equal(share->node, node->name))
                VEC_PUSH(&there, job);
    VEC_EACH(job, &there)
        attempt_preempt(ctl, *job);
}

static void record_result(struct controller *ctl, struct job *job, const struct result *result,
                          int64_t ago_ms)
{
    struct attempt *attempt = job->attempt;
    str_set(&job->message, NULL); /* any warning is out of date */
    str_set(&attempt->outcome, result->outcome ?: OUTCOME_LOST);
    str_set(&attempt->progress, NULL);
    str_set(&attempt->message, result->message);
    attempt->exit_code = result->exit_code;
    attempt->signal = result->signal;
    attempt->results_bytes = result->results_bytes;
    attempt->log_in_results = result->log_in_results;
    log_parts_add(&job->log_parts, &result->log_parts, attempt->number);
    /* What an earlier attempt sent back is still there to fetch. */
    if (attempt->results_bytes == NONE && may_have_results(job)) {
        AUTO(free) char *path = files_results_path(job->submission->user, job->id);
        attempt->results_bytes = files_touch(path);
    }
    attempt->run_ms = result->run_ms;
    attempt->use_is_whole = result->use_is_whole;
    /* The attempt already has the figures of any steps that no cgroup counted. */
    attempt->cpu_ms = result->cpu_ms == NONE ? NONE : result->cpu_ms + MAX(attempt->cpu_ms, 0);
    attempt->system_cpu_ms = result->system_cpu_ms == NONE
                                 ? NONE
                                 : result->system_cpu_ms + MAX(attempt->system_cpu_ms, 0);
    attempt->peak_memory_bytes = MAX(attempt->peak_memory_bytes, result->peak_memory_bytes);
    attempt->gpu_percent = result->gpu_percent;
    attempt->peak_gpu_memory_bytes = result->peak_gpu_memory_bytes;
    for (size_t i = 0; i < MIN(result->samples.count, MAX_SAMPLES); i++)
        VEC_PUSH(&attempt->samples, result->samples.items[i]);
    attempt->ended_ms = MAX(controller_now_ms(ctl) - MAX(ago_ms, 0), attempt->started_ms);
}

static void record_silence(struct controller *ctl, struct job *job)
{
    struct result result =
        result_bare(OUTCOME_LOST, may_have_results(job) ? words_of(ended_node_silent_with_files)
                                                        : words_of(ended_node_silent));
    record_result(ctl, job, &result, 0);
}

void attempt_cancel(struct controller *ctl, struct job *job, const char *by)
{
    if (job->state != JOB_STOPPING)
        str_set(&job->cancelled_by, by);
    /* A workflow ends only once the jobs of its stages have. */
    if (job->workflow) {
        str_set(&job->cancelled_by, by ?: job->submission->user);
        job_mark_changed(ctl, job);
        return ctl->observers->workflow_changed(ctl, job);
    }
    if (job->state == JOB_LOST)
        record_silence(ctl, job);
    job_happen(ctl, job, ON_CANCEL);
    if (job->state == JOB_STOPPING)
        attempt_send_orders(ctl, job);
}

void attempt_silence(struct controller *ctl, struct job *job)
{
    if (job->state == JOB_STOPPING)
        record_silence(ctl, job);
    if (job->state != JOB_LOST)
        job_happen(ctl, job, ON_SILENCE);
}

bool attempt_blame_node(struct node *node, const char *outcome, const char *message)
{
    if (str_equal(outcome, OUTCOME_NODE_FAULT))
        return node_link_note_launch(node, message ?: "", 1);
    /* The node has withdrawn that GPU, so it can go on running other jobs. */
    if (str_equal(outcome, OUTCOME_GPU_FAULT))
        return true;
    /* A prolog may refuse one job for reasons of that job's own, so it takes several failures to
     * blame the node. The prolog's message is not shown, because it is private to the job's
     * owner. */
    if (str_equal(outcome, OUTCOME_PROLOG_FAILED))
        return node_link_note_launch(node, "its prolog keeps failing", prolog_patience);
    node->has_worked = true;
    return str_equal(outcome, OUTCOME_EXITED) && !node->unhealthy &&
           node_link_note_launch(node, NULL, 0);
}

static const char *why_it_yielded(struct controller *ctl, const struct job *job)
{
    if (job->requeue_asked)
        return words_of(ended_requeued);
    if (node_link_node_of(ctl, job)->withheld)
        return words_of(ended_for_owner);
    if (job_request(job).preemptible)
        return words_of(ended_preempted);
    if (job->is_evicted)
        return words_of(ended_outranked);
    return words_of(ended_requeued);
}

void attempt_finish(struct controller *ctl, struct job *job, const struct result *result,
                    int64_t ago_ms)
{
    struct attempt *attempt = job->attempt;
    record_result(ctl, job, result, ago_ms);
    if (job->state == JOB_YIELDING && str_equal(attempt->outcome, OUTCOME_STOPPED))
        str_set(&attempt->message, why_it_yielded(ctl, job));
    bool node_at_fault =
        attempt_blame_node(node_link_node_of(ctl, job), attempt->outcome, attempt->message);
    bool is_excused = node_at_fault && retry_rule_excuses(attempt);
    enum job_event event = ON_REQUEUE;
    int64_t memory_bytes = memory_growth_next(ctl, job);
    bool mends_itself = retry_rule_resumes(job) || (memory_bytes && memory_growth_retries(job));
    if (!mends_itself && (is_excused || !rules_judge(ctl, job, result)))
        event = retry_rule_apply(job, is_excused);
    if (dialects_prolog_effect(attempt->outcome) == PROLOG_CLOSES_QUEUE &&
        job->state != JOB_STOPPING) {
        node_close_queue(ctl->cluster, node_link_node_of(ctl, job), attempt->queue, QUEUE_FAILED);
        node_link_save(ctl, node_link_node_of(ctl, job));
    }
    if (event == ON_SUCCESS || event == ON_TIMEOUT)
        sched_learn_run_time(ctl->sched, job->submission->user,
                             attempt->ended_ms - attempt->started_ms);
    /* Results that have been delivered are removed. They are kept after a time limit, because such
     * a job is often requeued to go on from its checkpoint. */
    if (result->all_delivered && event != ON_TIMEOUT &&
        job_state_is_final(job_next_state(job->state, event)) && leadership_holds(ctl)) {
        files_remove_results(ctl, job->submission->user, job->id);
        attempt->results_bytes = NONE;
    }
    job_happen(ctl, job, event);
    if (memory_bytes && job->state == JOB_PENDING)
        memory_growth_apply(ctl, job, memory_bytes);
    restores_note_requeue(ctl, job);
}

void attempt_lose(struct controller *ctl, struct job *job, const char *why)
{
    struct result result = result_bare(OUTCOME_LOST, why);
    attempt_finish(ctl, job, &result, 0);
}

void attempt_abandon(struct controller *ctl, struct job *job, const char *why)
{
    struct result result = result_bare(OUTCOME_LOST, why);
    record_result(ctl, job, &result, 0);
    job_happen(ctl, job, ON_FAILURE);
}

void attempt_resume(struct controller *ctl, struct job *job, bool known, const char *incarnation)
{
    if (job->state == JOB_LOST)
        job_happen(ctl, job, ON_RETURN);
    if (job->requeue_asked && job->state == JOB_RUNNING)
        job_happen(ctl, job, ON_PREEMPT);
    if (known)
        return attempt_send_orders(ctl, job);
    /* A node does not sync a launch, so after a reboot it may have forgotten one that it ran. */
    if (!str_equal(job->attempt->incarnation, incarnation))
        return attempt_lose(ctl, job, words_of(ended_node_forgot));
    if (restores_predate(job))
        return attempt_lose(ctl, job, words_of(ended_after_backup));
    struct result unstarted = result_bare(OUTCOME_STOPPED, NULL);
    if (job->state != JOB_RUNNING)
        return attempt_finish(ctl, job, &unstarted, 0);
    job_begin_change(ctl, job);
    job->attempt->started_ms = controller_now_ms(ctl);
    job_end_change(ctl, job);
    launch_message_send(ctl, job, 0);
    attempt_send_orders(ctl, job);
}

struct job *attempt_find_on_node(const struct controller *ctl, const char *node,
                                 const char *attempt)
{
    int64_t id, number;
    struct job *job = attempt_name_parse(attempt, &id, &number) ? jobs_find_running(ctl, id) : NULL;
    bool ours = job && job->attempt->number == number &&
                str_equal(job->attempt->shares.items[0].node, node);
    return ours ? job : NULL;
}
