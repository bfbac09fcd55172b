/* A bundle entry: the events of many of a Kafka topic's messages, and the offsets that follow them.
 * Being one entry, they are stored together or not at all.
 *
 *   bundle   type, (size in 4 bytes, batch)..., 4 zero bytes, offsets
 *
 * A bundle counts as one request. Its batches have one `order`, and their events are numbered
 * through. Messages share one batch, unless they are archived: then each needs a head of its own,
 * for its time and its key. */
#pragma once

#include "entry/batch.h"
#include "entry/offsets.h"

/* It starts zeroed for each entry. */
struct bundle_writer {
    size_t batch_at; /* where the last batch starts; 0 before the first */
};

/* An upper bound on the bytes that bundle_add_batch() adds. */
static inline size_t bundle_batch_size_bound(struct slice batch)
{
    return 1 + sizeof(uint32_t) + event_size_bound(&(struct event){0}) + batch.size;
}

/* All batches must be of one stream and version, and have no origin. `first_index` is the number of
 * events, rejected ones too, that came before this batch's. */
void bundle_add_batch(struct bundle_writer *writer, struct buffer *entry, struct slice batch,
                      uint64_t first_index);
/* Follow with offsets_add(). */
void bundle_end_batches(struct buffer *entry);

/* Reads the next batch, from after the bundle's type. An empty one means that the offsets follow.
 */
struct slice bundle_take_batch(struct cursor *from);

/* For an entry of any type: moves `*batch`, which starts zeroed, to the entry's next batch. That is
 * the entry itself, or one in a bundle. False if there are no more. */
bool entry_next_batch(struct slice entry, struct slice *batch);
/* Sets the order of each of those that is archived. */
void entry_order_batches(struct buffer *entry, int64_t order);
