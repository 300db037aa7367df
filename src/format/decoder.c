#include "format/decoder.h"

#include <assert.h>

#include "format/avro/confluent.h"
#include "format/line.h"
#include "format/message.h"
#include "format/message_fields.h"
#include "format/record_time.h"
#include "format/signature.h"
#include "format/utf8_check.h"
#include "framing/json_framing.h"
#include "framing/transcoder.h"

enum {
    CLAIM_AHEAD_RECORDS = 24
};

/* One decoding of one batch. */
struct decoding {
    struct time_finder times;
    struct value *const *columns; /* The consumer's. */
    void *consumer;
    size_t strip_first; /* The first record that it has not been given. */
};

static const struct format_kind *const kinds[] = {
    [FORMAT_JSON] = &json_format,   [FORMAT_CSV] = &csv_format,   [FORMAT_TEXT] = &text_format,
    [FORMAT_REGEX] = &regex_format, [FORMAT_AVRO] = &avro_format, [FORMAT_RAW] = &raw_format,
};

bool decoder_create(const struct format_settings *format, const struct time_settings *time,
                    const struct record_shape *shape, struct strip_consumer consumer,
                    struct decoder **decoder, struct error *error)
{
    const char *encoding = encoding_to_convert(format->encoding, format->type == FORMAT_JSON);
    if (encoding && !encoding_check(encoding, error))
        return error_wrap(error, "format.encoding");
    struct decoder *made = memory_zeroed(1, sizeof *made);
    *made = (struct decoder){
        .kind = kinds[format->type], .format = format, .time = time, .shape = shape, .consumer = consumer};
    made->is_wide = encoding && encoding_is_wide(encoding);
    bool has_avro_key = shape->message.reads_key && shape->message.key_format == LINES_AVRO;
    if (!made->kind->create(made, error) ||
        (has_avro_key &&
         !avro_schemas_create(shape->message.declared_key, NULL, &made->key_schemas, error))) {
        decoder_free(made);
        return false;
    }
    *decoder = made;
    return true;
}

void decoder_free(struct decoder *decoder)
{
    if (decoder->plan)
        decoder->kind->destroy(decoder->plan);
    avro_schemas_free(decoder->key_schemas);
    free(decoder);
}

static struct quoting quoting_of(const struct format_settings *format)
{
    static const char quotes[] = {
        [QUOTE_AUTO] = '"', [QUOTE_DOUBLE] = '"', [QUOTE_SINGLE] = '\'', [QUOTE_NONE] = 0};
    return (struct quoting){.quote = quotes[format->quote],
                            .escape = format->escape == ESCAPE_NONE ? 0 : '\\',
                            .doubted = format->quote == QUOTE_AUTO};
}

struct framing decoder_framing(const struct decoder *decoder)
{
    return (struct framing){
        .is_json = decoder->kind == &json_format,
        .quoted = decoder->kind->quoted,
        .has_header = decoder->kind->quoted && decoder->format->fields.count == 0,
        .delimiter = decoder->format->delimiter,
        .max_record_bytes = (size_t)decoder->format->max_record_bytes,
        .quoting = decoder->kind->quoted ? quoting_of(decoder->format) : (struct quoting){0},
        .array_name = decoder->format->array,
        .encoding = encoding_to_convert(decoder->format->encoding, decoder->kind == &json_format),
        .is_wide = decoder->is_wide,
        .value_schemas = decoder->kind == &avro_format ? avro_schemas_book(decoder->plan) : NULL,
        .key_schemas = avro_schemas_book(decoder->key_schemas),
        .read_header = decoder->kind->read_header,
        .decoder = decoder,
    };
}

bool decoder_prepare(const struct decoder *decoder, struct buffer *context, struct batch *batch,
                     struct error *error)
{
    const struct chunk *chunk = &batch->chunk;
    struct batch_storage *storage = batch_begin(batch);
    bool starts_file = chunk->kind != CHUNK_MESSAGES && chunk->start.offset == 0 && chunk->bytes.length > 0;
    storage->starts_table = starts_file;
    if (starts_file)
        context->length = 0;
    bool has_signature = starts_file && chunk->kind != CHUNK_TORN && !batch->from_any_sender;
    if ((has_signature && !signature_check(buffer_slice(&chunk->bytes), error)) ||
        (decoder->kind->prepare &&
         !decoder->kind->prepare(decoder, chunk, context, &storage->preamble_bytes, error)))
        return error_wrap(error, "cannot read %.*s", SLICE_ARGUMENTS(chunk->name));
    buffer_assign(&batch->context, buffer_slice(context));
    return true;
}

