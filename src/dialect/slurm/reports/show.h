/* The kinds of thing that `scontrol show` lists. */
#pragma once

#include "dialect/slurm/json/document.h"
#include "dialect/slurm/scontrol.h"

struct showing {
    struct scontrol *scontrol;
    const char *name;          /* of what is asked for; NULL for all */
    struct document *document; /* with --json */
};

/* Indents each line of a record but the first, or with --oneliner joins them. Empties `lines`. */
void show_record(const struct showing *showing, struct buf *lines);
/* Appends a line for a row. */
void show_template(struct buf *lines, const struct field *fields, const char *text,
                   const void *row);
/* With --json, these go around the records. */
void show_begin_list(const struct showing *showing, const char *name);
void show_end_list(const struct showing *showing);

/* show_jobs.c */
int show_jobs(struct showing *showing, struct error *err);
int show_steps(struct showing *showing, struct error *err);
/* show_machines.c */
int show_nodes(struct showing *showing, struct error *err);
int show_queues(struct showing *showing, struct error *err);
int show_reservations(struct showing *showing, struct error *err);
int show_licenses(struct showing *showing, struct error *err);
/* show_config.c */
int show_config(struct showing *showing, struct error *err);
/* `daemon` is Slurm's name for the one that is asked about. */
int slurm_ping(const struct cli_args *args, struct api *api, const char *daemon, struct error *err);

/* For `sinfo --reservation`. */
int slurm_list_reservations(struct api *api, bool heading, struct error *err);
