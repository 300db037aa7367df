/* Writing a state directory. */
#include "recovery/checkpoints.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/instant.h"
#include "os/clock.h"
#include "os/log.h"
#include "recovery/layout.h"
#include "recovery/lock.h"
#include "recovery/retention.h"
#include "recovery/store_files.h"

struct checkpoints {
    char *state_directory, *directory, *work_directory;
    struct lock lock;
    uint64_t next_id;
    uint64_t marked_id; /* Which has the PIECE_NEWEST. */
    uint64_t oldest_fallback;
    struct kept *kept; /* Those whose manifests can be read, oldest first. */
    size_t kept_count, kept_capacity;
    struct manifest previous; /* What the working database was restored from, or last gave. */
};

static bool remove_piece(const struct checkpoints *checkpoints, uint64_t id, enum piece piece,
                         struct error *error)
{
    char *path = layout_piece_path(checkpoints->state_directory, id, piece);
    bool ok = path_remove(path, error);
    free(path);
    return ok;
}

static void keep(struct checkpoints *checkpoints, const struct manifest *manifest)
{
    checkpoints->kept = memory_grow(checkpoints->kept, &checkpoints->kept_capacity,
                                    checkpoints->kept_count + 1, sizeof *checkpoints->kept);
    checkpoints->kept[checkpoints->kept_count++] = (struct kept){
        .id = manifest->id,
        .created_ms = time_max(-TIME_LIMIT_MS, time_min(manifest->created_ms, TIME_LIMIT_MS)),
        .journal_start = progress_journal_start(&manifest->progress),
    };
    if (manifest->oldest_fallback > checkpoints->oldest_fallback)
        checkpoints->oldest_fallback = manifest->oldest_fallback;
}

/* Needs no sync: the marker matters only once a manifest has been lost. */
static bool mark_newest(struct checkpoints *checkpoints, uint64_t id, struct error *error)
{
    char *from = layout_piece_path(checkpoints->state_directory, checkpoints->marked_id, PIECE_NEWEST);
    char *to = layout_piece_path(checkpoints->state_directory, id, PIECE_NEWEST);
    int descriptor;
    bool ok;
    if (path_exists(from))
        ok = file_rename(from, to, error);
    else if ((ok = file_open(to, O_WRONLY | O_CREAT, &descriptor, error)))
        close(descriptor);
    checkpoints->marked_id = id;
    free(from);
    free(to);
    return ok;
}

static bool take_over(struct checkpoints *checkpoints, const struct pieces *pieces, struct error *error)
{
    struct manifest manifest;
    struct error ignored; /* checkpoints_choose reports it, if it matters. */
    if (pieces->has[PIECE_MANIFEST] &&
        checkpoint_read(checkpoints->state_directory, pieces->id, &manifest, &ignored)) {
        keep(checkpoints, &manifest);
        manifest_free(&manifest);
    }
    if (pieces->has[PIECE_NEWEST])
        checkpoints->marked_id = pieces->id;
    return remove_piece(checkpoints, pieces->id, PIECE_PARTIAL_MANIFEST, error) &&
           remove_piece(checkpoints, pieces->id, PIECE_PARTIAL_STORE, error);
}

/* A store without a manifest was never committed, or was being retired. With no checkpoint beside
 * it, though, it may be all that is left to show that there was state here. */
static bool remove_orphans(struct checkpoints *checkpoints, const struct inventory *inventory,
                           struct error *error)
{
    if (checkpoints->kept_count == 0 && checkpoints->next_id > 0)
        return true;
    for (size_t i = 0; i < inventory->count; i++)
        if (!inventory->items[i].committed &&
            !remove_piece(checkpoints, inventory->items[i].id, PIECE_STORE, error))
            return false;
    return true;
}

static bool survey(struct checkpoints *checkpoints, struct error *error)
{
    struct inventory inventory;
    bool ok = layout_take_inventory(checkpoints->state_directory, &inventory, error);
    if (inventory.count > 0 && checkpoints_exist(checkpoints->state_directory))
        checkpoints->next_id = inventory.items[inventory.count - 1].id + 1;
    for (size_t i = 0; ok && i < inventory.count; i++)
        ok = take_over(checkpoints, &inventory.items[i], error);
    ok = ok && remove_orphans(checkpoints, &inventory, error);
    free(inventory.items);
    return ok;
}

