#include "sched/why.h"

#include <assert.h>

#include "base/wording/general.h"
#include "base/wording/placement.h"
#include "base/wording/policy.h"
#include "base/wording/waiting.h"
#include "base/wording/workflows.h"
#include "model/workflow.h"
#include "sched/core.h"
#include "sched/replay.h"

/* A start that is further away than this many endings is left unknown. */
static const int most_forecast_steps = 20000;
/* Of the jobs that one waits for. */
static const size_t most_jobs_named = 5;

#define RECORD struct remedy
static const struct member remedy_members[] = {
    { MEMBER("options", TEXT, options), "The change, as options of `berth update`",
      .always = true },
    { MEMBER("changes", OBJECT, changes), "The change, as the body of a PATCH", .always = true,
      .holds = (const struct record_type *[]){ &request_type, NULL } },
    { MEMBER("nodes", TEXT, nodes), "Where the job would then start", .always = true },
    { 0 },
};
static const struct record_type remedy_type = { sizeof(RECORD), remedy_members };
#undef RECORD

#define RECORD struct why_sentence
static const struct member sentence_members[] = {
    { MEMBER("code", NAME, code), "One of those in /api/v1/codes", .always = true },
    { MEMBER("arguments", OBJECT, arguments), "The values in its wording, by name",
      .always = true },
    { MEMBER("text", TEXT, text), "In English, with any time in the controller's time zone",
      .always = true },
    { 0 },
};
static const struct record_type sentence_type = { sizeof(RECORD), sentence_members };
#undef RECORD

#define RECORD struct why
static const struct member why_members[] = {
    { MEMBER("reason", TEXT, reason), "As in the job; null if nothing keeps it waiting" },
    { MEMBER("blocker", TEXT, blocker), "The same in a sentence", .always = true },
    { MEMBER("sentences", RECORDS, sentences), "The sentences of `blocker`, as codes",
      .of = &sentence_type },
    { MEMBER("expected_start_ms", INT, expected_start_ms),
      "When it starts if every job runs to its limit and no other arrives", .nullable = true },
    { MEMBER("nodes", TEXT, nodes), "Where it would start then" },
    { MEMBER("estimated", FLAG, estimated),
      "That start counts on jobs without a time limit running about as long as earlier ones" },
    { MEMBER("firm", FLAG, firm), "No job that is submitted later can delay it" },
    { MEMBER("overdue_ms", INT, overdue_ms),
      "When it became overdue and went ahead of later jobs, or the earliest that it will",
      .nullable = true },
    { MEMBER("budgets", RECORDS, budgets), "Those that the job draws on", .of = &budget_view_type },
    { MEMBER("remedies", RECORDS, remedies), "Changes that start it now", .of = &remedy_type },
    { 0 },
};
const struct record_type why_type = { sizeof(RECORD), why_members };

void why_cleanup(struct why *why)
{
    record_clear(&why_type, why);
}

void why_say(struct why *why, struct phrase phrase)
{
    struct why_sentence sentence = { 0 };
    struct error err;
    int rc = record_parse(&sentence_type, &sentence, phrase.json, &err);
    assert(rc == 0);
    sentence.text = xstrdup(phrase.text);
    VEC_PUSH(&why->sentences, sentence);
    AUTO(free) char *earlier = why->blocker;
    why->blocker = earlier ? xasprintf("%s %s", earlier, phrase.text) : xstrdup(phrase.text);
}

static void say_budget(struct why *why, const struct sched *sched, struct budget *budget)
{
    AUTO(vec) phrase_list sentences = { 0 };
    budget_describe(sched, budget, &sentences);
    VEC_EACH(sentence, &sentences)
        why_say(why, *sentence);
    if (!budget_is_exhausted(sched, budget))
        why_say(why, phrase_of(budget_goes_to_others));
}

