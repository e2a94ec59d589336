/* A queue statement, and the jobs that it stands for. */
#pragma once

#include "dialect/htcondor/source.h"

struct batch {
    int64_t count; /* for each item */
    struct strv variables, items;
    int64_t first, step; /* the places of those items in the list that they were sliced from */
};

void batch_cleanup(struct batch *batch);
/* `text` is what follows the word `queue`. A list in parentheses may go on in `lines`. */
int batch_parse(struct batch *batch, struct macros *macros, const char *text, struct lines *lines,
                struct error *err);
int64_t batch_size(const struct batch *batch);
/* Sets the live macros for the job at that position. */
void batch_describe(const struct batch *batch, int64_t position, struct macros *macros);
