#include "util/slice.h"

#include "support/unit.h"
#include "util/alloc.h"

#define SIZE_LARGEST 80

/* Of just that size, so that ASan sees an access beyond either end. */
static uint8_t *count_up(size_t size)
{
    uint8_t *bytes = alloc_bytes(size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(1 + i);
    return bytes;
}

START_TEST(a_short_copy_is_exact_at_every_size)
{
    for (size_t size = 1; size <= SIZE_LARGEST; size++) {
        uint8_t *from = count_up(size), *to = alloc_zeroed(size, 1);
        ck_assert_ptr_eq(slice_put_short(to, slice_of(from, size)), to + size);
        ck_assert_mem_eq(to, from, size);
        free(from);
        free(to);
    }
    uint8_t untouched = 7;
    ck_assert(slice_put_short(&untouched, slice_of(NULL, 0)) == &untouched && untouched == 7);
}

START_TEST(a_short_comparison_sees_every_byte)
{
    for (size_t size = 1; size <= SIZE_LARGEST; size++) {
        uint8_t *a = count_up(size), *b = count_up(size);
        ck_assert(slice_equal_short(slice_of(a, size), slice_of(b, size)));
        ck_assert(!slice_equal_short(slice_of(a, size), slice_of(b, size - 1)));
        for (size_t i = 0; i < size; i++) {
            b[i] = 0;
            ck_assert(!slice_equal_short(slice_of(a, size), slice_of(b, size)));
            b[i] = a[i];
        }
        free(a);
        free(b);
    }
}

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_short_copy_is_exact_at_every_size);
    tcase_add_test(tests, a_short_comparison_sees_every_byte);
}
