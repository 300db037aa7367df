/* The csv format: the rows below the header. */
#include "format/csv_header.h"
#include "format/csv_later_header.h"
#include "format/csv_senders.h"

struct csv_reader {
    struct cells row;
    struct csv_header header;
    bool is_list; /* A table's file of one column, where the column's name is as likely a value as any. */
};

static bool csv_create(struct decoder *decoder, struct error *error)
{
    return decoder->format->fields.count == 0 || fixed_columns_create(decoder, error);
}

/* Why the rows under a header cannot be read, or NULL. */
static const char *find_misfit(const struct reader *reader, const struct columns *columns)
{
    const struct record_shape *shape = reader->decoder->shape;
    struct error error;
    if (columns_differ(columns, shape, "the header", &error) &&
        columns_are_printable(columns, shape, &error)) {
        if (reader->decoder->format->missing_column == MISSING_COLUMN_ALLOW ||
            columns_cover(columns, shape, "the header", &error))
            return NULL;
        error_describe(&error, ERROR_USAGE,
                       "%s. If only later headers lack it, and it is to be null under them, set "
                       "format.missing_column to allow",
                       error.message);
    }
    return arena_copy_string(reader->arena, error.message);
}

static struct stop_bytes csv_open(struct reader *reader, struct slice context)
{
    struct csv_reader *csv = reader->own = arena_allocate(reader->arena, sizeof *csv);
    bool has_header = csv_senders_find(context, reader->chunk->sender, &context);
    csv->header = csv_header_of(context);
    csv->header.dialect.quoting = decoder_framing(reader->decoder).quoting;
    struct quoting quoting = csv->header.dialect.quoting;
    char delimiter = csv->header.dialect.delimiter;
    csv->row = cells_open(reader, csv_header_columns(reader->decoder, &csv->header, reader->arena),
                          delimiter != ',');
    csv->is_list = reader->decoder->shape->is_table && csv->row.columns.count == 1;
    reader->misfit = csv->header.settled ? find_misfit(reader, &csv->row.columns) : NULL;
    if (!has_header) {
        reader->misfit =
            "no header: the senders have sent different ones, so each connection or request must "
            "start with its own";
        csv->header.text.length = 0; /* If that comes, it is no mere repeat. */
    }
    return (struct stop_bytes){delimiter, quoting.quote ? quoting.quote : delimiter, true};
}

/* The short cut, for a row with a cell for each column, none of them padded or holding a quote or a
 * line break. It leaves one with every cell empty to split_any_row. */
static bool split_simple_row(struct csv_reader *csv, const struct byte_index *marks, size_t at, size_t end)
{
    const char *bytes = marks->bytes, delimiter = csv->header.dialect.delimiter;
    struct mark_walk walk = byte_index_walk(marks, BYTE_STOP, at);
    const char quote = csv->header.dialect.quoting.quote;
    size_t filled_bytes = 0;
    for (struct slice *cell = csv->row.cells, *last = cell + csv->row.columns.count; cell < last; cell++) {
        size_t stop = byte_index_step(marks, BYTE_STOP, &walk, end), after = stop;
        if (stop == at && stop < end && bytes[stop] == quote && quote) {
            do
                stop = byte_index_step(marks, BYTE_STOP, &walk, end);
            while (stop < end && bytes[stop] == delimiter);
            after = byte_index_step(marks, BYTE_STOP, &walk, end);
            if (after != stop + 1 || bytes[stop] != quote)
                return false;
            at++;
        }
        *cell = byte_index_text(marks, at, stop);
        filled_bytes += stop - at;
        if (cell + 1 == last)
            return after == end && filled_bytes > 0;
        if (after == end || bytes[after] != delimiter)
            return false;
        at = after + 1;
    }
    return false;
}

/* Two stray quotes in a line of TSV would make one cell of several, and leave the row short. */
static bool has_stray_pair(const struct csv_reader *csv, struct slice row, size_t cell_count)
{
    if (cell_count >= csv->row.columns.count || !csv_quotes_may_be_text(csv->header.dialect))
        return false;
    size_t unquoted_count = 1;
    for (size_t at = 0; at < row.length; at++)
        unquoted_count += row.data[at] == csv->header.dialect.delimiter;
    return unquoted_count == csv->row.columns.count && !memchr(row.data, '\n', row.length);
}

