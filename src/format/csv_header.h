/* Finds a CSV file's header and delimiter, and keeps them in the partition's context.
 *
 * The header is the first row that names the time field, or most of the job's fields, and is no caption. The
 * rows above it are titles. With format.fields, the first row only settles the delimiter, unless it repeats
 * them. Each row is judged on its own, so the answer does not depend on where chunks end. */
#pragma once

#include "format/columns.h"
#include "format/csv_cell.h"

struct csv_header {
    bool settled; /* Records may follow. */
    uint8_t title_count;
    struct csv_dialect dialect;
    struct slice text; /* The header, if any. Until settled, the title that looks most like one. */
};

/* The latest, if senders have their own. It borrows from the context. */
struct csv_header csv_header_of(struct slice context);
struct columns csv_header_columns(const struct decoder *decoder, const struct csv_header *header,
                                  struct arena *arena);

/* A row, read as if it were the header. */
struct csv_candidate {
    struct csv_dialect dialect;
    struct columns columns; /* None, if the row is malformed. */
    size_t named_count;     /* Of the job's fields. */
};

/* By the delimiter that makes the most of it. */
struct csv_candidate csv_best_candidate(const struct decoder *decoder, struct slice row, struct arena *arena);

/* Whether they are those of format.fields, and perhaps more: in that order, or for a script's table in any.
 * For a table, two or more of them will do if there is nothing else. */
bool csv_spells_fields(const struct decoder *decoder, const struct columns *columns);

static inline bool csv_is_comment(const struct decoder *decoder, struct slice row)
{
    return UNLIKELY(decoder->shape->skips_comments) && row.data[0] == '#';
}

/* As in struct format_kind. */
void csv_header_adopt(const struct decoder *decoder, struct slice row, struct batch *batch);
bool csv_header_read(const struct decoder *decoder, struct slice lines, struct buffer *context);
bool csv_header_prepare(const struct decoder *decoder, const struct chunk *chunk, struct buffer *context,
                        size_t *preamble_bytes, struct error *error);
bool csv_header_review(const struct decoder *decoder, struct slice context, struct buffer *layout,
                       struct error *error);
