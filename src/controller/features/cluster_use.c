#include "controller/features/cluster_use.h"

#include "controller/http/sliced_call.h"
#include "controller/jobs/jobs.h"
#include "controller/nodes/node_link.h"

/* A cluster with fewer running jobs is seen at one moment. */
static const int64_t jobs_per_step = 2000;
/* While nodes keep joining, a sum in slices would start again for ever. */
static const int most_starts = 3;

struct adding {
    int parts;
    int (*then)(struct call *call, struct cluster_use *use, struct error *err);
    struct cluster_use use;
    uint64_t generation; /* of the cluster, for which the positions in `use` are right */
    int starts;
    size_t nodes_done;
};

static void free_holders(struct user_use *holders)
{
    HASH_EACH(holder, holders) {
        HASH_DEL(holders, holder);
        VEC_EACH(held, &holder->gpu_types)
            free(held->type);
        free(holder->gpu_types.items);
        free(holder->user);
        free(holder);
    }
}

static void cluster_use_cleanup(struct cluster_use *use)
{
    VEC_EACH(view, &use->nodes)
        node_view_cleanup(view);
    VEC_EACH(view, &use->queues)
        queue_view_cleanup(view);
    free_holders(use->users);
    free_holders(use->accounts);
    HASH_EACH(holding, use->holdings) {
        HASH_DEL(use->holdings, holding);
        free(holding->node);
        free(holding->uuid);
        free(holding->type);
        free(holding->user);
        free(holding->account);
        free(holding->key);
        free(holding);
    }
    free(use->nodes.items);
    free(use->queues.items);
    *use = (struct cluster_use){ 0 };
}

static void release_adding(void *context)
{
    AUTO(free) struct adding *adding = context;
    cluster_use_cleanup(&adding->use);
}

static void start_afresh(struct adding *adding, const struct controller *ctl)
{
    const struct cluster *cluster = ctl->cluster;
    struct cluster_use *use = &adding->use;
    cluster_use_cleanup(use);
    adding->generation = cluster->generation;
    adding->starts++;
    adding->nodes_done = 0;
    for (size_t i = 0; adding->parts & USE_OF_NODES && i < cluster->order.count; i++) {
        VEC_PUSH(&use->nodes, (struct node_view){ 0 });
        node_view_fill(&use->nodes.items[i], cluster, cluster->order.items[i]);
    }
    for (size_t i = 0; adding->parts & USE_OF_QUEUES && i < cluster->queues.count; i++) {
        const struct queue *queue = &cluster->queues.items[i];
        VEC_PUSH(&use->queues, (struct queue_view){ 0 });
        use->queues.items[i].pending = job_table_count_pending(jobs_table(ctl), queue->name);
        queue_view_fill(&use->queues.items[i], cluster, queue);
    }
}

static void add_to_nodes(struct cluster_use *use, const struct cluster *cluster,
                         const struct job *job)
{
    VEC_EACH(share, &job->attempt->shares) {
        const struct node *node = cluster_node(cluster, share->node);
        if (!node)
            continue;
        struct node_view *view = &use->nodes.items[node->position];
        if (job->attempt->sleep.phase == PHASE_ASLEEP)
            node_view_add_sleeper(view, share, !job->attempt->sleep.is_preempted);
        else
            node_view_add(view, share);
        view->disk_used_bytes += job_request(job).disk_bytes;
        if (!strv_contains(&view->users, job->submission->user))
            strv_add(&view->users, job->submission->user);
    }
}

static struct gpus_held *held_of_type(struct user_use *user, const char *type)
{
    VEC_EACH(held, &user->gpu_types)
        if (str_equal(held->type, type))
            return held;
    VEC_PUSH(&user->gpu_types, (struct gpus_held){ xstrdup(type) });
    return &user->gpu_types.items[user->gpu_types.count - 1];
}

