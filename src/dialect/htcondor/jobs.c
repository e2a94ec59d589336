#include "dialect/htcondor/jobs.h"

#include <ctype.h>
#include <inttypes.h>
#include <time.h>

#include "base/clock.h"
#include "cli/jobs.h"

/* More would not fit in a request's first line; they are then picked from the whole listing. */
static const size_t most_ids_asked_for = 2000;
/* An event log that keeps a page waiting this long is stuck, and later pages do not wait for it. */
static const int64_t stuck_log_ms = 1000;

/* A job, or a block of an array's tasks. */
struct record {
    struct job_view view;
    struct strv given;
    enum job_status status;
    size_t run;      /* of its indices, the one that has: */
    int64_t process; /* the task that comes next */
};

const struct cli_option pool_options[] = {
    { "-name", 0, "SCHEDD", CLI_IGNORE(ONE_SCHEDULER) },
    { "-pool", 0, "HOST", CLI_IGNORE(ONE_SCHEDULER) },
    { "-addr", 0, "ADDRESS", CLI_IGNORE(ONE_SCHEDULER) },
    { 0 },
};

static void record_free(struct record *record)
{
    if (!record)
        return;
    job_view_cleanup(&record->view);
    strv_cleanup(&record->given);
    free(record);
}

void selection_cleanup(struct selection *selection)
{
    VEC_EACH(entry, &selection->begun)
        record_free(entry->item);
    free(selection->begun.items);
    listed_job_cleanup(&selection->listed);
    record_free(selection->ahead);
    record_free(selection->present);
    job_pages_cleanup(&selection->pages);
    buf_cleanup(&selection->query);
    api_cleanup(&selection->api);
    expr_free(selection->constraint);
    expr_free(selection->stop);
    free(selection->targets.items);
    free(selection->sorted_targets.items);
    free(selection->naming.items);
}

enum job_status condor_status_of(const char *state, bool held, bool paused)
{
    /* Evaluating the attribute takes longer than all the rest that is done for a job. */
    static enum job_status known[JOB_STATE_COUNT][2][2];
    enum job_status *status = &known[job_state_named(state)][held][paused];
    if (!*status) {
        const struct job_view view = { .state = (char *)state, .held = held, .paused = paused };
        *status = job_ad_int(&(struct job_ad){ &view, &(struct strv){ 0 } }, "JobStatus");
    }
    return *status;
}

