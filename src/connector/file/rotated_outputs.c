#include "connector/file/rotated_outputs.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include "framing/compression.h"
#include "os/directory.h"

enum {
    STEP_BYTES = 64 * 1024,
    /* A search for a checkpoint's bytes reads whole files, so it gives up after a few large ones. */
    LARGE_BYTES = 1 << 20,
    MOST_LARGE_FILES = 3,
    FILE_CLOCK_LAG_MS = 10, /* Files' times come from a coarse clock. */
};

struct rotated {
    char *path;
    int64_t modified_ns;
    int descriptor;
    struct decompressor *decompressor; /* Or NULL. */
    struct buffer stored;              /* The last piece read, up to `stored_end` in the file. */
    struct slice unused;               /* Of that piece. */
    uint64_t stored_end;
    struct buffer plain; /* From `taken` on, it is what comes next. */
    size_t taken;
};

static bool read_stored(struct rotated *rotated)
{
    struct error ignored;
    rotated->stored.length = 0;
    file_read_at(rotated->descriptor, rotated->path, rotated->stored_end, STEP_BYTES, &rotated->stored,
                 &ignored);
    rotated->stored_end += rotated->stored.length;
    rotated->unused = buffer_slice(&rotated->stored);
    return rotated->unused.length > 0;
}

/* The next `length` bytes: fewer only at the end. */
static struct slice peek(struct rotated *rotated, size_t length)
{
    struct buffer *plain = &rotated->plain;
    struct error ignored;
    while (plain->length - rotated->taken < length) {
        buffer_discard(plain, rotated->taken);
        rotated->taken = 0;
        size_t had = plain->length;
        if (!rotated->decompressor) {
            buffer_append_slice(plain, rotated->unused);
            rotated->unused.length = 0;
        } else if (!decompressor_run(rotated->decompressor, &rotated->unused, STEP_BYTES, plain, &ignored)) {
            break;
        }
        if (plain->length == had && !read_stored(rotated))
            break;
    }
    size_t left = plain->length - rotated->taken;
    return (struct slice){plain->data + rotated->taken, left < length ? left : length};
}

/* Passes over `length` bytes, which go into `digest` unless that is NULL. */
static bool advance(struct rotated *rotated, uint64_t length, struct digest *digest,
                    struct sink_position *position)
{
    while (length > 0) {
        struct slice piece = peek(rotated, length < STEP_BYTES ? length : STEP_BYTES);
        if (piece.length == 0)
            return false;
        if (digest)
            digest_add(digest, piece, position);
        rotated->taken += piece.length;
        length -= piece.length;
    }
    return true;
}

bool rotated_skip(struct rotated *rotated, struct slice bytes)
{
    bool same = slice_equal(peek(rotated, bytes.length), bytes);
    rotated->taken += same ? bytes.length : 0;
    return same;
}

bool rotated_is_at_end(struct rotated *rotated)
{
    return peek(rotated, 1).length == 0;
}

const char *rotated_path(const struct rotated *rotated)
{
    return rotated->path;
}

int64_t rotated_modified_ns(const struct rotated *rotated)
{
    return rotated->modified_ns;
}

void rotated_close(struct rotated *rotated)
{
    if (!rotated)
        return;
    if (rotated->descriptor >= 0)
        close(rotated->descriptor);
    decompressor_free(rotated->decompressor);
    buffer_free(&rotated->stored);
    buffer_free(&rotated->plain);
    free(rotated->path);
    free(rotated);
}

/* The numbers of rolled files, as in out.000001.jsonl, are longer than a rotation's. */
static bool is_rotated_name(const char *output, const char *name)
{
    struct slice plain = compression_plain_name(slice_of(name));
    size_t stem = path_stem_length(output), extension = strlen(output) - stem;
    if (strcmp(name, output) == 0 || plain.length < stem + extension || strncmp(name, output, stem) != 0)
        return false;
    char *after = slice_to_string((struct slice){name + stem + extension, plain.length - stem - extension});
    char *within = slice_to_string((struct slice){name + stem, plain.length - stem - extension});
    bool matches = (strncmp(name, output, stem + extension) == 0 &&
                    fnmatch("?([._-][0-9]*([0-9T._:-]))", after, FNM_EXTMATCH) == 0) ||
                   (strncmp(name + plain.length - extension, output + stem, extension) == 0 &&
                    fnmatch("@(.[1-9]?([0-9])|-20[0-9][0-9]+([0-9-]))", within, FNM_EXTMATCH) == 0);
    free(within);
    free(after);
    return matches;
}

/* Oldest first. */
struct candidates {
    struct candidate {
        char *path;
        int64_t modified_ns;
        uint64_t size_bytes;
    } * items;
    size_t count;
};

static int compare_candidates(const void *a, const void *b)
{
    int64_t left = ((const struct candidate *)a)->modified_ns,
            right = ((const struct candidate *)b)->modified_ns;
    return (left > right) - (left < right);
}

