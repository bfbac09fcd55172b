/* An event's arrival, and the form in which an event passes through the sorters. */
#pragma once

#include "entry/batch.h"

struct arrival {
    int64_t number;      /* its place among all events, from 1 */
    int64_t received_us; /* may be 0 in an import that does not archive */
};

/* Encodes an event as a sorter's payload, which lies in `scratch`, and decodes it again. */

static inline struct slice event_pack(struct buffer *scratch, const struct event *event,
                                      int64_t received_us)
{
    scratch->size = 0;
    entry_add_event(scratch, event);
    if (received_us != 0)
        buffer_add_varint(scratch, (uint64_t)received_us);
    return buffer_slice(scratch);
}

static inline struct event event_unpack(struct slice payload, int64_t *received_us)
{
    struct event event;
    struct cursor from = cursor_of(payload);
    entry_take_event(&from, &event);
    *received_us = cursor_left(&from) > 0 ? (int64_t)cursor_varint(&from) : 0;
    return event;
}
