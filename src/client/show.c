/* berth show, and berth why. */
#include <inttypes.h>
#include <stdio.h>

#include "base/system.h"
#include "base/text.h"
#include "cli/jobs.h"
#include "client/commands.h"
#include "client/workflow/workflow.h"
#include "model/sleep/view.h"

static void put_outcome(struct buf *out, const struct job_view *job)
{
    struct label took = format_duration_roughly(job->elapsed_s);
    switch (job_state_named(job->state)) {
    case JOB_PENDING:
        return buf_printf(out, "is pending: %s", reason_phrase(job) ?: "it waits its turn");
    case JOB_COMPLETED:
        return buf_printf(out, "completed in %s", took.text);
    case JOB_TIMEOUT:
        return buf_printf(out, "was stopped at its time limit");
    case JOB_CANCELLED:
        return buf_printf(out, "was cancelled%s%s", job->cancelled_by ? " by " : "",
                          job->cancelled_by ?: "");
    case JOB_LOST:
        return buf_printf(out, "is lost: its node is silent, and it may still be running");
    case JOB_FAILED:
        if (job->counts)
            return buf_printf(out, "failed after %s", took.text);
        if (str_equal(job->outcome, OUTCOME_OUT_OF_MEMORY))
            return buf_printf(out, "ran out of memory after %s", took.text);
        if (str_equal(job->outcome, OUTCOME_OUT_OF_DISK))
            return buf_printf(out, "ran out of scratch space after %s", took.text);
        if (job->signal != NONE)
            return buf_printf(out, "was killed by %s after %s", signal_name(job->signal).text,
                              took.text);
        if (job->exit_code > 0)
            return buf_printf(out, "failed with exit code %" PRId64 " after %s", job->exit_code,
                              took.text);
        return buf_puts(out, "failed");
    default:
        if (job->progress)
            return buf_printf(out, "is starting on %s: %s", job->nodes ?: "its node",
                              job->progress);
        return buf_printf(out, "is %s%s%s", job_state_for_people(job), job->nodes ? " on " : "",
                          job->nodes ?: "");
    }
}

static void add_row(struct table *table, const char *label, const char *text)
{
    if (!text || !*text)
        return;
    table_add_text(table, label, DIM);
    table_add_text(table, text, PLAIN);
}

/* Takes the text out of the buffer. */
static void add_built(struct table *table, const char *label, struct buf *text)
{
    add_row(table, label, text->data);
    buf_cleanup(text);
}

static void add_resources(struct table *table, const struct job_view *job)
{
    struct buf text = { 0 };
    if (job->node_count > 1)
        buf_printf(&text, "%" PRId64 " nodes, ", job->node_count);
    buf_printf(&text, "%" PRId64 " CPU%s", job->cpus, plural(job->cpus));
    if (job->gpus_milli)
        buf_printf(&text, ", %s GPU%s", format_gpus(job->gpus_milli, job->gpu_type).text,
                   job->gpus_milli == WHOLE_GPU ? "" : "s");
    if (job->memory_bytes > 0)
        buf_printf(&text, ", %s of memory%s", format_size(job->memory_bytes).text,
                   job->node_count > 1 ? " on each" : "");
    buf_puts(&text, job->tasks > 1 ? ", for each task" : "");
    add_built(table, "Resources", &text);
    VEC_EACH(share, &job->shares) {
        buf_separate(&text, ", ");
        buf_puts(&text, share->node);
        VEC_EACH(gpu, &share->gpus)
            buf_printf(&text, "%s%" PRId64, gpu == share->gpus.items ? " (GPU " : ",", gpu->index);
        buf_puts(&text, share->gpus.count ? ")" : "");
    }
    add_built(table, "Nodes", &text);
    add_row(table, "Time limit",
            job->time_limit_s == NONE ? "none" : format_duration(job->time_limit_s).text);
}

