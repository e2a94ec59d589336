#include "model/session.h"

#include <inttypes.h>

#include "base/system.h"
#include "base/wording/endings.h"
#include "model/launch.h"
#include "model/sleep/view.h"

#define RECORD struct choices
static const struct member choices_members[] = {
    { MEMBER("app", NAME, app), "The app; the first that is offered if absent" },
    { MEMBER("environment", NAME, environment), "Where it runs; likewise" },
    { MEMBER("cpus", INT, cpus), "CPUs; 1 if absent", .min = 1 },
    { MEMBER("memory_bytes", SIZE, memory_bytes), "Memory; the CPUs' share if absent", .min = MIB },
    { MEMBER("gpus", MILLI, gpus_milli), "GPUs; a fraction shares one" },
    { MEMBER("gpu_type", SITE_NAME, gpu_type), "Their type; any if absent" },
    { MEMBER("gpu_memory_bytes", SIZE, gpu_memory_bytes), "The least memory that each of them has",
      .min = MIB, .max = TIB },
    { MEMBER("time_limit_s", DURATION, time_limit_s), "How long; up to four hours if absent",
      .min = 1 },
    { MEMBER("account", SITE_NAME, account), "The account that its use counts against" },
    { MEMBER("qos", SITE_NAME, qos), "Its service level" },
    { MEMBER("folder", TEXT, folder), "Where its app starts, as a path from home", .max = 4 * KIB },
    { MEMBER("path", TEXT, path), "The PATH on which its app is looked for first", .max = 8 * KIB },
    { MEMBER("fields", OBJECT, fields), "Values for its app's own fields, by their names" },
    { 0 },
};
const struct record_type choices_type = { sizeof(RECORD), choices_members };
#undef RECORD

#define RECORD struct session
#define NULLABLE .nullable = true
static const struct member members[] = {
    { MEMBER("id", INT, id), "The id of its job" },
    { MEMBER("user", TEXT, user), "Its owner", .always = true },
    { MEMBER("name", TEXT, name), "Its job's name, which is at first the app's title",
      .always = true },
    { MEMBER("app", TEXT, app), "Its app", .always = true },
    { MEMBER("environment", TEXT, environment), "Its environment, if the cluster has any" },
    { MEMBER("environment_title", TEXT, environment_title), "What to call that environment" },
    { MEMBER("listens", TEXT, listens), "Where its app is reached: socket, port or terminal" },
    { MEMBER("state", TEXT, state), "Its state", .always = true,
      .values = ONE_OF(SESSION_QUEUED, SESSION_STARTING, SESSION_READY, SESSION_LOST, "stopping",
                       "ended", SESSION_FAILED) },
    { MEMBER("sleep", OBJECT, sleep), "As in its job. A session that sleeps is still `ready`",
      .holds = (const struct record_type *[]){ &sleep_view_type, NULL } },
    { MEMBER("message", TEXT, message), "How it ended" },
    { MEMBER("warning", TEXT, warning), "Why it may be ended before its time" },
    { MEMBER("progress", TEXT, progress), "While its image is pulled, how far that is" },
    { MEMBER("url", TEXT, url), "Where a browser opens it, while it is ready" },
    { MEMBER("node", TEXT, node), "Where it runs or ran" },
    { MEMBER("cpus", INT, cpus), "CPUs held or asked for" },
    { MEMBER("memory_bytes", SIZE, memory_bytes), "Its memory, if known", NULLABLE },
    { MEMBER("gpus", MILLI, gpus_milli), "GPUs held or asked for" },
    { MEMBER("gpu_type", TEXT, gpu_type), "Their type" },
    { MEMBER("gpu_percent", INT, gpu_percent), "How busy they are now", NULLABLE },
    { MEMBER("time_limit_s", DURATION, time_limit_s), "How long it may run", NULLABLE },
    { MEMBER("created_ms", INT, created_ms), "When it was asked for" },
    { MEMBER("started_ms", INT, started_ms), "When its job started", NULLABLE },
    { MEMBER("ready_ms", INT, ready_ms), "When its app first answered", NULLABLE },
    { MEMBER("ends_ms", INT, ends_ms), "When it reaches its limit, while it runs", NULLABLE },
    { MEMBER("ended_ms", INT, ended_ms), "When it ended", NULLABLE },
    { MEMBER("log", TEXT, log), "Its log, as a path from its owner's home" },
    { MEMBER("choices", OBJECT, choices), "The body that starts another like it", .always = true,
      .holds = (const struct record_type *[]){ &choices_type, NULL } },
    { 0 },
};
const struct record_type session_type = { sizeof(RECORD), members };

void session_cleanup(struct session *session)
{
    record_clear(&session_type, session);
}

static char *recall_fields(const struct strv *variables)
{
    AUTO(buf) struct buf json = { 0 };
    json_open(&json, NULL, '{');
    size_t empty_length = json.length;
    VEC_EACH(variable, variables) {
        const char *entry = str_after(*variable, APP_FIELD_PREFIX);
        if (!entry || !strchr(entry, '='))
            continue;
        AUTO(free) char *name = xstrndup(entry, strcspn(entry, "="));
        if (str_is_name(name))
            json_put_text(&json, str_lower(name), strchr(entry, '=') + 1);
    }
    if (json.length == empty_length)
        return NULL;
    json_close(&json, '}');
    return buf_take(&json);
}

