/* The syntax of configuration files: [kind name] sections and key = value lines.
 *
 * A line that starts with '#' or ';' is a comment, as is the rest of a line from a '#' that follows
 * a blank. A value may stand in double quotes, which keep such a '#'. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

struct ini_handler {
    /* `kind` and `key` come in lower case. `name` is empty if the section has none. */
    int (*section)(void *context, const char *kind, const char *name, int line, struct error *err);
    int (*entry)(void *context, const char *key, const char *value, int line, struct error *err);
    /* Keys whose value is the rest of the line as it stands, with any '#' and quotes. The list ends
     * in NULL, and may be NULL. */
    const char *const *verbatim_keys;
    /* May be NULL. It is called before `entry` if the comment may have been meant as part of the
     * value: that is not in quotes, and a single space stands between them. */
    int (*doubtful_comment)(void *context, const char *key, int line, struct error *err);
};

/* Errors begin "SOURCE:LINE: ". */
int ini_parse(const char *text, const char *source, const struct ini_handler *handler,
              void *context, struct error *err);

/* ini_edit.c: changes to a text that parses, which leave its comments and its order alone. A name
 * that shares a heading with others first gets a copy of that section to itself. `name` may be a
 * host list. */
/* Whether the value would read back as it was set. */
bool ini_can_hold(const char *value);
/* A `value` of NULL unsets the key. Otherwise it makes the section if there is none, and `key` may
 * be NULL to do only that. */
void ini_set(struct buf *text, const char *kind, const char *name, const char *key,
             const char *value);
void ini_remove(struct buf *text, const char *kind, const char *name);
/* Where a line's comment starts, or its end. */
size_t ini_comment_at(const char *line);
