#include "model/view.h"

#include "model/failure.h"
#include "model/launch.h"
#include "model/ref.h"
#include "model/scope.h"
#include "model/sleep/view.h"
#include "model/workflow.h"

/* It ends in a NULL, as a list of a member's values must. */
static const char *const reason_names[REASON_COUNT + 1] = {
    [REASON_HELD] = "held",
    [REASON_DEPENDENCY] = "dependency",
    [REASON_DEPENDENCY_FAILED] = "dependency_failed",
    [REASON_BEGIN_TIME] = "begin_time",
    [REASON_ARRAY_LIMIT] = "array_limit",
    [REASON_USER_LIMIT] = "user_limit",
    [REASON_ACCOUNT_LIMIT] = "account_limit",
    [REASON_QUEUE_LIMIT] = "queue_limit",
    [REASON_QOS_LIMIT] = "qos_limit",
    [REASON_SHARED_LIMIT] = "shared_limit",
    [REASON_BUDGET] = "budget",
    [REASON_CONSUMABLE] = "consumable",
    [REASON_RESOURCES] = "resources",
    [REASON_PRIORITY] = "priority",
    [REASON_RESERVATION] = "reservation",
    [REASON_NODES_DOWN] = "nodes_down",
    [REASON_IMPOSSIBLE] = "impossible",
};

const char *reason_name(enum reason reason)
{
    return reason_names[reason];
}

enum reason reason_named(const char *name)
{
    for (enum reason reason = 0; reason < REASON_COUNT; reason++)
        if (str_equal(name, reason_names[reason]))
            return reason;
    return REASON_NONE;
}

