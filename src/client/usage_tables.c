#include "client/usage_tables.h"

#include <inttypes.h>

#include "base/units.h"
#include "cli/table.h"

enum cell { TEXT, COUNT, HOURS, ANY_HOURS, PERCENT, WAIT, START, RESOURCE, WAIT_BAND };

/* A list of them ends in an empty row. */
struct report_column {
    const char *key;
    enum cell cell;
    const char *heading; /* as `struct table` takes it; in CSV, the key is the heading */
};

static void add_hours(struct table *table, const json_t *value, bool as_csv)
{
    /* To a tenth, with halves going up, which printf() does not promise. */
    int64_t tenths = ((int64_t)(json_number_value(value) * 1000 + 0.5) + 50) / 100;
    if (as_csv)
        table_add(table, "%.3f", json_number_value(value));
    else
        table_add(table, "%" PRId64 ".%" PRId64, tenths / 10, tenths % 10);
}

static const char *resource_of(const json_t *row)
{
    const char *all = str_equal(json_get_string(row, "resource"), "cpus") ? "CPUs" : "GPUs";
    return json_get_string(row, "gpu_type") ?: all;
}

static struct label band_of(const json_t *row)
{
    struct label from = format_duration(json_get_int(row, "from_s")),
                 under = format_duration(json_get_int(row, "under_s"));
    if (!json_has(row, "under_s"))
        return format_label("%s or more", from.text);
    if (!json_get_int(row, "from_s"))
        return format_label("under %s", under.text);
    return format_label("%s to %s", from.text, under.text);
}

static void add_cell(struct table *table, const json_t *row, const struct report_column *column,
                     bool as_csv)
{
    if (!json_has(row, column->key))
        return table_add_text(table, NULL, PLAIN);
    AUTO(free) char *text = json_dup_text(row, column->key);
    int64_t number = json_get_int(row, column->key);
    switch (column->cell) {
    case TEXT:
        return table_add_text(table, text, PLAIN);
    case COUNT:
        return table_add(table, "%" PRId64, number);
    case ANY_HOURS:
        if (json_number_value(json_object_get(row, column->key)) <= 0)
            return table_add_text(table, NULL, PLAIN);
        return add_hours(table, json_object_get(row, column->key), as_csv);
    case HOURS:
        return add_hours(table, json_object_get(row, column->key), as_csv);
    case PERCENT:
        return table_add(table, "%" PRId64 "%%", number);
    case WAIT:
        return table_add_text(table, format_duration_roughly(number).text, PLAIN);
    case START:
        return table_add_text(table, format_time(number, "%F %R").text, PLAIN);
    case RESOURCE:
        return table_add_text(table, resource_of(row), PLAIN);
    case WAIT_BAND:
        return table_add_text(table, band_of(row).text, PLAIN);
    }
}

static void print_list(const json_t *rows, const struct report_column *columns, bool as_csv)
{
    AUTO(buf) struct buf headings = { 0 };
    for (const struct report_column *column = columns; column->key; column++) {
        buf_separate(&headings, "|");
        buf_puts(&headings, column->heading ?: column->key);
    }
    AUTO(table) struct table table = { headings.data };
    JSON_EACH(row, rows)
        for (const struct report_column *column = columns; column->key; column++)
            add_cell(&table, row, column, as_csv);
    if (as_csv)
        table_print_csv(&table);
    else
        table_print(&table);
}

/* clang-format off */
void usage_print_rows(const json_t *rows, bool as_csv)
{
    static const struct report_column table[] = {
        { "from_ms",          START,   "FROM?" },
        { "user",             TEXT,    "USER?" },
        { "account",          TEXT,    "ACCOUNT?" },
        { "queue",            TEXT,    "QUEUE?" },
        { "gpu_type",         TEXT,    "GPU TYPE?" },
        { "jobs",             COUNT,   ">JOBS" },
        { "cpu_hours",        HOURS,   ">CPU HOURS" },
        { "gpu_hours",        HOURS,   ">GPU HOURS" },
        { "gpu_hours_slept",  ANY_HOURS, ">GPU HOURS WON?" },
        { "cpu_used_percent", PERCENT, ">CPU USE?" },
        { "gpu_used_percent", PERCENT, ">GPU USE?" },
        { "mean_wait_s",      WAIT,    ">MEAN WAIT?" },
        { "longest_wait_s",   WAIT,    ">LONGEST WAIT?" },
        { 0 },
    }, csv[] = {
        { "user", TEXT }, { "account", TEXT }, { "queue", TEXT }, { "jobs", COUNT },
        { "cpu_hours", HOURS }, { "gpu_hours", HOURS },
        { "cpu_hours_measured", HOURS }, { "cpu_hours_used", HOURS },
        { "gpu_hours_measured", HOURS }, { "gpu_hours_used", HOURS },
        { "gpu_type", TEXT }, { "from_ms", START, "from" },
        { "jobs_started", COUNT }, { "mean_wait_s", COUNT }, { "longest_wait_s", COUNT },
        { "cpu_hours_slept", HOURS }, { "gpu_hours_slept", HOURS },
        { 0 },
    };
    print_list(rows, as_csv ? csv : table, as_csv);
}

void usage_print_loads(const json_t *rows, bool as_csv)
{
    static const struct report_column table[] = {
        { "from_ms",         START,    "FROM?" },
        { "resource",        RESOURCE, "RESOURCE" },
        { "hours_available", HOURS,    ">HOURS AVAILABLE" },
        { "hours_held",      HOURS,    ">HOURS HELD" },
        { "held_percent",    PERCENT,  ">HELD" },
        { "hours_measured",  HOURS,    ">HOURS MEASURED" },
        { "hours_used",      HOURS,    ">HOURS USED" },
        { "used_percent",    PERCENT,  ">USE" },
        { 0 },
    }, csv[] = {
        { "from_ms", START, "from" }, { "resource", TEXT }, { "gpu_type", TEXT },
        { "hours_available", HOURS }, { "hours_held", HOURS },
        { "hours_measured", HOURS }, { "hours_used", HOURS },
        { 0 },
    };
    print_list(rows, as_csv ? csv : table, as_csv);
}

void usage_print_waits(const json_t *rows, bool as_csv)
{
    static const struct report_column table[] = {
        { "from_s",  WAIT_BAND, "WAIT" },
        { "jobs",    COUNT,     ">JOBS" },
        { "percent", PERCENT,   ">SHARE" },
        { 0 },
    }, csv[] = {
        { "from_s", COUNT }, { "under_s", COUNT }, { "jobs", COUNT },
        { 0 },
    };
    print_list(rows, as_csv ? csv : table, as_csv);
}

void usage_print_wasteful(const json_t *rows, bool as_csv)
{
    static const struct report_column table[] = {
        { "resource",     RESOURCE, "RESOURCE" },
        { "ref",          TEXT,     "JOB" },
        { "name",         TEXT,     "NAME?" },
        { "user",         TEXT,     "USER" },
        { "account",      TEXT,     "ACCOUNT?" },
        { "hours_held",   HOURS,    ">HOURS HELD" },
        { "used_percent", PERCENT,  ">USE" },
        { "hours_wasted", HOURS,    ">HOURS WASTED" },
        { 0 },
    }, csv[] = {
        { "resource", TEXT }, { "ref", TEXT }, { "attempt", COUNT }, { "name", TEXT },
        { "user", TEXT }, { "account", TEXT },
        { "hours_held", HOURS }, { "hours_used", HOURS }, { "hours_wasted", HOURS },
        { 0 },
    };
    print_list(rows, as_csv ? csv : table, as_csv);
}
/* clang-format on */
