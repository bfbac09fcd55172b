/* The encoder: a sequence to the canonical bytes of a tf.train.SequenceExample.
 *
 * It writes the wire format directly, since a step's payloads are already the bytes that the
 * record holds. It adds the key, the seqd_* features, the shapes and the context's defaults; a
 * required context feature that is absent stays absent. It cannot fail. One thread at a time. */
#pragma once

#include "schema/sequence.h"

struct encoder;

/* The stream must outlive the encoder. */
struct encoder *encoder_new(const struct stream *stream);
void encoder_free(struct encoder *encoder);

/* Adds the message to `to`, without TFRecord framing. */
void encoder_add(struct encoder *encoder, const struct sequence *sequence, struct buffer *to);