#define RECORD struct job_view
#define NULLABLE .nullable = true
static const struct member members[] = {
    { MEMBER("id", INT, id), "Its id; for several tasks of an array, the array's" },
    { MEMBER("ref", TEXT, ref), "How to name it: 12, 12_3 or 12_[4-9]", .always = true },
    { MEMBER("name", TEXT, name), "Its name", .always = true },
    { MEMBER("user", TEXT, user), "Its owner", .always = true },
    { MEMBER("account", TEXT, account), "The account that its use counts against" },
    { MEMBER("qos", TEXT, qos), "Its service level" },
    { MEMBER("queue", TEXT, queue), "Its queue; before it starts, those that it may use",
      .always = true },
    { MEMBER("state", TEXT, state), "Its state", .always = true,
      .values = ONE_OF("pending", "running", "stopping", "yielding", "lost", "completed", "failed",
                       "cancelled", "timeout") },
    { MEMBER("reason", TEXT, reason), "Why it is pending",
      .values = &reason_names[REASON_NONE + 1] },
    { MEMBER("spent_budget", TEXT, spent_budget), "If that is `budget`: gpu_hours or cpu_hours" },
    { MEMBER("limit_section", TEXT, limit_section),
      "If that is a limit: the kind of section that it is of, such as `account`" },
    { MEMBER("limit_key", TEXT, limit_key), "And its key, such as `max_gpus`" },
    { MEMBER("held", FLAG, held), "Whether it is kept from starting" },
    { MEMBER("held_by_admin", FLAG, held_by_admin), "Whether only an admin can release it" },
    { MEMBER("held_for", TEXT, held_for),
      "submission, request, rule, account or node; or what failed: "
      "program, folder, input, output, inputs, "
      "outputs, memory, prolog or launch" },
    { MEMBER("hold_code", INT, hold_code), "The errno of that failure, or its rule's code",
      .min = INT64_MIN },
    { MEMBER("holds", INT, holds), "How often it has been held since it was submitted" },
    { MEMBER("paused", FLAG, paused),
      "Whether its processes are stopped: it sleeps, or is suspended" },
    { MEMBER("sleep", OBJECT, sleep), "How it sleeps; null while it is awake, unless it could not",
      .holds = (const struct record_type *[]){ &sleep_view_type, NULL } },
    { MEMBER("slept_s", DURATION, slept_s), "How long its latest attempt has slept" },
    { MEMBER("awake_s", DURATION, awake_s), "The part of `elapsed_s` in which it was not asleep" },
    { MEMBER("idle", FLAG, idle), "Whether it runs nothing but steps" },
    { MEMBER("steps", INT, steps), "How many steps it has started" },
    { MEMBER("preemptible", FLAG, preemptible), "Whether it gives way to other jobs" },
    { MEMBER("exit_code", INT, exit_code), "Its exit status; 128 plus N after signal N", NULLABLE },
    { MEMBER("signal", INT, signal), "The signal that ended it", NULLABLE },
    { MEMBER("array_id", INT, array_id), "The id of its array", NULLABLE },
    { MEMBER("index", INT, index), "Its index, if it is one task of an array", NULLABLE },
    { MEMBER("indices", RANGES, indices), "The indices that it stands for" },
    { MEMBER("tasks", INT, tasks), "How many tasks it stands for" },
    { MEMBER("array_limit", INT, array_limit), "The most of them that run at once", NULLABLE },
    { MEMBER("counts", OBJECT, counts), "For an array asked for by id: its tasks in each state" },
    { MEMBER("workflow", INT, workflow), "The id of the workflow that it is a part of", NULLABLE },
    { MEMBER("stages", INT, stages),
      "0, unless it is a workflow. That is pending until its stages have ended" },
    { MEMBER("stages_done", INT, stages_done), "How many of them have succeeded" },
    { MEMBER("stages_active", INT, stages_active), "How many have a job in the queue" },
    { MEMBER("stages_failed", INT, stages_failed), "How many have failed" },
    { MEMBER("workflow_status", INT, workflow_status),
      "0; or 2 if a stage has failed, 3 if one has stopped it, and 4 if it is cancelled" },
    { MEMBER("submitted_ms", INT, submitted_ms), "When it was submitted" },
    { MEMBER("started_ms", INT, started_ms), "When it started", NULLABLE },
    { MEMBER("ended_ms", INT, ended_ms), "When it ended", NULLABLE },
    { MEMBER("elapsed_s", DURATION, elapsed_s), "How long it has run" },
    { MEMBER("paused_s", DURATION, paused_s), "How long its clock has been stopped meanwhile" },
    { MEMBER("changed_ms", INT, changed_ms), "When its state or its hold last changed" },
    { MEMBER("ran_s", DURATION, ran_s), "How long all of its attempts have run" },
    { MEMBER("reruns", INT, reruns), "How often `retries` or `rerun_if` has queued it again" },
    { MEMBER("resumes", INT, resumes), "How often it has been queued again to be resumed" },
    { MEMBER("time_limit_s", DURATION, time_limit_s), "How long it may run", NULLABLE },
    { MEMBER("attempts", INT, attempts), "How often it has been launched" },
    { MEMBER("node_count", INT, node_count), "Nodes held or asked for" },
    { MEMBER("cpus", INT, cpus), "CPUs held or asked for, in all" },
    { MEMBER("gpus", MILLI, gpus_milli), "GPUs held or asked for, in all" },
    { MEMBER("gpu_type", TEXT, gpu_type), "Their type" },
    { MEMBER("memory_bytes", SIZE, memory_bytes), "Memory on its first node, if known", NULLABLE },
    { MEMBER("memory_per_cpu_bytes", SIZE, memory_per_cpu_bytes),
      "Memory for each CPU, if it is counted so", NULLABLE },
    { MEMBER("nodes", TEXT, nodes), "Its nodes, as a host list" },
    { MEMBER("allocation", RECORDS, shares), "What it holds on each", .of = &share_type },
    { MEMBER("cpu_ms", INT, cpu_ms), "CPU time used", NULLABLE },
    { MEMBER("system_cpu_ms", INT, system_cpu_ms), "The kernel's part of it", NULLABLE },
    { MEMBER("peak_memory_bytes", SIZE, peak_memory_bytes), "Its peak memory", NULLABLE },
    { MEMBER("gpu_percent", INT, gpu_percent), "How busy its GPUs were", NULLABLE },
    { MEMBER("peak_gpu_memory_bytes", SIZE, peak_gpu_memory_bytes),
      "The most memory in use on one of them", NULLABLE },
    { MEMBER("outcome", TEXT, outcome), "How its latest attempt ended" },
    { MEMBER("cause", TEXT, cause), "Why it did not complete, such as `killed by SIGSEGV`" },
    { MEMBER("results_bytes", SIZE, results_bytes), "The size of the files that it sent back",
      NULLABLE },
    { MEMBER("image", TEXT, image), "The image that it runs in" },
    { MEMBER("progress", TEXT, progress), "While that is pulled, loaded or built, how far it is" },
    { MEMBER("app", TEXT, app), "Its app, if it is a session" },
    { MEMBER("features", TEXTS, features), "Features asked for" },
    { MEMBER("comment", TEXT, comment), "Free text" },
    { MEMBER("cancelled_by", TEXT, cancelled_by), "Who cancelled it" },
    { MEMBER("folder", TEXT, folder), "Where it starts" },
    { MEMBER("output", TEXT, output), "The file for standard output" },
    { MEMBER("error", TEXT, error), "The file for standard error" },
    { MEMBER("output_pattern", TEXT, output_pattern), "`output`, with its placeholders" },
    { MEMBER("error_pattern", TEXT, error_pattern), "The same for `error`, if one was named" },
    { MEMBER("submit_host", TEXT, submit_host), "The machine that it was submitted on" },
    { MEMBER("script_path", TEXT, script_path), "Where its script was read from" },
    { MEMBER("dialect", TEXT, dialect), "Whose rules it keeps, if not berth's own" },
    { MEMBER("dialect_data", OBJECT, dialect_data), "What only that dialect reads" },
    { MEMBER("request", OBJECT, request), "What it asked for, in the form that submits a job" },
    { MEMBER("items_are", TEXT, items_are),
      "If it has a list: `text`; or `patches`, which have yet to be applied to what is shown" },
    { MEMBER("item", TEXT, item), "Its line of that list, if it is one task (private)" },
    { MEMBER("command", TEXTS, command), "Its command, or its script's arguments (private)" },
    { MEMBER("mounts", TEXTS, mounts), "The folders that it has asked to see there (private)" },
    { MEMBER("message", TEXT, message), "What went wrong (private)" },
    { 0 },
};
const struct record_type job_view_type = { sizeof(RECORD), members };

