#include "unit.h"

#include "aggregate/aggregate.h"

enum {
    GROUPS = 5
};

/* One call of one function, with room for some accumulators. */
struct bench {
    struct aggregator *aggregator;
    struct accumulator *whole, *groups[GROUPS];
    uint64_t arrival;
    struct buffer text;
};

static struct bench bench_open(size_t function)
{
    struct aggregate_call call = {.function = function, .has_argument = true, .fraction = {9, -1}};
    struct bench bench = {.aggregator = aggregator_create(&call, 1)};
    bench.whole = memory_zeroed(1, aggregator_size(bench.aggregator));
    for (size_t i = 0; i < GROUPS; i++)
        bench.groups[i] = memory_zeroed(1, aggregator_size(bench.aggregator));
    return bench;
}

static struct bench bench_named(const char *name)
{
    size_t function = 0;
    while (strcmp(aggregate_signature_at(function)->name, name) != 0)
        function++;
    return bench_open(function);
}

static void bench_close(struct bench *bench)
{
    for (size_t i = 0; i < GROUPS; i++) {
        accumulator_clear(bench->aggregator, bench->groups[i]);
        free(bench->groups[i]);
    }
    accumulator_clear(bench->aggregator, bench->whole);
    assert_int_equal(aggregator_heap_bytes(bench->aggregator), 0);
    free(bench->whole);
    aggregator_free(bench->aggregator);
    buffer_free(&bench->text);
}

/* To the whole, and to one group. */
static void add(struct bench *bench, size_t group, int64_t time_ms, struct number number)
{
    struct value value = value_of_number(number);
    struct event event = {.time_ms = time_ms, .arguments = &value};
    accumulator_add(bench->aggregator, bench->whole, &event, bench->arrival);
    accumulator_add(bench->aggregator, bench->groups[group], &event, bench->arrival++);
}

/* As JSON, until the next call. */
static const char *result_of(struct bench *bench, const struct accumulator *accumulator)
{
    struct arena arena = {0};
    struct value result;
    accumulator_results(bench->aggregator, accumulator, &result, &arena);
    bench->text.length = 0;
    value_print_json(&bench->text, &result);
    arena_free(&arena);
    return buffer_string(&bench->text);
}

static void merge_by_way_of_bytes(struct bench *bench, struct accumulator *into,
                                  const struct accumulator *from)
{
    bench->text.length = 0;
    accumulator_pack(bench->aggregator, from, &bench->text);
    struct unpacker in = unpacker_of(buffer_slice(&bench->text));
    accumulator_merge_packed(bench->aggregator, into, &in);
    assert_true(unpacker_done(&in));
}

static void check_groupings(size_t function, uint64_t seed, uint64_t count, uint64_t exponents)
{
    struct bench bench = bench_open(function);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t bits = random_next(&seed);
        struct number number = {(int64_t)random_next(&seed) >> bits % 64,
                                (int32_t)((bits >> 8) % exponents) - (int32_t)(exponents / 2)};
        add(&bench, (bits >> 24) % GROUPS, (int64_t)(bits >> 60), number);
    }
    for (size_t i = GROUPS - 1; i > 0; i--) {
        struct accumulator *into = bench.groups[random_next(&seed) % i];
        if (random_next(&seed) % 2)
            accumulator_merge(bench.aggregator, into, bench.groups[i]);
        else
            merge_by_way_of_bytes(&bench, into, bench.groups[i]);
    }
    char *expected = string_copy(result_of(&bench, bench.whole));
    assert_string_equal(result_of(&bench, bench.groups[0]), expected);
    free(expected);
    bench_close(&bench);
}

static void every_function_gives_the_same_digits_in_any_grouping(void **state)
{
    (void)state;
    static const uint64_t exponents[] = {1, 6, 700};
    for (size_t function = 0; aggregate_signature_at(function); function++) {
        for (uint64_t seed = 0; seed < 90; seed++)
            check_groupings(function, seed, seed, exponents[seed % 3]);
        check_groupings(function, 0, 9000, 6);
    }
}

static void a_sum_forgets_a_huge_term_exactly(void **state)
{
    (void)state;
    struct bench bench = bench_named("sum");
    add(&bench, 0, 0, (struct number){1, 300});
    add(&bench, 1, 0, (struct number){1, -1});
    add(&bench, 1, 0, (struct number){2, -1});
    accumulator_subtract(bench.aggregator, bench.whole, bench.groups[0]);
    assert_string_equal(result_of(&bench, bench.whole), "0.3");
    bench_close(&bench);
}

static void a_deviation_is_not_lost_beside_a_large_mean(void **state)
{
    (void)state;
    struct bench bench = bench_named("stddev");
    add(&bench, 0, 0, number_of(INT64_MAX - 4));
    assert_string_equal(result_of(&bench, bench.whole), "null");
    add(&bench, 0, 0, number_of(INT64_MAX - 2));
    add(&bench, 0, 0, number_of(INT64_MAX));
    assert_string_equal(result_of(&bench, bench.whole), "2");
    bench_close(&bench);
}

static void approximations_keep_to_their_stated_errors(void **state)
{
    (void)state;
    struct bench percentile = bench_named("percentile"), distinct = bench_named("approx_count_distinct");
    for (int64_t count = 1, next = 10; count <= 700000; count++) {
        add(&percentile, 0, 0, number_of(count));
        add(&distinct, 0, 0, number_of(count));
        if (count < next)
            continue;
        next = count / 10 * 30;
        /* 0.5%, and three standard errors. */
        assert_in_range(strtol(result_of(&percentile, percentile.whole), NULL, 10),
                        count * 9 / 10 - count * 9 / 2000, count * 9 / 10 + count * 9 / 2000);
        assert_in_range(strtol(result_of(&distinct, distinct.whole), NULL, 10), count - count / 41,
                        count + count / 41);
    }
    bench_close(&percentile);
    bench_close(&distinct);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_function_gives_the_same_digits_in_any_grouping),
        cmocka_unit_test(a_sum_forgets_a_huge_term_exactly),
        cmocka_unit_test(a_deviation_is_not_lost_beside_a_large_mean),
        cmocka_unit_test(approximations_keep_to_their_stated_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
