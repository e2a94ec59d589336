#include "dialect/htcondor/report.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#include "base/system.h"
#include "base/text.h"
#include "dialect/htcondor/values.h"

const struct cli_option report_options[] = {
    { "-af", 0, "EXPR...", "Print these; -af:LETTERS takes any of j l h V r T Y t n g and a comma",
      .more = CLI_ANY },
    { "-autoformat", 0, "EXPR...", "The same", .more = CLI_ANY },
    { "-format", 0, "FORMAT EXPR", "Print it as printf would", .more = 1 },
    { "-long", .help = "Print every attribute; -long:FORM takes long, json, jsonl, xml or new" },
    { "-json", .help = "The same as JSON" },
    { "-jsonl", .help = "The same, with a line for each" },
    { "-xml", .help = "The same as XML" },
    { "-attributes", 0, "NAMES", "With those, print only these" },
    { "-wide", CLI_ACCEPT("lines are never cut") },
    { "-aaf", 0, "EXPR...", CLI_REFUSE("use -af:jh, and name each column"), .more = CLI_ANY },
    { "-print-format", 0, "FILE", CLI_REFUSE("use -af or -format") },
    { 0 },
};

void report_cleanup(struct report *report)
{
    VEC_EACH(item, &report->items) {
        expr_free(item->expr);
        free(item->format);
    }
    free(report->items.items);
    strv_cleanup(&report->attributes);
    sorter_cleanup(&report->table);
    free(report->widths.items);
    xml_cleanup(&report->xml);
}

static char *unescape(const char *text)
{
    static const char letters[] = "ntr\\", meanings[] = "\n\t\r\\";
    struct buf out = { 0 };
    for (; *text; text++) {
        const char *letter = *text == '\\' && text[1] ? strchr(letters, text[1]) : NULL;
        buf_putc(&out, letter ? meanings[letter - letters] : *text);
        text += letter != NULL;
    }
    return buf_take(&out);
}

static int add_item(struct report *report, const char *text, const char *format,
                    const char *modifiers, struct error *err)
{
    struct report_item item = { text, .modifiers = modifiers };
    if (modifiers[strspn(modifiers, "jlhVroTYtng,")])
        return fail(
            err, -EINVAL,
            "-af takes the letters j, l, h, V, r, o, T, Y, t, n and g and a comma, not '%.20s'",
            modifiers);
    if (expr_parse(text, &item.expr, err) < 0)
        return fail_wrap(err, -EINVAL, "'%.80s'", text);
    item.format = format ? unescape(format) : NULL;
    VEC_PUSH(&report->items, item);
    return 0;
}

static int choose_form(struct report *report, const char *name, struct error *err)
{
    static const char *const names[] = { [AS_LINES] = "long",
                                         [AS_JSON] = "json",
                                         [AS_JSON_LINES] = "jsonl",
                                         [AS_RECORDS] = "new",
                                         [AS_XML] = "xml" };
    report->whole = true;
    for (size_t form = 0; name && form < COUNT_OF(names); form++) {
        if (str_equal(names[form], name)) {
            report->form = form;
            return 0;
        }
    }
    return name ? fail(err, -EINVAL, "-long:%.20s is not long, json, jsonl, xml or new", name) : 0;
}

int report_open(struct report *report, const struct cli_args *args, struct error *err)
{
    TRY(cli_apply(args, NULL, err));
    VEC_EACH(value, &args->values) {
        const char *name = value->option->name;
        if (str_equal(name, "-long"))
            TRY(choose_form(report, value->modifiers, err));
        if (str_after(name, "-json") || str_equal(name, "-xml"))
            TRY(choose_form(report, name + 1, err));
        if (str_equal(name, "-format"))
            TRY(add_item(report, value->more[0], value->text, "", err));
        if (!str_equal(name, "-af") && !str_equal(name, "-autoformat"))
            continue;
        const char *modifiers = value->modifiers ?: "";
        TRY(add_item(report, value->text, NULL, modifiers, err));
        for (int i = 0; i < value->more_count; i++)
            TRY(add_item(report, value->more[i], NULL, modifiers, err));
    }
    strv_split(&report->attributes, cli_text(args, "-attributes") ?: "", ", ");
    if (report->form == AS_XML)
        xml_open(&report->xml, "classads", NULL);
    return 0;
}