void job_view_cleanup(struct job_view *view)
{
    record_clear(&job_view_type, view);
}

static bool wants(const struct job_context *context, size_t offset)
{
    /* For each byte of the struct, the row of the member that starts there; 0 until it is needed.
     */
    static _Thread_local uint16_t row_at[sizeof(struct job_view)];
    while (members[row_at[offset]].offset != offset)
        row_at[offset]++;
    return member_is_chosen(context->wanted, row_at[offset]);
}
#define WANTS(context, field) wants(context, offsetof(struct job_view, field))
/* A member that is not costly is left out only for a listing that names others. */
#define NEEDS(context, field) (!(context)->wanted.rows || WANTS(context, field))
#define COPY_TEXT(view, context, field, text)                                                      \
    ((view)->field = NEEDS(context, field) ? xstrdup(text) : NULL)

/* The defaults of the queue that the job runs in, or else of the first that it waits for. */
static struct job_defaults defaults_of(const struct job *job, const struct request *request,
                                       const struct config *config)
{
    const char *queue = request->queues.count ? request->queues.items[0] : NULL;
    if (job->attempt && job->state != JOB_PENDING)
        queue = job->attempt->queue;
    struct job_defaults defaults =
        config_job_defaults(config, config_find(config, SECTION_QUEUE, queue));
    if (request->cpus || request->cpus_per_process)
        defaults.cpus_per_gpu = 0;
    if (defaults.memory_per_gpu_bytes && request_min_gpus_milli(request))
        defaults.memory_per_cpu_bytes = defaults.memory_per_node_bytes = 0;
    return defaults;
}

static void fill_asked(struct job_view *view, const struct request *request,
                       const struct job_defaults *defaults, const struct cluster *cluster)
{
    AUTO(buf) struct buf queues = { 0 };
    strv_join(&queues, &request->queues, ",");
    view->queue = buf_take(&queues);
    const struct queue *queue =
        cluster_queue(cluster, request->queues.count ? request->queues.items[0] : NULL);
    if (queue)
        view->time_limit_s = payer_time_limit_s(
            cluster->config, (struct payer){ view->user, request->account, request->qos },
            queue->config, request->time_limit_s);
    else
        view->time_limit_s = request->time_limit_s ?: NONE;
    view->node_count = request_min_nodes(request);
    view->cpus = request_min_cpus(request);
    view->gpus_milli = request_min_gpus_milli(request);
    view->cpus = MAX(view->cpus, view->gpus_milli * defaults->cpus_per_gpu / WHOLE_GPU);
    view->gpu_type = xstrdup(request->gpu_type);
    if (view->memory_per_cpu_bytes != NONE)
        view->memory_bytes = view->cpus / view->node_count * view->memory_per_cpu_bytes;
    else if (request->memory_bytes || request->all_memory ||
             defaults->memory_per_node_bytes == UNLIMITED)
        view->memory_bytes = request->memory_bytes ?: NONE;
    else
        view->memory_bytes = defaults->memory_per_node_bytes ?: NONE;
    if (request->max_memory_bytes && view->memory_bytes > request->max_memory_bytes) {
        view->memory_bytes = request->max_memory_bytes;
        view->memory_per_cpu_bytes = NONE;
    }
}

