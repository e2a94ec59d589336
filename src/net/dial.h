/* How a node reaches its controller: connect, ask for an upgrade, and get a stream. */
#pragma once

#include <openssl/ssl.h>

#include "base/str.h"
#include "net/loop.h"

struct dialler {
    struct event_base *loop;
    char *node;
    char *socket_path;     /* a controller on this machine; or else: */
    struct strv addresses; /* tried in turn */
    char *key;
    SSL_CTX *tls;
    size_t turn;
    struct dial *dials;
};

/* Abandons the dials under way, whose callbacks then get no stream. */
void dialler_cleanup(struct dialler *dialler);

/* `stream` is NULL on failure, and otherwise the callback's own. It may already hold input. */
typedef void dial_done(void *context, struct bufferevent *stream, const struct error *err);

/* `done` is never called before this returns. */
void dial(struct dialler *dialler, const char *path, dial_done *done, void *context);
/* How long to wait before the next try. `usual_ms` starts as 0, and grows with each call. */
int64_t dial_pause_ms(int64_t *usual_ms);
