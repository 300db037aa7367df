/* Why a window has not fired, and why events are late, worked out from a job and its progress.
 * wmctl, the status page and the closing summary all say it in these words. No I/O and no clock. */
#pragma once

#include "job/job.h"
#include "recovery/progress.h"

struct outlook {
    /* The lowest of the partitions that count, which is read next. NULL if none counts. */
    const struct partition_progress *holder;
    /* The earliest event time that fires the next window; TIME_NONE if no window is open. */
    int64_t firing_time_ms;
};

struct outlook explain_outlook(const struct job *job, const struct progress *progress);

/* Whether the next window cannot fire until this partition's watermark has moved. */
bool explain_is_waited_for(const struct progress *progress, const struct partition_progress *partition);

/* Appends a few sentences, on one line: which window is next, what it waits for and which partition
 * holds it back. Partitions' names are not escaped. */
void explain_next_window(const struct job *job, const struct progress *progress, struct buffer *out);

/* What the disorder seen so far says about `delay`. Each delay keeps at least its share. */
struct advice {
    uint64_t events;
    int64_t keep_99_ms, keep_999_ms, keep_all_ms;
};

struct advice explain_delays(const struct histogram *needed_delay_ms);

/* If more than 1% of the events were late, appends a line that says what to change, and returns true. */
bool explain_lateness(const struct job *job, const struct counters *counters,
                      const struct histogram *needed_delay_ms, struct buffer *out);
