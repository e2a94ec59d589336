/* berth recurring, and the part of `berth submit` that adds a recurring job. */
#pragma once

#include "cli/draft.h"

extern const struct command recurring_command;
extern const struct cli_option recurring_options[];

/* As draft_submit(), but it follows `recurring_options`. `*id` is that of the first run. */
int recurring_submit(struct draft *draft, const struct cli_args *args, struct api *api, int64_t *id,
                     struct error *err);
