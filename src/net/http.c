#include "net/http.h"

#include <event2/bufferevent_ssl.h>
#include <inttypes.h>
#include <unistd.h>
#include <utlist.h>

#include "base/encoding.h"
#include "base/error_json.h"
#include "base/json.h"
#include "base/status.h"
#include "base/units.h"
#include "base/wording/general.h"
#include "net/connection_limits.h"
#include "net/tcp.h"

/* For a request to arrive whole, however slowly it drips, and for a reply to be taken. */
static const int64_t patience_ms = 60000;

struct tls_port {
    struct http_server *server;
    struct listener *listener;
    SSL_CTX *tls;
};

struct http_server {
    struct event_base *loop;
    const struct http_handler *handler;
    void *context;
    VEC(struct tls_port *) ports;
    struct http_connection *connections;
    struct connection_limits limits;
};

struct http_connection {
    struct http_request request; /* first, so that a request leads back to its connection */
    struct http_server *server;
    struct bufferevent *stream; /* NULL once the client has gone */
    struct trigger *deadline;
    struct http_peer peer;
    struct connection_slot slot;
    bool unwelcome; /* its client has too many already, all waiting for replies */
    struct http_parser parser;
    size_t body_limit;
    struct http_connection *prev, *next;
};

static void clear_request(struct http_connection *connection)
{
    struct http_request *request = &connection->request;
    free(request->path);
    strv_cleanup(&request->query);
    strv_cleanup(&request->headers);
    buf_cleanup(&request->body);
    buf_cleanup(&request->added);
    http_parser_cleanup(&connection->parser);
    *request = (struct http_request){ .peer = &connection->peer };
    connection->body_limit = 0;
    connection->slot.busy = false;
    connection_slot_hold(&connection->slot, 0);
}

/* Returns the stream, which is then the caller's. */
static struct bufferevent *detach(struct http_connection *connection)
{
    trigger_free(TAKE(connection->deadline));
    if (connection->stream) {
        DL_DELETE(connection->server->connections, connection);
        connection_limits_remove(&connection->server->limits, &connection->slot);
        bufferevent_setcb(connection->stream, NULL, NULL, NULL, NULL);
        bufferevent_setwatermark(connection->stream, EV_READ, 0, 0);
        stream_set_timeouts(connection->stream, 0, 0);
    }
    return TAKE(connection->stream);
}

static struct bufferevent *connection_free(struct http_connection *connection)
{
    struct bufferevent *stream = detach(connection);
    clear_request(connection);
    free(connection->peer.relay_node);
    free(connection->peer.relay_user);
    free(connection->peer.relay_key);
    free(connection->peer.local_user);
    free(connection);
    return stream;
}

static void drop(void *context)
{
    struct http_connection *connection = context;
    bufferevent_free(detach(connection));
    if (!connection->slot.busy)
        connection_free(connection);
    else if (connection->request.abandoned)
        connection->request.abandoned(connection->request.context);
}

static void put_head(struct buf *out, const struct http_request *request, int status,
                     const char *type, int64_t length)
{
    const char *added = buf_text(&request->added);
    buf_printf(out,
               "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nX-Content-Type-Options: nosniff\r\n%s%s%s%s",
               status, status_text(status), type, added,
               strstr(added, "Cache-Control: ") ? "" : "Cache-Control: no-store\r\n",
               status == 401 ? "WWW-Authenticate: Bearer\r\n" : "",
               request->last ? "Connection: close\r\n" : "");
    if (length == NONE)
        buf_puts(out, "Transfer-Encoding: chunked\r\n\r\n");
    else
        buf_printf(out, "Content-Length: %" PRId64 "\r\n\r\n", length);
}

void http_reply(struct http_request *request, int status, const char *type, const char *body,
                size_t length)
{
    struct http_connection *connection = (struct http_connection *)request;
    request->last = request->last || request->unread;
    if (connection->stream) {
        AUTO(buf) struct buf reply = { 0 };
        put_head(&reply, request, status, type, (int64_t)length);
        /* A small body is worth copying, to save a write. */
        size_t sent = request->head ? 0 : length, copied = sent > STREAM_HIGH_WATER ? 0 : sent;
        buf_put(&reply, body, copied);
        stream_send(connection->stream, reply.data, reply.length);
        if (sent > copied)
            stream_send(connection->stream, body, sent);
    }
    if (!connection->stream || request->last) {
        struct bufferevent *stream = connection_free(connection);
        if (stream)
            stream_dismiss(stream);
        return;
    }
    clear_request(connection);
    trigger_after(connection->deadline, patience_ms);
    if (evbuffer_get_length(bufferevent_get_input(connection->stream)))
        bufferevent_trigger(connection->stream, EV_READ, BEV_TRIG_DEFER_CALLBACKS);
}

struct bufferevent *http_take(struct http_request *request)
{
    return connection_free((struct http_connection *)request);
}

static struct bufferevent *hand_over(struct http_request *request, const char *head)
{
    struct bufferevent *stream = http_take(request);
    if (stream)
        stream_send(stream, head, strlen(head));
    return stream;
}

