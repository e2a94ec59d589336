#include "dialect/slurm/filters.h"

#include <inttypes.h>
#include <pwd.h>

#include "base/clock.h"
#include "cli/jobs.h"
#include "cli/steps.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/reports/figures.h"

/* `data` is the listing's parameter. */
const struct cli_option slurm_filter_options[] = {
    { "accounts", 'A', "NAMES", "Only jobs of these accounts", .data = "account" },
    { "name", 'n', "NAMES", "Only jobs with these names", .data = "name" },
    { "nodelist", 'w', "NODES", "Only jobs on these nodes", .data = "node" },
    { "partitions", 'p', "QUEUES", "Only jobs in these queues", .data = "queue" },
    { "user", 'u', "NAMES", "Only jobs of these users", .data = "user" },
    { "me", .help = "Only your own jobs" },
    { "qos", 'q', "NAMES", "Only jobs with these QOS" },
    { "reservation", 'R', "NAME", "Only jobs that asked for this reservation" },
    { "states", 't', "STATES", "Only jobs in these states, or `all`" },
    { 0 },
};

/* Users may be given by number. */
static void put_users(struct buf *path, const char *list)
{
    AUTO(strv) struct strv users = { 0 };
    AUTO(buf) struct buf names = { 0 };
    strv_split(&users, list, ",");
    VEC_EACH(user, &users) {
        int64_t uid;
        bool numbered = parse_int(*user, 0, UINT32_MAX, &uid, &(struct error){ 0 }) == 0;
        const struct passwd *account = numbered ? getpwuid((uid_t)uid) : NULL;
        buf_separate(&names, ",");
        buf_puts(&names, account ? account->pw_name : *user);
    }
    api_put_query(path, "user", buf_text(&names));
}

/* A user of berth need not have an account on this machine, so one with a job is known too. */
static int is_known_user(struct api *api, const char *name, struct error *err)
{
    int64_t uid;
    if (getpwnam(name) || parse_int(name, 0, UINT32_MAX, &uid, &(struct error){ 0 }) == 0)
        return true;
    AUTO(free) char *caller = NULL;
    TRY(caller_name(api, &caller, err));
    if (str_equal(caller, name))
        return true;
    AUTO(buf) struct buf path = { 0 };
    AUTO(json) json_t *reply = NULL;
    buf_puts(&path, "/jobs?state=all&fields=id&limit=1");
    api_put_query(&path, "user", name);
    TRY(api_get(api, path.data, &reply, err));
    return json_array_size(json_object_get(reply, "jobs")) > 0;
}

int slurm_check_users(struct api *api, const struct cli_args *args, bool goes_on, struct error *err)
{
    AUTO(free) char *list = cli_list(args, "user");
    AUTO(strv) struct strv users = { 0 };
    strv_split(&users, list ?: "", ",");
    VEC_EACH(user, &users) {
        int is_known = is_known_user(api, *user, err);
        TRY(is_known);
        if (!is_known && !goes_on)
            return fail(err, -ENOENT, "Invalid user: %.80s", *user);
        if (!is_known)
            cli_note("error: Invalid user: %.80s", *user);
    }
    return 0;
}

void slurm_put_options(struct buf *path, const struct cli_args *args,
                       const struct cli_option *options)
{
    for (const struct cli_option *option = options; option->name; option++) {
        AUTO(free) char *list = option->data ? cli_list(args, option->name) : NULL;
        if (list && str_equal(option->data, "user"))
            put_users(path, list);
        else
            api_put_query(path, option->data, list);
    }
}

void slurm_put_recent(struct buf *path)
{
    int64_t since_ms = clock_wall_ms() - SLURM_LISTED_AFTER_END_S * INT64_C(1000);
    api_put_query(path, "ended_since_ms", format_label("%" PRId64, since_ms).text);
}

int slurm_put_filters(struct buf *path, struct api *api, const struct cli_args *args,
                      struct error *err)
{
    slurm_put_options(path, args, slurm_filter_options);
    AUTO(free) char *me = NULL;
    if (cli_flag(args, "me"))
        TRY(caller_name(api, &me, err));
    api_put_query(path, "user", me);
    AUTO(free) char *asked = cli_list(args, "states");
    if (!asked)
        return 1;
    AUTO(buf) struct buf states = { 0 };
    TRY(slurm_translate_states(asked, &states, err));
    api_put_query(path, "state", states.data);
    slurm_put_recent(path);
    return states.length > 0;
}

int slurm_put_jobs(struct buf *path, const char *list, struct error *err)
{
    AUTO(strv) struct strv refs = { 0 };
    AUTO(buf) struct buf ids = { 0 };
    slurm_split_jobs(list, &refs);
    if (!refs.count)
        return fail(err, -EINVAL, "Invalid job id specified");
    VEC_EACH(ref, &refs)
        buf_printf(&ids, "%s%.*s", ids.length ? "," : "", (int)strcspn(*ref, "."), *ref);
    api_put_query(path, "id", ids.data);
    return 0;
}

bool slurm_step_is_in(const struct job_row *row, const char *list)
{
    if (!list || !strchr(list, '.'))
        return true;
    AUTO(strv) struct strv refs = { 0 };
    AUTO(buf) struct buf own = { 0 };
    slurm_split_jobs(list, &refs);
    job_row_put_ref(&own, row);
    const char *step = strchrnul(own.data, '.');
    AUTO(free) char *task = xstrndup(own.data, step - own.data);
    struct label id = format_label("%" PRId64, row->job.id),
                 array = format_label("%" PRId64, row->job.array_id);
    bool has_others = false;
    VEC_EACH(ref, &refs) {
        const char *named = strchrnul(*ref, '.');
        AUTO(free) char *job = xstrndup(*ref, named - *ref);
        if (!str_equal(job, task) && !str_equal(job, id.text) && !str_equal(job, array.text))
            continue;
        if (!*named || str_equal(named, step))
            return true;
        has_others = true;
    }
    return !has_others;
}

int slurm_each_row_on_page(const struct job_pages *pages, bool steps, struct job_row *row,
                           row_visitor *each, void *context, struct error *err)
{
    AUTO(step_reader) struct step_reader reader = { pages->api };
    VEC_EACH(job, &pages->jobs)
        if (steps && json_find_count(*job, "steps"))
            strv_add(&reader.jobs, format_label("%" PRId64, json_find_count(*job, "id")).text);
    int has_step = step_reader_next(&reader, err);
    TRY(has_step);
    VEC_EACH(job, &pages->jobs) {
        TRY(job_row_read(row, *job, err));
        while (has_step && reader.step.job == row->job.id) {
            VEC_PUSH(&row->steps, (struct step){ 0 });
            record_copy(&step_type, &row->steps.items[row->steps.count - 1], &reader.step);
            has_step = step_reader_next(&reader, err);
            TRY(has_step);
        }
        each(context, row);
    }
    return 0;
}

int slurm_each_row(struct job_pages *pages, bool steps, struct job_row *row, row_visitor *each,
                   void *context, struct error *err)
{
    int rc;
    while ((rc = job_pages_next(pages, err)) > 0)
        TRY(slurm_each_row_on_page(pages, steps, row, each, context, err));
    return rc;
}
