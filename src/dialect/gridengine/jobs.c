#include "dialect/gridengine/jobs.h"

#include <ctype.h>
#include <inttypes.h>

#include "cli/jobs.h"

static void job_cleanup(struct ge_job *job)
{
    job_view_cleanup(&job->view);
    request_cleanup(&job->request);
    terms_cleanup(&job->terms);
}

void ge_jobs_cleanup(ge_jobs *jobs)
{
    VEC_EACH(job, jobs)
        job_cleanup(job);
    free(jobs->items);
}

int ge_jobs_fetch(struct ge_cell *cell, const char *const *filters, ge_jobs *jobs,
                  struct error *err)
{
    AUTO(buf) struct buf query = { 0 };
    AUTO(job_texts) struct job_texts found = { 0 };
    buf_puts(&query, "/jobs");
    api_put_query(
        &query, "fields",
        "id,ref,name,user,account,queue,state,reason,held,held_for,paused,exit_code,signal,"
        "array_id,index,indices,submitted_ms,started_ms,ended_ms,elapsed_s,cpus,allocation,"
        "cpu_ms,peak_memory_bytes,outcome,folder,script_path,dialect,dialect_data,request,"
        "command,message");
    for (; filters && *filters; filters += 2)
        api_put_query(&query, filters[0], filters[1]);
    TRY(api_list_job_texts(&cell->api, query.data, 0, &found, err));
    VEC_EACH(json, &found) {
        VEC_PUSH(jobs, (struct ge_job){ 0 });
        struct ge_job *job = &jobs->items[jobs->count - 1];
        const struct job_view *view = &job->view;
        job_view_cleanup(&job->view);
        TRY(record_scan(&job_view_type, &job->view, *json, err));
        TRY(record_parse(&request_type, &job->request, view->request, err));
        job->number = view->array_id == NONE ? view->id : view->array_id;
        terms_read(&job->terms, view->dialect, view->dialect_data);
        if (!str_equal(view->dialect, GRIDENGINE))
            terms_of_request(&job->terms, &job->request);
    }
    return 0;
}

static int find_by_name(struct ge_cell *cell, const char *pattern, const char *users, ge_jobs *jobs,
                        struct error *err)
{
    AUTO(vec) ge_jobs all = { 0 };
    AUTO(strv) struct strv owners = { 0 };
    if (!users)
        TRY(cell_fetch_caller(cell, err));
    strv_split(&owners, users ?: cell->user, ", ");
    if (!owners.count)
        return fail(err, -EINVAL, "-u names no user");
    const char *plain = users && strpbrk(users, "*?[") ? NULL : users ?: cell->user;
    int rc = ge_jobs_fetch(cell, GE_FILTERS("user", plain), &all, err);
    VEC_EACH(job, &all) {
        if (ge_matches(pattern, job->view.name ?: "", false) &&
            ge_any_matches(&owners, job->view.user))
            VEC_PUSH(jobs, *job);
        else
            job_cleanup(job);
    }
    return rc;
}

static int by_number(const void *a, const void *b)
{
    const struct ge_job *x = a, *y = b;
    return COMPARE(x->number, y->number)
               ?: COMPARE(ranges_at(&x->view.indices, 0), ranges_at(&y->view.indices, 0));
}

static int find_by_number(struct ge_cell *cell, int64_t number, const char *tasks, ge_jobs *jobs,
                          struct error *err)
{
    AUTO(buf) struct buf ref = { 0 };
    struct run run;
    buf_put_int(&ref, number);
    /* Other dialects' arrays may count from 0. */
    if (str_equal(tasks, "0")) {
        buf_puts(&ref, "_0");
    } else if (tasks) {
        TRY(ge_parse_tasks(tasks, &run, err));
        buf_printf(&ref, "_[%" PRId64 "-%" PRId64 ":%" PRId64 "]", run.first, run.last, run.step);
    }
    return number ? ge_jobs_fetch(cell, GE_FILTERS("id", ref.data), jobs, err) : 0;
}

int ge_jobs_find(struct ge_cell *cell, const char *word, const char *tasks, const char *users,
                 ge_jobs *jobs, struct error *err)
{
    const char *rest = word;
    int64_t number;
    if (scan_digits(&rest, &number) &&
        (!*rest || (*rest == '.' && isdigit((unsigned char)rest[1])))) {
        TRY(find_by_number(cell, number, *rest ? rest + 1 : tasks, jobs, err));
    } else {
        AUTO(ge_jobs) ge_jobs named = { 0 };
        TRY(find_by_name(cell, word, users, tasks ? &named : jobs, err));
        VEC_SORT(&named, by_number);
        VEC_EACH(job, &named)
            if (job == named.items || job[-1].number != job->number)
                TRY(find_by_number(cell, job->number, tasks, jobs, err));
    }
    VEC_SORT(jobs, by_number);
    return 0;
}

