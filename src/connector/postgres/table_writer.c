#include "connector/postgres/table_writer.h"

#include <endian.h>

#include "base/multimap.h"
#include "data/zone.h"

enum {
    TEXT_OID = 25
};

/* In PostgreSQL's binary format, an array has these words, and then each element's length and bytes. */
enum array_word {
    ARRAY_DIMENSIONS,
    ARRAY_HAS_NULLS,
    ARRAY_ELEMENT_TYPE,
    ARRAY_LENGTH,
    ARRAY_LOWER_BOUND,
    ARRAY_WORD_COUNT,
};

/* Rows, turned on their side. */
struct column_arrays {
    struct buffer *arrays;
    size_t count;
    uint32_t row_count;
};

static void put_word(char *at, uint32_t word)
{
    word = htobe32(word);
    memcpy(at, &word, sizeof word);
}

static struct column_arrays arrays_create(size_t count)
{
    struct buffer *arrays = memory_zeroed(count + 1, sizeof *arrays);
    for (size_t i = 0; i < count; i++)
        buffer_append(&arrays[i], (uint32_t[ARRAY_WORD_COUNT]){0}, ARRAY_WORD_COUNT * sizeof(uint32_t));
    return (struct column_arrays){arrays, count, 0};
}

static void arrays_free(struct column_arrays *arrays)
{
    for (size_t i = 0; i < arrays->count; i++)
        buffer_free(&arrays->arrays[i]);
    free(arrays->arrays);
}

/* Undoes the escapes of format/copy_cell.c. */
static void add_element(struct buffer *array, struct slice cell)
{
    bool is_null = slice_equal(cell, slice_of("\\N"));
    char *word = buffer_reserve(array, sizeof(uint32_t) + cell.length), *start = word + sizeof(uint32_t);
    char *out = start;
    for (size_t at = 0; !is_null && at < cell.length; at++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): only an empty key has no data. */
        char byte = cell.data[at];
        if (UNLIKELY(byte == '\\')) {
            byte = cell.data[++at];
            at += byte == '0' ? 2 : 0;
            byte = byte == 'n' ? '\n' : byte == 'r' ? '\r' : byte == 't' ? '\t' : byte == '0' ? '\0' : byte;
        }
        *out++ = byte;
    }
    put_word(word, is_null ? UINT32_MAX : (uint32_t)(out - start));
    array->length += (size_t)(out - word);
}

static void arrays_add_row(struct column_arrays *arrays, struct slice cells)
{
    for (size_t i = 0, at = 0, end; i < arrays->count; i++, at = end + 1) {
        end = slice_find(cells, at, '\t');
        add_element(&arrays->arrays[i], (struct slice){cells.data + at, end - at});
    }
    arrays->row_count++;
}

static bool execute(struct table_writer *writer, const char *sql, const struct column_arrays *arrays,
                    struct error *error)
{
    const uint32_t words[ARRAY_WORD_COUNT] = {1, 1, TEXT_OID, arrays->row_count, 1};
    struct slice *values = memory_zeroed(arrays->count, sizeof *values);
    for (size_t i = 0; i < arrays->count; i++) {
        for (size_t word = 0; word < ARRAY_WORD_COUNT; word++)
            put_word(arrays->arrays[i].data + word * sizeof *words, words[word]);
        values[i] = buffer_slice(&arrays->arrays[i]);
    }
    bool ok = postgres_execute(writer->session, sql,
                               (struct postgres_parameters){values, arrays->count, true}, error);
    free(values);
    return ok;
}

struct row_change table_writer_change(const struct table_writer *writer, const struct lines *lines,
                                      size_t index)
{
    struct slice line = lines_text(lines, index);
    if (writer->session->settings->key.count == 0)
        return (struct row_change){OPERATION_INSERT, {line.data, line.length - 1}};
    return line.data[0] == '-' ? (struct row_change){OPERATION_DELETE, lines_key(lines, index)}
                               : (struct row_change){OPERATION_UPSERT, {line.data + 1, line.length - 2}};
}

