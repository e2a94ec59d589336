/* The parallel universe, on the node. The job's program is berth-parallel, which runs the user's as
 * a step. What HTCondor calls a node of the job is a rank of that step. */
#pragma once

#include "model/launch.h"

#define PARALLEL_PROGRAM "lib/berth-parallel"

enum { MAX_MACHINE_COUNT = 10000 };

/* What $(Node) stands for until a rank fills it in. HTCondor's listings show the same. */
#define NODE_MARK "#pArAlLeLnOdE#"

/* In a job that transfers files, the streams of the ranks after the first come back as files whose
 * names start with this. */
#define RANK_STREAM_PREFIX "_condor_std"

/* What berth-parallel is told. */
struct parallel_plan {
    int64_t nodes, processes, cpus_per_process, gpus_per_process;
    bool waits_for_all;
    char *input;          /* NULL for none */
    char *output, *error; /* NULL unless each rank has a file of its own */
    bool appends;
    char *folder; /* of the first rank */
    bool copies;  /* each other rank needs a copy of that folder */
    struct strv outputs;
    bool only_listed;
};

extern const struct record_type parallel_plan_type;

void parallel_plan_cleanup(struct parallel_plan *plan);

bool has_node_mark(const char *text); /* NULL has none */
char *node_mark_fill(const char *text, int64_t rank);

/* Has the launch transfer the files of every rank. `streams` are the job's input, output and error,
 * with their marks. */
void parallel_fill_transfer(struct launch *launch, char *const streams[3]);
/* Before that, on the first node: has it run berth-parallel. */
void parallel_wrap_command(struct launch *launch, char *const streams[3], const char *folder,
                           bool waits_for_all);
/* Each node may have berth in another place, so a command names berth-parallel from the prefix. */
void parallel_locate_program(struct strv *command, const char *prefix);
