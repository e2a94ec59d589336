/* The options for a ruled table, which sacct, sacctmgr and sshare have in common. */
#pragma once

#include "cli/command.h"
#include "dialect/slurm/formats.h"

extern const struct cli_option ruled_options[];

int ruled_read_layout(struct layout *layout, const struct field *fields, const char *names,
                      const struct cli_args *args, struct error *err);
/* For --helpformat. Returns an exit status. */
int ruled_list_fields(const struct field *fields);
