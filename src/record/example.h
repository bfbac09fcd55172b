/* An example: any writer's tf.train.Example or SequenceExample, read from the wire in one pass.
 *
 * A record does not say which message it holds. One with feature lists is a SequenceExample. One
 * without is taken for an Example, whose bytes would be the same. A message with a field that
 * neither type has is refused, because protobuf would parse many other messages into nonsense.
 *
 * One struct is reused for many records, so parsing allocates only when a record is larger than any
 * before it. Memory is in proportion to that record's size. */
#pragma once

#include "schema/payload.h"
#include "util/error.h"

/* A tf.train.Feature. One of no kind has no values. */
struct values {
    enum list_kind kind;
    uint32_t count;
    union {
        const int64_t *integers;
        const float *reals;
        const struct slice *strings;
        const uint8_t *start; /* of whichever it is */
        size_t offset;        /* the parser's own, while `start` may still move */
    };
};

/* A named feature: one Feature in the context, or one for each step in a feature list. */
struct column {
    struct slice name; /* valid UTF-8 */
    const struct values *features;
    size_t count;
    size_t first; /* the index of its first Feature among all of the record's */
};

/* Sorted bytewise by name. Of entries that share a name the last one counts, as in protobuf. */
struct columns {
    struct column *items;
    size_t count;
    size_t capacity;
};

/* Zero it before the first parse. */
struct example {
    bool is_sequence;
    struct columns context; /* an Example's `features` */
    struct columns lists;
    size_t size; /* of the message */

    struct buffer features;                 /* of struct values */
    struct buffer pools[LIST_OF_INT64 + 1]; /* the values of each kind */
};

/* Names and strings point into `message`, which is under 2 GiB and is followed by BUFFER_PADDING
 * readable bytes. The rest lasts until the next parse. */
bool example_parse(struct example *example, struct slice message, struct error *error);
/* Leaves it zeroed. */
void example_release(struct example *example);

/* NULL if there is no such feature. */
const struct column *columns_find(const struct columns *columns, struct slice name);

/* Reads a feature of the context. Returns false unless it holds exactly one int64. */
bool example_find_int64(const struct example *example, const char *name, int64_t *value);

/* Finds the number of steps: the length of the longest feature list or, in a flat record, the
 * value of seqd_length. Returns false for a flat record without it. */
bool example_length(const struct example *example, uint64_t *length);
/* Whether it was kept as it was served from a live session. */
bool example_is_snapshot(const struct example *example);

/* The size in memory of one value. */
static inline size_t values_item_size(enum list_kind kind)
{
    if (kind == LIST_OF_BYTES)
        return sizeof(struct slice);
    return kind == LIST_OF_FLOAT ? sizeof(float) : sizeof(int64_t);
}

/* As in "int64_list". */
const char *values_kind_name(enum list_kind kind);
