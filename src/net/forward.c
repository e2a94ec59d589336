#include "net/forward.h"

#include <inttypes.h>
#include <llhttp.h>
#include <utlist.h>

#include "base/status.h"

/* For a client that has stopped taking the reply. An upstream server may think for ever. */
static const int64_t patience_ms = 120000;

/* As llhttp takes it, at the end of a head. */
enum { SKIP_BODY = 1 };

static struct forward {
    struct http_server *server;
    struct bufferevent *client, *upstream;
    bool (*review)(const char *context, struct buf *header);
    char *context, *pass;
    int64_t unsent; /* of the request's body */
    bool head_only, last, may_upgrade;

    llhttp_t parser;
    struct buf field, head;
    bool begun, chunked; /* the reply to the client */
    struct forward *prev, *next;
} * forwards;

static void forward_free(struct forward *forward)
{
    DL_DELETE(forwards, forward);
    if (forward->client)
        stream_finish(forward->client);
    if (forward->upstream)
        bufferevent_free(forward->upstream);
    buf_cleanup(&forward->field);
    buf_cleanup(&forward->head);
    free(forward->context);
    free(forward->pass);
    free(forward);
}

void forwards_free_all(void)
{
    while (forwards)
        forward_free(forwards);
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

static int on_field(llhttp_t *parser, const char *data, size_t length)
{
    struct forward *forward = parser->data;
    buf_put(&forward->field, data, length);
    return forward->field.length + forward->head.length <= HTTP_MAX_HEAD ? 0 : -1;
}

static int on_field_name_end(llhttp_t *parser)
{
    struct forward *forward = parser->data;
    buf_putc(&forward->field, '=');
    str_lower(forward->field.data);
    return 0;
}

static int on_field_end(llhttp_t *parser)
{
    struct forward *forward = parser->data;
    if (forward->review(forward->context, &forward->field))
        put_header(&forward->head, forward->field.data);
    buf_truncate(&forward->field, 0);
    return 0;
}

static int on_head_end(llhttp_t *parser)
{
    struct forward *forward = parser->data;
    int status = parser->status_code;
    if (status == 101 && !forward->may_upgrade)
        return -1;
    if (status < 200 && status != 101)
        return SKIP_BODY;
    bool bare = forward->head_only || status == 101 || status == 204 || status == 304;
    bool measured = parser->flags & F_CONTENT_LENGTH;
    forward->begun = true;
    forward->chunked = !bare && !measured;
    struct evbuffer *out = bufferevent_get_output(forward->client);
    evbuffer_add_printf(out, "HTTP/1.1 %d \r\n%s", status, buf_text(&forward->head));
    if (measured)
        evbuffer_add_printf(out, "Content-Length: %" PRIu64 "\r\n", parser->content_length);
    evbuffer_add_printf(out, "%s%s\r\n", forward->chunked ? "Transfer-Encoding: chunked\r\n" : "",
                        status == 101   ? "Connection: Upgrade\r\nUpgrade: websocket\r\n"
                        : forward->last ? "Connection: close\r\n"
                                        : "");
    return bare ? SKIP_BODY : 0;
}

static int on_body(llhttp_t *parser, const char *data, size_t length)
{
    const struct forward *forward = parser->data;
    if (forward->chunked && length)
        http_put_chunk(forward->client, data, length);
    else
        bufferevent_write(forward->client, data, length);
    return 0;
}

static int on_message_end(llhttp_t *parser)
{
    struct forward *forward = parser->data;
    buf_truncate(&forward->head, 0);
    if (forward->chunked)
        http_put_chunk(forward->client, "", 0);
    return forward->begun ? HPE_PAUSED : 0;
}

static void complete(struct forward *forward)
{
    struct http_server *server = forward->server;
    struct bufferevent *again = NULL;
    if (forward->parser.status_code == 101) {
        stream_set_pass(forward->client, forward->pass);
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
    int status = status_from_errno(-EAGAIN);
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
    struct evbuffer *input = bufferevent_get_input(upstream);
    size_t length = evbuffer_get_length(input);
    const char *data = (const char *)evbuffer_pullup(input, -1);
    enum llhttp_errno outcome = length ? llhttp_execute(&forward->parser, data, length) : HPE_OK;
    if (outcome != HPE_OK && outcome != HPE_PAUSED)
        return break_off(forward);
    evbuffer_drain(input, outcome == HPE_OK
                              ? length
                              : (size_t)(llhttp_get_error_pos(&forward->parser) - data));
    if (outcome == HPE_PAUSED)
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
    /* The end of a reply of no stated length. */
    if (what & BEV_EVENT_EOF && forward->begun && llhttp_finish(&forward->parser) == HPE_PAUSED)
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

void forward_start(struct http_request *request, struct bufferevent *upstream,
                   const struct forward_plan *plan)
{
    static const llhttp_settings_t settings = {
        .on_header_field = on_field,
        .on_header_field_complete = on_field_name_end,
        .on_header_value = on_field,
        .on_header_value_complete = on_field_end,
        .on_headers_complete = on_head_end,
        .on_body = on_body,
        .on_message_complete = on_message_end,
    };
    struct forward *forward = NEW(struct forward);
    *forward = (struct forward){
        plan->server,
        .upstream = upstream,
        .review = plan->review,
        .context = xstrdup(plan->context),
        .pass = xstrdup(plan->pass),
        .unsent = request->unread,
        .head_only = request->head,
        .last = request->last,
        .may_upgrade = str_equal_nocase(http_header(request, "upgrade"), "websocket"),
    };
    DL_APPEND(forwards, forward);
    llhttp_init(&forward->parser, HTTP_RESPONSE, &settings);
    forward->parser.data = forward;

    AUTO(buf) struct buf head = { 0 };
    buf_printf(&head, "%s %s HTTP/1.1\r\n", request->head ? "HEAD" : request->method, plan->target);
    VEC_EACH(header, plan->headers)
        put_header(&head, *header);
    if (http_header(request, "content-length"))
        buf_printf(&head, "Content-Length: %" PRId64 "\r\n", request->unread);
    buf_puts(&head, forward->may_upgrade ? "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
                                         : "Connection: close\r\n\r\n");
    if (!(forward->client = http_take(request)))
        return forward_free(forward);
    stream_send(upstream, head.data, head.length);
    bufferevent_setcb(upstream, on_reply, pass_body, on_upstream_ended, forward);
    bufferevent_setcb(forward->client, pass_body, on_client_drained, on_client_ended, forward);
    bufferevent_setwatermark(forward->client, EV_READ, 0, STREAM_HIGH_WATER);
    stream_set_timeouts(forward->client, 0, patience_ms);
    pass_body(NULL, forward);
    on_reply(upstream, forward);
}
