#include "model/job.h"

#include <assert.h>
#include <utlist.h>

#include "base/hostlist.h"
#include "model/items.h"
#include "model/pattern.h"

/* clang-format off */
static const struct {
    const char *name;
    enum job_state next[JOB_EVENT_COUNT];
} states[JOB_STATE_COUNT] = {
    [JOB_INVALID]   = { "invalid" },
    [JOB_PENDING]   = { "pending",  { [ON_START] = JOB_RUNNING, [ON_CANCEL] = JOB_CANCELLED,
                                      /* A workflow ends without having run. */
                                      [ON_SUCCESS] = JOB_COMPLETED, [ON_FAILURE] = JOB_FAILED } },
    [JOB_RUNNING]   = { "running",  { [ON_SUCCESS] = JOB_COMPLETED, [ON_FAILURE] = JOB_FAILED,
                                      [ON_TIMEOUT] = JOB_TIMEOUT,   [ON_REQUEUE] = JOB_PENDING,
                                      [ON_CANCEL]  = JOB_STOPPING,  [ON_PREEMPT] = JOB_YIELDING,
                                      [ON_SILENCE] = JOB_LOST } },
    [JOB_STOPPING]  = { "stopping", { [ON_SUCCESS] = JOB_CANCELLED, [ON_FAILURE] = JOB_CANCELLED,
                                      [ON_TIMEOUT] = JOB_CANCELLED, [ON_REQUEUE] = JOB_CANCELLED,
                                      [ON_CANCEL]  = JOB_STOPPING,  [ON_SILENCE] = JOB_CANCELLED }},
    [JOB_YIELDING]  = { "yielding", { [ON_SUCCESS] = JOB_COMPLETED, [ON_FAILURE] = JOB_FAILED,
                                      [ON_TIMEOUT] = JOB_TIMEOUT,   [ON_REQUEUE] = JOB_PENDING,
                                      [ON_CANCEL]  = JOB_STOPPING,  [ON_SILENCE] = JOB_LOST } },
    [JOB_LOST]      = { "lost",     { [ON_SUCCESS] = JOB_COMPLETED, [ON_FAILURE] = JOB_FAILED,
                                      [ON_TIMEOUT] = JOB_TIMEOUT,   [ON_REQUEUE] = JOB_PENDING,
                                      [ON_CANCEL]  = JOB_CANCELLED, [ON_RETURN]  = JOB_RUNNING } },
    [JOB_COMPLETED] = { "completed", { [ON_REVIVE] = JOB_PENDING } },
    [JOB_FAILED]    = { "failed",    { [ON_REVIVE] = JOB_PENDING } },
    [JOB_CANCELLED] = { "cancelled", { [ON_REVIVE] = JOB_PENDING } },
    [JOB_TIMEOUT]   = { "timeout",   { [ON_REVIVE] = JOB_PENDING } },
};
/* clang-format on */

enum job_state job_next_state(enum job_state state, enum job_event event)
{
    return states[state].next[event];
}

const char *job_state_name(enum job_state state)
{
    return states[state].name;
}

enum job_state job_state_named(const char *name)
{
    for (enum job_state state = JOB_PENDING; state < JOB_STATE_COUNT; state++)
        if (str_equal_nocase(name, states[state].name))
            return state;
    return JOB_INVALID;
}

bool job_state_is_final(enum job_state state)
{
    return state >= JOB_COMPLETED;
}

bool job_state_holds_resources(enum job_state state)
{
    return state > JOB_PENDING && state < JOB_COMPLETED;
}

#define RECORD struct gpu_share
static const struct member gpu_share_members[] = {
    { MEMBER("uuid", TEXT, uuid), "The card", .always = true },
    { MEMBER("type", TEXT, type), "Its type" },
    { MEMBER("index", INT, index), "Its number on the node" },
    { MEMBER("share", MILLI, milli), "How much of it, up to 1", .max = WHOLE_GPU },
    { 0 },
};
static const struct record_type gpu_share_type = { sizeof(RECORD), gpu_share_members };
#undef RECORD

