#include "kafka/client.h"

#include <stdio.h>

#include "base/buffer.h"
#include "base/log.h"

enum {
    DEBUG_LEVEL = 7 /* As syslog numbers them. */
};

static const struct kafka_property common_defaults[] = {
    {"client.id", "wmstream"},
    {"reconnect.backoff.max.ms", "1000"},
    {"socket.keepalive.enable", "true"},
    {"socket.nagle.disable", "true"},
    {0},
};

/* Each row gives the reason. */
static const struct kafka_property reserved[] = {
    {"bootstrap.servers", "use the setting `brokers`"},
    {"metadata.broker.list", "use the setting `brokers`"},
    {"group.id", "use `source.commit_group` to show lag, or `source.group` to share partitions"},
    {"enable.auto.commit", "offsets are kept in checkpoints"},
    {"enable.auto.offset.store", "offsets are kept in checkpoints"},
    {"enable.partition.eof", "idleness depends on it"},
    {"transactional.id", "it is made from the job's identity"},
    {"enable.idempotence", "output is always transactional"},
};

const char *kafka_property(const struct kafka_settings *settings, const char *name)
{
    for (size_t i = 0; i < settings->properties.count; i++)
        if (strcmp(settings->properties.names[i], name) == 0)
            return settings->properties.values[i];
    return NULL;
}

static bool set(rd_kafka_conf_t *configuration, const char *name, const char *value, struct error *error)
{
    char reason[512];
    return rd_kafka_conf_set(configuration, name, value, reason, sizeof reason) == RD_KAFKA_CONF_OK ||
           error_set(error, ERROR_USAGE,
                     "the Kafka property \"%s\" cannot be used: %s; `properties` takes librdkafka's names, "
                     "which are not always the Java client's",
                     name, reason);
}

static bool set_all(rd_kafka_conf_t *configuration, const struct kafka_property *properties,
                    struct error *error)
{
    for (; properties && properties->name; properties++)
        if (!set(configuration, properties->name, properties->value, error))
            return false;
    return true;
}

static bool set_from_job(rd_kafka_conf_t *configuration, const struct kafka_settings *settings,
                         struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        if (kafka_property(settings, reserved[i].name))
            return error_set(error, ERROR_USAGE, "the Kafka property \"%s\" cannot be set: %s",
                             reserved[i].name, reserved[i].value);
    for (size_t i = 0; i < settings->properties.count; i++)
        if (!set(configuration, settings->properties.names[i], settings->properties.values[i], error))
            return false;
    return set(configuration, "bootstrap.servers", settings->brokers, error);
}

bool kafka_check_properties(const struct kafka_settings *settings, struct error *error)
{
    rd_kafka_conf_t *configuration = rd_kafka_conf_new();
    bool ok = set_from_job(configuration, settings, error);
    rd_kafka_conf_destroy(configuration);
    return ok;
}

/* Failures reach us as errors as well, so the log is shown only when the `debug` property asks for it. */
static void on_log(const rd_kafka_t *handle, int level, const char *facility, const char *text)
{
    if (level == DEBUG_LEVEL)
        log_info("%s: %s: %s", rd_kafka_name(handle), facility, text);
}

static void on_error(rd_kafka_t *handle, int code, const char *reason, void *opaque)
{
    (void)handle;
    struct kafka_client *client = opaque;
    client->complaints++;
    client->was_refused |= code == RD_KAFKA_RESP_ERR__AUTHENTICATION;
    if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) /* That one follows the one with the cause. */
        snprintf(client->complaint, sizeof client->complaint, "%s", reason);
}

