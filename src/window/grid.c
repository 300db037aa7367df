#include "window/grid.h"

#include "base/instant.h"

struct span grid_last_starting_by(const struct window_settings *settings, int64_t time_ms)
{
    struct span window;
    if (settings->calendar != CALENDAR_NONE) {
        zone_period(settings->calendar, time_ms, &window.start_ms, &window.end_ms);
    } else {
        window.start_ms = time_ms - floor_modulo(time_ms - settings->offset_ms, settings->slide_ms);
        window.end_ms = window.start_ms + settings->size_ms;
    }
    return window;
}

struct span grid_first_ending_after(const struct window_settings *settings, int64_t time_ms)
{
    if (settings->calendar == CALENDAR_NONE)
        time_ms += settings->slide_ms - settings->size_ms;
    return grid_last_starting_by(settings, time_ms);
}

struct span grid_slice_at(const struct window_settings *settings, int64_t time_ms)
{
    struct span last = grid_last_starting_by(settings, time_ms);
    if (settings->calendar != CALENDAR_NONE)
        return last;
    int64_t next_end_ms = grid_first_ending_after(settings, time_ms).end_ms;
    return (struct span){time_max(last.start_ms, next_end_ms - settings->slide_ms),
                         time_min(last.start_ms + settings->slide_ms, next_end_ms)};
}
