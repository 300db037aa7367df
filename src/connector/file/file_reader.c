#include "connector/file/file_reader.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "framing/nul_run.h"
#include "os/clock.h"
#include "os/file.h"

enum {
    STEP_BYTES = 64 * 1024
};

static_assert((int)SAMPLE_BYTES >= SUMMED_BLOCK_BYTES, "a sample covers what a sum leaves out");

struct stamp stamp_of(const struct stat *status)
{
    return (struct stamp){status->st_ino, (uint64_t)status->st_size, file_modified_ns(status)};
}

int stamp_compare(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct stamp));
}

int64_t stamp_age_ms(struct stamp stamp)
{
    return clock_wall_ms() - stamp.modified_ns / 1000000;
}

static bool refill(struct file_reader *reader, struct error *error)
{
    reader->packed.length = 0;
    if (!file_read_at(reader->descriptor, reader->path, reader->packed_end, STEP_BYTES, &reader->packed,
                      error))
        return false;
    reader->packed_end += reader->packed.length;
    reader->unused = buffer_slice(&reader->packed);
    return true;
}

static bool read_compressed(struct file_reader *reader, size_t length, struct buffer *out,
                            struct error *error)
{
    size_t end = out->length + length;
    do {
        if (!decompressor_run(reader->decompressor, &reader->unused, end - out->length, out, error) ||
            (out->length < end && !refill(reader, error)))
            return false;
    } while (out->length < end && reader->unused.length > 0);
    reader->cut_short = out->length < end && !decompressor_is_between_members(reader->decompressor);
    return true;
}

static void keep_head(struct file_reader *reader, struct slice fresh)
{
    uint64_t seen = file_reader_head_end(reader);
    if (seen < reader->offset || seen >= reader->offset + fresh.length)
        return;
    struct slice unseen = {fresh.data + (seen - reader->offset), reader->offset + fresh.length - seen};
    size_t nul_bytes = reader->head.length ? 0 : nul_run_length(unseen);
    size_t text_bytes = unseen.length - nul_bytes, room = SAMPLE_BYTES - reader->head.length;
    reader->hole_bytes += nul_bytes;
    buffer_append(&reader->head, unseen.data + nul_bytes, text_bytes < room ? text_bytes : room);
}

static void keep_samples(struct file_reader *reader, struct slice fresh)
{
    keep_head(reader, fresh);
    if (reader->is_summing)
        block_sum_add(&reader->sum, buffer_slice(&reader->recent), reader->offset, fresh);
    size_t kept = fresh.length < SAMPLE_BYTES ? fresh.length : SAMPLE_BYTES;
    if (reader->recent.length + kept > SAMPLE_BYTES)
        buffer_discard(&reader->recent, reader->recent.length + kept - SAMPLE_BYTES);
    buffer_append(&reader->recent, fresh.data + fresh.length - kept, kept);
    reader->offset += fresh.length;
}

/* Whether the file still has the last bytes that were seen of it. */
static bool check_intact(const struct file_reader *reader, bool *intact, struct error *error)
{
    bool in_head = reader->offset <= file_reader_head_end(reader);
    struct slice seen = buffer_slice(in_head ? &reader->head : &reader->recent);
    char room[SAMPLE_BYTES];
    uint64_t start = in_head ? reader->hole_bytes : reader->offset - seen.length;
    ssize_t got = pread(reader->descriptor, room, seen.length, (off_t)start);
    *intact = got >= 0 && slice_equal(seen, (struct slice){room, (size_t)got});
    return got >= 0 || error_system(error, "cannot read %s", reader->path);
}

/* The check comes second, so that a truncation cannot slip in between it and the read. */
static bool read_and_check(struct file_reader *reader, size_t length, struct buffer *out, bool *intact,
                           struct error *error)
{
    size_t start = out->length;
    bool ok = reader->decompressor
                  ? read_compressed(reader, length, out, error)
                  : file_read_at(reader->descriptor, reader->path, reader->offset, length, out, error) &&
                        (!intact || check_intact(reader, intact, error));
    if (!ok || (intact && !*intact))
        out->length = start;
    else
        keep_samples(reader, (struct slice){out->data + start, out->length - start});
    return ok;
}

bool file_reader_read(struct file_reader *reader, size_t length, struct buffer *out, struct error *error)
{
    return read_and_check(reader, length, out, NULL, error);
}

bool file_reader_read_on(struct file_reader *reader, size_t length, struct buffer *out, bool *intact,
                         struct error *error)
{
    *intact = true;
    return read_and_check(reader, length, out, intact, error);
}

