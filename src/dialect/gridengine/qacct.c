#include <grp.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <uthash.h>

#include "base/clock.h"
#include "dialect/gridengine/commands.h"
#include "dialect/gridengine/rows.h"
#include "model/launch.h"

#define ROW struct ge_job
#define VIEW (&row->view)

TEXT_FIELD(queue, VIEW->queue)
TEXT_FIELD(host, VIEW->shares.items[0].node)
TEXT_FIELD(owner, VIEW->user)
TEXT_FIELD(project, VIEW->account ?: "NONE")
TEXT_FIELD(name, VIEW->name ?: "")
TEXT_FIELD(task, VIEW->index == NONE ? "undefined" : format_label("%" PRId64, VIEW->index).text)
TEXT_FIELD(account, row->terms.account ?: "sge")
TEXT_FIELD(submitted, ge_format_date(VIEW->submitted_ms).text)
TEXT_FIELD(started, ge_format_date(VIEW->started_ms).text)
TEXT_FIELD(ended, ge_format_date(VIEW->ended_ms).text)
TEXT_FIELD(pe, row->terms.granted_pe ?: "NONE")
TEXT_FIELD(wallclock, format_label("%" PRId64 "s", VIEW->awake_s).text)
TEXT_FIELD(
    user_cpu,
    format_label("%.3fs", (double)MAX(VIEW->cpu_ms - MAX(VIEW->system_cpu_ms, 0), 0) / 1000).text)
TEXT_FIELD(system_cpu, format_label("%.3fs", (double)MAX(VIEW->system_cpu_ms, 0) / 1000).text)
TEXT_FIELD(cpu, format_label("%.3fs", (double)MAX(VIEW->cpu_ms, 0) / 1000).text)
TEXT_FIELD(
    memory,
    format_label("%sB", ge_format_bytes((double)MAX(VIEW->peak_memory_bytes, 0), 3).text).text)
NUMBER_FIELD(number, row->number)
NUMBER_FIELD(priority, -row->request.nice)
NUMBER_FIELD(slots, ge_job_slots(row, NULL))
NUMBER_FIELD(status, MAX(VIEW->exit_code, 0))

FIELD(group)
{
    /* A look-up costs more than the rest of a record, and one user's jobs tend to come together. */
    static char *user, *name;
    if (!name || !str_equal(user, VIEW->user)) {
        const struct passwd *account = getpwnam(VIEW->user);
        const struct group *group = account ? getgrgid(account->pw_gid) : NULL;
        str_set(&user, VIEW->user);
        str_set(&name, group ? group->gr_name : "NONE");
    }
    buf_puts(out, name);
}

/* The numbers are Grid Engine's. */
FIELD(failed)
{
    const char *outcome = VIEW->outcome;
    if (str_equal(outcome, OUTCOME_EXITED) && VIEW->signal == NONE)
        buf_puts(out, "0");
    else if (str_equal(outcome, OUTCOME_TIMEOUT) || str_equal(outcome, OUTCOME_OUT_OF_MEMORY) ||
             str_equal(outcome, OUTCOME_OUT_OF_DISK))
        buf_puts(out, "37  : it reached a limit");
    else if (outcome_is_unlaunched(outcome))
        buf_puts(out, "1   : it could not be launched");
    else
        buf_puts(out, "100 : it was killed, or lost");
}

FIELD(category)
{
    const struct terms *terms = &row->terms;
    buf_puts(out, terms->hard_queues.count ? "-q " : "");
    ge_put_list(out, &terms->hard_queues);
    if (terms->hard.count)
        buf_puts(out, out->length ? " -l " : "-l ");
    ge_put_list(out, &terms->hard);
    if (terms->pe)
        buf_printf(out, "%s-pe %s %s", out->length ? " " : "", terms->pe, terms->slots);
    buf_puts(out, out->length ? "" : "NONE");
}

static const struct field fields[] = {
    { "qname", 0, "CLUSTER QUEUE", put_queue },
    { "hostname", 0, "HOST", put_host },
    { "group", 0, "GROUP", put_group },
    { "owner", 0, "OWNER", put_owner },
    { "project", 0, "PROJECT", put_project },
    { "department", 0, "DEPARTMENT", .data = "defaultdepartment" },
    { "jobname", .put = put_name },
    { "jobnumber", .put = put_number },
    { "taskid", .put = put_task },
    { "account", 0, "ACCOUNT", put_account },
    { "priority", .put = put_priority },
    { "qsub_time", .put = put_submitted },
    { "start_time", .put = put_started },
    { "end_time", .put = put_ended },
    { "granted_pe", 0, "PE", put_pe },
    { "slots", 0, "SLOTS", put_slots },
    { "failed", .put = put_failed },
    { "exit_status", .put = put_status },
    { "ru_wallclock", .put = put_wallclock },
    { "ru_utime", .put = put_user_cpu },
    { "ru_stime", .put = put_system_cpu },
    { "ru_maxrss", .put = put_memory },
    { "cpu", .put = put_cpu },
    { "maxvmem", .put = put_memory },
    { "arid", 0, "AR", .data = "undefined" },
    { "category", .put = put_category },
    { 0 },
};

