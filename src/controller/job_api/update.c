/* Changing what a job asks for. A call is checked whole before any of it is done, and is one change
 * in the sense of slices.h. */
#include "base/wording/jobs.h"
#include "base/wording/policy.h"
#include "base/wording/workflows.h"
#include "controller/admission/admission.h"
#include "controller/admission/hooks.h"
#include "controller/admission/memberships.h"
#include "controller/admission/node_trust.h"
#include "controller/features/notices.h"
#include "controller/features/sessions.h"
#include "controller/http/sliced_call.h"
#include "controller/job_api/job_api.h"
#include "controller/jobs/attempts.h"
#include "controller/jobs/dependencies.h"
#include "controller/jobs/dependency_check.h"
#include "controller/jobs/job_transitions.h"
#include "controller/jobs/jobs.h"
#include "controller/jobs/queue_memory.h"
#include "sched/lending.h"

/* The first of the changes that a job which has started cannot take, or NULL. */
static const char *too_late(const json_t *changes)
{
    return job_key_without(changes, CAN_CHANGE_AFTER_START);
}

static int check_pilots(const struct cluster *cluster, const struct attempt *attempt,
                        int64_t limit_s, struct error *err)
{
    VEC_EACH(share, &attempt->shares) {
        const struct node *node = cluster_node(cluster, share->node);
        if (!node || !node->pilot_user)
            continue;
        int64_t most_s = MAX((node->hardware.ends_ms - attempt->started_ms) / 1000, 0);
        if (limit_s > most_s)
            return fail_as(err, extension_beyond_pilot, .node = node->name, .most_s = most_s);
    }
    return 0;
}

/* Anything else would be taken, and have no effect on the jobs of its stages. */
static int check_workflow_changes(const struct job *job, const json_t *changes, struct error *err)
{
    static char *allowed[] = { "name", "comment", "notify", "notify_to" };
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)changes, key, value)
        if (!strv_contains(&(struct strv){ allowed, COUNT_OF(allowed) }, key))
            return fail_as(err, member_not_for_workflow, .member = key, .job = job->id);
    return 0;
}

static int admit_again(struct controller *ctl, const struct job *job, struct request *request,
                       struct error *err)
{
    const struct request before = job_request(job);
    TRY(request_admit(ctl, job->submission->user, request, err));
    return sched_admit_tasks(ctl->sched, job->submission->user, request, &before,
                             job_task_count(job), err);
}

int update_revise(struct call *call, const struct job *job, const json_t *changes,
                  struct request *request, struct error *err)
{
    if (job->workflow)
        TRY(check_workflow_changes(job, changes, err));
    job_copy_request(job, request);
    TRY(record_read(&request_type, request, changes, err));
    TRY(node_trust_check_changes(call, job, changes, request, err));
    if (!request->name)
        request->name = xstrdup(job_request(job).name);
    if (request->nice < job_request(job).nice && !call_use_admin(call))
        return fail_as(err, lowering_nice);
    if (request->priority > job_request(job).priority && !call_use_admin(call))
        return fail_as(err, raising_priority);
    if (json_object_get(changes, "time_limit_s") && !call->caller.admin) {
        const struct program submitted = submission_program(job->submission);
        TRY(session_check_time(call->ctl, &submitted, request, err));
    }
    if (!job_state_holds_resources(job->state))
        return admit_again(call->ctl, job, request, err);
    const struct program program = job_program(job);
    if (!str_equal(request->name, job_request(job).name) &&
        (strstr(program.output ?: "", "%x") || strstr(program.error ?: "", "%x")))
        return fail_as(err, rename_changes_output);
    /* Others' jobs have been planned around the limit that it started with. */
    int64_t limit_s = job->attempt->time_limit_s;
    if (json_object_get(changes, "time_limit_s") && !request->time_limit_s)
        return fail_as(err, time_limit_removed);
    if (json_has(changes, "time_limit_s") && limit_s != NONE && request->time_limit_s > limit_s &&
        !call->may_extend && !call_use_admin(call))
        return fail_as(err, raising_time_limit, .limit_s = limit_s);
    if (json_has(changes, "time_limit_s"))
        TRY(check_pilots(call->ctl->cluster, job->attempt, request->time_limit_s, err));
    if (json_has(changes, "time_limit_s"))
        TRY(sched_check_loan(call->ctl->sched, job, request->time_limit_s, err));
    return request_check(request, err);
}

static bool can_take(const struct job *job, const json_t *changes)
{
    return job->state == JOB_PENDING || (!job_state_is_final(job->state) && !too_late(changes));
}

static int check_job(struct call *call, const struct job *job, const json_t *changes,
                     struct error *err)
{
    AUTO(request) struct request request = { 0 };
    return can_take(job, changes) ? update_revise(call, job, changes, &request, err) : 0;
}

