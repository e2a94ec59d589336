#include "base/encoding.h"

#include <ctype.h>
#include <string.h>

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(struct buf *out, const void *data, size_t length)
{
    const unsigned char *bytes = data;
    for (size_t at = 0; at < length; at += 3) {
        size_t present = MIN(length - at, 3);
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (i < present ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            buf_put(out, i <= present ? &alphabet[group >> (18 - 6 * i) & 63] : "=", 1);
    }
}

bool base64_decode(struct buf *out, const char *text)
{
    uint32_t group = 0;
    int bits = 0;
    for (; *text && *text != '='; text++) {
        const char *digit = strchr(alphabet, *text);
        if (!digit)
            return false;
        group = group << 6 | (uint32_t)(digit - alphabet);
        bits += 6;
        if (bits >= 8) {
            bits -= 8;
            buf_putc(out, (char)(group >> bits));
        }
    }
    return bits < 6 && text[strspn(text, "=")] == '\0';
}

void url_encode(struct buf *out, const char *text)
{
    for (; *text; text++) {
        if (isalnum((unsigned char)*text) || strchr("-._~,", *text))
            buf_putc(out, *text);
        else
            buf_printf(out, "%%%02X", (unsigned char)*text);
    }
}

bool url_decode(char *text)
{
    char *to = text;
    for (const char *from = text; *from; from++, to++) {
        if (*from != '%') {
            *to = (char)(*from == '+' ? ' ' : *from);
            continue;
        }
        if (!isxdigit((unsigned char)from[1]) || !isxdigit((unsigned char)from[2]))
            return false;
        *to = (char)strtol((char[]){ from[1], from[2], '\0' }, NULL, 16);
        if (*to == '\0')
            return false;
        from += 2;
    }
    *to = '\0';
    return true;
}
