/* squeue's format letters. */
#pragma once

#include "model/view.h"

struct job_field {
    char letter;
    const char *heading;
    const char *needs; /* the members of the job that it reads */
    void (*put)(struct buf *out, const struct job_view *job);
};

/* NULL if there is none. */
const struct job_field *job_field_find(char letter);
