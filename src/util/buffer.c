#include "util/buffer.h"

#include <stdarg.h>
#include <stdio.h>

#include "util/alloc.h"

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

void buffer_set_capacity(struct buffer *buffer, size_t capacity)
{
    assert(capacity >= buffer->size);
    buffer->data = alloc_resize(buffer->data, capacity + BUFFER_PADDING, 1);
    buffer->capacity = capacity;
}

void buffer_reset(struct buffer *buffer, size_t keep_bytes)
{
    if (buffer->capacity > keep_bytes)
        buffer_free(buffer);
    buffer->size = 0;
}

void buffer_grow(struct buffer *buffer, size_t more)
{
    assert(more < SIZE_MAX / 4);
    size_t capacity = MAX(buffer->capacity + buffer->capacity / 2, 128);
    buffer_set_capacity(buffer, MAX(capacity, buffer->size + more));
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    for (size_t room = 64;;) {
        char *to = (char *)buffer_reserve(buffer, room);
        room = buffer->capacity - buffer->size;
        va_list arguments;
        va_start(arguments, format);
        int size = vsnprintf(to, room, format, arguments);
        va_end(arguments);
        assert(size >= 0);
        if ((size_t)size < room) {
            buffer->size += (size_t)size;
            return;
        }
        room = (size_t)size + 1;
    }
}

const char *buffer_text(struct buffer *buffer)
{
    *buffer_reserve(buffer, 0) = '\0';
    return (const char *)buffer->data;
}
