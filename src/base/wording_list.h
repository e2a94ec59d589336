/* The table of wording as a whole. A program that calls one of these links every row. */
#pragma once

#include "base/buf.h"
#include "base/wording.h"

void wording_each(void (*visit)(const struct wording *wording, void *context), void *context);
/* NULL if there is no such code. */
const struct wording *wording_find(const char *code);
/* Adds each row whose code has the prefix, and its hint, to a JSON array that is already open. */
void wording_put_rows(struct buf *out, const char *prefix);
