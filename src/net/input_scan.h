/* Tells what a person sends over a connection from what her programs send by themselves, such as
 * pings and acknowledgements. It looks at the bytes as they pass, and keeps none. */
#pragma once

#include "base/str.h"

enum input_framing {
    INPUT_IN_WEBSOCKET, /* any message is input, and no ping is */
    INPUT_IN_CHANNEL,   /* base/channel.h: only standard input is */
    INPUT_ENCRYPTED,    /* SSH: there is only the timing to go by */
};

/* Set `framing`, and zero the rest. */
struct input_scan {
    enum input_framing framing;
    unsigned char head[14]; /* of the frame that is arriving */
    size_t head_length;
    uint64_t unread; /* of its body */
    bool is_input;   /* that body */
    int64_t last_ms, last_pause_ms;
};

/* Takes the next bytes from the person's end, and returns whether they have any input. */
bool input_scan(struct input_scan *scan, const void *data, size_t length, int64_t now_ms);
