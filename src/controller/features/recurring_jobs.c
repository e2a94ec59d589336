#include "controller/features/recurring_jobs.h"

#include <inttypes.h>
#include <utlist.h>

#include "base/log.h"
#include "controller/admission/hooks.h"
#include "controller/admission/memberships.h"
#include "controller/auth/people.h"
#include "controller/core/slices.h"
#include "controller/features/recurring_runs.h"
#include "controller/jobs/attempts.h"
#include "controller/jobs/job_entry.h"
#include "controller/jobs/job_wait.h"
#include "controller/jobs/jobs.h"
#include "store/read.h"

/* After a refusal. It is a schedule's smallest step, so a mended cause costs at most one run. */
static const int64_t retry_ms = 60000;
/* While the owner's groups are being looked up. */
static const int64_t lookup_retry_ms = 200;

struct recurring_jobs {
    struct recurring_owner *owners;
    struct series *due; /* those whose next run is to be submitted */
    struct work work;
};

/* A question to the hook cannot be taken back, so it may outlast its series. */
struct hook_ticket {
    struct series *series;
};

#define RECORD struct recurring_owner
static const struct member crontab_members[] = {
    { MEMBER("text", TEXT, crontab) },
    { MEMBER("holder", INT, holder) },
    { 0 },
};
static const struct record_type crontab_type = { sizeof(RECORD), crontab_members };

struct recurring_owner *recurring_owners(const struct controller *ctl)
{
    return ctl->recurring_jobs->owners;
}

static struct recurring_owner *find_owner(const struct controller *ctl, const char *user)
{
    struct recurring_owner *owner;
    HASH_FIND_STR(ctl->recurring_jobs->owners, user, owner);
    return owner;
}

static struct recurring_owner *meet_owner(struct controller *ctl, const char *user)
{
    struct recurring_owner *owner = find_owner(ctl, user);
    if (owner)
        return owner;
    owner = NEW(struct recurring_owner);
    owner->user = xstrdup(user);
    HASH_ADD_KEYPTR(hh, ctl->recurring_jobs->owners, owner->user, strlen(user), owner);
    return owner;
}

struct series *series_of(const struct controller *ctl, const char *user)
{
    const struct recurring_owner *owner = find_owner(ctl, user);
    return owner ? owner->series : NULL;
}

struct series *series_of_run(const struct controller *ctl, const struct job *job)
{
    LIST_EACH(series, series_of(ctl, job->submission->user), next)
        if (series->record.job_id == job->submission->id)
            return series;
    return NULL;
}

bool series_owner_has_left(const struct series *series)
{
    return series->record.holder < people_first_job_id(series->ctl, series->record.user);
}

static struct series *find_of_any_holder(const struct controller *ctl, const char *user,
                                         const char *name)
{
    LIST_EACH(series, series_of(ctl, user), next)
        if (str_equal(series->record.name, name))
            return series;
    return NULL;
}

struct series *series_find(const struct controller *ctl, const char *user, const char *name)
{
    struct series *series = find_of_any_holder(ctl, user, name);
    return series && !series_owner_has_left(series) ? series : NULL;
}

const char *crontab_find(const struct controller *ctl, const char *user)
{
    const struct recurring_owner *owner = find_owner(ctl, user);
    return owner && owner->holder >= people_first_job_id(ctl, user) ? owner->crontab : NULL;
}

void crontab_put(struct controller *ctl, const char *user, const char *text)
{
    struct recurring_owner *owner = meet_owner(ctl, user);
    str_set(&owner->crontab, text);
    owner->holder = people_first_job_id(ctl, user);
    controller_save(ctl, "crontab", user, &crontab_type, text ? owner : NULL);
}

/* With no `record`, it deletes it. The key is JSON, since a name may be any bytes. */
static void store_series(const struct series *series, const struct recurring *record)
{
    AUTO(buf) struct buf key = { 0 };
    json_put_list(&key, NULL,
                  &(struct strv){ (char *[]){ series->record.user, series->record.name }, 2 });
    controller_save(series->ctl, "recurring", key.data, &recurring_type, record);
}

static void save(const struct series *series)
{
    store_series(series, &series->record);
}

static void make_due(void *context)
{
    struct series *series = context;
    struct controller *ctl = series->ctl;
    if (series->is_due || ctl->closing)
        return;
    series->is_due = true;
    DL_APPEND2(ctl->recurring_jobs->due, series, prev_due, next_due);
    work_start(ctl, &ctl->recurring_jobs->work);
}

static void leave_due_list(struct series *series)
{
    if (series->is_due)
        DL_DELETE2(series->ctl->recurring_jobs->due, series, prev_due, next_due);
    series->is_due = false;
}

static void give_up_submitting(struct series *series)
{
    leave_due_list(series);
    trigger_cancel(series->retry);
    if (series->ticket)
        TAKE(series->ticket)->series = NULL;
    json_decref(TAKE(series->hooked));
}

