#include "base/framing.h"

enum ending {
    ENDING_FOUND,
    ENDING_NOT_YET,   /* The bytes run out with every quote closed. */
    ENDING_IN_QUOTES, /* They run out inside a quoted cell. */
    ENDING_STRAY,     /* Text follows a closing quote, so the opening one was probably not meant. */
};

static struct slice after(struct slice bytes, size_t count)
{
    return (struct slice){bytes.data + count, bytes.length - count};
}

/* As much as one record and its line end may take. */
static struct slice within_limit(const struct framing *framing, struct slice bytes)
{
    size_t limit = framing->max_record_bytes + 2;
    return (struct slice){bytes.data, bytes.length < limit ? bytes.length : limit};
}

/* The length if there is none. */
static size_t find(struct slice bytes, size_t from, char byte)
{
    const char *found = from < bytes.length ? memchr(bytes.data + from, byte, bytes.length - from) : NULL;
    return found ? (size_t)(found - bytes.data) : bytes.length;
}

static size_t first_line(struct slice bytes)
{
    size_t newline = find(bytes, 0, '\n');
    return newline < bytes.length ? newline + 1 : 0;
}

static size_t whole_lines(const struct framing *framing, struct slice bytes)
{
    size_t length = 0;
    while (length < bytes.length) {
        struct slice stretch = within_limit(framing, after(bytes, length));
        const char *newline = memrchr(stretch.data, '\n', stretch.length);
        if (!newline)
            break;
        length = (size_t)(newline + 1 - bytes.data);
    }
    return length;
}

static bool is_delimiter(const struct framing *framing, char byte)
{
    if (framing->delimiter)
        return byte == framing->delimiter;
    return byte == USUAL_DELIMITERS[0] || byte == USUAL_DELIMITERS[1] || byte == USUAL_DELIMITERS[2];
}

static bool starts_cell(const struct framing *framing, struct slice record, size_t at)
{
    while (at > 0 && !is_delimiter(framing, record.data[at - 1])) {
        if (record.data[at - 1] != ' ')
            return slice_equal((struct slice){record.data, at}, slice_of(BYTE_ORDER_MARK));
        at--;
    }
    return true;
}

static bool ends_cell(const struct framing *framing, struct slice record, size_t at)
{
    for (; at < record.length && !is_delimiter(framing, record.data[at]); at++)
        if (record.data[at] != ' ')
            return record.data[at] == '\n' || record.data[at] == '\r';
    return true;
}

size_t framing_closing_quote(struct slice record, size_t opening)
{
    size_t quote = find(record, opening + 1, '"');
    while (quote + 1 < record.length && record.data[quote + 1] == '"')
        quote = find(record, quote + 2, '"');
    return quote;
}

/* The short cut that spares most lines a reading from the start. An even run of quotes leaves a cell as
 * open or closed as it was. An odd one closes it or is plain text, unless it starts a cell. */
static bool plainly_ends_closed(const struct framing *framing, struct slice line)
{
    for (const char *quote; (quote = memrchr(line.data, '"', line.length));) {
        size_t last = (size_t)(quote - line.data);
        for (line.length = last; line.length > 0 && line.data[line.length - 1] == '"';)
            line.length--;
        if ((last - line.length) % 2 == 0)
            return !starts_cell(framing, line, line.length);
    }
    return true;
}

static enum ending find_ending(const struct framing *framing, struct slice bytes, size_t *length)
{
    size_t newline = find(bytes, 0, '\n');
    bool closed = newline < bytes.length && plainly_ends_closed(framing, (struct slice){bytes.data, newline});
    for (size_t at = 0; !closed && at < newline; at++) {
        if (bytes.data[at] != '"' || !starts_cell(framing, bytes, at))
            continue;
        at = framing_closing_quote(bytes, at);
        if (at == bytes.length)
            return ENDING_IN_QUOTES;
        if (!ends_cell(framing, bytes, at + 1))
            return ENDING_STRAY;
        if (at > newline)
            newline = find(bytes, at, '\n');
    }
    *length = newline + 1;
    return newline < bytes.length ? ENDING_FOUND : ENDING_NOT_YET;
}

size_t framing_first_record(const struct framing *framing, struct slice bytes)
{
    struct slice allowed = within_limit(framing, bytes);
    if (!framing->quoted)
        return first_line(allowed);
    size_t length;
    enum ending ending = find_ending(framing, allowed, &length);
    if (ending == ENDING_FOUND)
        return length;
    return ending == ENDING_STRAY || allowed.length < bytes.length ? first_line(allowed) : 0;
}

size_t framing_whole_records(const struct framing *framing, struct slice bytes)
{
    if (!framing->quoted)
        return whole_lines(framing, bytes);
    size_t length = 0;
    while (length < bytes.length) {
        struct slice rest = after(bytes, length);
        size_t unquoted = whole_lines(framing, (struct slice){rest.data, find(rest, 0, '"')});
        size_t record = framing_first_record(framing, after(rest, unquoted));
        length += unquoted + record;
        if (record == 0)
            break;
    }
    return length;
}

size_t framing_cut_record(const struct framing *framing, struct slice bytes)
{
    if (framing->quoted) {
        struct slice allowed = within_limit(framing, bytes);
        size_t length;
        enum ending ending = find_ending(framing, allowed, &length);
        if (ending == ENDING_FOUND)
            return length;
        if (ending == ENDING_NOT_YET && allowed.length == bytes.length)
            return bytes.length;
    }
    size_t line = first_line(bytes);
    return line ? line : bytes.length;
}
