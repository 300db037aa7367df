/* Lines into a directory, exactly once. A line's key names its partition, and each partition has a file sink
 * of its own, of which only so many are open at once. The position lists all of theirs. */
#include <pthread.h>

#include "base/text.h"
#include "connector/file/directory_parts.h"
#include "connector/file/rotated_outputs.h"
#include "connector/sink_kind.h"
#include "os/file.h"
#include "os/log.h"

enum {
    MOST_OPEN_PARTS = 64
};

struct directory_sink {
    struct sink sink;
    struct sink_settings settings;
    struct parts parts;
    size_t ahead_count;
    uint64_t use_count;
    pthread_mutex_t mutex; /* Held to change `open`, and by the thread that syncs them. */
    struct part *open[MOST_OPEN_PARTS];
    size_t open_count;
    struct lines group; /* One partition's, on their way. */
};

static bool close_least_used(struct directory_sink *directory, struct error *error)
{
    size_t oldest = 0;
    for (size_t i = 1; i < directory->open_count; i++)
        if (directory->open[i]->last_use < directory->open[oldest]->last_use)
            oldest = i;
    struct part *part = directory->open[oldest];
    if (!sink_sync(part->sink, error))
        return false;
    pthread_mutex_lock(&directory->mutex);
    directory->open[oldest] = directory->open[--directory->open_count];
    pthread_mutex_unlock(&directory->mutex);
    part->position = sink_position(part->sink);
    sink_close(part->sink);
    part_settings_free(part->settings);
    part->sink = NULL;
    part->settings = NULL;
    return true;
}

static bool open_part(struct directory_sink *directory, struct part *part, struct error *error)
{
    part->last_use = ++directory->use_count;
    if (part->sink)
        return true;
    if (directory->open_count == MOST_OPEN_PARTS && !close_least_used(directory, error))
        return false;
    bool was_removed;
    if (!part_pass_removed(&directory->settings, part, &was_removed, error))
        return false;
    if (!part->settings)
        part->settings = part_settings_make(&directory->settings, part->partition);
    if (!sink_open(&(struct sink_options){.settings = part->settings, .position = part->position},
                   &part->sink, error))
        return false;
    pthread_mutex_lock(&directory->mutex);
    directory->open[directory->open_count++] = part;
    pthread_mutex_unlock(&directory->mutex);
    return true;
}

static void note_if_caught_up(struct directory_sink *directory, struct part *part)
{
    if (part->is_ahead && !sink_is_catching_up(part->sink)) {
        part->is_ahead = false;
        directory->ahead_count--;
    }
}

static bool write_part(struct directory_sink *directory, struct slice partition, const struct lines *lines,
                       struct error *error)
{
    struct part *part = parts_find(&directory->parts, partition);
    if (!open_part(directory, part, error))
        return false;
    uint64_t rotations_before = sink_rotation_count(part->sink);
    if (!sink_write(part->sink, lines, error))
        return false;
    directory->sink.rotation_count += sink_rotation_count(part->sink) - rotations_before;
    note_if_caught_up(directory, part);
    return true;
}

static int compare_lines(const void *a, const void *b, void *lines)
{
    size_t left = *(const size_t *)a, right = *(const size_t *)b;
    int order = slice_compare(lines_key(lines, left), lines_key(lines, right));
    return order ? order : (left > right) - (left < right);
}

static bool directory_sink_write(struct sink *sink, const struct lines *lines, struct error *error)
{
    struct directory_sink *directory = (struct directory_sink *)sink;
    sink->position.lines += lines->count;
    sink->position.bytes += lines->text.length;
    if (!lines->keyed)
        return write_part(directory, slice_of(""), lines, error);
    size_t *order = memory_zeroed(lines->count, sizeof *order);
    for (size_t i = 0; i < lines->count; i++)
        order[i] = i;
    qsort_r(order, lines->count, sizeof *order, compare_lines, (void *)lines);
    bool ok = true;
    for (size_t i = 0; ok && i < lines->count;) {
        struct slice partition = lines_key(lines, order[i]);
        lines_clear(&directory->group);
        for (; i < lines->count && slice_equal(lines_key(lines, order[i]), partition); i++)
            lines_append(&directory->group, lines, order[i], order[i] + 1);
        ok = write_part(directory, partition, &directory->group, error);
    }
    free(order);
    return ok;
}

