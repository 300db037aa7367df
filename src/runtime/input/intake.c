#include "runtime/input/intake.h"

#include "os/clock.h"
#include "runtime/input/file_layouts.h"
#include "runtime/input/snapshots.h"

enum {
    SMALLEST_CHUNK_BYTES = 4 * 1024,
    SMALLEST_DIVIDED_CHUNK_BYTES = 512,
    ORDINARY_SOURCES = 16,
    ORDINARY_COLUMNS = 16,
    LARGEST_CHUNK_BYTES = 256 * 1024, /* With its records, a chunk stays in a core's cache. */
    CHUNKS_FOR_EACH_THREAD = 4,
    MOST_CHUNKS_IN_BUDGET = 64,
    MOST_PARCELS_QUEUED = 64,
};

static size_t clamp(size_t value, size_t lowest, size_t highest)
{
    return value < lowest ? lowest : value > highest ? highest : value;
}

static size_t most_columns_dealt(const struct plan *plan)
{
    size_t most = 0;
    for (const struct node *node = plan->nodes; node < plan->nodes + plan->node_count; node++) {
        size_t count = 0;
        for (size_t i = 0; node->kind == NODE_SCAN && i < node->route_count; i++)
            count += node->routes[i].edge->handover->values.count;
        most = count > most ? count : most;
    }
    return most;
}

/* Every source has chunks of its own queued, and each of their records a value in every column. */
static size_t choose_chunk_bytes(const struct intake_options *options)
{
    size_t bytes = options->memory_bytes / 8 / MOST_CHUNKS_IN_BUDGET;
    size_t divisor = (1 + options->job->source_count / ORDINARY_SOURCES) *
                     (1 + most_columns_dealt(&options->job->plan) / ORDINARY_COLUMNS);
    bytes = bytes > SMALLEST_CHUNK_BYTES ? bytes : SMALLEST_CHUNK_BYTES;
    return clamp(bytes / divisor, SMALLEST_DIVIDED_CHUNK_BYTES, LARGEST_CHUNK_BYTES);
}

bool intake_open(struct intake *intake, const struct intake_options *options, struct error *error)
{
    const struct job *job = options->job;
    *intake = (struct intake){.options = *options,
                              .inputs = memory_zeroed(job->source_count, sizeof(struct input))};
    struct source_options *shared = &intake->options.sources;
    shared->temporary = !options->journal;
    shared->prefetch_bytes = options->memory_bytes / 8;
    shared->chunk_bytes = choose_chunk_bytes(options);
    for (size_t i = 0; i < job->source_count; i++) {
        struct input *input = &intake->inputs[i];
        input->decoder = decoders_of(options->decoders, i)->decoder;
        shared->settings = &job->sources[i];
        shared->framing = decoder_framing(input->decoder);
        char *snapshot_path = snapshots_path(job, options->state_directory, i);
        shared->snapshot_path = snapshot_path;
        bool ok = source_create(shared, &input->source, error);
        free(snapshot_path);
        if (!ok)
            return false;
        input->first_partition_count = source_partition_count(input->source);
        /* Times of arrival can no more be read again than a socket can. */
        input->journalled = options->journal && (source_is_live(input->source) || job_has_arrival_time(job) ||
                                                 job->plan.reads_clock);
    }
    return true;
}

void intake_close(struct intake *intake)
{
    for (size_t i = 0; i < intake->partition_count; i++)
        partition_free(intake->partitions[i]);
    for (size_t i = 0; intake->inputs && i < intake->options.job->source_count; i++) {
        if (intake->inputs[i].source)
            source_close(intake->inputs[i].source);
        free(intake->inputs[i].resume);
        free(intake->inputs[i].in_journal);
    }
    free(intake->partitions);
    free(intake->inputs);
    buffer_free(&intake->note);
    *intake = (struct intake){0};
}

static void set_resume(struct input *input, size_t index, struct position position, bool in_journal)
{
    for (; input->resume_count <= index; input->resume_count++) {
        input->resume = memory_resize(input->resume, input->resume_count + 1, sizeof *input->resume);
        input->in_journal = memory_resize(input->in_journal, input->resume_count + 1, sizeof(bool));
        input->resume[input->resume_count] = (struct position){0};
        input->in_journal[input->resume_count] = false;
    }
    input->resume[index] = position;
    input->in_journal[index] = in_journal;
}