#define RECORD struct share
static const struct member share_members[] = {
    { MEMBER("node", NAME, node), "The node", .always = true },
    { MEMBER("processes", INT, processes), "Processes to run there" },
    { MEMBER("cpus", INT, cpus), "CPUs held there", .max = MAX_CPUS },
    { MEMBER("idle_cpus", INT, idle_cpus), "How many of them `threads_per_core` leaves idle",
      .max = MAX_CPUS },
    { MEMBER("memory_bytes", SIZE, memory_bytes), "Memory held there", .max = 1024 * TIB },
    { MEMBER("gpus", RECORDS, gpus), "GPUs held there", .of = &gpu_share_type },
    { 0 },
};
const struct record_type share_type = { sizeof(RECORD), share_members };
#undef RECORD

#define RECORD struct sample
static const struct member sample_members[] = {
    { MEMBER("at_s", DURATION, at_s), "The end of the stretch, from the job's start" },
    { MEMBER("cpus", MILLI, cpus_milli), "CPUs kept busy, on average", .nullable = true },
    { MEMBER("memory_bytes", SIZE, memory_bytes), "The most memory in use", .nullable = true },
    { MEMBER("gpu_percent", INT, gpu_percent), "How busy its GPUs were", .nullable = true },
    { MEMBER("gpu_memory_bytes", SIZE, gpu_memory_bytes), "The most in use on one",
      .nullable = true },
    { 0 },
};
const struct record_type sample_type = { sizeof(RECORD), sample_members };
#undef RECORD

#define RECORD struct attempt
static const struct member attempt_members[] = {
    { MEMBER("number", INT, number), "1 for the first launch" },
    { MEMBER("queue", SITE_NAME, queue), "The queue that it ran in" },
    { MEMBER("allocation", RECORDS, shares), "What it held on each node", .of = &share_type },
    { MEMBER("time_limit_s", DURATION, time_limit_s), "Its time limit", .nullable = true },
    { MEMBER("lease_s", DURATION, lease_s), "How long it may run out of the controller's reach" },
    { MEMBER("incarnation", TEXT, incarnation), "Which boot of its node it was sent to" },
    { MEMBER("started_ms", INT, started_ms), "When it started" },
    { MEMBER("waited_ms", INT, waited_ms), "How long it had waited, once it was free to start",
      .nullable = true },
    { MEMBER("ready_ms", INT, ready_ms), "When its app first answered; 0 if it has not" },
    { MEMBER("progress", TEXT, progress), "While its image is got ready, how far that is" },
    { MEMBER("ended_ms", INT, ended_ms), "When it ended", .nullable = true },
    { MEMBER("steps", INT, steps), "How many steps it has started" },
    { MEMBER("paused_since_ms", INT, paused_since_ms), "While it is paused, since when; else 0" },
    { MEMBER("paused_ms", INT, paused_ms), "How long its earlier pauses lasted" },
    { MEMBER("part_outcome", TEXT, part_outcome),
      "While it is being stopped because of another of its nodes, the outcome that it will have" },
    { MEMBER("part_fault", TEXT, part_fault), "And what went wrong there" },
    SLEEP_MEMBERS,
    SLEEP_LOG_MEMBERS,
    { MEMBER("outcome", TEXT, outcome),
      "exited, stopped, timeout, out_of_memory, out_of_disk, idle, no_results, not_launched, "
      "prolog_failed, prolog_deferred, prolog_refused, queue_fault, gpu_fault, node_fault or "
      "lost" },
    { MEMBER("message", TEXT, message), "What went wrong" },
    { MEMBER("exit_code", INT, exit_code), "Its exit status", .nullable = true },
    { MEMBER("signal", INT, signal), "The signal that ended it", .nullable = true },
    { MEMBER("results_bytes", SIZE, results_bytes), "The size of the files that it sent back",
      .nullable = true },
    { MEMBER("log_in_results", FLAG, log_in_results),
      "Its transfer could not deliver its output, which is among those files" },
    USE_MEMBERS,
    { 0 },
};
const struct record_type attempt_type = { sizeof(RECORD), attempt_members };
#undef RECORD

