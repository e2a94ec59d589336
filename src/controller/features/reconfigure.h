/* Putting a new configuration in force, in every module that depends on it. */
#pragma once

#include "controller/core/controller.h"

/* Adopts `config`, which was parsed from `text` and has been checked. */
void reconfigure(struct controller *ctl, struct config *config, const char *text, const char *hook,
                 const char *hook_files, const char *user);
