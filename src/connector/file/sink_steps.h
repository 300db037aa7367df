/* The file sink's state, and the steps of writing that file_sink.c and sink_rotation.c build on. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "connector/file/series.h"
#include "connector/file/sink_watch.h"
#include "connector/sink_kind.h"

#define NEVER INT64_MAX

struct file_sink {
    struct sink sink;
    struct sink_settings settings;
    mode_t mode;
    struct buffer header;
    struct digest digest;
    uint64_t last_file;  /* The highest number that exists. */
    uint64_t held_bytes; /* What the current file had when it was opened. */
    uint64_t writeback_from;
    struct buffer existing; /* For comparing. */
    atomic_bool needs_sync;
    struct file_watch watch;

    struct rotated *rotated;  /* The copy that replay is going through, or NULL. */
    int64_t ahead_since_ns;   /* No line that replay has yet to pass is older; or 0. */
    int64_t rotated_since_ns; /* Replay's next line may start a copy made since then; or NEVER. */

    /* Held to sync, and to change what follows. The kernel reports a failed write to one sync only,
     * so none may succeed after one has failed. */
    pthread_mutex_t mutex;
    struct error failure;
    char *path;
    int descriptor; /* -1 while replay goes through a file that `keep` has removed. */
};

/* From any thread. */
bool file_sink_sync(struct sink *sink, struct error *error);

/* Moves the position past `bytes`, writing those that the file does not have yet. */
bool file_sink_put(struct file_sink *file, struct slice bytes, struct error *error);

/* Gives up on what the files hold from `length` bytes into the current one. */
bool file_sink_set_aside(struct file_sink *file, uint64_t keep_from, uint64_t length, struct error *error);

/* Goes to the file that the position is in. Its name is made durable before a checkpoint can count on
 * it, and before `keep` removes another on the strength of it. */
bool file_sink_enter_file(struct file_sink *file, struct error *error);

/* Takes over `path` and `descriptor`. The file that is left is synced, because later syncs will not reach it.
 */
bool file_sink_change_descriptor(struct file_sink *file, char *path, int descriptor, struct error *error);
