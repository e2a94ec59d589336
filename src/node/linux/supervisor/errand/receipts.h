/* What an access node remembers of the logs that it has added to. If its answer is lost, the job's
 * node sends the log again, and that must add nothing. */
#pragma once

#include "model/launch.h"
#include "node/file_stream.h"

/* As the node, in its spool. -1 if it cannot keep one. `suffix` tells an attempt's receipts apart.
 */
int receipt_open(const struct launch *launch, const char *suffix);
/* For a struct growing_file, whose receipt counts the bytes that have been added. */
int receipt_add_new_bytes(const struct growing_file *file, int fd, int64_t offset, const char *data,
                          size_t length);
/* True only the first time for an attempt, or if there is no receipt. */
bool receipt_claim(int receipt);
