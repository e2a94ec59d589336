/* The job's end of a transfer, in the job's folder. */
#pragma once

#include "model/launch.h"
#include "node/carry.h"

/* What the standard streams are called on the job's node. */
#define OUTPUT_NAME ".berth-output"
#define ERROR_NAME ".berth-error"

/* False for a standard stream that goes nowhere. */
bool transfer_is_file(const char *stream);
/* From the spool, as the node. `kind` is FAULT_INPUTS or FAULT_OUTPUTS. -ECONNRESET if it is worth
 * trying again. */
int transfer_connect(struct carrier *carrier, const char *name, const char *kind,
                     const struct launch *launch, struct error *err);
/* Adds what tells whether the job has since changed a file. */
void transfer_list_versions(const char *folder, struct strv *versions);
/* Points the launch's command and streams at what was brought. */
void transfer_use_copies(struct launch *launch);
/* Of a job that has not `exited` by itself, only its standard streams. `inputs` are versions. */
int transfer_send_outputs(struct carrier *carrier, const struct transfer *transfer, bool exited,
                          const struct strv *inputs, struct error *err);
