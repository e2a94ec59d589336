/* What the commands ask of the cluster as a whole. */
#pragma once

#include "cli/command.h"
#include "cli/configuration.h"
#include "model/view.h"

/* Finds the controller. If `clusters` is given, it refuses one that is not in that list, and sets
 * `*name`, unless that is NULL. */
int slurm_connect(struct api *api, const char *clusters, char **name, struct error *err);
/* clang-format off */
#define SLURM_CLUSTERS_OPTION \
    { "clusters", 'M', "NAMES", "Refuse unless this cluster is among them" }
/* clang-format on */

/* From the reply to /cluster: the address that the controller listens on, less its port. */
char *slurm_controller_host(const json_t *about);

/* Each is N/A for a user who has no account on this machine. */
struct label slurm_user_id(const char *user);
struct label slurm_group_id(const char *user);
struct label slurm_group_name(const char *user);

/* berth knows associations, reservations and the like only by name. Where Slurm has an id, this
 * gives one that stays the same for the same names. `second` may be NULL. */
int64_t slurm_number_for(const char *first, const char *second);
int64_t slurm_level_id(const char *name);

/* Whether `text` is in a comma-separated list, in any letter case. A NULL list has everything. */
bool slurm_list_has(const char *list, const char *text);
/* Calls `list` once or, with --iterate, until that fails. */
int slurm_iterate(const struct cli_args *args,
                  int (*list)(const struct cli_args *args, struct error *err), struct error *err);
