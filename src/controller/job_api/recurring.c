/* Listing, pausing and removing recurring jobs. */
#include "base/wording/recurring.h"
#include "controller/features/recurring_jobs.h"
#include "controller/http/sliced_call.h"
#include "controller/job_api/job_api.h"
#include "controller/jobs/jobs.h"

struct whose {
    char *user;
};

#define RECORD struct whose
static const struct member whose_members[] = {
    { MEMBER("user", TEXT, user), "Whose, if not the caller's own; only for admins", .max = 256 },
    { 0 },
};
static const struct record_type whose_type = { sizeof(RECORD), whose_members };
#undef RECORD

static const struct member crontab_members[] = {
    { "text", MEMBER_TEXT, .help = "The file, as it was given", .always = true },
    { "entries", MEMBER_RECORDS, .help = "Its recurring jobs", .of = &recurring_view_type },
    { 0 },
};
static const struct record_type crontab_type = { 0, crontab_members };

static const char *user_meant(const struct call *call)
{
    return ((const struct whose *)call->query)->user ?: call->caller.user;
}

static int check_caller(struct call *call, struct error *err)
{
    if (call_may_act_for(call, user_meant(call)))
        return 0;
    return fail_as(err, recurring_jobs_not_yours, .user = user_meant(call));
}

static void put_series(struct call *call, const struct series *series)
{
    if (series_owner_has_left(series))
        return;
    struct recurring view = series->record;
    const struct submission *run = view.job_id ? jobs_submission(call->ctl, view.job_id) : NULL;
    if (!view.problem && run && run->jobs && run->jobs->held)
        view.problem = run->jobs->hold_note ?: "its next run is held";
    view.due_ms = view.job_id ? view.due_ms : 0;
    record_put_chosen(&call->reply, NULL, &recurring_view_type, &view, RECORD_ALL);
}

static int get_recurring_jobs(struct call *call, struct error *err)
{
    TRY(check_caller(call, err));
    bool is_everyone = call->caller.admin && !((const struct whose *)call->query)->user;
    call_open_list(call);
    HASH_EACH(owner, recurring_owners(call->ctl))
        if (is_everyone || str_equal(owner->user, user_meant(call)))
            LIST_EACH(series, owner->series, next)
                put_series(call, series);
    call_close_list(call);
    return call_reply(call);
}

static int get_crontab(struct call *call, struct error *err)
{
    TRY(check_caller(call, err));
    const char *text = crontab_find(call->ctl, user_meant(call));
    if (!text)
        return fail_as(err, no_crontab, .user = user_meant(call));
    json_open(&call->reply, NULL, '{');
    json_put_text(&call->reply, "text", text);
    json_open(&call->reply, "entries", '[');
    LIST_EACH(series, series_of(call->ctl, user_meant(call)), next)
        if (series->record.last_line)
            put_series(call, series);
    json_close(&call->reply, ']');
    json_close(&call->reply, '}');
    return call_reply(call);
}

static int find_named(struct call *call, struct series **ret, struct error *err)
{
    *ret = series_find(call->ctl, user_meant(call), call->argument);
    if (!*ret)
        return fail_as(err, no_such_recurring_job, .user = user_meant(call),
                       .name = call->argument);
    return 0;
}

static int pause_named(struct call *call, void *context, struct error *err)
{
    struct series *series;
    TRY(find_named(call, &series, err));
    series_pause(series, call->caller.user);
    return call_reply_after_commit(call);
}

static int resume_named(struct call *call, void *context, struct error *err)
{
    struct series *series;
    TRY(find_named(call, &series, err));
    series_resume(series);
    return call_reply_after_commit(call);
}

static int remove_named(struct call *call, void *context, struct error *err)
{
    struct series *series;
    TRY(find_named(call, &series, err));
    if (series->record.last_line)
        return fail_as(err, recurring_job_in_crontab, .name = call->argument);
    series_remove(series, call->caller.user);
    return call_reply_after_commit(call);
}

static int remove_crontab(struct call *call, void *context, struct error *err)
{
    LIST_EACH(series, series_of(call->ctl, user_meant(call)), next)
        if (series->record.last_line)
            series_remove(series, call->caller.user);
    if (crontab_find(call->ctl, user_meant(call)))
        crontab_put(call->ctl, user_meant(call), NULL);
    return call_reply_after_commit(call);
}

static int start_change(struct call *call, call_step *step, struct error *err)
{
    TRY(check_caller(call, err));
    return call_in_slices(call, WORK_CHANGE, step, NULL, NULL);
}

static int post_pause(struct call *call, struct error *err)
{
    return start_change(call, pause_named, err);
}

static int post_resume(struct call *call, struct error *err)
{
    return start_change(call, resume_named, err);
}

static int delete_recurring_job(struct call *call, struct error *err)
{
    return start_change(call, remove_named, err);
}

static int delete_crontab(struct call *call, struct error *err)
{
    return start_change(call, remove_crontab, err);
}

const struct route recurring_routes[] = {
    { "GET", "/api/v1/recurring-jobs", FOR_USERS, get_recurring_jobs,
      "The caller's recurring jobs; for an admin, everyone's", .query = &whose_type,
      .reply = &recurring_view_type, .list = "recurring_jobs" },
    { "POST", "/api/v1/recurring-jobs/{name}/pause", FOR_PEOPLE, post_pause,
      "Submit no more runs, and cancel the next unless it has started", .query = &whose_type },
    { "POST", "/api/v1/recurring-jobs/{name}/resume", FOR_PEOPLE, post_resume,
      "Go on from the next time in its schedule", .query = &whose_type },
    { "DELETE", "/api/v1/recurring-jobs/{name}", FOR_PEOPLE, delete_recurring_job,
      "Remove a recurring job, and cancel its next run unless that has started",
      .query = &whose_type },
    { "GET", "/api/v1/crontab", FOR_PEOPLE, get_crontab, "A user's crontab", .query = &whose_type,
      .reply = &crontab_type },
    { "DELETE", "/api/v1/crontab", FOR_PEOPLE, delete_crontab,
      "Remove a crontab and its recurring jobs", .query = &whose_type },
    { 0 },
};