/* The partitions of the sources before this one. */
static size_t partitions_before(const struct intake *intake, size_t source)
{
    size_t count = 0;
    for (size_t i = 0; i < source; i++)
        count += intake->inputs[i].partition_count;
    return count;
}

static void add_partition(struct intake *intake, const struct partition_progress *saved)
{
    struct input *input = &intake->inputs[saved->source];
    struct partition *partition = partition_restore(saved, intake->options.pool, intake->options.graph);
    partition->origin = input->source;
    partition->settings = &intake->options.job->inputs[saved->source].watermark;
    partition->is_lookup = intake->options.job->sources[saved->source].is_lookup;
    partition->scan = plan_scan_of(&intake->options.job->plan, saved->source);
    if (saved->index < input->resume_count && input->in_journal[saved->index])
        partition->replay =
            journal_reader_open(intake->options.state_directory, saved->journal_position, intake->replay_end);

    size_t place = partitions_before(intake, saved->source) + input->partition_count++;
    intake->partitions =
        memory_resize(intake->partitions, intake->partition_count + 1, sizeof(struct partition *));
    for (size_t i = intake->partition_count++; i > place; i--)
        intake->partitions[i] = intake->partitions[i - 1];
    intake->partitions[place] = partition;
}

bool intake_knows_all_sources(const struct intake *intake)
{
    for (size_t i = 0; i < intake->options.job->source_count; i++)
        if (intake->inputs[i].partition_count == 0)
            return false;
    return true;
}

static uint64_t journal_number(const struct intake *intake, size_t source)
{
    return slot_of(&intake->options.job->slots.sources, source);
}

void intake_note_partitions(struct intake *intake, size_t source)
{
    intake->note.length = 0;
    source_note_partitions(intake->inputs[source].source, &intake->note);
    if (intake->options.journal && intake->note.length > 0)
        journal_add_read(intake->options.journal, journal_number(intake, source), 0, NULL,
                         buffer_slice(&intake->note));
}

void intake_add_partitions(struct intake *intake, size_t source, size_t count)
{
    struct input *input = &intake->inputs[source];
    while (input->partition_count < count) {
        struct buffer name = {0};
        source_partition_name(input->source, input->partition_count, &name);
        add_partition(intake, &(struct partition_progress){
                                  .name = buffer_string(&name),
                                  .source = source,
                                  .index = input->partition_count,
                                  .journal_position = intake->replay_start,
                                  .highest_ms = TIME_NONE,
                                  .mark_ms = TIME_NONE,
                                  .pending_ms = TIME_NONE,
                                  .watermark_ms = TIME_NONE,
                              });
        buffer_free(&name);
    }
}

static bool is_processed(const struct progress *progress, size_t source, const struct journal_entry *entry)
{
    for (size_t i = 0; i < progress->partition_count; i++) {
        const struct partition_progress *saved = &progress->partitions[i];
        if (saved->source == source && saved->index == entry->index)
            return entry->position < saved->journal_position;
    }
    return false;
}

/* It may be of a source that an earlier or a later job has, and this one does not. */
static bool recall_entry(struct intake *intake, const struct progress *progress,
                         const struct journal_entry *entry, struct error *error)
{
    const struct job *job = intake->options.job;
    size_t source = slot_map_item(&job->slots.sources, job->source_count, entry->source);
    if (entry->type != ENTRY_READ || source == job->source_count)
        return true;
    struct input *input = &intake->inputs[source];
    if (entry->has_chunk && !is_processed(progress, source, entry) &&
        (entry->index >= input->resume_count ||
         position_is_after(entry->chunk_end, input->resume[entry->index])))
        set_resume(input, entry->index, entry->chunk_end, true);
    return entry->note.length == 0 || entry->position < progress->notes_from ||
           source_recall(input->source, entry->note, error);
}

static bool recall_journal(struct intake *intake, const struct progress *progress, struct error *error)
{
    struct journal_reader *reader =
        journal_reader_open(intake->options.state_directory, intake->replay_start, intake->replay_end);
    struct journal_entry entry;
    bool ok = true, found = true;
    while (ok && found)
        ok = journal_reader_next(reader, &entry, &found, error) &&
             (!found || recall_entry(intake, progress, &entry, error));
    journal_reader_close(reader);
    return ok;
}

