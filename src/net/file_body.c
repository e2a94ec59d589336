#include "net/file_body.h"

#include <unistd.h>
#include <utlist.h>

#include "base/units.h"

static const int64_t patience_ms = 120000;

static struct file_body {
    struct bufferevent *client;
    int fd;
    int64_t sent;
    struct file_body *prev, *next;
} * bodies;

static void file_body_free(struct file_body *body)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is on that list */
    DL_DELETE(bodies, body);
    if (body->client)
        stream_finish(body->client);
    close(body->fd);
    free(body);
}

void file_bodies_free_all(void)
{
    LIST_EACH(body, bodies, next)
        file_body_free(body);
}

static void send_more(struct bufferevent *client, void *context)
{
    struct file_body *body = context;
    static char data[STREAM_HIGH_WATER];
    ssize_t got = pread(body->fd, data, sizeof data, body->sent);
    if (got <= 0)
        return file_body_free(body);
    body->sent += got;
    bufferevent_write(client, data, got);
}

static void on_broken(struct bufferevent *client, short what, void *body)
{
    file_body_free(body);
}

void http_reply_with_file(struct http_request *request, const char *type, int fd)
{
    struct file_body *body = NEW(struct file_body);
    *body = (struct file_body){ http_begin_body(request, type, lseek(fd, 0, SEEK_END)), fd };
    DL_APPEND(bodies, body);
    if (!body->client)
        return file_body_free(body);
    bufferevent_setcb(body->client, NULL, send_more, on_broken, body);
    bufferevent_disable(body->client, EV_READ);
    stream_set_timeouts(body->client, 0, patience_ms);
    send_more(body->client, body);
}
