/* The table of dialects: all that the node and the controller know of Slurm, Grid Engine and
 * HTCondor. Neither can include any other header of a dialect, so a rule that differs between
 * dialects is a member here, and never a comparison of names there.
 *
 * Unless its comment says otherwise, a function in a row may be NULL, and then nothing is done. */
#pragma once

#include "model/job_paths.h"
#include "model/launch.h"
#include "model/log_entry.h"
#include "model/step.h"
#include "model/workflow.h"

/* A file that the node writes before a job starts, in a folder that only the node can change. */
struct job_file {
    const char *name; /* NULL in the last row of a list */
    void (*put)(struct buf *out, const struct launch *launch);
};

/* What the controller does with a job whose prolog has failed. */
enum prolog_effect {
    PROLOG_FAILS_JOB,
    PROLOG_DEFERS_JOB,   /* it waits again, and may start a little later */
    PROLOG_HOLDS_JOB,    /* it waits again, until someone releases it */
    PROLOG_CLOSES_QUEUE, /* it waits again, and its queue takes no more jobs on that node */
};

struct prolog_failure {
    int status;          /* the prolog's; 0 in the last row of a list, which takes any other */
    const char *outcome; /* that the node reports */
    enum prolog_effect effect;
};

/* How a prolog and an epilog are run that were written for one scheduler. */
struct prolog_rules {
    bool first_node_only;
    bool gets_job_variables;      /* if it runs as the job's owner */
    bool prints_to_job_output;    /* as well as being quoted if it fails */
    const struct job_file *files; /* beside the dialect's `job_files`; may be NULL */
    /* Among those files: one to which the prolog adds NAME=VALUE for the job. If this is NULL, the
     * prolog prints `export NAME=VALUE` instead. */
    const char *variables_file;
    /* Fills variables into one word of the command line, and returns the new word. */
    char *(*expand_word)(const char *word, const struct strv *env);
    const struct prolog_failure *failures;
};

struct dialect {
    const char *name;

    /* A job's files. */
    bool makes_output_folders; /* otherwise a job whose output's folder is missing cannot start */
    bool tasks_share_output;   /* an array's tasks add to one file, where others would empty it */
    bool keeps_own_tmpdir;     /* a TMPDIR that the job was submitted with stands */
    const struct job_file *job_files; /* may be NULL */
    /* Fills into the launch what was left open until its node was known. */
    int (*fill_launch)(struct launch *launch, struct error *err);
    /* The same, on the job's own node. It may also write files in `scratch`. */
    int (*prepare_launch)(struct launch *launch, const char *scratch, const char *folder,
                          struct error *err);
    /* Completes the path of any program of berth's own that a job or a step is to start. */
    void (*locate_program)(struct strv *command, const char *prefix);
    bool needs_files_on_every_node; /* for `if_needed`; otherwise only the first node counts */

    /* A job's variables. */
    const char *marker_variable;          /* that each of its jobs has */
    void (*forget_job)(struct strv *env); /* removes those that describe a job */
    void (*describe_job)(struct strv *env, const struct launch *launch, int64_t uid, int64_t gid);
    void (*describe_paths)(struct strv *env, const struct launch *launch,
                           const struct job_paths *paths);
    void (*describe_task)(struct strv *env, const struct step_member *member);
    const char *task_pid_variable; /* may be NULL */
    /* The line that tells of a process's CPUs. */
    char *(*binding_notice)(const struct step_member *member, int64_t pid);
    bool describes_to_every_prolog; /* an ordinary prolog gets them, whatever the job's dialect */

    /* What is written about a job. */
    /* The line that ends the output of a job which has met a limit; NULL for other outcomes. */
    char *(*limit_notice)(const struct launch *launch, const char *outcome);
    void (*put_log_entry)(struct buf *out, const struct log_entry *entry); /* NULL for JSON */
    /* Calls `append` with what a workflow that has ended adds to its owner's files. */
    void (*report_workflow)(const struct workflow *workflow, const struct program *program,
                            void (*append)(void *context, const char *path, const char *text),
                            void *context);
    const char *const *private_keys; /* of its `dialect_data`; the list ends in NULL */

    const struct prolog_rules *prolog; /* NULL unless `prolog_dialect` can name this dialect */
};

/* Never NULL. A NULL name gives berth's own rules, and a name that is unknown gives none at all. */
const struct dialect *dialect_named(const char *name);
const struct dialect *dialect_of_job(const struct launch *launch);
/* The one that the launch's prolog and epilog were written for. Its `prolog` is not NULL. */
const struct dialect *dialect_of_prolog(const struct launch *launch);

/* These call the functions of the job's dialect, if it has them. */
int dialect_fill_launch(struct launch *launch, struct error *err);
int dialect_prepare_launch(struct launch *launch, const char *scratch, const char *folder,
                           struct error *err);
void dialect_locate_program(struct launch *launch, const char *prefix);

/* Removes from a submitter's variables what describes a job that she may have submitted from. */
void dialects_forget_jobs(struct strv *env, const struct launch *launch);
/* Adds the variables of the dialects that have `describes_to_every_prolog`. */
void dialects_describe_to_prolog(struct strv *env, const struct launch *launch, int64_t uid,
                                 int64_t gid);
/* PROLOG_FAILS_JOB unless it is the outcome of a prolog whose dialect says otherwise. */
enum prolog_effect dialects_prolog_effect(const char *outcome);
/* Whether only a job's owner and admins may see this key of its `dialect_data`. */
bool dialects_keep_private(const char *key);
