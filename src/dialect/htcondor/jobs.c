#include "dialect/htcondor/jobs.h"

#include <ctype.h>
#include <inttypes.h>
#include <time.h>

#include "cli/jobs.h"

/* More would not fit in a request's first line; they are then picked from the whole listing. */
static const size_t most_ids_asked_for = 2000;

/* A job, or a block of an array's tasks. */
struct record {
    struct job_view view;
    struct strv given;
};

const struct cli_option pool_options[] = {
    { "-name", 0, "SCHEDD", CLI_IGNORE(ONE_SCHEDULER) },
    { "-pool", 0, "HOST", CLI_IGNORE(ONE_SCHEDULER) },
    { 0 },
};

static void forget_jobs(struct selection *selection)
{
    VEC_EACH(record, &selection->records) {
        job_view_cleanup(&(*record)->view);
        strv_cleanup(&(*record)->given);
        free(*record);
    }
    selection->records.count = selection->jobs.count = 0;
}

void selection_cleanup(struct selection *selection)
{
    forget_jobs(selection);
    api_cleanup(&selection->api);
    expr_free(selection->constraint);
    free(selection->targets.items);
    free(selection->records.items);
    free(selection->jobs.items);
}

int condor_read_constraints(const struct cli_args *args, struct expr **ret, struct error *err)
{
    AUTO(buf) struct buf all = { 0 };
    VEC_EACH(value, &args->values) {
        AUTO(expr) struct expr *one = NULL;
        if (!str_equal(value->option->name, "-constraint"))
            continue;
        if (expr_parse(value->text, &one, err) < 0)
            return fail_wrap(err, -EINVAL, "-constraint");
        buf_printf(&all, "%s(%s)", all.length ? " && " : "", value->text);
    }
    return all.length ? expr_parse(all.data, ret, err) : 0;
}

int selection_open(struct selection *selection, const struct cli_args *args, struct error *err)
{
    VEC_EACH(word, &args->words) {
        struct target target = { *word, NONE, NONE };
        const char *rest = *word;
        if (scan_digits(&rest, &target.cluster) && *rest == '.' && *++rest)
            scan_digits(&rest, &target.process);
        if (!**word || (*rest && isdigit((unsigned char)**word)))
            return fail(err, -EINVAL, "'%.80s' is not a cluster, a job such as 12.0, or a user",
                        *word);
        VEC_PUSH(&selection->targets, target);
    }
    TRY(condor_read_constraints(args, &selection->constraint, err));
    return api_discover(&selection->api, err);
}

bool target_names(const struct target *target, const struct job_ad *job)
{
    if (target->cluster == NONE)
        return str_equal(target->word, job->view->user);
    return target->cluster == job_ad_cluster(job) &&
           (target->process == NONE || target->process == job->process);
}

static bool is_selected(const struct selection *selection, const struct job_ad *job)
{
    bool named = !selection->targets.count;
    for (size_t i = 0; !named && i < selection->targets.count; i++)
        named = target_names(&selection->targets.items[i], job);
    struct expr_ad ad = job_ad(job);
    return named &&
           (!selection->constraint ||
            expr_matches(selection->constraint, &(struct expr_scope){ &ad, .now_s = time(NULL) }));
}

/* Nothing, if the job is another's. */
static void fetch_environment(const struct job_ad *job, struct strv *entries)
{
    AUTO(free) char *path = api_path("jobs", job->view->ref, "draft");
    AUTO(json) json_t *draft = NULL;
    api_get(job->context, path, &draft, &(struct error){ 0 });
    json_read_list(json_object_get(json_object_get(draft, "job"), "environment"), entries);
    json_read_list(json_object_get(json_object_get(draft, "job"), "variables"), entries);
}

/* Has the controller leave out what no target can name. */
static void narrow(struct buf *query, const struct selection *selection)
{
    AUTO(buf) struct buf ids = { 0 }, users = { 0 };
    int64_t previous = NONE;
    VEC_EACH(target, &selection->targets) {
        if (target->cluster == NONE)
            buf_printf(&users, "%s%s", users.length ? "," : "", target->word);
        else if (target->cluster != previous)
            buf_printf(&ids, "%s%" PRId64, ids.length ? "," : "",
                       MAX(previous = target->cluster, 1));
    }
    /* The first job of a cluster may be no task of an array, but any other is. */
    if (selection->targets.count == 1 && selection->targets.items[0].process > 0)
        buf_printf(&ids, "_%" PRId64, MIN(selection->targets.items[0].process, RANGES_MAX_VALUE));
    if (selection->targets.count > most_ids_asked_for || (ids.length && users.length))
        return;
    api_put_query(query, "id", ids.data);
    api_put_query(query, "user", users.data);
}

static int by_id(const void *a, const void *b)
{
    const struct job_ad *x = a, *y = b;
    return COMPARE(job_ad_cluster(x), job_ad_cluster(y)) ?: COMPARE(x->process, y->process);
}

int selection_fetch(struct selection *selection, const char *query, struct error *err)
{
    AUTO(buf) struct buf path = { 0 };
    AUTO(json) json_t *found = NULL;
    buf_puts(&path, query);
    narrow(&path, selection);
    TRY(api_list_jobs(&selection->api, path.data, 0, &found, err));
    forget_jobs(selection);
    JSON_EACH(json, found) {
        struct record *record = NEW(struct record);
        const struct job_view *view = &record->view;
        VEC_PUSH(&selection->records, record);
        TRY(job_view_read(&record->view, json, err));
        job_ad_decode(view->dialect, view->dialect_data, &record->given);
        for (int64_t rank = 0; rank < MAX(ranges_size(&view->indices), 1); rank++) {
            struct job_ad job = { view, &record->given, MAX(ranges_at(&view->indices, rank), 0),
                                  fetch_environment, &selection->api };
            if (is_selected(selection, &job))
                VEC_PUSH(&selection->jobs, job);
        }
    }
    VEC_SORT(&selection->jobs, by_id);
    return 0;
}

void condor_await_logs(struct api *api)
{
    api_get(api, "/event-logs", NULL, &(struct error){ 0 });
}
