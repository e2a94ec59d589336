/* The link between a node and its controller: JSON objects, each after its 32-bit length. */
#pragma once

#include "base/json.h"
#include "base/json_walk.h"
#include "net/loop.h"

struct link_message {
    const json_t *json;
    struct json_span text; /* the same, unparsed */
};

/* One row for each type of message that this end accepts. Others are passed over, so that a newer
 * peer can add some. An error closes the link. */
struct link_route {
    const char *type;
    int (*handle)(void *context, const struct link_message *message, struct error *err);
    bool unparsed; /* the handler gets no `json`: for what comes with every job */
};

struct link;

/* Adopts the stream. `closed` must call link_free(); a route's handler must not. */
struct link *link_new(struct bufferevent *stream, const struct link_route *routes,
                      void (*closed)(void *context, const char *why), void *context);
void link_free(struct link *link);
/* Closes the link if nothing arrives for this long. */
void link_set_timeout(struct link *link, int64_t timeout_ms);

/* Opens a message in an empty buffer. The caller adds members, and link_send() closes it. */
void link_begin(struct buf *message, const char *type);
void link_send(struct link *link, const struct buf *message);
