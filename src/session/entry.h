/* Entries: what the log holds, and all that the sessions ever learn. docs/storage.md has the
 * layout. An entry is its type, as one byte, and then its fields. */
#pragma once

#include "schema/stream.h"
#include "util/wire.h"

enum entry_type {
    ENTRY_TICK = 1,
    ENTRY_SETTINGS = 2,
    ENTRY_BATCH = 3,
    ENTRY_FLUSH = 4,
};

/* Time passes: `elapsed_ms` of serving since the last tick. */
void entry_add_tick(struct buffer *entry, uint64_t elapsed_ms, int64_t wall_ms);
/* From here on these streams exist. New sessions are numbered from `first_session`. */
void entry_add_settings(struct buffer *entry, struct stream *const *streams, size_t count,
                        uint64_t memory_bytes, uint64_t first_session);
/* Asks for every closed sequence to be published, after ending all sessions if `close_all`. */
void entry_add_flush(struct buffer *entry, bool close_all);
/* Starts the entry of one request. Its events follow, up to the end of the entry. */
void entry_begin_batch(struct buffer *entry, const struct stream *stream);

enum event_flag {
    EVENT_END = 1,
    EVENT_CONTEXT = 2,
    EVENT_ONE_STEP = 4,
    EVENT_STEPS = 8,
};

/* A checked event. Context and steps are rows (schema/row.h); either may be empty. */
struct event {
    struct slice key;
    struct slice context;
    struct slice steps;
    size_t step_count;
    bool ends;
};

/* No less than entry_add_event() adds. */
static inline size_t event_size_bound(const struct event *event)
{
    return 1 + 4 * VARINT_MAX + event->key.size + event->context.size + event->steps.size;
}

static inline void entry_add_event(struct buffer *entry, const struct event *event)
{
    uint8_t *to = buffer_reserve(entry, event_size_bound(event));
    *to++ = (uint8_t)((event->ends ? EVENT_END : 0) | (event->context.size ? EVENT_CONTEXT : 0) |
                      (event->step_count == 1 ? EVENT_ONE_STEP : 0) |
                      (event->step_count > 1 ? EVENT_STEPS : 0));
    to = slice_put(varint_put(to, event->key.size), event->key);
    if (event->context.size > 0)
        to = slice_put(varint_put(to, event->context.size), event->context);
    if (event->step_count > 1)
        to = varint_put(to, event->step_count);
    if (event->step_count > 0)
        to = slice_put(varint_put(to, event->steps.size), event->steps);
    buffer_commit(entry, to);
}

/* Reads the next event of a batch. The caller checks `from->failed`. */
static inline void entry_take_event(struct cursor *from, struct event *event)
{
    uint64_t flags = cursor_varint(from);
    struct slice none = slice_of(from->at, 0);
    event->ends = flags & EVENT_END;
    event->key = cursor_sized(from);
    event->context = flags & EVENT_CONTEXT ? cursor_sized(from) : none;
    event->step_count = flags & EVENT_STEPS ? cursor_varint(from) : (flags & EVENT_ONE_STEP) != 0;
    event->steps = event->step_count > 0 ? cursor_sized(from) : none;
}