static void fill_attempt(struct job_view *view, const struct attempt *attempt,
                         const struct job_context *context)
{
    const struct share *first = attempt->shares.items;
    view->queue = xstrdup(attempt->queue);
    view->time_limit_s = attempt->time_limit_s;
    view->started_ms = attempt->started_ms;
    int64_t until_ms = attempt->ended_ms == NONE ? context->now_ms : attempt->ended_ms;
    view->paused_s = attempt_uncounted_ms(attempt, until_ms) / 1000;
    view->elapsed_s =
        MAX(until_ms - attempt->started_ms - attempt_uncounted_ms(attempt, until_ms), 0) / 1000;
    view->paused =
        (attempt->paused_since_ms || attempt_sleeps(attempt)) && attempt->ended_ms == NONE;
    int64_t slept_ms = sleep_total_ms(&attempt->sleep, until_ms);
    view->slept_s = slept_ms / 1000;
    int64_t unpaused_ms =
        (attempt->paused_since_ms ?: until_ms) - attempt->started_ms - attempt->paused_ms;
    view->awake_s = MAX(unpaused_ms - slept_ms, 0) / 1000;
    view->steps = attempt->steps;
    view->exit_code = attempt->exit_code;
    view->signal = attempt->signal;
    view->cpu_ms = attempt->cpu_ms;
    view->system_cpu_ms = attempt->system_cpu_ms;
    view->peak_gpu_memory_bytes = attempt->peak_gpu_memory_bytes;
    view->peak_memory_bytes = attempt->peak_memory_bytes;
    view->gpu_percent = attempt->gpu_percent;
    view->results_bytes = attempt->results_bytes;
    view->outcome = xstrdup(attempt->outcome);
    view->node_count = (int64_t)attempt->shares.count;
    view->cpus = allocation_cpus(&attempt->shares);
    view->gpus_milli = allocation_gpus_milli(&attempt->shares);
    view->gpu_type = first->gpus.count ? xstrdup(first->gpus.items[0].type) : NULL;
    view->memory_bytes = first->memory_bytes;
    AUTO(buf) struct buf nodes = { 0 };
    allocation_put_nodes(&nodes, &attempt->shares);
    view->nodes = buf_take(&nodes);
    if (WANTS(context, shares))
        view->shares = allocation_copy(&attempt->shares);
}

/* For a job that is held because of its last attempt, shows how that attempt ended. */
static void fill_cause_of_hold(struct job_view *view, const struct job *job)
{
    const struct attempt *attempt = job->attempt;
    if (str_equal(job->held_for, HELD_ON_REQUEST) || outcome_is_unlaunched(attempt->outcome))
        return;
    view->exit_code = attempt->exit_code;
    view->signal = attempt->signal;
    view->peak_memory_bytes = attempt->peak_memory_bytes;
}

/* Without the keys that repeat a private member, such as the command line. */
static char *public_dialect_data(const char *text, const struct job_context *context)
{
    AUTO(json) json_t *data = json_loads(text, 0, NULL);
    struct buf shown = { 0 };
    const char *key;
    json_t *value;
    json_open(&shown, NULL, '{');
    json_object_foreach(data, key, value)
        if (context->is_private_dialect_key && !context->is_private_dialect_key(key))
            json_put_value(&shown, key, value);
    json_close(&shown, '}');
    return buf_take(&shown);
}

