#include "controller/contact.h"

#include <inttypes.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/log.h"
#include "controller/attempts.h"
#include "controller/events.h"
#include "controller/jobs.h"
#include "controller/leadership.h"
#include "controller/pilots.h"
#include "controller/steps.h"
#include "net/link.h"
#include "store/read.h"

/* Ten thousand idle nodes cost a few per cent of a core at this rate. */
static const int64_t slowest_heartbeat_ms = 15000;
/* With a standby, nodes must soon notice a leader that hangs. */
static const int64_t failover_heartbeat_ms = 2000;
/* A node that cannot launch jobs is tried again after this, for each fault in a row. */
static const int64_t rest_ms = 10000, longest_rest_ms = 600000;

struct contact {
    struct controller *ctl;
    struct node *node;
    struct link *link;
    uint64_t serial; /* of the link, once the node has said hello */
    char *incarnation;
    struct job *jobs;
    struct strv strays; /* attempts that it still has, and that we have given up on */
    int64_t heard_ms;   /* on the steady clock */
    struct trigger *silence;

    char *reported, *fault; /* why it is unhealthy: in its own words, and by our count */
    int faults;
    struct trigger *rested;
};

int64_t contact_lease_end_ms(const struct node *node, const struct job *job)
{
    const struct contact *contact = node->contact;
    int64_t grace_s = controller_config(contact->ctl)->kill_grace_s;
    return contact->heard_ms + job->attempt->lease_s * 1050 + (grace_s + 1) * 1000;
}

static void on_silence(void *context)
{
    struct contact *contact = context;
    struct controller *ctl = contact->ctl;
    int64_t now_ms = clock_steady_ms();
    int64_t lost_ms = contact->heard_ms + controller_config(ctl)->node_timeout_s * 1000;
    if (now_ms < lost_ms)
        return trigger_after(contact->silence, lost_ms - now_ms);
    int64_t next_ms = crews_silence(ctl, contact->node, false);
    LIST_EACH(job, contact->jobs, next_on_node) {
        attempt_silence(ctl, job);
        if (job->state != JOB_LOST || !job->attempt->lease_s)
            continue;
        if (now_ms >= contact_lease_end_ms(contact->node, job))
            attempt_lose(ctl, job, "its node was out of reach for longer than its lease");
        else
            next_ms = MIN(next_ms, contact_lease_end_ms(contact->node, job));
    }
    if (next_ms != UNLIMITED)
        trigger_after(contact->silence, next_ms - now_ms);
}

struct node *contact_join(struct controller *ctl, const char *name)
{
    struct node *node = cluster_join(ctl->cluster, name);
    if (node->contact)
        return node;
    struct contact *contact = node->contact = NEW(struct contact);
    *contact = (struct contact){ ctl, node, .heard_ms = clock_steady_ms() };
    contact->silence = trigger_new(ctl->loop, on_silence, contact);
    trigger_after(contact->silence, 1);
    return node;
}

static void contact_free(struct contact *contact)
{
    if (!contact)
        return;
    link_free(contact->link);
    trigger_free(contact->silence);
    trigger_free(contact->rested);
    free(contact->reported);
    free(contact->fault);
    strv_cleanup(&contact->strays);
    free(contact->incarnation);
    free(contact);
}

void contact_save(struct controller *ctl, const struct node *node)
{
    AUTO(buf) struct buf json = { 0 };
    json_open(&json, NULL, '{');
    record_put_members(&json, &node_type, node);
    record_put(&json, "hardware", &hardware_type, &node->hardware);
    json_close(&json, '}');
    store_put_object(ctl->store, "node", node->name, json.data);
    events_note(ctl, TOPIC_NODES, NULL);
    sched_nodes_changed(ctl->sched);
    controller_reschedule(ctl);
}

static int load_node(void *ctl, const char *name, const char *text, struct error *err)
{
    AUTO(json) json_t *json = NULL;
    TRY(json_parse_object(text, strlen(text), &json, err));
    struct node *node = contact_join(ctl, name);
    TRY(record_read(&node_type, node, json, err));
    return record_read(&hardware_type, &node->hardware, json_object_get(json, "hardware"), err);
}

int contacts_load(struct controller *ctl, struct error *err)
{
    TRY(read_objects(store_reader(ctl->store), "node", load_node, ctl, err));
    ctl->cluster->stale = true;
    return 0;
}

void contacts_close(struct controller *ctl)
{
    HASH_EACH(node, ctl->cluster ? ctl->cluster->nodes : NULL)
        contact_free(TAKE(node->contact));
}

void contact_remove(struct controller *ctl, struct node *node)
{
    crews_silence(ctl, node, true);
    while (contact_jobs(node))
        attempt_abandon(ctl, contact_jobs(node), "its node was removed");
    contact_free(TAKE(node->contact));
    store_put_object(ctl->store, "node", node->name, NULL);
    cluster_forget(ctl->cluster, node);
    events_note(ctl, TOPIC_NODES, NULL);
    controller_reschedule(ctl);
}

