#include "source/kafka_lookout.h"

#include "base/clock.h"
#include "base/log.h"

enum {
    ROUND_MS = 500,
    RECOUNT_MS = 5000,
    MESSAGE_OVERHEAD_BYTES = 320, /* What librdkafka allocates for each message that it has fetched. */
    SMALLEST_SHARE_BYTES = 128 * 1024,
    LARGEST_SHARE_BYTES = 16 << 20,
};

/* The thread's own. */
struct round {
    struct offsets ends;
    int64_t recount_ms;
    bool commits_fail;
};

void offsets_resize(struct offsets *offsets, size_t count)
{
    offsets->items = memory_resize(offsets->items, count + 1, sizeof *offsets->items);
    offsets->count = count;
}

void offsets_assign(struct offsets *to, const struct offsets *from)
{
    offsets_resize(to, from->count);
    for (size_t i = 0; i < from->count; i++)
        to->items[i] = from->items[i];
}

static const char *topic_of(const struct lookout *lookout)
{
    return lookout->options->settings->kafka.topic;
}

/* A partition's share of the memory holds its queue and one more fetch, each with its overhead. */
static bool open_client(struct lookout *lookout, size_t partition_count, struct error *error)
{
    const struct source_options *options = lookout->options;
    size_t share_bytes = options->prefetch_bytes / partition_count;
    share_bytes = share_bytes < SMALLEST_SHARE_BYTES  ? SMALLEST_SHARE_BYTES
                  : share_bytes > LARGEST_SHARE_BYTES ? LARGEST_SHARE_BYTES
                                                      : share_bytes;
    lookout->prefetch = (struct prefetch){share_bytes / 4, share_bytes / 2 / MESSAGE_OVERHEAD_BYTES};
    char *sizes[] = {string_format("%zu", lookout->prefetch.bytes / 1024),
                     string_format("%zu", lookout->prefetch.messages),
                     string_format("%zu", share_bytes / 16)};
    const struct kafka_property defaults[] = {
        {"isolation.level", "read_committed"},
        {"queued.max.messages.kbytes", sizes[0]},
        {"queued.min.messages", sizes[1]},
        {"max.partition.fetch.bytes", sizes[2]},
        {"fetch.max.bytes", "4194304"},
        /* While a fetch waits on the partitions that have run dry, the others are not refilled. */
        {"fetch.wait.max.ms", partition_count > 1 ? "20" : "200"},
        {"fetch.error.backoff.ms", "100"},
        /* From librdkafka 2.2 on, a partition whose queue has filled is otherwise left for a second. */
        {rd_kafka_version() >= 0x02020000 ? "fetch.queue.backoff.ms" : NULL, "2"},
        {0},
    };
    const char *group = options->sampling ? NULL : options->settings->commit_group;
    const struct kafka_property fixed[] = {
        {"enable.partition.eof", "true"},      {"enable.auto.commit", "false"},
        {"enable.auto.offset.store", "false"}, {"auto.offset.reset", "error"},
        {group ? "group.id" : NULL, group},    {0},
    };
    struct kafka_role role = {.type = RD_KAFKA_CONSUMER, .defaults = defaults, .fixed = fixed};
    bool ok = kafka_client_open(&lookout->client, &options->settings->kafka, &role, error);
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        free(sizes[i]);
    return ok;
}

static void cast_doubt(struct lookout *lookout)
{
    pthread_mutex_lock(&lookout->worker.lock);
    lookout->heard_ms = 0;
    pthread_mutex_unlock(&lookout->worker.lock);
    lookout->worker.wake(lookout->worker.context);
}

static bool retry(struct lookout *lookout, rd_kafka_resp_err_t code, struct error *error)
{
    cast_doubt(lookout);
    return kafka_worker_retry(&lookout->worker, &lookout->client, topic_of(lookout), code, error);
}

static rd_kafka_resp_err_t list_offsets(struct lookout *lookout, int64_t which, struct offsets *offsets)
{
    return kafka_client_list_offsets(&lookout->client, topic_of(lookout), first_partition(lookout->options),
                                     offsets->count, which, offsets->items);
}

/* Only a job that follows its topic can expect it to appear. */
static bool count_partitions(struct lookout *lookout, size_t *count, struct error *error)
{
    for (;;) {
        rd_kafka_resp_err_t code = kafka_client_count_partitions(&lookout->client, topic_of(lookout), count);
        if (!code && *count > 0)
            return true;
        if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART &&
            lookout->options->settings->at_end != AT_END_FOLLOW) {
            kafka_client_explain(&lookout->client, topic_of(lookout), code, error);
            return false;
        }
        if (!retry(lookout, code, error))
            return false;
    }
}

/* A client's buffers are sized when it is made, so a topic of several partitions takes a second one. */
static bool connect_to_topic(struct lookout *lookout, struct error *error)
{
    size_t count = 1;
    if (lookout->options->only_partition < 0 && !count_partitions(lookout, &count, error))
        return false;
    if (count > 1 && !lookout->options->sampling) {
        kafka_client_close(&lookout->client);
        if (!open_client(lookout, count, error))
            return false;
    }
    offsets_resize(&lookout->beginnings, count);
    for (rd_kafka_resp_err_t code;
         (code = list_offsets(lookout, RD_KAFKA_OFFSET_BEGINNING, &lookout->beginnings));)
        if (!retry(lookout, code, error))
            return false;
    lookout->client.has_connected = true;
    return true;
}

