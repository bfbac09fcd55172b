/* Changing over to later rules. This program has its own table, in place of the product's. */
#include "partition/checkpoint.h"
#include "session/bench.h"

#define SHARED_RULES                                                                               \
    .state_divisor = 2, .ids_divisor = 4, .record_divisor = 8, .resting_divisor = 2,               \
    .producer_ranges_max = 10

/* A session of one small step costs its `session_bytes` and 67 more, or 3 more once it is cut. */
const struct session_rules session_rules_table[] = {
    {.version = 1, SHARED_RULES, .session_bytes = 100, .id_bytes = 10, .producer_bytes = 20},
    {.version = 3, SHARED_RULES, .session_bytes = 250, .id_bytes = 30, .producer_bytes = 50},
};
const size_t session_rules_count = COUNT_OF(session_rules_table);

static struct error error;

static void open_three_sessions(struct bench *bench)
{
    bench_configure(bench, SCHEMA, 1800);
    bench_send(bench, "a", 7, 1, false);
    bench_send(bench, "b", 8, 2, false);
    bench_send(bench, "c", 9, 3, false);
}

static void change_over(struct bench *bench)
{
    session_rules_add_entry(&bench->entry, &(struct config){0});
    bench_apply(bench);
}

START_TEST(old_entries_keep_their_rules_until_an_entry_changes_them)
{
    struct bench bench = {0};
    open_three_sessions(&bench);
    ASSERT_CLOSED(&bench, "");
    ck_assert_uint_eq(sessions_memory_bytes(bench.sessions), 501);
    change_over(&bench);
    ASSERT_CLOSED(&bench, "a/0:7[1]memory");
    ck_assert_uint_eq(sessions_memory_bytes(bench.sessions), 887);

    entry_add_rules(&bench.entry, 1);
    bench_apply(&bench);
    ck_assert_uint_eq(sessions_rules(bench.sessions)->version, 3);
    bench_flush(&bench);
    ck_assert_uint_eq(sessions_memory_bytes(bench.sessions), 0);
    bench_release(&bench);
}

START_TEST(ids_and_producers_are_counted_again)
{
    struct bench bench = {0};
    struct id id = {{1}};
    bench_configure(&bench, SCHEMA "dedupe_window: 1s", GIB);
    entry_begin_batch(&bench.entry, bench.stream, (struct origin){&id, 1});
    bench_add(&bench, "a", 1, 1, (struct event){.ids = &id, .id_count = 1, .ends = true});
    bench_apply(&bench);
    ck_assert_uint_eq(sessions_memory_bytes(bench.sessions), 30);
    change_over(&bench);
    ck_assert_uint_eq(sessions_memory_bytes(bench.sessions), 80);
    bench_tick(&bench, 2000);
    ck_assert_uint_eq(sessions_memory_bytes(bench.sessions), 0);
    bench_release(&bench);
}

START_TEST(a_checkpoint_keeps_the_rules_and_has_their_version)
{
    struct bench bench = {0};
    open_three_sessions(&bench);
    if (_i == 1)
        change_over(&bench);
    unsigned version = session_rules_table[_i].version;
    struct checkpoint checkpoint = {0};
    ck_assert(checkpoint_save("checkpoint", &checkpoint, bench.sessions, &error));
    struct buffer file = {0};
    ck_assert(file_load("checkpoint", &file, &error));
    ck_assert_uint_eq(u32_get(file.data + 8), version);

    struct sessions *restored =
        sessions_new((struct sink){bench_take, bench_retire, .context = &bench});
    ck_assert_msg(checkpoint_load("checkpoint", &checkpoint, restored, &error), "%s",
                  error.message);
    ck_assert_uint_eq(sessions_rules(restored)->version, version);
    ck_assert_uint_eq(sessions_memory_bytes(restored), sessions_memory_bytes(bench.sessions));
    sessions_free(restored);
    buffer_free(&file);
    bench_release(&bench);
}

START_TEST(newer_rules_are_refused_and_a_version_that_never_was_is_damage)
{
    struct bench bench = {0};
    open_three_sessions(&bench);
    entry_add_rules(&bench.entry, (uint8_t)_i);
    ck_assert_uint_eq(entry_version(buffer_slice(&bench.entry)), _i);
    ck_assert(!sessions_apply(bench.sessions, buffer_slice(&bench.entry), &error));
    ck_assert_int_eq(error.kind, _i > 3 ? ERROR_VERSION : ERROR_DAMAGE);
    ck_assert_uint_eq(sessions_rules(bench.sessions)->version, 1);
    ASSERT_CLOSED(&bench, "");
    bench_release(&bench);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, old_entries_keep_their_rules_until_an_entry_changes_them);
    tcase_add_test(tests, ids_and_producers_are_counted_again);
    tcase_add_loop_test(tests, a_checkpoint_keeps_the_rules_and_has_their_version, 0, 1);
    tcase_add_loop_test(tests, newer_rules_are_refused_and_a_version_that_never_was_is_damage, 2,
                        3);
    tcase_add_loop_test(tests, newer_rules_are_refused_and_a_version_that_never_was_is_damage, 4,
                        5);
}