/* Each option whose `data` names a field selects by it and, without -j, sums up by it. */
static const struct cli_option options[] = {
    { "-j", 0, "[JOB]", "A record for each task that has ended; by number, name or pattern" },
    { "-t", 0, "N[-M[:S]]", "Only these tasks" },
    { "-o", 0, "[OWNER]", "By owner", .data = "owner" },
    { "-u", 0, "[OWNER]", "The same", .data = "owner" },
    { "-g", 0, "[GROUP]", "By group", .data = "group" },
    { "-P", 0, "[PROJECT]", "By project", .data = "project" },
    { "-A", 0, "[ACCOUNT]", "By the label of -A", .data = "account" },
    { "-q", 0, "[QUEUE]", "By queue", .data = "qname" },
    { "-h", 0, "[HOST]", "By first host", .data = "hostname" },
    { "-pe", 0, "[NAME]", "By parallel environment", .data = "granted_pe" },
    { "-slots", 0, "[N]", "By number of slots", .data = "slots" },
    { "-d", 0, "DAYS", "Only jobs that started in the last so many days" },
    { "-b", 0, "DATE", "Only those that started after [[CC]YY]MMDDhhmm[.SS]" },
    { "-e", 0, "DATE", "Only those that started before" },
    { "-f", 0, "FILE", CLI_REFUSE("berth reads its own history, and no accounting file") },
    { "-l", 0, "RESOURCES", CLI_REFUSE("berth does not select by resource; use -q or -h") },
    { "-E", 0, NULL, "-b, -d and -e go by when jobs ended" },
    { "-D", 0, "[NAME]", "By department, of which there is one", .data = "department" },
    { "-ar", 0, "[ID]", "By advance reservation, which no job has", .data = "arid" },
    { "-m", CLI_ACCEPT("a parallel job has only one record") },
    { 0 },
};

struct qacct_filter {
    const struct cli_args *args;
    int64_t from_ms, until_ms;
    struct run tasks;
    const char *name;
};

static const struct field *selects_by(const struct cli_option *option)
{
    return option->data && !option->set ? field_named(fields, option->data) : NULL;
}

static bool is_selected(const struct qacct_filter *wanted, const struct ge_job *job)
{
    const struct job_view *view = &job->view;
    const struct run *tasks = &wanted->tasks;
    int64_t time_ms = cli_flag(wanted->args, "-E") ? view->ended_ms : view->started_ms;
    if (!view->shares.count || time_ms < wanted->from_ms || time_ms > wanted->until_ms ||
        (wanted->name && !ge_matches(wanted->name, view->name ?: "", false)) ||
        (tasks->step && (view->index < tasks->first || view->index > tasks->last ||
                         (view->index - tasks->first) % tasks->step)))
        return false;
    VEC_EACH(value, &wanted->args->values) {
        AUTO(buf) struct buf text = { 0 };
        if (!selects_by(value->option) || !*value->text)
            continue;
        field_put(&text, selects_by(value->option), job);
        if (!ge_matches(value->text, buf_text(&text), false))
            return false;
    }
    return true;
}

static void print_record(const struct ge_job *job)
{
    ge_print_rule('=', 62);
    for (const struct field *field = fields; field->name; field++) {
        AUTO(buf) struct buf value = { 0 };
        field_put(&value, field, job);
        cli_say("%-12s %s", field->name, buf_text(&value));
    }
}

struct total {
    char *key;
    int64_t wallclock_s, cpu_ms;
    UT_hash_handle hh;
};

static void totals_cleanup(struct total **totals)
{
    HASH_EACH(total, *totals) {
        HASH_DEL(*totals, total);
        free(total->key);
        free(total);
    }
}

static int by_key(const struct total *a, const struct total *b)
{
    return str_compare_natural(a->key, b->key);
}