/* Returns how many tasks take the change. */
static int64_t update_job(struct call *call, struct job *job, const struct ref *ref,
                          const json_t *changes)
{
    AUTO(request) struct request request = { 0 };
    /* It has passed this check once, and can fail it only if its node has reported on it since. It
     * is then too late to refuse the call, and the job is passed over. */
    if (!can_take(job, changes) ||
        update_revise(call, job, changes, &request, &(struct error){ 0 }) < 0)
        return 0;
    job = job_isolate(call->ctl, job, ref);
    job_begin_change(call->ctl, job);
    job_set_request(job, &request);
    if (json_object_get(changes, "after") || json_object_get(changes, "after_any"))
        dependencies_watch(call->ctl, job);
    if (job->state != JOB_PENDING && json_has(changes, "time_limit_s")) {
        job->attempt->time_limit_s = request.time_limit_s;
        attempt_order(call->ctl, job, &(struct order){ .time_limit_s = request.time_limit_s });
    }
    job_end_change(call->ctl, job);
    return job_task_count(job);
}

/* Those that have not ended, with any that wait first. */
static int find_updatable(struct call *call, struct ref *ref, job_list *jobs, struct error *err)
{
    struct submission *submission;
    TRY(call_find_own(call, call->argument, ref, &submission, err));
    AUTO(vec) job_list named = { 0 };
    if (submission)
        job_table_find_tasks(jobs_table(call->ctl), submission, &ref->indices, &named);
    VEC_EACH(job, &named)
        if ((*job)->state == JOB_PENDING)
            VEC_PUSH(jobs, *job);
    VEC_EACH(job, &named)
        if (job_state_holds_resources((*job)->state))
            VEC_PUSH(jobs, *job);
    return jobs->count ? 0 : fail_as(err, job_ended, .job = call->argument);
}

/* Returns 1 if there is a change. */
static int revise_program(const struct submission *submission, const struct ref *ref,
                          const json_t *changes, struct program *program, struct error *err)
{
    bool changed = false;
    for (const struct member *member = program_type.members; member->name; member++) {
        if (!json_object_get(changes, member->name))
            continue;
        changed = true;
        if (!(member->flags & CAN_CHANGE))
            return fail_as(err, member_fixed, .member = member->name);
        if (ref->indices.count && submission->indices.count)
            return fail_as(err, member_of_whole_array, .member = member->name);
        if (str_equal(submission_program(submission).items_are, ITEMS_ARE_PATCHES))
            return fail_as(err, member_of_separate_tasks, .member = member->name);
        LIST_EACH(job, submission->jobs, next_sibling)
            if (job->program)
                return fail_as(err, member_of_separate_tasks, .member = member->name);
        if (submission->running && !(member->flags & CAN_CHANGE_AFTER_START))
            return fail_as(err, member_fixed_while_running, .member = member->name);
    }
    if (!changed)
        return 0;
    const struct program submitted = submission_program(submission);
    record_copy(&program_type, program, &submitted);
    TRY(record_read(&program_type, program, changes, err));
    TRY(program_check(program, &(struct payload){ submission->script ? "" : NULL }, err));
    return 1;
}

struct update {
    /* The stage that it is at. Each returns what a call's step does. */
    int (*stage)(struct call *call, struct update *update, struct error *err);
    json_t *changes, *messages;
    bool is_for_hook; /* it only makes sure that the hook can be asked */

    struct ref ref;
    job_list jobs;
    size_t jobs_done; /* in this stage */
    struct request first_request;
    struct dependency_check check;
    struct cycle_search *search;
    struct buf first_text;
    struct program program;
    bool changes_program;
    int64_t bytes, changed;
};

static void release_update(void *context)
{
    AUTO(free) struct update *update = context;
    json_decref(update->changes);
    json_decref(update->messages);
    cycle_search_free(update->search);
    ref_cleanup(&update->ref);
    free(update->jobs.items);
    request_cleanup(&update->first_request);
    buf_cleanup(&update->first_text);
    program_cleanup(&update->program);
}

/* NULL once this stage has had them all. */
static struct job *next_job(struct update *update)
{
    if (update->jobs_done < update->jobs.count)
        return update->jobs.items[update->jobs_done++];
    update->jobs_done = 0;
    return NULL;
}

static int update_next_job(struct call *call, struct update *update, struct error *err)
{
    struct job *job = next_job(update);
    if (job) {
        update->changed += update_job(call, job, &update->ref, update->changes);
        return CALL_GOES_ON;
    }
    if (json_has(update->changes, "notify"))
        notices_watch(call->ctl, update->jobs.items[0]->submission);
    return reply_with_outcome(call, update->changed, update->messages);
}

