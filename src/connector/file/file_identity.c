#include "connector/file/file_identity.h"

#include "connector/file/rotated_name.h"

/* What the index finds an extent by. */
enum {
    BY_PATH,        /* Where its file was last seen. */
    BY_NAME,        /* Where its file was when it was named. */
    BY_ORIGINAL,    /* Each path that the first may be a rotation of. */
    BY_HEAD,        /* The length and hash of its head. */
    BY_HEAD_LENGTH, /* Only to tell whether that is in `head_lengths`. */
    BY_TRUNCATION,  /* Its copy may be too short to have its head. */
};

const char *extent_path(struct extent *extent, const struct pattern *pattern)
{
    if (!extent->path)
        extent->path = pattern_place_name(pattern, extent->name);
    return extent->path;
}

void extent_see_at(struct extent *extent, const char *path)
{
    char *copy = string_copy(path);
    free(extent->path);
    extent->path = copy;
    extent->present = true;
}

bool extent_is_untouched(struct extent *extent, const struct pattern *pattern)
{
    struct stat status;
    if (stat(extent_path(extent, pattern), &status) != 0)
        return false;
    struct stamp stamp = stamp_of(&status);
    return stamp_compare(&stamp, &extent->stamp) == 0;
}

bool extent_open_at(const struct extent *extent, const char *path, struct file_reader *reader)
{
    struct error unreadable;
    bool matches = false;
    if (file_reader_open(reader, path, &unreadable) &&
        fingerprint_match(&extent->fingerprint, reader, &matches, &unreadable) && matches)
        return true;
    file_reader_close(reader);
    return false;
}

static bool is_in_place(const struct file_identity *identity, struct extent *extent, const char *path)
{
    struct file_reader reader = {0};
    bool found = (strcmp(path, extent_path(extent, identity->pattern)) == 0 &&
                  extent_is_untouched(extent, identity->pattern)) ||
                 extent_open_at(extent, path, &reader);
    file_reader_close(&reader);
    return found;
}

static uint64_t path_key(const char *path, uint64_t by)
{
    return multimap_key(slice_of(path), by);
}

static uint64_t number_key(uint64_t first, uint64_t second, uint64_t by)
{
    const uint64_t numbers[] = {first, second};
    return multimap_key((struct slice){(const char *)numbers, sizeof numbers}, by);
}

/* A glob's file that is in its place can be taken only for those whose names go with its own. */
static bool is_accounted_for(const struct file_identity *identity, const struct extent *extent)
{
    return identity->pattern->is_glob && extent->present && extent->state == EXTENT_ENDED &&
           extent->part != PART_IGNORED;
}

static void index_head(struct file_identity *identity, const struct fingerprint *fingerprint, size_t place)
{
    uint64_t length = fingerprint->prefixes[PREFIX_HEAD].length;
    multimap_add(&identity->index, number_key(length, fingerprint->prefixes[PREFIX_HEAD].hash, BY_HEAD),
                 place);
    uint64_t key = number_key(length, 0, BY_HEAD_LENGTH);
    for (size_t cursor = 0, i; multimap_next(&identity->index, key, &cursor, &i);)
        if (identity->head_lengths[i] == length)
            return;
    multimap_add(&identity->index, key, identity->head_length_count);
    identity->head_lengths = memory_grow(identity->head_lengths, &identity->head_length_capacity,
                                         identity->head_length_count + 1, sizeof length);
    identity->head_lengths[identity->head_length_count++] = length;
}

