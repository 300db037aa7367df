/* Aligned columns on standard output, in bounded memory. The first screenfuls settle the widths, and
 * a wider cell further down widens its column from there on. Zeroed, a table is empty. */
#pragma once

#include "base/buffer.h"

struct table {
    struct column *columns;
    size_t column_count;
    size_t next_column;
    struct buffer held; /* Cells not yet printed: each ends in a tab, and each row in a newline. */
    bool started;       /* The titles have been printed. */
};

enum alignment {
    ALIGN_LEFT,
    ALIGN_RIGHT,
};

void table_add_column(struct table *table, struct slice title, enum alignment alignment);
/* Adds a column for each of the comma-separated titles. One that starts with > is aligned right. */
void table_add_columns(struct table *table, const char *titles);

/* Cells are made printable. A row may have fewer of them than there are columns. */
void table_add_cell(struct table *table, struct slice text);
PRINTF_LIKE(2) void table_printf(struct table *table, const char *format, ...);
void table_end_row(struct table *table);

/* Prints what is left, and frees the table. One with no rows prints nothing. */
void table_finish(struct table *table);
