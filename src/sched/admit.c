/* Admission: telling a user why a request can never run, in terms that she can act on. */
#include <inttypes.h>

#include "base/hostlist.h"
#include "base/text.h"
#include "base/wording/general.h"
#include "base/wording/placement.h"
#include "base/wording/policy.h"
#include "model/ad.h"
#include "model/provider.h"
#include "sched/core.h"

/* Of a hint or an error. More would be cut short. */
static const size_t most_names_shown = 8;

static struct overrun typed_overrun(const struct quota *quota, const struct shape *shape,
                                    struct amounts held)
{
    return (struct overrun){
        phrase_of(some_gpus_of_type, .gpus = quota->cap.gpus_milli, .type = quota->gpu_type),
        shape->request.exclusive ? phrase_of(whole_node)
                                 : phrase_of(amount, .amount = shape->least.gpus_milli),
        held.gpus_milli,
    };
}

static bool place_without_limits(const struct sched *sched, const struct shape *shape,
                                 const struct choice *choice, placement *ret)
{
    struct scenario idle = { .rooms = sched->layout.capacity, .idle = true };
    struct choice unlimited = *choice;
    unlimited.charges.count = 0;
    return place(sched, shape, &unlimited, &idle, ret, &(struct quota *){ NULL });
}

static bool is_over_cap(const struct quota *quota, struct amounts held, struct amounts wanted)
{
    return wanted.cpus > quota->cap.cpus - held.cpus ||
           wanted.gpus_milli > quota->cap.gpus_milli - held.gpus_milli ||
           wanted.memory_bytes > quota->cap.memory_bytes - held.memory_bytes;
}

/* Whole cores and defaults can give a job more than it asks for, and that is what a limit counts.
 * Returns whether it is whole cores that add to its CPUs. */
static bool raise_to_given(const struct sched *sched, const struct shape *shape,
                           const struct choice *choice, struct amounts *wanted)
{
    AUTO(vec) placement allotments = { 0 };
    if (!place_without_limits(sched, shape, choice, &allotments))
        return false;
    int64_t asked_cpus = wanted->cpus;
    *wanted = holding_of_placement(sched, &allotments, NONE).totals;
    bool has_threads = false;
    VEC_EACH(allotment, &allotments)
        has_threads |= sched->cluster->order.items[allotment->position]->threads_per_core > 1;
    return wanted->cpus > asked_cpus && has_threads &&
           (shape->request.threads_per_core || sched_config(sched)->whole_cores);
}

struct overrun quota_overrun(const struct sched *sched, const struct quota *quota,
                             const struct shape *shape, const struct choice *choice,
                             struct amounts held)
{
    if (quota->gpu_type)
        return typed_overrun(quota, shape, held);
    const struct amounts *cap = &quota->cap;
    int64_t count = 1;
    VEC_EACH(charge, &choice->charges)
        count = charge->quota == quota ? charge->count : count;
    struct amounts wanted = choice->least;
    bool has_whole_cores = false;
    if (!is_over_cap(quota, held, wanted))
        has_whole_cores = raise_to_given(sched, shape, choice, &wanted);
    bool jobs = held.jobs + count > cap->jobs, cpus = held.cpus + wanted.cpus > cap->cpus;
    bool gpus = cap->gpus_milli != UNLIMITED && !cpus && !jobs;
    bool caps_no_other = cap->cpus == UNLIMITED && cap->gpus_milli == UNLIMITED;
    if (!jobs && cap->memory_bytes != UNLIMITED &&
        (caps_no_other || held.memory_bytes + wanted.memory_bytes > cap->memory_bytes))
        return (struct overrun){ phrase_of(some_memory, .memory_bytes = cap->memory_bytes),
                                 phrase_of(size, .size_bytes = wanted.memory_bytes),
                                 held.memory_bytes, true };
    if (jobs || (!gpus && cap->cpus == UNLIMITED)) {
        struct phrase most = quota->reason == REASON_CONSUMABLE
                                 ? phrase_of(some_units, .units = cap->jobs)
                                 : phrase_of(some_running_jobs, .jobs = cap->jobs);
        return (struct overrun){ most, phrase_of(amount, .amount = count * 1000),
                                 held.jobs * 1000 };
    }
    struct overrun overrun = {
        gpus ? phrase_of(some_gpus, .gpus = cap->gpus_milli)
             : phrase_of(some_cpus, .cpus = cap->cpus),
        phrase_of(amount, .amount = gpus ? wanted.gpus_milli : wanted.cpus * 1000),
        gpus ? held.gpus_milli : held.cpus * 1000,
        .is_over_cap = is_over_cap(quota, held, wanted),
    };
    if (!gpus && has_whole_cores)
        overrun.wanted = phrase_of(cpus_of_whole_cores, .cpus = wanted.cpus);
    if (shape->request.exclusive)
        overrun.wanted = phrase_of(whole_node);
    return overrun;
}

