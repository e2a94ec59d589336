/* Copying a file to the nodes of a job, for sbcast and srun --bcast. Each copy is a step that has
 * the file as its input. */
#pragma once

#include "api/api.h"

struct broadcast {
    const char *job;
    const char *nodes; /* NULL for all of the job's */
    const char *source, *target;
    bool force, preserve;
    bool with_libraries;  /* they go into the folder of broadcast_library_folder() */
    const char *excluded; /* folders whose libraries are left out; NULL for the usual */
};

/* Returns the exit status. The nodes have then said why it is not 0. */
int broadcast_send(const struct broadcast *broadcast, struct api *api, struct error *err);
char *broadcast_library_folder(const char *target);
