/* The syntax of configuration files: [kind name] sections and key = value lines.
 *
 * A line that starts with '#' or ';' is a comment, as is the rest of a line from a '#' that follows
 * a blank. A value may stand in double quotes, which keep such a '#'. */
#pragma once

#include "base/error.h"

struct ini_handler {
    /* `kind` and `key` come in lower case. `name` is empty if the section has none. */
    int (*section)(void *context, const char *kind, const char *name, int line, struct error *err);
    int (*entry)(void *context, const char *key, const char *value, int line, struct error *err);
};

/* Errors begin "SOURCE:LINE: ". */
int ini_parse(const char *text, const char *source, const struct ini_handler *handler,
              void *context, struct error *err);
