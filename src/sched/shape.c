/* Shapes: one user's jobs with equal requests. What a request means on this cluster is worked out
 * once for each shape, and a pass looks only at the first job of each. */
#include <assert.h>
#include <utlist.h>

#include "base/hostlist.h"
#include "model/ad.h"
#include "model/hardware/abilities.h"
#include "model/provider.h"
#include "sched/core.h"

/* People submit the same thing again and again, often after the last one has gone. */
static const size_t unused_shapes_kept = 128;

/* A plain expression takes some ten steps on each node. One that has spent this many, about 20 ms
 * of the event loop, matches no further node. */
static const uint64_t most_expression_steps = 2000000;

/* Most shapes can use the same nodes as many others, so equal lists of candidates are kept once. */
struct shared_candidates {
    size_t references;
    UT_hash_handle hh;
    struct candidate items[];
};

/* Deriving a shape costs about as much as this many looks at a node, before it looks at any. */
static const int64_t least_derive_cost = 32;
static const uint64_t steps_per_look = 10;

static void share_candidates(struct sched *sched, struct choice *choice,
                             const struct candidate *candidates, size_t count)
{
    size_t size = count * sizeof *candidates;
    struct shared_candidates *shared;
    HASH_FIND(hh, sched->shared_candidates, candidates, size, shared);
    if (!shared) {
        shared = xcalloc(1, sizeof *shared + size);
        memcpy(shared->items, candidates, size);
        HASH_ADD_KEYPTR(hh, sched->shared_candidates, shared->items, size, shared);
    }
    shared->references++;
    choice->shared = shared;
    choice->candidates.items = shared->items;
    choice->candidates.count = count;
}

static void unbind(struct sched *sched, struct shape *shape)
{
    VEC_EACH(choice, &shape->choices) {
        free(choice->charges.items);
        if (choice->shared && !--choice->shared->references) {
            assert(sched->shared_candidates);
            HASH_DEL(sched->shared_candidates, choice->shared);
            free(choice->shared);
        }
    }
    shape->choices.count = shape->required.count = shape->yielded.count = 0;
    free(TAKE(shape->consumes));
    shape->choice = NULL;
    shape->limit = NULL;
}

void shape_free(struct sched *sched, struct shape *shape)
{
    if (!shape->references) {
        DL_DELETE(sched->unused, shape);
        sched->unused_count--;
    }
    if (sched->next_to_rank == shape)
        sched->next_to_rank = shape->hh.next;
    HASH_DEL(sched->shapes, shape);
    unbind(sched, shape);
    backlog_put(sched, shape->backlog);
    headcount_put(sched, shape->headcount);
    free(shape->yielded.items);
    free(shape->choices.items);
    free(shape->required.items);
    request_cleanup(&shape->request);
    free(shape->key);
    free(shape->user);
    free(shape);
}

/* The expression was checked when the job was submitted. */
static struct expr *parse_checked(const char *text)
{
    struct expr *expr = NULL;
    struct error ignored;
    if (text)
        expr_parse(text, &expr, &ignored);
    return expr;
}

/* On a node without accounts, a job has no files but those that it brings. */
static bool is_within_reach(const struct cluster *cluster, const struct request *request,
                            const struct node *node)
{
    if (!str_equal(request->reach, REACH_NODE) || node_has_no_accounts(node))
        return true;
    const struct node *origin = cluster_node(cluster, request->through);
    return origin && nodes_share_files(cluster, origin, node);
}

enum filter node_filter_software(const struct node *node, const struct request *request)
{
    /* What a pilot will have is not known until it has joined. */
    if (!node->hardware.cpus)
        return FILTER_NONE;
    VEC_EACH(program, &request->url_programs)
        if (!strv_contains(&node->hardware.url_programs, *program))
            return FILTER_URLS;
    return node_find_inability(node, &request->abilities) ? FILTER_ABILITIES : FILTER_NONE;
}

