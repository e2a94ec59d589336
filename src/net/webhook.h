/* Posting JSON to someone else's server. */
#pragma once

#include "base/error.h"

/* Blocks for as long as the server likes, so call it in a child process. Follows no redirect. */
int webhook_post(const char *url, const char *json, struct error *err);
