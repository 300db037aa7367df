/* A context is empty until a row has been seen. Then it is
 *
 *     settled: 0 or 1 | title count | delimiter | padded: 0 or 1 | text */
#include "format/csv_header.h"

#include "format/csv_senders.h"
#include "format/line.h"
#include "format/message.h"

enum {
    CONTEXT_TEXT_OFFSET = 4,
    MOST_TITLES = 30,
};

struct csv_header csv_header_of(struct slice context)
{
    context = csv_senders_latest(context);
    if (context.length < CONTEXT_TEXT_OFFSET)
        return (struct csv_header){.dialect.delimiter = ','};
    return (struct csv_header){
        .settled = context.data[0],
        .title_count = (uint8_t)context.data[1],
        .dialect = {.delimiter = context.data[2], .padded = context.data[3]},
        .text = {context.data + CONTEXT_TEXT_OFFSET, context.length - CONTEXT_TEXT_OFFSET},
    };
}

/* The header's text may lie in the context that it replaces. */
static void save_header(const struct csv_header *header, struct buffer *context)
{
    const char start[CONTEXT_TEXT_OFFSET] = {header->settled, (char)header->title_count,
                                             header->dialect.delimiter, header->dialect.padded};
    struct buffer saved = {0};
    buffer_append(&saved, start, sizeof start);
    buffer_append_slice(&saved, header->text);
    buffer_free(context);
    *context = saved;
}

static struct csv_candidate read_candidate(const struct decoder *decoder, struct slice row, char delimiter,
                                           struct arena *arena)
{
    const struct record_shape *shape = decoder->shape;
    struct csv_dialect dialect = {delimiter, true, decoder_framing(decoder).quoting};
    size_t most = 1;
    for (size_t at = 0; at < row.length; at++)
        most += row.data[at] == delimiter;
    struct csv_candidate candidate = {.dialect.delimiter = delimiter};
    struct columns *columns = &candidate.columns;
    columns->names = arena_zeroed(arena, most, sizeof *columns->names);
    for (size_t at = 0; row.length > 0 && at <= row.length; at++) {
        size_t start = at;
        struct slice cell;
        if (csv_cell_take(row, &at, dialect, arena, &cell)) {
            columns->count = 0;
            break;
        }
        candidate.dialect.padded |= at > start && (row.data[start] == ' ' || row.data[at - 1] == ' ');
        columns->names[columns->count++] = csv_cell_trim(cell);
    }
    columns_bind(columns, shape, arena);
    for (size_t field = 0; field < shape->field_count; field++)
        candidate.named_count += columns->of_field[field] != COLUMN_NONE;
    return candidate;
}

struct columns csv_header_columns(const struct decoder *decoder, const struct csv_header *header,
                                  struct arena *arena)
{
    if (decoder->format->fields.count > 0 && !(decoder->shape->is_table && header->text.length > 0))
        return ((const struct fixed_columns *)decoder->plan)->columns;
    return read_candidate(decoder, header->text, header->dialect.delimiter, arena).columns;
}

/* Read by position, the rows under such a header would put values in the wrong columns. */
static bool spells_only_some(struct strings fields, const struct columns *columns)
{
    bool is_some = columns->count > 1 && columns->count < fields.count;
    for (size_t at = 0; is_some && at < columns->count; at++) {
        is_some = false;
        for (size_t i = 0; !is_some && i < fields.count; i++)
            is_some = column_is_named(columns->names[at], fields.items[i]);
    }
    return is_some;
}

bool csv_spells_fields(const struct decoder *decoder, const struct columns *columns)
{
    struct strings fields = decoder->format->fields;
    if (decoder->shape->is_table && spells_only_some(fields, columns))
        return true;
    for (size_t i = 0; i < fields.count; i++) {
        size_t at = decoder->shape->is_table ? 0 : i;
        while (decoder->shape->is_table && at < columns->count &&
               !column_is_named(columns->names[at], fields.items[i]))
            at++;
        if (at >= columns->count || !column_is_named(columns->names[at], fields.items[i]))
            return false;
    }
    return true;
}

/* Higher for the row, or the delimiter, that gives more of the job's fields, and then more cells. */
static uint64_t merit(const struct decoder *decoder, const struct csv_candidate *candidate)
{
    size_t field_count = decoder->format->fields.count;
    uint64_t fit = field_count > 0 ? candidate->columns.count == field_count : candidate->named_count;
    if (decoder->shape->is_table && csv_spells_fields(decoder, &candidate->columns))
        fit = 2;
    return fit << 32 | candidate->columns.count;
}

