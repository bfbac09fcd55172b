/* Samples: audio in pieces of any length, to whole steps. What is left over waits here. */
#pragma once

#include "schema/stream.h"

struct leftover {
    uint32_t count;    /* of samples, over all channels */
    uint32_t capacity; /* a step's worth */
    bool has_byte;     /* a piece of PCM ended in the middle of a sample */
    uint8_t byte;
    float samples[];
};

struct leftover *leftover_new(const struct stream *stream);

static inline size_t leftover_bytes(const struct leftover *leftover)
{
    return 32 + leftover->capacity * sizeof(float);
}

/* Takes samples off the front of `piece`, which is float32 or else 16-bit PCM, until it is used up
 * or a step is full. Returns whether one is. */
bool leftover_fill(struct leftover *leftover, struct slice *piece, bool is_float);
/* Fills the step with zeros, and returns how many that took for each channel. Half a sample is not
 * one. */
uint32_t leftover_pad(struct leftover *leftover, const struct stream *stream);
/* Empties a full step into `row`. The stream's other step features take their defaults. */
void leftover_take_step(struct leftover *leftover, const struct stream *stream, struct buffer *row);
