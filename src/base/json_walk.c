#include "base/json_walk.h"

#include <string.h>

#include "base/wording/values.h"

struct json_span json_span_of(const char *text)
{
    return (struct json_span){ text ?: "", text ? strlen(text) : 0 };
}

bool json_span_is(struct json_span span, const char *text)
{
    size_t same = 0;
    while (same < span.length && text[same] && span.text[same] == text[same])
        same++;
    return same == span.length && !text[same];
}

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r';
}

static inline void skip_blanks(struct json_walk *walk)
{
    while (walk->at < walk->end && is_blank(*walk->at))
        walk->at++;
}

static inline bool take(struct json_walk *walk, char byte)
{
    skip_blanks(walk);
    bool found = walk->at < walk->end && *walk->at == byte;
    walk->at += found;
    return found;
}

/* `at` follows a string's opening quote. Returns what follows its closing one, or NULL. */
static inline const char *pass_string(const char *at, const char *end)
{
    for (const char *first = at; (at = memchr(at, '"', end - at)); at++) {
        const char *escapes = at;
        while (escapes > first && escapes[-1] == '\\')
            escapes--;
        if ((at - escapes) % 2 == 0)
            return at + 1;
    }
    return NULL;
}

/* Returns the comma, bracket or blank that follows the value at `at`, or NULL if nothing does. */
static const char *pass_value(const char *at, const char *end)
{
    for (size_t depth = 0; at && at < end;) {
        char byte = *at;
        bool closes = byte == '}' || byte == ']';
        if (!depth && (closes || byte == ',' || is_blank(byte)))
            return at;
        depth = depth + (byte == '{' || byte == '[') - closes;
        at = byte == '"' ? pass_string(at + 1, end) : at + 1;
    }
    return NULL;
}

static bool take_key(struct json_walk *walk)
{
    const char *after = take(walk, '"') ? pass_string(walk->at, walk->end) : NULL;
    if (!after)
        return false;
    walk->key = (struct json_span){ walk->at, after - 1 - walk->at };
    walk->at = after;
    return take(walk, ':');
}

static bool take_value(struct json_walk *walk)
{
    skip_blanks(walk);
    const char *after = pass_value(walk->at, walk->end);
    if (!after || after == walk->at)
        return false;
    walk->value = (struct json_span){ walk->at, after - walk->at };
    walk->at = after;
    return true;
}

int json_walk_begin(struct json_walk *walk, struct json_span span, char bracket, struct error *err)
{
    span = span.text ? span : json_span_of(NULL);
    *walk = (struct json_walk){ .at = span.text,
                                .end = span.text + span.length,
                                .closer = bracket == '{' ? '}' : ']' };
    if (!take(walk, bracket))
        return bracket == '{' ? fail_as(err, expected_json_object)
                              : fail_as(err, expected_json_array);
    return 0;
}

int json_walk_next(struct json_walk *walk, struct error *err)
{
    bool first = !walk->begun;
    walk->begun = true;
    if (take(walk, walk->closer)) {
        skip_blanks(walk);
        if (walk->outer)
            walk->outer->at = walk->at;
        return walk->outer || walk->at == walk->end ? 0 : fail_as(err, text_after_json);
    }
    if ((first || take(walk, ',')) && (walk->closer == ']' || take_key(walk)) && take_value(walk))
        return 1;
    return fail_as(err, malformed_json_before_end, .distance = walk->end - walk->at);
}

bool json_walk_enter(struct json_walk *walk, const char *key, struct json_walk *inner)
{
    struct json_walk ahead = *walk;
    if ((ahead.begun && !take(&ahead, ',')) || !take_key(&ahead) || !json_span_is(ahead.key, key) ||
        !take(&ahead, '['))
        return false;
    walk->begun = true;
    *inner = (struct json_walk){ .at = ahead.at, .end = ahead.end, .closer = ']', .outer = walk };
    return true;
}

struct json_span json_find(struct json_span object, const char *key)
{
    struct json_walk walk;
    struct error err;
    int rc = json_walk_begin(&walk, object, '{', &err);
    while (rc >= 0 && (rc = json_walk_next(&walk, &err)) > 0)
        if (json_span_is(walk.key, key))
            return walk.value;
    return (struct json_span){ 0 };
}

struct label json_find_name(struct json_span object, const char *key)
{
    struct json_span value = json_find(object, key);
    struct label name = { "" };
    if (value.length > 2 && value.length - 2 < sizeof name.text && value.text[0] == '"' &&
        !memchr(value.text, '\\', value.length))
        memcpy(name.text, value.text + 1, value.length - 2);
    return name;
}

int64_t json_find_count(struct json_span object, const char *key)
{
    /* A value always has a comma, a bracket or a blank after it. */
    const char *digits = json_find(object, key).text;
    int64_t count;
    return digits && scan_digits(&digits, &count) ? count : 0;
}