static enum filter filter_node(const struct sched *sched, const struct shape *shape,
                               const struct node *node, const struct expr *require, uint64_t *steps)
{
    if (node->only_user && !str_equal(node->only_user, shape->user))
        return FILTER_USER;
    const char *runtime = shape->request.runtime;
    const struct strv *runtimes = node->provider && !node->hardware.cpus ? &node->provider->runtimes
                                                                         : &node->hardware.runtimes;
    if (node_has_no_accounts(node) && !shape->request.portable)
        return FILTER_ACCOUNTS;
    if (!node_has_no_accounts(node) && shape->request.guest)
        return FILTER_GUEST;
    if (!is_within_reach(sched->cluster, &shape->request, node))
        return FILTER_REACH;
    if (!node_is_of_platform(node, shape->request.platform))
        return FILTER_PLATFORM;
    if (runtime &&
        (str_equal(runtime, "any") ? !runtimes->count : !strv_contains(runtimes, runtime)))
        return FILTER_RUNTIME;
    enum filter software = node_filter_software(node, &shape->request);
    if (software != FILTER_NONE)
        return software;
    VEC_EACH(feature, &shape->request.features)
        if (!strv_contains_nocase(&node->config->features, *feature))
            return FILTER_FEATURES;
    struct expr_ad ad = node_ad(node);
    struct expr_scope scope = { .target = &ad, .now_s = sched->now_ms / 1000, .steps = steps };
    bool met = !shape->request.require ||
               (require && *steps < most_expression_steps && expr_matches(require, &scope));
    return met ? FILTER_NONE : FILTER_REQUIRE;
}

static enum filter *filter_nodes(const struct sched *sched, const struct shape *shape,
                                 const struct queue *queue, uint64_t *steps)
{
    const struct cluster *cluster = sched->cluster;
    AUTO(expr) struct expr *require = parse_checked(shape->request.require);
    enum filter *verdicts = xcalloc(cluster->order.count, sizeof *verdicts);
    AUTO(free) bool *excluded = xcalloc(cluster->order.count, sizeof(bool));
    cluster_mark_nodes(cluster, shape->request.excluded_nodes ?: "", excluded);
    const bool *reserved = NULL;
    VEC_EACH(window, &sched->windows)
        if (str_equal(window->reservation->name, shape->request.reservation))
            reserved = window->has_node;
    for (size_t i = 0; i < cluster->order.count; i++) {
        const struct node *node = cluster->order.items[i];
        excluded[i] = excluded[i] || (shape->request.reservation && !(reserved && reserved[i]));
        if (!queue->has_node[i] || !node->cpus)
            verdicts[i] = FILTER_QUEUE;
        else if (excluded[i])
            verdicts[i] = FILTER_EXCLUDED;
        else
            verdicts[i] = filter_node(sched, shape, node, require, steps);
        if (verdicts[i] == FILTER_NONE && node->provider &&
            payer_time_limit_s(cluster->config, shape_payer(shape), queue->config,
                               shape->request.time_limit_s) >
                provider_longest_job_s(node->provider))
            verdicts[i] = FILTER_TIME;
    }
    return verdicts;
}

enum filter *shape_filter_nodes(const struct sched *sched, const struct shape *shape,
                                const struct queue *queue)
{
    return filter_nodes(sched, shape, queue, &(uint64_t){ 0 });
}

/* Returns the steps that the shape's expressions took. */
static uint64_t find_candidates(struct sched *sched, struct shape *shape, struct choice *choice)
{
    uint64_t filter_steps = 0;
    AUTO(free) enum filter *verdicts = filter_nodes(sched, shape, choice->queue, &filter_steps);
    AUTO(expr) struct expr *rank = parse_checked(shape->request.rank);
    AUTO(vec) struct heap ranked = { 0 };
    uint64_t steps = 0;
    VEC_EACH(entry, &sched->cluster->order) {
        struct node *node = *entry;
        /* The next pilot may bring what the present one lacks. */
        if (node->provider && node->joined && choice->queue->has_node[node->position])
            shape->can_use_pilots = true;
        if (verdicts[node->position] != FILTER_NONE ||
            !place_node_fits(sched, shape, choice, sched->layout.capacity, node->position))
            continue;
        struct expr_ad ad = node_ad(node);
        struct expr_scope scope = { .target = &ad, .now_s = sched->now_ms / 1000, .steps = &steps };
        double value = rank && steps < most_expression_steps ? expr_rank(rank, &scope) : 0;
        heap_push(&ranked, (struct heap_entry){ 0, -value, (int64_t)node->position, node });
        shape->can_use_pilots = shape->can_use_pilots || node->provider;
    }
    size_t count = ranked.count;
    AUTO(free) struct candidate *candidates = xcalloc(count + 1, sizeof *candidates);
    uint32_t tier = 0;
    for (size_t i = 0; i < count; i++) {
        struct heap_entry entry = heap_pop(&ranked);
        const struct node *node = entry.item, *next = ranked.count ? ranked.items[0].item : node;
        candidates[i] = (struct candidate){ (uint32_t)node->position, tier };
        tier += next->weight != node->weight || (ranked.count && ranked.items[0].key != entry.key);
    }
    share_candidates(sched, choice, candidates, count);
    return filter_steps + steps;
}

