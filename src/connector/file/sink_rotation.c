#include "connector/file/sink_rotation.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/text.h"
#include "os/log.h"

enum {
    MOST_DISTURBANCES = 8 /* In a row. */
};

static bool create_directory(const struct file_sink *file, struct error *error)
{
    char *directory = path_parent(file->settings.path);
    bool ok = directory_create(directory, error);
    free(directory);
    return ok;
}

/* A series goes on under its next number, so that no name is used twice. */
static bool enter_file_after_rotation(struct file_sink *file, struct error *error)
{
    struct sink_position *position = &file->sink.position;
    *position =
        (struct sink_position){.lines = position->lines, .file = position->file + (position->file > 0)};
    file->sink.rotation_count++;
    return create_directory(file, error) && file_sink_enter_file(file, error);
}

/* Whatever the new file already holds is not the job's. */
static bool follow_rotation(struct file_sink *file, const struct disturbance *found, struct error *error)
{
    struct slice missing = buffer_slice(&found->missing);
    if (found->intact_bytes == 0 && file->header.length <= missing.length)
        missing = (struct slice){missing.data + file->header.length, missing.length - file->header.length};
    log_info("%s has been rotated, so the job goes on in a new file", file->path);
    return enter_file_after_rotation(file, error) &&
           file_sink_set_aside(file, file->sink.position.bytes, file->sink.position.bytes, error) &&
           file_sink_put(file, missing, error);
}

static bool refuse_as_lost(const struct file_sink *file, struct error *error)
{
    return error_set(
        error, ERROR_FAILED,
        "%s was truncated or changed under the job, and no rotated copy beside it has its lines; "
        "run the job again, and it writes them if it still has a checkpoint from before them",
        file->path);
}

static bool mend_file(struct file_sink *file, const struct disturbance *found, struct error *error)
{
    struct sink_position position = file->sink.position;
    if (!file_sink_set_aside(file, found->intact_bytes, found->intact_bytes, error) ||
        !file_write(file->descriptor, file->path, buffer_slice(&found->missing), error))
        return false;
    file->needs_sync = true;
    if (!series_check_contents(file->descriptor, file->path, position, false, error))
        return error->kind == ERROR_STATE && refuse_as_lost(file, error);
    if (found->missing.length > 0)
        log_warning("%s was truncated or changed, so its last %s have been written again", file->path,
                    label_bytes(found->missing.length).text);
    return file_watch_begin(&file->watch, file->path, file->descriptor, position.bytes, error);
}

/* The copy may itself be deleted before it is entered. */
static bool enter_copy_of(struct file_sink *file, const char *original, struct error *error)
{
    struct file_range written = {0, file->sink.position.bytes};
    for (int count = 1;; count++) {
        if (!create_directory(file, error) || !series_vacate(&file->settings, file->path, error) ||
            !file_copy(original, written, file->path, true, error))
            return false;
        if (file_sink_enter_file(file, error))
            return true;
        struct stat status;
        if (count == MOST_DISTURBANCES ||
            (stat(file->path, &status) == 0 && (uint64_t)status.st_size >= written.end))
            return false;
        flock(file->descriptor, LOCK_UN);
    }
}

static bool restore_file(struct file_sink *file, struct error *error)
{
    int kept = fcntl(file->descriptor, F_DUPFD_CLOEXEC, 0);
    if (kept < 0)
        return error_system(error, "cannot write %s again", file->path);
    char *deleted = descriptor_path(kept);
    bool ok = enter_copy_of(file, deleted, error);
    close(kept);
    if (ok)
        log_warning("%s was deleted or replaced, so it has been written again; to start a new file, move the "
                    "old one",
                    file->path);
    free(deleted);
    return ok;
}

static bool answer_disturbance(struct file_sink *file, const struct disturbance *found, struct error *error)
{
    if (found->kind == DISTURBANCE_LOST)
        return refuse_as_lost(file, error);
    if (found->holds_own_tail && ftruncate(file->descriptor, 0) != 0)
        return error_system(error, "cannot truncate %s", file->path);
    if (found->kind == DISTURBANCE_ROTATED) {
        /* Its lock would keep this very sink out of the file, if that is still at its path. */
        flock(file->descriptor, LOCK_UN);
        return follow_rotation(file, found, error);
    }
    return found->kind == DISTURBANCE_DELETED ? restore_file(file, error) : mend_file(file, found, error);
}