#define RECORD struct submission
static const struct member submission_members[] = {
    { MEMBER("array", RANGES, indices), "Indices, such as 1-100 or 0-50:10, to make it an array" },
    { 0 },
};
const struct record_type submission_type = { sizeof(RECORD), submission_members };
#undef RECORD

#define RECORD struct job
static const struct member job_members[] = {
    { MEMBER("indices", RANGES, indices) },
    { MEMBER("held", FLAG, held) },
    { MEMBER("held_by_admin", FLAG, held_by_admin) },
    { MEMBER("requeue_asked", FLAG, requeue_asked) },
    { MEMBER("failures", INT, failures) },
    { MEMBER("resumes", INT, resumes) },
    { MEMBER("earlier_attempts", INT, earlier_attempts) },
    { MEMBER("queued_ms", INT, queued_ms) },
    { MEMBER("ended_ms", INT, ended_ms) },
    { MEMBER("changed_ms", INT, changed_ms) },
    { MEMBER("ran_ms", INT, ran_ms) },
    { MEMBER("holds", INT, holds) },
    { MEMBER("held_for", NAME, held_for) },
    { MEMBER("hold_note", TEXT, hold_note) },
    { MEMBER("hold_code", INT, hold_code), .min = INT64_MIN },
    { MEMBER("restored_attempt", INT, restored_attempt) },
    { MEMBER("skipped_steps", INT, skipped_steps), .max = INT32_MAX },
    { MEMBER("cancelled_by", TEXT, cancelled_by) },
    { MEMBER("message", TEXT, message) },
    { MEMBER("workflow", OBJECT, workflow) },
    { MEMBER("item", TEXT, item) },
    { MEMBER("log_parts", RECORDS, log_parts), .of = &log_part_type },
    { 0 },
};
const struct record_type job_type = { sizeof(RECORD), job_members };

struct attempt *attempt_new(void)
{
    struct attempt *attempt = NEW(struct attempt);
    record_clear(&attempt_type, attempt);
    return attempt;
}

int64_t attempt_ends_ms(const struct attempt *attempt, int64_t wakes_ms)
{
    const struct sleep_state *sleep = &attempt->sleep;
    if (attempt->time_limit_s == NONE)
        return NONE;
    int64_t present_ms = sleep->stops_clock ? sleep_total_ms(sleep, wakes_ms) - sleep->slept_ms : 0;
    return attempt->started_ms + attempt->time_limit_s * 1000 + sleep->uncounted_ms + present_ms;
}

void attempt_free(struct attempt *attempt)
{
    if (attempt)
        record_clear(&attempt_type, attempt);
    free(attempt);
}

void allocation_cleanup(allocation *shares)
{
    VEC_EACH(share, shares)
        record_clear(&share_type, share);
    free(shares->items);
    *shares = (allocation){ 0 };
}

allocation allocation_copy(const allocation *shares)
{
    allocation copy = { 0 };
    VEC_EACH(share, shares) {
        VEC_PUSH(&copy, (struct share){ 0 });
        record_copy(&share_type, &copy.items[copy.count - 1], share);
    }
    return copy;
}

int64_t allocation_position(const allocation *shares, const char *node)
{
    VEC_EACH(share, shares)
        if (str_equal(share->node, node))
            return share - shares->items;
    return NONE;
}

int64_t allocation_cpus(const allocation *shares)
{
    int64_t cpus = 0;
    VEC_EACH(share, shares)
        cpus += share->cpus;
    return cpus;
}

int64_t allocation_gpus_milli(const allocation *shares)
{
    int64_t milli = 0;
    VEC_EACH(share, shares)
        VEC_EACH(gpu, &share->gpus)
            milli += gpu->milli;
    return milli;
}

