#include "table.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

#include "output.h"

enum {
    HELD_BYTES = 256 * 1024,
    WIDEST_COLUMN = 60, /* A longer cell overflows, so that it does not spread every other row out. */
    GUTTER = 2,
};

struct column {
    struct buffer title;
    enum alignment alignment;
    size_t width;
};

static void fit(struct column *column, struct slice cell)
{
    size_t width = output_width(cell);
    if (width > column->width && width <= WIDEST_COLUMN)
        column->width = width;
}

void table_add_column(struct table *table, struct slice title, enum alignment alignment)
{
    table->columns = memory_resize(table->columns, table->column_count + 1, sizeof *table->columns);
    struct column *column = &table->columns[table->column_count++];
    *column = (struct column){.alignment = alignment};
    text_append_printable(&column->title, title);
    fit(column, buffer_slice(&column->title));
}

void table_add_columns(struct table *table, const char *titles)
{
    for (const char *end; *titles; titles = *end ? end + 1 : end) {
        bool right = *titles == '>';
        end = strchrnul(titles, ',');
        table_add_column(table, (struct slice){titles + right, (size_t)(end - titles) - right},
                         right ? ALIGN_RIGHT : ALIGN_LEFT);
    }
}

void table_add_cell(struct table *table, struct slice text)
{
    assert(table->next_column < table->column_count);
    size_t start = table->held.length;
    text_append_printable(&table->held, text);
    buffer_append_byte(&table->held, '\t');
    fit(&table->columns[table->next_column++],
        (struct slice){table->held.data + start, table->held.length - start - 1});
}

void table_printf(struct table *table, const char *format, ...)
{
    char text[sizeof(struct label) * 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    table_add_cell(table, slice_of(text));
}

/* `*owed` is the blank space due before the next text, so that no line ends in any. */
static void lay_out(struct buffer *out, const struct column *column, struct slice cell, size_t *owed)
{
    size_t width = output_width(cell), spare = column->width > width ? column->width - width : 0;
    size_t before = column->alignment == ALIGN_RIGHT ? spare : 0;
    *owed += before;
    if (cell.length > 0) {
        memset(buffer_reserve(out, *owed), ' ', *owed);
        out->length += *owed;
        *owed = 0;
        buffer_append_slice(out, cell);
    }
    *owed += spare - before + GUTTER;
}

static void lay_out_titles(struct buffer *out, const struct table *table)
{
    size_t owed = 0;
    buffer_append_string(out, output_style(STYLE_BOLD));
    for (size_t i = 0; i < table->column_count; i++)
        lay_out(out, &table->columns[i], buffer_slice(&table->columns[i].title), &owed);
    buffer_printf(out, "%s\n", output_style(STYLE_PLAIN));
}

static void print_held(struct table *table)
{
    if (table->held.length == 0)
        return;
    struct buffer out = {0};
    if (!table->started)
        lay_out_titles(&out, table);
    table->started = true;
    for (const char *next = buffer_string(&table->held); *next; next++) {
        size_t owed = 0;
        for (const struct column *column = table->columns; *next != '\n'; column++) {
            struct slice cell = {next, (size_t)(strchr(next, '\t') - next)};
            lay_out(&out, column, cell, &owed);
            next += cell.length + 1;
        }
        buffer_append_byte(&out, '\n');
    }
    fwrite(out.data, 1, out.length, stdout);
    buffer_free(&out);
    table->held.length = 0;
}

void table_end_row(struct table *table)
{
    buffer_append_byte(&table->held, '\n');
    table->next_column = 0;
    if (table->held.length >= HELD_BYTES)
        print_held(table);
}

void table_finish(struct table *table)
{
    print_held(table);
    for (size_t i = 0; i < table->column_count; i++)
        buffer_free(&table->columns[i].title);
    free(table->columns);
    buffer_free(&table->held);
}
