/* The regex format: a record's fields are the named groups of the pattern's first match in it. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "format/columns.h"

enum {
    /* A match may take so many steps. They are counted, not timed, so a replay gives up where the run did. */
    STEPS_FOR_A_RECORD = 200000,
    STEPS_FOR_EACH_BYTE = 16,
    MATCH_MEMORY_KIB = 16 * 1024,
    FIRST_STACK_BYTES = 64 * 1024,
};

struct regex_plan {
    pcre2_code *code;
    struct columns columns; /* One for each name, in the order of the groups. */
    size_t *column_of_group;
    uint32_t group_count; /* The whole match is group 0. */
    struct arena arena;
};

struct regex_reader {
    struct cells row;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    pcre2_jit_stack *stack; /* Made once a record needs more than the thread's own. */
};

/* An entry of PCRE2's table is the group's number, in two bytes, and then its name. */
static const char *group_name(const pcre2_code *code, uint32_t group)
{
    uint32_t count, entry_bytes;
    PCRE2_SPTR entry;
    pcre2_pattern_info(code, PCRE2_INFO_NAMECOUNT, &count);
    pcre2_pattern_info(code, PCRE2_INFO_NAMEENTRYSIZE, &entry_bytes);
    pcre2_pattern_info(code, PCRE2_INFO_NAMETABLE, &entry);
    for (; count > 0; count--, entry += entry_bytes)
        if ((uint32_t)(entry[0] << 8 | entry[1]) == group)
            return (const char *)entry + 2;
    return NULL;
}

/* Groups in different branches may share a name, and so a column. */
static size_t add_column(struct columns *columns, struct slice name)
{
    for (size_t column = 0; column < columns->count; column++)
        if (slice_equal(columns->names[column], name))
            return column;
    columns->names[columns->count] = name;
    return columns->count++;
}

static void name_columns(struct regex_plan *plan)
{
    pcre2_pattern_info(plan->code, PCRE2_INFO_CAPTURECOUNT, &plan->group_count);
    plan->group_count++;
    plan->column_of_group = arena_zeroed(&plan->arena, plan->group_count, sizeof *plan->column_of_group);
    plan->columns.names = arena_zeroed(&plan->arena, plan->group_count, sizeof *plan->columns.names);
    for (uint32_t group = 0; group < plan->group_count; group++) {
        const char *name = group_name(plan->code, group);
        plan->column_of_group[group] = name ? add_column(&plan->columns, slice_of(name)) : COLUMN_NONE;
    }
}

static bool regex_create(struct decoder *decoder, struct error *error)
{
    struct regex_plan *plan = decoder->plan = memory_zeroed(1, sizeof *plan);
    int status;
    PCRE2_SIZE offset;
    plan->code = pcre2_compile((PCRE2_SPTR)decoder->format->pattern, PCRE2_ZERO_TERMINATED,
                               PCRE2_UTF | PCRE2_DUPNAMES | PCRE2_NEVER_BACKSLASH_C, &status, &offset, NULL);
    if (!plan->code) {
        PCRE2_UCHAR message[256];
        pcre2_get_error_message(status, message, sizeof message);
        return error_set(error, ERROR_USAGE, "format.pattern: at column %zu: %s", offset + 1,
                         (const char *)message);
    }
    pcre2_jit_compile(plan->code, PCRE2_JIT_COMPLETE); /* Without it, pcre2_match interprets. */
    name_columns(plan);
    if (plan->columns.count == 0 && decoder->query->field_count > 0)
        return error_set(error, ERROR_USAGE, "format.pattern: no group has a name; write one as (?<%s>...)",
                         decoder->query->fields[0].name);
    columns_bind(&plan->columns, decoder->query, &plan->arena);
    return columns_cover(&plan->columns, decoder->query, "format.pattern", error) &&
           columns_differ(&plan->columns, decoder->query, "format.pattern", error);
}

static void regex_destroy(void *own)
{
    struct regex_plan *plan = own;
    pcre2_code_free(plan->code);
    arena_free(&plan->arena);
    free(plan);
}

static struct stop_bytes regex_open(struct reader *reader, struct slice context)
{
    (void)context;
    const struct regex_plan *plan = reader->decoder->plan;
    struct regex_reader *regex = reader->own = arena_allocate(reader->arena, sizeof *regex);
    *regex = (struct regex_reader){
        .row = cells_open(reader, plan->columns, false),
        .match = memory_checked(pcre2_match_data_create(plan->group_count, NULL)),
        .limits = memory_checked(pcre2_match_context_create(NULL)),
    };
    pcre2_set_heap_limit(regex->limits, MATCH_MEMORY_KIB);
    return (struct stop_bytes){0};
}

static void regex_close(struct reader *reader)
{
    struct regex_reader *regex = reader->own;
    pcre2_match_data_free(regex->match);
    pcre2_match_context_free(regex->limits);
    pcre2_jit_stack_free(regex->stack);
}

static int match(const struct regex_plan *plan, struct regex_reader *regex, struct slice text)
{
    uint64_t steps = STEPS_FOR_A_RECORD + (uint64_t)STEPS_FOR_EACH_BYTE * text.length;
    pcre2_set_match_limit(regex->limits, steps < UINT32_MAX ? (uint32_t)steps : UINT32_MAX);
    int status = pcre2_match(plan->code, (PCRE2_SPTR)text.data, text.length, 0, PCRE2_NO_UTF_CHECK,
                             regex->match, regex->limits);
    if (status != PCRE2_ERROR_JIT_STACKLIMIT || regex->stack)
        return status;
    regex->stack = memory_checked(pcre2_jit_stack_create(FIRST_STACK_BYTES, MATCH_MEMORY_KIB * 1024, NULL));
    pcre2_jit_stack_assign(regex->limits, NULL, regex->stack);
    return match(plan, regex, text);
}

static enum reading regex_read(struct reader *reader, size_t start, size_t end)
{
    const struct regex_plan *plan = reader->decoder->plan;
    struct regex_reader *regex = reader->own;
    int status = match(plan, regex, marks_text(&reader->marks, start, end));
    if (status == PCRE2_ERROR_NOMATCH)
        return reader_fail(reader, "format.pattern does not match");
    if (status < 0)
        return reader_fail(reader, "format.pattern backtracks too much on this record; anchor it with ^, "
                                   "and avoid a repeat within a repeat such as (a+)+");
    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(regex->match);
    memset(regex->row.cells, 0, plan->columns.count * sizeof *regex->row.cells);
    for (size_t group = (size_t)status - 1; group > 0; group--) {
        size_t column = plan->column_of_group[group], from = bounds[2 * group], to = bounds[2 * group + 1];
        if (column != COLUMN_NONE && from < to)
            regex->row.cells[column] = marks_text(&reader->marks, start + from, start + to);
    }
    cells_to_fields(&regex->row, reader);
    return READING_RECORD;
}

static struct members regex_members(struct reader *reader, size_t start, size_t end)
{
    (void)start, (void)end;
    return cells_to_members(&((struct regex_reader *)reader->own)->row, reader);
}

const struct format_kind regex_format = {
    .name = "regex",
    .create = regex_create,
    .destroy = regex_destroy,
    .open = regex_open,
    .close = regex_close,
    .read = regex_read,
    .members = regex_members,
};
