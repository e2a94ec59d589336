/* The node's side of berth-supervisor, which forks once for each request. It is a small program, so
 * that a fork is cheap, and it has none of the node's network code or keys. */
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/system.h"
#include "node/linux/fd_message.h"
#include "node/spool.h"
#include "node/system.h"

struct launcher {
    char *argv[4];
    int socket;
    pid_t pid;
};

static void stop(struct launcher *launcher)
{
    fd_cleanup(&launcher->socket);
    if (launcher->pid)
        waitpid(launcher->pid, NULL, 0);
    launcher->pid = 0;
}

void launcher_free(struct launcher *launcher)
{
    if (!launcher)
        return;
    stop(launcher);
    for (char **word = launcher->argv; *word; word++)
        free(*word);
    free(launcher);
}

static int start(struct launcher *launcher, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(err, "cannot make a socket");
    AUTO(fd) int ours = ends[0], theirs = ends[1];
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, theirs, STDIN_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    int problem =
        posix_spawn(&launcher->pid, launcher->argv[0], &files, NULL, launcher->argv, environ);
    posix_spawn_file_actions_destroy(&files);
    if (problem)
        return fail(err, -problem, "the node cannot start %s: %s", launcher->argv[0],
                    strerror(problem));
    launcher->socket = fd_take(&ours);
    return 0;
}

struct launcher *launcher_new(const char *node, const char *folder)
{
    struct launcher *launcher = NEW(struct launcher);
    *launcher = (struct launcher){
        { system_installed_path("lib/berth-supervisor"), xstrdup(node), xstrdup(folder) }, -1
    };
    /* Otherwise it starts with the first request. It clears away the slots of dead supervisors. */
    AUTO(strv) struct strv names = { 0 };
    folder_list(".", &names);
    VEC_EACH(name, &names)
        if (launcher->socket < 0 && str_after(*name, SPOOL_SLOT_PREFIX))
            start(launcher, &(struct error){ 0 });
    return launcher;
}

/* The second descriptor may be -1. */
static int send_request(struct launcher *launcher, const char *text, size_t length,
                        const int fds[2], struct error *err)
{
    if (launcher->socket >= 0 && fd_message_send(launcher->socket, text, length, fds))
        return 0;
    stop(launcher);
    TRY(start(launcher, err));
    if (!fd_message_send(launcher->socket, text, length, fds))
        return fail_errno(err, "the node cannot reach its launcher");
    return 0;
}

int spool_open_control(const char *name)
{
    return open(spool_file(name, SPOOL_CONTROL).text, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
}

int launcher_supervise(struct launcher *launcher, const char *name, bool attach, struct error *err)
{
    /* The supervisor's end is open from now on, if only in flight, so it never looks dead too
     * early. */
    struct label fifo = spool_file(name, SPOOL_CONTROL);
    if (mkfifo(fifo.text, 0600) < 0 && errno != EEXIST)
        return fail_errno(err, "the node cannot write its spool");
    AUTO(fd) int theirs = open(fifo.text, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    AUTO(fd) int ours = theirs < 0 ? -1 : spool_open_control(name), listener = -1;
    if (ours < 0)
        return fail_errno(err, "the node cannot write its spool");
    if (attach)
        TRY(listener = unix_listen(spool_file(name, SPOOL_ATTACH).text, 0600, err));
    TRY(send_request(launcher, name, strlen(name), (int[]){ theirs, listener }, err));
    return fd_take(&ours);
}

int launcher_run_errand(struct launcher *launcher, const char *request, size_t length,
                        struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(err, "cannot make a socket");
    AUTO(fd) int ours = ends[0], theirs = ends[1];
    TRY(send_request(launcher, request, length, (int[]){ theirs, -1 }, err));
    return fd_take(&ours);
}
