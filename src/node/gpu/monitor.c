/* Decides when each GPU driver is queried. A card keeps its place in the list until the machine
 * reboots, since running jobs hold it by that. */
#include "base/clock.h"
#include "base/log.h"
#include "node/agent.h"
#include "node/gpu/findings.h"
#include "node/gpu/probe.h"
#include "node/gpu/recheck.h"

/* Until the controller says otherwise. */
static const int64_t default_interval_ms = 10000;
/* A driver that is slower than this holds up the node no longer; its cards are added later. */
static const int64_t open_patience_ms = 5000;
/* Eight cards that no process keeps awake can take most of a minute to start. */
static const int64_t start_patience_ms = 120000;
/* In intervals. Readings stay valid through one late answer, and a probe is killed only after its
 * readings have expired. */
static const int64_t readings_last = 3, query_patience = 5;
/* This holds however long the interval is, because launches wait for the answer. */
static const int64_t most_query_patience_ms = 60000;
/* Long enough for a killed process to end, as a rule. */
static const int64_t reap_after_ms = 100;

/* One driver, and its probe. */
struct driver_watch {
    struct gpu_monitor *monitor;
    enum gpu_kind kind;
    struct gpu_probe probe;
    struct trigger *answered; /* NULL unless a query is under way */
    struct trigger *overdue;
    int64_t asked_ms;
    /* How many rechecks had been requested as this query began, and as the last one began that has
     * been answered. */
    uint64_t answering, settled;
    bool kept;         /* its probe is from an earlier round */
    bool postponed;    /* a query is due once the last probe has ended */
    char *fingerprint; /* from the last query; NULL if that one met trouble */
    char *complaint;
};

struct gpu_monitor {
    struct agent *agent;
    struct cards cards;
    VEC(struct driver_watch) drivers; /* filled once, so pointers to them stay valid */
    struct trigger *due, *reap;
    struct gpu_recheck *recheck;
    int64_t interval_ms;
    char *complaint, *busy; /* the latter as it was last published */
};

/* Logs what is wrong when it changes, and not at every query. */
static void complain(char **last, const char *subject, const char *complaint)
{
    if (complaint && !str_equal(complaint, *last))
        log_line("%s: %s", subject, complaint);
    str_set(last, complaint);
}

static bool is_same_gpu(const struct gpu *a, const struct gpu *b)
{
    return str_equal(a->uuid, b->uuid) && str_equal(a->type, b->type) &&
           str_equal(a->name, b->name) && a->memory_bytes == b->memory_bytes &&
           a->capability_milli == b->capability_milli && a->cuda_version == b->cuda_version &&
           str_equal(a->problem, b->problem) && str_equal(a->fault, b->fault);
}

/* True if `gpus` had to change. */
static bool update_gpus(gpu_list *gpus, const struct cards *cards)
{
    bool changed = false;
    for (size_t i = 0; i < cards->list.count; i++) {
        const struct gpu *gpu = &cards->list.items[i].gpu;
        if (i == gpus->count)
            VEC_PUSH(gpus, (struct gpu){ 0 });
        if (is_same_gpu(gpu, &gpus->items[i]))
            continue;
        const char *why = gpu_why_withdrawn(gpu);
        log_line("GPU %zu (%s, %s) is %s%s", i, gpu->type, gpu->uuid,
                 why ? "withdrawn: " : "offered", why ?: "");
        record_clear(&gpu_type, &gpus->items[i]);
        record_copy(&gpu_type, &gpus->items[i], gpu);
        changed = true;
    }
    return changed;
}

static size_t count_cards(const struct driver_watch *watched, bool withdrawn)
{
    size_t count = 0;
    VEC_EACH(card, &watched->monitor->cards.list)
        count += card->kind == watched->kind && !!gpu_why_withdrawn(&card->gpu) == withdrawn;
    return count;
}

/* A card that has never worked is in no list, so only this can say why it is missing. OpenCL is
 * left out, since many desktops have a broken driver of that kind that nobody misses. True if it
 * had to change. */
static bool update_trouble(char **trouble, const struct gpu_monitor *monitor)
{
    AUTO(buf) struct buf text = { 0 };
    VEC_EACH(watched, &monitor->drivers) {
        if (!watched->complaint || watched->kind == GPU_OPENCL || count_cards(watched, true))
            continue;
        buf_separate(&text, "; ");
        buf_printf(&text, "%s: %.250s", watched->probe.driver->name, watched->complaint);
    }
    bool changed = !str_equal(text.data, *trouble);
    str_set(trouble, text.data);
    return changed;
}

void gpus_put_busy(struct buf *out, const char *key, const struct agent *agent)
{
    json_open(out, key, '[');
    if (agent->gpu_monitor)
        VEC_EACH(card, &agent->gpu_monitor->cards.list)
            json_put_int(out, NULL, card->stale_ms > clock_steady_ms() ? card->busy_percent : NONE);
    json_close(out, ']');
}