void allocation_put_nodes(struct buf *out, const allocation *shares)
{
    AUTO(strv) struct strv names = { 0 };
    VEC_EACH(share, shares)
        strv_add(&names, share->node);
    hostlist_format(out, &names);
}

struct submission *submission_new(void)
{
    return NEW(struct submission);
}

void submission_free(struct submission *submission)
{
    if (!submission)
        return;
    while (submission->jobs)
        job_free(submission->jobs);
    free(submission->user);
    free(submission->blocks.items);
    items_free(submission->items);
    ranges_cleanup(&submission->indices);
    free(submission->packed_request);
    free(submission->packed_program);
    free(submission);
}

void submission_set_request(struct submission *submission, const struct request *request)
{
    AUTO(free) struct packed *earlier = submission->packed_request;
    submission->packed_request = record_pack(&request_type, request);
}

void submission_set_program(struct submission *submission, const struct program *program)
{
    AUTO(free) struct packed *earlier = submission->packed_program;
    submission->packed_program = record_pack(&program_type, program);
}

int64_t submission_last_id(const struct submission *submission)
{
    return submission->id + ranges_size(&submission->indices);
}

static void renumber(struct job *job)
{
    const struct submission *submission = job->submission;
    job->id = submission->id;
    if (job->indices.count)
        job->id += 1 + ranges_rank(&submission->indices, job->indices.items[0].first);
}

void submission_renumber(struct submission *submission, int64_t id)
{
    LIST_EACH(job, submission->jobs, next_sibling)
        job->id += id - submission->id;
    submission->id = id;
}

static struct job *job_of(struct submission *submission, struct ranges indices)
{
    struct job *job = NEW(struct job);
    job->submission = submission;
    job->indices = indices;
    job->state = JOB_PENDING;
    job->queued_ms = submission->submitted_ms;
    renumber(job);
    DL_APPEND2(submission->jobs, job, prev_sibling, next_sibling);
    return job;
}

struct job *job_new(struct submission *submission)
{
    return job_of(submission, ranges_copy(&submission->indices));
}

void job_free(struct job *job)
{
    DL_DELETE2(job->submission->jobs, job, prev_sibling, next_sibling);
    if (job->updated)
        request_cleanup(job->updated);
    free(job->updated);
    if (job->program)
        record_clear(&program_type, job->program);
    free(job->program);
    attempt_free(job->attempt);
    record_clear(&job_type, job);
    free(job);
}

struct request submission_request(const struct submission *submission)
{
    struct request request = { 0 };
    record_unpack(submission->packed_request, &request);
    return request;
}

struct program submission_program(const struct submission *submission)
{
    struct program program = { 0 };
    record_unpack(submission->packed_program, &program);
    return program;
}

struct request job_request(const struct job *job)
{
    return job->updated ? *job->updated : submission_request(job->submission);
}

void job_copy_request(const struct job *job, struct request *copy)
{
    const struct request request = job_request(job);
    record_copy(&request_type, copy, &request);
}

void job_set_request(struct job *job, const struct request *request)
{
    job->updated = job->updated ?: NEW(struct request);
    record_copy(&request_type, job->updated, request);
}

void job_set_begin_ms(struct job *job, int64_t begin_ms)
{
    if (!job->updated) {
        const struct request submitted = submission_request(job->submission);
        job_set_request(job, &submitted);
    }
    job->updated->begin_ms = begin_ms;
}

struct program job_program(const struct job *job)
{
    return job->program ? *job->program : submission_program(job->submission);
}

struct program *job_add_program(struct job *job)
{
    assert(!job->program);
    job->program = NEW(struct program);
    record_clear(&program_type, job->program);
    return job->program;
}

void job_set_hold(struct job *job, const char *cause, const char *note, int64_t code)
{
    job->held = cause;
    job->held_by_admin = job->held_by_admin && cause;
    job->hold_code = code;
    /* Only a person may release a job that is held for its node, so that cause always stays. */
    if (!cause || !str_equal(job->held_for, HELD_FOR_NODE))
        str_set(&job->held_for, cause);
    str_set(&job->hold_note, note);
}

