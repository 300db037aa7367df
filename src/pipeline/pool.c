#include "pipeline/pool.h"

#include <pthread.h>

enum {
    /* Decoding less than this is quicker than waking a thread for it. */
    WORTH_A_THREAD_BYTES = 4096
};

struct pool {
    pthread_mutex_t lock;
    pthread_cond_t queued, decoded;
    struct decoding *first, **last;
    bool closing;
    size_t worker_count;
    pthread_t workers[];
};

/* Called and left with the lock held. */
static void decode_first(struct pool *pool)
{
    struct decoding *decoding = pool->first;
    pool->first = decoding->next_queued;
    if (!pool->first)
        pool->last = &pool->first;
    pthread_mutex_unlock(&pool->lock);
    decoder_decode(decoding->decoder, &decoding->batch);
    pthread_mutex_lock(&pool->lock);
    decoding->done = true;
    pthread_cond_signal(&pool->decoded);
}

static void *work(void *context)
{
    struct pool *pool = context;
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing) {
        if (pool->first)
            decode_first(pool);
        else
            pthread_cond_wait(&pool->queued, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

struct pool *pool_create(size_t thread_count)
{
    struct pool *pool = memory_zeroed(1, sizeof *pool + thread_count * sizeof pool->workers[0]);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->queued, NULL);
    pthread_cond_init(&pool->decoded, NULL);
    pool->last = &pool->first;
    /* Fewer workers than were asked for cost only speed. */
    while (pool->worker_count + 1 < thread_count &&
           pthread_create(&pool->workers[pool->worker_count], NULL, work, pool) == 0)
        pool->worker_count++;
    return pool;
}

void pool_free(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->queued);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->worker_count; i++)
        pthread_join(pool->workers[i], NULL);
    pthread_cond_destroy(&pool->decoded);
    pthread_cond_destroy(&pool->queued);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

size_t pool_thread_count(const struct pool *pool)
{
    return pool->worker_count + 1;
}

void pool_submit(struct pool *pool, struct decoding *decoding)
{
    decoding->next_queued = NULL;
    decoding->done = pool->worker_count == 0 || decoding->batch.chunk.bytes.length < WORTH_A_THREAD_BYTES;
    if (decoding->done) {
        decoder_decode(decoding->decoder, &decoding->batch);
        return;
    }
    pthread_mutex_lock(&pool->lock);
    *pool->last = decoding;
    pool->last = &decoding->next_queued;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_signal(&pool->queued);
}

void pool_await(struct pool *pool, struct decoding *decoding)
{
    if (decoding->done)
        return;
    pthread_mutex_lock(&pool->lock);
    while (!decoding->done) {
        if (pool->first)
            decode_first(pool);
        else
            pthread_cond_wait(&pool->decoded, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
}