/* What a job gets without asking differs from node to node. Only a limit on memory needs this. */
static int64_t least_memory_bytes(const struct sched *sched, const struct shape *shape,
                                  const struct choice *choice)
{
    bool is_limited = false;
    VEC_EACH(charge, &choice->charges)
        is_limited = is_limited || charge->quota->cap.memory_bytes != UNLIMITED;
    if (!is_limited || !choice->candidates.count)
        return 0;
    int64_t bytes = UNLIMITED;
    VEC_EACH(candidate, &choice->candidates) {
        struct allotment least = place_least_allotment(sched, shape, choice, candidate->position);
        bytes = MIN(bytes, least.memory_bytes);
    }
    return bytes * MIN(shape->min_nodes, (int64_t)choice->candidates.count);
}

static struct amounts least_in_choice(const struct sched *sched, const struct shape *shape,
                                      const struct choice *choice)
{
    struct amounts least = shape->least;
    least.memory_bytes = least_memory_bytes(sched, shape, choice);
    if (!shape->request.exclusive || !choice->candidates.count)
        return least;
    int64_t cpus = UNLIMITED, gpus = UNLIMITED;
    VEC_EACH(candidate, &choice->candidates) {
        const struct node *node = sched->cluster->order.items[candidate->position];
        cpus = MIN(cpus, node->cpus);
        gpus = MIN(gpus, (int64_t)node->gpus.count);
    }
    least.cpus = MAX(least.cpus, cpus * shape->min_nodes);
    least.gpus_milli = MAX(least.gpus_milli, gpus * WHOLE_GPU * shape->min_nodes);
    return least;
}

static bool is_possible(const struct sched *sched, const struct shape *shape,
                        const struct choice *choice)
{
    struct error ignored; /* admit_explain() gives it to those who ask */
    if (admit_check_terms(sched, shape, choice, &ignored) < 0)
        return false;
    AUTO(vec) placement allotments = { 0 };
    struct scenario idle = { .rooms = sched->layout.capacity, .idle = true };
    return place(sched, shape, choice, &idle, &allotments, &(struct quota *){ NULL });
}

static void find_required(const struct sched *sched, struct shape *shape)
{
    AUTO(strv) struct strv names = { 0 };
    struct error ignored; /* the list was checked when the job was submitted */
    hostlist_expand(shape->request.required_nodes ?: "", &names, &ignored);
    strv_sort_natural(&names);
    VEC_EACH(name, &names) {
        const struct node *node = cluster_node(sched->cluster, *name);
        if (name == names.items || !str_equal(name[-1], *name))
            VEC_PUSH(&shape->required, node ? node->position : SIZE_MAX);
    }
}

static void list_consumption(const struct sched *sched, struct shape *shape)
{
    const struct strv *names = &sched->layout.consumables;
    if (!names->count)
        return;
    shape->consumes = xcalloc(names->count, sizeof *shape->consumes);
    for (size_t i = 0; i < names->count; i++)
        shape->consumes[i] = (struct consumption){
            MAX(amount_of(&shape->request.consumables, names->items[i]), 0),
            MAX(amount_of(&shape->request.consumables_per_process, names->items[i]), 0),
        };
}

static void bind_choice(struct sched *sched, const struct shape *shape, const struct queue *queue,
                        struct choice *choice)
{
    const struct config *config = sched->cluster->config;
    const struct payer payer = shape_payer(shape);
    int64_t max_nodes = payer_max_nodes(config, payer).most;
    *choice = (struct choice){
        .queue = queue,
        .time_limit_s =
            payer_time_limit_s(config, payer, queue->config, shape->request.time_limit_s),
        .max_nodes =
            queue->config->max_nodes == NONE ? max_nodes : MIN(max_nodes, queue->config->max_nodes),
        .preempts = queue->config->precedence.preempts.count ||
                    (shape->level && shape->level->precedence.preempts.count),
        .defaults = config_job_defaults(config, queue->config),
    };
    quotas_list_charges(sched, shape, queue, &choice->charges);
    VEC_EACH(charge, &choice->charges)
        choice->depends_on_cards = choice->depends_on_cards || charge->depends_on_cards;
}

