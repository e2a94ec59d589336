/* The stream functions of loop.h. */
#include <event2/bufferevent_ssl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <string.h>
#include <sys/socket.h>

#include "net/loop.h"

/* How long a peer gets to take its last bytes, and then to hang up. */
static const int64_t drain_ms = 60000, linger_ms = 2000;

struct bufferevent *stream_new(struct event_base *loop, int fd)
{
    evutil_make_socket_nonblocking(fd);
    struct bufferevent *stream = bufferevent_socket_new(loop, fd, BEV_OPT_CLOSE_ON_FREE);
    if (!stream)
        abort();
    return stream;
}

size_t stream_queued(struct bufferevent *stream)
{
    return evbuffer_get_length(bufferevent_get_output(stream));
}

void stream_send(struct bufferevent *stream, const void *data, size_t length)
{
    ssize_t sent = 0;
    if (!stream_queued(stream) && !bufferevent_openssl_get_ssl(stream))
        sent = send(bufferevent_getfd(stream), data, length, MSG_NOSIGNAL);
    size_t done = MAX(sent, 0);
    if (done < length)
        bufferevent_write(stream, (const char *)data + done, length - done);
}

void stream_set_timeouts(struct bufferevent *stream, int64_t read_ms, int64_t write_ms)
{
    struct timeval read = { read_ms / 1000, read_ms % 1000 * 1000 };
    struct timeval write = { write_ms / 1000, write_ms % 1000 * 1000 };
    bufferevent_set_timeouts(stream, read_ms ? &read : NULL, write_ms ? &write : NULL);
}

const char *stream_problem(struct bufferevent *stream, short what)
{
    int number = errno;
    unsigned long tls =
        bufferevent_openssl_get_ssl(stream) ? bufferevent_get_openssl_error(stream) : 0;
    if (what & BEV_EVENT_TIMEOUT)
        return "it has gone silent";
    if (what & BEV_EVENT_EOF)
        return "it closed the connection";
    for (; tls; tls = bufferevent_get_openssl_error(stream))
        if (ERR_GET_LIB(tls) == ERR_LIB_SSL && ERR_reason_error_string(tls))
            return ERR_reason_error_string(tls);
    return strerror(number);
}

static void discard_input(struct bufferevent *stream, void *context)
{
    evbuffer_drain(bufferevent_get_input(stream), SIZE_MAX);
}

static void free_now(struct bufferevent *stream, short what, void *deadline)
{
    trigger_free(deadline);
    bufferevent_free(stream);
}

static void on_lingered(void *stream)
{
    void *deadline;
    bufferevent_getcb(stream, NULL, NULL, NULL, &deadline);
    free_now(stream, 0, deadline);
}

/* Closing with input unread resets the connection, and the peer could lose our last bytes. */
static void linger(struct bufferevent *stream, void *deadline)
{
    shutdown(bufferevent_getfd(stream), SHUT_WR);
    trigger_after(deadline, linger_ms);
}

void stream_finish(struct bufferevent *stream)
{
    struct trigger *deadline = trigger_new(bufferevent_get_base(stream), on_lingered, stream);
    bufferevent_setcb(stream, discard_input, linger, free_now, deadline);
    bufferevent_setwatermark(stream, EV_READ | EV_WRITE, 0, 0);
    stream_set_timeouts(stream, 0, drain_ms);
    bufferevent_enable(stream, EV_READ | EV_WRITE);
    if (!stream_queued(stream))
        linger(stream, deadline);
}

static void splice_forward(struct bufferevent *from, void *to)
{
    bufferevent_write_buffer(to, bufferevent_get_input(from));
    if (stream_queued(to) > STREAM_HIGH_WATER)
        bufferevent_disable(from, EV_READ);
}

static void splice_drained(struct bufferevent *to, void *from)
{
    bufferevent_enable(from, EV_READ);
}

static void splice_ended(struct bufferevent *ended, short what, void *other)
{
    if (what & BEV_EVENT_CONNECTED)
        return;
    bufferevent_write_buffer(other, bufferevent_get_input(ended));
    bufferevent_free(ended);
    stream_finish(other);
}

void stream_splice(struct bufferevent *a, struct bufferevent *b)
{
    struct bufferevent *ends[] = { a, b };
    for (size_t i = 0; i < 2; i++) {
        bufferevent_setcb(ends[i], splice_forward, splice_drained, splice_ended, ends[1 - i]);
        bufferevent_setwatermark(ends[i], EV_READ, 0, 0);
        stream_set_timeouts(ends[i], 0, 0);
        bufferevent_enable(ends[i], EV_READ | EV_WRITE);
        splice_forward(ends[i], ends[1 - i]);
    }
}