/* What it asked for that the other rows leave out. */
static void add_conditions(struct table *table, const struct job_view *job)
{
    AUTO(request) struct request request = { 0 };
    struct buf text = { 0 };
    struct error ignored; /* what cannot be read is left out, and the rest is still worth showing */
    record_parse(&request_type, &request, job->request ?: "{}", &ignored);
    const size_t most_shown = 10;
    const struct strv first = { request.after.items, MIN(request.after.count, most_shown) };
    strv_join(&text, &first, request.after_any ? " or " : ", ");
    if (first.count < request.after.count)
        buf_printf(&text, " %s %zu more, which --json lists",
                   request.after_any ? "or any of" : "and", request.after.count - first.count);
    add_built(table, "After", &text);
    strv_join(&text, &request.features, ", ");
    add_built(table, "Features", &text);
    strv_join(&text, &request.consumables, ", ");
    add_built(table, "Consumes", &text);
    if (request.gpu_memory_bytes)
        buf_printf(&text, "%s or more on each", format_size(request.gpu_memory_bytes).text);
    add_built(table, "GPU memory", &text);
    add_row(table, "Scratch space",
            request.disk_bytes ? format_size(request.disk_bytes).text : NULL);
    add_row(table, "Requires", request.require);
    add_row(table, "Platform", request.platform);
    add_row(table, "Submitted through", request.through);
    add_row(table, "Only on", request.required_nodes);
    add_row(table, "Not on", request.excluded_nodes);
    add_row(table, "Not before", format_moment(request.begin_ms ?: NONE).text);
    if (request.priority)
        buf_printf(&text, "raised by an admin, %s",
                   request.priority == TOP_PRIORITY
                       ? "to the top"
                       : format_label("by %" PRId64, request.priority).text);
    add_built(table, "Priority", &text);
    add_row(table, "Preemptible", request.preemptible ? "yes" : NULL);
    add_row(table, "If preempted",
            request.pause_on_preempt ? "it sleeps, and goes on later" : NULL);
    if (request.max_memory_bytes)
        buf_printf(&text, "grows to at most %s", format_size(request.max_memory_bytes).text);
    add_built(table, "Memory", &text);
    if (request.max_resumes && job->tasks == 1)
        buf_printf(&text, "%" PRId64 " of ", job->resumes);
    if (request.max_resumes)
        buf_printf(&text, "at most %" PRId64, request.max_resumes);
    add_built(table, "Resumes", &text);
}

static const char *describe_sleep_cause(const char *cause)
{
    if (str_equal(cause, SLEEP_WHEN_IDLE))
        return "because it was idle";
    if (str_equal(cause, SLEEP_FOR_TURN))
        return "to let another session have its turn";
    if (str_equal(cause, SLEEP_FOR_PREEMPTION))
        return "because it was preempted";
    return str_equal(cause, SLEEP_FOR_SUSPENSION) ? "by an admin" : "on request";
}

static void add_sleep(struct table *table, const struct job_view *job)
{
    AUTO(sleep_view) struct sleep_view sleep = sleep_view_read(job->sleep);
    struct buf text = { 0 };
    if (sleep.state)
        buf_puts(&text, describe_sleep_cause(sleep.cause));
    if (str_equal(sleep.state, SLEEP_ASLEEP))
        buf_printf(&text, ", at %s", format_moment(sleep.since_ms).text);
    if (sleep.state && sleep.saved_bytes)
        buf_printf(&text, ", with %s saved from its GPUs", format_size(sleep.saved_bytes).text);
    add_built(table, "Put to sleep", &text);
    add_row(table, sleep.state ? "Waits because" : "Sleep", sleep.why);
    add_row(table, "Wakes by", format_moment(sleep.wake_by_ms).text);
    add_row(table, "Warning", sleep.warning);
    add_row(table, "Slept for", job->slept_s ? format_duration_roughly(job->slept_s).text : NULL);
}

static void add_program(struct table *table, const struct job_view *job)
{
    struct buf text = { 0 };
    if (job->script_path)
        text_put_quoted(&text, job->script_path);
    VEC_EACH(word, &job->command) {
        buf_separate(&text, " ");
        text_put_quoted(&text, *word);
    }
    add_built(table, "Command", &text);
    add_row(table, "Item", job->item);
    add_row(table, "Folder", job->folder);
    add_row(table, "Image", job->image);
    strv_join(&text, &job->mounts, ", ");
    add_built(table, "Mounts", &text);
    add_row(table, "Output", job->output);
    add_row(table, "Errors", str_equal(job->error, job->output) ? NULL : job->error);
    add_row(table, "Comment", job->comment);
    if (job->results_bytes != NONE)
        buf_printf(&text, "%s, for `berth fetch %s`", format_size(job->results_bytes).text,
                   job->ref);
    add_built(table, "Results", &text);
}

static void add_counts(struct table *table, const struct job_view *job)
{
    AUTO(json) json_t *counts = json_loads(job->counts ?: "{}", 0, NULL);
    struct buf text = { 0 };
    const char *state;
    json_t *count;
    json_object_foreach(counts, state, count) {
        buf_separate(&text, ", ");
        buf_printf(&text, "%" PRId64 " %s", (int64_t)json_integer_value(count), state);
    }
    add_built(table, "Tasks", &text);
}

