#include "session/bench.h"

#define WITH_U                                                                                     \
    "version: 2\nsession_key: k\ncontext: {label: int64}\nsteps: {t: int64, u: {type: int64, "     \
    "default: 9}}\n"

START_TEST(earlier_steps_and_late_batches_take_an_added_default)
{
    struct bench bench = {0};
    bench_configure(&bench, SCHEMA, GIB);
    bench_send(&bench, "a", 1, 5, false);
    struct buffer late = {0};
    entry_begin_batch(&bench.entry, bench.stream, (struct origin){0});
    bench_add(&bench, "a", 2, 6, (struct event){.ends = true});
    buffer_add_slice(&late, buffer_slice(&bench.entry));
    bench.entry.size = 0;

    bench_configure(&bench, WITH_U, GIB);
    ASSERT_CLOSED(&bench, "");
    buffer_add_slice(&bench.entry, buffer_slice(&late));
    bench_apply(&bench);
    ASSERT_CLOSED(&bench, "a/0:2[5+9,6+9]end");
    ck_assert_uint_eq(sessions_memory_bytes(bench.sessions), 0);
    buffer_free(&late);
    bench_release(&bench);
}
END_TEST

START_TEST(a_part_that_defaults_would_take_past_max_bytes_is_cut_first)
{
    struct bench bench = {0};
    bench_configure(&bench, SCHEMA, GIB);
    bench_send(&bench, "a", 1, 5, false);
    bench_send(&bench, "b", 1, 5, false);
    bench_send(&bench, "b", 1, 6, false);
    bench_configure(&bench, WITH_U "close: {max_bytes: 20B}", GIB);
    bench_flush(&bench);
    ASSERT_CLOSED(&bench, "b/0:1[5,6]schema a/0:1[5+9]flush");
    bench_release(&bench);
}
END_TEST

START_TEST(removing_a_feature_cuts_under_the_old_version)
{
    struct bench bench = {0};
    bench_configure(&bench, SCHEMA, GIB);
    bench_send(&bench, "a", 1, 5, false);
    bench_configure(&bench, "version: 2\nsession_key: k\nsteps: {t: int64}", GIB);
    bench_send(&bench, "a", NONE, 6, true);
    ASSERT_CLOSED(&bench, "a/0:1[5]schema a/1:[6]end");
    bench_release(&bench);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, earlier_steps_and_late_batches_take_an_added_default);
    tcase_add_test(tests, a_part_that_defaults_would_take_past_max_bytes_is_cut_first);
    tcase_add_test(tests, removing_a_feature_cuts_under_the_old_version);
}
