/* Files, read by a plan. Each change to the plan goes into the note of the read that made it. */
#include "connector/file/file_cursor.h"
#include "connector/source_kind.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/log.h"
#include "os/wakeup.h"

struct file_source {
    struct source source;
    struct file_cursor cursor;
    struct wakeup *wakeup;       /* Only under `follow`. */
    uint64_t oldest_needed_part; /* By a replay, or by rows that have yet to be ruled on. */
};

static struct file_cursor *cursor_of(struct source *source)
{
    return &((struct file_source *)source)->cursor;
}

static bool file_create(struct source *source, struct error *error)
{
    (void)error;
    file_cursor_init(cursor_of(source), &source->options);
    source->live = source->options.settings->at_end == AT_END_FOLLOW;
    source->reopenable = true;
    return true;
}

static void file_close(struct source *source)
{
    struct file_source *file = (struct file_source *)source;
    wakeup_close(file->wakeup);
    file_cursor_free(&file->cursor);
    free(file);
}

static bool file_load(struct source *source, struct slice bytes)
{
    return read_plan_load(&cursor_of(source)->plan, bytes);
}

static void file_save(const struct source *source, struct buffer *saved)
{
    read_plan_save(&((const struct file_source *)source)->cursor.plan, saved);
}

static bool file_read(struct source *source, size_t partition, enum read_status *status, struct chunk *chunk,
                      struct buffer *note, struct error *error)
{
    (void)partition;
    struct file_source *file = (struct file_source *)source;
    struct file_cursor *cursor = &file->cursor;
    cursor->has_changed |= file->wakeup && wakeup_take_change(file->wakeup);
    bool waits;
    if (!file_cursor_read(cursor, chunk, &waits, error))
        return false;
    bool seen_all = file_discovery_is_done(&cursor->discovery);
    *status = !waits ? READ_CHUNK : !source->live ? READ_END : seen_all ? READ_EMPTY : READ_UNAVAILABLE;
    read_plan_note(&cursor->plan, note);
    if (waits)
        file_discovery_forget(&cursor->discovery, file->oldest_needed_part);
    if (waits && source->live)
        wakeup_after(file->wakeup, FILE_POLL_MS - (clock_steady_ms() - cursor->looked_ms) % FILE_POLL_MS);
    source->trouble = read_plan_last(&cursor->plan) || cursor->discovery.saw_named ? NULL : "no file yet";
    return true;
}

/* A path that names nothing is more likely a slip than an input that is yet to come. */
static bool check_path(struct file_cursor *cursor, struct error *error)
{
    const struct pattern *pattern = &cursor->discovery.pattern;
    enum at_end at_end = cursor->options->settings->at_end;
    struct stat status;
    if (stat(pattern->path, &status) == 0 && S_ISDIR(status.st_mode))
        return error_usage(error, "%s is a directory; to read the files in it, give '%s/*'", pattern->path,
                           pattern->name);
    if (!file_discovery_look(&cursor->discovery, error))
        return false;
    if (cursor->discovery.saw_named)
        return true;
    const char *problem = pattern->is_glob ? "matches no file" : "does not exist";
    if (at_end == AT_END_FINISH || (at_end == AT_END_PAUSE && !pattern->is_glob))
        return error_usage(error,
                           "the input %s %s; check the path, or wait for it with --follow (\"at_end\": "
                           "\"follow\")",
                           pattern->path, problem);
    if (!cursor->options->sampling)
        log_warning("the input %s %s yet", pattern->path, problem);
    return true;
}

static bool is_findable(struct file_cursor *cursor, struct extent *extent, bool *found, struct error *error)
{
    struct file_reader reader = {0};
    *found = extent_is_untouched(extent, &cursor->discovery.pattern);
    bool ok = *found || file_discovery_locate(&cursor->discovery, extent, &reader, error);
    *found |= file_reader_is_open(&reader);
    file_reader_close(&reader);
    return ok;
}

/* Finds the place again, so that input which no longer fits is refused before anything is written. */
static bool resume(struct file_cursor *cursor, struct error *error)
{
    struct extent *extent = read_plan_at(&cursor->plan, cursor->position),
                  *last = read_plan_last(&cursor->plan);
    if (extent)
        return file_cursor_resume(cursor, extent, error);
    bool found = cursor->discovery.pattern.is_glob || last->state == EXTENT_TRUNCATED;
    if (!found && !is_findable(cursor, last, &found, error))
        return false;
    if (!found && cursor->plan.watching)
        file_cursor_report_gap(cursor, last, last->to);
    return true;
}

