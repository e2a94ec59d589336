#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/system.h"
#include "cli/jobs.h"
#include "dialect/gridengine/commands.h"
#include "dialect/gridengine/details.h"
#include "dialect/gridengine/request.h"

static CLI_SETTER(set_terminal)
{
    if (!str_equal_nocase(value, "n") && !str_equal_nocase(value, "no"))
        cli_warn("-pty is ignored: only qrsh gives a job a terminal");
    return 0;
}

static const struct cli_option options[] = {
    { "-sync", 0, "y|n", "Return when it ends, with its exit status", GE_FLAG(sync) },
    { "-terse", 0, NULL, "Print only its number", GE_FLAG(terse) },
    { "-pty", 0, "y|n", "With y, a warning: only qrsh gives a job a terminal", set_terminal },
    { "-u", 0, "USERS", CLI_ACCEPT("it is for qalter") },
    { 0 },
};

/* -b and -C say how to read the script, so they count before it does. */
static int look_ahead(struct ge_request *request, const struct cli_args *args, struct error *err)
{
    static const char *const early[] = { "-b", "-C" };
    for (size_t i = 0; i < COUNT_OF(early); i++) {
        const struct cli_option *option = cli_option_named(args->command, early[i]);
        const char *value = cli_text(args, early[i]);
        int rc = value ? option->set(option, request, value, err) : 0;
        if (rc < 0)
            return fail_wrap(err, rc, "%s", early[i]);
    }
    return 0;
}

static int build(struct ge_request *request, struct draft *draft, const struct cli_args *args,
                 struct error *err)
{
    const char *first = args->words.count ? args->words.items[0] : NULL;
    TRY(draft_init(draft, err));
    TRY(ge_read_defaults(request, err));
    TRY(look_ahead(request, args, err));
    bool binary = request->terms.binary;
    if (binary && !first)
        return fail(err, -EINVAL, "-b y needs a command");
    if (!first && isatty(STDIN_FILENO))
        cli_note("reading the script from the terminal; end it with Ctrl-D");
    if (!binary) {
        TRY(draft_read_script(draft, first ?: "-", err));
        TRY(ge_read_directives(request, draft, err));
        if (draft_read_directives(draft, "#BERTH", NULL, NULL, err) > 0)
            cli_warn("the script's #BERTH lines are read only by `berth submit`");
    }
    TRY(ge_read_arguments(request, args, err));
    request->terms.binary = binary;
    request->terms.script = xstrdup(first && !str_equal(first, "-") ? first : "STDIN");
    if (first)
        strv_add_all(&draft->program.command, args->words.items + !binary,
                     args->words.count - !binary);
    return ge_request_finish(request, draft, err);
}

int ge_take_script(struct draft *draft, const char *path, struct error *err)
{
    AUTO(ge_cell) struct ge_cell cell = CELL_CLOSED;
    AUTO(ge_request) struct ge_request request = { &cell, &qsub_command };
    TRY(cell_open(&cell, err));
    TRY(ge_read_defaults(&request, err));
    TRY(ge_read_directives(&request, draft, err));
    if (request.sync || request.now || request.verify_only)
        cli_warn("-sync, -now and -verify are ignored: they are for qsub itself");
    request.terms.binary = false;
    request.terms.script = xstrdup(str_equal(path, "-") ? "STDIN" : path);
    return ge_request_finish(&request, draft, err);
}

/* -w w, p and v. */
static int check(struct ge_request *request, struct draft *draft, struct error *err)
{
    AUTO(json) json_t *why = NULL;
    bool waits = draft->request.wait_if_impossible;
    draft->request.wait_if_impossible = false;
    int rc = draft_dry_run(draft, &request->cell->api, &why, err);
    draft->request.wait_if_impossible = waits;
    if (request->check != 'w' && (rc == 0 || rc == -ERANGE))
        puts(rc ? "verification: no suitable queues" : "verification: found suitable queue(s)");
    if (request->check != 'w' || rc != -ERANGE)
        return rc;
    cli_warn("it cannot run as things are: %s", err->message);
    return 0;
}

