/* The encoder: a sequence to the canonical bytes of a tf.train.SequenceExample or, for a stream
 * with `record: flat`, of a tf.train.Example.
 *
 * It writes the wire format directly, since a step's payloads are already the bytes that the
 * record holds. It adds the key, the seqd_* features, the shapes and the context's defaults; a
 * required context feature that is absent stays absent. It cannot fail. One thread at a time. */
#pragma once

#include "schema/payload.h"
#include "schema/row.h"
#include "schema/sequence.h"

struct encoder;

/* The stream must outlive the encoder. */
struct encoder *encoder_new(const struct stream *stream);
/* This one also writes a sequence's `request`. */
struct encoder *encoder_new_for_live(const struct stream *stream);
void encoder_free(struct encoder *encoder);

/* Adds the message to `to`, without TFRecord framing. */
void encoder_add(struct encoder *encoder, const struct sequence *sequence, struct buffer *to);

/* Adds one field, of this number, that holds the payload as a tf.train.Feature. */
void encoder_add_feature(struct buffer *to, unsigned number, enum list_kind kind,
                         struct slice payload);

/* An upper bound on what a record takes on disk besides its steps, its key and the context that was
 * sent: names, defaults, the features that seqd adds, the framing and a line in the index. */
uint64_t encoder_overhead_bytes(const struct stream *stream);

/* How many bytes larger a short cell of a step is in a record than in a row. */
#define ENCODER_CELL_BYTES 5

/* A payload of at most this size has one byte for each of the three lengths around it. */
#define ENCODER_SHORT_PAYLOAD_MAX 123

/* An upper bound on the bytes that a step adds to its feature lists. It is exact for numbers. Text,
 * bytes and empty values need one tag and length fewer: 2 bytes, for a short payload. */
static inline size_t encoder_step_size(struct slice step, size_t feature_count)
{
    /* A short cell trades its one byte of size for three tags and three lengths. */
    if (step.size <= feature_count + ENCODER_SHORT_PAYLOAD_MAX)
        return step.size + ENCODER_CELL_BYTES * feature_count;
    size_t size = 0;
    for (const uint8_t *at = step.data; feature_count > 0; feature_count--)
        size += proto_field_size(proto_field_size(proto_field_size(row_take_cell(&at).size)));
    return size;
}
