/* A journal entry's payload, which is one msgpack array:
 *
 *     decision  [1, kind, step, partition, value, text]
 *     read      [0, source, index, note, chunk or nil]
 *     chunk     [kind, start, end, name, arrival_ms, [offset, end, offset, end, ...], bytes]
 *     position  [part, offset, closed] */
#pragma once

#include "recovery/journal.h"

void entry_pack_read(struct buffer *out, uint64_t source, uint64_t index, const struct chunk *chunk,
                     struct slice note);
void entry_pack_decision(struct buffer *out, const struct decision *decision);

/* Fills in all but the entry's positions, and the chunk too if there is one and `chunk` is not NULL.
 * False if the payload is malformed. */
bool entry_unpack(struct slice payload, struct journal_entry *entry, struct chunk *chunk);