uint64_t file_reader_skip_hole(struct file_reader *reader, uint64_t limit)
{
    if (reader->decompressor || nul_run_length(buffer_slice(&reader->recent)) < SAMPLE_BYTES)
        return 0;
    off_t data = lseek(reader->descriptor, (off_t)reader->offset, SEEK_DATA);
    /* Where no data follows, the size may already count some that was written a moment later. */
    uint64_t end = data >= 0 ? (uint64_t)data : errno == ENXIO ? file_reader_stamp(reader).size_bytes : 0;
    if (data < 0 && lseek(reader->descriptor, (off_t)reader->offset, SEEK_DATA) >= 0)
        end = 0;
    lseek(reader->descriptor, 0, SEEK_SET); /* Standard input that has moved is taken for a pipe. */
    end = end < limit ? end : limit;
    if (end <= reader->offset)
        return 0;
    uint64_t skipped_bytes = end - reader->offset;
    if (reader->head.length == 0 && reader->hole_bytes == reader->offset)
        reader->hole_bytes = end;
    reader->offset = end;
    return skipped_bytes;
}

static void go_back(struct file_reader *reader, uint64_t offset)
{
    reader->recent.length = 0;
    reader->offset = reader->decompressor || offset < SAMPLE_BYTES ? 0 : offset - SAMPLE_BYTES;
    if (reader->decompressor) {
        decompressor_reset(reader->decompressor);
        reader->unused.length = reader->packed_end = 0;
    }
}

static bool read_up_to(struct file_reader *reader, uint64_t offset, struct error *error)
{
    struct buffer passed = {0};
    bool ok = true;
    for (bool more = true; ok && more && reader->offset < offset; passed.length = 0) {
        size_t step = offset - reader->offset < STEP_BYTES ? offset - reader->offset : STEP_BYTES;
        ok = file_reader_read(reader, step, &passed, error);
        more = passed.length == step;
    }
    buffer_free(&passed);
    return ok;
}

bool file_reader_seek(struct file_reader *reader, uint64_t offset, struct error *error)
{
    if (!reader->decompressor || offset < reader->offset)
        go_back(reader, offset);
    return read_up_to(reader, offset, error);
}

bool file_reader_sum(struct file_reader *reader, uint64_t length, struct block_sum *sum, struct error *error)
{
    go_back(reader, 0);
    reader->sum = (struct block_sum){0};
    reader->is_summing = true;
    bool ok = read_up_to(reader, length, error);
    reader->is_summing = false;
    *sum = reader->sum;
    return ok;
}

static bool read_head(struct file_reader *reader, struct error *error)
{
    struct buffer passed = {0};
    bool ok = true;
    for (bool more = true; ok && more && reader->head.length < SAMPLE_BYTES; passed.length = 0) {
        size_t step = SAMPLE_BYTES - reader->head.length;
        file_reader_skip_hole(reader, UINT64_MAX);
        ok = file_reader_read(reader, step, &passed, error);
        more = passed.length == step;
    }
    buffer_free(&passed);
    return ok;
}

static bool open_descriptor(struct file_reader *reader, struct error *error)
{
    if (strcmp(reader->path, STANDARD_INPUT_PATH) != 0)
        return file_open(reader->path, O_RDONLY | O_NONBLOCK, &reader->descriptor, error);
    /* The process may have no right to open the file for itself. */
    reader->descriptor = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    return reader->descriptor >= 0 || error_system(error, "cannot read standard input");
}

bool file_reader_open(struct file_reader *reader, const char *path, struct error *error)
{
    *reader = (struct file_reader){.path = string_copy(path)};
    if (!open_descriptor(reader, error) || !read_head(reader, error))
        return false;
    /* Of a file that has only just been begun, the name tells more than the bytes. */
    struct slice head = buffer_slice(&reader->head);
    const struct compression *compression =
        compression_is_undecided(head) ? compression_of_name(slice_of(path)) : compression_of_content(head);
    if (!compression || reader->hole_bytes > 0)
        return true;
    reader->decompressor = decompressor_create(compression, reader->path);
    reader->offset = reader->head.length = reader->recent.length = 0;
    return read_head(reader, error);
}

void file_reader_close(struct file_reader *reader)
{
    if (file_reader_is_open(reader) && reader->descriptor >= 0)
        close(reader->descriptor);
    decompressor_free(reader->decompressor);
    buffer_free(&reader->packed);
    buffer_free(&reader->head);
    buffer_free(&reader->recent);
    free(reader->path);
    *reader = (struct file_reader){0};
}

struct stamp file_reader_stamp(const struct file_reader *reader)
{
    struct stat status;
    return fstat(reader->descriptor, &status) == 0 ? stamp_of(&status) : (struct stamp){0};
}

uint64_t file_reader_unread_bytes(const struct file_reader *reader, struct stamp stamp)
{
    uint64_t used = reader->decompressor ? reader->packed_end - reader->unused.length : reader->offset;
    return stamp.size_bytes > used ? stamp.size_bytes - used : 0;
}

bool file_reader_check_whole(const struct file_reader *reader, struct error *error)
{
    return !reader->cut_short || decompressor_refuse_truncated(reader->decompressor, error);
}

void file_reader_copy_opening(const struct file_reader *reader, char *out, size_t length)
{
    memset(out, 0, length);
    for (uint64_t at = reader->hole_bytes; at < length && at < file_reader_head_end(reader); at++)
        out[at] = reader->head.data[at - reader->hole_bytes];
}
