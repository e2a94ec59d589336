/* Steps through a JSON object or array where it lies, without building a tree.
 *
 * It is for long runs of what berth itself wrote, such as a store's rows or a page of a listing,
 * which jansson reads ten times more slowly. It only finds where each value ends: whoever takes a
 * value checks it. */
#pragma once

#include "base/error.h"
#include "base/units.h"

struct json_span {
    const char *text; /* with no NUL after it */
    size_t length;
};

struct json_walk {
    struct json_span key; /* without its quotes; in an array, empty */
    struct json_span value;

    const char *at, *end;
    char closer;
    bool begun;
    struct json_walk *outer;
};

/* A NULL `text` is empty. */
struct json_span json_span_of(const char *text);
bool json_span_is(struct json_span span, const char *text);

/* `bracket` is the one that `span` must open with. */
int json_walk_begin(struct json_walk *walk, struct json_span span, char bracket, struct error *err);
/* Returns 1 with the next key and value, or 0 at the end. */
int json_walk_next(struct json_walk *walk, struct error *err);
/* If an object's next member is an array called `key`, begins `inner` in it, and returns true. Once
 * that has reached its end, `walk` goes on from there. So a long array is passed over only once. */
bool json_walk_enter(struct json_walk *walk, const char *key, struct json_walk *inner);

/* The value of an object's member. Its `text` is NULL if there is none, or no sound object. */
struct json_span json_find(struct json_span object, const char *key);
/* The same for a short string with no escapes. Anything else reads as empty. */
struct label json_find_name(struct json_span object, const char *key);
/* And for a whole number that is not negative. Anything else reads as 0. */
int64_t json_find_count(struct json_span object, const char *key);
