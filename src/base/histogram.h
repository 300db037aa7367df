/* Counts of durations, in buckets a sixteenth of an octave wide: exact below 32, then within 6.25%.
 * Zeroed, a histogram is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    HISTOGRAM_STEP_BITS = 4,
    HISTOGRAM_VALUE_BITS = 50,
    HISTOGRAM_BUCKETS = (HISTOGRAM_VALUE_BITS - HISTOGRAM_STEP_BITS + 1) << HISTOGRAM_STEP_BITS,
};

struct histogram {
    uint64_t counts[HISTOGRAM_BUCKETS];
};

/* Negative values count as 0. The value is below 2^HISTOGRAM_VALUE_BITS. */
static inline size_t histogram_bucket(int64_t value)
{
    uint64_t bits = (uint64_t)(value < 0 ? 0 : value);
    unsigned shift = 63 - HISTOGRAM_STEP_BITS - (unsigned)__builtin_clzll(bits | 1U << HISTOGRAM_STEP_BITS);
    return ((size_t)shift << HISTOGRAM_STEP_BITS) + (bits >> shift);
}

static inline void histogram_add(struct histogram *histogram, int64_t value)
{
    histogram->counts[histogram_bucket(value)]++;
}

/* The highest value that falls in a bucket. */
int64_t histogram_bucket_limit(size_t bucket);

uint64_t histogram_total(const struct histogram *histogram);

/* How many values may be above `value`: never fewer than are. */
uint64_t histogram_count_above(const struct histogram *histogram, int64_t value);

/* A round duration that at least `share` (0 to 1) of the values do not exceed. */
int64_t histogram_covering_ms(const struct histogram *histogram, double share);
