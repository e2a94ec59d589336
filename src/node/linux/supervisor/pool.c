#include "node/linux/supervisor/pool.h"

#include <malloc.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "node/linux/fd_message.h"

static const int patience_ms = 250;
/* What a large launch has made it hold would be counted in the next job's memory. */
static const size_t max_heap_bytes = 512 * KIB;

struct supervisor_pool supervisor_pool_open(void)
{
    int ends[2] = { -1, -1 };
    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends);
    return (struct supervisor_pool){ ends[0], ends[1], memfd_create("spare", MFD_CLOEXEC) };
}

bool supervisor_pool_hand_over(const struct supervisor_pool *pool, const char *request,
                               const int fds[2])
{
    char nothing[2];
    for (int got[2]; fd_message_receive(pool->front, nothing, sizeof nothing, got);) {
        AUTO(fd) int line = got[0];
        if (fd_message_send(line, request, strlen(request), fds))
            return true;
    }
    return false;
}

static bool await_request(const struct supervisor_pool *pool, int timeout_ms, char *request,
                          size_t size, int fds[2])
{
    int ends[2];
    if (mallinfo2().arena > max_heap_bytes ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0)
        return false;
    AUTO(fd) int line = ends[0];
    fd_message_send(pool->back, "-", 1, (int[]){ ends[1], -1 });
    fd_cleanup(&ends[1]);
    poll(&(struct pollfd){ line, POLLIN }, 1, timeout_ms);
    /* A request has come by now, or else its sender is told that it cannot. */
    shutdown(line, SHUT_RD);
    return fd_message_receive(line, request, size, fds) && fds[0] >= 0;
}

bool supervisor_pool_wait(const struct supervisor_pool *pool, char *request, size_t size,
                          int fds[2])
{
    return await_request(pool, patience_ms, request, size, fds);
}

bool supervisor_pool_be_spare(const struct supervisor_pool *pool, char *request, size_t size,
                              int fds[2])
{
    if (lockf(pool->spare_lock, F_TLOCK, 0) < 0)
        return false;
    bool has_come = await_request(pool, -1, request, size, fds);
    return lockf(pool->spare_lock, F_ULOCK, 0) == 0 && has_come;
}
