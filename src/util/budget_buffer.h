/* Buffers that grow only after a reservation has paid for it. Only these functions may change the
 * capacity of such a buffer. Those that return false have changed nothing. */
#pragma once

#include "util/budget.h"
#include "util/buffer.h"

/* For input from a peer: makes room for `more` bytes. It takes spare room too if that is to be had,
 * but not beyond a capacity of `expected`, nor more than is in use, so a peer cannot hold much more
 * memory than it has sent. */
bool budget_buffer_reserve(struct reservation *reservation, struct buffer *buffer, size_t more,
                           size_t expected);
bool budget_buffer_add(struct reservation *reservation, struct buffer *buffer, struct slice bytes,
                       size_t expected);

/* The slow half of the next function. A capacity of up to `unpaid_bytes` costs nothing. */
bool budget_buffer_grow(struct reservation *reservation, struct buffer *buffer, size_t more,
                        size_t unpaid_bytes);

static inline bool buffer_has_room(const struct buffer *buffer, size_t more)
{
    return more < buffer->capacity - buffer->size;
}

/* For output that is built in many small steps: afterwards `more` bytes can be added with no
 * allocation. */
static inline bool budget_buffer_make_room(struct reservation *reservation, struct buffer *buffer,
                                           size_t more)
{
    return buffer_has_room(buffer, more) || budget_buffer_grow(reservation, buffer, more, 0);
}

/* Gives back the spare room. */
void budget_buffer_trim(struct reservation *reservation, struct buffer *buffer);
void budget_buffer_free(struct reservation *reservation, struct buffer *buffer);
