/* Where one record ends and the next begins. Sources cut chunks by this and formats split them by
 * it, so the two always agree.
 *
 * F1. A record ends at a newline that is not inside a quoted CSV cell. A quote opens one only at
 *     the start of a cell, spaces aside.
 * F2. One whose end does not come within max_record_bytes, or that has text after a closing quote,
 *     ends at its first newline of any kind, so a stray quote costs one line. If that too is past
 *     the limit, the record is too long.
 * F3. So the cuts depend on the bytes alone, never on how they were read. */
#pragma once

#include "base/buffer.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define USUAL_DELIMITERS ",;\t"

struct framing {
    bool quoted;     /* CSV. */
    bool has_header; /* A file's first row says what the columns of the rest are. */
    char delimiter;  /* Of quoted cells; 0 for any of the usual ones. */
    size_t max_record_bytes;
};

/* `bytes` starts at a record. These return a length, newline included, or 0 if more bytes must be
 * seen first. If it is 0 although there are more than max_record_bytes + 2 (for the line's end),
 * the first record is too long, and runs to the next newline. */
size_t framing_first_record(const struct framing *framing, struct slice bytes);
size_t framing_whole_records(const struct framing *framing, struct slice bytes);

/* As framing_first_record, of bytes that a source has cut, so that no more are to be waited for.
 * Never 0 unless they are empty, and a record that is too long is given whole. */
size_t framing_cut_record(const struct framing *framing, struct slice bytes);

/* The quote that closes the one at `opening`, past any that are doubled; the length if there is none. */
size_t framing_closing_quote(struct slice record, size_t opening);
