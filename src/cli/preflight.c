#include "cli/preflight.h"

#include "cli/glob_format.h"
#include "connector/sink.h"
#include "format/survey.h"
#include "format/time_preview.h"
#include "job/output_name.h"
#include "os/file.h"
#include "os/log.h"
#include "runtime/input/decoders.h"
#include "runtime/input/peek.h"

enum {
    SAMPLE_RECORDS = 500,
    MOST_SAMPLE_CHUNKS = 32,
    MOST_CHUNKS_FOR_A_DATE = 256, /* Read on for one that settles the first. */
};

struct sampling {
    const struct decoder *decoder;
    struct survey *survey;
    struct time_preview times;
    size_t chunk_count, record_count;
};

static bool wants_records(const struct sampling *sampling)
{
    return sampling->chunk_count < MOST_SAMPLE_CHUNKS && sampling->record_count < SAMPLE_RECORDS;
}

static bool add_to_sample(void *context, struct batch *batch)
{
    struct sampling *sampling = context;
    time_preview_add(&sampling->times, sampling->decoder, batch);
    if (wants_records(sampling))
        survey_add(sampling->survey, batch);
    sampling->record_count += batch->count;
    if (++sampling->chunk_count == MOST_CHUNKS_FOR_A_DATE && sampling->times.stage == PREVIEW_OPEN)
        sampling->times.stage = PREVIEW_GUESSED;
    return wants_records(sampling) || sampling->times.stage == PREVIEW_OPEN;
}

static bool approve_times(const struct time_preview *times, enum at_end at_end, struct error *error)
{
    bool refused =
        times->stage == PREVIEW_REFUSED || (times->stage == PREVIEW_OPEN && at_end != AT_END_FOLLOW);
    if (refused)
        *error = times->refusal;
    return !refused;
}

static void report_sample(const struct sampling *sampling, bool sampled, struct buffer *report)
{
    if (!sampled) {
        buffer_append_string(report, "  not sampled: reading it would use it up\n");
        return;
    }
    survey_describe(sampling->survey, report);
    if (sampling->times.stage != PREVIEW_SETTLED)
        buffer_append_string(report,
                             "  those times are a guess: only later records can show how they are meant\n");
    struct buffer warning = {0};
    for (; survey_next_warning(sampling->survey, true, &warning); warning.length = 0)
        log_warning("%s", buffer_string(&warning));
    buffer_free(&warning);
}

static bool check_source(const struct source_options *options, const struct decoder *decoder,
                         const char *table, struct buffer *report, struct error *error)
{
    struct source *source;
    if (!source_create(options, &source, error))
        return false;
    struct survey *survey = survey_create(decoder);
    bool sampled = source_is_reopenable(source);
    struct sampling sampling = {.decoder = decoder, .survey = survey};
    struct batch_visitor visitor = {add_to_sample, &sampling};
    bool ok = !sampled || (peek_read(source, decoder, visitor, error) && survey_approve(survey, error) &&
                           approve_times(&sampling.times, options->settings->at_end, error));
    if (ok && report) {
        buffer_append_string(report, table ? "Table " : "Source ");
        text_append_printable(report, slice_of(table ? table : ""));
        buffer_append_string(report, table ? ", from " : "");
        text_append_printable(report, slice_of(options->settings->name));
        buffer_append_string(report, ":\n");
        if (source_trouble(source))
            ok = error_set(error, ERROR_FAILED, "%s", source_trouble(source));
        else
            report_sample(&sampling, sampled, report);
    }
    survey_free(survey);
    source_close(source);
    return ok;
}

static bool is_address(const char *path)
{
    return (strstr(path, "://") || strcasestr(path, "password=")) && !path_exists(path);
}

bool preflight_check_urls(const struct job *job, struct error *error)
{
    for (const struct source_settings *source = job->sources; source < job->sources + job->source_count;
         source++)
        if (source_traits(source)->has_path && is_address(source->path))
            return error_usage(
                error,
                "the input %s is an address, but a file must be local; give a file's path, pipe a "
                "download to standard input, or read PostgreSQL or Kafka as a table of a script",
                source->name);
    for (const struct sink_settings *sink = job->sinks; sink < job->sinks + job->sink_count; sink++)
        if (sink_traits(sink)->has_path && is_address(sink->path) && !output_name_check(job, sink, error))
            return false;
    return true;
}

bool preflight_check_names(const struct job *job, struct error *error)
{
    if (strstr(job->state.directory, "://"))
        return error_usage(error,
                           "%s is a URL, but state is kept in a local or mounted directory; give its path",
                           job_setting_name(job, "state.dir"));
    for (size_t i = 0; i < job->source_count; i++)
        if (!glob_format_check(job, i, error))
            return false;
    for (const struct sink_settings *sink = job->sinks; sink < job->sinks + job->sink_count; sink++)
        if (!output_name_check(job, sink, error))
            return false;
    return true;
}

bool preflight_check(const struct job *job, uv_loop_t *loop, struct buffer *report, struct error *error)
{
    struct decoders decoders;
    bool ok = decoders_open(&decoders, job, error);
    for (size_t i = 0; ok && i < job->source_count; i++) {
        if (job->script && !job->inputs[i].table)
            continue;
        const struct decoder *decoder = decoders_of(&decoders, i)->decoder;
        struct source_options options = peek_options(&job->sources[i], decoder, loop);
        ok = check_source(&options, decoder, job->inputs[i].table, report, error) ||
             decoders_blame(&decoders, i, error);
    }
    decoders_close(&decoders);
    for (size_t i = 0; ok && i < job->sink_count; i++)
        ok = sink_check_fit(&job->sinks[i], report != NULL, error);
    return ok;
}
