/* A card keeps its place in the list until the machine reboots, since running jobs hold it by that.
 * Withdrawing one ends its jobs, so that takes a driver's word: a look that hangs, crashes or
 * cannot tell changes nothing, and only lets the readings go stale. */
#include "base/clock.h"
#include "base/log.h"
#include "node/agent.h"
#include "node/gpus_lookout.h"

/* Until the controller says otherwise. */
static const int64_t default_interval_ms = 10000;
/* A driver that is slower than this holds up the node no longer; its cards are added later. */
static const int64_t open_patience_ms = 5000;
/* Eight cards that no process keeps awake can take most of a minute to start. */
static const int64_t start_patience_ms = 120000;
/* In intervals. Readings outlast one late look, and a lookout outlasts its readings. */
static const int64_t readings_last = 3, look_patience = 5;
/* Long enough for a killed process to end. One that does not is left to the next round. */
static const int64_t reap_after_ms = 100;

/* Where one driver is watched from. */
struct post {
    struct gpu_watch *watch;
    enum gpu_kind kind;
    struct lookout lookout;
    struct trigger *answered; /* NULL unless a look is under way */
    int64_t asked_ms, give_up_ms;
    bool postponed; /* a look is due once the last lookout has ended */
    char *signs;    /* as they were at the last look, unless that one met trouble */
    char *complaint;
};

struct gpu_watch {
    struct agent *agent;
    struct cards cards;
    VEC(struct post) posts; /* complete before any is attended to, so they do not move */
    struct trigger *due, *reap;
    int64_t interval_ms;
    char *complaint, *busy; /* the latter as it was last published */
};

/* Logs what is wrong when it changes, and not at every look. */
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
           str_equal(a->problem, b->problem);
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
        log_line("GPU %zu (%s, %s) is %s%s", i, gpu->type, gpu->uuid,
                 gpu->problem ? "withdrawn: " : "offered", gpu->problem ?: "");
        record_clear(&gpu_type, &gpus->items[i]);
        record_copy(&gpu_type, &gpus->items[i], gpu);
        changed = true;
    }
    return changed;
}

void gpus_put_busy(struct buf *out, const char *key, const struct agent *agent)
{
    json_open(out, key, '[');
    if (agent->gpu_watch)
        VEC_EACH(card, &agent->gpu_watch->cards.list)
            json_put_int(out, NULL, card->stale_ms > clock_steady_ms() ? card->busy_percent : NONE);
    json_close(out, ']');
}

/* The record comes first, so that a supervisor finds every card that the controller can give. */
static void publish(struct gpu_watch *watch)
{
    struct error err;
    complain(&watch->complaint, "GPUs", cards_save(&watch->cards, &err) < 0 ? err.message : NULL);
    if (update_gpus(&watch->agent->hardware.gpus, &watch->cards))
        uplink_send_hardware(watch->agent);
    AUTO(buf) struct buf busy = { 0 };
    gpus_put_busy(&busy, NULL, watch->agent);
    if (watch->agent->welcomed && !str_equal(busy.data, watch->busy))
        trigger_after(watch->agent->heartbeat, 0);
    str_set(&watch->busy, busy.data);
}

static void take_findings(struct post *post, const struct cards *found)
{
    struct gpu_watch *watch = post->watch;
    bool any = found->list.count;
    VEC_EACH(card, &watch->cards.list) {
        if (card->kind != post->kind || card->gpu.problem || cards_find(found, card->gpu.uuid))
            continue;
        card->gpu.problem = xstrdup(found->trouble ?: "its driver no longer lists it");
        any = true;
    }
    VEC_EACH(seen, &found->list) {
        if (watch->agent->tenancy && !watch->agent->tenancy->has_card(found, seen))
            continue;
        struct card *card =
            cards_find(&watch->cards, seen->gpu.uuid) ?: cards_add(&watch->cards, post->kind, NULL);
        record_clear(&card_type, card);
        record_copy(&card_type, card, seen);
        card->stale_ms = post->asked_ms + readings_last * watch->interval_ms;
    }
    complain(&post->complaint, post->lookout.driver->name, found->trouble);
    if (any)
        publish(watch);
}

static void dismiss(struct post *post)
{
    trigger_free(TAKE(post->answered));
    if (post->lookout.socket >= 0)
        trigger_after(post->watch->reap, reap_after_ms);
    lookout_dismiss(&post->lookout);
}

static void give_up(struct post *post, const char *why)
{
    dismiss(post);
    str_set(&post->signs, NULL);
    complain(&post->complaint, post->lookout.driver->name, why);
}