int64_t admit_count_gpus(const struct sched *sched, const struct shape *shape, const int64_t *rooms,
                         size_t position, int64_t milli)
{
    const gpu_list *gpus = &sched->cluster->order.items[position]->gpus;
    const int64_t *left = rooms + sched->layout.node_at[position] + sched->layout.gpus_at;
    int64_t count = 0;
    for (size_t i = 0; i < gpus->count; i++)
        count += left[i] >= milli && gpu_suits(&gpus->items[i], &shape->request);
    return count;
}

struct phrase admit_describe_gpus(const struct request *request, int64_t milli)
{
    struct phrase gpus =
        request->gpu_type ? phrase_of(some_gpus_of_type, .gpus = milli, .type = request->gpu_type)
                          : phrase_of(some_gpus, .gpus = milli);
    if (!request->gpu_memory_bytes)
        return gpus;
    return phrase_of(gpus_of_size, .gpus = gpus, .least_bytes = request->gpu_memory_bytes);
}

static int explain_limit(const struct sched *sched, const struct quota *quota,
                         const struct shape *shape, const struct choice *choice, struct error *err)
{
    struct overrun overrun = quota_overrun(sched, quota, shape, choice, (struct amounts){ 0 });
    if (quota->reason == REASON_CONSUMABLE)
        return fail_as(err, too_much_consumable, .most = overrun.cap,
                       .consumable = quota->holder.name, .asked = overrun.wanted);
    return fail_as(err, over_limit, .holder = holder_describe(&quota->holder), .most = overrun.cap,
                   .asked = overrun.wanted);
}

static int explain_require(const struct sched *sched, const struct shape *shape,
                           const enum filter *verdicts, struct error *err)
{
    AUTO(expr) struct expr *require = NULL;
    TRY(expr_parse(shape->request.require, &require, err));
    for (size_t i = 0; i < expr_clause_count(require); i++) {
        bool met = false;
        VEC_EACH(node, &sched->cluster->order) {
            struct expr_ad ad = node_ad(*node);
            struct expr_scope scope = { .target = &ad, .now_s = sched->now_ms / 1000 };
            met = met || (verdicts[(*node)->position] >= FILTER_REQUIRE &&
                          expr_matches(expr_clause(require, i), &scope));
        }
        AUTO(buf) struct buf clause = { 0 };
        expr_format(&clause, expr_clause(require, i));
        if (!met)
            return fail_as(err, requirement_unmet, .requirement = buf_text(&clause));
    }
    return fail_as(err, requirements_unmet_together, .requirement = shape->request.require);
}

static int explain_time(const struct sched *sched, const struct choice *choice,
                        const enum filter *verdicts, struct error *err)
{
    int64_t longest_s = 0;
    VEC_EACH(node, &sched->cluster->order)
        if (verdicts[(*node)->position] == FILTER_TIME)
            longest_s = MAX(longest_s, provider_longest_job_s((*node)->provider));
    return fail_as(err, pilot_time_limit, .most_s = longest_s, .asked_s = choice->time_limit_s);
}

