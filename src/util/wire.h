/* Numbers as bytes: protobuf's varints and little-endian words, and a cursor that reads them. */
#pragma once

#include "util/buffer.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "words are copied as they lie in memory");

#define VARINT_MAX 10

static inline size_t varint_size(uint64_t value)
{
    return (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

ALWAYS_INLINE uint8_t *varint_put(uint8_t *to, uint64_t value)
{
    for (; UNLIKELY(value >= 0x80); value >>= 7)
        *to++ = (uint8_t)(value | 0x80);
    *to++ = (uint8_t)value;
    return to;
}

/* Reads a varint that is known to be whole, and moves `*from` past it. */
ALWAYS_INLINE uint64_t varint_take(const uint8_t **from)
{
    uint64_t value = *(*from)++;
    if (LIKELY(value < 0x80))
        return value;
    value &= 0x7f;
    for (unsigned shift = 7;; shift += 7) {
        uint64_t byte = *(*from)++;
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
}

static inline uint32_t u32_get(const uint8_t *from)
{
    uint32_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline uint64_t u64_get(const uint8_t *from)
{
    uint64_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline uint8_t *u32_put(uint8_t *to, uint32_t value)
{
    return slice_put(to, slice_of(&value, sizeof value));
}

static inline uint8_t *u64_put(uint8_t *to, uint64_t value)
{
    return slice_put(to, slice_of(&value, sizeof value));
}

/* A varint of up to eight bytes can be converted as one word, with no loop. Three steps move its
 * groups of seven bits apart, or together: in halves, in quarters and singly. */

/* As varint_put(), for numbers that are seldom below 128. It may write to all of eight bytes. */
ALWAYS_INLINE uint8_t *varint_put_word(uint8_t *to, uint64_t value)
{
    if (UNLIKELY(value >> 56))
        return varint_put(to, value);
    uint64_t word = (value & 0x0fffffff) | (value >> 28 << 32);
    word += (word & 0x0fffc0000fffc000) * 3; /* x + 3x is x, moved up by two bits */
    word += word & 0x3f803f803f803f80;       /* and x + x by one */
    unsigned last = (unsigned)(63 - __builtin_clzll(word | 1)) / 8;
    u64_put(to, word | (UINT64_C(0x0080808080808080) >> (56 - 8 * last)));
    return to + last + 1;
}

/* The value of a varint whose size is known. A time in microseconds has eight bytes. */
ALWAYS_INLINE uint64_t varint_get(struct slice bytes)
{
    if (bytes.size != sizeof(uint64_t))
        return varint_take(&bytes.data);
    uint64_t word = u64_get(bytes.data);
    word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1;
    word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
    return (word & 0x0fffffff) | (word >> 32 << 28);
}

static inline void buffer_add_varint(struct buffer *buffer, uint64_t value)
{
    buffer_commit(buffer, varint_put(buffer_reserve(buffer, VARINT_MAX), value));
}

/* Adds the size as a varint, then the bytes. */
static inline void buffer_add_sized(struct buffer *buffer, struct slice bytes)
{
    uint8_t *to = buffer_reserve(buffer, VARINT_MAX + bytes.size);
    buffer_commit(buffer, slice_put(varint_put(to, bytes.size), bytes));
}

/* Reads bytes that may be cut or wrong. Past the end it yields zeros and empty slices and sets
 * `failed`, so a caller checks once, after a run of reads. */
struct cursor {
    const uint8_t *at;
    const uint8_t *end;
    bool failed;
};

static inline struct cursor cursor_of(struct slice bytes)
{
    return (struct cursor){bytes.data, bytes.data + bytes.size, false};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->at = cursor->end;
    cursor->failed = true;
}

ALWAYS_INLINE struct slice cursor_bytes(struct cursor *cursor, uint64_t size)
{
    if (UNLIKELY(size > cursor_left(cursor))) {
        cursor_fail(cursor);
        size = 0;
    }
    cursor->at += size;
    return slice_of(cursor->at - size, size);
}

ALWAYS_INLINE uint64_t cursor_varint(struct cursor *cursor)
{
    if (LIKELY(cursor->at < cursor->end && *cursor->at < 0x80))
        return *cursor->at++;
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
        uint64_t byte = *cursor->at++;
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor_fail(cursor);
    return 0;
}

ALWAYS_INLINE struct slice cursor_sized(struct cursor *cursor)
{
    return cursor_bytes(cursor, cursor_varint(cursor));
}
