/* Placeholders in the names of input and output files. */
#pragma once

#include "base/str.h"

/* A placeholder whose value is NONE or NULL stays as it is written. */
struct pattern_values {
    int64_t job, array, index;         /* %j, %A, %a; %b is the last digit of %a */
    const char *name, *user, *node;    /* %x, %u, %N */
    int64_t step, rank, node_position; /* %s, %t, %n */
    int64_t attempt;                   /* 0 if it is not known; %r is one less */
};

/* %% is a percent sign, and %4j pads with zeros. A `folder` makes the result absolute. */
char *pattern_expand(const char *pattern, const struct pattern_values *values, const char *folder);
/* Whether it has a placeholder with any of these letters. */
bool pattern_uses(const char *pattern, const char *letters);
