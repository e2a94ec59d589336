#include "dialect/gridengine/jobs.h"

#include <ctype.h>
#include <inttypes.h>

#include "cli/jobs.h"

#define BRIEF_FIELDS                                                                               \
    "id,name,user,account,queue,state,reason,held,held_for,paused,array_id,index,indices,"         \
    "submitted_ms,started_ms,cpus,allocation,dialect,request"
#define FIELDS                                                                                     \
    BRIEF_FIELDS ",ref,exit_code,signal,ended_ms,elapsed_s,awake_s,cpu_ms,peak_memory_bytes,"      \
                 "outcome,folder,script_path,dialect_data,command,message"

void ge_job_cleanup(struct ge_job *job)
{
    job_view_cleanup(&job->view);
    request_cleanup(&job->request);
    terms_cleanup(&job->terms);
}

struct ge_reader ge_reader_of(struct ge_cell *cell, const char *const *filters)
{
    struct ge_reader reader = { 0 };
    buf_puts(&reader.query, "/jobs");
    for (; *filters; filters += 2)
        api_put_query(&reader.query, filters[0], filters[1]);
    reader.pages = (struct job_pages){ &cell->api, reader.query.data, FIELDS };
    return reader;
}

void ge_reader_make_brief(struct ge_reader *reader)
{
    reader->pages.fields = BRIEF_FIELDS;
    reader->is_brief = true;
}

void ge_reader_cleanup(struct ge_reader *reader)
{
    ge_job_cleanup(&reader->job);
    job_pages_cleanup(&reader->pages);
    buf_cleanup(&reader->query);
}

struct ge_job ge_reader_take(struct ge_reader *reader)
{
    struct ge_job job = reader->job;
    reader->job = (struct ge_job){ 0 };
    return job;
}

int ge_reader_next(struct ge_reader *reader, struct error *err)
{
    if (reader->taken_from_page == reader->pages.jobs.count) {
        reader->taken_from_page = 0;
        int found = job_pages_next(&reader->pages, err);
        if (found <= 0)
            return found;
    }
    struct ge_job *job = &reader->job;
    const struct job_view *view = &job->view;
    ge_job_cleanup(job);
    *job = (struct ge_job){ 0 };
    TRY(job_view_scan(&job->view, reader->pages.jobs.items[reader->taken_from_page++], err));
    TRY(record_parse(&request_type, &job->request, view->request, err));
    job->number = view->array_id == NONE ? view->id : view->array_id;
    if (reader->is_brief)
        return 1;
    terms_read(&job->terms, view->dialect, view->dialect_data);
    if (!str_equal(view->dialect, GRIDENGINE))
        terms_of_request(&job->terms, &job->request);
    return 1;
}

static void ge_match_cleanup(struct ge_match *match)
{
    ge_job_cleanup(&match->first);
    ge_job_cleanup(&match->last);
    VEC_EACH(part, &match->parts) {
        free(part->ref);
        free(part->error);
    }
    free(match->parts.items);
    *match = (struct ge_match){ 0 };
}

static void match_adopt(struct ge_match *match, struct ge_job job)
{
    bool in_error = ge_job_is_in_error(&job);
    VEC_PUSH(&match->parts, (struct ge_part){
                                .ref = xstrdup(job.view.ref),
                                .index = job.view.index,
                                .started_ms = job.view.started_ms,
                                .pending = ge_job_is_pending(&job),
                                .held = job.view.held,
                                .in_error = in_error,
                                .error = in_error ? xstrdup(job.view.message) : NULL,
                            });
    struct ge_job *kept = match->parts.count == 1 ? &match->first : &match->last;
    ge_job_cleanup(kept);
    *kept = job;
}

struct job_search {
    struct ge_cell *cell;
    const char *name_pattern; /* NULL for any job that the listing has */
    const struct strv *owners;
    ge_match_visitor *visit;
    void *context;
};

/* The parts of a job have neighbouring ids, so they arrive together. Returns 1 if it found any. */
static int visit_matches(const struct job_search *search, const char *const *filters,
                         struct error *err)
{
    AUTO(ge_reader) struct ge_reader reader = ge_reader_of(search->cell, filters);
    AUTO(ge_match) struct ge_match match = { 0 };
    int rc;
    while ((rc = ge_reader_next(&reader, err)) > 0) {
        const struct job_view *view = &reader.job.view;
        if (search->name_pattern && (!ge_matches(search->name_pattern, view->name ?: "", false) ||
                                     !ge_any_matches(search->owners, view->user)))
            continue;
        if (match.parts.count && match.first.number != reader.job.number) {
            TRY(search->visit(search->cell, &match, search->context, err));
            ge_match_cleanup(&match);
        }
        match_adopt(&match, ge_reader_take(&reader));
    }
    TRY(rc);
    if (!match.parts.count)
        return 0;
    TRY(search->visit(search->cell, &match, search->context, err));
    return 1;
}

