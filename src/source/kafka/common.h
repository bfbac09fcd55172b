/* What the fetcher and the probe have in common: how their clients are made, and how they see a
 * message. */
#pragma once

#include "entry/offsets.h"
#include "kafka/client.h"

/* All that it points to must outlive the client. */
struct source_client {
    const struct kafka_source *source;
    const char *stream;
    const char *node; /* or NULL */
};

/* What a client has lately reported of its brokers. */
struct broker_trouble {
    bool is_new;
    char reason[256];
};

/* A consumer in the group `seqd-<stream>`, which it never joins. Polling it fills `trouble`. */
rd_kafka_t *source_client_open(struct source_client client, const struct property *fixed,
                               struct broker_trouble *trouble, struct error *error);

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
