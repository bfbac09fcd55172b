#include "util/budget_arena.h"

#include "util/alloc.h"
#include "util/buffer.h"

#define BLOCK_MIN_BYTES 512

struct arena_block {
    struct arena_block *older;
    size_t used, capacity;
    uint8_t bytes[];
};

static size_t block_bytes(size_t capacity)
{
    return sizeof(struct arena_block) + capacity + BUFFER_PADDING;
}

uint8_t *budget_arena_take(struct budget_arena *arena, size_t size)
{
    struct arena_block *block = arena->newest;
    if (!block || size > block->capacity - block->used) {
        size_t capacity = MAX(size, BLOCK_MIN_BYTES);
        if (!reservation_take(arena->reservation, block_bytes(capacity)))
            return NULL;
        block = alloc_zeroed(1, block_bytes(capacity));
        block->older = arena->newest;
        block->capacity = capacity;
        arena->newest = block;
    }
    block->used += size;
    return block->bytes + block->used - size;
}

void budget_arena_clear(struct budget_arena *arena)
{
    while (arena->newest) {
        struct arena_block *block = arena->newest;
        arena->newest = block->older;
        reservation_give(arena->reservation, block_bytes(block->capacity));
        free(block);
    }
}
