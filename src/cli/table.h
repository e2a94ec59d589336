/* Output: aligned tables, CSV and JSON. Cells may hold anyone's text. */
#pragma once

#include "base/json.h"

enum colour { PLAIN, DIM, RED, GREEN, YELLOW };

struct cell {
    char *text;
    enum colour colour;
};

struct table {
    /* Separated by '|'. One that starts with '>' is aligned right, and one that ends in '?' is left
     * out if its column is empty. NULL makes a list of labels and values, with no heading. */
    const char *headings;
    VEC(struct cell) cells; /* row after row */
};

void table_cleanup(struct table *table);
PRINTF(2, 3) void table_add(struct table *table, const char *format, ...);
/* NULL is an empty cell. */
void table_add_text(struct table *table, const char *text, enum colour colour);

/* Colour only if stdout is a terminal, and NO_COLOR is not set. */
void table_put(struct buf *out, const struct table *table);
void table_print(const struct table *table);
void table_print_csv(const struct table *table);

void print_json(const json_t *value);
