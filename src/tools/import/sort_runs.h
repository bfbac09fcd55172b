/* Runs: the sorter's disk side. Sorted stretches of items in one scratch file, and their merge. */
#pragma once

#include "tools/import/sorter.h"
#include "util/wire.h"

/* A zeroed struct with a `place` has no runs. */
struct runs {
    const struct sort_place *place;
    struct file file;
    uint64_t written_bytes;
    struct buffer unwritten;
    uint64_t *ends;
    size_t count;
    size_t largest_item_bytes;
};

/* Leaves it with no runs. */
void runs_release(struct runs *runs);

/* A sort_visitor: adds an item to the open run of `runs`. */
bool runs_add(void *runs, const struct sort_item *item, struct error *error);
bool runs_end_run(struct runs *runs, struct error *error);
bool runs_merge(struct runs *runs, sort_visitor *visit, void *context, struct error *error);

/* Items have one layout, in memory and on disk. */

static inline size_t sort_item_size_bound(const struct sort_item *item)
{
    return 4 * VARINT_MAX + item->key.size + item->payload.size;
}

static inline void sort_item_add(struct buffer *buffer, const struct sort_item *item)
{
    uint8_t *to = buffer_reserve(buffer, sort_item_size_bound(item));
    to = slice_put(varint_put(to, item->key.size), item->key);
    to = varint_put(varint_put(to, (uint64_t)item->rank), item->serial);
    buffer_commit(buffer, slice_put(varint_put(to, item->payload.size), item->payload));
}

static inline void sort_item_take(struct cursor *from, struct sort_item *item)
{
    item->key = cursor_sized(from);
    item->rank = (int64_t)cursor_varint(from);
    item->serial = cursor_varint(from);
    item->payload = cursor_sized(from);
}

static inline int sort_item_compare(const struct sort_item *a, const struct sort_item *b)
{
    size_t shared = MIN(a->key.size, b->key.size);
    int order = shared > 0 ? memcmp(a->key.data, b->key.data, shared) : 0;
    if (order != 0)
        return order;
    if (a->key.size != b->key.size)
        return a->key.size < b->key.size ? -1 : 1;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->serial > b->serial) - (a->serial < b->serial);
}
