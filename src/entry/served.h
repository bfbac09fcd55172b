/* The entry of a snapshot: a live session's record, as it was served.
 *
 *   type, stream*, key*, step count, record
 *
 * It holds the record itself, and not the request for one. So the bytes that are published are
 * those of the reply even if another release replays the log, and the disk that they need is known
 * before the entry is accepted. */
#pragma once

#include "entry/type.h"
#include "schema/live.h"

static inline size_t entry_served_size_bound(const struct served_record *record)
{
    return 1 + 3 * VARINT_MAX + record->stream.size + record->key.size + record->bytes.size;
}

static inline void entry_add_served(struct buffer *entry, const struct served_record *record)
{
    buffer_add_byte(entry, ENTRY_SERVED);
    buffer_add_sized(entry, record->stream);
    buffer_add_sized(entry, record->key);
    buffer_add_varint(entry, record->step_count);
    buffer_add_slice(entry, record->bytes);
}

/* Reads it from after the type. The caller checks `from->failed`. */
static inline struct served_record entry_take_served(struct cursor *from)
{
    struct served_record record = {.stream = cursor_sized(from)};
    record.key = cursor_sized(from);
    record.step_count = cursor_varint(from);
    record.bytes = cursor_bytes(from, cursor_left(from));
    return record;
}
