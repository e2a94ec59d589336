#include "cli/table.h"

#include <stdio.h>
#include <unistd.h>

#include "base/text.h"

struct column {
    const char *heading;
    size_t width;
    bool right, shown;
};

void table_cleanup(struct table *table)
{
    VEC_EACH(cell, &table->cells)
        free(cell->text);
    free(table->cells.items);
}

void table_add_text(struct table *table, const char *text, enum colour colour)
{
    AUTO(buf) struct buf visible = { 0 };
    text_put_visible(&visible, text ?: "");
    VEC_PUSH(&table->cells, (struct cell){ buf_take(&visible), colour });
}

void table_add(struct table *table, const char *format, ...)
{
    AUTO(buf) struct buf text = { 0 };
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    table_add_text(table, buf_text(&text), PLAIN);
}

/* The columns borrow from `headings`. */
static struct column *measure(const struct table *table, struct strv *headings)
{
    strv_split(headings, table->headings ?: "?|?", "|");
    struct column *columns = xcalloc(headings->count, sizeof *columns);
    for (size_t i = 0; i < headings->count; i++) {
        char *heading = headings->items[i], *mark = strchr(heading, '?');
        bool right = *heading == '>';
        if (mark)
            *mark = '\0';
        columns[i] = (struct column){ heading + right, text_width(heading + right), right, !mark };
        for (size_t at = i; at < table->cells.count; at += headings->count) {
            size_t width = text_width(table->cells.items[at].text);
            columns[i].width = MAX(columns[i].width, width);
            columns[i].shown = columns[i].shown || width;
        }
    }
    return columns;
}

static void put_cell(struct buf *out, const struct column *column, const char *text,
                     enum colour colour, size_t *blanks)
{
    static const char *const codes[] = {
        [DIM] = "2", [RED] = "31", [GREEN] = "32", [YELLOW] = "33"
    };
    if (!column->shown)
        return;
    size_t spare = column->width - text_width(text);
    *blanks += column->right ? spare : 0;
    if (*text) {
        buf_pad(out, *blanks);
        *blanks = 0;
        if (colour)
            buf_printf(out, "\033[%sm%s\033[0m", codes[colour], text);
        else
            buf_puts(out, text);
    }
    *blanks += 2 + (column->right ? 0 : spare);
}

void table_put(struct buf *out, const struct table *table)
{
    const char *no_colour = getenv("NO_COLOR");
    bool colours =
        isatty(STDOUT_FILENO) && !(no_colour && *no_colour) && !str_equal(getenv("TERM"), "dumb");
    AUTO(strv) struct strv headings = { 0 };
    AUTO(free) struct column *columns = measure(table, &headings);
    size_t count = headings.count, blanks = 0;
    for (size_t i = 0; table->headings && i < count; i++)
        put_cell(out, &columns[i], columns[i].heading, colours ? DIM : PLAIN, &blanks);
    buf_puts(out, table->headings ? "\n" : "");
    for (size_t at = 0; count && at < table->cells.count; at += count) {
        const struct cell *row = &table->cells.items[at];
        blanks = 0;
        for (size_t i = 0; i < count; i++)
            put_cell(out, &columns[i], row[i].text, colours ? row[i].colour : PLAIN, &blanks);
        buf_putc(out, '\n');
    }
}

void table_print(const struct table *table)
{
    AUTO(buf) struct buf out = { 0 };
    table_put(&out, table);
    fputs(buf_text(&out), stdout);
}

static void print_csv_cell(const char *text, bool last)
{
    /* A spreadsheet would run a cell that starts like a formula. */
    bool formula = *text && strchr("=+-@", *text), quoted = formula || strpbrk(text, ",\"");
    fputs(formula ? "\"'" : quoted ? "\"" : "", stdout);
    for (; *text; text++)
        printf(*text == '"' ? "\"%c" : "%c", *text);
    printf("%s%c", quoted ? "\"" : "", last ? '\n' : ',');
}

void table_print_csv(const struct table *table)
{
    AUTO(strv) struct strv headings = { 0 };
    AUTO(free) struct column *columns = measure(table, &headings);
    size_t count = headings.count;
    for (size_t i = 0; i < count; i++)
        print_csv_cell(columns[i].heading, i + 1 == count);
    for (size_t i = 0; count && i < table->cells.count; i++)
        print_csv_cell(table->cells.items[i].text, (i + 1) % count == 0);
}

void print_json(const json_t *value)
{
    json_dumpf(value, stdout,
               JSON_INDENT(2) | JSON_REAL_PRECISION(15) | JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    putchar('\n');
}
