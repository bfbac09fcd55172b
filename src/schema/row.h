/* Rows: how steps and context are held in the log, in open sessions and in checkpoints.
 *
 * A step is one cell for each step feature, in the stream's order: the payload's size as a varint,
 * then the payload. Steps follow each other with nothing between them.
 *
 * In a stream with held features, a step's cell may be *lacking*: its payload is the one byte 0x80,
 * which no value has. A held feature's cell is lacking until the session fills it in. A row that
 * only sets held values, and so is no step, lacks every feature but those and `order_by`.
 *
 * A context is one cell for each context feature, with size + 1 as the varint, and 0 for a value
 * that is absent. An empty slice is a context with every value absent.
 *
 * These functions trust their input: a decoder made it, and a checksum has guarded it since. */
#pragma once

#include "util/wire.h"

/* Returns a step cell's payload, and moves `*at` past it. */
static inline struct slice row_take_cell(const uint8_t **at)
{
    size_t size = varint_take(at);
    *at += size;
    return slice_of(*at - size, size);
}

/* The payload of a lacking cell. */
static inline struct slice row_lacking(void)
{
    return slice_of("\x80", 1);
}

static inline bool row_is_lacking(struct slice payload)
{
    return payload.size == 1 && payload.data[0] == 0x80;
}

/* Takes a context cell. `data` is NULL if the value is absent, as it is after `end`. */
static inline struct slice row_take_context_cell(const uint8_t **at, const uint8_t *end)
{
    size_t size = *at == end ? 0 : varint_take(at);
    if (size-- == 0)
        return slice_of(NULL, 0);
    *at += size;
    return slice_of(*at - size, size);
}

static inline void row_add_context_cell(struct buffer *row, struct slice payload)
{
    buffer_add_varint(row, payload.data ? payload.size + 1 : 0);
    if (payload.data)
        buffer_add_slice(row, payload);
}

/* The end of the step that starts at `at`. */
static inline const uint8_t *row_skip_step(const uint8_t *at, size_t feature_count)
{
    while (feature_count-- > 0)
        row_take_cell(&at);
    return at;
}