static void say_limit(struct why *why, const struct sched *sched, const struct shape *shape)
{
    const struct quota *quota = shape->limit;
    if (quota->budget)
        return say_budget(why, sched, quota->budget);
    struct overrun overrun = quota_overrun(sched, quota, shape, shape->choice, quota->held);
    if (quota->reason == REASON_CONSUMABLE)
        why_say(why, phrase_of(why_consumable, .most = overrun.cap,
                               .consumable = quota->holder.name, .held = overrun.held_milli));
    else if (overrun.is_memory)
        why_say(why, phrase_of(why_memory_limit, .holder = holder_describe(&quota->holder),
                               .most = overrun.cap, .held_bytes = overrun.held_milli));
    else
        why_say(why, phrase_of(why_limit, .holder = holder_describe(&quota->holder),
                               .most = overrun.cap, .held = overrun.held_milli));
    why_say(why, phrase_of(why_job_needs, .needed = overrun.wanted));
    if (quota->gpu_type && !shape->request.gpu_type)
        return why_say(why, phrase_of(why_no_other_type));
    /* Only an ordinary job could take what preemptible ones hold. */
    enum holders holders = shape->request.preemptible ? HOLDERS_ALL : HOLDERS_ORDINARY;
    if (!quotas_check_least(sched, shape->choice, holders) && !shape->request.exclusive &&
        !overrun.is_memory && !overrun.is_over_cap)
        why_say(why, phrase_of(why_rest_is_kept));
}

/* Of each resource: whether any open node has enough free, and which has the most. */
struct shortage {
    bool enough;
    int64_t needed, most;
    const char *node;
    int64_t nodes; /* on how many the job needs that much */
};

static void note(struct shortage *shortage, int64_t needed, int64_t free, const struct node *node)
{
    shortage->enough = shortage->enough || free >= needed;
    if (!shortage->node || free > shortage->most)
        *shortage = (struct shortage){ shortage->enough, needed, MAX(free, 0), node->name,
                                       shortage->nodes };
}

static void say_shortage(struct why *why, struct phrase needed, struct phrase most,
                         const struct shortage *shortage)
{
    if (shortage->nodes > 1 && shortage->most)
        why_say(why, phrase_of(why_too_little_free_on_each, .needed = needed,
                               .nodes = shortage->nodes, .most = most, .node = shortage->node));
    else if (shortage->nodes > 1)
        why_say(why, phrase_of(why_all_in_use_on_each, .needed = needed, .nodes = shortage->nodes));
    else if (shortage->most)
        why_say(why, phrase_of(why_too_little_free, .needed = needed, .most = most,
                               .node = shortage->node));
    else
        why_say(why, phrase_of(why_all_in_use, .needed = needed));
}

static const struct gpu *find_withdrawn(const struct node *node, const struct request *request)
{
    VEC_EACH(gpu, &node->gpus)
        if (gpu_why_withdrawn(gpu) && gpu_suits(gpu, request))
            return gpu;
    return NULL;
}

/* `withdrawn_on` is a node that has withdrawn a GPU which would suit, or NULL. */
static void say_gpu_shortage(struct why *why, const struct request *request, int64_t milli,
                             const struct shortage *shortage, const struct node *withdrawn_on)
{
    struct phrase needed = admit_describe_gpus(request, milli);
    if (withdrawn_on && !shortage->most && shortage->nodes > 1)
        why_say(why, phrase_of(why_none_free_on_each, .needed = needed, .nodes = shortage->nodes));
    else if (withdrawn_on && !shortage->most)
        why_say(why, phrase_of(why_none_free, .needed = needed));
    else
        say_shortage(why, needed, phrase_of(number, .number = shortage->most), shortage);
    if (!withdrawn_on)
        return;
    const struct gpu *gpu = find_withdrawn(withdrawn_on, request);
    why_say(why, phrase_of(why_gpu_withdrawn, .index = gpu - withdrawn_on->gpus.items,
                           .node = withdrawn_on->name, .detail = gpu_why_withdrawn(gpu)));
}

