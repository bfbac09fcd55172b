/* Protobuf's wire format: the one reader and the one writer of fields.
 *
 * A message is a run of fields. Each has a tag, which holds its number and its wire type, and then
 * a value; a "sized" value is a length and that many bytes. The reader takes untrusted bytes
 * through a cursor, allocates nothing, and returns slices of its input. The writer takes field
 * numbers below 16, whose tags are one byte. `put` functions write to memory that the caller has
 * reserved and return the end; `add` functions append to a buffer. */
#pragma once

#include "util/wire.h"

enum proto_type {
    PROTO_VARINT = 0,
    PROTO_FIXED64 = 1,
    PROTO_SIZED = 2,
    PROTO_FIXED32 = 5,
};

struct proto_field {
    uint64_t number;
    enum proto_type type;
    struct slice bytes; /* of the value, whatever its type */
    uint64_t value;     /* of a varint */
};

/* Reads the next field. Returns false at the end of the message, and also if it is invalid, in
 * which case `message->failed` is set. */
bool proto_next(struct cursor *message, struct proto_field *field);
/* These fail the message if the field is of another type. */
struct slice proto_bytes(struct cursor *message, const struct proto_field *field);
uint64_t proto_number(struct cursor *message, const struct proto_field *field);
/* Moves on to the next field of that number. */
bool proto_find(struct cursor *message, uint64_t number, struct slice *bytes);

static inline uint8_t proto_tag(unsigned number, enum proto_type type)
{
    return (uint8_t)(number << 3 | type);
}

/* The size of a sized field that holds `size` bytes: its tag, its length and those bytes. */
static inline size_t proto_field_size(size_t size)
{
    return 1 + varint_size(size) + size;
}

/* The tag and length of a sized field. Its `size` bytes must follow. */
static inline uint8_t *proto_put_header(uint8_t *to, unsigned number, size_t size)
{
    *to = proto_tag(number, PROTO_SIZED);
    return varint_put(to + 1, size);
}

static inline void proto_add_header(struct buffer *to, unsigned number, size_t size)
{
    buffer_commit(to, proto_put_header(buffer_reserve(to, 1 + VARINT_MAX), number, size));
}

static inline void proto_add_bytes(struct buffer *to, unsigned number, struct slice bytes)
{
    uint8_t *start = buffer_reserve(to, 1 + VARINT_MAX + bytes.size);
    buffer_commit(to, slice_put(proto_put_header(start, number, bytes.size), bytes));
}

/* A zero is left out, as proto3 does. */
void proto_add_number(struct buffer *to, unsigned number, uint64_t value);
/* Makes the text valid UTF-8, without which a client could not parse the message. */
void proto_add_text(struct buffer *to, unsigned number, struct slice text);
