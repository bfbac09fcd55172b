/* A round: the messages that are stored together, as one bundle (ingest/bundle.h) with the offsets
 * that follow them. It belongs to one thread. */
#pragma once

#include "ingest/bundle.h"
#include "source/kafka/fetcher.h"

struct round {
    /* The caller sets these, and zeroes the rest. */
    struct intake *intake;
    struct stream_decoders *stream;
    struct reservation reservation;
    const _Atomic bool *is_interrupted; /* no message that comes later is taken */
    size_t usual_bytes;                 /* of a bundle */

    /* Where the partitions will be once it is stored. The caller starts it, and may move it. */
    struct topic_offsets offsets;
    int32_t last_partition; /* of the latest message, in this round or an earlier one */
    bool
        lacks_memory; /* the last read found no memory for a message, though the bundle was empty */

    struct ingest_bundle bundle;
    size_t spared_bytes; /* by which bundles are smaller than usual, while the disk is tight */
    size_t tombstones;
    struct buffer value; /* copies of a message's, with the padding that decoding needs */
    struct buffer key;
};

/* Takes messages until the bundle is full, memory is short, or a moment has passed. A message that
 * is not taken stays with the fetcher. */
bool round_read(struct round *round, struct fetcher *fetcher, struct error *error);
/* Waits until the round, which may have no messages, is durable; then updates `stored` and the
 * metrics. Whatever the outcome, the messages are dropped. */
bool round_store(struct round *round, struct topic_offsets *stored, struct error *error);
/* Fails as that would, if events are being refused. */
bool round_check_intake(const struct round *round, struct error *error);
/* Drops the messages, and leaves the offsets as they are. */
void round_drop(struct round *round);
void round_release(struct round *round);
