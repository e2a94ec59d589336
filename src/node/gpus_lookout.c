#include "node/gpus_lookout.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "net/child.h"

/* An answer is one packet, and a card takes less than a kilobyte of it. */
static const size_t max_answer = 192 * KIB;

static bool answer(const struct gpu_driver *driver)
{
    AUTO(cards) struct cards found = { 0 };
    AUTO(buf) struct buf text = { 0 };
    struct error err;
    json_open(&text, NULL, '{');
    if (driver->look(&found, &err) < 0)
        json_put_text(&text, "error", err.message);
    else
        record_put_members(&text, &cards_type, &found);
    json_close(&text, '}');
    return send(STDIN_FILENO, text.data, text.length, MSG_NOSIGNAL) >= 0;
}

static _Noreturn void serve(const struct gpu_driver *driver, int socket)
{
    /* Drivers print banners. */
    child_detach(socket, open("/dev/null", O_WRONLY));
    prctl(PR_SET_NAME, "berth-lookout");
    for (char question; read(STDIN_FILENO, &question, 1) == 1 && answer(driver);)
        continue;
    _exit(0);
}

static int start(struct lookout *lookout, struct error *err)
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

int lookout_ask(struct lookout *lookout, struct error *err)
{
    if (lookout->socket < 0)
        TRY(start(lookout, err));
    return send(lookout->socket, "?", 1, MSG_NOSIGNAL | MSG_DONTWAIT) < 0
               ? fail(err, -EPIPE, "the driver crashed")
               : 0;
}

int lookout_hear(struct lookout *lookout, int64_t deadline_ms, struct cards *found,
                 struct error *err)
{
    int wait_ms = (int)MAX(deadline_ms - clock_steady_ms(), 0);
    if (poll(&(struct pollfd){ lookout->socket, POLLIN }, 1, wait_ms) <= 0)
        return fail(err, -EAGAIN, "the driver does not answer");
    AUTO(buf) struct buf text = { 0 };
    ssize_t got = recv(lookout->socket, buf_reserve(&text, max_answer), max_answer, MSG_DONTWAIT);
    if (got <= 0)
        return fail(err, -EPIPE, "the driver crashed");
    AUTO(json) json_t *json = NULL;
    TRY(json_parse_object(text.data, got, &json, err));
    AUTO(free) char *error = json_dup_text(json, "error");
    return error ? fail(err, -EIO, "%s", error) : record_read(&cards_type, found, json, err);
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
