#include "aggregate/heap.h"

#include <malloc.h>
#include <stdint.h>

/* The allocator keeps one word before each allocation. */
static size_t footprint_bytes(const struct block *block)
{
    return block ? sizeof(size_t) + sizeof *block + block->capacity : 0;
}

void *block_resize(struct heap *heap, struct block **block, size_t length)
{
    if (!*block || length > (*block)->capacity) {
        size_t grown = block_length(*block) * 3 / 2;
        heap->size_bytes -= footprint_bytes(*block);
        *block = memory_resize(*block, sizeof **block + (length > grown ? length : grown), 1);
        /* Asking for the slack makes it ours to use. */
        size_t usable = malloc_usable_size(*block);
        *block = memory_resize(*block, usable, 1);
        (*block)->capacity = usable - sizeof **block;
        heap->size_bytes += footprint_bytes(*block);
    }
    (*block)->length = length;
    return (*block)->bytes;
}

void *block_insert(struct heap *heap, struct block **block, size_t offset, size_t length)
{
    size_t before = block_length(*block);
    char *gap = (char *)block_resize(heap, block, before + length) + offset;
    memmove(gap + length, gap, before - offset);
    return gap;
}

void block_append(struct heap *heap, struct block **block, const void *bytes, size_t length)
{
    if (length)
        memcpy(block_insert(heap, block, block_length(*block), length), bytes, length);
}

void block_free(struct heap *heap, struct block **block)
{
    heap->size_bytes -= footprint_bytes(*block);
    free(*block);
    *block = NULL;
}

void block_append_item(struct heap *heap, struct block **block, struct slice item)
{
    uint32_t length = (uint32_t)item.length;
    block_append(heap, block, &length, sizeof length);
    block_append(heap, block, item.data, item.length);
}

struct slice block_take_item(const struct block *block, size_t *offset)
{
    uint32_t length;
    memcpy(&length, block->bytes + *offset, sizeof length);
    *offset += sizeof length + length;
    return (struct slice){block->bytes + *offset - length, length};
}
