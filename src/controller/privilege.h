/* berthd needs root only to open its sockets and its folder. */
#pragma once

#include "base/error.h"

/* Makes `folder` the current one, and private. Run by root, it also hands the folder to the account
 * `berth`, or to an unused id where there is none, and becomes that user for good. */
int privilege_drop_into(const char *folder, struct error *err);
