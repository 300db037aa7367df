/* A CSV source has one header in force, which is that of the file read last. So it can go back to a file
 * that has grown only if that file's header is the same. */
#pragma once

#include "connector/file/file_identity.h"
#include "framing/framing.h"

/* Whether the rows of the reader's file read rightly under it. */
bool header_in_force_fits(const struct framing *framing, const struct file_identity *identity,
                          const struct file_reader *reader);
