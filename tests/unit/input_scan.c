#include "net/input_scan.h"
#include "test.h"

/* Gives it the bytes one at a time. */
#define SCAN(scan, text) scan_bytes(scan, text, sizeof(text) - 1)

static bool scan_bytes(struct input_scan *scan, const char *bytes, size_t length)
{
    bool has_input = false;
    for (size_t i = 0; i < length; i++)
        has_input |= input_scan(scan, bytes + i, 1, 0);
    return has_input;
}

TEST(a_websocket_message_is_input_and_a_pong_is_not)
{
    struct input_scan scan = { INPUT_IN_WEBSOCKET };
    assert_false(SCAN(&scan, "\x8a\x80MASK\x8a\x82MASK\x81\x81"));
    assert_true(SCAN(&scan, "\x81\xfe\0\2MASKhi"));
    assert_false(SCAN(&scan, "\x89\x81MASKx"));
}

TEST(only_standard_input_counts_in_a_channel)
{
    struct input_scan scan = { INPUT_IN_CHANNEL };
    assert_false(SCAN(&scan, "a\0\0\0\x08"
                             "00000000w\0\0\0\x04"
                             "00000\0\0\0\0"));
    assert_true(SCAN(&scan, "0\0\0\0\1k"));
}

TEST(keys_in_ssh_are_input_and_keepalives_are_not)
{
    static const struct {
        int64_t at_ms;
        bool is_input;
    } writes[] = { { 30000, false }, { 60010, false }, { 75000, false }, { 75200, true },
                   { 75400, true },  { 80400, true },  { 85410, false }, { 90400, false } };
    struct input_scan scan = { INPUT_ENCRYPTED };
    for (size_t i = 0; i < COUNT_OF(writes); i++)
        assert_int_equal(input_scan(&scan, "x", 1, writes[i].at_ms), writes[i].is_input);
}
