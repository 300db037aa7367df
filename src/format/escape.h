/* One value of a line, written so that whoever reads the line takes it as that value and nothing more. */
#pragma once

#include "base/settings.h"

/* CSV: text that a spreadsheet would run as a formula gets an apostrophe before it, and null is an
 * empty cell. Template: control characters are escaped, and null is "null". */
void cell_print_any(struct buffer *out, enum line_format format, const struct value *value);

static inline void cell_print(struct buffer *out, enum line_format format, const struct value *value)
{
    if (LIKELY(value->type == VALUE_NUMBER))
        number_print(out, value_number(value));
    else
        cell_print_any(out, format, value);
}

/* The characters of base64, with padding. */
void cell_encode_base64(struct buffer *out, struct slice bytes);
