#include "source/kafka/common.h"

#include <stdio.h>
#include <xxhash.h>

#define LATEST_MS INT64_C(253402300799999)

/* "All brokers are down" follows the error that says why. */
static void on_error(rd_kafka_t *client, int code, const char *reason, void *context)
{
    (void)client;
    struct broker_trouble *trouble = context;
    trouble->is_new = true;
    if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
        snprintf(trouble->reason, sizeof trouble->reason, "%s", reason);
}

rd_kafka_t *source_client_open(struct source_client client, const struct property *fixed,
                               struct broker_trouble *trouble, struct error *error)
{
    struct path group = path_format("seqd-%s", client.stream);
    const struct property defaults[] = {
        {"group.id", group.text},
        {"fetch.wait.max.ms", "100"},
        /* It bounds only what a client sends, but no fetch may be smaller. */
        {"message.max.bytes", "1000"},
        {0},
    };
    struct client_settings settings = {
        .type = RD_KAFKA_CONSUMER,
        .brokers = client.source->brokers,
        .id = client.node ? client.node : "seqd",
        .defaults = defaults,
        .options = &client.source->options,
        .fixed = fixed,
    };
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_error_cb(conf, on_error);
    rd_kafka_conf_set_opaque(conf, trouble);
    rd_kafka_t *made = client_new(conf, &settings, error);
    if (!made)
        error_prefix(error, "source.options");
    return made;
}

struct source_message source_message_of(const rd_kafka_message_t *message)
{
    int64_t time_ms = rd_kafka_message_timestamp(message, NULL);
    return (struct source_message){
        .partition = message->partition,
        .offset = (uint64_t)message->offset,
        .key = slice_of(message->key, message->key_len),
        .value = slice_of(message->payload, message->len),
        .has_time = time_ms >= 0,
        .time_ms = (uint64_t)MIN(MAX(time_ms, 0), LATEST_MS),
    };
}

struct message_mark source_message_mark(const struct source_message *message)
{
    uint64_t hash = XXH3_64bits_withSeed(message->key.data, message->key.size, message->time_ms);
    hash = XXH3_64bits_withSeed(message->value.data, message->value.size, hash);
    return (struct message_mark){message->offset + 1, hash};
}
