#include "source/reader.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/file.h"

enum {
    STEP_BYTES = 64 * 1024,
    GZIP_WINDOW_BITS = 16 + MAX_WBITS,
};

struct inflater {
    z_stream stream;
    struct buffer input;
    uint64_t input_end; /* In the file. */
    bool in_member;     /* A gzip file is one or more members, and may be padded with zeros. */
};

struct stamp stamp_of(const struct stat *status)
{
    return (struct stamp){status->st_ino, (uint64_t)status->st_size,
                          status->st_mtim.tv_sec * INT64_C(1000000000) + status->st_mtim.tv_nsec};
}

int stamp_compare(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct stamp));
}

int64_t stamp_age_ms(struct stamp stamp)
{
    return clock_wall_ms() - stamp.modified_ns / 1000000;
}

static bool refill(struct reader *reader, struct error *error)
{
    struct inflater *inflater = reader->inflater;
    inflater->input.length = 0;
    if (!file_read_at(reader->descriptor, reader->path, inflater->input_end, STEP_BYTES, &inflater->input,
                      error))
        return false;
    inflater->input_end += inflater->input.length;
    inflater->stream.next_in = (Bytef *)inflater->input.data;
    inflater->stream.avail_in = (uInt)inflater->input.length;
    return true;
}

static bool inflate_step(struct reader *reader, struct error *error)
{
    z_stream *stream = &reader->inflater->stream;
    if (!reader->inflater->in_member && *stream->next_in == 0) {
        stream->next_in++;
        stream->avail_in--;
        return true;
    }
    int status = inflate(stream, Z_NO_FLUSH);
    reader->inflater->in_member = status != Z_STREAM_END;
    if (status == Z_STREAM_END)
        status = inflateReset(stream);
    return status == Z_OK || status == Z_BUF_ERROR ||
           error_set(error, ERROR_FAILED, "%s is a damaged gzip file (%s); replace it with a good copy",
                     reader->path, stream->msg ? stream->msg : zError(status));
}

static bool read_compressed(struct reader *reader, size_t length, struct buffer *out, struct error *error)
{
    struct inflater *inflater = reader->inflater;
    z_stream *stream = &inflater->stream;
    stream->next_out = (Bytef *)buffer_reserve(out, length);
    stream->avail_out = (uInt)length;
    bool starved = false;
    while (stream->avail_out > 0 && !starved) {
        if (stream->avail_in == 0 && !refill(reader, error))
            return false;
        starved = stream->avail_in == 0;
        if ((!starved || inflater->in_member) && !inflate_step(reader, error))
            return false;
    }
    reader->cut_short = stream->avail_out > 0 && inflater->in_member;
    out->length += length - stream->avail_out;
    return true;
}

static void keep_samples(struct reader *reader, struct slice fresh)
{
    uint64_t start = reader->offset, end = start + fresh.length;
    size_t head_end = end < SAMPLE_BYTES ? end : SAMPLE_BYTES, seen = reader->head.length;
    if (start <= seen && seen < head_end)
        buffer_append(&reader->head, fresh.data + (seen - start), head_end - seen);

    size_t kept = fresh.length < SAMPLE_BYTES ? fresh.length : SAMPLE_BYTES;
    if (reader->recent.length + kept > SAMPLE_BYTES)
        buffer_discard(&reader->recent, reader->recent.length + kept - SAMPLE_BYTES);
    buffer_append(&reader->recent, fresh.data + fresh.length - kept, kept);
    reader->offset = end;
}

/* Whether the file still has the last bytes that were seen of it. */
static bool check_intact(const struct reader *reader, bool *intact, struct error *error)
{
    bool in_head = reader->offset <= reader->head.length;
    struct slice seen = buffer_slice(in_head ? &reader->head : &reader->recent);
    char room[SAMPLE_BYTES];
    ssize_t got = pread(reader->descriptor, room, seen.length, in_head ? 0 : reader->offset - seen.length);
    *intact = got >= 0 && slice_equal(seen, (struct slice){room, (size_t)got});
    return got >= 0 || error_system(error, "cannot read %s", reader->path);
}

