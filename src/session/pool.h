/* The pool: an allocator of small blocks for sessions, from one region of huge pages.
 *
 * With a million sessions, cache misses in malloc's bookkeeping and misses in the TLB cost more
 * than the events themselves. Here a block is a whole number of cache lines, and each size has a
 * free list. A freed block is of no use to another size, so the region covers only part of
 * limits.memory, and malloc serves the rest. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/macros.h"

#define POOL_BLOCK_MAX (4 * KIB)

/* A zeroed struct is a pool with no region. */
struct pool {
    uint8_t *start;
    uint8_t *unused;
    uint8_t *end;
    size_t block_count;
    void *free_blocks[POOL_BLOCK_MAX / CACHE_LINE + 1];
};

/* Gives it a region, unless it has one or the limit is too small to spare one. */
void pool_prepare(struct pool *pool, uint64_t memory_limit_bytes);
void pool_release(struct pool *pool);
/* Whether its region was sized for a higher limit than this. */
bool pool_is_oversized(const struct pool *pool, uint64_t memory_limit_bytes);

void *pool_alloc(struct pool *pool, size_t size) __attribute__((returns_nonnull));
/* `size` is what was asked for. Harmless for NULL. */
void pool_free(struct pool *pool, void *block, size_t size);
