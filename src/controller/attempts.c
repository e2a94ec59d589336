#include "controller/attempts.h"

#include "controller/contact.h"
#include "controller/jobs.h"
#include "controller/notices.h"
#include "net/link.h"

/* A job that never ran, through its node's fault, waits again; but not for ever. */
static const int64_t most_blameless_attempts = 3;
static const int prolog_patience = 3;

static bool has_retries(const struct job *job)
{
    return job->failures < job_request(job)->retries;
}

static struct bookends bookends_of(const struct controller *ctl, const struct job *job)
{
    const struct queue *queue = cluster_queue(ctl->cluster, job->attempt->queue);
    const struct bookends *own = queue ? &queue->config->bookends : NULL;
    return own && (own->prolog || own->epilog) ? *own : controller_config(ctl)->bookends;
}

static struct idle_rule idle_rule_of(const struct controller *ctl, const struct job *job)
{
    const struct queue *queue = cluster_queue(ctl->cluster, job->attempt->queue);
    const struct idle_rule *own = queue ? &queue->config->idle : NULL;
    return own && (own->warning_s || own->limit_s) ? *own : controller_config(ctl)->idle;
}

static void send_launch(struct controller *ctl, const struct job *job)
{
    const struct submission *submission = job->submission;
    struct node *node = contact_node_of(ctl, job);
    const struct cluster_config *config = controller_config(ctl);
    AUTO(free) char *input = job_expand_path(job, submission->program.input);
    AUTO(free) char *output = job_output_path(job), *error = job_error_path(job);
    struct launch launch = {
        .job = job->id,
        .array_id = job->indices.count ? submission->id : 0,
        .index = MAX(job_index(job), 0),
        .array = submission->indices,
        .cluster = config->name,
        .user = submission->user,
        .input = input,
        .output = output,
        .error = error,
        .kill_grace_s = config->kill_grace_s,
        .node_has_gpus = node->gpus.count || node->hardware.gpus.count,
        .bookends = bookends_of(ctl, job),
        .scratch = node->config->scratch ?: config->scratch,
        .pam_service = config->pam_service,
        .throwaway_ids = node->config->throwaway_ids,
        .max_processes =
            MIN(config->max_processes_per_cpu * job->attempt->shares.items[0].cpus, 4000000),
        .max_unpacked_bytes = config->max_unpacked_bytes,
        .sample_interval_s = config->sample_interval_s,
        .idle = idle_rule_of(ctl, job),
    };
    struct buf message = { 0 };
    link_begin(&message, "launch");
    json_put_text(&message, "name", attempt_name(job->id, job->attempt->number).text);
    record_put(&message, "launch", &launch_type, &launch);
    record_put(&message, "attempt", &attempt_type, job->attempt);
    record_put(&message, "request", &request_type, job_request(job));
    record_put(&message, "program", &program_type, &submission->program);
    json_open(&message, "payload", '{');
    jobs_put_payload(&message, submission);
    json_close(&message, '}');
    contact_send(ctl, node, &message);
}

void attempt_start(struct controller *ctl, struct start *start)
{
    struct job *job = job_start(ctl, start);
    job->attempt->incarnation = xstrdup(contact_incarnation(contact_node_of(ctl, job)));
    if (has_retries(job) || job_request(job)->preemptible)
        job->attempt->lease_s = controller_config(ctl)->lease_s;
    send_launch(ctl, job);
    notices_started(ctl, job);
}

void attempt_order(struct controller *ctl, const struct job *job, const struct order *order)
{
    contact_order(ctl, contact_node_of(ctl, job), attempt_name(job->id, job->attempt->number).text,
                  order);
}

/* All that the supervisor should know by now, so that one order makes up for any that were lost. */
static void send_orders(struct controller *ctl, const struct job *job)
{
    const struct cluster_config *config = controller_config(ctl);
    struct order order = {
        .stop = job->state == JOB_STOPPING || job->state == JOB_YIELDING,
        .grace_s = job->state == JOB_YIELDING ? config->preempt_grace_s : config->kill_grace_s,
        .time_limit_s = job->updated ? MAX(job->attempt->time_limit_s, 0) : 0,
    };
    if (order.stop || order.time_limit_s)
        attempt_order(ctl, job, &order);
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
    send_orders(ctl, job);
}

