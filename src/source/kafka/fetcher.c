#include "source/kafka/fetcher.h"

#include "util/alloc.h"
#include "util/clock.h"
#include "util/log.h"

/* What librdkafka allocates for a message, beyond its bytes. */
#define MESSAGE_OVERHEAD_BYTES 512
/* librdkafka unpacks a fetch whole, whatever its queue holds. This allows for messages that take
 * as little as 6 bytes each when they are compressed. */
#define FETCH_GROWTH 128
#define FETCH_BYTES_MIN (4 * KIB)
#define LAST_COMMIT_WAIT_MS 500
/* A busy fetcher looks at the clock once for so many messages. */
#define MESSAGES_PER_CLOCK 64

struct fetcher {
    rd_kafka_t *client;
    struct source_client names;
    struct broker_trouble trouble;
    size_t partition_count;
    rd_kafka_message_t *current; /* or NULL */

    /* The queue is full at either of these. */
    size_t queue_max_messages;
    size_t queue_max_bytes;
    /* Taken from it since it was last empty. */
    size_t run_messages;
    size_t run_bytes;

    rd_kafka_queue_t *commit_replies;
    struct topic_offsets committed; /* or on their way; empty after a failure */
    bool is_committing;
    bool has_warned;
};

static rd_kafka_topic_partition_list_t *list_of(const struct fetcher *fetcher,
                                                const struct topic_offsets *offsets)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new((int)offsets->count);
    for (size_t i = 0; i < offsets->count; i++)
        rd_kafka_topic_partition_list_add(list, fetcher->names.source->topic, (int32_t)i)->offset =
            (int64_t)offsets->partitions[i].next;
    return list;
}

/* A quarter of the memory is for the queue, and the rest for one fetch from each leader. */
static rd_kafka_t *open_client(struct fetcher *fetcher, size_t queue_bytes, size_t leader_count,
                               struct error *error)
{
    fetcher->queue_max_messages = MAX(queue_bytes / 8 / MESSAGE_OVERHEAD_BYTES, 1);
    fetcher->queue_max_bytes = MAX(queue_bytes / 8, KIB) / KIB * KIB;
    size_t fetch_bytes = MAX(queue_bytes / 4 * 3 / leader_count / FETCH_GROWTH, FETCH_BYTES_MIN);
    struct path messages = path_format("%zu", fetcher->queue_max_messages);
    struct path kib = path_format("%zu", fetcher->queue_max_bytes / KIB);
    struct path fetch = path_format("%zu", fetch_bytes);
    const struct property fixed[] = {
        {"queued.min.messages", messages.text},
        {"queued.max.messages.kbytes", kib.text},
        {"fetch.max.bytes", fetch.text},
        {"max.partition.fetch.bytes", fetch.text},
        {0},
    };
    return source_client_open(fetcher->names, fixed, &fetcher->trouble, error);
}

static void fetcher_free(struct fetcher *fetcher)
{
    fetcher_pop(fetcher);
    if (fetcher->client) {
        rd_kafka_queue_destroy(fetcher->commit_replies);
        client_destroy(fetcher->client);
    }
    offsets_resize(&fetcher->committed, 0);
    free(fetcher);
}

static rd_kafka_resp_err_t wake_leaders(const struct fetcher *fetcher)
{
    return client_wake(fetcher->client, fetcher->names.source->topic, 0, fetcher->partition_count);
}

static bool assign(struct fetcher *fetcher, const struct topic_offsets *from, struct error *error)
{
    rd_kafka_topic_partition_list_t *list = list_of(fetcher, from);
    rd_kafka_resp_err_t code = rd_kafka_assign(fetcher->client, list);
    rd_kafka_topic_partition_list_destroy(list);
    code = code ? code : wake_leaders(fetcher);
    return !code || client_fail(error, code, "start reading");
}

struct fetcher *fetcher_open(struct source_client client, const struct topic_offsets *from,
                             size_t queue_bytes, size_t leader_count, struct error *error)
{
    struct fetcher *fetcher = alloc_bytes(sizeof *fetcher);
    *fetcher = (struct fetcher){.names = client, .partition_count = from->count};
    fetcher->client = open_client(fetcher, queue_bytes, leader_count, error);
    if (fetcher->client) {
        fetcher->commit_replies = rd_kafka_queue_new(fetcher->client);
        if (assign(fetcher, from, error))
            return fetcher;
    }
    fetcher_free(fetcher);
    return NULL;
}

