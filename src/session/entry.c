#include "session/entry.h"

void entry_add_tick(struct buffer *entry, uint64_t elapsed_ms, int64_t wall_ms)
{
    buffer_add_byte(entry, ENTRY_TICK);
    buffer_add_varint(entry, elapsed_ms);
    buffer_add_varint(entry, (uint64_t)wall_ms);
}

void entry_add_settings(struct buffer *entry, struct stream *const *streams, size_t count,
                        uint64_t memory_bytes, uint64_t first_session)
{
    buffer_add_byte(entry, ENTRY_SETTINGS);
    buffer_add_varint(entry, memory_bytes);
    buffer_add_varint(entry, first_session);
    for (size_t i = 0; i < count; i++) {
        buffer_add_sized(entry, slice_of_text(streams[i]->name));
        buffer_add_sized(entry, slice_of_text(streams[i]->source));
    }
}

void entry_add_flush(struct buffer *entry, bool close_all)
{
    buffer_add_byte(entry, ENTRY_FLUSH);
    buffer_add_byte(entry, close_all);
}

void entry_begin_batch(struct buffer *entry, const struct stream *stream)
{
    buffer_add_byte(entry, ENTRY_BATCH);
    buffer_add_sized(entry, slice_of_text(stream->name));
    buffer_add_varint(entry, stream->version);
}
