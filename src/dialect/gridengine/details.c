#include "dialect/gridengine/details.h"

#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/blocker.h"
#include "dialect/gridengine/launch.h"
#include "dialect/gridengine/rows.h"
#include "dialect/gridengine/task_use.h"

#define ROW struct details
#define TERMS (&row->match->first.terms)
#define VIEW (&row->match->first.view)
#define LIST_FIELD(name, list)                                                                     \
    FIELD(name)                                                                                    \
    {                                                                                              \
        ge_put_list(out, list);                                                                    \
    }
#define PATH_FIELD(name, prefix, path)                                                             \
    FIELD(name)                                                                                    \
    {                                                                                              \
        if (path)                                                                                  \
            buf_printf(out, prefix "%s", path);                                                    \
    }
#define OPTIONAL_FIELD(name, number)                                                               \
    TEXT_FIELD(name, (number) ? format_label("%" PRId64, number).text : "")

TEXT_FIELD(number, row->match->first.number
                       ? format_label("%" PRId64, row->match->first.number).text
                       : "unassigned")
TEXT_FIELD(submitted, VIEW->submitted_ms ? ge_format_date(VIEW->submitted_ms).text : "")
TEXT_FIELD(owner, VIEW->user ?: "")
TEXT_FIELD(home, env_get(&row->environment, "SGE_O_HOME") ?: "")
TEXT_FIELD(path, env_get(&row->environment, "SGE_O_PATH") ?: "")
TEXT_FIELD(login_shell, env_get(&row->environment, "SGE_O_SHELL") ?: "")
TEXT_FIELD(workdir, TERMS->submit_folder ?: VIEW->folder ?: "")
TEXT_FIELD(host, TERMS->submit_host ?: "")
TEXT_FIELD(begin, TERMS->begin_ms ? ge_format_date(TERMS->begin_ms).text : "")
TEXT_FIELD(account, TERMS->account ?: "sge")
TEXT_FIELD(cwd, TERMS->cwd ?: VIEW->folder ?: "")
TEXT_FIELD(reserve, TERMS->reserve ? "y" : "")
TEXT_FIELD(merge, TERMS->merge ? "y" : "")
TEXT_FIELD(mail_events, TERMS->mail_events ?: "")
TEXT_FIELD(notify, TERMS->notify ? "TRUE" : "FALSE")
TEXT_FIELD(name, VIEW->name ?: "")
TEXT_FIELD(restart, TERMS->restart ?: "")
TEXT_FIELD(script, TERMS->script ?: VIEW->script_path ?: "")
TEXT_FIELD(project, TERMS->project ?: "")
TEXT_FIELD(tasks, TERMS->tasks ?: "")
OPTIONAL_FIELD(priority, -row->match->first.request.nice)
OPTIONAL_FIELD(concurrency, row->match->first.request.array_limit)
PATH_FIELD(input, "NONE:NONE:", TERMS->input)
PATH_FIELD(output, "NONE:NONE:", TERMS->output)
PATH_FIELD(error, "NONE:NONE:", TERMS->error)
PATH_FIELD(shell, "NONE:", TERMS->shell)
LIST_FIELD(hard, &TERMS->hard)
LIST_FIELD(soft, &TERMS->soft)
LIST_FIELD(hard_queues, &TERMS->hard_queues)
LIST_FIELD(soft_queues, &TERMS->soft_queues)
LIST_FIELD(after, &TERMS->after)
LIST_FIELD(after_tasks, &TERMS->after_tasks)
LIST_FIELD(context, &TERMS->context)

FIELD(uid)
{
    const struct passwd *account = getpwnam(VIEW->user ?: "");
    if (account)
        buf_put_int(out, account->pw_uid);
}

FIELD(mail_to)
{
    ge_put_list(out, &TERMS->mail_to);
    if (!TERMS->mail_to.count && TERMS->submit_host && VIEW->user)
        buf_printf(out, "%s@%s", VIEW->user, TERMS->submit_host);
}

FIELD(environment)
{
    VEC_EACH(entry, &row->environment)
        if (!str_after(*entry, "SGE_O_"))
            buf_printf(out, "%s%s", out->length ? "," : "", *entry);
}

FIELD(arguments)
{
    size_t skipped = MIN(TERMS->binary, VIEW->command.count);
    for (size_t i = skipped; i < VIEW->command.count; i++)
        buf_printf(out, "%s%s", i > skipped ? "," : "", VIEW->command.items[i]);
}