bool file_rotation_check(struct file_sink *file, bool just_written, struct error *error)
{
    if (file->descriptor < 0 || sink_is_catching_up(&file->sink))
        return true;
    for (int count = 0; !file_watch_is_undisturbed(&file->watch, just_written || count > 0); count++) {
        if (count == MOST_DISTURBANCES)
            return error_set(error, ERROR_FAILED,
                             "another program keeps changing %s; give the job a file of its own", file->path);
        struct disturbance found;
        bool ok = file_watch_inspect(&file->watch, &found, error) && answer_disturbance(file, &found, error);
        buffer_free(&found.missing);
        if (!ok)
            return false;
    }
    return true;
}

void file_rotation_expect(struct file_sink *file, int64_t since_ns)
{
    file->ahead_since_ns = since_ns;
    file->rotated_since_ns =
        rotated_has_lines(file->path, since_ns, buffer_slice(&file->header)) ? since_ns : NEVER;
}

static bool leave_rotated(struct file_sink *file, struct error *error)
{
    int64_t modified_ns = rotated_modified_ns(file->rotated);
    log_info("the earlier lines of %s are in %s", file->settings.path, rotated_path(file->rotated));
    rotated_close(file->rotated);
    file->rotated = NULL;
    if (!file_sink_change_descriptor(file, NULL, -1, error) || !enter_file_after_rotation(file, error))
        return false;
    /* Where a name is used again, only their times tell its copies apart. */
    bool has_new_name = file->sink.position.file > 0 && file->ahead_since_ns > 0;
    file_rotation_expect(file, has_new_name ? file->ahead_since_ns : modified_ns + 1);
    return true;
}

/* A file that starts with the line itself has not been rotated, whatever copies there are. */
static bool choose_rotated(struct file_sink *file, struct slice line, struct error *error)
{
    file->existing.length = 0;
    if (file->descriptor >= 0 && !file_read_at(file->descriptor, file->path, file->sink.position.bytes,
                                               line.length, &file->existing, error))
        return false;
    if (!slice_equal(buffer_slice(&file->existing), line))
        file->rotated =
            rotated_find_starting(file->path, file->rotated_since_ns, buffer_slice(&file->header), line);
    file->rotated_since_ns = NEVER;
    return true;
}

bool file_rotation_skip(struct file_sink *file, const struct lines *lines, size_t *next, struct error *error)
{
    while (*next < lines->count) {
        struct slice line = lines_text(lines, *next);
        if (file->rotated_since_ns != NEVER && !choose_rotated(file, line, error))
            return false;
        if (!file->rotated)
            break;
        bool held = rotated_skip(file->rotated, line);
        if (held) {
            digest_add(&file->digest, line, &file->sink.position);
            ++*next;
        }
        if ((!held || rotated_is_at_end(file->rotated)) && !leave_rotated(file, error))
            return false;
    }
    return true;
}

/* A position with no line before it in its file fits any file, so there the first line decides. */
bool file_rotation_resume(struct file_sink *file, struct error *error)
{
    struct sink_position *position = &file->sink.position;
    if (!create_directory(file, error) ||
        !series_locate(&file->settings, *position, false, &file->rotated, &file->digest, error))
        return false;
    bool at_start = position->bytes <= file->header.length;
    if (file->rotated && !at_start)
        return !rotated_is_at_end(file->rotated) || leave_rotated(file, error);
    if (file->rotated)
        *position = (struct sink_position){.lines = position->lines, .file = position->file};
    rotated_close(file->rotated);
    file->rotated = NULL;
    if (!file_sink_enter_file(file, error))
        return false;
    if (at_start)
        file_rotation_expect(file, file->ahead_since_ns);
    return true;
}

bool file_rotation_end_replay(struct file_sink *file, struct error *error)
{
    bool ok = !file->rotated || leave_rotated(file, error);
    file->rotated_since_ns = NEVER;
    return ok;
}
