/* Submitting a job. */
#include "base/hostlist.h"
#include "base/wording/general.h"
#include "base/wording/policy.h"
#include "base/wording/remarks.h"
#include "base/wording/requests.h"
#include "controller/admission/admission.h"
#include "controller/admission/disk_reserve.h"
#include "controller/admission/hooks.h"
#include "controller/admission/idempotency_keys.h"
#include "controller/admission/memberships.h"
#include "controller/admission/node_trust.h"
#include "controller/admission/platform.h"
#include "controller/core/revision.h"
#include "controller/features/idleness.h"
#include "controller/features/notices.h"
#include "controller/features/sessions.h"
#include "controller/features/workflows.h"
#include "controller/http/rate_limit.h"
#include "controller/http/sliced_call.h"
#include "controller/job_api/item_lists.h"
#include "controller/job_api/job_api.h"
#include "controller/jobs/dependency_check.h"
#include "controller/jobs/job_entry.h"
#include "controller/jobs/jobs.h"
#include "controller/jobs/queue_memory.h"
#include "sched/why.h"
#include "store/item_rows.h"

#define RECORD struct submit_extras
static const struct member extra_members[] = {
    { MEMBER("hold", FLAG, hold), "Keep it from starting until it is released" },
    { MEMBER("id", INT, id), "From POST /ids, for a job that must know its id beforehand" },
    { MEMBER("submitted_by", INT, submitted_by),
      "The job of a workflow's stage that `submits`, if that stage is to wait for this too" },
    { 0 },
};
const struct record_type submit_extras_type = { sizeof(RECORD), extra_members };
#undef RECORD

/* tasks.c reads this member. The table only makes the key known, and describes it for OpenAPI. */
static const struct member task_members[] = {
    { "tasks", MEMBER_RECORDS, .of = &request_type,
      .help = "For each index of the array, a merge patch on the other members. Or patches on the "
              "request alone, each for the indices in an `array` of its own" },
    { 0 },
};
static const struct record_type tasks_type = { 0, task_members };

struct booking {
    int64_t tasks;
};

#define RECORD struct booking
static const struct member booking_members[] = {
    { MEMBER("tasks", INT, tasks), "The size of the array, if it is to be one",
      .max = RANGES_MAX_COUNT },
    { 0 },
};
static const struct record_type booking_type = { sizeof(RECORD), booking_members };
#undef RECORD

#define RECORD struct receipt
static const struct member receipt_members[] = {
    { MEMBER("id", INT, id), "The job's id, or the array's" },
    { MEMBER("messages", TEXTS, messages), "Warnings, and what the submit hook has to say" },
    { 0 },
};
const struct record_type receipt_type = { sizeof(RECORD), receipt_members };

int reply_with_earlier_receipt(struct call *call, const struct idempotency_key *earlier,
                               struct error *err)
{
    struct receipt receipt = { 0 };
    TRY(idempotency_key_job_id(earlier, call, &receipt.id, err));
    record_put_chosen(&call->reply, NULL, &receipt_type, &receipt, RECORD_ALL);
    return call_reply_after_commit(call);
}

/* A submission on its way into the queue. Until it is accepted, nothing else knows of it. */
struct submitting {
    json_t *body, *messages;
    int64_t revision; /* of the configuration that it was read under */
    struct submission *submission;
    struct payload payload;
    bool has_booked_ids, has_checked_after;
    struct dependency_check after;
    struct task_reader *tasks; /* NULL unless they differ */
    int64_t job_bytes;
    struct items *items; /* lent to the submission, which owns them once it is accepted */
    int64_t patches_checked;

    bool is_accepted;
    int64_t id;
    size_t pieces_stored;
    struct job *unqueued; /* from then on, the first of its jobs that is not in the queue yet */
};

static void forget_reading(struct submitting *submitting)
{
    task_reader_free(TAKE(submitting->tasks));
    if (submitting->submission)
        submitting->submission->items = NULL;
    submission_free(TAKE(submitting->submission));
    submitting->patches_checked = 0;
    record_clear(&payload_type, &submitting->payload);
    submitting->has_checked_after = false;
    submitting->after = (struct dependency_check){ 0 };
    submitting->job_bytes = 0;
}

static void release_submitting(void *context)
{
    AUTO(free) struct submitting *submitting = context;
    forget_reading(submitting);
    if (!submitting->is_accepted)
        items_free(submitting->items);
    json_decref(submitting->body);
    json_decref(submitting->messages);
}

static int check_booking(const struct call *call, const struct submitting *submitting,
                         struct error *err)
{
    const struct submission *submission = submitting->submission;
    if (!submitting->has_booked_ids || jobs_ids_are_booked(call->ctl, submission))
        return 0;
    return fail_as(err, id_not_reserved, .id = submission->id);
}