FIELD(parallel)
{
    if (TERMS->pe)
        buf_printf(out, "%s range: %s", TERMS->pe, TERMS->slots);
}

FIELD(predecessors)
{
    const struct ge_match *match = row->match;
    ge_put_predecessors(out, match->parts.count > 1 ? &match->last : &match->first);
}

/* The width is that of the label. */
static const struct field fields[] = {
    { "job_number", .put = put_number },
    { "submission_time", .put = put_submitted },
    { "owner", .put = put_owner },
    { "uid", .put = put_uid },
    { "sge_o_home", .put = put_home },
    { "sge_o_path", .put = put_path },
    { "sge_o_shell", .put = put_login_shell },
    { "sge_o_workdir", .put = put_workdir },
    { "sge_o_host", .put = put_host },
    { "execution_time", .put = put_begin },
    { "account", .put = put_account },
    { "cwd", .put = put_cwd },
    { "stderr_path_list", .put = put_error },
    { "reserve", .put = put_reserve },
    { "merge", .put = put_merge },
    { "hard resource_list", .put = put_hard },
    { "soft resource_list", .put = put_soft },
    { "mail_options", .put = put_mail_events },
    { "mail_list", .put = put_mail_to },
    { "notify", .put = put_notify },
    { "job_name", .put = put_name },
    { "stdout_path_list", .put = put_output },
    { "stdin_path_list", .put = put_input },
    { "priority", .put = put_priority },
    { "hard_queue_list", .put = put_hard_queues },
    { "soft_queue_list", .put = put_soft_queues },
    { "restart", .put = put_restart },
    { "shell_list", .put = put_shell },
    { "env_list", .put = put_environment },
    { "job_args", .put = put_arguments },
    { "script_file", .put = put_script },
    { "parallel environment", .put = put_parallel, .width = 22 },
    { "jid_predecessor_list (req)", .put = put_after },
    { "ja_ad_predecessor_list (req)", .put = put_after_tasks },
    { "jid_predecessor_list", .put = put_predecessors },
    { "project", .put = put_project },
    { "job-array tasks", .put = put_tasks },
    { "maximum concurrency", .put = put_concurrency },
    { "context", .put = put_context },
    { 0 },
};

static void print_fields(const struct details *job)
{
    for (const struct field *field = fields; field->name; field++) {
        AUTO(buf) struct buf value = { 0 };
        field_put(&value, field, job);
        if (value.length)
            cli_say("%-*s %s", field->width ?: 27, format_label("%s:", field->name).text,
                    value.data);
    }
}

void details_print_draft(const struct terms *terms, const struct draft *draft)
{
    struct ge_job job = { .view = { .name = terms->name, .command = draft->program.command },
                          .request = draft->request,
                          .terms = *terms };
    print_fields(
        &(struct details){ &(struct ge_match){ .first = job }, draft->payload.environment });
}

static void print_use(const struct details *job)
{
    size_t asked = 0;
    VEC_EACH(part, &job->match->parts) {
        struct task_use use;
        AUTO(buf) struct buf text = { 0 };
        if (part->pending || ++asked > MOST_TASKS_WITH_USE ||
            !task_use_fetch(job->cell, part, &use))
            continue;
        task_use_put(&text, &use);
        cli_say("usage %9" PRId64 ":            %s", part->index == NONE ? 1 : part->index,
                text.data);
    }
}

static void print_job(struct ge_cell *cell, const struct details *job)
{
    ge_print_rule('=', 62);
    print_fields(job);
    print_use(job);
    const struct ge_part *waiting = NULL; /* the first part that is free to start */
    VEC_EACH(part, &job->match->parts) {
        if (part->in_error)
            cli_say("error reason %10" PRId64 ":      %s", part->index == NONE ? 1 : part->index,
                    part->error ?: "only its owner may see why");
        else if (part->pending && !part->held && !waiting)
            waiting = part;
    }
    /* Working it out takes the controller a process, which a held job is not worth. If there is no
     * answer, the line is left out. */
    AUTO(free) char *path = waiting ? api_path("jobs", waiting->ref, "why") : NULL;
    AUTO(json) json_t *why = NULL;
    if (path && api_get(&cell->api, path, &why, &(struct error){ 0 }) == 0 &&
        json_has(why, "blocker"))
        cli_say("%-27s %s", "scheduling info:", why_blocker(why).text);
}

