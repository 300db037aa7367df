#include "state/store.h"

#include <assert.h>
#include <pthread.h>

#include "state/database.h"
#include "state/layout.h"

enum {
    BATCH_BYTES = 64 * 1024
};

enum write_type {
    WRITE_PUT,
    WRITE_DELETE,
    WRITE_DELETE_RANGE,
};

/* In a batch, its two operands follow it. */
struct write {
    enum write_type type;
    uint32_t first_length;
    size_t second_length;
    store_companion *companion;
};

/* A batch of writes, or else a checkpoint. */
struct task {
    struct task *next;
    struct buffer batch;
    char *checkpoint_directory;
};

struct store {
    struct database *database;
    struct buffer batch; /* Not yet queued. */
    size_t queue_limit_bytes;
    bool read_only; /* If so, there is no writer. */
    pthread_t writer;

    pthread_mutex_t mutex; /* Guards the rest. */
    pthread_cond_t changed;
    struct task *first, *last; /* A task stays queued until it is done. */
    size_t queued_bytes;
    bool checkpointing;
    bool closing;
    struct error failure;
};

struct store_scan {
    struct store *store;
    struct database_scan *entries;
};

static bool apply_batch(struct database *database, struct slice batch, struct error *error)
{
    for (size_t offset = 0; offset < batch.length;) {
        struct write write;
        memcpy(&write, batch.data + offset, sizeof write);
        struct slice first = {batch.data + offset + sizeof write, write.first_length};
        struct slice second = {first.data + first.length, write.second_length};
        offset += sizeof write + first.length + second.length;
        if (write.type == WRITE_PUT)
            database_put(database, first, second);
        else if (write.type == WRITE_DELETE)
            database_delete(database, first);
        else if (!database_delete_range(database, first, second, write.companion, error))
            return false;
    }
    return database_commit(database, error);
}

/* Called with the mutex held, which it lets go of meanwhile. */
static void perform(struct store *store, const struct task *task)
{
    if (store->failure.kind != ERROR_NONE || store->closing)
        return;
    pthread_mutex_unlock(&store->mutex);
    struct error error;
    bool ok = task->checkpoint_directory
                  ? database_checkpoint(store->database, task->checkpoint_directory, &error)
                  : apply_batch(store->database, buffer_slice(&task->batch), &error);
    pthread_mutex_lock(&store->mutex);
    if (!ok)
        store->failure = error;
}

static void *run_writer(void *context)
{
    struct store *store = context;
    pthread_mutex_lock(&store->mutex);
    while (store->first || !store->closing) {
        struct task *task = store->first;
        if (!task) {
            pthread_cond_wait(&store->changed, &store->mutex);
            continue;
        }
        perform(store, task);
        store->first = task->next;
        store->queued_bytes -= task->batch.length;
        if (task->checkpoint_directory)
            store->checkpointing = false;
        pthread_cond_broadcast(&store->changed);
        buffer_free(&task->batch);
        free(task->checkpoint_directory);
        free(task);
    }
    pthread_mutex_unlock(&store->mutex);
    return NULL;
}

static void enqueue(struct store *store, struct task contents)
{
    struct task *task = memory_zeroed(1, sizeof *task);
    *task = contents;
    pthread_mutex_lock(&store->mutex);
    while (store->queued_bytes > store->queue_limit_bytes)
        pthread_cond_wait(&store->changed, &store->mutex);
    *(store->first ? &store->last->next : &store->first) = task;
    store->last = task;
    store->queued_bytes += task->batch.length;
    if (task->checkpoint_directory) {
        assert(!store->checkpointing);
        store->checkpointing = true;
    }
    pthread_cond_broadcast(&store->changed);
    pthread_mutex_unlock(&store->mutex);
}

static void enqueue_batch(struct store *store)
{
    if (store->batch.length == 0)
        return;
    enqueue(store, (struct task){.batch = store->batch});
    store->batch = (struct buffer){0};
}

/* Keeps S2. The last batch is applied here, which is quicker than waking the writer for it. A read
 * waits for a checkpoint only if writes have been queued behind that. */
static void settle(struct store *store)
{
    pthread_mutex_lock(&store->mutex);
    while (store->queued_bytes > 0 || (store->first && store->batch.length > 0))
        pthread_cond_wait(&store->changed, &store->mutex);
    if (store->batch.length > 0)
        perform(store, &(struct task){.batch = store->batch});
    store->batch.length = 0;
    pthread_mutex_unlock(&store->mutex);
}