static void fill_program(struct job_view *view, const struct job *job,
                         const struct job_context *context)
{
    const struct program program = job_program(job);
    COPY_TEXT(view, context, folder, program.folder);
    view->idle = program.idle;
    view->image = xstrdup(program.build ? "built from its bundle" : program.image);
    COPY_TEXT(view, context, script_path, program.script_path);
    COPY_TEXT(view, context, submit_host, program.submit_host);
    COPY_TEXT(view, context, output_pattern, program.output);
    view->error_pattern = xstrdup(program.error);
    view->progress = job->attempt ? xstrdup(job->attempt->progress) : NULL;
    view->app = xstrdup(program.app);
    COPY_TEXT(view, context, dialect, program.dialect);
    view->items_are = xstrdup(program.items_are);
    if (context->privileged && NEEDS(context, dialect_data)) {
        view->dialect_data = job_dialect_data(job);
    } else if (program.dialect_data && WANTS(context, dialect_data)) {
        AUTO(free) char *whole = job_dialect_data(job);
        view->dialect_data = public_dialect_data(whole, context);
    }
    if (WANTS(context, output) || WANTS(context, error)) {
        view->output = job_output_path(job);
        view->error = job_error_path(job);
    }
    if (WANTS(context, request)) {
        AUTO(buf) struct buf request = { 0 };
        struct request shown = job_request(job);
        shown.notify_to = context->privileged ? shown.notify_to : NULL;
        record_put(&request, NULL, &request_type, &shown);
        view->request = buf_take(&request);
    }
    if (context->privileged) {
        if (NEEDS(context, command))
            strv_add_all(&view->command, program.command.items, program.command.count);
        view->item = xstrdup(job->item);
        strv_add_all(&view->mounts, program.mounts.items, program.mounts.count);
        const char *message = job->hold_note ?: job->message;
        if (!message && job->attempt)
            message = job->attempt->message;
        view->message = xstrdup(message);
    }
}

static void fill_workflow(struct job_view *view, const struct job *job, int64_t now_ms)
{
    const struct workflow_progress progress = job_workflow_progress(job);
    view->stages = progress.stages;
    view->stages_done = progress.done;
    view->stages_active = progress.active;
    view->stages_failed = progress.failed;
    view->workflow_status = progress.status;
    view->exit_code = job->state == JOB_CANCELLED ? NONE : progress.exit_code;
    view->started_ms = progress.started_ms ?: NONE;
    if (progress.started_ms)
        view->elapsed_s = view->awake_s = view->ran_s =
            MAX((job->ended_ms ?: now_ms) - view->started_ms, 0) / 1000;
    view->cpus = 0;
    view->time_limit_s = view->memory_bytes = view->memory_per_cpu_bytes = NONE;
    str_set(&view->output, NULL);
    str_set(&view->error, NULL);
}

void job_view_fill(struct job_view *view, const struct job *job, const struct job_context *context)
{
    const struct submission *submission = job->submission;
    const struct request request = job_request(job);
    job_view_cleanup(view);
    view->tasks = job_task_count(job);
    view->id = view->tasks > 1 ? submission->id : job->id;
    AUTO(buf) struct buf ref = { 0 };
    ref_format(&ref, submission->id, &job->indices);
    view->ref = buf_take(&ref);
    view->name = xstrdup(request.name);
    view->user = xstrdup(submission->user);
    COPY_TEXT(view, context, account, request.account);
    view->qos = xstrdup(request.qos);
    view->comment = xstrdup(request.comment);
    view->state = xstrdup(job_state_name(job->state));
    view->reason = xstrdup(reason_name(context->reason));
    view->spent_budget = xstrdup(context->spent_budget);
    view->limit_section = xstrdup(context->limit.section);
    view->limit_key = xstrdup(context->limit.key);
    view->held = job->held;
    view->held_by_admin = job->held_by_admin;
    COPY_TEXT(view, context, held_for, job->held_for);
    view->hold_code = job->hold_code;
    view->holds = job->holds;
    view->changed_ms = job->changed_ms ?: submission->submitted_ms;
    view->reruns = job->failures;
    view->resumes = job->resumes;
    view->preemptible = request.preemptible;
    view->cancelled_by = xstrdup(job->cancelled_by);
    view->array_id = job->indices.count ? submission->id : NONE;
    view->index = job_index(job);
    view->indices = ranges_copy(&job->indices);
    view->array_limit = request.array_limit ?: NONE;
    view->submitted_ms = submission->submitted_ms;
    view->ended_ms = job->ended_ms ?: NONE;
    view->attempts = job_attempt_count(job);
    strv_add_all(&view->features, request.features.items, request.features.count);
    struct job_defaults defaults = defaults_of(job, &request, context->cluster->config);
    if (!request.memory_bytes && !request.all_memory)
        view->memory_per_cpu_bytes =
            request.memory_per_cpu_bytes ?: defaults.memory_per_cpu_bytes ?: NONE;
    if (job->attempt && job->state != JOB_PENDING)
        fill_attempt(view, job->attempt, context);
    else
        fill_asked(view, &request, &defaults, context->cluster);
    if (job->attempt && job->state == JOB_PENDING && job->held)
        fill_cause_of_hold(view, job);
    if (job_state_is_final(job->state) && job->state != JOB_COMPLETED && WANTS(context, cause))
        view->cause = xstrdup(failure_cause(job).text);
    view->ran_s =
        job->ran_ms / 1000 + (job_state_holds_resources(job->state) ? view->elapsed_s : 0);
    view->sleep = sleep_view_of(job, context->privileged);
    fill_program(view, job, context);
    view->workflow =
        (job->updated ? submission_request(submission).workflow : request.workflow) ?: NONE;
    if (job->workflow)
        fill_workflow(view, job, context->now_ms);
}

