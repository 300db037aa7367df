#include "connector/file/directory_parts.h"

#include "base/pack.h"
#include "connector/file/series.h"
#include "os/log.h"

enum {
    MOST_DEPTH = 64 /* Of directories within the sink's. */
};

struct part *parts_find(struct parts *parts, struct slice partition)
{
    size_t low = 0, high = parts->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int order = slice_compare(partition, slice_of(parts->items[middle]->partition));
        if (order == 0)
            return parts->items[middle];
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    parts->items = memory_grow(parts->items, &parts->capacity, parts->count + 1, sizeof(struct part *));
    memmove((void *)&parts->items[low + 1], (void *)&parts->items[low],
            (parts->count++ - low) * sizeof(struct part *));
    struct part *part = parts->items[low] = memory_zeroed(1, sizeof *part);
    part->partition = slice_to_string(partition);
    return part;
}

void parts_free(struct parts *parts)
{
    for (size_t i = 0; i < parts->count; i++) {
        sink_close(parts->items[i]->sink);
        part_settings_free(parts->items[i]->settings);
        free(parts->items[i]->partition);
        free(parts->items[i]);
    }
    free((void *)parts->items);
    *parts = (struct parts){0};
}

void parts_pack(const struct parts *parts, struct buffer *out)
{
    out->length = 0;
    for (size_t i = 0; i < parts->count; i++) {
        const struct part *part = parts->items[i];
        struct sink_position position = part->sink ? sink_position(part->sink) : part->position;
        if (position.lines == 0 && position.ahead_since_ns == 0)
            continue;
        pack_binary(out, slice_of(part->partition));
        const uint64_t numbers[] = {position.lines, position.file, position.bytes, position.checksum,
                                    position.tail_checksum};
        for (size_t n = 0; n < COUNT_OF(numbers); n++)
            msgpack_pack_uint64(out, numbers[n]);
        if (position.ahead_since_ns != 0)
            msgpack_pack_int64(out, position.ahead_since_ns);
    }
}

static bool unpack_parts(struct slice bytes, struct parts *parts, struct error *error)
{
    struct unpacker in = unpacker_of(bytes);
    while (!in.failed && !unpacker_done(&in)) {
        struct sink_position *position = &parts_find(parts, unpack_bytes(&in))->position;
        position->lines = unpack_unsigned(&in);
        position->file = unpack_unsigned(&in);
        position->bytes = unpack_unsigned(&in);
        position->checksum = unpack_unsigned(&in);
        position->tail_checksum = unpack_unsigned(&in);
        position->ahead_since_ns = unpack_peek(&in) == PACKED_INTEGER ? unpack_signed(&in) : 0;
    }
    return !in.failed ||
           error_set(error, ERROR_STATE, "the stored list of an output's parts does not decode");
}

struct sink_settings *part_settings_make(const struct sink_settings *directory, const char *partition)
{
    const char *extension = directory->format == LINES_CSV    ? "csv"
                            : directory->format == LINES_JSON ? "json"
                                                              : "txt";
    struct sink_settings *settings = memory_zeroed(1, sizeof *settings);
    *settings = *directory;
    settings->type = SINK_FILE;
    settings->is_part = true;
    settings->path =
        string_format("%s/%s%spart-0.%s", directory->path, partition, *partition ? "/" : "", extension);
    return settings;
}

void part_settings_free(struct sink_settings *settings)
{
    if (settings)
        free((char *)settings->path);
    free(settings);
}

static bool is_removed(const struct sink_settings *directory, const struct part *part, bool *removed,
                       struct error *error)
{
    *removed = false;
    if (!*part->partition || part->position.bytes == 0)
        return true;
    struct sink_settings *settings = part_settings_make(directory, part->partition);
    struct series series;
    bool ok = series_find(settings, &series, error);
    uint64_t number = part->position.file;
    *removed = ok && (series.count == 0 ||
                      (series.numbers[0] > number &&
                       !series_has_expired(settings, number, series.numbers[series.count - 1])));
    *removed = *removed && !series_was_rotated(settings, part->position);
    free(series.numbers);
    part_settings_free(settings);
    return ok;
}

bool part_pass_removed(const struct sink_settings *directory, struct part *part, bool *was_removed,
                       struct error *error)
{
    bool ok = is_removed(directory, part, was_removed, error);
    if (*was_removed)
        part->position = (struct sink_position){part->position.lines, .file = part->position.file + 1};
    return ok;
}

/* If none is left, it is rather the output that has been lost. */
static bool pass_removed(const struct sink_settings *directory, struct parts *parts, struct error *error)
{
    bool ok = true, is_any_left = false, removed;
    for (size_t i = 0; ok && !is_any_left && i < parts->count; i++) {
        ok = is_removed(directory, parts->items[i], &removed, error);
        is_any_left = !removed && parts->items[i]->position.bytes > 0;
    }
    for (size_t i = 0; ok && is_any_left && i < parts->count; i++) {
        ok = part_pass_removed(directory, parts->items[i], &removed, error);
        parts->removed_count += removed;
    }
    return ok;
}

/* Its first file may be all that it has had. */
static bool has_rotated_lines(const struct sink_settings *settings, int64_t since_ns)
{
    char *path = series_path(settings, series_number(settings, (struct sink_position){0}));
    bool found = rotated_has_lines(path, since_ns, (struct slice){0});
    free(path);
    return found;
}

