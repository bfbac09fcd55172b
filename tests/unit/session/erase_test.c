#include <stdio.h>

#include "session/bench.h"

static void add_key(struct bench *bench, const char *stream, const char *key)
{
    entry_add_erased_key(&bench->entry, erased_key_hash(slice_of_text(stream), slice_of_text(key)));
}

static void erase(struct bench *bench, const char *stream, const char *key)
{
    entry_begin_erase(&bench->entry, stream);
    add_key(bench, stream, key);
    bench_apply(bench);
}

static struct session_stats stats_of(struct bench *bench)
{
    struct session_stats stats;
    ck_assert(sessions_stats(bench->sessions, 0, &stats));
    return stats;
}

static const char *const configs[] = {
    SCHEMA,
    SCHEMA "order_by: t\nclose: {gap: 2}",
    SCHEMA "order_by: t\nclose: {gap: 2}\nwindow: {steps: 2, wait: 1s}",
};

/* With a window, the session has a run that waits to be written and one that is not full. */
static void send_session(struct bench *bench, const char *key, bool ends)
{
    bench_send(bench, key, 7, 1, false);
    bench_send(bench, key, NONE, 2, false);
    bench_send(bench, key, NONE, 9, ends);
}

START_TEST(the_state_is_as_if_the_erased_sessions_had_never_been)
{
    struct bench with = {0};
    struct bench without = {0};
    bench_configure(&with, configs[_i], GIB);
    bench_configure(&without, configs[_i], GIB);
    send_session(&with, "gone", false);
    send_session(&with, "kept", false);
    send_session(&without, "kept", false);
    if (stream_has_window(with.stream))
        send_session(&with, "ending", true);
    erase(&with, "s", "gone");
    erase(&with, "s", "ending");
    ASSERT_CLOSED(&with, "");

    struct session_stats stats = stats_of(&with);
    struct session_stats expected = stats_of(&without);
    ck_assert_uint_eq(stats.recent.erased, stream_has_window(with.stream) ? 2 : 1);
    ck_assert_uint_eq(stats.sessions_open, 1);
    ck_assert_uint_eq(stats.steps_open, expected.steps_open);
    ck_assert_uint_eq(stats.runs_open, expected.runs_open);
    ck_assert_uint_eq(sessions_memory_bytes(with.sessions),
                      sessions_memory_bytes(without.sessions));
    ck_assert_uint_eq(sessions_prospect(with.sessions).bytes,
                      sessions_prospect(without.sessions).bytes);
    bench_tick(&with, 86400000);
    bench_tick(&without, 86400000);
    ck_assert_uint_gt(without.seen.size, 0);
    ASSERT_CLOSED(&with, buffer_text(&without.seen));
    ck_assert_uint_eq(sessions_memory_bytes(with.sessions), 0);
    bench_release(&with);
    bench_release(&without);
}
END_TEST

START_TEST(a_later_event_starts_a_new_session_and_other_streams_keys_do_not_count)
{
    struct bench bench = {0};
    bench_configure(&bench, SCHEMA, GIB);
    bench_send(&bench, "a", 7, 1, false);
    erase(&bench, "s", "a");
    bench_send(&bench, "a", NONE, 2, false);
    erase(&bench, "other", "a");
    bench_flush(&bench);
    ASSERT_CLOSED(&bench, "a/0:[2]flush!");
    bench_release(&bench);
}
END_TEST

START_TEST(one_entry_drops_many_sessions)
{
    struct bench bench = {0};
    char key[16];
    bench_configure(&bench, SCHEMA, GIB);
    for (int i = 0; i <= ERASE_KEYS_MAX; i++) {
        snprintf(key, sizeof key, "%d", i);
        bench_send(&bench, key, NONE, 1, false);
    }
    entry_begin_erase(&bench.entry, "s");
    for (int i = 1; i <= ERASE_KEYS_MAX; i++) {
        snprintf(key, sizeof key, "%d", i);
        add_key(&bench, "s", key);
    }
    ck_assert_uint_eq(entry_version(buffer_slice(&bench.entry)), 2);
    bench_apply(&bench);
    bench_flush(&bench);
    ASSERT_CLOSED(&bench, "0/0:[1]flush!");
    bench_release(&bench);
}
END_TEST

START_TEST(an_entry_that_ends_inside_a_hash_is_damage_and_drops_nothing)
{
    struct bench bench = {0};
    struct error error;
    bench_configure(&bench, SCHEMA, GIB);
    bench_send(&bench, "a", NONE, 1, false);
    entry_begin_erase(&bench.entry, "s");
    add_key(&bench, "s", "a");
    buffer_add_byte(&bench.entry, 0);
    ck_assert(!sessions_apply(bench.sessions, buffer_slice(&bench.entry), &error));
    ck_assert_int_eq(error.kind, ERROR_DAMAGE);
    ck_assert_uint_eq(stats_of(&bench).sessions_open, 1);
    bench_release(&bench);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_state_is_as_if_the_erased_sessions_had_never_been, 0,
                        COUNT_OF(configs));
    tcase_add_test(tests, a_later_event_starts_a_new_session_and_other_streams_keys_do_not_count);
    tcase_add_test(tests, one_entry_drops_many_sessions);
    tcase_add_test(tests, an_entry_that_ends_inside_a_hash_is_damage_and_drops_nothing);
}
