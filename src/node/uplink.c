#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/system.h"
#include "node/host.h"

/* These are short where there is a standby controller, so that a takeover is soon followed. */
static const int64_t rival_pause_ms = 300, rival_welcome_patience_ms = 6000;
static const int64_t welcome_patience_ms = 60000;
static const size_t most_logged_problems = 100;

void uplink_send(struct agent *agent, const struct buf *message)
{
    if (agent->link)
        link_send(agent->link, message);
}

static void try_again(struct agent *agent, const char *why)
{
    /* Each of several controllers fails for its own reason, again and again. Each is logged once.
     */
    if (!strv_contains(&agent->logged_problems, why) &&
        agent->logged_problems.count < most_logged_problems) {
        log_line("no link to the controller: %s", why);
        strv_add(&agent->logged_problems, why);
    }
    str_set(&agent->link_problem, why);
    if (agent->dialler.has_rivals)
        agent->pause_ms = MIN(agent->pause_ms, rival_pause_ms);
    trigger_after(agent->redial, dial_pause_ms(&agent->pause_ms));
}

static void on_closed(void *context, const char *why)
{
    struct agent *agent = context;
    link_free(TAKE(agent->link));
    dialler_abandon(&agent->dialler);
    agent->dialler.turn += agent->dialler.has_rivals || !agent->welcomed;
    agent->welcomed = agent->dialler.settled = false;
    trigger_cancel(agent->heartbeat);
    try_again(agent, why);
}

static void on_heartbeat(void *context)
{
    struct agent *agent = context;
    AUTO(buf) struct buf ping = { 0 };
    link_begin(&ping, "ping");
    json_put_int(&ping, "sent_ms", clock_steady_ms());
    gpus_put_busy(&ping, "gpus_busy", agent);
    /* A rehearsed node only stands for a machine. */
    if (!agent->hardware.rehearsed) {
        struct node_readings readings = hardware_read();
        record_put(&ping, "readings", &node_readings_type, &readings);
    }
    uplink_send(agent, &ping);
    trigger_after(agent->heartbeat, agent->heartbeat_ms);
}

static int on_pong(void *context, const struct link_message *message, struct error *err)
{
    spool_set_heard_ms(json_get_int(message->json, "sent_ms"));
    return 0;
}

static void put_hardware(struct buf *message, const struct agent *agent)
{
    record_put(message, "hardware", &hardware_type, &agent->hardware);
    if (agent->pilot)
        json_put_int(message, "left_ms", MAX(agent->ends_ms - clock_steady_ms(), 0));
}

void uplink_send_hardware(struct agent *agent)
{
    AUTO(buf) struct buf message = { 0 };
    link_begin(&message, "hardware");
    put_hardware(&message, agent);
    uplink_send(agent, &message);
}

static void confine_as_told(struct agent *agent, const char *mode)
{
    /* A rehearsal's jobs could not be given the cores and memory that it only declares. */
    bool required = str_equal(mode, "yes");
    bool wanted = required || (str_equal(mode, "auto") && !agent->hardware.rehearsed);
    struct error err;
    strv_cleanup(&agent->hardware.confines);
    int rc = confinement_configure(agent->name, wanted, required, &agent->hardware.confines, &err);
    if (rc < 0)
        log_line("jobs cannot be confined: %s", err.message);
    AUTO(free) char *problem =
        rc < 0 && required ? xasprintf("it cannot confine jobs: %s", err.message) : NULL;
    health_set_unfit(agent, problem);
    uplink_send_hardware(agent);
}

static int on_settings(void *context, const struct link_message *message, struct error *err)
{
    struct agent *agent = context;
    const json_t *json = message->json;
    TRY(controllers_on_settings(agent, json, err));
    if (!agent->welcomed)
        log_line("connected to the controller");
    agent->welcomed = true;
    agent->pause_ms = 0;
    str_set(&agent->link_problem, NULL);
    strv_cleanup(&agent->logged_problems);
    agent->heartbeat_ms = MAX(json_get_int(json, "heartbeat_ms"), 100);
    trigger_after(agent->heartbeat, 0);
    link_set_timeout(agent->link, json_get_int(json, "timeout_ms"));
    gpus_set_interval(agent, json_get_int(json, "sample_interval_s"));
    confine_as_told(agent, json_get_string(json, "confine") ?: "auto");
    host_watch_scratch(agent, json_get_string(json, "scratch"),
                       json_get_int(json, "file_retention_s"));
    desktop_configure(agent, json_get_string(json, "hours"), json_get_int(json, "owner_away_s"));
    health_configure(agent, json_get_string(json, "health_check"),
                     json_get_int(json, "health_check_interval_s"));
    return 0;
}

/* For a pilot's node, which is no longer needed. */
static int on_leave(void *context, const struct link_message *message, struct error *err)
{
    struct agent *agent = context;
    agent->dismissed = true;
    event_base_loopbreak(agent->loop);
    return 0;
}

static void on_dialled(void *context, struct bufferevent *stream, const struct error *err)
{
    /* All that the controller may send. */
    static const struct link_route routes[] = {
        { "part", attempts_on_launch, .unparsed = true },
        { "step", attempts_on_launch, .unparsed = true },
        { "launch", attempts_on_launch, .unparsed = true },
        { "forget", attempts_on_forget, .unparsed = true },
        { "order", attempts_on_order },
        { "log", streams_on_errand },
        { "use", streams_on_errand },
        { "ranks", streams_on_errand },
        { "kept", streams_on_errand },
        { "shell", streams_on_errand },
        { "ssh", streams_on_errand },
        { "app", streams_on_errand },
        { "home", streams_on_errand },
        { "password", streams_on_errand },
        { "accounts", streams_on_errand },
        { "draft", streams_on_errand },
        { "inputs", streams_on_errand },
        { "outputs", streams_on_errand },
        { "events", streams_on_errand },
        { "pilots", streams_on_errand },
        { "leave", on_leave },
        { "resume", gpus_on_resume },
        { "attach", streams_on_attach },
        { "pong", on_pong },
        { "settings", on_settings },
        { 0 },
    };
    struct agent *agent = context;
    if (!stream) {
        if (!agent->closing)
            try_again(agent, err->message);
        return;
    }
    agent->dialler.settled = true;
    agent->link = link_new(stream, routes, on_closed, agent);
    link_set_timeout(agent->link,
                     agent->dialler.has_rivals ? rival_welcome_patience_ms : welcome_patience_ms);
    AUTO(buf) struct buf hello = { 0 };
    link_begin(&hello, "hello");
    json_put_int(&hello, "protocol", LINK_PROTOCOL);
    json_put_int(&hello, "sent_ms", clock_steady_ms());
    json_put_text(&hello, "incarnation", agent->incarnation);
    health_put(&hello, agent);
    put_hardware(&hello, agent);
    attempts_put_names(&hello, agent);
    uplink_send(agent, &hello);
    attempts_report(agent);
}

static void on_redial(void *context)
{
    struct agent *agent = context;
    dial(&agent->dialler, "/api/v1/link", on_dialled, agent);
}

void uplink_open(struct agent *agent)
{
    agent->redial = trigger_new(agent->loop, on_redial, agent);
    agent->heartbeat = trigger_new(agent->loop, on_heartbeat, agent);
    on_redial(agent);
}

void uplink_close(struct agent *agent)
{
    agent->closing = true;
    dialler_cleanup(&agent->dialler);
    link_free(TAKE(agent->link));
    trigger_free(agent->redial);
    trigger_free(agent->heartbeat);
    free(agent->link_problem);
    strv_cleanup(&agent->logged_problems);
}
