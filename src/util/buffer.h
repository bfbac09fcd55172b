/* A buffer: bytes that grow at the end. A zeroed struct is an empty buffer.
 *
 * BUFFER_PADDING further bytes follow the capacity, so that vector code may read past the end. */
#pragma once

#include "util/macros.h"
#include "util/slice.h"

#define BUFFER_PADDING 64

struct buffer {
    uint8_t *data;
    size_t size;
    size_t capacity;
};

/* Leaves an empty buffer. */
void buffer_free(struct buffer *buffer);
/* Sets the capacity exactly, for callers that count it against a budget. */
void buffer_set_capacity(struct buffer *buffer, size_t capacity);
/* Empties the buffer, and frees it too if it has grown beyond `keep_bytes`. */
void buffer_reset(struct buffer *buffer, size_t keep_bytes);
void buffer_grow(struct buffer *buffer, size_t more);
void buffer_format(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
/* The content as a C string, valid until the next change. */
const char *buffer_text(struct buffer *buffer);

/* Makes room for `more` bytes, and returns where they go. Follow with buffer_commit(). */
static inline uint8_t *buffer_reserve(struct buffer *buffer, size_t more)
{
    if (UNLIKELY(!buffer->data || more > buffer->capacity - buffer->size))
        buffer_grow(buffer, more);
    return buffer->data + buffer->size;
}

/* Moves the end of the content to `end`, which lies within the reserved room. */
static inline void buffer_commit(struct buffer *buffer, const uint8_t *end)
{
    buffer->size = (size_t)(end - buffer->data);
}

static inline void buffer_add(struct buffer *buffer, const void *data, size_t size)
{
    buffer_commit(buffer, slice_put(buffer_reserve(buffer, size), slice_of(data, size)));
}

static inline void buffer_add_slice(struct buffer *buffer, struct slice slice)
{
    buffer_add(buffer, slice.data, slice.size);
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

static inline void buffer_add_byte(struct buffer *buffer, uint8_t byte)
{
    buffer_add(buffer, &byte, 1);
}

static inline struct slice buffer_slice(const struct buffer *buffer)
{
    return slice_of(buffer->data ? buffer->data : (const uint8_t *)"", buffer->size);
}
