/* Adding a recurring job, and replacing a crontab. The first run of each is shown to the submit
 * hook and admitted. Only if all of them pass is anything changed. */
#include "base/wording/general.h"
#include "base/wording/policy.h"
#include "base/wording/recurring.h"
#include "base/wording/requests.h"
#include "controller/admission/disk_reserve.h"
#include "controller/admission/memberships.h"
#include "controller/features/recurring_jobs.h"
#include "controller/features/recurring_runs.h"
#include "controller/http/sliced_call.h"
#include "controller/job_api/job_api.h"

static const struct member replace_members[] = {
    { "replace", MEMBER_FLAG, .help = "It may take the place of one that has the same name" },
    { 0 },
};
static const struct record_type replace_type = { 0, replace_members };

struct recurring_intake {
    char *crontab; /* NULL if it is one recurring job */
    VEC(struct recurring) plans;

    json_t *bodies; /* of the first runs: as the hook left them, up to `hooked_count` */
    size_t hooked_count, checked_count, put_count;
    struct receipt receipt;
};

#define RECORD struct recurring_intake
static const struct member crontab_members[] = {
    { MEMBER("text", TEXT, crontab), "The file, which is only kept", .max = MAX_CRONTAB_BYTES },
    { MEMBER("entries", RECORDS, plans), "The recurring jobs that it describes",
      .of = &recurring_plan_type },
    { 0 },
};
static const struct record_type crontab_type = { sizeof(RECORD), crontab_members };

static void release_intake(void *state)
{
    struct recurring_intake *intake = state;
    VEC_EACH(plan, &intake->plans)
        recurring_cleanup(plan);
    record_clear(&crontab_type, intake);
    json_decref(intake->bodies);
    strv_cleanup(&intake->receipt.messages);
}

static int name_line(const struct recurring *plan, int rc, struct error *err)
{
    if (rc >= 0 || !plan->last_line)
        return rc;
    return fail_wrap_as(err, rc, in_crontab_line, .line = plan->last_line);
}

static bool has_plan_named(const struct recurring_intake *intake, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (str_equal(intake->plans.items[i].name, name))
            return true;
    return false;
}

static bool is_dropped(const struct recurring_intake *intake, const struct series *series)
{
    return intake->crontab && series->record.last_line &&
           !has_plan_named(intake, intake->plans.count, series->record.name);
}

static int check_room(const struct call *call, struct error *err)
{
    const struct recurring_intake *intake = call->state;
    size_t count = intake->plans.count, bytes = 0;
    VEC_EACH(plan, &intake->plans)
        bytes += strlen(plan->job);
    LIST_EACH(series, series_of(call->ctl, call->caller.user), next) {
        if (series_owner_has_left(series) || is_dropped(intake, series) ||
            has_plan_named(intake, intake->plans.count, series->record.name))
            continue;
        count++;
        bytes += strlen(series->record.job);
    }
    if (count > MAX_RECURRING_JOBS || bytes > MAX_RECURRING_BYTES)
        return fail_as(err, too_many_recurring_jobs, .most = MAX_RECURRING_JOBS,
                       .most_bytes = MAX_RECURRING_BYTES);
    return disk_reserve_admit(call->ctl, call->caller.user, call->request->body.length, err);
}

/* The same again is no conflict, so the call may be repeated. */
static int check_namesake(const struct call *call, const struct recurring *plan,
                          const struct recurring *namesake, struct error *err)
{
    if (namesake->last_line && !plan->last_line)
        return fail_as(err, recurring_job_in_crontab, .name = plan->name);
    bool is_same = str_equal(namesake->schedule, plan->schedule) &&
                   str_equal(namesake->time_zone, plan->time_zone) &&
                   str_equal(namesake->job, plan->job);
    if (is_same || namesake->last_line || json_get_bool(call->json, "replace"))
        return 0;
    return fail_as(err, recurring_job_exists, .name = plan->name);
}

static int check_first_run(const struct call *call, const struct recurring *plan,
                           const json_t *body, struct error *err)
{
    const struct series *namesake = series_find(call->ctl, plan->user, plan->name);
    if (namesake)
        TRY(check_namesake(call, plan, &namesake->record, err));
    AUTO(stage_job) struct stage_job run = { 0 };
    int64_t due_ms;
    TRY(recurring_next_ms(plan, controller_now_ms(call->ctl), &due_ms, err));
    return recurring_run_admit(call->ctl, plan->user, body, due_ms, &run, err);
}