static rd_kafka_resp_err_t ask(struct lookout *lookout, struct round *round)
{
    if (lookout->options->only_partition < 0 && clock_steady_ms() >= round->recount_ms) {
        size_t count;
        rd_kafka_resp_err_t code = kafka_client_count_partitions(&lookout->client, topic_of(lookout), &count);
        if (code)
            return code;
        if (count > round->ends.count)
            offsets_resize(&round->ends, count);
        round->recount_ms = clock_steady_ms() + RECOUNT_MS;
    }
    return list_offsets(lookout, RD_KAFKA_OFFSET_END, &round->ends);
}

/* Nothing depends on these offsets, so a failure costs only a warning. */
static void commit(struct lookout *lookout, struct round *round)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(0);
    pthread_mutex_lock(&lookout->worker.lock);
    for (size_t i = 0; i < lookout->to_commit.count; i++)
        rd_kafka_topic_partition_list_add(list, topic_of(lookout), (int32_t)i)->offset =
            (int64_t)lookout->to_commit.items[i];
    lookout->to_commit.count = 0;
    pthread_mutex_unlock(&lookout->worker.lock);

    if (list->cnt > 0) {
        rd_kafka_queue_t *replies = rd_kafka_queue_new(lookout->client.handle);
        rd_kafka_commit_queue(lookout->client.handle, list, replies, NULL, NULL);
        rd_kafka_event_t *reply = rd_kafka_queue_poll(replies, KAFKA_REQUEST_MS);
        rd_kafka_resp_err_t code = reply ? rd_kafka_event_error(reply) : RD_KAFKA_RESP_ERR_NO_ERROR;
        if (code && !round->commits_fail)
            log_warning("cannot commit offsets to the group %s (%s), so lag monitors will be out of date; "
                        "results are not affected",
                        lookout->options->settings->commit_group, rd_kafka_err2str(code));
        round->commits_fail = code != RD_KAFKA_RESP_ERR_NO_ERROR;
        rd_kafka_event_destroy(reply);
        rd_kafka_queue_destroy(replies);
    }
    rd_kafka_topic_partition_list_destroy(list);
}

static void report_and_rest(struct lookout *lookout, const struct offsets *ends)
{
    struct kafka_worker *worker = &lookout->worker;
    kafka_worker_recovered(worker, topic_of(lookout));
    pthread_mutex_lock(&worker->lock);
    offsets_assign(&lookout->ends, ends);
    lookout->heard_ms = clock_steady_ms();
    worker->wake(worker->context);
    if (!lookout->nudged)
        kafka_worker_wait(worker, ROUND_MS);
    lookout->nudged = false;
    pthread_mutex_unlock(&worker->lock);
}

/* A broken connection casts doubt at once, without waiting for the next request to time out. */
static void hear_complaints(struct lookout *lookout)
{
    uint64_t before = lookout->client.complaints;
    rd_kafka_poll(lookout->client.handle, 0);
    if (lookout->client.complaints != before)
        cast_doubt(lookout);
}

static void on_complaint(rd_kafka_t *handle, void *lookout)
{
    (void)handle;
    lookout_nudge(lookout);
}

static bool run(void *owner, struct error *error)
{
    struct lookout *lookout = owner;
    if (!connect_to_topic(lookout, error))
        return false;
    struct round round = {.recount_ms = clock_steady_ms() + RECOUNT_MS};
    offsets_resize(&round.ends, lookout->beginnings.count);
    rd_kafka_queue_t *complaints = rd_kafka_queue_get_main(lookout->client.handle);
    rd_kafka_queue_cb_event_enable(complaints, on_complaint, lookout);

    bool ok = true;
    while (ok && !lookout->worker.stopping) {
        rd_kafka_resp_err_t code = ask(lookout, &round);
        if (code) {
            ok = retry(lookout, code, error);
            continue;
        }
        report_and_rest(lookout, &round.ends);
        hear_complaints(lookout);
        commit(lookout, &round);
    }
    if (ok)
        commit(lookout, &round);
    rd_kafka_queue_cb_event_enable(complaints, NULL, NULL);
    rd_kafka_queue_destroy(complaints);
    free(round.ends.items);
    return ok;
}

bool lookout_start(struct lookout *lookout, const struct source_options *options, void (*wake)(void *context),
                   void *context, struct error *error)
{
    *lookout = (struct lookout){
        .options = options,
        .worker =
            {.run = run, .owner = lookout, .wake = wake, .context = context, .silent = options->sampling},
    };
    return open_client(lookout, 1, error) && kafka_worker_start(&lookout->worker, error);
}

void lookout_close(struct lookout *lookout)
{
    kafka_worker_stop(&lookout->worker);
    kafka_client_close(&lookout->client);
    free(lookout->beginnings.items);
    free(lookout->ends.items);
    free(lookout->to_commit.items);
}

void lookout_nudge(struct lookout *lookout)
{
    pthread_mutex_lock(&lookout->worker.lock);
    lookout->nudged = true;
    kafka_worker_unlock_changed(&lookout->worker);
}

void lookout_commit(struct lookout *lookout, const struct offsets *offsets)
{
    if (!lookout->options->settings->commit_group)
        return;
    pthread_mutex_lock(&lookout->worker.lock);
    offsets_assign(&lookout->to_commit, offsets);
    pthread_mutex_unlock(&lookout->worker.lock);
}