static bool file_start(struct source *source, const struct position *positions, size_t count,
                       struct error *error)
{
    struct file_source *file = (struct file_source *)source;
    struct file_cursor *cursor = &file->cursor;
    struct read_plan *plan = &cursor->plan;
    cursor->position = only_position(positions, count);
    if (!(read_plan_last(plan) ? resume(cursor, error) : plan->watching || check_path(cursor, error)))
        return false;
    if (source->options.settings->at_end != AT_END_FINISH && !plan->watching) {
        plan->watching = plan->unnoted = true;
        if (!file_discovery_ignore_rotated(&cursor->discovery, error))
            return false;
    }
    if (source->live) {
        char *directory = path_parent(cursor->discovery.pattern.path);
        file->wakeup = wakeup_create(source->options.loop, source->options.wake, source->options.context);
        wakeup_on_change(file->wakeup, directory);
        free(directory);
    }
    return true;
}

/* `unread` comes back closed, and with a sighting if there is more to read or a file has changed. */
static bool look_for_more(struct file_cursor *cursor, struct unread_file *unread, struct error *error)
{
    *unread = (struct unread_file){0};
    bool ok = file_discovery_look(&cursor->discovery, error) &&
              file_discovery_next(&cursor->discovery, &cursor->reader, unread, error);
    file_reader_close(&unread->reader);
    return ok;
}

static bool file_inspect(struct source *source, const struct position *positions, size_t count,
                         struct error *error)
{
    struct file_cursor *cursor = cursor_of(source);
    struct position position = only_position(positions, count);
    for (size_t i = 0; i < cursor->plan.count; i++) {
        struct extent *extent = &cursor->plan.extents[i];
        /* Rotation is expected to take old files away. */
        bool found = extent->part == PART_IGNORED || extent->continued || extent->state == EXTENT_TRUNCATED ||
                     (cursor->plan.watching && extent->part < position.part + position.closed);
        if (!found && !is_findable(cursor, extent, &found, error))
            return false;
        if (!found)
            return file_cursor_refuse_missing(cursor, extent, error);
    }
    struct unread_file unread;
    return look_for_more(cursor, &unread, error);
}

/* The input that it read may well have gone, but another path that names nothing is a slip. */
static bool has_new_path(struct file_cursor *cursor)
{
    const struct pattern *pattern = &cursor->discovery.pattern;
    const struct extent *last = read_plan_last(&cursor->plan);
    if (!last || !pattern->is_glob)
        return last && strcmp(last->name, pattern->name) != 0;
    char *path = pattern_place_name(pattern, last->name);
    bool matches = pattern_matches(pattern, path);
    free(path);
    return !matches;
}

static bool file_find_unread(struct source *source, const struct position *positions, size_t count,
                             struct buffer *name, struct error *error)
{
    (void)positions, (void)count;
    struct file_cursor *cursor = cursor_of(source);
    struct unread_file unread;
    bool ok = look_for_more(cursor, &unread, error);
    if (ok && !cursor->discovery.saw_named && has_new_path(cursor))
        return check_path(cursor, error);
    if (!unread.sighting || !(ok || error->kind == ERROR_STATE))
        return ok;
    char *found = pattern_name_file(&cursor->discovery.pattern, unread.sighting->path);
    buffer_append_string(name, found);
    free(found);
    return true;
}

static void file_committed(struct source *source, const struct position *positions, size_t count)
{
    ((struct file_source *)source)->oldest_needed_part = only_position(positions, count).part;
}

static uint64_t file_backlog(const struct source *source, size_t partition)
{
    (void)partition;
    const struct file_cursor *cursor = &((const struct file_source *)source)->cursor;
    const struct file_reader *reader = &cursor->reader;
    return file_discovery_unread_bytes(&cursor->discovery) +
           (file_reader_is_open(reader) ? file_reader_unread_bytes(reader, file_reader_stamp(reader)) : 0);
}

static int64_t file_written_ms(const struct source *source, const struct chunk *chunk)
{
    const struct read_plan *plan = &((const struct file_source *)source)->cursor.plan;
    const struct extent *extent = read_plan_at(plan, (struct position){.part = chunk->start.part});
    return extent ? extent->written_ms : chunk->arrival_ms;
}

static void file_keep_layout(struct source *source, const struct chunk *end, struct slice layout,
                             bool is_final)
{
    read_plan_keep_layout(&cursor_of(source)->plan, end->start.part, layout);
    if (is_final && source->options.temporary)
        ((struct file_source *)source)->oldest_needed_part = end->start.part;
}

static struct slice file_earlier_layout(const struct source *source, const struct chunk *chunk)
{
    return read_plan_earlier_layout(&((const struct file_source *)source)->cursor.plan, chunk->start);
}

const struct source_kind file_source_kind = {
    .size = sizeof(struct file_source),
    .create = file_create,
    .close = file_close,
    .restore = file_load,
    .recall = file_load,
    .save = file_save,
    .start = file_start,
    .inspect = file_inspect,
    .find_unread = file_find_unread,
    .read = file_read,
    .committed = file_committed,
    .backlog = file_backlog,
    .written_ms = file_written_ms,
    .keep_layout = file_keep_layout,
    .earlier_layout = file_earlier_layout,
};
