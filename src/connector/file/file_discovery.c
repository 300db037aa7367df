#include "connector/file/file_discovery.h"

#include "connector/file/file_edits.h"
#include "connector/file/file_order.h"
#include "connector/file/layout_recovery.h"
#include "connector/file/rotated_inputs.h"
#include "connector/source.h"
#include "os/file.h"
#include "os/log.h"

void file_discovery_init(struct file_discovery *discovery, const struct source_options *options,
                         struct read_plan *plan)
{
    const struct source_settings *settings = options->settings;
    const char *path = settings->type == SOURCE_STDIN ? STANDARD_INPUT_PATH : settings->path;
    *discovery =
        (struct file_discovery){.options = options, .pattern = pattern_of(path, settings), .plan = plan};
    discovery->identity = (struct file_identity){
        .pattern = &discovery->pattern,
        .plan = plan,
        .sightings = &discovery->sightings,
        .is_followed = settings->at_end == AT_END_FOLLOW,
        .is_quoted = options->framing.quoted,
    };
}

void file_discovery_free(struct file_discovery *discovery)
{
    file_identity_reset(&discovery->identity);
    sightings_free(&discovery->sightings);
    sightings_free(&discovery->searched);
}

bool file_discovery_is_settled(const struct file_discovery *discovery, struct stamp stamp)
{
    const struct source_settings *settings = discovery->options->settings;
    return settings->at_end == AT_END_FINISH || stamp_age_ms(stamp) >= settings->settle_ms;
}

/* Rotated files are older than the named ones. They are listed second, so that a rotation in between shows
 * a file twice instead of hiding it. */
static bool list_files(struct file_discovery *discovery, bool with_rotated, struct sightings *sightings,
                       struct error *error)
{
    struct sightings named = {0}, rotated = {0};
    bool ok = pattern_list(&discovery->pattern, &named, error);
    if (ok && with_rotated)
        rotated_files_find(&discovery->pattern, &named, discovery->plan, &rotated);
    sightings_free(sightings);
    file_order_add(sightings, &rotated, ORDER_AUTO);
    file_order_add(sightings, &named, discovery->pattern.order);
    discovery->saw_named = named.count > 0;
    sightings_free(&rotated);
    sightings_free(&named);
    return ok;
}

/* Files that were renamed together are still in their order, so the search goes on from the last find. */
static bool search(struct file_discovery *discovery, const struct extent *extent, bool by_inode,
                   struct file_reader *reader)
{
    const struct sightings *searched = &discovery->searched;
    for (size_t i = 1; i <= searched->count; i++) {
        size_t at = (discovery->found_at + i) % searched->count;
        if ((!by_inode || searched->items[at].stamp.inode == extent->stamp.inode) &&
            extent_open_at(extent, searched->items[at].path, reader)) {
            discovery->found_at = at;
            return true;
        }
    }
    return false;
}

static bool open_compressed(const struct extent *extent, struct file_reader *reader)
{
    for (size_t i = 0; compression_extension(i) && !file_reader_is_open(reader); i++) {
        char *path = string_format("%s%s", extent->path, compression_extension(i));
        extent_open_at(extent, path, reader);
        free(path);
    }
    return file_reader_is_open(reader);
}

static bool list_to_search(struct file_discovery *discovery, const struct extent *extent, struct error *error)
{
    if (!list_files(discovery, true, &discovery->searched, error))
        return false;
    sightings_add_beside(&discovery->searched, extent->path);
    char *target = extent->target ? pattern_place_target(&discovery->pattern, extent->target) : NULL;
    if (target)
        sightings_add_beside(&discovery->searched, target);
    free(target);
    return true;
}

