#include "model/sleep/view.h"

#include "base/wording/sleep.h"
#include "model/sleep/warning.h"

#define RECORD struct sleep_view
static const struct member members[] = {
    { MEMBER("state", TEXT, state), "Null if it could not sleep. While `waiting`, it wants to wake",
      .values = ONE_OF(SLEEP_FALLING, SLEEP_ASLEEP, SLEEP_WAITING, SLEEP_WAKING) },
    { MEMBER("cause", TEXT, cause), "Why it was put to sleep",
      .values = ONE_OF(SLEEP_ON_REQUEST, SLEEP_WHEN_IDLE, SLEEP_FOR_TURN, SLEEP_FOR_PREEMPTION,
                       SLEEP_FOR_SUSPENSION) },
    { MEMBER("since_ms", INT, since_ms), "When it entered that state" },
    { MEMBER("why", TEXT, why), "Why it could not sleep, or what its wake waits for" },
    { MEMBER("why_code", TEXT, why_code), "The same as one of /api/v1/codes" },
    { MEMBER("why_arguments", OBJECT, why_arguments), "The values in its wording, by name" },
    { MEMBER("warning", TEXT, warning),
      "For its owner: that it keeps someone waiting, or that its time limit may find it asleep" },
    { MEMBER("wake_by_ms", INT, wake_by_ms), "While it waits: until when at most, if that is known",
      .nullable = true },
    { MEMBER("saved_bytes", SIZE, saved_bytes), "What was moved from its GPUs to memory" },
    { 0 },
};
const struct record_type sleep_view_type = { sizeof(RECORD), members };

void sleep_view_cleanup(struct sleep_view *view)
{
    record_clear(&sleep_view_type, view);
}

struct sleep_view sleep_view_read(const char *json)
{
    struct sleep_view view = { .wake_by_ms = NONE };
    if (json)
        record_parse(&sleep_view_type, &view, json, &(struct error){ 0 });
    return view;
}

static struct phrase explain_wait(const struct wake_wait *wait)
{
    switch (wait->obstacle) {
    case WAKE_UNHINDERED:
        break;
    case WAKE_AFTER_LEAVER:
        return phrase_of(wake_after_leaver, .job = wait->job_id);
    case WAKE_AFTER_BORROWER:
        return phrase_of(wake_after_borrower, .job = wait->job_id);
    case WAKE_AFTER_TURN:
        return phrase_of(wake_after_turn, .job = wait->job_id);
    case WAKE_AFTER_SLEEPER:
        return phrase_of(wake_after_sleeper, .job = wait->job_id);
    case WAKE_BARRED_BY_JOB:
        return phrase_of(wake_barred_by_job, .job = wait->job_id);
    case WAKE_BARRED_BY_LIMIT:
        return phrase_of(wake_barred_by_limit);
    case WAKE_BARRED_BY_GPU:
        return phrase_of(wake_barred_by_gpu);
    case WAKE_WHEN_ROOM:
        return phrase_of(wake_when_room);
    }
    return (struct phrase){ 0 };
}

struct phrase sleep_explain(const struct job *job, bool privileged)
{
    const struct sleep_state *sleep = &job->attempt->sleep;
    const char *trouble = job->attempt->sleep_log.trouble;
    if (sleep->phase != PHASE_AWAKE && job->state == JOB_LOST)
        return phrase_of(wake_node_silent, .node = job->attempt->shares.items[0].node);
    if (sleep->phase == PHASE_ASLEEP && sleep->wanted_ms)
        return explain_wait(&sleep->wait);
    if (!trouble)
        return (struct phrase){ 0 };
    if (sleep->phase == PHASE_WAKING)
        return privileged ? phrase_of(wake_held_up_by, .detail = trouble) : phrase_of(wake_held_up);
    return privileged ? phrase_of(stays_awake_because, .detail = trouble) : phrase_of(stays_awake);
}

int64_t sleep_warning_due_ms(const struct job *job)
{
    const struct attempt *attempt = job->attempt;
    const struct request request = job_request(job);
    int64_t limit_s = attempt->time_limit_s;
    if (attempt->sleep.phase != PHASE_ASLEEP || attempt->sleep.stops_clock || limit_s == NONE)
        return NONE;
    int64_t notice_ms =
        warning_notice_ms(limit_s, request.warn_signal, request.warn_before_s, request.max_resumes);
    if (notice_ms == NONE)
        return NONE;
    /* Its node sends a warning that would be due at the start halfway instead. */
    if (notice_ms >= limit_s * 1000)
        notice_ms = limit_s * 1000 / 2;
    int64_t due_ms = attempt_ends_ms(attempt, attempt->sleep.since_ms) - notice_ms;
    return due_ms > attempt->sleep.since_ms ? due_ms : NONE;
}

static bool may_end_first(const struct attempt *attempt)
{
    const struct sleep_state *sleep = &attempt->sleep;
    if (sleep->phase != PHASE_ASLEEP || !sleep->wanted_ms || sleep->stops_clock ||
        sleep->wait.obstacle == WAKE_UNHINDERED || attempt->time_limit_s == NONE)
        return false;
    return !sleep->wait.until_ms ||
           sleep->wait.until_ms >= attempt_ends_ms(attempt, sleep->wait.until_ms);
}

static const char *warning_of(const struct job *job)
{
    const struct attempt *attempt = job->attempt;
    if (attempt->sleep_log.is_awaited && attempt->sleep.is_unable)
        return words_of(sleep_awaited);
    if (may_end_first(attempt))
        return words_of(wake_after_own_limit);
    bool will_wake = !attempt->sleep.wanted_ms && sleep_warning_due_ms(job) != NONE;
    return will_wake ? words_of(wakes_for_warning) : NULL;
}

static const char *state_of(const struct sleep_state *sleep)
{
    switch (sleep->phase) {
    case PHASE_FALLING_ASLEEP:
        return SLEEP_FALLING;
    case PHASE_ASLEEP:
        return sleep->wanted_ms ? SLEEP_WAITING : SLEEP_ASLEEP;
    case PHASE_WAKING:
        return SLEEP_WAKING;
    default:
        return NULL;
    }
}

char *sleep_view_of(const struct job *job, bool privileged)
{
    if (!job_state_holds_resources(job->state))
        return NULL;
    const struct sleep_state *sleep = &job->attempt->sleep;
    const struct sleep_log *log = &job->attempt->sleep_log;
    const char *warning = warning_of(job);
    if (sleep->phase == PHASE_AWAKE && !log->trouble && !warning)
        return NULL;
    bool waits = sleep->phase == PHASE_ASLEEP && sleep->wanted_ms;
    struct phrase why = sleep_explain(job, privileged);
    struct json_span whole = json_span_of(*why.text ? why.json : "{}");
    struct json_span arguments = json_find(whole, "arguments");
    struct label code = json_find_name(whole, "code");
    AUTO(free) char *values = *why.text ? xstrndup(arguments.text, arguments.length) : NULL;
    const struct sleep_view view = {
        .state = (char *)state_of(sleep),
        .cause = log->cause,
        .why = *why.text ? why.text : NULL,
        .why_code = *why.text ? code.text : NULL,
        .why_arguments = values,
        .warning = (char *)warning,
        .since_ms = waits ? MAX(sleep->wanted_ms, sleep->since_ms) : sleep->since_ms,
        .wake_by_ms = waits && sleep->wait.until_ms ? sleep->wait.until_ms : NONE,
        .saved_bytes = log->saved_bytes,
    };
    struct buf json = { 0 };
    record_put_chosen(&json, NULL, &sleep_view_type, &view, RECORD_ALL);
    return json.data;
}
