#include "util/budget_buffer.h"

bool claimed_reserve(struct claim *claim, struct buffer *buffer, size_t more, size_t expected)
{
    size_t needed = buffer->size + more;
    if (needed <= buffer->capacity)
        return true;
    size_t capacity = LESSER(2 * needed, expected);
    if (capacity <= needed || !claim_take(claim, capacity - buffer->capacity)) {
        capacity = needed;
        if (!claim_take(claim, capacity - buffer->capacity))
            return false;
    }
    buffer_set_capacity(buffer, capacity);
    return true;
}

bool claimed_add(struct claim *claim, struct buffer *buffer, struct slice bytes, size_t expected)
{
    if (bytes.size == 0)
        return true;
    if (!claimed_reserve(claim, buffer, bytes.size, expected))
        return false;
    buffer_add_slice(buffer, bytes);
    return true;
}

void claimed_trim(struct claim *claim, struct buffer *buffer)
{
    if (buffer->capacity == buffer->size)
        return;
    claim_give(claim, buffer->capacity - buffer->size);
    buffer_set_capacity(buffer, buffer->size);
}

void claimed_free(struct claim *claim, struct buffer *buffer)
{
    if (!buffer->data)
        return;
    claim_give(claim, buffer->capacity);
    buffer_free(buffer);
}