static void directory_sink_capture(struct sink *sink)
{
    parts_pack(&((struct directory_sink *)sink)->parts, &sink->position.parts);
}

static bool directory_sink_sync(struct sink *sink, struct error *error)
{
    struct directory_sink *directory = (struct directory_sink *)sink;
    bool ok = true;
    pthread_mutex_lock(&directory->mutex);
    for (size_t i = 0; ok && i < directory->open_count; i++)
        ok = sink_sync(directory->open[i]->sink, error);
    pthread_mutex_unlock(&directory->mutex);
    return ok;
}

static bool directory_sink_check_in_place(struct sink *sink, struct error *error)
{
    struct directory_sink *directory = (struct directory_sink *)sink;
    for (size_t i = 0; i < directory->open_count; i++) {
        struct sink *part = directory->open[i]->sink;
        uint64_t rotations_before = sink_rotation_count(part);
        if (!sink_check_in_place(part, error))
            return false;
        sink->rotation_count += sink_rotation_count(part) - rotations_before;
    }
    return true;
}

static bool directory_sink_is_catching_up(const struct sink *sink)
{
    return ((const struct directory_sink *)sink)->ahead_count > 0;
}

static bool directory_sink_stop_catching_up(struct sink *sink, struct error *error)
{
    struct directory_sink *directory = (struct directory_sink *)sink;
    for (size_t i = 0; i < directory->parts.count; i++) {
        struct part *part = directory->parts.items[i];
        if (part->is_ahead &&
            !(open_part(directory, part, error) && sink_stop_catching_up(part->sink, error)))
            return false;
        note_if_caught_up(directory, part);
    }
    return true;
}

static bool directory_sink_open(const struct sink_options *options, struct sink **sink, struct error *error)
{
    struct directory_sink *directory = memory_zeroed(1, sizeof *directory);
    *sink = &directory->sink;
    directory->settings = *options->settings;
    directory->settings.path = string_copy(options->settings->path);
    directory->sink.position =
        (struct sink_position){options->position.lines, .bytes = options->position.bytes};
    directory->parts.ahead_since_ns = rotated_since_ns(options->position, options->position_ms);
    pthread_mutex_init(&directory->mutex, NULL);
    if (!directory_create(directory->settings.path, error) ||
        !parts_load(&directory->settings, options->position, &directory->parts, error))
        return false;
    for (size_t i = 0; i < directory->parts.count; i++)
        directory->ahead_count += directory->parts.items[i]->is_ahead;
    size_t removed_count = directory->parts.removed_count;
    if (removed_count > 0)
        log_warning(
            "%s partition%s of %s had been written and can no longer be found; the job goes on without %s",
            label_count(removed_count).text, removed_count == 1 ? "" : "s", directory->settings.path,
            removed_count == 1 ? "it" : "them");
    return true;
}

static void directory_sink_close(struct sink *sink)
{
    struct directory_sink *directory = (struct directory_sink *)sink;
    parts_free(&directory->parts);
    pthread_mutex_destroy(&directory->mutex);
    lines_free(&directory->group);
    buffer_free(&sink->position.parts);
    free((char *)directory->settings.path);
    free(directory);
}

const struct sink_kind directory_sink_kind = {
    .open = directory_sink_open,
    .close = directory_sink_close,
    .write = directory_sink_write,
    .capture = directory_sink_capture,
    .sync = directory_sink_sync,
    .check_in_place = directory_sink_check_in_place,
    .is_catching_up = directory_sink_is_catching_up,
    .stop_catching_up = directory_sink_stop_catching_up,
    .check_unused = parts_check_unused,
    .check_holds = parts_check_holds,
    .check_withdrawable = parts_check_withdrawable,
    .withdraw = parts_withdraw,
    .move_aside = parts_move_aside,
};
