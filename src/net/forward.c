#include "net/forward.h"

#include <inttypes.h>
#include <utlist.h>

#include "base/status.h"
#include "net/idle_streams.h"
#include "net/stream_reply.h"

/* For a client that has stopped taking the reply. An upstream server may think for ever. */
static const int64_t patience_ms = 120000;

static struct forward {
    struct http_server *server;
    struct http_request *request; /* until `client` is taken from it */
    struct bufferevent *client, *upstream;
    char *upstream_name; /* NULL unless that connection may be kept */
    void (*retry)(void *context, struct http_request *request);
    void *retry_context;
    bool (*review)(const char *context, struct buf *header);
    const char *(*suffix_for)(const struct http_head *reply, struct buf *headers);
    char *context, *pass;
    struct stream_tap *tap;
    int64_t unsent; /* of the request's body */
    bool last, may_upgrade;

    struct http_reader reply;
    bool begun, chunked; /* the reply to the client */
    const char *suffix;  /* of that reply's body */
    struct forward *prev, *next;
} * forwards;

static void forward_free(struct forward *forward)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is on that list */
    DL_DELETE(forwards, forward);
    if (forward->request)
        forward->client = http_take(forward->request);
    if (forward->client)
        stream_finish(forward->client);
    if (forward->upstream)
        bufferevent_free(forward->upstream);
    http_reader_cleanup(&forward->reply);
    free(forward->upstream_name);
    free(forward->context);
    free(forward->pass);
    free(forward->tap);
    free(forward);
}

void forwards_free_all(void)
{
    while (forwards)
        forward_free(forwards);
    idle_streams_free_all();
}

static void put_header(struct buf *out, const char *header)
{
    static const char *const own[] = { "connection=",        "keep-alive=",     "upgrade=",
                                       "transfer-encoding=", "content-length=", "te=",
                                       "trailer=",           "expect=",         "proxy-" };
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (str_after(header, own[i]))
            return;
    int length = (int)strcspn(header, "=");
    buf_printf(out, "%.*s: %s\r\n", length, header, header + length + 1);
}

static void put_reviewed_headers(struct buf *out, const struct forward *forward)
{
    AUTO(buf) struct buf header = { 0 };
    VEC_EACH(field, &forward->reply.parser.head.fields) {
        buf_truncate(&header, 0);
        buf_puts(&header, *field);
        if (forward->review(forward->context, &header))
            put_header(out, header.data);
    }
}

static int pass_reply_head(void *context, struct error *err)
{
    struct forward *forward = context;
    const struct http_head *head = &forward->reply.parser.head;
    if (head->upgrade && !forward->may_upgrade)
        return fail(err, -EPROTO, "it switches protocols unasked");
    forward->begun = true;
    forward->chunked = head->has_body && !head->measured;

    AUTO(buf) struct buf out = { 0 };
    buf_printf(&out, "HTTP/1.1 %d \r\n", head->status);
    put_reviewed_headers(&out, forward);
    if (forward->suffix_for && head->has_body)
        forward->suffix = forward->suffix_for(head, &out);
    if (head->measured)
        buf_printf(&out, "Content-Length: %" PRId64 "\r\n",
                   head->length + (int64_t)strlen(forward->suffix ?: ""));
    if (forward->chunked)
        buf_puts(&out, "Transfer-Encoding: chunked\r\n");
    if (head->upgrade)
        buf_puts(&out, "Connection: Upgrade\r\nUpgrade: websocket\r\n");
    else if (forward->last)
        buf_puts(&out, "Connection: close\r\n");
    buf_puts(&out, "\r\n");
    bufferevent_write(forward->client, out.data, out.length);
    return 0;
}

static void put_body(struct forward *forward, const void *data, size_t length)
{
    if (forward->chunked)
        http_put_chunk(forward->client, data, length);
    else
        bufferevent_write(forward->client, data, length);
}

static int pass_reply_body(void *forward, struct http_bytes piece, struct error *err)
{
    put_body(forward, piece.data, piece.length);
    return 0;
}

static void complete(struct forward *forward)
{
    struct http_server *server = forward->server;
    struct bufferevent *again = NULL;
    if (forward->suffix)
        put_body(forward, forward->suffix, strlen(forward->suffix));
    if (forward->chunked)
        http_put_chunk(forward->client, "", 0);
    if (forward->reply.parser.head.upgrade) {
        stream_set_pass(forward->client, forward->pass);
        stream_adopt_tap(forward->client, TAKE(forward->tap));
        stream_splice(TAKE(forward->client), TAKE(forward->upstream));
    } else if (!forward->last && !forward->unsent) {
        again = TAKE(forward->client);
    }
    forward_free(forward);
    if (again)
        http_server_resume(server, again);
}

/* A reply that has begun is cut short, which the client can tell. */
static void break_off(struct forward *forward)
{
    static const char why[] = "The app does not answer.\n";
    /* Not 502, after which Jupyter would take its kernel for dead. */
    int status = 503;
    if (!forward->begun)
        evbuffer_add_printf(bufferevent_get_output(forward->client),
                            "HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n"
                            "Connection: close\r\n\r\n%s",
                            status, status_text(status), strlen(why), why);
    forward_free(forward);
}