bool intake_restore(struct intake *intake, const struct progress *progress, struct error *error)
{
    intake->replay_start = progress_journal_start(progress);
    intake->replay_end = intake->options.journal ? journal_end(intake->options.journal) : 0;
    for (size_t i = 0; i < progress->source_count; i++) {
        intake->inputs[i].read = progress->sources[i].read;
        intake->inputs[i].kept = progress->sources[i].kept;
        if (!progress->sources[i].is_new &&
            !source_restore(intake->inputs[i].source, buffer_slice(&progress->sources[i].saved), error))
            return false;
    }
    for (size_t i = 0; i < progress->partition_count; i++) {
        const struct partition_progress *saved = &progress->partitions[i];
        set_resume(&intake->inputs[saved->source], saved->index, saved->position, false);
    }
    if (intake->options.journal && !recall_journal(intake, progress, error))
        return false;
    for (size_t i = 0; i < progress->partition_count; i++)
        add_partition(intake, &progress->partitions[i]);
    for (size_t i = 0; i < progress->source_count; i++)
        if (progress->sources[i].is_new)
            intake_add_partitions(intake, i, intake->inputs[i].first_partition_count);
    return true;
}

void intake_capture(const struct intake *intake, struct progress *progress)
{
    progress->notes_from = intake->options.journal ? journal_end(intake->options.journal) : 0;
    progress->source_count = intake->options.job->source_count;
    progress->sources = memory_zeroed(progress->source_count, sizeof *progress->sources);
    for (size_t i = 0; i < progress->source_count; i++) {
        source_save(intake->inputs[i].source, &progress->sources[i].saved);
        progress->sources[i].journalled = intake->inputs[i].journalled;
        progress->sources[i].read = intake->inputs[i].read;
        progress->sources[i].kept = intake->inputs[i].kept;
    }
    progress->partition_count = intake->partition_count;
    progress->partitions = memory_zeroed(progress->partition_count, sizeof *progress->partitions);
    for (size_t i = 0; i < progress->partition_count; i++)
        partition_capture(intake->partitions[i], progress->notes_from, &progress->partitions[i]);
}

static bool is_used_up_by_reading(const struct source *source)
{
    return source_is_live(source) && !source_is_reopenable(source);
}

bool intake_start(struct intake *intake, bool reopenable_only, struct error *error)
{
    for (size_t i = 0; i < intake->options.job->source_count; i++) {
        struct input *input = &intake->inputs[i];
        if (reopenable_only && is_used_up_by_reading(input->source))
            continue;
        if (input->partition_count > input->resume_count)
            set_resume(input, input->partition_count - 1, (struct position){0}, false);
        if (!source_start(input->source, input->resume, input->resume_count, error))
            return false;
        input->started = true;
    }
    return true;
}

bool intake_fork(const struct intake *intake, struct intake *fork, struct error *error)
{
    struct intake_options options = intake->options;
    struct progress progress = {0};
    options.journal = NULL;
    options.graph = NULL;
    options.sources.sampling = true;
    intake_capture(intake, &progress);
    bool ok = intake_open(fork, &options, error) && intake_restore(fork, &progress, error) &&
              intake_start(fork, true, error);
    progress_free(&progress);
    return ok;
}

static bool prepare(const struct intake *intake, struct partition *partition, struct parcel *parcel,
                    struct error *error)
{
    const struct source_settings *settings = &intake->options.job->sources[partition->source];
    struct batch *batch = &parcel->batch;
    batch->from_any_sender = source_traits(settings)->is_server;
    batch->from_whole_file = source_is_reopenable(partition->origin) && settings->at_end == AT_END_FINISH;
    batch->written_ms = source_written_ms(partition->origin, &batch->chunk);
    file_layout_guess(partition, parcel);
    if (!decoder_prepare(intake->inputs[partition->source].decoder, &partition->read_context, batch, error))
        return false;
    file_layout_keep(partition, parcel);
    return true;
}

