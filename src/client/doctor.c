/* berth doctor. */
#include <unistd.h>

#include "base/system.h"
#include "client/commands.h"

/* The checks are the node's own, with libraries that this program does without. */
static int run_doctor(const struct cli_args *args, struct error *err)
{
    AUTO(free) char *node = system_installed_path("bin/berth-node");
    execl(node, node, "doctor", cli_flag(args, "json") ? "--json" : NULL, NULL);
    return fail_errno(err, "cannot run %s", node);
}

static const struct cli_option doctor_options[] = {
    { "json", .help = "Print the findings as JSON" }, { 0 }
};

const struct command doctor_command = {
    .name = "doctor",
    .summary = "Check this machine as a node, and say how to mend what is wrong",
    .details = "It looks at cgroups, GPUs, container runtimes, accounts, the clock and the disk. "
               "Run it as the user who runs the node.",
    .examples = "sudo berth doctor",
    .options = { doctor_options },
    .run = run_doctor,
};