static void note_refusal(struct series *series, const struct error *err)
{
    struct recurring *record = &series->record;
    trigger_after(series->retry, retry_ms);
    if (str_equal(record->problem, err->message))
        return;
    log_line("the next run of %s's recurring job %s is refused: %s", record->user, record->name,
             err->message);
    str_set(&record->problem, err->message);
    save(series);
}

/* Cancelling some tasks of an array says nothing of later runs. */
static const char *who_cancelled(const struct finding *finding)
{
    for (enum job_state state = 0; state < JOB_STATE_COUNT; state++)
        if (state != JOB_CANCELLED && finding->summary.counts[state])
            return NULL;
    return finding->job->cancelled_by;
}

static void on_run_ended(void *context, int rc, const struct finding *finding,
                         const struct error *err)
{
    struct series *series = context;
    struct recurring *record = &series->record;
    series->watch = NULL;
    if (series->ctl->closing)
        return;
    if (rc < 0 && rc != -ENOENT)
        return trigger_after(series->retry, retry_ms);
    const char *canceller = finding ? who_cancelled(finding) : NULL;
    if (canceller && !record->paused) {
        record->paused = true;
        free(record->problem);
        record->problem = xasprintf("%s cancelled job %" PRId64, canceller, record->job_id);
    }
    /* A rule may end each run before it is due, which must not make them come any faster. */
    if (finding && finding->summary.started_ms == NONE)
        series->not_before_ms = record->due_ms;
    record->previous_job_id = record->job_id;
    record->job_id = 0;
    save(series);
    make_due(series);
}

static void watch_run(struct series *series)
{
    series->watch = job_wait_start(series->ctl, &(struct ref){ series->record.job_id }, UNTIL_ENDED,
                                   on_run_ended, series);
}

static int submit_run(struct series *series, const json_t *body, struct error *err)
{
    struct controller *ctl = series->ctl;
    struct recurring *record = &series->record;
    AUTO(stage_job) struct stage_job run = { 0 };
    int64_t due_ms;
    TRY(recurring_next_ms(record, MAX(controller_now_ms(ctl), record->due_ms), &due_ms, err));
    TRY(recurring_run_admit(ctl, record->user, body, due_ms, &run, err));
    record->job_id = run.submission->id;
    record->due_ms = due_ms;
    str_set(&record->problem, NULL);
    jobs_accept(ctl, TAKE(run.submission), &run.payload, NULL);
    save(series);
    watch_run(series);
    return 0;
}

static void on_hooked(void *context, int rc, const json_t *job, const json_t *messages,
                      const struct error *err)
{
    AUTO(free) struct hook_ticket *ticket = context;
    struct series *series = ticket->series;
    if (!series)
        return;
    series->ticket = NULL;
    if (series->ctl->closing)
        return;
    if (rc < 0)
        return note_refusal(series, err);
    series->hooked = json_incref((json_t *)job);
    make_due(series);
}

static int submit_or_ask_hook(struct series *series, struct error *err)
{
    struct controller *ctl = series->ctl;
    AUTO(json) json_t *body = TAKE(series->hooked);
    TRY(people_check_open(ctl, series->record.user, err));
    if (body)
        return submit_run(series, body, err);
    TRY(recurring_run_body(&series->record, &body, err));
    if (!hooks_are_set(ctl))
        return submit_run(series, body, err);
    series->ticket = NEW(struct hook_ticket);
    series->ticket->series = series;
    hooks_call(ctl, &(struct caller){ series->record.user }, NULL, body, on_hooked, series->ticket);
    return 0;
}

static void go_on(struct series *series)
{
    const struct recurring *record = &series->record;
    if (record->job_id && !series->watch)
        return watch_run(series);
    if (record->job_id || record->paused || series->ticket)
        return;
    if (series_owner_has_left(series) || series->not_before_ms > controller_now_ms(series->ctl))
        return trigger_after(series->retry, retry_ms);
    if (!memberships_are_known(series->ctl, record->user))
        return trigger_after(series->retry, lookup_retry_ms);
    struct error err;
    if (submit_or_ask_hook(series, &err) < 0)
        note_refusal(series, &err);
}

static bool take_next_due(void *context)
{
    struct controller *ctl = context;
    struct series *series = ctl->recurring_jobs->due;
    if (!series || ctl->closing)
        return false;
    leave_due_list(series);
    go_on(series);
    return ctl->recurring_jobs->due;
}

static bool has_begun(const struct submission *run)
{
    return run->pending_tasks < MAX(ranges_size(&run->indices), 1) || run->jobs->attempt;
}

static void withdraw_run(struct series *series, const char *by)
{
    struct controller *ctl = series->ctl;
    struct recurring *record = &series->record;
    give_up_submitting(series);
    struct submission *run = record->job_id ? jobs_submission(ctl, record->job_id) : NULL;
    if (!run || has_begun(run))
        return;
    if (series->watch)
        job_wait_cancel(TAKE(series->watch));
    LIST_EACH(job, run->jobs, next_sibling)
        attempt_cancel(ctl, job, by);
    record->job_id = record->due_ms = 0;
}