static int explain_reach(const struct request *request, struct error *err)
{
    return fail_as(err, files_not_shared, .node = request->through);
}

static int explain_software(const struct request *request, const char *queue, enum filter verdict,
                            struct error *err)
{
    AUTO(buf) struct buf names = { 0 };
    strv_join(&names, verdict == FILTER_URLS ? &request->url_programs : &request->abilities, ", ");
    if (verdict == FILTER_URLS)
        return fail_as(err, no_node_for_urls, .queue = queue, .programs = names.data);
    return fail_as(err, no_node_with_ability, .queue = queue, .abilities = names.data);
}

/* `verdict` is how far the most promising node got. */
static int explain_filter(const struct sched *sched, const struct shape *shape,
                          const struct choice *choice, const enum filter *verdicts,
                          enum filter verdict, struct error *err)
{
    const char *queue = choice->queue->name;
    AUTO(strv) struct strv features = { 0 };
    VEC_EACH(feature, &shape->request.features)
        strv_adopt(&features, xasprintf("'%s'", *feature));
    switch (verdict) {
    case FILTER_QUEUE:
        return fail_as(err, queue_has_no_nodes, .queue = queue);
    case FILTER_EXCLUDED:
        return fail_as(err, every_node_excluded, .queue = queue);
    case FILTER_USER:
        return fail_as(err, nodes_for_other_user, .queue = queue);
    case FILTER_ACCOUNTS:
        return fail_as(err, nodes_have_no_accounts, .queue = queue);
    case FILTER_GUEST:
        return fail_as(err, nodes_need_unix_account, .user = shape->user, .queue = queue);
    case FILTER_REACH:
        return explain_reach(&shape->request, err);
    case FILTER_PLATFORM:
        return fail_as(err, no_node_of_platform, .queue = queue,
                       .platform = shape->request.platform);
    case FILTER_RUNTIME:
        if (str_equal(shape->request.runtime, "any"))
            return fail_as(err, no_node_with_any_runtime, .queue = queue);
        return fail_as(err, no_node_with_runtime, .queue = queue,
                       .runtime = shape->request.runtime);
    case FILTER_URLS:
    case FILTER_ABILITIES:
        return explain_software(&shape->request, queue, verdict, err);
    case FILTER_FEATURES:
        return fail_as(err, no_node_with_feature, .queue = queue, .features = &features);
    case FILTER_TIME:
        return explain_time(sched, choice, verdicts, err);
    default:
        return explain_require(sched, shape, verdicts, err);
    }
}

static int explain_required(const struct sched *sched, const struct shape *shape,
                            const struct choice *choice, enum filter *verdicts, struct error *err)
{
    AUTO(strv) struct strv names = { 0 };
    TRY(hostlist_expand(shape->request.required_nodes ?: "", &names, err));
    VEC_EACH(name, &names) {
        const struct node *node = cluster_node(sched->cluster, *name);
        if (!node)
            return fail_as(err, unknown_node, .node = *name);
        if (!choice->queue->has_node[node->position])
            return fail_as(err, node_not_in_queue, .node = *name, .queue = choice->queue->name);
        if (verdicts[node->position] == FILTER_REACH)
            return explain_reach(&shape->request, err);
        if (verdicts[node->position] != FILTER_NONE)
            return fail_as(err, node_unsuitable, .node = *name);
    }
    /* If the job can have no others, only these nodes are worth describing. */
    for (size_t i = 0; (int64_t)names.count >= shape->max_nodes && i < sched->cluster->order.count;
         i++)
        if (!strv_contains(&names, sched->cluster->order.items[i]->name))
            verdicts[i] = FILTER_EXCLUDED;
    return 0;
}

/* The most that any one of the nodes in question has, and whether one has enough, of each. */
struct survey {
    int64_t cpus, memory_bytes, disk_bytes, gpus, total_cpus, total_gpus;
    bool enough_memory;
    struct allotment least;
    struct strv gpu_types;
    const struct gpu *largest_gpu; /* of the type that is asked for */
};

