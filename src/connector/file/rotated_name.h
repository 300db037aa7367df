/* The names that rotation makes of a log's: of app.log, app.log.gz, app.log.1, app.log-20250418.gz,
 * app-2025-04-18.log and the like. No I/O. */
#pragma once

#include "base/buffer.h"

/* A way to read a path as an original's with a *serial* put in: a separator, then a number or a date. */
struct serial_split {
    struct slice before, serial, after; /* The original is `before` and `after`. */
};

struct serial_splits {
    struct serial_split items[8]; /* The longest serial first. */
    size_t count;
};

/* Of a path with no compression's extension: the serials that end it, and those before its extension. */
struct serial_splits serial_splits_at_end(struct slice path);
struct serial_splits serial_splits_within(struct slice path);

bool serial_is_date(struct slice serial);

/* The paths that this one may be a rotation of, in turn. Start it zeroed but for `path`, and free it. */
struct originals {
    const char *path;
    struct buffer original;
    size_t tried;
};

/* NULL after the last. A result lasts until the next call. */
const char *originals_next(struct originals *originals);
void originals_free(struct originals *originals);

/* In whichever directories the two are. */
bool path_is_rotation(const char *path, const char *original);
/* Named as editors, sed and patch name what they replace. */
bool path_is_backup(const char *path);
