#include "session/bench.h"

#define STREAM_COUNT 3

struct streams {
    struct bench bench;
    struct stream *each[STREAM_COUNT];
};

/* The later a stream, the sooner its sessions are idle. */
static void configure(struct streams *streams, uint64_t memory_bytes)
{
    struct bench *bench = &streams->bench;
    const char *names[STREAM_COUNT] = {"x", "y", "z"};
    const char *settings[STREAM_COUNT] = {SCHEMA "close: {idle: 3s}", SCHEMA "close: {idle: 2s}",
                                          SCHEMA "close: {idle: 1s}"};
    struct error error;
    for (size_t i = 0; i < STREAM_COUNT; i++) {
        streams->each[i] =
            config_parse_stream(slice_of_text(names[i]), slice_of_text(settings[i]), &error);
        ck_assert_msg(streams->each[i], "%s", error.message);
    }
    bench->sessions = sessions_new((struct sink){bench_take, bench_retire, .context = bench});
    entry_add_settings(&bench->entry, streams->each, STREAM_COUNT, memory_bytes, 1000);
    bench_apply(bench);
}

static void send_to(struct streams *streams, size_t index, const char *key, int64_t label)
{
    streams->bench.stream = streams->each[index];
    bench_send(&streams->bench, key, label, 5, false);
}

static void release(struct streams *streams)
{
    for (size_t i = 1; i < STREAM_COUNT; i++)
        stream_free(streams->each[i]);
    streams->bench.stream = streams->each[0];
    bench_release(&streams->bench);
}

/* The names of the streams whose stats have changed, joined. */
static void assert_changed(struct streams *streams, const char *expected)
{
    struct buffer names = {0};
    for (struct session_stats stats; sessions_changed_stats(streams->bench.sessions, &stats);)
        buffer_add_text(&names, stats.stream);
    ck_assert_str_eq(buffer_text(&names), expected);
    buffer_free(&names);
}

START_TEST(a_tick_takes_the_streams_in_their_order_and_not_by_their_deadlines)
{
    struct streams streams = {0};
    configure(&streams, GIB);
    send_to(&streams, 2, "c", 1);
    send_to(&streams, 0, "a", 1);
    send_to(&streams, 1, "b", 1);
    ck_assert_uint_eq(sessions_next_due_ms(streams.bench.sessions), 1000);
    bench_tick(&streams.bench, 2000);
    ASSERT_CLOSED(&streams.bench, "b/0:1[5]idle c/0:1[5]idle");
    ck_assert_uint_eq(sessions_next_due_ms(streams.bench.sessions), 1000);
    release(&streams);
}
END_TEST

START_TEST(only_the_streams_that_changed_are_reported)
{
    struct streams streams = {0};
    configure(&streams, GIB);
    assert_changed(&streams, "xyz");
    send_to(&streams, 1, "b", 1);
    assert_changed(&streams, "y");
    bench_tick(&streams.bench, 1999);
    assert_changed(&streams, "");
    bench_tick(&streams.bench, 1);
    assert_changed(&streams, "y");
    release(&streams);
}
END_TEST

START_TEST(a_stream_that_gives_way_to_another_is_reported)
{
    struct streams streams = {0};
    configure(&streams, 64 * KIB);
    unsigned key = 0;
    while (sessions_memory_bytes(streams.bench.sessions) < 30 * KIB)
        send_to(&streams, 0, path_format("a%u", key++).text, 1);
    assert_changed(&streams, "xyz");
    while (streams.bench.seen.size == 0)
        send_to(&streams, 1, path_format("b%u", key++).text, 1);
    assert_changed(&streams, "yx");
    release(&streams);
}
END_TEST

START_TEST(the_prospect_forgets_a_stream_whose_sessions_have_ended)
{
    struct streams streams = {0};
    configure(&streams, GIB);
    send_to(&streams, 0, "a", 1);
    struct prospect alone = sessions_prospect(streams.bench.sessions);
    send_to(&streams, 1, "b", INT64_MAX);
    struct prospect both = sessions_prospect(streams.bench.sessions);
    ck_assert_uint_eq(both.files, 2);
    ck_assert_uint_gt(both.largest_context_bytes, alone.largest_context_bytes);
    entry_add_stream_flush(&streams.bench.entry, "y", true);
    bench_apply(&streams.bench);
    struct prospect after = sessions_prospect(streams.bench.sessions);
    ck_assert_mem_eq(&after, &alone, sizeof alone);
    release(&streams);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_tick_takes_the_streams_in_their_order_and_not_by_their_deadlines);
    tcase_add_test(tests, only_the_streams_that_changed_are_reported);
    tcase_add_test(tests, a_stream_that_gives_way_to_another_is_reported);
    tcase_add_test(tests, the_prospect_forgets_a_stream_whose_sessions_have_ended);
}
