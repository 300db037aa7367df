/* Where records come from. A source is pulled and never blocks, so one that is not asked holds its
 * sender back. All calls are made on the loop's thread.
 *
 * After a crash, the same records must come in the same order. Two things see to that.
 *
 * R1. The chunks of a *live* source are journalled as they are read. Any other source is read again
 *     from a position, and must then yield the same records.
 * R2. Whatever else a source must remember (which files it chose and how long they were, request
 *     keys, first offsets) it writes as a *note* in the read that first depends on it. The note is
 *     journalled in one piece with that read. A checkpoint keeps what source_save writes, which
 *     stands for all notes so far. On restore the source gets that, then each later note. */
#pragma once

#include <uv.h>

#include "base/error.h"
#include "connector/source_settings.h"
#include "framing/chunk.h"
#include "framing/format_settings.h"
#include "framing/framing.h"

struct source;

struct source_options {
    const struct source_settings *settings;
    struct framing framing;
    size_t chunk_bytes;        /* What to aim for when there is plenty to read. */
    size_t prefetch_bytes;     /* What it may hold of input that has yet to be asked for. */
    bool sampling;             /* For a look at the input only: change nothing outside, and do not warn. */
    bool temporary;            /* There are no checkpoints, so nothing need be kept for a replay. */
    int32_t only_partition;    /* A Kafka group's member reads one; -1 for all. */
    bool added_later;          /* That one is read from its beginning, whatever `start` says. */
    const char *snapshot_path; /* A file of its own in the state directory. Copy it. NULL when sampling. */
    uv_loop_t *loop;
    /* To be called, on any thread, when a read that found nothing might now find something. */
    void (*wake)(void *context);
    void *context;
};

enum read_status {
    READ_CHUNK,
    READ_EMPTY,       /* There is nothing to read, as of this very call. The partition may go idle. */
    READ_UNAVAILABLE, /* There may be something, but it is out of reach for now. It must not go idle. */
    READ_END,         /* Under `finish` and `pause` only. */
};

/* What code outside the connectors may know of a type of source. It asks this, and never the type. */
struct source_traits {
    bool reads_files; /* Or a pipe in a file's place. Under `finish`, the input has an end of its own. */
    bool has_path;    /* The settings name those files. */
    bool is_standard_input;
    bool is_server;        /* Any number of senders connect, and each takes a descriptor. */
    bool outlasts_reading; /* A new job would get the same records, even if they are journalled. */
    bool skips_offsets;    /* A position can move on with no record. */
    bool takes_snapshot;   /* It copies all its input to `snapshot_path`, and ends with that. */
};

const struct source_traits *source_traits(const struct source_settings *settings);
/* Whether a person types its input. */
bool source_is_keyboard(const struct source_settings *settings);

/* Whether what is given as a file cannot be read twice. Nor can standard input, once something else has
 * taken its first lines. */
bool source_is_pipe(const struct source_settings *settings);

/* Touches nothing outside the process yet. Settings that cannot work are an ERROR_USAGE. */
bool source_create(const struct source_options *options, struct source **source, struct error *error);
/* Its memory goes once the loop has closed its handles. */
void source_close(struct source *source);

bool source_is_live(const struct source *source);
/* Unlike a file that is read to its end, or a generator with a count. */
bool source_may_never_end(const struct source *source);
/* Whether a second source_create would find the same input: true of files, followed or not. */
bool source_is_reopenable(const struct source *source);

/* Before source_start: what source_save wrote, unless the job is new, then each later note. */
bool source_restore(struct source *source, struct slice saved, struct error *error);
bool source_recall(struct source *source, struct slice note, struct error *error);
void source_save(const struct source *source, struct buffer *saved);

/* Opens, binds or connects, to go on from one position for each partition known to the checkpoint:
 * just after the last chunk journalled, or else after the last record processed. Input that no
 * longer matches is an ERROR_STATE naming the file. */
bool source_start(struct source *source, const struct position *positions, size_t count, struct error *error);

/* 1, except for Kafka, where it is 0 until the broker answers and may grow. Growth wakes the pipeline. */
size_t source_partition_count(const struct source *source);
/* Before they are taken on: a note of which partitions those are, if it has yet to give one. */
void source_note_partitions(struct source *source, struct buffer *note);
/* What a partition is called in checkpoints and messages. */
void source_partition_name(const struct source *source, size_t partition, struct buffer *name);

/* `chunk` and `note` come in empty. A note may go with any status. */
bool source_read(struct source *source, size_t partition, enum read_status *status, struct chunk *chunk,
                 struct buffer *note, struct error *error);

/* Whether senders are waiting to hear that what was read is on disk; and that it now is. */
bool source_awaits_sync(const struct source *source);
void source_synced(struct source *source);

/* A checkpoint with these positions, one for each partition, has been committed. */
void source_committed(struct source *source, const struct position *positions, size_t count);

/* Why it cannot read at present, for the status page; or NULL. */
const char *source_trouble(const struct source *source);

/* By when a chunk's records had been written, the same on any replay: its arrival, or for a file, its
 * modification time as that was first seen. A file may have grown since. */
int64_t source_written_ms(const struct source *source, const struct chunk *chunk);

/* Gives a source of files a packed layout to keep with the file that the chunk ends: first a guess, and then
 * the final one, by when no earlier chunk has need of any. It gives that back for the chunk that next goes on
 * with the file, and nothing for any other. */
void source_keep_layout(struct source *source, const struct chunk *end, struct slice layout, bool is_final);
struct slice source_earlier_layout(const struct source *source, const struct chunk *chunk);

/* The bytes or messages known to lie beyond what has been read; 0 if unknown. */
uint64_t source_backlog(const struct source *source, size_t partition);

/* Instead of source_start, after a restore: checks that the input up to `positions` is still what
 * was read, as far as it can be looked at without disturbing it. */
bool source_inspect(struct source *source, const struct position *positions, size_t count,
                    struct error *error);

/* Instead of source_start, for a job that has finished: appends the name of some input that the source has
 * not read, if it is now given any. Input that has gone is no error. This waits for a pipe, and uses it up.
 */
bool source_find_unread(struct source *source, const struct position *positions, size_t count,
                        struct buffer *name, struct error *error);