static void index_extent(struct file_identity *identity, size_t place)
{
    struct extent *extent = &identity->plan->extents[place];
    if (!is_accounted_for(identity, extent))
        index_head(identity, &extent->fingerprint, place);
    if (extent->part == PART_IGNORED)
        return;
    if (extent->state == EXTENT_TRUNCATED)
        multimap_add(&identity->index, number_key(0, 0, BY_TRUNCATION), place);

    char *named = pattern_place_name(identity->pattern, extent->name);
    multimap_add(&identity->index, path_key(named, BY_NAME), place);
    free(named);
    struct originals originals = {.path = extent_path(extent, identity->pattern)};
    multimap_add(&identity->index, path_key(originals.path, BY_PATH), place);
    for (const char *original; (original = originals_next(&originals));)
        multimap_add(&identity->index, path_key(original, BY_ORIGINAL), place);
    originals_free(&originals);
}

/* An open extent stays out, because its fingerprint has yet to settle. */
static void update_index(struct file_identity *identity)
{
    const struct read_plan *plan = identity->plan;
    while (identity->indexed_count < plan->count &&
           plan->extents[identity->indexed_count].state != EXTENT_OPEN)
        index_extent(identity, identity->indexed_count++);
}

void file_identity_reset(struct file_identity *identity)
{
    multimap_free(&identity->index);
    free(identity->head_lengths);
    identity->head_lengths = NULL;
    identity->indexed_count = identity->head_length_count = identity->head_length_capacity = 0;
}

/* One file, on its way past the extents that it may be like. */
struct comparison {
    const struct file_identity *identity;
    const struct sighting *sighting;
    struct file_reader *reader;
    struct resemblance best;
};

/* Two files of a glob that are there side by side are both read, even if they are alike. */
static bool is_twin(const struct comparison *comparison, struct extent *extent)
{
    const struct file_identity *identity = comparison->identity;
    const char *path = comparison->sighting->path, *other = extent_path(extent, identity->pattern);
    return identity->pattern->is_glob && strcmp(other, path) != 0 && !path_is_rotation(path, other) &&
           !path_is_rotation(other, path) && sightings_find(identity->sightings, slice_of(other)) &&
           is_in_place(identity, extent, other);
}

static size_t count_lines(struct slice text)
{
    size_t count = 0;
    for (size_t at = 0; at < text.length; at++)
        count += text.data[at] == '\n';
    return count;
}

/* Of a file that was read to an end of its own, it takes more than two lines to make another a copy. */
static bool starts_as_copy(const struct extent *extent, const struct file_reader *reader)
{
    const struct fingerprint *fingerprint = &extent->fingerprint;
    uint64_t two_lines_bytes = fingerprint->prefixes[PREFIX_TWO_LINES].length;
    uint64_t head_bytes = fingerprint->prefixes[PREFIX_HEAD].length;
    if (extent->state == EXTENT_ENDED && two_lines_bytes == head_bytes)
        return false;
    if (extent->state == EXTENT_ENDED || file_reader_head_end(reader) >= head_bytes)
        return fingerprint_starts(fingerprint, PREFIX_HEAD, reader);
    bool has_two_lines =
        file_reader_head_end(reader) >= two_lines_bytes || count_lines(buffer_slice(&reader->head)) >= 2;
    return fingerprint_starts(fingerprint, has_two_lines ? PREFIX_TWO_LINES : PREFIX_LINE, reader);
}

/* An extent that was begun in a copy has that copy's name, though it may have gone on in the log itself. */
static bool is_rotation_of_its_log(const struct comparison *comparison, const struct extent *extent)
{
    const char *path = comparison->sighting->path;
    char *named = pattern_place_name(comparison->identity->pattern, extent->name);
    struct originals originals = {.path = named};
    bool found = path_is_rotation(path, named);
    for (const char *log; !found && extent->state != EXTENT_ENDED && (log = originals_next(&originals));)
        found = path_is_rotation(path, log) && sightings_find(comparison->identity->sightings, slice_of(log));
    originals_free(&originals);
    free(named);
    return found;
}

static bool is_partial_copy(const struct comparison *comparison, const struct extent *extent)
{
    const struct sighting *sighting = comparison->sighting;
    return comparison->reader->offset < extent->fingerprint.length &&
           starts_as_copy(extent, comparison->reader) &&
           (sighting->original ||
            (comparison->identity->pattern->is_glob && is_rotation_of_its_log(comparison, extent)));
}