/* With no job, the headings. */
static char *key_of(const struct cli_args *args, const struct ge_job *job)
{
    AUTO(buf) struct buf key = { 0 };
    VEC_EACH(value, &args->values) {
        const struct field *field = selects_by(value->option);
        AUTO(buf) struct buf text = { 0 };
        if (field && job)
            field_put(&text, field, job);
        if (field)
            buf_printf(&key, "%-15s ", job ? buf_text(&text) : field->heading);
    }
    return buf_take(&key);
}

static void add_to_totals(struct total **totals, const struct cli_args *args,
                          const struct ge_job *job)
{
    AUTO(free) char *key = key_of(args, job);
    struct total *total;
    HASH_FIND_STR(*totals, key, total);
    if (!total) {
        total = NEW(struct total);
        total->key = TAKE(key);
        HASH_ADD_KEYPTR(hh, *totals, total->key, strlen(total->key), total);
    }
    total->wallclock_s += job->view.awake_s;
    total->cpu_ms += MAX(job->view.cpu_ms, 0);
}

static void print_totals(struct total **totals, const struct cli_args *args)
{
    AUTO(free) char *headings = key_of(args, NULL);
    if (!*headings)
        puts("Total System Usage");
    ge_print_rule('=', printf("%s%13s %13s\n", headings, "WALLCLOCK", "CPU") - 1);
    HASH_SORT(*totals, by_key);
    HASH_EACH(total, *totals)
        cli_say("%s%13" PRId64 " %13.3f", total->key, total->wallclock_s,
                (double)total->cpu_ms / 1000);
}

static int read_selection(struct qacct_filter *wanted, struct error *err)
{
    const struct cli_args *args = wanted->args;
    int64_t days = NONE;
    TRY(cli_apply(args, NULL, err));
    TRY(cli_int(args, "-d", 0, 100000, &days, err));
    if (cli_text(args, "-b"))
        TRY(ge_parse_date(cli_text(args, "-b"), &wanted->from_ms, err));
    if (cli_text(args, "-e"))
        TRY(ge_parse_date(cli_text(args, "-e"), &wanted->until_ms, err));
    if (days != NONE && cli_text(args, "-b"))
        wanted->until_ms = wanted->from_ms + days * DAY_S * 1000;
    else if (days != NONE)
        wanted->from_ms = MAX(MIN(wanted->until_ms, clock_wall_ms()) - days * DAY_S * 1000, 0);
    return cli_text(args, "-t") ? ge_parse_tasks(cli_text(args, "-t"), &wanted->tasks, err) : 0;
}

/* The controller can select by a value that is no pattern. */
static const char *if_plain(const char *pattern)
{
    return pattern && str_is_name(pattern) ? pattern : NULL;
}

static int run(const struct cli_args *args, struct error *err)
{
    AUTO(ge_cell) struct ge_cell cell = CELL_CLOSED;
    AUTO(totals) struct total *totals = NULL;
    const char *job = cli_text(args, "-j"), *owner = cli_text(args, "-o");
    bool by_number = job && *job && !job[strspn(job, "0123456789")];
    struct qacct_filter wanted = { args, 0, UNLIMITED,
                                   .name = job && *job && !by_number ? job : NULL };
    TRY(read_selection(&wanted, err));
    TRY(api_discover(&cell.api, err));
    /* A job that started in the period was submitted before its end and ended after its start. */
    struct label since = format_label("%" PRId64, MAX(wanted.from_ms, 0));
    struct label until = format_label("%" PRId64, MAX(wanted.until_ms, 1));
    AUTO(ge_reader) struct ge_reader reader =
        ge_reader_of(&cell, GE_FILTERS("state", "ended", "id", by_number ? job : NULL,
                                       "ended_since_ms", since.text, "submitted_until_ms",
                                       wanted.until_ms == UNLIMITED ? NULL : until.text, "user",
                                       if_plain(owner), "name", if_plain(wanted.name)));
    bool found = false;
    int rc;
    while ((rc = ge_reader_next(&reader, err)) > 0) {
        if (!is_selected(&wanted, &reader.job))
            continue;
        found = true;
        if (job)
            print_record(&reader.job);
        else
            add_to_totals(&totals, args, &reader.job);
    }
    TRY(rc);
    if (!job)
        print_totals(&totals, args);
    if (found || !job || !*job)
        return 0;
    return fail(err, -ENOENT, "error: job %s %.200s not found", by_number ? "id" : "name", job);
}

const struct command qacct_command = {
    .name = "qacct",
    .summary = "Report on jobs that have ended",
    .details = "Without -j it sums up their run time and CPU time.",
    .examples = "qacct -j 12\nqacct -o -d 30",
    .options = { options },
    GE_COMMAND,
    .run = run,
};
