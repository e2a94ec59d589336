/* The message that tells a node to run an attempt, or its part of one. */
#pragma once

#include "controller/core/controller.h"

/* Sends it to the node that has the attempt's share number `position`. */
void launch_message_send(struct controller *ctl, const struct job *job, size_t position);
/* Writes the same members into a JSON object that is already open. */
void launch_message_put(struct buf *out, struct controller *ctl, const struct job *job,
                        size_t position);
/* The folders that every container on the node sees. */
void launch_add_site_mounts(struct strv *mounts, const struct controller *ctl,
                            const struct node *node);
