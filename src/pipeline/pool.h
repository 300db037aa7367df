/* The threads that decode. Whoever waits for a batch decodes too, so N threads means N - 1 workers.
 * Pipelines on one loop may share a pool. */
#pragma once

#include <stdatomic.h>

#include "format/decoder.h"

struct decoding {
    const struct decoder *decoder;
    struct batch batch;
    struct decoding *next_queued;
    atomic_bool done;
};

struct pool;

struct pool *pool_create(size_t thread_count);
/* Everything submitted must have been awaited. */
void pool_free(struct pool *pool);

size_t pool_thread_count(const struct pool *pool);

/* Between these two calls the batch belongs to the pool. */
void pool_submit(struct pool *pool, struct decoding *decoding);
void pool_await(struct pool *pool, struct decoding *decoding);
