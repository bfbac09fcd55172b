#include "entry/batch.h"

static void add_head(struct buffer *entry, const struct stream *stream, struct origin origin,
                     uint8_t flags)
{
    buffer_add_byte(entry, ENTRY_BATCH);
    buffer_add_sized(entry, slice_of_text(stream->name));
    buffer_add_varint(entry, stream->version);
    buffer_add_byte(entry, flags | (!origin.id      ? 0
                                    : origin.serial ? BATCH_HAS_ID | BATCH_HAS_SERIAL
                                                    : BATCH_HAS_ID));
    if (origin.id)
        buffer_add(entry, origin.id, sizeof *origin.id);
    if (origin.id && origin.serial)
        buffer_add_varint(entry, origin.serial);
}

void entry_begin_batch(struct buffer *entry, const struct stream *stream, struct origin origin)
{
    add_head(entry, stream, origin, 0);
}

void entry_begin_archived_batch(struct buffer *entry, const struct stream *stream,
                                struct origin origin, int64_t received_us, struct slice shared)
{
    add_head(entry, stream, origin, BATCH_IS_ARCHIVED);
    buffer_add_varint(entry, (uint64_t)received_us);
    buffer_add_sized(entry, shared);
    buffer_add(entry, &received_us, sizeof received_us);
}

/* The order is the head's last field. */
void entry_set_order(struct buffer *entry, int64_t order)
{
    struct cursor from = entry_open_batch(buffer_slice(entry), &(struct batch_head){0});
    u64_put(entry->data + (from.at - entry->data) - sizeof order, (uint64_t)order);
}

void entry_take_batch_head(struct cursor *from, struct batch_head *head)
{
    *head = (struct batch_head){.stream = cursor_sized(from)};
    head->version = cursor_varint(from);
    uint64_t flags = cursor_varint(from);
    if (flags & BATCH_HAS_ID)
        head->origin.id = (const struct id *)cursor_bytes(from, sizeof(struct id)).data;
    if (flags & BATCH_HAS_SERIAL)
        head->origin.serial = cursor_varint(from);
    head->is_archived = flags & BATCH_IS_ARCHIVED;
    if (!head->is_archived)
        return;
    head->received_us = (int64_t)cursor_varint(from);
    head->shared = cursor_sized(from);
    struct slice order = cursor_bytes(from, sizeof head->order);
    head->order = from->failed ? 0 : (int64_t)u64_get(order.data);
}

struct cursor entry_open_batch(struct slice entry, struct batch_head *head)
{
    struct cursor from = cursor_of(entry);
    cursor_bytes(&from, 1); /* the type */
    entry_take_batch_head(&from, head);
    return from;
}