void shape_bind(struct sched *sched, struct shape *shape)
{
    const struct request *request = &shape->request;
    if (shape->bound_generation == sched->generation)
        return;
    shape->bound_generation = sched->generation;
    unbind(sched, shape);
    backlog_bind(sched, shape->backlog);
    shape->level = config_find(sched->cluster->config, SECTION_QOS, request->qos);
    shape->standing = priority_standing(sched, request);
    list_consumption(sched, shape);
    if (request->preemptible)
        quotas_list_charges(sched, shape, NULL, &shape->yielded);
    for (size_t i = 0; i < MAX(request->queues.count, 1); i++) {
        const char *name = request->queues.count ? request->queues.items[i] : NULL;
        const struct queue *queue = cluster_queue(sched->cluster, name);
        if (queue)
            bind_choice(sched, shape, queue, &shape->choices.items[shape->choices.count++]);
    }
}

int64_t shape_derive(struct sched *sched, struct shape *shape)
{
    if (shape_is_derived(sched, shape))
        return 0;
    shape_bind(sched, shape);
    shape->derived_generation = sched->generation;
    shape->can_use_pilots = false;
    find_required(sched, shape);
    int64_t cost = least_derive_cost;
    VEC_EACH(choice, &shape->choices) {
        uint64_t steps = find_candidates(sched, shape, choice);
        choice->least = least_in_choice(sched, shape, choice);
        choice->possible = is_possible(sched, shape, choice);
        cost += (int64_t)(sched->cluster->order.count + steps / steps_per_look);
    }
    return cost;
}

/* Processes or GPUs counted in total may spread over as many nodes as they need. */
static int64_t most_nodes(const struct request *request, int64_t min_nodes)
{
    int64_t processes = request->max_processes ?: request->processes;
    int64_t spread = MIN(processes ?: UNLIMITED, request->total_gpus ?: UNLIMITED);
    if (request->max_nodes)
        return MAX(MIN(request->max_nodes, spread), min_nodes);
    return request->nodes || spread == UNLIMITED ? min_nodes : MAX(spread, min_nodes);
}

struct shape *shape_get(struct sched *sched, const char *user, const struct request *request,
                        int64_t submission_id)
{
    AUTO(buf) struct buf key = { 0 };
    json_put_text(&key, NULL, user);
    request_put_shape(&key, request);
    /* An array at its own limit must not hold up an equal one behind it. */
    if (request->array_limit)
        buf_put_int(&key, submission_id);
    struct shape *shape;
    HASH_FIND(hh, sched->shapes, key.data, key.length, shape);
    if (shape && !shape->references) {
        DL_DELETE(sched->unused, shape);
        sched->unused_count--;
    }
    if (!shape) {
        shape = NEW(struct shape);
        shape->key = buf_take(&key);
        shape->user = xstrdup(user);
        record_copy(&request_type, &shape->request, request);
        shape->nice = request->nice;
        shape->min_nodes = request_min_nodes(request);
        shape->max_nodes = most_nodes(request, shape->min_nodes);
        shape->least =
            (struct amounts){ request_min_cpus(request), request_min_gpus_milli(request), 1 };
        HASH_ADD_KEYPTR(hh, sched->shapes, shape->key, strlen(shape->key), shape);
        shape->choices.items = xcalloc(MAX(request->queues.count, 1), sizeof(struct choice));
        shape->headcount = headcount_get(sched, shape_payer(shape));
        shape->backlog = backlog_get(sched, user, request->account,
                                     shape->least.gpus_milli ? CONTEST_GPU_JOBS : CONTEST_CPU_JOBS);
    }
    shape->references++;
    return shape;
}

void shape_put(struct sched *sched, struct shape *shape)
{
    if (--shape->references)
        return;
    DL_APPEND(sched->unused, shape);
    if (++sched->unused_count > unused_shapes_kept)
        shape_free(sched, sched->unused);
}
