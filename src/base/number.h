/* Decimal numbers, as the input spells them: coefficient × 10^exponent.
 *
 * N1. Up to 38 significant digits are kept exactly. Longer ones round, half to even.
 * N2. Equal numbers print alike and compare equal, whatever their spelling (1, 1.0, 1e0). */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

typedef __int128 int128 __attribute__((aligned(8)));

struct number {
    int128 coefficient;
    int32_t exponent;
};

static inline struct number number_of(int64_t integer)
{
    return (struct number){integer, 0};
}

/* Reads a whole text such as "-12", "+1.5e3", ".5" or " 7 ". `decimal_mark` is '.' or ','.
 * False if it is no number, or lies beyond the range that the header's limits give. */
bool number_parse(struct slice text, char decimal_mark, struct number *number);

/* As a JSON number: plain digits without trailing zeros, or an exponent if very large or small. */
void number_print(struct buffer *out, struct number number);

int number_compare(struct number a, struct number b);

/* Exact while the result fits N1, and rounded beyond. False if out of range or divided by zero.
 * A quotient that does not terminate is rounded to 17 significant digits, or to a whole number if
 * that keeps more. A remainder has the dividend's sign. */
bool number_add(struct number a, struct number b, struct number *result);
bool number_subtract(struct number a, struct number b, struct number *result);
bool number_multiply(struct number a, struct number b, struct number *result);
bool number_divide(struct number a, struct number b, struct number *result);
bool number_remainder(struct number a, struct number b, struct number *result);

/* To `places` after the point (which may be negative), halves away from zero. */
struct number number_round(struct number number, int places);

/* floor(number × 10^shift). False if that does not fit. */
bool number_floor(struct number number, int shift, int64_t *integer);

double number_to_double(struct number number);
/* The shortest decimal that reads back as `real`. False for infinities and NaN. */
bool number_from_double(double real, struct number *number);
