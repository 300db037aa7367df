#include "unit.h"

#include <inttypes.h>
#include <stdio.h>

#include "connector/file/read_plan.h"
#include "connector/file/rotated_name.h"
#include "connector/http/receipts.h"
#include "connector/source.h"
#include "framing/cutter.h"
#include "os/file.h"

/* Each record that comes of `input` read in pieces of up to `most_bytes`, with its kind and offset. */
static char *cut_in_pieces(const struct framing *framing, struct slice input, size_t most_bytes,
                           uint64_t *seed)
{
    struct cutter cutter = {0};
    struct chunk chunk = {0};
    struct position position = {0};
    struct buffer report = {0};
    for (size_t fed = 0; fed < input.length;) {
        size_t piece = 1 + random_next(seed) % most_bytes;
        piece = piece < input.length - fed ? piece : input.length - fed;
        buffer_append(&cutter.held, input.data + fed, piece);
        fed += piece;
        enum sequel sequel = fed < input.length ? SEQUEL_MORE : SEQUEL_BREAK;
        for (; cutter_cut(&cutter, framing, sequel, &position, &chunk); chunk_clear(&chunk)) {
            for (size_t at = 0, length; at < chunk.bytes.length; at += length) {
                const char *record = chunk.bytes.data + at;
                length = framing_cut_record(framing, (struct slice){record, chunk.bytes.length - at});
                buffer_printf(&report, "%d %" PRIu64 " %.*s\n", chunk.kind, chunk.start.offset + at,
                              (int)length, record);
            }
        }
        assert_true(cutter.held.length <= framing->max_record_bytes + TOO_LONG_HEAD_BYTES);
    }
    assert_int_equal(position.offset, input.length);
    cutter_free(&cutter);
    chunk_free(&chunk);
    return buffer_string(&report);
}

static void cuts_do_not_depend_on_how_the_bytes_were_read(void **state)
{
    (void)state;
    static const char *const pieces[] = {"a", "bcdefghij", ",", "\"", "\n", "\r\n", "\t", "123456", "\\"};
    for (uint64_t round = 0; round < 4000; round++) {
        uint64_t seed = round;
        struct framing framing = {.quoted = round % 2, .max_record_bytes = 8 + random_next(&seed) % 40};
        if (framing.quoted)
            framing.quoting = (struct quoting){'"', round & 2 ? '\\' : 0, round & 4};
        struct buffer input = {0};
        for (int i = 0; i < 100; i++)
            buffer_append_string(&input, pieces[random_next(&seed) % COUNT_OF(pieces)]);
        for (uint64_t left = round % 10 ? 0 : 3000; left > 0; left--)
            buffer_append_byte(&input, left == round ? '\n' : 'x');
        char *slowly = cut_in_pieces(&framing, buffer_slice(&input), 1, &seed);
        char *quickly = cut_in_pieces(&framing, buffer_slice(&input), 500, &seed);
        if (strcmp(slowly, quickly) != 0)
            fail_msg("seed %" PRIu64 ":\n%s\n%s", round, slowly, quickly);
        free(slowly);
        free(quickly);
        buffer_free(&input);
    }
}

static void rotated_names_are_told_from_others(void **state)
{
    (void)state;
    static const char *const rotated[] = {"app.log.1",        "logs/app.log.12.gz", "app.log.gz",
                                          "app.log-20250418", "app-2025-04-18.log", "app.1.log.gz"};
    static const char *const others[] = {"app.log",    "app.log.bak", "app.log.1.tmp", "app2.log",
                                         "app-eu.log", "app.log.",    "my-app.log.1",  ".log"};
    for (size_t i = 0; i < COUNT_OF(rotated); i++)
        assert_true(path_is_rotation(rotated[i], "/var/log/app.log"));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(path_is_rotation(others[i], "/var/log/app.log"));
}

/* Few buckets, so that chains are long and run into receipts that have been overwritten. */
static uint64_t crowded_key(uint64_t number)
{
    return number * RECEIPT_COUNT + number % 1000;
}

static void exactly_the_latest_receipts_are_kept_and_restored(void **state)
{
    (void)state;
    const uint64_t issued = 2 * RECEIPT_COUNT + 7;
    struct receipts receipts = {0}, restored = {0};
    for (uint64_t number = 0; number < issued; number++)
        receipts_add(&receipts, (struct receipt){crowded_key(number), number});
    struct buffer saved = {0};
    receipts_save(&receipts, RECEIPT_COUNT, &saved);
    assert_true(receipts_load(&restored, buffer_slice(&saved)));
    for (uint64_t number = 0; number <= issued; number++) {
        bool kept = number < issued && number + RECEIPT_COUNT >= issued;
        const struct receipt *found = receipts_find(&restored, crowded_key(number));
        assert_int_equal(receipts_find(&receipts, crowded_key(number)) != NULL, kept);
        assert_int_equal(found ? found->body : UINT64_MAX, kept ? number : UINT64_MAX);
    }
    buffer_free(&saved);
    receipts_free(&receipts);
    receipts_free(&restored);
}