struct bufferevent *http_upgrade(struct http_request *request)
{
    return hand_over(request, "HTTP/1.1 101 Switching Protocols\r\n"
                              "Connection: Upgrade\r\nUpgrade: berth\r\n\r\n");
}

struct bufferevent *http_begin_body(struct http_request *request, const char *type, int64_t length)
{
    bool head_only = request->head;
    AUTO(buf) struct buf head = { 0 };
    request->last = true;
    put_head(&head, request, 200, type, length);
    struct bufferevent *stream = hand_over(request, head.data);
    if (stream && head_only)
        stream_finish(TAKE(stream));
    return stream;
}

void http_put_chunk(struct bufferevent *stream, const void *data, size_t length)
{
    struct evbuffer *out = bufferevent_get_output(stream);
    evbuffer_add_printf(out, "%zx\r\n", length);
    evbuffer_add(out, data, length);
    evbuffer_add(out, "\r\n", 2);
}

static bool split_url(struct http_request *request, const char *url)
{
    size_t length = strcspn(url, "?");
    request->path = xstrndup(url, length);
    strv_split(&request->query, url + length + (url[length] == '?'), "&");
    VEC_EACH(entry, &request->query)
        if (!url_decode(*entry))
            return false;
    return true;
}

/* False if a body of `size` is more than this request may have. No more of it is read then. */
static bool admit_body(struct http_connection *connection, uint64_t size)
{
    const struct http_server *server = connection->server;
    if (size > HTTP_SMALL_BODY && !connection->body_limit)
        connection->body_limit = server->handler->body_limit(server->context, &connection->request);
    if (size <= MAX(connection->body_limit, HTTP_SMALL_BODY))
        return true;
    connection->request.too_large = connection->request.last = true;
    return false;
}

enum read_progress { KEEP_READING, READ_ENOUGH };

static int on_head(struct http_connection *connection, struct error *err)
{
    static const char go_on[] = "HTTP/1.1 100 Continue\r\n\r\n";
    struct http_request *request = &connection->request;
    struct http_head *head = &connection->parser.head;
    request->head = str_equal(head->method, "HEAD");
    request->method = request->head ? "GET" : head->method;
    request->target = head->target;
    request->last = head->last || head->upgrade;
    request->headers = head->fields;
    head->fields = (struct strv){ 0 };
    if (!split_url(request, request->target))
        return fail(err, -EPROTO, "its query has a malformed escape");
    if (!connection->server->handler->body_limit) {
        request->unread = head->chunked ? NONE : head->length;
        return READ_ENOUGH;
    }
    if (!admit_body(connection, head->length))
        return READ_ENOUGH;
    if (str_equal_nocase(http_header(request, "expect"), "100-continue"))
        stream_send(connection->stream, go_on, strlen(go_on));
    return KEEP_READING;
}

static enum read_progress on_body(struct http_connection *connection, struct http_bytes piece)
{
    buf_put(&connection->request.body, piece.data, piece.length);
    size_t size = connection->request.body.length;
    if (!connection_slot_hold(&connection->slot, size) && size > HTTP_SMALL_BODY) {
        connection->unwelcome = true;
        return READ_ENOUGH;
    }
    return admit_body(connection, size) ? KEEP_READING : READ_ENOUGH;
}

/* Returns an enum read_progress. With KEEP_READING, the input is used up. */
static int read_request(struct http_connection *connection, struct http_bytes *input,
                        struct error *err)
{
    for (;;) {
        struct http_bytes body;
        int event = http_parse(&connection->parser, input, &body, err);
        TRY(event);
        if (event == HTTP_WANTS_MORE)
            return KEEP_READING;
        if (event == HTTP_GOT_END)
            return READ_ENOUGH;
        int progress =
            event == HTTP_GOT_HEAD ? on_head(connection, err) : (int)on_body(connection, body);
        if (progress != KEEP_READING)
            return progress;
    }
}

static void refuse(struct http_connection *connection, const struct error *err)
{
    AUTO(buf) struct buf body = { 0 };
    error_put_refusal(&body, err, -EIO, false);
    buf_putc(&body, '\n');
    connection->request.last = true;
    http_reply(&connection->request, error_status(err, -EIO), "application/json", body.data,
               body.length);
}

static void on_readable(struct bufferevent *stream, void *context)
{
    struct http_connection *connection = context;
    struct evbuffer *input = bufferevent_get_input(stream);
    struct evbuffer_iovec piece;
    loop_note_work();
    /* A client that sends requests and takes no replies waits until it has taken them. */
    while (!connection->slot.busy && stream_queued(stream) <= STREAM_HIGH_WATER &&
           evbuffer_get_length(input) && evbuffer_peek(input, -1, NULL, &piece, 1) > 0) {
        struct http_bytes rest = { piece.iov_base, piece.iov_len };
        struct error err;
        int progress = read_request(connection, &rest, &err);
        if (progress == -E2BIG)
            return refuse(connection, error_set_as(&err, headers_too_large, .detail = err.message));
        if (progress < 0)
            return refuse(connection, error_set_as(&err, request_malformed, .detail = err.message));
        evbuffer_drain(input, piece.iov_len - rest.length);
        if (progress == READ_ENOUGH && connection->unwelcome)
            return refuse(connection, error_set_as(&err, too_many_connections));
        if (progress == READ_ENOUGH) {
            connection->slot.busy = true;
            trigger_cancel(connection->deadline);
            return connection->server->handler->handle(connection->server->context,
                                                       &connection->request);
        }
    }
}

