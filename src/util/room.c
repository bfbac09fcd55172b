#include "util/room.h"

static size_t cost_of(size_t capacity, size_t unpaid_bytes)
{
    return capacity > unpaid_bytes ? capacity : 0;
}

bool budget_buffer_grow(struct buffer *buffer, size_t more, struct reservation *reservation,
                        size_t unpaid_bytes)
{
    size_t paid = cost_of(buffer->capacity, unpaid_bytes);
    size_t needed = buffer->size + more + 1;
    /* Spare room keeps growth cheap, but is no reason to refuse a request. */
    for (size_t spare = buffer->size / 2 + 256;; spare /= 2) {
        size_t cost = cost_of(needed + spare, unpaid_bytes) - paid;
        if (cost == 0 || reservation_take(reservation, cost)) {
            buffer_set_capacity(buffer, needed + spare);
            return true;
        }
        if (spare == 0)
            return false;
    }
}

static void release(struct buffer *buffer, struct reservation *reservation, size_t unpaid_bytes)
{
    if (buffer->capacity > unpaid_bytes)
        reservation_give(reservation, buffer->capacity);
    buffer_reset(buffer, unpaid_bytes);
}

void budget_buffer_free(struct buffer *buffer, struct reservation *reservation)
{
    release(buffer, reservation, 0);
}

void scratch_give_back(struct buffer *buffer, struct reservation *reservation)
{
    release(buffer, reservation, SCRATCH_KEPT_BYTES);
}
