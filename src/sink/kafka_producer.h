/* A transactional producer for one stream of lines. Every call blocks, on the worker's thread, and
 * retries until it succeeds, cannot succeed, or the worker is stopped. */
#pragma once

#include "base/lines.h"
#include "sink/kafka_marker.h"

/* It must not move. Zeroed, it is closed. */
struct producer {
    struct kafka_worker *worker;
    struct kafka_client client;
    const char *id;
    char *marker_topic;
    rd_kafka_resp_err_t undelivered; /* Why a message of this transaction was first given up. */
    bool fenced;                     /* It failed because the id has passed to someone else. */
};

/* Does not connect yet, and may be called from any thread. Close it either way. */
bool producer_open(struct producer *producer, struct kafka_worker *worker,
                   const struct kafka_settings *settings, const char *id, struct error *error);
void producer_close(struct producer *producer);

/* Takes the id from whoever had it, whose last transaction is then either committed or aborted for good. */
bool producer_fence(struct producer *producer, struct error *error);

/* Commits the lines and the marker that counts them, or neither. The lines are not copied: after a
 * failure they must last until the producer is closed. */
bool producer_commit(struct producer *producer, const struct lines *lines, struct marker marker,
                     struct error *error);
