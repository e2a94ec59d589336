#include "controller/jobs/node_messages.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "controller/core/leadership.h"
#include "controller/jobs/attempts.h"
#include "controller/jobs/sleep.h"
#include "controller/jobs/steps.h"
#include "controller/nodes/node_link_state.h"

/* A pilot that claims more time than this would overflow the clock. */
static const int64_t longest_stay_ms = INT64_C(1) << 47;

static void take_readings(struct node *node, const json_t *ping)
{
    const json_t *readings = json_object_get(ping, "readings");
    const json_t *percents = json_object_get(ping, "gpus_busy");
    node->readings = NO_READINGS;
    /* A reading that makes no sense is no reason to drop the node. */
    node->has_readings =
        json_is_object(readings) &&
        record_read(&node_readings_type, &node->readings, readings, &(struct error){ 0 }) == 0;
    node->gpus_busy.count = 0;
    JSON_EACH(percent, percents)
        if (node->gpus_busy.count < MAX_GPUS_PER_NODE)
            VEC_PUSH(&node->gpus_busy, MAX(MIN(json_integer_value(percent), 100), NONE));
}

/* The pong returns the node's own time to it, as proof that the controller heard it at least that
 * late. Leases count from that time. */
static int on_ping(void *context, const struct link_message *message, struct error *err)
{
    struct node_link *node_link = context;
    if (!leadership_holds(node_link->ctl))
        return fail(err, -EAGAIN, LEADERSHIP_IN_DOUBT);
    node_link->heard_ms = clock_steady_ms();
    take_readings(node_link->node, message->json);
    AUTO(buf) struct buf pong = { 0 };
    link_begin(&pong, "pong");
    json_put_int(&pong, "sent_ms", json_get_int(message->json, "sent_ms"));
    link_send(node_link->link, &pong);
    return 0;
}

static int on_health(void *context, const struct link_message *message, struct error *err)
{
    struct node_link *node_link = context;
    AUTO(free) char *problem = json_dup_text(message->json, "problem");
    struct node *node = node_link->node;
    bool is_checked = node_site_config(node_link->ctl, node)->health_check || node->config->hours ||
                      node->config->owner_away_s > 0;
    if (!problem && is_checked && json_get_bool(message->json, "unchecked"))
        problem = xstrdup("its first health check has not ended");
    free(node_link->reported);
    node_link->reported = problem ? xstrndup(problem, strnlen(problem, 200)) : NULL;
    const char *why = json_get_string(message->json, "withheld");
    str_set(&node->withheld, why ? format_label("%s", why).text : NULL);
    if (why)
        attempts_vacate(node_link->ctl, node);
    node_link_note_change(node_link);
    return 0;
}

static int take_hardware(struct node_link *node_link, const json_t *message, struct error *err)
{
    struct node *node = node_link->node;
    struct hardware reported = { 0 };
    AUTO(buf) struct buf before = { 0 }, after = { 0 };
    int rc = record_read(&hardware_type, &reported, json_object_get(message, "hardware"), err);
    /* The wall clock of a borrowed machine need not agree with ours. */
    if (json_has(message, "left_ms"))
        reported.ends_ms = controller_now_ms(node_link->ctl) +
                           MIN(MAX(json_get_int(message, "left_ms"), 0), longest_stay_ms);
    /* A node that has just started has yet to measure this. */
    reported.disk_bytes = reported.disk_bytes ?: node->hardware.disk_bytes;
    record_put(&before, NULL, &hardware_type, &node->hardware);
    record_put(&after, NULL, &hardware_type, &reported);
    if (rc == 0 && !str_equal(before.data, after.data)) {
        record_copy(&hardware_type, &node->hardware, &reported);
        cluster_note_node(node_link->ctl->cluster, node);
        node_link_save(node_link->ctl, node);
    }
    record_clear(&hardware_type, &reported);
    return rc;
}

static void check_gpus(struct node_link *node_link)
{
    bool any = false;
    cluster_refresh(node_link->ctl->cluster);
    VEC_EACH(gpu, &node_link->node->gpus)
        any = any || gpu->problem;
    if (any)
        attempts_check_gpus(node_link->ctl, node_link->node);
}

static int on_hardware(void *context, const struct link_message *message, struct error *err)
{
    TRY(take_hardware(context, message->json, err));
    check_gpus(context);
    return 0;
}

static void reconcile(struct node_link *node_link, const json_t *attempts)
{
    struct controller *ctl = node_link->ctl;
    const char *node = node_link->node->name;
    strv_cleanup(&node_link->strays);
    for (void *at = json_object_iter((json_t *)attempts); at;
         at = json_object_iter_next((json_t *)attempts, at)) {
        const char *name = json_object_iter_key(at);
        if (!attempt_find_on_node(ctl, node, name) && !attempt_parts_find(ctl, node, name) &&
            !step_find_on(ctl, node, name))
            node_link_disown(ctl, node_link->node, name);
    }
    LIST_EACH(job, node_link->jobs, next_on_node) {
        struct label name = attempt_name(job->id, job->attempt->number);
        job->seen_running |= str_equal(json_get_string(attempts, name.text), "running");
        attempt_resume(ctl, job, json_has(attempts, name.text), node_link->incarnation);
    }
    attempt_parts_resume_all(ctl, node_link->node, attempts);
}

