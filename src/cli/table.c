#include "cli/table.h"

#include <stdio.h>
#include <unistd.h>

#include "base/text.h"

struct table_column {
    const char *heading;
    size_t width;
    bool right, shown;
};

void table_cleanup(struct table *table)
{
    strv_cleanup(&table->titles);
    free(table->columns.items);
    buf_cleanup(&table->row);
    sorter_cleanup(&table->rows);
}

static void set_up_columns(struct table *table)
{
    if (table->columns.count)
        return;
    strv_split(&table->titles, table->headings ?: "?|?", "|");
    VEC_EACH(title, &table->titles) {
        char *mark = strchr(*title, '?');
        bool right = **title == '>';
        if (mark)
            *mark = '\0';
        const char *heading = *title + right;
        VEC_PUSH(&table->columns,
                 (struct table_column){ heading, text_width(heading), right, !mark });
    }
}

void table_add_text(struct table *table, const char *text, enum colour colour)
{
    set_up_columns(table);
    struct table_column *column = &table->columns.items[table->cells_in_row++];
    buf_putc(&table->row, (char)colour);
    size_t start = table->row.length;
    text_put_visible(&table->row, text ?: "");
    size_t width = text_width(table->row.data + start);
    column->width = MAX(column->width, width);
    column->shown = column->shown || width;
    buf_putc(&table->row, '\0');
    if (table->cells_in_row < table->columns.count)
        return;
    sorter_add(&table->rows, table->row.data, table->row.length);
    buf_truncate(&table->row, 0);
    table->cells_in_row = 0;
}

static const char *next_cell(const char *cell)
{
    return cell + 1 + strlen(cell + 1) + 1;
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

static void put_cell(struct buf *out, const struct table_column *column, const char *text,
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

static bool uses_colour(void)
{
    const char *no_colour = getenv("NO_COLOR");
    return isatty(STDOUT_FILENO) && !(no_colour && *no_colour) &&
           !str_equal(getenv("TERM"), "dumb");
}

static void put_headings(struct buf *out, struct table *table, bool in_colour)
{
    if (!table->headings)
        return;
    set_up_columns(table);
    size_t blanks = 0;
    VEC_EACH(column, &table->columns)
        put_cell(out, column, column->heading, in_colour ? DIM : PLAIN, &blanks);
    buf_putc(out, '\n');
}

/* False if no row is left. */
static bool put_next_row(struct buf *out, struct table *table, bool in_colour)
{
    const char *cell = sorter_next(&table->rows);
    if (!cell)
        return false;
    size_t blanks = 0;
    VEC_EACH(column, &table->columns) {
        put_cell(out, column, cell + 1, in_colour ? (enum colour) * cell : PLAIN, &blanks);
        cell = next_cell(cell);
    }
    buf_putc(out, '\n');
    return true;
}

void table_put(struct buf *out, struct table *table)
{
    bool in_colour = uses_colour();
    put_headings(out, table, in_colour);
    while (put_next_row(out, table, in_colour))
        continue;
}

void table_print(struct table *table)
{
    AUTO(buf) struct buf line = { 0 };
    bool in_colour = uses_colour();
    put_headings(&line, table, in_colour);
    do {
        fputs(buf_text(&line), stdout);
        buf_truncate(&line, 0);
    } while (put_next_row(&line, table, in_colour));
}

static void print_csv_cell(const char *text, bool last)
{
    /* A spreadsheet would run a cell that starts like a formula. */
    bool formula = *text && strchr("=+-@", *text), quoted = formula || strpbrk(text, ",\"");
    if (quoted)
        fputs(formula ? "\"'" : "\"", stdout);
    for (; *text; text++)
        printf(*text == '"' ? "\"%c" : "%c", *text);
    printf("%s%c", quoted ? "\"" : "", last ? '\n' : ',');
}

void table_print_csv(struct table *table)
{
    set_up_columns(table);
    size_t count = table->columns.count;
    for (size_t i = 0; i < count; i++)
        print_csv_cell(table->columns.items[i].heading, i + 1 == count);
    for (const char *cell; (cell = sorter_next(&table->rows));)
        for (size_t i = 0; i < count; i++, cell = next_cell(cell))
            print_csv_cell(cell + 1, i + 1 == count);
}

static const size_t json_style =
    JSON_INDENT(2) | JSON_REAL_PRECISION(15) | JSON_ENCODE_ANY | JSON_ENSURE_ASCII;

void print_json(const json_t *value)
{
    json_dumpf(value, stdout, json_style);
    putchar('\n');
}

/* Only escapes, other scripts and fractions can be spelled in more than one way. */
static bool has_one_spelling(struct json_span value)
{
    for (const char *at = value.text; at < value.text + value.length; at++)
        if ((unsigned char)*at > '~' || *at == '\\' || (*at == '.' && *value.text != '"'))
            return false;
    return true;
}

static int put_scalar(struct buf *out, struct json_span value, struct error *err)
{
    if (has_one_spelling(value)) {
        buf_put(out, value.text, value.length);
        return 0;
    }
    AUTO(json) json_t *tree = json_loadb(value.text, value.length, JSON_DECODE_ANY, NULL);
    AUTO(free) char *text = tree ? json_dumps(tree, json_style) : NULL;
    if (!text)
        return fail(err, -EPROTO, "the reply is not valid JSON");
    buf_puts(out, text);
    return 0;
}

static void put_new_line(struct buf *out, size_t depth)
{
    buf_putc(out, '\n');
    buf_pad(out, 2 * depth);
}

/* In `json_style`. A tree of each job would take most of a listing's time. */
static int put_indented(struct buf *out, struct json_span value, size_t depth, struct error *err)
{
    char bracket = *value.text;
    if (bracket != '{' && bracket != '[')
        return put_scalar(out, value, err);
    if (depth > JSON_PARSER_MAX_DEPTH)
        return fail(err, -EPROTO, "the reply is nested too deeply");
    struct json_walk walk;
    TRY(json_walk_begin(&walk, value, bracket, err));
    buf_putc(out, bracket);
    int rc, count = 0;
    while ((rc = json_walk_next(&walk, err)) > 0) {
        if (count++)
            buf_putc(out, ',');
        put_new_line(out, depth + 1);
        if (bracket == '{') {
            TRY(put_scalar(out, (struct json_span){ walk.key.text - 1, walk.key.length + 2 }, err));
            buf_put(out, ": ", 2);
        }
        TRY(put_indented(out, walk.value, depth + 1, err));
    }
    if (count)
        put_new_line(out, depth);
    buf_putc(out, bracket == '{' ? '}' : ']');
    return rc;
}

int print_json_item(struct json_span item, int64_t count, struct error *err)
{
    AUTO(buf) struct buf out = { 0 };
    buf_reserve(&out, 2 * item.length);
    buf_putc(&out, count ? ',' : '[');
    put_new_line(&out, 1);
    TRY(put_indented(&out, item, 1, err));
    fputs(out.data, stdout);
    return 0;
}

void print_json_end(int64_t count)
{
    puts(count ? "\n]" : "[]");
}
