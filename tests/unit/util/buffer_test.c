#include "util/buffer.h"

#include "support/unit.h"

START_TEST(formatted_text_of_any_length_follows_the_content)
{
    for (int width = 1; width < 400; width++) {
        struct buffer buffer = {0};
        buffer_add_text(&buffer, "a");
        buffer_format(&buffer, "%*d", width, 7);
        ck_assert_uint_eq(strlen(buffer_text(&buffer)), (size_t)width + 1);
        ck_assert(buffer.data[0] == 'a' && buffer.data[buffer.size - 1] == '7');
        buffer_free(&buffer);
    }
}
END_TEST

START_TEST(a_full_buffer_is_still_text_and_still_padded)
{
    struct buffer buffer = {0};
    buffer_set_capacity(&buffer, 3);
    buffer_add_text(&buffer, "abc");
    memset(buffer.data + buffer.capacity, 'x', BUFFER_PADDING);
    ck_assert_str_eq(buffer_text(&buffer), "abc");
    ck_assert_uint_eq(buffer.capacity, 3);
    buffer_free(&buffer);
}
END_TEST

START_TEST(a_reset_keeps_only_a_small_allocation)
{
    struct buffer buffer = {0};
    buffer_add_text(&buffer, "abc");
    buffer_reset(&buffer, KIB);
    ck_assert(buffer.size == 0 && buffer.capacity > 0);
    buffer_reserve(&buffer, KIB + 1);
    buffer_reset(&buffer, KIB);
    ck_assert(buffer.capacity == 0 && buffer_slice(&buffer).data != NULL);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, formatted_text_of_any_length_follows_the_content);
    tcase_add_test(tests, a_full_buffer_is_still_text_and_still_padded);
    tcase_add_test(tests, a_reset_keeps_only_a_small_allocation);
}
