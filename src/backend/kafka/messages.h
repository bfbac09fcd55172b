/* Messages: turns log entries into Kafka messages, dividing each batch among the partitions by
 * key.
 *
 * A message is one frame of its partition's log: a version byte, and then sized entries. The
 * first entry is a tick that gives the wall-clock time. The version is the highest that any of
 * the entries needs, so an older node reads every message that it can, and refuses the others as
 * newer.
 *
 * The events of one request that go to one partition are one entry, called a piece here, and are
 * stored whole or not at all. A piece keeps the request's id and each event's position in the
 * request, so each partition can tell by itself which events of a retry it already has. There is
 * no I/O here. */
#pragma once

#include "util/error.h"
#include "util/wire.h"

/* The messages for one partition, in order. */
struct partition_messages {
    struct buffer *messages;
    size_t count;

    struct buffer piece; /* of the batch being divided */
    uint64_t next_index; /* in the request, of the event after the piece's last */
};

/* The messages of one group commit. */
struct outgoing {
    struct partition_messages *partitions;
    size_t count;
    size_t bytes; /* of the entries in all messages */
    size_t message_max_bytes;
    int64_t wall_ms;
    size_t *touched; /* the partitions that have a piece */
    size_t touched_count;
};

void outgoing_init(struct outgoing *outgoing, size_t partition_count);
void outgoing_release(struct outgoing *outgoing);
/* Drops the messages, and starts the next group. */
void outgoing_begin(struct outgoing *outgoing, size_t message_max_bytes, int64_t wall_ms);

/* These add nothing, and fail, if a message would be too large. */
bool outgoing_add_batch(struct outgoing *outgoing, struct slice entry);
bool outgoing_add_to_all(struct outgoing *outgoing, struct slice entry);

/* Every partition is told of a batch's rejected events, so those alone can make its messages many
 * times its size. This is an upper bound on the bytes that they would take. */
uint64_t outgoing_cost_of_rejected(const struct outgoing *outgoing, struct slice entry);

size_t partition_of_key(struct slice key, size_t partition_count);

/* The largest entry that a message of this size can hold. */
size_t message_entry_max_bytes(size_t message_max_bytes);
/* Starts a message with its tick. That alone is a valid message. */
void message_begin(struct buffer *message, uint64_t elapsed_ms, int64_t wall_ms);
void message_add(struct buffer *message, struct slice entry);
/* Checks a message, and leaves `entries` at its first. Each is read with cursor_sized(). */
bool message_open(struct slice message, struct cursor *entries, struct error *error);
