/* Lag: how far a source is behind its topic, for the metrics.
 *
 * In messages, it is the distance to the partitions' ends. In time, it does not rest on timestamps,
 * which producers choose. The ends at one moment are kept as a goal. Once all are reached, whatever
 * the topic had at that moment is stored, and the next measurement becomes the goal. So the time
 * also grows while the brokers cannot be asked. */
#pragma once

#include "metrics/source_metrics.h"
#include "source/kafka/probe.h"

struct lag {
    struct source_metrics *metrics;
    struct topic_offsets ends; /* of each partition, only `next` is set */
    uint64_t ends_us;
    struct topic_offsets goal; /* likewise; empty if there is none */
    uint64_t goal_us;
};

void lag_init(struct lag *lag, struct source_metrics *metrics);
void lag_release(struct lag *lag);

/* `asked_us` is a time before the brokers were asked for the extent. */
void lag_measure(struct lag *lag, const struct topic_extent *extent, uint64_t asked_us);
void lag_update(struct lag *lag, const struct topic_offsets *stored);