/* Whether the sighting is the log, and the extent's file was its last and has no rotation's name. */
static bool was_latest_file(const struct comparison *comparison, struct extent *extent)
{
    const struct file_identity *identity = comparison->identity;
    const struct sighting *sighting = comparison->sighting;
    return !identity->pattern->is_glob && !sighting->original && !extent->target &&
           extent == read_plan_last(identity->plan) &&
           !path_is_rotation(extent_path(extent, identity->pattern), sighting->path);
}

/* Whether the extent's file, found beside a log that starts alike, is a backup from before an edit. Each of a
 * log's files may start with the same two lines, so that takes a backup's name, or a whole head in common. */
static bool is_backed_up(const struct comparison *comparison, struct extent *extent)
{
    const struct file_identity *identity = comparison->identity;
    const struct fingerprint *fingerprint = &extent->fingerprint;
    bool has_same_head =
        fingerprint->prefixes[PREFIX_TWO_LINES].length < fingerprint->prefixes[PREFIX_HEAD].length &&
        fingerprint_starts(fingerprint, PREFIX_HEAD, comparison->reader);
    if (!was_latest_file(comparison, extent) || !(has_same_head || path_is_backup(extent->path)))
        return false;
    for (size_t i = 0; i < identity->sightings->count; i++) {
        const struct sighting *rotated = &identity->sightings->items[i];
        if (rotated->original && is_in_place(identity, extent, rotated->path))
            return false;
    }
    return true;
}

static enum likeness judge_mismatch(const struct comparison *comparison, struct extent *extent)
{
    const struct file_identity *identity = comparison->identity;
    /* Titles and a header may take up the first lines of every export, and so may brackets. */
    bool starts_with_bracket = extent->fingerprint.prefixes[PREFIX_LINE].length <= strlen("[\r\n");
    enum prefix prefix = identity->is_quoted || starts_with_bracket ? PREFIX_HEAD : PREFIX_TWO_LINES;
    bool starts_alike = fingerprint_starts(&extent->fingerprint, prefix, comparison->reader);
    if (strcmp(extent_path(extent, identity->pattern), comparison->sighting->path) != 0 &&
        !(starts_alike && is_backed_up(comparison, extent)))
        return LIKENESS_NONE;
    bool may_be_new =
        identity->is_followed || extent->part == PART_IGNORED || (identity->plan->watching && !starts_alike);
    return may_be_new ? LIKENESS_NONE : LIKENESS_CHANGED;
}

static bool is_better(struct resemblance a, struct resemblance b)
{
    if (a.likeness != b.likeness || a.likeness == LIKENESS_NONE)
        return a.likeness > b.likeness;
    return a.extent->to != b.extent->to ? a.extent->to > b.extent->to : a.extent > b.extent;
}

static bool compare(struct comparison *comparison, struct extent *extent, struct error *error)
{
    struct file_reader *reader = comparison->reader;
    /* Only the head of an ignored file is known, and a short one may be nothing but a header. */
    if (reader->cut_short || extent->continued || extent == comparison->best.extent ||
        (extent->part == PART_IGNORED &&
         (!comparison->sighting->original || file_reader_head_end(reader) != extent->fingerprint.length)))
        return true;
    bool matches;
    if (!fingerprint_match(&extent->fingerprint, reader, &matches, error))
        return false;
    struct resemblance found = {LIKENESS_NONE, extent};
    if (!matches)
        found.likeness =
            is_partial_copy(comparison, extent) ? LIKENESS_PARTIAL : judge_mismatch(comparison, extent);
    else if (extent->part == PART_IGNORED || !is_twin(comparison, extent))
        found.likeness = LIKENESS_SAME;
    if (is_better(found, comparison->best))
        comparison->best = found;
    return true;
}

