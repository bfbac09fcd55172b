#include "util/room.h"

static size_t cost_of(size_t capacity, size_t unpaid_bytes)
{
    return capacity > unpaid_bytes ? capacity : 0;
}

bool room_grow(struct buffer *buffer, size_t more, struct claim *claim, size_t unpaid_bytes)
{
    size_t paid = cost_of(buffer->capacity, unpaid_bytes);
    size_t needed = buffer->size + more + 1;
    /* Spare room keeps growth cheap, but is no reason to refuse a request. */
    for (size_t spare = buffer->size / 2 + 256;; spare /= 2) {
        size_t cost = cost_of(needed + spare, unpaid_bytes) - paid;
        if (cost == 0 || claim_take(claim, cost)) {
            buffer_set_capacity(buffer, needed + spare);
            return true;
        }
        if (spare == 0)
            return false;
    }
}

static void release(struct buffer *buffer, struct claim *claim, size_t unpaid_bytes)
{
    if (buffer->capacity > unpaid_bytes)
        claim_give(claim, buffer->capacity);
    buffer_reset(buffer, unpaid_bytes);
}

void room_release_batch(struct buffer *buffer, struct claim *claim)
{
    release(buffer, claim, 0);
}

void room_release_scratch(struct buffer *buffer, struct claim *claim)
{
    release(buffer, claim, ROOM_SCRATCH_KEPT);
}