const struct node *contact_connected(const struct controller *ctl, const char *name)
{
    const struct node *node = cluster_node(ctl->cluster, name);
    return node && node->connected ? node : NULL;
}

struct node *contact_node_of(struct controller *ctl, const struct job *job)
{
    return contact_join(ctl, job->attempt->shares.items[0].node);
}

void contact_add_job(struct controller *ctl, struct job *job)
{
    struct contact *contact = contact_node_of(ctl, job)->contact;
    DL_APPEND2(contact->jobs, job, prev_on_node, next_on_node);
}

void contact_remove_job(struct controller *ctl, struct job *job)
{
    struct contact *contact = contact_node_of(ctl, job)->contact;
    DL_DELETE2(contact->jobs, job, prev_on_node, next_on_node);
}

struct job *contact_jobs(const struct node *node)
{
    return node->contact ? node->contact->jobs : NULL;
}

const char *contact_incarnation(const struct node *node)
{
    return node->contact->incarnation;
}

struct letter {
    struct controller *ctl;
    char *node;
    uint64_t serial;
    struct buf message;
};

static void on_closed(void *context, const char *why);

static const char in_doubt[] = "this controller cannot be sure that it still leads";

/* The hello on the next link makes up for what is not sent. */
static void deliver(void *context)
{
    AUTO(free) struct letter *letter = context;
    const struct node *node = cluster_node(letter->ctl->cluster, letter->node);
    bool is_due = node && node->connected && node->contact->serial == letter->serial;
    if (is_due && leadership_holds(letter->ctl))
        link_send(node->contact->link, &letter->message);
    else if (is_due)
        on_closed(node->contact, in_doubt);
    buf_cleanup(&letter->message);
    free(letter->node);
}

void contact_send(struct controller *ctl, const struct node *node, struct buf *message)
{
    struct letter letter = { ctl, xstrdup(node->name), node->contact->serial, *message };
    *message = (struct buf){ 0 };
    controller_after_commit(ctl, deliver, xmemdup(&letter, sizeof letter));
}

void contact_order(struct controller *ctl, const struct node *node, const char *attempt,
                   const struct order *order)
{
    struct buf message = { 0 };
    link_begin(&message, "order");
    json_put_text(&message, "name", attempt);
    record_put(&message, "order", &order_type, order);
    contact_send(ctl, node, &message);
}

void contact_forget(struct controller *ctl, const struct node *node, const char *name)
{
    struct buf message = { 0 };
    link_begin(&message, "forget");
    json_put_text(&message, "name", name);
    contact_send(ctl, node, &message);
}

static void send_settings(struct contact *contact)
{
    const struct controller *ctl = contact->ctl;
    const struct cluster_config *config = controller_config(ctl);
    int64_t heartbeat_ms = MIN(config->lease_s * 1000 / 4, config->node_timeout_s * 1000 / 3);
    heartbeat_ms =
        MIN(heartbeat_ms, ctl->peers.count ? failover_heartbeat_ms : slowest_heartbeat_ms);
    LIST_EACH(job, contact->jobs, next_on_node)
        if (job->attempt->lease_s)
            heartbeat_ms = MIN(heartbeat_ms, job->attempt->lease_s * 1000 / 4);
    int64_t timeout_ms = MAX(3 * heartbeat_ms, 3000);
    const struct cluster_config *site = pilots_site_of(contact->ctl, contact->node);
    AUTO(buf) struct buf message = { 0 };
    link_begin(&message, "settings");
    json_put_int(&message, "epoch", ctl->epoch);
    json_put_list(&message, "controllers", &ctl->peers);
    if (ctl->peers.count && !contact->node->key_hash)
        json_put_text(&message, "machine_key", ctl->machine_key);
    json_put_int(&message, "heartbeat_ms", heartbeat_ms);
    json_put_int(&message, "timeout_ms", timeout_ms);
    json_put_text(&message, "confine", site->confine);
    json_put_int(&message, "sample_interval_s", config->sample_interval_s);
    json_put_text(&message, "health_check", site->health_check);
    json_put_int(&message, "health_check_interval_s", config->health_check_interval_s);
    json_put_text(&message, "hours", contact->node->config->hours);
    json_put_int(&message, "owner_away_s", contact->node->config->owner_away_s);
    link_send(contact->link, &message);
    link_set_timeout(contact->link, timeout_ms);
}

void contacts_configure(struct controller *ctl)
{
    HASH_EACH(node, ctl->cluster->nodes) {
        if (node->connected)
            send_settings(node->contact);
        else if (node->contact)
            trigger_after(node->contact->silence, 0);
    }
}

