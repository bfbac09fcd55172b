/* A follower: one partition, under a lease, that is given its messages one at a time. It knows
 * nothing of librdkafka, and belongs to one thread. */
#pragma once

#include "kafka/lease.h"
#include "store/partition.h"
#include "util/wire.h"

/* A zeroed one is closed. It must not move while it is open. */
struct follower {
    struct lease lease;
    struct partition *partition; /* NULL while it is closed */
    struct metrics *gauges;
    struct tail tail;      /* `next.offset` is that of the message it needs */
    struct cursor entries; /* of the message in hand */
};

/* With the lease taken: loads the checkpoint, and publishes what the last owner left. */
bool follower_open(struct follower *follower, struct metrics *counters, struct error *error);
/* Writes nothing. */
void follower_close(struct follower *follower);

/* Once it has applied a message with a flush, that flush is complete. After a failure, close it. */
bool follower_apply(struct follower *follower, struct slice message, bool *has_flushed,
                    struct error *error);
