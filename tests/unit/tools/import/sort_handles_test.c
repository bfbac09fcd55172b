#include "tools/import/sort_handles.h"

#include "support/unit.h"
#include "util/alloc.h"

/* Keys share prefixes of every length, are prefixes of each other, and hold zeros. */
static struct slice make_key(uint8_t *key, size_t shared, size_t longest, uint64_t *seed)
{
    static const uint8_t letters[] = {0, 1, 'a', 0xff};
    size_t size = unit_random(seed, longest + 1);
    for (size_t i = 0; i < size; i++)
        key[i] = i < shared ? 0 : letters[unit_random(seed, COUNT_OF(letters))];
    return slice_of(key, size);
}

START_TEST(items_come_out_in_order_and_each_once)
{
    uint64_t seed = (uint64_t)_i + 1;
    size_t count = unit_random(&seed, _i % 2 ? 5000 : 100);
    size_t longest = unit_random(&seed, 32);
    size_t shared = unit_random(&seed, longest + 1);
    struct buffer items = {0};
    struct sort_handle *handles = alloc_zeroed(count + 1, sizeof *handles);
    bool *is_seen = alloc_zeroed(count + 1, sizeof *is_seen);
    for (size_t i = 0; i < count; i++) {
        uint8_t key[32];
        struct sort_item item = {.key = make_key(key, shared, longest, &seed), .serial = count - i};
        item.rank = _i % 3 ? (int64_t)unit_random(&seed, 9) - 4 : (int64_t)i;
        handles[i] = (struct sort_handle){.rank = item.rank, .offset = items.size};
        sort_item_add(&items, &item);
    }

    sort_handles(handles, count, buffer_slice(&items));
    struct sort_item before = {0};
    for (size_t i = 0; i < count; i++) {
        struct sort_item item = sort_handle_item(buffer_slice(&items), &handles[i]);
        if (is_seen[item.serial] || (i > 0 && sort_item_compare(&before, &item) >= 0))
            ck_abort_msg("item %zu of %zu is out of place", i, count);
        is_seen[item.serial] = true;
        before = item;
    }
    free(is_seen);
    free(handles);
    buffer_free(&items);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, items_come_out_in_order_and_each_once, 0, 120);
}
