#include "format/csv_cell.h"

#include "base/framing.h"

static size_t skip_spaces(struct slice row, size_t at, char delimiter)
{
    while (at < row.length && row.data[at] == ' ' && delimiter != ' ')
        at++;
    return at;
}

struct slice csv_cell_trim(struct slice cell)
{
    while (cell.length > 0 && cell.data[cell.length - 1] == ' ')
        cell.length--;
    size_t first = skip_spaces(cell, 0, '\0');
    return (struct slice){cell.data + first, cell.length - first};
}

static struct slice undouble_quotes(struct slice cell, struct arena *arena)
{
    char *text = arena_allocate(arena, cell.length);
    size_t length = 0;
    for (size_t at = 0; at < cell.length; at += 1 + (cell.data[at] == '"'))
        text[length++] = cell.data[at];
    return (struct slice){text, length};
}

static const char *take_quoted(struct slice row, size_t *at, char delimiter, struct arena *arena,
                               struct slice *cell)
{
    size_t start = *at + 1, quote = framing_closing_quote(row, *at);
    if (quote == row.length)
        return "its quote is never closed";
    *cell = (struct slice){row.data + start, quote - start};
    if (memchr(cell->data, '"', cell->length))
        *cell = undouble_quotes(*cell, arena);
    *at = skip_spaces(row, quote + 1, delimiter);
    if (*at < row.length && row.data[*at] != delimiter)
        return "text follows its closing quote; write a quote within quotes as \"\"";
    return NULL;
}

const char *csv_cell_take(struct slice row, size_t *at, struct csv_dialect dialect, struct arena *arena,
                          struct slice *cell)
{
    size_t start = *at;
    *at = skip_spaces(row, start, dialect.delimiter);
    if (*at < row.length && row.data[*at] == '"')
        return take_quoted(row, at, dialect.delimiter, arena, cell);
    for (; *at < row.length && row.data[*at] != dialect.delimiter; ++*at)
        if (row.data[*at] == '\n')
            return "it has a line break and no quotes; if quotes are misread, set format.delimiter";
    *cell = (struct slice){row.data + start, *at - start};
    if (dialect.padded)
        *cell = csv_cell_trim(*cell);
    return NULL;
}