static bool open_anywhere(struct file_discovery *discovery, struct extent *extent, struct file_reader *reader,
                          struct error *error)
{
    /* Any file that matches will do for an extent that has ended. An open one may be short enough to match
     * several that go on differently, so the likeliest is tried first. */
    const char *path = extent_path(extent, &discovery->pattern);
    bool found = extent->state != EXTENT_OPEN &&
                 (extent_open_at(extent, path, reader) || open_compressed(extent, reader) ||
                  search(discovery, extent, false, reader));
    if (!found && !list_to_search(discovery, extent, error))
        return false;
    if (found || search(discovery, extent, true, reader) || extent_open_at(extent, path, reader) ||
        open_compressed(extent, reader) || search(discovery, extent, false, reader)) {
        extent_see_at(extent, reader->path);
        if (file_edits_check(extent, reader, error))
            return true;
        file_reader_close(reader);
        return false;
    }
    bool ok =
        !path_exists(path) || file_reader_open(reader, path, error); /* If it is only unreadable, say that. */
    file_reader_close(reader);
    return ok;
}

bool file_discovery_locate(struct file_discovery *discovery, struct extent *extent,
                           struct file_reader *reader, struct error *error)
{
    if (!open_anywhere(discovery, extent, reader, error))
        return false;
    if (!file_reader_is_open(reader) || reader->offset >= extent->sum.length)
        return true;
    /* It was truncated as it was being read through, so there may be a copy by now. */
    file_reader_close(reader);
    return open_anywhere(discovery, extent, reader, error);
}

/* A stamp that needs no second look, and whose it is, if anyone's. */
struct familiar {
    struct stamp stamp;
    struct extent *extent;
};

static struct familiar *list_familiar(const struct file_discovery *discovery, size_t *count)
{
    const struct read_plan *plan = discovery->plan;
    struct familiar *all = memory_zeroed(plan->count + discovery->sightings.count + 1, sizeof *all);
    for (size_t i = 0; i < plan->count; i++) {
        struct extent *extent = &plan->extents[i];
        extent->present = false;
        if (!extent->continued)
            all[(*count)++] = (struct familiar){extent->stamp, extent};
    }
    qsort(all, *count, sizeof *all, stamp_compare);
    size_t planned = *count;
    for (size_t i = 0; i < discovery->sightings.count; i++) {
        const struct sighting *sighting = &discovery->sightings.items[i];
        if (sighting->dismissed && !bsearch(&sighting->stamp, all, planned, sizeof *all, stamp_compare))
            all[(*count)++] = (struct familiar){sighting->stamp, NULL};
    }
    qsort(all, *count, sizeof *all, stamp_compare);
    return all;
}

bool file_discovery_look(struct file_discovery *discovery, struct error *error)
{
    size_t count = 0;
    struct familiar *familiar = list_familiar(discovery, &count);
    file_identity_reset(&discovery->identity);
    sightings_free(&discovery->searched);
    discovery->next = 0;
    discovery->may_forget = true;
    bool ok = list_files(discovery, discovery->plan->watching, &discovery->sightings, error);
    for (size_t i = 0; i < discovery->sightings.count; i++) {
        struct sighting *sighting = &discovery->sightings.items[i];
        struct familiar *same = bsearch(&sighting->stamp, familiar, count, sizeof *familiar, stamp_compare);
        sighting->dismissed = same != NULL;
        if (same && same->extent)
            extent_see_at(same->extent, sighting->path);
    }
    free(familiar);
    return ok;
}

/* A partial copy stands for its extent only where nothing better does. */
static void dismiss(struct sighting *sighting, struct resemblance known)
{
    sighting->dismissed = true;
    if (known.extent->state == EXTENT_OPEN)
        return;
    if (known.likeness == LIKENESS_PARTIAL && known.extent->state == EXTENT_ENDED) {
        known.extent->present = true;
        return;
    }
    extent_see_at(known.extent, sighting->path);
    known.extent->stamp = sighting->stamp;
    if (sighting->original)
        known.extent->sum = (struct block_sum){0};
}

