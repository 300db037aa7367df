/* The operators, with SQL's rules for null: it makes the result null, unless `and` or `or` can do without it.
 */
#pragma once

#include "expr/node.h"

enum operator_name {
    OPERATOR_OR,
    OPERATOR_AND,
    OPERATOR_NOT,
    OPERATOR_EQUAL,
    OPERATOR_UNEQUAL,
    OPERATOR_LESS,
    OPERATOR_AT_MOST,
    OPERATOR_GREATER,
    OPERATOR_AT_LEAST,
    OPERATOR_IN,
    OPERATOR_LIKE,
    OPERATOR_IS_NULL,
    OPERATOR_ADD,
    OPERATOR_SUBTRACT,
    OPERATOR_MULTIPLY,
    OPERATOR_DIVIDE,
    OPERATOR_REMAINDER,
    OPERATOR_NEGATE,
    OPERATOR_COUNT,
};

extern const struct operation operators[OPERATOR_COUNT];