static void say_resources(struct why *why, const struct sched *sched, const struct shape *shape)
{
    const struct choice *choice = shape->choice;
    struct shortage gpus = { .nodes = shape->min_nodes }, cpus = gpus, memory = gpus, disk = gpus;
    int64_t fitting = 0, gpu_milli = 0;
    bool is_lent = false;
    const struct node *withdrawn_on = NULL;
    VEC_EACH(candidate, &choice->candidates) {
        size_t position = candidate->position;
        const struct node *node = sched->cluster->order.items[position];
        if (!choice_is_open(choice, node, sched->now_ms) || !place_may_use(shape, position) ||
            place_reserved(sched, shape, choice, position, sched->now_ms))
            continue;
        const int64_t *room = sched->free + sched->layout.node_at[position];
        struct allotment allotment = place_least_allotment(sched, shape, choice, position);
        gpu_milli = allotment.gpu_count * allotment.gpu_milli;
        note(&gpus, allotment.gpu_count,
             admit_count_gpus(sched, shape, sched->free, position, allotment.gpu_milli), node);
        if (!withdrawn_on && find_withdrawn(node, &shape->request))
            withdrawn_on = node;
        note(&cpus, allotment.cpus, room[ROOM_CPUS], node);
        note(&memory, allotment.memory_bytes, room[ROOM_MEMORY], node);
        note(&disk, shape->request.disk_bytes, MAX(room[ROOM_DISK], 0), node);
        fitting += place_node_fits(sched, shape, choice, sched->free, position);
        is_lent = is_lent || sched->lent[sched->layout.node_at[position] + ROOM_CPUS];
    }
    if (gpus.node && !gpus.enough)
        say_gpu_shortage(why, &shape->request, gpu_milli, &gpus, withdrawn_on);
    else if (cpus.node && !cpus.enough)
        say_shortage(why, phrase_of(some_cpus, .cpus = cpus.needed),
                     phrase_of(number, .number = cpus.most), &cpus);
    else if (memory.node && !memory.enough)
        say_shortage(why, phrase_of(some_memory, .memory_bytes = memory.needed),
                     phrase_of(size, .size_bytes = memory.most), &memory);
    else if (disk.node && !disk.enough)
        say_shortage(why, phrase_of(some_scratch, .scratch_bytes = disk.needed),
                     phrase_of(size, .size_bytes = disk.most), &disk);
    else if (fitting && fitting < shape->min_nodes)
        why_say(why, phrase_of(why_too_few_nodes, .needed = shape->min_nodes, .fitting = fitting));
    else if (shape->max_nodes > 1)
        why_say(why, phrase_of(why_no_nodes_free, .queue = choice->queue->name));
    else
        why_say(why, phrase_of(why_no_node_free, .queue = choice->queue->name));
    if (is_lent && !lending_classify(sched, shape, choice))
        why_say(why, phrase_of(why_lent_only, .most_s = sched_config(sched)->wake_within_s));
}

static struct phrase describe_reservation(const struct reservation *reservation, int64_t now_ms)
{
    if (reservation->start_ms > now_ms)
        return phrase_of(why_reservation_ahead, .reservation = reservation->name,
                         .start_ms = reservation->start_ms, .end_ms = reservation->end_ms);
    return phrase_of(why_reservation_now, .reservation = reservation->name,
                     .start_ms = reservation->start_ms, .end_ms = reservation->end_ms);
}

static struct phrase describe_closed_node(const struct node *node)
{
    if (node->drain_reason)
        return phrase_of(why_node_drained, .node = node->name, .detail = node->drain_reason);
    if (node->unhealthy)
        return phrase_of(why_node_unhealthy, .node = node->name, .detail = node->unhealthy);
    if (node->withheld)
        return phrase_of(why_node_withheld, .node = node->name, .detail = node->withheld);
    return phrase_of(why_node_down, .node = node->name);
}

static void say_closed_nodes(struct why *why, const struct sched *sched, const struct shape *shape)
{
    const struct choice *choice = shape->choice;
    bool provided = false;
    VEC_EACH(candidate, &choice->candidates) {
        const struct node *node = sched->cluster->order.items[candidate->position];
        const struct reservation *reservation =
            place_reserved(sched, shape, choice, candidate->position, sched->now_ms);
        if (!place_may_use(shape, candidate->position))
            continue;
        if (shape->reason == REASON_RESERVATION && reservation)
            return why_say(why, describe_reservation(reservation, sched->now_ms));
        const char *closed = env_get(&node->closed_queues, choice->queue->name);
        if (shape->reason == REASON_NODES_DOWN && closed)
            return why_say(why, phrase_of(why_queue_closed, .queue = choice->queue->name,
                                          .node = node->name, .state = closed));
        provided = provided || node->provider;
        if (shape->reason == REASON_NODES_DOWN && !node_takes_jobs(node) && !node->provider)
            return why_say(why, describe_closed_node(node));
    }
    if (provided)
        why_say(why, phrase_of(why_pilot_needed));
}