/* For so many more records, and those that are claimed ahead. */
static void make_room(struct batch *batch, size_t record_count)
{
    batch->records = memory_grow(batch->records, &batch->storage->record_capacity,
                                 batch->count + record_count + CLAIM_AHEAD_RECORDS, sizeof *batch->records);
}

static void open_reader(const struct decoder *decoder, struct batch *batch)
{
    struct batch_storage *storage = batch->storage;
    struct reader *reader = &storage->reader;
    reader->decoder = decoder;
    reader->arena = &storage->arena;
    reader->fields = arena_zeroed(&storage->arena, decoder->shape->field_count, sizeof *reader->fields);
    reader->seen = arena_zeroed(&storage->arena, decoder->shape->field_count, sizeof *reader->seen);
    reader->problem = &storage->reasons;
    reader->from_any_sender = batch->from_any_sender;
    reader->misfit = NULL;
    reader->chunk = &batch->chunk;
    reader->time_is_exact = false;
    reader->key_lookups = NULL;
    reader->decimals = arena_zeroed(&storage->arena, decoder->shape->field_count, sizeof *reader->decimals);
    for (size_t i = 0; i < decoder->shape->field_count; i++)
        reader->decimals[i].assumes_comma =
            decimal_marks_get(buffer_slice(&batch->decimal_marks), decoder->shape->fields[i].name) &
            DECIMAL_COMMA;
    storage->open_kind = decoder->kind;
    struct stop_bytes stops = decoder->kind->open(reader, buffer_slice(&batch->context));
    struct slice marked = {batch->chunk.bytes.data,
                           decoder->kind->needs_no_marks ? 0 : batch->chunk.bytes.length};
    byte_index_make(&reader->marks, marked, stops, MARKING_FASTEST);
    make_room(batch, 1 + (batch->chunk.kind == CHUNK_MESSAGES ? batch->chunk.message_count
                                                              : reader->marks.newline_count));
}

/* Only the head of such a record is kept, whether or not the source had to cut it short. */
static enum reading refuse_too_long(struct reader *reader, struct record *record)
{
    size_t limit = (size_t)reader->decoder->format->max_record_bytes;
    size_t head = limit < TOO_LONG_HEAD_BYTES ? limit : TOO_LONG_HEAD_BYTES;
    if (record->length > head)
        record->length = (uint32_t)head;
    return reader_fail(reader, "longer than %s, so only its start is kept; raise format.max_record",
                       label_bytes(limit).text);
}

static inline enum reading read_record(struct reader *reader, struct record *record)
{
    size_t start = record->start, end = start + record->length;
    if (UNLIKELY(record->length > reader->decoder->format->max_record_bytes))
        return refuse_too_long(reader, record);
    size_t invalid = reader->marks.all_ascii ? end : byte_index_next_invalid(&reader->marks, start, end);
    if (UNLIKELY(invalid < end) && !reader->decoder->kind->is_binary)
        return utf8_read_record(reader, start, end, invalid);
    return reader->decoder->kind->read(reader, start, end);
}

static inline struct record *start_record(struct batch *batch, struct slice text)
{
    struct record *record = &batch->records[batch->count];
    record->start = (uint32_t)(text.data - batch->chunk.bytes.data);
    record->length = (uint32_t)text.length;
    record->framing = FRAMING_FRESH;
    return record;
}

/* Another core may have read this memory last, and a store would wait until that had given it up. */
static inline void claim_ahead(const struct batch *batch)
{
    memory_prefetch_for_writing(&batch->records[batch->count + CLAIM_AHEAD_RECORDS]);
}

