/* Grid Engine's ways of writing values. */
#pragma once

#include "base/ranges.h"
#include "base/str.h"
#include "base/units.h"

enum ge_type {
    GE_INT,
    GE_DOUBLE,
    GE_MEMORY,
    GE_TIME,
    GE_BOOL,
    GE_STRING,
    GE_CSTRING,
    GE_HOST,
    GE_TYPE_COUNT
};

static inline bool ge_type_is_text(enum ge_type type)
{
    return type >= GE_STRING;
}

/* Bytes, seconds, or 0 and 1. INFINITY is allowed. */
int ge_parse_number(enum ge_type type, const char *text, double *ret, struct error *err);
/* "5", "1-10", "1-10:2" or "1:10". */
int ge_parse_tasks(const char *text, struct run *ret, struct error *err);
/* "4", "2-8", "-8" or "2-", which has this for its last: */
enum { GE_ANY_SLOTS = 9999999 };
int ge_parse_slots(const char *text, struct run *ret, struct error *err);
/* [[CC]YY]MMDDhhmm[.SS], in local time. */
int ge_parse_date(const char *text, int64_t *ret_ms, struct error *err);

/* "72:00:00"; NONE and UNLIMITED are INFINITY. */
struct label ge_format_time(int64_t seconds);
/* Exact: "8G" or "1500M". */
struct label ge_format_megabytes(int64_t megabytes);
/* Rounded: "23.5G". */
struct label ge_format_bytes(double bytes, int decimals);
/* "Mon Jan  2 15:30:45 2068" */
struct label ge_format_date(int64_t time_ms);
/* "1,3-9:2" */
void ge_put_tasks(struct buf *out, const struct ranges *tasks);
/* "x86_64" is "lx-amd64". */
struct label ge_arch(const char *arch);
/* The PATH of HOST:/PATH or :PATH; any other stays whole. */
const char *ge_path_after_host(const char *path);

/* Shell patterns, joined by '|', '&', '!' and parentheses. */
bool ge_matches(const char *pattern, const char *text, bool ignore_case);
/* Whether any of the patterns matches. An empty list has everything. */
bool ge_any_matches(const struct strv *patterns, const char *text);
/* Adds the entries of a list with commas or blanks. NONE has none. */
void ge_split(struct strv *list, const char *text);
/* With commas between. */
void ge_put_list(struct buf *out, const struct strv *list);
/* The NAME of NAME=VALUE; `*value` is NULL if that is all. */
char *ge_entry_name(const char *entry, const char **value);
/* Sets each NAME=VALUE of `entries` in `env`. */
void ge_set_all(struct strv *env, const struct strv *entries);