/* For each provider that could run it, how the first of its pilots to come stands. */
static void say_pilots(struct why *why, const struct sched *sched, const struct shape *shape)
{
    HASH_EACH(section, sched->cluster->config->sections[SECTION_PROVIDER]) {
        const struct provider_config *provider = (const void *)section;
        const struct node *noted = NULL;
        int64_t suitable = 0, out_now = 0;
        VEC_EACH(candidate, &shape->choice->candidates) {
            const struct node *node = sched->cluster->order.items[candidate->position];
            if (node->provider != provider)
                continue;
            suitable++;
            out_now += node->joined;
            if (!noted && node->pilot_note && !node->connected)
                noted = node;
        }
        if (noted)
            why_say(why,
                    phrase_of(why_pilot_state, .node = noted->name, .detail = noted->pilot_note));
        else if (suitable && out_now == provider->max_nodes)
            why_say(why, phrase_of(why_provider_full, .provider = section->name, .most = out_now));
    }
}

/* The tasks that wait for room, and go first whatever their owners have used. */
static int64_t count_higher(const struct sched *sched, const struct shape *own)
{
    int64_t tasks = 0;
    HASH_EACH(shape, sched->shapes)
        if (!shape->request.preemptible && shape->ready_tasks &&
            (shape->reason == REASON_RESOURCES || shape->reason == REASON_PRIORITY) &&
            priority_standing(sched, &shape->request) > own->standing)
            tasks += shape->ready_tasks;
    return tasks;
}

static void say_queue_ahead(struct why *why, const struct sched *sched, const struct job *job)
{
    const struct shape *shape = job->shape;
    int64_t ahead = 0;
    for (const struct job *other = first_job(&shape->ready); other && other != job;
         other = next_job(other))
        ahead += job_task_count(other);
    if (shape->reason == REASON_RESOURCES)
        say_resources(why, sched, shape);
    else if (!sched_config(sched)->backfill)
        why_say(why, phrase_of(why_no_backfill));
    else
        why_say(why, phrase_of(why_would_delay));
    int64_t higher = count_higher(sched, shape);
    if (higher)
        why_say(why, phrase_of(why_higher_priority, .ahead = higher));
    if (ahead)
        why_say(why, phrase_of(why_equal_jobs_ahead, .ahead = ahead));
}

static bool is_evicting(const struct job *job)
{
    return job == first_job(&job->shape->ready) && job->shape->evicting;
}

static struct phrase describe_hold(const struct job *job)
{
    if (str_equal(job->held_for, HELD_BY_RULE))
        return phrase_of(why_held_by_rule);
    if (str_equal(job->held_for, HELD_FOR_NODE))
        return phrase_of(why_held_for_node);
    if (str_equal(job->held_for, HELD_FOR_ACCOUNT))
        return phrase_of(why_held_for_account);
    if (!job->held_for || str_equal(job->held_for, HELD_AT_SUBMISSION) ||
        str_equal(job->held_for, HELD_ON_REQUEST))
        return phrase_of(why_held);
    return phrase_of(why_held_after_fault);
}

static struct phrase describe_awaited(const struct request *request)
{
    const struct strv first = { request->after.items, MIN(request->after.count, most_jobs_named) };
    int64_t more = (int64_t)(request->after.count - first.count);
    if (more && request->after_any)
        return phrase_of(any_of_many_jobs, .jobs = &first, .more = more);
    if (more)
        return phrase_of(all_of_many_jobs, .jobs = &first, .more = more);
    return request->after_any ? phrase_of(any_of_jobs, .jobs = &first)
                              : phrase_of(all_of_jobs, .jobs = &first);
}

static struct phrase describe_dependencies(const struct request *request, enum reason reason)
{
    const struct strv *after = &request->after;
    struct phrase jobs = describe_awaited(request);
    if (reason == REASON_DEPENDENCY_FAILED)
        return phrase_of(why_dependency_failed, .jobs = jobs);
    if (after->count == 1 && str_equal(after->items[0], "namesakes"))
        return phrase_of(why_namesakes);
    return phrase_of(why_dependency, .jobs = jobs);
}

