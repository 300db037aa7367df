/* A look at a job's input before anything is written: `wmstream check`, and the start of a new job. */
#pragma once

#include <uv.h>

#include "job/job.h"

/* An ERROR_USAGE for a source that cannot work or a field that is plainly misspelt. Only files are
 * sampled, since reading anything else would use it up. Unless `report` is NULL, it gets what was
 * understood of each source, and the warnings are logged. */
bool preflight_check(const struct job *job, uv_loop_t *loop, struct buffer *report, struct error *error);

/* For a job that has no state yet: its files must be able to be what their names say. */
bool preflight_check_names(const struct job *job, struct error *error);
/* For any job: a URL in the place of a file. It may have a password, so ask before the job is shown or
 * stored. */
bool preflight_check_urls(const struct job *job, struct error *error);
