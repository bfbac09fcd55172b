/* The items of a snapshot: their types, and how one begins. */
#pragma once

#include "util/wire.h"

/* Ends the item before, and returns the buffer to which the next is added. */
typedef struct buffer *next_item(void *context);

/* The numbers are stored. */
enum snapshot_item {
    SNAPSHOT_SESSION = 1,
    SNAPSHOT_IDS = 2,
    SNAPSHOT_PRODUCER = 3,
    SNAPSHOT_SPANS = 4,
    SNAPSHOT_RUN = 5,
    SNAPSHOT_HISTORY = 6,
    SNAPSHOT_OFFSETS = 7, /* it names its stream, and so has no index */
    SNAPSHOT_PAST = 8,
};

/* For the items of one stream. */
struct snapshot_writer {
    next_item *next;
    void *context;
    size_t stream_index;
};

static inline struct buffer *snapshot_begin_item(const struct snapshot_writer *writer,
                                                 enum snapshot_item type)
{
    struct buffer *to = writer->next(writer->context);
    buffer_add_byte(to, type);
    buffer_add_varint(to, writer->stream_index);
    return to;
}
