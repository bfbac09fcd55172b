#include <math.h>

#include "session/order.h"
#include "support/unit.h"
#include "util/wire.h"

START_TEST(sorting_is_stable_for_any_length)
{
    struct feature feature = {.type = FEATURE_INT64};
    struct stream stream = {.steps = &feature, .step_count = 1, .order_by = &feature};
    struct order order = {0};
    uint64_t seed = 3;
    for (size_t count = 0; count < 300; count++) {
        struct buffer rows = {0};
        for (size_t i = 0; i < count; i++) {
            uint8_t value[VARINT_MAX];
            buffer_add_sized(&rows,
                             slice_between(value, varint_put(value, unit_random(&seed, 20) - 10)));
        }
        order_sort(&order, &stream, rows.data, count);
        bool is_ordered = true;
        for (size_t i = 1; i < count; i++) {
            const uint8_t *value = order.steps[i] + 1;
            is_ordered &= (int64_t)varint_take(&value) == order.keys[i];
            is_ordered &= order.keys[i - 1] == order.keys[i] ? order.steps[i - 1] < order.steps[i]
                                                             : order.keys[i - 1] < order.keys[i];
        }
        ck_assert(is_ordered);
        buffer_free(&rows);
    }
    order_release(&order);
}
END_TEST

START_TEST(floats_sort_by_value_with_nan_last)
{
    struct feature feature = {.type = FEATURE_FLOAT};
    struct stream stream = {.steps = &feature, .step_count = 1, .order_by = &feature};
    stream.close.gap = (struct bound){.is_set = true, .real = 1.5};
    const float values[] = {-NAN, 0.0F, 2.0F, -0.0F, -1.5F, -2.0F};
    const size_t sorted[] = {5, 4, 1, 3, 2, 0};
    struct buffer rows = {0};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        buffer_add_sized(&rows, slice_of(&values[i], sizeof values[i]));
    struct order order = {0};
    order_sort(&order, &stream, rows.data, COUNT_OF(values));
    for (size_t i = 0; i < COUNT_OF(values); i++)
        ck_assert_ptr_eq(order.steps[i], rows.data + 5 * sorted[i]);
    ck_assert_uint_eq(order_find_gap(&order, &stream, 0, COUNT_OF(values)), 4);
    order_release(&order);
    buffer_free(&rows);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, sorting_is_stable_for_any_length);
    tcase_add_test(tests, floats_sort_by_value_with_nan_last);
}
