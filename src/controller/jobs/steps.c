#include "controller/jobs/steps.h"

#include <assert.h>
#include <utlist.h>

#include "base/log.h"
#include "base/system.h"
#include "base/wording/jobs.h"
#include "base/wording/placement.h"
#include "controller/jobs/jobs.h"
#include "controller/jobs/launch_message.h"
#include "controller/jobs/restores.h"
#include "controller/nodes/node_link.h"
#include "model/hardware/abilities.h"
#include "net/link.h"
#include "store/read.h"

static json_t *nodes_left(const struct running_step *running)
{
    return json_object_get(running->progress, "nodes");
}

static struct label name_of(const struct running_step *running)
{
    return step_name(running->step.job, running->step.attempt, running->step.number);
}

static struct running_step *running_new(void)
{
    struct running_step *running = NEW(struct running_step);
    step_cleanup(&running->step);
    return running;
}

static void running_free(struct running_step *running)
{
    step_cleanup(&running->step);
    json_decref(running->progress);
    free(running);
}

DEFINE_CLEANUP(running, struct running_step *, running_free)

static void save(const struct attempt_parts *parts, const struct running_step *running)
{
    AUTO(buf) struct buf progress = { 0 };
    if (json_object_size(nodes_left(running)))
        json_put_value(&progress, NULL, running->progress);
    store_put_step(parts->ctl->store, &running->step, progress.data);
    controller_commit(parts->ctl);
}

static int load(struct controller *ctl, const char *detail, const char *progress, struct error *err)
{
    AUTO(running) struct running_step *running = running_new();
    TRY(record_parse(&step_type, &running->step, detail, err));
    TRY(json_parse_object(progress, strlen(progress), &running->progress, err));
    struct job *job = jobs_find_running(ctl, running->step.job);
    if (!job || job->attempt->number != running->step.attempt)
        return 0;
    struct attempt_parts *parts = attempt_parts_of(ctl, job);
    struct running_step *adopted = TAKE(running);
    DL_APPEND(parts->steps, adopted);
    return 0;
}

int steps_load(struct controller *ctl, struct error *err)
{
    AUTO(strv) struct strv jsons = { 0 };
    TRY(read_live_steps(store_reader(ctl->store), &jsons, err));
    for (size_t i = 0; i < jsons.count; i += 2)
        if (load(ctl, jsons.items[i], jsons.items[i + 1], err) < 0)
            log_line("the record of a step is damaged: %s", err->message);
    return 0;
}

void steps_free(struct attempt_parts *parts)
{
    LIST_EACH(wait, TAKE(parts->waits), next)
        wait->wake(wait, NULL);
    LIST_EACH(running, parts->steps, next)
        running_free(running);
}

static void send_step(const struct attempt_parts *parts, const struct running_step *running,
                      const struct node *node)
{
    struct buf message = { 0 };
    link_begin(&message, "step");
    json_put_text(&message, "name", name_of(running).text);
    record_put(&message, "step", &step_type, &running->step);
    json_put_value(&message, "launch_of_step", json_object_get(running->progress, "launch"));
    json_put_text(&message, "pmix_namespace", json_get_string(running->progress, "pmix"));
    if (node->hardware.rehearsed && running->step.shares.count > 1)
        json_put_bool(&message, "shares_machine", true);
    AUTO(strv) struct strv mounts = { 0 };
    if (running->step.image)
        launch_add_site_mounts(&mounts, parts->ctl, node);
    json_put_list(&message, "mounts", &mounts);
    node_link_send(parts->ctl, node, &message);
}

static int place(const struct attempt_parts *parts, const struct step_request *request,
                 allocation *ret, struct error *err)
{
    const allocation *whole = &parts->job->attempt->shares;
    TRY(step_place(request, whole, whole, ret, err));
    if (request->overlap || !parts->steps)
        return 0;
    AUTO(allocation) allocation left = allocation_copy(whole);
    LIST_EACH(other, parts->steps, next)
        if (!other->step.overlap)
            step_subtract(&left, &other->step);
    allocation_cleanup(ret);
    if (step_place(request, whole, &left, ret, err) < 0)
        return fail_as(err, step_must_wait);
    return 0;
}

/* Returns whether the step is to have PMIx. */
static int choose_pmix(const struct controller *ctl, const char *when, const allocation *shares,
                       struct error *err)
{
    if (!when || (str_equal(when, PMIX_WHEN_USUAL) && !controller_config(ctl)->pmix))
        return false;
    VEC_EACH(share, shares) {
        const struct node *node = cluster_node(ctl->cluster, share->node);
        if (node && node_is_able(node, ABILITY_PMIX))
            continue;
        if (str_equal(when, PMIX_WHEN_REQUIRED))
            return fail_as(err, step_node_lacks_pmix, .node = share->node);
        return false;
    }
    return true;
}

