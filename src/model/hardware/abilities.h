/* What only some nodes can do. A node ignores the parts of a message that it does not know, so work
 * that needs one of these must go only to a node that reports it in its `hardware`. */
#pragma once

#include "model/cluster.h"
#include "model/step.h"

/* For a job. */
#define ABILITY_PARALLEL "parallel_universe"
#define ABILITY_IMAGE_OPTIONS "image_options"   /* mounts, and its folder, home and variables */
#define ABILITY_TRANSFER_RULES "transfer_rules" /* a folder for all outputs; only on success */
#define ABILITY_ONE_LOG "one_log"
#define ABILITY_SLEEP "sleep"
/* For a step. */
#define ABILITY_PMIX "pmix"
#define ABILITY_BINDING "binding"
#define ABILITY_STEP_IMAGE "step_images"
#define ABILITY_WAITING_FOR_CHILDREN "waiting_for_children"
#define ABILITY_RANK_USE "rank_use"

bool node_is_able(const struct node *node, const char *ability);
/* The first of them that it lacks, or NULL. */
const char *node_find_inability(const struct node *node, const struct strv *abilities);

/* These add to a list what it does not have yet. */
void abilities_add(struct strv *abilities, const char *ability);
void abilities_add_for_program(struct strv *abilities, const struct program *program);
/* Not PMIx, which a step may do without. */
void abilities_add_for_step(struct strv *abilities, const struct step_request *request,
                            bool has_image);
