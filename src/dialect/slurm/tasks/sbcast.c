/* sbcast: a file from here, onto each node of a job. */
#include "cli/steps.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/commands.h"
#include "dialect/slurm/tasks/broadcast.h"

#define OF_NO_USE "Accepted; it changes only how the file travels"

static const struct cli_option options[] = {
    { "compress", 'C', "[KIND]", OF_NO_USE },
    { "exclude", 0, "FOLDERS", "With --send-libs, leave out the libraries in these, or in NONE" },
    { "force", 'f', NULL, "Replace a file that is there already" },
    { "jobid", 'j', "JOB", "The job; this one if not given" },
    { "nodelist", 'w', "NODES", "Only to these of its nodes" },
    { "preserve", 'p', NULL, "Keep the file's time of modification" },
    { "send-libs", 0, "[yes|no]", "Also copy the libraries that it loads, into TARGET_libs" },
    { "size", 's', "SIZE", OF_NO_USE },
    { "timeout", 't', "SECONDS", "Accepted; it waits however long the nodes take" },
    { "treewidth", 'F', "N", OF_NO_USE },
    { "verbose", 'v', NULL, "Accepted; it has nothing more to say" },

    { "fanout", 0, "N" },
    { "no-allocation", 'Z' },
    { 0 },
};

static bool is_on(const struct cli_args *args, const char *option, const char *variable)
{
    const char *value = cli_text(args, option) ?: getenv(variable);
    return value && !slurm_list_has("no,n,0", value);
}

static int run(const struct cli_args *args, struct error *err)
{
    const char *given = cli_text(args, "jobid") ?: getenv("SLURM_JOB_ID") ?: getenv("BERTH_JOB_ID");
    const char *target = args->words.items[1];
    if (cli_flag(args, "no-allocation"))
        return fail(err, -ENOTSUP, "berth copies files only to the nodes of a job; use scp");
    if (!given)
        return fail(err, -EINVAL, "outside a job, it needs --jobid");
    if (!*target || target[strlen(target) - 1] == '/')
        return fail(err, -EINVAL, "the target must name a file, and '%.200s' is a folder", target);
    AUTO(free) char *job = xstrndup(given, strcspn(given, "."));
    struct broadcast broadcast = {
        .job = job,
        .nodes = cli_text(args, "nodelist"),
        .source = args->words.items[0],
        .target = target,
        .force = is_on(args, "force", "SBCAST_FORCE"),
        .preserve = is_on(args, "preserve", "SBCAST_PRESERVE"),
        .with_libraries = is_on(args, "send-libs", "SBCAST_SEND_LIBS"),
        .excluded = cli_text(args, "exclude") ?: getenv("SBCAST_EXCLUDE"),
    };
    AUTO(api) struct api api = API_CLOSED;
    TRY(slurm_connect(&api, NULL, NULL, err));
    step_await_controller(&api);
    return broadcast_send(&broadcast, &api, err);
}

const struct command sbcast_command = {
    .name = "sbcast",
    .summary = "Copy a file to each node of a berth job",
    .usage = "SOURCE TARGET",
    .details = "The copy runs as a step of the job, beside any others.",
    .examples = "sbcast model.bin $TMPDIR/model.bin\nsbcast --force --jobid=12 a.out /tmp/a.out",
    .options = { options },
    .min_words = 2,
    .max_words = 2,
    SLURM_COMMAND,
    .run = run,
};
