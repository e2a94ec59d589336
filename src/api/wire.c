#include "api/wire.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/system.h"

/* For a peer to take bytes. */
static const int write_patience_s = 60;

int wire_open_local(struct wire *wire, const char *path, struct error *err)
{
    int fd = unix_connect(path, err);
    TRY(fd);
    *wire = (struct wire){ fd };
    return 0;
}

static int connect_to(const struct addrinfo *target, int patience_s)
{
    AUTO(fd) int fd = socket(target->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct timeval patience = { patience_s };
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){ 30 }, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){ 5 }, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    if (connect(fd, target->ai_addr, target->ai_addrlen) == 0)
        return fd_take(&fd);
    return errno == EINPROGRESS ? -ETIMEDOUT : -errno;
}

int wire_open_remote(struct wire *wire, const char *address, const char *pin, int patience_s,
                     struct error *err)
{
    struct address parsed;
    const struct tls_module *tls;
    TRY(address_parse(address, DEFAULT_PORT, &parsed, err));
    TRY(wire_load_tls(&tls, err));
    struct addrinfo *targets, hints = { .ai_socktype = SOCK_STREAM };
    int problem = getaddrinfo(parsed.host, format_label("%d", parsed.port).text, &hints, &targets);
    if (problem)
        return fail(err, -EHOSTUNREACH, "cannot find %s: %s", parsed.host, gai_strerror(problem));
    AUTO(fd) int fd = -EHOSTUNREACH;
    for (const struct addrinfo *target = targets; target && fd < 0; target = target->ai_next)
        fd = connect_to(target, patience_s);
    freeaddrinfo(targets);
    if (fd < 0)
        return fail(err, fd, "cannot connect to %s: %s", address, strerror(-fd));
    void *session = tls->handshake(fd, parsed.host, pin, err);
    int cause = errno == EKEYREJECTED || errno == ETIMEDOUT ? -errno : -ECONNRESET;
    if (!session)
        return fail_wrap(err, cause, "cannot connect to %s", address);
    fcntl(fd, F_SETFL, O_NONBLOCK);
    *wire = (struct wire){ fd_take(&fd), tls, session };
    return 0;
}

void wire_close(struct wire *wire)
{
    if (wire->session)
        wire->tls->close(TAKE(wire->session));
    fd_cleanup(&wire->fd);
}

static bool await(const struct wire *wire, short event, int64_t timeout_ms)
{
    return poll(&(struct pollfd){ wire->fd, event }, 1, (int)MIN(timeout_ms, INT32_MAX)) != 0;
}

int wire_write(struct wire *wire, const void *data, size_t length, struct error *err)
{
    for (const char *at = data, *end = at + length; at < end;) {
        ssize_t sent = wire->session ? wire->tls->write(wire->session, at, end - at)
                                     : send(wire->fd, at, end - at, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent < 0 &&
            (errno != EAGAIN || !await(wire, POLLOUT, write_patience_s * INT64_C(1000))))
            return fail(err, -ECONNRESET, "the connection to the controller broke");
        at += MAX(sent, 0);
    }
    return 0;
}

int wire_read(struct wire *wire, struct buf *out, int64_t timeout_ms, struct error *err)
{
    const size_t size = 64 * KIB; /* more than a TLS record, so none is left half read */
    for (;;) {
        char *room = buf_reserve(out, size);
        ssize_t got = wire->session ? wire->tls->read(wire->session, room, size)
                                    : recv(wire->fd, room, size, MSG_DONTWAIT);
        buf_truncate(out, out->length + MAX(got, 0));
        if (got > 0)
            return 0;
        if (got == 0 || errno != EAGAIN)
            return fail(err, -ECONNRESET, "the connection to the controller broke");
        if (!await(wire, POLLIN, timeout_ms))
            return fail(err, -ETIMEDOUT, "the controller does not answer");
    }
}
