/* Entries and dump items that no seqd writes. A checksum all but rules them out. */
#include "session/bench.h"
#include "session/dump.h"

#define ONE_STEP "\x01\x07"

/* An active session whose part is open. Returns whether it was taken. */
static bool restore(struct bench *bench, const char *key, uint64_t rank, uint64_t step_count,
                    const char *steps, size_t cut_bytes)
{
    struct buffer item = {0};
    buffer_add(&item, "\x01\x00", 2);
    buffer_add_sized(&item, slice_of_text(key));
    const uint64_t fields[] = {0, 1, 0, 0, 0, false, 0, rank, 0, step_count, 7, strlen(steps)};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        buffer_add_varint(&item, fields[i]);
    buffer_add_sized(&item, slice_of_text(steps));
    struct cursor from = cursor_of(slice_of(item.data, item.size - cut_bytes));
    dump_restore_item(bench->sessions, &from);
    buffer_free(&item);
    return !from.failed;
}

START_TEST(ranks_may_be_huge_or_repeat)
{
    struct bench bench = {0};
    bench_configure(&bench, SCHEMA "close: {max_age: 1s}", GIB);
    const uint64_t ranks[] = {UINT32_MAX, 256, 70000, 255, 256, 1};
    for (size_t i = 0; i < COUNT_OF(ranks); i++)
        ck_assert(restore(&bench, (char[]){(char)('a' + i), 0}, ranks[i], 1, ONE_STEP, 0));
    dump_restore_finish(bench.sessions);
    bench_tick(&bench, 1000);
    ASSERT_CLOSED(&bench, "f/0:[7]max_age! d/0:[7]max_age! b/0:[7]max_age! e/0:[7]max_age! "
                          "c/0:[7]max_age! a/0:[7]max_age!");
    bench_release(&bench);
}

START_TEST(a_refused_item_leaves_no_session)
{
    struct bench bench = {0};
    bench_configure(&bench, SCHEMA, GIB);
    ck_assert(!restore(&bench, "empty", 1, 0, "", 0));
    ck_assert(!restore(&bench, "overcounted", 2, 3, ONE_STEP, 0));
    ck_assert(!restore(&bench, "cut", 3, 1, ONE_STEP, 1));
    dump_restore_finish(bench.sessions);
    ck_assert_uint_eq(sessions_memory_bytes(bench.sessions), 0);
    ck_assert_uint_eq(sessions_next_due_ms(bench.sessions), UINT64_MAX);
    bench_release(&bench);
}

START_TEST(an_event_with_impossible_sizes_is_damage)
{
    static const char long_key[STREAM_KEY_MAX + 1];
    const struct event events[] = {
        {slice_of(long_key, sizeof long_key), .steps = slice_of_text(ONE_STEP), .step_count = 1},
        {slice_of_text("k"), .steps = slice_of_text(ONE_STEP), .step_count = 3},
    };
    struct bench bench = {0};
    struct error error;
    bench_configure(&bench, SCHEMA, GIB);
    entry_begin_batch(&bench.entry, bench.stream, (struct origin){0});
    entry_add_event(&bench.entry, &events[_i]);
    ck_assert(!sessions_apply(bench.sessions, buffer_slice(&bench.entry), &error));
    ck_assert_int_eq(error.kind, ERROR_DAMAGE);
    bench_release(&bench);
}

START_TEST(a_batch_that_cannot_be_translated_is_damage)
{
    struct bench bench = {0};
    struct error error;
    bench_configure(&bench, SCHEMA, GIB);
    entry_begin_batch(&bench.entry, bench.stream, (struct origin){0});
    bench_add(&bench, "k", NONE, 7, (struct event){0});
    struct buffer late = bench.entry;
    bench.entry = (struct buffer){0};
    bench_configure(&bench, "{version: 3, session_key: k, steps: {t: int64, u: int64}}", GIB);
    ck_assert(!sessions_apply(bench.sessions, buffer_slice(&late), &error));
    ck_assert_uint_eq(sessions_memory_bytes(bench.sessions), 0);
    buffer_free(&late);
    bench_release(&bench);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, ranks_may_be_huge_or_repeat);
    tcase_add_test(tests, a_refused_item_leaves_no_session);
    tcase_add_loop_test(tests, an_event_with_impossible_sizes_is_damage, 0, 2);
    tcase_add_test(tests, a_batch_that_cannot_be_translated_is_damage);
}
