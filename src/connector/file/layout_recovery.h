/* Release 0.1.0 stored no layouts. If a CSV file that it read grows, its own start gives the header. */
#pragma once

#include "connector/file/read_plan.h"
#include "framing/framing.h"

/* Before going back to the extent's file, which is the reader's. An ERROR_STATE if there is no telling. */
bool layout_recover(const struct framing *framing, struct read_plan *plan, const struct extent *extent,
                    const struct file_reader *reader, struct error *error);