static int check_next_job(struct call *call, struct update *update, struct error *err)
{
    struct submission *submission = update->jobs.items[0]->submission;
    const struct job *job = next_job(update);
    if (job) {
        TRY(check_job(call, job, update->changes, err));
        /* Each of the jobs gets a request of its own, with the changes in it. */
        update->bytes += 2 * (int64_t)call->request->body.length;
        const struct request request = job_request(job);
        if (!job->updated)
            update->bytes += queue_memory_of_request(&request);
        TRY(queue_memory_admit_change(call->ctl, submission->user, update->bytes, err));
        return CALL_GOES_ON;
    }
    if (update->changes_program) {
        submission_set_program(submission, &update->program);
        queue_memory_count_submission(call->ctl, submission);
        store_put_submission(call->ctl->store, submission, NULL);
    }
    update->stage = update_next_job;
    return CALL_GOES_ON;
}

static int search_for_cycle(struct call *call, struct update *update, struct error *err)
{
    int has_more = cycle_search_step(update->search, err);
    TRY(has_more);
    if (!has_more)
        update->stage = check_next_job;
    return CALL_GOES_ON;
}

/* All the jobs get the same `after`, so it is checked for the first alone. */
static int check_dependencies(struct call *call, struct update *update, struct error *err)
{
    struct controller *ctl = call->ctl;
    const struct job *first = update->jobs.items[0];
    struct request *request = &update->first_request;
    if (!update->check.entries_done) {
        job_copy_request(first, request);
        TRY(record_read(&request_type, request, update->changes, err));
    }
    int has_more = dependency_check_step(&update->check, jobs_table(ctl), jobs_next_id(ctl),
                                         first->submission, &request->after, err);
    TRY(has_more);
    if (has_more)
        return CALL_GOES_ON;
    if (dependencies_may_make_cycle(ctl, first->submission, request))
        update->search = cycle_search_new(jobs_table(ctl), &update->ref, request);
    update->stage = update->search ? search_for_cycle : check_next_job;
    return CALL_GOES_ON;
}

static hooks_done on_hooked;

/* The hook sees one request, so that must stand for them all. */
static int compare_next_job(struct call *call, struct update *update, struct error *err)
{
    const struct job *first = update->jobs.items[0], *job = next_job(update);
    if (!job) {
        hooks_call(call->ctl, &call->caller, first, call->json, on_hooked, call);
        return 0;
    }
    AUTO(buf) struct buf text = { 0 };
    const struct request request = job_request(job);
    record_put(job == first ? &update->first_text : &text, NULL, &request_type, &request);
    if (job == first || !can_take(job, update->changes) ||
        str_equal(text.data, update->first_text.data))
        return CALL_GOES_ON;
    return fail_as(err, update_needs_alike_tasks, .job = call->argument);
}

static int begin_update(struct call *call, struct update *update, struct error *err)
{
    const json_t *changes = update->changes;
    TRY(find_updatable(call, &update->ref, &update->jobs, err));
    const struct job *first = update->jobs.items[0];
    if (update->is_for_hook) {
        update->stage = compare_next_job;
        return CALL_GOES_ON;
    }
    if (!can_take(first, changes))
        return fail_as(err, member_fixed_after_start, .job = call->argument,
                       .member = too_late(changes));
    int revised = revise_program(first->submission, &update->ref, changes, &update->program, err);
    TRY(revised);
    update->changes_program = revised;
    update->stage = json_object_get(changes, "after") ? check_dependencies : check_next_job;
    return CALL_GOES_ON;
}

static int take_step(struct call *call, void *context, struct error *err)
{
    struct update *update = context;
    return update->stage(call, update, err);
}

static int start_update(struct call *call, const json_t *changes, const json_t *messages,
                        bool is_for_hook)
{
    struct update *update = NEW(struct update);
    *update = (struct update){ begin_update, json_incref((json_t *)changes),
                               json_incref((json_t *)messages), is_for_hook };
    return call_in_slices(call, WORK_CHANGE, take_step, update, release_update);
}

static void on_hooked(void *call, int rc, const json_t *changes, const json_t *messages,
                      const struct error *refusal)
{
    if (rc < 0)
        call_fail(call, rc, refusal);
    else
        start_update(call, changes, messages, false);
}

int update_json(struct call *call, struct error *err)
{
    const char *fixed = job_key_with(call->json, FIXED_AT_SUBMISSION);
    if (fixed)
        return fail_as(err, member_fixed, .member = fixed);

    AUTO(ref) struct ref ref = { 0 };
    AUTO(vec) job_list jobs = { 0 };
    TRY(find_updatable(call, &ref, &jobs, err));
    const struct job *first = jobs.items[0];
    if (first->state == JOB_PENDING && memberships_defer(call, first->submission->user))
        return 0;
    return start_update(call, call->json, NULL, hooks_are_set(call->ctl));
}

const struct route update_routes[] = {
    { "PATCH", "/api/v1/jobs/{job}", FOR_USERS, update_json,
      "Change a job's request; or its command, folder, files, shell, variables or dialect_data. "
      "Null unsets a "
      "member",
      .body = { &request_type, &program_type }, .reply = &outcome_type, .body_limit = 4 * MIB,
      .reaches_files = true },
    { 0 },
};
