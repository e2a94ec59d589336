/* Reading a pool's configuration. It runs no command, and contacts no machine. */
#pragma once

#include "dialect/htcondor/source.h"

struct pool {
    struct source source; /* first */
    char *folder;
    struct strv losses; /* what berth cannot carry over, each with its place */
};

void pool_cleanup(struct pool *pool);
/* `folder`/condor_config, and the files that it leads to. */
int pool_read(struct pool *pool, const char *folder, struct error *err);
