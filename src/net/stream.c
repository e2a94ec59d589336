/* The stream functions of loop.h. */
#include <event2/bufferevent_ssl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <string.h>
#include <sys/socket.h>
#include <uthash.h>
#include <utlist.h>

#include "base/str.h"
#include "base/units.h"
#include "net/loop.h"

/* How long a peer gets to take its last bytes, and then to hang up. */
static const int64_t drain_ms = 60000, linger_ms = 2000;
static const size_t most_dismissed = 256;
/* libevent 2.1 reads no more than this from a socket in one turn of the loop. */
static const size_t libevent_read_bytes = 4096;
/* Together with what libevent has read, this fits in one of its blocks of 256 KiB. */
static const size_t further_read_bytes = 248 * KIB;

/* An orphan is a stream that is being finished or spliced, and has no owner but this table. */
static struct orphan {
    struct bufferevent *stream;
    struct trigger *deadline;
    char *pass;
    struct stream_tap *tap;
    struct orphan *prev, *next; /* if it has been dismissed */
    UT_hash_handle hh;
} * orphans, *dismissed;
static size_t dismissed_count;

static struct orphan *orphan_of(struct bufferevent *stream)
{
    struct orphan *orphan;
    HASH_FIND_PTR(orphans, &stream, orphan);
    if (orphan)
        return orphan;
    orphan = NEW(struct orphan);
    orphan->stream = stream;
    HASH_ADD_PTR(orphans, stream, orphan);
    return orphan;
}

static void orphan_free(void *context)
{
    AUTO(free) struct orphan *orphan = context;
    HASH_DEL(orphans, orphan);
    if (orphan->prev) {
        DL_DELETE(dismissed, orphan);
        dismissed_count--;
    }
    free(orphan->pass);
    free(orphan->tap);
    trigger_free(orphan->deadline);
    bufferevent_free(orphan->stream);
}

void streams_free_all(void)
{
    while (orphans)
        orphan_free(orphans);
}

/* Follows a read of libevent's that was cut short by its limit. An error, or the end of the input,
 * is still there for libevent to find. */
static void read_further(struct evbuffer *input, const struct evbuffer_cb_info *change,
                         void *stream)
{
    struct evbuffer_iovec room;
    if (change->n_added != libevent_read_bytes || evbuffer_get_length(input) >= STREAM_HIGH_WATER ||
        evbuffer_reserve_space(input, further_read_bytes, &room, 1) != 1)
        return;
    ssize_t got = recv(bufferevent_getfd(stream), room.iov_base, further_read_bytes, 0);
    room.iov_len = MAX(got, 0);
    evbuffer_commit_space(input, &room, 1);
}

struct bufferevent *stream_new(struct event_base *loop, int fd)
{
    evutil_make_socket_nonblocking(fd);
    struct bufferevent *stream = bufferevent_socket_new(loop, fd, BEV_OPT_CLOSE_ON_FREE);
    if (!stream || !evbuffer_add_cb(bufferevent_get_input(stream), read_further, stream))
        abort();
    bufferevent_set_max_single_write(stream, STREAM_HIGH_WATER);
    return stream;
}

size_t stream_queued(struct bufferevent *stream)
{
    return evbuffer_get_length(bufferevent_get_output(stream));
}

void stream_send(struct bufferevent *stream, const void *data, size_t length)
{
    ssize_t sent = 0; /* after a failure, libevent tries again and reports it to the owner */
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
    int number = EVUTIL_SOCKET_ERROR();
    unsigned long tls =
        bufferevent_openssl_get_ssl(stream) ? bufferevent_get_openssl_error(stream) : 0;
    if (what & BEV_EVENT_TIMEOUT)
        return "it has gone silent";
    if (what & BEV_EVENT_EOF)
        return "it closed the connection";
    for (; tls; tls = bufferevent_get_openssl_error(stream))
        if (ERR_GET_LIB(tls) == ERR_LIB_SSL && ERR_reason_error_string(tls))
            return ERR_reason_error_string(tls);
    return evutil_socket_error_to_string(number);
}

static void discard_input(struct bufferevent *stream, void *context)
{
    evbuffer_drain(bufferevent_get_input(stream), SIZE_MAX);
}