static int read_submission(const struct call *call, struct submitting *submitting,
                           struct error *err)
{
    const json_t *body = submitting->body;
    struct payload *payload = &submitting->payload;
    struct submission *submission = submitting->submission = submission_new();
    submitting->revision = call->ctl->revision->number;
    AUTO(request) struct request request = { 0 };
    AUTO(program) struct program program = PROGRAM_UNSET;
    struct submit_extras extras = { 0 };
    TRY(record_read(&payload_type, payload, body, err));
    TRY(record_read(&submission_type, submission, body, err));
    TRY(record_read(&submit_extras_type, &extras, body, err));
    TRY(admission_read_job(body, payload, &request, &program, err));
    const struct job *workflow = NULL;
    if (extras.submitted_by)
        TRY(workflows_check_addition(call->ctl, call->caller.user, extras.submitted_by, &workflow,
                                     err));
    request.workflow = workflow ? workflow->id : 0;
    node_trust_stamp(call, &request);
    submission->id = extras.id ?: jobs_next_id(call->ctl);
    submission->user = xstrdup(call->caller.user);
    submission->submitted_ms = controller_now_ms(call->ctl);
    submitting->has_booked_ids = extras.id;
    TRY(check_booking(call, submitting, err));
    TRY(session_check_time(call->ctl, &program, &request, err));
    platform_settle(call->ctl, submission->user, &program, &request);
    idleness_settle_request(call->ctl, &program, &request);
    TRY(request_admit(call->ctl, submission->user, &request, err));
    if (request.guest && (program.event_log || program.transfer.when))
        return fail_as(err, guest_cannot_transfer, .user = submission->user);
    submission_set_request(submission, &request);
    submission_set_program(submission, &program);
    submission->items = submitting->items;
    TRY(item_list_check(submission, err));
    struct job *job = job_new(submission);
    job_take_item(job);
    job_set_hold(job, extras.hold ? HELD_AT_SUBMISSION : NULL, NULL, 0);
    TRY(task_reader_new(body, payload, submission, &submitting->tasks, err));
    submitting->job_bytes = submitting->tasks ? 0 : queue_memory_of_job(job);
    return 0;
}

static bool is_dry_run(const struct call *call)
{
    return !call->route->creates;
}

/* Warns of options that are accepted but will have no effect. */
static void add_warnings(struct controller *ctl, const struct request *request,
                         struct strv *messages)
{
    if (request->qos && !str_equal(request->qos, USUAL_LEVEL) &&
        !ctl->cluster->config->sections[SECTION_QOS])
        strv_add(messages, words_of(warning_qos_unused));
    if (request->notify.count && !notices_are_possible(ctl))
        strv_add(
            messages,
            phrase_of(warning_no_notice, .program = controller_config(ctl)->mail_program).text);
    AUTO(strv) struct strv excluded = { 0 };
    /* The list was checked when the request was read. */
    if (request->excluded_nodes)
        hostlist_expand(request->excluded_nodes, &excluded, &(struct error){ 0 });
    VEC_EACH(name, &excluded)
        if (!cluster_node(ctl->cluster, *name))
            return strv_add(messages, phrase_of(warning_excluded_node, .node = *name).text);
}

static void warn_of_budgets(struct controller *ctl, const char *user, const struct request *request,
                            struct strv *messages)
{
    AUTO(budget_list) budget_list budgets = { 0 };
    sched_list_request_budgets(ctl->sched, user, request, &budgets);
    VEC_EACH(budget, &budgets)
        if (budget->is_low || budget->stops_jobs)
            strv_add(messages, budget->summary);
}

static int check_more_dependencies(const struct controller *ctl, struct submitting *submitting,
                                   struct error *err)
{
    struct submission *submission = submitting->submission;
    /* It has only a provisional id, which a job that was accepted meanwhile may have taken. */
    if (!submitting->has_booked_ids)
        submission_renumber(submission, jobs_next_id(ctl));
    const struct strv after = submission_request(submission).after;
    int has_more = dependency_check_step(&submitting->after, jobs_table(ctl), jobs_next_id(ctl),
                                         submission, &after, err);
    TRY(has_more);
    submitting->has_checked_after = !has_more;
    submission->jobs->dependencies =
        submitting->after.is_open ? DEPENDENCIES_OPEN : DEPENDENCIES_MET;
    return 0;
}

static bool has_unchecked_patches(const struct submitting *submitting)
{
    return submitting->items && submitting->patches_checked < submitting->items->count &&
           str_equal(json_get_string(submitting->body, "items_are"), ITEMS_ARE_PATCHES);
}

