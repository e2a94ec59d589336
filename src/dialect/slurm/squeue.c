#include <stdio.h>

#include "base/text.h"
#include "cli/jobs.h"
#include "dialect/slurm/commands.h"
#include "dialect/slurm/filters.h"
#include "dialect/slurm/job_fields.h"

static const char usual_format[] = "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R";
static const char long_format[] = "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R";

static const struct cli_option options[] = {
    { "array", 'r', NULL, "A line for each task of an array" },
    { "format", 'o', "FORMAT", "The columns, as in '%.10i %j %T'" },
    { "jobs", 'j', "JOBS", "Only these jobs" },
    { "long", 'l', NULL, "More columns" },
    { "noheader", 'h', NULL, "No heading" },
    { "sort", 'S', "LETTERS", "The order, as in P,-i" },
    { "all", 'a' },
    { 0 },
};

/* Text as it stands, and then a field, if there is one. */
struct column {
    char *text;
    const struct job_field *field;
    int64_t width;
    bool right;
};

struct layout {
    VEC(struct column) columns, order; /* in the latter, `right` means descending */
    struct buf needs;
};

static void layout_cleanup(struct layout *layout)
{
    VEC_EACH(column, &layout->columns)
        free(column->text);
    free(layout->columns.items);
    free(layout->order.items);
    buf_cleanup(&layout->needs);
}

static int use_field(struct layout *layout, char letter, const struct job_field **ret,
                     struct error *err)
{
    *ret = job_field_find(letter);
    if (!*ret)
        return fail(err, -EINVAL, "Invalid job format specification: %c", letter ?: '%');
    buf_printf(&layout->needs, ",%s", (*ret)->needs);
    return 0;
}

static int parse_format(struct layout *layout, const char *format, struct error *err)
{
    while (*format) {
        size_t length = strcspn(format, "%");
        bool escaped = format[length] && format[length + 1] == '%';
        VEC_PUSH(&layout->columns, (struct column){ xstrndup(format, length + escaped) });
        format += length + (escaped ? 2 : 0);
        if (escaped || !*format)
            continue;
        struct column *column = &layout->columns.items[layout->columns.count - 1];
        column->right = *++format == '.';
        format += column->right;
        scan_digits(&format, &column->width);
        column->width = MIN(column->width, 4096);
        TRY(use_field(layout, *format++, &column->field, err));
    }
    return 0;
}

static int parse_order(struct layout *layout, const char *letters, struct error *err)
{
    for (const char *at = letters; *at; at++) {
        struct column key = { .right = at > letters && at[-1] == '-' };
        if (strchr(",+-", *at))
            continue;
        TRY(use_field(layout, *at, &key.field, err));
        VEC_PUSH(&layout->order, key);
    }
    return 0;
}

/* With no job, the heading. */
static void put_line(struct buf *out, const struct layout *layout, const struct job_view *job)
{
    AUTO(buf) struct buf raw = { 0 }, cell = { 0 };
    VEC_EACH(column, &layout->columns) {
        buf_puts(out, column->text);
        if (!column->field)
            continue;
        buf_truncate(&raw, 0);
        buf_truncate(&cell, 0);
        if (job)
            column->field->put(&raw, job);
        text_put_visible(&cell, job ? buf_text(&raw) : column->field->heading);
        if (column->width)
            buf_truncate(&cell, text_fit(buf_text(&cell), column->width));
        size_t blanks = column->width ? column->width - text_width(buf_text(&cell)) : 0;
        buf_pad(out, column->right ? blanks : 0);
        buf_put(out, cell.data, cell.length);
        buf_pad(out, column->right ? 0 : blanks);
    }
    buf_putc(out, '\n');
}

struct line {
    char *text;
    struct strv keys;
    size_t position;
};

typedef VEC(struct line) line_list;

static void line_list_cleanup(line_list *lines)
{
    VEC_EACH(line, lines) {
        free(line->text);
        strv_cleanup(&line->keys);
    }
    free(lines->items);
}

