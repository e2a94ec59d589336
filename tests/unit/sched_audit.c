#include "sched_audit.h"

#include "base/hostlist.h"

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return #condition;                                                                     \
    } while (0)

static bool lists(const char *hostlist, const char *name)
{
    AUTO(strv) struct strv names = { 0 };
    hostlist_expand(hostlist, &names, &(struct error){ 0 });
    return strv_contains(&names, name);
}

static bool within(int64_t amount, int64_t limit)
{
    return limit == NONE || amount <= limit;
}

static bool crosses_reservation(const struct cluster *cluster, const struct job *job,
                                const char *node)
{
    const struct attempt *attempt = job->attempt;
    VEC_EACH(reservation, &cluster->reservations) {
        bool ends_first =
            attempt->time_limit_s != NONE &&
            attempt->started_ms + attempt->time_limit_s * 1000 <= reservation->start_ms;
        if (!ends_first && attempt->started_ms < reservation->end_ms &&
            lists(reservation->nodes, node) &&
            !strv_contains(&reservation->users, job->submission->user))
            return true;
    }
    return false;
}

static const char *audit_share(const struct cluster *cluster, const struct job *job,
                               const struct share *share)
{
    const struct request request = job_request(job);
    const struct queue_config *queue = cluster_queue(cluster, job->attempt->queue)->config;
    const struct node *node = cluster_node(cluster, share->node);
    REQUIRE(node->connected);
    REQUIRE(!queue->nodes || lists(queue->nodes, node->name));
    REQUIRE(!lists(request.excluded_nodes ?: "", node->name));
    REQUIRE(!crosses_reservation(cluster, job, node->name));
    VEC_EACH(feature, &request.features)
        REQUIRE(strv_contains(&node->config->features, *feature));

    int64_t gpus_milli = 0;
    VEC_EACH(gpu, &share->gpus)
        if ((!request.gpu_type || str_equal(gpu->type, request.gpu_type)) &&
            node->gpus.items[gpu->index].memory_bytes >= request.gpu_memory_bytes)
            gpus_milli += gpu->milli;
    REQUIRE(gpus_milli >= request.gpus_milli);
    REQUIRE(gpus_milli >= share->processes * request.gpus_per_process * WHOLE_GPU);
    REQUIRE(share->processes >= 1 && within(share->processes, request.processes_per_node ?: NONE));
    REQUIRE(share->cpus >= MAX(request.cpus, share->processes * (request.cpus_per_process ?: 1)));
    REQUIRE(share->memory_bytes >= request.memory_bytes);
    REQUIRE(share->memory_bytes >= share->cpus * request.memory_per_cpu_bytes);
    REQUIRE(!request.exclusive ||
            (share->cpus == node->cpus && share->gpus.count == node->gpus.count));
    return NULL;
}

const char *audit_start(const struct cluster *cluster, const struct job *job)
{
    const struct request request = job_request(job);
    const struct attempt *attempt = job->attempt;
    const struct queue_config *queue = cluster_queue(cluster, attempt->queue)->config;
    int64_t processes = 0, nodes = (int64_t)attempt->shares.count;
    bool has_required = !request.required_nodes;
    VEC_EACH(share, &attempt->shares) {
        const char *fault = audit_share(cluster, job, share);
        if (fault)
            return fault;
        REQUIRE(share == attempt->shares.items || !str_equal(share[-1].node, share->node));
        has_required = has_required || str_equal(share->node, request.required_nodes);
        processes += share->processes;
    }
    REQUIRE(has_required);
    REQUIRE(!job->held && attempt->started_ms >= request.begin_ms);
    REQUIRE(!request.queues.count || strv_contains(&request.queues, attempt->queue));
    REQUIRE(!request.time_limit_s || attempt->time_limit_s == request.time_limit_s);
    REQUIRE(within(attempt->time_limit_s == NONE ? UNLIMITED : attempt->time_limit_s,
                   queue->max_time_s));
    REQUIRE(nodes >= request.nodes && within(nodes, request.max_nodes ?: NONE));
    REQUIRE(request.max_nodes || !request.nodes || nodes == request_min_nodes(&request));
    REQUIRE(within(nodes, queue->max_nodes));
    REQUIRE(!request.processes || processes == request.processes);
    REQUIRE(allocation_gpus_milli(&attempt->shares) >= request.total_gpus * WHOLE_GPU);
    return NULL;
}