/* A rotated file is a log's past: it is not read through for edits, and so gives up its sum. */
static bool has_more(const struct file_discovery *discovery, const struct sighting *sighting,
                     struct unread_file *unread, bool *more, struct error *error)
{
    struct extent *extent = unread->follows;
    if (!sighting->original && !file_edits_check(extent, &unread->reader, error))
        return false;
    uint64_t known_bytes = extent->state == EXTENT_OPEN ? extent->fingerprint.length : extent->to;
    if (!file_reader_seek(&unread->reader, known_bytes + 1, error))
        return false;
    *more = unread->reader.offset > known_bytes;
    return !*more ||
           layout_recover(&discovery->options->framing, discovery->plan, extent, &unread->reader, error);
}

static bool slice_exists(struct slice path)
{
    char *string = slice_to_string(path);
    bool exists = path_exists(string);
    free(string);
    return exists;
}

/* A compressor removes the original when it is done. Until then, each look would decompress it all again. */
static bool is_being_compressed(const struct file_discovery *discovery, const struct sighting *sighting)
{
    struct slice path = slice_of(sighting->path);
    return compression_of_name(path) && !file_discovery_is_settled(discovery, sighting->stamp) &&
           slice_exists(compression_plain_name(path));
}

/* Kubernetes compresses a log into LOG.tmp, and then renames that. */
static bool is_temporary_copy(const struct file_reader *reader)
{
    size_t stem_bytes = path_stem_length(reader->path);
    return reader->decompressor && strcmp(reader->path + stem_bytes, ".tmp") == 0 &&
           slice_exists((struct slice){reader->path, stem_bytes});
}

static bool examine(struct file_discovery *discovery, struct sighting *sighting, struct unread_file *unread,
                    bool *wanted, struct error *error)
{
    struct file_reader *reader = &unread->reader;
    struct resemblance known;
    if (!file_reader_open(reader, sighting->path, error))
        return false;
    if (is_temporary_copy(reader))
        return true;
    if (!file_identity_find(&discovery->identity, sighting, reader, &known, error))
        return false;
    if (reader->cut_short)
        return !file_discovery_is_settled(discovery, sighting->stamp) ||
               file_reader_check_whole(reader, error);
    unread->follows = known.extent;
    switch (known.likeness) {
    case LIKENESS_SAME:
    case LIKENESS_PARTIAL:
        if (known.likeness == LIKENESS_SAME && known.extent->part != PART_IGNORED &&
            !has_more(discovery, sighting, unread, wanted, error))
            return false;
        if (!*wanted)
            dismiss(sighting, known);
        return true;
    case LIKENESS_CHANGED:
        return file_edits_refuse(sighting->path, error);
    default:
        /* A name alone does not make a file input: its original must have been rotated. */
        sighting->dismissed = reader->head.length == 0;
        *wanted =
            !sighting->dismissed &&
            (!sighting->original || file_identity_has_rotated(&discovery->identity, sighting->original));
        return true;
    }
}

/* Whether it has been rotated since the look, whose order then no longer holds. */
static bool has_moved(const struct sighting *sighting)
{
    struct stat status;
    return stat(sighting->path, &status) != 0 || status.st_ino != sighting->stamp.inode ||
           (uint64_t)status.st_size < sighting->stamp.size_bytes;
}

