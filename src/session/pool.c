#include "session/pool.h"

#include <string.h>
#include <sys/mman.h>

#include "util/alloc.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#endif

#define LIMIT_BYTES_MIN (512 * MIB)
#define REGION_BYTES_MAX (4 * GIB)

static size_t region_bytes(uint64_t memory_limit_bytes)
{
    if (memory_limit_bytes < LIMIT_BYTES_MIN)
        return 0;
    return MIN(memory_limit_bytes / 4, REGION_BYTES_MAX) / HUGE_PAGE * HUGE_PAGE;
}

bool pool_is_oversized(const struct pool *pool, uint64_t memory_limit_bytes)
{
    return pool->start && (size_t)(pool->end - pool->start) > region_bytes(memory_limit_bytes);
}

void pool_prepare(struct pool *pool, uint64_t memory_limit_bytes)
{
    size_t size = region_bytes(memory_limit_bytes);
    if (pool->start || size == 0)
        return;
    /* This reserves addresses. A page takes memory only once it is used. */
    void *region = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (region == MAP_FAILED)
        return;
    pool->start = pool->unused = region;
    pool->end = pool->start + size;
    madvise(pool->start, size, MADV_HUGEPAGE);
}

void pool_release(struct pool *pool)
{
    if (!pool->start)
        return;
    ASAN_UNPOISON_MEMORY_REGION(pool->start, (size_t)(pool->end - pool->start));
    munmap(pool->start, (size_t)(pool->end - pool->start));
}

static size_t lines_of(size_t size)
{
    return (size + CACHE_LINE - 1) / CACHE_LINE;
}

void *pool_alloc(struct pool *pool, size_t size)
{
    if (size > POOL_BLOCK_MAX || !pool->start)
        return alloc_bytes(size);
    size_t lines = lines_of(size);
    void *block = pool->free_blocks[lines];
    if (block) {
        ASAN_UNPOISON_MEMORY_REGION(block, size);
        pool->free_blocks[lines] = *(void **)block;
        __builtin_prefetch(pool->free_blocks[lines], 1);
    } else if ((size_t)(pool->end - pool->unused) >= lines * CACHE_LINE) {
        block = pool->unused;
        pool->unused += lines * CACHE_LINE;
        ASAN_POISON_MEMORY_REGION(block, lines * CACHE_LINE);
        ASAN_UNPOISON_MEMORY_REGION(block, size);
    } else {
        return alloc_bytes(size);
    }
    pool->block_count++;
    return block;
}

void pool_free(struct pool *pool, void *block, size_t size)
{
    if ((uintptr_t)block < (uintptr_t)pool->start || (uintptr_t)block >= (uintptr_t)pool->end) {
        free(block);
        return;
    }
    size_t lines = lines_of(size);
    *(void **)block = pool->free_blocks[lines];
    pool->free_blocks[lines] = block;
    ASAN_POISON_MEMORY_REGION(block, lines * CACHE_LINE);
    if (--pool->block_count > 0)
        return;
    /* With every block back, the region is whole again for any size. */
    memset(pool->free_blocks, 0, sizeof pool->free_blocks);
    pool->unused = pool->start;
}
