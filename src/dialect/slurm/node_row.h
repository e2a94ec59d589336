/* Nodes and queues, as sinfo and scontrol see them. */
#pragma once

#include "api/api.h"
#include "dialect/slurm/formats.h"
#include "model/view.h"

struct machines {
    VEC(struct node_view) nodes;
    VEC(struct queue_view) queues;
    struct config *config;
};

void machines_cleanup(struct machines *machines);
int machines_fetch(struct machines *machines, struct api *api, struct error *err);

/* Some nodes of a queue. */
struct node_row {
    const struct machines *machines;
    const struct queue_view *queue; /* NULL for a node by itself */
    VEC(const struct node_view *) nodes;
};

void node_row_cleanup(struct node_row *row);
/* With all of its nodes. */
struct node_row node_row_of_queue(const struct machines *machines, const struct queue_view *queue);
/* Its queue's section of the configuration, or an empty one. */
const struct queue_config *node_row_settings(const struct node_row *row);

struct node_counts {
    int64_t busy, idle, other, total;
};

/* Of its nodes, or of their CPUs. */
struct node_counts node_row_count(const struct node_row *row, bool cpus);

/* Over the nodes that have the figure. Both are 0 if none has. */
struct node_span {
    int64_t least, most;
    bool is_known;
};

/* Of the member at `offset` in a node's view, divided by `unit`. */
struct node_span node_row_span(const struct node_row *row, size_t offset, int64_t unit);
struct node_span node_row_free_megabytes(const struct node_row *row);

/* In the order in which they are listed. */
enum node_state { NODE_DOWN, NODE_DRAINING, NODE_DRAINED, NODE_MIXED, NODE_ALLOCATED, NODE_IDLE };

/* As the jobs of `queue` find it. That may be NULL. */
enum node_state node_state_of(const struct node_view *node, const struct queue_view *queue);
/* Whether a state is among a list of Slurm's names for them. With '+' or '&' between them, it
 * must be all of them, and '~' negates one. */
int node_state_is_in(enum node_state state, const char *list, struct error *err);

/* reports/node_fields.c */
extern const struct field slurm_node_fields[];
/* The `data` of a field that sums its nodes up, and of one that shows the least of them. Nodes
 * share a line only if they agree in all other fields. */
extern const char field_sums[], field_shows_least[];
