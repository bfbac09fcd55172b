/* Room: buffers that grow only after a claim has paid for it.
 *
 * A batch's buffers are paid for in full. A thread keeps its scratch buffers, unpaid, while they
 * are small; a large one is paid for, and lasts until the end of the call. */
#pragma once

#include "util/budget.h"
#include "util/buffer.h"

#define SCRATCH_KEPT_BYTES (64 * KIB)

/* A capacity of up to `unpaid_bytes` costs nothing. */
bool budget_buffer_grow(struct buffer *buffer, size_t more, struct reservation *reservation,
                        size_t unpaid_bytes);

static inline bool buffer_has_room(const struct buffer *buffer, size_t more)
{
    return more < buffer->capacity - buffer->size;
}

/* After these succeed, `more` bytes can be added with no allocation. */
static inline bool budget_buffer_make_room(struct buffer *buffer, size_t more,
                                           struct reservation *reservation)
{
    return buffer_has_room(buffer, more) || budget_buffer_grow(buffer, more, reservation, 0);
}

static inline bool scratch_make_room(struct buffer *buffer, size_t more,
                                     struct reservation *reservation)
{
    return buffer_has_room(buffer, more) ||
           budget_buffer_grow(buffer, more, reservation, SCRATCH_KEPT_BYTES);
}

/* These empty the buffer, and free and give back whatever was paid for. */
void budget_buffer_free(struct buffer *buffer, struct reservation *reservation);
void scratch_give_back(struct buffer *buffer, struct reservation *reservation);
