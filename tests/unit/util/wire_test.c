#include "util/wire.h"

#include "support/unit.h"

static void assert_round_trip(uint64_t value)
{
    uint8_t bytes[VARINT_MAX];
    const uint8_t *end = varint_put(bytes, value), *at = bytes;
    ck_assert_uint_eq((size_t)(end - bytes), varint_size(value));
    ck_assert(varint_take(&at) == value && at == end);
    ck_assert(varint_get(slice_between(bytes, end)) == value);
    uint8_t word[VARINT_MAX];
    ck_assert(
        slice_equal(slice_between(word, varint_put_word(word, value)), slice_between(bytes, end)));
    struct cursor whole = cursor_of(slice_between(bytes, end));
    ck_assert(cursor_varint(&whole) == value && !whole.failed && cursor_left(&whole) == 0);
    struct cursor cut = cursor_of(slice_between(bytes, end - 1));
    ck_assert(cursor_varint(&cut) == 0 && cut.failed);
}

START_TEST(varints_round_trip_at_every_width)
{
    uint64_t seed = 1;
    for (unsigned bit = 0; bit < 64; bit++) {
        for (int round = 0; round < 20; round++)
            assert_round_trip(
                (unit_random(&seed, 1ULL << 32) << 32 | unit_random(&seed, 1ULL << 32)) >> bit);
        assert_round_trip((uint64_t)1 << bit);
        assert_round_trip(((uint64_t)1 << bit) - 1);
    }
    assert_round_trip(UINT64_MAX);
    uint8_t bytes[VARINT_MAX];
    varint_put(bytes, 300);
    ck_assert_mem_eq(bytes, "\xac\x02", 2);
}
END_TEST

START_TEST(a_cursor_fails_for_good_at_a_size_beyond_the_end)
{
    struct buffer bytes = {0};
    buffer_add_sized(&bytes, slice_of_text("abc"));
    buffer_add_varint(&bytes, UINT64_MAX);
    buffer_add_varint(&bytes, 5);
    struct cursor cursor = cursor_of(buffer_slice(&bytes));
    ck_assert(slice_is(cursor_sized(&cursor), "abc") && !cursor.failed);
    ck_assert(cursor_sized(&cursor).size == 0 && cursor.failed);
    ck_assert(cursor_varint(&cursor) == 0 && cursor.failed);
    buffer_free(&bytes);
}
END_TEST

START_TEST(an_endless_varint_fails)
{
    uint8_t bytes[VARINT_MAX + 1] = {0};
    memset(bytes, 0x80, VARINT_MAX);
    struct cursor cursor = cursor_of(slice_of(bytes, sizeof bytes));
    ck_assert(cursor_varint(&cursor) == 0 && cursor.failed);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, varints_round_trip_at_every_width);
    tcase_add_test(tests, a_cursor_fails_for_good_at_a_size_beyond_the_end);
    tcase_add_test(tests, an_endless_varint_fails);
}
