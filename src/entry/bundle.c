#include "entry/bundle.h"

static void add_size(struct buffer *entry)
{
    if (entry->size == 0)
        buffer_add_byte(entry, ENTRY_BUNDLE);
    buffer_add(entry, &(uint32_t){0}, sizeof(uint32_t));
}

void bundle_add_batch(struct bundle_writer *writer, struct buffer *entry, struct slice batch,
                      uint64_t first_index)
{
    struct batch_head head;
    struct cursor events = entry_open_batch(batch, &head);
    assert(!head.origin.id);
    if (head.is_archived || writer->batch_at == 0) {
        add_size(entry);
        writer->batch_at = entry->size;
        buffer_add_slice(entry, slice_between(batch.data, events.at));
    }
    if (head.is_archived && first_index > 0)
        entry_add_event(entry, &(struct event){.elsewhere_count = first_index});
    buffer_add_slice(entry, slice_between(events.at, events.end));
    u32_put(entry->data + writer->batch_at - sizeof(uint32_t),
            (uint32_t)(entry->size - writer->batch_at));
}

void bundle_end_batches(struct buffer *entry)
{
    add_size(entry);
}

struct slice bundle_take_batch(struct cursor *from)
{
    struct slice size = cursor_bytes(from, sizeof(uint32_t));
    return cursor_bytes(from, from->failed ? 0 : u32_get(size.data));
}

bool entry_next_batch(struct slice entry, struct slice *batch)
{
    if (entry.size > 0 && entry.data[0] == ENTRY_BUNDLE) {
        const uint8_t *at = batch->data ? batch->data + batch->size : entry.data + 1;
        *batch = bundle_take_batch(&(struct cursor){at, entry.data + entry.size, false});
        return batch->size > 0;
    }
    bool is_first = !batch->data;
    *batch = entry;
    return is_first && entry.size > 0 && entry.data[0] == ENTRY_BATCH;
}

void entry_order_batches(struct buffer *entry, int64_t order)
{
    for (struct slice batch = {0}; entry_next_batch(buffer_slice(entry), &batch);)
        if (entry_is_archived(batch))
            entry_set_order(&(struct buffer){.data = (uint8_t *)batch.data, .size = batch.size},
                            order);
}
