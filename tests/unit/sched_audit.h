/* Checks of the scheduler's decisions that share none of its books: all is counted afresh from the
 * configuration and the attempts. Each returns what is wrong, or NULL. */
#pragma once

#include "model/cluster.h"
#include "model/job.h"

typedef VEC(struct job *) job_list;

/* A job that has just started has what it asked for, on nodes that it may use. */
const char *audit_start(const struct cluster *cluster, const struct job *job);
/* Among the jobs that hold resources, nothing is given out twice and every limit holds. A
 * sleeper holds no GPU and no CPU. */
const char *audit_holdings(const struct cluster *cluster, const job_list *holders);
/* The same for what nodes have, without the limits of users, accounts and queues. */
const char *audit_nodes(const struct cluster *cluster, const job_list *holders);
