/* The topic, through Kafka's admin API: finding or creating it, and reading its limits.
 *
 * These block until the brokers answer, for a few seconds at most for each request. */
#pragma once

#include "config/config.h"
#include "kafka/client.h"

struct topic {
    size_t partition_count;
    size_t message_max_bytes; /* what one message may hold */
    size_t replica_count;     /* of the partition that has the fewest */
    size_t in_sync_count;     /* likewise; 0 if one has no leader */
    size_t in_sync_min;       /* min.insync.replicas; 0 if the brokers do not say */
    bool elects_unclean;
};

/* Looks the topic up, and first creates it if `may_create`. It waits a few seconds at most, and
 * ERROR_SYSTEM means that it may work later. */
bool topic_describe(rd_kafka_t *client, const struct config *config, bool may_create,
                    struct topic *topic, struct error *error);

/* Warns of each setting with which Kafka may lose what it has confirmed. `reported` starts as 0,
 * and keeps a warning from being repeated while its cause lasts. */
void topic_warn(const char *name, const struct topic *topic, _Atomic unsigned *reported);

/* Whether any partition has ever had a message. */
bool topic_is_used(rd_kafka_t *client, const char *name, size_t partition_count, bool *is_used,
                   struct error *error);