static void survey_gpu(const struct gpu *gpu, const struct request *request, struct survey *survey)
{
    if (!strv_contains(&survey->gpu_types, gpu->type))
        strv_add(&survey->gpu_types, gpu->type);
    if (gpu_suits(gpu, &(struct request){ .gpu_type = request->gpu_type }) &&
        (!survey->largest_gpu || gpu->rated_bytes > survey->largest_gpu->rated_bytes))
        survey->largest_gpu = gpu;
}

static void survey_nodes(const struct sched *sched, const struct shape *shape,
                         const struct choice *choice, const enum filter *verdicts,
                         struct survey *survey)
{
    VEC_EACH(entry, &sched->cluster->order) {
        const struct node *node = *entry;
        if (verdicts[node->position] != FILTER_NONE)
            continue;
        int64_t gpus = admit_count_gpus(sched, shape, sched->layout.capacity, node->position, 1);
        struct allotment least = place_least_allotment(sched, shape, choice, node->position);
        if (node->cpus > survey->cpus)
            survey->least = least;
        survey->cpus = MAX(survey->cpus, node->cpus);
        survey->memory_bytes = MAX(survey->memory_bytes, node->memory_bytes);
        survey->disk_bytes = MAX(survey->disk_bytes, node->disk_bytes ?: UNLIMITED);
        survey->gpus = MAX(survey->gpus, gpus);
        survey->total_cpus += node->cpus;
        survey->total_gpus += gpus;
        survey->enough_memory = survey->enough_memory || least.memory_bytes <= node->memory_bytes;
        VEC_EACH(gpu, &node->gpus)
            survey_gpu(gpu, &shape->request, survey);
    }
}

static int explain_no_gpu(const struct request *request, const struct survey *survey,
                          struct error *err)
{
    const struct gpu *largest = survey->largest_gpu;
    AUTO(buf) struct buf types = { 0 };
    strv_join(&types, &survey->gpu_types, ", ");
    if (!largest) {
        if (request->gpu_type)
            error_set_as(err, no_gpu_of_type, .type = request->gpu_type);
        else
            error_set_as(err, no_gpu);
        return types.length ? fail_hint_as(err, -ERANGE, hint_gpu_types, .types = types.data)
                            : -ERANGE;
    }
    int64_t asked_bytes = request->gpu_memory_bytes;
    if (!largest->rated_bytes)
        return fail_as(err, gpu_memory_unknown, .asked_bytes = asked_bytes, .type = largest->type);
    return fail_as(err, too_much_gpu_memory, .asked_bytes = asked_bytes,
                   .most_bytes = largest->rated_bytes, .type = largest->type);
}

/* 0 if some node has enough of each thing. */
static int explain_node_size(const struct shape *shape, const struct choice *choice,
                             const struct survey *survey, struct error *err)
{
    const struct request *request = &shape->request;
    const struct queue_config *queue = choice->queue->config;
    const struct allotment *least = &survey->least;
    if (least->gpu_count && !survey->gpus)
        return explain_no_gpu(request, survey, err);
    if (least->gpu_count > survey->gpus)
        return fail_as(err, too_many_gpus_for_node,
                       .asked = admit_describe_gpus(request, least->gpu_count * WHOLE_GPU),
                       .most = survey->gpus);
    if (least->cpus > survey->cpus)
        return fail_as(err, too_many_cpus_for_node, .asked = least->cpus, .most = survey->cpus);
    if (queue->max_cpus_per_node != NONE && least->cpus > queue->max_cpus_per_node)
        return fail_as(err, queue_cpu_limit, .queue = choice->queue->name,
                       .most = queue->max_cpus_per_node, .asked = least->cpus);
    if (queue->slots != NONE && !queue->node_slots.count && least->processes > queue->slots)
        return fail_as(err, queue_slot_limit, .queue = choice->queue->name, .most = queue->slots,
                       .asked = least->processes);
    if (request->disk_bytes > survey->disk_bytes)
        return fail_as(err, too_much_scratch_for_node, .asked_bytes = request->disk_bytes,
                       .most_bytes = survey->disk_bytes);
    if (!survey->enough_memory) {
        error_set_as(err, too_much_memory_for_node, .asked_bytes = least->memory_bytes,
                     .most_bytes = survey->memory_bytes);
        bool asked = request->memory_bytes || request->memory_per_cpu_bytes;
        return asked ? -ERANGE : fail_hint_as(err, -ERANGE, hint_default_memory);
    }
    return 0;
}