/* A prolog that does not run as the job's owner has no standing with the controller on most nodes,
 * so the node leaves it what it needs. */
static bool print_summary(const char *list)
{
    const char *spool = getenv("SGE_JOB_SPOOL_DIR");
    AUTO(free) char *path = spool ? path_join(spool, GE_SUMMARY_FILE) : NULL;
    AUTO(buf) struct buf text = { 0 };
    if (!path || !str_equal(list, getenv("JOB_ID")) ||
        file_read(path, MIB, &text, &(struct error){ 0 }) < 0)
        return false;
    ge_print_rule('=', 62);
    return fputs(buf_text(&text), stdout) >= 0;
}

struct details_output {
    bool as_xml;
    struct xml xml;
    size_t count;
};

static void details_output_cleanup(struct details_output *output)
{
    xml_cleanup(&output->xml);
}

static int print_match(struct ge_cell *cell, const struct ge_match *match, void *context,
                       struct error *err)
{
    struct details_output *output = context;
    struct details job = { match, .cell = cell };
    /* Only its owner may see them, and others get the rest. */
    ge_job_fetch_variables(cell, &match->first, true, &job.environment, &(struct error){ 0 });
    if (output->as_xml && !output->count) {
        xml_open(&output->xml, "detailed_job_info", NULL);
        xml_open(&output->xml, "djob_info", NULL);
    }
    if (output->as_xml) {
        details_put_xml(&output->xml, &job);
        xml_flush(&output->xml);
    } else {
        print_job(cell, &job);
    }
    output->count++;
    strv_cleanup(&job.environment);
    return 0;
}

struct named_job {
    int64_t number;
    const char *word; /* NULL for all of its tasks */
};

typedef VEC(struct named_job) named_job_list;

static int add_number(struct ge_cell *cell, const struct ge_match *match, void *jobs,
                      struct error *err)
{
    VEC_PUSH((named_job_list *)jobs, (struct named_job){ match->first.number });
    return 0;
}

static int by_number(const void *a, const void *b)
{
    return COMPARE(((const struct named_job *)a)->number, ((const struct named_job *)b)->number);
}

/* Each job once, in the order of their numbers. */
static int print_all(struct ge_cell *cell, const struct strv *words, struct details_output *output,
                     struct error *err)
{
    if (words->count == 1)
        return ge_jobs_find(cell, words->items[0], NULL, "*", print_match, output, err);
    AUTO(vec) named_job_list jobs = { 0 };
    VEC_EACH(word, words) {
        int64_t number;
        if (ge_word_is_number(*word, &number))
            VEC_PUSH(&jobs, (struct named_job){ number, *word });
        else
            TRY(ge_jobs_find(cell, *word, NULL, "*", add_number, &jobs, err));
    }
    VEC_SORT(&jobs, by_number);
    VEC_EACH(job, &jobs) {
        if (job + 1 < jobs.items + jobs.count && job[1].number == job->number) {
            job[1].word = NULL;
            continue;
        }
        struct label number = format_label("%" PRId64, job->number);
        TRY(ge_jobs_find(cell, job->word ?: number.text, NULL, "*", print_match, output, err));
    }
    return 0;
}

int details_print(struct ge_cell *cell, const char *list, bool as_xml, struct error *err)
{
    AUTO(strv) struct strv words = { 0 };
    AUTO(details_output) struct details_output output = { as_xml };
    strv_split(&words, list, ", ");
    if (!words.count) {
        cli_say("%-27s (qstat -j JOB says why a job waits)", "scheduling info:");
        return 0;
    }
    int rc = print_all(cell, &words, &output, err);
    if (rc < 0)
        return !as_xml && print_summary(list) ? 0 : rc;
    if (!as_xml && !output.count) {
        AUTO(buf) struct buf named = { 0 };
        text_put_visible(&named, list);
        fprintf(stderr, "Following jobs do not exist: \n%s\n", named.data);
        return 1;
    }
    if (!as_xml)
        return 0;
    if (!output.count) {
        xml_open(&output.xml, "unknown_jobs", NULL);
        VEC_EACH(word, &words)
            xml_put(&output.xml, "ST_name", NULL, *word);
    }
    xml_print(&output.xml);
    return 0;
}
