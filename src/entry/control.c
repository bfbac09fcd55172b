#include "entry/control.h"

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
    for (size_t i = 0; i < count; i++)
        entry_add_stream(entry, streams[i]);
}

void entry_begin_node_settings(struct buffer *entry, uint64_t memory_bytes, uint64_t first_session)
{
    buffer_add_byte(entry, ENTRY_NODE_SETTINGS);
    buffer_add_varint(entry, memory_bytes);
    buffer_add_varint(entry, first_session);
}

void entry_add_stream(struct buffer *to, const struct stream *stream)
{
    buffer_add_sized(to, slice_of_text(stream->name));
    buffer_add_sized(to, slice_of_text(stream->source));
}

void entry_add_flush(struct buffer *entry, bool close_all)
{
    buffer_add_byte(entry, ENTRY_FLUSH);
    buffer_add_byte(entry, close_all);
}

void entry_add_stream_flush(struct buffer *entry, const char *stream, bool close_all)
{
    buffer_add_byte(entry, ENTRY_STREAM_FLUSH);
    buffer_add_byte(entry, close_all);
    buffer_add_sized(entry, slice_of_text(stream));
}

struct flush_entry entry_take_flush(struct cursor *from)
{
    bool has_stream = cursor_varint(from) == ENTRY_STREAM_FLUSH;
    struct flush_entry flush = {.closes_all = cursor_varint(from)};
    if (has_stream)
        flush.stream = cursor_sized(from);
    if (has_stream && flush.stream.size == 0)
        cursor_fail(from);
    return flush;
}

void entry_add_eof(struct buffer *entry)
{
    buffer_add_byte(entry, ENTRY_EOF);
}

void entry_add_rules(struct buffer *entry, uint8_t version)
{
    buffer_add_byte(entry, ENTRY_RULES);
    buffer_add_byte(entry, version);
}

void entry_begin_erase(struct buffer *entry, const char *stream)
{
    buffer_add_byte(entry, ENTRY_ERASE);
    buffer_add_sized(entry, slice_of_text(stream));
}

void entry_add_erased_key(struct buffer *entry, struct id hash)
{
    buffer_add(entry, hash.bytes, sizeof hash.bytes);
}

struct id erased_key_hash(struct slice stream, struct slice key)
{
    return id_of(stream, key);
}

struct erase_entry entry_take_erase(struct cursor *from)
{
    cursor_varint(from);
    struct erase_entry erase = {.stream = cursor_sized(from)};
    if (erase.stream.size == 0 || cursor_left(from) % sizeof(struct id) != 0)
        cursor_fail(from);
    erase.count = cursor_left(from) / sizeof(struct id);
    erase.hashes = (const struct id *)cursor_bytes(from, cursor_left(from)).data;
    return erase;
}