/* Marks each line that is followed by one with the same key. */
static void find_superseded(struct line_range range, bool *superseded)
{
    struct multimap seen = {0};
    for (size_t i = range.end; i-- > range.first;) {
        struct slice key = lines_key(range.lines, i);
        uint64_t hash = multimap_key(key, 0);
        bool found = false;
        for (size_t cursor = 0, later; !found && multimap_next(&seen, hash, &cursor, &later);)
            found = slice_equal(key, lines_key(range.lines, later));
        if (!found)
            multimap_add(&seen, hash, i);
        superseded[i - range.first] = found;
    }
    multimap_free(&seen);
}

static bool apply_as_arrays(struct table_writer *writer, struct line_range range, struct error *error)
{
    const struct postgres_settings *settings = writer->session->settings;
    struct column_arrays rows = arrays_create(settings->column_count),
                         keys = arrays_create(settings->key.count);
    bool *superseded = memory_zeroed(range.end - range.first, sizeof *superseded);
    if (settings->key.count > 0)
        find_superseded(range, superseded);
    for (size_t i = range.first; i < range.end; i++) {
        struct row_change change = table_writer_change(writer, range.lines, i);
        /* Even if the row comes back, a delete resets the columns that the job does not write. */
        if (change.operation == OPERATION_DELETE)
            arrays_add_row(&keys, change.cells);
        else if (!superseded[i - range.first])
            arrays_add_row(&rows, change.cells);
    }
    bool ok = (keys.row_count == 0 || execute(writer, buffer_string(&writer->delete), &keys, error)) &&
              (rows.row_count == 0 || execute(writer, buffer_string(&writer->insert), &rows, error));
    free(superseded);
    arrays_free(&rows);
    arrays_free(&keys);
    return ok;
}

bool table_writer_apply(struct table_writer *writer, struct line_range range, struct error *error)
{
    if (writer->copy.length == 0)
        return apply_as_arrays(writer, range, error);
    struct slice first = lines_text(range.lines, range.first), last = lines_text(range.lines, range.end - 1);
    struct slice rows = {first.data, (size_t)(last.data - first.data) + last.length};
    return postgres_copy_in(writer->session, buffer_string(&writer->copy), rows, error);
}

static void append_unnest(struct buffer *sql, size_t count)
{
    for (size_t i = 1; i <= count; i++)
        buffer_printf(sql, "%s$%zu::text[]", i > 1 ? ", " : "unnest(", i);
    for (size_t i = 1; i <= count; i++)
        buffer_printf(sql, "%sc%zu", i > 1 ? ", " : ") AS given (", i);
    buffer_append_byte(sql, ')');
}

/* A cast to a type with a length would cut text short, where the assignment refuses it. */
static void write_insert(struct table_writer *writer)
{
    const struct catalog_table *table = &writer->table;
    const struct postgres_settings *settings = writer->session->settings;
    struct buffer *sql = &writer->insert;
    buffer_printf(sql, "INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT ", table->quoted,
                  buffer_string(&writer->columns));
    for (size_t i = 0; i < table->match_count; i++)
        buffer_printf(sql, "%sc%zu::%s", i ? ", " : "", i + 1, table->matches[i].plain_type);
    buffer_append_string(sql, " FROM ");
    append_unnest(sql, table->match_count);
    if (settings->key.count == 0)
        return;
    buffer_printf(sql, " ON CONFLICT (%s) DO ", buffer_string(&writer->key_columns));
    size_t set_count = 0;
    for (size_t i = 0; i < table->match_count; i++)
        if (!strings_contain(settings->key, settings->columns[i].name))
            buffer_printf(sql, "%s%s = excluded.%s", set_count++ ? ", " : "UPDATE SET ",
                          table->matches[i].quoted, table->matches[i].quoted);
    buffer_append_string(sql, set_count ? "" : "NOTHING");
}

