/* From a window's rows to the lines printed for them: the columns, `having` and `top`. */
#pragma once

#include "format/printer.h"

struct results; /* It borrows what it is made from. */

/* `top_count` is 0 to keep every row. */
struct results *results_create(const struct query *query, size_t top_count, struct printer *printer);
void results_free(struct results *results);

/* Appends the row's line, unless `having` drops it or `top` holds it back. A column that cannot be
 * worked out, such as a division by zero, is null. Rows of one firing of one window come together. */
void results_add(struct results *results, const struct row *row, struct lines *out);

/* Says that a firing is over, and appends what `top` held back. */
void results_flush(struct results *results, struct lines *out);
