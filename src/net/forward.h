/* Passing one HTTP request on to another server, and its reply back, without holding either whole.
 * The reply is parsed and framed anew, so that the client's connection can go on being used. */
#pragma once

#include "net/http.h"

struct forward_plan {
    struct http_server *server; /* gets the client back afterwards */
    const char *target;
    const struct strv *headers; /* name=value; those that concern only one connection are dropped */
    /* May change each header of the reply, given as name=value. False drops it. */
    bool (*review)(const char *context, struct buf *header);
    const char *context; /* copied */
    const char *pass;    /* for stream_set_pass(), should it become a WebSocket */
    /* May be NULL. Returns static text to put after the body of a reply that has one, or NULL. It
     * may add whole lines to `headers`. */
    const char *(*suffix_for)(const struct http_head *reply, struct buf *headers);
    struct stream_tap *tap;    /* may be NULL; adopted, and sees the client's side of a WebSocket */
    const char *upstream_name; /* under which its connection may be kept for the next request */
    /* For a connection that was kept. It gets the request back if that closes with no answer. */
    void (*retry)(void *context, struct http_request *request);
    void *retry_context;
};

/* A connection that an earlier request has left, or NULL. Only a request that is safe to repeat
 * gets one, and its plan needs a `retry`. */
struct bufferevent *forward_take_kept(const struct http_request *request,
                                      const char *upstream_name);

/* Ends the request, whose body must be unread and not in chunks. Adopts `upstream`. */
void forward_start(struct http_request *request, struct bufferevent *upstream,
                   const struct forward_plan *plan);
/* Cuts those that are under way. */
void forwards_free_all(void);
