#include <unistd.h>

#include "base/file.h"
#include "base/system.h"
#include "cli/attached.h"
#include "cli/steps.h"
#include "cli/tether.h"
#include "dialect/gridengine/commands.h"
#include "dialect/gridengine/request.h"

static const struct cli_option options[] = {
    { "-pty", 0, "y|n", "Give it a terminal; by default, only a shell gets one", GE_FLAG(pty) },
    { "-inherit", 0, NULL, "Run it on HOST, the first word, as part of the job that this is in" },
    { "-noshell", 0, NULL, "The same as -shell n" },
    { "-nostdin", 0, NULL, "Give it no input" },
    { "-verbose", CLI_ACCEPT("a job that has to wait says why") },
    { "-sync", 0, "y|n", CLI_ACCEPT("qrsh always waits") },
    { "-terse", CLI_ACCEPT("qrsh announces nothing") },
    { 0 },
};

/* This is how MPI launchers start their daemons on a parallel job's other hosts. */
static int inherit(const struct cli_args *args, struct error *err)
{
    const char *job = getenv("BERTH_JOB_ID");
    if (!job || args->words.count < 2)
        return fail(err, -EINVAL,
                    "-inherit works only inside a job, and needs a host and a command");
    AUTO(draft) struct draft draft = { 0 };
    AUTO(step_request) struct step_request request = { 0 };
    AUTO(step) struct step step = { 0 };
    AUTO(api) struct api api = API_CLOSED;
    step_request_cleanup(&request);
    request.required_nodes = xstrdup(args->words.items[0]);
    request.nodes = request.processes = 1;
    request.overlap = request.all_cpus = true;
    TRY(draft_init(&draft, err));
    struct strv words = { args->words.items + 1, args->words.count - 1 };
    AUTO(buf) struct buf line = { 0 };
    strv_join(&line, &words, " ");
    char *by_shell[] = { "/bin/sh", "-c", line.data };
    if (!cli_flag(args, "-noshell"))
        words = (struct strv){ by_shell, COUNT_OF(by_shell) };
    strv_add_all(&draft.program.command, words.items, words.count);
    TRY(api_discover(&api, err));
    TRY(step_create(&api, job, &request, &draft, system_random_id().text, UNLIMITED, &step, err));
    AUTO(fd) int signals = signals_catch();
    struct console console = {
        { cli_flag(args, "-nostdin") ? -1 : STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO }, signals
    };
    TRY(console_follow(&console, &step, err));
    return console.status;
}

static int set_program(struct ge_request *request, struct draft *draft, const struct cli_args *args,
                       struct error *err)
{
    struct terms *terms = &request->terms;
    struct strv *command = &draft->program.command;
    terms->no_shell = terms->no_shell || cli_flag(args, "-noshell");
    terms->script = xstrdup(args->words.count ? args->words.items[0] : "QRLOGIN");
    if (!args->words.count) {
        terms->binary = true;
        terms->no_shell = false;
        strv_add(command, "exec \"$SHELL\" -l");
        return 0;
    }
    strv_add_all(command, args->words.items + !terms->binary, args->words.count - !terms->binary);
    return terms->binary ? 0 : draft_read_script(draft, terms->script, err);
}

static int run(const struct cli_args *args, struct error *err)
{
    if (cli_flag(args, "-inherit"))
        return inherit(args, err);
    AUTO(ge_cell) struct ge_cell cell = CELL_CLOSED;
    AUTO(ge_request) struct ge_request request = { &cell, args->command, .terms.binary = true,
                                                   .now = true, .pty = !args->words.count };
    AUTO(draft) struct draft draft = { 0 };
    TRY(cell_open(&cell, err));
    TRY(draft_init(&draft, err));
    TRY(ge_read_defaults(&request, err));
    TRY(ge_read_arguments(&request, args, err));
    if (request.terms.tasks || request.verify_only ||
        (request.check && strchr("pv", request.check)))
        return fail(err, -EINVAL, "-t, -verify, -w p and -w v are for qsub");
    if (cli_text(args, "-o") || cli_text(args, "-e") || cli_text(args, "-j"))
        cli_warn("-o, -e and -j are ignored: the job's streams are those of qrsh");
    TRY(set_program(&request, &draft, args, err));
    if (request.pty && getenv("TERM"))
        env_set(&request.variables, "TERM", "%s", getenv("TERM"));
    if (request.pty || cli_flag(args, "-nostdin"))
        str_set(&request.terms.input, request.pty ? NULL : "/dev/null");
    draft.program.attach = true;
    draft.program.pty = request.pty;
    TRY(ge_request_finish(&request, &draft, err));
    return attached_run(&draft, request.now, err);
}

const struct command qrsh_command = {
    .name = "qrsh",
    .summary = "Run a command or a shell as a job, with this command's streams",
    .usage = "[COMMAND...]",
    .details = "It gives up if the job cannot start at once, unless it has -now n.",
    .examples = "qrsh -l gpu=1\nqrsh -cwd -now n -pe smp 8 make -j8",
    .options = { ge_job_options, ge_start_options, options, ge_unmet_options },
    .max_words = CLI_ANY,
    .options_end_at_word = true,
    GE_COMMAND,
    .run = run,
};
