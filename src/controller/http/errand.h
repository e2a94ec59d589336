/* An errand is work that the controller asks a node to do, usually as a user, such as reading a
 * file or checking a password. The node starts a process for it, which connects back to the
 * controller. That process reads any input and sends frames: its output and an end, or else an
 * error. */
#pragma once

#include "controller/http/call.h"

struct errand {
    const struct node *node; /* must be connected */
    struct buf *message;     /* the errand takes its text */
    const struct buf *input; /* may be NULL; must last as long as the call */
    /* If neither of these is set, the output is the body of the reply. Each is like a route's
     * handler: `then` gets the whole output, and `take` adopts the connection before any frame is
     * read. */
    int (*then)(struct call *call, const struct buf *output, struct error *err);
    int (*take)(struct call *call, struct bufferevent *stream, struct error *err);
    const char *download; /* the name under which a browser is to save it; may be NULL */
    struct buf *output;   /* collects the output for errand_start_alone(); may be NULL */
    /* For an errand with `then` that may ask a question. This ends the call, like a route's
     * handler, and chooses the secret `key` by which a later call can answer. */
    int (*ask)(struct call *call, const char *question, struct label *key, struct error *err);
};

int errand_start(struct call *call, const struct errand *errand, struct error *err);
/* Sends the answer, and gives the errand to this call. False if none waits under that key. */
bool errand_answer(struct call *call, const struct label *key, const char *answer);
/* Starts an errand that no call waits for. `done` gets -EAGAIN if the node did not answer, and is
 * never called before this returns. */
typedef void errand_done(void *context, int rc, const struct error *err);
void errand_start_alone(struct controller *ctl, const struct errand *errand, errand_done *done,
                        void *context);
/* A `take` that upgrades the client's connection, and joins it to the node's. */
int errand_splice(struct call *call, struct bufferevent *stream, struct error *err);
/* The same, and `tap` sees what the client sends. It adopts `tap`, which may be NULL. */
void errand_splice_tapped(struct call *call, struct bufferevent *stream, struct stream_tap *tap);
/* Ends the errands whose callers' credentials or nodes are no longer valid. */
void errands_review(struct controller *ctl);
void errands_close(struct controller *ctl);