static void on_reply(struct bufferevent *upstream, void *context)
{
    struct forward *forward = context;
    struct error cause; /* the client is told only that the app does not answer */
    int whole = stream_read_reply(upstream, &forward->reply, &cause);
    if (whole > 0 && forward->upstream_name && !forward->reply.parser.head.last)
        idle_streams_adopt(forward->upstream_name, TAKE(forward->upstream));
    if (whole < 0)
        break_off(forward);
    else if (whole)
        complete(forward);
    else if (stream_queued(forward->client) > STREAM_HIGH_WATER)
        bufferevent_disable(upstream, EV_READ);
}

static void on_upstream_ended(struct bufferevent *upstream, short what, void *context)
{
    struct forward *forward = context;
    /* A server that refuses a body need not read it, and its reply is still to be had. */
    if (what & BEV_EVENT_WRITING) {
        forward->last = true;
        return;
    }
    if (what & BEV_EVENT_EOF && http_ends_with_connection(&forward->reply.parser))
        complete(forward);
    else
        break_off(forward);
}

/* Also called as the upstream drains. What follows the body is left for the next request. */
static void pass_body(struct bufferevent *either, void *context)
{
    struct forward *forward = context;
    if (forward->unsent && stream_queued(forward->upstream) <= STREAM_HIGH_WATER)
        forward->unsent -= evbuffer_remove_buffer(bufferevent_get_input(forward->client),
                                                  bufferevent_get_output(forward->upstream),
                                                  MIN(forward->unsent, STREAM_HIGH_WATER));
}

static void on_client_drained(struct bufferevent *client, void *forward)
{
    bufferevent_enable(((struct forward *)forward)->upstream, EV_READ);
}

static void on_client_ended(struct bufferevent *client, short what, void *forward)
{
    forward_free(forward);
}

static void take_client(struct bufferevent *upstream, void *context)
{
    struct forward *forward = context;
    if (!(forward->client = http_take(TAKE(forward->request))))
        return forward_free(forward);
    bufferevent_setcb(upstream, on_reply, pass_body, on_upstream_ended, forward);
    bufferevent_setcb(forward->client, pass_body, on_client_drained, on_client_ended, forward);
    bufferevent_setwatermark(forward->client, EV_READ, 0, STREAM_HIGH_WATER);
    stream_set_timeouts(forward->client, 0, patience_ms);
    pass_body(NULL, forward);
    on_reply(upstream, forward);
}

static void on_kept_closed(struct bufferevent *upstream, short what, void *context)
{
    struct forward *forward = context;
    struct http_request *request = TAKE(forward->request);
    request->abandoned = NULL;
    forward->retry(forward->retry_context, request);
    forward_free(forward);
}

static void on_abandoned(void *forward)
{
    forward_free(forward);
}

static bool is_safe_to_repeat(const struct http_request *request)
{
    return str_equal(request->method, "GET") && !request->unread &&
           !http_header(request, "upgrade");
}

struct bufferevent *forward_take_kept(const struct http_request *request, const char *upstream_name)
{
    return is_safe_to_repeat(request) ? idle_streams_take(upstream_name) : NULL;
}

void forward_start(struct http_request *request, struct bufferevent *upstream,
                   const struct forward_plan *plan)
{
    struct forward *forward = NEW(struct forward);
    *forward = (struct forward){
        plan->server,
        .request = request,
        .upstream = upstream,
        .upstream_name = is_safe_to_repeat(request) ? xstrdup(plan->upstream_name) : NULL,
        .retry = plan->retry,
        .retry_context = plan->retry_context,
        .review = plan->review,
        .suffix_for = plan->suffix_for,
        .context = xstrdup(plan->context),
        .pass = xstrdup(plan->pass),
        .tap = plan->tap,
        .unsent = request->unread,
        .last = request->last,
        .may_upgrade = str_equal_nocase(http_header(request, "upgrade"), "websocket"),
        .reply = { .parser = { request->head ? HTTP_REPLY_TO_HEAD : HTTP_REPLY },
                   .on_head = pass_reply_head,
                   .on_body = pass_reply_body,
                   .context = forward },
    };
    DL_APPEND(forwards, forward);

    AUTO(buf) struct buf head = { 0 };
    buf_printf(&head, "%s %s HTTP/1.1\r\n", request->head ? "HEAD" : request->method, plan->target);
    VEC_EACH(header, plan->headers)
        put_header(&head, *header);
    if (http_header(request, "content-length"))
        buf_printf(&head, "Content-Length: %" PRId64 "\r\n", request->unread);
    if (forward->may_upgrade)
        buf_puts(&head, "Connection: Upgrade\r\nUpgrade: websocket\r\n");
    else if (!forward->upstream_name)
        buf_puts(&head, "Connection: close\r\n");
    buf_puts(&head, "\r\n");
    stream_send(upstream, head.data, head.length);
    if (!plan->retry)
        return take_client(upstream, forward);
    request->abandoned = on_abandoned;
    request->context = forward;
    bufferevent_setcb(upstream, take_client, NULL, on_kept_closed, forward);
}
