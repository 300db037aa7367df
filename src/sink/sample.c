/* Logs the first few lines and keeps none. */
#include "sink/kind.h"

#include "base/log.h"

enum {
    SAMPLE_LINES = 3,
    SAMPLE_LINE_BYTES = 400,
};

struct sample_sink {
    struct sink sink;
    enum stream stream;
};

static bool sample_open(const struct sink_options *options, struct sink **sink, struct error *error)
{
    (void)error;
    struct sample_sink *sample = memory_zeroed(1, sizeof *sample);
    sample->sink.position = options->position;
    sample->stream = options->stream;
    *sink = &sample->sink;
    return true;
}

static void sample_close(struct sink *sink)
{
    free(sink);
}

static bool sample_write(struct sink *sink, const struct lines *lines, struct error *error)
{
    (void)error;
    const char *name = stream_name(((struct sample_sink *)sink)->stream);
    uint64_t before = sink->position.lines;
    sink->position.lines += lines->count;
    for (size_t i = 0; i < lines->count && before + i < SAMPLE_LINES; i++) {
        struct slice line = lines_text(lines, i);
        bool shortened = line.length - 1 > SAMPLE_LINE_BYTES;
        line.length = shortened ? SAMPLE_LINE_BYTES : line.length - 1;
        log_warning("%s: %.*s%s", name, SLICE_ARGUMENTS(line), shortened ? "..." : "");
    }
    if (before <= SAMPLE_LINES && sink->position.lines > SAMPLE_LINES)
        log_warning("further %s records are only counted; to keep them all, add --set %s.path=FILE", name,
                    name);
    return true;
}

const struct sink_kind sample_sink_kind = {.open = sample_open, .close = sample_close, .write = sample_write};
