/* Room: buffers that grow only after a claim has paid for it.
 *
 * A batch's buffers are paid for in full. A thread keeps its scratch buffers, unpaid, while they
 * are small; a large one is paid for, and lasts until the end of the call. */
#pragma once

#include "util/budget.h"
#include "util/buffer.h"

#define ROOM_SCRATCH_KEPT (64 * KIB)

/* A capacity of up to `unpaid_bytes` costs nothing. */
bool room_grow(struct buffer *buffer, size_t more, struct claim *claim, size_t unpaid_bytes);

static inline bool room_exists(const struct buffer *buffer, size_t more)
{
    return more < buffer->capacity - buffer->size;
}

/* After these succeed, `more` bytes can be added with no allocation. */
static inline bool room_in_batch(struct buffer *buffer, size_t more, struct claim *claim)
{
    return room_exists(buffer, more) || room_grow(buffer, more, claim, 0);
}

static inline bool room_in_scratch(struct buffer *buffer, size_t more, struct claim *claim)
{
    return room_exists(buffer, more) || room_grow(buffer, more, claim, ROOM_SCRATCH_KEPT);
}

/* These empty the buffer, and free and give back whatever was paid for. */
void room_release_batch(struct buffer *buffer, struct claim *claim);
void room_release_scratch(struct buffer *buffer, struct claim *claim);