static int find_by_number(const struct job_search *search, int64_t number, const char *tasks,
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
    return number ? visit_matches(search, GE_FILTERS("id", ref.data), err) : 0;
}

static int find_by_name(struct job_search search, const char *pattern, const char *users,
                        struct error *err)
{
    AUTO(strv) struct strv owners = { 0 };
    if (!users) {
        TRY(cell_fetch_caller(search.cell, err));
        users = search.cell->user;
    }
    strv_split(&owners, users, ", ");
    if (!owners.count)
        return fail(err, -EINVAL, "-u names no user");
    search.name_pattern = pattern;
    search.owners = &owners;
    return visit_matches(&search,
                         GE_FILTERS("user", strpbrk(users, "*?[") ? NULL : users, "name",
                                    str_is_name(pattern) ? pattern : NULL),
                         err);
}

/* For jobs that are found by name, and then narrowed to some of their tasks. */
struct narrowing {
    const struct job_search *search;
    const char *tasks;
    bool found;
};

static int visit_some_tasks(struct ge_cell *cell, const struct ge_match *match, void *context,
                            struct error *err)
{
    struct narrowing *narrowing = context;
    int found = find_by_number(narrowing->search, match->first.number, narrowing->tasks, err);
    narrowing->found = narrowing->found || found > 0;
    return found;
}

bool ge_word_is_number(const char *word, int64_t *ret_number)
{
    return scan_digits(&word, ret_number) &&
           (!*word || (*word == '.' && isdigit((unsigned char)word[1])));
}

int ge_jobs_find(struct ge_cell *cell, const char *word, const char *tasks, const char *users,
                 ge_match_visitor *visit, void *context, struct error *err)
{
    const struct job_search search = { cell, .visit = visit, .context = context };
    int64_t number;
    if (ge_word_is_number(word, &number)) {
        const char *dot = strchr(word, '.');
        return find_by_number(&search, number, dot ? dot + 1 : tasks, err);
    }
    if (!tasks)
        return find_by_name(search, word, users, err);
    struct narrowing narrowing = { &search, tasks };
    const struct job_search by_name = { cell, .visit = visit_some_tasks, .context = &narrowing };
    TRY(find_by_name(by_name, word, users, err));
    return narrowing.found;
}

static const char *value_if_any(const struct cli_args *args, const char *name)
{
    return cli_option_named(args->command, name) ? cli_text(args, name) : NULL;
}

struct acting {
    const struct ge_action *action;
    int status;
};

static int act_or_report(struct ge_cell *cell, const struct ge_match *match, void *context,
                         struct error *err)
{
    struct acting *acting = context;
    if (acting->action->act(cell, match, acting->action->context, err) < 0) {
        cli_report(err);
        acting->status = EXIT_FAILURE;
    }
    return 0;
}

int ge_jobs_act(struct ge_cell *cell, const struct cli_args *args, const struct ge_action *action,
                struct error *err)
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
    struct acting acting = { action };
    VEC_EACH(word, &words) {
        int found =
            ge_jobs_find(cell, *word, value_if_any(args, "-t"), users, act_or_report, &acting, err);
        TRY(found);
        if (action->finish && action->finish(cell, action->context) != 0)
            acting.status = EXIT_FAILURE;
        if (found)
            continue;
        if (args->words.count)
            error_set(err, "denied: job \"%.200s\" does not exist", *word);
        else
            error_set(err, "there is no job of %.200s", users);
        cli_report(err);
        acting.status = EXIT_FAILURE;
    }
    return acting.status;
}

char *ge_match_describe(const struct ge_match *match)
{
    const struct ge_job *job = &match->first;
    const struct job_view *view = &job->view;
    AUTO(ranges) struct ranges all = { 0 };
    AUTO(buf) struct buf tasks = { 0 };
    /* Where the job has no such range, `all` stays empty. */
    ranges_parse(job->terms.tasks ?: "", &all, &(struct error){ 0 });
    if (match->parts.count > 1 || !view->indices.count ||
        ranges_size(&all) == ranges_size(&view->indices))
        return xasprintf("job %" PRId64, job->number);
    if (view->index != NONE)
        return xasprintf("job-array task %" PRId64 ".%" PRId64, job->number, view->index);
    ge_put_tasks(&tasks, &view->indices);
    return xasprintf("job-array tasks %s of job %" PRId64, tasks.data, job->number);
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
    if (state == JOB_PENDING && ge_job_is_in_error(job))
        return "Eqw";
    if (state == JOB_PENDING)
        return ge_job_is_held(job) ? "hqw" : "qw";
    if (job_state_is_final(state))
        return "z";
    if (state == JOB_STOPPING)
        return "dr";
    if (job->view.paused)
        return "s";
    return job->view.held ? "hr" : "r";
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