void ended_tasks_cleanup(struct ended_tasks *tasks)
{
    ranges_cleanup(&tasks->all);
    ranges_cleanup(&tasks->completed);
    ranges_cleanup(&tasks->unsuccessful);
}

void summary_merge(struct summary *summary, const struct summary *more)
{
    for (enum job_state state = 0; state < JOB_STATE_COUNT; state++)
        summary->counts[state] += more->counts[state];
    summary->exit_code = MAX(summary->exit_code, more->exit_code);
    summary->ended_ms = MAX(summary->ended_ms, more->ended_ms);
    if (more->started_ms != NONE &&
        (summary->started_ms == NONE || more->started_ms < summary->started_ms))
        summary->started_ms = more->started_ms;
}

void summary_add(struct summary *summary, const struct job *job, int64_t tasks)
{
    struct summary one = SUMMARY_EMPTY;
    one.counts[job->state] = tasks;
    one.ended_ms = job->ended_ms ?: NONE;
    if (job->attempt && job->state != JOB_PENDING) {
        one.exit_code = job->attempt->exit_code;
        one.started_ms = job->attempt->started_ms;
    }
    if (job->workflow && job->state != JOB_CANCELLED)
        one.exit_code = job_workflow_progress(job).exit_code;
    summary_merge(summary, &one);
}

enum job_state summary_state(const struct summary *summary)
{
    static const enum job_state precedence[] = {
        JOB_RUNNING, JOB_STOPPING, JOB_YIELDING, JOB_LOST,
        JOB_PENDING, JOB_FAILED,   JOB_TIMEOUT,  JOB_CANCELLED,
    };
    for (size_t i = 0; i < COUNT_OF(precedence); i++)
        if (summary->counts[precedence[i]])
            return precedence[i];
    return JOB_COMPLETED;
}

void job_view_summarise(struct job_view *view, const struct submission *submission,
                        const struct ranges *indices, const struct summary *summary, int64_t now_ms)
{
    enum job_state state = summary_state(summary);
    bool ended = job_state_is_final(state);
    AUTO(buf) struct buf text = { 0 };
    json_open(&text, NULL, '{');
    view->tasks = 0;
    for (enum job_state each = JOB_PENDING; each < JOB_STATE_COUNT; each++) {
        view->tasks += summary->counts[each];
        if (summary->counts[each])
            json_put_int(&text, job_state_name(each), summary->counts[each]);
    }
    json_close(&text, '}');
    view->counts = buf_take(&text);

    ranges_cleanup(&view->indices);
    view->indices = ranges_copy(indices->count ? indices : &submission->indices);
    ref_format(&text, submission->id, indices);
    str_set(&view->ref, buf_text(&text));
    str_set(&view->state, job_state_name(state));
    view->id = submission->id;
    view->index = view->signal = view->cpu_ms = view->peak_memory_bytes = NONE;
    view->gpu_percent = view->results_bytes = NONE;
    view->system_cpu_ms = view->peak_gpu_memory_bytes = NONE;
    view->exit_code = ended ? summary->exit_code : NONE;
    view->started_ms = summary->started_ms;
    view->ended_ms = ended ? summary->ended_ms : NONE;
    int64_t until_ms = ended ? summary->ended_ms : now_ms;
    view->elapsed_s = view->started_ms == NONE ? 0 : MAX(until_ms - view->started_ms, 0) / 1000;
    view->awake_s = view->elapsed_s;
    view->slept_s = 0;

    /* These differ from task to task. */
    allocation_cleanup(&view->shares);
    str_set(&view->nodes, NULL);
    str_set(&view->item, NULL);
    str_set(&view->sleep, NULL);
    str_set(&view->cause, NULL);
    str_set(&view->output, NULL);
    str_set(&view->error, NULL);
}
