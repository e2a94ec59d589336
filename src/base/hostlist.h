/* Lists of node names in short form: gpu[01-04,07],login */
#pragma once

#include "base/error.h"
#include "base/str.h"

enum { HOSTLIST_MAX_COUNT = 200000 };

/* Adds each name in `text` to `names`. Commas or blanks separate the entries. */
int hostlist_expand(const char *text, struct strv *names, struct error *err);
/* The same, for a list of site names, such as that in the heading of a section. */
int site_names_expand(const char *text, struct strv *names, struct error *err);
/* Fails unless str_is_site_name(). */
int site_name_check(const char *text, struct error *err);
/* Fails unless it is a site name that a heading can hold too, where brackets are ranges. */
int section_name_check(const char *text, struct error *err);
/* Folds neighbours that differ only in their final number. The order is kept. */
void hostlist_format(struct buf *out, const struct strv *names);
