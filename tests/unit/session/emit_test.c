#include "record/encoder.h"
#include "session/bench.h"

START_TEST(context_that_a_late_record_carried_gives_no_empty_record)
{
    struct bench bench = {0};
    bench_configure(&bench, SCHEMA "order_by: t\nclose: {gap: 5}\nwindow: {steps: 2, wait: 0s}",
                    GIB);
    bench_send(&bench, "a", 7, 1, false);
    bench_send(&bench, "a", NONE, 3, false);
    bench_send(&bench, "a", 8, 2, true);
    ASSERT_CLOSED(&bench, "a/0:7[1,3]window a/1:8[2]late!");
    bench_release(&bench);
}
END_TEST

static void weigh(void *bytes, const struct sequence *sequence)
{
    struct buffer record = {0};
    struct encoder *encoder = encoder_new(sequence->stream);
    encoder_add(encoder, sequence, &record);
    *(uint64_t *)bytes += record.size;
    encoder_free(encoder);
    buffer_free(&record);
}

#define LARGE_CONTEXT                                                                              \
    "session_key: k\nwindow: {steps: 1000}\ncontext: {label: {type: int64, shape: [50000], "       \
    "default: 1}}\n"

/* The steps grow too large for one record, and each piece repeats the context. */
START_TEST(the_prospect_covers_a_rest_that_is_written_in_pieces)
{
    uint64_t written = 0;
    struct bench bench = {
        .sessions = sessions_new((struct sink){weigh, bench_retire, .context = &written})};
    struct error error;
    bench.stream = config_parse_stream(slice_of_text("s"),
                                       slice_of_text(LARGE_CONTEXT "steps: {t: int64}"), &error);
    ck_assert_msg(bench.stream, "%s", error.message);
    entry_add_settings(&bench.entry, &bench.stream, 1, 64 * KIB, 1000);
    bench_apply(&bench);
    for (int64_t i = 0; i < 90; i++)
        bench_send(&bench, "a", NONE, i, false);
    bench_configure(&bench,
                    LARGE_CONTEXT
                    "version: 2\nsteps: {t: int64, z: {type: int64, shape: [200], default: 1}}",
                    64 * KIB);
    ck_assert_uint_eq(written, 0);

    uint64_t foreseen = sessions_prospect(bench.sessions).bytes;
    bench_flush(&bench);
    ck_assert_uint_gt(written, 3 * 50000);
    ck_assert_uint_ge(foreseen, written);
    bench_release(&bench);
}
END_TEST

static void send_lacking(struct bench *bench, const char *key, uint8_t place)
{
    const uint8_t row[] = {1, 0x80, 1, 0, 1, place};
    entry_add_event(&bench->entry, &(struct event){.key = slice_of_text(key),
                                                   .steps = slice_of(row, sizeof row),
                                                   .step_count = 1});
}

/* The windows fall due at a tick, or else with the batch. */
START_TEST(overlap_that_takes_a_large_held_value_stays_within_the_memory)
{
    struct bench bench = {0};
    struct path yaml = path_format(
        "session_key: k\norder_by: t\nclose: {gap: 5}\nwindow: {steps: 10, stride: 1, wait: %ds}\n"
        "steps: {h: {type: int64, shape: [1000], default: 1, hold: true}, n: int64, t: int64}",
        _i);
    bench_configure(&bench, yaml.text, 256 * KIB);
    entry_begin_batch(&bench.entry, bench.stream, (struct origin){0});
    for (int key = 0; key < 50; key++)
        for (uint8_t place = 0; place < 10; place++)
            send_lacking(&bench, path_format("%d", key).text, place);
    bench_apply(&bench);
    bench_tick(&bench, 1000);

    struct session_stats stats;
    ck_assert(sessions_stats(bench.sessions, 0, &stats));
    ck_assert_uint_eq(stats.recent.closed[CLOSED_BY_WINDOW], 50);
    ck_assert_uint_le(sessions_memory_bytes(bench.sessions), 128 * KIB);
    bench_release(&bench);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, overlap_that_takes_a_large_held_value_stays_within_the_memory, 0, 2);
    tcase_add_test(tests, context_that_a_late_record_carried_gives_no_empty_record);
    tcase_add_test(tests, the_prospect_covers_a_rest_that_is_written_in_pieces);
}
