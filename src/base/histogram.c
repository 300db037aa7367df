#include "base/histogram.h"

#include "base/memory.h"

int64_t histogram_bucket_limit(size_t bucket)
{
    size_t octave = bucket >> HISTOGRAM_STEP_BITS, shift = octave ? octave - 1 : 0;
    return (int64_t)((bucket - (shift << HISTOGRAM_STEP_BITS) + 1) << shift) - 1;
}

uint64_t histogram_total(const struct histogram *histogram)
{
    return histogram_count_above(histogram, -1);
}

uint64_t histogram_count_above(const struct histogram *histogram, int64_t value)
{
    uint64_t count = 0;
    for (size_t bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
        if (histogram_bucket_limit(bucket) > value)
            count += histogram->counts[bucket];
    return count;
}

/* Up to a whole number of the largest unit that adds no more than a tenth. */
static int64_t round_up_ms(int64_t span_ms)
{
    static const int64_t units_ms[] = {86400000, 3600000, 600000, 60000, 10000, 1000, 100, 10};
    for (size_t i = 0; i < COUNT_OF(units_ms); i++) {
        int64_t rounded_ms = (span_ms + units_ms[i] - 1) / units_ms[i] * units_ms[i];
        if (rounded_ms - span_ms <= span_ms / 10)
            return rounded_ms;
    }
    return span_ms;
}

int64_t histogram_covering_ms(const struct histogram *histogram, double share)
{
    double wanted = share * (double)histogram_total(histogram);
    size_t bucket = 0;
    for (uint64_t covered = histogram->counts[0]; (double)covered < wanted && bucket + 1 < HISTOGRAM_BUCKETS;)
        covered += histogram->counts[++bucket];
    return round_up_ms(histogram_bucket_limit(bucket));
}
