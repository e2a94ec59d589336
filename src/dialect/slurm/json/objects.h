/* Slurm's objects. Each function adds an item to the array that is open. */
#pragma once

#include "dialect/slurm/job_row.h"
#include "dialect/slurm/json/document.h"
#include "dialect/slurm/node_row.h"

/* queue.c: as squeue and scontrol give them. A job's row must have its steps. */
void document_add_job(struct document *document, const struct job_row *row);
void document_add_step(struct document *document, const struct job_row *row);
/* One item for each of its tasks. */
void document_add_job_state(struct document *document, const struct job_row *row);
/* These fill an object. */
void document_fill_exit(struct document *document, const void *job_row);
void document_fill_derived_exit(struct document *document, const void *job_row);

/* accounting.c: as sacct gives it, with those of its steps that `is_listed`. */
void document_add_record(struct document *document, const struct job_row *row,
                         bool (*is_listed)(const void *context, const struct job_row *part),
                         const void *context);

/* machines.c */
void document_add_node(struct document *document, const struct node_row *row);
void document_add_partition(struct document *document, const struct node_row *row);
/* A line of sinfo. */
void document_add_node_group(struct document *document, const struct node_row *row);
