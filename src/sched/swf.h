/* Logs in the Standard Workload Format of the Parallel Workloads Archive: a line of 18 numbers for
 * each job, on a machine that is one pool of processors. */
#pragma once

#include "sched/simulate.h"

#define SWF_MAX_BYTES (256 * MIB)
enum { SWF_MAX_CPUS = 10000000 };

/* Adds the log's jobs to `workload`. A record is dropped, and counted, if it is wider than `cpus`
 * or lacks a size, a submit time, a run time or a requested time. Errors begin "SOURCE:LINE: ". */
int swf_parse(const char *text, const char *source, int64_t cpus, struct workload *workload,
              struct error *err);

/* A cluster whose only node is a pool of `cpus`, up to SWF_MAX_CPUS. It adopts the configuration,
 * and keeps all of it that is not about particular nodes or memory. */
struct cluster *swf_cluster_new(struct config *config, int64_t cpus);