static bool check_not_moving(const char *state_directory, struct error *error)
{
    char *moving = path_join(state_directory, LAYOUT_MOVING);
    bool ok =
        !path_exists(moving) ||
        error_set(error, ERROR_STATE,
                  "--fresh was interrupted while it moved the old state into %s; run with --fresh again",
                  moving);
    free(moving);
    return ok;
}

/* A process that was killed may have left names unsynced, and this one is about to rely on them. */
static bool settle_directories(const struct checkpoints *checkpoints, struct error *error)
{
    return directory_create_private(checkpoints->directory, error) &&
           directory_sync(checkpoints->directory, error);
}

bool checkpoints_open(const char *state_directory, struct checkpoints **opened, struct error *error)
{
    struct checkpoints *checkpoints = memory_zeroed(1, sizeof *checkpoints);
    checkpoints->state_directory = string_copy(state_directory);
    checkpoints->directory = path_join(state_directory, LAYOUT_CHECKPOINTS);
    checkpoints->work_directory = path_join(state_directory, LAYOUT_WORK);
    bool ok = lock_take(state_directory, &checkpoints->lock, error) &&
              check_not_moving(state_directory, error) && settle_directories(checkpoints, error) &&
              survey(checkpoints, error);
    if (!ok)
        checkpoints_close(checkpoints);
    *opened = ok ? checkpoints : NULL;
    return ok;
}

void checkpoints_close(struct checkpoints *checkpoints)
{
    if (!checkpoints)
        return;
    lock_release(&checkpoints->lock);
    manifest_free(&checkpoints->previous);
    free(checkpoints->kept);
    free(checkpoints->work_directory);
    free(checkpoints->directory);
    free(checkpoints->state_directory);
    free(checkpoints);
}

/* On failure, `*may_fall_back` says whether an older checkpoint is worth trying. */
static bool try_checkpoint(const struct checkpoints *checkpoints, uint64_t id, struct checkpoint_test test,
                           struct manifest *manifest, bool *may_fall_back, struct error *error)
{
    if (checkpoint_read(checkpoints->state_directory, id, manifest, error) &&
        checkpoint_check(checkpoints->state_directory, manifest, error) &&
        (!test.passes || test.passes(test.context, manifest, error)))
        return true;
    *may_fall_back = error->kind == ERROR_STATE && !manifest->too_new;
    manifest_free(manifest);
    return false;
}

bool checkpoints_choose(struct checkpoints *checkpoints, struct checkpoint_test test,
                        struct manifest *manifest, struct error *error)
{
    *manifest = (struct manifest){0};
    uint64_t *ids;
    size_t count;
    if (!checkpoints_list(checkpoints->state_directory, &ids, &count, error))
        return false;
    struct error newest = {0};
    bool found = false, may_fall_back = true;
    while (may_fall_back && count > 0 && ids[count - 1] >= checkpoints->oldest_fallback) {
        uint64_t id = ids[--count];
        if ((found = try_checkpoint(checkpoints, id, test, manifest, &may_fall_back, error)))
            break;
        if (may_fall_back && strcmp(error->message, newest.message) == 0)
            log_warning("cannot use checkpoint %" PRIu64 " either", id);
        else if (may_fall_back)
            log_warning("cannot use checkpoint %" PRIu64 ": %s", id, error->message);
        if (newest.kind == ERROR_NONE)
            newest = *error;
    }
    free(ids);
    if (found || !may_fall_back)
        return found;
    return error_set(
        error, ERROR_STATE,
        "no checkpoint in %s can be used: %s; restore what is damaged from a backup, or start over "
        "with --fresh",
        checkpoints->state_directory, newest.message);
}

