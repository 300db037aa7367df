/* Tells which extent of the plan a file on disk is the file of, if any. The work does not grow with the
 * plan: an index gives the few extents that a file could be taken for. */
#pragma once

#include "connector/file/pattern.h"
#include "connector/file/read_plan.h"

enum likeness {
    LIKENESS_NONE,
    LIKENESS_CHANGED, /* It stands where the extent's file stood, and cannot pass for a new one. */
    LIKENESS_PARTIAL, /* A copy made before the last lines were written, as copy-truncate makes. */
    LIKENESS_SAME,
};

struct file_identity {
    const struct pattern *pattern;
    struct read_plan *plan;
    const struct sightings *sightings; /* From the latest look. */
    bool is_followed, is_quoted;

    struct multimap index; /* Of the plan's first `indexed_count` extents. */
    size_t indexed_count;
    uint64_t *head_lengths; /* Those of the heads in the index, once each. */
    size_t head_length_count, head_length_capacity;
};

/* Call it after each look, and when extents have been dropped or put before others. It also frees. */
void file_identity_reset(struct file_identity *identity);

struct resemblance {
    enum likeness likeness;
    struct extent *extent; /* NULL with LIKENESS_NONE. */
};

/* The extent that the reader's file is most like: of equals, the one that got furthest. Moves the reader. */
bool file_identity_find(struct file_identity *identity, const struct sighting *sighting,
                        struct file_reader *reader, struct resemblance *best, struct error *error);

/* Whether the file at a path that the pattern names is other than the last that was read under that name. */
bool file_identity_has_rotated(struct file_identity *identity, const char *path);

/* Where the extent's file was last seen; and that it now is at `path`. */
const char *extent_path(struct extent *extent, const struct pattern *pattern);
void extent_see_at(struct extent *extent, const char *path);
/* Whether it is still there, to judge by its stamp alone. */
bool extent_is_untouched(struct extent *extent, const struct pattern *pattern);
/* Leaves the reader closed unless the path holds the extent's file. One that cannot be read does not. */
bool extent_open_at(const struct extent *extent, const char *path, struct file_reader *reader);
