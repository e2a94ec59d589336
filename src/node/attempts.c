#include <assert.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/wording/endings.h"
#include "node/agent.h"
#include "node/host.h"
#include "node/supervision.h"

/* A result is synced to the spool after this long, unless the controller has committed it by then,
 * as it usually has. */
static const int64_t sync_after_ms = 1000;
enum { MOST_STARTS = 3, MOST_TAKEOVERS = 100 };

/* An attempt or a step that is in the spool. */
struct spooled {
    struct agent *agent;
    struct label name;
    int control; /* while its supervisor lives */
    struct trigger *gone;
    char *result;     /* afterwards, as JSON */
    int64_t ended_ms; /* on the steady clock, or 0 if that is not known */
    bool attach, synced;
    int starts, sweeps; /* how many supervisors have been asked to run it, and to follow those */
    UT_hash_handle hh;
};

static void spooled_free(struct spooled *entry)
{
    HASH_DEL(entry->agent->attempts, entry);
    trigger_free(entry->gone);
    fd_cleanup(&entry->control);
    free(entry->result);
    free(entry);
}

static void report(const struct spooled *entry)
{
    AUTO(buf) struct buf message = { 0 };
    link_begin(&message, "ended");
    json_put_text(&message, "name", entry->name.text);
    json_put_raw(&message, "result", entry->result);
    json_put_int(&message, "ago_ms", entry->ended_ms ? clock_steady_ms() - entry->ended_ms : 0);
    uplink_send(entry->agent, &message);
}

static void on_sync(void *context)
{
    const struct agent *agent = context;
    HASH_EACH(entry, agent->attempts) {
        if (!entry->result || entry->synced)
            continue;
        entry->synced = entry->ended_ms + sync_after_ms / 2 <= clock_steady_ms();
        if (entry->synced)
            spool_sync(entry->name.text);
        else
            trigger_after(agent->sync, sync_after_ms);
    }
}

/* Adopts the result. */
static void finish(struct spooled *entry, char *result, int64_t ended_ms)
{
    assert(result && !entry->result);
    trigger_free(TAKE(entry->gone));
    fd_cleanup(&entry->control);
    entry->result = result;
    entry->ended_ms = ended_ms;
    report(entry);
    if (!trigger_is_set(entry->agent->sync))
        trigger_after(entry->agent->sync, sync_after_ms);
}

static void finish_without_supervisor(struct spooled *entry, const char *outcome, const char *why)
{
    AUTO(buf) struct buf json = { 0 };
    struct result result = result_bare(outcome, why);
    log_line("attempt %s: %s", entry->name.text, why);
    record_put(&json, NULL, &result_type, &result);
    /* The spool may be what has failed. The controller is told all the same. */
    spool_note(entry->name.text, "result", json.data, &(struct error){ 0 });
    finish(entry, buf_take(&json), clock_steady_ms());
}

static void on_gone(void *context);

static void watch(struct spooled *entry, int control)
{
    trigger_free(entry->gone);
    fd_cleanup(&entry->control);
    entry->control = control;
    entry->gone =
        control < 0 ? NULL : trigger_on_readable(entry->agent->loop, control, on_gone, entry);
}

/* Another supervisor removes what the job has left, and its resources are held until then. If that
 * one cannot start, or dies too, the attempt is reported as lost all the same. A job that sleeps is
 * taken over instead, each time. */
static void sweep(struct spooled *entry)
{
    struct error err;
    int control = -1;
    bool sleeps = file_exists(spool_file(entry->name.text, SPOOL_SLEEP).text);
    if (entry->sweeps++ < (sleeps ? MOST_TAKEOVERS : 1))
        control = launcher_supervise(entry->agent->launcher, entry->name.text, false, &err);
    if (control < 0)
        finish_without_supervisor(entry, OUTCOME_LOST, words_of(ended_supervisor_killed));
    else
        watch(entry, control);
}

/* A launcher that dies takes its waiting requests with it, and then nothing of them has run. Orders
 * wait in the FIFO for the next supervisor, since our end stays open until that has its own. */
static void start(struct spooled *entry)
{
    if (entry->starts++ >= MOST_STARTS)
        return finish_without_supervisor(entry, OUTCOME_NODE_FAULT,
                                         words_of(ended_without_supervisor));
    struct error err;
    int control = launcher_supervise(entry->agent->launcher, entry->name.text, entry->attach, &err);
    if (control < 0)
        finish_without_supervisor(entry, OUTCOME_NODE_FAULT, err.message);
    else
        watch(entry, control);
}

static void on_gone(void *context)
{
    struct spooled *entry = context;
    AUTO(progress) struct progress progress = spool_progress(entry->name.text);
    if (progress.result)
        return finish(entry, TAKE(progress.result), clock_steady_ms());
    if (progress.started)
        sweep(entry);
    else
        start(entry);
}

static struct spooled *add_entry(struct agent *agent, const char *name, int control)
{
    struct spooled *entry = NEW(struct spooled);
    *entry = (struct spooled){ agent, format_label("%s", name), -1 };
    HASH_ADD_STR(agent->attempts, name.text, entry);
    watch(entry, control);
    return entry;
}

