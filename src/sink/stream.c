/* Standard output, standard error, a device or a named pipe. None can be read back, so after a crash
 * it repeats what followed the last checkpoint. */
#include "sink/kind.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

struct stream_sink {
    struct sink sink;
    const char *name;
    int descriptor;
    bool owns_descriptor;
};

static bool put(struct stream_sink *stream, struct slice bytes, struct error *error)
{
    if (file_write(stream->descriptor, stream->name, bytes, error)) {
        stream->sink.position.bytes += bytes.length;
        return true;
    }
    if (errno == EPIPE)
        return error_set(error, ERROR_FAILED, "%s: the program that was reading it has gone", error->message);
    return false;
}

static bool stream_set_header(struct sink *sink, struct slice header, struct error *error)
{
    return sink->position.bytes > 0 || put((struct stream_sink *)sink, header, error);
}

static bool stream_open(const struct sink_options *options, struct sink **sink, struct error *error)
{
    const struct sink_settings *settings = options->settings;
    struct stream_sink *stream = memory_zeroed(1, sizeof *stream);
    stream->sink.position = options->position;
    *sink = &stream->sink;
    if (settings->type == SINK_FILE) {
        stream->name = settings->path;
        if (!file_open(settings->path, O_WRONLY | O_APPEND, &stream->descriptor, error))
            return false;
        stream->owns_descriptor = true;
    } else {
        stream->name = settings->type == SINK_STDOUT ? "standard output" : "standard error";
        stream->descriptor = settings->type == SINK_STDOUT ? STDOUT_FILENO : STDERR_FILENO;
    }
    return stream_set_header(*sink, options->header, error);
}

static void stream_close(struct sink *sink)
{
    struct stream_sink *stream = (struct stream_sink *)sink;
    if (stream->owns_descriptor)
        close(stream->descriptor);
    free(stream);
}

static bool stream_write(struct sink *sink, const struct lines *lines, struct error *error)
{
    sink->position.lines += lines->count;
    return put((struct stream_sink *)sink, buffer_slice(&lines->text), error);
}

static bool stream_share_a_reader(const struct sink *a, const struct sink *b)
{
    struct stat first, second;
    return fstat(((const struct stream_sink *)a)->descriptor, &first) == 0 &&
           fstat(((const struct stream_sink *)b)->descriptor, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino &&
           (!S_ISCHR(first.st_mode) || isatty(((const struct stream_sink *)a)->descriptor));
}

const struct sink_kind stream_sink_kind = {
    .open = stream_open,
    .close = stream_close,
    .set_header = stream_set_header,
    .write = stream_write,
    .share_a_reader = stream_share_a_reader,
};
