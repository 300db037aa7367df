/* Reading a state directory, and copying from it. */
#include "recovery/checkpoints.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>

#include "recovery/layout.h"
#include "recovery/segments.h"
#include "recovery/store_files.h"

enum {
    MANIFEST_LIMIT_BYTES = 256 << 20
};

bool checkpoints_exist(const char *state_directory)
{
    struct error ignored;
    struct inventory inventory;
    bool found = false;
    layout_take_inventory(state_directory, &inventory, &ignored);
    for (size_t i = 0; i < inventory.count; i++) {
        const struct pieces *pieces = &inventory.items[i];
        found |= pieces->committed || pieces->id > 0;
    }
    free(inventory.items);
    struct segment_range segments;
    return found || (segments_find(state_directory, &segments, &ignored) && segments.first < segments.end);
}

bool checkpoints_list(const char *state_directory, uint64_t **ids, size_t *count, struct error *error)
{
    *ids = NULL;
    *count = 0;
    if (!path_exists(state_directory))
        return error_set(error, ERROR_STATE, "%s is not a state directory: it does not exist",
                         state_directory);
    struct inventory inventory;
    bool ok = layout_take_inventory(state_directory, &inventory, error);
    uint64_t *committed = memory_zeroed(inventory.count + 1, sizeof *committed);
    for (size_t i = 0; i < inventory.count; i++)
        if (inventory.items[i].committed)
            committed[(*count)++] = inventory.items[i].id;
    free(inventory.items);
    if (*count > 0) {
        *ids = committed;
        return true;
    }
    free(committed);
    if (ok && checkpoints_exist(state_directory))
        return error_set(error, ERROR_STATE,
                         "%s/" LAYOUT_CHECKPOINTS " has lost its manifests; restore it from a backup, or "
                         "start over with --fresh",
                         state_directory);
    if (ok)
        return error_set(error, ERROR_STATE,
                         "%s is not a state directory: it holds no checkpoint; give the job's state.dir, "
                         "which is JOB.state beside the job file unless it was set",
                         state_directory);
    return error_wrap(error,
                      "%s is not a state directory that can be read (a job's is its state.dir, or JOB.state)",
                      state_directory);
}

static bool decode_file(const char *path, struct slice bytes, uint64_t id, struct manifest *manifest,
                        struct error *error)
{
    if (!manifest_decode(bytes, manifest, error))
        return error_set(error, ERROR_STATE, "%s is %s", path, error->message);
    return manifest->id == id ||
           error_set(error, ERROR_STATE, "%s is damaged: it describes checkpoint %" PRIu64, path,
                     manifest->id);
}

bool checkpoint_read(const char *state_directory, uint64_t id, struct manifest *manifest, struct error *error)
{
    *manifest = (struct manifest){0};
    char *path = checkpoint_manifest_path(state_directory, id);
    struct buffer bytes = {0};
    bool ok = file_read_whole(path, MANIFEST_LIMIT_BYTES, &bytes, error) &&
              decode_file(path, buffer_slice(&bytes), id, manifest, error);
    if (!ok) {
        bool too_new = manifest->too_new;
        manifest_free(manifest);
        manifest->too_new = too_new;
        error->kind = ERROR_STATE;
    }
    buffer_free(&bytes);
    free(path);
    return ok;
}

static bool has_piece(const char *state_directory, uint64_t id, enum piece piece)
{
    char *path = layout_piece_path(state_directory, id, piece);
    bool exists = path_exists(path);
    free(path);
    return exists;
}

bool checkpoint_is_retired(const char *state_directory, uint64_t id)
{
    return !has_piece(state_directory, id, PIECE_MANIFEST) && !has_piece(state_directory, id, PIECE_NEWEST);
}

bool checkpoint_pin(const char *state_directory, uint64_t id, int *pin, struct error *error)
{
    char *path = checkpoint_manifest_path(state_directory, id);
    bool ok = file_open(path, O_RDONLY, pin, error);
    if (ok)
        flock(*pin, LOCK_SH); /* Where there are no locks, no job can be running. */
    else
        error->kind = ERROR_STATE;
    free(path);
    return ok;
}

char *checkpoint_manifest_path(const char *state_directory, uint64_t id)
{
    return layout_piece_path(state_directory, id, PIECE_MANIFEST);
}

char *checkpoint_store_path(const char *state_directory, uint64_t id)
{
    return layout_piece_path(state_directory, id, PIECE_STORE);
}

bool checkpoint_check(const char *state_directory, const struct manifest *manifest, struct error *error)
{
    return store_files_check(state_directory, manifest, error) &&
           journal_check(state_directory, progress_journal_start(&manifest->progress), manifest->journal_end,
                         error);
}
