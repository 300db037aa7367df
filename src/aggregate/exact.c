#include "aggregate/exact.h"

enum {
    TERM_DIGITS = 2 * WIDE_LIMB_DIGITS,
    /* Past the last digit of the smallest number, and the first of 2^64 of the largest. */
    TERM_EXPONENT_LIMIT = NUMBER_EXPONENT_LIMIT + 50,
};

#define TERM_BASE ((int64_t)WIDE_LIMB_BASE * WIDE_LIMB_BASE)

static const struct wide *spilled_wide(const struct exact *sum)
{
    return (const struct wide *)sum->wide->bytes;
}

const struct wide *exact_wide(const struct exact *sum, struct wide *room)
{
    if (exact_is_spilled(sum))
        return spilled_wide(sum);
    wide_set(room, exact_number(sum));
    return room;
}

struct number exact_round(const struct exact *sum)
{
    return exact_is_spilled(sum) ? wide_round(spilled_wide(sum)) : exact_number(sum);
}

void exact_release(struct heap *heap, struct exact *sum)
{
    if (exact_is_spilled(sum))
        block_free(heap, &sum->wide);
    *sum = (struct exact){0};
}

static struct exact exact_of(struct number number)
{
    return (struct exact){.coefficient = number.coefficient, .exponent = number.exponent};
}

static void store(struct heap *heap, struct exact *sum, const struct wide *value)
{
    if (wide_fits_number(value)) {
        exact_release(heap, sum);
        *sum = exact_of(number_normalize(wide_round(value)));
        return;
    }
    if (!exact_is_spilled(sum))
        *sum = (struct exact){.wide = NULL, .exponent = EXACT_SPILLED};
    memcpy(block_resize(heap, &sum->wide, wide_size(value)), value, wide_size(value));
}

static void apply(struct heap *heap, struct exact *sum, wide_operation *operation, const struct wide *operand)
{
    struct wide room, result;
    operation(exact_wide(sum, &room), operand, &result);
    store(heap, sum, &result);
}

void exact_add_any(struct heap *heap, struct exact *sum, struct number term)
{
    struct number total;
    if (term.coefficient == 0)
        return;
    if (!exact_is_spilled(sum) && number_add_exactly(exact_number(sum), term, &total)) {
        *sum = exact_of(total);
        return;
    }
    struct wide wide;
    wide_set(&wide, term);
    apply(heap, sum, wide_add, &wide);
}

void exact_add_square(struct heap *heap, struct exact *sum, struct number root)
{
    if (LIKELY(number_magnitude(root) < powers_of_ten[NUMBER_DIGITS / 2])) {
        exact_add(heap, sum, (struct number){root.coefficient * root.coefficient, 2 * root.exponent});
        return;
    }
    struct wide wide, square;
    wide_set(&wide, root);
    wide_multiply(&wide, &wide, &square);
    apply(heap, sum, wide_add, &square);
}

void exact_merge(struct heap *heap, struct exact *sum, const struct exact *other)
{
    if (UNLIKELY(exact_is_spilled(other)))
        apply(heap, sum, wide_add, spilled_wide(other));
    else
        exact_add(heap, sum, exact_number(other));
}

void exact_subtract(struct heap *heap, struct exact *sum, const struct exact *other)
{
    if (UNLIKELY(exact_is_spilled(other)))
        apply(heap, sum, wide_subtract, spilled_wide(other));
    else
        exact_add(heap, sum, number_negate(exact_number(other)));
}

void exact_pack_number(struct number number, struct buffer *out)
{
    if (LIKELY(number_is_plain(number) || number.coefficient == 0)) {
        msgpack_pack_int64(out, (int64_t)number.coefficient);
        return;
    }
    msgpack_pack_array(out, 2 + (size_t)(digits_count(number_magnitude(number)) - 1) / TERM_DIGITS);
    msgpack_pack_int32(out, number.exponent);
    for (int128 rest = number.coefficient; rest; rest /= TERM_BASE)
        msgpack_pack_int64(out, (int64_t)(rest % TERM_BASE));
}

static void pack_wide(const struct wide *wide, struct buffer *out)
{
    msgpack_pack_array(out, 1 + (size_t)(wide->count + 1) / 2);
    msgpack_pack_int32(out, wide->shift * WIDE_LIMB_DIGITS);
    for (int i = 0; i < wide->count; i += 2) {
        int64_t term =
            wide->limbs[i] + (i + 1 < wide->count ? (int64_t)wide->limbs[i + 1] * WIDE_LIMB_BASE : 0);
        msgpack_pack_int64(out, wide->negative ? -term : term);
    }
}

void exact_pack(const struct exact *sum, struct buffer *out)
{
    if (UNLIKELY(exact_is_spilled(sum)))
        pack_wide(spilled_wide(sum), out);
    else
        exact_pack_number(exact_number(sum), out);
}

static void merge_packed_terms(struct heap *heap, struct exact *sum, struct unpacker *in, int limit)
{
    size_t length = unpack_array(in);
    int64_t exponent = unpack_signed(in);
    if (length < 2)
        unpack_fail(in);
    for (size_t i = 1; i < length; i++, exponent += TERM_DIGITS) {
        if (exponent < -limit || exponent > limit) {
            unpack_fail(in);
            return;
        }
        exact_add(heap, sum, (struct number){unpack_signed(in), (int32_t)exponent});
    }
}

void exact_merge_packed(struct heap *heap, struct exact *sum, struct unpacker *in, int power)
{
    if (LIKELY(unpack_peek(in) == PACKED_INTEGER))
        exact_add(heap, sum, number_of(unpack_signed(in)));
    else
        merge_packed_terms(heap, sum, in, power * TERM_EXPONENT_LIMIT);
}

struct number exact_unpack_number(struct unpacker *in)
{
    struct heap heap = {0};
    struct exact sum = {0};
    exact_merge_packed(&heap, &sum, in, 1);
    if (exact_is_spilled(&sum) || !number_in_range(exact_number(&sum))) {
        exact_release(&heap, &sum);
        unpack_fail(in);
    }
    return exact_number(&sum);
}
