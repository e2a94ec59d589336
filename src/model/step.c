#include "model/step.h"

#include <inttypes.h>

#define RECORD struct step_request
static const struct member request_members[] = {
    { MEMBER("name", TEXT, name), "A name to know it by; its program's if absent", .max = KIB },
    { MEMBER("nodes", INT, nodes),
      "How many of the job's nodes; if absent, all that it has a process for", .min = 1,
      .max = 100000 },
    { MEMBER("processes", INT, processes), "Processes in all; if absent, one on each node",
      .min = 1, .max = 10000000 },
    { MEMBER("processes_per_node", INT, processes_per_node),
      "Processes on each node; with `processes`, the most on one", .min = 1,
      .max = MAX_STEP_PROCESSES_PER_NODE },
    { MEMBER("cpus_per_process", INT, cpus_per_process), "CPUs for each process", .min = 1,
      .max = MAX_CPUS },
    { MEMBER("gpus", INT, gpus), "GPUs on each node; with no count of GPUs, all that the job has",
      .max = 1000, .nullable = true },
    { MEMBER("total_gpus", INT, total_gpus), "GPUs in all", .max = 1000000 },
    { MEMBER("gpus_per_process", INT, gpus_per_process), "GPUs for each process", .max = 1000 },
    { MEMBER("gpu_type", SITE_NAME, gpu_type), "The type of those GPUs; any if absent" },
    { MEMBER("memory_bytes", SIZE, memory_bytes), "Memory to set aside on each node",
      .max = 1024 * TIB },
    { MEMBER("memory_per_cpu_bytes", SIZE, memory_per_cpu_bytes), "The same, for each CPU",
      .max = 16 * TIB },
    { MEMBER("required_nodes", HOSTS, required_nodes), "Nodes that it must get", .max = 16 * KIB },
    { MEMBER("excluded_nodes", HOSTS, excluded_nodes), "Nodes to avoid", .max = 16 * KIB },
    { MEMBER("all_cpus", FLAG, all_cpus), "Take all the CPUs that the job has on its nodes" },
    { MEMBER("overlap", FLAG, overlap), "Wait for no other step, and keep none waiting" },
    { MEMBER("overcommit", FLAG, overcommit), "Allow more processes than CPUs" },
    { MEMBER("split_gpus", FLAG, split_gpus), "Show each process only its part of the GPUs" },
    { MEMBER("split_size", INT, split_size), "The GPUs in each such part; an even share if absent",
      .max = 1000 },
    { MEMBER("split_sharers", INT, split_sharers), "Or the processes that share each GPU",
      .max = MAX_STEP_PROCESSES_PER_NODE },
    { MEMBER("gpu_map", TEXTS, gpu_map),
      "In place of that: the GPUs of each of a node's processes in turn, as in 0 or 0-1, counted "
      "among the step's",
      .max = 16 * KIB },
    { MEMBER("nearest_gpus", FLAG, nearest_gpus),
      "Or show each process that is bound the GPUs nearest to its CPUs" },
    { MEMBER("packed", FLAG, packed), "Fill each node before the next, instead of evenly" },
    { MEMBER("bind", NAME, bind),
      "Give each process CPUs of its own, widened to these units. `auto` takes the unit that the "
      "processes fill, and only on nodes that confine jobs; `none` if absent",
      .values = ONE_OF(BIND_NONE, BIND_AUTO, BIND_THREADS, BIND_CORES, BIND_SOCKETS, BIND_NUMA) },
    { MEMBER("bind_order", NAME, bind_order),
      "Deal processes to the sockets in turn, fill one socket after another, or scatter each "
      "process over them; in turn if absent",
      .values = ONE_OF(ORDER_CYCLIC, ORDER_BLOCK, ORDER_SCATTER) },
    { MEMBER("bind_map", TEXTS, bind_map),
      "In place of that: the CPUs of each of a node's processes in turn, as in 0-3; or the NUMA "
      "nodes, if `bind` is numa",
      .max = 64 * KIB },
    { MEMBER("threads_per_core", INT, threads_per_core),
      "Bind processes to only this many threads of a core; as the job asked if absent",
      .max = MAX_THREADS_PER_CORE },
    { MEMBER("reports_binding", FLAG, reports_binding),
      "Start each process's standard error with its CPUs, if the dialect has a form for that" },
    { MEMBER("memory_bind", NAME, memory_bind),
      "Take each process's memory from the NUMA nodes of its CPUs, or from each NUMA node in turn",
      .values = ONE_OF(MEMORY_LOCAL, MEMORY_IN_TURN) },
    { MEMBER("memory_map", TEXTS, memory_map), "For in_turn: the NUMA nodes of each turn",
      .max = 64 * KIB },
    { MEMBER("prefers_memory", FLAG, prefers_memory), "Take other memory once that is full" },
    { MEMBER("pmix", NAME, pmix),
      "Start a PMIx server on each node, which the client joins: without fail; if all of its nodes "
      "can; or if the cluster's `pmix` is set too",
      .values = ONE_OF(PMIX_WHEN_REQUIRED, PMIX_WHEN_POSSIBLE, PMIX_WHEN_USUAL) },
    { MEMBER("waits_for_children", FLAG, waits_for_children),
      "Wait for the processes that its own leave behind, instead of ending them" },
    { MEMBER("pmi", FLAG, pmi), "Give each process a PMI socket, which the client serves" },
    { MEMBER("unbuffered", FLAG, unbuffered),
      "Make standard output look like a terminal, so that programs do not hold it back" },
    { MEMBER("turn", INT, turn),
      "Deal ranks to the nodes this many at a time; if absent, each node's are consecutive",
      .max = MAX_STEP_PROCESSES_PER_NODE },
    { MEMBER("input_rank", INT, input_rank), "The one process that gets input; all if absent",
      .max = 10000000, .nullable = true },
    { MEMBER("stack_bytes", SIZE, stack_bytes), "The soft limit on each process's stack",
      .max = LARGEST_STACK_BYTES },
    { MEMBER("time_limit_s", DURATION, time_limit_s), "When to stop it", .min = 1,
      .max = MAX_TIME_LIMIT_S },
    { 0 },
};
const struct record_type step_request_type = { sizeof(RECORD), request_members };
#undef RECORD

