/* Starting steps, listing them, and reaching those that run. */
#include <inttypes.h>
#include <utlist.h>

#include "base/file.h"
#include "base/wording/jobs.h"
#include "controller/admission/node_trust.h"
#include "controller/features/input_taps.h"
#include "controller/features/wake_waits.h"
#include "controller/http/errand.h"
#include "controller/job_api/job_api.h"
#include "controller/jobs/jobs.h"
#include "controller/jobs/steps.h"
#include "controller/nodes/node_link.h"
#include "model/program_name.h"
#include "net/link.h"
#include "net/tls.h"
#include "store/read.h"

enum { MOST_JOBS_LISTED = 1000, MOST_STEPS_LISTED = 10000 };

struct starting {
    struct step_wait wait; /* must be the first member */
    struct call *call;
    struct attempt_parts *parts; /* set while `wait` is on its list */
    struct step_request request;
    json_t *launch;
};

static void release_starting(void *state)
{
    struct starting *starting = state;
    if (starting->parts)
        DL_DELETE(starting->parts->waits, &starting->wait);
    step_request_cleanup(&starting->request);
    json_decref(starting->launch);
}

static int try_start(struct starting *starting, struct attempt_parts *parts, struct error *err)
{
    struct call *call = starting->call;
    const char *given = env_get(&call->request->headers, "idempotency-key");
    struct label hash = tls_hash(given ?: "", strlen(given ?: ""));
    const char *key = given ? hash.text : NULL;
    const struct running_step *running = step_find_by_key(parts, key);
    if (!running)
        TRY(step_start(parts, &starting->request, starting->launch, key, &running, err));
    if (starting->parts)
        DL_DELETE(parts->waits, &starting->wait);
    starting->parts = NULL;
    call->request->abandoned = NULL;
    record_put_chosen(&call->reply, NULL, &step_type, &running->step, RECORD_ALL);
    return call_reply_after_commit(call);
}

static void on_woken(struct step_wait *wait, struct attempt_parts *parts)
{
    struct starting *starting = (struct starting *)wait;
    struct error err;
    starting->parts = parts;
    if (!parts)
        return call_fail(starting->call, fail_as(&err, job_ended_before_step), &err);
    int rc = try_start(starting, parts, &err);
    if (rc < 0 && rc != -EAGAIN)
        call_fail(starting->call, rc, &err);
}

static int start_in(struct call *call, const struct finding *finding, struct error *err)
{
    struct starting *starting = call->state;
    TRY(finding_check_own_task(call, finding, err));
    if (!caller_owns(&call->caller, finding->job->submission))
        return fail_as(err, step_by_other_user);
    struct job *job = jobs_find_running(call->ctl, finding->job->id);
    if (!job)
        return fail_as(err, job_not_running, .job = call->argument);
    int rc = call_wake_first(call, job, err);
    if (rc)
        return MIN(rc, 0);
    struct attempt_parts *parts = attempt_parts_of(call->ctl, job);
    rc = try_start(starting, parts, err);
    if (rc != -EAGAIN)
        return rc;
    starting->parts = parts;
    DL_APPEND(parts->waits, &starting->wait);
    call_end_if_abandoned(call);
    return 0;
}

static int check_program(const json_t *body, struct step_request *request, struct error *err)
{
    AUTO(program) struct program program = { 0 };
    AUTO(payload) struct payload payload = { 0 };
    TRY(record_read(&program_type, &program, body, err));
    TRY(record_read(&payload_type, &payload, body, err));
    TRY(program_check(&program, &payload, err));
    if (payload.script || program.idle || program.app || program.bundle || program.image_file)
        return fail_as(err, step_needs_command);
    if (!request->name)
        request->name = program_name(program.command.items[0], program.use_shell);
    return 0;
}

static int post_step(struct call *call, struct error *err)
{
    struct starting *starting = call_keep(call, sizeof *starting, release_starting);
    *starting = (struct starting){ { on_woken }, call, .launch = json_incref(call->json) };
    step_request_cleanup(&starting->request);
    TRY(record_read(&step_request_type, &starting->request, call->json, err));
    TRY(check_program(call->json, &starting->request, err));
    return call_await_job(call, UNTIL_NOW, start_in, err);
}

struct list_query {
    struct strv jobs;
    int64_t from;
};

#define RECORD struct list_query
static const struct member list_members[] = {
    { MEMBER("job", TEXTS, jobs), "The own ids of up to 1000 tasks" },
    { MEMBER("from", INT, from),
      "The first step of the first of them to give. A reply stops at 10000 steps" },
    { 0 },
};
static const struct record_type list_type = { sizeof(RECORD), list_members };
#undef RECORD

