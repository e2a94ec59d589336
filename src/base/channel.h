/* Frames between a job's supervisor and its reader: a type byte, a 32-bit length, and the bytes.
 *
 * A channel carries them both ways without loss across broken connections, which is how
 * `berth run` outlives a restart of the daemons between the two. Each end keeps what it sent until
 * the other has consumed it, and opens every connection by saying how far it has got. */
#pragma once

#include "base/buf.h"

enum frame_type {
    FRAME_ACK = 'a',   /* a channel's own: the bytes consumed so far, in 64 bits */
    FRAME_STDIN = '0', /* an empty one ends the input */
    FRAME_STDOUT = '1',
    FRAME_STDERR = '2',
    FRAME_SIZE = 'w',     /* a terminal's rows and columns, in 16 bits each */
    FRAME_ERROR = '!',    /* a message; nothing follows */
    FRAME_REFUSAL = 'r',  /* the same as JSON, with an errno and a hint */
    FRAME_LENGTH = 'l',   /* of the output to come, in decimal */
    FRAME_WHOLE = 'z',    /* the size of the log that the output is a part of, in decimal */
    FRAME_END = '.',      /* it may hold an exit status */
    FRAME_FILE = 'f',     /* starts a file or a folder of a transfer; see node/file_stream.h */
    FRAME_QUESTION = '?', /* an errand waits for the answer, which is a FRAME_STDIN */

    /* For steps, where output and these first two start with a process's rank. */
    FRAME_PMI = 'p',
    FRAME_EXIT = 'x',   /* its exit status and its signal, in a byte each */
    FRAME_PMIX = 'q',   /* bytes to or from the node's PMIx server */
    FRAME_SIGNAL = 's', /* a byte; 0 stops the step */
    FRAME_MORE = 'm',   /* the input so far is taken; a byte says whether any more is wanted */
};

enum { FRAME_HEADER_SIZE = 5, FRAME_RANK_SIZE = 4, FRAME_MAX_SIZE = 65536 };

struct frame {
    enum frame_type type;
    const char *data;
    size_t length;
};

void frame_put(struct buf *out, enum frame_type type, const void *data, size_t length);
/* The size of the frame that starts at `data`; 0 if it is incomplete, negative if too large. */
int frame_read(const char *data, size_t available, struct frame *ret);

/* Takes the rank off the front of a frame's bytes. -1 if they are too few. */
int64_t frame_take_rank(struct frame *frame);

/* Ready to use when zeroed. It does no I/O: its owner moves bytes in, and out of `wire`. */
struct channel {
    struct buf wire;    /* to be written to the connection */
    struct buf partial; /* read from the connection, and not yet a whole frame */
    struct buf unacked; /* frames that the peer has not consumed */
    struct buf inbox;   /* frames that we have not consumed */
    uint64_t acked, consumed;
    bool connected, resumed;
};

void channel_cleanup(struct channel *channel);
void channel_connect(struct channel *channel);
void channel_disconnect(struct channel *channel);
/* Takes bytes read from the connection. False if the peer broke the rules. */
bool channel_receive(struct channel *channel, const char *data, size_t length);

/* Senders wait for room, which bounds the memory at both ends. */
bool channel_has_room(const struct channel *channel);
void channel_send(struct channel *channel, enum frame_type type, const void *data, size_t length);
void channel_send_ranked(struct channel *channel, enum frame_type type, int64_t rank,
                         const void *data, size_t length);

/* The oldest frame that is not consumed, valid until the next call on the channel. */
bool channel_peek(const struct channel *channel, struct frame *ret);
void channel_consume(struct channel *channel);
