/* JSON: read with jansson, written straight into a buffer.
 *
 * Paths, scripts and environments are bytes, and JSON strings are not. A value that is not UTF-8
 * travels as {"base64": "..."}; the functions for text here read and write both forms. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/str.h"

DEFINE_CLEANUP(json, json_t *, json_decref)

#define JSON_EACH(item, array)                                                                     \
    for (size_t item##_at = 0; item##_at < json_array_size(array); item##_at++)                    \
        for (const json_t *item = json_array_get(array, item##_at); (item); (item) = NULL)

int json_parse_object(const char *text, size_t length, json_t **ret, struct error *err);

/* Appends a value in either form of text. False if it is neither, or holds a NUL. */
bool json_read_text(const json_t *value, struct buf *out);
void json_read_list(const json_t *array, struct strv *list);

/* Members of an object. One that is absent or of another type reads as NULL, 0 or false. */
const char *json_get_string(const json_t *object, const char *key);
char *json_dup_text(const json_t *object, const char *key);
int64_t json_get_int(const json_t *object, const char *key);
bool json_get_bool(const json_t *object, const char *key);
bool json_has(const json_t *object, const char *key); /* present, and not null */

/* Merge patches, as in RFC 7386: null removes a member, and objects merge. Each returns a new
 * object that shares values with those it is given. */
json_t *json_patch(const json_t *object, const json_t *patch);
json_t *json_diff(const json_t *from, const json_t *to);

/* Writers. Each puts the comma that the buffer needs and then, unless it is NULL, the key. */
void json_open(struct buf *out, const char *key, char bracket);
void json_close(struct buf *out, char bracket);
void json_put_raw(struct buf *out, const char *key, const char *json);
void json_put_text(struct buf *out, const char *key, const char *text); /* NULL is null */
void json_put_int(struct buf *out, const char *key, int64_t value);
void json_put_milli(struct buf *out, const char *key, int64_t milli);
void json_put_bool(struct buf *out, const char *key, bool value);
void json_put_list(struct buf *out, const char *key, const struct strv *list);
void json_put_value(struct buf *out, const char *key, const json_t *value);