static void hand_over(const struct batch *batch, struct decoding *decoding)
{
    const struct strip_consumer *consumer = &batch->storage->reader.decoder->consumer;
    for (size_t count; decoding->strip_first < batch->count; decoding->strip_first += count) {
        count = strip_length(decoding->strip_first, batch->count);
        consumer->take(decoding->consumer, decoding->strip_first, count);
    }
}

/* Before a record is read, since the one before may yet have been taken back. */
static inline void begin_record(const struct batch *batch, struct decoding *decoding)
{
    if (UNLIKELY(batch->count - decoding->strip_first >= STRIP_ROWS))
        hand_over(batch, decoding);
    claim_ahead(batch);
}

ALWAYS_INLINE void finish_record(struct batch *batch, struct decoding *decoding, struct record *record,
                                 enum reading reading)
{
    if (UNLIKELY(reading == READING_FAILED || !time_finder_run(&decoding->times, record))) {
        batch_reject(batch, batch->count++, reading == READING_RECORD);
        return;
    }
    record->verdict = RECORD_KEPT;
    record->moves_watermark = true;
    const struct value *fields = batch->storage->reader.fields;
    size_t row = batch->count++ - decoding->strip_first;
    for (size_t i = 0, count = decoding->times.shape->column_count; i < count; i++)
        value_copy(&decoding->columns[i][row], &fields[i]);
}

/* Takes back the record just decoded, if it is a header. Its reason is left behind, past all others. */
static bool meets_header(struct batch *batch, const struct record *record, size_t line_start)
{
    struct batch_storage *storage = batch->storage;
    const struct format_kind *kind = storage->open_kind;
    size_t start = record->start, end = start + record->length;
    if (!kind->find_header || !kind->find_header(&storage->reader, &start, end))
        return false;
    /* Within a line that has been converted to UTF-8, there is no position to resume from. */
    if (start > record->start && batch->chunk.message_count > 0)
        return false;
    storage->header_is_joined = start > record->start;
    storage->header_start = storage->header_is_joined ? start : line_start;
    storage->header_end = end;
    storage->rejection_count -= record->verdict == RECORD_REJECTED;
    batch->count--;
    return true;
}

/* False if the line is another header, under which the rest must be read. */
ALWAYS_INLINE bool decode_line(struct batch *batch, struct decoding *decoding, size_t start, size_t end)
{
    struct reader *reader = &batch->storage->reader;
    struct slice text = line_content(byte_index_text(&reader->marks, start, end));
    if (UNLIKELY(text.length == 0))
        return true;
    begin_record(batch, decoding);
    struct record *record = start_record(batch, text);
    enum reading reading = read_record(reader, record);
    if (UNLIKELY(reading == READING_NOTHING))
        return true;
    finish_record(batch, decoding, record, reading);
    return LIKELY(record->verdict != RECORD_REJECTED && decoding->times.field) ||
           !meets_header(batch, record, start);
}

static void decode_lines(const struct decoder *decoder, struct batch *batch, struct decoding *decoding)
{
    const struct byte_index *marks = &batch->storage->reader.marks;
    struct framing framing = decoder_framing(decoder);
    size_t start = batch->storage->preamble_bytes, length = marks->length;
    struct slice bytes = byte_index_text(marks, 0, length);
    for (size_t quote = framing_next_quoting(&framing, bytes, start), end; start < length; start = end) {
        end = byte_index_next(marks, BYTE_NEWLINE, start, length - 1) + 1;
        if (quote < end) {
            end = start + framing_cut_record(&framing, byte_index_text(marks, start, length));
            quote = framing_next_quoting(&framing, bytes, end);
        }
        if (!decode_line(batch, decoding, start, end))
            return;
    }
}

/* The short cut for JSON Lines. It declines any line but a valid object, and then leaves no trace. */
ALWAYS_INLINE bool decode_json_line(struct batch *batch, struct decoding *decoding, size_t start, size_t end)
{
    struct reader *reader = &batch->storage->reader;
    struct slice text = line_without_end(byte_index_text(&reader->marks, start, end));
    if (UNLIKELY(text.length == 0 || text.data[0] != '{' || text.data[text.length - 1] != '}'))
        return false;
    begin_record(batch, decoding);
    struct record *record = start_record(batch, text);
    size_t problem_bytes = reader->problem->length;
    if (UNLIKELY(read_record(reader, record) != READING_RECORD)) {
        reader->problem->length = problem_bytes;
        return false;
    }
    finish_record(batch, decoding, record, READING_RECORD);
    return true;
}

