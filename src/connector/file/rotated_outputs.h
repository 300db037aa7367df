/* The files into which logrotate and its like move or copy an output: out.jsonl.1, out.jsonl-20250301.gz,
 * out.1.jsonl, old/out.jsonl.1. A name only makes a candidate; what counts is that it holds the bytes that
 * the job wrote. A file that cannot be read holds nothing, so its lines are written again. */
#pragma once

#include "connector/file/digest.h"

/* One of them, open and read from the start, decompressed if need be. */
struct rotated;

/* Takes NULL. */
void rotated_close(struct rotated *rotated);
const char *rotated_path(const struct rotated *rotated);
int64_t rotated_modified_ns(const struct rotated *rotated);

/* Passes over `bytes` if they are what comes next. */
bool rotated_skip(struct rotated *rotated, struct slice bytes);
bool rotated_is_at_end(struct rotated *rotated);

/* The newest that starts with the bytes that `position` counts, read up to there; or NULL. `digest` is
 * then theirs. */
struct rotated *rotated_find_holding(const char *path, struct sink_position position, struct digest *digest);

/* The oldest, of those changed since `since_ns`, that has `header` and then more, which starts with `line`.
 * It has been read up to the end of the header. Or NULL. */
struct rotated *rotated_find_starting(const char *path, int64_t since_ns, struct slice header,
                                      struct slice line);

/* Whether one that has changed since then has more than the header. False if `since_ns` is 0. */
bool rotated_has_lines(const char *path, int64_t since_ns, struct slice header);

/* How old a copy can be that holds lines from after the position, or 0 if none can. `position_ms` is as in
 * sink_options. */
int64_t rotated_since_ns(struct sink_position position, int64_t position_ms);

/* Of those changed since `since_ns` that have some start of `bytes` from `offset` to their end, how many of
 * `bytes` the longest has. */
size_t rotated_measure(const char *path, int64_t since_ns, uint64_t offset, struct slice bytes);

/* Whether a compressed file is named after `path` itself, as out.jsonl.1.gz is after out.jsonl.1. */
bool rotated_has_compressed_copy(const char *path);
