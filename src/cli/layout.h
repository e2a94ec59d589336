/* Listings for the dialects: a table of fields, and columns of fixed width that show some of them.
 * Each dialect reads its own format strings into a layout. */
#pragma once

#include "base/error.h"
#include "base/str.h"
#include "cli/sorter.h"

/* A table of them ends in a row with no name. */
struct field {
    const char *name;
    char letter;
    const char *heading; /* the name if NULL */
    /* Where `put` is NULL, the value is always `data`. Otherwise, for a job, that lists the members
     * which it reads. */
    void (*put)(struct buf *out, const void *row);
    const char *data;
    int width;         /* in a ruled table; negative to align left */
    const char *unset; /* shown if `put` appends nothing */
};

/* Define a field's `put`, for the type that ROW names. */
#define FIELD(name)                                                                                \
    static void put_##name##_of(struct buf *out, const ROW *row);                                  \
    static void put_##name(struct buf *out, const void *row)                                       \
    {                                                                                              \
        put_##name##_of(out, row);                                                                 \
    }                                                                                              \
    static void put_##name##_of(struct buf *out, const ROW *row)
#define TEXT_FIELD(name, text)                                                                     \
    FIELD(name)                                                                                    \
    {                                                                                              \
        buf_puts(out, text);                                                                       \
    }
#define NUMBER_FIELD(name, number)                                                                 \
    FIELD(name)                                                                                    \
    {                                                                                              \
        buf_put_int(out, number);                                                                  \
    }

/* Text as it stands, and then a field, if there is one. */
struct column {
    char *text;
    const struct field *field;
    int64_t width;
    bool right;
    bool whole; /* a value that is too wide is not cut */
};

struct layout {
    VEC(struct column) columns;
    bool ruled;            /* a value that is cut ends in '+', and the heading is underlined */
    const char *delimiter; /* if set, it parts the values of a ruled table, which are not padded */
    bool ends_in_delimiter;
};

void layout_cleanup(struct layout *layout);
/* In any letter case. NULL if there is none. */
const struct field *field_named(const struct field *fields, const char *name);
void field_put(struct buf *out, const struct field *field, const void *row);

/* "JobId={JobID} JobName={Name}", which must name only fields that there are. */
void layout_from_template(struct layout *layout, const struct field *fields, const char *text);

/* Appends the members that its fields read, each after a comma. */
void layout_put_needs(struct buf *out, const struct layout *layout);
void layout_put_heading(struct buf *out, const struct layout *layout);
void layout_put_row(struct buf *out, const struct layout *layout, const void *row);

/* Lines that are printed in the order of their keys, and otherwise as they were added. */
struct listing {
    struct layout layout, order;
    struct sorter lines; /* each is its keys and then its text */
    bool has_printed;
};

void listing_cleanup(struct listing *listing);
void listing_add(struct listing *listing, const void *row);
/* Prints the lines that have been added since the last call, and the heading only the first time.
 * So a listing that has no order can be printed as its rows arrive. */
void listing_print(struct listing *listing, bool heading);
