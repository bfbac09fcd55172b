/* Buffers whose capacity is counted in a reservation: they take the bytes first, and then grow.
 *
 * Only these functions may change the capacity of such a buffer. One that returns false found the
 * budget exhausted, and has changed nothing. */
#pragma once

#include "util/budget.h"
#include "util/buffer.h"

/* For input from a peer: makes room for `more` bytes. It adds spare capacity if the budget allows,
 * but at most doubles what is needed and stays within `expected`. So a peer cannot hold much more
 * memory than it has sent. */
bool budget_buffer_reserve(struct reservation *reservation, struct buffer *buffer, size_t more,
                           size_t expected);
bool budget_buffer_add(struct reservation *reservation, struct buffer *buffer, struct slice bytes,
                       size_t expected);

/* The slow path of budget_buffer_make_room(). A capacity of up to `uncounted_bytes` is not counted
 * in the reservation. */
bool budget_buffer_grow(struct reservation *reservation, struct buffer *buffer, size_t more,
                        size_t uncounted_bytes);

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

/* Shrinks the capacity to the size, and gives the difference back. */
void budget_buffer_trim(struct reservation *reservation, struct buffer *buffer);
void budget_buffer_free(struct reservation *reservation, struct buffer *buffer);
