/* Handles: what the sorter moves in place of its items, and how it puts them in order.
 *
 * Comparing two items means two cache misses, and keys often share a long prefix. So handles are
 * sorted by radix, seven bytes of key at a time, which reads each item once for each seven. The
 * sort is stable, so the items of one key mostly come out in the order of their ranks by
 * themselves. */
#pragma once

#include "tools/import/sort_item.h"

struct sort_handle {
    uint64_t key_word; /* the sort's own */
    int64_t rank;
    size_t offset; /* of the item */
};

/* Sorting allocates as many handles again. */
#define SORT_HANDLE_COST_BYTES (2 * sizeof(struct sort_handle))

static inline struct sort_item sort_handle_item(struct slice items,
                                                const struct sort_handle *handle)
{
    struct sort_item item;
    struct cursor from =
        cursor_of(slice_between(items.data + handle->offset, items.data + items.size));
    sort_item_take(&from, &item);
    return item;
}

/* For a walk over the handles: starts fetching the item of a later one. */
static inline void sort_handle_prefetch(struct slice items, const struct sort_handle *handles,
                                        size_t at, size_t count)
{
    const size_t ahead = 16;
    if (at + ahead >= count)
        return;
    __builtin_prefetch(items.data + handles[at + ahead].offset);
    __builtin_prefetch(items.data + handles[at + ahead].offset + CACHE_LINE - 1);
}

void sort_handles(struct sort_handle *handles, size_t count, struct slice items);