static bool read_journal(struct intake *intake, struct partition *partition, struct error *error)
{
    struct journal_entry entry;
    bool found;
    if (!journal_reader_next(partition->replay, &entry, &found, error))
        return false;
    if (!found) {
        journal_reader_close(partition->replay);
        partition->replay = NULL;
        return true;
    }
    partition->replay_position = entry.next_position;
    if (entry.type != ENTRY_READ || !entry.has_chunk ||
        entry.source != journal_number(intake, partition->source) || entry.index != partition->index ||
        !position_is_after(entry.chunk_end, partition_read_up_to(partition)))
        return true;
    struct parcel *parcel = partition_spare(partition);
    struct batch *batch = &parcel->batch;
    if (!journal_reader_chunk(partition->replay, &batch->chunk, error))
        return false;
    /* The rows that a barrier has passed may lie under another header than the one it saved. */
    if (decoder_framing(intake->inputs[partition->source].decoder).has_header)
        chunk_skip_to(&batch->chunk, partition_read_up_to(partition));
    if (!prepare(intake, partition, parcel, error))
        return false;
    intake->arrival_ms = time_max(intake->arrival_ms, batch->chunk.arrival_ms);
    partition_enqueue(partition, intake->inputs[partition->source].decoder, entry.position);
    return true;
}

static void set_status(struct partition *partition, enum read_status status)
{
    int64_t now_ms = clock_steady_ms();
    if (status != READ_EMPTY || partition->status != READ_EMPTY)
        partition->empty_since_ms = now_ms;
    partition->empty_for_ms = now_ms - partition->empty_since_ms;
    partition->status = status;
}

static bool read_source(struct intake *intake, struct partition *partition, struct error *error)
{
    struct input *input = &intake->inputs[partition->source];
    bool shut = !input->started || (intake->obeys_journal && is_used_up_by_reading(input->source));
    if (shut || partition->index >= source_partition_count(input->source)) {
        set_status(partition, shut ? READ_EMPTY : READ_UNAVAILABLE);
        return true;
    }
    struct parcel *parcel = partition_spare(partition);
    struct batch *batch = &parcel->batch;
    enum read_status status;
    intake->note.length = 0;
    if (!source_read(input->source, partition->index, &status, &batch->chunk, &intake->note, error))
        return false;
    set_status(partition, status);

    /* A chunk that cannot be prepared stays out of the journal, where it would stop every restart. */
    bool got = status == READ_CHUNK;
    batch->chunk.arrival_ms = intake->arrival_ms = time_max(intake->arrival_ms, clock_wall_ms());
    if (got && !prepare(intake, partition, parcel, error))
        return false;

    struct journal *journal = intake->options.journal;
    const struct chunk *kept = got && input->journalled ? &batch->chunk : NULL;
    uint64_t position = kept ? journal_end(journal) : NOT_JOURNALLED;
    if (journal && (kept || intake->note.length))
        journal_add_read(journal, journal_number(intake, partition->source), partition->index, kept,
                         buffer_slice(&intake->note));
    if (got)
        partition_enqueue(partition, intake->inputs[partition->source].decoder, position);
    return true;
}

/* Enough to keep every thread busy, shared among the partitions. */
static bool has_room(const struct intake *intake, const struct partition *partition)
{
    if (partition->is_refused)
        return false;
    size_t chunks = CHUNKS_FOR_EACH_THREAD * thread_pool_size(intake->options.pool);
    chunks =
        clamp(clamp(chunks, 1, MOST_CHUNKS_IN_BUDGET) / intake->partition_count, 2, MOST_CHUNKS_IN_BUDGET);
    return partition->wants_more || (partition->parcel_count < MOST_PARCELS_QUEUED &&
                                     partition->queued_bytes < chunks * intake->options.sources.chunk_bytes);
}

/* Rows that are still to be processed must not meet half a lookup table. */
static bool is_loading(const struct partition *partition)
{
    return partition->is_lookup && partition->status == READ_CHUNK;
}

