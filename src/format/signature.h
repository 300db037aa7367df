/* Knows by its first bytes a file that is not lines of UTF-8 at all. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* `head` starts a file, and is at least its first record. An ERROR_USAGE says what it is, and the fix. */
bool signature_check(struct slice head, struct error *error);
