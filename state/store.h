/* The keyed store: ordered bytes in RocksDB, behind one writer thread.
 *
 * S1. Writes and checkpoints take effect in the order queued, so a checkpoint holds exactly what was
 *     queued before it.
 * S2. Reads see every write queued, whether or not it has been applied.
 * S3. The working database is scratch: only checkpoints are durable. After one failure, everything fails. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

struct store;

enum store_mode {
    STORE_CREATE,    /* In a directory that is missing or empty. */
    STORE_EXISTING,  /* A checkpoint's files, linked or copied into the working directory. */
    STORE_READ_ONLY, /* A checkpoint itself, which stays untouched. */
};

/* `memory_bytes` covers queued writes, memtables and the block cache. */
bool store_open(const char *directory, enum store_mode mode, size_t memory_bytes, struct store **store,
                struct error *error);
/* Drops what is still queued. */
void store_close(struct store *store);

/* The stream's progress (watermarks, offsets and counters), kept beside the state that it describes. */
bool store_put_progress(struct store *store, struct slice progress, struct error *error);
bool store_get_progress(struct store *store, struct buffer *progress, struct error *error);

/* Queues a RocksDB checkpoint into `directory`, which must not exist, and returns at once. Any one
 * thread must then wait for it, before the next is queued. Its files are synced; its parent is not. */
void store_begin_checkpoint(struct store *store, const char *directory);
bool store_await_checkpoint(struct store *store, struct error *error);