static void record_result(struct controller *ctl, struct job *job, const struct result *result,
                          int64_t ago_ms)
{
    struct attempt *attempt = job->attempt;
    str_set(&job->message, NULL); /* any warning is out of date */
    str_set(&attempt->outcome, result->outcome ?: OUTCOME_LOST);
    str_set(&attempt->message, result->message);
    attempt->exit_code = result->exit_code;
    attempt->signal = result->signal;
    attempt->results_bytes = result->results_bytes;
    attempt->run_ms = result->run_ms;
    attempt->cpu_ms = result->cpu_ms;
    attempt->peak_memory_bytes = result->peak_memory_bytes;
    attempt->gpu_percent = result->gpu_percent;
    attempt->peak_gpu_memory_bytes = result->peak_gpu_memory_bytes;
    for (size_t i = 0; i < MIN(result->samples.count, MAX_SAMPLES); i++)
        VEC_PUSH(&attempt->samples, result->samples.items[i]);
    attempt->ended_ms = MAX(controller_now_ms(ctl) - MAX(ago_ms, 0), attempt->started_ms);
}

static void record_silence(struct controller *ctl, struct job *job)
{
    struct result result =
        result_bare(OUTCOME_LOST,
                    job->submission->program.bundle
                        ? "its node was silent; on its return it stops the job, and drops its files"
                        : "its node was silent, and stops it on its return");
    record_result(ctl, job, &result, 0);
}

void attempt_cancel(struct controller *ctl, struct job *job, const char *by)
{
    if (job->state != JOB_STOPPING)
        str_set(&job->cancelled_by, by);
    if (job->state == JOB_LOST)
        record_silence(ctl, job);
    job_happen(ctl, job, ON_CANCEL);
    if (job->state == JOB_STOPPING)
        send_orders(ctl, job);
}

void attempt_silence(struct controller *ctl, struct job *job)
{
    if (job->state == JOB_STOPPING)
        record_silence(ctl, job);
    if (job->state != JOB_LOST)
        job_happen(ctl, job, ON_SILENCE);
}

/* The retry rule. */
static enum job_event judge(struct job *job, bool node_at_fault)
{
    const struct attempt *attempt = job->attempt;
    bool cut_short =
        str_equal(attempt->outcome, OUTCOME_STOPPED) || str_equal(attempt->outcome, OUTCOME_LOST);
    if (str_equal(attempt->outcome, OUTCOME_TIMEOUT))
        return ON_TIMEOUT;
    if (str_equal(attempt->outcome, OUTCOME_EXITED) && attempt->exit_code == 0)
        return ON_SUCCESS;
    /* A client would not follow it to another attempt, and an idle job would idle again. */
    if (job->submission->program.attach || str_equal(attempt->outcome, OUTCOME_IDLE))
        return ON_FAILURE;
    if (node_at_fault && attempt->number <= most_blameless_attempts)
        return ON_REQUEUE;
    if (cut_short && (job->state == JOB_YIELDING || job_request(job)->preemptible))
        return ON_REQUEUE;
    if (job->state == JOB_STOPPING || !has_retries(job))
        return ON_FAILURE;
    job->failures++;
    return ON_REQUEUE;
}

static bool blame_node(struct controller *ctl, const struct job *job)
{
    const struct attempt *attempt = job->attempt;
    struct node *node = contact_node_of(ctl, job);
    if (str_equal(attempt->outcome, OUTCOME_NODE_FAULT))
        return contact_note_launch(node, attempt->message ?: "", 1);
    /* A prolog may refuse one job for reasons of that job's own. What it says is private to its
     * owner. */
    if (str_equal(attempt->outcome, OUTCOME_PROLOG_FAILED))
        return contact_note_launch(node, "its prolog keeps failing", prolog_patience);
    return str_equal(attempt->outcome, OUTCOME_EXITED) && !node->unhealthy &&
           contact_note_launch(node, NULL, 0);
}

void attempt_finish(struct controller *ctl, struct job *job, const struct result *result,
                    int64_t ago_ms)
{
    struct attempt *attempt = job->attempt;
    record_result(ctl, job, result, ago_ms);
    if (job->state == JOB_YIELDING && str_equal(attempt->outcome, OUTCOME_STOPPED))
        str_set(&attempt->message, "it gave way to a job that is not preemptible");
    enum job_event event = judge(job, blame_node(ctl, job));
    if (event == ON_SUCCESS || event == ON_TIMEOUT)
        sched_learn_run_time(ctl->sched, job->submission->user,
                             attempt->ended_ms - attempt->started_ms);
    job_happen(ctl, job, event);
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
    if (known)
        return send_orders(ctl, job);
    /* A node does not sync a launch, so after a reboot it may have forgotten one that it ran. */
    if (!str_equal(job->attempt->incarnation, incarnation))
        return attempt_lose(ctl, job, "its node restarted, and has no record of it");
    struct result unstarted = result_bare(OUTCOME_STOPPED, NULL);
    if (job->state != JOB_RUNNING)
        return attempt_finish(ctl, job, &unstarted, 0);
    job_begin_change(ctl, job);
    job->attempt->started_ms = controller_now_ms(ctl);
    job_end_change(ctl, job);
    send_launch(ctl, job);
}
