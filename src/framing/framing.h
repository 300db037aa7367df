/* Where one record ends and the next begins. Sources cut chunks by this and formats split them by
 * it, so the two always agree.
 *
 * F1. A record ends at a newline that is neither escaped nor inside a quoted CSV cell. A quote opens
 *     one only at the start of a cell, spaces aside.
 * F2. One whose end does not come within max_record_bytes, that has text after a closing quote, or
 *     whose doubted quotes would join lines that look like rows, ends at its first newline of any
 *     kind, so a stray quote touches one line. If that too is past the limit, the record is too long.
 * F3. So the cuts depend on the bytes alone, never on how they were read. */
#pragma once

#include "framing/quoting.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define USUAL_DELIMITERS ",;\t"

struct decoder;
struct schema_book;

struct framing {
    bool quoted;     /* CSV. */
    bool has_header; /* A file's first row says what the columns of the rest are. */
    char delimiter;  /* Of quoted cells; 0 for any of the usual ones. */
    size_t max_record_bytes;
    struct quoting quoting; /* Zeroed, unless it is CSV. */
    bool is_json;           /* Then json_framing.h applies, and not the functions here. */
    const char *array_name; /* Of the member that holds the JSON records, or NULL. */
    const char *encoding;   /* What sources convert from, or NULL. */
    bool is_wide;           /* That has NULs within characters, as UTF-16 has. */
    /* For the parts of a message that name their schemas, or NULL. The source fills them. */
    struct schema_book *value_schemas, *key_schemas;
    /* With `has_header`: makes the decoder's context of the lines that a file starts with. False if they have
     * no header. */
    bool (*read_header)(const struct decoder *decoder, struct slice lines, struct buffer *context);
    const struct decoder *decoder;
};

/* How far a search for the first record's end has got. Zeroed, it has not begun. */
struct framing_search {
    size_t seen_bytes;
    size_t open_bytes;  /* Whole lines, none of which ends the record. */
    bool in_quotes;     /* After those. */
    size_t tried_bytes; /* The length when the answer was last yes. */
};

/* Whether framing_whole_records is worth asking, now that `bytes` have grown. It looks only at what is
 * new, so that a long record costs linear time. */
bool framing_may_have_ended(const struct framing *framing, struct slice bytes, struct framing_search *search);

/* `bytes` starts at a record. These return a length, newline included, or 0 if more bytes must be
 * seen first. If it is 0 although there are more than max_record_bytes + 2 (for the line's end),
 * the first record is too long, and runs to the next newline. */
size_t framing_first_record(const struct framing *framing, struct slice bytes);
size_t framing_whole_records(const struct framing *framing, struct slice bytes);

/* As framing_first_record, of bytes that a source has cut, so that no more are to be waited for.
 * Never 0 unless they are empty, and a record that is too long is given whole. */
size_t framing_cut_record(const struct framing *framing, struct slice bytes);

/* The first quote or escape from `from` on, before which every newline ends a record; or the length. */
size_t framing_next_quoting(const struct framing *framing, struct slice bytes, size_t from);