/* The check comes second, so that a truncation cannot slip in between it and the read. */
static bool read_and_check(struct reader *reader, size_t length, struct buffer *out, bool *intact,
                           struct error *error)
{
    size_t start = out->length;
    bool ok = reader->inflater
                  ? read_compressed(reader, length, out, error)
                  : file_read_at(reader->descriptor, reader->path, reader->offset, length, out, error) &&
                        (!intact || check_intact(reader, intact, error));
    if (!ok || (intact && !*intact))
        out->length = start;
    else
        keep_samples(reader, (struct slice){out->data + start, out->length - start});
    return ok;
}

bool reader_read(struct reader *reader, size_t length, struct buffer *out, struct error *error)
{
    return read_and_check(reader, length, out, NULL, error);
}

bool reader_read_on(struct reader *reader, size_t length, struct buffer *out, bool *intact,
                    struct error *error)
{
    *intact = true;
    return read_and_check(reader, length, out, intact, error);
}

static void go_back(struct reader *reader, uint64_t offset)
{
    struct inflater *inflater = reader->inflater;
    reader->recent.length = 0;
    reader->offset = inflater || offset < SAMPLE_BYTES ? 0 : offset - SAMPLE_BYTES;
    if (inflater) {
        inflateReset(&inflater->stream);
        inflater->stream.avail_in = 0;
        inflater->input_end = 0;
        inflater->in_member = false;
    }
}

bool reader_seek(struct reader *reader, uint64_t offset, struct error *error)
{
    if (!reader->inflater || offset < reader->offset)
        go_back(reader, offset);
    struct buffer passed = {0};
    bool ok = true;
    for (bool more = true; ok && more && reader->offset < offset; passed.length = 0) {
        size_t step = offset - reader->offset < STEP_BYTES ? offset - reader->offset : STEP_BYTES;
        ok = reader_read(reader, step, &passed, error);
        more = passed.length == step;
    }
    buffer_free(&passed);
    return ok;
}

static bool open_descriptor(struct reader *reader, struct error *error)
{
    if (strcmp(reader->path, STANDARD_INPUT_PATH) != 0)
        return file_open(reader->path, O_RDONLY | O_NONBLOCK, &reader->descriptor, error);
    /* The process may have no right to open the file for itself. */
    reader->descriptor = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    return reader->descriptor >= 0 || error_system(error, "cannot read standard input");
}

bool reader_open(struct reader *reader, const char *path, struct error *error)
{
    *reader = (struct reader){.path = string_copy(path)};
    if (!open_descriptor(reader, error) || !reader_seek(reader, SAMPLE_BYTES, error))
        return false;
    if (reader->head.length < 2 || memcmp(reader->head.data, "\x1f\x8b", 2) != 0)
        return true;
    reader->inflater = memory_zeroed(1, sizeof *reader->inflater);
    reader->offset = reader->head.length = reader->recent.length = 0;
    if (inflateInit2(&reader->inflater->stream, GZIP_WINDOW_BITS) != Z_OK)
        return error_set(error, ERROR_FAILED, "cannot start to decompress %s", path);
    return reader_seek(reader, SAMPLE_BYTES, error);
}

void reader_close(struct reader *reader)
{
    if (reader_is_open(reader) && reader->descriptor >= 0)
        close(reader->descriptor);
    if (reader->inflater) {
        inflateEnd(&reader->inflater->stream);
        buffer_free(&reader->inflater->input);
        free(reader->inflater);
    }
    buffer_free(&reader->head);
    buffer_free(&reader->recent);
    free(reader->path);
    *reader = (struct reader){0};
}

struct stamp reader_stamp(const struct reader *reader)
{
    struct stat status;
    return fstat(reader->descriptor, &status) == 0 ? stamp_of(&status) : (struct stamp){0};
}

uint64_t reader_unread_bytes(const struct reader *reader, struct stamp stamp)
{
    const struct inflater *inflater = reader->inflater;
    uint64_t used = inflater ? inflater->input_end - inflater->stream.avail_in : reader->offset;
    return stamp.size_bytes > used ? stamp.size_bytes - used : 0;
}

bool reader_check_whole(const struct reader *reader, struct error *error)
{
    return !reader->cut_short ||
           error_set(error, ERROR_FAILED,
                     "%s is a truncated gzip file: it ends in the middle of its data; replace it with a "
                     "whole copy",
                     reader->path);
}