static void a_plan_forgets_only_files_that_are_long_gone(void **state)
{
    (void)state;
    const uint64_t last = 2 * ABSENT_PARTS;
    struct read_plan plan = {0}, restored = {0};
    for (uint64_t part = 1; part <= last; part++)
        read_plan_add(&plan, (struct extent){.part = part, .name = string_copy(""), .continued = part == 1});
    read_plan_forget(&plan, last);
    assert_int_equal(plan.count, last - 1);

    struct buffer saved = {0};
    read_plan_save(&plan, &saved);
    assert_true(read_plan_load(&restored, buffer_slice(&saved)));
    read_plan_at(&restored, (struct position){.part = 3})->present = true;
    read_plan_forget(&restored, last + ABSENT_PARTS);
    assert_int_equal(restored.count, last - 1);
    read_plan_forget(&restored, last + ABSENT_PARTS + 1);
    assert_int_equal(restored.count, 1);
    assert_int_equal(read_plan_last(&restored)->part, 3);
    buffer_free(&saved);
    read_plan_free(&restored);
    read_plan_free(&plan);
}

static void a_plan_that_is_cut_short_is_malformed(void **state)
{
    (void)state;
    struct read_plan plan = {0};
    struct buffer saved = {0};
    read_plan_add(&plan, (struct extent){.part = 1, .name = string_copy("a.jsonl"), .to = 100000});
    read_plan_save(&plan, &saved);
    for (size_t length = 0; length <= saved.length; length++) {
        read_plan_free(&plan);
        assert_int_equal(read_plan_load(&plan, (struct slice){saved.data, length}), length == saved.length);
    }
    assert_int_equal(read_plan_last(&plan)->to, 100000);
    read_plan_free(&plan);
    buffer_free(&saved);
}

static void ignore_wake(void *context)
{
    (void)context;
}

/* Each time that a file of a glob grows after another has been read, the plan gets an extent. */
static void without_checkpoints_a_plan_does_not_grow_with_the_uptime(void **state)
{
    (void)state;
    char directory[] = "/tmp/wmstream-source-test-XXXXXX";
    assert_non_null(mkdtemp(directory));
    char *glob = path_join(directory, "*.log");
    struct source_options options = {
        .settings = &(
            struct source_settings){.type = SOURCE_FILE, .name = glob, .path = glob, .at_end = AT_END_PAUSE},
        .framing = {.max_record_bytes = 100},
        .chunk_bytes = 4096,
        .temporary = true,
        .wake = ignore_wake,
    };
    struct source *source;
    struct error error;
    struct chunk chunk = {0};
    struct buffer note = {0}, saved = {0};
    assert_true(source_create(&options, &source, &error));
    for (int turn = 0; turn < 100; turn++) {
        char *path = path_join(directory, turn % 2 ? "a.log" : "b.log");
        FILE *file = fopen(path, "a");
        fprintf(file, "%d\n", turn);
        fclose(file);
        free(path);
        assert_true(turn > 0 || source_start(source, &(struct position){0}, 1, &error));
        size_t line_count = 0;
        for (enum read_status status = READ_CHUNK; status == READ_CHUNK; chunk_clear(&chunk)) {
            note.length = 0;
            assert_true(source_read(source, 0, &status, &chunk, &note, &error));
            line_count += chunk.bytes.length > 0;
            if (chunk.kind == CHUNK_FILE_END)
                source_keep_layout(source, &chunk, slice_of(""), true);
        }
        assert_int_equal(line_count, 1);
    }
    struct read_plan plan = {0};
    source_save(source, &saved);
    assert_true(read_plan_load(&plan, buffer_slice(&saved)));
    assert_int_equal(plan.count, 3); /* One for each file, and the one that the last follows. */
    read_plan_free(&plan);
    buffer_free(&saved);
    buffer_free(&note);
    chunk_free(&chunk);
    source_close(source);
    assert_true(path_remove(directory, &error));
    free(glob);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cuts_do_not_depend_on_how_the_bytes_were_read),
        cmocka_unit_test(rotated_names_are_told_from_others),
        cmocka_unit_test(exactly_the_latest_receipts_are_kept_and_restored),
        cmocka_unit_test(a_plan_forgets_only_files_that_are_long_gone),
        cmocka_unit_test(a_plan_that_is_cut_short_is_malformed),
        cmocka_unit_test(without_checkpoints_a_plan_does_not_grow_with_the_uptime),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