struct csv_candidate csv_best_candidate(const struct decoder *decoder, struct slice row, struct arena *arena)
{
    if (decoder->format->delimiter)
        return read_candidate(decoder, row, decoder->format->delimiter, arena);
    struct csv_candidate best = read_candidate(decoder, row, USUAL_DELIMITERS[0], arena);
    for (size_t i = 1; USUAL_DELIMITERS[i]; i++) {
        struct csv_candidate other = read_candidate(decoder, row, USUAL_DELIMITERS[i], arena);
        if (merit(decoder, &other) > merit(decoder, &best))
            best = other;
    }
    return best;
}

/* Such as "Date;13.03.2025", which names a field but is a title. */
static bool is_caption(const struct columns *columns)
{
    size_t filled_count = 0, numeric_count = 0;
    for (size_t i = 0; i < columns->count; i++) {
        struct slice cell = columns->names[i];
        size_t at = 0;
        while (at < cell.length && strchr("0123456789.-/: ", cell.data[at]))
            at++;
        filled_count += cell.length > 0;
        numeric_count += cell.length > 0 && at == cell.length;
    }
    return filled_count == 2 && numeric_count == 1;
}

static bool is_header(const struct record_shape *shape, const struct csv_candidate *candidate)
{
    if (shape->field_count == 0)
        return candidate->columns.count > 0;
    if (candidate->named_count == 1 && is_caption(&candidate->columns))
        return false;
    return 2 * candidate->named_count > shape->field_count ||
           (shape->time_field != SIZE_MAX && candidate->columns.of_field[shape->time_field] != COLUMN_NONE);
}

/* Takes in a row that is not blank. False if it is the first record, with no header above it. */
static bool take_row(const struct decoder *decoder, struct csv_header *header, struct slice row,
                     struct arena *arena)
{
    struct csv_candidate candidate = csv_best_candidate(decoder, row, arena);
    struct strings fields = decoder->format->fields;
    if (fields.count > 0 && !csv_spells_fields(decoder, &candidate.columns)) {
        *header = (struct csv_header){.settled = true, .dialect.delimiter = candidate.dialect.delimiter};
        return false;
    }
    struct csv_candidate best = read_candidate(decoder, header->text, header->dialect.delimiter, arena);
    header->settled = fields.count > 0 || is_header(decoder->shape, &candidate);
    header->title_count += !header->settled;
    if (header->settled || merit(decoder, &candidate) > merit(decoder, &best)) {
        header->dialect = candidate.dialect;
        header->text = row;
    }
    return true;
}

static bool refuse_titles(const struct decoder *decoder, const struct csv_header *header, struct arena *arena,
                          struct error *error)
{
    struct columns columns = csv_header_columns(decoder, header, arena);
    struct error missing = {0};
    columns_cover(&columns, decoder->shape, "the header", &missing);
    const char *advice =
        columns.count < 2 ? "If its delimiter is not a comma, semicolon or tab, set format.delimiter; if it "
                            "holds no data, move it out of the input"
                          : "If it has no header row, name its columns in format.fields";
    return error_usage(error, "%s%s%s", missing.message, missing.message[0] ? ". " : "", advice);
}

/* A file of one line with no delimiter, such as "No sales today", has no rows to lose. */
static bool hides_rows(const struct decoder *decoder, const struct csv_header *header, struct arena *arena)
{
    return !header->settled &&
           (header->title_count > 1 || csv_header_columns(decoder, header, arena).count > 1);
}

static size_t take_preamble(const struct decoder *decoder, struct csv_header *header, struct slice bytes,
                            struct arena *arena)
{
    struct framing framing = decoder_framing(decoder);
    size_t at = 0;
    while (at < bytes.length && !header->settled && header->title_count <= MOST_TITLES) {
        size_t length = framing_cut_record(&framing, (struct slice){bytes.data + at, bytes.length - at});
        struct slice row = line_content((struct slice){bytes.data + at, length});
        if (row.length > 0 && !csv_is_comment(decoder, row) && !take_row(decoder, header, row, arena))
            break;
        at += length;
    }
    return at;
}

