#include "dialect/htcondor/description.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/configuration.h"
#include "dialect/htcondor/commands.h"
#include "dialect/htcondor/job_list.h"
#include "dialect/htcondor/keys.h"
#include "dialect/htcondor/values.h"
#include "model/machine.h"

static void on_assigned(struct source *source, const char *name, const char *value,
                        const char *place)
{
    VEC_PUSH(&((struct description *)source)->statements,
             (struct statement){ xstrdup(name), xstrdup(value), xstrdup(place) });
}

static int on_statement(struct source *source, const char *line, struct lines *lines,
                        struct error *err)
{
    struct description *self = (struct description *)source;
    const char *rest = line_after_word(line, "queue");
    if (!rest || self->appending)
        return 0;
    self->appending = self->queues = true;
    VEC_EACH(text, &self->appended)
        TRY(source_read_text(source, "-append", *text, err));
    self->appending = false;
    VEC_PUSH(&self->statements, (struct statement){ 0 });
    struct batch *batch = &self->statements.items[self->statements.count - 1].batch;
    int rc = batch_parse(batch, &source->macros, rest, lines, err);
    if (rc < 0)
        return fail_wrap(err, rc, "queue");
    if ((self->jobs += batch_size(batch)) <= RANGES_MAX_COUNT)
        return 1;
    error_set(err, "one submission can queue at most %d jobs", RANGES_MAX_COUNT);
    return fail_hint(err, -E2BIG, "submit them in parts");
}

static void predefine(struct description *description, const char *name, const char *value)
{
    on_assigned(&description->source, name, value, NULL);
    /* This fails only for a path that holds "$(SUBMIT_FILE:", and leaves that macro empty. */
    macros_set(&description->source.macros, name, value, NULL, &(struct error){ 0 });
}

static void predefine_system(struct description *description)
{
    static const char *const names[] = { "OpSysAndVer", "OpSysMajorVer", "OpSysVer" };
    struct hardware here = { 0 };
    AUTO(strv) struct strv attributes = { 0 };
    machine_read_release(&here.machine);
    machine_list_system(&here.machine, &attributes);
    record_clear(&hardware_type, &here);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO(free) char *value = condor_unquote(attributes_get(&attributes, names[i]) ?: "");
        predefine(description, names[i], value);
    }
}

