/* berth submit, and berth update. */
#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "cli/jobs.h"
#include "client/commands.h"
#include "client/each.h"
#include "client/recurring.h"
#include "client/script_advice.h"
#include "dialect/gridengine/request.h"
#include "dialect/htcondor/commands.h"
#include "dialect/slurm/request.h"
#include "dialect/slurm/submitter.h"

static CLI_SETTER(set_each)
{
    str_set(&((struct draft *)target)->items_path, value);
    return 0;
}

static const struct cli_option own_options[] = {
    { "each", 0, "FILE",
      "Run it for each line, with the line in place of {}; with no command, run each line",
      set_each },
    { "one-log", 0, NULL, "Keep the output of an array's tasks in one file, with each task's whole",
      draft_option, "one_log" },
    { "dry-run", .help = "Say when it would start and what would start it now, and queue nothing" },
    { "draft" },                  /* for POST /drafts */
    { "no-files" },               /* likewise, for an author who has no account here */
    { "script-path", 0, "PATH" }, /* likewise, what the script on standard input is called */
    CLI_JSON,
    { 0 },
};

static int refuse_other_dialects(const struct draft *draft, struct error *err)
{
    static const char *const markers[][2] = { { "#PBS", "PBS" }, { "#BSUB", "LSF" } };
    for (size_t i = 0; i < COUNT_OF(markers); i++) {
        if (draft_read_directives(draft, markers[i][0], NULL, NULL, err) <= 0)
            continue;
        error_set(err, "the script has %s lines for %s, which this version does not read",
                  markers[i][0], markers[i][1]);
        return fail_hint(err, -ENOTSUP, "add #BERTH lines that ask for the same");
    }
    return 0;
}

static void warn_of_late_options(const struct strv *arguments)
{
    VEC_EACH(word, arguments) {
        AUTO(free) char *name = xstrndup(*word, strcspn(*word, "="));
        if (str_after(name, "--") && cli_option_named(&submit_command, name + 2))
            return cli_warn("%s comes after the script, so it goes to the script and not to berth",
                            name);
    }
}

static int read_file(struct slurm_request *job, const struct cli_args *args, bool *is_slurm,
                     struct error *err)
{
    struct draft *draft = &job->draft;
    const char *path = args->words.items[0];
    int rc = draft_read_script(draft, path, err);
    if (rc < 0 && !err->hint[0])
        return fail_hint(err, rc, "to run a program and not a script, put -- before it");
    TRY(rc);
    if (cli_text(args, "script-path")) {
        path = cli_text(args, "script-path");
        str_set(&draft->program.script_path, path);
    }
    strv_add_all(&draft->program.command, args->words.items + 1, args->words.count - 1);
    if (condor_is_description(draft->payload.script))
        return 0;
    *is_slurm = draft_read_directives(draft, "#SBATCH", NULL, NULL, err) > 0;
    if (*is_slurm) {
        rc = slurm_request_read_script(job, err);
        slurm_print_warnings(job);
        TRY(rc);
    }
    bool is_gridengine = !*is_slurm && draft_read_directives(draft, "#$", NULL, NULL, err) > 0;
    if (is_gridengine)
        TRY(ge_take_script(draft, path, err));
    int own = draft_read_directives(draft, "#BERTH", &submit_command, draft, err);
    TRY(own);
    bool has_directives = own || *is_slurm || is_gridengine;
    if (!has_directives)
        TRY(refuse_other_dialects(draft, err));
    TRY(script_check_ending(draft, args, has_directives, err));
    /* A script that writes other scripts has many such lines, so only a form shows them. */
    if (cli_flag(args, "draft"))
        script_warn_of_unread(draft, *is_slurm ? "#SBATCH" : is_gridengine ? "#$" : NULL);
    warn_of_late_options(&draft->program.command);
    return 0;
}

