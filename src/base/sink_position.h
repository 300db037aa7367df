/* How much has been written to a sink. Zeroed, nothing has. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

struct sink_position {
    uint64_t lines;
    uint64_t file;          /* Which rolled file; 0 if the sink does not roll. */
    uint64_t bytes;         /* In that file. */
    uint64_t checksum;      /* Of those bytes. */
    uint64_t tail_checksum; /* Of the last few of them, which is quick to check. */
    /* If replay may have yet to pass lines that were written before: a time that none of those is older than.
     * Otherwise 0. */
    int64_t ahead_since_ns;
    /* A directory has only lines, bytes and this: the position in each of its partitions. It belongs to the
     * sink or the progress that the position came from. */
    struct buffer parts;
};