static void say_reason(struct why *why, const struct sched *sched, const struct job *job,
                       enum reason reason)
{
    const struct request request = job_request(job);
    struct error err;
    if (is_evicting(job))
        return why_say(why, job->shape->choice->preempts ? phrase_of(why_requeueing_others)
                                                         : phrase_of(why_preempting));
    switch (reason) {
    case REASON_HELD:
        return why_say(why, describe_hold(job));
    case REASON_DEPENDENCY:
    case REASON_DEPENDENCY_FAILED:
        return why_say(why, describe_dependencies(&request, reason));
    case REASON_BEGIN_TIME:
        return why_say(why, phrase_of(why_begin_time, .begin_ms = request.begin_ms));
    case REASON_ARRAY_LIMIT:
        return why_say(why, phrase_of(why_array_limit, .most = request.array_limit));
    case REASON_USER_LIMIT ... REASON_CONSUMABLE:
        say_limit(why, sched, job->shape);
        break;
    case REASON_RESERVATION:
    case REASON_NODES_DOWN:
        say_closed_nodes(why, sched, job->shape);
        say_pilots(why, sched, job->shape);
        break;
    case REASON_IMPOSSIBLE:
        admit_explain(sched, job->shape, &err);
        return why_say(why, phrase_of(why_impossible, .cause = error_phrase(&err)));
    default:
        say_queue_ahead(why, sched, job);
        say_pilots(why, sched, job->shape);
    }
}

struct job *why_single_out(struct sched *sched, struct job *block, const struct ranges *indices)
{
    AUTO(ranges) struct ranges others = ranges_copy(&block->indices);
    AUTO(ranges) struct ranges named = ranges_extract(&others, indices);
    if (!named.count || !others.count)
        return block;
    /* Being asked about must not cost its owner a turn. */
    int64_t last_turn_ms = block->shape->backlog->last_turn_ms;
    sched_remove(sched, block);
    struct job *part = job_split(block, &named);
    sched_add(sched, block);
    sched_add(sched, part);
    part->shape->backlog->last_turn_ms = last_turn_ms;
    shape_derive(sched, part->shape);
    return part;
}

void why_explain(struct why *why, struct sched *sched, struct job *job, const struct strv *queues)
{
    why_cleanup(why);
    if (job->workflow && !job->held && job->dependencies == DEPENDENCIES_MET) {
        const struct workflow_progress progress = job_workflow_progress(job);
        return why_say(why,
                       phrase_of(why_workflow, .done = progress.done, .stages = progress.stages));
    }
    sched_list_request_budgets(sched, job->submission->user, &job->shape->request, &why->budgets);
    why->nodes = remedy_probe(sched, job, &why->firm);
    if (why->nodes) {
        why_say(why, phrase_of(why_nothing));
        why->expected_start_ms = sched->now_ms;
        return;
    }
    /* The shape's reason may be that of a job behind this one. */
    enum reason reason = is_evicting(job) ? REASON_RESOURCES : sched_reason(sched, job);
    if (!job->held && !job->deferred && job->dependencies == DEPENDENCIES_MET)
        why->overdue_ms = overdue_earliest_ms(sched, job);
    why->reason = xstrdup(reason_name(reason));
    say_reason(why, sched, job, reason);
    if (!is_evicting(job))
        remedies_find(why, sched, job, queues);
}

struct forecast {
    struct why *why;
    int64_t id;
};

static int64_t on_forecast_start(void *context, const struct job *job)
{
    struct forecast *forecast = context;
    if (job->id == forecast->id && !forecast->why->nodes) {
        AUTO(buf) struct buf nodes = { 0 };
        allocation_put_nodes(&nodes, &job->attempt->shares);
        forecast->why->nodes = buf_take(&nodes);
        forecast->why->expected_start_ms = job->attempt->started_ms;
    }
    return NONE;
}

void why_forecast(struct why *why, struct sched *sched, struct job *job)
{
    if (why->nodes || job->held || job->workflow || job->dependencies != DEPENDENCIES_MET)
        return;
    struct forecast forecast = { why, job->id };
    AUTO(replay) struct replay replay = { sched,     on_forecast_start, NULL,
                                          &forecast, sched->now_ms,     .estimates = true };
    replay_begin(&replay);
    for (int step = 0; step < most_forecast_steps && !why->nodes; step++) {
        int64_t next_ms = replay_next_ms(&replay);
        if (next_ms == UNLIMITED)
            return;
        replay_advance(&replay, next_ms);
        replay_pass(&replay);
    }
    why->estimated = why->nodes && replay.has_estimated;
}