static bool fill(struct intake *intake, struct partition *partition, bool from_sources, struct error *error)
{
    /* What wants more goes through the whole queue each time, so a long one grows by a share of itself. */
    size_t fewest_parcels =
        partition->wants_more && !partition->is_refused ? partition->parcel_count / 8 * 9 : 0;
    while (partition->replay && (has_room(intake, partition) || partition->parcel_count < fewest_parcels))
        if (!read_journal(intake, partition, error))
            return false;
    while ((from_sources || is_loading(partition) || partition_awaits_table(partition)) &&
           partition->status != READ_END &&
           (has_room(intake, partition) || partition->parcel_count < fewest_parcels)) {
        if (!read_source(intake, partition, error))
            return false;
        if (partition->status != READ_CHUNK)
            break;
    }
    return true;
}

bool intake_fill(struct intake *intake, bool from_sources, struct error *error)
{
    for (size_t i = 0; i < intake->partition_count; i++)
        if (!intake->partitions[i]->finished && !fill(intake, intake->partitions[i], from_sources, error))
            return false;
    return !intake->options.journal || journal_flush(intake->options.journal, error);
}

bool intake_can_fill(const struct intake *intake, bool from_sources)
{
    for (size_t i = 0; i < intake->partition_count; i++) {
        const struct partition *partition = intake->partitions[i];
        if (!partition->finished && has_room(intake, partition) &&
            (partition->replay || is_loading(partition) || (from_sources && partition->status == READ_CHUNK)))
            return true;
    }
    return false;
}

/* Its chunks must all be in the queue first. After a restore, a few may be left in the journal. */
static bool journal_again(struct intake *intake, struct partition *partition, struct error *error)
{
    bool stalled = partition->first->journal_position == partition->pinned_position;
    partition->pinned_position = partition->first->journal_position;
    while (stalled && partition->replay && partition->parcel_count < (size_t)2 * MOST_PARCELS_QUEUED)
        if (!read_journal(intake, partition, error))
            return false;
    if (partition->replay)
        return true;
    struct journal *journal = intake->options.journal;
    for (struct parcel *parcel = partition->first; parcel && parcel->journal_position != NOT_JOURNALLED;
         parcel = parcel->next) {
        thread_pool_await(partition->pool, &parcel->task);
        parcel->journal_position = journal_end(journal);
        journal_add_read(journal, journal_number(intake, partition->source), partition->index,
                         &parcel->batch.chunk, slice_of(""));
    }
    return journal_flush(journal, error);
}

bool intake_unpin_journal(struct intake *intake, struct error *error)
{
    /* Chunks that merely wait their turn lie no further back than all the queues are long. */
    uint64_t reach_bytes = (uint64_t)intake->options.job->state.journal_limit_bytes / 4;
    for (size_t i = 0; i < intake->partition_count; i++)
        reach_bytes += 2 * intake->partitions[i]->queued_bytes;
    uint64_t end = journal_end(intake->options.journal);
    for (size_t i = 0; i < intake->partition_count; i++) {
        const struct parcel *first = intake->partitions[i]->first;
        if (first && first->journal_position != NOT_JOURNALLED &&
            end - first->journal_position > reach_bytes &&
            !journal_again(intake, intake->partitions[i], error))
            return false;
    }
    return true;
}

bool intake_acknowledge(struct intake *intake, struct error *error)
{
    for (size_t i = 0; i < intake->options.job->source_count; i++) {
        struct input *input = &intake->inputs[i];
        if (!input->started || !source_awaits_sync(input->source))
            continue;
        if (intake->options.journal && !journal_sync(intake->options.journal, error))
            return false;
        source_synced(input->source);
    }
    return true;
}

void intake_committed(struct intake *intake, const struct progress *progress)
{
    struct position *positions = memory_zeroed(progress->partition_count, sizeof *positions);
    for (size_t source = 0; source < progress->source_count; source++) {
        size_t count = 0;
        for (size_t i = 0; i < progress->partition_count; i++)
            if (progress->partitions[i].source == source)
                positions[count++] = progress->partitions[i].position;
        if (intake->inputs[source].started)
            source_committed(intake->inputs[source].source, positions, count);
    }
    free(positions);
}

bool intake_find_unread(struct intake *intake, struct buffer *name, struct error *error)
{
    for (size_t i = 0; i < intake->options.job->source_count && name->length == 0; i++) {
        struct input *input = &intake->inputs[i];
        if (!source_find_unread(input->source, input->resume, input->resume_count, name, error))
            return false;
    }
    return true;
}
