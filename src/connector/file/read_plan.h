/* What a file source has read and is to read: stretches of files, in order. Replay follows the plan and
 * not the directory. docs/formats/sources.md has the layout. Zeroed, a plan is empty.
 *
 * RP1. Extents are in order of part, and only the last may be open.
 * RP2. An extent that has ended never changes what it yields. A file that grows after that gets another. */
#pragma once

#include "connector/file/fingerprint.h"
#include "framing/chunk.h"

enum {
    /* Of the rotated files that were there before the job, which are known only so as not to be read. */
    PART_IGNORED = 0,
    /* A file that has gone may come back, as when a mount does. It is known for this many more parts. */
    ABSENT_PARTS = 4096,
};

enum extent_state {
    EXTENT_OPEN,
    EXTENT_ENDED,
    EXTENT_TRUNCATED, /* It ended because its file was cut or lost, so an unfinished line is torn. */
};

struct extent {
    uint64_t part;
    char *name;   /* For late and rejected lines. */
    char *target; /* Where the link of that name led, as pattern_name_target gives it; or NULL. */
    uint64_t from, to;
    enum extent_state state;
    uint64_t follows; /* The part that it goes on from, or 0. */
    bool continued;   /* A later extent stands for its file. */
    struct fingerprint fingerprint;
    struct block_sum sum; /* Of its file from the start, earlier extents and all. */
    int64_t summed_ns;    /* Its file's modification time when that sum was begun or last checked. */
    struct stamp stamp;   /* Of its file when that last held nothing more; else only the inode. */
    int64_t written_ms;   /* When its file had last been modified as the extent began. */
    uint64_t missed_at; /* The plan's last part when its file was found to have gone; 0 while it is there. */
    struct buffer layout;  /* As source_keep_layout gave it, once it had ended. */
    bool predates_layouts; /* It ended under release 0.1.0, and none has been given since. */

    /* Not saved. */
    char *path;             /* Where its file was last seen, or NULL. */
    uint64_t checked_inode; /* Of the file that this run has summed or checked. */
    bool present;           /* The latest look found its file. */
    bool unnoted;
};

struct read_plan {
    struct extent *extents;
    size_t count, capacity;
    bool watching;   /* The job has run under `pause` or `follow`. */
    bool keeps_sums; /* Not saved. Without it, those that are loaded are dropped. */
    bool unnoted;
    uint64_t *touched_parts; /* Of the extents that are unnoted, unless they are ignored. */
    size_t touched_count, touched_capacity;
    size_t touched_ignored_count; /* Those are touched only when added, so they are the last of their kind. */
};

/* These two return NULL if there is none. A pointer lasts until the next read_plan_add or read_plan_forget.
 */
struct extent *read_plan_last(const struct read_plan *plan);
struct extent *read_plan_at(const struct read_plan *plan, struct position position);

/* Takes the extent's strings. It replaces one with the same part, unless that is PART_IGNORED. */
struct extent *read_plan_add(struct read_plan *plan, struct extent extent);
/* Says that an extent has changed in a way that a replay must know. */
void read_plan_touch(struct read_plan *plan, struct extent *extent);
/* Drops what no replay from `part` needs and no file could be taken for: call it after a full look and a
 * note. */
void read_plan_forget(struct read_plan *plan, uint64_t part);

/* A layout needs no note, since a replay that passes the extent's end finds it again. */
void read_plan_keep_layout(struct read_plan *plan, uint64_t part, struct slice layout);
/* If the position is where an extent goes on from another, the layout of that one. Otherwise empty. */
struct slice read_plan_earlier_layout(const struct read_plan *plan, struct position position);

void read_plan_save(const struct read_plan *plan, struct buffer *saved);
/* Writes what has been touched since the last note, if anything. */
void read_plan_note(struct read_plan *plan, struct buffer *note);
/* Takes in what either of those wrote. False if it is malformed. */
bool read_plan_load(struct read_plan *plan, struct slice bytes);

void read_plan_free(struct read_plan *plan);
