#include "sink/kafka_producer.h"

enum {
    STEP_MS = 1000,  /* A transactional call comes back this often, to be resumed or abandoned. */
    MOST_ABORTS = 3, /* In a row, for any reason but a broker's silence. */
};

static const struct kafka_property defaults[] = {
    {"partitioner", "murmur2_random"}, /* As the Java client. */
    {"queue.buffering.max.kbytes", "131072"},
    {"queue.buffering.max.messages", "20000"},
    {"message.max.bytes", "100000000"}, /* The broker's limit is the one that counts. */
    {"batch.size", "262144"},
    {"retry.backoff.ms", "20"}, /* Each transaction waits for the broker to finish the one before. */
    {0},
};

static void on_undelivered(rd_kafka_t *handle, const rd_kafka_message_t *message, void *opaque)
{
    (void)handle;
    struct producer *producer = ((struct kafka_client *)opaque)->owner;
    if (!producer->undelivered)
        producer->undelivered = message->err;
}

static void customize(rd_kafka_conf_t *configuration)
{
    rd_kafka_conf_set_dr_msg_cb(configuration, on_undelivered);
}

bool producer_open(struct producer *producer, struct kafka_worker *worker,
                   const struct kafka_settings *settings, const char *id, struct error *error)
{
    *producer = (struct producer){.worker = worker, .id = id, .marker_topic = marker_topic(settings)};
    const struct kafka_property fixed[] = {{"transactional.id", id}, {0}};
    struct kafka_role role = {RD_KAFKA_PRODUCER, defaults, fixed, customize, producer};
    return kafka_client_open(&producer->client, settings, &role, error);
}

void producer_close(struct producer *producer)
{
    kafka_client_close(&producer->client);
    free(producer->marker_topic);
    producer->marker_topic = NULL;
}

static bool retry(struct producer *producer, rd_kafka_resp_err_t code, struct error *error)
{
    return kafka_worker_retry(producer->worker, &producer->client, producer->client.settings->topic, code,
                              error);
}

static bool means_fenced(rd_kafka_resp_err_t code)
{
    return code == RD_KAFKA_RESP_ERR__FENCED || code == RD_KAFKA_RESP_ERR_PRODUCER_FENCED ||
           code == RD_KAFKA_RESP_ERR_INVALID_PRODUCER_EPOCH;
}

static bool fail(struct producer *producer, rd_kafka_resp_err_t code, const char *reason, struct error *error)
{
    const char *topic = producer->client.settings->topic;
    producer->fenced =
        means_fenced(code) || means_fenced(rd_kafka_fatal_error(producer->client.handle, NULL, 0));
    if (producer->fenced)
        return error_set(
            error, ERROR_FAILED,
            "Kafka has fenced the writer of topic %s: another process has taken the transactional "
            "id %s, or a transaction outlasted transaction.timeout.ms; unless a copy of this job "
            "is running, start it again",
            topic, producer->id);
    if (code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE)
        return error_set(error, ERROR_FAILED,
                         "a line is too large for topic %s; raise the topic's max.message.bytes, and start "
                         "the job again",
                         topic);
    return error_set(error, ERROR_FAILED, "cannot write to topic %s with the transactional id %s: %s", topic,
                     producer->id, reason);
}

enum outcome {
    DONE,
    MUST_ABORT, /* With the error set, in case it is not worth trying again. */
    FAILED,
};

static enum outcome judge(struct producer *producer, rd_kafka_error_t *failure, struct error *error)
{
    if (!failure)
        return DONE;
    rd_kafka_poll(producer->client.handle, 0);
    if (producer->undelivered)
        fail(producer, producer->undelivered, rd_kafka_err2str(producer->undelivered), error);
    else
        fail(producer, rd_kafka_error_code(failure), rd_kafka_error_string(failure), error);
    bool abortable = rd_kafka_error_txn_requires_abort(failure) && !producer->fenced;
    rd_kafka_error_destroy(failure);
    return abortable ? MUST_ABORT : FAILED;
}

