#include "connector/file/file_cursor.h"

#include <inttypes.h>

#include "base/instant.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/log.h"

enum {
    /* A look at the directory is followed by a rest this many times as long, so that thousands of files
     * neither keep a waiting job busy nor are listed again for each that is added. */
    QUIET_REST_FACTOR = 200,
    BUSY_REST_FACTOR = 5,
    LONGEST_REST_MS = 2000,
};

void file_cursor_init(struct file_cursor *cursor, const struct source_options *options)
{
    *cursor = (struct file_cursor){.options = options};
    /* Under `follow` a replay has the journal, and nothing that happens to a file stops the job. */
    cursor->plan.keeps_sums = options->settings->at_end != AT_END_FOLLOW;
    file_discovery_init(&cursor->discovery, options, &cursor->plan);
}

void file_cursor_free(struct file_cursor *cursor)
{
    holes_free(&cursor->holes);
    cutter_free(&cursor->cutter);
    file_reader_close(&cursor->reader);
    file_discovery_free(&cursor->discovery);
    read_plan_free(&cursor->plan);
}

static enum at_end at_end(const struct file_cursor *cursor)
{
    return cursor->options->settings->at_end;
}

static bool is_live(const struct file_cursor *cursor)
{
    return at_end(cursor) == AT_END_FOLLOW;
}

static uint64_t uncut_bytes(const struct file_cursor *cursor)
{
    return cutter_uncut_bytes(&cursor->cutter) + holes_withheld_bytes(&cursor->holes);
}

static uint64_t read_offset(const struct file_cursor *cursor)
{
    return cursor->position.offset + uncut_bytes(cursor);
}

static bool is_read(const struct file_cursor *cursor, const struct extent *extent)
{
    return extent->state != EXTENT_OPEN && read_offset(cursor) >= extent->to;
}

static void end_extent(struct file_cursor *cursor, struct extent *extent, enum extent_state state)
{
    extent->state = state;
    extent->to = read_offset(cursor);
    read_plan_touch(&cursor->plan, extent);
}

bool file_cursor_refuse_missing(struct file_cursor *cursor, struct extent *extent, struct error *error)
{
    const char *path = extent_path(extent, &cursor->discovery.pattern);
    return error_set(error, ERROR_STATE,
                     "%s %s since the job read it, and no file beside it has the %" PRIu64
                     " bytes that it had; put it back as it was, or start over with --fresh",
                     extent->name, path_exists(path) ? "has changed" : "has gone",
                     extent->fingerprint.length);
}

void file_cursor_report_gap(const struct file_cursor *cursor, const struct extent *extent, uint64_t offset)
{
    if (!cursor->options->sampling)
        log_warning("gap in the input: %s was truncated, replaced or removed, and no file beside it has the "
                    "%" PRIu64 " bytes that were read; anything written after those is lost",
                    extent->name, offset);
}

/* Goes on with another reader, if that reaches as far. */
static bool adopt(struct file_cursor *cursor, const struct extent *extent, struct file_reader *reader,
                  struct error *error)
{
    file_reader_close(&cursor->reader);
    cursor->reader = *reader;
    *reader = (struct file_reader){0};
    cursor->reader.sum = extent->sum;
    cursor->reader.is_summing = cursor->plan.keeps_sums && !cursor->options->temporary;
    if (!file_reader_seek(&cursor->reader, read_offset(cursor), error))
        return false;
    if (cursor->reader.offset < read_offset(cursor))
        file_reader_close(&cursor->reader);
    return true;
}

/* Without its file, the extent ends here, unless a replay may need more of it. */
static bool reopen(struct file_cursor *cursor, struct extent *extent, struct error *error)
{
    struct file_reader found = {0};
    if (!file_discovery_locate(&cursor->discovery, extent, &found, error) ||
        (file_reader_is_open(&found) && !adopt(cursor, extent, &found, error)))
        return false;
    if (file_reader_is_open(&cursor->reader)) {
        if (cursor->was_truncated)
            log_info("%s was truncated; going on in its copy, %s. Lines written between the copy and the "
                     "truncation would be in neither",
                     extent->name, cursor->reader.path);
        return true;
    }
    if (!is_live(cursor) && (!cursor->plan.watching || cursor->position.offset < extent->to))
        return file_cursor_refuse_missing(cursor, extent, error);
    file_cursor_report_gap(cursor, extent, read_offset(cursor));
    end_extent(cursor, extent, EXTENT_TRUNCATED);
    return true;
}

/* With nothing in the journal to fall back on, the end of a file is noted before it is read, so that a
 * restart can tell whether all that the output came from is still there. */
static bool plans_ahead(const struct file_cursor *cursor)
{
    return !is_live(cursor) && !cursor->reader.decompressor;
}

