/* Lists of node names in short form: gpu[01-04,07],login */
#pragma once

#include "base/error.h"
#include "base/str.h"

enum { HOSTLIST_MAX_COUNT = 200000 };

/* Adds each name in `text` to `names`. Commas or blanks separate the entries. */
int hostlist_expand(const char *text, struct strv *names, struct error *err);
/* Folds neighbours that differ only in their final number. The order is kept. */
void hostlist_format(struct buf *out, const struct strv *names);
