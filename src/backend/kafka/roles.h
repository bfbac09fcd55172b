/* The roles of a node's three clients, and the settings of each that exactly-once delivery depends
 * on.
 *
 * The member also announces the newest version of entries that this seqd knows, in its
 * client.id, where the other nodes can read it. */
#pragma once

#include "config/config.h"
#include "kafka/client.h"

enum client_role {
    ROLE_PRODUCER,
    ROLE_READER, /* reads the partitions that it is told to, and is in no group */
    ROLE_MEMBER, /* is in the group, and reads nothing */
};

/* `conf` has the caller's callbacks, and is taken over. */
rd_kafka_t *role_open_client(enum client_role role, rd_kafka_conf_t *conf,
                             const struct config *config, struct error *error);

/* The newest version of entries that the member with this client.id knows. */
unsigned role_announced_version(const char *client_id);

/* How much a reader fetches ahead. */
uint64_t role_queue_bytes(const struct config *config);
