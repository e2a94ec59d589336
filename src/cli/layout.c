#include "cli/layout.h"

#include <assert.h>
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"

void layout_cleanup(struct layout *layout)
{
    VEC_EACH(column, &layout->columns)
        free(column->text);
    free(layout->columns.items);
}

const struct field *field_named(const struct field *fields, const char *name)
{
    for (const struct field *field = fields; field->name; field++)
        if (str_equal_nocase(field->name, name))
            return field;
    return NULL;
}

void field_put(struct buf *out, const struct field *field, const void *row)
{
    size_t start = out->length;
    if (field->put)
        field->put(out, row);
    else
        buf_puts(out, field->data ?: "");
    if (field->unset && out->length == start)
        buf_puts(out, field->unset);
}

void layout_from_template(struct layout *layout, const struct field *fields, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "{");
        struct column column = { xstrndup(text, length) };
        text += length;
        if (*text) {
            AUTO(free) char *name = xstrndup(text + 1, strcspn(text + 1, "}"));
            column.field = field_named(fields, name);
            assert(column.field);
            text += strlen(name) + 2;
        }
        VEC_PUSH(&layout->columns, column);
    }
}

void layout_put_needs(struct buf *out, const struct layout *layout)
{
    VEC_EACH(column, &layout->columns)
        if (column->field && column->field->put && column->field->data)
            buf_printf(out, ",%s", column->field->data);
}

static void put_cell(struct buf *out, const struct layout *layout, const struct column *column,
                     const char *text, bool is_heading)
{
    size_t start = out->length, width = layout->delimiter ? 0 : column->width;
    text_put_visible(out, text);
    size_t taken = width ? text_width(buf_text(out) + start) : 0;
    if (taken > width && !column->whole) {
        bool marked = layout->ruled && !is_heading;
        buf_truncate(out, start + text_fit(out->data + start, width - marked));
        buf_puts(out, marked ? "+" : "");
        taken = text_width(out->data + start);
    }
    size_t length = out->length - start, blanks = width - MIN(taken, width);
    buf_pad(out, blanks);
    if (column->right && blanks) {
        memmove(out->data + start + blanks, out->data + start, length);
        memset(out->data + start, ' ', blanks);
    }
    bool last = column == &layout->columns.items[layout->columns.count - 1];
    if (layout->ruled && !layout->delimiter)
        buf_putc(out, ' ');
    else if (layout->ruled && (!last || layout->ends_in_delimiter))
        buf_puts(out, layout->delimiter);
}

void layout_put_heading(struct buf *out, const struct layout *layout)
{
    VEC_EACH(column, &layout->columns) {
        buf_puts(out, column->text);
        if (column->field)
            put_cell(out, layout, column, column->field->heading ?: column->field->name, true);
    }
    buf_putc(out, '\n');
    if (!layout->ruled || layout->delimiter)
        return;
    VEC_EACH(column, &layout->columns)
        for (int64_t at = 0; at <= column->width; at++)
            buf_putc(out, at < column->width ? '-' : ' ');
    buf_putc(out, '\n');
}

void layout_put_row(struct buf *out, const struct layout *layout, const void *row)
{
    AUTO(buf) struct buf value = { 0 };
    VEC_EACH(column, &layout->columns) {
        buf_puts(out, column->text);
        if (!column->field)
            continue;
        buf_truncate(&value, 0);
        field_put(&value, column->field, row);
        put_cell(out, layout, column, buf_text(&value), false);
    }
    buf_putc(out, '\n');
}

void listing_cleanup(struct listing *listing)
{
    layout_cleanup(&listing->layout);
    layout_cleanup(&listing->order);
    sorter_cleanup(&listing->lines);
}

static int compare_lines(const char *a, const char *b, const void *context)
{
    const struct layout *order = context;
    VEC_EACH(key, &order->columns) {
        int sign = str_compare_natural(a, b);
        if (sign)
            return key->right ? -sign : sign;
        a += strlen(a) + 1;
        b += strlen(b) + 1;
    }
    return 0;
}

void listing_add(struct listing *listing, const void *row)
{
    AUTO(buf) struct buf line = { 0 }, value = { 0 };
    buf_reserve(&line, 255); /* so that a usual line need not grow */
    VEC_EACH(key, &listing->order.columns) {
        buf_truncate(&value, 0);
        field_put(&value, key->field, row);
        buf_puts(&line, buf_text(&value));
        buf_putc(&line, '\0');
    }
    layout_put_row(&line, &listing->layout, row);
    listing->lines.compare = listing->order.columns.count ? compare_lines : NULL;
    listing->lines.context = &listing->order;
    sorter_add(&listing->lines, line.data, line.length);
}

void listing_print(struct listing *listing, bool heading)
{
    /* stdio would wake a pipe's reader for every 4 KiB. */
    const size_t batch_bytes = 64 * KIB;
    AUTO(buf) struct buf out = { 0 };
    if (heading && !listing->has_printed)
        layout_put_heading(&out, &listing->layout);
    listing->has_printed = true;
    for (const char *line; (line = sorter_next(&listing->lines));) {
        for (size_t i = 0; i < listing->order.columns.count; i++)
            line += strlen(line) + 1;
        buf_puts(&out, line);
        if (out.length < batch_bytes)
            continue;
        fputs(out.data, stdout);
        buf_truncate(&out, 0);
    }
    fputs(buf_text(&out), stdout);
}