static bool take_messages(const struct decoder *decoder, struct csv_header *header, const struct chunk *chunk,
                          struct arena *arena, struct error *error)
{
    if (decoder->format->fields.count == 0)
        return error_usage(error, "messages have no CSV header; name the columns in format.fields");
    for (size_t i = 0; i < chunk->message_count && !header->settled; i++) {
        struct slice row = line_content(message_at(decoder->shape, chunk, i).value);
        if (row.length > 0)
            take_row(decoder, header, row, arena);
    }
    return true;
}

static bool seek_header(const struct decoder *decoder, struct csv_header *header, const struct chunk *chunk,
                        size_t *preamble_bytes, struct arena *arena, struct error *error)
{
    if (chunk->kind == CHUNK_MESSAGES)
        return take_messages(decoder, header, chunk, arena, error);
    if (chunk->kind == CHUNK_RECORDS)
        *preamble_bytes = take_preamble(decoder, header, buffer_slice(&chunk->bytes), arena);
    if (header->title_count > MOST_TITLES ||
        (chunk->kind == CHUNK_FILE_END && hides_rows(decoder, header, arena)))
        return refuse_titles(decoder, header, arena, error);
    if (!header->settled)
        return true;
    struct columns columns = csv_header_columns(decoder, header, arena);
    return columns_differ(&columns, decoder->shape, "the header", error) &&
           columns_are_printable(&columns, decoder->shape, error);
}

bool csv_header_prepare(const struct decoder *decoder, const struct chunk *chunk, struct buffer *context,
                        size_t *preamble_bytes, struct error *error)
{
    struct csv_header header = csv_header_of(buffer_slice(context));
    if (header.settled)
        return true;
    struct arena arena = {0};
    bool ok = seek_header(decoder, &header, chunk, preamble_bytes, &arena, error);
    arena_free(&arena);
    if (ok && (header.settled || header.title_count > 0))
        save_header(&header, context);
    return ok;
}

bool csv_header_read(const struct decoder *decoder, struct slice lines, struct buffer *context)
{
    struct arena arena = {0};
    struct csv_header header = csv_header_of(slice_of(""));
    take_preamble(decoder, &header, lines, &arena);
    arena_free(&arena);
    save_header(&header, context);
    return header.settled;
}

/* Whether a row reads the same under either. */
static bool are_alike(const struct decoder *decoder, struct csv_header a, struct csv_header b,
                      struct arena *arena)
{
    struct columns of_a = csv_header_columns(decoder, &a, arena),
                   of_b = csv_header_columns(decoder, &b, arena);
    bool alike = a.dialect.delimiter == b.dialect.delimiter && a.dialect.padded == b.dialect.padded &&
                 of_a.count == of_b.count;
    for (size_t i = 0; alike && i < of_a.count; i++)
        alike = columns_are_alike(of_a.names[i], of_b.names[i]);
    return alike;
}

void csv_header_adopt(const struct decoder *decoder, struct slice row, struct batch *batch)
{
    struct arena arena = {0};
    struct csv_header header = {
        .settled = true, .dialect = csv_best_candidate(decoder, row, &arena).dialect, .text = row};
    struct slice before = buffer_slice(&batch->context);
    bool is_shared = !batch->chunk.sender.slot || (!csv_senders_differ(before) &&
                                                   are_alike(decoder, csv_header_of(before), header, &arena));
    struct buffer own = {0};
    save_header(&header, is_shared ? &batch->context : &own);
    if (!is_shared)
        csv_senders_set(&batch->context, &batch->chunk, buffer_slice(&own));
    buffer_free(&own);
    arena_free(&arena);
}

bool csv_header_review(const struct decoder *decoder, struct slice context, struct buffer *layout,
                       struct error *error)
{
    struct csv_header header = csv_header_of(context);
    struct arena arena = {0};
    bool ok = !hides_rows(decoder, &header, &arena) || refuse_titles(decoder, &header, &arena, error);
    if (header.settled) {
        buffer_append_string(layout, ", delimiter ");
        text_append_json(layout, (struct slice){&header.dialect.delimiter, 1});
        buffer_append_string(layout, header.text.length > 0 ? ", with a header" : ", with no header");
        if (header.title_count > 0)
            buffer_printf(layout, " below %d line%s of title", header.title_count,
                          header.title_count > 1 ? "s" : "");
        struct columns columns = csv_header_columns(decoder, &header, &arena);
        ok = columns_cover(&columns, decoder->shape, "the header", error);
    }
    arena_free(&arena);
    return ok;
}
