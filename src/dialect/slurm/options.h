/* Setters for the table in options.c, and what slurm_request_finish() does with their values. */
#pragma once

#include "dialect/slurm/request.h"

void slurm_set_setting(struct slurm_request *request, const char *name, const char *value);
/* For an option that offers alternatives, of which berth can wait for only one. It warns. */
char *slurm_first_choice(struct slurm_request *request, const struct cli_option *option,
                         const char *value, const char *separator);

/* options_nodes.c */
CLI_SETTER(slurm_set_nodes);
CLI_SETTER(slurm_set_constraint);
CLI_SETTER(slurm_set_prefer);
CLI_SETTER(slurm_set_node_list);
CLI_SETTER(slurm_set_topology);
/* A job that names sockets, cores or threads, and no tasks, has a task for each. */
int slurm_count_threads(struct slurm_request *request, struct error *err);
/* Call it once the numbers of nodes and tasks are settled. */
int slurm_settle_nodes(struct slurm_request *request, struct error *err);

/* options_resources.c */
CLI_SETTER(slurm_set_gpus);
CLI_SETTER(slurm_set_gres);
CLI_SETTER(slurm_set_licences);
CLI_SETTER(slurm_set_per_task);
/* Works out the nodes and tasks that the counts of GPUs imply. */
int slurm_settle_gpus(struct slurm_request *request, struct error *err);
