#include "node/linux/supervisor/spare.h"

#include <malloc.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/units.h"
#include "node/linux/parcel.h"

static const int patience_ms = 250;
/* What a large launch has made it hold would be counted in the next job's memory. */
static const size_t max_heap_bytes = 512 * KIB;

struct spares spares_open(void)
{
    int ends[2] = { -1, -1 };
    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends);
    return (struct spares){ ends[0], ends[1] };
}

bool spares_hand_over(const struct spares *spares, const char *request, const int fds[2])
{
    char nothing[2];
    for (int got[2]; parcel_receive(spares->front, nothing, sizeof nothing, got);) {
        AUTO(fd) int line = got[0];
        if (parcel_send(line, request, strlen(request), fds))
            return true;
    }
    return false;
}

bool spares_wait(const struct spares *spares, char *request, size_t size, int fds[2])
{
    int ends[2];
    if (mallinfo2().arena > max_heap_bytes ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0)
        return false;
    AUTO(fd) int line = ends[0];
    parcel_send(spares->back, "-", 1, (int[]){ ends[1], -1 });
    fd_cleanup(&ends[1]);
    poll(&(struct pollfd){ line, POLLIN }, 1, patience_ms);
    /* A request has come by now, or else its sender is told that it cannot. */
    shutdown(line, SHUT_RD);
    return parcel_receive(line, request, size, fds) && fds[0] >= 0;
}
