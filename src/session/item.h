/* An item: bytes at a place in a session's order. It is a step that waits for its window, or a
 * value of a held feature. Its place is the key of its node: see order_key_of_step(). */
#pragma once

#include "session/pool.h"
#include "util/slice.h"
#include "util/tree.h"

struct item {
    struct tree_node node;
    uint64_t arrived_ms;
    uint32_t size;
    uint32_t record_bytes; /* what a step takes in a record */
    uint8_t bytes[];
};

static inline struct item *item_new(struct pool *pool, struct slice bytes, uint64_t arrived_ms)
{
    struct item *item = pool_alloc(pool, sizeof *item + bytes.size);
    item->arrived_ms = arrived_ms;
    item->size = (uint32_t)bytes.size;
    slice_put(item->bytes, bytes);
    return item;
}

static inline void item_free(struct pool *pool, struct item *item)
{
    pool_free(pool, item, sizeof *item + item->size);
}

static inline struct item *item_of(struct tree_node *node)
{
    return CONTAINER_OF(node, struct item, node);
}

static inline struct slice item_bytes(const struct item *item)
{
    return slice_of(item->bytes, item->size);
}

/* Starts fetching its bytes. Beyond the first few lines the processor does that by itself. */
static inline void item_prefetch(const struct item *item)
{
    for (size_t at = 0; at < MIN(item->size, KIB); at += CACHE_LINE)
        __builtin_prefetch(item->bytes + at);
}
