/* The translator from Slurm's options for a job or a step to a draft.
 *
 * It is pure: all that it knows of the outside is in `submitter`, and what it has to say goes into
 * `warnings`. submitter.h ties both to this process. */
#pragma once

#include "cli/draft.h"

struct slurm_submitter {
    struct strv environment; /* borrowed */
    char *folder;            /* the request frees it; NULL if it is not known */
    int64_t now_ms;
    int64_t stack_bytes; /* her soft limit, which the job gets too; 0 if it is the usual one */
    /* Reads a file that an option names, or with a NULL `path` a descriptor. If this is NULL, such
     * options are refused. */
    int (*read_file)(const char *path, int fd, struct buf *out, struct error *err);
};

struct slurm_request {
    struct draft draft; /* first, for draft_option() */
    json_t *typed;      /* by option name: values that are kept with the job as they were typed */
    json_t *settings;   /* the same for those that only the command itself reads */
    int64_t cpus_per_gpu, memory_per_gpu_bytes, tasks_per_gpu, tasks_per_core;
    int64_t sockets, cores_per_socket; /* the least that its nodes have */
    bool counts_threads;               /* the threads of a core were given as a number */
    int64_t deadline_ms;
    struct slurm_submitter submitter;
    struct strv warnings;
};

/* An empty request. The arguments are the members of its submitter. */
#define SLURM_REQUEST_FROM(...) ((struct slurm_request){ .submitter = { __VA_ARGS__ } })
void slurm_request_cleanup(struct slurm_request *request);

PRINTF(2, 3) void slurm_warn(struct slurm_request *request, const char *format, ...);
/* One of the submitter's variables, or NULL. */
const char *slurm_getenv(const struct slurm_request *request, const char *name);
int slurm_read_file(const struct slurm_request *request, const char *path, int fd, struct buf *out,
                    struct error *err);

/* The value of an option whose setter is slurm_note(), or NULL. */
const char *slurm_setting(const struct slurm_request *request, const char *name);
bool slurm_flag(const struct slurm_request *request, const char *name);

/* A variable and the option that it stands for. */
struct slurm_variable {
    const char *name, *option;
};

/* Applies those that are set, each with `prefix` before its name. The list ends in an empty row. */
int slurm_read_variables(struct slurm_request *request, const struct command *command,
                         const char *prefix, const struct slurm_variable *variables,
                         struct error *err);
/* Those that sbatch, salloc and srun all have, each under its own prefix. */
extern const struct slurm_variable slurm_job_variables[];
/* Applies the command line, whose amount of memory replaces an earlier one of any kind. */
int slurm_read_arguments(struct slurm_request *request, const struct cli_args *args,
                         struct error *err);
/* Leaves in the environment what --export asks for. */
int slurm_apply_export(struct slurm_request *request, struct error *err);
/* Once every option of a job is in: settles what depends on several, and Slurm's defaults. */
int slurm_request_finish(struct slurm_request *request, struct error *err);

/* batch.c. The first applies the script's #SBATCH and #PBS lines, then SBATCH_* variables. */
int slurm_request_read_script(struct slurm_request *request, struct error *err);
int slurm_request_finish_batch(struct slurm_request *request, struct error *err);

/* Applies one of sbatch's options, by its name. */
int slurm_set_option(struct slurm_request *request, const char *name, const char *value,
                     struct error *err);

/* directives.c */
int slurm_request_read_directives(struct slurm_request *request, struct error *err);
/* pbs.c: the #PBS and #BSUB lines. */
int slurm_request_read_pbs(struct slurm_request *request, struct error *err);

/* options.c: what sbatch, salloc and srun all have. */
extern const struct cli_option slurm_job_options[];
/* What sbatch and srun have, for a program that runs on the nodes. */
extern const struct cli_option slurm_launch_options[];
CLI_SETTER(slurm_keep);    /* in `typed` */
CLI_SETTER(slurm_note);    /* in `settings` */
CLI_SETTER(slurm_forward); /* to the option that `data` names */
CLI_SETTER(slurm_ignore);  /* as cli_ignore(), but it adds to `warnings` */
#define SLURM_IGNORE(why) .set = slurm_ignore, .data = why

/* options_unmet.c: those that berth does not act on. The `data` of each says why. */
extern const struct cli_option slurm_unmet_options[];

/* Rows that two of the three commands have. */
/* clang-format off */
#define SLURM_WAIT_ALL_NODES_OPTION \
    { "wait-all-nodes", 0, "0|1", CLI_ACCEPT("a step waits for its nodes") }
#define SLURM_WAITING_OPTIONS                                                                      \
    { "immediate", 'I', "[SECONDS]", "Give up unless it can start this soon", slurm_note },        \
    { "x11", 0, "[NODES]", CLI_REFUSE("berth does not forward X11") }
/* clang-format on */
