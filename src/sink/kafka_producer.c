#include "sink/kafka_producer.h"

enum {
    STEP_MS = 1000,    /* A transactional call comes back this often, to be resumed or abandoned. */
    MOST_FAILURES = 3, /* Of one transaction, not counting those that an outage explains. */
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

static void blame(struct producer *producer, rd_kafka_resp_err_t code)
{
    if (!producer->cause)
        producer->cause = code;
}

static void on_delivery(rd_kafka_t *handle, const rd_kafka_message_t *message, void *opaque)
{
    (void)handle;
    /* The rest of a failed transaction is purged, and may be reported before the message that failed it. */
    if (message->err != RD_KAFKA_RESP_ERR__PURGE_QUEUE && message->err != RD_KAFKA_RESP_ERR__PURGE_INFLIGHT)
        blame(((struct kafka_client *)opaque)->owner, message->err);
}

static void customize(rd_kafka_conf_t *configuration)
{
    rd_kafka_conf_set_dr_msg_cb(configuration, on_delivery);
}

static bool open_client(struct producer *producer, struct error *error)
{
    const struct kafka_property fixed[] = {{"transactional.id", producer->id}, {0}};
    struct kafka_role role = {RD_KAFKA_PRODUCER, defaults, fixed, customize, producer};
    producer->cause = RD_KAFKA_RESP_ERR_NO_ERROR;
    return kafka_client_open(&producer->client, producer->settings, &role, error);
}

bool producer_open(struct producer *producer, struct kafka_worker *worker, const struct sink_options *options,
                   struct error *error)
{
    *producer = (struct producer){
        .worker = worker,
        .settings = &options->settings->kafka,
        .host = options->host,
        .id = string_format("wmstream-%s-%s", options->identity, stream_name(options->stream)),
        .marker_topic = marker_topic(&options->settings->kafka),
    };
    return open_client(producer, error);
}

void producer_close(struct producer *producer)
{
    kafka_client_close(&producer->client);
    free(producer->marker_topic);
    free(producer->id);
    *producer = (struct producer){0};
}

static bool retry(struct producer *producer, rd_kafka_resp_err_t code, struct error *error)
{
    return kafka_worker_retry(producer->worker, &producer->client, producer->settings->topic, code, error);
}

/* A message that was given up says more than the failure of its transaction does. */
static bool fail(struct producer *producer, rd_kafka_resp_err_t code, const char *reason, struct error *error)
{
    rd_kafka_flush(producer->client.handle, STEP_MS);
    blame(producer, rd_kafka_fatal_error(producer->client.handle, NULL, 0));
    blame(producer, code);
    if (producer->cause == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE)
        return error_set(error, ERROR_FAILED,
                         "a line is too large for topic %s; raise the topic's max.message.bytes, and start "
                         "the job again",
                         producer->settings->topic);
    return error_set(error, ERROR_FAILED, "cannot write to topic %s with the transactional id %s: %s",
                     producer->settings->topic, producer->id,
                     producer->cause == code ? reason : rd_kafka_err2str(producer->cause));
}

static bool check(struct producer *producer, rd_kafka_error_t *failure, struct error *error)
{
    bool ok = !failure || fail(producer, rd_kafka_error_code(failure), rd_kafka_error_string(failure), error);
    rd_kafka_error_destroy(failure);
    return ok;
}

static bool complete(struct producer *producer, rd_kafka_error_t *call(rd_kafka_t *, int),
                     struct error *error)
{
    for (;;) {
        rd_kafka_error_t *failure = call(producer->client.handle, STEP_MS);
        if (!failure || !rd_kafka_error_is_retriable(failure))
            return check(producer, failure, error);
        rd_kafka_resp_err_t code = rd_kafka_error_code(failure);
        rd_kafka_error_destroy(failure);
        if (!retry(producer, code, error))
            return false;
    }
}

static bool await_topic(struct producer *producer, struct error *error)
{
    size_t count;
    for (rd_kafka_resp_err_t code;
         (code = kafka_client_count_partitions(&producer->client, producer->settings->topic, &count));)
        if (!retry(producer, code, error))
            return false;
    return true;
}

static bool check_entitled(const struct producer *producer, struct error *error)
{
    return !producer->host.is_superseded || !producer->host.is_superseded(producer->host.owner) ||
           error_set(error, ERROR_FAILED, "another process has taken over as %s", producer->id);
}

/* The second check is what keeps a stale owner from writing. The first spares its successor a fencing. */
bool producer_take_over(struct producer *producer, struct error *error)
{
    return await_topic(producer, error) && check_entitled(producer, error) &&
           complete(producer, rd_kafka_init_transactions, error) && check_entitled(producer, error) &&
           marker_fetch(producer->worker, producer->settings, producer->id, &producer->marker, error);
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
    rd_kafka_topic_t *topic = rd_kafka_topic_new(handle, producer->settings->topic, NULL);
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

static bool transact(struct producer *producer, const struct lines *lines, struct marker marker,
                     struct error *error)
{
    if (!check(producer, rd_kafka_begin_transaction(producer->client.handle), error))
        return false;
    rd_kafka_resp_err_t code = produce_all(producer, lines, marker);
    if (code)
        return fail(producer, code, rd_kafka_err2str(code), error);
    if (!complete(producer, rd_kafka_commit_transaction, error))
        return false;
    producer->marker = marker;
    return true;
}

/* A broker fences a transaction that has timed out just as it does one whose id has been taken. */
static bool is_outage(rd_kafka_resp_err_t code)
{
    return code == RD_KAFKA_RESP_ERR__MSG_TIMED_OUT || code == RD_KAFKA_RESP_ERR__FENCED ||
           code == RD_KAFKA_RESP_ERR_PRODUCER_FENCED || code == RD_KAFKA_RESP_ERR_INVALID_PRODUCER_EPOCH;
}

static bool settle(struct producer *producer, struct marker intended, struct error *error)
{
    struct marker before = producer->marker;
    kafka_client_close(&producer->client);
    if (!open_client(producer, error) || !producer_take_over(producer, error))
        return false;
    return marker_equal(producer->marker, before) || marker_equal(producer->marker, intended) ||
           error_set(
               error, ERROR_FAILED,
               "another process has written to topic %s as %s: two copies of this job are running, from "
               "copies of one state directory; stop one of them",
               producer->settings->topic, producer->id);
}

bool producer_commit(struct producer *producer, const struct lines *lines, struct marker marker,
                     struct error *error)
{
    for (int failures = 0; failures < MOST_FAILURES;) {
        if (transact(producer, lines, marker, error))
            return true;
        struct error failure = *error;
        failures += !is_outage(producer->cause);
        /* Even the last is settled, since an open transaction holds up every reader of the topic. */
        if (producer->worker->stopping || !settle(producer, marker, error))
            return false;
        if (marker_equal(producer->marker, marker))
            return true;
        *error = failure;
    }
    return false;
}
