/* Messages: entries to Kafka's messages, each batch divided among the partitions by its keys.
 *
 * A message is one frame of its partition's log: a version byte, and then sized entries, the first
 * of them a tick that tells the wall-clock time. A request's events for one partition are one
 * entry, stored whole or not at all. They keep the request's id and their places in it, so each
 * partition can tell by itself which of a retry's events it has. Pure.
 *
 * The version is the highest that any of the entries needs, so an older node reads every message
 * that it can, and refuses the others as newer. */
#pragma once

#include "util/error.h"
#include "util/wire.h"

/* The messages for one partition, in order. */
struct pile {
    struct buffer *messages;
    size_t count;

    struct buffer piece; /* of the batch being divided */
    uint64_t next_index; /* in the request, of the event after the piece's last */
};

struct piles {
    struct pile *items;
    size_t count;
    size_t bytes; /* of the entries in all messages */
    size_t message_max_bytes;
    int64_t wall_ms;
    size_t *touched; /* the piles that have a piece */
    size_t touched_count;
};

void piles_init(struct piles *piles, size_t partition_count);
void piles_release(struct piles *piles);
/* Drops the messages. */
void piles_begin(struct piles *piles, size_t message_max_bytes, int64_t wall_ms);

/* These add nothing, and fail, if a message would be too large. */
bool piles_add_batch(struct piles *piles, struct slice entry);
bool piles_add_to_all(struct piles *piles, struct slice entry);

/* Every partition is told of a batch's rejected events, so those alone can make its messages many
 * times its size. This is no less than the bytes that they would take. */
uint64_t piles_cost_of_rejected(const struct piles *piles, struct slice entry);

size_t partition_of_key(struct slice key, size_t partition_count);

/* Starts a message, which may as well end there. */
void message_begin(struct buffer *message, uint64_t elapsed_ms, int64_t wall_ms);
void message_add(struct buffer *message, struct slice entry);
/* Checks a message, and leaves `entries` at its first. Each is read with cursor_sized(). */
bool message_open(struct slice message, struct cursor *entries, struct error *error);
