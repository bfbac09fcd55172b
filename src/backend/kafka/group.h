/* The consumer group, through Kafka's admin API: which nodes are in it, and what they were given.
 *
 * These block until the brokers answer, for a few seconds at most. */
#pragma once

#include "config/config.h"
#include "kafka/client.h"

/* Whether every member of the group knows this version of entries. If one does not, the error is an
 * ERROR_VERSION that names it. Ask before writing any entry of a version above 1. */
bool group_check_readers(rd_kafka_t *client, const struct config *config, unsigned version,
                         struct error *error);
/* The same, for an entry that shuts older nodes out for good. It also fails unless the group has
 * finished a rebalance, since a group that is still forming may be about to gain such a node. */
bool group_check_settled_readers(rd_kafka_t *client, const struct config *config, unsigned version,
                                 struct error *error);
/* Whether the group is known to have finished a rebalance with no partition for any member. */
bool group_is_unassigned(rd_kafka_t *client, const struct config *config);