/* Returns whether the node may drop its record of the attempt or step now. */
static bool take_result(struct node_link *node_link, const char *name, const struct result *result,
                        int64_t ago_ms)
{
    struct controller *ctl = node_link->ctl;
    const char *node = node_link->node->name;
    struct attempt_parts *parts = attempt_parts_find(ctl, node, name);
    struct job *job = attempt_find_on_node(ctl, node, name);
    struct running_step *step = step_find_on(ctl, node, name);
    if (parts)
        attempt_parts_take_result(parts, node, result, ago_ms);
    else if (job)
        attempt_finish(ctl, job, result, ago_ms);
    else if (step)
        step_take_result(ctl, step, node, result, ago_ms);
    return !parts;
}

/* A machine never returns to an earlier incarnation. So if one reappears, two machines are using
 * this name. */
static void take_incarnation(struct node_link *node_link, const char *incarnation)
{
    if (str_equal(incarnation, node_link->incarnation))
        return;
    node_link->has_twin = str_equal(incarnation, node_link->former_incarnation);
    if (node_link->has_twin)
        log_line("two machines connect as node %s; the other is refused while this one stays",
                 node_link->node->name);
    free(node_link->former_incarnation);
    node_link->former_incarnation = node_link->incarnation;
    node_link->incarnation = xstrdup(incarnation);
}

static int on_hello(void *context, const struct link_message *message, struct error *err)
{
    static uint64_t links_so_far;
    struct node_link *node_link = context;
    const json_t *json = message->json;
    int64_t protocol = json_get_int(json, "protocol");
    if (protocol < LINK_OLDEST_PROTOCOL || protocol > LINK_PROTOCOL ||
        !json_get_string(json, "incarnation"))
        return fail(err, -EPROTO, "it speaks protocol %" PRId64 "; upgrade the %s", protocol,
                    protocol > LINK_PROTOCOL ? "controller first" : "node");
    TRY(take_hardware(node_link, json, err));
    cluster_refresh(node_link->ctl->cluster);
    log_line("node %s is connected", node_link->node->name);
    take_incarnation(node_link, json_get_string(json, "incarnation"));
    node_link->serial = ++links_so_far;
    node_link->node->connected = true;
    trigger_cancel(node_link->silence);
    /* The settings go first, because the node must check the epoch before it trusts a pong. */
    node_link_send_settings(node_link);
    TRY(on_ping(node_link, message, err));
    reconcile(node_link, json_object_get(json, "attempts"));
    check_gpus(node_link);
    return on_health(node_link, message, err);
}

static int on_ended(void *context, const struct link_message *message, struct error *err)
{
    struct node_link *node_link = context;
    struct label found = json_find_name(message->text, "name");
    const char *name = found.text;
    AUTO(result) struct result result = { 0 };
    result_cleanup(&result);
    if (!*name || !node_link->node->connected)
        return fail(err, -EPROTO, "it sent a result out of turn");
    TRY(record_scan(&result_type, &result, json_find(message->text, "result"), err));
    if (take_result(node_link, name, &result, json_find_count(message->text, "ago_ms")))
        node_link_forget(node_link->ctl, node_link->node, name);
    for (size_t i = node_link->strays.count; i-- > 0;) {
        if (str_equal(node_link->strays.items[i], name)) {
            strv_remove(&node_link->strays, i);
            node_link_note_change(node_link);
        }
    }
    return 0;
}

static int on_sleep(void *context, const struct link_message *message, struct error *err)
{
    struct node_link *node_link = context;
    const char *name = json_get_string(message->json, "name");
    AUTO(sleep_report) struct sleep_report report = { 0 };
    if (!name || !node_link->node->connected)
        return fail(err, -EPROTO, "it spoke of a job's sleep out of turn");
    struct job *job = attempt_find_on_node(node_link->ctl, node_link->node->name, name);
    if (!job)
        return 0;
    TRY(record_read(&sleep_report_type, &report, json_object_get(message->json, "report"), err));
    sleep_take_report(node_link->ctl, job, &report);
    return 0;
}

void node_messages_connect(struct node *node, struct bufferevent *stream)
{
    /* All that a node may send. */
    static const struct link_route routes[] = {
        { "ended", on_ended, .unparsed = true },
        { "ping", on_ping },
        { "hello", on_hello },
        { "health", on_health },
        { "hardware", on_hardware },
        { "sleep", on_sleep },
        { 0 },
    };
    node_link_adopt(node->node_link, stream, routes);
}