/* What is missing has no text, but it needs a place: the byte at `at`. */
static void reject_unclosed(struct batch *batch, size_t at, enum framing_state state)
{
    struct reader *reader = &batch->storage->reader;
    make_room(batch, 2 + reader->marks.newline_count);
    start_record(batch, byte_index_text(&reader->marks, at, at))->framing = state;
    if (state == FRAMING_BEFORE_ARRAY)
        buffer_printf(reader->problem, "no member named \"%s\" (format.array) holds an array",
                      reader->decoder->format->array);
    else
        buffer_append_string(reader->problem,
                             "the JSON array has no closing ]; if it was cut off, its end is missing");
    batch_reject(batch, batch->count++, false);
}

static enum reading read_json_piece(struct reader *reader, struct record *record, bool broken)
{
    if (framing_is_in_array(record->framing) && record->length <= reader->decoder->format->max_record_bytes) {
        if (reader->marks.bytes[record->start] != '{')
            return reader_fail(reader, "an element of the array is not a JSON object");
        buffer_append_string(reader->problem, broken ? "an element of the array is broken or cut off: " : "");
    }
    return read_record(reader, record);
}

/* Returns where it ends. */
static size_t decode_json_piece(struct batch *batch, struct decoding *decoding, struct json_framer *framer,
                                size_t at)
{
    struct reader *reader = &batch->storage->reader;
    enum framing_state state = framer->state;
    struct json_piece piece;
    json_framer_next(framer, byte_index_text(&reader->marks, at, reader->marks.length), true, &piece);
    if (piece.kind == PIECE_UNCLOSED)
        reject_unclosed(batch, at, state);
    if (piece.kind == PIECE_RECORD) {
        make_room(batch, 2 + reader->marks.newline_count);
        begin_record(batch, decoding);
        struct record *record =
            start_record(batch, byte_index_text(&reader->marks, at, at + piece.record_bytes));
        record->framing = state;
        finish_record(batch, decoding, record, read_json_piece(reader, record, piece.broken));
    }
    return at + piece.length;
}

static void decode_json(struct batch *batch, struct decoding *decoding)
{
    const struct reader *reader = &batch->storage->reader;
    struct framing framing = decoder_framing(reader->decoder);
    struct json_framer framer = {.state = batch->chunk.start.framing, .framing = &framing};
    for (size_t at = 0, length = reader->marks.length; at < length;) {
        size_t end = byte_index_next(&reader->marks, BYTE_NEWLINE, at, length - 1) + 1;
        if (LIKELY(framer.state == FRAMING_FRESH && !framing.array_name &&
                   decode_json_line(batch, decoding, at, end)))
            at = end;
        while (UNLIKELY(at < end))
            at = decode_json_piece(batch, decoding, &framer, at);
    }
    /* Two records must not share an offset, and an element of one byte has been rejected in any case. */
    size_t last = reader->marks.length - 1;
    if (framing_needs_closing(framer.state) && batch->chunk.end.framing == FRAMING_FRESH &&
        (batch->count == 0 || batch->records[batch->count - 1].start < last))
        reject_unclosed(batch, last, framer.state);
}

static enum reading read_tombstone(struct reader *reader)
{
    memset(reader->fields, 0, reader->decoder->shape->field_count * sizeof *reader->fields);
    return READING_RECORD;
}

static void decode_message(struct batch *batch, struct decoding *decoding, size_t index)
{
    struct reader *reader = &batch->storage->reader;
    const struct message_shape *shape = &reader->decoder->shape->message;
    struct envelope envelope = message_at(reader->decoder->shape, &batch->chunk, index);
    size_t start = index > 0 ? batch->chunk.messages[index - 1].end : 0;
    struct slice text = byte_index_text(&reader->marks, start, start + envelope.value.length);
    if (!envelope.value.data
            ? !shape->has_tombstones
            : !reader->decoder->kind->takes_whole_messages && (text = line_content(text)).length == 0)
        return;
    begin_record(batch, decoding);
    struct record *record = start_record(batch, text);
    enum reading reading = envelope.value.data ? read_record(reader, record) : read_tombstone(reader);
    if (shape->has_fields && reading == READING_RECORD)
        reading = message_fields_read(reader, &envelope, batch->chunk.messages[index].offset);
    if (reading != READING_NOTHING)
        finish_record(batch, decoding, record, reading);
}

