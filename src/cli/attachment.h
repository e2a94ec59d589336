/* A channel to a supervisor, which connects again by itself when a daemon between has restarted. */
#pragma once

#include "api/api.h"
#include "base/channel.h"

struct attachment {
    struct api api;
    char *path; /* the API's route that upgrades to the channel */
    struct channel channel;
    bool connected;
    bool gone; /* there is nothing at the other end any more, or it has sent its last frame */
    int64_t retry_ms;
};

#define ATTACHMENT_CLOSED ((struct attachment){ API_CLOSED })
void attachment_cleanup(struct attachment *attachment);
/* Adopts the path. It does not connect yet. */
int attachment_open(struct attachment *attachment, char *path, struct error *err);
/* Has its first try use the connection that `api` has open, if there is one. */
void attachment_take_connection(struct attachment *attachment, struct api *api);
/* With the patience and the deadline of `attachment->api`. */
int attachment_connect(struct attachment *attachment, struct error *err);

/* Connects if it is time to try, and sends what is waiting. Returns the descriptor to poll, or -1.
 * Call it at least every ATTACHMENT_RETRY_MS. */
int attachment_flush(struct attachment *attachment);
enum { ATTACHMENT_RETRY_MS = 200 };
/* Moves what has arrived into the channel. */
void attachment_read(struct attachment *attachment);
/* After the other end's last frame, this waits for it to take our acknowledgement and hang up.
 * Closing first could reset the connection, and the other end would wait for us to come back. */
void attachment_await_hang_up(struct attachment *attachment, int64_t until_ms);
enum { ATTACHMENT_HANG_UP_MS = 2000 };
