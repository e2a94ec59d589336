#include "controller/jobs/attempt_parts.h"

#include <assert.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/wording/endings.h"
#include "controller/jobs/attempts.h"
#include "controller/jobs/jobs.h"
#include "controller/jobs/launch_message.h"
#include "controller/jobs/steps.h"
#include "controller/nodes/node_link.h"

struct attempt_parts *attempt_parts_of(struct controller *ctl, struct job *job)
{
    if (job->attempt_parts)
        return job->attempt_parts;
    struct attempt_parts *parts = job->attempt_parts = NEW(struct attempt_parts);
    *parts = (struct attempt_parts){ ctl, job,
                                     xcalloc(job->attempt->shares.count, sizeof *parts->states) };
    result_cleanup(&parts->result);
    DL_APPEND(ctl->all_attempt_parts, parts);
    return parts;
}

static void attempt_parts_free(struct attempt_parts *parts)
{
    DL_DELETE(parts->ctl->all_attempt_parts, parts);
    steps_free(parts);
    parts->job->attempt_parts = NULL;
    result_cleanup(&parts->result);
    free(parts->states);
    free(parts);
}

void attempt_parts_release(struct job *job)
{
    struct attempt_parts *parts = job->attempt_parts;
    if (!parts)
        return;
    const allocation *shares = &job->attempt->shares;
    struct label name = attempt_name(job->id, job->attempt->number);
    for (size_t i = 0; i < shares->count; i++) {
        const struct node *node = node_link_connected(parts->ctl, shares->items[i].node);
        if (node && parts->states[i] == PART_ENDED)
            node_link_forget(parts->ctl, node, name.text);
        else if (node && i)
            node_link_disown(parts->ctl, node, name.text);
        steps_give_up(parts, shares->items[i].node);
    }
    attempt_parts_free(parts);
}

void attempt_parts_close_all(struct controller *ctl)
{
    LIST_EACH(parts, ctl->all_attempt_parts, next)
        attempt_parts_free(parts);
}

bool attempt_is_ending(const struct job *job)
{
    return job->attempt_parts &&
           (job->attempt_parts->states[0] == PART_ENDED || job->attempt->part_fault);
}

/* Stops the attempt because of something that happened on `node`. It will end with this outcome. */
static void attempt_parts_fail(struct attempt_parts *parts, const char *node, const char *outcome,
                               const char *why)
{
    struct job *job = parts->job;
    if (attempt_is_ending(job) || job->state == JOB_STOPPING || job->state == JOB_YIELDING)
        return;
    job->attempt->part_outcome = xstrdup(outcome);
    job->attempt->part_fault = xstrdup(phrase_of(ended_on_node, .node = node, .detail = why).text);
    job_mark_changed(parts->ctl, job);
    attempt_send_orders(parts->ctl, job);
}

void attempt_parts_finish_if_done(struct attempt_parts *parts)
{
    if (parts->states[0] != PART_ENDED)
        return;
    for (size_t i = 1; i < parts->job->attempt->shares.count; i++)
        if (parts->states[i] == PART_RUNNING)
            return;
    if (parts->steps)
        return;
    AUTO(result) struct result result = { 0 };
    record_copy(&result_type, &result, &parts->result);
    if (result.cpu_ms != NONE)
        result.cpu_ms += parts->others_cpu_ms;
    if (result.system_cpu_ms != NONE)
        result.system_cpu_ms += parts->others_system_cpu_ms;
    if (result.peak_memory_bytes != NONE)
        result.peak_memory_bytes = MAX(result.peak_memory_bytes, parts->others_peak_bytes);
    result.use_is_whole = result.use_is_whole && !parts->use_has_gaps;
    bool succeeded = str_equal(result.outcome, OUTCOME_EXITED) && result.exit_code == 0;
    AUTO(free) char *outcome = TAKE(parts->job->attempt->part_outcome);
    AUTO(free) char *fault = TAKE(parts->job->attempt->part_fault);
    if (fault && !succeeded) {
        str_set(&result.outcome, outcome);
        str_set(&result.message, fault);
    }
    attempt_finish(parts->ctl, parts->job, &result, clock_steady_ms() - parts->ended_ms);
}

static int64_t position_of(const struct attempt_parts *parts, const char *node)
{
    return allocation_position(&parts->job->attempt->shares, node);
}

