/* The decimal digits of unsigned integers: counting, rounding and writing them. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

typedef __int128 int128 __attribute__((aligned(8)));
typedef unsigned __int128 uint128 __attribute__((aligned(8)));

enum {
    DIGITS_MOST = 39 /* In a uint128. */
};

extern const uint128 powers_of_ten[DIGITS_MOST];

/* 1 for 0. */
static inline int digits_count(uint128 magnitude)
{
    uint64_t high = (uint64_t)(magnitude >> 64);
    int bits = high ? 128 - __builtin_clzll(high) : 64 - __builtin_clzll((uint64_t)magnitude | 1);
    int guess = bits * 1233 >> 12; /* 1233 / 4096 is just under log10(2). */
    return guess + ((magnitude | 1) >= powers_of_ten[guess]);
}

/* Writes exactly `count` digits, with leading zeros if need be. The magnitude has no more than that. */
void digits_write(char *out, uint128 magnitude, int count);

/* What lies beyond the last digit kept, measured in units of that digit. */
enum rest {
    REST_ZERO,
    REST_BELOW_HALF,
    REST_HALF,
    REST_ABOVE_HALF,
};

/* The rest that `part / whole` makes; `more` if anything follows `part`, in which case `whole` is even. */
static inline enum rest rest_of(uint128 part, uint128 whole, bool more)
{
    if (part == whole - part)
        return more ? REST_ABOVE_HALF : REST_HALF;
    return part > whole - part ? REST_ABOVE_HALF : part || more ? REST_BELOW_HALF : REST_ZERO;
}

/* Rounds to at most `keep` digits, half to even, adding to `exponent` one for each digit dropped. */
uint128 digits_round(uint128 magnitude, enum rest rest, int keep, int *exponent);

/* Prints digits × 10^exponent as a JSON number. `digits` does not start with a zero. */
void digits_print(struct buffer *out, bool negative, struct slice digits, int exponent);