void description_init(struct description *description, const char *path)
{
    *description = (struct description){ { .assigned = on_assigned, .statement = on_statement } };
    struct utsname here;
    uname(&here);
    int64_t now_ms = clock_wall_ms();
    AUTO(free) char *whole = realpath(path, NULL);
    const struct label times[] = { format_label("%" PRId64, now_ms / 1000),
                                   format_time(now_ms, "%Y"), format_time(now_ms, "%m"),
                                   format_time(now_ms, "%d") };
    const char *const known[][2] = {
        { "ARCH", condor_arch(here.machine) },
        { "OPSYS", "LINUX" },
        { "IsLinux", "true" },
        { "IsWindows", "false" },
        { "SUBMIT_FILE", whole ?: "" },
        { "SUBMIT_TIME", times[0].text },
        { "YEAR", times[1].text },
        { "MONTH", times[2].text },
        { "DAY", times[3].text },
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        predefine(description, known[i][0], known[i][1]);
    predefine_system(description);
}

void description_cleanup(struct description *description)
{
    VEC_EACH(statement, &description->statements) {
        free(statement->name);
        free(statement->value);
        free(statement->place);
        batch_cleanup(&statement->batch);
    }
    free(description->statements.items);
    macros_cleanup(&description->source.macros);
    strv_cleanup(&description->appended);
}

int description_check_queues(const struct description *description, struct error *err)
{
    if (description->queues)
        return 0;
    error_set(err, "the description has no queue statement");
    return fail_hint(err, -EINVAL, "end it with a line that says: queue");
}

struct playback {
    const struct description *description;
    const struct cli_args *options;
    struct draft *draft;
    struct macros macros;
    char *here, *user, *inherited;
    struct strv warned;
    int64_t process;
    struct api *api;
    struct config *config; /* NULL until it is needed */
    struct job_list *list; /* NULL if each job is to be a record of its own */
};

static void playback_cleanup(struct playback *self)
{
    macros_cleanup(&self->macros);
    job_list_free(self->list);
    config_free(self->config);
    free(self->here);
    free(self->user);
    free(self->inherited);
    strv_cleanup(&self->warned);
}

static void proposal_cleanup(struct proposal *job)
{
    draft_cleanup(&job->draft);
    job_view_cleanup(&job->view);
    strv_cleanup(&job->given);
    free(job->inherited);
}

static bool is_inherited(const char *entry, const struct strv *patterns)
{
    AUTO(free) char *name = xstrndup(entry, strcspn(entry, "="));
    bool wanted = false, only_exceptions = patterns->count;
    VEC_EACH(pattern, patterns) {
        bool excepts = **pattern == '!',
             matches = fnmatch(*pattern + excepts, name, FNM_CASEFOLD) == 0;
        if (excepts && matches)
            return false;
        wanted = wanted || matches;
        only_exceptions = only_exceptions && excepts;
    }
    return wanted || only_exceptions;
}

static void keep_inherited(struct strv *environment, const char *getenv)
{
    AUTO(strv) struct strv patterns = { 0 };
    bool all;
    if (condor_parse_flag(getenv ?: "", &all, &(struct error){ 0 }) < 0)
        strv_split(&patterns, getenv, ", \t");
    for (size_t i = environment->count; !all && i-- > 0;)
        if (!is_inherited(environment->items[i], &patterns))
            strv_remove(environment, i);
}

/* The first job is the submission, of which the others are variations. */
static int add_job(struct playback *self, const struct proposal *job, struct error *err)
{
    struct draft *draft = self->draft;
    if (self->process == 0) {
        record_copy(&request_type, &draft->request, &job->draft.request);
        record_copy(&program_type, &draft->program, &job->draft.program);
        draft->hold = job->draft.hold;
        self->inherited = xstrdup(job->inherited);
        keep_inherited(&draft->payload.environment, job->inherited);
    }
    if (!str_equal(self->inherited, job->inherited))
        return fail(err, -EINVAL, "getenv must be the same for every job of a submission");
    if (self->list)
        return job_list_add(self->list, &job->draft, err);
    if (draft->array.count)
        draft_add_task(draft, &job->draft);
    return 0;
}

/* As in HTCondor, a limit that no admin has set holds no job back. */
static int drop_unset_limits(struct playback *self, struct proposal *job, struct error *err)
{
    AUTO(buf) struct buf text = { 0 };
    AUTO(strv) struct strv limits = { 0 };
    struct strv *asked = &job->draft.request.consumables;
    if (!attributes_get(&job->given, "ConcurrencyLimits") || !self->api)
        return 0;
    if (!self->config)
        TRY(config_fetch(self->api, &self->config, err));
    job_ad_put(&text, &job->ad, "ConcurrencyLimits");
    strv_split(&limits, buf_text(&text), ", ");
    for (size_t i = asked->count; i-- > 0;) {
        struct amount amount;
        /* One that is malformed stays, for the controller to refuse. */
        if (strv_contains(&limits, asked->items[i]) &&
            amount_parse(asked->items[i], &amount, &(struct error){ 0 }) == 0 &&
            !config_offers_consumable(self->config, amount.name))
            strv_remove(asked, i);
    }
    return 0;
}

static int play_job(struct playback *self, struct error *err)
{
    static const char *const ids[][2] = { { "Cluster", "Process" }, { "ClusterId", "ProcId" } };
    const struct program *common = &self->draft->program;
    int64_t cluster = self->draft->id;
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        macros_set_live(&self->macros, ids[i][0], format_label("%" PRId64, cluster).text);
        macros_set_live(&self->macros, ids[i][1], format_label("%" PRId64, self->process).text);
    }
    macros_set_live(&self->macros, "JobId",
                    format_label("%" PRId64 ".%" PRId64, cluster, self->process).text);

    AUTO(proposal) struct proposal job = { .here = self->here,
                                           .warned =
                                               self->description->is_quiet ? NULL : &self->warned };
    job.ad = (struct job_ad){ &job.view, &job.given, self->process };
    job_view_cleanup(&job.view);
    job.view.id = cluster;
    job.view.cpus = 1;
    job.view.submitted_ms = job.view.changed_ms = clock_wall_ms();
    job.view.user = xstrdup(self->user);
    job.view.state = xstrdup(job_state_name(JOB_PENDING));
    job.view.dialect = xstrdup(CONDOR_DIALECT);
    job.draft.program.umask = common->umask;
    job.draft.program.group = xstrdup(common->group);
    job.draft.program.submit_host = xstrdup(common->submit_host);
    ad_set_int(&job.given, "TotalSubmitProcs", self->description->jobs);
    TRY(proposal_read_keys(&job, &self->macros, err));
    TRY(proposal_finish(&job, err));
    TRY(drop_unset_limits(self, &job, err));
    if (self->options)
        TRY(cli_apply(self->options, &job.draft, err));
    return add_job(self, &job, err);
}