static bool extend(struct file_cursor *cursor, struct extent *extent, struct error *error)
{
    if (!fingerprint_ahead(&cursor->reader, &extent->fingerprint, error))
        return false;
    if (extent->fingerprint.length > extent->to) {
        extent->to = extent->fingerprint.length;
        read_plan_touch(&cursor->plan, extent);
    }
    return true;
}

static void keep_up(struct file_cursor *cursor, struct extent *extent)
{
    extent->sum = cursor->reader.sum;
    if (cursor->reader.offset <= extent->to)
        return;
    extent->to = cursor->reader.offset;
    if (extent->to > extent->fingerprint.length)
        extent->fingerprint = fingerprint_so_far(&cursor->reader);
    if (is_live(cursor))
        read_plan_touch(&cursor->plan, extent);
}

/* Gives the cutter more, unless the reader is at the end of its file or has lost it. */
static bool read_more(struct file_cursor *cursor, struct extent *extent, bool *exhausted, struct error *error)
{
    struct file_reader *reader = &cursor->reader;
    uint64_t start = reader->offset;
    bool open = extent->state == EXTENT_OPEN, intact;
    if (open && plans_ahead(cursor) && start >= extent->to && !extend(cursor, extent, error))
        return false;
    uint64_t limit = !open || plans_ahead(cursor) ? extent->to : UINT64_MAX;
    if (holes_is_in_hole(&cursor->holes))
        cursor->holes.run_bytes += file_reader_skip_hole(reader, limit);
    size_t length = cutter_appetite(&cursor->cutter, cursor->options->chunk_bytes);
    if (reader->offset + length > limit)
        length = limit > reader->offset ? limit - reader->offset : 0;
    if (!file_reader_read_on(reader, length, holes_inlet(&cursor->holes, &cursor->cutter), &intact, error))
        return false;
    if (!intact || (reader->offset == start && start < extent->to)) {
        file_reader_close(reader);
        cursor->was_truncated = true;
        return true;
    }
    keep_up(cursor, extent);
    *exhausted = reader->offset == start;
    return true;
}

static bool is_resting(const struct file_cursor *cursor, int64_t now_ms)
{
    int64_t rest_ms = cursor->look_ms * (cursor->has_changed ? BUSY_REST_FACTOR : QUIET_REST_FACTOR);
    return is_live(cursor) &&
           now_ms - cursor->looked_ms < time_max(FILE_POLL_MS, time_min(rest_ms, LONGEST_REST_MS));
}

/* What is left of the last look at the directory, or else what a new one finds. */
static bool find_unread(struct file_cursor *cursor, struct unread_file *unread, struct error *error)
{
    struct file_discovery *discovery = &cursor->discovery;
    *unread = (struct unread_file){0};
    if (discovery->pattern.is_glob && !file_discovery_next(discovery, &cursor->reader, unread, error))
        return false;
    int64_t now_ms = clock_steady_ms();
    if (file_reader_is_open(&unread->reader) || is_resting(cursor, now_ms))
        return true;
    if (!file_discovery_look(discovery, error))
        return false;
    cursor->look_ms = clock_steady_ms() - now_ms;
    cursor->has_changed = false;
    if (!file_discovery_next(discovery, &cursor->reader, unread, error))
        return false;
    if (discovery->pattern.is_glob || !file_reader_is_open(&unread->reader))
        cursor->looked_ms = clock_steady_ms();
    return true;
}

static bool begin_extent(struct file_cursor *cursor, struct unread_file *unread, struct error *error)
{
    struct extent *extent = file_discovery_begin(&cursor->discovery, unread);
    cursor->position = (struct position){.part = extent->part, .offset = extent->from};
    bool ok = adopt(cursor, extent, &unread->reader, error);
    extent->fingerprint = fingerprint_so_far(&cursor->reader);
    return ok;
}

static bool start_next_file(struct file_cursor *cursor, bool *waits, struct error *error)
{
    struct unread_file unread;
    if (!find_unread(cursor, &unread, error))
        return false;
    *waits = !file_reader_is_open(&unread.reader);
    return *waits || begin_extent(cursor, &unread, error);
}

/* Whether the end of a file that others may follow is taken as final without waiting for one of them. */
static bool ends_by_itself(const struct file_cursor *cursor, struct stamp stamp)
{
    bool whole = uncut_bytes(cursor) == 0, is_glob = cursor->discovery.pattern.is_glob;
    if (at_end(cursor) == AT_END_FINISH || cursor->reader.decompressor)
        return true;
    if (whole && is_glob && at_end(cursor) == AT_END_PAUSE)
        return true;
    return (is_glob || !whole) && file_discovery_is_settled(&cursor->discovery, stamp);
}

