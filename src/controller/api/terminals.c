#include "controller/api/terminals.h"

#include <utlist.h>

#include "base/wording/sessions.h"
#include "controller/api/api.h"
#include "controller/auth/credentials.h"
#include "controller/features/input_taps.h"
#include "controller/features/sessions.h"
#include "controller/http/errand.h"
#include "net/websocket.h"

struct terminal {
    struct controller *ctl;
    char *credential;
    struct websocket *browser;
    struct bufferevent *node;
    struct stream_tap *tap;
    struct terminal *prev, *next;
};

static void terminal_free(void *context)
{
    AUTO(free) struct terminal *terminal = context;
    DL_DELETE(terminal->ctl->terminals, terminal);
    websocket_free(terminal->browser);
    bufferevent_free(terminal->node);
    free(terminal->credential);
    free(terminal->tap);
}

void terminals_close(struct controller *ctl)
{
    LIST_EACH(terminal, ctl->terminals, next)
        terminal_free(terminal);
}

static bool is_logged_out(const struct terminal *terminal)
{
    return terminal->credential && !credential_find(terminal->ctl, terminal->credential);
}

static void on_typed(void *context, const char *data, size_t length)
{
    struct terminal *terminal = context;
    if (is_logged_out(terminal))
        return bufferevent_trigger_event(terminal->node, BEV_EVENT_EOF, BEV_TRIG_DEFER_CALLBACKS);
    terminal->tap->saw(terminal->tap, data, length);
    bufferevent_write(terminal->node, data, length);
    websocket_set_reading(terminal->browser, stream_queued(terminal->node) <= STREAM_HIGH_WATER);
}

static void on_node_drained(struct bufferevent *node, void *terminal)
{
    websocket_set_reading(((struct terminal *)terminal)->browser, true);
}

static void on_output(struct bufferevent *node, void *context)
{
    struct terminal *terminal = context;
    struct evbuffer *input = bufferevent_get_input(node);
    size_t length = evbuffer_get_length(input);
    if (is_logged_out(terminal))
        return terminal_free(terminal);
    if (length)
        websocket_send(terminal->browser, WEBSOCKET_BINARY, evbuffer_pullup(input, -1), length);
    evbuffer_drain(input, length);
    if (websocket_is_full(terminal->browser))
        bufferevent_disable(node, EV_READ);
}

static void on_browser_drained(void *terminal)
{
    bufferevent_enable(((struct terminal *)terminal)->node, EV_READ);
}

static void on_node_ended(struct bufferevent *node, short what, void *terminal)
{
    terminal_free(terminal);
}

static int join(struct call *call, struct bufferevent *stream, struct error *err)
{
    static const struct websocket_handler handler = { on_typed, on_browser_drained, terminal_free };
    struct terminal *terminal = NEW(struct terminal);
    *terminal = (struct terminal){ call->ctl, TAKE(call->caller.credential),
                                   websocket_accept(call->request, &handler, terminal), stream,
                                   input_tap_new(call->ctl, *(int64_t *)call->state,
                                                 INPUT_IN_CHANNEL, false) };
    DL_APPEND(call->ctl->terminals, terminal);
    call_free(call);
    bufferevent_setcb(stream, on_output, on_node_drained, on_node_ended, terminal);
    if (terminal->browser)
        on_output(stream, terminal);
    else
        terminal_free(terminal);
    return 0;
}

static int get_terminal(struct call *call, struct error *err)
{
    struct session *session;
    const struct node *node;
    AUTO(buf) struct buf message = { 0 };
    TRY(call_find_session(call, &session, err));
    if (!str_equal(session->listens, APP_ON_TERMINAL))
        return fail_as(err, session_not_a_terminal, .session = call->argument);
    TRY(websocket_check(call->request, err));
    TRY(session_address_app(call->ctl, session, &message, &node, err));
    *(int64_t *)call_keep(call, sizeof session->id, NULL) = session->id;
    return errand_start(call, &(struct errand){ node, &message, .take = join }, err);
}

const struct route terminal_routes[] = {
    { "GET", "/api/v1/sessions/{session}/terminal", FOR_PEOPLE, get_terminal,
      "Upgrade to a WebSocket that carries a terminal session" },
    { 0 },
};