static int explain_size(const struct shape *shape, const struct choice *choice,
                        const struct survey *survey, struct error *err)
{
    const struct queue_config *queue = choice->queue->config;
    TRY(explain_node_size(shape, choice, survey, err));
    if (shape->least.gpus_milli > survey->total_gpus * WHOLE_GPU)
        return fail_as(err, too_many_gpus_in_all,
                       .asked = admit_describe_gpus(&shape->request, shape->least.gpus_milli),
                       .most = survey->total_gpus);
    if (shape->least.cpus > survey->total_cpus)
        return fail_as(err, too_many_cpus_in_all, .asked = shape->least.cpus,
                       .most = survey->total_cpus);
    if (choice->candidates.count && (int64_t)choice->candidates.count < shape->min_nodes)
        return fail_as(err, too_few_suitable_nodes, .needed = shape->min_nodes,
                       .suitable = choice->candidates.count, .queue = choice->queue->name);
    if (queue->max_nodes != NONE && queue->max_nodes < shape->max_nodes)
        return fail_as(err, queue_node_limit_too_tight, .queue = choice->queue->name,
                       .most = queue->max_nodes);
    if (shape->max_nodes > 1)
        return fail_as(err, no_nodes_fit, .queue = choice->queue->name);
    return fail_as(err, no_node_fits, .queue = choice->queue->name);
}

static int explain_consumables(const struct sched *sched, const struct shape *shape,
                               const enum filter *verdicts, struct error *err)
{
    const struct room_layout *layout = &sched->layout;
    for (size_t i = 0; i < layout->consumables.count; i++) {
        int64_t most = 0;
        for (size_t position = 0; position < sched->cluster->order.count; position++)
            if (verdicts[position] == FILTER_NONE)
                most =
                    MAX(most, layout->capacity[layout->node_at[position] + ROOM_CONSUMABLES + i]);
        int64_t processes = shape->max_nodes == 1 ? request_min_processes(&shape->request) : 1;
        int64_t wanted =
            allotment_consumes(&(struct allotment){ .processes = processes }, shape, i);
        if (wanted > most)
            return fail_as(err, too_much_consumable_for_node, .asked = wanted,
                           .consumable = layout->consumables.items[i], .most = most);
    }
    return 0;
}

/* The limit that stops the shape, unless the nodes could not hold it anyway. */
static const struct quota *only_obstacle(const struct sched *sched, const struct shape *shape,
                                         const struct choice *choice)
{
    struct scenario idle = { .rooms = sched->layout.capacity, .idle = true };
    AUTO(vec) placement allotments = { 0 };
    struct quota *limit = NULL;
    if (place_without_limits(sched, shape, choice, &allotments))
        place(sched, shape, choice, &idle, &allotments, &limit);
    return limit;
}

static struct strv first_names(const struct strv *names)
{
    return (struct strv){ names->items, MIN(names->count, most_names_shown) };
}

