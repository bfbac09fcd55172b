#include "source/kafka/probe.h"

#include "util/alloc.h"
#include "util/clock.h"

/* How long a fetch may take before the client is suspected of sleeping. */
#define WAKE_AFTER_MS 2

struct probe {
    rd_kafka_t *client;
    rd_kafka_topic_t *handle;
    const char *topic;
    const _Atomic bool *is_interrupted;
    struct broker_trouble trouble;
    struct topic_extent extent;
};

struct probe *probe_open(struct source_client client, const _Atomic bool *is_interrupted,
                         struct error *error)
{
    /* A broker sends one whole batch of messages, however little is asked for. */
    static const struct property fixed[] = {
        {"isolation.level", "read_uncommitted"},
        {"queued.min.messages", "1"},
        {"fetch.max.bytes", "1000"},
        {"fetch.min.bytes", "1"},
        {"fetch.wait.max.ms", "1"},
        {0},
    };
    struct probe *probe = alloc_bytes(sizeof *probe);
    *probe = (struct probe){.topic = client.source->topic, .is_interrupted = is_interrupted};
    probe->client = source_client_open(client, fixed, &probe->trouble, error);
    if (!probe->client) {
        free(probe);
        return NULL;
    }
    probe->handle = rd_kafka_topic_new(probe->client, probe->topic, NULL);
    return probe;
}

void probe_close(struct probe *probe)
{
    if (!probe)
        return;
    rd_kafka_topic_destroy(probe->handle);
    client_destroy(probe->client);
    free(probe->extent.lows);
    free(probe->extent.highs);
    free(probe);
}

/* Drops what was fetched beyond the message that was wanted, and takes the client's errors. */
static void drain(const struct probe *probe)
{
    for (rd_kafka_message_t *message; (message = rd_kafka_consumer_poll(probe->client, 0));)
        rd_kafka_message_destroy(message);
}

/* The code of a request that reached no broker does not say why. */
static bool fail(struct probe *probe, rd_kafka_resp_err_t code, const char *action,
                 struct error *error)
{
    drain(probe);
    return client_fail_with(error, code, probe->trouble.reason, action);
}

static size_t count_leaders(const struct rd_kafka_metadata *metadata)
{
    const struct rd_kafka_metadata_topic *topic = metadata->topics;
    size_t count = 0;
    for (int broker = 0; broker < metadata->broker_cnt; broker++) {
        bool leads = false;
        for (int i = 0; i < topic->partition_cnt && !leads; i++)
            leads = topic->partitions[i].leader == metadata->brokers[broker].id;
        count += leads;
    }
    return count;
}

static rd_kafka_resp_err_t find_partitions(struct probe *probe)
{
    const struct rd_kafka_metadata *metadata;
    rd_kafka_resp_err_t code =
        rd_kafka_metadata(probe->client, 0, probe->handle, &metadata, CLIENT_WAIT_MS);
    if (code)
        return code;
    probe->trouble.reason[0] = '\0';
    code =
        metadata->topic_cnt == 1 ? metadata->topics->err : RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
    if (!code) {
        probe->extent.count = (size_t)metadata->topics->partition_cnt;
        probe->extent.leader_count = count_leaders(metadata);
    }
    rd_kafka_metadata_destroy(metadata);
    return !code && probe->extent.leader_count == 0 ? RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE : code;
}

static rd_kafka_resp_err_t find_ends(const struct probe *probe, int64_t end, int64_t **offsets)
{
    *offsets = alloc_resize(*offsets, probe->extent.count, sizeof **offsets);
    return client_query_offsets(probe->client, probe->topic, 0, probe->extent.count, end, *offsets);
}

bool probe_measure(struct probe *probe, struct error *error)
{
    drain(probe);
    rd_kafka_resp_err_t code = find_partitions(probe);
    if (code)
        return fail(probe, code, "find its partitions", error);
    code = find_ends(probe, RD_KAFKA_OFFSET_BEGINNING, &probe->extent.lows);
    code = code ? code : find_ends(probe, RD_KAFKA_OFFSET_END, &probe->extent.highs);
    return !code || fail(probe, code, "read its offsets", error);
}

const struct topic_extent *probe_extent(const struct probe *probe)
{
    return &probe->extent;
}

static rd_kafka_resp_err_t assign(const struct probe *probe, size_t partition, uint64_t offset)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(list, probe->topic, (int32_t)partition)->offset =
        (int64_t)offset;
    rd_kafka_resp_err_t code = rd_kafka_assign(probe->client, list);
    rd_kafka_topic_partition_list_destroy(list);
    return code;
}

/* The offset after the last message or marker that polling has passed; negative if there is none.
 * librdkafka forgets it only some time after the partition is unassigned. */
static int64_t position_in(const struct probe *probe, size_t partition)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(list, probe->topic, (int32_t)partition);
    int64_t position = rd_kafka_position(probe->client, list) ? -1 : list->elems->offset;
    rd_kafka_topic_partition_list_destroy(list);
    return position;
}

/* Waits for the first that comes: a message, a transaction's marker, or the partition's end. It
 * does not go on after a marker, since compaction may have left any number of them in a row.
 * librdkafka hands out no markers, so `*message` is then NULL. */
static rd_kafka_resp_err_t await_first(const struct probe *probe, size_t partition,
                                       rd_kafka_message_t **message)
{
    int64_t old_position = position_in(probe, partition);
    uint64_t until_us = clock_steady_us() + UINT64_C(1000) * CLIENT_WAIT_MS;
    for (int wait_ms = WAKE_AFTER_MS; clock_steady_us() < until_us; wait_ms *= 2) {
        *message = rd_kafka_consumer_poll(probe->client, wait_ms);
        int64_t position = position_in(probe, partition);
        if (*message || (position >= 0 && position != old_position))
            return RD_KAFKA_RESP_ERR_NO_ERROR;
        client_wake(probe->client, probe->topic, partition, 1);
    }
    return RD_KAFKA_RESP_ERR__TIMED_OUT;
}

static rd_kafka_resp_err_t take_mark(const struct probe *probe, size_t partition, uint64_t offset,
                                     struct message_mark *mark)
{
    rd_kafka_message_t *first = NULL;
    rd_kafka_resp_err_t code = await_first(probe, partition, &first);
    if (!first)
        return code;
    code = first->err;
    struct source_message message = source_message_of(first);
    if (!code && message.offset == offset)
        *mark = source_message_mark(&message);
    rd_kafka_message_destroy(first);
    return code == RD_KAFKA_RESP_ERR__PARTITION_EOF ? RD_KAFKA_RESP_ERR_NO_ERROR : code;
}

bool probe_mark(struct probe *probe, size_t partition, uint64_t offset, struct message_mark *mark,
                struct error *error)
{
    *mark = (struct message_mark){0};
    drain(probe);
    rd_kafka_resp_err_t code =
        *probe->is_interrupted ? RD_KAFKA_RESP_ERR__INTR : assign(probe, partition, offset);
    code = code ? code : take_mark(probe, partition, offset, mark);
    rd_kafka_assign(probe->client, NULL);
    drain(probe);
    return !code ||
           fail(probe, code, path_format("read partition %zu again", partition).text, error);
}

bool probe_first_after(struct probe *probe, size_t partition, uint64_t time_ms, uint64_t *offset,
                       struct error *error)
{
    int64_t found;
    rd_kafka_resp_err_t code = client_query_offsets(probe->client, probe->topic, partition, 1,
                                                    (int64_t)time_ms + 1, &found);
    if (!code && found >= 0)
        *offset = MIN(*offset, (uint64_t)found);
    return !code || fail(probe, code, "look for its new messages", error);
}
