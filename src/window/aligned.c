/* Tumbling, sliding and calendar windows. An event updates one slice, and a window merges its slices
 * when it fires. Nothing records what has fired: the watermark says. */
#include "window/slice_check.h"
#include "window/totals.h"

struct aligned {
    struct windows windows;
    struct slices slices;
    struct totals totals;
    struct span next; /* The earliest window that has events and is not due, or NO_WINDOW. */
};

/* One firing of one window. */
struct emission {
    struct windows *windows;
    struct span window;
    enum firing firing;
    bool changed_only;
};

static struct aligned *aligned_of(struct windows *windows)
{
    return (struct aligned *)windows;
}

static bool emit_group(void *context, const struct group *group, struct error *error)
{
    const struct emission *emission = context;
    if (emission->changed_only && !(group->tally & TALLY_CHANGED))
        return true;
    struct row row = {.window = emission->window, .key = group->key, .firing = emission->firing};
    return windows_emit(emission->windows, &row, group->accumulator, error);
}

/* The earliest window that has events and ends after a time, or NO_WINDOW. */
static bool find_window(struct aligned *aligned, int64_t after_ms, struct span *window, struct error *error)
{
    const struct window_settings *settings = &aligned->windows.settings;
    int64_t start_ms;
    *window = grid_first_ending_after(settings, after_ms);
    if (!slices_first_from(&aligned->slices, window->start_ms, &start_ms, error))
        return false;
    if (start_ms >= window->end_ms)
        *window = start_ms == TIME_END ? NO_WINDOW : grid_first_ending_after(settings, start_ms);
    return true;
}

static bool aligned_open(struct windows *windows, struct error *error)
{
    struct aligned *aligned = aligned_of(windows);
    slices_init(&aligned->slices, windows);
    totals_init(&aligned->totals, &aligned->slices);
    return find_window(aligned, windows_due_by(windows), &aligned->next, error);
}

static void aligned_close(struct windows *windows)
{
    totals_free(&aligned_of(windows)->totals);
    slices_free(&aligned_of(windows)->slices);
}

/* Fires again each of the event's windows that is due but not closed. */
static bool fire_late(struct aligned *aligned, const struct event *event, struct error *error)
{
    struct windows *windows = &aligned->windows;
    struct selection selection = {0};
    if (!windows->whole_windows)
        selection = (struct selection){.from = event->key, .single = true};
    struct emission emission = {.windows = windows, .firing = FIRING_LATE};
    for (int64_t after_ms = time_max(event->time_ms, windows_closed_by(windows));;
         after_ms = emission.window.end_ms) {
        emission.window = grid_first_ending_after(&windows->settings, after_ms);
        if (emission.window.start_ms > event->time_ms || emission.window.end_ms > windows_due_by(windows))
            return true;
        if (!reading_visit(&aligned->slices, emission.window, selection,
                           (struct group_visitor){emit_group, &emission}, error))
            return false;
    }
}

static struct outcome judge(const struct windows *windows, int64_t time_ms)
{
    int64_t last_end_ms = grid_last_starting_by(&windows->settings, time_ms).end_ms;
    bool in_gap = last_end_ms <= time_ms;
    struct outcome outcome = {PLACED, windows_closing_at(windows, in_gap ? time_ms + 1 : last_end_ms)};
    if (outcome.late_from_ms <= windows->watermark_ms)
        outcome.placement = PLACED_LATE;
    else if (in_gap)
        outcome.placement = PLACED_IN_GAP;
    else if (grid_first_ending_after(&windows->settings, time_ms).end_ms <= windows_closed_by(windows))
        outcome.placement = PLACED_PARTLY;
    return outcome;
}

/* For an event whose slice is not cached, or some of whose windows are due. */
__attribute__((noinline)) static bool add_with_care(struct aligned *aligned, const struct event *event,
                                                    uint64_t arrival, struct outcome *outcome,
                                                    struct error *error)
{
    struct windows *windows = &aligned->windows;
    *outcome = judge(windows, event->time_ms);
    if (outcome->placement == PLACED_LATE || outcome->placement == PLACED_IN_GAP)
        return true;
    struct span awaited =
        grid_first_ending_after(&windows->settings, time_max(event->time_ms, windows_due_by(windows)));
    if (awaited.start_ms <= event->time_ms && awaited.end_ms < aligned->next.end_ms)
        aligned->next = awaited;
    totals_correct(&aligned->totals, event, arrival);
    return slices_add(&aligned->slices, slices_open(&aligned->slices, event->time_ms), event, arrival,
                      error) &&
           fire_late(aligned, event, error);
}