static int check_abilities(const struct controller *ctl, const struct step_request *request,
                           bool has_image, const allocation *shares, struct error *err)
{
    AUTO(strv) struct strv needed = { 0 };
    abilities_add_for_step(&needed, request, has_image);
    VEC_EACH(share, shares) {
        const struct node *node = cluster_node(ctl->cluster, share->node);
        const char *lacking = node ? node_find_inability(node, &needed) : NULL;
        if (lacking)
            return fail_as(err, node_lacks_ability, .node = share->node, .ability = lacking);
    }
    return 0;
}

/* Docker is left out, so a step gets only a container that its owner could start by herself. */
static int check_image(const struct attempt_parts *parts, char *image, const allocation *shares,
                       struct error *err)
{
    struct program jobs = job_program(parts->job);
    if (program_has_image(&jobs))
        return fail_as(err, step_image_in_image);
    const char *needed = program_runtime_needed(&(struct program){ .image = image });
    VEC_EACH(share, shares) {
        const struct node *node = cluster_node(parts->ctl->cluster, share->node);
        const struct strv *runtimes = node ? &node->hardware.runtimes : &(struct strv){ 0 };
        if (!strv_contains(runtimes, "apptainer") && (needed || !strv_contains(runtimes, "podman")))
            return fail_as(err, step_node_lacks_runtime, .runtime = needed ?: "podman/apptainer",
                           .node = share->node);
    }
    return 0;
}

int step_start(struct attempt_parts *parts, const struct step_request *request, json_t *launch,
               const char *key, const struct running_step **ret, struct error *err)
{
    struct job *job = parts->job;
    if (attempt_is_ending(job) || job->state == JOB_STOPPING || job->state == JOB_YIELDING)
        return fail_as(err, job_ending);
    if (job->attempt->steps >= MAX_STEPS)
        return fail_as(err, too_many_steps, .most = MAX_STEPS);
    AUTO(allocation) allocation shares = { 0 };
    TRY(place(parts, request, &shares, err));
    AUTO(free) char *image = json_dup_text(launch, "image");
    TRY(check_abilities(parts->ctl, request, image, &shares, err));
    if (image)
        TRY(check_image(parts, image, &shares, err));
    int has_pmix = choose_pmix(parts->ctl, request->pmix, &shares, err);
    TRY(has_pmix);

    job_begin_change(parts->ctl, job);
    struct running_step *running = running_new();
    struct step *step = &running->step;
    step->job = job->id;
    step->attempt = job->attempt->number;
    step->number = job->attempt->steps++ + (restores_predate(job) ? job->skipped_steps : 0);
    step->name = xstrdup(request->name);
    step->image_label = image ? json_dup_text(launch, "image_label") : NULL;
    step->image = TAKE(image);
    step->shares = allocation_copy(&shares);
    step->overlap = request->overlap;
    step->turn = request->turn;
    step->started_ms = controller_now_ms(parts->ctl);
    job_end_change(parts->ctl, job);

    running->progress = json_pack("{ss?sOs{}}", "key", key, "launch", launch, "nodes");
    if (has_pmix)
        json_object_set_new(running->progress, "pmix",
                            json_sprintf(PMIX_NAMESPACE_PREFIX "%s", system_random_id().text));
    DL_APPEND(parts->steps, running);
    VEC_EACH(share, &step->shares) {
        /* A node that is not connected gets the step when it reconnects. */
        const struct node *node = node_link_connected(parts->ctl, share->node);
        json_object_set_new(nodes_left(running), share->node,
                            json_string(node ? node_link_incarnation(node) : ""));
        if (node)
            send_step(parts, running, node);
    }
    save(parts, running);
    *ret = running;
    return 0;
}

const struct running_step *step_find(const struct attempt_parts *parts, int64_t number)
{
    LIST_EACH(running, parts ? parts->steps : NULL, next)
        if (running->step.number == number)
            return running;
    return NULL;
}

const struct running_step *step_find_by_key(const struct attempt_parts *parts, const char *key)
{
    LIST_EACH(running, key ? parts->steps : NULL, next)
        if (str_equal(json_get_string(running->progress, "key"), key))
            return running;
    return NULL;
}

struct running_step *step_find_on(const struct controller *ctl, const char *node, const char *name)
{
    int64_t id, attempt, number;
    const struct job *job =
        step_name_parse(name, &id, &attempt, &number) ? jobs_find_running(ctl, id) : NULL;
    const struct running_step *running =
        job && job->attempt->number == attempt ? step_find(job->attempt_parts, number) : NULL;
    return running && json_has(nodes_left(running), node) ? (struct running_step *)running : NULL;
}

