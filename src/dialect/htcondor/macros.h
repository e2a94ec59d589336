/* The macros of a submit description or a configuration. Names ignore case, and a value is expanded
 * when it is used. */
#pragma once

#include <uthash.h>

#include "base/error.h"
#include "base/str.h"

struct macro {
    char *key; /* the name in lower case */
    char *name, *value;
    char *place; /* "FILE:LINE"; NULL if no file has set it */
    bool used;
    UT_hash_handle hh;
};

struct macros {
    struct macro *table; /* in the order first set */
    struct macro *live;  /* those of the job at hand, which hide the others */
    int64_t work;        /* so far, by all expansions */
    int64_t done_milli;  /* the part of the jobs that is done; `work` may not outrun it */
};

void macros_cleanup(struct macros *macros);
/* Where the value refers to the macro itself, that stands for its earlier value. */
int macros_set(struct macros *macros, const char *name, const char *value, const char *place,
               struct error *err);
void macros_set_live(struct macros *macros, const char *name, const char *value);
void macros_forget_live(struct macros *macros);

/* Marks it as used. NULL if there is none. */
struct macro *macros_find(struct macros *macros, const char *name);
int macros_expand(struct macros *macros, const char *text, char **ret, struct error *err);
/* The expansion of one, trimmed; or NULL if that is empty. */
int macros_get(struct macros *macros, const char *name, char **ret, struct error *err);
/* The length of the name that `text` starts with. */
size_t macro_name_length(const char *text);
/* The parenthesis that closes the one at `open`, or NULL. */
const char *macro_closing(const char *open);

/* macro_functions.c: $ENV(), $INT() and the rest. */
struct macro_call {
    const char *name, *text; /* the latter is what stood in the parentheses, expanded */
    /* Replaces a macro's name by its expansion, and leaves any other word as it is. */
    int (*resolve)(const struct macro_call *call, char **word, struct error *err);
    void *context;
};

bool macro_is_function(const char *name);
int macro_call(const struct macro_call *call, struct buf *out, struct error *err);
