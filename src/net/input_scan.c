#include "net/input_scan.h"

#include "base/channel.h"

/* ssh sends a keepalive only after a silence, which is seldom set shorter than this. Someone who
 * types sends the next key sooner. */
static const int64_t lone_write_ms = 10000;
/* Keepalives that are closer together still show in their even beat. */
static const int64_t quickest_beat_ms = 800, beat_jitter_ms = 200;

static bool is_typed(struct input_scan *scan, int64_t now_ms)
{
    int64_t pause_ms = now_ms - scan->last_ms, earlier_ms = scan->last_pause_ms;
    scan->last_ms = now_ms;
    scan->last_pause_ms = pause_ms;
    bool is_beat = pause_ms >= quickest_beat_ms && llabs(pause_ms - earlier_ms) <= beat_jitter_ms;
    return pause_ms < lone_write_ms && !is_beat;
}

static uint64_t read_big_endian(const unsigned char *bytes, size_t count)
{
    uint64_t number = 0;
    for (size_t i = 0; i < count; i++)
        number = number << 8 | bytes[i];
    return number;
}

/* Each of these two returns false while the head is incomplete. */
static bool take_channel_head(struct input_scan *scan)
{
    if (scan->head_length < FRAME_HEADER_SIZE)
        return false;
    scan->is_input = scan->head[0] == FRAME_STDIN;
    scan->unread = read_big_endian(scan->head + 1, FRAME_HEADER_SIZE - 1);
    return true;
}

static bool take_websocket_head(struct input_scan *scan)
{
    enum { CONTROL = 0x08, MASKED = 0x80, MASK_SIZE = 4, IN_TWO = 126, IN_EIGHT = 127 };
    const unsigned char *head = scan->head;
    if (scan->head_length < 2)
        return false;
    unsigned length = head[1] & ~MASKED;
    size_t length_size = (length == IN_TWO ? 2 : 0) + (length == IN_EIGHT ? 8 : 0);
    if (scan->head_length < 2 + length_size + (head[1] & MASKED ? MASK_SIZE : 0))
        return false;
    scan->is_input = !(head[0] & CONTROL);
    scan->unread = length_size ? read_big_endian(head + 2, length_size) : length;
    return true;
}

bool input_scan(struct input_scan *scan, const void *data, size_t length, int64_t now_ms)
{
    if (scan->framing == INPUT_ENCRYPTED)
        return length && is_typed(scan, now_ms);
    const unsigned char *bytes = data;
    bool has_input = false;
    for (size_t at = 0; at < length;) {
        if (scan->unread) {
            size_t passed = MIN(scan->unread, length - at);
            scan->unread -= passed;
            at += passed;
            has_input = has_input || scan->is_input;
            continue;
        }
        scan->head[scan->head_length++] = bytes[at++];
        if (scan->framing == INPUT_IN_CHANNEL ? take_channel_head(scan) : take_websocket_head(scan))
            scan->head_length = 0;
    }
    return has_input;
}
