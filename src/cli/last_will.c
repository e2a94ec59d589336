#include "cli/last_will.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

static _Noreturn void execute(struct api *api, const char *path, int pipe)
{
    /* It holds none of the command's streams, and outlives a signal to their group. */
    setsid();
    dup2(pipe, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    api->wire = API_CLOSED.wire;
    while (read(STDIN_FILENO, (char[1]){ 0 }, 1) < 0 && errno == EINTR)
        continue;
    struct error ignored; /* the command is gone, so there is nobody to tell */
    api_call(api, &(struct api_call){ "POST", path }, NULL, &ignored);
    _exit(0);
}

struct last_will last_will_make(struct api *api, const char *path)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return NO_LAST_WILL;
    pid_t child = fork();
    if (child == 0)
        execute(api, path, ends[0]);
    close(ends[0]);
    return (struct last_will){ child, ends[1] };
}

void last_will_cleanup(struct last_will *will)
{
    if (will->child > 0 && kill(will->child, SIGKILL) == 0)
        waitpid(will->child, NULL, 0);
    fd_cleanup(&will->pipe);
}
