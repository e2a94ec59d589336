#include "api/api.h"

#include <inttypes.h>

#include "api/endpoints.h"
#include "base/clock.h"
#include "base/encoding.h"
#include "base/status.h"
#include "base/units.h"
#include "http/reader.h"

/* For a reply that waits for no job. A controller that is this slow is as good as gone. */
static const int64_t reply_patience_ms = 60000;
/* Where there is another endpoint, a silent controller is asked this often whether it lives. */
static const int64_t first_check_ms = 1000, longest_check_ms = 15000;

struct exchange {
    struct api *api;
    const struct api_call *call;
    struct http_reader reply;
    char *controllers; /* where the reply says that they are */
    bool sent;         /* the request may have reached a controller that leads */
    bool sunk;         /* some of the body has gone to the call's sink */
    bool elsewhere;    /* the reply says that another controller leads */
    bool is_under_way; /* the request has gone out already, on the present connection */
};

struct early_call {
    char *path;
    bool is_under_way; /* or else it has this result: */
    int rc;
    struct error err;
    struct buf text;
};

static void early_call_free(struct early_call *early)
{
    if (!early)
        return;
    free(early->path);
    buf_cleanup(&early->text);
    free(early);
}

void api_cleanup(struct api *api)
{
    early_call_free(TAKE(api->early));
    wire_close(&api->wire);
    free(api->socket_path);
    free(api->token);
    free(api->detour_path);
    free(api->login_path);
    strv_cleanup(&api->addresses);
    buf_cleanup(&api->input);
}

static int send_request(struct api *api, const struct api_call *call, struct error *err)
{
    AUTO(buf) struct buf request = { 0 };
    buf_printf(&request, "%s /api/v1%s HTTP/1.1\r\nHost: %s\r\n", call->method, call->path,
               api->addresses.count ? api->addresses.items[api->way] : "berth");
    if (api->token)
        buf_printf(&request, "Authorization: Bearer %s\r\n", api->token);
    if (call->retry_key)
        buf_printf(&request, "Idempotency-Key: %s\r\n", call->retry_key);
    if (call->upgrade)
        buf_puts(&request, "Connection: Upgrade\r\nUpgrade: berth\r\n");
    size_t length = call->raw ? call->length : strlen(call->body ?: "");
    if (call->body)
        buf_printf(&request, "Content-Type: application/%s\r\nContent-Length: %zu\r\n",
                   call->raw ? "octet-stream" : "json", length);
    buf_puts(&request, "\r\n");
    if (call->raw) {
        TRY(wire_write(&api->wire, request.data, request.length, err));
        return wire_write(&api->wire, call->body, length, err);
    }
    buf_put(&request, call->body, length);
    return wire_write(&api->wire, request.data, request.length, err);
}

static int take_head(void *context, struct error *err)
{
    struct exchange *exchange = context;
    const char *told = env_get(&exchange->reply.parser.head.fields, "berth-controllers");
    if (told)
        str_set(&exchange->controllers, told);
    return 0;
}

static int take_body(void *context, struct http_bytes piece, struct error *err)
{
    struct exchange *exchange = context;
    const struct api_call *call = exchange->call;
    if (!call->sink || exchange->reply.parser.head.status != 200) {
        buf_put(&exchange->reply.body, piece.data, piece.length);
        return 0;
    }
    exchange->sunk = true;
    return call->sink(call->context, piece.data, piece.length, err);
}

static int await_input(void *context, struct buf *input, struct error *err)
{
    const struct exchange *exchange = context;
    struct api *api = exchange->api;
    int64_t began_ms = clock_steady_ms(), pause_ms = first_check_ms, check_ms = began_ms + pause_ms;
    for (;;) {
        /* A signal handler may bring the deadline forward, so it is looked at now and then. */
        int64_t end_ms =
            api->patience_ms == UNLIMITED ? api->deadline_ms : began_ms + reply_patience_ms;
        int64_t left_ms = MIN(MAX(end_ms - clock_steady_ms(), 0), 100);
        int rc = wire_read(&api->wire, input, left_ms, err);
        if (rc == 0)
            return 1;
        if (rc != -ETIMEDOUT || !left_ms)
            return rc;
        if (exchange->call->once || clock_steady_ms() < check_ms)
            continue;
        if (endpoints_are_left(api) && !endpoint_is_answering(api)) {
            endpoints_move_on(api);
            return rc;
        }
        pause_ms = MIN(pause_ms * 2, longest_check_ms);
        check_ms = clock_steady_ms() + pause_ms;
    }
}

static int read_reply(struct api *api, struct exchange *exchange, struct error *err)
{
    http_reader_cleanup(&exchange->reply);
    int rc = http_reader_read(&exchange->reply, &api->input, await_input, exchange, err);
    if (exchange->reply.malformed)
        return fail(err, -EPROTO, "what answered is not a berth controller");
    return rc;
}

static int read_refusal(struct exchange *exchange, struct error *err)
{
    AUTO(json) json_t *reply = json_loads(buf_text(&exchange->reply.body), 0, NULL);
    const json_t *error = json_object_get(reply, "error");
    int status = exchange->reply.parser.head.status;
    exchange->elsewhere = json_get_bool(error, "elsewhere");
    error_set(err, "%s",
              json_get_string(error, "message")
                  ?: format_label("the reply has status %d", status).text);
    error_set_hint(err, "%s", json_get_string(error, "hint") ?: "");
    return status_to_errno(status);
}

