/* berth simulate. The scheduler and its libraries would slow the start of every other command, so
 * they are in a module. */
#include <dlfcn.h>

#include "base/system.h"
#include "client/commands.h"

static int run(const struct cli_args *args, struct error *err)
{
    AUTO(free) char *path = system_installed_path("lib/berth-simulate.so");
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    __typeof__(run) *simulate = module ? dlsym(module, "berth_simulate") : NULL;
    if (!simulate)
        return fail(err, -ELIBACC, "cannot load the simulator: %s", dlerror());
    return simulate(args, err);
}

static const struct cli_option options[] = {
    { "swf", 0, "FILE", "Replay a log in the Standard Workload Format; - is standard input" },
    { "cpus", 0, "N", "The processors of that log's machine" },
    { "history", 0, "DURATION", "Replay this cluster's own jobs of the last 30d, say" },
    { "config", 0, "FILE",
      "Under this configuration; the one in force, or none for a log, if not given" },
    { "policy", 0, "easy", "With EASY backfilling in arrival order" },
    { "notebooks", 0, "PEOPLE", "Simulate that many people's sessions, with sleep and without" },
    { "gpus", 0, "N", "The GPUs that they share; 8 if not given" },
    { "busy", 0, "PERCENT", "How much of the time each is busy; 10 if not given" },
    { "burst", 0, "DURATION", "The mean length of a burst of work; 5m if not given" },
    { "notice", 0, "DURATION", "From its end until the session counts as idle; 30s if not given" },
    { "save", 0, "DURATION", "The time to fall asleep; 6s if not given" },
    { "restore", 0, "DURATION", "The time to wake; 3s if not given" },
    { "weeks", 0, "N", "How many weeks to simulate, each with its own seed; 10 if not given" },
    CLI_JSON,
    { 0 },
};

const struct command simulate_command = {
    .name = "simulate",
    .summary = "Replay jobs through the real scheduler, to try a policy",
    .details = "With --history it shows what happened, a replay under the configuration in force, "
               "and a replay under yours, side by side. Nothing on the cluster changes.",
    .examples = "berth simulate --history 30d --config stricter.conf\nzcat log.swf.gz | berth "
                "simulate --swf - --cpus 100\nberth simulate --notebooks 24 --gpus 8",
    .options = { options },
    .run = run,
};