static bool set_piece_aside(const struct checkpoints *checkpoints, const struct pieces *pieces,
                            enum piece piece, struct error *error)
{
    if (!pieces->has[piece])
        return true;
    char *path = layout_piece_path(checkpoints->state_directory, pieces->id, piece);
    char *aside = string_format("%s" LAYOUT_DAMAGED, path);
    bool ok = file_rename(path, aside, error);
    free(aside);
    free(path);
    return ok;
}

static bool is_kept(const struct checkpoints *checkpoints, uint64_t id)
{
    for (size_t i = 0; i < checkpoints->kept_count; i++)
        if (checkpoints->kept[i].id == id)
            return true;
    return false;
}

/* Sets aside the checkpoints after `id`, and any before it whose manifests cannot be read. Their
 * names stay, so that their ids stay taken. */
static bool set_aside_unusable(struct checkpoints *checkpoints, uint64_t id, struct error *error)
{
    while (checkpoints->kept_count > 0 && checkpoints->kept[checkpoints->kept_count - 1].id > id)
        checkpoints->kept_count--;
    struct inventory inventory;
    bool ok = layout_take_inventory(checkpoints->state_directory, &inventory, error);
    for (size_t i = 0; ok && i < inventory.count; i++) {
        const struct pieces *pieces = &inventory.items[i];
        if (!pieces->committed || is_kept(checkpoints, pieces->id))
            continue;
        log_warning("setting aside checkpoint %" PRIu64 ", which cannot be used, as %s/%010" PRIu64
                    ".*" LAYOUT_DAMAGED,
                    pieces->id, checkpoints->directory, pieces->id);
        ok = set_piece_aside(checkpoints, pieces, PIECE_STORE, error) &&
             set_piece_aside(checkpoints, pieces, PIECE_MANIFEST, error) &&
             set_piece_aside(checkpoints, pieces, PIECE_NEWEST, error);
    }
    free(inventory.items);
    return ok && mark_newest(checkpoints, id, error);
}

bool checkpoints_prepare_work(struct checkpoints *checkpoints, const struct manifest *manifest,
                              const char **work_directory, struct error *error)
{
    *work_directory = checkpoints->work_directory;
    manifest_free(&checkpoints->previous);
    if (!manifest)
        return path_remove(checkpoints->work_directory, error);
    manifest_copy(&checkpoints->previous, manifest);
    return set_aside_unusable(checkpoints, manifest->id, error) &&
           store_files_transfer(checkpoints->state_directory, manifest, TRANSFER_TO_WORK,
                                checkpoints->work_directory, error);
}

bool checkpoints_reserve(struct checkpoints *checkpoints, uint64_t *id, struct error *error)
{
    *id = checkpoints->next_id++;
    return remove_piece(checkpoints, *id, PIECE_STORE, error);
}

/* The store's name is synced first, or a power cut could keep the manifest and lose the store. */
static bool commit(struct checkpoints *checkpoints, struct manifest *manifest, struct error *error)
{
    manifest->oldest_fallback = manifest->rewound ? manifest->id : checkpoints->oldest_fallback;
    char *path = checkpoint_manifest_path(checkpoints->state_directory, manifest->id);
    struct buffer bytes = {0};
    manifest_encode(manifest, &bytes);
    bool ok = directory_sync(checkpoints->directory, error) &&
              file_replace_durably(path, buffer_slice(&bytes), error) &&
              mark_newest(checkpoints, manifest->id, error);
    buffer_free(&bytes);
    free(path);
    if (ok)
        keep(checkpoints, manifest);
    return ok || error_wrap(error, "committing checkpoint %" PRIu64, manifest->id);
}

bool checkpoints_publish(struct checkpoints *checkpoints, struct manifest *manifest, struct error *error)
{
    if (!store_files_measure(checkpoints->state_directory, manifest, &checkpoints->previous, error))
        return false;
    manifest->duration_ms = time_max(0, clock_wall_ms() - manifest->created_ms);
    manifest_free(&checkpoints->previous);
    manifest_copy(&checkpoints->previous, manifest);
    return commit(checkpoints, manifest, error);
}