/* Whether the writer has gone on to another file. In a glob, another file does not show that. */
static bool is_superseded(struct file_cursor *cursor, struct extent *extent, bool *superseded, bool *waits,
                          struct error *error)
{
    struct unread_file unread;
    if (!find_unread(cursor, &unread, error))
        return false;
    if (unread.follows == extent) /* It has been replaced by a longer copy of itself. */
        return adopt(cursor, extent, &unread.reader, error);
    bool rotated = !cursor->discovery.pattern.is_glob && !unread.follows;
    *superseded = file_reader_is_open(&unread.reader) && (rotated || uncut_bytes(cursor) == 0);
    *waits = !*superseded;
    file_reader_close(&unread.reader);
    return true;
}

static bool meet_end(struct file_cursor *cursor, struct extent *extent, bool *waits, struct error *error)
{
    struct file_reader *reader = &cursor->reader;
    struct stamp stamp = file_reader_stamp(reader);
    if (reader->cut_short) {
        *waits = true;
        return !file_discovery_is_settled(&cursor->discovery, stamp) ||
               file_reader_check_whole(reader, error);
    }
    bool ends = ends_by_itself(cursor, stamp);
    if (!ends && !is_superseded(cursor, extent, &ends, waits, error))
        return false;
    if (*waits && plans_ahead(cursor) && extent->to > cursor->position.offset) {
        extent->to = cursor->position.offset; /* No output has come of the unfinished line. */
        read_plan_touch(&cursor->plan, extent);
    }
    if (!ends)
        return true;
    /* The last lines may have been written while we looked, or the file truncated. */
    bool exhausted = false;
    stamp = file_reader_stamp(reader);
    if (!read_more(cursor, extent, &exhausted, error))
        return false;
    if (exhausted) {
        extent->stamp = stamp;
        end_extent(cursor, extent, cursor->was_truncated ? EXTENT_TRUNCATED : EXTENT_ENDED);
    }
    return true;
}

static void enter(struct file_cursor *cursor, const struct extent *extent)
{
    if (cursor->position.part != extent->part)
        cursor->position = (struct position){.part = extent->part, .offset = extent->from};
}

/* The first bytes of a file say which way round UTF-16 is, wherever it is read from. */
static void resume_cutter(struct file_cursor *cursor)
{
    char opening[LONGEST_UNIT_BYTES];
    file_reader_copy_opening(&cursor->reader, opening, sizeof opening);
    cutter_resume(&cursor->cutter, cursor->position, opening);
}

static bool cut(struct file_cursor *cursor, const struct extent *extent, struct chunk *chunk)
{
    enum sequel sequel = !is_read(cursor, extent)        ? SEQUEL_MORE
                         : extent->state == EXTENT_ENDED ? SEQUEL_END
                                                         : SEQUEL_BREAK;
    resume_cutter(cursor);
    if (!holes_cut(&cursor->holes, &cursor->cutter, &cursor->options->framing, sequel, &cursor->position,
                   chunk)) {
        if (sequel == SEQUEL_MORE)
            return false;
        chunk->kind = CHUNK_FILE_END;
        chunk->start = cursor->position;
        cursor->position.closed = true;
        chunk->end = cursor->position;
        file_reader_close(&cursor->reader);
        holes_free(&cursor->holes);
        cutter_reset(&cursor->cutter);
        cursor->was_truncated = false;
        if (!cursor->discovery.pattern.is_glob)
            cursor->looked_ms = 0;
    }
    buffer_append_string(&chunk->name, extent->name);
    return true;
}

static bool advance(struct file_cursor *cursor, struct extent *extent, bool *waits, struct error *error)
{
    if (!extent)
        return start_next_file(cursor, waits, error);
    if (!file_reader_is_open(&cursor->reader))
        return reopen(cursor, extent, error);
    bool exhausted = false;
    return read_more(cursor, extent, &exhausted, error) &&
           (!exhausted || meet_end(cursor, extent, waits, error));
}

bool file_cursor_read(struct file_cursor *cursor, struct chunk *chunk, bool *waits, struct error *error)
{
    for (*waits = false; !*waits;) {
        struct extent *extent = read_plan_at(&cursor->plan, cursor->position);
        if (extent)
            enter(cursor, extent);
        if (extent && cut(cursor, extent, chunk))
            break;
        if (!advance(cursor, extent, waits, error))
            return false;
    }
    return true;
}

bool file_cursor_resume(struct file_cursor *cursor, struct extent *extent, struct error *error)
{
    enter(cursor, extent);
    return is_read(cursor, extent) || reopen(cursor, extent, error);
}
