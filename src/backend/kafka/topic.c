#include "backend/kafka/topic.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <strings.h>

#include "backend/kafka/admin_request.h"
#include "util/clock.h"
#include "util/files.h"
#include "util/log.h"

/* More than Kafka's own framing of a message takes. */
#define FRAMING_BYTES 256
#define MESSAGE_BYTES_MAX 1000000000
/* Under the brokers' default socket.request.max.bytes, beyond which they just hang up. */
#define NEW_MESSAGE_BYTES_MAX 100000000

/* Asks for the topic, with the brokers' own replication factor, and with their own
 * max.message.bytes if `message_bytes` is 0. A dry run creates nothing. */
static rd_kafka_resp_err_t request_topic(rd_kafka_t *client, const struct config *config,
                                         uint64_t message_bytes, bool is_dry_run,
                                         struct error *error)
{
    rd_kafka_NewTopic_t *topic =
        rd_kafka_NewTopic_new(config->kafka.topic, (int)config->kafka.partitions, -1, NULL, 0);
    if (message_bytes > 0)
        rd_kafka_NewTopic_set_config(topic, "max.message.bytes",
                                     path_format("%" PRIu64, message_bytes).text);
    rd_kafka_NewTopic_set_config(topic, "cleanup.policy", "delete");
    struct admin_request request = admin_begin(client);
    rd_kafka_AdminOptions_set_validate_only(request.options, is_dry_run, NULL, 0);
    rd_kafka_CreateTopics(client, &topic, 1, request.options, request.queue);
    rd_kafka_resp_err_t code = admin_await(&request);
    const char *reason = rd_kafka_event_error_string(request.result);
    if (!code) {
        size_t count;
        const rd_kafka_topic_result_t *result = rd_kafka_CreateTopics_result_topics(
            rd_kafka_event_CreateTopics_result(request.result), &count)[0];
        code = rd_kafka_topic_result_error(result);
        reason = rd_kafka_topic_result_error_string(result);
    }
    if (code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS)
        code = RD_KAFKA_RESP_ERR_NO_ERROR;
    if (code)
        client_fail_with(error, code, reason,
                         path_format("create the topic %s", config->kafka.topic).text);
    admin_end(&request);
    rd_kafka_NewTopic_destroy(topic);
    return code;
}

static bool is_forbidden(rd_kafka_resp_err_t code)
{
    return code == RD_KAFKA_RESP_ERR_POLICY_VIOLATION || code == RD_KAFKA_RESP_ERR_INVALID_CONFIG;
}

/* Hosted brokers cap max.message.bytes, and name the cap only in prose. So it is found by
 * bisection, with dry runs. The first has no size at all, in case they object to something else. */
static bool find_allowed_bytes(rd_kafka_t *client, const struct config *config,
                               uint64_t forbidden_bytes, uint64_t *allowed_bytes,
                               struct error *error)
{
    *allowed_bytes = 0;
    if (request_topic(client, config, 0, true, error))
        return false;
    while (*allowed_bytes + 1 < forbidden_bytes) {
        uint64_t bytes = (*allowed_bytes + forbidden_bytes) / 2;
        rd_kafka_resp_err_t code = request_topic(client, config, bytes, true, error);
        if (code && !is_forbidden(code))
            return false;
        *(code ? &forbidden_bytes : allowed_bytes) = bytes;
    }
    return true;
}

/* Its messages may be as large as any request that seqd takes, or else as the brokers allow. */
static bool create_topic(rd_kafka_t *client, const struct config *config, struct error *error)
{
    uint64_t wanted_bytes = MIN(2 * config->limits.body_bytes + MIB, NEW_MESSAGE_BYTES_MAX);
    rd_kafka_resp_err_t code = request_topic(client, config, wanted_bytes, false, error);
    if (!is_forbidden(code))
        return !code;
    struct error refusal = *error;
    uint64_t allowed_bytes;
    if (!find_allowed_bytes(client, config, wanted_bytes, &allowed_bytes, error) ||
        request_topic(client, config, allowed_bytes, false, error))
        return false;
    log_message(LEVEL_WARNING, "%s; created it with %s instead, so larger requests may get 413",
                refusal.message,
                allowed_bytes > 0 ? path_format("max.message.bytes=%" PRIu64, allowed_bytes).text
                                  : "the brokers' own max.message.bytes");
    return true;
}

static void take_partitions(const struct rd_kafka_metadata_topic *metadata, struct topic *topic)
{
    topic->partition_count = (size_t)metadata->partition_cnt;
    topic->replica_count = topic->in_sync_count = SIZE_MAX;
    for (size_t i = 0; i < topic->partition_count; i++) {
        const struct rd_kafka_metadata_partition *partition = &metadata->partitions[i];
        size_t in_sync_count = partition->leader < 0 ? 0 : (size_t)partition->isr_cnt;
        topic->replica_count = MIN(topic->replica_count, (size_t)partition->replica_cnt);
        topic->in_sync_count = MIN(topic->in_sync_count, in_sync_count);
    }
}