static bool adopt(struct checkpoints *checkpoints, const char *state_directory, struct manifest *manifest,
                  enum transfer transfer, uint64_t id, struct error *error)
{
    char *store = checkpoint_store_path(checkpoints->state_directory, id);
    bool ok = store_files_transfer(state_directory, manifest, transfer, store, error);
    free(store);
    manifest->id = id;
    return ok && commit(checkpoints, manifest, error);
}

bool checkpoints_republish(struct checkpoints *checkpoints, struct manifest *manifest, struct error *error)
{
    return adopt(checkpoints, checkpoints->state_directory, manifest, TRANSFER_TO_SIBLING,
                 checkpoints->next_id++, error);
}

bool checkpoint_copy(const char *state_directory, const struct manifest *manifest, uint64_t journal_end,
                     const char *destination, struct error *error)
{
    if (checkpoints_exist(destination))
        return error_usage(error, "%s already holds state; choose a new directory", destination);
    struct checkpoints *checkpoints;
    if (!checkpoints_open(destination, &checkpoints, error))
        return false;
    checkpoints->oldest_fallback = manifest->oldest_fallback;
    struct manifest copy;
    manifest_copy(&copy, manifest);
    bool ok = journal_copy(state_directory, progress_journal_start(&copy.progress), journal_end, destination,
                           error) &&
              adopt(checkpoints, state_directory, &copy, TRANSFER_AWAY, copy.id, error);
    manifest_free(&copy);
    checkpoints_close(checkpoints);
    return ok;
}

/* The manifest goes first, and durably, so that neither a reader nor a restart after a power cut
 * finds one whose files or journal are gone. */
static bool discard(struct checkpoints *checkpoints, size_t index, struct error *error)
{
    struct kept *kept = &checkpoints->kept[index];
    uint64_t id = kept->id;
    memmove(kept, kept + 1, (--checkpoints->kept_count - index) * sizeof *kept);
    return remove_piece(checkpoints, id, PIECE_MANIFEST, error) &&
           directory_sync(checkpoints->directory, error) && remove_piece(checkpoints, id, PIECE_STORE, error);
}

static bool discard_unless_pinned(struct checkpoints *checkpoints, uint64_t id, struct error *error)
{
    char *path = checkpoint_manifest_path(checkpoints->state_directory, id);
    int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    bool pinned = descriptor >= 0 && flock(descriptor, LOCK_EX | LOCK_NB) != 0;
    bool ok = pinned || checkpoints_remove(checkpoints, id, id + 1, error);
    if (descriptor >= 0)
        close(descriptor);
    free(path);
    return ok;
}

static bool discard_unwanted(struct checkpoints *checkpoints, const struct state_settings *settings,
                             uint64_t journal_end, struct error *error)
{
    size_t count = checkpoints->kept_count;
    struct kept *wanted = memory_zeroed(count + 1, sizeof *wanted);
    for (size_t i = 0; i < count; i++)
        wanted[i] = checkpoints->kept[i];
    bool ok = true;
    for (size_t index; ok && (index = retention_pick(wanted, count, settings, journal_end)) < count;) {
        ok = discard_unless_pinned(checkpoints, wanted[index].id, error);
        memmove(wanted + index, wanted + index + 1, (--count - index) * sizeof *wanted);
    }
    free(wanted);
    return ok;
}

bool checkpoints_retire(struct checkpoints *checkpoints, const struct state_settings *settings,
                        struct journal *journal, uint64_t journal_end, struct error *error)
{
    if (!discard_unwanted(checkpoints, settings, journal_end, error))
        return false;
    /* A rewind's checkpoint may reach further back than older ones do. */
    uint64_t needed_from = journal_end;
    for (size_t i = 0; i < checkpoints->kept_count; i++)
        if (checkpoints->kept[i].journal_start < needed_from)
            needed_from = checkpoints->kept[i].journal_start;
    return journal_trim(journal, needed_from, error);
}

bool checkpoints_remove(struct checkpoints *checkpoints, uint64_t first, uint64_t end, struct error *error)
{
    for (size_t i = 0; i < checkpoints->kept_count && checkpoints->kept[i].id < end;) {
        if (checkpoints->kept[i].id < first)
            i++;
        else if (!discard(checkpoints, i, error))
            return false;
    }
    return true;
}
