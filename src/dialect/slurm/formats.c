#include "dialect/slurm/formats.h"

#include "base/units.h"

static const int64_t widest = 4096;

bool layout_uses(const struct layout *layout, const char *start_of_name)
{
    VEC_EACH(column, &layout->columns)
        if (column->field && str_after(column->field->name, start_of_name))
            return true;
    return false;
}

static int find_letter(const struct field *fields, char letter, const struct field **ret,
                       struct error *err)
{
    for (*ret = fields; (*ret)->name; ++*ret)
        if (letter && (*ret)->letter == letter)
            return 0;
    return fail(err, -EINVAL, "Invalid format specification: %c", letter ?: '%');
}

/* "[.][WIDTH]" */
static void read_width(struct column *column, const char **text)
{
    column->right = **text == '.';
    *text += column->right;
    scan_digits(text, &column->width);
    column->width = MIN(column->width, widest);
}

int layout_from_letters(struct layout *layout, const struct field *fields, const char *format,
                        struct error *err)
{
    const char *all = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    for (const char *letter = str_equal(format, "%all") ? all : ""; *letter; letter++) {
        struct column column = { 0 };
        if (find_letter(fields, *letter, &column.field, err) < 0)
            continue;
        column.text = xstrdup(layout->columns.count ? "|" : "");
        VEC_PUSH(&layout->columns, column);
    }
    for (format = layout->columns.count ? "" : format; *format;) {
        size_t length = strcspn(format, "%");
        bool escaped = format[length] && format[length + 1] == '%';
        VEC_PUSH(&layout->columns, (struct column){ xstrndup(format, length + escaped) });
        format += length + (escaped ? 2 : 0);
        if (escaped || !*format)
            continue;
        struct column *column = &layout->columns.items[layout->columns.count - 1];
        format++;
        read_width(column, &format);
        TRY(find_letter(fields, *format++, &column->field, err));
    }
    return 0;
}

int layout_from_names(struct layout *layout, const struct field *fields, const char *list,
                      struct error *err)
{
    if (str_equal_nocase(list, "all"))
        return layout_from_letters(layout, fields, "%all", err);
    AUTO(strv) struct strv entries = { 0 };
    strv_split(&entries, list, ",");
    VEC_EACH(entry, &entries) {
        char *colon = strchr(*entry, ':');
        const char *suffix = colon ? colon + 1 : "";
        struct column column = { .width = colon ? 0 : 20 };
        if (colon) {
            *colon = '\0';
            read_width(&column, &suffix);
        }
        if (!(column.field = field_named(fields, *entry)))
            return fail(err, -EINVAL, "Invalid format specification: %.80s", *entry);
        column.text = xstrdup("");
        VEC_PUSH(&layout->columns, column);
        VEC_PUSH(&layout->columns, (struct column){ xstrdup(suffix) });
    }
    return 0;
}

int layout_from_table(struct layout *layout, const struct field *fields, const char *list,
                      struct error *err)
{
    AUTO(strv) struct strv entries = { 0 };
    strv_split(&entries, list, ", ");
    layout->ruled = true;
    VEC_EACH(entry, &entries) {
        char *percent = strchr(*entry, '%');
        if (percent)
            *percent = '\0';
        bool all = str_equal_nocase(*entry, "all");
        const struct field *field = field_named(fields, *entry);
        for (const struct field *each = fields; each->name && !field; each++) {
            if (all && each->letter != NOT_IN_ALL)
                VEC_PUSH(&layout->columns,
                         (struct column){ xstrdup(""), each, abs(each->width), each->width > 0 });
            else if (!all && **entry && strncasecmp(each->name, *entry, strlen(*entry)) == 0)
                field = each;
        }
        if (all)
            continue;
        int64_t width = field ? field->width : 0;
        if (!field || (percent && parse_int(percent + 1, -widest, widest, &width, err) < 0))
            return fail(err, -EINVAL, "Invalid field requested: \"%.80s\"", *entry);
        width = width ?: field->width;
        VEC_PUSH(&layout->columns, (struct column){ xstrdup(""), field, llabs(width), width > 0 });
    }
    return 0;
}

int layout_from_order(struct layout *layout, const struct field *fields, const char *letters,
                      struct error *err)
{
    for (const char *at = letters; *at; at++) {
        struct column key = { .right = at > letters && at[-1] == '-' };
        if (strchr(",+-#", *at))
            continue;
        TRY(find_letter(fields, *at, &key.field, err));
        VEC_PUSH(&layout->columns, key);
    }
    return 0;
}
