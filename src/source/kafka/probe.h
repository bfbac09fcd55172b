/* The probe: asks the brokers what a topic holds now.
 *
 * It has a client of its own, so that it can fetch an old message while the fetcher goes on. It
 * also sees messages that were aborted or are not yet committed, since those too can take the
 * offset of one that was read. Its calls block for a few seconds at most, and fail with an
 * ERROR_SYSTEM. It belongs to one thread. */
#pragma once

#include "source/kafka/message.h"
#include "source/kafka/source_client.h"

struct probe;

/* Each partition has the offsets from its low one up to, but without, its high one. */
struct topic_extent {
    size_t count;
    int64_t *lows;
    int64_t *highs;
    size_t leader_count; /* the brokers that lead any of them */
};

/* It reaches no broker yet. Once `*is_interrupted` is set, it fetches no more messages. */
struct probe *probe_open(struct source_client client, const _Atomic bool *is_interrupted,
                         struct error *error);
/* Harmless for NULL. */
void probe_close(struct probe *probe);

/* After a failure, the extent means nothing until this works again. */
bool probe_measure(struct probe *probe, struct error *error);
const struct topic_extent *probe_extent(const struct probe *probe);

/* Gives the mark of the message at an offset within the partition's extent. It is zeroed if there
 * is none: the message was compacted away, or the offset is a transaction's marker. */
bool probe_mark(struct probe *probe, size_t partition, uint64_t offset, struct message_mark *mark,
                struct error *error);
/* Lowers `*offset` to that of the first message with a later timestamp, if there is one. */
bool probe_first_after(struct probe *probe, size_t partition, uint64_t time_ms, uint64_t *offset,
                       struct error *error);
