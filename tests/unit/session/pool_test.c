#include <string.h>

#include "session/pool.h"
#include "support/unit.h"

START_TEST(blocks_never_overlap_and_malloc_takes_over_when_the_region_is_full)
{
    struct pool pool = {0};
    pool_prepare(&pool, GIB);
    pool.end = pool.start + 64 * KIB;
    struct {
        uint8_t *bytes;
        size_t size;
    } held[100] = {0};
    uint64_t seed = 13;
    for (int round = 0; round < 5000; round++) {
        size_t i = unit_random(&seed, COUNT_OF(held));
        for (size_t at = 0; at < held[i].size; at++)
            if (held[i].bytes[at] != i)
                ck_abort_msg("block %zu was written over", i);
        pool_free(&pool, held[i].bytes, held[i].size);
        held[i].size = 8 + unit_random(&seed, POOL_BLOCK_MAX + 100);
        held[i].bytes = memset(pool_alloc(&pool, held[i].size), (int)i, held[i].size);
    }
    ck_assert(pool.block_count > 0 && pool.block_count < COUNT_OF(held));
    for (size_t i = 0; i < COUNT_OF(held); i++)
        pool_free(&pool, held[i].bytes, held[i].size);
    ck_assert_ptr_eq(pool.unused, pool.start);
    pool_release(&pool);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, blocks_never_overlap_and_malloc_takes_over_when_the_region_is_full);
}
