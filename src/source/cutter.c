#include "source/cutter.h"

static void hand_over(struct cutter *cutter, size_t length, struct position *position, struct chunk *chunk)
{
    struct buffer full = cutter->held;
    cutter->held = chunk->bytes;
    buffer_assign(&cutter->held, (struct slice){full.data + length, full.length - length});
    chunk->bytes = full;
    chunk->bytes.length = length;
    chunk_place(chunk, position, length);
}

static bool skip_long_record(struct cutter *cutter, enum sequel sequel, struct position *position,
                             struct chunk *chunk)
{
    struct buffer *held = &cutter->held;
    const char *newline = memchr(held->data, '\n', held->length);
    size_t text_bytes = newline ? (size_t)(newline - held->data) : held->length;
    size_t head_bytes = text_bytes < TOO_LONG_HEAD_BYTES ? text_bytes : TOO_LONG_HEAD_BYTES;
    if (!newline && sequel == SEQUEL_MORE) {
        cutter->skipping = true;
        cutter->skipped_bytes += held->length - head_bytes;
        held->length = head_bytes;
        return false;
    }
    size_t line_bytes = text_bytes + (newline != NULL);
    chunk->kind = CHUNK_TOO_LONG;
    buffer_append(&chunk->bytes, held->data, head_bytes);
    chunk_place(chunk, position, cutter->skipped_bytes + line_bytes);
    buffer_discard(held, line_bytes);
    cutter->skipping = false;
    cutter->skipped_bytes = 0;
    return true;
}

bool cutter_cut(struct cutter *cutter, const struct framing *framing, enum sequel sequel,
                struct position *position, struct chunk *chunk)
{
    struct slice held = buffer_slice(&cutter->held);
    if (held.length == 0)
        return false;
    size_t length = cutter->skipping ? 0 : framing_whole_records(framing, held);
    if (length == 0 && (cutter->skipping || held.length > framing->max_record_bytes + 2))
        return skip_long_record(cutter, sequel, position, chunk);
    if (length == 0 && sequel == SEQUEL_MORE)
        return false;
    if (length == 0) {
        /* A quote that never closes costs one line, and the lines after it are whole. */
        const char *newline = memchr(held.data, '\n', held.length);
        length = newline && sequel == SEQUEL_BREAK ? (size_t)(newline - held.data) + 1 : held.length;
        chunk->kind = !newline && sequel == SEQUEL_BREAK ? CHUNK_TORN : CHUNK_RECORDS;
    }
    hand_over(cutter, length, position, chunk);
    return true;
}

void cutter_shrink(struct cutter *cutter)
{
    if (cutter->skipping || cutter->held.length >= cutter->held.capacity / 4)
        return;
    struct buffer snug = {0};
    buffer_append_slice(&snug, buffer_slice(&cutter->held));
    buffer_free(&cutter->held);
    cutter->held = snug;
}

void cutter_free(struct cutter *cutter)
{
    buffer_free(&cutter->held);
    *cutter = (struct cutter){0};
}