bool report_is_wanted(const struct report *report)
{
    return report->whole || report->items.count;
}

static bool has(const struct report *report, char modifier)
{
    VEC_EACH(item, &report->items)
        if (strchr(item->modifiers, modifier))
            return true;
    return false;
}

/* Others' text must not steer a terminal, and must reach a program as it is. */
static void put_text(struct buf *out, const char *text)
{
    static int is_terminal = -1;
    if (is_terminal < 0)
        is_terminal = isatty(STDOUT_FILENO);
    if (is_terminal)
        text_put_visible(out, text);
    else
        buf_puts(out, text);
}

static void put_item(struct buf *out, const struct report_item *item, const struct expr_ad *ad,
                     const char *raw)
{
    struct expr_scope scope = { ad, .now_s = time(NULL), .seed = system_random() };
    AUTO(expr_result) struct expr_result value = expr_evaluate(item->expr, &scope);
    AUTO(buf) struct buf text = { 0 };
    bool is_number = value.type == EXPR_INT || value.type == EXPR_REAL;
    if (strchr(item->modifiers, 'l'))
        buf_printf(out, "%s = ", item->text);
    if (raw)
        buf_puts(&text, raw);
    else if (strpbrk(item->modifiers, "ro") && !str_is_name(item->text))
        expr_format(&text, item->expr);
    else if (value.type == EXPR_STRING && strchr(item->modifiers, 'V'))
        expr_quote(&text, value.text);
    else if (is_number && strchr(item->modifiers, 'T'))
        buf_puts(&text, condor_format_duration(MAX(value.integer, 0)).text);
    else if (is_number && strchr(item->modifiers, 'Y') && llabs(value.integer) < INT64_C(1) << 40)
        buf_puts(&text, format_time(value.integer * 1000, "%-m/%-d %H:%M").text);
    else
        buf_puts(&text, value.text);
    if (!item->format)
        return put_text(out, buf_text(&text));
    buf_truncate(&text, 0);
    put_text(&text, value.text);
    str_set(&value.text, buf_text(&text));

    condor_put_formatted(out, item->format, &value);
}

/* Gives an attribute's expression. */
typedef char *attribute_getter(const void *object, const char *name);

static void put_value(struct buf *out, const struct report_item *item, const struct expr_ad *ad,
                      attribute_getter *get)
{
    AUTO(free) char *raw = strpbrk(item->modifiers, "ro") ? get(ad->object, item->text) : NULL;
    put_item(out, item, ad, raw);
}

static void add_cells(struct report *report, const struct strv *cells)
{
    AUTO(buf) struct buf row = { 0 };
    for (size_t i = 0; i < cells->count; i++) {
        if (i == report->widths.count)
            VEC_PUSH(&report->widths, 0);
        report->widths.items[i] = MAX(report->widths.items[i], text_width(cells->items[i]));
        buf_put(&row, cells->items[i], strlen(cells->items[i]) + 1);
    }
    sorter_add(&report->table, row.data, row.length);
}

static void add_headings(struct report *report)
{
    AUTO(strv) struct strv cells = { 0 };
    if (has(report, 'j'))
        strv_add(&cells, "ID");
    VEC_EACH(item, &report->items)
        strv_add(&cells, item->text);
    add_cells(report, &cells);
}

static void add_table_row(struct report *report, const struct expr_ad *ad, attribute_getter *get,
                          const char *id)
{
    if (!report->widths.count)
        add_headings(report);
    AUTO(strv) struct strv cells = { 0 };
    if (has(report, 'j'))
        strv_add(&cells, id);
    VEC_EACH(item, &report->items) {
        struct buf cell = { 0 };
        put_value(&cell, item, ad, get);
        strv_adopt(&cells, buf_take(&cell));
    }
    add_cells(report, &cells);
}

