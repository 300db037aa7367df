/* One cell of a CSV row, by RFC 4180. Spaces may stand outside its quotes, and a cell that does not
 * start with a quote may hold any. */
#pragma once

#include "base/arena.h"

struct csv_dialect {
    char delimiter;
    bool padded; /* Spaces around a cell that has no quotes are not part of it. */
};

/* Reads the cell that starts at `*at`, and moves that to the delimiter after it, or to the row's end.
 * The cell points into the row or the arena. Returns NULL, or what is wrong. */
const char *csv_cell_take(struct slice row, size_t *at, struct csv_dialect dialect, struct arena *arena,
                          struct slice *cell);

/* Less the spaces at either end. */
struct slice csv_cell_trim(struct slice cell);
