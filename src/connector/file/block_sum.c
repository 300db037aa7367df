#include "connector/file/block_sum.h"

/* With this header, the same function uses the widest vectors that the processor has. */
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>
#else
#include <xxhash.h>
#endif

static void add_block(struct block_sum *sum, const char *block)
{
    sum->hash = sum->hash * BLOCK_SUM_FACTOR + XXH3_64bits(block, SUMMED_BLOCK_BYTES);
    sum->length += SUMMED_BLOCK_BYTES;
}

void block_sum_add(struct block_sum *sum, struct slice before, uint64_t offset, struct slice fresh)
{
    uint64_t end = offset + fresh.length;
    if (sum->length < offset) {
        uint64_t begun_bytes = offset - sum->length;
        if (begun_bytes > before.length || begun_bytes > SUMMED_BLOCK_BYTES ||
            sum->length + SUMMED_BLOCK_BYTES > end)
            return;
        char block[SUMMED_BLOCK_BYTES];
        memcpy(block, before.data + before.length - begun_bytes, begun_bytes);
        memcpy(block + begun_bytes, fresh.data, sizeof block - begun_bytes);
        add_block(sum, block);
    }
    while (sum->length + SUMMED_BLOCK_BYTES <= end)
        add_block(sum, fresh.data + (sum->length - offset));
}