static void decode_messages(struct batch *batch, struct decoding *decoding)
{
    const struct chunk *chunk = &batch->chunk;
    const struct decoder *decoder = batch->storage->reader.decoder;
    bool is_as_lines = !decoder->shape->message.has_envelope && !decoder->kind->takes_whole_messages;
    for (size_t i = 0, start = 0; i < chunk->message_count; start = chunk->messages[i++].end) {
        if (is_as_lines)
            decode_line(batch, decoding, start, chunk->messages[i].end);
        else
            decode_message(batch, decoding, i);
    }
}

static void reject_too_long(struct batch *batch)
{
    refuse_too_long(&batch->storage->reader, start_record(batch, buffer_slice(&batch->chunk.bytes)));
    batch_reject(batch, batch->count++, false);
}

static void reject_torn(struct batch *batch)
{
    if (start_record(batch, line_content(buffer_slice(&batch->chunk.bytes)))->length == 0)
        return;
    buffer_append_string(&batch->storage->reasons,
                         "half a line: the connection closed, or the file was truncated, before its end");
    batch_reject(batch, batch->count++, false);
}

void decoder_decode(const struct decoder *decoder, struct batch *batch)
{
    assert(batch->storage && batch->chunk.bytes.length <= UINT32_MAX);
    batch_reset(batch);
    buffer_reserve(&batch->chunk.bytes, 0);
    open_reader(decoder, batch);
    struct decoding decoding = {0};
    time_finder_open(&decoding.times, decoder, batch);
    decoding.columns = decoder->consumer.open(decoder->consumer.context, batch, &decoding.consumer);
    if (batch->chunk.kind == CHUNK_RECORDS && decoder->kind == &json_format)
        decode_json(batch, &decoding);
    else if (batch->chunk.kind == CHUNK_RECORDS)
        decode_lines(decoder, batch, &decoding);
    else if (batch->chunk.kind == CHUNK_MESSAGES)
        decode_messages(batch, &decoding);
    else if (batch->chunk.kind == CHUNK_TOO_LONG)
        reject_too_long(batch);
    else if (batch->chunk.kind == CHUNK_TORN)
        reject_torn(batch);
    hand_over(batch, &decoding);
    decoder->consumer.close(decoding.consumer);
    time_finder_close(&decoding.times);
    batch_rest(batch);
}

static struct reader *read_again(struct batch *batch, size_t index)
{
    struct batch_storage *storage = batch->storage;
    arena_clear(&storage->reread_arena);
    storage->reader.arena = &storage->reread_arena;
    storage->reader.chunk = &batch->chunk;
    const struct record *record = &batch->records[index];
    enum reading reading = record->length == 0 ? read_tombstone(&storage->reader)
                                               : storage->open_kind->read(&storage->reader, record->start,
                                                                          record->start + record->length);
    const struct record_shape *shape = storage->reader.decoder->shape;
    if (shape->message.has_fields && reading == READING_RECORD) {
        struct envelope envelope = message_at(shape, &batch->chunk, batch_record_message(batch, index));
        reading = message_fields_read(&storage->reader, &envelope, batch_record_offset(batch, index));
    }
    assert(reading == READING_RECORD);
    return &storage->reader;
}

const struct value *batch_record_fields(struct batch *batch, size_t index)
{
    return read_again(batch, index)->fields;
}

struct members batch_record_members(struct batch *batch, size_t index)
{
    const struct record *record = &batch->records[index];
    if (record->length == 0)
        return (struct members){0};
    return batch->storage->open_kind->members(read_again(batch, index), record->start,
                                              record->start + record->length);
}

bool decoder_saw_field(const struct batch *batch, size_t field)
{
    return batch->count > 0 && batch->storage->reader.seen[field];
}
