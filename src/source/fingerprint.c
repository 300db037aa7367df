#include "source/fingerprint.h"

#include <xxhash.h>

#include "base/file.h"

static uint64_t hash_of(struct slice bytes)
{
    return XXH3_64bits(bytes.data, bytes.length);
}

static size_t end_of_line(struct slice head, size_t start)
{
    const char *newline = start < head.length ? memchr(head.data + start, '\n', head.length - start) : NULL;
    return newline ? (size_t)(newline - head.data) + 1 : head.length;
}

static struct fingerprint make(struct slice head, struct slice tail, uint64_t length)
{
    struct fingerprint made = {.length = length, .tail_hash = hash_of(tail)};
    size_t line_bytes = end_of_line(head, 0);
    const size_t lengths[PREFIX_COUNT] = {line_bytes, end_of_line(head, line_bytes), head.length};
    for (enum prefix prefix = 0; prefix < PREFIX_COUNT; prefix++) {
        made.prefixes[prefix].length = lengths[prefix];
        made.prefixes[prefix].hash = hash_of((struct slice){head.data, lengths[prefix]});
    }
    return made;
}

struct fingerprint fingerprint_so_far(const struct reader *reader)
{
    struct slice head = buffer_slice(&reader->head);
    if (reader->offset <= head.length)
        return make(head, head, head.length);
    return make(head, buffer_slice(&reader->recent), reader->offset);
}

bool fingerprint_ahead(const struct reader *reader, struct fingerprint *fingerprint, struct error *error)
{
    uint64_t length = reader_stamp(reader).size_bytes;
    if (length <= fingerprint->length)
        return true;
    size_t sample_bytes = length < SAMPLE_BYTES ? length : SAMPLE_BYTES;
    struct buffer head = {0}, tail = {0};
    /* The head comes second, to show that the tail was not that of a file that has replaced ours. */
    bool ok =
        file_read_at(reader->descriptor, reader->path, length - sample_bytes, sample_bytes, &tail, error) &&
        file_read_at(reader->descriptor, reader->path, 0, sample_bytes, &head, error);
    if (ok && tail.length == sample_bytes && head.length == sample_bytes &&
        fingerprint_starts(fingerprint, PREFIX_HEAD, &(struct reader){.head = head}))
        *fingerprint = make(buffer_slice(&head), buffer_slice(&tail), length);
    buffer_free(&head);
    buffer_free(&tail);
    return ok;
}

bool fingerprint_starts(const struct fingerprint *fingerprint, enum prefix prefix,
                        const struct reader *reader)
{
    size_t length = fingerprint->prefixes[prefix].length;
    return length <= reader->head.length &&
           hash_of((struct slice){reader->head.data, length}) == fingerprint->prefixes[prefix].hash;
}

bool fingerprint_match(const struct fingerprint *fingerprint, struct reader *reader, bool *matches,
                       struct error *error)
{
    *matches = false;
    if (!fingerprint_starts(fingerprint, PREFIX_TWO_LINES, reader))
        return true;
    if (!reader_seek(reader, fingerprint->length, error))
        return false;
    *matches = reader->offset == fingerprint->length &&
               fingerprint_starts(fingerprint, PREFIX_HEAD, reader) &&
               hash_of(buffer_slice(&reader->recent)) == fingerprint->tail_hash;
    return true;
}
