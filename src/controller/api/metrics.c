/* /metrics, in Prometheus's text format. docs/admin/prometheus.md lists them. */
#include "base/text.h"
#include "controller/api/api.h"
#include "controller/features/cluster_use.h"
#include "controller/features/sessions.h"
#include "controller/jobs/jobs.h"
#include "controller/jobs/use_counters.h"
#include "net/tls_names.h"

static void put_heading(struct buf *out, const char *name, const char *help)
{
    buf_printf(out, "# HELP berth_%s %s\n# TYPE berth_%s %s\n", name, help, name,
               strstr(name, "_total") ? "counter" : "gauge");
}

/* Prometheus takes only UTF-8, so the value is cut where it stops being that. */
static void put_label_value(struct buf *out, const char *value)
{
    size_t length = utf8_valid_prefix(value, strlen(value));
    for (size_t i = 0; i < length; i++) {
        if (strchr("\\\"\n", value[i]))
            buf_putc(out, '\\');
        buf_putc(out, value[i] == '\n' ? 'n' : value[i]);
    }
}

/* `labels` are names and values in turn, and end in NULL. */
static void put_sample(struct buf *out, const char *name, const char *const *labels, int64_t milli)
{
    buf_printf(out, "berth_%s", name);
    for (const char *const *label = labels; label && *label; label += 2) {
        buf_printf(out, "%c%s=\"", label == labels ? '{' : ',', *label);
        put_label_value(out, label[1] ?: "");
        buf_puts(out, label[2] ? "\"" : "\"}");
    }
    buf_printf(out, " %s\n", format_milli(milli).text);
}
#define LABELS(...) ((const char *[]){ __VA_ARGS__, NULL })

static void put_nodes(struct buf *out, const struct node_view *views, size_t count)
{
    static const struct {
        const char *name, *help;
        size_t offset;
        int64_t scale;
    } amounts[] = {
        { "node_cpus", "CPUs for jobs.", offsetof(struct node_view, cpus), 1000 },
        { "node_cpus_used", "CPUs that jobs hold.", offsetof(struct node_view, cpus_used), 1000 },
        { "node_memory_bytes", "Memory for jobs.", offsetof(struct node_view, memory_bytes), 1000 },
        { "node_memory_used_bytes", "Memory that jobs hold.",
          offsetof(struct node_view, memory_used_bytes), 1000 },
        { "node_gpus", "GPUs.", offsetof(struct node_view, gpus), 1000 },
        { "node_gpus_used", "GPUs that jobs hold.", offsetof(struct node_view, gpus_used_milli),
          1 },
        { "node_gpus_claimed", "GPUs that sleeping jobs will want back.",
          offsetof(struct node_view, gpus_claimed_milli), 1 },
        { "node_gpus_lent", "Those of them that other jobs hold meanwhile.",
          offsetof(struct node_view, gpus_lent_milli), 1 },
        { "node_jobs_asleep", "Jobs that sleep.", offsetof(struct node_view, sleepers), 1000 },
        { "node_load1", "The machine's load average over a minute.",
          offsetof(struct node_view, readings.load_milli), 1 },
        { "node_system_memory_free_bytes", "Memory that programs could still get.",
          offsetof(struct node_view, readings.memory_free_bytes), 1000 },
        { "node_system_memory_used_bytes", "The rest of the machine's memory.",
          offsetof(struct node_view, readings.memory_used_bytes), 1000 },
    };
    const struct node_view *end = views + count;
    put_heading(out, "node_state", "1 for the state that a node is in.");
    for (const struct node_view *node = views; node < end; node++)
        put_sample(out, "node_state", LABELS("node", node->name, "state", node->state), 1000);
    for (size_t i = 0; i < COUNT_OF(amounts); i++) {
        put_heading(out, amounts[i].name, amounts[i].help);
        for (const struct node_view *node = views; node < end; node++) {
            int64_t amount = *(const int64_t *)((const char *)node + amounts[i].offset);
            if (amount != NONE)
                put_sample(out, amounts[i].name, LABELS("node", node->name),
                           amount * amounts[i].scale);
        }
    }
}

static int64_t busy_milli(const struct gpu_view *gpu)
{
    return gpu->busy_percent == NONE ? NONE : gpu->busy_percent * 10;
}

static int64_t used_milli(const struct gpu_view *gpu)
{
    return gpu->used_milli;
}

