/* `berth-node pilot`: a node that is a job of another cluster. */
#pragma once

#include "cli/command.h"

extern const struct command pilot_command;