static void recover(struct agent *agent, const char *name)
{
    int control = spool_open_control(name);
    if (control >= 0) {
        add_entry(agent, name, control);
        return;
    }
    AUTO(progress) struct progress progress = spool_progress(name);
    AUTO(launch) struct launch launch = { 0 };
    AUTO(result) struct result result = { 0 };
    struct error err;
    /* The node's `hello` then leaves it out, and the controller sends it again if that is safe. */
    if (!progress.started)
        return spool_remove(name);
    bool same_boot = spool_read_launch(name, &launch, &err) == 0 &&
                     str_equal(launch.attempt.incarnation, agent->incarnation);
    struct spooled *entry = add_entry(agent, name, -1);
    if (progress.result && record_parse(&result_type, &result, progress.result, &err) == 0)
        finish(entry, TAKE(progress.result), same_boot ? result.ended_ms : 0);
    else
        sweep(entry);
}

void attempts_recover(struct agent *agent)
{
    agent->sync = trigger_new(agent->loop, on_sync, agent);
    AUTO(strv) struct strv names = { 0 };
    folder_list(".", &names);
    VEC_EACH(name, &names)
        if (spool_is_name(*name))
            recover(agent, *name);
}

void attempts_close(struct agent *agent)
{
    HASH_EACH(entry, agent->attempts) {
        if (entry->result && !entry->synced)
            spool_sync(entry->name.text);
        spooled_free(entry);
    }
    trigger_free(agent->sync);
}

void attempts_put_names(struct buf *out, const struct agent *agent)
{
    json_open(out, "attempts", '{');
    HASH_EACH(entry, agent->attempts)
        json_put_text(out, entry->name.text, entry->result ? "ended" : "running");
    json_close(out, '}');
}

void attempts_report(struct agent *agent)
{
    HASH_EACH(entry, agent->attempts)
        if (entry->result)
            report(entry);
}

void attempts_end_all(struct agent *agent, const char *why, int64_t grace_s)
{
    agent->refusal = why;
    HASH_EACH(entry, agent->attempts)
        if (entry->control >= 0)
            order_write(entry->control, &(struct order){ true, grace_s, .fault = (char *)why });
}

static struct spooled *find(const struct agent *agent, const struct link_message *message)
{
    struct label name = json_find_name(message->text, "name");
    struct spooled *entry;
    HASH_FIND_STR(agent->attempts, name.text, entry);
    return entry;
}

/* It may have lain unread while this daemon stood still, and its retry may be running by now. */
static bool has_outlived_lease(struct json_span launch)
{
    int64_t lease_s = json_find_count(json_find(launch, "attempt"), "lease_s");
    return lease_s && (clock_steady_ms() - spool_heard_ms()) / 1000 >= lease_s;
}

int attempts_on_launch(void *context, const struct link_message *message, struct error *err)
{
    struct agent *agent = context;
    struct json_span text = message->text;
    struct label name = json_find_name(text, "name");
    if (!spool_is_name(name.text))
        return fail(err, -EPROTO, "a launch has no proper name");
    if (find(agent, message))
        return 0;
    struct spooled *entry = add_entry(agent, name.text, -1);
    entry->attach = str_equal(json_find_name(text, "type").text, "step") ||
                    json_span_is(json_find(json_find(text, "program"), "attach"), "true");
    if (agent->refusal)
        finish_without_supervisor(entry, OUTCOME_NODE_FAULT, agent->refusal);
    else if (has_outlived_lease(text))
        finish_without_supervisor(entry, OUTCOME_LOST, words_of(ended_lease_unread));
    else if (spool_create(name.text, text.text, text.length, err) < 0)
        finish_without_supervisor(entry, OUTCOME_NODE_FAULT, err->message);
    else
        start(entry);
    host_note_launch(agent);
    return 0;
}

void attempts_report_sleep(struct agent *agent, const char *name, const char *report)
{
    AUTO(buf) struct buf message = { 0 };
    link_begin(&message, "sleep");
    json_put_text(&message, "name", name);
    json_put_raw(&message, "report", report);
    uplink_send(agent, &message);
}

/* A supervisor runs on through an upgrade, and one from before sleep would never answer. */
static void answer_for_old_supervisor(const struct spooled *entry, int64_t sleep_number)
{
    AUTO(progress) struct progress progress = spool_progress(entry->name.text);
    if (!json_is_true(json_object_get(progress.notes, "started")))
        return;
    AUTO(buf) struct buf report = { 0 };
    record_put(
        &report, NULL, &sleep_report_type,
        &(struct sleep_report){ sleep_number, .why = "it started before its node was upgraded" });
    attempts_report_sleep(entry->agent, entry->name.text, report.data);
}

int attempts_on_order(void *agent, const struct link_message *message, struct error *err)
{
    const struct spooled *entry = find(agent, message);
    const json_t *order = json_object_get(message->json, "order");
    AUTO(buf) struct buf line = { 0 };
    if (entry && json_get_int(order, "sleep_number"))
        answer_for_old_supervisor(entry, json_get_int(order, "sleep_number"));
    json_put_value(&line, NULL, order);
    buf_putc(&line, '\n');
    if (entry && entry->control >= 0)
        fd_write_all(entry->control, line.data, line.length);
    return 0;
}

int attempts_on_forget(void *agent, const struct link_message *message, struct error *err)
{
    struct spooled *entry = find(agent, message);
    if (entry && entry->result) {
        spool_remove(entry->name.text);
        spooled_free(entry);
    }
    return 0;
}