static bool compare_all(struct comparison *comparison, uint64_t key, struct error *error)
{
    const struct file_identity *identity = comparison->identity;
    for (size_t cursor = 0, place; multimap_next(&identity->index, key, &cursor, &place);)
        if (!compare(comparison, &identity->plan->extents[place], error))
            return false;
    return true;
}

static bool compare_by_name(struct comparison *comparison, struct error *error)
{
    struct originals originals = {.path = comparison->sighting->path};
    bool ok = compare_all(comparison, path_key(originals.path, BY_ORIGINAL), error);
    for (const char *original; ok && (original = originals_next(&originals));)
        ok = compare_all(comparison, path_key(original, BY_PATH), error) &&
             compare_all(comparison, path_key(original, BY_NAME), error);
    originals_free(&originals);
    /* Behind a link, its name has nothing of the link's. */
    const char *link = comparison->sighting->target ? comparison->sighting->original : NULL;
    return ok && (!link || compare_all(comparison, path_key(link, BY_NAME), error));
}

static bool compare_by_head(struct comparison *comparison, struct error *error)
{
    const struct file_identity *identity = comparison->identity;
    for (size_t i = 0; i < identity->head_length_count; i++) {
        uint64_t length = identity->head_lengths[i];
        if (length > file_reader_head_end(comparison->reader))
            continue;
        uint64_t key = number_key(length, fingerprint_hash_prefix(comparison->reader, length), BY_HEAD);
        for (size_t cursor = 0, place; multimap_next(&identity->index, key, &cursor, &place);) {
            struct extent *extent = &identity->plan->extents[place];
            if (!is_accounted_for(identity, extent) && !compare(comparison, extent, error))
                return false;
        }
    }
    return compare_all(comparison, number_key(0, 0, BY_TRUNCATION), error);
}

/* Whether no other extent could be more like it. That spares thousands of files that start alike from each
 * being compared with every other. */
static bool check_certain(const struct comparison *comparison, bool *certain, struct error *error)
{
    const struct extent *extent = comparison->best.extent;
    *certain = false;
    if (!comparison->identity->pattern->is_glob || comparison->best.likeness != LIKENESS_SAME)
        return true;
    *certain = extent->stamp.inode == comparison->sighting->stamp.inode &&
               strcmp(extent->path, comparison->sighting->path) == 0;
    if (!*certain && !file_reader_seek(comparison->reader, extent->fingerprint.length + 1, error))
        return false;
    *certain |= comparison->reader->offset == extent->fingerprint.length;
    return true;
}

bool file_identity_find(struct file_identity *identity, const struct sighting *sighting,
                        struct file_reader *reader, struct resemblance *best, struct error *error)
{
    update_index(identity);
    struct comparison comparison = {identity, sighting, reader, {LIKENESS_NONE, NULL}};
    struct extent *last = read_plan_last(identity->plan);
    bool certain = false;
    bool is_current = last && (last->state == EXTENT_OPEN || was_latest_file(&comparison, last));
    bool ok = (!is_current || compare(&comparison, last, error)) &&
              compare_all(&comparison, path_key(sighting->path, BY_PATH), error) &&
              compare_by_name(&comparison, error) && check_certain(&comparison, &certain, error) &&
              (certain || compare_by_head(&comparison, error));
    *best = comparison.best;
    return ok;
}

bool file_identity_has_rotated(struct file_identity *identity, const char *path)
{
    update_index(identity);
    struct extent *latest = read_plan_last(identity->plan);
    char *name = pattern_name_file(identity->pattern, path);
    if (latest && identity->pattern->is_glob && strcmp(latest->name, name) != 0) {
        size_t cursor = 0, place;
        bool found = multimap_next(&identity->index, path_key(path, BY_NAME), &cursor, &place);
        latest = found ? &identity->plan->extents[place] : NULL;
    }
    free(name);
    return !latest || latest->continued || !is_in_place(identity, latest, path);
}
