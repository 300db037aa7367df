/* Outputs that would write over each other, over an input or over the job file. */
#pragma once

#include "job/storage.h"

/* Sees through links, "..", globs and redirections, whether or not the files exist yet. */
bool collisions_check(const struct job *job, struct error *error);
