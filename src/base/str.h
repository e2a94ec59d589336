/* Strings, and lists of them. */
#pragma once

#include <string.h>

#include "base/buf.h"

char *xstrdup(const char *text); /* NULL stays NULL */
char *xstrndup(const char *text, size_t length) __attribute__((returns_nonnull));
PRINTF(1, 2) char *xasprintf(const char *format, ...) __attribute__((returns_nonnull));
/* Replaces an owned string by a copy of `text`. */
void str_set(char **target, const char *text);

/* NULL equals only NULL. */
bool str_equal(const char *a, const char *b);
bool str_equal_nocase(const char *a, const char *b);
/* What follows `prefix` in `text`, or NULL if it does not start so. */
const char *str_after(const char *text, const char *prefix);
/* Cuts blanks off both ends, in place. */
char *str_trim(char *text);
char *str_lower(char *text);
/* Orders runs of digits by value, so that n2 comes before n10. */
int str_compare_natural(const char *a, const char *b);
/* Fit to name a node, an app or a file: up to 64 letters, digits, '.', '_' and '-'. */
bool str_is_name(const char *text);
/* Fit to name what a site defines for its jobs to ask for: an account, queue, level, reservation,
 * feature, consumable or type of GPU. Other schedulers take nearly any word for these, so this
 * refuses only what a list, a configuration file, an expression or a URL could not hold. Such a
 * name is no part of a path or of a shell's command. */
bool str_is_site_name(const char *text);

static inline const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

/* A list that owns its strings, empty when zeroed. Once filled, `items` ends in a NULL. */
struct strv {
    char **items;
    size_t count;
};

void strv_cleanup(struct strv *list);
void strv_adopt(struct strv *list, char *text);
void strv_add(struct strv *list, const char *text);
void strv_add_all(struct strv *list, char *const *items, size_t count);
/* Adds any number of words to a list. */
#define ADD_WORDS(list, ...)                                                                       \
    strv_add_all(list, (char *const *)(const char *[]){ __VA_ARGS__ },                             \
                 COUNT_OF(((const char *[]){ __VA_ARGS__ })))
/* Adds the pieces of `text` between any of `separators`, leaving out empty ones. */
void strv_split(struct strv *list, const char *text, const char *separators);
void strv_remove(struct strv *list, size_t position);
void strv_join(struct buf *out, const struct strv *list, const char *separator);
bool strv_contains(const struct strv *list, const char *text);
bool strv_contains_nocase(const struct strv *list, const char *text);
void strv_sort_natural(struct strv *list);

/* The same list as an environment of NAME=VALUE entries. */
const char *env_get(const struct strv *env, const char *name);
void env_unset(struct strv *env, const char *name);
PRINTF(3, 4) void env_set(struct strv *env, const char *name, const char *format, ...);
void env_set_all(struct strv *env, const struct strv *settings);