static void note_change(struct contact *contact)
{
    struct node *node = contact->node;
    const char *problem = contact->reported ?: contact->fault;
    if (!problem != !node->unhealthy)
        log_line("node %s %s%s", node->name, problem ? "is unhealthy: " : "is healthy",
                 problem ?: "");
    str_set(&node->unhealthy, problem);
    node->settling = contact->strays.count;
    events_note(contact->ctl, TOPIC_NODES, NULL);
    sched_nodes_changed(contact->ctl->sched);
    controller_reschedule(contact->ctl);
}

void contact_disown(struct controller *ctl, const struct node *node, const char *name)
{
    strv_add(&node->contact->strays, name);
    contact_order(ctl, node, name,
                  &(struct order){ .stop = true, .grace_s = controller_config(ctl)->kill_grace_s });
    note_change(node->contact);
}

static void on_rested(void *context)
{
    struct contact *contact = context;
    str_set(&contact->fault, NULL);
    note_change(contact);
}

bool contact_note_launch(struct node *node, const char *fault, int patience)
{
    struct contact *contact = node->contact;
    /* Launches that were sent together fail together, which is one fault. */
    if (fault && contact->fault)
        return true;
    contact->faults = fault ? contact->faults + 1 : 0;
    if (!fault && contact->fault)
        on_rested(contact);
    if (!fault || contact->faults < patience)
        return false;
    free(contact->fault);
    contact->fault = xasprintf("it could not launch a job: %.200s", fault);
    contact->rested = contact->rested ?: trigger_new(contact->ctl->loop, on_rested, contact);
    trigger_after(contact->rested, MIN(contact->faults * rest_ms, longest_rest_ms));
    note_change(contact);
    return true;
}

static void take_readings(struct node *node, const json_t *percents)
{
    node->gpus_busy.count = 0;
    JSON_EACH(percent, percents)
        if (node->gpus_busy.count < MAX_GPUS_PER_NODE)
            VEC_PUSH(&node->gpus_busy, MAX(MIN(json_integer_value(percent), 100), NONE));
}

/* The node's own time comes back to it, as proof of how late we heard it. Leases count from that.
 */
static int on_ping(void *context, const struct link_message *message, struct error *err)
{
    struct contact *contact = context;
    if (!leadership_holds(contact->ctl))
        return fail(err, -EAGAIN, in_doubt);
    contact->heard_ms = clock_steady_ms();
    take_readings(contact->node, json_object_get(message->json, "gpus_busy"));
    AUTO(buf) struct buf pong = { 0 };
    link_begin(&pong, "pong");
    json_put_int(&pong, "sent_ms", json_get_int(message->json, "sent_ms"));
    link_send(contact->link, &pong);
    return 0;
}

static int on_health(void *context, const struct link_message *message, struct error *err)
{
    struct contact *contact = context;
    AUTO(free) char *problem = json_dup_text(message->json, "problem");
    struct node *node = contact->node;
    bool is_checked = pilots_site_of(contact->ctl, node)->health_check || node->config->hours ||
                      node->config->owner_away_s > 0;
    if (!problem && is_checked && json_get_bool(message->json, "unchecked"))
        problem = xstrdup("its first health check has not ended");
    free(contact->reported);
    contact->reported = problem ? xstrndup(problem, strnlen(problem, 200)) : NULL;
    const char *why = json_get_string(message->json, "withheld");
    str_set(&node->withheld, why ? format_label("%s", why).text : NULL);
    if (why)
        attempts_vacate(contact->ctl, node);
    note_change(contact);
    return 0;
}

static int take_hardware(struct contact *contact, const json_t *json, struct error *err)
{
    struct node *node = contact->node;
    struct hardware reported = { 0 };
    AUTO(buf) struct buf before = { 0 }, after = { 0 };
    int rc = record_read(&hardware_type, &reported, json, err);
    record_put(&before, NULL, &hardware_type, &node->hardware);
    record_put(&after, NULL, &hardware_type, &reported);
    if (rc == 0 && !str_equal(before.data, after.data)) {
        record_copy(&hardware_type, &node->hardware, &reported);
        cluster_note_node(contact->ctl->cluster, node);
        contact_save(contact->ctl, node);
    }
    record_clear(&hardware_type, &reported);
    return rc;
}

static void check_gpus(struct contact *contact)
{
    bool any = false;
    cluster_refresh(contact->ctl->cluster);
    VEC_EACH(gpu, &contact->node->gpus)
        any = any || gpu->problem;
    if (any)
        attempts_check_gpus(contact->ctl, contact->node);
}

static int on_hardware(void *context, const struct link_message *message, struct error *err)
{
    TRY(take_hardware(context, json_object_get(message->json, "hardware"), err));
    check_gpus(context);
    return 0;
}