static bool aligned_add(struct windows *windows, const struct event *event, uint64_t arrival,
                        struct outcome *outcome, struct error *error)
{
    struct aligned *aligned = aligned_of(windows);
    struct cached_slice *slice = slices_find(&aligned->slices, event->time_ms);
    if (UNLIKELY(!slice || slice->first_end_ms <= windows_due_by(windows)))
        return add_with_care(aligned, event, arrival, outcome, error);
    *outcome = (struct outcome){PLACED, slice->late_from_ms};
    return slices_add(&aligned->slices, slice, event, arrival, error);
}

static void aligned_prefetch(struct windows *windows)
{
    const struct slices *slices = &aligned_of(windows)->slices;
    if (slices->count == 0)
        return;
    struct hint *hint = windows_hint(windows, 0);
    hint->index = (uint32_t)slices_nearest(slices, hint->time_ms);
    table_prefetch(&slices->cached[hint->index]->table, hint->hash);

    hint = windows_hint(windows, WINDOWS_PREFETCH_DISTANCE / 2);
    const struct table *table = &slices->cached[hint->index < slices->count ? hint->index : 0]->table;
    table_prefetch_entry(table, table_guess(table, hint->hash));
}

/* A slice is needed until its last window closes, and until it has been taken out of the totals. */
static void retire_slices(struct aligned *aligned)
{
    const struct windows *windows = &aligned->windows;
    if (aligned->totals.usable &&
        aligned->totals.span.end_ms != aligned->next.end_ms - windows->settings.slide_ms)
        totals_drop(&aligned->totals);
    int64_t open_from_ms = grid_first_ending_after(&windows->settings, windows_closed_by(windows)).start_ms;
    slices_retire(&aligned->slices, time_min(open_from_ms, aligned->totals.span.start_ms));
}

static bool fire_next(struct aligned *aligned, struct selection selection, struct error *error)
{
    struct emission emission = {
        .windows = &aligned->windows, .window = aligned->next, .firing = FIRING_ON_TIME};
    return totals_visit(&aligned->totals, emission.window, selection,
                        (struct group_visitor){emit_group, &emission}, error) &&
           find_window(aligned, emission.window.end_ms, &aligned->next, error);
}

static bool aligned_advance(struct windows *windows, int64_t before_ms, struct error *error)
{
    (void)before_ms;
    struct aligned *aligned = aligned_of(windows);
    if (LIKELY(aligned->next.end_ms > windows_due_by(windows)))
        return true;
    while (aligned->next.end_ms <= windows_due_by(windows))
        if (!fire_next(aligned, (struct selection){0}, error))
            return false;
    retire_slices(aligned);
    return true;
}

static bool aligned_fire_early(struct windows *windows, struct error *error)
{
    struct aligned *aligned = aligned_of(windows);
    struct span changes = slices_changed_span(&aligned->slices);
    struct emission emission = {
        .windows = windows, .firing = FIRING_EARLY, .changed_only = !windows->whole_windows};
    for (int64_t after_ms = time_max(changes.start_ms, windows_due_by(windows));;
         after_ms = emission.window.end_ms) {
        bool changed;
        if (!find_window(aligned, after_ms, &emission.window, error))
            return false;
        if (emission.window.start_ms >= changes.end_ms)
            return slices_mark_seen(&aligned->slices, error);
        if (!slices_have_changed(&aligned->slices, emission.window, &changed, error) ||
            (changed && !reading_visit(&aligned->slices, emission.window, (struct selection){0},
                                       (struct group_visitor){emit_group, &emission}, error)))
            return false;
    }
}

static bool aligned_write_back(struct windows *windows, struct error *error)
{
    struct aligned *aligned = aligned_of(windows);
    totals_sweep(&aligned->totals);
    retire_slices(aligned);
    return slices_write_back(&aligned->slices, error);
}

static bool aligned_next(struct windows *windows, struct span *next, struct error *error)
{
    (void)error;
    *next = aligned_of(windows)->next;
    return true;
}

static bool aligned_preview(struct windows *windows, const struct slice *key, struct span within,
                            struct error *error)
{
    struct aligned *aligned = aligned_of(windows);
    struct selection selection = {0};
    if (key)
        selection = (struct selection){.from = *key, .single = true};
    aligned->totals.read_only = true;
    bool ok = find_window(aligned, time_max(within.start_ms, windows_due_by(windows)), &aligned->next, error);
    while (ok && aligned->next.start_ms < within.end_ms)
        ok = fire_next(aligned, selection, error);
    return ok;
}

const struct window_kind aligned_kind = {
    .size = sizeof(struct aligned),
    .open = aligned_open,
    .close = aligned_close,
    .add = aligned_add,
    .prefetch = aligned_prefetch,
    .advance = aligned_advance,
    .fire_early = aligned_fire_early,
    .write_back = aligned_write_back,
    .next = aligned_next,
    .preview = aligned_preview,
    .verify = slices_verify,
};
