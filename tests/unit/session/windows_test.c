/* Examples of the rules in docs/windows.md. */
#include "session/bench.h"

#define ORDERED "session_key: k\nsteps: {t: int64}\norder_by: t\nclose: {gap: 2, idle: 1m}\n"
#define WINDOW(settings) ORDERED "window: {" settings "}"

static void send_range(struct bench *bench, const char *key, int64_t first, int64_t last)
{
    for (int64_t step = first; step <= last; step++)
        bench_send(bench, key, NONE, step, false);
}

START_TEST(a_step_that_lands_last_in_a_window_starts_its_wait_again)
{
    struct bench bench = {0};
    bench_configure(&bench, WINDOW("steps: 3, wait: 100ms"), GIB);
    send_range(&bench, "a", 1, 2);
    send_range(&bench, "a", 4, 4);
    bench_tick(&bench, 99);
    send_range(&bench, "a", 3, 3);
    ck_assert_uint_eq(sessions_next_due_ms(bench.sessions), 100);
    bench_tick(&bench, 99);
    ASSERT_CLOSED(&bench, "");
    bench_tick(&bench, 1);
    ASSERT_CLOSED(&bench, "a/0:[1,2,3]window");
    bench_release(&bench);
}
END_TEST

START_TEST(a_step_joins_two_runs_unless_the_later_has_written)
{
    struct bench bench = {0};
    bench_configure(&bench, WINDOW("steps: 3, wait: 0s"), GIB);
    send_range(&bench, "a", 1, 1);
    send_range(&bench, "a", 5, 5);
    send_range(&bench, "a", 3, 3);
    ASSERT_CLOSED(&bench, "a/0:[1,3,5]window");
    send_range(&bench, "a", 9, 12);
    send_range(&bench, "a", 7, 7);
    bench_flush(&bench);
    ASSERT_CLOSED(&bench, "a/1:[9,10,11]window a/2:[7]flush! a/3:[12]flush!");
    ck_assert_uint_eq(sessions_memory_bytes(bench.sessions), 0);
    bench_release(&bench);
}
END_TEST

START_TEST(a_run_ends_when_it_is_idle_and_its_session_goes_on)
{
    struct bench bench = {0};
    bench_configure(&bench, WINDOW("steps: 9"), GIB);
    send_range(&bench, "a", 1, 3);
    bench_tick(&bench, 59999);
    send_range(&bench, "a", 100, 100);
    bench_tick(&bench, 1);
    ASSERT_CLOSED(&bench, "a/0:[1,2,3]idle!");
    send_range(&bench, "a", 2, 4);
    bench_flush(&bench);
    ASSERT_CLOSED(&bench, "a/1:[2]late! a/2:[3,4]flush! a/3:[100]flush!");
    bench_release(&bench);
}
END_TEST

START_TEST(wild_timestamps_that_are_forgotten_make_no_live_step_late)
{
    struct bench bench = {0};
    bench_configure(&bench, WINDOW("steps: 1000"), GIB);
    for (int64_t turn = 0; turn < 200; turn++) {
        bench_send(&bench, "a", NONE, 1000000 + 10 * turn, false);
        bench_send(&bench, "a", NONE, turn, false);
        bench_tick(&bench, 40000);
    }
    ck_assert_ptr_null(strstr(buffer_text(&bench.seen), "late"));
    bench.seen.size = 0;
    send_range(&bench, "a", 1000005, 1000005);
    send_range(&bench, "a", 1001405, 1001405);
    ASSERT_CLOSED(&bench, "a/199:[1000005]late!");
    bench_release(&bench);
}
END_TEST

START_TEST(memory_is_taken_from_the_wait_of_busy_runs_but_from_the_rest_of_a_quiet_one)
{
    struct bench bench = {0};
    bench_configure(&bench, WINDOW("steps: 10, wait: 10s"), MIB);
    send_range(&bench, "quiet", 1, 2);
    bench_tick(&bench, 10001);
    send_range(&bench, "busy", 1, 20000);
    const char *seen = buffer_text(&bench.seen);
    ck_assert_ptr_eq(strstr(seen, "quiet/0:[1,2]memory! busy/0:[1,2,3,4,5,6,7,8,9,10]window"),
                     seen);
    ck_assert_ptr_null(strstr(strstr(seen, "busy"), "memory"));
    ck_assert_uint_le(sessions_memory_bytes(bench.sessions), MIB / 2);
    bench_release(&bench);
}
END_TEST

START_TEST(a_window_that_is_too_large_for_memory_is_incomplete_in_pieces)
{
    struct bench bench = {0};
    bench_configure(&bench, "session_key: k\nsteps: {t: int64}\nwindow: {steps: 4000}", MIB);
    send_range(&bench, "a", 1, 4000);
    const char *seen = buffer_text(&bench.seen);
    ck_assert_ptr_null(strstr(seen, "window"));
    ck_assert_ptr_nonnull(strstr(seen, "]memory! a/1:["));
    ck_assert_ptr_nonnull(strstr(seen, ",4000]memory!"));
    bench_release(&bench);
}
END_TEST

START_TEST(context_after_the_last_window_is_kept)
{
    struct bench bench = {0};
    bench_configure(&bench, SCHEMA "window: {steps: 2}", GIB);
    bench_send(&bench, "a", 7, 1, false);
    bench_send(&bench, "a", NONE, 2, false);
    bench_send(&bench, "a", 8, NONE, true);
    ASSERT_CLOSED(&bench, "a/0:7[1,2]window a/1:8[]end!");
    bench_release(&bench);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_step_that_lands_last_in_a_window_starts_its_wait_again);
    tcase_add_test(tests, a_step_joins_two_runs_unless_the_later_has_written);
    tcase_add_test(tests, a_run_ends_when_it_is_idle_and_its_session_goes_on);
    tcase_add_test(tests, wild_timestamps_that_are_forgotten_make_no_live_step_late);
    tcase_add_test(tests,
                   memory_is_taken_from_the_wait_of_busy_runs_but_from_the_rest_of_a_quiet_one);
    tcase_add_test(tests, a_window_that_is_too_large_for_memory_is_incomplete_in_pieces);
    tcase_add_test(tests, context_after_the_last_window_is_kept);
}
