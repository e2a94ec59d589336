#include "base/text.h"

#include <ctype.h>

#include "base/units.h"
#include "base/wording/values.h"

/* The length of the character at `text`, or 0 if it is malformed. */
static size_t utf8_decode(const char *text, size_t available, uint32_t *ret)
{
    static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80) {
        *ret = bytes[0];
        return 1;
    }
    size_t length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || length > available)
        return 0;
    uint32_t point = bytes[0] & (0x7f >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (bytes[i] & 0x3f);
    }
    *ret = point;
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return point < smallest[length] || point > 0x10ffff || surrogate ? 0 : length;
}

size_t utf8_valid_prefix(const char *text, size_t length)
{
    size_t at = 0, step;
    uint32_t point;
    while (at < length && (unsigned char)text[at] < 0x80)
        at++;
    while (at < length && (step = utf8_decode(text + at, length - at, &point)))
        at += step;
    return at;
}

int text_clean(struct buf *text, struct error *err)
{
    const char *start = buf_text(text);
    if (str_after(start, "\xff\xfe") || str_after(start, "\xfe\xff"))
        return fail_as(err, text_is_utf16);
    if (strlen(start) != text->length)
        return fail_as(err, text_has_nul);
    const char *from = str_after(start, "\xef\xbb\xbf") ?: start;
    bool lines_end_in_cr = !strchr(from, '\n');
    size_t length = 0;
    for (; *from; from++) {
        if (*from == '\r' && from[1] == '\n')
            continue;
        bool ends_line = *from == '\r' && (lines_end_in_cr || !from[1]);
        text->data[length++] = (char)(ends_line ? '\n' : *from);
    }
    buf_truncate(text, length);
    return 0;
}

void text_soften_spaces(char *text)
{
    while ((text = strstr(text, "\xc2\xa0")))
        text[0] = text[1] = ' ';
}

char *text_next_line(char **rest)
{
    char *line = *rest;
    if (!line || !*line)
        return NULL;
    *rest = line + strcspn(line, "\n");
    if (**rest)
        *(*rest)++ = '\0';
    return line;
}

int text_split_words(const char *line, struct strv *words, struct error *err)
{
    while (*(line += strspn(line, " \t\r")) && *line != '#') {
        AUTO(buf) struct buf word = { 0 };
        char quote = 0;
        for (; *line && (quote || !strchr(" \t\r#", *line)); line++) {
            if (*line == '\\' && quote != '\'' && line[1])
                buf_putc(&word, *++line);
            else if (*line == quote)
                quote = 0;
            else if (!quote && strchr("'\"", *line))
                quote = *line;
            else
                buf_putc(&word, *line);
        }
        if (quote)
            return fail_as(err, quote_unclosed, .quote = format_label("%c", quote).text);
        strv_adopt(words, buf_take(&word));
    }
    return 0;
}

static bool is_control(uint32_t point)
{
    bool reorders = (point >= 0x202a && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
    return point < 0x20 || (point >= 0x7f && point < 0xa0) || reorders;
}

bool text_is_visible(const char *text)
{
    for (size_t length; *text; text += length) {
        uint32_t point;
        length = utf8_decode(text, 4, &point);
        if (!length || is_control(point))
            return false;
    }
    return true;
}

/* How many bytes at its start are printable ASCII, which is one column each. */
static size_t printable_length(const char *text)
{
    size_t length = 0;
    while (text[length] >= ' ' && text[length] <= '~')
        length++;
    return length;
}

void text_put_visible(struct buf *out, const char *text)
{
    const char *plain = text;
    text += printable_length(text);
    while (*text) {
        uint32_t point;
        size_t length = utf8_decode(text, 4, &point);
        if (length && !is_control(point)) {
            text += length;
            continue;
        }
        buf_put(out, plain, text - plain);
        if (*text == '\n' || *text == '\t')
            buf_puts(out, *text == '\n' ? "\\n" : "\\t");
        else
            buf_printf(out, "\\x%02x", (unsigned char)*text);
        plain = ++text;
    }
    buf_put(out, plain, text - plain);
}

void text_put_quoted(struct buf *out, const char *word)
{
    bool plain = *word;
    for (const char *at = word; *at; at++)
        plain = plain && (isalnum((unsigned char)*at) || strchr("_-+=.,:/@%", *at));
    if (plain) {
        buf_puts(out, word);
        return;
    }
    buf_putc(out, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            buf_puts(out, "'\\'");
        buf_putc(out, *word);
    }
    buf_putc(out, '\'');
}

/* wcwidth() would do, but needs a locale, and loading one costs a third of the client's start. */
static size_t point_width(uint32_t point)
{
    static const struct {
        uint32_t first, last, width;
    } spans[] = {
        { 0x0300, 0x036f, 0 },   { 0x1100, 0x115f, 2 }, { 0x200b, 0x200f, 0 },
        { 0x2e80, 0xa4cf, 2 },   { 0xac00, 0xd7a3, 2 }, { 0xf900, 0xfaff, 2 },
        { 0xfe00, 0xfe0f, 0 },   { 0xff00, 0xff60, 2 }, { 0x1f300, 0x1faff, 2 },
        { 0x20000, 0x3fffd, 2 },
    };
    for (size_t i = 0; i < COUNT_OF(spans) && point >= spans[i].first; i++)
        if (point <= spans[i].last)
            return spans[i].width;
    return 1;
}

static size_t measure(const char *text, size_t limit, size_t *columns)
{
    size_t at = printable_length(text);
    at = MIN(at, limit);
    for (*columns = at; text[at];) {
        uint32_t point = 0;
        size_t length = utf8_decode(text + at, 4, &point);
        size_t width = length ? point_width(point) : 1;
        if (*columns + width > limit)
            break;
        *columns += width;
        at += MAX(length, 1);
    }
    return at;
}

size_t text_width(const char *text)
{
    size_t columns;
    measure(text, SIZE_MAX, &columns);
    return columns;
}

size_t text_fit(const char *text, size_t columns)
{
    return measure(text, columns, &(size_t){ 0 });
}

enum { SUGGEST_MAX_LENGTH = 64 };

/* Edits between two words, where swapping neighbours counts as one. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t length_a = strlen(a), length_b = strlen(b);
    if (length_a > SUGGEST_MAX_LENGTH || length_b > SUGGEST_MAX_LENGTH)
        return SIZE_MAX;
    size_t cost[SUGGEST_MAX_LENGTH + 1][SUGGEST_MAX_LENGTH + 1] = { 0 };
    for (size_t i = 0; i <= length_a; i++) {
        for (size_t j = 0; j <= length_b; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            size_t best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = MIN(best, cost[i - 1][j - 1] + differ);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[length_a][length_b];
}

void suggest(struct suggestion *suggestion, const char *candidate)
{
    size_t length = strlen(suggestion->word);
    size_t allowed = 1 + (length > 4) + (length > 8); /* edits */
    size_t distance = edit_distance(suggestion->word, candidate);
    if (length >= 3 && str_after(candidate, suggestion->word))
        distance = MIN(distance, allowed);
    if (distance <= allowed && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

int fail_suggest(struct error *err, int code, const char *prefix, const struct suggestion *found)
{
    if (found->best)
        error_hint_as(err, did_you_mean, .prefix = prefix, .name = found->best);
    return code;
}