struct attempt_parts *attempt_parts_find(const struct controller *ctl, const char *node,
                                         const char *attempt)
{
    int64_t id, number;
    const struct job *job =
        attempt_name_parse(attempt, &id, &number) ? jobs_find_running(ctl, id) : NULL;
    bool ours = job && job->attempt_parts && job->attempt->number == number;
    return ours && position_of(job->attempt_parts, node) != NONE ? job->attempt_parts : NULL;
}

static void take_other_result(struct attempt_parts *parts, const char *node,
                              const struct result *result)
{
    const char *outcome = result->outcome;
    parts->others_cpu_ms += MAX(result->cpu_ms, 0);
    parts->others_system_cpu_ms += MAX(result->system_cpu_ms, 0);
    parts->others_peak_bytes = MAX(parts->others_peak_bytes, result->peak_memory_bytes);
    parts->use_has_gaps = parts->use_has_gaps || !result->use_is_whole;
    if (str_equal(outcome, OUTCOME_STOPPED))
        return;
    attempt_blame_node(cluster_node(parts->ctl->cluster, node), outcome, result->message);
    bool own_doing = str_equal(outcome, OUTCOME_OUT_OF_MEMORY) ||
                     str_equal(outcome, OUTCOME_OUT_OF_DISK) || str_equal(outcome, OUTCOME_TIMEOUT);
    attempt_parts_fail(parts, node, own_doing ? outcome : OUTCOME_LOST,
                       result->message ?: words_of(ended_part));
}

void attempt_parts_take_result(struct attempt_parts *parts, const char *node,
                               const struct result *result, int64_t ago_ms)
{
    int64_t position = position_of(parts, node);
    assert(position != NONE);
    if (parts->states[position] == PART_ENDED)
        return;
    parts->states[position] = PART_ENDED;
    if (position) {
        take_other_result(parts, node, result);
    } else {
        record_copy(&result_type, &parts->result, result);
        parts->ended_ms = clock_steady_ms() - ago_ms;
        attempt_send_orders(parts->ctl, parts->job);
    }
    attempt_parts_finish_if_done(parts);
}

/* A part does nothing that cannot be repeated, so one that the node does not have is sent again. */
static void resume_part(struct attempt_parts *parts, size_t position, const json_t *names)
{
    const struct job *job = parts->job;
    if (parts->states[position] == PART_ENDED)
        return;
    parts->states[position] = PART_RUNNING;
    if (!json_has(names, attempt_name(job->id, job->attempt->number).text))
        launch_message_send(parts->ctl, job, position);
    attempt_send_orders(parts->ctl, job);
}

void attempt_parts_resume_all(struct controller *ctl, const struct node *node, const json_t *names)
{
    LIST_EACH(parts, ctl->all_attempt_parts, next) {
        int64_t position = position_of(parts, node->name);
        if (position == NONE)
            continue;
        if (position)
            resume_part(parts, (size_t)position, names);
        if (steps_resume(parts, node, names))
            attempt_parts_fail(parts, node->name, OUTCOME_LOST, words_of(ended_step_lost));
        attempt_parts_finish_if_done(parts);
    }
}

int64_t attempt_parts_silence(struct controller *ctl, const struct node *node, bool for_good)
{
    int64_t next_ms = UNLIMITED;
    LIST_EACH(parts, ctl->all_attempt_parts, next) {
        int64_t position = position_of(parts, node->name);
        /* While the script runs, the silence of its own node makes the whole job lost. That is
         * handled by attempt_silence(). */
        if (position == NONE || (!position && parts->states[0] != PART_ENDED))
            continue;
        bool leased = parts->job->attempt->lease_s && !for_good;
        if (leased && clock_steady_ms() < node_link_lease_end_ms(node, parts->job)) {
            next_ms = MIN(next_ms, node_link_lease_end_ms(node, parts->job));
            continue;
        }
        if (parts->states[position] == PART_RUNNING)
            parts->states[position] = PART_SILENT;
        parts->use_has_gaps = true;
        if (steps_give_up(parts, node->name) || leased || for_good)
            attempt_parts_fail(parts, node->name, OUTCOME_LOST, words_of(ended_part_silent));
        attempt_parts_finish_if_done(parts);
    }
    return next_ms;
}

bool attempt_parts_have_user(const struct controller *ctl, const char *node, const char *user)
{
    LIST_EACH(parts, ctl->all_attempt_parts, next)
        if (str_equal(parts->job->submission->user, user) && position_of(parts, node) != NONE)
            return true;
    return false;
}
