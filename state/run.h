/* A run: records in rising order of key, written once. A RocksDB entry costs about a microsecond, so
 * records go to the store in pages, each under the run's prefix and the last key that it holds.
 *
 *     page   = record...
 *     record = key: bin | tally: uint | value: bin         each one msgpack value */
#pragma once

#include "base/pack.h"
#include "state/layout.h"
#include "state/store.h"

enum {
    RUN_PAGE_BYTES = 8 * 1024
};

struct run_record {
    struct slice key;
    uint64_t tally;
    struct slice value;
};

void run_record_pack(struct buffer *page, const struct run_record *record);
/* The record borrows from the page. False, with `page` failed, if it is malformed. */
bool run_record_unpack(struct unpacker *page, struct run_record *record);

/* A run stays in `records` for as long as it is no larger than `hold_bytes`. */
struct run_writer {
    struct store *store;
    struct prefix prefix;
    size_t hold_bytes;
    struct buffer records;
    uint64_t stored_bytes;
};

void run_append(struct run_writer *writer, const struct run_record *record);
/* Afterwards the run is either all in the store or, if stored_bytes is 0, all in `records`, which
 * the caller frees. */
void run_finish(struct run_writer *writer);

/* Replaces `pages` with at least `wanted_bytes` of a stored run, unless that ends first, from the page
 * that would hold the key `from`. Leaves in `from` the key to go on from, and says if there may be more. */
bool run_read(struct store *store, struct prefix prefix, struct buffer *from, size_t wanted_bytes,
              struct buffer *pages, bool *more, struct error *error);

/* Deletes every entry whose key starts with the prefix. */
void run_delete(struct store *store, struct prefix prefix);
