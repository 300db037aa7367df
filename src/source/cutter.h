/* Cuts a stream of bytes into chunks of whole records. Of a record past the limit it holds only the head.
 * Zeroed, it is at the start of a record. */
#pragma once

#include "base/chunk.h"
#include "base/framing.h"

struct cutter {
    struct buffer held; /* The caller appends to it. */
    bool skipping;      /* `held` starts with the head of a record that is too long. */
    uint64_t skipped_bytes;
};

/* What comes after the bytes held. */
enum sequel {
    SEQUEL_MORE,
    SEQUEL_END,   /* A last line needs no newline. */
    SEQUEL_BREAK, /* A last line with no newline is torn. */
};

/* Fills an empty chunk, if there is one to be had, and moves `position` past it. Buffers change hands,
 * so only the bytes left over are copied. */
bool cutter_cut(struct cutter *cutter, const struct framing *framing, enum sequel sequel,
                struct position *position, struct chunk *chunk);

/* How much has been appended and not yet cut. */
static inline uint64_t cutter_uncut_bytes(const struct cutter *cutter)
{
    return cutter->held.length + cutter->skipped_bytes;
}

/* How much to append next, for a chunk of `chunk_bytes` that does not outgrow its buffer. */
static inline size_t cutter_appetite(const struct cutter *cutter, size_t chunk_bytes)
{
    return cutter->held.length < chunk_bytes / 2 ? chunk_bytes - cutter->held.length : chunk_bytes;
}

/* Gives back the memory that it is not using, unless it is in the middle of a long line. */
void cutter_shrink(struct cutter *cutter);
void cutter_free(struct cutter *cutter);

/* Places a chunk that stands for `length` bytes of input at `position`, and moves that past it. */
static inline void chunk_place(struct chunk *chunk, struct position *position, uint64_t length)
{
    chunk->start = *position;
    position->offset += length;
    chunk->end = *position;
}
