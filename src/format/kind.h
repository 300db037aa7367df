/* What an input format provides, and what it is given. For src/format alone. */
#pragma once

#include "format/byte_index.h"
#include "format/decimal_marks.h"
#include "format/decoder.h"

#define SET_ENCODING "set format.encoding to the input's, such as windows-1252 or utf-16"

struct decoder {
    const struct format_kind *kind;
    const struct format_settings *format;
    const struct time_settings *time;
    const struct record_shape *shape;
    struct strip_consumer consumer;
    bool is_wide;                     /* As in struct framing. */
    void *plan;                       /* What the kind made of the job. */
    struct avro_schemas *key_schemas; /* NULL unless keys are read as Avro. */
};

/* One thread's work on one batch. Positions are in the chunk's bytes. */
struct reader {
    const struct decoder *decoder;
    const struct chunk *chunk;
    struct byte_index marks;
    struct arena *arena;                /* Takes the text that reading makes. */
    struct value *fields;               /* Of the record last read: one for each of the shape's. */
    bool *seen;                         /* Likewise: whether any record had it. */
    struct buffer *problem;             /* Takes the reason why a record cannot be read. */
    struct decimal_sightings *decimals; /* One for each of the shape's fields. */
    bool point_is_usual;                /* As decimal_marks.h has it. */
    bool from_any_sender;               /* The batch's. What would stop the job then costs only the record. */
    const char *misfit;                 /* Why no record under this header can be read, or NULL. */
    bool time_is_exact; /* The last record's time is milliseconds, whatever time.format says. */
    struct avro_lookups *key_lookups;
    void *own; /* The kind's. */
};

enum reading {
    READING_RECORD,
    READING_NOTHING, /* Not a record: a header said again, or a row with no cell filled. */
    READING_FAILED,
};

/* Those marked optional may be NULL. */
struct format_kind {
    const char *name;
    bool quoted;               /* As in struct framing. */
    bool takes_whole_messages; /* Nothing is trimmed off one, and one that is blank or empty is read too. */
    bool is_binary;            /* Its records are not checked for UTF-8, so `read` must check its texts. */
    bool needs_no_marks;       /* It is never given lines, and the reader's marks cover none of the chunk. */

    /* Sets decoder->plan. */
    bool (*create)(struct decoder *decoder, struct error *error);
    void (*destroy)(void *plan);

    /* Optional. Brings the context up to date, and says how many of the chunk's bytes come before its
     * records. The context is empty at the start of each file. */
    bool (*prepare)(const struct decoder *decoder, const struct chunk *chunk, struct buffer *context,
                    size_t *preamble_bytes, struct error *error);

    /* Sets reader->own, out of the reader's arena, and says what to mark. */
    struct stop_bytes (*open)(struct reader *reader, struct slice context);
    /* Optional. Frees what reading took from outside the arena, though more may be read afterwards.
     * It must not use the decoder, which may be gone. */
    void (*rest)(struct reader *reader);

    /* Fills reader->fields from a record that is not blank, and need not be UTF-8. */
    enum reading (*read)(struct reader *reader, size_t start, size_t end);
    /* Of a record that `read` has just taken. */
    struct members (*members)(struct reader *reader, size_t start, size_t end);

    /* Optional, for formats with a header. The first says whether a row that gave no event time holds
     * another, and moves `*start` to it. The second puts that in the batch's context. */
    bool (*find_header)(struct reader *reader, size_t *start, size_t end);
    void (*adopt_header)(const struct decoder *decoder, struct slice row, struct batch *batch);
    /* Optional. As in struct framing. */
    bool (*read_header)(const struct decoder *decoder, struct slice lines, struct buffer *context);

    /* Optional, for the survey. Appends what the context says of the input's layout, and returns
     * false, with an ERROR_USAGE, if that does not fit the job. */
    bool (*review)(const struct decoder *decoder, struct slice context, struct buffer *layout,
                   struct error *error);
};

extern const struct format_kind json_format, csv_format, text_format, regex_format, avro_format, raw_format;

/* Gives the reason, and is READING_FAILED. */
#define reader_fail(reader, ...) (buffer_printf((reader)->problem, __VA_ARGS__), READING_FAILED)
