/* A hash of all the whole blocks that have been read of a file. It shows an edit that a fingerprint's samples
 * miss. A part of a block at the end is left to those, so the sum can be taken up again from any offset.
 *
 * It starts at 0, and each block makes it its last value times BLOCK_SUM_FACTOR, plus the block's XXH3. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

#define BLOCK_SUM_FACTOR UINT64_C(0x9e3779b97f4a7c15)

enum {
    SUMMED_BLOCK_BYTES = 4096
};

struct block_sum {
    uint64_t length, hash;
};

/* `fresh` lies at `offset`, and `before` ends there. The sum goes on if it had got to somewhere in them. */
void block_sum_add(struct block_sum *sum, struct slice before, uint64_t offset, struct slice fresh);
