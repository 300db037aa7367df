/* Lines into a file, or a series of them, exactly once. Replay gives the bytes that the file already
 * holds, so they are compared and skipped, and writing goes on from the file's end. */
#include <fcntl.h>
#include <unistd.h>

#include "connector/file/sink_rotation.h"

static bool file_sink_is_catching_up(const struct sink *sink)
{
    const struct file_sink *file = (const struct file_sink *)sink;
    return sink->position.bytes < file->held_bytes || sink->position.file < file->last_file ||
           file->rotated || file->rotated_since_ns != NEVER;
}

/* A checkpoint in mid-replay is younger than the lines that follow it, and so than their rotated copies. */
static void file_sink_capture(struct sink *sink)
{
    const struct file_sink *file = (const struct file_sink *)sink;
    bool at_start = sink->position.bytes <= file->header.length;
    sink->position.ahead_since_ns = at_start && file_sink_is_catching_up(sink) ? file->begun_ns : 0;
}

static bool roll(struct file_sink *file, struct error *error)
{
    struct sink_position *position = &file->sink.position;
    if (position->bytes < file->held_bytes &&
        !file_sink_set_aside(file, position->bytes, position->bytes, error))
        return false;
    *position = (struct sink_position){.lines = position->lines, .file = position->file + 1};
    return file_sink_enter_file(file, error);
}

/* A line starts a new file if it would take the current one past its size, unless it is the first. */
static bool write_rolling(struct file_sink *file, const struct lines *lines, size_t first,
                          struct error *error)
{
    size_t start = first ? lines->ends[first - 1].text : 0, end = start;
    for (size_t i = first; i < lines->count; end = lines->ends[i++].text) {
        uint64_t size_bytes = file->sink.position.bytes + (end - start);
        if (size_bytes <= file->header.length ||
            size_bytes + (lines->ends[i].text - end) <= (uint64_t)file->settings.roll_bytes)
            continue;
        if (!file_sink_put(file, (struct slice){lines->text.data + start, end - start}, error) ||
            !roll(file, error))
            return false;
        start = end;
    }
    return file_sink_put(file, (struct slice){lines->text.data + start, end - start}, error);
}

static bool file_sink_set_header(struct sink *sink, struct slice header, struct error *error)
{
    struct file_sink *file = (struct file_sink *)sink;
    buffer_assign(&file->header, header);
    return sink->position.bytes > 0 || file_sink_put(file, header, error);
}

static bool file_sink_write(struct sink *sink, const struct lines *lines, struct error *error)
{
    struct file_sink *file = (struct file_sink *)sink;
    sink->position.lines += lines->count;
    size_t skipped;
    if (!file_rotation_check(file, false, error) || !file_rotation_skip(file, lines, &skipped, error))
        return false;
    size_t start = skipped ? lines->ends[skipped - 1].text : 0;
    bool ok = file->settings.roll_bytes > 0
                  ? write_rolling(file, lines, skipped, error)
                  : file_sink_put(file, (struct slice){lines->text.data + start, lines->text.length - start},
                                  error);
    return ok && file_rotation_check(file, true, error);
}

static bool file_sink_check_in_place(struct sink *sink, struct error *error)
{
    return file_rotation_check((struct file_sink *)sink, false, error);
}

static bool file_sink_stop_catching_up(struct sink *sink, struct error *error)
{
    struct file_sink *file = (struct file_sink *)sink;
    if (!file_rotation_end_replay(file, error))
        return false;
    /* New lines must not go to a file that has been removed. */
    return file_sink_set_aside(file, sink->position.bytes, sink->position.bytes, error) &&
           (file->descriptor >= 0 || roll(file, error));
}

static bool file_sink_open(const struct sink_options *options, struct sink **sink, struct error *error)
{
    struct file_sink *file = memory_zeroed(1, sizeof *file);
    *sink = &file->sink;
    file->settings = *options->settings;
    file->settings.path = string_copy(options->settings->path);
    file->sink.position = options->position;
    file->sink.position.file = series_number(&file->settings, options->position);
    file->mode = options->is_private ? 0600 : 0666;
    file->descriptor = -1;
    file->rotated_since_ns = NEVER;
    buffer_assign(&file->header, options->header);
    pthread_mutex_init(&file->mutex, NULL);
    return series_last(&file->settings, &file->last_file, error) &&
           file_rotation_resume(file, options->position_ms, error);
}

static void file_sink_close(struct sink *sink)
{
    struct file_sink *file = (struct file_sink *)sink;
    if (file->descriptor >= 0)
        close(file->descriptor);
    pthread_mutex_destroy(&file->mutex);
    rotated_close(file->rotated);
    file_watch_free(&file->watch);
    digest_free(&file->digest);
    buffer_free(&file->existing);
    buffer_free(&file->header);
    free(file->path);
    free((char *)file->settings.path);
    free(file);
}

const struct sink_kind file_sink_kind = {
    .open = file_sink_open,
    .close = file_sink_close,
    .set_header = file_sink_set_header,
    .write = file_sink_write,
    .capture = file_sink_capture,
    .sync = file_sink_sync,
    .check_in_place = file_sink_check_in_place,
    .is_catching_up = file_sink_is_catching_up,
    .stop_catching_up = file_sink_stop_catching_up,
    .check_unused = series_check_unused,
    .check_holds = series_check_holds,
    .was_rotated = series_was_rotated,
    .check_withdrawable = series_check_withdrawable,
    .withdraw = series_withdraw,
    .move_aside = series_move_aside,
};
