/* What a step's client and the PMIx server on each of its nodes say to each other. The nodes'
 * watchers pass the bytes on unread. */
#pragma once

#include "base/buf.h"
#include "base/units.h"

/* Open MPI's largest is a few hundred bytes for each process. */
#define MAX_PMIX_MESSAGE_BYTES (256 * MIB)

enum pmix_message_type {
    /* From a server. */
    MESSAGE_JOINED, /* `rank` has connected */
    MESSAGE_LEFT,   /* `rank` has finalized */
    MESSAGE_ABORT,  /* by `rank`, with `id` as the exit status */
    MESSAGE_FENCE,  /* the ranks that take part, as in "0-3", then a NUL and this node's data */

    /* From one server to another, through the client. */
    MESSAGE_GET,    /* `node` wants the data of `rank` */
    MESSAGE_RESULT, /* for `node`: that data, or what all have brought to a fence */
    MESSAGE_FAILED, /* for `node`: there is no such data */
};

struct pmix_message {
    uint32_t type;
    uint32_t id;   /* chosen by the server that asks, and repeated in the answer */
    uint32_t rank; /* of a process */
    uint32_t node; /* a position among the step's nodes */
    const char *data;
    size_t length;
};

/* With NULL `data`, it writes only the head, and the bytes are the caller's to send. */
void pmix_message_put(struct buf *out, const struct pmix_message *message);
/* The size of the message that starts at `data`; 0 if it is incomplete, negative if too large. */
int64_t pmix_message_read(const char *data, size_t available, struct pmix_message *ret);
