/* A source may go back to a file that has grown. The new rows are read under the layout that the file last
 * ended with, which the source keeps.
 *
 * FL1. When a file's end is read, its header is still a guess, as ruling.h has it. So the layout is kept
 *      then, and again when that end stands.
 * FL2. Likewise it is taken up when the new rows are read, and again before they are ruled on. */
#pragma once

#include "runtime/input/partition.h"

/* For a batch that has been prepared, and once more when it stands. */
void file_layout_keep(const struct partition *partition, const struct parcel *parcel);

/* Before the parcel is prepared. If it goes back to a file, `read_context` becomes that file's. */
void file_layout_guess(struct partition *partition, struct parcel *parcel);

/* Before a parcel that goes back is ruled on. True if the guess was wrong, and has been put right. */
bool file_layout_settle(struct partition *partition, struct parcel *parcel);