static struct series *add_series(struct controller *ctl, const struct recurring *record)
{
    struct series *series = NEW(struct series);
    *series = (struct series){ .ctl = ctl, .retry = trigger_new(ctl->loop, make_due, series) };
    record_copy(&recurring_type, &series->record, record);
    struct recurring_owner *owner = meet_owner(ctl, record->user);
    DL_APPEND(owner->series, series);
    return series;
}

static void free_series(struct series *series)
{
    struct recurring_owner *owner = find_owner(series->ctl, series->record.user);
    DL_DELETE(owner->series, series);
    give_up_submitting(series);
    if (series->watch)
        job_wait_cancel(series->watch);
    trigger_free(series->retry);
    recurring_cleanup(&series->record);
    free(series);
}

void series_remove(struct series *series, const char *by)
{
    withdraw_run(series, by);
    store_series(series, NULL);
    free_series(series);
}

void series_pause(struct series *series, const char *by)
{
    withdraw_run(series, by);
    series->record.paused = true;
    free(series->record.problem);
    series->record.problem = xasprintf("%s paused it", by);
    save(series);
}

void series_resume(struct series *series)
{
    struct recurring *record = &series->record;
    /* A run that was cancelled before its time has not used that time up. */
    if (record->paused && !record->job_id && record->due_ms > controller_now_ms(series->ctl))
        record->due_ms = series->not_before_ms = 0;
    record->paused = false;
    str_set(&record->problem, NULL);
    save(series);
    go_on(series);
}

void series_postpone(struct series *series, struct job *job)
{
    struct controller *ctl = series->ctl;
    AUTO(request) struct request request = { 0 };
    job_copy_request(job, &request);
    /* It fails only if the time zone's file has gone, which the next submission reports. */
    if (recurring_next_ms(&series->record, MAX(controller_now_ms(ctl), request.begin_ms),
                          &request.begin_ms, &(struct error){ 0 }) < 0)
        return;
    job_begin_change(ctl, job);
    job_set_request(job, &request);
    job_end_change(ctl, job);
    series->record.due_ms = request.begin_ms;
    save(series);
}

struct series *series_put(struct controller *ctl, const struct recurring *plan,
                          const json_t *hooked)
{
    struct series *series = find_of_any_holder(ctl, plan->user, plan->name);
    if (series && series_owner_has_left(series))
        series_remove(TAKE(series), plan->user);
    series = series ?: add_series(ctl, plan);
    struct recurring *record = &series->record;
    if (!str_equal(record->schedule, plan->schedule) ||
        !str_equal(record->time_zone, plan->time_zone) || !str_equal(record->job, plan->job)) {
        withdraw_run(series, plan->user);
        record->due_ms = MIN(record->due_ms, controller_now_ms(ctl));
        series->not_before_ms = 0;
    }
    str_set(&record->schedule, plan->schedule);
    str_set(&record->time_zone, plan->time_zone);
    str_set(&record->job, plan->job);
    record->first_line = plan->first_line;
    record->last_line = plan->last_line;
    record->holder = people_first_job_id(ctl, plan->user);
    give_up_submitting(series);
    series->hooked = json_incref((json_t *)hooked);
    series_resume(series);
    /* If it is still here, it waits for a run to end, and the hook must see the job again then. */
    json_decref(TAKE(series->hooked));
    return series;
}

static int load_series(void *ctl, const char *key, const char *json, struct error *err)
{
    AUTO(recurring) struct recurring record = { 0 };
    if (record_parse(&recurring_type, &record, json, err) < 0 || !record.user || !record.name ||
        !record.job)
        log_line("the record of the recurring job %s is damaged, so it does not run", key);
    else
        make_due(add_series(ctl, &record));
    return 0;
}

static int load_crontab(void *ctl, const char *user, const char *json, struct error *err)
{
    if (record_parse(&crontab_type, meet_owner(ctl, user), json, err) < 0)
        log_line("the crontab of %s is damaged: %s", user, err->message);
    return 0;
}

int recurring_jobs_load(struct controller *ctl, struct error *err)
{
    ctl->recurring_jobs = NEW(struct recurring_jobs);
    ctl->recurring_jobs->work = (struct work){ WORK_BACKGROUND, take_next_due, .context = ctl };
    TRY(read_objects(store_reader(ctl->store), "crontab", load_crontab, ctl, err));
    return read_objects(store_reader(ctl->store), "recurring", load_series, ctl, err);
}

void recurring_jobs_close(struct controller *ctl)
{
    if (!ctl->recurring_jobs)
        return;
    work_cancel(&ctl->recurring_jobs->work);
    HASH_EACH(owner, ctl->recurring_jobs->owners) {
        LIST_EACH(series, owner->series, next)
            free_series(series);
        HASH_DEL(ctl->recurring_jobs->owners, owner);
        free(owner->user);
        free(owner->crontab);
        free(owner);
    }
    free(TAKE(ctl->recurring_jobs));
}
