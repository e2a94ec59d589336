#include "net/idle_streams.h"

#include <utlist.h>

#include "base/str.h"

/* Longer than the gaps in loading a page, and shorter than servers wait for another request. */
static const int64_t kept_ms = 1500;
/* A browser makes six connections. Each that is kept is also a process on a node. */
static const size_t most_per_server = 8;

static struct idle_stream {
    char *server;
    struct bufferevent *stream;
    struct idle_stream *prev, *next;
} * idle_streams;

static struct bufferevent *take(struct idle_stream *idle)
{
    struct bufferevent *stream = idle->stream;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is on that list */
    DL_DELETE(idle_streams, idle);
    free(idle->server);
    free(idle);
    bufferevent_setcb(stream, NULL, NULL, NULL, NULL);
    stream_set_timeouts(stream, 0, 0);
    return stream;
}

static void on_input(struct bufferevent *stream, void *idle)
{
    bufferevent_free(take(idle));
}

static void on_event(struct bufferevent *stream, short what, void *idle)
{
    bufferevent_free(take(idle));
}

void idle_streams_adopt(const char *server, struct bufferevent *stream)
{
    size_t count = 0;
    LIST_EACH(other, idle_streams, next)
        count += str_equal(other->server, server);
    if (count >= most_per_server || evbuffer_get_length(bufferevent_get_input(stream)))
        return bufferevent_free(stream);
    struct idle_stream *idle = NEW(struct idle_stream);
    *idle = (struct idle_stream){ xstrdup(server), stream };
    DL_PREPEND(idle_streams, idle);
    bufferevent_setcb(stream, on_input, NULL, on_event, idle);
    stream_set_timeouts(stream, kept_ms, 0);
    bufferevent_enable(stream, EV_READ);
}

struct bufferevent *idle_streams_take(const char *server)
{
    LIST_EACH(idle, idle_streams, next)
        if (str_equal(idle->server, server))
            return take(idle);
    return NULL;
}

void idle_streams_free_all(void)
{
    LIST_EACH(idle, idle_streams, next)
        bufferevent_free(take(idle));
}