struct job *contact_find_attempt(const struct controller *ctl, const char *node,
                                 const char *attempt)
{
    int64_t id, number;
    struct job *job = attempt_name_parse(attempt, &id, &number) ? jobs_find_running(ctl, id) : NULL;
    bool ours = job && job->attempt->number == number &&
                str_equal(job->attempt->shares.items[0].node, node);
    return ours ? job : NULL;
}

static void reconcile(struct contact *contact, const json_t *attempts)
{
    struct controller *ctl = contact->ctl;
    const char *node = contact->node->name;
    strv_cleanup(&contact->strays);
    for (void *at = json_object_iter((json_t *)attempts); at;
         at = json_object_iter_next((json_t *)attempts, at)) {
        const char *name = json_object_iter_key(at);
        if (!contact_find_attempt(ctl, node, name) && !crew_find(ctl, node, name) &&
            !step_find_on(ctl, node, name))
            contact_disown(ctl, contact->node, name);
    }
    LIST_EACH(job, contact->jobs, next_on_node)
        attempt_resume(ctl, job,
                       json_has(attempts, attempt_name(job->id, job->attempt->number).text),
                       contact->incarnation);
    crews_resume(ctl, contact->node, attempts);
}

/* Returns whether the node may drop it now. */
static bool take_result(struct contact *contact, const char *name, const struct result *result,
                        int64_t ago_ms)
{
    struct controller *ctl = contact->ctl;
    const char *node = contact->node->name;
    struct crew *crew = crew_find(ctl, node, name);
    struct job *job = contact_find_attempt(ctl, node, name);
    struct running_step *step = step_find_on(ctl, node, name);
    if (crew)
        crew_take_result(crew, node, result, ago_ms);
    else if (job)
        attempt_finish(ctl, job, result, ago_ms);
    else if (step)
        step_take_result(ctl, step, node, result, ago_ms);
    return !crew;
}

static int on_hello(void *context, const struct link_message *message, struct error *err)
{
    static uint64_t links_so_far;
    struct contact *contact = context;
    const json_t *json = message->json;
    int64_t protocol = json_get_int(json, "protocol");
    if (protocol < LINK_OLDEST_PROTOCOL || protocol > LINK_PROTOCOL ||
        !json_get_string(json, "incarnation"))
        return fail(err, -EPROTO, "it speaks protocol %" PRId64 "; upgrade the %s", protocol,
                    protocol > LINK_PROTOCOL ? "controller first" : "node");
    TRY(take_hardware(contact, json_object_get(json, "hardware"), err));
    cluster_refresh(contact->ctl->cluster);
    log_line("node %s is connected", contact->node->name);
    str_set(&contact->incarnation, json_get_string(json, "incarnation"));
    contact->serial = ++links_so_far;
    contact->node->connected = true;
    trigger_cancel(contact->silence);
    /* The node must check the epoch before it takes a pong as leave to go on. */
    send_settings(contact);
    TRY(on_ping(contact, message, err));
    reconcile(contact, json_object_get(json, "attempts"));
    check_gpus(contact);
    return on_health(contact, message, err);
}

static int on_ended(void *context, const struct link_message *message, struct error *err)
{
    struct contact *contact = context;
    struct label found = json_find_name(message->text, "name");
    const char *name = found.text;
    AUTO(result) struct result result = { 0 };
    result_cleanup(&result);
    if (!*name || !contact->node->connected)
        return fail(err, -EPROTO, "it sent a result out of turn");
    TRY(record_scan(&result_type, &result, json_find(message->text, "result"), err));
    if (take_result(contact, name, &result, json_find_count(message->text, "ago_ms")))
        contact_forget(contact->ctl, contact->node, name);
    for (size_t i = contact->strays.count; i-- > 0;) {
        if (str_equal(contact->strays.items[i], name)) {
            strv_remove(&contact->strays, i);
            note_change(contact);
        }
    }
    return 0;
}

static void on_closed(void *context, const char *why)
{
    struct contact *contact = context;
    log_line("node %s is disconnected: %s", contact->node->name, why);
    link_free(TAKE(contact->link));
    contact->node->connected = false;
    trigger_after(contact->silence, 0);
    note_change(contact);
}

void contact_connect(struct node *node, struct bufferevent *stream)
{
    /* All that a node may send. */
    static const struct link_route routes[] = {
        { "ended", on_ended, .unparsed = true },
        { "ping", on_ping },
        { "hello", on_hello },
        { "health", on_health },
        { "hardware", on_hardware },
        { 0 },
    };
    struct contact *contact = node->contact;
    if (contact->link)
        on_closed(contact, "it has made a new link");
    contact->link = link_new(stream, routes, on_closed, contact);
    link_set_timeout(contact->link, 3 * slowest_heartbeat_ms);
}
