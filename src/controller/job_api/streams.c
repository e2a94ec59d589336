/* What comes from a job's node: its log, its streams, a shell in it, and what it has used. */
#include "base/file.h"
#include "base/wording/jobs.h"
#include "controller/features/input_taps.h"
#include "controller/features/wake_waits.h"
#include "controller/http/errand.h"
#include "controller/job_api/job_api.h"
#include "controller/jobs/job_files.h"
#include "model/launch.h"
#include "model/transfer/names.h"
#include "net/link.h"

struct log_query {
    bool errors, follow, download;
    int64_t offset, tail, length;
};

#define RECORD struct log_query
static const struct member log_members[] = {
    { MEMBER("stderr", FLAG, errors), "The file for standard error, in place of standard output" },
    { MEMBER("follow", FLAG, follow), "Wait for the job to start, and go on until it ends" },
    { MEMBER("offset", INT, offset), "Skip this many bytes" },
    { MEMBER("tail", INT, tail), "Skip all but this many of the bytes that it has now" },
    { MEMBER("length", INT, length), "The most bytes to give; all if absent" },
    { MEMBER("download", FLAG, download), "Have a browser save it as a file" },
    { 0 },
};
static const struct record_type log_type = { sizeof(RECORD), log_members };
#undef RECORD

struct shell_query {
    char *command, *terminal;
};

#define RECORD struct shell_query
static const struct member shell_members[] = {
    { MEMBER("command", TEXT, command), "A line for the user's shell to run", .max = 8 * KIB },
    { MEMBER("terminal", TEXT, terminal), "Give it a terminal, of this type", .max = 64 },
    { 0 },
};
static const struct record_type shell_type = { sizeof(RECORD), shell_members };

/* Gives the errand to the job's first node, with the attempt's name added to its message. */
static int ask_node(struct call *call, const struct job *job, struct errand errand,
                    struct error *err)
{
    const char *name = job->attempt->shares.items[0].node;
    errand.node = cluster_node(call->ctl->cluster, name);
    if (!errand.node || !errand.node->connected)
        return fail_as(err, job_node_down, .node = name);
    json_put_text(errand.message, "name", attempt_name(job->id, job->attempt->number).text);
    return errand_start(call, &errand, err);
}

/* Whether the file was in the job's scratch folder. If so, it is gone once the job has ended, and a
 * file of that name on the node is someone else's. */
static bool was_in_scratch(const struct controller *ctl, const struct job *job, const char *path)
{
    const struct node *node = cluster_node(ctl->cluster, job->attempt->shares.items[0].node);
    return (node && node_has_no_accounts(node)) ||
           (submission_program(job->submission).bundle && *path != '/');
}

/* The name that an output file has on the node, for a job whose files are transferred. */
static const char *name_on_node(const struct job *job, const char *path)
{
    AUTO(free) char *output = job_output_path(job);
    if (str_equal(path, "/dev/null"))
        return path;
    return str_equal(path, output) ? OUTPUT_NAME : ERROR_NAME;
}

/* Reads a log that a transfer has already delivered. That node has no attempt of the job, so the
 * message names attempt 0. */
static int ask_submit_node(struct call *call, const struct job *job, struct errand errand,
                           const char *path, struct error *err)
{
    const struct program program = job_program(job);
    TRY(job_files_find_node(call->ctl, job, &errand.node, err));
    AUTO(free) char *whole =
        path_join(program.folder, transfer_stream_path(&program.transfer, path));
    json_put_text(errand.message, "name", attempt_name(job->id, 0).text);
    json_put_text(errand.message, "path", whole);
    return errand_start(call, &errand, err);
}

/* For a log that tasks share, says which parts of it are this task's. */
static void put_log_parts(struct buf *message, const struct job *job, const char *path)
{
    const struct program program = job_program(job);
    AUTO(free) char *output = job_output_path(job);
    bool is_error = !str_equal(path, output);
    if (!log_is_in_parts(&program, is_error))
        return;
    AUTO(vec) log_part_list parts = { 0 };
    VEC_EACH(part, &job->log_parts)
        if (part->is_error == is_error)
            VEC_PUSH(&parts, *part);
    json_open(message, "shared", '{');
    json_put_int(message, "attempt", job->attempt->number);
    json_put_bool(message, "is_error", is_error);
    json_put_bool(message, "is_running", job_state_holds_resources(job->state));
    record_put_members(message, &log_part_list_type, &parts);
    json_close(message, '}');
}

static int open_log(struct call *call, const struct finding *finding, struct error *err)
{
    const struct log_query *query = call->query;
    const struct job *job = finding->job;
    TRY(finding_check_own_task(call, finding, err));
    AUTO(free) char *path = query->errors ? job_error_path(job) : job_output_path(job);
    if (!path)
        return fail_as(err, output_went_to_terminal, .job = call->argument);

    if (outcome_is_unlaunched(job->attempt->outcome))
        return fail_as(err, job_not_launched, .job = call->argument,
                       .detail = job->attempt->message);
    bool running = job_state_holds_resources(job->state),
         transfers = transfer_is_needed(call->ctl, job);
    if (!running &&
        (transfers ? job->attempt->log_in_results : was_in_scratch(call->ctl, job, path)))
        return job->attempt->results_bytes == NONE
                   ? fail_as(err, output_not_sent_back, .job = call->argument)
                   : fail_as(err, output_in_results, .job = call->argument);
    AUTO(buf) struct buf message = { 0 };
    link_begin(&message, "log");
    json_put_text(&message, "user", job->submission->user);
    json_put_int(&message, "offset", query->offset);
    json_put_int(&message, "tail", query->tail);
    json_put_int(&message, "length", query->length);
    json_put_bool(&message, "with_size", true);
    struct errand errand = { .message = &message,
                             .download = query->download ? path_name(path) : NULL };
    if (transfers && !running)
        return ask_submit_node(call, job, errand, path, err);
    json_put_text(&message, "path", transfers ? name_on_node(job, path) : path);
    json_put_bool(&message, "with_earlier", transfers);
    json_put_bool(&message, "in_scratch", transfers || was_in_scratch(call->ctl, job, path));
    json_put_bool(&message, "follow", query->follow);
    if (!was_in_scratch(call->ctl, job, path))
        put_log_parts(&message, job, path);
    return ask_node(call, job, errand, err);
}

