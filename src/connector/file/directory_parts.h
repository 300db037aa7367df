/* The parts of a directory sink: for each partition, a series of files and how much of it has been written.
 *
 *     out/day=2025-01-31/part-0.000001.json
 *         └ partition ─┘                          It is empty if the table has no partitions. */
#pragma once

#include "connector/sink.h"

struct part {
    char *partition;
    struct sink_position position;  /* While it is not open. */
    struct sink_settings *settings; /* While it is. */
    struct sink *sink;
    uint64_t last_use;
    bool is_ahead; /* Its files hold more than its position counts. */
};

/* In order of partition. Zeroed, there are none. */
struct parts {
    struct part **items;
    size_t count, capacity;
    size_t removed_count;   /* Of those that parts_load found to have been removed. */
    int64_t ahead_since_ns; /* Set before parts_load, which gives it to each position that has none. */
};

/* Adds it if it is new. */
struct part *parts_find(struct parts *parts, struct slice partition);
void parts_free(struct parts *parts);

/* For a sink_position's `parts`. */
void parts_pack(const struct parts *parts, struct buffer *out);
/* Those that the position counts, and then any other that has files in the directory. */
bool parts_load(const struct sink_settings *directory, struct sink_position position, struct parts *parts,
                struct error *error);

/* People remove old partitions. For one that is not open: if all its files have gone, it goes on under the
 * next number, so that no name is used twice. */
bool part_pass_removed(const struct sink_settings *directory, struct part *part, bool *was_removed,
                       struct error *error);

/* Those of a file sink. */
struct sink_settings *part_settings_make(const struct sink_settings *directory, const char *partition);
void part_settings_free(struct sink_settings *settings);

/* The functions of sink_kind that work on a sink that is not open. */
bool parts_check_unused(const struct sink_settings *settings, struct error *error);
bool parts_check_holds(const struct sink_settings *settings, struct sink_position position, bool thorough,
                       struct error *error);
bool parts_check_withdrawable(const struct sink_settings *settings, struct sink_position position,
                              struct error *error);
bool parts_withdraw(const struct sink_settings *settings, struct sink_position position, struct error *error);
bool parts_move_aside(const struct sink_settings *settings, const char *suffix, struct error *error);