void step_order(const struct attempt_parts *parts, const struct running_step *running,
                const struct order *order)
{
    VEC_EACH(share, &running->step.shares) {
        const struct node *node = node_link_connected(parts->ctl, share->node);
        if (node)
            node_link_order(parts->ctl, node, name_of(running).text, order);
    }
}

static void merge(struct step *step, const struct result *result)
{
    if (!step->outcome || str_equal(step->outcome, OUTCOME_EXITED))
        str_set(&step->outcome, result->outcome ?: OUTCOME_LOST);
    /* Processes that could not be started count as failed ones, as they do for its client. */
    int64_t exit_code =
        outcome_is_unlaunched(result->outcome) ? MAX(result->exit_code, 1) : result->exit_code;
    if (exit_code > step->exit_code) {
        step->exit_code = exit_code;
        step->signal = result->signal;
    }
    if (result->cpu_ms != NONE)
        step->cpu_ms = MAX(step->cpu_ms, 0) + result->cpu_ms;
    if (result->system_cpu_ms != NONE)
        step->system_cpu_ms = MAX(step->system_cpu_ms, 0) + result->system_cpu_ms;
    step->peak_memory_bytes = MAX(step->peak_memory_bytes, result->peak_memory_bytes);
}

static void end_on(struct attempt_parts *parts, struct running_step *running, const char *node,
                   const struct result *result, int64_t ago_ms)
{
    struct step *step = &running->step;
    merge(step, result);
    parts->use_has_gaps = parts->use_has_gaps || result->cpu_ms == NONE;
    json_object_del(nodes_left(running), node);
    if (json_object_size(nodes_left(running)))
        return save(parts, running);
    step->ended_ms = MAX(controller_now_ms(parts->ctl) - MAX(ago_ms, 0), step->started_ms);
    save(parts, running);
    DL_DELETE(parts->steps, running);
    running_free(running);
}

static void wake_waits(struct attempt_parts *parts)
{
    LIST_EACH(wait, parts->waits, next)
        wait->wake(wait, parts);
}

void step_take_result(struct controller *ctl, struct running_step *running, const char *node,
                      const struct result *result, int64_t ago_ms)
{
    struct job *job = jobs_find_running(ctl, running->step.job);
    assert(job && job->attempt_parts);
    /* Without a cgroup, the supervisor's CPU time does not include steps. The peak memory that an
     * older supervisor reports does not include them either. */
    if (result->cpu_ms > 0 && !cluster_node(ctl->cluster, node)->hardware.confines.count) {
        job_begin_change(ctl, job);
        job->attempt->cpu_ms = MAX(job->attempt->cpu_ms, 0) + result->cpu_ms;
        job->attempt->system_cpu_ms =
            MAX(job->attempt->system_cpu_ms, 0) + MAX(result->system_cpu_ms, 0);
        job->attempt->peak_memory_bytes =
            MAX(job->attempt->peak_memory_bytes, result->peak_memory_bytes);
        job_end_change(ctl, job);
    }
    end_on(job->attempt_parts, running, node, result, ago_ms);
    wake_waits(job->attempt_parts);
    attempt_parts_finish_if_done(job->attempt_parts);
}

bool steps_resume(struct attempt_parts *parts, const struct node *node, const json_t *names)
{
    struct result lost = result_bare(OUTCOME_LOST, NULL);
    bool any = false;
    LIST_EACH(running, parts->steps, next) {
        const char *sent_to = json_get_string(nodes_left(running), node->name);
        if (!sent_to || json_has(names, name_of(running).text))
            continue;
        /* A node does not sync a launch, so after a reboot it may have forgotten one that it ran.
         */
        if (*sent_to &&
            (!str_equal(sent_to, node_link_incarnation(node)) || restores_predate(parts->job))) {
            end_on(parts, running, node->name, &lost, 0);
            any = true;
            continue;
        }
        json_object_set_new(nodes_left(running), node->name,
                            json_string(node_link_incarnation(node)));
        save(parts, running);
        send_step(parts, running, node);
    }
    return any;
}

bool steps_give_up(struct attempt_parts *parts, const char *node)
{
    struct result lost = result_bare(OUTCOME_LOST, NULL);
    bool any = false;
    LIST_EACH(running, parts->steps, next) {
        if (!json_has(nodes_left(running), node))
            continue;
        end_on(parts, running, node, &lost, 0);
        any = true;
    }
    return any;
}