static void warn_of_unused(struct playback *self)
{
    enum { MOST_WARNINGS = 20 };
    int count = 0;
    /* A DAG gives each of its nodes macros that few of them use. */
    bool is_node = macros_find(&self->macros, DAG_NODE_MACRO);
    HASH_EACH(macro, self->macros.table) {
        if (is_node && macro->place &&
            (str_after(macro->place, COMMAND_LINE) || str_after(macro->place, "-append")))
            continue;
        const struct macro *first;
        HASH_FIND_STR(self->description->source.macros.table, macro->key, first);
        if (macro->used || !macro->place || (first && first->used) || ++count > MOST_WARNINGS)
            continue;
        struct suggestion meant = { .word = macro->key };
        for (const struct cli_option *key = submit_keys; key->name; key++)
            suggest(&meant, key->name);
        cli_warn("%s: %s is not a key that berth knows, and no macro uses it%s%s%s", macro->place,
                 macro->name, meant.best ? "; did you mean " : "", meant.best ?: "",
                 meant.best ? "?" : "");
    }
}

int description_draft(const struct description *description, const struct cli_args *options,
                      struct api *api, struct draft *draft, struct error *err)
{
    AUTO(playback) struct playback self = { description,
                                            options,
                                            draft,
                                            .here = xstrdup(draft->program.folder),
                                            .user = system_user_name(geteuid()),
                                            .api = api };
    if (description->jobs > 1)
        TRY(draft_set_array(draft, format_label("0-%" PRId64, description->jobs - 1).text, err));
    if (!draft->id)
        TRY(draft_book_id(draft, api, err));
    if (description->jobs > MAX_SEPARATE_TASKS)
        self.list = job_list_new();
    VEC_EACH(statement, &description->statements) {
        if (statement->name)
            TRY(macros_set(&self.macros, statement->name, statement->value, statement->place, err));
        for (int64_t i = 0; i < batch_size(&statement->batch); i++, self.process++) {
            self.macros.done_milli =
                1000 * self.process / MIN(description->jobs, MAX_SEPARATE_TASKS);
            batch_describe(&statement->batch, i, &self.macros);
            int rc = play_job(&self, err);
            if (rc < 0)
                return self.process ? fail_wrap(err, rc, "job %" PRId64, self.process) : rc;
        }
        macros_forget_live(&self.macros);
    }
    if (!description->is_quiet)
        warn_of_unused(&self);
    return self.list ? job_list_finish(self.list, draft, err) : 0;
}

/* A blank line counts too. To a shell, "a=1; b" is more than that. */
static bool is_assignment(const char *line)
{
    const char *name = line + (*line == '+'), *after = name + macro_name_length(name);
    if (isblank((unsigned char)*after))
        return after[strspn(after, " \t")] == '=';
    return !*line || (*after == '=' && !strpbrk(after, ";&|`"));
}

bool condor_is_description(const char *text)
{
    static const char *const keys[] = { "executable", "universe", "container_image",
                                        "docker_image" };
    AUTO(free) char *copy = xstrdup(text);
    AUTO(buf) struct buf line = { 0 };
    bool queues = false, runs = false, only_assigns = !str_after(text, "#!");
    for (struct lines lines = { "", copy }; lines_next(&lines, &line);) {
        const char *rest = line_after_word(buf_text(&line), "queue");
        queues = queues || (rest && (!*rest || isalnum((unsigned char)*rest) || *rest == '$'));
        only_assigns = only_assigns && (rest || is_assignment(buf_text(&line)));
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            runs = runs || *(line_after_word(buf_text(&line), keys[i]) ?: "") == '=';
    }
    /* It lacks one of the two, but as a shell script it would do nothing. */
    if (only_assigns && (queues || runs))
        return true;
    /* A shell script may write one in a here-document. */
    return queues && runs && !strstr(text, "<<") && !strstr(text, "\n#SBATCH") &&
           !strstr(text, "\n#BERTH");
}

int condor_redraft(struct draft *draft, const struct cli_args *options, struct api *api,
                   struct error *err)
{
    AUTO(free) char *text = TAKE(draft->payload.script), *path = TAKE(draft->program.script_path);
    AUTO(description) struct description description = { 0 };
    description_init(&description, path ?: "");
    VEC_EACH(word, &draft->program.command)
        TRY(source_read_text(&description.source, COMMAND_LINE, *word, err));
    TRY(source_read_text(&description.source, path ?: "stdin", text, err));
    TRY(description_check_queues(&description, err));
    if (!description.jobs)
        return fail(err, -EINVAL, "the description queues no job");
    return description_draft(&description, options, api, draft, err);
}