/* Cells that a short row lacks are empty, and empty ones past the last column are ignored. */
static enum reading split_any_row(struct csv_reader *csv, struct reader *reader, struct slice row,
                                  struct csv_dialect dialect)
{
    size_t column_count = csv->row.columns.count, column = 0, filled_bytes = 0;
    memset(csv->row.cells, 0, column_count * sizeof *csv->row.cells);
    for (size_t at = 0; at <= row.length; at++, column++) {
        struct slice cell;
        const char *fault = csv_cell_take(row, &at, dialect, reader->arena, &cell);
        if (fault)
            return reader_fail(reader, "invalid CSV in cell %zu: %s", column + 1, fault);
        if (column < column_count)
            csv->row.cells[column] = cell;
        else if (cell.length > 0)
            return reader_fail(
                reader, "more cells than the %zu columns; a value that holds the delimiter must be in quotes",
                column_count);
        filled_bytes += cell.length;
    }
    if (dialect.quoting.quote && has_stray_pair(csv, row, column)) {
        dialect.quoting.quote = 0;
        return split_any_row(csv, reader, row, dialect);
    }
    return filled_bytes > 0 || reader->decoder->shape->is_table ? READING_RECORD : READING_NOTHING;
}

/* In a list, only the line that a sender starts with. A file's first has been seen to. */
static bool may_be_header(const struct reader *reader, size_t start)
{
    const struct csv_reader *csv = reader->own;
    const struct chunk *chunk = reader->chunk;
    return !csv->is_list || (start == 0 && chunk->sender.slot && chunk->sender.since == chunk->start.offset);
}

static enum reading csv_read(struct reader *reader, size_t start, size_t end)
{
    struct csv_reader *csv = reader->own;
    struct slice row = byte_index_text(&reader->marks, start, end);
    if ((slice_equal(row, csv->header.text) && may_be_header(reader, start)) ||
        csv_is_comment(reader->decoder, row))
        return READING_NOTHING;
    const struct csv_dialect *dialect = &csv->header.dialect;
    bool escapes = dialect->quoting.escape && memchr(row.data, dialect->quoting.escape, row.length);
    bool simple = !dialect->padded && !escapes && split_simple_row(csv, &reader->marks, start, end);
    enum reading reading = simple ? READING_RECORD : split_any_row(csv, reader, row, *dialect);
    if (reading != READING_RECORD)
        return reading;
    return UNLIKELY(reader->misfit) ? reader_fail(reader, "%s", reader->misfit)
                                    : cells_to_fields(&csv->row, reader, start);
}

/* Every row is asked, so the first cell must name a column before the rest are looked at. */
static bool is_table_header(const struct reader *reader, struct slice row)
{
    const struct csv_reader *csv = reader->own;
    const struct columns *columns = &csv->row.columns;
    size_t column = 0;
    while (column < columns->count && !columns_are_alike(csv->row.cells[0], columns->names[column]))
        column++;
    if (LIKELY(column == columns->count))
        return false;
    struct arena arena = {0};
    struct csv_candidate candidate = csv_best_candidate(reader->decoder, row, &arena);
    bool is_header = csv_spells_fields(reader->decoder, &candidate.columns);
    arena_free(&arena);
    return is_header;
}

static bool csv_find_header(struct reader *reader, size_t *start, size_t end)
{
    const struct csv_reader *csv = reader->own;
    const struct format_settings *format = reader->decoder->format;
    size_t at;
    if (reader->decoder->shape->is_table && format->headers == HEADERS_ALL)
        return may_be_header(reader, *start) &&
               is_table_header(reader, byte_index_text(&reader->marks, *start, end));
    if (format->headers == HEADERS_FIRST || format->fields.count > 0 ||
        !csv_later_header_find(reader->decoder, &csv->row.columns, csv->header.dialect.delimiter,
                               byte_index_text(&reader->marks, *start, end), &at))
        return false;
    *start += at;
    return true;
}

const struct format_kind csv_format = {
    .name = "CSV",
    .quoted = true,
    .create = csv_create,
    .destroy = fixed_columns_destroy,
    .prepare = csv_header_prepare,
    .open = csv_open,
    .read = csv_read,
    .members = cells_to_members,
    .find_header = csv_find_header,
    .adopt_header = csv_header_adopt,
    .read_header = csv_header_read,
    .review = csv_header_review,
};