static void remember_choices(struct session *session, const struct job *job)
{
    const struct program program = submission_program(job->submission);
    const struct request request = submission_request(job->submission);
    AUTO(free) char *fields = recall_fields(&program.variables);
    struct choices choices = { .app = program.app,
                               .account = request.account,
                               .qos = request.qos,
                               .environment = program.app_environment,
                               .cpus = request.cpus,
                               .memory_bytes = request.memory_bytes,
                               .gpus_milli = request.gpus_milli,
                               .gpu_type = request.gpu_type,
                               .gpu_memory_bytes = request.gpu_memory_bytes,
                               .time_limit_s = request.time_limit_s,
                               .folder = program.app_folder,
                               .path = program.app_path,
                               .fields = fields };
    AUTO(buf) struct buf json = { 0 };
    record_put(&json, NULL, &choices_type, &choices);
    session->choices = buf_take(&json);
}

/* A shell ends with the status of whatever its user last typed, which is no failure of its own. */
static bool has_failed(const struct session *session, const struct job *job)
{
    const struct attempt *attempt = job->attempt;
    if (job->state == JOB_CANCELLED || job->state == JOB_TIMEOUT ||
        (attempt && str_equal(attempt->outcome, OUTCOME_IDLE)))
        return false;
    if (!attempt || !str_equal(attempt->outcome, OUTCOME_EXITED))
        return true;
    return !attempt->ready_ms ||
           (attempt->exit_code && !str_equal(session->listens, APP_ON_TERMINAL));
}

static char *describe_end(const struct session *session, const struct job *job)
{
    const struct attempt *attempt = job->attempt;
    if (job->cancelled_by && str_equal(job->cancelled_by, session->user))
        return xstrdup(words_of(ended_stopped));
    if (job->cancelled_by)
        return xstrdup(phrase_of(ended_stopped_by, .user = job->cancelled_by).text);
    if (job->message || !attempt)
        return xstrdup(job->message);
    if (attempt->message)
        return xstrdup(attempt->message);
    if (!has_failed(session, job))
        return xstrdup(words_of(ended_closed));
    if (attempt->signal > 0) {
        const struct label name = signal_name(attempt->signal);
        return xstrdup(attempt->ready_ms
                           ? phrase_of(ended_by_signal, .signal = name.text).text
                           : phrase_of(ended_early_by_signal, .signal = name.text).text);
    }
    return xstrdup(attempt->ready_ms
                       ? phrase_of(ended_with_status, .status = attempt->exit_code).text
                       : phrase_of(ended_early_with_status, .status = attempt->exit_code).text);
}

static const char *state_of(const struct session *session, const struct job *job)
{
    switch (job->state) {
    case JOB_PENDING:
        return SESSION_QUEUED;
    case JOB_RUNNING:
        return job->attempt->ready_ms ? SESSION_READY : SESSION_STARTING;
    case JOB_LOST:
        return SESSION_LOST;
    case JOB_STOPPING:
    case JOB_YIELDING:
        return "stopping";
    default:
        return has_failed(session, job) ? SESSION_FAILED : "ended";
    }
}

static void follow_attempt(struct session *session, const struct job *job)
{
    const struct attempt *attempt = job->attempt;
    const struct share *share = attempt->shares.items;
    session->node = xstrdup(share->node);
    session->cpus = allocation_cpus(&attempt->shares);
    session->memory_bytes = share->memory_bytes;
    session->gpus_milli = allocation_gpus_milli(&attempt->shares);
    str_set(&session->gpu_type, share->gpus.count ? share->gpus.items[0].type : NULL);
    session->time_limit_s = attempt->time_limit_s;
    session->started_ms = attempt->started_ms;
    session->ready_ms = attempt->ready_ms ?: NONE;
    if (!job_state_is_final(job->state) && attempt->time_limit_s != NONE)
        session->ends_ms =
            attempt->started_ms + attempt->time_limit_s * 1000 + attempt_uncounted_ms(attempt, 0);
    session->sleep = sleep_view_of(job, true);
    session->log = job_output_path(job);
}

void session_follow(struct session *session, const struct job *job)
{
    const struct program program = submission_program(job->submission);
    const struct request request = job_request(job);
    session_cleanup(session);
    session->id = job->id;
    session->user = xstrdup(job->submission->user);
    session->name = xstrdup(request.name);
    session->app = xstrdup(program.app);
    session->environment = xstrdup(program.app_environment);
    session->listens = xstrdup(program.app_listens);
    session->state = xstrdup(state_of(session, job));
    session->created_ms = job->submission->submitted_ms;
    session->cpus = request_min_cpus(&request);
    session->memory_bytes = request.memory_bytes ?: NONE;
    session->gpus_milli = request_min_gpus_milli(&request);
    session->gpu_type = xstrdup(request.gpu_type);
    session->time_limit_s = request.time_limit_s ?: NONE;
    remember_choices(session, job);
    if (job->attempt && job->state != JOB_PENDING)
        follow_attempt(session, job);
    if (job_state_is_final(job->state)) {
        session->ended_ms = job->ended_ms;
        session->message = describe_end(session, job);
    } else if (job->state == JOB_RUNNING) {
        session->warning = xstrdup(job->message);
        session->progress = xstrdup(job->attempt->progress);
    }
}
