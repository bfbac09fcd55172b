/* An example: any writer's tf.train.Example or SequenceExample, parsed by protobuf-c.
 *
 * A record does not say which message it holds. One with feature lists is a SequenceExample. One
 * without is taken for an Example, whose bytes would be the same. A message with a field that
 * neither type has is refused, because protobuf would parse many other messages into nonsense. */
#pragma once

#include "proto/example.pb-c.h"
#include "util/error.h"
#include "util/slice.h"

/* A named feature: one Feature in the context, or one for each step in a feature list. */
struct column {
    struct slice name; /* valid UTF-8 */
    Tf__Feature *const *features;
    size_t count;
    size_t position; /* among the entries, as they were written */
};

/* Sorted bytewise by name. Of entries that share a name the last one counts, as in protobuf. */
struct columns {
    struct column *items;
    size_t count;
};

struct example {
    bool is_sequence;
    struct columns context; /* an Example's `features` */
    struct columns lists;
    Tf__SequenceExample *message; /* owns what the columns point to */
};

/* The example keeps nothing of `bytes`. Release it after a success. A failure or a release leaves
 * it zeroed, and to release that is harmless. */
bool example_parse(struct example *example, struct slice bytes, struct error *error);
void example_release(struct example *example);

/* NULL if there is no such feature. */
const struct column *columns_find(const struct columns *columns, struct slice name);

/* Reads a feature of the context. Returns false unless it holds exactly one int64. */
bool example_find_int64(const struct example *example, const char *name, int64_t *value);

/* Finds the number of steps: the length of the longest feature list or, in a flat record, the
 * value of seqd_length. Returns false for a flat record without it. */
bool example_length(const struct example *example, uint64_t *length);

/* 0 also for a Feature that has no kind. */
size_t example_value_count(const Tf__Feature *feature);

static inline struct slice example_slice(ProtobufCBinaryData bytes)
{
    return bytes.len > 0 ? slice_of(bytes.data, bytes.len) : slice_of_text("");
}