static int open_whole_log(struct call *call, const struct finding *finding, struct error *err)
{
    return call_recall_merged(call, finding, open_log, err);
}

static int get_logs(struct call *call, struct error *err)
{
    bool follow = ((struct log_query *)call->query)->follow;
    return call_await_job(call, follow ? UNTIL_STARTED : UNTIL_NOW, open_whole_log, err);
}

static int connect_to_job(struct call *call, const struct job *job, struct buf *message,
                          enum input_framing framing, struct error *err)
{
    input_tap_prepare(call, job, framing);
    return ask_node(call, job, (struct errand){ .message = message, .take = input_tap_splice },
                    err);
}

static int open_attachment(struct call *call, const struct finding *finding, struct error *err)
{
    const struct job *job = finding->job;
    TRY(finding_check_own_task(call, finding, err));
    if (!caller_owns(&call->caller, job->submission))
        return fail_as(err, attach_by_other_user);
    if (!submission_program(job->submission).attach || !job_state_holds_resources(job->state))
        return fail_as(err, job_not_attachable, .job = call->argument);
    AUTO(buf) struct buf message = { 0 };
    link_begin(&message, "attach");
    return connect_to_job(call, job, &message, INPUT_IN_CHANNEL, err);
}

static int get_attach(struct call *call, struct error *err)
{
    return call_await_job(call, UNTIL_STARTED, open_attachment, err);
}

static int check_may_enter(struct call *call, const struct finding *finding, struct error *err)
{
    const struct job *job = finding->job;
    TRY(finding_check_own_task(call, finding, err));
    if (!caller_owns(&call->caller, job->submission))
        return fail_as(err, shell_by_other_user);
    if (!job_state_holds_resources(job->state))
        return fail_as(err, job_not_running, .job = call->argument);
    return 0;
}

static int open_shell(struct call *call, const struct finding *finding, struct error *err)
{
    TRY(check_may_enter(call, finding, err));
    int rc = call_wake_first(call, finding->job, err);
    if (rc)
        return MIN(rc, 0);
    AUTO(buf) struct buf message = { 0 };
    link_begin(&message, "shell");
    record_put_members(&message, &shell_type, call->query);
    return connect_to_job(call, finding->job, &message, INPUT_IN_CHANNEL, err);
}

static int get_shell(struct call *call, struct error *err)
{
    return call_await_job(call, UNTIL_NOW, open_shell, err);
}

static int open_ssh(struct call *call, const struct finding *finding, struct error *err)
{
    TRY(check_may_enter(call, finding, err));
    int rc = call_wake_first(call, finding->job, err);
    if (rc)
        return MIN(rc, 0);
    AUTO(buf) struct buf message = { 0 };
    link_begin(&message, "ssh");
    return connect_to_job(call, finding->job, &message, INPUT_ENCRYPTED, err);
}

static int get_ssh(struct call *call, struct error *err)
{
    return call_await_job(call, UNTIL_NOW, open_ssh, err);
}

int job_read_use(const struct job *job, struct result *use, struct error *err)
{
    if (!job->attempt)
        return 0;
    AUTO(buf) struct buf text = { 0 };
    record_put(&text, NULL, &attempt_type, job->attempt);
    return record_parse(&use_type, use, text.data, err);
}

/* A running job's figures stay on its node until someone asks. */
static int reply_with_use(struct call *call, const struct finding *finding, struct error *err)
{
    const struct job *job = finding->job;
    AUTO(result) struct result use = result_bare(NULL, NULL);
    AUTO(buf) struct buf text = { 0 };
    if (ref_is_plural(finding->ref, job->submission))
        return fail_as(err, use_needs_one_task);
    if (job_state_holds_resources(job->state)) {
        link_begin(&text, "use");
        return ask_node(call, job, (struct errand){ .message = &text }, err);
    }
    TRY(job_read_use(job, &use, err));
    record_put_chosen(&call->reply, NULL, &use_type, &use, RECORD_ALL);
    return call_reply(call);
}

static int get_use(struct call *call, struct error *err)
{
    return call_await_job(call, UNTIL_NOW, reply_with_use, err);
}

const struct route stream_routes[] = {
    { "GET", "/api/v1/jobs/{job}/logs", FOR_USERS, get_logs,
      "The bytes of a job's output file. The header Berth-Log-Size has its whole size",
      .query = &log_type, .reaches_files = true },
    { "GET", "/api/v1/jobs/{job}/attach", FOR_USERS, get_attach,
      "Upgrade to the input and output of a job that was submitted with `attach`",
      .reaches_files = true },
    { "GET", "/api/v1/jobs/{job}/shell", FOR_USERS, get_shell,
      "Upgrade to a new shell inside a running job", .query = &shell_type, .reaches_files = true },
    { "GET", "/api/v1/jobs/{job}/ssh", FOR_USERS, get_ssh,
      "Upgrade to a connection with an SSH server inside a running job", .reaches_files = true },
    { "GET", "/api/v1/jobs/{job}/use", FOR_USERS, get_use,
      "What a job has used, in all and over time", .reply = &use_type },

    { 0 },
};
