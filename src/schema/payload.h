/* A payload: the values of one feature, as the bytes that its list will hold in the record.
 *
 * Values keep this form from decoding to the record, so the encoder only copies them. An int64 or a
 * timestamp is a varint, a float is a little-endian float32, and a string or bytes value is a
 * protobuf field, `0a <size> <bytes>`. Payloads join by concatenation.
 *
 * These functions trust their input: seqd made it, and a checksum has guarded it since. */
#pragma once

#include "schema/feature.h"
#include "util/proto.h"

/* The lists of tf.train.Feature, by their field numbers. Only other writers leave the list out. */
enum list_kind {
    LIST_NONE,
    LIST_OF_BYTES,
    LIST_OF_FLOAT,
    LIST_OF_INT64,
};

/* The field of each list that holds its values. */
#define LIST_VALUE_FIELD 1

static inline enum list_kind payload_list_kind(const struct feature *feature)
{
    static const enum list_kind kinds[] = {
        [FEATURE_INT64] = LIST_OF_INT64,     [FEATURE_FLOAT] = LIST_OF_FLOAT,
        [FEATURE_STRING] = LIST_OF_BYTES,    [FEATURE_BYTES] = LIST_OF_BYTES,
        [FEATURE_TIMESTAMP] = LIST_OF_INT64,
    };
    return kinds[feature->type];
}

/* Returns the text or bytes of the value that starts at `at`, without its tag and size. */
static inline struct slice payload_bytes_at(const uint8_t *at)
{
    at++;
    size_t size = varint_take(&at);
    return slice_of(at, size);
}

/* Returns the value that starts at `*at`, itself a payload, and moves `*at` past it. */
static inline struct slice payload_take_value(enum list_kind kind, const uint8_t **at)
{
    const uint8_t *start = *at;
    if (kind == LIST_OF_FLOAT) {
        *at += sizeof(float);
    } else if (kind == LIST_OF_BYTES) {
        struct slice bytes = payload_bytes_at(start);
        *at = bytes.data + bytes.size;
    } else {
        varint_take(at);
    }
    return slice_between(start, *at);
}

static inline size_t payload_count(enum list_kind kind, struct slice payload)
{
    if (kind == LIST_OF_FLOAT)
        return payload.size / sizeof(float);
    size_t count = 0;
    for (const uint8_t *at = payload.data; at < payload.data + payload.size; count++)
        payload_take_value(kind, &at);
    return count;
}
