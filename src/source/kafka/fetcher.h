/* The fetcher: fetches the committed messages of all partitions, from given offsets on.
 *
 * It is assigned the partitions, and is no member of its group. Offsets go to the group only so
 * that Kafka's tools show the lag, and are never read back. It belongs to one thread. */
#pragma once

#include "source/kafka/message.h"
#include "source/kafka/source_client.h"

struct fetcher;

/* It aims to hold no more than `queue_bytes`, when so many brokers lead the partitions. */
struct fetcher *fetcher_open(struct source_client client, const struct topic_offsets *from,
                             size_t queue_bytes, size_t leader_count, struct error *error);
/* Commits the offsets first, but waits only a moment for that. */
void fetcher_close(struct fetcher *fetcher, const struct topic_offsets *stored);

enum fetcher_status {
    FETCHER_MESSAGE,
    FETCHER_AT_END,  /* only the partition and the offset are set: there is no message before it */
    FETCHER_NOTHING, /* the time is up */
    FETCHER_FAILED,  /* it may have skipped messages, so close it */
};

/* Gives the same again until fetcher_pop() is called. */
enum fetcher_status fetcher_peek(struct fetcher *fetcher, uint64_t until_us,
                                 struct source_message *message, struct error *error);
void fetcher_pop(struct fetcher *fetcher);

/* Whether a connection has failed since the last call. */
bool fetcher_has_lost_broker(struct fetcher *fetcher);

/* Sends the offsets to the group, if it lacks them, and does not wait. A failure is logged. */
void fetcher_commit(struct fetcher *fetcher, const struct topic_offsets *stored);
