#include <stdio.h>

#include "session/bench.h"

START_TEST(a_full_part_is_cut_only_when_a_further_step_arrives)
{
    struct bench bench = {0};
    bench_configure(&bench, SCHEMA "close: {max_steps: 2}", GIB);
    bench_send(&bench, "a", 1, 5, false);
    bench_send(&bench, "a", NONE, 6, false);
    ASSERT_CLOSED(&bench, "");
    bench_send(&bench, "a", 2, 7, false);
    bench_send(&bench, "a", NONE, 8, true);
    ASSERT_CLOSED(&bench, "a/0:2[5,6]max_steps a/1:2[7,8]end");
    ck_assert_uint_eq(sessions_memory_bytes(bench.sessions), 0);
    bench_release(&bench);
}
END_TEST

START_TEST(max_bytes_counts_what_the_record_will_hold)
{
    struct bench bench = {0};
    bench_configure(&bench, SCHEMA "close: {max_bytes: 1KiB}", GIB);
    /* A small int64 takes 7 bytes in its list, so 146 fit. */
    for (int i = 0; i < 146; i++)
        bench_send(&bench, "a", 1, 1, false);
    ASSERT_CLOSED(&bench, "");
    bench_send(&bench, "a", 1, 1, false);
    ck_assert_ptr_nonnull(strstr(buffer_text(&bench.seen), "]max_bytes"));
    bench_release(&bench);
}
END_TEST

START_TEST(a_remainder_is_written_only_if_it_brings_new_context)
{
    struct bench bench = {0};
    bench_configure(&bench, SCHEMA "close: {max_age: 1s}", GIB);
    bench_send(&bench, "a", 1, 5, false);
    bench_send(&bench, "b", NONE, 5, false);
    bench_tick(&bench, 1000);
    ASSERT_CLOSED(&bench, "a/0:1[5]max_age b/0:[5]max_age!");
    bench_send(&bench, "a", 1, NONE, true);
    bench_send(&bench, "b", 2, NONE, true);
    bench_send(&bench, "c", NONE, NONE, true);
    ASSERT_CLOSED(&bench, "b/1:2[]end!");
    bench_release(&bench);
}
END_TEST

START_TEST(stragglers_join_during_the_grace_and_do_not_extend_it)
{
    struct bench bench = {0};
    bench_configure(&bench, SCHEMA "order_by: t\nclose: {grace: 1s, idle: 300ms}", GIB);
    bench_send(&bench, "a", 1, 5, true);
    bench_tick(&bench, 999);
    bench_send(&bench, "a", NONE, 4, true);
    ck_assert_uint_eq(sessions_next_due_ms(bench.sessions), 1);
    bench_tick(&bench, 1);
    ASSERT_CLOSED(&bench, "a/0:1[4,5]end");
    bench_release(&bench);
}
END_TEST

START_TEST(one_long_tick_closes_sessions_in_the_order_they_fell_due)
{
    struct bench bench = {0};
    bench_configure(&bench, SCHEMA "close: {idle: 2s, max_age: 3s}", GIB);
    bench_send(&bench, "a", 1, 1, false);
    bench_send(&bench, "b", 1, 2, false);
    bench_tick(&bench, 1500);
    bench_send(&bench, "a", NONE, 3, false);
    bench_tick(&bench, 60000);
    ASSERT_CLOSED(&bench, "b/0:1[2]idle a/0:1[1,3]max_age");
    ck_assert_uint_eq(sessions_next_due_ms(bench.sessions), UINT64_MAX);
    bench_release(&bench);
}
END_TEST

START_TEST(a_part_is_sorted_and_then_divided_at_gaps)
{
    struct bench bench = {0};
    bench_configure(&bench, SCHEMA "order_by: t\nclose: {gap: 10, min_steps: 2}", GIB);
    const int steps[] = {42, 1, 11, 31, 22, 100};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        bench_send(&bench, "a", 1, steps[i], false);
    bench_flush(&bench);
    ASSERT_CLOSED(&bench, "a/0:1[1,11]gap a/1:1[22,31]gap a/2:1[42]gap! a/3:1[100]flush!");
    bench_release(&bench);
}
END_TEST

START_TEST(new_rules_leave_sessions_open)
{
    struct bench bench = {0};
    bench_configure(&bench, SCHEMA, GIB);
    bench_send(&bench, "a", 1, 6, false);
    bench_configure(&bench, SCHEMA "order_by: t", GIB);
    bench_send(&bench, "a", NONE, 5, true);
    ASSERT_CLOSED(&bench, "a/0:1[5,6]end");
    bench_release(&bench);
}
END_TEST

START_TEST(keys_stay_apart_as_the_table_grows_and_shrinks)
{
    struct bench bench = {0};
    bench_configure(&bench, SCHEMA, GIB);
    uint64_t seed = 1;
    bool is_open[3000] = {0};
    for (int round = 0; round < 40000; round++) {
        char key[8];
        size_t number = unit_random(&seed, COUNT_OF(is_open));
        snprintf(key, sizeof key, "%zu", number);
        bool ends = unit_random(&seed, 100) < (round / 10000 % 2 ? 98 : 5);
        bench_send(&bench, key, NONE, ends ? NONE : 1, ends);
        if ((bench.seen.size > 0) != (ends && is_open[number]))
            ck_abort_msg("round %d: %s", round, buffer_text(&bench.seen));
        is_open[number] = !ends;
        bench.seen.size = 0;
    }
    bench_release(&bench);
}
END_TEST

START_TEST(a_flush_of_one_stream_ends_only_its_sessions)
{
    struct bench bench = {0};
    bench_configure(&bench, SCHEMA, GIB);
    bench_send(&bench, "a", 1, 5, false);
    entry_add_stream_flush(&bench.entry, "other", true);
    bench_apply(&bench);
    entry_add_stream_flush(&bench.entry, "s", false);
    bench_apply(&bench);
    ASSERT_CLOSED(&bench, "");
    entry_add_stream_flush(&bench.entry, "s", true);
    bench_apply(&bench);
    ASSERT_CLOSED(&bench, "a/0:1[5]flush");
    bench_release(&bench);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_full_part_is_cut_only_when_a_further_step_arrives);
    tcase_add_test(tests, max_bytes_counts_what_the_record_will_hold);
    tcase_add_test(tests, a_remainder_is_written_only_if_it_brings_new_context);
    tcase_add_test(tests, stragglers_join_during_the_grace_and_do_not_extend_it);
    tcase_add_test(tests, one_long_tick_closes_sessions_in_the_order_they_fell_due);
    tcase_add_test(tests, a_part_is_sorted_and_then_divided_at_gaps);
    tcase_add_test(tests, a_flush_of_one_stream_ends_only_its_sessions);
    tcase_add_test(tests, new_rules_leave_sessions_open);
    tcase_add_test(tests, keys_stay_apart_as_the_table_grows_and_shrinks);
}