/* What is held of a node: by the jobs of one queue, or with NULL by all. */
struct load {
    int64_t cpus, memory_bytes, processes, scratch, gpus_milli[MAX_GPUS_PER_NODE];
};

static void count_load(const job_list *holders, const struct node *node, const char *queue,
                       struct load *load)
{
    VEC_EACH(job, holders) {
        VEC_EACH(share, &(*job)->attempt->shares) {
            if (!str_equal(share->node, node->name) ||
                (queue && !str_equal(queue, (*job)->attempt->queue)))
                continue;
            load->memory_bytes += share->memory_bytes;
            const struct strv consumables = job_request(*job).consumables;
            load->scratch += MAX(amount_of(&consumables, "scratch"), 0);
            if ((*job)->attempt->sleep.phase == PHASE_ASLEEP)
                continue;
            load->cpus += share->cpus;
            load->processes += share->processes;
            VEC_EACH(gpu, &share->gpus)
                load->gpus_milli[gpu->index] += gpu->milli;
        }
    }
}

static const char *audit_node(const struct cluster *cluster, const job_list *holders,
                              const struct node *node)
{
    struct load all = { 0 };
    count_load(holders, node, NULL, &all);
    REQUIRE(all.cpus <= node->cpus && all.memory_bytes <= node->memory_bytes);
    REQUIRE(all.scratch <= MAX(amount_of(&node->config->consumables, "scratch"), 0));
    for (size_t i = 0; i < MAX_GPUS_PER_NODE; i++)
        REQUIRE(all.gpus_milli[i] <= (i < node->gpus.count ? WHOLE_GPU : 0));
    VEC_EACH(queue, &cluster->queues) {
        struct load own = { 0 };
        count_load(holders, node, queue->name, &own);
        REQUIRE(within(own.cpus, queue->config->max_cpus_per_node));
        REQUIRE(within(own.processes, queue->config->slots));
    }
    return NULL;
}

/* Whether the jobs that match each name that is given keep to `cap`. */
static bool keep_to(const job_list *holders, struct limits cap, const char *user,
                    const char *account, const char *queue)
{
    struct limits held = { 0 };
    VEC_EACH(entry, holders) {
        const struct job *job = *entry;
        if (job_request(job).preemptible || (user && !str_equal(user, job->submission->user)) ||
            (account && !str_equal(account, job_request(job).account)) ||
            (queue && !str_equal(queue, job->attempt->queue)))
            continue;
        held.jobs++;
        if (job->attempt->sleep.phase == PHASE_ASLEEP)
            continue;
        held.cpus += allocation_cpus(&job->attempt->shares);
        held.gpus_milli += allocation_gpus_milli(&job->attempt->shares);
    }
    return within(held.cpus, cap.cpus) && within(held.gpus_milli, cap.gpus_milli) &&
           within(held.jobs, cap.jobs);
}

static const char *audit_limits(const struct cluster *cluster, const job_list *holders,
                                const struct job *job)
{
    const struct config *config = cluster->config;
    const char *user = job->submission->user, *account = job_request(job).account;
    const struct queue *queue = cluster_queue(cluster, job->attempt->queue);
    REQUIRE(keep_to(holders, config_limits(config, SECTION_USER, user), user, NULL, NULL));
    REQUIRE(!account ||
            keep_to(holders, config_limits(config, SECTION_ACCOUNT, account), NULL, account, NULL));
    REQUIRE(keep_to(holders, queue->config->total, NULL, NULL, queue->name));
    REQUIRE(keep_to(holders, queue->config->per_user, user, NULL, queue->name));
    int64_t siblings = 0, licences = 0;
    VEC_EACH(other, holders) {
        siblings += (*other)->submission == job->submission;
        const struct strv consumables = job_request(*other).consumables;
        licences += MAX(amount_of(&consumables, "licence"), 0);
    }
    REQUIRE(within(siblings, submission_request(job->submission).array_limit ?: NONE));
    REQUIRE(licences <= amount_of(&config->cluster.consumables, "licence"));
    return NULL;
}

const char *audit_nodes(const struct cluster *cluster, const job_list *holders)
{
    const char *fault = NULL;
    VEC_EACH(node, &cluster->order)
        fault = fault ?: audit_node(cluster, holders, *node);
    return fault;
}

const char *audit_holdings(const struct cluster *cluster, const job_list *holders)
{
    const char *fault = audit_nodes(cluster, holders);
    VEC_EACH(job, holders)
        fault = fault ?: audit_limits(cluster, holders, *job);
    return fault;
}
