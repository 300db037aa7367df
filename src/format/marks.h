/* Bitmaps over a chunk's bytes, made in one pass with the widest vectors the processor has. A reader
 * then finds the end of a line, string, cell or run of digits with one load and one bit scan. */
#pragma once

#include <endian.h>
#include <stdint.h>

#include "base/buffer.h"

/* The bytes at which a format's reader must stop and look. */
struct stop_bytes {
    char first, second;
    bool controls; /* Everything below a space as well. */
};

enum mark {
    MARK_NEWLINE,
    MARK_STOP,
    MARK_NON_DIGIT,
    MARK_NON_ASCII,
    MARK_COUNT,
};

enum marking {
    MARKING_FASTEST,
    MARKING_PORTABLE, /* Gives the same bits, on any processor. */
};

/* Zeroed, marks are ready to be made. Making them again reuses their memory. */
struct marks {
    const char *bytes;
    size_t length;
    const unsigned char *maps[MARK_COUNT]; /* Bit n % 8 of byte n / 8 is for bytes[n]. */
    size_t newline_count;
    bool all_ascii;
    struct buffer memory;
};

/* BUFFER_PADDING readable bytes follow `bytes`, which the marks go on borrowing. */
void marks_make(struct marks *marks, struct slice bytes, struct stop_bytes stops, enum marking marking);
void marks_free(struct marks *marks);

/* Eight bytes, the first of them lowest. */
static inline uint64_t word_at(const void *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return le64toh(word);
}

/* Keeps the first `length` bytes of such a word. */
static inline uint64_t word_mask(size_t length)
{
    static const char ones_then_zeros[16] = "\xff\xff\xff\xff\xff\xff\xff\xff";
    return word_at(ones_then_zeros + 8 - (length < 8 ? length : 8));
}

/* Bit n is for the byte at `at` + n. At least 57 of them are known, and the rest are 0. */
static inline uint64_t marks_at(const struct marks *marks, enum mark mark, size_t at)
{
    return word_at(marks->maps[mark] + at / 8) >> at % 8;
}

/* How far it is from `at` to a byte that has the mark, or 56 if that is further. */
static inline size_t marks_distance(const struct marks *marks, enum mark mark, size_t at)
{
    return (unsigned)__builtin_ctzll(marks_at(marks, mark, at) | UINT64_C(1) << 56);
}

/* The first byte from `at` on that has the mark, or `end` if none before it has. `at` is at most `end`. */
static inline size_t marks_next(const struct marks *marks, enum mark mark, size_t at, size_t end)
{
    uint64_t bits;
    while (UNLIKELY(!(bits = marks_at(marks, mark, at)))) {
        at = at / 8 * 8 + 64;
        if (at >= end)
            return end;
    }
    at += (unsigned)__builtin_ctzll(bits);
    return at < end ? at : end;
}

/* A walk over the bytes that have a mark: quicker than marks_next where each of them is wanted. */
struct mark_walk {
    size_t base;
    uint64_t bits; /* Those not yet taken, of the word that starts at `base`. */
};

static inline struct mark_walk marks_walk(const struct marks *marks, enum mark mark, size_t at)
{
    return (struct mark_walk){at / 8 * 8, marks_at(marks, mark, at) << at % 8};
}

/* The next such byte, or `end` if there is none before it. */
ALWAYS_INLINE size_t marks_step(const struct marks *marks, enum mark mark, struct mark_walk *walk, size_t end)
{
    while (!walk->bits) {
        if ((walk->base += 64) >= end)
            return end;
        walk->bits = marks_at(marks, mark, walk->base);
    }
    size_t at = walk->base + (unsigned)__builtin_ctzll(walk->bits);
    walk->bits &= walk->bits - 1;
    return at < end ? at : end;
}

static inline struct slice marks_text(const struct marks *marks, size_t start, size_t end)
{
    return (struct slice){marks->bytes + start, end - start};
}

/* The first byte from `at` on that is not part of a UTF-8 character, or `end`. */
size_t marks_next_invalid(const struct marks *marks, size_t at, size_t end);
