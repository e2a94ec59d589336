/* Questions about an expression that need no evaluation. */
#include "expr/tree.h"

#include <search.h>
#include <strings.h>

void expr_free(struct expr *expr)
{
    if (!expr)
        return;
    VEC_EACH(operand, &expr->operands) {
        expr_free(operand->expr);
        free(operand->name);
    }
    free(expr->operands.items);
    free(expr->text);
    free(expr);
}

/* Borrowed names in a search tree, because an expression may hold thousands. */
struct name_set {
    void *root;
    const struct name_set *outer;
};

static int compare_names(const void *a, const void *b)
{
    return strcasecmp(a, b);
}

static void keep_name(void *name)
{
}

static void name_set_cleanup(struct name_set *set)
{
    tdestroy(set->root, keep_name);
}

static void name_set_add(struct name_set *set, const char *name)
{
    if (!tsearch(name, &set->root, compare_names))
        abort();
}

static bool name_set_contains(const struct name_set *set, const char *name)
{
    for (; set; set = set->outer)
        if (tfind(name, &set->root, compare_names))
            return true;
    return false;
}

static void collect_attributes(const struct expr *expr, const struct name_set *bound,
                               struct name_set *seen, struct strv *names)
{
    if (expr->form == FORM_NAME) {
        bool local = expr->qualifier == QUALIFIER_NONE && name_set_contains(bound, expr->text);
        if (!local && !name_set_contains(seen, expr->text)) {
            name_set_add(seen, expr->text);
            strv_add(names, expr->text);
        }
    }
    AUTO(name_set) struct name_set fields = { .outer = bound };
    VEC_EACH(operand, &expr->operands)
        if (operand->name)
            name_set_add(&fields, operand->name);
    VEC_EACH(operand, &expr->operands)
        collect_attributes(operand->expr, &fields, seen, names);
}

void expr_attributes(const struct expr *expr, struct strv *names)
{
    AUTO(name_set) struct name_set seen = { 0 };
    VEC_EACH(name, names)
        name_set_add(&seen, *name);
    collect_attributes(expr, NULL, &seen, names);
}

const char *expr_unknown_function(const struct expr *expr)
{
    if (expr->form == FORM_CALL && !expr->function)
        return expr->text;
    VEC_EACH(operand, &expr->operands) {
        const char *name = expr_unknown_function(operand->expr);
        if (name)
            return name;
    }
    return NULL;
}

static bool is_conjunction(const struct expr *expr)
{
    return expr->form == FORM_CHAIN && expr->operands.items[1].op == OP_AND;
}

/* Counts `*remaining` down by each clause passed, and returns the one met at zero. */
static const struct expr *find_clause(const struct expr *expr, size_t *remaining)
{
    if (!is_conjunction(expr))
        return (*remaining)-- == 0 ? expr : NULL;
    VEC_EACH(operand, &expr->operands) {
        const struct expr *clause = find_clause(operand->expr, remaining);
        if (clause)
            return clause;
    }
    return NULL;
}

size_t expr_clause_count(const struct expr *expr)
{
    size_t remaining = SIZE_MAX;
    find_clause(expr, &remaining);
    return SIZE_MAX - remaining;
}

const struct expr *expr_clause(const struct expr *expr, size_t position)
{
    return find_clause(expr, &position);
}
