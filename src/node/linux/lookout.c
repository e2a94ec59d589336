/* The process of a GPU driver's lookout. */
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "net/child.h"
#include "node/gpus_lookout.h"

static _Noreturn void serve(const struct gpu_driver *driver, int socket)
{
    /* Drivers print banners. */
    child_detach(socket, open("/dev/null", O_WRONLY));
    prctl(PR_SET_NAME, "berth-lookout");
    lookout_serve(driver);
    _exit(0);
}

int lookout_start(struct lookout *lookout, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(err, "cannot make a socket");
    AUTO(fd) int ours = ends[0], theirs = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return fail_errno(err, "cannot start a process");
    if (pid == 0)
        serve(lookout->driver, theirs);
    lookout->pid = pid;
    lookout->socket = fd_take(&ours);
    return 0;
}

void lookout_dismiss(struct lookout *lookout)
{
    if (lookout->socket >= 0)
        kill(lookout->pid, SIGKILL);
    fd_cleanup(&lookout->socket);
}

bool lookout_reap(struct lookout *lookout)
{
    if (lookout->socket >= 0 || !lookout->pid)
        return true;
    if (waitpid(lookout->pid, NULL, WNOHANG) != 0)
        lookout->pid = 0;
    return !lookout->pid;
}