static int64_t withdrawn_milli(const struct gpu_view *gpu)
{
    return gpu->problem ? 1000 : 0;
}

static void put_each_gpu(struct buf *out, const struct cluster_use *use, const char *name,
                         const char *help, int64_t (*milli_of)(const struct gpu_view *gpu))
{
    put_heading(out, name, help);
    VEC_EACH(node, &use->nodes)
        VEC_EACH(gpu, &node->devices)
            if (milli_of(gpu) != NONE)
                put_sample(out, name,
                           LABELS("node", node->name, "uuid", gpu->uuid, "type", gpu->type),
                           milli_of(gpu));
}

/* To Prometheus, an empty label is none at all. */
static const char *account_label(const char *account)
{
    return account && *account ? account : "(none)";
}

static void put_gpus(struct buf *out, const struct cluster_use *use)
{
    put_each_gpu(out, use, "gpu_busy_ratio", "How busy a GPU is, where that is measured.",
                 busy_milli);
    put_each_gpu(out, use, "gpu_held_ratio", "How much of a GPU jobs hold.", used_milli);
    put_each_gpu(out, use, "gpu_withdrawn", "1 while a GPU takes no jobs because of a fault.",
                 withdrawn_milli);
    put_heading(out, "gpu_holder_ratio", "How much of a GPU the jobs of a user and account hold.");
    HASH_EACH(each, use->holdings)
        put_sample(out, "gpu_holder_ratio",
                   LABELS("node", each->node, "uuid", each->uuid, "type", each->type, "user",
                          each->user, "account", account_label(each->account)),
                   each->milli);
}

static void put_accounts(struct buf *out, const struct cluster_use *use)
{
    put_heading(out, "account_jobs_running", "Tasks that an account is running.");
    HASH_EACH(each, use->accounts)
        put_sample(out, "account_jobs_running", LABELS("account", account_label(each->user)),
                   each->jobs * 1000);
    put_heading(out, "account_cpus_used", "CPUs that an account's jobs hold.");
    HASH_EACH(each, use->accounts)
        put_sample(out, "account_cpus_used", LABELS("account", account_label(each->user)),
                   each->cpus * 1000);
    put_heading(out, "account_gpus_used", "GPUs that an account's jobs hold.");
    HASH_EACH(each, use->accounts)
        VEC_EACH(held, &each->gpu_types)
            put_sample(out, "account_gpus_used",
                       LABELS("account", account_label(each->user), "type", held->type),
                       held->milli);
}

static void put_counters(struct buf *out, const struct controller *ctl)
{
    static const struct {
        const char *name, *help;
        size_t offset;
        int64_t scale;
    } counters[] = {
        { "account_jobs_started_total", "Launches.", offsetof(struct usage_sum, waits), 1000 },
        { "account_wait_seconds_total", "How long those had waited.",
          offsetof(struct usage_sum, waited_ms), 1 },
        { "account_cpu_held_seconds_total", "CPUs times seconds, of jobs that have ended.",
          offsetof(struct usage_sum, cpus.held), 1 },
        { "account_cpu_measured_seconds_total", "The part of those whose use was measured.",
          offsetof(struct usage_sum, cpus.measured), 1 },
        { "account_cpu_busy_seconds_total", "The part of those that was really used.",
          offsetof(struct usage_sum, cpus.used), 1 },
        { "account_gpu_held_seconds_total", "GPUs times seconds, of jobs that have ended.",
          offsetof(struct usage_sum, gpus.held), 1 },
        { "account_gpu_measured_seconds_total", "The part of those whose use was measured.",
          offsetof(struct usage_sum, gpus.measured), 1 },
        { "account_gpu_busy_seconds_total", "The part of those that was really used.",
          offsetof(struct usage_sum, gpus.used), 1 },
        { "account_gpu_slept_seconds_total", "GPUs times seconds that those jobs gave up asleep.",
          offsetof(struct usage_sum, gpus.slept), 1 },
    };
    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        put_heading(out, counters[i].name, counters[i].help);
        HASH_EACH(group, use_counters(ctl)) {
            int64_t amount = *(const int64_t *)((const char *)&group->whole + counters[i].offset);
            put_sample(out, counters[i].name,
                       LABELS("account", account_label(group->names.account), "type",
                              group->names.gpu_type),
                       amount * counters[i].scale);
        }
    }
}

