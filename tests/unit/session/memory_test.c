#include <stdio.h>

#include "session/bench.h"
#include "session/ids.h"

static struct id numbered(uint64_t number)
{
    return id_of(slice_of_text("a"), slice_of(&number, sizeof number));
}

static void send_with_id(struct bench *bench, uint64_t number)
{
    struct id id = numbered(number);
    entry_begin_batch(&bench->entry, bench->stream, (struct origin){0});
    bench_add(bench, "a", 1, (int64_t)number,
              (struct event){.ids = &id, .id_count = 1, .ends = true});
    bench_apply(bench);
}

START_TEST(the_quietest_session_is_cut_and_goes_on_with_its_context)
{
    struct bench bench = {0};
    /* A session of one small step costs 251 bytes, and 171 once it is cut. */
    bench_configure(&bench, SCHEMA, 1860);
    bench_send(&bench, "a", 7, 1, false);
    bench_send(&bench, "b", 8, 2, false);
    bench_send(&bench, "a", NONE, 3, false);
    bench_send(&bench, "c", 9, 4, false);
    ASSERT_CLOSED(&bench, "");
    bench_send(&bench, "d", 9, 5, false);
    ASSERT_CLOSED(&bench, "b/0:8[2]memory");
    bench_send(&bench, "b", NONE, 6, true);
    ASSERT_CLOSED(&bench, "b/1:8[6]end");
    bench_release(&bench);
}
END_TEST

START_TEST(a_flood_of_keys_does_not_shred_a_busy_session)
{
    struct bench bench = {0};
    bench_configure(&bench, SCHEMA, MIB);
    for (int i = 0; i < 20000; i++) {
        char key[16];
        snprintf(key, sizeof key, "k%d", i);
        bench_send(&bench, i % 100 ? key : "busy", 1, 1, false);
        if (sessions_memory_bytes(bench.sessions) > MIB / 2)
            ck_abort_msg("over the limit after %d keys", i);
    }
    ck_assert_ptr_nonnull(strstr(buffer_text(&bench.seen), "k1/0:1[1]memory"));
    ck_assert_ptr_null(strstr(buffer_text(&bench.seen), "busy"));
    bench_release(&bench);
}
END_TEST

START_TEST(an_id_is_remembered_for_the_window_from_its_first_arrival)
{
    struct bench bench = {0};
    bench_configure(&bench, SCHEMA "dedupe_window: 1s", GIB);
    send_with_id(&bench, 5);
    bench_tick(&bench, 1000);
    send_with_id(&bench, 5);
    ASSERT_CLOSED(&bench, "a/0:1[5]end");
    bench_tick(&bench, 1);
    send_with_id(&bench, 5);
    ASSERT_CLOSED(&bench, "a/0:1[5]end");
    bench_release(&bench);
}
END_TEST

START_TEST(beyond_a_quarter_of_the_memory_the_oldest_ids_go_and_are_counted)
{
    struct bench bench = {0};
    bench_configure(&bench, SCHEMA, (uint64_t)4 * 100 * session_rules_table[0].id_bytes);
    for (uint64_t i = 0; i < 103; i++)
        send_with_id(&bench, i);
    bench.seen.size = 0;
    send_with_id(&bench, 3);
    send_with_id(&bench, 2);
    ASSERT_CLOSED(&bench, "a/0:1[2]end");
    struct session_stats stats;
    ck_assert(sessions_stats(bench.sessions, 0, &stats));
    ck_assert_uint_eq(stats.recent.ids_dropped, 4);
    ck_assert_uint_eq(stats.recent.duplicates, 1);
    bench_release(&bench);
}
END_TEST

START_TEST(the_set_of_ids_is_exactly_its_queue_as_it_grows_and_shrinks)
{
    struct ids ids;
    ids_init(&ids);
    /* Start where the 32 bits of a serial that the table keeps will wrap. */
    ids.first = ids.end = (UINT64_C(1) << 32) - 4096;
    uint64_t seed = 5;
    for (uint64_t round = 0; round < 120000; round++) {
        struct id next = numbered(ids.end);
        if (ids_count(&ids) > 0 && unit_random(&seed, 10) < (round / 20000 % 2 ? 8 : 2))
            ids_drop_oldest(&ids);
        else if (!ids_add(&ids, &next, round))
            ck_abort_msg("a new id was known");
        uint64_t probe = ids.first - 20 + unit_random(&seed, ids_count(&ids) + 40);
        struct id id = numbered(probe);
        if (ids_contain(&ids, &id) != (probe >= ids.first && probe < ids.end))
            ck_abort_msg("wrong in round %" PRIu64, round);
    }
    ids_release(&ids);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, the_quietest_session_is_cut_and_goes_on_with_its_context);
    tcase_add_test(tests, a_flood_of_keys_does_not_shred_a_busy_session);
    tcase_add_test(tests, an_id_is_remembered_for_the_window_from_its_first_arrival);
    tcase_add_test(tests, beyond_a_quarter_of_the_memory_the_oldest_ids_go_and_are_counted);
    tcase_add_test(tests, the_set_of_ids_is_exactly_its_queue_as_it_grows_and_shrinks);
}
