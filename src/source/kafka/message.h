/* A message of the topic, as the source sees it. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "entry/offsets.h"

/* It borrows from librdkafka's message. */
struct source_message {
    int32_t partition;
    uint64_t offset;
    struct slice key;   /* `data` is NULL if it has none */
    struct slice value; /* `data` is NULL in a tombstone */
    bool has_time;
    uint64_t time_ms; /* no later than the year 9999 */
};

struct source_message source_message_of(const rd_kafka_message_t *message);
/* The hash covers key, value and timestamp. It is stored, so it never changes. */
struct message_mark source_message_mark(const struct source_message *message);
