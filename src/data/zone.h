/* The job's time zone. libc keeps one for the whole process, and so does this. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "base/buffer.h"
#include "base/error.h"

/* An IANA name, "UTC", "GMT+08:00" or "local". An unknown name is an ERROR_USAGE. Once threads run,
 * only the zone in force may be selected, which changes nothing. */
bool zone_select(const char *name, struct error *error);

/* What to add to an instant to get the local wall-clock time. Cheap, and safe from any thread. */
int64_t zone_offset_ms(int64_t time_ms);

bool zone_is_utc(void);

/* An IANA name or POSIX's spelling of the rules, for another machine. The caller frees it. */
char *zone_portable_name(void);

/* The offsets before and after a moment. They are the same where the clocks do not change. */
struct zone_change {
    int64_t at_ms, before_ms, after_ms;
};

/* The change within a day of an instant, or of a wall-clock time: no offset reaches a whole day. */
struct zone_change zone_change_near(int64_t time_ms);

/* The instant of a wall-clock time. One that occurs twice gives the earlier; one that is skipped
 * moves forward by the length of the gap. */
int64_t zone_instant_ms(int64_t local_ms);

/* For such an instant: how much later its wall-clock time occurs again, or 0 if it does not. */
int64_t zone_repeats_after_ms(int64_t time_ms);

/* Whether the job's zone goes by a name such as CST within a day of this time, and with what offset.
 * It takes libc's lock. */
bool zone_has_name(struct slice name, int64_t time_ms, int64_t *offset_ms);

/* For strftime. It takes that lock too. */
struct tm zone_break_down(int64_t time_ms);

enum calendar_unit {
    CALENDAR_NONE,
    CALENDAR_DAY,
    CALENDAR_WEEK, /* From Monday. */
    CALENDAR_MONTH,
};

/* The local day, week or month [start, end) that holds an instant. */
void zone_period(enum calendar_unit unit, int64_t time_ms, int64_t *start_ms, int64_t *end_ms);