static void free_now(struct bufferevent *stream, short what, void *orphan)
{
    orphan_free(orphan);
}

/* Closing with input unread resets the connection, and the peer could lose our last bytes. */
static void linger(struct bufferevent *stream, void *orphan)
{
    shutdown(bufferevent_getfd(stream), SHUT_WR);
    trigger_after(((struct orphan *)orphan)->deadline, linger_ms);
}

void stream_finish(struct bufferevent *stream)
{
    struct orphan *orphan = orphan_of(stream);
    orphan->deadline = trigger_new(bufferevent_get_base(stream), orphan_free, orphan);
    bufferevent_setcb(stream, discard_input, linger, free_now, orphan);
    bufferevent_setwatermark(stream, EV_READ | EV_WRITE, 0, 0);
    stream_set_timeouts(stream, 0, drain_ms);
    bufferevent_enable(stream, EV_READ | EV_WRITE);
    if (!stream_queued(stream))
        linger(stream, orphan);
}

void stream_dismiss(struct bufferevent *stream)
{
    if (dismissed_count == most_dismissed)
        orphan_free(dismissed);
    stream_finish(stream);
    struct orphan *orphan = orphan_of(stream);
    DL_APPEND(dismissed, orphan);
    dismissed_count++;
}

static void pass_on(struct bufferevent *from, struct bufferevent *to, const void *data,
                    size_t length)
{
    struct stream_tap *tap = orphan_of(from)->tap;
    if (tap)
        tap->saw(tap, data, length);
    if (length)
        stream_send(to, data, length);
}

static void splice_forward(struct bufferevent *from, void *to)
{
    struct evbuffer *input = bufferevent_get_input(from);
    size_t length = evbuffer_get_length(input);
    pass_on(from, to, evbuffer_pullup(input, -1), length);
    evbuffer_drain(input, length);
    if (stream_queued(to) > STREAM_HIGH_WATER)
        bufferevent_disable(from, EV_READ);
}

static void splice_drained(struct bufferevent *to, void *from)
{
    bufferevent_enable(from, EV_READ);
}

static void splice_ended(struct bufferevent *ended, short what, void *other);

/* A peer that hangs up can fail a write of ours before we have read its last bytes. Those are still
 * passed on, and the read that finds their end ends the splice. */
static void splice_read_rest(struct bufferevent *deaf, struct bufferevent *other)
{
    bufferevent_disable(deaf, EV_WRITE);
    stream_set_timeouts(deaf, linger_ms, 0);
    bufferevent_enable(deaf, EV_READ);
    bufferevent_setcb(other, discard_input, splice_drained, splice_ended, deaf);
    bufferevent_enable(other, EV_READ);
}

static void splice_ended(struct bufferevent *ended, short what, void *other)
{
    if (what & BEV_EVENT_CONNECTED)
        return;
    if (what & BEV_EVENT_WRITING)
        return splice_read_rest(ended, other);
    bufferevent_write_buffer(other, bufferevent_get_input(ended));
    orphan_free(orphan_of(ended));
    stream_finish(other);
}

void stream_splice(struct bufferevent *a, struct bufferevent *b)
{
    struct bufferevent *ends[] = { a, b };
    for (size_t i = 0; i < 2; i++) {
        orphan_of(ends[i]);
        bufferevent_setcb(ends[i], splice_forward, splice_drained, splice_ended, ends[1 - i]);
        bufferevent_setwatermark(ends[i], EV_READ, 0, 0);
        stream_set_timeouts(ends[i], 0, 0);
        bufferevent_enable(ends[i], EV_READ | EV_WRITE);
        splice_forward(ends[i], ends[1 - i]);
    }
}

void stream_adopt_tap(struct bufferevent *stream, struct stream_tap *tap)
{
    orphan_of(stream)->tap = tap;
}

void stream_set_pass(struct bufferevent *stream, const char *pass)
{
    str_set(&orphan_of(stream)->pass, pass);
}

void streams_review(bool (*is_good)(void *context, const char *pass), void *context)
{
    HASH_EACH(orphan, orphans)
        if (orphan->pass && !is_good(context, orphan->pass))
            bufferevent_trigger_event(orphan->stream, BEV_EVENT_EOF, BEV_TRIG_DEFER_CALLBACKS);
}