/* The reply is written on the reading thread too, since a full one takes longer than a turn may. */
static int read_listed(struct db *db, void *context, struct error *err)
{
    struct call *call = context;
    const struct list_query *query = call->query;
    AUTO(strv) struct strv jsons = { 0 };
    VEC_EACH(text, &query->jobs) {
        int64_t id;
        TRY(parse_int(*text, 1, INT64_MAX, &id, err));
        TRY(read_steps(db, id, text == query->jobs.items ? query->from : 0,
                       MOST_STEPS_LISTED - (int64_t)jsons.count, &jsons, err));
    }
    call_open_list(call);
    VEC_EACH(json, &jsons) {
        AUTO(step) struct step step = { 0 };
        step_cleanup(&step);
        /* A damaged record is left out, so that the others can still be listed. */
        if (record_parse(&step_type, &step, *json, &(struct error){ 0 }) == 0)
            record_put_chosen(&call->reply, NULL, &step_type, &step, RECORD_ALL);
    }
    call_close_list(call);
    return 0;
}

static void on_listed(void *call, int rc, const struct error *err)
{
    if (rc < 0)
        return call_fail(call, rc, err);
    call_reply(call);
}

static void start_listing(void *call)
{
    store_read(((struct call *)call)->ctl->store, read_listed, on_listed, call);
}

static int get_steps(struct call *call, struct error *err)
{
    if (((struct list_query *)call->query)->jobs.count > MOST_JOBS_LISTED)
        return fail_as(err, too_many_jobs_named, .most = MOST_JOBS_LISTED);
    controller_after_commit(call->ctl, start_listing, call);
    return 0;
}

/* The path names it as "12.0": its task's own id, and its number. */
static int find_running(struct call *call, const struct job **job, const struct running_step **ret,
                        struct error *err)
{
    int64_t id, number;
    if (!attempt_name_parse(call->argument, &id, &number))
        return fail_as(err, not_a_step_id, .value = call->argument);
    *job = jobs_find_running(call->ctl, id);
    if (*job)
        TRY(call_check_own_job(call, (*job)->submission, format_label("%" PRId64, id).text, err));
    *ret = *job ? step_find((*job)->attempt_parts, number) : NULL;
    return *ret ? 0 : fail_as(err, no_such_step, .step = call->argument);
}

struct attach_query {
    char *node;
};

#define RECORD struct attach_query
static const struct member attach_members[] = {
    { MEMBER("node", NAME, node), "Which of its nodes" },
    { 0 },
};
static const struct record_type attach_type = { sizeof(RECORD), attach_members };

static int get_attach(struct call *call, struct error *err)
{
    const char *node = ((struct attach_query *)call->query)->node ?: "";
    const struct job *job;
    const struct running_step *running;
    TRY(find_running(call, &job, &running, err));
    if (!caller_owns(&call->caller, job->submission))
        return fail_as(err, attach_to_step_by_other_user);
    TRY(node_trust_check_job(call, job, err));
    struct label name = step_name(job->id, running->step.attempt, running->step.number);
    if (!step_find_on(call->ctl, node, name.text))
        return fail_as(err, step_not_on_node, .step = call->argument, .node = node);
    const struct node *linked = node_link_connected(call->ctl, node);
    if (!linked)
        return fail_as(err, step_node_down, .node = node);
    AUTO(buf) struct buf message = { 0 };
    link_begin(&message, "attach");
    json_put_text(&message, "name", name.text);
    input_tap_prepare(call, job, INPUT_IN_CHANNEL);
    return errand_start(call, &(struct errand){ linked, &message, .take = input_tap_splice }, err);
}

static int send_order(struct call *call, const struct order *order, struct error *err)
{
    const struct job *job;
    const struct running_step *running;
    TRY(find_running(call, &job, &running, err));
    step_order(job->attempt_parts, running, order);
    return reply_with_outcome(call, 1, NULL);
}

static int post_cancel(struct call *call, struct error *err)
{
    int64_t grace_s = controller_config(call->ctl)->kill_grace_s;
    return send_order(call, &(struct order){ .stop = true, .grace_s = grace_s }, err);
}

static int post_signal(struct call *call, struct error *err)
{
    int64_t signal = ((struct signalling *)call->body)->signal;
    if (!signal)
        return fail_as(err, signal_missing);
    return send_order(call, &(struct order){ .signal = signal }, err);
}

const struct route step_routes[] = {
    { "POST", "/api/v1/jobs/{job}/steps", FOR_USERS, post_step,
      "Start a step, as soon as the job's other steps leave room. Its processes start on each node "
      "when a client attaches there",
      .body = { &step_request_type, &program_type, &payload_type }, .reply = &step_type,
      .body_limit = 4 * MIB, .creates = true, .reaches_files = true },
    { "GET", "/api/v1/steps", FOR_USERS, get_steps, "The steps of some jobs", .query = &list_type,
      .reply = &step_type, .list = "steps" },
    { "GET", "/api/v1/steps/{step}/attach", FOR_USERS, get_attach,
      "Upgrade to the streams of a step's processes on one node", .query = &attach_type,
      .reaches_files = true },
    { "POST", "/api/v1/steps/{step}/cancel", FOR_USERS, post_cancel, "Stop a step, such as 12.0",
      .reply = &outcome_type },
    { "POST", "/api/v1/steps/{step}/signal", FOR_USERS, post_signal,
      "Send a signal to every process of a step", .body = { &signalling_type },
      .reply = &outcome_type },
    { 0 },
};
