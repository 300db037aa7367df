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

/* It may have rolled just here before, into a file that has since been rotated. */
static bool is_at_end_of_held(const struct file_sink *file)
{
    return file->sink.position.bytes == file->held_bytes && file->held_bytes > file->header.length;
}

/* A checkpoint in mid-replay is younger than the lines that follow it, and so than their rotated copies. */
static void file_sink_capture(struct sink *sink)
{
    const struct file_sink *file = (const struct file_sink *)sink;
    bool is_behind = file_sink_is_catching_up(sink) || is_at_end_of_held(file);
    sink->position.ahead_since_ns = is_behind ? file->ahead_since_ns : 0;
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

/* The first line that would take the current file past its size, unless it is that file's first. */
static size_t find_roll(const struct file_sink *file, const struct lines *lines, size_t first)
{
    if (file->settings.roll_bytes <= 0)
        return lines->count;
    uint64_t size_bytes = file->sink.position.bytes;
    for (size_t i = first; i < lines->count; i++) {
        size_t length = lines_text(lines, i).length;
        if (size_bytes > file->header.length && size_bytes + length > (uint64_t)file->settings.roll_bytes)
            return i;
        size_bytes += length;
    }
    return lines->count;
}

/* Moves `*next` on, to the end or to a line that starts a new file. */
static bool write_to_one_file(struct file_sink *file, const struct lines *lines, size_t *next,
                              struct error *error)
{
    if (!file_rotation_skip(file, lines, next, error))
        return false;
    size_t start = *next ? lines->ends[*next - 1].text : 0;
    *next = find_roll(file, lines, *next);
    size_t end = *next ? lines->ends[*next - 1].text : 0;
    if (!file_sink_put(file, (struct slice){lines->text.data + start, end - start}, error))
        return false;
    if (*next == lines->count)
        return true;
    bool was_replayed = is_at_end_of_held(file) || file->descriptor < 0; /* `keep` has removed it. */
    if (!roll(file, error))
        return false;
    if (was_replayed)
        file_rotation_expect(file, file->ahead_since_ns);
    return true;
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
    bool ok = file_rotation_check(file, false, error);
    for (size_t next = 0; ok && next < lines->count;)
        ok = write_to_one_file(file, lines, &next, error);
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
    file->ahead_since_ns = rotated_since_ns(options->position, options->position_ms);
    file->rotated_since_ns = NEVER;
    buffer_assign(&file->header, options->header);
    pthread_mutex_init(&file->mutex, NULL);
    return series_last(&file->settings, &file->last_file, error) && file_rotation_resume(file, error);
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
