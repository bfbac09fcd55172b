/* A follower: the runner of one Kafka partition, with its lease and the fingerprint of its last
 * message. It is given the messages one at a time, and presents each to the partition as one frame
 * of a log. It knows nothing of librdkafka, and belongs to one thread. */
#pragma once

#include "backend/kafka/fingerprint.h"
#include "backend/kafka/lease.h"
#include "partition/runner.h"
#include "util/wire.h"

/* A zeroed one is closed. It must not move while it is open. */
struct follower {
    struct lease lease;
    struct runner runner;
    struct metrics *gauges;
    struct tail tail;      /* `next.offset` is the least that its next message can have */
    struct cursor entries; /* of the message in hand */
    /* Of the furthest message that any owner is known to have applied. It is saved before each
     * commit, so neither ledger nor checkpoint rests on a message that cannot be checked. */
    struct fingerprint last;
    uint64_t saved_position;
};

struct topic_message {
    struct slice bytes;
    uint64_t offset;
    int64_t time_ms;
};

/* With the lease taken: loads the checkpoint, and publishes what the last owner left. All of a
 * thread's followers share one file writer. Close it even if this fails. */
bool follower_open(struct follower *follower, struct file_writer *file_writer,
                   struct metrics *counters, struct error *error);
/* Writes nothing. */
void follower_close(struct follower *follower);

/* Once it has applied a message with a flush or an erase, that is complete. After a failure, close
 * it. */
bool follower_apply(struct follower *follower, struct topic_message message, bool *has_flushed,
                    struct error *error);
