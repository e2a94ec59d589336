/* One row for each option that sbatch, salloc and srun share, and that berth does not act on. */
#include "dialect/slurm/request.h"

SLURM_SETTER(slurm_accept)
{
    return 0;
}

SLURM_SETTER(slurm_ignore)
{
    cli_warn("--%s is ignored: %s", option->name, option->data);
    return 0;
}

SLURM_SETTER(slurm_refuse)
{
    return fail(err, -ENOTSUP, "%s", option->data);
}

#define ACCEPT(why) .set = slurm_accept, .data = why
#define IGNORE(why) .set = slurm_ignore, .data = why
#define REFUSE(why) .set = slurm_refuse, .data = why
#define NO_BINDING IGNORE("berth does not bind tasks to cores")
#define NO_SOCKETS IGNORE("berth counts a node's CPUs, and not its sockets, cores or threads")
#define NO_TOPOLOGY IGNORE("berth does not know the network")
#define NO_POWER IGNORE("berth does not manage power or clock rates")
#define NO_REBOOT IGNORE("berth does not reboot nodes")
#define NO_PROFILE IGNORE("berth measures every job alike")
#define NO_BUFFERS REFUSE("berth has no burst buffers")
#define NO_BUNDLES REFUSE("berth runs no OCI bundles; use `berth submit --image`")

const struct cli_option slurm_unmet_options[] = {
    { "acctg-freq", 0, "LIST", NO_PROFILE },
    { "bb", 0, "SPEC", NO_BUFFERS },
    { "bbf", 0, "FILE", NO_BUFFERS },
    { "cluster-constraint", 0, "LIST", IGNORE("there is only this cluster") },
    { "container", 0, "PATH", NO_BUNDLES },
    { "container-id", 0, "ID", NO_BUNDLES },
    { "contiguous", NO_TOPOLOGY },
    { "core-spec", 'S', "N", IGNORE("berth sets no cores aside") },
    { "cores-per-socket", 0, "N", NO_SOCKETS },
    { "cpu-freq", 0, "RATE", NO_POWER },
    { "deadline", 0, "TIME", IGNORE("berth does not cancel a job that would end late") },
    { "delay-boot", 0, "MINUTES", NO_REBOOT },
    { "extra", 0, "TEXT", IGNORE("berth keeps only --comment") },
    { "extra-node-info", 'B', "S:C:T", NO_SOCKETS },
    { "gid", 0, "GROUP", REFUSE("a job has its submitter's group; use sg or newgrp") },
    { "gpu-freq", 0, "RATE", NO_POWER },
    { "gpus-per-socket", 0, "N", REFUSE("berth does not count sockets; use --gpus-per-node") },
    { "gres-flags", 0, "FLAG", IGNORE("berth gives a job cores near its GPUs when it can") },
    { "hint", 0, "HINT", NO_BINDING },
    { "mcs-label", 0, "LABEL", IGNORE("berth does not keep groups of users on separate nodes") },
    { "mem-bind", 0, "KIND", NO_BINDING },
    { "network", 0, "KIND", NO_TOPOLOGY },
    { "no-kill", 'k', "[off]", IGNORE("a job ends if it loses a node on which it runs a step") },
    { "ntasks-per-core", 0, "N", NO_SOCKETS },
    { "ntasks-per-socket", 0, "N", NO_SOCKETS },
    { "oom-kill-step", 0, "[0|1]", IGNORE("a job that runs out of memory ends as a whole") },
    { "oversubscribe", 's', ACCEPT("it only permits sharing; a step takes it as --overlap") },
    { "power", 0, "FLAGS", NO_POWER },
    { "priority", 0, "N", IGNORE("berth orders jobs itself; use --nice") },
    { "profile", 0, "KINDS", NO_PROFILE },
    { "reboot", NO_REBOOT },
    { "segment", 0, "N", NO_TOPOLOGY },
    { "sockets-per-node", 0, "N", NO_SOCKETS },
    { "spread-job", IGNORE("berth takes as few nodes as it can; use --nodes") },
    { "stepmgr", ACCEPT("it changes only who keeps track of steps") },
    { "switches", 0, "N", NO_TOPOLOGY },
    { "thread-spec", 0, "N", IGNORE("berth sets no threads aside") },
    { "threads-per-core", 0, "N", NO_SOCKETS },
    { "time-min", 0, "LIMIT", IGNORE("berth never shortens a time limit") },
    { "tmp", 0, "SIZE", IGNORE("berth does not count disk space") },
    { "tres-bind", 0, "LIST", IGNORE("berth binds GPUs by --gpus-per-task and --gpu-bind") },
    { "uid", 0, "USER", REFUSE("a job runs as its submitter; use sudo") },
    { "verbose", 'v', ACCEPT("berth has nothing more to say") },
    { 0 },
};
