#include "runtime/input/partition.h"

#include "format/time_ruling.h"

enum {
    /* Decoding less than this is quicker than waking a thread for it. */
    WORTH_A_THREAD_BYTES = 4096
};

struct partition *partition_restore(const struct partition_progress *saved, struct thread_pool *pool,
                                    const struct graph *graph)
{
    struct partition *partition = memory_zeroed(1, sizeof *partition);
    *partition = (struct partition){
        .name = string_copy(saved->name),
        .source = saved->source,
        .index = saved->index,
        .position = saved->position,
        .watermark = {saved->highest_ms, saved->mark_ms, saved->pending_ms, saved->watermark_ms},
        .wrong_ms = saved->wrong_ms,
        .times = saved->times,
        .ruled_times = saved->times,
        .idle = saved->idle,
        .finished = saved->finished,
        .pool = pool,
        .graph = graph,
        .replay_position = saved->journal_position,
        .status = READ_CHUNK,
    };
    buffer_assign(&partition->context, buffer_slice(&saved->context));
    buffer_assign(&partition->read_context, buffer_slice(&saved->context));
    buffer_assign(&partition->decimal_marks, buffer_slice(&saved->decimal_marks));
    buffer_assign(&partition->ruled_decimal_marks, buffer_slice(&saved->decimal_marks));
    return partition;
}

static void free_parcels(struct parcel *parcel)
{
    while (parcel) {
        struct parcel *next = parcel->next;
        batch_free(&parcel->batch);
        buffer_free(&parcel->guessed_context);
        free(parcel);
        parcel = next;
    }
}

void partition_free(struct partition *partition)
{
    for (struct parcel *parcel = partition->first; parcel; parcel = parcel->next)
        thread_pool_await(partition->pool, &parcel->task);
    free_parcels(partition->first);
    free_parcels(partition->spare);
    free_parcels(partition->lent);
    if (partition->replay)
        journal_reader_close(partition->replay);
    buffer_free(&partition->read_context);
    buffer_free(&partition->context);
    buffer_free(&partition->decimal_marks);
    buffer_free(&partition->ruled_decimal_marks);
    free(partition->name);
    free(partition);
}

void partition_capture(const struct partition *partition, uint64_t journal_end,
                       struct partition_progress *saved)
{
    *saved = (struct partition_progress){
        .name = string_copy(partition->name),
        .source = partition->source,
        .index = partition->index,
        .position = partition->position,
        .journal_position = partition->replay ? partition->replay_position : journal_end,
        .highest_ms = partition->watermark.highest_ms,
        .mark_ms = partition->watermark.mark_ms,
        .pending_ms = partition->watermark.pending_ms,
        .watermark_ms = partition->watermark.current_ms,
        .wrong_ms = partition->wrong_ms,
        .times = partition->times,
        .idle = partition->idle,
        .finished = partition->finished,
    };
    const struct buffer *context = &partition->context, *decimal_marks = &partition->decimal_marks;
    const struct parcel *first = partition->first;
    if (first && first->journal_position != NOT_JOURNALLED)
        saved->journal_position = first->journal_position;
    if (first && partition->next_record > 0) {
        const struct batch *batch = &first->batch;
        saved->position = batch_record_position(batch, partition->next_record);
        saved->times = time_history_before(batch, partition->next_record);
        context = &batch->context;
        decimal_marks = &batch->decimal_marks;
    }
    buffer_assign(&saved->context, buffer_slice(context));
    buffer_assign(&saved->decimal_marks, buffer_slice(decimal_marks));
}

static bool run_scan(struct task *task)
{
    struct parcel *parcel = (struct parcel *)task;
    decoder_decode(parcel->decoder, &parcel->batch);
    return false;
}

void partition_decode(struct partition *partition, struct parcel *parcel)
{
    bool brief = parcel->batch.chunk.bytes.length < WORTH_A_THREAD_BYTES &&
                 !(partition->graph && partition->graph->options.most_rows);
    parcel->task.run = run_scan;
    /* If no other thread is short of work, now is best: the chunk has just been read, and is still in the
     * cache. */
    if (thread_pool_is_supplied(partition->pool))
        run_scan(&parcel->task);
    else
        thread_pool_submit(partition->pool, &parcel->task, brief);
}

static void take_back_lent(struct partition *partition)
{
    uint64_t finished = partition->graph ? graph_finished(partition->graph) : 0;
    for (struct parcel *parcel; (parcel = partition->lent) && parcel->needed_until <= finished;) {
        partition->lent = parcel->next;
        parcel->next = partition->spare;
        partition->spare = parcel;
    }
}

struct parcel *partition_spare(struct partition *partition)
{
    take_back_lent(partition);
    if (!partition->spare)
        partition->spare = memory_zeroed(1, sizeof *partition->spare);
    chunk_clear(&partition->spare->batch.chunk);
    partition->spare->is_stale = partition->spare->stands = partition->spare->goes_back = false;
    return partition->spare;
}

void partition_enqueue(struct partition *partition, const struct decoder *decoder, uint64_t journal_position)
{
    struct parcel *parcel = partition->spare;
    partition->spare = parcel->next;
    parcel->next = NULL;
    parcel->journal_position = journal_position;
    parcel->decoder = decoder;
    batch_set_shard_count(&parcel->batch,
                          partition->graph ? graph_input_shards(partition->graph, partition->scan) : 0);
    buffer_assign(&parcel->batch.decimal_marks, buffer_slice(&partition->ruled_decimal_marks));
    *(partition->first ? &partition->last->next : &partition->first) = parcel;
    partition->last = parcel;
    partition->parcel_count++;
    partition->queued_bytes += parcel->batch.chunk.bytes.length;
    partition->wants_more = false;
    partition_decode(partition, parcel);
}

static void retire_first(struct partition *partition)
{
    struct parcel *parcel = partition->first;
    const struct batch *batch = &parcel->batch;
    partition->position = batch->chunk.end;
    partition->times = parcel->times;
    partition->retired_arrival_ms = batch->chunk.arrival_ms;
    buffer_assign(&partition->context, buffer_slice(&batch->context));
    buffer_assign(&partition->decimal_marks, buffer_slice(&batch->decimal_marks));
    partition->first = parcel->next;
    partition->next_record = 0;
    partition->parcel_count--;
    partition->queued_bytes -= batch->chunk.bytes.length;
    parcel->next = NULL;
    *(partition->lent ? &partition->last_lent->next : &partition->lent) = parcel;
    partition->last_lent = parcel;
}

size_t partition_processed_count(const struct partition *partition, const struct batch *batch)
{
    size_t count = 0;
    while (batch->chunk.start.part == partition->position.part && count < batch->count &&
           batch_record_offset(batch, count) < partition->position.offset)
        count++;
    return count;
}

struct batch *partition_front(struct partition *partition)
{
    for (; partition->first; retire_first(partition)) {
        struct batch *batch = &partition->first->batch;
        if (partition->next_record > 0)
            return batch;
        if (!partition_await(partition, partition->first))
            return NULL;
        partition->next_record = partition_processed_count(partition, batch);
        if (partition->next_record < batch->count || batch->chunk.kind == CHUNK_FILE_END)
            return batch;
    }
    return NULL;
}

void partition_take(struct partition *partition, size_t count)
{
    partition->next_record += count;
    if (partition->next_record >= partition->first->batch.count)
        retire_first(partition);
}
