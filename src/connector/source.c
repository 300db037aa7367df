#include "connector/source_kind.h"

#include <sys/stat.h>
#include <unistd.h>

#include "framing/envelope.h"
#include "framing/transcoder.h"

static const struct {
    const struct source_kind *kind;
    struct source_traits traits;
} types[] = {
    [SOURCE_FILE] = {&file_source_kind, {.reads_files = true, .has_path = true}},
    [SOURCE_STDIN] = {&file_source_kind, {.reads_files = true, .is_standard_input = true}},
    [SOURCE_SOCKET] = {&socket_source_kind, {0}},
    [SOURCE_LISTEN] = {&listen_source_kind, {.is_server = true}},
    [SOURCE_HTTP] = {&http_source_kind, {.is_server = true}},
    [SOURCE_GENERATOR] = {&generator_source_kind, {.outlasts_reading = true}},
    [SOURCE_KAFKA] = {&kafka_source_kind, {.outlasts_reading = true, .skips_offsets = true}},
    [SOURCE_POSTGRES] = {&postgres_source_kind, {.outlasts_reading = true, .takes_snapshot = true}},
};

const struct source_traits *source_traits(const struct source_settings *settings)
{
    return &types[settings->type].traits;
}

bool source_is_keyboard(const struct source_settings *settings)
{
    return source_traits(settings)->is_standard_input && isatty(STDIN_FILENO);
}

bool source_is_pipe(const struct source_settings *settings)
{
    struct stat status;
    if (settings->type == SOURCE_STDIN)
        return fstat(STDIN_FILENO, &status) != 0 || !S_ISREG(status.st_mode) ||
               lseek(STDIN_FILENO, 0, SEEK_CUR) != 0;
    return settings->type == SOURCE_FILE && stat(settings->path, &status) == 0 && !S_ISREG(status.st_mode) &&
           !S_ISDIR(status.st_mode);
}

static bool create_of_kind(const struct source_kind *kind, const struct source_options *options,
                           struct source **source, struct error *error)
{
    *source = memory_zeroed(1, kind->size);
    **source = (struct source){.kind = kind, .options = *options};
    if (kind->create(*source, error))
        return true;
    source_close(*source);
    *source = NULL;
    return false;
}

bool source_create_inner(const struct source_options *options, struct source **source, struct error *error)
{
    const struct source_settings *settings = options->settings;
    const struct source_kind *kind = settings->is_lookup && settings->type == SOURCE_FILE
                                         ? &lookup_source_kind
                                     : source_is_pipe(settings) ? &pipe_source_kind
                                                                : types[settings->type].kind;
    return create_of_kind(kind, options, source, error);
}

bool source_create(const struct source_options *options, struct source **source, struct error *error)
{
    const struct source_settings *settings = options->settings;
    return options->framing.value_schemas || options->framing.key_schemas || settings->key_registry.web.url
               ? create_of_kind(&schema_source_kind, options, source, error)
               : source_create_inner(options, source, error);
}

void source_close(struct source *source)
{
    source->kind->close(source);
}

bool source_is_live(const struct source *source)
{
    return source->live;
}

bool source_may_never_end(const struct source *source)
{
    const struct source_settings *settings = source->options.settings;
    bool is_counted = settings->type == SOURCE_GENERATOR && settings->count >= 0;
    return settings->at_end == AT_END_FOLLOW || (source->live && !is_counted);
}

bool source_is_reopenable(const struct source *source)
{
    return source->reopenable;
}

/* One setting stands for a file or a pipe, according to what is there. */
static bool suits_other_kind(const struct source *source, struct slice bytes)
{
    if (source->kind != &file_source_kind && source->kind != &pipe_source_kind)
        return false;
    const struct source_kind *kind =
        source->kind == &file_source_kind ? &pipe_source_kind : &file_source_kind;
    struct source *other = memory_zeroed(1, kind->size);
    *other = (struct source){.kind = kind, .options = source->options};
    struct error unused;
    bool suits = kind->create(other, &unused) && kind->restore(other, bytes);
    source_close(other);
    return suits;
}

static bool refuse_memory(const struct source *source, struct slice bytes, struct error *error)
{
    bool is_file = source->kind == &file_source_kind;
    if (suits_other_kind(source, bytes))
        return error_set(
            error, ERROR_STATE,
            "%s is now a %s, but the job read a %s, and cannot tell what of this is new; give it "
            "as before, use another --state, or start over with --fresh",
            source->options.settings->name, is_file ? "file" : "pipe", is_file ? "pipe" : "file");
    return error_set(error, ERROR_STATE,
                     "what the state directory says about %s cannot be understood; use the version of "
                     "wmstream that wrote it, or start over with --fresh",
                     source->options.settings->name);
}