static void add_to_holder(struct user_use **holders, const char *name, const struct job *job)
{
    struct user_use *found;
    HASH_FIND_STR(*holders, name, found);
    if (!found) {
        found = NEW(struct user_use);
        found->user = xstrdup(name);
        HASH_ADD_KEYPTR(hh, *holders, found->user, strlen(found->user), found);
    }
    found->cpus += allocation_cpus(&job->attempt->shares);
    found->gpus_milli += allocation_gpus_milli(&job->attempt->shares);
    found->jobs++;
    VEC_EACH(share, &job->attempt->shares)
        VEC_EACH(gpu, &share->gpus)
            held_of_type(found, gpu->type ?: "gpu")->milli += gpu->milli;
}

static void add_holding(struct cluster_use *use, const struct job *job, const char *node,
                        const struct gpu_share *gpu)
{
    const char *user = job->submission->user, *account = job_request(job).account ?: "";
    AUTO(free) char *key = xasprintf("%s %s %s %s", node, account, gpu->uuid ?: "", user);
    struct gpu_holding *found;
    HASH_FIND_STR(use->holdings, key, found);
    if (!found) {
        found = NEW(struct gpu_holding);
        *found = (struct gpu_holding){ xstrdup(node), xstrdup(gpu->uuid), xstrdup(gpu->type),
                                       xstrdup(user), xstrdup(account),   .key = TAKE(key) };
        HASH_ADD_KEYPTR(hh, use->holdings, found->key, strlen(found->key), found);
    }
    found->milli += gpu->milli;
}

static void add_job(struct adding *adding, const struct cluster *cluster, const struct job *job)
{
    if (adding->use.nodes.count)
        add_to_nodes(&adding->use, cluster, job);
    VEC_EACH(queue, &adding->use.queues)
        queue->running += str_equal(job->attempt->queue, queue->name);
    if (job->attempt->sleep.phase == PHASE_ASLEEP)
        return;
    if (adding->parts & USE_OF_USERS)
        add_to_holder(&adding->use.users, job->submission->user, job);
    if (adding->parts & USE_OF_ACCOUNTS)
        add_to_holder(&adding->use.accounts, job_request(job).account ?: "", job);
    if (adding->parts & USE_OF_GPUS)
        VEC_EACH(share, &job->attempt->shares)
            VEC_EACH(gpu, &share->gpus)
                add_holding(&adding->use, job, share->node, gpu);
}

static void settle_loans(struct node_view *view)
{
    VEC_EACH(gpu, &view->devices) {
        gpu->lent_milli = MAX(MIN(gpu->used_milli, WHOLE_GPU) + gpu->claimed_milli - WHOLE_GPU, 0);
        view->gpus_claimed_milli += gpu->claimed_milli;
        view->gpus_lent_milli += gpu->lent_milli;
    }
}

/* Each running job is listed on the first of its nodes. */
static int take_step(struct call *call, void *context, struct error *err)
{
    struct adding *adding = context;
    const struct cluster *cluster = call->ctl->cluster;
    if (!adding->starts || adding->generation != cluster->generation)
        start_afresh(adding, call->ctl);
    for (int64_t jobs = 0; adding->nodes_done < cluster->order.count; adding->nodes_done++) {
        if (jobs >= jobs_per_step && adding->starts < most_starts)
            return CALL_GOES_ON;
        LIST_EACH(job, node_link_jobs(cluster->order.items[adding->nodes_done]), next_on_node) {
            add_job(adding, cluster, job);
            jobs++;
        }
    }
    VEC_EACH(view, &adding->use.nodes)
        settle_loans(view);
    return adding->then(call, &adding->use, err);
}

int call_with_cluster_use(struct call *call, int parts,
                          int (*then)(struct call *call, struct cluster_use *use,
                                      struct error *err))
{
    struct adding *adding = NEW(struct adding);
    *adding = (struct adding){ parts, then };
    return call_in_slices(call, WORK_PROMPT, take_step, adding, release_adding);
}