int admit_check_terms(const struct sched *sched, const struct shape *shape,
                      const struct choice *choice, struct error *err)
{
    const struct config *config = sched->cluster->config;
    const struct queue_config *queue = choice->queue->config;
    const struct strv accounts = first_names(&queue->accounts),
                      levels = first_names(&queue->levels);
    if (accounts.count && !account_is_within(config, shape->request.account, &queue->accounts))
        return fail_as(err, queue_not_for_account, .queue = choice->queue->name,
                       .accounts = &accounts);
    if (levels.count && !strv_contains(&queue->levels, shape->request.qos ?: ""))
        return fail_as(err, queue_not_for_level, .queue = choice->queue->name, .levels = &levels);
    if (queue->max_time_s != NONE && choice->time_limit_s > queue->max_time_s)
        return fail_as(err, queue_time_limit, .queue = choice->queue->name,
                       .most_s = queue->max_time_s, .asked_s = choice->time_limit_s);
    struct ceiling longest = payer_max_time(config, shape_payer(shape));
    if (choice->time_limit_s > longest.most)
        return fail_as(err, holder_time_limit, .holder = holder_describe(&longest.holder),
                       .most_s = longest.most, .asked_s = choice->time_limit_s);
    if (queue->max_nodes != NONE && shape->min_nodes > queue->max_nodes)
        return fail_as(err, queue_node_limit, .queue = choice->queue->name,
                       .most = queue->max_nodes, .needed = shape->min_nodes);
    return 0;
}

/* 0 unless the job would fit on more nodes than its user, account or level allows. */
static int explain_max_nodes(const struct sched *sched, const struct shape *shape,
                             const struct choice *choice, struct error *err)
{
    struct ceiling nodes = payer_max_nodes(sched->cluster->config, shape_payer(shape));
    if (nodes.most >= shape->max_nodes)
        return 0;
    struct scenario idle = { .rooms = sched->layout.capacity, .idle = true };
    struct choice wider = *choice;
    wider.max_nodes = UNLIMITED;
    AUTO(vec) placement allotments = { 0 };
    if (!place(sched, shape, &wider, &idle, &allotments, &(struct quota *){ NULL }) ||
        (int64_t)allotments.count <= nodes.most)
        return 0;
    return fail_as(err, holder_node_limit, .holder = holder_describe(&nodes.holder),
                   .most = nodes.most);
}

static int explain_choice(const struct sched *sched, const struct shape *shape,
                          const struct choice *choice, struct error *err)
{
    TRY(admit_check_terms(sched, shape, choice, err));
    TRY(explain_max_nodes(sched, shape, choice, err));
    AUTO(free) enum filter *verdicts = shape_filter_nodes(sched, shape, choice->queue);
    enum filter furthest = FILTER_QUEUE;
    for (size_t i = 0; i < sched->cluster->order.count; i++)
        furthest = MAX(furthest, verdicts[i]);
    if (furthest != FILTER_NONE)
        return explain_filter(sched, shape, choice, verdicts, furthest, err);
    TRY(explain_required(sched, shape, choice, verdicts, err));
    TRY(explain_consumables(sched, shape, verdicts, err));

    const struct quota *limit = only_obstacle(sched, shape, choice);
    if (limit)
        return explain_limit(sched, limit, shape, choice, err);
    struct survey survey = { 0 };
    survey_nodes(sched, shape, choice, verdicts, &survey);
    int rc = explain_size(shape, choice, &survey, err);
    strv_cleanup(&survey.gpu_types);
    if (rc < 0 && str_equal(shape->request.reach, REACH_NODE))
        error_hint_as(err, hint_files_not_shared, .node = shape->request.through);
    return rc;
}

static int explain_unknown_consumable(const struct sched *sched, const char *text,
                                      struct error *err)
{
    AUTO(strv) struct strv known = { 0 };
    strv_add_all(&known, sched->layout.consumables.items, sched->layout.consumables.count);
    VEC_EACH(each, &sched_config(sched)->consumables)
        strv_adopt(&known, xstrndup(*each, strcspn(*each, ":")));
    struct amount asked;
    TRY(amount_parse(text, &asked, err));
    if (!asked.count || strv_contains_nocase(&known, asked.name))
        return 0;
    struct suggestion meant = { .word = asked.name };
    VEC_EACH(name, &known)
        suggest(&meant, *name);
    error_set_as(err, no_such_consumable, .consumable = asked.name);
    if (!meant.best && strcasestr(asked.name, "gpu"))
        return fail_hint_as(err, -ERANGE, hint_gpu_not_consumable);
    return fail_suggest(err, -ERANGE, "", &meant);
}

