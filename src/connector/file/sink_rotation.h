/* Keeps X3 for a file sink, whose file other programs may rotate, delete or change.
 *
 * A rotation starts the position's bytes and checksums afresh. It is not journalled: replay goes through
 * the rotated copies that hold its lines, and then into the file at the path. */
#pragma once

#include "connector/file/sink_steps.h"

/* Goes to the position, in the file or in a rotated copy. */
bool file_rotation_resume(struct file_sink *file, struct error *error);

/* For a file that replay has just begun: a copy changed since then may hold its lines. 0 rules that out. The
 * time holds for later files too. */
void file_rotation_expect(struct file_sink *file, int64_t since_ns);

/* Moves `*next` past the lines that rotated copies hold. One that a copy has only half of does not count. */
bool file_rotation_skip(struct file_sink *file, const struct lines *lines, size_t *next, struct error *error);
bool file_rotation_end_replay(struct file_sink *file, struct error *error);

/* Follows a rotation, or mends the file. Call it on both sides of a write: a rotation can then have missed
 * that write's lines only. */
bool file_rotation_check(struct file_sink *file, bool just_written, struct error *error);
