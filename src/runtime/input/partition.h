/* One partition: its watermark, and the batches read from it but not yet processed. */
#pragma once

#include "connector/source.h"
#include "format/decoder.h"
#include "os/thread_pool.h"
#include "recovery/journal.h"
#include "recovery/progress.h"
#include "runtime/graph/graph.h"
#include "runtime/input/watermark.h"

#define NOT_JOURNALLED UINT64_MAX

/* A batch in a partition's queue. */
struct parcel {
    struct task task; /* Its scan. */
    const struct decoder *decoder;
    struct batch batch;
    uint64_t needed_until; /* The graph must have finished so many rounds before the batch is used again. */
    uint64_t journal_position;     /* Of its chunk, or NOT_JOURNALLED. */
    bool is_stale;                 /* It was decoded under a header that has since given way. */
    bool stands;                   /* As ruling.h has it. Only then may its records be looked at. */
    bool goes_back;                /* To a file that has grown, and has yet to be ruled on. */
    struct buffer guessed_context; /* What that file was thought to have ended with. */
    struct time_history times;     /* After its last record, once it stands. */
    struct parcel *next;
};

struct partition {
    /* Checkpointed. */
    char *name;
    size_t source, index;
    struct position position;    /* After the last parcel used up. */
    struct buffer context;       /* The decoder's, at that position. */
    struct buffer decimal_marks; /* Likewise. */
    struct time_history times;   /* Likewise. */
    struct watermark watermark;
    int64_t wrong_ms; /* The last time rejected as `future`, or 0. */
    bool idle, finished;

    /* Not checkpointed. */
    bool has_told_of_end;  /* To the graph, in this run. */
    struct source *origin; /* Its source. */
    bool is_lookup;        /* These three are that source's. While a lookup is active, it has the stream. */
    const struct watermark_settings *settings;
    const struct node *scan;
    uint64_t rests_until_step; /* It has been made idle to give the others a turn. */

    /* The queue. */
    struct thread_pool *pool;
    const struct graph *graph; /* That its rows are for; NULL if only their times are wanted. */
    struct parcel *first, *last;
    struct parcel *spare;            /* Kept for their memory. */
    struct parcel *lent, *last_lent; /* Used up, but perhaps still in the graph. */
    size_t next_record;              /* In the first. */
    size_t parcel_count, queued_bytes;

    /* Rulings. */
    struct buffer ruled_decimal_marks; /* After the last parcel that stands. */
    struct time_history ruled_times;   /* Likewise. */
    struct error refusal;              /* Why the parcel after that one does not, */
    bool is_refused;                   /* if it never will. */
    bool told_of_wait;

    /* Reading. */
    struct buffer read_context;    /* The decoder's, after the last parcel. */
    struct journal_reader *replay; /* Until the journal has no more of its chunks. */
    uint64_t replay_position;
    uint64_t pinned_position;   /* Of the first parcel, when a barrier last found that far back. */
    enum read_status status;    /* What the source last said; READ_CHUNK until it is asked. */
    bool wants_more;            /* It must be read even if its queue is full. */
    int64_t empty_since_ms;     /* By the steady clock, the first of the reads that have found nothing, */
    int64_t empty_for_ms;       /* and how long after it the last one came. */
    int64_t retired_arrival_ms; /* Of the last parcel used up. */
};

struct partition *partition_restore(const struct partition_progress *saved, struct thread_pool *pool,
                                    const struct graph *graph);
void partition_free(struct partition *partition);

/* `journal_end` is where its next chunk would be journalled. */
void partition_capture(const struct partition *partition, uint64_t journal_end,
                       struct partition_progress *saved);

/* The parcel to read the next chunk into. It joins the queue only if partition_enqueue follows. */
struct parcel *partition_spare(struct partition *partition);
/* Starts decoding the spare parcel, which has been prepared. */
void partition_enqueue(struct partition *partition, const struct decoder *decoder, uint64_t journal_position);

void partition_decode(struct partition *partition, struct parcel *parcel);

/* Waits for a parcel to be decoded, and has it ruled on, which may split it. Those before it stand. False if
 * it needs more input first, or is refused. */
bool partition_await(struct partition *partition, struct parcel *parcel);

/* How many of a batch's records were processed before a restart. A barrier may have fallen inside a chunk
 * that the journal has now given back whole. */
size_t partition_processed_count(const struct partition *partition, const struct batch *batch);

/* The decoded batch that holds the next record (at `next_record`) or file end; NULL if there is none yet. */
struct batch *partition_front(struct partition *partition);
/* Moves on by `count` records of that batch, or past its file end. */
void partition_take(struct partition *partition, size_t count);

static inline struct position partition_read_up_to(const struct partition *partition)
{
    return partition->first ? partition->last->batch.chunk.end : partition->position;
}

/* When the record before the next one was read, by the wall clock; 0 if that was in an earlier run. */
static inline int64_t partition_previous_arrival_ms(const struct partition *partition)
{
    return partition->next_record > 0 ? partition->first->batch.chunk.arrival_ms
                                      : partition->retired_arrival_ms;
}

/* Whether its next record will never be read. `refusal` then says why. */
static inline bool partition_is_stuck(const struct partition *partition, bool reads_no_more)
{
    return partition->first && !partition->first->stands && (partition->is_refused || reads_no_more);
}

/* A lookup table that is out of reach: no row may be joined until it is back. */
static inline bool partition_awaits_table(const struct partition *partition)
{
    return partition->is_lookup && partition->status == READ_UNAVAILABLE;
}

static inline bool partition_is_active(const struct partition *partition)
{
    return !partition->idle && !partition->finished;
}
