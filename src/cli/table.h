/* Output: aligned tables, CSV and JSON. Cells may hold anyone's text. */
#pragma once

#include "base/json.h"
#include "base/json_walk.h"
#include "cli/sorter.h"

enum colour { PLAIN, DIM, RED, GREEN, YELLOW };

struct coloured_text {
    const char *text;
    enum colour colour;
};

struct table {
    /* Separated by '|'. One that starts with '>' is aligned right, and one that ends in '?' is left
     * out if its column is empty. NULL makes a list of labels and values, with no heading. */
    const char *headings;

    /* Private. */
    struct strv titles;
    VEC(struct table_column) columns;
    struct buf row; /* for each cell, a byte for its colour and then its text as a string */
    size_t cells_in_row;
    struct sorter rows;
};

void table_cleanup(struct table *table);
PRINTF(2, 3) void table_add(struct table *table, const char *format, ...);
/* NULL is an empty cell. */
void table_add_text(struct table *table, const char *text, enum colour colour);

/* Each of these takes the rows out of the table. Colour is used only if stdout is a terminal, and
 * NO_COLOR is not set. */
void table_put(struct buf *out, struct table *table);
void table_print(struct table *table);
void table_print_csv(struct table *table);

void print_json(const json_t *value);
/* Prints an array an item at a time, as print_json() would print it whole. `count` is the number of
 * items that have been printed. */
int print_json_item(struct json_span item, int64_t count, struct error *err);
void print_json_end(int64_t count);
