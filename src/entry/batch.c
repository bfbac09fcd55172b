#include "entry/batch.h"

enum batch_flag {
    BATCH_ID = 1,
    BATCH_SERIAL = 2,
};

void entry_begin_batch(struct buffer *entry, const struct stream *stream, struct origin origin)
{
    buffer_add_byte(entry, ENTRY_BATCH);
    buffer_add_sized(entry, slice_of_text(stream->name));
    buffer_add_varint(entry, stream->version);
    buffer_add_byte(entry, !origin.id ? 0 : origin.serial ? BATCH_ID | BATCH_SERIAL : BATCH_ID);
    if (origin.id)
        buffer_add(entry, origin.id, sizeof *origin.id);
    if (origin.id && origin.serial)
        buffer_add_varint(entry, origin.serial);
}

void entry_take_batch_head(struct cursor *from, struct batch_head *head)
{
    *head = (struct batch_head){.stream = cursor_sized(from)};
    head->version = cursor_varint(from);
    uint64_t flags = cursor_varint(from);
    if (flags & BATCH_ID)
        head->origin.id = (const struct id *)cursor_bytes(from, sizeof(struct id)).data;
    if (flags & BATCH_SERIAL)
        head->origin.serial = cursor_varint(from);
}
