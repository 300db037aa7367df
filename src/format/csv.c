/* The csv format: the rows below the header. */
#include "format/csv_header.h"

struct csv_reader {
    struct cells row;
    struct csv_header header;
};

static bool csv_create(struct decoder *decoder, struct error *error)
{
    return decoder->format->fields.count == 0 || fixed_columns_create(decoder, error);
}

static struct stop_bytes csv_open(struct reader *reader, struct slice context)
{
    struct csv_reader *csv = reader->own = arena_allocate(reader->arena, sizeof *csv);
    csv->header = csv_header_of(context);
    char delimiter = csv->header.dialect.delimiter;
    csv->row = cells_open(reader, csv_header_columns(reader->decoder, &csv->header, reader->arena),
                          delimiter != ',');
    return (struct stop_bytes){delimiter, '"', false};
}

/* The short cut, for a cell that is not padded and has no quotes, or only the two around it. */
static inline bool take_simple_cell(const struct marks *marks, size_t *at, size_t end, char delimiter,
                                    struct slice *cell)
{
    size_t start = *at, stop = marks_next(marks, MARK_STOP, start, end), after = stop;
    if (stop < end && marks->bytes[stop] == '"') {
        if (stop > start++)
            return false;
        stop = marks_next(marks, MARK_STOP, start, end);
        after = stop + 1;
        if (stop == end || marks->bytes[stop] != '"' || (after < end && marks->bytes[after] != delimiter))
            return false;
    }
    *cell = marks_text(marks, start, stop);
    *at = after;
    return true;
}

static enum reading csv_read(struct reader *reader, size_t start, size_t end)
{
    struct csv_reader *csv = reader->own;
    const struct marks *marks = &reader->marks;
    if (slice_equal(marks_text(marks, start, end), csv->header.text))
        return READING_NOTHING;
    struct csv_dialect dialect = csv->header.dialect;
    struct slice *cells = csv->row.cells;
    size_t column_count = csv->row.columns.count, column = 0, filled_bytes = 0;
    bool simple = !dialect.padded && marks_next(marks, MARK_NEWLINE, start, end) == end;
    for (size_t at = start; at <= end; at++, column++) {
        struct slice cell;
        if (!simple || !take_simple_cell(marks, &at, end, dialect.delimiter, &cell)) {
            size_t next = at;
            struct slice taken;
            const char *fault =
                csv_cell_take(marks_text(marks, 0, end), &next, dialect, reader->arena, &taken);
            if (fault)
                return reader_fail(reader, "invalid CSV in cell %zu: %s", column + 1, fault);
            at = next;
            cell = taken;
        }
        if (LIKELY(column < column_count))
            cells[column] = cell;
        else if (cell.length > 0)
            return reader_fail(
                reader, "more cells than the %zu columns; a value that holds the delimiter must be in quotes",
                column_count);
        filled_bytes += cell.length;
    }
    for (; column < column_count; column++)
        cells[column].length = 0;
    cells_to_fields(&csv->row, reader);
    return filled_bytes > 0 ? READING_RECORD : READING_NOTHING;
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
    .review = csv_header_review,
};
