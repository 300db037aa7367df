#include "recovery/progress.h"

#include <assert.h>

#include "recovery/schema.h"

static const struct member counters_members[COUNTER_COUNT] = {
    MEMBER(counters, read),   MEMBER(counters, accepted),    MEMBER(counters, filtered),
    MEMBER(counters, late),   MEMBER(counters, partly_late), MEMBER(counters, rejected),
    MEMBER(counters, in_gap), MEMBER(counters, results),
};
static const struct schema counters_schema = SCHEMA(struct counters, counters_members);

static const struct member position_members[] = {
    MEMBER(position, part),
    MEMBER(position, offset),
    MEMBER(position, closed),
    MEMBER(position, framing),
};
static const struct schema position_schema = SCHEMA(struct position, position_members);

static const struct member span_members[] = {
    MEMBER(span, start_ms),
    MEMBER(span, end_ms),
};
static const struct schema span_schema = SCHEMA(struct span, span_members);

static const struct member pace_members[] = {
    MEMBER(time_pace, has_last),    MEMBER(time_pace, skipped),          MEMBER(time_pace, last_ms),
    MEMBER(time_pace, direction),   MEMBER(time_pace, stride_ms),        MEMBER(time_pace, disorder_ms),
    MEMBER(time_pace, burst_count), MEMBER(time_pace, last_burst_count), MEMBER(time_pace, burst_step_ms),
};
static const struct schema pace_schema = SCHEMA(struct time_pace, pace_members);

static const struct member times_members[] = {
    MEMBER(time_history, part),      MEMBER(time_history, records),   MEMBER(time_history, strays),
    MEMBER(time_history, has_plain), MEMBER(time_history, orders),    MEMBER(time_history, has_dated),
    MEMBER(time_history, dated_ms),  MEMBER(time_history, has_local), OBJECT(time_history, pace, pace_schema),
};
static const struct schema times_schema = SCHEMA(struct time_history, times_members);

static const struct member partition_members[] = {
    MEMBER(partition_progress, name),
    MEMBER(partition_progress, source),
    MEMBER(partition_progress, index),
    OBJECT(partition_progress, position, position_schema),
    MEMBER(partition_progress, context),
    MEMBER(partition_progress, decimal_marks),
    OBJECT(partition_progress, times, times_schema),
    MEMBER(partition_progress, journal_position),
    MEMBER(partition_progress, highest_ms),
    MEMBER(partition_progress, wrong_ms),
    MEMBER(partition_progress, mark_ms),
    MEMBER(partition_progress, pending_ms),
    MEMBER(partition_progress, watermark_ms),
    MEMBER(partition_progress, idle),
    MEMBER(partition_progress, finished),
};
static const struct schema partition_schema = SCHEMA(struct partition_progress, partition_members);

static const struct member source_members[] = {
    MEMBER(source_progress, saved), MEMBER(source_progress, is_new), MEMBER(source_progress, journalled),
    MEMBER(source_progress, read),  MEMBER(source_progress, kept),
};
static const struct schema source_schema = SCHEMA(struct source_progress, source_members);

static const struct member rows_members[] = {
    MEMBER(row_counts, in),
    MEMBER(row_counts, out),
    MEMBER(row_counts, late),
};
static const struct schema rows_schema = SCHEMA(struct row_counts, rows_members);

static const struct member operator_members[] = {
    MEMBER(operator_progress, state_id),  MEMBER(operator_progress, shard_count),
    MEMBER(operator_progress, row_count), OBJECT(operator_progress, rows, rows_schema),
    MEMBER(operator_progress, has_timer), MEMBER(operator_progress, due_ms),
};
static const struct schema operator_schema = SCHEMA(struct operator_progress, operator_members);

#define SINK_MEMBERS                                                                         \
    MEMBER(sink_position, lines), MEMBER(sink_position, file), MEMBER(sink_position, bytes), \
        MEMBER(sink_position, checksum), MEMBER(sink_position, tail_checksum),               \
        MEMBER(sink_position, ahead_since_ns), MEMBER(sink_position, parts)

static const struct member sink_members[] = {SINK_MEMBERS};
static const struct schema sink_schema = SCHEMA(struct sink_position, sink_members);

static_assert(offsetof(struct stream_progress, first) == 0, "the first sink's members are the stream's own");
static const struct member stream_members[] = {
    SINK_MEMBERS,
    LIST(stream_progress, further, further_count, sink_schema),
};
static const struct schema stream_schema = SCHEMA(struct stream_progress, stream_members);

