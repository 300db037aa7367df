/* What accumulators hold outside themselves: blocks of bytes, every one counted.
 * A NULL block is an empty one. */
#pragma once

#include <stdalign.h>

#include "base/buffer.h"

struct heap {
    size_t size_bytes; /* As the allocator sees it, overhead included. */
};

struct block {
    size_t length;
    size_t capacity;
    alignas(8) char bytes[];
};

static inline size_t block_length(const struct block *block)
{
    return block ? block->length : 0;
}

/* Sets the length and returns the bytes, which may have moved. New ones are not initialised. */
NEVER_NULL void *block_resize(struct heap *heap, struct block **block, size_t length);
/* Opens a gap at `offset`, and returns it. */
NEVER_NULL void *block_insert(struct heap *heap, struct block **block, size_t offset, size_t length);
void block_append(struct heap *heap, struct block **block, const void *bytes, size_t length);
void block_free(struct heap *heap, struct block **block);

/* A block may serve as a list of byte strings, each after its length. */
void block_append_item(struct heap *heap, struct block **block, struct slice item);
/* The item at `offset`, which moves on to the next. */
struct slice block_take_item(const struct block *block, size_t *offset);
