/* Cuts an expression's text into tokens. */
#pragma once

#include "expr/operator.h"

enum token_kind {
    TOKEN_END,
    TOKEN_NAME,
    TOKEN_INTEGER,
    TOKEN_REAL,
    TOKEN_STRING,
    TOKEN_UNCLOSED_STRING,
    TOKEN_SYMBOL, /* an operator, punctuation, or a character that means nothing */
};

struct token {
    enum token_kind kind;
    const char *start;
    size_t length;
    enum op op; /* the operator it spells, if any */
};

/* The first token of `text`, after any blanks. */
struct token expr_token_scan(const char *text);
/* The bytes that a TOKEN_STRING stands for. The caller frees them. */
char *expr_token_unquote(const struct token *token);