static enum outcome complete(struct producer *producer, rd_kafka_error_t *call(rd_kafka_t *, int),
                             struct error *error)
{
    for (;;) {
        rd_kafka_error_t *failure = call(producer->client.handle, STEP_MS);
        if (!failure || !rd_kafka_error_is_retriable(failure))
            return judge(producer, failure, error);
        rd_kafka_resp_err_t code = rd_kafka_error_code(failure);
        rd_kafka_error_destroy(failure);
        if (!retry(producer, code, error))
            return FAILED;
    }
}

bool producer_fence(struct producer *producer, struct error *error)
{
    struct kafka_client *client = &producer->client;
    size_t count;
    for (rd_kafka_resp_err_t code;
         (code = kafka_client_count_partitions(client, client->settings->topic, &count));)
        if (!retry(producer, code, error))
            return false;
    return complete(producer, rd_kafka_init_transactions, error) == DONE;
}

static rd_kafka_resp_err_t produce(struct producer *producer, rd_kafka_topic_t *topic, int32_t partition,
                                   int flags, struct slice key, struct slice value)
{
    while (rd_kafka_produce(topic, partition, flags, (void *)value.data, value.length, key.data, key.length,
                            NULL) != 0) {
        rd_kafka_resp_err_t code = rd_kafka_last_error();
        if (code != RD_KAFKA_RESP_ERR__QUEUE_FULL || producer->worker->stopping)
            return code;
        rd_kafka_poll(producer->client.handle, KAFKA_RETRY_MS);
    }
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static rd_kafka_resp_err_t produce_all(struct producer *producer, const struct lines *lines,
                                       struct marker marker)
{
    rd_kafka_t *handle = producer->client.handle;
    rd_kafka_topic_t *topic = rd_kafka_topic_new(handle, producer->client.settings->topic, NULL);
    rd_kafka_topic_t *markers = rd_kafka_topic_new(handle, producer->marker_topic, NULL);
    char *encoded = marker_encode(marker);
    rd_kafka_resp_err_t code =
        produce(producer, markers, 0, RD_KAFKA_MSG_F_COPY, slice_of(producer->id), slice_of(encoded));
    for (size_t i = 0; !code && i < lines->count; i++) {
        struct slice line = lines_text(lines, i);
        line.length--;
        code = produce(producer, topic, RD_KAFKA_PARTITION_UA, 0, lines_key(lines, i), line);
    }
    free(encoded);
    rd_kafka_topic_destroy(markers);
    rd_kafka_topic_destroy(topic);
    return code;
}

static enum outcome attempt(struct producer *producer, const struct lines *lines, struct marker marker,
                            struct error *error)
{
    producer->undelivered = RD_KAFKA_RESP_ERR_NO_ERROR;
    if (judge(producer, rd_kafka_begin_transaction(producer->client.handle), error) != DONE)
        return FAILED;
    rd_kafka_resp_err_t code = produce_all(producer, lines, marker);
    if (!code)
        return complete(producer, rd_kafka_commit_transaction, error);
    rd_kafka_poll(producer->client.handle, 0);
    code = producer->undelivered ? producer->undelivered : code;
    fail(producer, code, rd_kafka_err2str(code), error);
    return producer->fenced ? FAILED : MUST_ABORT;
}

bool producer_commit(struct producer *producer, const struct lines *lines, struct marker marker,
                     struct error *error)
{
    for (int aborts = 0;;) {
        enum outcome outcome = attempt(producer, lines, marker, error);
        if (outcome != MUST_ABORT)
            return outcome == DONE;
        aborts += producer->undelivered != RD_KAFKA_RESP_ERR__MSG_TIMED_OUT;
        /* The last is aborted too, since an open transaction holds up every reader of the topic. */
        if (complete(producer, rd_kafka_abort_transaction, error) != DONE || aborts == MOST_ABORTS ||
            producer->worker->stopping)
            return false;
    }
}
