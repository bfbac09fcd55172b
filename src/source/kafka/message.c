#include "source/kafka/message.h"

#include <xxhash.h>

#define LATEST_MS INT64_C(253402300799999)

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
