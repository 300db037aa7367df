#include "outside.h"

#include "format/decoder.h"
#include "sink/sink.h"
#include "source/source.h"

enum {
    CHUNK_BYTES = 64 * 1024
};

bool outside_misses_output(const struct view *view, enum stream stream)
{
    const struct sink_settings *sink = &view->job->sinks[stream];
    return sink->type == SINK_FILE && !view_reaches(view, sink->path);
}

bool outside_misses_source(const struct view *view, size_t source)
{
    const struct source_settings *settings = &view->job->sources[source];
    return settings->type == SOURCE_FILE && !view_reaches(view, settings->path);
}

bool outside_check_outputs(const struct view *view, const struct progress *progress, struct error *error)
{
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        const struct sink_settings *sink = &view->job->sinks[stream];
        if (sink->type == SINK_FILE && !outside_misses_output(view, stream) &&
            !sink_check_holds(sink, progress->sinks[stream], true, error))
            return false;
    }
    return true;
}

static void ignore_wake(void *context)
{
    (void)context;
}

static bool check_source(const struct source_options *options, const struct progress *progress,
                         const struct partition_progress *partition, struct error *error)
{
    struct source *source;
    if (!source_create(options, &source, error))
        return false;
    bool grown;
    bool ok = source_restore(source, buffer_slice(&progress->sources[partition->source].saved), error) &&
              source_inspect(source, &partition->position, 1, &grown, error);
    source_close(source);
    return ok;
}

static bool check_sources(const struct view *view, const struct progress *progress,
                          struct source_options options, struct error *error)
{
    for (size_t i = 0; i < progress->partition_count; i++) {
        const struct partition_progress *partition = &progress->partitions[i];
        options.settings = &view->job->sources[partition->source];
        if (options.settings->type == SOURCE_FILE && !outside_misses_source(view, partition->source) &&
            !check_source(&options, progress, partition, error))
            return false;
    }
    return true;
}

bool outside_check_sources(const struct view *view, const struct progress *progress, struct error *error)
{
    const struct job *job = view->job;
    struct decoder *decoder;
    if (!decoder_create(&job->format, &job->time, job->query, &decoder, error))
        return false;
    struct source_options options = {
        .framing = decoder_framing(decoder),
        .chunk_bytes = CHUNK_BYTES,
        .sampling = true,
        .only_partition = -1,
        .loop = memory_checked(uv_default_loop()),
        .wake = ignore_wake,
    };
    bool ok = check_sources(view, progress, options, error);
    uv_run(options.loop, UV_RUN_DEFAULT); /* The sources finish closing. */
    decoder_free(decoder);
    return ok;
}
