/* Writes what --json prints, in the shape of Slurm's data parser v0.0.45. A document is printed
 * as it grows, so its size is not bounded by memory. Each object is a table of keys:
 *
 *     const struct key keys[] = {
 *         { "name", AS_TEXT, .text = job->name },
 *         { "time.limit", AS_NUMBER, .number = minutes },
 *         { "dependency", AS_TEXT, "Dependency" },    a field of the text listings
 *         { "network", AS_TEXT },                     berth has no such notion
 *     };
 *
 * In an array, a key with an empty path is an item.
 */
#pragma once

#include "api/api.h"
#include "cli/command.h"
#include "cli/layout.h"

struct document;

enum key_form {
    AS_TEXT,
    AS_LIST, /* of the words between commas */
    AS_TRES, /* "cpu=2,mem=1G", as a list of objects */
    AS_FLAG,
    AS_INTEGER,
    /* Slurm's object of `set`, `infinite` and `number`. NONE is not set, and UNLIMITED infinite. */
    AS_NUMBER,
    AS_LIMIT, /* the same, and infinite for NONE too */
    AS_TIME,  /* the same, from milliseconds, and 0 for NONE */
    AS_REAL,  /* the same, from `real`; not set if that is negative */
    AS_NULL,
    AS_OBJECT, /* `fill` writes its members */
    AS_ARRAY,  /* `fill` writes its items */
};

struct key {
    const char *path; /* Dots part nested objects, whose keys must stand together. */
    enum key_form form;
    /* The value comes from one of these. A field with no number in it is NONE. */
    const char *field, *text;
    int64_t number;
    double real;
    void (*fill)(struct document *document, const void *row);
};

/* What the keys' fields and fillers are looked up in, and called with. */
struct key_source {
    const struct field *fields;
    const void *row;
};

void document_put_keys(struct document *document, const struct key *keys, size_t count,
                       struct key_source source);
/* The members of the object that is open. */
#define DOCUMENT_PUT(document, keys, ...)                                                          \
    document_put_keys(document, keys, COUNT_OF(keys), (struct key_source){ __VA_ARGS__ })
/* The same as a new item of the array that is open. */
#define DOCUMENT_ADD(document, keys, ...)                                                          \
    (document_open(document, NULL, '{'), DOCUMENT_PUT(document, keys, __VA_ARGS__),                \
     document_close(document, '}'))

/* Keys that berth has no notion of, whose paths have blanks between them. */
void document_put_unset(struct document *document, enum key_form form, const char *paths);

/* In an array, `name` is NULL. */
void document_open(struct document *document, const char *name, char bracket);
void document_close(struct document *document, char bracket);
/* Gives the document a warning, which it borrows, if the array that is open has no item. */
void document_warn_if_empty(struct document *document, const char *warning);
/* A member that has the present time, such as `last_update`. */
void document_put_now(struct document *document, const char *name);
const char *document_cluster(const struct document *document);

/* --json and --yaml. */
extern const struct cli_option document_options[];
bool document_is_wanted(const struct cli_args *args);
/* `fill` writes the members that come before `meta`. If it fails, the document is not finished. */
int document_print(const struct cli_args *args, struct api *api,
                   int (*fill)(struct document *document, void *context, struct error *err),
                   void *context, struct error *err);

/* The keys that name a TRES such as "gres/gpu", and its count. */
void document_put_tres(struct document *document, const char *tres, int64_t count);
int64_t slurm_tres_id(const char *tres);
/* Those of a cluster that has GPUs, with commas between them. */
#define SLURM_TRES                                                                                 \
    "cpu,mem,energy,node,billing,fs/disk,vmem,pages,gres/gpu,gres/gpumem,gres/gpuutil"
/* Seconds, rounded up. NONE stays NONE. */
int64_t slurm_minutes(int64_t seconds);
