/* Keeps a session's terminal while browsers come and go, and shows each newcomer what it missed. */
#include <arpa/inet.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/system.h"
#include "node/linux/supervisor/app.h"

/* A viewer that falls further behind than what is kept skips ahead. */
static const size_t kept_bytes = 256 * KIB;
/* For the last output to be taken. It is less than the grace of a process that outlives its job. */
static const int64_t parting_ms = 800;
enum { MAX_VIEWERS = 16 };

struct viewer {
    int fd;          /* -1 for a free place */
    uint64_t seen;   /* of all the output that there has been */
    struct buf sent; /* by it, and not yet a whole frame */
};

struct keeper {
    struct buf output, typed;
    uint64_t total;
    struct viewer viewers[MAX_VIEWERS];
};

static void dismiss(struct viewer *viewer)
{
    fd_cleanup(&viewer->fd);
    buf_cleanup(&viewer->sent);
}

/* With no place free, the one that is furthest behind makes way: it has probably gone. */
static void admit(struct keeper *keeper, int door)
{
    struct viewer *place = keeper->viewers;
    for (struct viewer *each = place; each < keeper->viewers + MAX_VIEWERS && place->fd >= 0;
         each++)
        if (each->fd < 0 || each->seen < place->seen)
            place = each;
    dismiss(place);
    *place = (struct viewer){ accept4(door, NULL, NULL, SOCK_NONBLOCK),
                              keeper->total - keeper->output.length };
    uint32_t replayed = htonl((uint32_t)keeper->output.length);
    if (send(place->fd, &replayed, sizeof replayed, MSG_NOSIGNAL) < 0)
        dismiss(place);
}

static void hear(struct keeper *keeper, struct viewer *viewer)
{
    struct buf *sent = &viewer->sent;
    ssize_t got = read(viewer->fd, buf_reserve(sent, FRAME_MAX_SIZE), FRAME_MAX_SIZE);
    if (got <= 0)
        return got < 0 && errno == EAGAIN ? (void)0 : dismiss(viewer);
    buf_truncate(sent, sent->length + got);
    struct frame frame;
    for (int size; (size = frame_read(sent->data, sent->length, &frame));
         buf_drop_front(sent, size)) {
        if (size < 0)
            return dismiss(viewer);
        if (frame.type == FRAME_STDIN)
            buf_put(&keeper->typed, frame.data, frame.length);
        else
            terminal_resize(STDIN_FILENO, &frame);
    }
}

/* False if it has gone. */
static bool show(const struct keeper *keeper, struct viewer *viewer)
{
    size_t unseen = MIN(keeper->total - viewer->seen, keeper->output.length);
    ssize_t sent = send(viewer->fd, keeper->output.data + keeper->output.length - unseen, unseen,
                        MSG_NOSIGNAL);
    viewer->seen = keeper->total - unseen + MAX(sent, 0);
    return sent >= 0 || errno == EAGAIN;
}

/* False once the terminal is closed. */
static bool read_output(struct keeper *keeper)
{
    struct buf *output = &keeper->output;
    if (output->length > 2 * kept_bytes)
        buf_drop_front(output, output->length - kept_bytes);
    ssize_t got = read(STDIN_FILENO, buf_reserve(output, FRAME_MAX_SIZE), FRAME_MAX_SIZE);
    buf_truncate(output, output->length + MAX(got, 0));
    keeper->total += MAX(got, 0);
    return got > 0 || (got < 0 && errno == EAGAIN);
}

/* The program waits for the quickest viewer, so that Ctrl-C ends a flood at once. */
static bool wants_output(const struct keeper *keeper)
{
    uint64_t least_unseen = UINT64_MAX;
    for (const struct viewer *each = keeper->viewers; each < keeper->viewers + MAX_VIEWERS; each++)
        if (each->fd >= 0)
            least_unseen = MIN(least_unseen, keeper->total - each->seen);
    return least_unseen == UINT64_MAX || least_unseen < kept_bytes / 2;
}

static bool step(struct keeper *keeper, int door, int signals)
{
    enum { TERMINAL = MAX_VIEWERS, DOOR, SIGNALS, COUNT };
    struct buf *typed = &keeper->typed;
    struct pollfd fds[COUNT] = {
        [TERMINAL] = { STDIN_FILENO,
                       (wants_output(keeper) ? POLLIN : 0) | (typed->length ? POLLOUT : 0) },
        [DOOR] = { door, POLLIN },
        [SIGNALS] = { signals, POLLIN },
    };
    for (int i = 0; i < MAX_VIEWERS; i++) {
        const struct viewer *viewer = &keeper->viewers[i];
        fds[i] = (struct pollfd){ viewer->fd, (typed->length < kept_bytes ? POLLIN : 0) |
                                                  (viewer->seen < keeper->total ? POLLOUT : 0) };
    }
    poll(fds, COUNT, -1);
    for (int i = 0; i < MAX_VIEWERS; i++) {
        if (fds[i].revents & POLLOUT)
            show(keeper, &keeper->viewers[i]);
        if (fds[i].revents & ~POLLOUT)
            hear(keeper, &keeper->viewers[i]);
    }
    if (fds[DOOR].revents)
        admit(keeper, door);
    ssize_t taken = typed->length ? write(STDIN_FILENO, typed->data, typed->length) : 0;
    buf_drop_front(typed, MAX(taken, 0));
    return !fds[SIGNALS].revents && (!(fds[TERMINAL].revents & ~POLLOUT) || read_output(keeper));
}

/* The job's end is signalled at once, while its last output may still be in the terminal. */
static void hang_up(struct keeper *keeper)
{
    for (uint64_t most = keeper->total + kept_bytes / 2, before = 0;
         before < keeper->total && keeper->total < most; read_output(keeper))
        before = keeper->total;
    close(STDIN_FILENO);
}

static void see_off(struct keeper *keeper)
{
    for (int64_t until_ms = clock_steady_ms() + parting_ms, left_ms;
         (left_ms = until_ms - clock_steady_ms()) > 0;) {
        struct pollfd fds[MAX_VIEWERS];
        nfds_t behind = 0;
        for (struct viewer *each = keeper->viewers; each < keeper->viewers + MAX_VIEWERS; each++)
            if (each->fd >= 0 && show(keeper, each) && each->seen < keeper->total)
                fds[behind++] = (struct pollfd){ each->fd, POLLOUT };
        if (!behind)
            return;
        poll(fds, behind, (int)left_ms);
    }
}

static int catch_termination(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    int fd = signalfd(-1, &set, 0);
    if (fd >= 0)
        sigprocmask(SIG_BLOCK, &set, NULL);
    return fd;
}

int app_terminal_keep(void *path, struct error *err)
{
    static struct keeper keeper;
    closefrom(STDERR_FILENO + 1);
    for (int i = 0; i < MAX_VIEWERS; i++)
        keeper.viewers[i].fd = -1;
    /* It is ready once it has printed something. Until then, what goes wrong is in its log. */
    while (!keeper.total) {
        poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, -1);
        if (!read_output(&keeper))
            return 0;
    }
    int door = unix_listen(path, 0600, err);
    TRY(door);
    for (int signals = catch_termination(); step(&keeper, door, signals);)
        continue;
    hang_up(&keeper);
    see_off(&keeper);
    return 0;
}