int admit_explain(const struct sched *sched, const struct shape *shape, struct error *err)
{
    if (!shape->choices.count)
        return fail_as(err, queue_removed);
    VEC_EACH(text, &shape->request.consumables)
        TRY(explain_unknown_consumable(sched, *text, err));
    VEC_EACH(text, &shape->request.consumables_per_process)
        TRY(explain_unknown_consumable(sched, *text, err));
    return explain_choice(sched, shape, shape->choices.items, err);
}

static bool is_possible(const struct shape *shape)
{
    VEC_EACH(choice, &shape->choices)
        if (choice->possible)
            return true;
    return false;
}

static void hint_at_other_queue(struct sched *sched, const char *user,
                                const struct request *request, struct error *err)
{
    VEC_EACH(queue, &sched->cluster->queues) {
        struct request moved = *request;
        moved.queues = (struct strv){ (char **)&queue->name, 1 };
        struct shape *shape = shape_get(sched, user, &moved, 0);
        shape_derive(sched, shape);
        bool possible =
            is_possible(shape) && !queue->config->groups.count && !queue->config->users.count;
        shape_put(sched, shape);
        if (possible)
            return error_hint_as(err, hint_other_queue, .queue = queue->name);
    }
}

/* Names that can only be mistakes, even in a job that is willing to wait. */
static int check_names(const struct sched *sched, const struct request *request, struct error *err)
{
    VEC_EACH(name, &request->queues) {
        struct suggestion meant = { .word = *name };
        VEC_EACH(queue, &sched->cluster->queues)
            suggest(&meant, queue->name);
        if (cluster_queue(sched->cluster, *name))
            continue;
        error_set_as(err, unknown_queue, .queue = *name);
        error_hint_as(err, hint_list_queues);
        return fail_suggest(err, -ERANGE, "", &meant);
    }
    const char *expressions[] = { request->require, request->rank };
    for (size_t i = 0; i < COUNT_OF(expressions); i++) {
        AUTO(expr) struct expr *expr = NULL;
        int rc = !expressions[i] ? 0
                 : request->wait_if_impossible
                     ? expr_parse(expressions[i], &expr, err)
                     : node_expr_parse(expressions[i], sched->cluster, &expr, err);
        if (rc < 0)
            return fail_wrap(err, -EINVAL, i ? "rank" : "require");
    }
    return 0;
}

/* A job that is willing to wait gains nothing by it if the nodes are there, and lack a program. */
static int check_software(const struct sched *sched, const struct request *request,
                          struct error *err)
{
    const char *lacking = NULL;
    enum filter furthest = FILTER_URLS;
    bool needs_any = request->url_programs.count || request->abilities.count;
    for (size_t i = 0; needs_any && i < request->queues.count; i++) {
        const struct queue *queue = cluster_queue(sched->cluster, request->queues.items[i]);
        VEC_EACH(node, &sched->cluster->order) {
            if (!queue->has_node[(*node)->position])
                continue;
            furthest = MAX(furthest, node_filter_software(*node, request));
            if (furthest == FILTER_NONE)
                return 0;
            lacking = queue->name;
        }
    }
    return lacking ? explain_software(request, lacking, furthest, err) : 0;
}

int sched_admit(struct sched *sched, const char *user, const struct request *request,
                struct error *err)
{
    sched_refresh(sched);
    TRY(check_names(sched, request, err));
    if (request->wait_if_impossible)
        return check_software(sched, request, err);
    struct shape *shape = shape_get(sched, user, request, 0);
    shape_derive(sched, shape);
    int rc = is_possible(shape) ? 0 : admit_explain(sched, shape, err);
    shape_put(sched, shape);
    if (rc < 0)
        hint_at_other_queue(sched, user, request, err);
    return rc;
}
