/* A step: one program, run as many processes on some of a running job's nodes.
 *
 * A job's steps share out what the job holds, as jobs share out the cluster. Each process has a
 * rank, from 0. */
#pragma once

#include "model/job.h"

enum { MAX_STEPS = 1000000, MAX_STEP_PROCESSES_PER_NODE = 4096 };

/* As the limit on a stack, this means none. */
#define LARGEST_STACK_BYTES (1024 * TIB)

#define PMIX_PROGRAM "lib/berth-pmix"
#define PMIX_NAMESPACE_PREFIX "berth-"

/* When a step gets a PMIx server. */
#define PMIX_WHEN_REQUIRED "required"
#define PMIX_WHEN_POSSIBLE "if_possible"
#define PMIX_WHEN_USUAL "if_usual"
/* What a process is bound to. */
#define BIND_NONE "none"
#define BIND_AUTO "auto"
#define BIND_THREADS "threads"
#define BIND_CORES "cores"
#define BIND_SOCKETS "sockets"
#define BIND_NUMA "numa"
/* How processes are dealt to a node's sockets. */
#define ORDER_CYCLIC "cyclic"
#define ORDER_BLOCK "block"
#define ORDER_SCATTER "scatter"
/* Where a process's memory comes from. */
#define MEMORY_LOCAL "local"
#define MEMORY_IN_TURN "in_turn"

struct step_request {
    char *name;
    int64_t nodes, processes, processes_per_node, cpus_per_process;
    int64_t gpus, total_gpus, gpus_per_process; /* with none of these, all of each node's */
    char *gpu_type;
    struct strv gpu_map;
    int64_t split_size, split_sharers;
    int64_t memory_bytes, memory_per_cpu_bytes;
    char *required_nodes, *excluded_nodes;
    bool all_cpus, overlap, overcommit, packed, split_gpus, nearest_gpus;
    bool pmi, unbuffered, waits_for_children;
    char *pmix, *bind, *bind_order, *memory_bind;
    struct strv bind_map, memory_map;
    int64_t threads_per_core;
    bool prefers_memory, reports_binding;
    int64_t turn, input_rank, time_limit_s, stack_bytes;
};

extern const struct record_type step_request_type;

void step_request_cleanup(struct step_request *request);

struct step {
    int64_t job, attempt, number;
    char *name, *image, *image_label;
    allocation shares; /* in the order of the job's */
    bool overlap;
    int64_t turn;
    int64_t started_ms, ended_ms;

    /* The worst of its processes, and the sum or the peak of their use. */
    char *outcome;
    int64_t exit_code, signal, cpu_ms, system_cpu_ms, peak_memory_bytes;
};

extern const struct record_type step_type;

/* A step starts with this, too. */
void step_cleanup(struct step *step);
int64_t step_processes(const struct step *step);
/* Of the `local`th process on the node at `position` among its shares. */
int64_t step_rank(const struct step *step, size_t position, int64_t local);

/* One process of a step. */
struct step_member {
    const struct step *step;
    const struct step_request *request;
    int64_t position, local;
    const struct strv *given;  /* the variables that the step was asked for with */
    const struct ranges *cpus; /* of each process on the node; NULL if they are not bound */
};

/* A step's name on its nodes: the attempt's, and then its number, as in "12.1.0". */
struct label step_name(int64_t job, int64_t attempt, int64_t number);
bool step_name_parse(const char *name, int64_t *job, int64_t *attempt, int64_t *number);

/* step_place.c */
/* Takes what a step holds out of `left`, which has a share for each node of the job. */
void step_subtract(allocation *left, const struct step *step);
/* Places a step in what is `left` of `whole`. -ERANGE, with the reason, if it does not fit. */
int step_place(const struct step_request *request, const allocation *whole, const allocation *left,
               allocation *ret, struct error *err);
