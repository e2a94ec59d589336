/* Bytes from a peer. The first says what they are taken for, and the second how many come at once.
 */
#include <sys/socket.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/file.h"
#include "cli/pmi.h"
#include "cli/pmix_hub.h"
#include "fuzz.h"
#include "net/forward.h"
#include "net/input_scan.h"
#include "net/link.h"
#include "net/websocket.h"

static struct event_base *loop;
static struct http_server *server;
static struct websocket *websocket;
static struct link *node_link;
static int app = -1; /* the far end of what a request has been forwarded to */
static struct error err;

static struct bufferevent *connect_stream(int *far)
{
    int ends[2];
    assert(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    *far = ends[1];
    return stream_new(loop, ends[0]);
}

static void turn(void)
{
    for (int i = 0; i < 3; i++)
        event_base_loop(loop, EVLOOP_NONBLOCK);
}

static void feed(int fd, const char *data, size_t length, size_t piece)
{
    char discarded[4096];
    for (size_t at = 0; at < length; at += piece) {
        if (send(fd, data + at, MIN(piece, length - at), MSG_NOSIGNAL) < 0)
            break;
        turn();
        while (read(fd, discarded, sizeof discarded) > 0)
            continue;
    }
}

static void echo(void *context, const char *data, size_t length)
{
    websocket_send(websocket, WEBSOCKET_BINARY, data, length);
}

static void close_websocket(void *context)
{
    websocket_free(TAKE(websocket));
}

static void answer(void *context, struct http_request *request)
{
    static const struct websocket_handler handler = { echo, .closed = close_websocket };
    free(http_cookie(request, "berth"));
    if (websocket_check(request, &err) == 0) {
        websocket = websocket_accept(request, &handler, NULL);
        return;
    }
    http_mark_download(request, request->query.count ? request->query.items[0] : request->path);
    http_reply(request, 200, "text/plain", buf_text(&request->body), request->body.length);
}

static size_t body_limit(void *context, const struct http_request *request)
{
    return http_header(request, "authorization") ? 2 * HTTP_SMALL_BODY : 0;
}

static bool keep_header(const char *context, struct buf *header)
{
    return true;
}

static void pass_on(void *context, struct http_request *request)
{
    if (request->unread == NONE)
        return http_reply(request, 411, "text/plain", "", 0);
    AUTO(free) char *target = xstrdup(request->target);
    fd_cleanup(&app);
    forward_start(request, connect_stream(&app),
                  &(struct forward_plan){ server, target, &request->headers, keep_header, "" });
}

/* After a line of "==", if there is one, comes the reply of the app behind the proxy. */
static void try_http(const struct http_handler *handler, const char *data, size_t length,
                     size_t piece)
{
    const char *end = data + length, *reply = memmem(data, length, "==\n", 3) ?: end;
    int client;
    server = http_server_new(loop, handler, NULL);
    http_server_adopt(server, connect_stream(&client), "n1", NULL, "ada");
    feed(client, data, reply - data, piece);
    if (app >= 0 && reply < end)
        feed(app, reply + 3, end - reply - 3, piece);
    fd_cleanup(&app);
    turn();
    close(client);
    turn();
    close_websocket(NULL);
    forwards_free_all();
    http_server_free(server);
    streams_free_all();
    fd_cleanup(&app);
}

static int answer_ping(void *context, const struct link_message *message, struct error *error)
{
    AUTO(buf) struct buf pong = { 0 };
    link_begin(&pong, "pong");
    link_send(node_link, &pong);
    return 0;
}

static void close_link(void *context, const char *why)
{
    link_free(TAKE(node_link));
}

static void try_link(const char *data, size_t length, size_t piece)
{
    static const struct link_route routes[] = { { "ping", answer_ping }, { 0 } };
    AUTO(fd) int node = -1;
    node_link = link_new(connect_stream(&node), routes, close_link, NULL);
    feed(node, data, length, piece);
    close_link(NULL, "");
}

static void try_channel(const char *data, size_t length, size_t piece)
{
    AUTO(channel) struct channel channel = { 0 };
    channel_send(&channel, FRAME_STDOUT, "sent before", 11);
    channel_connect(&channel);
    for (size_t at = 0; at < length; at += piece) {
        if (!channel_receive(&channel, data + at, MIN(piece, length - at))) {
            channel_disconnect(&channel);
            channel_connect(&channel);
        }
        for (struct frame frame; channel_peek(&channel, &frame); channel_consume(&channel))
            frame_take_rank(&frame);
    }
}

static void drop_line(void *context, int64_t rank, const char *line)
{
}

static void try_pmi(const char *data, size_t length, size_t piece)
{
    AUTO(step) struct step step = { 0 };
    step_cleanup(&step);
    assert(record_parse(&step_type, &step, "{\"allocation\":[{\"node\":\"n1\",\"processes\":2}]}",
                        &err) == 0);
    struct pmi *pmi = pmi_new(&step, drop_line, NULL);
    for (size_t at = 0; at < length; at += piece)
        for (int rank = 0; rank < 2; rank++)
            pmi_receive(pmi, rank, data + at, MIN(piece, length - at), &err);
    pmi_free(pmi);
}

static void try_pmix(const char *data, size_t length, size_t piece)
{
    AUTO(step) struct step step = { 0 };
    AUTO(channel) struct channel channel = { 0 };
    step_cleanup(&step);
    assert(record_parse(&step_type, &step,
                        "{\"allocation\":[{\"node\":\"n1\",\"processes\":2},"
                        "{\"node\":\"n2\",\"processes\":1}]}",
                        &err) == 0);
    struct pmix_hub *hub = pmix_hub_new(&step);
    for (size_t at = 0; at < length; at += piece) {
        for (size_t node = 0; node < 2; node++) {
            pmix_hub_receive(hub, node, data + at, MIN(piece, length - at), &err);
            pmix_hub_send(hub, node, &channel);
        }
    }
    pmix_hub_free(hub);
}

static void try_input_scans(const char *data, size_t length, size_t piece)
{
    for (enum input_framing framing = 0; framing < INPUT_ENCRYPTED; framing++) {
        struct input_scan whole = { framing }, in_pieces = { framing };
        bool has_input = false;
        for (size_t at = 0; at < length; at += piece)
            has_input |= input_scan(&in_pieces, data + at, MIN(piece, length - at), 0);
        assert(has_input == input_scan(&whole, data, length, 0));
    }
}

void fuzz(const char *input, size_t length)
{
    static const struct http_handler api = { answer, body_limit }, proxy = { pass_on };
    if (length < 2)
        return;
    loop = loop ?: loop_new();
    size_t piece = input[1] > ' ' ? (size_t)input[1] - ' ' : length;
    try_input_scans(input + 2, length - 2, piece);
    if (*input == 'h' || *input == 'f')
        try_http(*input == 'h' ? &api : &proxy, input + 2, length - 2, piece);
    else if (*input == 'l')
        try_link(input + 2, length - 2, piece);
    else if (*input == 'c')
        try_channel(input + 2, length - 2, piece);
    else if (*input == 'p')
        try_pmi(input + 2, length - 2, piece);
    else if (*input == 'x')
        try_pmix(input + 2, length - 2, piece);
    turn();
}