bool source_restore(struct source *source, struct slice saved, struct error *error)
{
    return saved.length == 0 || (source->kind->restore && source->kind->restore(source, saved)) ||
           refuse_memory(source, saved, error);
}

bool source_recall(struct source *source, struct slice note, struct error *error)
{
    return (source->kind->recall && source->kind->recall(source, note)) || refuse_memory(source, note, error);
}

void source_save(const struct source *source, struct buffer *saved)
{
    if (source->kind->save)
        source->kind->save(source, saved);
}

bool source_start(struct source *source, const struct position *positions, size_t count, struct error *error)
{
    return source->kind->start(source, positions, count, error);
}

size_t source_partition_count(const struct source *source)
{
    return source->kind->partition_count ? source->kind->partition_count(source) : 1;
}

void source_note_partitions(struct source *source, struct buffer *note)
{
    if (source->kind->note)
        source->kind->note(source, note);
}

void source_partition_name(const struct source *source, size_t partition, struct buffer *name)
{
    if (source->kind->partition_name)
        source->kind->partition_name(source, partition, name);
    else
        buffer_append_string(name, source->options.settings->name);
}

/* A stream is converted as it is cut. A message is a text of its own. */
static void convert_messages(const char *encoding, bool has_envelopes, struct chunk *chunk)
{
    struct buffer raw = chunk->bytes;
    chunk->bytes = (struct buffer){0};
    for (size_t i = 0, start = 0, end; i < chunk->message_count; i++, start = end) {
        end = chunk->messages[i].end;
        struct slice message = {raw.data + start, end - start};
        struct envelope envelope =
            has_envelopes ? envelope_open(message) : (struct envelope){.value = message};
        if (envelope.value.length > 0)
            encoding_convert(encoding, envelope.value, &chunk->bytes);
        if (has_envelopes)
            envelope_seal(&chunk->bytes, &envelope);
        chunk->messages[i].end = (uint32_t)chunk->bytes.length;
    }
    buffer_free(&raw);
}

bool source_read(struct source *source, size_t partition, enum read_status *status, struct chunk *chunk,
                 struct buffer *note, struct error *error)
{
    *status = READ_EMPTY;
    if (!source->kind->read(source, partition, status, chunk, note, error))
        return false;
    if (*status == READ_CHUNK && chunk->kind == CHUNK_MESSAGES && source->options.framing.encoding)
        convert_messages(source->options.framing.encoding, source->options.settings->kafka.has_envelopes,
                         chunk);
    if (*status == READ_CHUNK && chunk->name.length == 0)
        source_partition_name(source, partition, &chunk->name);
    return true;
}

bool source_awaits_sync(const struct source *source)
{
    return source->awaits_sync;
}

void source_synced(struct source *source)
{
    source->awaits_sync = false;
    if (source->kind->synced)
        source->kind->synced(source);
}

void source_committed(struct source *source, const struct position *positions, size_t count)
{
    if (source->kind->committed)
        source->kind->committed(source, positions, count);
}

const char *source_trouble(const struct source *source)
{
    return source->trouble;
}

int64_t source_written_ms(const struct source *source, const struct chunk *chunk)
{
    return source->kind->written_ms ? source->kind->written_ms(source, chunk) : chunk->arrival_ms;
}

void source_keep_layout(struct source *source, const struct chunk *end, struct slice layout, bool is_final)
{
    if (source->kind->keep_layout)
        source->kind->keep_layout(source, end, layout, is_final);
}

struct slice source_earlier_layout(const struct source *source, const struct chunk *chunk)
{
    return source->kind->earlier_layout ? source->kind->earlier_layout(source, chunk) : (struct slice){0};
}

uint64_t source_backlog(const struct source *source, size_t partition)
{
    return source->kind->backlog ? source->kind->backlog(source, partition) : 0;
}

bool source_inspect(struct source *source, const struct position *positions, size_t count,
                    struct error *error)
{
    return !source->kind->inspect || source->kind->inspect(source, positions, count, error);
}

bool source_find_unread(struct source *source, const struct position *positions, size_t count,
                        struct buffer *name, struct error *error)
{
    return !source->kind->find_unread || source->kind->find_unread(source, positions, count, name, error);
}
