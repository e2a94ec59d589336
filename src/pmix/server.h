/* lib/berth-pmix: the PMIx server for one step on one node. The step's watcher runs it as the job's
 * owner, with two arguments: the descriptor of its line to the step's client, and the node's
 * position in the step. With no arguments it only shows that its libraries can be loaded.
 *
 * Its input is a JSON object with the `step` and its `namespace`. Its last line of output is one
 * with the `variables` of each of the node's processes. Then it serves until its line closes. */
#pragma once

#include <pmix.h>
#include <pmix_server.h>

#include "model/step.h"

struct server {
    struct step step;
    size_t position;
    pmix_nspace_t namespace;
    char *folder; /* for the library's files, and its clients' */
    int line;
};

/* requests.c: what the library cannot answer on one node alone. */
/* Borrows the server for good. */
pmix_server_module_t *requests_begin(const struct server *server);
/* Until the line closes. */
void requests_serve(void);

/* world.c: tells the library of the step's nodes and processes. */
pmix_status_t world_register(const struct server *server);