static bool look_at_files(const struct sink_settings *directory, const char *partition, struct parts *parts,
                          struct error *error)
{
    struct sink_settings *settings = part_settings_make(directory, partition);
    uint64_t last;
    bool ok = series_last(settings, &last, error);
    if (ok && last > 0) {
        struct part *part = parts_find(parts, slice_of(partition));
        char *path = series_path(settings, last);
        struct stat status;
        part->is_ahead = last > series_number(settings, part->position) ||
                         (stat(path, &status) == 0 && (uint64_t)status.st_size > part->position.bytes);
        free(path);
    } else if (ok && has_rotated_lines(settings, parts->ahead_since_ns)) {
        parts_find(parts, slice_of(partition));
    }
    part_settings_free(settings);
    return ok;
}

static bool look_through(const struct sink_settings *directory, const char *partition, int depth,
                         struct parts *parts, struct error *error)
{
    char *path = string_format("%s/%s", directory->path, partition);
    struct directory_listing listing = {0};
    bool ok = !path_is_directory(path) || (look_at_files(directory, partition, parts, error) &&
                                           directory_list_subdirectories(path, &listing, error));
    for (size_t i = 0; ok && depth < MOST_DEPTH && i < listing.count; i++) {
        char *inner = string_format("%s%s%s", partition, *partition ? "/" : "", listing.names[i]);
        ok = !strchr(listing.names[i], '=') || look_through(directory, inner, depth + 1, parts, error);
        free(inner);
    }
    directory_listing_free(&listing);
    free(path);
    return ok;
}

bool parts_load(const struct sink_settings *directory, struct sink_position position, struct parts *parts,
                struct error *error)
{
    if (!unpack_parts(buffer_slice(&position.parts), parts, error) ||
        !pass_removed(directory, parts, error) || !look_through(directory, "", 0, parts, error))
        return false;
    for (size_t i = 0; i < parts->count; i++)
        if (parts->items[i]->position.ahead_since_ns == 0)
            parts->items[i]->position.ahead_since_ns = parts->ahead_since_ns;
    return true;
}

enum part_task {
    CHECK_UNUSED,
    CHECK_HOLDS,
    CHECK_HOLDS_THOROUGHLY,
    CHECK_WITHDRAWABLE,
    WITHDRAW,
};

static bool do_to_part(const struct sink_settings *settings, const struct part *part, enum part_task task,
                       struct error *error)
{
    switch (task) {
    case CHECK_UNUSED:
        return series_check_unused(settings, error);
    case CHECK_WITHDRAWABLE:
        return series_check_withdrawable(settings, part->position, error);
    case WITHDRAW:
        return !part->is_ahead || series_withdraw(settings, part->position, error);
    default:
        return series_check_holds(settings, part->position, task == CHECK_HOLDS_THOROUGHLY, error);
    }
}

static bool do_to_all(const struct sink_settings *directory, struct sink_position position,
                      enum part_task task, struct error *error)
{
    struct parts parts = {0};
    bool ok = parts_load(directory, position, &parts, error);
    for (size_t i = 0; ok && i < parts.count; i++) {
        struct sink_settings *settings = part_settings_make(directory, parts.items[i]->partition);
        ok = do_to_part(settings, parts.items[i], task, error);
        part_settings_free(settings);
    }
    parts_free(&parts);
    return ok;
}

bool parts_check_unused(const struct sink_settings *settings, struct error *error)
{
    if (path_exists(settings->path) && !path_is_directory(settings->path))
        return error_usage(
            error, "%s is a file, but a path with no extension is a directory of parts; choose another path",
            settings->path);
    return do_to_all(settings, (struct sink_position){0}, CHECK_UNUSED, error);
}

bool parts_check_holds(const struct sink_settings *settings, struct sink_position position, bool thorough,
                       struct error *error)
{
    return do_to_all(settings, position, thorough ? CHECK_HOLDS_THOROUGHLY : CHECK_HOLDS, error);
}

bool parts_check_withdrawable(const struct sink_settings *settings, struct sink_position position,
                              struct error *error)
{
    return do_to_all(settings, position, CHECK_WITHDRAWABLE, error);
}

bool parts_withdraw(const struct sink_settings *settings, struct sink_position position, struct error *error)
{
    return do_to_all(settings, position, WITHDRAW, error);
}

/* Only the job's own files go, since the directory may hold others' too. */
static bool move_part(const struct sink_settings *directory, const struct sink_settings *aside,
                      const char *partition, struct error *error)
{
    struct sink_settings *from = part_settings_make(directory, partition),
                         *to = part_settings_make(aside, partition);
    char *parent = path_parent(to->path);
    struct series series;
    bool ok = series_find(from, &series, error) && directory_create(parent, error);
    for (size_t i = series.count; ok && i-- > 0;) {
        char *old = series_path(from, series.numbers[i]), *new = series_path(to, series.numbers[i]);
        ok = file_rename(old, new, error);
        free(new);
        free(old);
    }
    ok = ok && directory_sync(parent, error) && directory_sync_parent(from->path, error);
    free(series.numbers);
    free(parent);
    part_settings_free(to);
    part_settings_free(from);
    return ok;
}

bool parts_move_aside(const struct sink_settings *settings, const char *suffix, struct error *error)
{
    struct parts parts = {0};
    struct sink_settings aside = *settings;
    char *path = path_unused(settings->path, suffix);
    aside.path = path;
    bool ok = parts_load(settings, (struct sink_position){0}, &parts, error);
    for (size_t i = 0; ok && i < parts.count; i++)
        ok = move_part(settings, &aside, parts.items[i]->partition, error);
    if (ok && parts.count > 0)
        log_info("moved the parts in %s to %s", settings->path, path);
    parts_free(&parts);
    free(path);
    return ok;
}