/* A number or a time is rounded as it was when it was stored. */
static bool write_delete(struct table_writer *writer, struct error *error)
{
    const struct postgres_settings *settings = writer->session->settings;
    struct buffer *sql = &writer->delete;
    buffer_printf(sql, "DELETE FROM %s AS target USING ", writer->table.quoted);
    append_unnest(sql, settings->key.count);
    for (size_t i = 0; i < settings->key.count; i++) {
        const struct catalog_column *column =
            catalog_find_column(&writer->table, settings->key.items[i], error);
        if (!column)
            return false;
        buffer_printf(&writer->key_columns, "%s%s", i ? ", " : "", column->quoted);
        buffer_printf(sql, " %s target.%s = given.c%zu::%s", i ? "AND" : "WHERE", column->quoted, i + 1,
                      column->family == FAMILY_TEXT ? column->plain_type : column->type);
    }
    return true;
}

/* No null equals another, so each would be a new row. A script's keys are never null. */
static bool check_null_keys(const struct table_writer *writer, struct error *error)
{
    const struct postgres_settings *settings = writer->session->settings;
    for (size_t i = 0; i < settings->column_count; i++)
        if (settings->columns[i].type.kind == DATA_ANY && !writer->table.matches[i].is_not_null &&
            strings_contain(settings->key, settings->columns[i].name))
            return error_usage(error,
                               "column \"%s\" of PostgreSQL table %s is in the key, so it must be NOT NULL",
                               writer->table.matches[i].name, writer->table.quoted);
    return true;
}

/* To plan a statement, the server checks the user's rights, and that a unique index has the key. */
static bool try_out(struct table_writer *writer, struct buffer *statement, size_t column_count,
                    struct error *error)
{
    struct postgres_session *session = writer->session;
    struct column_arrays none = arrays_create(column_count);
    char *sql = string_format("EXPLAIN %s", buffer_string(statement));
    bool ok = execute(writer, sql, &none, error);
    free(sql);
    arrays_free(&none);
    if (ok || session->failure == POSTGRES_AWAY)
        return ok;
    session->failure = POSTGRES_FATAL;
    error->kind = ERROR_USAGE;
    return strstr(error->message, "ON CONFLICT spec") &&
           error_usage(
               error,
               "PostgreSQL table %s has no primary key or unique index on just (%s), the key that the job "
               "writes by; add one, or change the job's key",
               writer->table.quoted, buffer_string(&writer->key_columns));
}

/* In it the server reads a date, or a job file's time with no offset, for a column of timestamptz. */
static bool share_zone(struct postgres_session *session, struct error *error)
{
    char *name = zone_portable_name();
    bool ok = postgres_execute(session, "SELECT set_config('TimeZone', $1, false)",
                               POSTGRES_TEXTS(slice_of(name)), error);
    free(name);
    return ok;
}

bool table_writer_open(struct table_writer *writer, struct postgres_session *session, struct error *error)
{
    const struct postgres_settings *settings = session->settings;
    const struct catalog_table *table = &writer->table;
    writer->session = session;
    if (!share_zone(session, error) || !catalog_describe(session, true, &writer->table, error) ||
        !check_null_keys(writer, error) || !write_delete(writer, error))
        return false;
    for (size_t i = 0; i < table->match_count; i++)
        buffer_printf(&writer->columns, "%s%s", i ? ", " : "", table->matches[i].quoted);
    write_insert(writer);
    if (table->takes_copy && settings->key.count == 0)
        buffer_printf(&writer->copy, "COPY %s (%s) FROM STDIN", table->quoted,
                      buffer_string(&writer->columns));
    return try_out(writer, &writer->insert, settings->column_count, error) &&
           (!settings->deletes || try_out(writer, &writer->delete, settings->key.count, error));
}

void table_writer_close(struct table_writer *writer)
{
    catalog_free(&writer->table);
    buffer_free(&writer->columns);
    buffer_free(&writer->key_columns);
    buffer_free(&writer->copy);
    buffer_free(&writer->insert);
    buffer_free(&writer->delete);
}