int64_t job_task_count(const struct job *job)
{
    return job->indices.count ? ranges_size(&job->indices) : 1;
}

int64_t job_attempt_count(const struct job *job)
{
    return job->attempt ? job->attempt->number : job->earlier_attempts;
}

char *job_dialect_data(const struct job *job)
{
    const char *text = job_program(job).dialect_data, *patch_text = job_request(job).dialect_patch;
    if (!text || !patch_text)
        return xstrdup(text);
    AUTO(json) json_t *data = json_loads(text, 0, NULL), *patch = json_loads(patch_text, 0, NULL);
    AUTO(json) json_t *patched = json_patch(data, patch);
    struct buf out = { 0 };
    json_put_value(&out, NULL, patched);
    return buf_take(&out);
}

int64_t job_index(const struct job *job)
{
    return ranges_size(&job->indices) == 1 ? job->indices.items[0].first : NONE;
}

void job_take_item(struct job *job)
{
    const struct submission *submission = job->submission;
    if (!submission->items || job_index(job) == NONE || job->item)
        return;
    const struct program shared = job_program(job);
    AUTO(free) char *item =
        items_copy_at(submission->items, ranges_rank(&submission->indices, job_index(job)));
    if (str_equal(shared.items_are, ITEMS_ARE_TEXT)) {
        job->item = TAKE(item);
    } else if (item && !job->program) {
        record_copy(&program_type, job_add_program(job), &shared);
        /* It was checked at submission. If it fails now, `items_are` stays, and stops a launch. */
        item_patch_program(item, job->program, NULL, &(struct error){ 0 });
    }
}

static struct job *split_off(struct job *block, struct ranges indices)
{
    assert(indices.count && block->indices.count && !block->attempt);
    renumber(block);
    struct job *part = job_of(block->submission, indices);
    part->state = block->state;
    part->ended_ms = block->ended_ms;
    part->held = block->held;
    part->held_by_admin = block->held_by_admin;
    part->held_for = xstrdup(block->held_for);
    part->hold_note = xstrdup(block->hold_note);
    part->hold_code = block->hold_code;
    part->holds = block->holds;
    part->earlier_attempts = block->earlier_attempts;
    part->changed_ms = block->changed_ms;
    part->noted_state = block->noted_state;
    part->noted_held = block->noted_held;
    part->queued_ms = block->queued_ms;
    part->dependencies = block->dependencies;
    if (block->updated)
        job_set_request(part, block->updated);
    job_take_item(part);
    job_take_item(block);
    return part;
}

struct job *job_split_first(struct job *block)
{
    return split_off(block, ranges_of(ranges_pop(&block->indices)));
}

struct job *job_split(struct job *block, const struct ranges *indices)
{
    return split_off(block, ranges_extract(&block->indices, indices));
}

char *job_expand_path(const struct job *job, const char *pattern)
{
    const struct submission *submission = job->submission;
    bool block = job_task_count(job) > 1;
    struct pattern_values values = {
        .job = block ? NONE : job->id,
        .array = submission->id,
        .index = block ? NONE : MAX(job_index(job), 0),
        .name = job_request(job).name,
        .user = submission->user,
        .node = job->attempt ? job->attempt->shares.items[0].node : NULL,
        .step = NONE,
        .rank = NONE,
        .node_position = NONE,
        .attempt = job->attempt ? job->attempt->number : 0,
    };
    return pattern_expand(pattern, &values, job_program(job).folder);
}

char *job_output_path(const struct job *job)
{
    const struct program program = job_program(job);
    if (program.output)
        return job_expand_path(job, program.output);
    if (program.attach || program.idle)
        return NULL;
    if (program.one_log)
        return job_expand_path(job, "berth-%A.out");
    return job_expand_path(job, job->indices.count ? "berth-%A_%a.out" : "berth-%j.out");
}

char *job_error_path(const struct job *job)
{
    const char *pattern = job_program(job).error;
    return pattern ? job_expand_path(job, pattern) : job_output_path(job);
}
