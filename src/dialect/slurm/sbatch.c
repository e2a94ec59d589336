#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/jobs.h"
#include "dialect/slurm/allocate.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/commands.h"
#include "dialect/slurm/request.h"
#include "dialect/slurm/submitter.h"
#include "dialect/slurm/tasks/containers.h"

static CLI_SETTER(set_array)
{
    AUTO(buf) struct buf bare = { 0 };
    for (; *value; value++) {
        bool is_spare_comma = *value == ',' && (!bare.length || strchr(",%]", value[1]));
        if (!strchr("[] ", *value) && !str_equal(value, "%") && !is_spare_comma)
            buf_putc(&bare, *value);
    }
    ranges_cleanup(&((struct draft *)target)->array);
    return bare.length ? draft_set_array(target, bare.data, err) : 0;
}

static CLI_SETTER(set_requeue)
{
    struct slurm_request *request = target;
    bool is_on = true;
    if (!str_equal_nocase(value, "expedite"))
        TRY(parse_flag(value, &is_on, err));
    request->draft.request.rerun_if_lost = is_on == str_equal(option->name, "requeue");
    json_object_del(request->typed, "no-requeue");
    if (request->draft.request.rerun_if_lost)
        return 0;
    return slurm_keep(cli_option_named(&sbatch_command, "no-requeue"), target, "yes", err);
}

static CLI_SETTER(set_yes_or_no)
{
    TRY(parse_flag(value, &(bool){ 0 }, err));
    return slurm_note(option, target, value, err);
}

static const struct cli_option options[] = {
    { "array", 'a', "INDICES", "Run it once for each index, as in 1-100:2%8", set_array },
    { "export-file", 0, "FILE", "Variables to pass on, as NAME=VALUE, each ended by a NUL",
      slurm_note },
    { "get-user-env", 0, "[MODE]", "Add the variables that your login shell sets on the node",
      slurm_note },
    { "ignore-pbs", 0, NULL, "Do not read #PBS or #BSUB lines", slurm_note },
    { "kill-on-invalid-dep", 0, "yes|no", "Cancel it if its dependency can no longer be met",
      set_yes_or_no },
    { "no-requeue", 0, NULL, "Never run it again", set_requeue },
    { "parsable", 0, NULL, "Print only the job's id", slurm_note },
    { "requeue", 0, "[expedite]", "Run it again if its node fails, in its old place in the queue",
      set_requeue },
    { "wait", 'W', NULL, "Return when it ends, with its exit status", slurm_note },
    { "wrap", 0, "COMMAND", "Run a shell command line in place of a script" },
    { "batch", 0, "FEATURES", SLURM_IGNORE("the script runs on the first of its nodes") },
    { "resv-ports", 0, "[N]", SLURM_IGNORE("berth reserves no ports") },
    SLURM_WAIT_ALL_NODES_OPTION,
    { 0 },
};

/* Slurm also looks in the folder of --chdir, and for a bare name, along PATH. */
static char *find_script(const char *name, const char *folder)
{
    AUTO(strv) struct strv folders = { 0 };
    if (str_equal(name, "-") || file_exists(name))
        return xstrdup(name);
    if (folder)
        strv_add(&folders, folder);
    if (!strchr(name, '/'))
        strv_split(&folders, getenv("PATH") ?: "", ":");
    VEC_EACH(each, &folders) {
        AUTO(free) char *path = path_join(*each, name);
        if (file_exists(path))
            return TAKE(path);
    }
    return xstrdup(name);
}

static int read_script(struct draft *draft, const struct cli_args *args, struct error *err)
{
    if (cli_text(args, "wrap") && args->words.count)
        return fail(err, -EINVAL, "give either a script or --wrap, not both");
    if (cli_text(args, "wrap"))
        return 0;
    if (!args->words.count && isatty(STDIN_FILENO))
        cli_note("reading the script from the terminal; end it with Ctrl-D");
    AUTO(free) char *path =
        find_script(args->words.count ? args->words.items[0] : "-", cli_text(args, "chdir"));
    TRY(draft_read_script(draft, path, err));
    if (!str_after(draft->payload.script, "#!")) {
        error_set(err, "the script does not start with #!");
        return fail_hint(err, -EINVAL,
                         "make its first line name the interpreter, as in #!/bin/bash");
    }
    if (args->words.count)
        strv_add_all(&draft->program.command, args->words.items + 1, args->words.count - 1);
    return 0;
}

static int build(struct slurm_request *request, const struct cli_args *args, struct error *err)
{
    struct draft *draft = &request->draft;
    TRY(draft_init(draft, err));
    TRY(read_script(draft, args, err));
    if (cli_flag(args, "ignore-pbs"))
        TRY(slurm_note(cli_option_named(args->command, "ignore-pbs"), request, "yes", err));
    TRY(slurm_request_read_script(request, err));
    if (draft->payload.script && draft_read_directives(draft, "#BERTH", NULL, NULL, err) > 0)
        slurm_warn(request, "the script's #BERTH lines are read only by `berth submit`");
    TRY(slurm_read_arguments(request, args, err));
    const char *wrap = cli_text(args, "wrap");
    if (wrap)
        draft->payload.script = xasprintf("#!/bin/sh\n%s\n", wrap);
    if (!draft->request.name && !draft->program.script_path)
        draft->request.name = xstrdup(wrap ? "wrap" : "sbatch");
    return slurm_request_finish_batch(request, err);
}

static int run(const struct cli_args *args, struct error *err)
{
    AUTO(slurm_request) struct slurm_request request = slurm_request_from_here();
    AUTO(api) struct api api = API_CLOSED;
    AUTO(free) char *cluster = NULL;
    int rc = build(&request, args, err);
    slurm_print_warnings(&request);
    TRY(rc);
    TRY(slurm_connect(&api, slurm_setting(&request, "clusters"), &cluster, err));
    if (slurm_flag(&request, "test-only"))
        return slurm_test_only(&request.draft, &api, err);
    int64_t id;
    TRY(draft_submit(&request.draft, &api, &id, err));
    if (slurm_flag(&request, "parsable"))
        printf("%" PRId64 "%s%s\n", id, cluster ? ";" : "", cluster ?: "");
    else if (!slurm_flag(&request, "quiet"))
        printf("Submitted batch job %" PRId64 "%s%s\n", id, cluster ? " on cluster " : "",
               cluster ?: "");
    if (!slurm_flag(&request, "wait"))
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
    .options = { slurm_job_options, slurm_launch_options, options, slurm_container_options,
                 slurm_unmet_options },
    .max_words = CLI_ANY,
    .options_end_at_word = true,
    SLURM_COMMAND,
    .makes_changes = true,
    .run = run,
};