static void hear(struct post *post, int64_t deadline_ms)
{
    AUTO(cards) struct cards found = { 0 };
    struct error err;
    int rc = lookout_hear(&post->lookout, deadline_ms, &found, &err);
    if (rc == -EAGAIN)
        return;
    if (rc < 0)
        return give_up(post, err.message);
    trigger_free(TAKE(post->answered));
    /* A driver may not notice that a card is back until it is started afresh. */
    if (!post->lookout.driver->has_readings || !found.list.count || found.trouble)
        dismiss(post);
    if (found.trouble)
        str_set(&post->signs, NULL);
    take_findings(post, &found);
}

static void on_answered(void *post)
{
    hear(post, 0);
}

static void ask(struct post *post)
{
    struct gpu_watch *watch = post->watch;
    struct error err;
    post->asked_ms = clock_steady_ms();
    post->give_up_ms = post->asked_ms +
                       (post->lookout.pid ? look_patience * watch->interval_ms : start_patience_ms);
    if (lookout_ask(&post->lookout, &err) < 0)
        return give_up(post, err.message);
    post->answered =
        trigger_on_readable(watch->agent->loop, post->lookout.socket, on_answered, post);
}

static void attend(struct post *post)
{
    const struct gpu_driver *driver = post->lookout.driver;
    if (post->answered) {
        if (clock_steady_ms() >= post->give_up_ms)
            give_up(post, "the driver does not answer");
        return;
    }
    AUTO(buf) struct buf signs = { 0 };
    bool possible = driver->glance(&signs);
    bool changed = !str_equal(buf_text(&signs), post->signs);
    if (changed || !possible)
        dismiss(post);
    /* More lookouts would only get stuck behind one that cannot be killed. */
    post->postponed = !lookout_reap(&post->lookout);
    if (!possible) {
        str_set(&post->signs, NULL);
        return take_findings(post, &(struct cards){ 0 });
    }
    if (post->postponed || !(changed || driver->has_readings))
        return;
    str_set(&post->signs, buf_text(&signs));
    ask(post);
}

static void on_due(void *context)
{
    struct gpu_watch *watch = context;
    VEC_EACH(post, &watch->posts)
        attend(post);
    trigger_after(watch->due, watch->interval_ms);
}

static void on_reap(void *context)
{
    struct gpu_watch *watch = context;
    VEC_EACH(post, &watch->posts)
        if (lookout_reap(&post->lookout) && post->postponed)
            attend(post);
}

static void recall(struct gpu_watch *watch)
{
    const struct agent *agent = watch->agent;
    if (cards_load(&watch->cards, &(struct error){ 0 }) < 0 || agent->hardware.rehearsed ||
        !str_equal(watch->cards.incarnation, agent->incarnation))
        cards_cleanup(&watch->cards);
    str_set(&watch->cards.incarnation, agent->incarnation);
    publish(watch);
}

void gpus_open(struct agent *agent)
{
    struct gpu_watch *watch = agent->gpu_watch = NEW(struct gpu_watch);
    watch->agent = agent;
    watch->interval_ms = default_interval_ms;
    watch->due = trigger_new(agent->loop, on_due, watch);
    watch->reap = trigger_new(agent->loop, on_reap, watch);
    for (size_t kind = 0; kind < GPU_KIND_COUNT; kind++)
        VEC_PUSH(&watch->posts, (struct post){ watch, kind, { gpu_drivers[kind], -1 } });
    recall(watch);
    if (agent->hardware.rehearsed)
        return;
    on_due(watch);
    /* They are heard in turn, so that the list has the same order at every boot. */
    int64_t deadline_ms = clock_steady_ms() + open_patience_ms;
    VEC_EACH(post, &watch->posts)
        if (post->answered)
            hear(post, deadline_ms);
}

void gpus_set_interval(struct agent *agent, int64_t interval_s)
{
    struct gpu_watch *watch = agent->gpu_watch;
    if (agent->hardware.rehearsed || interval_s <= 0 || interval_s * 1000 == watch->interval_ms)
        return;
    watch->interval_ms = interval_s * 1000;
    trigger_after(watch->due, 0);
}

void gpus_close(struct agent *agent)
{
    AUTO(free) struct gpu_watch *watch = TAKE(agent->gpu_watch);
    if (!watch)
        return;
    VEC_EACH(post, &watch->posts) {
        dismiss(post);
        free(post->signs);
        free(post->complaint);
    }
    free(watch->posts.items);
    trigger_free(watch->due);
    trigger_free(watch->reap);
    cards_cleanup(&watch->cards);
    free(watch->complaint);
    free(watch->busy);
}
