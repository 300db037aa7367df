/* The functions that expressions can call, aggregates aside. */
#pragma once

#include "expr/node.h"

/* The index-th function, or NULL past the last. */
const struct operation *function_at(size_t index);
