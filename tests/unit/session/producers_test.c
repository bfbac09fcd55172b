#include "session/producers.h"
#include "support/unit.h"

START_TEST(a_serial_is_a_duplicate_only_if_that_very_one_was_stored)
{
    struct producers producers;
    producers_init(&producers);
    bool is_stored[2][300] = {0};
    uint64_t seed = 9;
    for (uint64_t round = 0; round < 10000; round++) {
        size_t who = unit_random(&seed, 2);
        uint64_t serial = unit_random(&seed, 300);
        struct producer *producer =
            producers_touch(&producers, &(struct id){{(uint8_t)who}}, round);
        if (producers_add_serial(&producers, producer, serial + 1, 300) == is_stored[who][serial])
            ck_abort_msg("wrong in round %zu", (size_t)round);
        is_stored[who][serial] = true;
    }
    ck_assert_uint_eq(producers_quietest(&producers)->range_count, 1);
    producers_release(&producers);
    ck_assert_uint_eq(producers_bytes(&producers, session_rules_newest()), 0);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_serial_is_a_duplicate_only_if_that_very_one_was_stored);
}