/* Takes one step of reading, and returns whether it was needed. */
static int read_more(const struct call *call, struct submitting *submitting, struct error *err)
{
    /* What was admitted under an earlier configuration may not fit this one. */
    if (submitting->revision != call->ctl->revision->number)
        forget_reading(submitting);
    if (!submitting->submission) {
        TRY(read_submission(call, submitting, err));
        return true;
    }
    if (!submitting->has_checked_after) {
        TRY(check_more_dependencies(call->ctl, submitting, err));
        return true;
    }
    if (has_unchecked_patches(submitting)) {
        TRY(item_list_check_patch(call, submitting->body, submitting->submission,
                                  &submitting->payload, submitting->patches_checked++, err));
        return true;
    }
    struct job *task = NULL;
    if (submitting->tasks)
        TRY(task_reader_next(submitting->tasks, call, &task, err));
    if (task)
        submitting->job_bytes += queue_memory_of_job(task);
    return task != NULL;
}

static int accept_submission(struct call *call, struct submitting *submitting, struct error *err)
{
    struct controller *ctl = call->ctl;
    struct submission *submission = submitting->submission;
    TRY(check_booking(call, submitting, err));
    int64_t submitted_by = json_get_int(submitting->body, "submitted_by");
    const struct job *workflow;
    if (submitted_by)
        TRY(workflows_check_addition(ctl, submission->user, submitted_by, &workflow, err));
    TRY(admission_count_tasks(ctl, submission, err));
    TRY(uploads_check(ctl, submission, err));
    TRY(queue_memory_admit(ctl, submission, submitting->job_bytes, err));
    size_t item_bytes = submission->items ? (size_t)submission->items->bytes : 0;
    TRY(disk_reserve_admit(ctl, submission->user, MAX(call->request->body.length, item_bytes),
                           err));
    /* Others may have been accepted while it was being read. */
    if (!submitting->has_booked_ids)
        submission_renumber(submission, jobs_next_id(ctl));
    struct receipt receipt = { submission->id };
    json_read_list(submitting->messages, &receipt.messages);
    const struct request request = submission_request(submission);
    add_warnings(ctl, &request, &receipt.messages);
    warn_of_budgets(ctl, submission->user, &request, &receipt.messages);
    record_put_chosen(&call->reply, NULL, &receipt_type, &receipt, RECORD_ALL);
    strv_cleanup(&receipt.messages);
    AUTO(free) char *key = idempotency_key_remember(call, submission->id);
    jobs_accept(ctl, TAKE(submitting->submission), &submitting->payload, key);
    if (submitted_by)
        workflows_add(ctl, submitted_by, submission->id);
    submitting->is_accepted = true;
    submitting->id = submission->id;
    submitting->unqueued = submission->jobs->next_sibling;
    return 0;
}

static int take_step(struct call *call, void *context, struct error *err)
{
    struct submitting *submitting = context;
    if (submitting->unqueued) {
        jobs_accept_job(call->ctl, submitting->unqueued);
        submitting->unqueued = submitting->unqueued->next_sibling;
        return CALL_GOES_ON;
    }
    const struct items *items = submitting->items;
    if (submitting->is_accepted && items && submitting->pieces_stored < items->pieces.count) {
        store_put_item_piece(call->ctl->store, submitting->id,
                             &items->pieces.items[submitting->pieces_stored++]);
        return CALL_GOES_ON;
    }
    if (submitting->is_accepted)
        return call_reply_after_commit(call);
    int has_read = read_more(call, submitting, err);
    TRY(has_read);
    if (has_read)
        return CALL_GOES_ON;
    if (is_dry_run(call)) {
        TRY(admission_count_tasks(call->ctl, submitting->submission, err));
        return why_reply(call, submitting->submission->jobs, NULL, false, err);
    }
    /* The same call may have been sent twice, and the other one read faster. */
    const struct idempotency_key *earlier = idempotency_key_find(call);
    if (earlier)
        return reply_with_earlier_receipt(call, earlier, err);
    TRY(accept_submission(call, submitting, err));
    return CALL_GOES_ON;
}

/* Reading changes nothing, so it need not keep anyone else's changes waiting. */
static int take_reading_step(struct call *call, void *context, struct error *err)
{
    struct submitting *submitting = context;
    if (call->ctl->closing)
        return fail_as(err, controller_stopping);
    int has_read = read_more(call, submitting, err);
    TRY(has_read);
    if (has_read)
        return CALL_GOES_ON;
    return call_go_on_as_change(call, take_step);
}