/* Messages */

/* Without the waking, a backlog would be read at one queue a second. */
static rd_kafka_message_t *await_message(struct fetcher *fetcher, uint64_t until_us)
{
    if (fetcher->run_messages >= fetcher->queue_max_messages ||
        fetcher->run_bytes >= fetcher->queue_max_bytes)
        wake_leaders(fetcher);
    fetcher->run_messages = fetcher->run_bytes = 0;
    uint64_t now_us = clock_steady_us();
    return now_us < until_us
               ? rd_kafka_consumer_poll(fetcher->client, (int)((until_us - now_us + 999) / 1000))
               : NULL;
}

static rd_kafka_message_t *next_message(struct fetcher *fetcher, uint64_t until_us)
{
    if (fetcher->run_messages % MESSAGES_PER_CLOCK == 0 && clock_steady_us() >= until_us)
        return NULL;
    rd_kafka_message_t *message = rd_kafka_consumer_poll(fetcher->client, 0);
    if (!message)
        message = await_message(fetcher, until_us);
    if (message) {
        fetcher->run_messages++;
        fetcher->run_bytes += message->len;
    }
    return message;
}

enum fetcher_status fetcher_peek(struct fetcher *fetcher, uint64_t until_us,
                                 struct source_message *message, struct error *error)
{
    if (!fetcher->current && !(fetcher->current = next_message(fetcher, until_us)))
        return FETCHER_NOTHING;
    const rd_kafka_message_t *current = fetcher->current;
    if (current->err && current->err != RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        client_fail_with(error, current->err, rd_kafka_message_errstr(current),
                         path_format("read partition %d", current->partition).text);
        return FETCHER_FAILED;
    }
    assert(current->partition >= 0 && (size_t)current->partition < fetcher->partition_count);
    *message = source_message_of(current);
    return current->err ? FETCHER_AT_END : FETCHER_MESSAGE;
}

void fetcher_pop(struct fetcher *fetcher)
{
    if (fetcher->current)
        rd_kafka_message_destroy(fetcher->current);
    fetcher->current = NULL;
}

bool fetcher_has_lost_broker(struct fetcher *fetcher)
{
    bool has_lost = fetcher->trouble.is_new;
    fetcher->trouble.is_new = false;
    return has_lost;
}

/* The group */

static void finish_commit(struct fetcher *fetcher, rd_kafka_resp_err_t code)
{
    fetcher->is_committing = false;
    if (code)
        offsets_resize(&fetcher->committed, 0);
    if (code && !fetcher->has_warned)
        log_message(LEVEL_WARNING,
                    "stream %s: Kafka's tools will show a wrong lag, since the group seqd-%s takes "
                    "no offsets: %s",
                    fetcher->names.stream, fetcher->names.stream, rd_kafka_err2str(code));
    fetcher->has_warned = code != 0;
}

static void await_commit(struct fetcher *fetcher, int wait_ms)
{
    rd_kafka_event_t *reply =
        fetcher->is_committing ? rd_kafka_queue_poll(fetcher->commit_replies, wait_ms) : NULL;
    if (reply)
        finish_commit(fetcher, rd_kafka_event_error(reply));
    rd_kafka_event_destroy(reply);
}

void fetcher_commit(struct fetcher *fetcher, const struct topic_offsets *stored)
{
    await_commit(fetcher, 0);
    if (fetcher->is_committing || offsets_equal(stored, &fetcher->committed))
        return;
    offsets_copy(&fetcher->committed, stored);
    fetcher->is_committing = true;
    rd_kafka_topic_partition_list_t *list = list_of(fetcher, stored);
    rd_kafka_resp_err_t code =
        rd_kafka_commit_queue(fetcher->client, list, fetcher->commit_replies, NULL, NULL);
    rd_kafka_topic_partition_list_destroy(list);
    if (code)
        finish_commit(fetcher, code);
}

void fetcher_close(struct fetcher *fetcher, const struct topic_offsets *stored)
{
    fetcher->has_warned = true; /* whatever has ended the reading is the news */
    await_commit(fetcher, LAST_COMMIT_WAIT_MS);
    fetcher_commit(fetcher, stored);
    await_commit(fetcher, LAST_COMMIT_WAIT_MS);
    fetcher_free(fetcher);
}
