/* The job's end of a transfer, in the job's folder. */
#pragma once

#include "model/launch.h"
#include "node/file_stream.h"

/* False for a standard stream that goes nowhere. */
bool transfer_is_file(const char *stream);
/* From the spool, as the node. `kind` is FAULT_INPUTS or FAULT_OUTPUTS. -ECONNRESET if it is worth
 * trying again. */
int transfer_connect(struct file_stream *files, const char *name, const char *kind,
                     const struct launch *launch, struct error *err);
/* Adds what tells whether the job has since changed a file. */
void transfer_list_versions(const char *folder, struct strv *versions);
/* The same, through a new file. */
int transfer_save_versions(const char *folder, const char *path, struct error *err);
int transfer_load_versions(const char *path, struct strv *versions, struct error *err);
/* Adds the files that have changed since those versions, if the rules bring them back. */
void transfer_list_outputs(const struct transfer *transfer, const char *folder,
                           const struct strv *inputs, struct strv *paths);
/* Adds the files and links in a folder and below it, as paths from there. */
void transfer_list_files(const char *folder, struct strv *paths);
/* Points the launch's command and streams at what was brought. */
void transfer_use_copies(struct launch *launch);

/* What one connection takes back. */
struct output_batch {
    struct strv paths;
    bool keep_paths;
    bool optional;    /* one that is missing is passed over */
    bool found;       /* nobody named them, so a link counts only if it leads to a file */
    bool then_remove; /* once they have arrived, so that they are not kept as results too */
};

/* The name under which one of its paths lands. */
const char *transfer_output_name(const struct output_batch *batch, const char *path);
bool transfer_passes_over(const struct output_batch *batch, const char *path);

/* What becomes of the files of an attempt that has ended. */
struct delivery {
    struct output_batch streams, files;
    bool leaves_files; /* some that it made are in neither, and are to be kept as results */
    bool may_resume;   /* a next attempt would need all of them */
    char *note;        /* names what is dropped by its dialect's rule; usually NULL */
};

void delivery_cleanup(struct delivery *delivery);
/* `inputs` are versions, or NULL if those are not known. */
struct delivery transfer_plan_delivery(const struct launch *launch, const struct result *result,
                                       const char *folder, const struct strv *inputs);
int transfer_send(struct file_stream *files, const struct output_batch *batch, struct error *err);
