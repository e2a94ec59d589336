/* Conditions on a node's features in short form, as in (a|b)&c. */
#pragma once

#include "base/error.h"
#include "base/str.h"

/* Appends an expression for `require`; or nothing, for a plain list such as a&b or a,b. */
int constraint_translate(const char *text, struct buf *expression, struct error *err);