#define RECORD struct step
static const struct member step_members[] = {
    { MEMBER("job", INT, job), "The id of its job" },
    { MEMBER("attempt", INT, attempt), "Which launch of the job it is part of" },
    { MEMBER("number", INT, number), "0 for the first of that launch" },
    { MEMBER("name", TEXT, name), "Its name" },
    { MEMBER("image", TEXT, image), "The image that it runs in, if its job has none" },
    { MEMBER("image_label", TEXT, image_label), "What later steps may call that image" },
    { MEMBER("allocation", RECORDS, shares), "What it has on each node", .of = &share_type },
    { MEMBER("overlap", FLAG, overlap), "Whether other steps may have the same" },
    { MEMBER("turn", INT, turn), "How many ranks go to a node at a time; 0 for all of its own" },
    { MEMBER("started_ms", INT, started_ms), "When it started" },
    { MEMBER("ended_ms", INT, ended_ms), "When it ended", .nullable = true },
    { MEMBER("outcome", TEXT, outcome), "exited, stopped, timeout, not_launched or lost" },
    { MEMBER("exit_code", INT, exit_code), "The highest exit status; 128 plus N after signal N",
      .nullable = true },
    { MEMBER("signal", INT, signal), "The signal behind that status", .nullable = true },
    { MEMBER("cpu_ms", INT, cpu_ms), "CPU time used", .nullable = true },
    { MEMBER("system_cpu_ms", INT, system_cpu_ms), "The kernel's part of it", .nullable = true },
    { MEMBER("peak_memory_bytes", SIZE, peak_memory_bytes), "The peak of its largest process",
      .nullable = true },
    { 0 },
};
const struct record_type step_type = { sizeof(RECORD), step_members };

void step_request_cleanup(struct step_request *request)
{
    record_clear(&step_request_type, request);
}

void step_cleanup(struct step *step)
{
    record_clear(&step_type, step);
}

int64_t step_processes(const struct step *step)
{
    int64_t processes = 0;
    VEC_EACH(share, &step->shares)
        processes += share->processes;
    return processes;
}

/* A rank counts the processes that were dealt before: by every node in earlier rounds, and by the
 * nodes ahead in this one. */
int64_t step_rank(const struct step *step, size_t position, int64_t local)
{
    int64_t turn = step->turn ?: MAX_STEP_PROCESSES_PER_NODE;
    int64_t dealt = local / turn * turn, rank = local % turn;
    for (size_t i = 0; i < step->shares.count; i++)
        rank += MIN(step->shares.items[i].processes, i < position ? dealt + turn : dealt);
    return rank;
}

struct label step_name(int64_t job, int64_t attempt, int64_t number)
{
    return format_label("%" PRId64 ".%" PRId64 ".%" PRId64, job, attempt, number);
}

bool step_name_parse(const char *name, int64_t *job, int64_t *attempt, int64_t *number)
{
    return name && scan_digits(&name, job) && *name++ == '.' && scan_digits(&name, attempt) &&
           *name++ == '.' && scan_digits(&name, number) && !*name;
}
