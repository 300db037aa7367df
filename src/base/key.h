/* A key is its parts' encodings, one after another. A job with no key has the empty one.
 *
 * K1. Keys compare with memcmp as their parts do with value_compare, so equal keys have equal bytes.
 * K2. No part's encoding is a prefix of another's: ("ab","c") and ("a","bc") stay apart. */
#pragma once

#include "base/arena.h"
#include "base/value.h"

void key_append(struct buffer *key, const struct value *part);

/* Takes the first part off `key`. Its text points into the key or into `arena`. False if malformed. */
bool key_take(struct slice *key, struct value *part, struct arena *arena);

/* For hash tables in memory; never stored. */
uint64_t key_hash(struct slice key);
