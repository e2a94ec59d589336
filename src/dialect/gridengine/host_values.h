/* The values that a host has of Grid Engine's own complexes. */
#pragma once

#include "model/view.h"

/* NULL if it has none. With `idle`, it is what the host would have if nothing ran there. */
char *ge_host_value(const struct node_view *node, const char *name, bool idle);