bool file_discovery_next(struct file_discovery *discovery, const struct file_reader *reading,
                         struct unread_file *unread, struct error *error)
{
    uint64_t busy_inode = file_reader_is_open(reading) ? file_reader_stamp(reading).inode : 0;
    for (*unread = (struct unread_file){0}; !file_discovery_is_done(discovery);) {
        struct sighting *sighting = &discovery->sightings.items[discovery->next];
        if (sighting->dismissed || sighting->stamp.inode == busy_inode ||
            (sighting->original && is_being_compressed(discovery, sighting))) {
            discovery->next++;
            continue;
        }
        bool wanted = false, ok = examine(discovery, sighting, unread, &wanted, error);
        bool moved = has_moved(sighting);
        if (ok && wanted && !moved) {
            unread->sighting = sighting;
            return true;
        }
        file_reader_close(&unread->reader);
        unread->follows = NULL;
        if (moved) {
            sighting->dismissed = false;
            if (!file_discovery_look(discovery, error))
                return false;
            continue;
        }
        if (!ok && !sighting->original) {
            unread->sighting = sighting;
            return false;
        }
        if (!ok && !discovery->options->sampling)
            log_warning("there may be a gap in the input: %s", error->message);
        sighting->dismissed |= !ok;
        discovery->next++;
    }
    return true;
}

/* Where a link leads, as the plan keeps it. Only a job that goes on from run to run has use for that. */
static char *name_target(const struct file_discovery *discovery, const struct sighting *sighting)
{
    const struct pattern *pattern = &discovery->pattern;
    if (!discovery->plan->watching)
        return NULL;
    char *path =
        sighting->original ? string_copy(sighting->target) : pattern_find_target(pattern, sighting->path);
    char *name = path ? pattern_name_target(pattern, path) : NULL;
    free(path);
    return name;
}

struct extent *file_discovery_begin(struct file_discovery *discovery, const struct unread_file *unread)
{
    const struct sighting *sighting = unread->sighting;
    const struct extent *last = read_plan_last(discovery->plan);
    struct stamp stamp = file_reader_stamp(&unread->reader);
    struct extent extent = {
        .part = last ? last->part + 1 : 1,
        .name =
            pattern_name_file(&discovery->pattern, sighting->original ? sighting->original : sighting->path),
        .target = name_target(discovery, sighting),
        .stamp = {.inode = stamp.inode},
        .written_ms = stamp.modified_ns / 1000000,
        .summed_ns = stamp.modified_ns,
        .path = string_copy(sighting->path),
        .checked_inode = stamp.inode,
        .present = true,
    };
    if (unread->follows) {
        extent.from = extent.to = unread->follows->to;
        extent.sum = unread->follows->sum;
        extent.summed_ns = unread->follows->summed_ns;
        extent.follows = unread->follows->part;
        unread->follows->continued = true;
        read_plan_touch(discovery->plan, unread->follows);
    }
    discovery->next++;
    struct extent *added = read_plan_add(discovery->plan, extent);
    read_plan_touch(discovery->plan, added);
    return added;
}

uint64_t file_discovery_unread_bytes(const struct file_discovery *discovery)
{
    uint64_t bytes = 0;
    for (size_t i = discovery->next; i < discovery->sightings.count; i++)
        bytes += discovery->sightings.items[i].dismissed ? 0 : discovery->sightings.items[i].stamp.size_bytes;
    return bytes;
}

void file_discovery_forget(struct file_discovery *discovery, uint64_t part)
{
    if (!discovery->may_forget || !file_discovery_is_done(discovery))
        return;
    discovery->may_forget = false;
    read_plan_forget(discovery->plan, part);
    file_identity_reset(&discovery->identity);
}

bool file_discovery_ignore_rotated(struct file_discovery *discovery, struct error *error)
{
    struct sightings files = {0};
    bool ok = list_files(discovery, true, &files, error);
    for (size_t i = 0; ok && i < files.count && files.items[i].original; i++) {
        struct file_reader reader;
        struct error unreadable;
        struct extent extent = {.part = PART_IGNORED, .state = EXTENT_ENDED, .stamp = files.items[i].stamp};
        if (file_reader_open(&reader, files.items[i].path, &unreadable))
            extent.fingerprint = fingerprint_so_far(&reader);
        extent.name = string_copy("");
        read_plan_touch(discovery->plan, read_plan_add(discovery->plan, extent));
        file_reader_close(&reader);
    }
    file_identity_reset(&discovery->identity);
    sightings_free(&files);
    return ok;
}
