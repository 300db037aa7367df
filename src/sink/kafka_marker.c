#include "sink/kafka_marker.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/buffer.h"

enum {
    POLL_MS = 100
};

struct search {
    struct kafka_worker *worker;
    struct kafka_client client;
    const char *topic, *id;
    struct marker *marker;
};

char *marker_topic(const struct kafka_settings *settings)
{
    return string_format("%s-wmstream-progress", settings->topic);
}

char *marker_encode(struct marker marker)
{
    return string_format("{\"lines\":%" PRIu64 ",\"checksum\":\"%016" PRIx64 "\"}", marker.lines,
                         marker.checksum);
}

static bool decode(const struct search *search, const rd_kafka_message_t *message, struct error *error)
{
    char *text = slice_to_string((struct slice){message->payload, message->len});
    bool ok = sscanf(text, "{\"lines\":%" SCNu64 ",\"checksum\":\"%" SCNx64, &search->marker->lines,
                     &search->marker->checksum) == 2;
    free(text);
    return ok ||
           error_set(error, ERROR_STATE,
                     "offset %" PRId64 " of topic %s is not a progress marker; nothing but wmstream may "
                     "write to that topic",
                     message->offset, search->topic);
}

static rd_kafka_resp_err_t request_topic(struct search *search)
{
    rd_kafka_NewTopic_t *topic = rd_kafka_NewTopic_new(search->topic, 1, -1, NULL, 0);
    if (!topic)
        return RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION;
    rd_kafka_NewTopic_set_config(topic, "cleanup.policy", "compact");
    /* The open segment is never compacted, and each start reads all of it. */
    rd_kafka_NewTopic_set_config(topic, "segment.bytes", "16777216");
    rd_kafka_queue_t *replies = rd_kafka_queue_new(search->client.handle);
    rd_kafka_CreateTopics(search->client.handle, &topic, 1, NULL, replies);
    rd_kafka_NewTopic_destroy(topic);

    rd_kafka_event_t *reply = NULL;
    while (!reply && !search->worker->stopping)
        reply = rd_kafka_queue_poll(replies, POLL_MS);
    rd_kafka_resp_err_t code = reply ? rd_kafka_event_error(reply) : RD_KAFKA_RESP_ERR__TIMED_OUT;
    size_t count;
    if (!code)
        code = rd_kafka_topic_result_error(
            rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(reply), &count)[0]);
    rd_kafka_event_destroy(reply);
    rd_kafka_queue_destroy(replies);
    return code;
}

/* Whatever may pass is left for the next look at the topic to find. */
static bool create_topic(struct search *search, struct error *error)
{
    rd_kafka_resp_err_t code = request_topic(search);
    bool refused = code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
                   code == RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED ||
                   code == RD_KAFKA_RESP_ERR_POLICY_VIOLATION || code == RD_KAFKA_RESP_ERR_INVALID_CONFIG ||
                   code == RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR ||
                   code == RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE;
    return !refused || error_set(error, ERROR_FAILED,
                                 "cannot create the topic %s (%s); create it with one partition and "
                                 "cleanup.policy=compact",
                                 search->topic, rd_kafka_err2str(code));
}

static bool open_reader(struct search *search, const struct kafka_settings *settings, const char *isolation,
                        struct error *error)
{
    const struct kafka_property fixed[] = {
        {"isolation.level", isolation},
        {"allow.auto.create.topics", "false"},
        {"enable.partition.eof", "true"},
        {"auto.offset.reset", "earliest"},
        {"enable.auto.offset.store", "false"},
        {"fetch.wait.max.ms", "10"},
        {"max.partition.fetch.bytes", "131072"}, /* A group's member runs many of these at once. */
        {0},
    };
    return kafka_client_open(&search->client, settings,
                             &(struct kafka_role){.type = RD_KAFKA_CONSUMER, .fixed = fixed}, error);
}

static bool find_end(struct search *search, uint64_t *end, struct error *error)
{
    for (;;) {
        size_t count;
        rd_kafka_resp_err_t code = kafka_client_count_partitions(&search->client, search->topic, &count);
        if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART && !create_topic(search, error))
            return false;
        if (!code)
            code = kafka_client_list_offsets(&search->client, search->topic, 0, 1, RD_KAFKA_OFFSET_END, end);
        if (!code)
            return true;
        if (!kafka_worker_retry(search->worker, &search->client, search->topic, code, error))
            return false;
    }
}

static bool take_message(struct search *search, const rd_kafka_message_t *message, uint64_t *reached,
                         struct error *error)
{
    if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        *reached = (uint64_t)message->offset;
        return true;
    }
    if (message->err)
        return kafka_worker_retry(search->worker, &search->client, search->topic, message->err, error);
    *reached = (uint64_t)message->offset + 1;
    return !slice_equal((struct slice){message->key, message->key_len}, slice_of(search->id)) ||
           decode(search, message, error);
}

static bool scan(struct search *search, uint64_t end, struct error *error)
{
    rd_kafka_topic_t *topic = rd_kafka_topic_new(search->client.handle, search->topic, NULL);
    rd_kafka_consume_start(topic, 0, RD_KAFKA_OFFSET_BEGINNING);
    bool ok = true;
    for (uint64_t reached = 0; ok && reached < end;) {
        rd_kafka_message_t *message = rd_kafka_consume(topic, 0, POLL_MS);
        ok = !search->worker->stopping && (!message || take_message(search, message, &reached, error));
        if (message)
            rd_kafka_message_destroy(message);
    }
    rd_kafka_consume_stop(topic, 0);
    rd_kafka_topic_destroy(topic);
    return ok;
}

/* Another id's open transaction hides all that follows it from a reader of committed messages, our
 * last marker included. So the end is taken from a reader that sees everything, and then waited for. */
bool marker_fetch(struct kafka_worker *worker, const struct kafka_settings *settings, const char *id,
                  struct marker *marker, struct error *error)
{
    *marker = (struct marker){0};
    char *topic = marker_topic(settings);
    struct search search = {.worker = worker, .topic = topic, .id = id, .marker = marker};
    uint64_t end = 0;
    bool ok = open_reader(&search, settings, "read_uncommitted", error) && find_end(&search, &end, error);
    kafka_client_close(&search.client);
    if (ok && end > 0)
        ok = open_reader(&search, settings, "read_committed", error) && scan(&search, end, error);
    kafka_client_close(&search.client);
    free(topic);
    return ok;
}
