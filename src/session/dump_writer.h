/* The items of a dump: their types, and how one begins. */
#pragma once

#include "util/wire.h"

/* Ends the item before, and returns the buffer to which the next is added. */
typedef struct buffer *next_item(void *context);

/* The numbers are stored. */
enum dump_item {
    DUMP_SESSION = 1,
    DUMP_IDS = 2,
    DUMP_PRODUCER = 3,
    DUMP_SPANS = 4,
    DUMP_RUN = 5,
    DUMP_HISTORY = 6,
    DUMP_OFFSETS = 7, /* it names its stream, and so has no index */
    DUMP_PAST = 8,
};

/* For the items of one stream. */
struct dump_writer {
    next_item *next;
    void *context;
    size_t stream_index;
};

static inline struct buffer *dump_begin_item(const struct dump_writer *writer, enum dump_item type)
{
    struct buffer *to = writer->next(writer->context);
    buffer_add_byte(to, type);
    buffer_add_varint(to, writer->stream_index);
    return to;
}