static int add_attempts(struct table *table, struct api *api, const struct job_view *job,
                        struct error *err)
{
    if (job->counts || job->attempts < (str_equal(job->state, "pending") ? 1 : 2))
        return 0;
    AUTO(free) char *path = api_path("jobs", job->ref, "attempts");
    AUTO(json) json_t *reply = NULL;
    TRY(api_get(api, path, &reply, err));
    JSON_EACH(json, json_object_get(reply, "attempts")) {
        AUTO(attempt) struct attempt *attempt = attempt_new();
        TRY(record_read(&attempt_type, attempt, json, err));
        struct buf text = { 0 };
        buf_printf(&text, "%s on ", format_moment(attempt->started_ms).text);
        allocation_put_nodes(&text, &attempt->shares);
        buf_printf(&text, ": %s", attempt->message ?: attempt->outcome);
        if (!attempt->message && attempt->exit_code != NONE)
            buf_printf(&text, " with code %" PRId64, attempt->exit_code);
        add_built(table, format_label("Attempt %" PRId64, attempt->number).text, &text);
    }
    return 0;
}

/* A running job's figures are on its node, and the rest is worth showing even if that is away. */
static void add_use(struct table *table, struct api *api, const struct job_view *job)
{
    AUTO(free) char *path = api_path("jobs", job->ref, "use");
    AUTO(json) json_t *reply = NULL;
    AUTO(result) struct result use = result_bare(NULL, NULL);
    struct error err;
    if (job->nodes && api_get(api, path, &reply, &err) == 0 &&
        record_read(&use_type, &use, reply, &err) == 0)
        efficiency_add(table, job, &use);
}

/* NULL if the first line has said it, or the table of an array's failures will. */
static const char *cause_of(const struct job_view *job)
{
    if (job->counts)
        return job->held ? job->message : NULL;
    return str_equal(job->state, "timeout") && !job->resumes ? NULL : job->message;
}

static int print_job(struct api *api, const struct job_view *job, struct error *err)
{
    AUTO(table) struct table table = { 0 };
    AUTO(buf) struct buf outcome = { 0 };
    put_outcome(&outcome, job);
    add_row(&table, job->ended_ms == NONE && !job->outcome && job->nodes ? "Warning" : "Cause",
            cause_of(job));
    add_sleep(&table, job);
    add_counts(&table, job);
    add_row(&table, "User", job->user);
    add_row(&table, "Workflow",
            job->workflow == NONE ? NULL : format_label("%" PRId64, job->workflow).text);
    add_row(&table, "Account", job->account);
    add_row(&table, "Service level", job->qos);
    add_row(&table, "Queue", job->queue);
    add_resources(&table, job);
    add_conditions(&table, job);
    add_row(&table, "Submitted", format_moment(job->submitted_ms).text);
    add_row(&table, "Started", format_moment(job->started_ms).text);
    add_row(&table, "Ended", format_moment(job->ended_ms).text);
    TRY(add_attempts(&table, api, job, err));
    add_program(&table, job);
    add_use(&table, api, job);
    cli_say("Job %s (%s) %s.", job->ref, job->name, outcome.data);
    putchar('\n');
    table_print(&table);
    if (job->counts)
        TRY(print_failures(api, job, err));
    if (str_equal(job->state, "pending") && !job->held)
        cli_say("`berth why %s` says when it will start, and what would start it now.", job->ref);
    return 0;
}

static int run_show(const struct cli_args *args, struct error *err)
{
    AUTO(api) struct api api = API_CLOSED;
    TRY(api_discover(&api, err));
    VEC_EACH(word, &args->words) {
        AUTO(job_view) struct job_view job = { 0 };
        AUTO(json) json_t *json = NULL;
        TRY(job_fetch(&api, *word, NULL, &job, &json, err));
        if (cli_flag(args, "json")) {
            print_json(json);
            continue;
        }
        fputs(word == args->words.items ? "" : "\n", stdout);
        TRY(job.stages ? workflow_print(&api, &job, false, err) : print_job(&api, &job, err));
    }
    return 0;
}

const struct command show_command = {
    .name = "show",
    .summary = "Show a job, a task or an array",
    .usage = "JOB...",
    .examples =
        "berth show 12\nberth show 12_3          the task with index 3\nberth show 12 --json",
    .options = { json_options },
    .min_words = 1,
    .max_words = CLI_ANY,
    .run = run_show,
};

static int run_why(const struct cli_args *args, struct error *err)
{
    AUTO(free) char *path = api_path("jobs", args->words.items[0], "why");
    AUTO(json) json_t *why = NULL;
    TRY(call_api(&(struct api_call){ "GET", path }, &why, err));
    if (cli_flag(args, "json"))
        print_json(why);
    else
        print_why(why, args->words.items[0]);
    return 0;
}

const struct command why_command = {
    .name = "why",
    .summary = "Say why a job waits, until when, and what would start it now",
    .usage = "JOB",
    .examples = "berth why 12",
    .options = { json_options },
    .min_words = 1,
    .max_words = 1,
    .run = run_why,
};