static int accept_job(struct call *call, const json_t *body, const json_t *messages,
                      struct error *err)
{
    const struct idempotency_key *earlier = is_dry_run(call) ? NULL : idempotency_key_find(call);
    if (earlier)
        return reply_with_earlier_receipt(call, earlier, err);
    struct submitting *submitting = NEW(struct submitting);
    *submitting =
        (struct submitting){ json_incref((json_t *)body), json_incref((json_t *)messages) };
    submitting->items = item_list_take(call);
    size_t dependencies = json_array_size(json_object_get(body, "after"));
    if (json_has(body, "tasks") || submitting->items || dependencies > DEPENDENCIES_PER_STEP)
        return call_in_slices(call, WORK_BACKGROUND, take_reading_step, submitting,
                              release_submitting);
    if (slices_have_open_change(call->ctl))
        return call_in_slices(call, WORK_CHANGE, take_step, submitting, release_submitting);
    /* One job takes a few short steps, and has no reason to wait. */
    int rc;
    do
        rc = take_step(call, submitting, err);
    while (rc == CALL_GOES_ON);
    release_submitting(submitting);
    return rc;
}

static void on_hooked(void *context, int rc, const json_t *body, const json_t *messages,
                      const struct error *refusal)
{
    struct call *call = context;
    struct controller *ctl = call->ctl;
    AUTO(free) char *user = xstrdup(call->caller.user);
    struct error err = *refusal;
    int64_t cpu_before_ms = rate_limit_cpu_ms();
    if (rc == 0)
        rc = accept_job(call, body, messages, &err);
    rate_limit_charge(ctl, user, cpu_before_ms);
    if (rc < 0)
        call_fail(call, rc, &err);
}

/* Or accepts the job at once, if there is no hook to ask. */
static int ask_hook(struct call *call, struct error *err)
{
    if (idempotency_key_find(call) || !hooks_are_set(call->ctl))
        return accept_job(call, call->json, NULL, err);
    /* A malformed request is refused before the hook sees it. */
    AUTO(request) struct request request = { 0 };
    TRY(record_read(&request_type, &request, call->json, err));
    if (json_has(call->json, "tasks"))
        tasks_call_hook(call, on_hooked);
    else
        hooks_call(call->ctl, &call->caller, NULL, call->json, on_hooked, call);
    return 0;
}

int submit_json(struct call *call, struct error *err)
{
    const json_t *tasks = json_object_get(call->json, "tasks");
    int64_t nice = json_get_int(call->json, "nice");
    if (json_array_size(tasks) > MAX_SEPARATE_TASKS)
        return fail_as(err, too_many_tasks, .most = MAX_SEPARATE_TASKS);
    int64_t priority = json_get_int(call->json, "priority");
    JSON_EACH(task, tasks) {
        nice = MIN(nice, json_get_int(task, "nice"));
        priority = MAX(priority, json_get_int(task, "priority"));
    }
    if (priority > 0 && !call_use_admin(call))
        return fail_as(err, raising_priority);
    if (nice < 0 && !call_use_admin(call))
        return fail_as(err, negative_nice);
    if (memberships_defer(call, call->caller.user))
        return 0;
    if (item_list_is_given(call->json) && !idempotency_key_find(call))
        return item_list_read(call, ask_hook, err);
    return ask_hook(call, err);
}

static int post_ids(struct call *call, struct error *err)
{
    int64_t count = 1 + ((struct booking *)call->body)->tasks;
    struct receipt receipt = { jobs_book_ids(call->ctl, call->caller.user, count) };
    record_put_chosen(&call->reply, NULL, &receipt_type, &receipt, RECORD_ALL);
    return call_reply(call);
}

#define SUBMISSION_BODY                                                                            \
    .body = { &request_type,       &program_type, &payload_type,  &submission_type,                \
              &submit_extras_type, &tasks_type,   &item_list_type },                               \
    .body_limit = 16 * MIB

const struct route submit_routes[] = {
    { "POST", "/api/v1/jobs", FOR_USERS, submit_json,
      "Submit a job. Sent again with the same Idempotency-Key header, it is not queued twice",
      SUBMISSION_BODY, .reply = &receipt_type, .creates = true, .reaches_files = true },
    { "POST", "/api/v1/dry-runs", FOR_USERS, submit_json,
      "Say when a job would start, and queue nothing", SUBMISSION_BODY, .reply = &why_type,
      .reaches_files = true },
    { "POST", "/api/v1/ids", FOR_USERS, post_ids,
      "Set an id aside for the caller's next job, until the controller restarts",
      .body = { &booking_type }, .reply = &receipt_type },
    { 0 },
};
