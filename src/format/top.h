/* Holds the highest-ranking lines of a firing, and no others. Of equal ranks the first offered wins. */
#pragma once

#include "base/lines.h"
#include "base/value.h"

/* Zeroed and given a limit, it is ready. */
struct top {
    size_t limit;
    struct contender *heap; /* The lowest is at the root. Those past `count` keep their memory. */
    size_t count, made, capacity;
    uint64_t offer_count;
    struct buffer rank; /* Of the latest offer. */
};

/* Where to print the line if it ranks among the highest so far, and otherwise NULL. Null ranks lowest. */
struct lines *top_offer(struct top *top, struct value rank);

/* Appends the lines held, in the order in which they were offered, and forgets them. */
void top_release(struct top *top, struct lines *out);

void top_free(struct top *top);