static const char *value_if_any(const struct cli_args *args, const char *name)
{
    return cli_option_named(args->command, name) ? cli_text(args, name) : NULL;
}

int ge_jobs_act(struct ge_cell *cell, const struct cli_args *args, ge_action *act,
                const void *context, struct error *err)
{
    AUTO(strv) struct strv words = { 0 };
    AUTO(free) char *users = cli_option_named(args->command, "-u") ? cli_list(args, "-u") : NULL;
    VEC_EACH(word, &args->words)
        strv_split(&words, *word, ", ");
    /* An id that a script failed to capture must not come to mean every job. */
    if (!words.count && (!users || args->words.count))
        return fail(err, -EINVAL, "it needs the number or the name of a job");
    if (!words.count)
        strv_add(&words, "*");
    int status = 0;
    VEC_EACH(word, &words) {
        AUTO(ge_jobs) ge_jobs jobs = { 0 };
        TRY(ge_jobs_find(cell, *word, value_if_any(args, "-t"), users, &jobs, err));
        if (!jobs.count && args->words.count)
            error_set(err, "denied: job \"%.200s\" does not exist", *word);
        else if (!jobs.count)
            error_set(err, "there is no job of %.200s", users);
        if (!jobs.count)
            status = (cli_report(err), 1);
        for (size_t at = 0, count; at < jobs.count; at += count) {
            for (count = 1;
                 at + count < jobs.count && jobs.items[at + count].number == jobs.items[at].number;)
                count++;
            if (act(cell, &jobs.items[at], count, context, err) < 0)
                status = (cli_report(err), 1);
        }
    }
    return status;
}

int ge_jobs_post(struct ge_cell *cell, const struct ge_job *parts, size_t count, const char *action,
                 struct error *err)
{
    AUTO(strv) struct strv refs = { 0 };
    for (size_t i = 0; i < count; i++)
        strv_add(&refs, parts[i].view.ref);
    return (int)MIN(jobs_act(&cell->api, &refs, action, NULL, err), 0);
}

char *ge_jobs_describe(const struct ge_job *parts, size_t count)
{
    const struct job_view *view = &parts->view;
    AUTO(ranges) struct ranges all = { 0 };
    AUTO(buf) struct buf tasks = { 0 };
    ranges_parse(parts->terms.tasks ?: "", &all, &(struct error){ 0 });
    if (count > 1 || !view->indices.count || ranges_size(&all) == ranges_size(&view->indices))
        return xasprintf("job %" PRId64, parts->number);
    if (view->index != NONE)
        return xasprintf("job-array task %" PRId64 ".%" PRId64, parts->number, view->index);
    ge_put_tasks(&tasks, &view->indices);
    return xasprintf("job-array tasks %s of job %" PRId64, tasks.data, parts->number);
}

int ge_job_fetch_variables(struct ge_cell *cell, const struct ge_job *job, bool all,
                           struct strv *ret, struct error *err)
{
    AUTO(free) char *path = api_path("jobs", job->view.ref, "draft");
    AUTO(json) json_t *draft = NULL;
    AUTO(strv) struct strv added = { 0 };
    TRY(api_get(&cell->api, path, &draft, err));
    if (all)
        json_read_list(json_object_get(json_object_get(draft, "job"), "environment"), ret);
    json_read_list(json_object_get(json_object_get(draft, "job"), "variables"), &added);
    ge_set_all(ret, &added);
    return 0;
}

bool ge_job_is_pending(const struct ge_job *job)
{
    return job_state_named(job->view.state) == JOB_PENDING;
}

bool ge_job_is_in_error(const struct ge_job *job)
{
    const char *cause = job->view.held_for;
    return job->view.held && cause && !str_equal(cause, HELD_AT_SUBMISSION) &&
           !str_equal(cause, HELD_ON_REQUEST);
}

bool ge_job_is_held(const struct ge_job *job)
{
    return (job->view.held && !ge_job_is_in_error(job)) ||
           str_after(job->view.reason ?: "", "dependency");
}

const char *ge_job_state(const struct ge_job *job)
{
    enum job_state state = job_state_named(job->view.state);
    if (state == JOB_PENDING)
        return ge_job_is_in_error(job) ? "Eqw" : ge_job_is_held(job) ? "hqw" : "qw";
    if (job_state_is_final(state))
        return "z";
    return state == JOB_STOPPING ? "dr" : job->view.paused ? "s" : job->view.held ? "hr" : "r";
}

int64_t ge_job_slots(const struct ge_job *job, const struct share *share)
{
    bool own = str_equal(job->view.dialect, GRIDENGINE);
    int64_t slots = 0;
    VEC_EACH(each, &job->view.shares)
        if (!share || each == share)
            slots += own ? each->processes : each->cpus;
    return slots ?: job->view.cpus;
}
