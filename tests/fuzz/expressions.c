/* The first line is an expression, and the others are the attributes that it sees. */
#include "fuzz.h"
#include "model/attributes.h"

static void put_name(struct buf *out, const char *scope, const char *name, void *context)
{
    buf_puts(out, name);
}

void fuzz(const char *input, size_t length)
{
    AUTO(strv) struct strv lines = { 0 }, attributes = { 0 }, names = { 0 };
    AUTO(expr) struct expr *expr = NULL, *again = NULL;
    AUTO(buf) struct buf text = { 0 }, retold = { 0 };
    struct error err;
    strv_split(&lines, input, "\n");
    if (!lines.count || expr_parse(lines.items[0], &expr, &err) < 0)
        return;
    expr_format(&text, expr);
    if (text.length <= EXPR_MAX_LENGTH) {
        assert(expr_parse(text.data, &again, &err) == 0);
        expr_format(&retold, again);
        assert(str_equal(text.data, retold.data));
    }
    expr_format_renamed(&text, expr, put_name, NULL);
    expr_attributes(expr, &names);
    expr_list_fields(expr, &names);
    expr_unknown_function(expr);

    for (size_t i = 1; i < lines.count; i++)
        attributes_parse(lines.items[i], &attributes, &err);
    struct expr_ad ad = attributes_ad(&attributes);
    struct expr_scope scope = { &ad, &ad, .now_s = 1700000000 };
    AUTO(expr_result) struct expr_result result = expr_evaluate(expr, &scope);
    expr_rank(expr_clause(expr, expr_clause_count(expr) - 1), &scope);
}
