/* Text as people type it and as terminals show it. */
#pragma once

#include "base/error.h"
#include "base/str.h"

/* How many of the first `length` bytes are well-formed UTF-8. */
size_t utf8_valid_prefix(const char *text, size_t length);

/* Makes a file read as a clean one would: no byte-order mark, and LF for CRLF. Refuses UTF-16 and
 * binary files. */
int text_clean(struct buf *text, struct error *err);
/* Text pasted from a web page or a word processor brings no-break spaces with it. */
void text_soften_spaces(char *text);

/* Cuts the next line out of `*rest`, in place. NULL after the last. */
char *text_next_line(char **rest);

/* Splits a line as a shell would, with quotes and backslashes but no expansion. An unquoted '#'
 * starts a comment. */
int text_split_words(const char *line, struct strv *words, struct error *err);

/* Appends `text` with control characters and stray bytes as escapes, so a terminal obeys none. */
void text_put_visible(struct buf *out, const char *text);
/* Whether that would leave it as it is. */
bool text_is_visible(const char *text);
/* Appends `word` so that a shell reads it back as one word. */
void text_put_quoted(struct buf *out, const char *word);

/* Terminal columns taken by visible text, and how many of its bytes fit in `columns`. */
size_t text_width(const char *text);
size_t text_fit(const char *text, size_t columns);

/* Finds what a mistyped word was meant to be: set `word`, offer each candidate, read `best`. */
struct suggestion {
    const char *word;
    const char *best; /* NULL if none is close */
    size_t distance;
};

void suggest(struct suggestion *suggestion, const char *candidate);
/* Adds "did you mean" to an error, if there is a suggestion. Returns `code`. */
int fail_suggest(struct error *err, int code, const char *prefix, const struct suggestion *found);
