/* The job's time zone. libc keeps one for the whole process, and so does this. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "base/error.h"

/* An IANA name, "UTC" or "local". An unknown name is an ERROR_USAGE. Call before any thread starts. */
bool zone_select(const char *name, struct error *error);

/* What to add to an instant to get the local wall-clock time. Cheap, and safe from any thread. */
int64_t zone_offset_ms(int64_t time_ms);

/* The instant of a wall-clock time. One that occurs twice gives the earlier; one that is skipped
 * moves forward by the length of the gap. */
int64_t zone_instant_ms(int64_t local_ms);

/* For strftime. Unlike the rest, it takes libc's lock. */
struct tm zone_break_down(int64_t time_ms);

enum calendar_unit {
    CALENDAR_NONE,
    CALENDAR_DAY,
    CALENDAR_WEEK, /* From Monday. */
    CALENDAR_MONTH,
};

/* The local day, week or month [start, end) that holds an instant. */
void zone_period(enum calendar_unit unit, int64_t time_ms, int64_t *start_ms, int64_t *end_ms);