static const struct member sinks_members[] = {
    OBJECT(sinks_progress, output, stream_schema),
    OBJECT(sinks_progress, late, stream_schema),
    OBJECT(sinks_progress, rejected, stream_schema),
};
static const struct schema sinks_schema = SCHEMA(struct sinks_progress, sinks_members);

static const struct member progress_members[] = {
    OBJECT(progress, counters, counters_schema),
    MEMBER(progress, step),
    MEMBER(progress, watermark_ms),
    MEMBER(progress, clock_ms),
    OBJECT(progress, next_window, span_schema),
    MEMBER(progress, finished),
    MEMBER(progress, needed_delay_ms),
    LIST(progress, partitions, partition_count, partition_schema),
    LIST(progress, sources, source_count, source_schema),
    LIST(progress, operators, operator_count, operator_schema),
    OBJECT(progress, sinks, sinks_schema),
    MEMBER(progress, columns),
    MEMBER(progress, decisions_from),
    MEMBER(progress, notes_from),
};
const struct schema progress_schema = SCHEMA(struct progress, progress_members);

const char *counter_name(size_t index)
{
    assert(index < COUNTER_COUNT);
    return counters_members[index].name;
}

uint64_t counter_value(const struct counters *counters, size_t index)
{
    assert(index < COUNTER_COUNT);
    return *(const uint64_t *)((const char *)counters + counters_members[index].offset);
}

void progress_pack(const struct progress *progress, struct buffer *out)
{
    schema_pack(&progress_schema, progress, out);
}

bool progress_unpack(struct slice bytes, struct progress *progress, struct error *error)
{
    struct unpacker in = unpacker_of(bytes);
    schema_unpack(&progress_schema, &in, progress);
    return unpacker_done(&in) || error_set(error, ERROR_STATE, "the stored progress does not decode");
}

void progress_free(struct progress *progress)
{
    schema_free(&progress_schema, progress);
}

const struct operator_progress *progress_operator(const struct progress *progress, uint64_t state_id)
{
    for (size_t i = 0; i < progress->operator_count; i++)
        if (progress->operators[i].state_id == state_id)
            return &progress->operators[i];
    return NULL;
}

static struct stream_progress *stream_of(struct sinks_progress *sinks, enum stream stream)
{
    return stream == STREAM_OUTPUT ? &sinks->output : stream == STREAM_LATE ? &sinks->late : &sinks->rejected;
}

struct sink_position progress_sink(const struct progress *progress, struct sink_id id)
{
    struct sinks_progress sinks = progress->sinks;
    const struct stream_progress *stream = stream_of(&sinks, id.stream);
    if (id.slot > stream->further_count)
        return (struct sink_position){0};
    return id.slot == 0 ? stream->first : stream->further[id.slot - 1];
}

void progress_set_sink(struct progress *progress, struct sink_id id, struct sink_position position)
{
    struct stream_progress *stream = stream_of(&progress->sinks, id.stream);
    size_t capacity = stream->further_count;
    while (stream->further_count < id.slot) {
        stream->further = memory_grow(stream->further, &capacity, id.slot, sizeof position);
        stream->further[stream->further_count++] = (struct sink_position){0};
    }
    struct sink_position *kept = id.slot == 0 ? &stream->first : &stream->further[id.slot - 1], old = *kept;
    schema_copy(&sink_schema, kept, &position);
    schema_free(&sink_schema, &old);
}

void progress_renumber_sources(struct progress *progress, const size_t *earlier, size_t count)
{
    struct progress old = {.partitions = progress->partitions,
                           .partition_count = progress->partition_count,
                           .sources = progress->sources,
                           .source_count = progress->source_count};
    progress->sources = memory_zeroed(count, sizeof *progress->sources);
    progress->source_count = count;
    progress->partitions = memory_zeroed(old.partition_count + 1, sizeof *progress->partitions);
    progress->partition_count = 0;
    for (size_t source = 0; source < count; source++) {
        progress->sources[source].is_new = true;
        if (earlier[source] != SIZE_MAX)
            schema_copy(&source_schema, &progress->sources[source], &old.sources[earlier[source]]);
        for (const struct partition_progress *from = old.partitions;
             from < old.partitions + old.partition_count; from++) {
            if (from->source != earlier[source])
                continue;
            struct partition_progress *to = &progress->partitions[progress->partition_count++];
            schema_copy(&partition_schema, to, from);
            to->source = source;
        }
    }
    progress_free(&old);
}

uint64_t progress_journal_start(const struct progress *progress)
{
    uint64_t start = progress->decisions_from;
    if (progress->notes_from < start)
        start = progress->notes_from;
    for (size_t i = 0; i < progress->partition_count; i++)
        if (progress->partitions[i].journal_position < start)
            start = progress->partitions[i].journal_position;
    return start;
}