static void add_candidates(const char *directory, const char *output, int64_t since_ns,
                           struct candidates *found)
{
    struct directory_listing listing;
    struct error ignored;
    directory_list(directory, &listing, &ignored);
    found->items = memory_resize(found->items, found->count + listing.count + 1, sizeof *found->items);
    for (size_t i = 0; i < listing.count; i++) {
        if (!is_rotated_name(output, listing.names[i]))
            continue;
        char *other = path_join(directory, listing.names[i]);
        struct stat status;
        if (stat(other, &status) == 0 && S_ISREG(status.st_mode) && file_modified_ns(&status) >= since_ns)
            found->items[found->count++] =
                (struct candidate){other, file_modified_ns(&status), (uint64_t)status.st_size};
        else
            free(other);
    }
    directory_listing_free(&listing);
}

/* A subdirectory may be logrotate's olddir, unless it has another job's output of the same name. */
static struct candidates list_candidates(const char *path, int64_t since_ns)
{
    char *directory = path_parent(path);
    const char *output = path_base_name(path);
    struct candidates found = {0};
    struct directory_listing listing;
    struct error ignored;
    add_candidates(directory, output, since_ns, &found);
    directory_list_subdirectories(directory, &listing, &ignored);
    for (size_t i = 0; i < listing.count; i++) {
        char *subdirectory = path_join(directory, listing.names[i]),
             *namesake = path_join(subdirectory, output);
        if (!path_exists(namesake))
            add_candidates(subdirectory, output, since_ns, &found);
        free(namesake);
        free(subdirectory);
    }
    qsort(found.items, found.count, sizeof *found.items, compare_candidates);
    directory_listing_free(&listing);
    free(directory);
    return found;
}

static void free_candidates(struct candidates *candidates)
{
    for (size_t i = 0; i < candidates->count; i++)
        free(candidates->items[i].path);
    free(candidates->items);
}

static struct rotated *open_candidate(const struct candidate *candidate)
{
    struct rotated *rotated = memory_zeroed(1, sizeof *rotated);
    rotated->path = string_copy(candidate->path);
    rotated->modified_ns = candidate->modified_ns;
    rotated->descriptor = open(candidate->path, O_RDONLY | O_CLOEXEC);
    buffer_reserve(&rotated->plain, STEP_BYTES);
    const struct compression *compression =
        read_stored(rotated) ? compression_of_content(rotated->unused) : NULL;
    if (compression)
        rotated->decompressor = decompressor_create(compression, rotated->path);
    return rotated;
}

struct rotated *rotated_find_holding(const char *path, struct sink_position position, struct digest *digest)
{
    struct candidates candidates = list_candidates(path, INT64_MIN);
    struct rotated *rotated = NULL;
    for (size_t i = candidates.count, large = 0; !rotated && large < MOST_LARGE_FILES && i-- > 0;) {
        struct sink_position found = {0};
        large += candidates.items[i].size_bytes > LARGE_BYTES;
        rotated = open_candidate(&candidates.items[i]);
        digest_free(digest);
        if (!advance(rotated, position.bytes, digest, &found) || found.checksum != position.checksum ||
            found.tail_checksum != position.tail_checksum) {
            rotated_close(rotated);
            rotated = NULL;
        }
    }
    free_candidates(&candidates);
    return rotated;
}

struct rotated *rotated_find_starting(const char *path, int64_t since_ns, struct slice header,
                                      struct slice line)
{
    struct candidates candidates = list_candidates(path, since_ns);
    struct rotated *rotated = NULL;
    for (size_t i = 0; !rotated && i < candidates.count; i++) {
        rotated = open_candidate(&candidates.items[i]);
        if (!rotated_skip(rotated, header) || rotated_is_at_end(rotated) ||
            !slice_equal(peek(rotated, line.length), line)) {
            rotated_close(rotated);
            rotated = NULL;
        }
    }
    free_candidates(&candidates);
    return rotated;
}

bool rotated_has_lines(const char *path, int64_t since_ns, struct slice header)
{
    struct rotated *any =
        since_ns > 0 ? rotated_find_starting(path, since_ns, header, (struct slice){0}) : NULL;
    bool found = any != NULL;
    rotated_close(any);
    return found;
}

int64_t rotated_since_ns(struct sink_position position, int64_t position_ms)
{
    if (position.ahead_since_ns > 0)
        return position.ahead_since_ns;
    return position_ms > 0 ? (position_ms - FILE_CLOCK_LAG_MS) * 1000000 : 0;
}

size_t rotated_measure(const char *path, int64_t since_ns, uint64_t offset, struct slice bytes)
{
    struct candidates candidates = list_candidates(path, since_ns);
    size_t longest = 0;
    for (size_t i = candidates.count; longest < bytes.length && i-- > 0;) {
        struct rotated *rotated = open_candidate(&candidates.items[i]);
        struct slice held =
            advance(rotated, offset, NULL, NULL) ? peek(rotated, bytes.length) : (struct slice){0};
        if (held.length > longest && memcmp(held.data, bytes.data, held.length) == 0)
            longest = held.length;
        rotated_close(rotated);
    }
    free_candidates(&candidates);
    return longest;
}

bool rotated_has_compressed_copy(const char *path)
{
    struct candidates candidates = list_candidates(path, INT64_MIN);
    bool found = false;
    for (size_t i = 0; i < candidates.count; i++)
        found |= slice_equal(compression_plain_name(slice_of(candidates.items[i].path)), slice_of(path));
    free_candidates(&candidates);
    return found;
}
