/* What a kind of source provides. Any function but `create`, `close`, `start` and `read` may be NULL,
 * where there is nothing to do. source.h has the contracts. */
#pragma once

#include "connector/source.h"

/* The first member of each kind's own structure. source_create fills in `kind` and `options`, and the
 * kind keeps the rest up to date. */
struct source {
    const struct source_kind *kind;
    struct source_options options;
    bool live, reopenable;
    bool awaits_sync;
    const char *trouble;
};

struct source_kind {
    size_t size; /* Of the kind's own structure, which `create` is given zeroed. */
    /* If it fails, the source is closed. */
    bool (*create)(struct source *source, struct error *error);
    /* Frees the structure as well: at once, or when its last handle has closed. */
    void (*close)(struct source *source);

    /* These two return false if the bytes are malformed. */
    bool (*restore)(struct source *source, struct slice saved);
    bool (*recall)(struct source *source, struct slice note);
    void (*save)(const struct source *source, struct buffer *saved);

    /* `count` is 0 for a new job. */
    bool (*start)(struct source *source, const struct position *positions, size_t count, struct error *error);
    bool (*inspect)(struct source *source, const struct position *positions, size_t count,
                    struct error *error);
    bool (*find_unread)(struct source *source, const struct position *positions, size_t count,
                        struct buffer *name, struct error *error);

    /* Without these there is one partition, named as the source is. */
    size_t (*partition_count)(const struct source *source);
    void (*partition_name)(const struct source *source, size_t partition, struct buffer *name);
    void (*note)(struct source *source, struct buffer *note);

    /* `*status` comes in as READ_EMPTY. A chunk left without a name gets its partition's. */
    bool (*read)(struct source *source, size_t partition, enum read_status *status, struct chunk *chunk,
                 struct buffer *note, struct error *error);
    void (*synced)(struct source *source);
    void (*committed)(struct source *source, const struct position *positions, size_t count);
    uint64_t (*backlog)(const struct source *source, size_t partition);
    int64_t (*written_ms)(const struct source *source, const struct chunk *chunk);
    void (*keep_layout)(struct source *source, const struct chunk *end, struct slice layout, bool is_final);
    struct slice (*earlier_layout)(const struct source *source, const struct chunk *chunk);
};

static inline void source_wake(const struct source *source)
{
    source->options.wake(source->options.context);
}

/* For a kind that stands before the one that the settings name. */
bool source_create_inner(const struct source_options *options, struct source **source, struct error *error);

/* For a kind with one partition. */
static inline struct position only_position(const struct position *positions, size_t count)
{
    return count ? positions[0] : (struct position){0};
}

extern const struct source_kind schema_source_kind;
extern const struct source_kind file_source_kind, lookup_source_kind, pipe_source_kind, socket_source_kind,
    listen_source_kind, http_source_kind, generator_source_kind, kafka_source_kind, postgres_source_kind;