/* The record comes first, so that a supervisor finds every card that the controller can give. */
static void publish(struct gpu_monitor *monitor)
{
    struct error err;
    int rc = cards_save(&monitor->cards, &err);
    complain(&monitor->complaint, "GPUs", rc < 0 ? err.message : NULL);
    struct hardware *hardware = &monitor->agent->hardware;
    bool changed = update_gpus(&hardware->gpus, &monitor->cards);
    if (update_trouble(&hardware->gpu_trouble, monitor) || changed)
        uplink_send_hardware(monitor->agent);
    AUTO(buf) struct buf busy = { 0 };
    gpus_put_busy(&busy, NULL, monitor->agent);
    if (monitor->agent->welcomed && !str_equal(busy.data, monitor->busy))
        trigger_after(monitor->agent->heartbeat, 0);
    str_set(&monitor->busy, busy.data);
}

static void take_findings(struct driver_watch *watched, const struct cards *found)
{
    struct gpu_monitor *monitor = watched->monitor;
    const struct pilot_hooks *pilot = monitor->agent->pilot;
    bool any = found->list.count || count_cards(watched, false) || count_cards(watched, true) ||
               watched->complaint || found->trouble;
    cards_note_missing(&monitor->cards, watched->kind, found);
    VEC_EACH(seen, &found->list) {
        if (pilot && !pilot->has_card(found, seen))
            cards_pass_over(&monitor->cards, seen);
        else
            cards_note_seen(&monitor->cards, found, seen,
                            watched->asked_ms + readings_last * monitor->interval_ms);
    }
    complain(&watched->complaint, watched->probe.driver->name, found->trouble);
    if (any)
        publish(monitor);
}

static void query_if_due(struct driver_watch *watched);

/* Answers each request for a recheck once every driver with a card on offer has been queried since
 * the request came. Starts the queries that are still needed. */
static void serve_rechecks(void *context)
{
    struct gpu_monitor *monitor = context;
    uint64_t requests = gpu_recheck_requests(monitor->recheck), settled = requests;
    VEC_EACH(watched, &monitor->drivers) {
        if (!watched->probe.driver->has_readings || !count_cards(watched, false))
            continue;
        if (watched->settled < requests)
            query_if_due(watched);
        if (count_cards(watched, false))
            settled = MIN(settled, watched->settled);
    }
    gpu_recheck_answer(monitor->recheck, settled);
}

static void kill_probe(struct driver_watch *watched)
{
    trigger_free(TAKE(watched->answered));
    trigger_cancel(watched->overdue);
    if (watched->probe.socket >= 0)
        trigger_after(watched->monitor->reap, reap_after_ms);
    gpu_probe_kill(&watched->probe);
    watched->kept = false;
}

static void give_up(struct driver_watch *watched, const char *why)
{
    kill_probe(watched);
    str_set(&watched->fingerprint, NULL);
    complain(&watched->complaint, watched->probe.driver->name, why);
    cards_note_failed_query(&watched->monitor->cards, watched->kind, why);
    publish(watched->monitor);
}

static void receive_answer(struct driver_watch *watched, int64_t deadline_ms)
{
    AUTO(cards) struct cards found = { 0 };
    struct error err;
    int rc = gpu_probe_receive(&watched->probe, deadline_ms, &found, &err);
    if (rc == -EAGAIN)
        return;
    if (rc < 0)
        return give_up(watched, err.message);
    trigger_free(TAKE(watched->answered));
    trigger_cancel(watched->overdue);
    take_findings(watched, &found);
    if (!found.outdated)
        watched->settled = watched->answering;
    bool stays = watched->probe.driver->has_readings && found.list.count;
    if (!stays && found.trouble)
        str_set(&watched->fingerprint, NULL);
    /* A driver may not notice that a card is back until it is started afresh. The next probe
     * follows at once, since nobody hears of the other cards' incidents meanwhile. */
    bool renew = found.outdated || (stays && found.trouble && watched->kept);
    if (renew || !stays)
        kill_probe(watched);
    if (renew)
        query_if_due(watched);
}

static void on_answered(void *context)
{
    struct driver_watch *watched = context;
    receive_answer(watched, 0);
    serve_rechecks(watched->monitor);
}

static void on_overdue(void *context)
{
    struct driver_watch *watched = context;
    give_up(watched, "the driver does not answer");
    serve_rechecks(watched->monitor);
}

static void ask(struct driver_watch *watched)
{
    struct gpu_monitor *monitor = watched->monitor;
    struct error err;
    int64_t patience_ms = watched->probe.pid
                              ? MIN(query_patience * monitor->interval_ms, most_query_patience_ms)
                              : start_patience_ms;
    watched->asked_ms = clock_steady_ms();
    watched->answering = gpu_recheck_requests(monitor->recheck);
    if (gpu_probe_ask(&watched->probe, &err) < 0)
        return give_up(watched, err.message);
    watched->answered =
        trigger_on_readable(monitor->agent->loop, watched->probe.socket, on_answered, watched);
    trigger_after(watched->overdue, patience_ms);
}

