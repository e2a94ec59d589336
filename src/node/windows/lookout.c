/* The process of a GPU driver's lookout. Its `pid` is the Job Object that holds it. */
#include "base/file.h"
#include "node/gpus_lookout.h"
#include "node/windows/roles.h"

int be_lookout(char **words)
{
    int socket = socket_take(STDIN_FILENO);
    SetStdHandle(STD_INPUT_HANDLE, handle_of(socket));
    for (size_t kind = 0; socket >= 0 && kind < GPU_KIND_COUNT; kind++)
        if (str_equal(gpu_drivers[kind]->name, words[0]))
            lookout_serve(gpu_drivers[kind]);
    return 0;
}

int lookout_start(struct lookout *lookout, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        return fail_errno(err, "cannot make a socket");
    AUTO(fd) int ours = ends[0], theirs = ends[1];
    AUTO(handle) HANDLE family = process_new_family(), process = NULL;
    struct spawn spawn = { ROLE_WORDS(ROLE_LOOKOUT, (char *)lookout->driver->name),
                           { -1, -1, -1 },
                           .family = family };
    TRY(role_start(spawn, theirs, &(struct buf){ 0 }, &process, err));
    lookout->pid = descriptor_of(TAKE(family));
    lookout->socket = fd_take(&ours);
    return 0;
}

void lookout_dismiss(struct lookout *lookout)
{
    if (lookout->socket >= 0)
        TerminateJobObject(handle_of((int)lookout->pid), EXIT_FAILURE);
    fd_cleanup(&lookout->socket);
}

bool lookout_reap(struct lookout *lookout)
{
    if (lookout->socket >= 0 || !lookout->pid)
        return true;
    if (!process_family_is_empty(handle_of((int)lookout->pid)))
        return false;
    CloseHandle(handle_of((int)lookout->pid));
    lookout->pid = 0;
    return true;
}
