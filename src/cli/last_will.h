/* A request that is made for a command if it is killed: a child waits to see that happen. */
#pragma once

#include <sys/types.h>

#include "api/api.h"

struct last_will {
    pid_t child;
    int pipe;
};

#define NO_LAST_WILL ((struct last_will){ -1, -1 })

/* The request is a POST to `path`, on a connection of its own. */
struct last_will last_will_make(struct api *api, const char *path);
/* Revokes it. */
void last_will_cleanup(struct last_will *will);
