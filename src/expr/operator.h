/* The operators: how they are written, how tightly they bind and what they compute. */
#pragma once

#include "expr/value.h"

enum op {
    OP_NONE,
    OP_OR,
    OP_AND,
    OP_BIT_OR,
    OP_BIT_XOR,
    OP_BIT_AND,
    OP_EQUAL,
    OP_UNEQUAL,
    OP_IS,
    OP_ISNT,
    OP_LESS,
    OP_AT_MOST,
    OP_GREATER,
    OP_AT_LEAST,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_SHIFT_UNSIGNED,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_REMAINDER,
    OP_NOT,
    OP_COMPLEMENT,
    OP_COUNT,
};

struct op_info {
    const char *symbol;
    int precedence; /* between two operands: higher binds tighter, and 0 is never */
    bool prefix;
    const char *word; /* another spelling, in any case */
};

extern const struct op_info expr_ops[OP_COUNT];

enum op expr_op_find(const char *text, size_t length);
struct value expr_op_prefix(enum op op, struct value operand);
/* Any but && and ||, which decide for themselves what to evaluate. */
struct value expr_op_infix(enum op op, struct value left, struct value right);

static inline bool op_is_comparison(enum op op)
{
    return op >= OP_EQUAL && op <= OP_AT_LEAST;
}
