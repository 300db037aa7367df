/* Knows a file by its contents, under any name, compressed or not, and however much is added to it.
 * It samples both ends of the first `length` bytes, and leaves what lies between to file_edits.h. */
#pragma once

#include "connector/file/file_reader.h"

enum prefix {
    PREFIX_LINE,      /* In CSV, the header. */
    PREFIX_TWO_LINES, /* Enough to reach a record. */
    PREFIX_HEAD,      /* SAMPLE_BYTES, besides a hole at the start. */
    PREFIX_COUNT,
};

struct fingerprint {
    uint64_t length;
    struct {
        uint64_t length, hash;
    } prefixes[PREFIX_COUNT]; /* None is longer than the head. A hash is of the last SAMPLE_BYTES. */
    uint64_t tail_hash;
};

/* Of all that the reader has seen. */
struct fingerprint fingerprint_so_far(const struct file_reader *reader);
/* Of a plain file to its present end, without moving the reader. Leaves a longer one as it is. */
bool fingerprint_ahead(const struct file_reader *reader, struct fingerprint *fingerprint,
                       struct error *error);

/* The hash that a prefix of this length has in the reader's file, whose head must reach that far. */
uint64_t fingerprint_hash_prefix(const struct file_reader *reader, uint64_t length);
bool fingerprint_starts(const struct fingerprint *fingerprint, enum prefix prefix,
                        const struct file_reader *reader);
/* Moves the reader: to `length` if the file matches, and short of it if it starts alike but is shorter. */
bool fingerprint_match(const struct fingerprint *fingerprint, struct file_reader *reader, bool *matches,
                       struct error *error);
