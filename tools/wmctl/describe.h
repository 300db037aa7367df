/* A checkpoint's manifest as JSON: what `show` prints and `diff` compares. */
#pragma once

#include "output.h"
#include "view.h"

/* If `readable`, times are ISO 8601 instead of ms. The caller frees the object. */
cJSON *describe_checkpoint(const struct view *view, bool readable);

/* {"start", "end"} in ms, or null if no window is open. */
void describe_next_window(cJSON *object, const struct progress *progress);

/* "active", "idle" or "finished". */
const char *describe_status(const struct partition_progress *partition);