/* Returns 0 if a controller that leads has answered, whatever it said. */
static int try_once(struct api *api, struct exchange *exchange, struct error *err)
{
    exchange->elsewhere = false;
    if (api->wire.fd < 0) {
        buf_truncate(&api->input, 0);
        TRY(endpoints_connect(api, err));
    }
    /* A refusal may come before the whole request has been taken. */
    int send_rc = exchange->is_under_way ? 0 : send_request(api, exchange->call, err);
    exchange->is_under_way = false;
    int rc = read_reply(api, exchange, err);
    const struct http_head *head = &exchange->reply.parser.head;
    if (rc == 0 && head->status < 400)
        rc = send_rc;
    int refusal = 0;
    if (rc == 0 && head->status >= 500)
        refusal = read_refusal(exchange, err);
    /* A standby, or a node that cannot reach the controller, has passed nothing on. */
    if (exchange->elsewhere || refusal == -ECONNREFUSED) {
        api->reached = api->reached || exchange->elsewhere;
        endpoints_move_on(api);
        return refusal;
    }
    api->reached = exchange->sent = true;
    if (rc < 0 || (head->last && !head->upgrade))
        wire_close(&api->wire);
    return rc;
}

static bool may_try_again(const struct exchange *exchange, int rc)
{
    bool is_impostor = rc == -EPROTO || rc == -EKEYREJECTED;
    bool would_repeat = exchange->sunk || (exchange->sent && exchange->call->once);
    return exchange->api->reached && !is_impostor && !would_repeat;
}

static int try_patiently(struct api *api, struct exchange *exchange, struct error *err)
{
    int64_t failed_ms = NONE;
    size_t unasked = api->addresses.count;
    for (int64_t pause_ms = 5;; pause_ms = MIN(pause_ms * 2, 500)) {
        int rc = try_once(api, exchange, err);
        int64_t now_ms = clock_steady_ms();
        if (failed_ms == NONE)
            failed_ms = now_ms;
        if (rc < 0 && now_ms >= api->deadline_ms)
            return fail(err, -ETIME, "the time is up");
        /* However impatient, a client asks each controller once. */
        if (exchange->elsewhere && unasked > 0) {
            unasked--;
            continue;
        }
        if (rc == 0 || !may_try_again(exchange, rc) || now_ms - failed_ms >= api->patience_ms)
            return rc;
        clock_sleep_ms(pause_ms);
    }
}

static int finish_call(struct api *api, const struct api_call *call, bool is_under_way,
                       json_t **ret, struct error *err)
{
    struct exchange exchange = { api, call, .is_under_way = is_under_way && api->wire.fd >= 0 };
    exchange.reply = (struct http_reader){
        .parser = { HTTP_REPLY }, .on_head = take_head, .on_body = take_body, .context = &exchange
    };
    struct buf *body = &exchange.reply.body;
    int rc = try_patiently(api, &exchange, err);
    if (rc < 0 && exchange.sent && !str_equal(call->method, "GET"))
        error_set_hint(err, "the request may have taken effect; look before you repeat it");
    if (rc == 0 && exchange.reply.parser.head.status >= 300)
        rc = read_refusal(&exchange, err);
    if (rc == 0 && ret)
        rc = json_parse_object(buf_text(body), body->length, ret, err);
    if (exchange.controllers && api->login_path) {
        endpoints_learn(api, exchange.controllers);
        str_set(&api->login_path, NULL);
    }
    free(exchange.controllers);
    if (rc == 0 && call->text) {
        *call->text = *body;
        *body = (struct buf){ 0 };
    }
    http_reader_cleanup(&exchange.reply);
    return rc;
}

static void finish_early_call(struct api *api)
{
    struct early_call *early = api->early;
    if (!early || !early->is_under_way)
        return;
    early->is_under_way = false;
    const struct api_call call = { "GET", early->path, .text = &early->text };
    early->rc = finish_call(api, &call, true, NULL, &early->err);
}

int api_call(struct api *api, const struct api_call *call, json_t **ret, struct error *err)
{
    finish_early_call(api);
    return finish_call(api, call, false, ret, err);
}

int api_get(struct api *api, const char *path, json_t **ret, struct error *err)
{
    return api_call(api, &(struct api_call){ "GET", path }, ret, err);
}

void api_ask_early(struct api *api, const char *path)
{
    finish_early_call(api);
    early_call_free(TAKE(api->early));
    /* If it cannot be sent now, api_get_text() connects again and reports any failure. */
    if (api->wire.fd < 0 ||
        send_request(api, &(struct api_call){ "GET", path }, &(struct error){ 0 }) < 0)
        return wire_close(&api->wire);
    api->early = NEW(struct early_call);
    api->early->path = xstrdup(path);
    api->early->is_under_way = true;
}

int api_get_text(struct api *api, const char *path, struct buf *text, struct error *err)
{
    if (!api->early || !str_equal(api->early->path, path))
        return api_call(api, &(struct api_call){ "GET", path, .text = text }, NULL, err);
    finish_early_call(api);
    AUTO(free) struct early_call *early = TAKE(api->early);
    free(early->path);
    *text = early->text;
    if (early->rc < 0)
        *err = early->err;
    return early->rc;
}

void api_put_query(struct buf *path, const char *name, const char *value)
{
    if (!value)
        return;
    buf_printf(path, "%c%s=", strchr(buf_text(path), '?') ? '&' : '?', name);
    url_encode(path, value);
}

char *api_path(const char *collection, const char *name, const char *action)
{
    AUTO(buf) struct buf path = { 0 };
    buf_printf(&path, "/%s/", collection);
    url_encode(&path, name);
    if (action)
        buf_printf(&path, "/%s", action);
    return buf_take(&path);
}
