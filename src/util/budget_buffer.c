#include "util/budget_buffer.h"

bool budget_buffer_reserve(struct reservation *reservation, struct buffer *buffer, size_t more,
                           size_t expected)
{
    size_t needed = buffer->size + more;
    if (needed <= buffer->capacity)
        return true;
    size_t capacity = MIN(2 * needed, expected);
    if (capacity <= needed || !reservation_take(reservation, capacity - buffer->capacity)) {
        capacity = needed;
        if (!reservation_take(reservation, capacity - buffer->capacity))
            return false;
    }
    buffer_set_capacity(buffer, capacity);
    return true;
}

bool budget_buffer_add(struct reservation *reservation, struct buffer *buffer, struct slice bytes,
                       size_t expected)
{
    if (bytes.size == 0)
        return true;
    if (!budget_buffer_reserve(reservation, buffer, bytes.size, expected))
        return false;
    buffer_add_slice(buffer, bytes);
    return true;
}

bool budget_buffer_grow(struct reservation *reservation, struct buffer *buffer, size_t more,
                        size_t uncounted_bytes)
{
    size_t counted = buffer->capacity > uncounted_bytes ? buffer->capacity : 0;
    /* Spare capacity makes growth cheap, but try with less before refusing the request. */
    for (size_t spare = buffer->size / 2 + 256;; spare /= 2) {
        size_t capacity = buffer->size + more + 1 + spare;
        if (capacity <= uncounted_bytes || reservation_take(reservation, capacity - counted)) {
            buffer_set_capacity(buffer, capacity);
            return true;
        }
        if (spare == 0)
            return false;
    }
}

void budget_buffer_trim(struct reservation *reservation, struct buffer *buffer)
{
    if (buffer->capacity == buffer->size)
        return;
    reservation_give(reservation, buffer->capacity - buffer->size);
    buffer_set_capacity(buffer, buffer->size);
}

void budget_buffer_free(struct reservation *reservation, struct buffer *buffer)
{
    if (!buffer->data)
        return;
    reservation_give(reservation, buffer->capacity);
    buffer_free(buffer);
}
