/* Asks the brokers, on a thread of its own, what the stream of messages does not say: how many
 * partitions there are, where each ends, and whether they can be reached at all. */
#pragma once

#include "kafka/worker.h"
#include "source/source.h"

struct offsets {
    uint64_t *items; /* One for each partition. */
    size_t count;
};

void offsets_resize(struct offsets *offsets, size_t count);
void offsets_assign(struct offsets *to, const struct offsets *from);

/* What librdkafka may hold for one partition before it stops fetching it. */
struct prefetch {
    size_t bytes, messages;
};

struct lookout {
    const struct source_options *options;
    struct kafka_worker worker;

    /* Settled once `ends` is not empty, and then anyone may use them. */
    struct kafka_client client;
    struct prefetch prefetch;
    struct offsets beginnings; /* Of the partitions that there were at first. */

    /* Under the worker's lock. */
    struct offsets ends;      /* Short of any open transaction. */
    int64_t heard_ms;         /* When every leader last answered; 0 if one has failed since. */
    struct offsets to_commit; /* Empty if there is nothing new. */
    bool nudged;
};

/* `wake` is called from the lookout's thread after each answer or failure. Close it either way. */
bool lookout_start(struct lookout *lookout, const struct source_options *options, void (*wake)(void *context),
                   void *context, struct error *error);
/* The client's topics and queues must be gone. */
void lookout_close(struct lookout *lookout);

/* Has it ask the leaders now. That also wakes librdkafka's fetchers, which after finding a partition's
 * queue full would not look at it again for up to a second. From any thread. */
void lookout_nudge(struct lookout *lookout);

/* Shows these offsets to lag monitors, if the job has a `commit_group`. */
void lookout_commit(struct lookout *lookout, const struct offsets *offsets);

/* Kafka's number for the first of the source's partitions. */
static inline int32_t first_partition(const struct source_options *options)
{
    return options->only_partition < 0 ? 0 : options->only_partition;
}
