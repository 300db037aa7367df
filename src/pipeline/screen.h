/* max_ahead and max_jump: keeping one wrong clock from making every later event late. No clock of its own. */
#pragma once

#include "pipeline/partition.h"

enum screening {
    SCREEN_PLAUSIBLE,
    SCREEN_FUTURE,
    SCREEN_UNDECIDED, /* Until more events have been read. */
};

static inline bool screen_is_on(const struct watermark_settings *settings)
{
    return settings->max_ahead_ms != DURATION_UNSET || settings->max_jump_ms != DURATION_UNSET;
}

/* Whether an event's time is max_ahead or more past a reading of the clock, which may be TIME_NONE. */
static inline bool screen_is_ahead(const struct watermark_settings *settings, int64_t time_ms,
                                   int64_t clock_ms)
{
    return settings->max_ahead_ms != DURATION_UNSET && time_ms - settings->max_ahead_ms >= clock_ms;
}

/* Whether it is max_jump or more past every time accepted from its partition. */
static inline bool screen_is_jump(const struct watermark_settings *settings, int64_t time_ms,
                                  const struct watermark *watermark)
{
    return settings->max_jump_ms != DURATION_UNSET &&
           time_ms - settings->max_jump_ms >= watermark->highest_ms;
}

/* Judges the partition's next event, a jump, by the three that follow it. */
enum screening screen_jump(const struct watermark_settings *settings, struct partition *partition);
