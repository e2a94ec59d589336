/* Lists of "Name = expression", in which names ignore case. */
#pragma once

#include "expr/expr.h"

/* From "rack = 3; site = \"north\"". */
int attributes_parse(const char *text, struct strv *list, struct error *err);
/* The expression, or NULL. */
const char *attributes_get(const struct strv *list, const char *name);
void attributes_set(struct strv *list, const char *name, const char *expression);
char *attribute_name(const char *entry);
const char *attribute_expression(const char *entry);
/* It borrows the list. */
struct expr_ad attributes_ad(const struct strv *list);