static int take_step(struct call *call, void *context, struct error *err)
{
    struct recurring_intake *intake = call->state;
    if (intake->checked_count < intake->plans.count) {
        if (call->ctl->closing)
            return fail_as(err, controller_stopping);
        const struct recurring *plan = &intake->plans.items[intake->checked_count];
        const json_t *body = json_array_get(intake->bodies, intake->checked_count++);
        TRY(name_line(plan, check_first_run(call, plan, body, err), err));
        return CALL_GOES_ON;
    }
    if (!intake->put_count) {
        TRY(check_room(call, err));
        LIST_EACH(series, series_of(call->ctl, call->caller.user), next)
            if (is_dropped(intake, series))
                series_remove(series, call->caller.user);
    }
    if (intake->put_count < intake->plans.count) {
        const struct series *series = series_put(call->ctl, &intake->plans.items[intake->put_count],
                                                 json_array_get(intake->bodies, intake->put_count));
        intake->put_count++;
        intake->receipt.id = series->record.job_id;
        if (series->record.problem)
            strv_adopt(&intake->receipt.messages,
                       xasprintf("%s: %s", series->record.name, series->record.problem));
        return CALL_GOES_ON;
    }
    if (intake->crontab)
        crontab_put(call->ctl, call->caller.user, intake->crontab);
    record_put_chosen(&call->reply, NULL, &receipt_type, &intake->receipt, RECORD_ALL);
    return call_reply_after_commit(call);
}

static hooks_done on_hooked;

static int ask_hook_or_go_on(struct call *call)
{
    const struct recurring_intake *intake = call->state;
    if (!hooks_are_set(call->ctl) || intake->hooked_count == intake->plans.count)
        return call_in_slices(call, WORK_CHANGE, take_step, NULL, NULL);
    hooks_call(call->ctl, &call->caller, NULL, json_array_get(intake->bodies, intake->hooked_count),
               on_hooked, call);
    return 0;
}

static void on_hooked(void *context, int rc, const json_t *job, const json_t *messages,
                      const struct error *refusal)
{
    struct call *call = context;
    struct recurring_intake *intake = call->state;
    struct error err = *refusal;
    if (rc < 0)
        return call_fail(call, name_line(&intake->plans.items[intake->hooked_count], rc, &err),
                         &err);
    json_array_set(intake->bodies, intake->hooked_count++, (json_t *)job);
    json_read_list(messages, &intake->receipt.messages);
    ask_hook_or_go_on(call);
}

static int read_plan(struct call *call, struct recurring *plan, struct error *err)
{
    struct recurring_intake *intake = call->state;
    size_t position = (size_t)(plan - intake->plans.items);
    if (!plan->job || !plan->name || !*plan->name || has_plan_named(intake, position, plan->name))
        return fail_as(err, recurring_job_incomplete);
    plan->user = xstrdup(call->caller.user);
    json_t *body;
    TRY(recurring_run_body(plan, &body, err));
    json_array_append_new(intake->bodies, body);
    if (json_get_int(body, "priority") > 0 && !call_use_admin(call))
        return fail_as(err, raising_priority);
    if (json_get_int(body, "nice") < 0 && !call_use_admin(call))
        return fail_as(err, negative_nice);
    return 0;
}

static int read_plans(struct call *call, struct error *err)
{
    struct recurring_intake *intake = call->state;
    if (intake->plans.count > MAX_RECURRING_JOBS)
        return fail_as(err, too_many_recurring_jobs, .most = MAX_RECURRING_JOBS,
                       .most_bytes = MAX_RECURRING_BYTES);
    intake->bodies = json_array();
    VEC_EACH(plan, &intake->plans) {
        plan->last_line = intake->crontab ? MAX(plan->last_line, 1) : 0;
        plan->first_line = MIN(plan->first_line, plan->last_line);
        TRY(name_line(plan, read_plan(call, plan, err), err));
    }
    return ask_hook_or_go_on(call);
}

static int post_recurring_job(struct call *call, struct error *err)
{
    if (memberships_defer(call, call->caller.user))
        return 0;
    struct recurring_intake *intake = call_keep(call, sizeof *intake, release_intake);
    VEC_PUSH(&intake->plans, (struct recurring){ 0 });
    TRY(record_read(&recurring_plan_type, intake->plans.items, call->json, err));
    return read_plans(call, err);
}

static int put_crontab(struct call *call, struct error *err)
{
    if (memberships_defer(call, call->caller.user))
        return 0;
    struct recurring_intake *intake = call_keep(call, sizeof *intake, release_intake);
    TRY(record_read(&crontab_type, intake, call->json, err));
    intake->crontab = intake->crontab ?: xstrdup("");
    return read_plans(call, err);
}

const struct route recurring_submit_routes[] = {
    { "POST", "/api/v1/recurring-jobs", FOR_PEOPLE, post_recurring_job,
      "Add a recurring job. The `id` is that of its first run",
      .body = { &recurring_plan_type, &replace_type }, .reply = &receipt_type,
      .body_limit = 2 * MAX_RECURRING_BYTES, .creates = true },
    { "PUT", "/api/v1/crontab", FOR_PEOPLE, put_crontab,
      "Replace the caller's crontab and its recurring jobs, all at once", .body = { &crontab_type },
      .reply = &receipt_type, .body_limit = 2 * MAX_RECURRING_BYTES },
    { 0 },
};
