/* What the two halves of the external sort share: the items, their order and encoding, and the
 * settings. sorter.h is the half in memory, and sort_runs.h the half on disk. */
#pragma once

#include "tools/input/progress_meter.h"
#include "util/wire.h"

/* Items sort bytewise by key, then by rank, then by serial. No two may be equal in all three. */
struct sort_item {
    struct slice key;
    int64_t rank;
    uint64_t serial;
    struct slice payload;
};

/* What sorters are made with. It must outlive them. */
struct sort_settings {
    const char *scratch_folder;
    struct progress_meter *meter;
    size_t memory_bytes; /* for each; a merge holds two items even if they are larger */
};

/* The item is valid during the call. */
typedef bool sort_visitor(void *context, const struct sort_item *item, struct error *error);

/* Items have one layout, in memory and on disk. */

static inline size_t sort_item_size_bound(const struct sort_item *item)
{
    return 4 * VARINT_MAX + item->key.size + item->payload.size;
}

static inline void sort_item_add(struct buffer *buffer, const struct sort_item *item)
{
    uint8_t *to = buffer_reserve(buffer, sort_item_size_bound(item));
    to = slice_put_short(varint_put(to, item->key.size), item->key);
    to = varint_put(varint_put(to, (uint64_t)item->rank), item->serial);
    buffer_commit(buffer, slice_put_short(varint_put(to, item->payload.size), item->payload));
}

static inline void sort_item_take(struct cursor *from, struct sort_item *item)
{
    item->key = cursor_sized(from);
    item->rank = (int64_t)cursor_varint(from);
    item->serial = cursor_varint(from);
    item->payload = cursor_sized(from);
}

/* For items of one key. */
static inline int sort_item_compare_ranks(const struct sort_item *a, const struct sort_item *b)
{
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->serial > b->serial) - (a->serial < b->serial);
}

static inline int sort_item_compare(const struct sort_item *a, const struct sort_item *b)
{
    int order = slice_compare(a->key, b->key);
    return order != 0 ? order : sort_item_compare_ranks(a, b);
}
