/* berth step. */
#include <unistd.h>

#include "base/file.h"
#include "base/system.h"
#include "cli/sleep.h"
#include "cli/steps.h"
#include "cli/tether.h"
#include "client/commands.h"

static int set_member(const struct cli_option *option, void *request, const char *value,
                      struct error *err)
{
    return record_set(record_member(&step_request_type, option->data), request, value, err);
}

static CLI_SETTER(set_bind)
{
    const struct member *member = record_member(&step_request_type, "bind");
    for (const char *const *known = member->values; *known; known++)
        if (str_equal(*known, value))
            return record_set(member, target, value, err);
    return fail(err, -EINVAL, "'%.80s' is not threads, cores, sockets, numa, auto or none", value);
}

static const struct cli_option options[] = {
    { "job", 0, "JOB", "The job to run it in; this one if not given" },
    { "nodes", 0, "N", "On this many of its nodes", set_member, "nodes" },
    { "on", 0, "NODES", "On these nodes", set_member, "required_nodes" },
    { "processes", 0, "N", "Processes in all; one on each node if not given", set_member,
      "processes" },
    { "cpus", 0, "N", "CPUs for each process", set_member, "cpus_per_process" },
    { "gpus", 0, "N", "GPUs for each process; if not given, they share all of their node's",
      set_member, "gpus_per_process" },
    { "overlap", 0, NULL, "Wait for no other step, and keep none waiting", set_member, "overlap" },
    { "bind", 0, "UNIT", "Bind each process to its own threads, cores, sockets or numa nodes",
      set_bind },
    { "pmix", 0, NULL, "Serve PMIx, for a script that starts an Open MPI program" },
    { "time", 0, "DURATION", "Stop it after this long", set_member, "time_limit_s" },
    { "label", 0, NULL, "Start each line of output with its process's rank" },
    { 0 },
};

static int run(const struct cli_args *args, struct error *err)
{
    const char *job = cli_text(args, "job") ?: getenv("BERTH_JOB_ID");
    if (!job)
        return fail(err, -EINVAL, "outside a job, it needs --job");
    AUTO(draft) struct draft draft = { 0 };
    AUTO(step_request) struct step_request request = { 0 };
    AUTO(step) struct step step = { 0 };
    AUTO(api) struct api api = API_CLOSED;
    step_request_cleanup(&request);
    TRY(draft_init(&draft, err));
    TRY(cli_apply(args, &request, err));
    request.pmi = request.processes != 1;
    request.split_gpus = request.gpus_per_process;
    strv_add_all(&draft.program.command, args->words.items, args->words.count);
    if (cli_flag(args, "pmix"))
        request.pmix = xstrdup(PMIX_WHEN_REQUIRED);
    else if (request.pmi && !cli_text(args, "pmix"))
        request.pmix = xstrdup(step_default_pmix(&draft.program));
    TRY(api_discover(&api, err));
    step_await_controller(&api);
    if (!str_equal(job, getenv("BERTH_JOB_ID")))
        TRY(job_wake_own(&api, job, err));
    TRY(step_create(&api, job, &request, &draft, system_random_id().text, UNLIMITED, &step, err));
    AUTO(fd) int signals = signals_catch();
    struct console console = { { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO },
                               signals,
                               .label = cli_flag(args, "label"),
                               .api = &api };
    TRY(console_follow(&console, &step, err));
    if (console.timed_out)
        cli_note("it reached its time limit");
    return console.status;
}

const struct command step_command = {
    .name = "step",
    .summary = "Run a command as many processes, on the nodes of a running job",
    .usage = "[--] COMMAND...",
    .details = "It waits until the job's other steps leave room. Each process gets this command's "
               "input, and finds its "
               "rank in BERTH_RANK. The exit status is the highest of theirs.",
    .examples =
        "berth step --label -- hostname\nberth step --processes 8 --gpus 1 -- python train.py",
    .options = { options },
    .min_words = 1,
    .max_words = CLI_ANY,
    .options_end_at_word = true,
    .run = run,
};
