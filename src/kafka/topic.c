#include "kafka/topic.h"

#include <inttypes.h>
#include <stdlib.h>

#include "util/files.h"

#define WAIT_MS 3000
/* More than Kafka's own framing of a message takes. */
#define FRAMING_BYTES 256
#define MESSAGE_BYTES_MAX 1000000000
/* Under the brokers' default socket.request.max.bytes, beyond which they just hang up. */
#define NEW_MESSAGE_BYTES_MAX 100000000

/* One request of the admin API. */
struct errand {
    rd_kafka_AdminOptions_t *options;
    rd_kafka_queue_t *queue;
    rd_kafka_event_t *result;
};

static struct errand errand_begin(rd_kafka_t *client)
{
    struct errand errand = {rd_kafka_AdminOptions_new(client, RD_KAFKA_ADMIN_OP_ANY),
                            rd_kafka_queue_new(client), NULL};
    rd_kafka_AdminOptions_set_request_timeout(errand.options, WAIT_MS, NULL, 0);
    return errand;
}

static rd_kafka_resp_err_t errand_await(struct errand *errand)
{
    errand->result = rd_kafka_queue_poll(errand->queue, -1);
    return rd_kafka_event_error(errand->result);
}

static void errand_end(struct errand *errand)
{
    rd_kafka_event_destroy(errand->result);
    rd_kafka_queue_destroy(errand->queue);
    rd_kafka_AdminOptions_destroy(errand->options);
}

/* With the brokers' own replication factor, and room for any request that seqd takes. */
static bool create_topic(rd_kafka_t *client, const struct config *config, struct error *error)
{
    rd_kafka_NewTopic_t *topic =
        rd_kafka_NewTopic_new(config->kafka.topic, (int)config->kafka.partitions, -1, NULL, 0);
    uint64_t message_bytes = LESSER(2 * config->limits.body_bytes + MIB, NEW_MESSAGE_BYTES_MAX);
    rd_kafka_NewTopic_set_config(topic, "max.message.bytes",
                                 path_format("%" PRIu64, message_bytes).text);
    rd_kafka_NewTopic_set_config(topic, "cleanup.policy", "delete");
    struct errand errand = errand_begin(client);
    rd_kafka_CreateTopics(client, &topic, 1, errand.options, errand.queue);
    size_t count;
    rd_kafka_resp_err_t code = errand_await(&errand);
    if (!code)
        code = rd_kafka_topic_result_error(rd_kafka_CreateTopics_result_topics(
            rd_kafka_event_CreateTopics_result(errand.result), &count)[0]);
    errand_end(&errand);
    rd_kafka_NewTopic_destroy(topic);
    return !code || code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS ||
           client_fail(error, code, path_format("create the topic %s", config->kafka.topic).text);
}

static rd_kafka_resp_err_t count_partitions(rd_kafka_t *client, const char *name, size_t *count)
{
    const struct rd_kafka_metadata *metadata;
    rd_kafka_topic_t *topic = rd_kafka_topic_new(client, name, NULL);
    rd_kafka_resp_err_t code = rd_kafka_metadata(client, 0, topic, &metadata, WAIT_MS);
    rd_kafka_topic_destroy(topic);
    if (code)
        return code;
    code =
        metadata->topic_cnt == 1 ? metadata->topics->err : RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
    *count = code ? 0 : (size_t)metadata->topics->partition_cnt;
    rd_kafka_metadata_destroy(metadata);
    return !code && *count == 0 ? RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE : code;
}

static bool take_properties(const rd_kafka_ConfigResource_t *resource, struct topic *topic,
                            struct error *error)
{
    size_t count;
    const rd_kafka_ConfigEntry_t **entries = rd_kafka_ConfigResource_configs(resource, &count);
    topic->message_max_bytes = 1000000;
    for (size_t i = 0; i < count; i++) {
        const char *name = rd_kafka_ConfigEntry_name(entries[i]);
        const char *value = rd_kafka_ConfigEntry_value(entries[i]);
        if (value && strcmp(name, "max.message.bytes") == 0)
            topic->message_max_bytes = strtoull(value, NULL, 10);
        if (value && strcmp(name, "cleanup.policy") == 0 && strstr(value, "compact"))
            return error_set(error,
                             "the topic %s is compacted, which would drop events: set its "
                             "cleanup.policy to delete",
                             rd_kafka_ConfigResource_name(resource));
    }
    topic->message_max_bytes =
        LESSER(GREATER(topic->message_max_bytes, FRAMING_BYTES), MESSAGE_BYTES_MAX) - FRAMING_BYTES;
    return true;
}

static bool read_properties(rd_kafka_t *client, const char *name, struct topic *topic,
                            struct error *error)
{
    rd_kafka_ConfigResource_t *wanted = rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, name);
    struct errand errand = errand_begin(client);
    rd_kafka_DescribeConfigs(client, &wanted, 1, errand.options, errand.queue);
    size_t count;
    const rd_kafka_ConfigResource_t *found = NULL;
    rd_kafka_resp_err_t code = errand_await(&errand);
    if (!code) {
        found = rd_kafka_DescribeConfigs_result_resources(
            rd_kafka_event_DescribeConfigs_result(errand.result), &count)[0];
        code = rd_kafka_ConfigResource_error(found);
    }
    bool is_read =
        code ? client_fail(error, code, path_format("read the settings of the topic %s", name).text)
             : take_properties(found, topic, error);
    errand_end(&errand);
    rd_kafka_ConfigResource_destroy(wanted);
    return is_read;
}

bool topic_describe(rd_kafka_t *client, const struct config *config, bool may_create,
                    struct topic *topic, struct error *error)
{
    const char *name = config->kafka.topic;
    rd_kafka_resp_err_t code = count_partitions(client, name, &topic->partition_count);
    if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART && may_create) {
        if (!create_topic(client, config, error))
            return false;
        /* The brokers hear of it a moment after the controller. */
        for (int tries = 0;
             tries < 30 && (code = count_partitions(client, name, &topic->partition_count));
             tries++)
            rd_kafka_poll(client, 100);
    }
    if (code)
        return client_fail(
            error, code, path_format("find the topic %s at %s", name, config->kafka.brokers).text);
    return read_properties(client, name, topic, error);
}

bool topic_is_used(rd_kafka_t *client, const char *name, size_t partition_count, bool *is_used,
                   struct error *error)
{
    *is_used = false;
    for (size_t i = 0; i < partition_count && !*is_used; i++) {
        int64_t low;
        int64_t high;
        rd_kafka_resp_err_t code;
        /* The partitions of a new topic have no leader at first. */
        for (int tries = 0; (code = rd_kafka_query_watermark_offsets(client, name, (int32_t)i, &low,
                                                                     &high, WAIT_MS)) &&
                            code != RD_KAFKA_RESP_ERR__TIMED_OUT && tries < 30;
             tries++)
            rd_kafka_poll(client, 100);
        if (code)
            return client_fail(error, code,
                               path_format("read the offsets of the topic %s", name).text);
        *is_used = high > 0;
    }
    return true;
}
