/* The short cut past number_parse for the numbers that most records hold: 1200, -7, 19.99. */
#pragma once

#include "base/value.h"
#include "format/marks.h"

enum {
    NUMERAL_RUN_DIGITS = 16, /* Two words' worth. */
    NUMERAL_DIGITS = 18,     /* So many always fit an int64_t. */
};

/* From 1 to 8 digits. Each step joins neighbouring groups: into pairs, fours, then one. */
static inline uint64_t numeral_word(const char *digits, size_t count)
{
    uint64_t word = word_at(digits) << (64 - 8 * count);
    word = (word & UINT64_C(0x0f0f0f0f0f0f0f0f)) * (10 << 8 | 1) >> 8;
    word = (word & UINT64_C(0x00ff00ff00ff00ff)) * (100 << 16 | 1) >> 16;
    return (word & UINT64_C(0x0000ffff0000ffff)) * (UINT64_C(10000) << 32 | 1) >> 32;
}

/* From 1 to NUMERAL_RUN_DIGITS digits. */
static inline uint64_t numeral_run(const char *digits, size_t count)
{
    if (count <= 8)
        return numeral_word(digits, count);
    return numeral_word(digits, count - 8) * 100000000 + numeral_word(digits + count - 8, 8);
}

static inline bool numeral_is_run(size_t start, size_t end)
{
    return end - start - 1 < NUMERAL_RUN_DIGITS;
}

/* Reads the bytes from `start` to `end`, which are not empty, as number_parse would. False if they are
 * anything but a short run of digits, with perhaps a minus and a fraction. */
static inline bool numeral_read(const struct marks *marks, size_t start, size_t end, char decimal_mark,
                                struct value *value)
{
    const char *bytes = marks->bytes;
    bool negative = bytes[start] == '-';
    start += negative;
    size_t point = marks_next(marks, MARK_NON_DIGIT, start, end), places = 0;
    if (!numeral_is_run(start, point))
        return false;
    uint64_t magnitude = numeral_run(bytes + start, point - start);
    if (point < end) {
        places = end - point - 1;
        if (bytes[point] != decimal_mark || !numeral_is_run(point + 1, end) ||
            end - start - 1 > NUMERAL_DIGITS || marks_next(marks, MARK_NON_DIGIT, point + 1, end) < end)
            return false;
        magnitude = magnitude * (uint64_t)powers_of_ten[places] + numeral_run(bytes + point + 1, places);
    }
    int64_t coefficient = negative ? -(int64_t)magnitude : (int64_t)magnitude;
    *value = value_of_number((struct number){coefficient, magnitude ? -(int32_t)places : 0});
    return true;
}
