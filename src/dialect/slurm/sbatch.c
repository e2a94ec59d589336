#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/jobs.h"
#include "dialect/slurm/commands.h"
#include "dialect/slurm/request.h"
#include "dialect/slurm/values.h"

static int read_script(struct draft *draft, const struct cli_args *args, struct error *err)
{
    if (cli_text(args, "wrap"))
        return args->words.count ? fail(err, -EINVAL, "give either a script or --wrap, not both")
                                 : 0;
    if (!args->words.count && isatty(STDIN_FILENO))
        cli_note("reading the script from the terminal; end it with Ctrl-D");
    TRY(draft_read_script(draft, args->words.count ? args->words.items[0] : "-", err));
    if (!str_after(draft->payload.script, "#!")) {
        error_set(err, "the script does not start with #!");
        return fail_hint(err, -EINVAL,
                         "make its first line name the interpreter, as in #!/bin/bash");
    }
    if (args->words.count)
        strv_add_all(&draft->program.command, args->words.items + 1, args->words.count - 1);
    return 0;
}

/* An amount of memory on the command line replaces one of another kind from the script. */
static void yield_memory(struct slurm_request *request, const struct cli_args *args)
{
    struct request *asked = &request->draft.request;
    if (!cli_text(args, "mem") && !cli_text(args, "mem-per-cpu") && !cli_text(args, "mem-per-gpu"))
        return;
    asked->memory_bytes = asked->memory_per_cpu_bytes = request->memory_per_gpu_bytes = 0;
    asked->all_memory = false;
}

static int build(struct slurm_request *request, const struct cli_args *args, struct error *err)
{
    struct draft *draft = &request->draft;
    TRY(draft_init(draft, err));
    TRY(read_script(draft, args, err));
    TRY(slurm_request_read_script(request, err));
    if (draft->payload.script && draft_read_directives(draft, "#BERTH", NULL, NULL, err) > 0)
        cli_warn("the script's #BERTH lines are read only by `berth submit`");
    yield_memory(request, args);
    TRY(cli_apply(args, request, err));
    if (request->wrap && draft->payload.script)
        return fail(err, -EINVAL, "--wrap belongs on the command line");
    if (request->wrap)
        draft->payload.script = xasprintf("#!/bin/sh\n%s\n", request->wrap);
    if (!draft->request.name && !draft->program.script_path)
        draft->request.name = xstrdup(request->wrap ? "wrap" : "sbatch");
    return slurm_request_finish(request, err);
}

static int test_only(struct draft *draft, struct api *api, struct error *err)
{
    AUTO(json) json_t *why = NULL;
    TRY(draft_dry_run(draft, api, &why, err));
    if (json_has(why, "expected_start_ms"))
        cli_note("Job to start at %s on nodes %s",
                 slurm_format_moment(json_get_int(why, "expected_start_ms")).text,
                 json_get_string(why, "nodes") ?: "");
    else
        cli_note("Job would wait. %s", json_get_string(why, "blocker") ?: "");
    return 0;
}

static int run(const struct cli_args *args, struct error *err)
{
    AUTO(slurm_request) struct slurm_request request = { 0 };
    AUTO(api) struct api api = API_CLOSED;
    TRY(build(&request, args, err));
    TRY(api_discover(&api, err));
    if (request.test_only)
        return test_only(&request.draft, &api, err);
    int64_t id;
    TRY(draft_submit(&request.draft, &api, &id, err));
    if (!request.quiet)
        printf("%s%" PRId64 "\n", request.parsable ? "" : "Submitted batch job ", id);
    if (!request.wait)
        return 0;
    fflush(stdout);
    AUTO(job_view) struct job_view job = { 0 };
    TRY(job_fetch(&api, format_label("%" PRId64, id).text, "ended", &job, NULL, err));
    return job.signal == NONE ? job_exit_status(&job) : 1;
}

const struct command sbatch_command = {
    .name = "sbatch",
    .summary = "Submit a Slurm batch script to berth",
    .usage = "[SCRIPT [ARGUMENT...]]",
    .details = "Options may also stand on #SBATCH lines at the top of the script.",
    .examples = "sbatch train.sh\n"
                "sbatch --gres=gpu:1 --time=2:00:00 --wrap 'python train.py'",
    .options = { slurm_job_options },
    .max_words = CLI_ANY,
    .options_end_at_word = true,
    .abbreviations = true,
    .run = run,
};