static void on_event(struct bufferevent *stream, short what, void *connection)
{
    if (!(what & BEV_EVENT_CONNECTED))
        drop(connection);
}

/* What its connections are counted under. */
static char *client_name(const struct http_peer *peer)
{
    if (peer->relay_node)
        return xasprintf("%s@%s", peer->relay_user ?: "", peer->relay_node);
    return xstrdup(peer->local_user ?: peer->address);
}

static void make_room(struct http_connection *connection)
{
    const struct http_peer *peer = &connection->peer;
    struct http_server *server = connection->server;
    struct connection_limits *limits = &server->limits;
    AUTO(free) char *client = client_name(peer);
    connection->slot.owner = connection;
    connection_limits_add(limits, &connection->slot, client);
    size_t awaited =
        *peer->address && server->handler->awaited ? server->handler->awaited(server->context) : 0;
    const struct connection_slot *surplus;
    while ((surplus = connection_limits_surplus(limits, &connection->slot, awaited)) &&
           surplus != &connection->slot)
        drop(surplus->owner);
    connection->unwelcome = surplus;
}

static void add_connection(struct http_server *server, struct bufferevent *stream,
                           struct http_peer peer)
{
    struct http_connection *connection = NEW(struct http_connection);
    connection->server = server;
    connection->stream = stream;
    connection->peer = peer;
    connection->deadline = trigger_new(server->loop, drop, connection);
    connection->parser = (struct http_parser){ HTTP_REQUEST };
    clear_request(connection);
    DL_APPEND(server->connections, connection);
    make_room(connection);
    trigger_after(connection->deadline, patience_ms);
    /* At libevent's 16 KiB, a page of a listing would wake its reader on thirty turns. */
    bufferevent_set_max_single_write(stream, 256 * KIB);
    bufferevent_setcb(stream, on_readable, on_readable, on_event, connection);
    bufferevent_setwatermark(stream, EV_READ, 0, STREAM_HIGH_WATER);
    stream_set_timeouts(stream, 0, patience_ms);
    bufferevent_enable(stream, EV_READ | EV_WRITE);
    on_readable(stream, connection);
}

static void on_accepted(void *context, int fd)
{
    const struct tls_port *port = context;
    struct http_server *server = port->server;
    struct http_peer peer = { 0 };
    tcp_tune(fd);
    tcp_peer_address(fd, peer.address, sizeof peer.address);
    struct bufferevent *stream = bufferevent_openssl_socket_new(
        server->loop, fd, SSL_new(port->tls), BUFFEREVENT_SSL_ACCEPTING, BEV_OPT_CLOSE_ON_FREE);
    if (!stream)
        return (void)close(fd);
    add_connection(server, stream, peer);
}

void http_server_adopt(struct http_server *server, struct bufferevent *stream, const char *node,
                       const char *key_hash, const char *user)
{
    add_connection(server, stream,
                   (struct http_peer){ .relay_node = xstrdup(node),
                                       .relay_user = xstrdup(user),
                                       .relay_key = xstrdup(key_hash) });
}

void http_server_adopt_local(struct http_server *server, struct bufferevent *stream,
                             const char *user, uid_t uid)
{
    add_connection(server, stream, (struct http_peer){ true, uid, .local_user = xstrdup(user) });
}

void http_server_resume(struct http_server *server, struct bufferevent *stream)
{
    struct http_peer peer = { 0 };
    tcp_peer_address(bufferevent_getfd(stream), peer.address, sizeof peer.address);
    add_connection(server, stream, peer);
}

void http_server_listen(struct http_server *server, int fd, SSL_CTX *tls)
{
    struct tls_port *port = NEW(struct tls_port);
    *port = (struct tls_port){ server, listener_new(server->loop, fd, on_accepted, port), tls };
    VEC_PUSH(&server->ports, port);
}

struct http_server *http_server_new(struct event_base *loop, const struct http_handler *handler,
                                    void *context)
{
    struct http_server *server = NEW(struct http_server);
    *server =
        (struct http_server){ loop, handler, context, .limits.open_files = loop_open_files() };
    return server;
}

void http_server_stop_listening(struct http_server *server)
{
    VEC_EACH(port, &server->ports) {
        listener_free((*port)->listener);
        free(*port);
    }
    server->ports.count = 0;
}

void http_server_free(struct http_server *server)
{
    if (!server)
        return;
    http_server_stop_listening(server);
    while (server->connections)
        drop(server->connections);
    free(server->ports.items);
    free(server);
}
