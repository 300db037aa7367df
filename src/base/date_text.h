/* Reads dates and times of day written as text. libc's strptime would take February 30th, knows no
 * fractions, cannot say whether it met an offset, and needs a NUL after the text.
 *
 * Each reader returns NULL or a constant reason, as timestamp_read does. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

const char *date_read_iso(struct slice text, int64_t *time_ms);

/* An ERROR_USAGE unless the pattern is one that date_read_pattern can follow. */
bool date_check_pattern(const char *pattern, struct error *error);
const char *date_read_pattern(const char *pattern, struct slice text, int64_t *time_ms);

/* If the fault that reading `text` gave asks for a pattern, ends it with those that would read the text. */
void date_suggest_patterns(const char *fault, struct slice text, struct buffer *out);