static void query_if_due(struct driver_watch *watched)
{
    const struct gpu_driver *driver = watched->probe.driver;
    if (watched->answered)
        return;
    AUTO(buf) struct buf fingerprint = { 0 };
    bool possible = driver->may_have_cards(&fingerprint);
    bool changed = !str_equal(buf_text(&fingerprint), watched->fingerprint);
    if (changed || !possible)
        kill_probe(watched);
    /* More probes would only get stuck behind one that cannot be killed. */
    watched->postponed = !gpu_probe_reap(&watched->probe);
    if (!possible) {
        str_set(&watched->fingerprint, NULL);
        return take_findings(watched, &(struct cards){ 0 });
    }
    if (watched->postponed || !(changed || driver->has_readings))
        return;
    str_set(&watched->fingerprint, buf_text(&fingerprint));
    ask(watched);
}

static void on_due(void *context)
{
    struct gpu_monitor *monitor = context;
    VEC_EACH(watched, &monitor->drivers) {
        watched->kept = watched->probe.socket >= 0 && !watched->answered;
        query_if_due(watched);
    }
    serve_rechecks(monitor);
    trigger_after(monitor->due, monitor->interval_ms);
}

static void on_reap(void *context)
{
    struct gpu_monitor *monitor = context;
    VEC_EACH(watched, &monitor->drivers) {
        if (!gpu_probe_reap(&watched->probe))
            trigger_after(monitor->reap, reap_after_ms);
        else if (watched->postponed)
            query_if_due(watched);
    }
    serve_rechecks(monitor);
}

int gpus_on_resume(void *agent, const struct link_message *message, struct error *err)
{
    struct gpu_monitor *monitor = ((struct agent *)agent)->gpu_monitor;
    cards_forget_incidents(&monitor->cards);
    if (monitor->cards.list.count)
        trigger_after(monitor->due, 0);
    return 0;
}

static void recall(struct gpu_monitor *monitor)
{
    const struct agent *agent = monitor->agent;
    /* A record that cannot be read is made anew, like one from an earlier boot. */
    if (cards_load(&monitor->cards, &(struct error){ 0 }) < 0 || agent->hardware.rehearsed ||
        !str_equal(monitor->cards.incarnation, agent->incarnation))
        cards_cleanup(&monitor->cards);
    str_set(&monitor->cards.incarnation, agent->incarnation);
    publish(monitor);
}

void gpus_open(struct agent *agent)
{
    struct gpu_monitor *monitor = agent->gpu_monitor = NEW(struct gpu_monitor);
    monitor->agent = agent;
    monitor->interval_ms = default_interval_ms;
    monitor->due = trigger_new(agent->loop, on_due, monitor);
    monitor->reap = trigger_new(agent->loop, on_reap, monitor);
    for (size_t kind = 0; kind < GPU_KIND_COUNT; kind++)
        VEC_PUSH(&monitor->drivers,
                 (struct driver_watch){ monitor, kind, { gpu_drivers[kind], -1 } });
    VEC_EACH(watched, &monitor->drivers)
        watched->overdue = trigger_new(agent->loop, on_overdue, watched);
    recall(monitor);
    if (agent->hardware.rehearsed)
        return;
    struct error err;
    monitor->recheck = gpu_recheck_new(agent->loop, serve_rechecks, monitor, &err);
    if (!monitor->recheck)
        log_line("GPUs: %s", err.message);
    on_due(monitor);
    /* Their answers are read in turn, so that the list has the same order at every boot. */
    int64_t deadline_ms = clock_steady_ms() + open_patience_ms;
    VEC_EACH(watched, &monitor->drivers)
        if (watched->answered)
            receive_answer(watched, deadline_ms);
}

void gpus_set_interval(struct agent *agent, int64_t interval_s)
{
    struct gpu_monitor *monitor = agent->gpu_monitor;
    if (agent->hardware.rehearsed || interval_s <= 0 || interval_s * 1000 == monitor->interval_ms)
        return;
    monitor->interval_ms = interval_s * 1000;
    trigger_after(monitor->due, 0);
}

void gpus_close(struct agent *agent)
{
    AUTO(free) struct gpu_monitor *monitor = TAKE(agent->gpu_monitor);
    if (!monitor)
        return;
    VEC_EACH(watched, &monitor->drivers) {
        kill_probe(watched);
        trigger_free(watched->overdue);
        free(watched->fingerprint);
        free(watched->complaint);
    }
    free(monitor->drivers.items);
    gpu_recheck_free(monitor->recheck);
    trigger_free(monitor->due);
    trigger_free(monitor->reap);
    cards_cleanup(&monitor->cards);
    free(monitor->complaint);
    free(monitor->busy);
}
