/* Kafka as the log, for several nodes. docs/kafka.md is the manual.
 *
 * Each of the topic's partitions is a log of its own, and the keys are divided among them. Any
 * node appends to any partition (sender.h). The consumer group gives each partition to one node
 * (member.h), which follows it with the same sessions and output as a single server has (owner.c),
 * in a folder that it first takes from the last owner (lease.h). Safety rests on that folder alone:
 * the group only keeps nodes from taking it from each other all the time. */
#pragma once

#include "backend/backend.h"

/* Whether this build has Kafka, and librdkafka takes the options. True if the config has no
 * `kafka`. */
bool kafka_check(const struct config *config, struct error *error);

/* Brokers that cannot be reached are no failure: events are refused until they can. */
struct backend *kafka_open(struct backend_setting setting, struct error *error);

/* Has each partition whose owner found a gap in the topic go on after it, with the sessions of its
 * checkpoint. Adds lines to `account` that say what was done. */
bool kafka_salvage(const struct config *config, struct buffer *account, struct error *error);