static rd_kafka_resp_err_t read_partitions(rd_kafka_t *client, const char *name,
                                           struct topic *topic)
{
    const struct rd_kafka_metadata *metadata;
    rd_kafka_topic_t *handle = rd_kafka_topic_new(client, name, NULL);
    rd_kafka_resp_err_t code = rd_kafka_metadata(client, 0, handle, &metadata, CLIENT_WAIT_MS);
    rd_kafka_topic_destroy(handle);
    if (code)
        return code;
    code =
        metadata->topic_cnt == 1 ? metadata->topics->err : RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
    if (!code)
        take_partitions(metadata->topics, topic);
    rd_kafka_metadata_destroy(metadata);
    return !code && topic->partition_count == 0 ? RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE : code;
}

static bool take_properties(const rd_kafka_ConfigResource_t *resource, struct topic *topic,
                            struct error *error)
{
    size_t count;
    const rd_kafka_ConfigEntry_t **entries = rd_kafka_ConfigResource_configs(resource, &count);
    for (size_t i = 0; i < count; i++) {
        const char *name = rd_kafka_ConfigEntry_name(entries[i]);
        const char *value = rd_kafka_ConfigEntry_value(entries[i]);
        if (value && strcmp(name, "max.message.bytes") == 0)
            topic->message_max_bytes = strtoull(value, NULL, 10);
        if (value && strcmp(name, "min.insync.replicas") == 0)
            topic->in_sync_min = strtoull(value, NULL, 10);
        if (value && strcmp(name, "unclean.leader.election.enable") == 0)
            topic->elects_unclean = strcasecmp(value, "true") == 0;
        if (value && strcmp(name, "cleanup.policy") == 0 && strstr(value, "compact"))
            return error_set(error,
                             "the topic %s is compacted, which would drop events: set its "
                             "cleanup.policy to delete",
                             rd_kafka_ConfigResource_name(resource));
    }
    topic->message_max_bytes =
        MIN(MAX(topic->message_max_bytes, FRAMING_BYTES), MESSAGE_BYTES_MAX) - FRAMING_BYTES;
    return true;
}

static bool read_properties(rd_kafka_t *client, const char *name, struct topic *topic,
                            struct error *error)
{
    rd_kafka_ConfigResource_t *wanted = rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, name);
    struct admin_request request = admin_begin(client);
    rd_kafka_DescribeConfigs(client, &wanted, 1, request.options, request.queue);
    size_t count;
    const rd_kafka_ConfigResource_t *found = NULL;
    rd_kafka_resp_err_t code = admin_await(&request);
    const char *reason = rd_kafka_event_error_string(request.result);
    if (!code) {
        found = rd_kafka_DescribeConfigs_result_resources(
            rd_kafka_event_DescribeConfigs_result(request.result), &count)[0];
        code = rd_kafka_ConfigResource_error(found);
        reason = rd_kafka_ConfigResource_error_string(found);
    }
    bool is_read =
        code ? client_fail_with(error, code, reason,
                                path_format("read the settings of the topic %s", name).text)
             : take_properties(found, topic, error);
    admin_end(&request);
    rd_kafka_ConfigResource_destroy(wanted);
    return is_read;
}

static bool read_topic(rd_kafka_t *client, const struct config *config, struct topic *topic,
                       bool *is_missing, struct error *error)
{
    const char *name = config->kafka.topic;
    *topic = (struct topic){.message_max_bytes = 1000000};
    rd_kafka_resp_err_t code = read_partitions(client, name, topic);
    *is_missing = code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
    if (code)
        return client_fail(
            error, code, path_format("find the topic %s at %s", name, config->kafka.brokers).text);
    return read_properties(client, name, topic, error);
}

bool topic_describe(rd_kafka_t *client, const struct config *config, bool may_create,
                    struct topic *topic, struct error *error)
{
    bool is_missing;
    if (read_topic(client, config, topic, &is_missing, error))
        return true;
    if (!is_missing || !may_create || !create_topic(client, config, error))
        return false;
    /* The brokers hear of it after the controller, one by one, and each request may go to another.
     */
    uint64_t until_us = clock_steady_us() + UINT64_C(1000) * CLIENT_WAIT_MS;
    while (!read_topic(client, config, topic, &is_missing, error)) {
        if (error->kind != ERROR_SYSTEM || clock_steady_us() >= until_us)
            return false;
        rd_kafka_poll(client, 100);
    }
    return true;
}

void topic_warn(const char *name, const struct topic *topic, _Atomic unsigned *reported)
{
    const struct {
        bool is_present;
        const char *text;
    } risks[] = {
        {topic->replica_count == 1, "a replication factor of 1, so acknowledged events are lost if "
                                    "that broker's machine fails; give it 3 replicas"},
        {topic->in_sync_min == 1,
         "min.insync.replicas=1, so an event may be acknowledged when only "
         "one broker has it; set 2, with 3 replicas"},
        {topic->elects_unclean, "unclean.leader.election.enable=true, so a broker that lacks "
                                "acknowledged events may become the leader; set it to false"},
    };
    unsigned present = 0;
    for (size_t i = 0; i < COUNT_OF(risks); i++)
        present |= (unsigned)risks[i].is_present << i;
    unsigned added = present & ~atomic_exchange(reported, present);
    for (size_t i = 0; i < COUNT_OF(risks); i++)
        if (added & 1U << i)
            log_message(LEVEL_WARNING, "the topic %s has %s", name, risks[i].text);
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
                                                                     &high, CLIENT_WAIT_MS)) &&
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