static void put_separator(struct buf *out, const struct report *report)
{
    if (has(report, ','))
        buf_putc(out, ',');
    if (has(report, 'n'))
        buf_putc(out, '\n');
    else
        buf_putc(out, has(report, 't') ? '\t' : ' ');
}

static void add_row(struct report *report, const struct expr_ad *ad, attribute_getter *get,
                    const char *id)
{
    if (has(report, 'h'))
        return add_table_row(report, ad, get, id);
    AUTO(buf) struct buf line = { 0 };
    bool begun = has(report, 'j'), needs_newline = false;
    buf_puts(&line, has(report, 'g') ? "\n" : "");
    if (begun)
        buf_printf(&line, "%s%s", has(report, 'l') ? "ID = " : "", id);
    VEC_EACH(item, &report->items) {
        if (begun && !item->format)
            put_separator(&line, report);
        put_value(&line, item, ad, get);
        begun = true;
        needs_newline = needs_newline || !item->format;
    }
    printf("%s%s", buf_text(&line), needs_newline ? "\n" : "");
}

static bool is_literal(const char *text)
{
    AUTO(expr) struct expr *expr = NULL;
    AUTO(buf) struct buf printed = { 0 };
    if (expr_parse(text, &expr, &(struct error){ 0 }) == 0)
        expr_print(&printed, expr, &(struct expr_scope){ 0 });
    return str_equal(printed.data, text) && !str_after(text, "real(");
}

static void put_json_value(struct buf *out, const char *key, const char *text)
{
    AUTO(expr_result) struct expr_result value = condor_evaluate(text, NULL);
    if (!is_literal(text) || value.type == EXPR_ERROR || value.type == EXPR_RECORD) {
        AUTO(free) char *marked = xasprintf("/Expr(%s)/", text);
        json_put_text(out, key, marked);
    } else if (value.type == EXPR_STRING) {
        json_put_text(out, key, value.text);
    } else if (value.type != EXPR_LIST) {
        json_put_raw(out, key, value.type == EXPR_UNDEFINED ? "null" : text);
    } else {
        json_open(out, key, '[');
        for (int at = 0;; at++) {
            AUTO(free) char *select = xasprintf("%s[%d]", text, at);
            AUTO(expr_result) struct expr_result item = condor_evaluate(select, NULL);
            if (item.type == EXPR_ERROR)
                break;
            if (item.type == EXPR_STRING)
                json_put_text(out, NULL, item.text);
            else
                put_json_value(out, NULL, item.text);
        }
        json_close(out, ']');
    }
}

static int by_name(const void *a, const void *b)
{
    return strcasecmp(*(char *const *)a, *(char *const *)b);
}

static void put_xml_value(struct xml *xml, const char *text)
{
    AUTO(expr_result) struct expr_result value = condor_evaluate(text, NULL);
    switch (is_literal(text) ? value.type : EXPR_ERROR) {
    case EXPR_BOOL:
        return xml_put(xml, "b", XML_ATTRIBUTES("v", value.integer ? "t" : "f"), "");
    case EXPR_INT:
        return xml_put(xml, "i", NULL, text);
    case EXPR_REAL:
        return xml_put(xml, "r", NULL, text);
    case EXPR_STRING:
        return xml_put(xml, "s", NULL, value.text);
    case EXPR_UNDEFINED:
        return xml_put(xml, "un", NULL, "");
    default:
        return xml_put(xml, "e", NULL, text);
    }
}

static void print_as_xml(struct xml *xml, const struct strv *list)
{
    xml_open(xml, "c", NULL);
    VEC_EACH(entry, list) {
        AUTO(free) char *name = attribute_name(*entry);
        xml_open(xml, "a", XML_ATTRIBUTES("n", name));
        put_xml_value(xml, attribute_expression(*entry));
        xml_close(xml);
    }
    xml_close(xml);
    xml_flush(xml);
}

