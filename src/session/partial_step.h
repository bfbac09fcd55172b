/* A partial step: audio samples that do not yet fill a step.
 *
 * Audio arrives in pieces of any length, but a step has a fixed number of samples. A session
 * collects them here, and takes a step out whenever one is full. It is freed with free(). */
#pragma once

#include "schema/stream.h"

struct partial_step {
    uint32_t count;    /* of samples, over all channels */
    uint32_t capacity; /* a step's worth */
    bool has_byte;     /* a piece of PCM ended in the middle of a sample */
    uint8_t byte;
    float samples[];
};

struct partial_step *partial_step_new(const struct stream *stream);

/* Takes samples off the front of `piece`, which is float32 or else 16-bit PCM, until it is used up
 * or a step is full. Returns whether one is. */
bool partial_step_fill(struct partial_step *partial, struct slice *piece, bool is_float);
/* Fills the rest of the step with zeros, and returns how many it added for each channel. A lone
 * byte of PCM does not count as a sample. */
uint32_t partial_step_pad(struct partial_step *partial, const struct stream *stream);
/* Empties a full step into `row`. Held features are lacking, and the others take their defaults. */
void partial_step_take(struct partial_step *partial, const struct stream *stream,
                       struct buffer *row);
