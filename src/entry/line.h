/* A line: one event as it came, in JSON. The archive and the rejected folder both hold these, and
 * `seqd replay` reads them. Every line starts alike:
 *
 *   {"order":1766650000123456,"version":2,"time":"2025-12-25T08:06:40.123Z",
 *    "received_us":1766650000123456,"index":3,"id":"...","key":"s-1", ...}
 *
 * Lines sort by `order` and then by `index`. `id` and `key` are there if the event has them. The
 * other members come from the decoder of the body's format. The rejected lines of 0.1.0 have no
 * `version`, and count as version 1. */
#pragma once

#include "schema/raw_event.h"

#define LINE_VERSION 2
/* More than a line takes beyond its key, of which a byte may become 6, and its other members. */
#define LINE_FRAME_BYTES 256

/* The start of a line, as ingest/decode_line.h reads it. */
struct line_head {
    uint64_t version;
    int64_t received_us;
    int64_t order;
    uint64_t index;
    struct slice id; /* empty if there is none, as is the key */
    struct slice key;
};

/* No id is longer. */
#define LINE_ID_MAX 64

/* Remembers the start of the last line, which the next of its request shares. Zero it first. */
struct line_writer {
    int64_t order;
    int64_t received_us;
    size_t size;
    char start[128];
};

/* The room that a line needs, with the extra that buffer_format() asks for. */
static inline size_t line_size_bound(const struct raw_event *event)
{
    return LINE_FRAME_BYTES + 64 + 6 * (event->key.size + event->id.size) + event->shared.size +
           event->own.size;
}

/* Adds all of a line but its end, so that the caller may add further members. */
void line_begin(struct line_writer *writer, struct buffer *to, const struct raw_event *event);

static inline void line_end(struct buffer *to)
{
    buffer_commit(to, slice_put(buffer_reserve(to, 2), slice_of_text("}\n")));
}

/* Changes `order` in each of these lines, in place. */
void lines_set_order(struct buffer *lines, int64_t order);