static void announce(const struct ge_request *request, int64_t id)
{
    const char *tasks = request->terms.tasks;
    AUTO(free) char *number = xasprintf("%" PRId64 "%s%s", id, tasks ? "." : "", tasks ?: "");
    if (request->terse)
        puts(number);
    else
        cli_say("Your job%s %s (\"%s\") has been submitted", tasks ? "-array" : "", number,
                request->terms.name);
    fflush(stdout);
}

/* A job in error would never end by itself. */
static int wait_for_end(struct ge_cell *cell, const char *id, struct error *err)
{
    for (int64_t pause_ms = 1000;; pause_ms = MIN(2 * pause_ms, 30000)) {
        AUTO(job_view) struct job_view whole = { 0 };
        cell->api.deadline_ms = clock_steady_ms() + pause_ms;
        int rc = job_fetch(&cell->api, id, "ended", &whole, NULL, err);
        cell->api.deadline_ms = UNLIMITED;
        if (rc != -ETIME)
            return rc;
        wire_close(&cell->api.wire);
        cell->api.patience_ms = UNLIMITED - 1;
        AUTO(ge_reader) struct ge_reader held =
            ge_reader_of(cell, GE_FILTERS("id", id, "where", "held"));
        while ((rc = ge_reader_next(&held, err)) > 0) {
            const struct ge_job *job = &held.job;
            if (!ge_job_is_in_error(job))
                continue;
            error_set(err, "job %s is in error: %s", id, job->view.message ?: "");
            return fail_hint(err, -ECHILD, "`qmod -cj %s` tries it again, and `qdel %s` removes it",
                             id, id);
        }
        TRY(rc);
    }
}

static int report_end(struct ge_cell *cell, const char *id, struct error *err)
{
    TRY(wait_for_end(cell, id, err));
    AUTO(ge_reader) struct ge_reader reader =
        ge_reader_of(cell, GE_FILTERS("id", id, "state", "all"));
    int status = 0, rc;
    while ((rc = ge_reader_next(&reader, err)) > 0) {
        const struct job_view *view = &reader.job.view;
        AUTO(buf) struct buf name = { 0 };
        buf_printf(&name, "%s%s", id, view->indices.count ? "." : "");
        ge_put_tasks(&name, &view->indices);
        if (view->signal != NONE)
            printf("Job %s exited because of signal %s\n", name.data,
                   signal_name(view->signal).text);
        else if (view->exit_code != NONE)
            printf("Job %s exited with exit code %" PRId64 ".\n", name.data, view->exit_code);
        else
            printf("Unable to run job %s\n", name.data);
        if (!status)
            status = view->signal == NONE ? job_exit_status(view) : 1;
    }
    TRY(rc);
    return status;
}

static int run(const struct cli_args *args, struct error *err)
{
    AUTO(ge_cell) struct ge_cell cell = CELL_CLOSED;
    AUTO(ge_request) struct ge_request request = { &cell, args->command };
    AUTO(draft) struct draft draft = { 0 };
    TRY(cell_open(&cell, err));
    TRY(build(&request, &draft, args, err));
    if (request.verify_only) {
        details_print_draft(&request.terms, &draft);
        return 0;
    }
    if (request.check && strchr("wpv", request.check))
        TRY(check(&request, &draft, err));
    if (request.check == 'p' || request.check == 'v')
        return 0;
    int64_t id;
    TRY(draft_submit(&draft, &cell.api, &id, err));
    struct label job = format_label("%" PRId64, id);
    if (request.now)
        TRY(job_start_or_cancel(&cell.api, job.text, err));
    announce(&request, id);
    return request.sync ? report_end(&cell, job.text, err) : 0;
}

const struct command qsub_command = {
    .name = "qsub",
    .summary = "Submit a Grid Engine job to berth",
    .usage = "[SCRIPT [ARGUMENT...]]",
    .details = "Options may also stand on #$ lines anywhere in the script, and in .sge_request "
               "here or in your home.",
    .examples = "qsub train.sh\nqsub -cwd -l gpu=1,h_rt=2:00:00 -b y python train.py",
    .options = { ge_job_options, ge_start_options, options, ge_unmet_options },
    .max_words = CLI_ANY,
    .options_end_at_word = true,
    GE_COMMAND,
    .makes_changes = true,
    .run = run,
};