bool store_open(const char *directory, enum store_mode mode, size_t memory_bytes, struct store **opened,
                struct error *error)
{
    struct database *database;
    if (!database_open(directory, mode, memory_bytes / 4 * 3, &database, error))
        return false;
    struct store *store = memory_zeroed(1, sizeof *store);
    store->database = database;
    store->queue_limit_bytes = memory_bytes / 8;
    store->read_only = mode == STORE_READ_ONLY;
    pthread_mutex_init(&store->mutex, NULL);
    pthread_cond_init(&store->changed, NULL);
    int code = store->read_only ? 0 : pthread_create(&store->writer, NULL, run_writer, store);
    if (code != 0) {
        database_close(database);
        free(store);
        return error_set(error, ERROR_FAILED, "cannot start the store's thread: %s", strerror(code));
    }
    *opened = store;
    return true;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    pthread_mutex_lock(&store->mutex);
    store->closing = true;
    pthread_cond_broadcast(&store->changed);
    pthread_mutex_unlock(&store->mutex);
    if (!store->read_only)
        pthread_join(store->writer, NULL);
    database_close(store->database);
    pthread_cond_destroy(&store->changed);
    pthread_mutex_destroy(&store->mutex);
    buffer_free(&store->batch);
    free(store);
}

static void add_write(struct store *store, enum write_type type, struct slice first, struct slice second,
                      store_companion *companion)
{
    assert(!store->read_only && first.length <= UINT32_MAX);
    struct write write = {type, (uint32_t)first.length, second.length, companion};
    if (store->batch.length + sizeof write + first.length + second.length > BATCH_BYTES)
        enqueue_batch(store);
    if (!store->batch.data)
        buffer_reserve(&store->batch, BATCH_BYTES);
    buffer_append(&store->batch, &write, sizeof write);
    buffer_append_slice(&store->batch, first);
    buffer_append_slice(&store->batch, second);
}

void store_put(struct store *store, struct slice key, struct slice value)
{
    add_write(store, WRITE_PUT, key, value, NULL);
}

void store_delete(struct store *store, struct slice key)
{
    add_write(store, WRITE_DELETE, key, (struct slice){0}, NULL);
}

void store_delete_range(struct store *store, struct slice from, struct slice until,
                        store_companion *companion)
{
    if (slice_compare(from, until) < 0)
        add_write(store, WRITE_DELETE_RANGE, from, until, companion);
}

bool store_check(struct store *store, struct error *error)
{
    pthread_mutex_lock(&store->mutex);
    bool ok = store->failure.kind == ERROR_NONE;
    if (!ok)
        *error = store->failure;
    pthread_mutex_unlock(&store->mutex);
    return ok;
}

bool store_get(struct store *store, struct slice key, struct buffer *value, bool *found, struct error *error)
{
    settle(store);
    return store_check(store, error) && database_get(store->database, key, value, found, error);
}

struct store_scan *store_scan_begin(struct store *store, struct slice from, struct slice until)
{
    settle(store);
    struct store_scan *scan = memory_zeroed(1, sizeof *scan);
    *scan = (struct store_scan){store, database_scan_begin(store->database, from, until)};
    return scan;
}

bool store_scan_next(struct store_scan *scan, struct slice *key, struct slice *value)
{
    return database_scan_next(scan->entries, key, value);
}

bool store_scan_end(struct store_scan *scan, struct error *error)
{
    bool read_well = database_scan_end(scan->entries, error);
    bool ok = store_check(scan->store, error) && read_well;
    free(scan);
    return ok;
}

bool store_damaged(const struct store *store, const char *what, struct error *error)
{
    return error_set(error, ERROR_STATE, "the store in %s is damaged: %s is missing or does not decode",
                     database_directory(store->database), what);
}

bool store_put_progress(struct store *store, struct slice progress, struct error *error)
{
    struct prefix key = prefix_of(SECTION_PROGRESS);
    store_put(store, PREFIX_SLICE(key), progress);
    return store_check(store, error);
}

bool store_get_progress(struct store *store, struct buffer *progress, struct error *error)
{
    struct prefix key = prefix_of(SECTION_PROGRESS);
    bool found;
    return store_get(store, PREFIX_SLICE(key), progress, &found, error) &&
           (found || store_damaged(store, "the stream's progress", error));
}

void store_begin_checkpoint(struct store *store, const char *directory)
{
    assert(!store->read_only);
    enqueue_batch(store);
    enqueue(store, (struct task){.checkpoint_directory = string_copy(directory)});
}

bool store_await_checkpoint(struct store *store, struct error *error)
{
    pthread_mutex_lock(&store->mutex);
    while (store->checkpointing)
        pthread_cond_wait(&store->changed, &store->mutex);
    pthread_mutex_unlock(&store->mutex);
    return store_check(store, error);
}