static void add_line(line_list *lines, const struct layout *layout, const struct job_view *job)
{
    AUTO(buf) struct buf text = { 0 };
    put_line(&text, layout, job);
    struct line line = { buf_take(&text), .position = lines->count };
    VEC_EACH(key, &layout->order) {
        /* States go in the order that a job passes through them. */
        if (strchr("tT", key->field->letter))
            buf_put_int(&text, job_state_named(job->state));
        else
            key->field->put(&text, job);
        strv_adopt(&line.keys, buf_take(&text));
    }
    VEC_PUSH(lines, line);
}

static void add_lines(line_list *lines, const struct layout *layout, const struct job_view *job,
                      bool each_task)
{
    if (!each_task || job->tasks <= 1)
        return add_line(lines, layout, job);
    VEC_EACH(run, &job->indices) {
        for (int64_t index = run->first; index <= run->last; index += run->step) {
            struct job_view task = *job;
            task.indices = (struct ranges){ &(struct run){ index, index, 1 }, 1 };
            task.tasks = 1;
            add_line(lines, layout, &task);
        }
    }
}

static int compare_lines(const void *a, const void *b, void *context)
{
    const struct layout *layout = context;
    const struct line *x = a, *y = b;
    for (size_t i = 0; i < layout->order.count; i++) {
        int order = str_compare_natural(x->keys.items[i], y->keys.items[i]);
        if (order)
            return layout->order.items[i].right ? -order : order;
    }
    return COMPARE(x->position, y->position);
}

static int fetch(const struct cli_args *args, const struct layout *layout, json_t **ret,
                 struct error *err)
{
    AUTO(api) struct api api = API_CLOSED;
    AUTO(buf) struct buf path = { 0 };
    const char *ids = cli_text(args, "jobs");
    TRY(api_discover(&api, err));
    buf_puts(&path, "/jobs");
    int any = slurm_put_filters(&path, &api, args, err);
    if (any <= 0)
        return any;
    api_put_query(&path, "id", ids);
    api_put_query(&path, "fields", layout->needs.data);
    TRY(api_list_jobs(&api, path.data, 0, ret, err));
    /* Tools tell a job that never was from one that has ended by these words. */
    AUTO(job_view) struct job_view job = { 0 };
    if (ids && !strchr(ids, ',') && !json_array_size(*ret) &&
        job_fetch(&api, ids, NULL, &job, NULL, err) == -ENOENT)
        return fail(err, -ENOENT, "Invalid job id specified");
    return 0;
}

static int run(const struct cli_args *args, struct error *err)
{
    AUTO(layout) struct layout layout = { 0 };
    bool each_task = cli_flag(args, "array");
    buf_puts(&layout.needs, each_task ? "id,tasks,indices" : "id");
    const char *format = cli_text(args, "format")
                             ?: cli_flag(args, "long") ? long_format
                                                       : getenv("SQUEUE_FORMAT");
    TRY(parse_format(&layout, format ?: usual_format, err));
    TRY(parse_order(&layout, cli_text(args, "sort") ?: "P,t", err));
    AUTO(json) json_t *jobs = NULL;
    TRY(fetch(args, &layout, &jobs, err));

    AUTO(line_list) line_list lines = { 0 };
    JSON_EACH(json, jobs) {
        AUTO(job_view) struct job_view job = { 0 };
        TRY(job_view_read(&job, json, err));
        add_lines(&lines, &layout, &job, each_task);
    }
    if (lines.count)
        qsort_r(lines.items, lines.count, sizeof *lines.items, compare_lines, &layout);
    AUTO(buf) struct buf out = { 0 };
    if (!cli_flag(args, "noheader"))
        put_line(&out, &layout, NULL);
    VEC_EACH(line, &lines)
        buf_puts(&out, line->text);
    fputs(buf_text(&out), stdout);
    return 0;
}

const struct command squeue_command = {
    .name = "squeue",
    .summary = "List berth's jobs, in Slurm's words",
    .examples = "squeue --me\nsqueue -h -j 12 -o '%T %R'",
    .options = { options, slurm_filter_options },
    .abbreviations = true,
    .run = run,
};