bool kafka_client_open(struct kafka_client *client, const struct kafka_settings *settings,
                       const struct kafka_role *role, struct error *error)
{
    *client = (struct kafka_client){.settings = settings, .owner = role->owner};
    rd_kafka_conf_t *configuration = rd_kafka_conf_new();
    rd_kafka_conf_set_opaque(configuration, client);
    rd_kafka_conf_set_log_cb(configuration, on_log);
    rd_kafka_conf_set_error_cb(configuration, on_error);
    if (role->customize)
        role->customize(configuration);

    char reason[512];
    if (set_all(configuration, common_defaults, error) && set_all(configuration, role->defaults, error) &&
        set_from_job(configuration, settings, error) && set_all(configuration, role->fixed, error) &&
        !(client->handle = rd_kafka_new(role->type, configuration, reason, sizeof reason)))
        error_describe(error, ERROR_USAGE, "the Kafka properties for topic %s cannot be used: %s",
                       settings->topic, reason);
    if (!client->handle)
        rd_kafka_conf_destroy(configuration);
    return client->handle != NULL;
}

void kafka_client_close(struct kafka_client *client)
{
    if (client->handle)
        rd_kafka_destroy_flags(client->handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    client->handle = NULL;
}

rd_kafka_resp_err_t kafka_client_count_partitions(struct kafka_client *client, const char *topic,
                                                  size_t *count)
{
    rd_kafka_topic_t *handle = rd_kafka_topic_new(client->handle, topic, NULL);
    if (!handle)
        return RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION;
    const struct rd_kafka_metadata *metadata;
    rd_kafka_resp_err_t code = rd_kafka_metadata(client->handle, 0, handle, &metadata, KAFKA_REQUEST_MS);
    rd_kafka_topic_destroy(handle);
    if (code)
        return code;
    client->has_connected = true;
    client->complaint[0] = '\0';
    code = metadata->topic_cnt == 1 ? metadata->topics[0].err : RD_KAFKA_RESP_ERR__BAD_MSG;
    if (!code)
        *count = (size_t)metadata->topics[0].partition_cnt;
    rd_kafka_metadata_destroy(metadata);
    return code;
}

rd_kafka_resp_err_t kafka_client_list_offsets(struct kafka_client *client, const char *topic, int32_t first,
                                              size_t count, int64_t which, uint64_t *offsets)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new((int)count);
    for (size_t i = 0; i < count; i++)
        rd_kafka_topic_partition_list_add(list, topic, first + (int32_t)i)->offset = which;
    rd_kafka_resp_err_t code = rd_kafka_offsets_for_times(client->handle, list, KAFKA_REQUEST_MS);
    for (size_t i = 0; !code && i < count; i++) {
        const rd_kafka_topic_partition_t *answer = &list->elems[i];
        /* A partition whose leader did not answer in time is left as it was, with no error. */
        code = answer->err ? answer->err : answer->offset < 0 ? RD_KAFKA_RESP_ERR__TIMED_OUT : code;
        offsets[answer->partition - first] = (uint64_t)answer->offset;
    }
    rd_kafka_topic_partition_list_destroy(list);
    return code;
}

bool kafka_client_explain(struct kafka_client *client, const char *topic, rd_kafka_resp_err_t code,
                          struct error *error)
{
    const char *brokers = client->settings->brokers;
    rd_kafka_poll(client->handle, 0);
    if (client->was_refused && !client->has_connected)
        return error_set(error, ERROR_FAILED,
                         "Kafka at %s refused to let us in: %s; check the sasl.* properties", brokers,
                         client->complaint);
    switch (code) {
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
        return error_set(error, ERROR_FAILED,
                         "Kafka at %s does not allow this user the topic %s; check its ACLs", brokers, topic);
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
        return error_set(
            error, ERROR_USAGE,
            "\"%s\" is not a name for a Kafka topic; use up to 249 letters, digits, '.', '_' and '-'", topic);
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
        error_describe(error, ERROR_FAILED, "Kafka at %s has no topic %s; create it, or correct its name",
                       brokers, topic);
        return true;
    default:
        error_describe(error, ERROR_FAILED, "cannot reach topic %s in Kafka at %s: %s", topic, brokers,
                       client->complaint[0] ? client->complaint : rd_kafka_err2str(code));
        return true;
    }
}
