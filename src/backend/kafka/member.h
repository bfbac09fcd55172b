/* The member: this node in the consumer group. It has a thread of its own, so that a long
 * checkpoint does not make the group think that the node has died.
 *
 * Owners commit the offsets that they have applied. They are never read at a start, since only a
 * checkpoint says where to begin. They tell a flush on any node when it is done, and they show the
 * lag to Kafka's usual tools. They go to the readers' group, which has no members: before 2.10,
 * librdkafka answers a member's commit during a rebalance by giving up all of its partitions, which
 * starts the next rebalance. */
#pragma once

#include "backend/kafka/shared.h"

bool member_open_client(struct kafka *kafka, struct error *error);
/* The thread's function. Its argument is the struct kafka. */
void *member_run(void *argument);