static void put_users(struct buf *out, const struct cluster_use *use)
{
    put_heading(out, "user_cpus_used", "CPUs that a user's jobs hold.");
    HASH_EACH(user, use->users)
        put_sample(out, "user_cpus_used", LABELS("user", user->user), user->cpus * 1000);
    put_heading(out, "user_gpus_used", "GPUs that a user's jobs hold.");
    HASH_EACH(user, use->users)
        put_sample(out, "user_gpus_used", LABELS("user", user->user), user->gpus_milli);
}

static void put_queues(struct buf *out, const struct cluster_use *use)
{
    put_heading(out, "queue_jobs", "Tasks that run in a queue, or wait for it.");
    VEC_EACH(queue, &use->queues) {
        put_sample(out, "queue_jobs", LABELS("queue", queue->name, "state", "running"),
                   queue->running * 1000);
        put_sample(out, "queue_jobs", LABELS("queue", queue->name, "state", "pending"),
                   queue->pending * 1000);
    }
}

static void put_turns(struct buf *out, const char *name, const char *help,
                      const struct turn_histogram *turns)
{
    buf_printf(out, "# HELP berth_%s %s\n# TYPE berth_%s histogram\n", name, help, name);
    struct label bucket_name = format_label("%s_bucket", name);
    int64_t count = 0;
    for (size_t i = 0; i <= TURN_BOUND_COUNT; i++) {
        struct label bound =
            i < TURN_BOUND_COUNT ? format_milli(turn_bounds_ms[i]) : (struct label){ "+Inf" };
        count += turns->counts[i];
        put_sample(out, bucket_name.text, LABELS("le", bound.text), count * 1000);
    }
    put_sample(out, format_label("%s_sum", name).text, NULL, turns->sum_us / 1000);
    put_sample(out, format_label("%s_count", name).text, NULL, count * 1000);
}

static void put_event_loop(struct buf *out, const struct turn_times *times)
{
    put_turns(out, "loop_turn_seconds", "How long the turns of the event loop took.", &times->wall);
    put_turns(out, "loop_turn_cpu_seconds", "The CPU time of the same.", &times->cpu);
    put_heading(out, "loop_longest_turn_seconds", "The longest turn so far, by each clock.");
    put_sample(out, "loop_longest_turn_seconds", LABELS("clock", "wall"),
               times->wall.longest_us / 1000);
    put_sample(out, "loop_longest_turn_seconds", LABELS("clock", "cpu"),
               times->cpu.longest_us / 1000);
}

static int reply_with_metrics(struct call *call, struct cluster_use *use, struct error *err)
{
    struct controller *ctl = call->ctl;
    struct buf *out = &call->reply;
    int64_t sessions = 0;
    HASH_EACH(session, ctl->sessions)
        sessions += session->ended_ms == NONE;
    put_heading(out, "store_writable", "0 while the controller cannot write its store.");
    put_sample(out, "store_writable", NULL, store_failure(ctl->store) ? 0 : 1000);
    put_heading(out, "job_ids_total", "Ids given to jobs, arrays and their tasks.");
    put_sample(out, "job_ids_total", NULL, (jobs_next_id(ctl) - 1) * 1000);
    put_heading(out, "sessions", "Sessions that have not ended.");
    put_sample(out, "sessions", NULL, sessions * 1000);
    put_heading(out, "certificate_expiry_timestamp_seconds",
                "When the certificate that browsers and Prometheus are shown expires.");
    put_sample(out, "certificate_expiry_timestamp_seconds", NULL,
               tls_names_expiry_s(ctl->site_tls ?: ctl->tls) * 1000);
    put_event_loop(out, &ctl->turn_times);
    put_queues(out, use);
    put_users(out, use);
    put_accounts(out, use);
    put_counters(out, ctl);
    put_gpus(out, use);
    put_nodes(out, use->nodes.items, use->nodes.count);
    http_reply(call->request, 200, "text/plain; version=0.0.4; charset=utf-8", out->data,
               out->length);
    call_free(call);
    return 0;
}

static int get_metrics(struct call *call, struct error *err)
{
    return call_with_cluster_use(
        call, USE_OF_NODES | USE_OF_QUEUES | USE_OF_USERS | USE_OF_ACCOUNTS | USE_OF_GPUS,
        reply_with_metrics);
}

const struct route metric_routes[] = {
    { "GET", "/metrics", FOR_USERS, get_metrics, "The cluster's figures, for Prometheus" },
    { 0 },
};