static int run_submit(const struct cli_args *args, struct error *err)
{
    AUTO(slurm_request) struct slurm_request job = slurm_request_from_here();
    AUTO(api) struct api api = API_CLOSED;
    struct draft *draft = &job.draft;
    bool is_slurm = false;
    if (cli_flag(args, "no-files"))
        file_forbid_reading();
    TRY(draft_init(draft, err));
    if (args->dashes || !args->words.count)
        strv_add_all(&draft->program.command, args->words.items, args->words.count);
    else
        TRY(read_file(&job, args, &is_slurm, err));
    /* The command line overrides the script, and does not repeat it. */
    strv_cleanup(&draft->given);
    TRY(cli_apply(args, draft, err));
    if (draft->items_path && draft->payload.script && condor_is_description(draft->payload.script))
        return fail(err, -EINVAL,
                    "for a list, a submit description needs `queue from`, not --each");
    TRY(each_read_list(draft, err));
    if (!args->words.count && !draft->bundle_path && !draft->program.image && !draft->items)
        return fail(err, -EINVAL, "it needs a script, or -- and a command");
    if (is_slurm) {
        int rc = slurm_request_finish_batch(&job, err);
        slurm_print_warnings(&job);
        TRY(rc);
    }
    TRY(api_discover(&api, err));
    if (draft->payload.script && condor_is_description(draft->payload.script))
        TRY(condor_redraft(draft, args, &api, err));
    if (cli_flag(args, "draft"))
        return draft_print(draft, &api, err);
    if (cli_flag(args, "dry-run")) {
        AUTO(json) json_t *why = NULL;
        TRY(draft_dry_run(draft, &api, &why, err));
        if (cli_flag(args, "json"))
            print_json(why);
        else
            print_why(why, NULL);
        return 0;
    }
    int64_t id;
    if (cli_text(args, "repeat") || cli_text(args, "time-zone") || cli_flag(args, "replace"))
        TRY(recurring_submit(draft, args, &api, &id, err));
    else
        TRY(draft_submit(draft, &api, &id, err));
    printf(cli_flag(args, "json") ? "{\"id\": %" PRId64 "}\n" : "%" PRId64 "\n", id);
    return 0;
}

const struct command submit_command = {
    .name = "submit",
    .summary = "Queue a script or a command, and print its id",
    .usage = "FILE [ARGUMENT...] | -- COMMAND...",
    .details =
        "The script is copied as it is now. Options may also stand on #BERTH lines at its top, and "
        "#SBATCH and #$ lines are read as sbatch and qsub would. The job gets your folder, "
        "environment and umask.",
    .examples = "berth submit --gpus 1 --time 8h train.sh\n"
                "berth submit --array 1-1000%8 -- sh -c 'align sample$BERTH_ARRAY_INDEX'\n"
                "berth submit --each samples.txt -- align {} --to {}.bam\n"
                "berth submit --after \"$(berth submit first.sh)\" second.sh",
    .options = { size_options, request_options, launch_options, own_options, recurring_options },
    .max_words = CLI_ANY,
    .options_end_at_word = true,
    .makes_changes = true,
    .run = run_submit,
};

static int run_update(const struct cli_args *args, struct error *err)
{
    AUTO(draft) struct draft draft = { 0 };
    AUTO(api) struct api api = API_CLOSED;
    TRY(cli_apply(args, &draft, err));
    if (!draft.touched.count)
        return fail(err, -EINVAL, "no change is given; --help lists what can change");
    TRY(api_discover(&api, err));
    int status = 0;
    VEC_EACH(job, &args->words) {
        int rc = draft_update(&draft, &api, *job, err);
        if (args->words.count > 1)
            rc = job_report_refusal(*job, rc, err);
        TRY(rc);
        status = status || rc;
    }
    return status;
}

const struct command update_command = {
    .name = "update",
    .summary = "Change what a job asks for",
    .usage = "JOB...",
    .details = "A job that waits keeps its place. One that runs can change its name, comment and "
               "time; only an admin can give it more. An empty value takes a condition away. "
               "If one job cannot be changed, the others still are, and the exit status is 1.",
    .examples = "berth update 12 --time 3h\nberth update 12 --gpu-type any --require ''",
    .options = { size_options, request_options },
    .min_words = 1,
    .max_words = CLI_ANY,
    .makes_changes = true,
    .run = run_update,
};
