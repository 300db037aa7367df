/* The part of partition.h that has each decoded batch ruled on, in order, and carries the rulings out. */
#include "format/time_ruling.h"
#include "os/log.h"
#include "runtime/input/file_layouts.h"
#include "runtime/input/partition.h"

enum {
    /* After so much with no header, it is worth decoding ahead again. */
    CALM_BYTES = 64 * 1024
};

static void refresh(struct partition *partition, struct parcel *parcel)
{
    if (parcel->is_stale) {
        parcel->is_stale = false;
        partition_decode(partition, parcel);
    }
}

static struct batch *decoded(struct partition *partition, struct parcel *parcel)
{
    refresh(partition, parcel);
    thread_pool_await(partition->pool, &parcel->task);
    return &parcel->batch;
}

struct cursor {
    struct partition *partition;
    struct parcel *start, *next;
};

static const struct batch *next_batch(void *context)
{
    struct cursor *cursor = context;
    struct parcel *parcel = cursor->next;
    if (!parcel)
        return NULL;
    cursor->next = parcel->next;
    return decoded(cursor->partition, parcel);
}

static void rewind_batches(void *context)
{
    struct cursor *cursor = context;
    cursor->next = cursor->start;
}

/* Both parts keep the journal's position of the whole. */
static void split(struct partition *partition, struct parcel *parcel, size_t at)
{
    struct parcel *rest = partition_spare(partition);
    partition->spare = rest->next;
    decoder_split(&parcel->batch, at, &rest->batch);
    rest->decoder = parcel->decoder;
    rest->journal_position = parcel->journal_position;
    rest->next = parcel->next;
    parcel->next = rest;
    if (partition->last == parcel)
        partition->last = rest;
    partition->parcel_count++;
    partition_decode(partition, rest);
}

static void spread_header(struct partition *partition, const struct parcel *leader)
{
    for (struct parcel *parcel = leader->next; parcel; parcel = parcel->next) {
        thread_pool_await(partition->pool, &parcel->task);
        if (parcel->goes_back || !decoder_follow(&leader->batch, &parcel->batch))
            return;
        parcel->is_stale = true;
    }
    buffer_assign(&partition->read_context, buffer_slice(&leader->batch.context));
}

static void let_stand(struct partition *partition, struct parcel *parcel)
{
    const struct batch *batch = &parcel->batch;
    parcel->stands = true;
    parcel->times = partition->ruled_times;
    buffer_assign(&partition->ruled_decimal_marks, buffer_slice(&batch->decimal_marks));
    file_layout_keep(partition, parcel);
    if (batch->chunk.bytes.length >= CALM_BYTES)
        for (struct parcel *later = parcel->next; later && later->is_stale; later = later->next)
            refresh(partition, later);
}

static void await_mark(struct partition *partition)
{
    partition->wants_more = true;
    partition->is_refused = partition->status == READ_END;
    if (partition->status == READ_EMPTY && !partition->told_of_wait) {
        partition->told_of_wait = true;
        log_warning("waiting for more rows, and until then %s", partition->refusal.message);
    }
}

static struct ruling ask(struct partition *partition, struct parcel *parcel)
{
    struct cursor cursor = {.partition = partition, .start = parcel->next};
    struct later_batches later = {next_batch, rewind_batches, &cursor};
    struct batch *batch = decoded(partition, parcel);
    struct ruling ruling = decoder_rule(parcel->decoder, batch, buffer_slice(&partition->ruled_decimal_marks),
                                        later, &partition->refusal);
    if (ruling.kind == RULING_STANDS)
        ruling.kind = time_rule(batch, partition_processed_count(partition, batch), &partition->ruled_times,
                                later, &partition->refusal);
    return ruling;
}

bool partition_await(struct partition *partition, struct parcel *parcel)
{
    if (parcel->goes_back && file_layout_settle(partition, parcel))
        spread_header(partition, parcel);
    while (!parcel->stands && !partition->is_refused) {
        struct ruling ruling = ask(partition, parcel);
        switch (ruling.kind) {
        case RULING_STANDS:
            let_stand(partition, parcel);
            return true;
        case RULING_WAIT:
            await_mark(partition);
            return false;
        case RULING_REFUSED:
            partition->is_refused = true;
            return false;
        case RULING_SPLIT:
            split(partition, parcel, ruling.split_at);
            break;
        case RULING_NEW_HEADER:
            spread_header(partition, parcel);
            break;
        case RULING_DECODE_AGAIN:
            break;
        }
        decoder_decode(parcel->decoder, &parcel->batch);
    }
    return parcel->stands;
}
