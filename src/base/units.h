/* Numbers, sizes and durations, as people write them. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
#define TIB (1024 * GIB)

#define MINUTE_S INT64_C(60)
#define HOUR_S (60 * MINUTE_S)
#define DAY_S (24 * HOUR_S)

#define UNLIMITED INT64_MAX
#define NONE INT64_C(-1)

/* Reads up to 18 digits and moves `*text` past them. False if there are none, or more. */
bool scan_digits(const char **text, int64_t *ret);

int parse_int(const char *text, int64_t min, int64_t max, int64_t *ret, struct error *err);
int parse_flag(const char *text, bool *ret, struct error *err);
/* "0.5" is 500. */
int parse_milli(const char *text, int64_t *ret, struct error *err);
/* "8G", "1.5GiB": binary, and the unit is required. */
int parse_size(const char *text, int64_t *ret_bytes, struct error *err);
/* "90s", "1h30m", "7d". */
int parse_duration(const char *text, int64_t *ret_s, struct error *err);

/* "now", "18:00" (the next such time), "2026-12-25" or "2026-12-25 18:00", in local time; or a
 * duration, which counts from `now_ms` in the direction of `sign`. */
int parse_time(const char *text, int64_t now_ms, int sign, int64_t *ret_ms, struct error *err);

/* Short text returned by value, so that it can stand in an argument list: format_size(n).text */
struct label {
    char text[48];
};

PRINTF(1, 2) struct label format_label(const char *format, ...);
struct label format_milli(int64_t milli);
struct label format_size(int64_t bytes);
/* Exact, and parse_duration() reads it back. */
struct label format_duration(int64_t seconds);
/* Only the two largest units. */
struct label format_duration_roughly(int64_t seconds);
/* Local time, by a strftime() pattern. */
struct label format_time(int64_t time_ms, const char *pattern);
