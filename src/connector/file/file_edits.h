/* Finds an edit between the ends that a fingerprint samples. That is no part of a file's identity: an edited
 * file is refused, since one that passed for new would be counted twice. */
#pragma once

#include "connector/file/read_plan.h"

/* The reader has the extent's file, and is moved. An edit is an ERROR_STATE. */
bool file_edits_check(struct extent *extent, struct file_reader *reader, struct error *error);
/* Sets that error. */
bool file_edits_refuse(const char *path, struct error *error);