enum job_status condor_status_of_job(const struct job_view *view)
{
    enum job_status status = condor_status_of(view->state, view->held, view->paused);
    return view->stages && status == STATUS_IDLE ? STATUS_RUNNING : status;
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

/* Users come first, since their cluster is NONE. */
static int compare_targets(const void *a, const void *b)
{
    const struct target *x = *(const struct target *const *)a,
                        *y = *(const struct target *const *)b;
    if (x->cluster == NONE && y->cluster == NONE)
        return strcmp(x->word, y->word);
    return COMPARE(x->cluster, y->cluster) ?: COMPARE(x->process, y->process);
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
    VEC_EACH(target, &selection->targets)
        VEC_PUSH(&selection->sorted_targets, target);
    VEC_SORT(&selection->sorted_targets, compare_targets);
    TRY(condor_read_constraints(args, &selection->constraint, err));
    return api_discover(&selection->api, err);
}

/* Adds to `naming` each target that equals this one. A command line may have thousands. */
static void find_targets(struct selection *selection, const struct target *wanted)
{
    const struct target **sorted = selection->sorted_targets.items;
    size_t count = selection->sorted_targets.count;
    const struct target **found = bsearch(&wanted, sorted, count, sizeof(void *), compare_targets);
    if (!found)
        return;
    while (found > sorted && !compare_targets(found - 1, &wanted))
        found--;
    for (; found < sorted + count && !compare_targets(found, &wanted); found++)
        VEC_PUSH(&selection->naming, *found);
}

static bool meets(const struct job_ad *job, const struct expr *condition)
{
    struct expr_ad ad = job_ad(job);
    return expr_matches(condition, &(struct expr_scope){ &ad, .now_s = time(NULL) });
}

static bool is_selected(struct selection *selection)
{
    const struct job_ad *job = &selection->job;
    selection->naming.count = 0;
    if (selection->targets.count) {
        find_targets(selection, &(struct target){ job->view->user, NONE, NONE });
        find_targets(selection, &(struct target){ "", job_ad_cluster(job), NONE });
        find_targets(selection, &(struct target){ "", job_ad_cluster(job), job->process });
        if (!selection->naming.count)
            return false;
    }
    return !selection->constraint || meets(job, selection->constraint);
}

/* Nothing, if the job is another's. */
static void fetch_environment(const struct job_ad *job, struct strv *entries)
{
    struct label task = format_label("%" PRId64 "_%" PRId64, job->view->array_id, job->process);
    AUTO(free) char *path =
        api_path("jobs", job->view->indices.count ? task.text : job->view->ref, "draft");
    AUTO(json) json_t *reply = NULL;
    api_get(job->context, path, &reply, &(struct error){ 0 }); /* a refusal leaves it empty */
    const json_t *draft = json_object_get(reply, "job");
    bool is_patched = str_equal(json_get_string(draft, "items_are"), ITEMS_ARE_PATCHES);
    AUTO(json) json_t *patch =
        is_patched ? json_loads(json_get_string(draft, "items"), 0, NULL) : NULL;
    AUTO(json) json_t *own = json_patch(draft, patch);
    json_read_list(json_object_get(own, "environment"), entries);
    json_read_list(json_object_get(own, "variables"), entries);
}

/* Has the controller leave out what no target can name. */
static void put_targets(struct buf *query, const struct selection *selection)
{
    AUTO(buf) struct buf ids = { 0 }, users = { 0 };
    int64_t previous = NONE;
    VEC_EACH(target, &selection->targets) {
        if (target->cluster == NONE) {
            buf_separate(&users, ",");
            buf_puts(&users, target->word);
        } else if (target->cluster != previous) {
            buf_separate(&ids, ",");
            buf_put_int(&ids, MAX(target->cluster, 1));
            previous = target->cluster;
        }
    }
    /* The first job of a cluster may be no task of an array, but any other is. */
    if (selection->targets.count == 1 && selection->targets.items[0].process > 0)
        buf_printf(&ids, "_%" PRId64, MIN(selection->targets.items[0].process, RANGES_MAX_VALUE));
    if (selection->targets.count > most_ids_asked_for || (ids.length && users.length))
        return;
    api_put_query(query, "id", ids.data);
    api_put_query(query, "user", users.data);
}

/* Has it leave out the states in which no job has that status. */
static void put_states(struct buf *query, enum job_status status)
{
    AUTO(buf) struct buf states = { 0 };
    for (enum job_state state = JOB_PENDING; !job_state_is_final(state); state++) {
        const char *name = job_state_name(state);
        if (condor_status_of(name, false, false) != status &&
            condor_status_of(name, true, false) != status)
            continue;
        buf_separate(&states, ",");
        buf_puts(&states, name);
    }
    api_put_query(query, "state", states.data);
}

void selection_start(struct selection *selection, const char *query, enum listing_order order)
{
    buf_puts(&selection->query, query);
    /* The job to stop at may be one that no target names. */
    if (!selection->stop && selection->scan_limit == UNLIMITED)
        put_targets(&selection->query, selection);
    if (selection->wanted_status)
        put_states(&selection->query, selection->wanted_status);
    /* The record after the last is read too, in case its tasks lie among those of the last. */
    int64_t page_size = selection->limit == UNLIMITED ? 0 : selection->limit + 1;
    selection->pages = (struct job_pages){ &selection->api, selection->query.data, .order = order,
                                           .page_size = page_size };
}

static int fetch_page(struct selection *selection, struct error *err)
{
    int found = job_pages_next(&selection->pages, err);
    selection->taken_from_page = 0;
    /* An empty listing also says what has become of jobs. */
    if (selection->awaits_logs && (found > 0 || (found == 0 && !selection->pages.count))) {
        int64_t began_ms = clock_steady_ms();
        condor_await_logs(&selection->api);
        selection->awaits_logs = found && clock_steady_ms() - began_ms < stuck_log_ms;
    }
    return found;
}

static bool goes_backwards(const struct selection *selection)
{
    return selection->pages.order == LAST_ENDED_FIRST;
}

/* Leaves `ahead` NULL at the end of the listing. */
static int read_ahead(struct selection *selection, struct error *err)
{
    const struct job_pages *pages = &selection->pages;
    if (selection->taken_from_page == pages->jobs.count) {
        int found = fetch_page(selection, err);
        if (found <= 0)
            return found;
    }
    struct record *record = selection->ahead = NEW(struct record);
    const struct job_view *view = &record->view;
    TRY(job_view_scan(&record->view, pages->jobs.items[selection->taken_from_page++], err));
    job_ad_decode(view->dialect, view->dialect_data, &record->given);
    record->status = condor_status_of_job(view);
    if (view->indices.count && goes_backwards(selection)) {
        record->run = view->indices.count - 1;
        record->process = view->indices.items[record->run].last;
    } else if (view->indices.count) {
        record->process = view->indices.items[0].first;
    }
    return 0;
}

/* False after its last task. */
static bool step_to_next_task(struct record *record, bool backwards)
{
    const struct ranges *indices = &record->view.indices;
    if (!indices->count)
        return false;
    const struct run *run = &indices->items[record->run];
    if (record->process != (backwards ? run->first : run->last)) {
        record->process += backwards ? -run->step : run->step;
        return true;
    }
    if (record->run == (backwards ? 0 : indices->count - 1))
        return false;
    record->run += backwards ? -1 : 1;
    run = &indices->items[record->run];
    record->process = backwards ? run->last : run->first;
    return true;
}

static struct heap_entry entry_of(struct record *record)
{
    int64_t cluster = job_ad_cluster(&(struct job_ad){ &record->view });
    return (struct heap_entry){ .key = (double)cluster, .order = record->process, .item = record };
}

/* The blocks of an array may lie among each other, so in the order of ids, those that have been
 * begun wait in a heap until the listing has passed their next task. */
static int choose_record(struct selection *selection, struct error *err)
{
    struct heap *begun = &selection->begun;
    if (begun->count && selection->pages.order != OLDEST_FIRST) {
        selection->present = heap_pop(begun).item;
        return 0;
    }
    if (!selection->ahead)
        TRY(read_ahead(selection, err));
    if (selection->ahead) {
        struct heap_entry ahead = entry_of(selection->ahead);
        if (!begun->count || heap_before(&ahead, &begun->items[0]))
            selection->present = TAKE(selection->ahead);
    }
    if (!selection->present && begun->count)
        selection->present = heap_pop(begun).item;
    return 0;
}

static void leave_task(struct selection *selection)
{
    struct record *record = TAKE(selection->present);
    bool has_status =
        record && (!selection->wanted_status || record->status == selection->wanted_status);
    if (has_status && step_to_next_task(record, goes_backwards(selection)))
        heap_push(&selection->begun, entry_of(record));
    else
        record_free(record);
}

static int apply_item(struct selection *selection, struct error *err)
{
    struct job_ad *job = &selection->job;
    if (!str_equal(job->view->items_are, ITEMS_ARE_PATCHES))
        return 0;
    struct listed_job *listed = &selection->listed;
    int is_read = listed_job_read(listed, &selection->api, job->view, job->process,
                                  goes_backwards(selection), err);
    if (is_read > 0) {
        job->view = &listed->view;
        job->given = &listed->given;
    }
    return is_read;
}

int selection_next(struct selection *selection, struct error *err)
{
    while (selection->limit && selection->scan_limit) {
        leave_task(selection);
        TRY(choose_record(selection, err));
        const struct record *record = selection->present;
        if (!record)
            return 0;
        selection->job = (struct job_ad){ &record->view, &record->given, record->process,
                                          fetch_environment, &selection->api };
        selection->status = record->status;
        if (selection->wanted_status && record->status != selection->wanted_status)
            continue;
        if (selection->only_unmatchable && reason_named(record->view.reason) != REASON_IMPOSSIBLE)
            continue;
        TRY(apply_item(selection, err));
        selection->scan_limit--;
        if (selection->stop && meets(&selection->job, selection->stop))
            break;
        if (is_selected(selection)) {
            selection->limit--;
            return 1;
        }
    }
    return 0;
}

void condor_await_logs(struct api *api)
{
    /* A log that cannot be written must not keep anyone from seeing or removing jobs. */
    api_get(api, "/event-logs", NULL, &(struct error){ 0 });
}
