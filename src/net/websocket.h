/* The server's end of a WebSocket. What arrives is taken as one run of bytes, however it was cut
 * into messages. Pings keep it open through proxies that close quiet connections. */
#pragma once

#include "net/http.h"

struct websocket;

struct websocket_handler {
    /* Either may be NULL, and neither may free the socket. */
    void (*received)(void *context, const char *data, size_t length);
    void (*drained)(void *context);
    /* Must call websocket_free(). */
    void (*closed)(void *context);
};

/* Refuses a request that does not ask for one. */
int websocket_check(const struct http_request *request, struct error *err);
/* Answers a request that has been checked. NULL if the client has gone. */
struct websocket *websocket_accept(struct http_request *request,
                                   const struct websocket_handler *handler, void *context);
/* What is queued is still delivered. */
void websocket_free(struct websocket *socket);

enum websocket_kind { WEBSOCKET_TEXT = 1, WEBSOCKET_BINARY = 2 };

void websocket_send(struct websocket *socket, enum websocket_kind kind, const void *data,
                    size_t length);
/* Whether its feeder should wait for `drained`. */
bool websocket_is_full(const struct websocket *socket);
void websocket_set_reading(struct websocket *socket, bool reading);
