/* One row for each option that sbatch, salloc and srun share, and that berth does not act on. */
#include "dialect/slurm/request.h"

#define NO_TOPOLOGY SLURM_IGNORE("berth does not know the network")
#define NO_POWER SLURM_IGNORE("berth does not manage power or clock rates")
#define NO_REBOOT SLURM_IGNORE("berth does not reboot nodes")
#define NO_PROFILE SLURM_IGNORE("berth measures every job alike")
#define NO_BUFFERS CLI_REFUSE("berth has no burst buffers")
#define NO_BUNDLES CLI_REFUSE("berth runs no OCI bundles; use --container-image")

const struct cli_option slurm_unmet_options[] = {
    { "acctg-freq", 0, "LIST", NO_PROFILE },
    { "bb", 0, "SPEC", NO_BUFFERS },
    { "bbf", 0, "FILE", NO_BUFFERS },
    { "cluster-constraint", 0, "LIST", SLURM_IGNORE("there is only this cluster") },
    { "consolidate-segments", NO_TOPOLOGY },
    { "container", 0, "PATH", NO_BUNDLES },
    { "container-id", 0, "ID", NO_BUNDLES },
    { "container-type", 0, "KIND", NO_BUNDLES },
    { "contiguous", NO_TOPOLOGY },
    { "core-spec", 'S', "N", SLURM_IGNORE("berth sets no cores aside") },
    { "cpu-freq", 0, "RATE", NO_POWER },
    { "delay-boot", 0, "MINUTES", NO_REBOOT },
    { "gid", 0, "GROUP", CLI_REFUSE("a job has its submitter's group; use sg or newgrp") },
    { "gpu-freq", 0, "RATE", NO_POWER },
    { "gres-flags", 0, "FLAG", SLURM_IGNORE("berth gives a job cores near its GPUs when it can") },
    { "mcs-label", 0, "LABEL",
      SLURM_IGNORE("berth does not keep groups of users on separate nodes") },
    { "mem-update", 0, "MARGIN@DELAY",
      SLURM_IGNORE("a job keeps the memory that it started with") },
    { "network", 0, "KIND", NO_TOPOLOGY },
    { "no-kill", 'k', "[off]",
      SLURM_IGNORE("a job ends if it loses a node on which it runs a step") },
    { "ntasks-per-socket", 0, "N",
      SLURM_IGNORE("a job's cores may lie on any of a node's sockets") },
    { "oom-kill-step", 0, "[0|1]", SLURM_IGNORE("a job that runs out of memory ends as a whole") },
    { "oversubscribe", 's', CLI_ACCEPT("it only permits sharing; a step takes it as --overlap") },
    { "power", 0, "FLAGS", NO_POWER },
    { "priority", 0, "N", SLURM_IGNORE("berth orders jobs itself; use --nice") },
    { "profile", 0, "KINDS", NO_PROFILE },
    { "reboot", NO_REBOOT },
    { "segment", 0, "N", NO_TOPOLOGY },
    { "spread-job", SLURM_IGNORE("berth takes as few nodes as it can; use --nodes") },
    { "spread-segments", NO_TOPOLOGY },
    { "stepmgr", CLI_ACCEPT("it changes only who keeps track of steps") },
    { "switches", 0, "N", NO_TOPOLOGY },
    { "thread-spec", 0, "N", SLURM_IGNORE("berth sets no threads aside") },
    { "time-min", 0, "LIMIT",
      CLI_ACCEPT("it only permits a shorter limit, and the job gets all of its own") },
    { "uid", 0, "USER", CLI_REFUSE("a job runs as its submitter; use sudo") },
    { "verbose", 'v', CLI_ACCEPT("berth has nothing more to say") },
    { 0 },
};