static void put_as_json(struct buf *out, const struct strv *list)
{
    json_open(out, NULL, '{');
    VEC_EACH(entry, list) {
        AUTO(free) char *name = attribute_name(*entry);
        put_json_value(out, name, attribute_expression(*entry));
    }
    json_close(out, '}');
}

static void put_each(struct buf *out, const struct strv *list, const char *after)
{
    VEC_EACH(entry, list) {
        put_text(out, *entry);
        buf_puts(out, after);
    }
}

static void add_whole(struct report *report, struct strv *list)
{
    AUTO(buf) struct buf out = { 0 };
    for (size_t i = list->count; report->attributes.count && i-- > 0;) {
        AUTO(free) char *name = attribute_name(list->items[i]);
        if (!strv_contains_nocase(&report->attributes, name))
            strv_remove(list, i);
    }
    VEC_SORT(list, by_name);
    if (report->form == AS_XML)
        return print_as_xml(&report->xml, list);
    if (report->form == AS_JSON || report->form == AS_JSON_LINES)
        put_as_json(&out, list);
    else
        put_each(&out, list, report->form == AS_RECORDS ? "; " : "\n");
    if (report->form == AS_JSON)
        printf("%s\n%s\n", report->rows++ ? "," : "[", out.data);
    else if (report->form == AS_RECORDS)
        printf("%s\n[ %s]\n", report->rows++ ? "," : "{", buf_text(&out));
    else
        puts(buf_text(&out));
}

static char *get_of_job(const void *job, const char *name)
{
    return job_ad_get(job, name);
}

static void report_add_job(struct report *report, const struct job_ad *job)
{
    struct expr_ad ad = job_ad(job);
    if (!report->whole)
        return add_row(
            report, &ad, get_of_job,
            format_label("%" PRId64 ".%" PRId64, job_ad_cluster(job), job->process).text);
    AUTO(strv) struct strv list = { 0 };
    struct job_ad shown = *job;
    if (report->attributes.count && !strv_contains_nocase(&report->attributes, "Environment"))
        shown.fetch_environment = NULL;
    job_ad_list(&shown, &list);
    add_whole(report, &list);
}

static char *get_of_list(const void *list, const char *name)
{
    return xstrdup(attributes_get(list, name));
}

void report_add_list(struct report *report, const struct strv *attributes)
{
    struct expr_ad ad = attributes_ad(attributes);
    if (!report->whole)
        return add_row(report, &ad, get_of_list, "-");
    AUTO(strv) struct strv list = { 0 };
    strv_add_all(&list, attributes->items, attributes->count);
    add_whole(report, &list);
}

static void print_table(struct report *report)
{
    for (const char *cell; (cell = sorter_next(&report->table));) {
        for (size_t i = 0; i + 1 < report->widths.count; i++, cell += strlen(cell) + 1) {
            int blanks = (int)(report->widths.items[i] - text_width(cell));
            if (has(report, 't'))
                printf("%s\t", cell);
            else
                printf("%s%s%*s ", cell, has(report, ',') ? "," : "", blanks, "");
        }
        puts(cell);
    }
}

void report_finish(struct report *report)
{
    if (report->rows)
        puts(report->form == AS_JSON ? "]" : "}");
    if (report->form == AS_XML)
        xml_print(&report->xml);
    print_table(report);
}

int report_selection(struct report *report, struct selection *selection, struct error *err)
{
    int rc;
    while ((rc = selection_next(selection, err)) > 0)
        report_add_job(report, &selection->job);
    TRY(rc);
    report_finish(report);
    return 0;
}

void condor_layout(struct layout *layout, const struct field *fields, const char *names)
{
    AUTO(strv) struct strv list = { 0 };
    strv_split(&list, names, " ");
    VEC_EACH(name, &list) {
        const struct field *field = field_named(fields, *name);
        VEC_PUSH(&layout->columns,
                 (struct column){ xstrdup(name == list.items ? "" : " "), field, abs(field->width),
                                  field->width > 0, .whole = true });
    }
}
