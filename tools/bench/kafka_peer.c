/* librdkafka on its own, for the Kafka benchmark.
 *
 *     kafka_peer fill  BROKERS TOPIC PARTITIONS [NAME VALUE]...   deals out the lines of standard input
 *     kafka_peer drain BROKERS TOPIC PARTITIONS [NAME VALUE]...   reads to the end, and does nothing
 *
 * Each prints how many messages there were. */
#include <librdkafka/rdkafka.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BATCH_MESSAGES = 1024,
    POLL_MS = 10,
};

static void die(const char *reason)
{
    fprintf(stderr, "kafka_peer: %s\n", reason);
    exit(1);
}

static void set(rd_kafka_conf_t *configuration, const char *name, const char *value)
{
    char reason[256];
    if (rd_kafka_conf_set(configuration, name, value, reason, sizeof reason) != RD_KAFKA_CONF_OK)
        die(reason);
}

static size_t fill(rd_kafka_t *client, rd_kafka_topic_t *topic, size_t partitions)
{
    char line[4096];
    size_t count = 0;
    for (; fgets(line, sizeof line, stdin); count++) {
        while (rd_kafka_produce(topic, (int32_t)(count % partitions), RD_KAFKA_MSG_F_COPY, line,
                                strcspn(line, "\n"), NULL, 0, NULL) != 0) {
            if (rd_kafka_last_error() != RD_KAFKA_RESP_ERR__QUEUE_FULL)
                die(rd_kafka_err2str(rd_kafka_last_error()));
            rd_kafka_poll(client, POLL_MS);
        }
    }
    rd_kafka_flush(client, -1);
    return count;
}

static size_t drain(rd_kafka_t *client, rd_kafka_topic_t *topic, size_t partitions)
{
    rd_kafka_queue_t *queue = rd_kafka_queue_new(client);
    for (size_t partition = 0; partition < partitions; partition++)
        rd_kafka_consume_start_queue(topic, (int32_t)partition, RD_KAFKA_OFFSET_BEGINNING, queue);
    size_t count = 0;
    for (size_t unfinished = partitions; unfinished > 0;) {
        rd_kafka_message_t *messages[BATCH_MESSAGES];
        ssize_t taken = rd_kafka_consume_batch_queue(queue, POLL_MS, messages, BATCH_MESSAGES);
        for (ssize_t i = 0; i < taken; i++) {
            if (!messages[i]->err)
                count++;
            else if (messages[i]->err == RD_KAFKA_RESP_ERR__PARTITION_EOF)
                unfinished--;
            else
                die(rd_kafka_message_errstr(messages[i]));
            rd_kafka_message_destroy(messages[i]);
        }
    }
    return count;
}

int main(int count, char **arguments)
{
    size_t partitions = count > 4 ? strtoul(arguments[4], NULL, 10) : 0;
    if (partitions == 0 || count % 2 == 0)
        die("usage: kafka_peer fill|drain BROKERS TOPIC PARTITIONS [NAME VALUE]...");
    int filling = strcmp(arguments[1], "fill") == 0;
    rd_kafka_conf_t *configuration = rd_kafka_conf_new();
    set(configuration, "bootstrap.servers", arguments[2]);
    set(configuration, filling ? "enable.idempotence" : "enable.partition.eof", "true");
    for (int i = 5; i < count; i += 2)
        set(configuration, arguments[i], arguments[i + 1]);

    char reason[256];
    rd_kafka_t *client =
        rd_kafka_new(filling ? RD_KAFKA_PRODUCER : RD_KAFKA_CONSUMER, configuration, reason, sizeof reason);
    if (!client)
        die(reason);
    printf("%zu\n",
           (filling ? fill : drain)(client, rd_kafka_topic_new(client, arguments[3], NULL), partitions));
    return 0;
}
