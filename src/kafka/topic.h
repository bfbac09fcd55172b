/* The topic: finding it, making it, and its limits. These wait for the brokers. */
#pragma once

#include "kafka/client.h"

struct topic {
    size_t partition_count;
    size_t message_max_bytes; /* what one message may hold */
};

/* Looks the topic up, and first creates it if `may_create`. It waits a few seconds at most, and
 * ERROR_SYSTEM means that it may work later. */
bool topic_describe(rd_kafka_t *client, const struct config *config, bool may_create,
                    struct topic *topic, struct error *error);

/* Whether any partition has ever had a message. */
bool topic_is_used(rd_kafka_t *client, const char *name, size_t partition_count, bool *is_used,
                   struct error *error);
