#include "config/load.h"
#include "record/encoder.h"
#include "record/framing.h"
#include "session/bench.h"
#include "util/files.h"

struct scale {
    struct encoder *encoder;
    struct buffer records;
};

static void weigh(void *context, const struct sequence *sequence)
{
    struct scale *scale = context;
    size_t start = framing_begin(&scale->records);
    encoder_add(scale->encoder, sequence, &scale->records);
    framing_end(&scale->records, start);
}

/* Odd seeds send the steps in order, for which the count of gaps is exact. */
START_TEST(the_pending_output_covers_the_records_of_a_flush)
{
    uint64_t seed = (uint64_t)_i + 1;
    bool is_in_order = _i % 2;
    struct scale scale = {0};
    struct bench bench = {.sessions =
                              sessions_new((struct sink){weigh, bench_retire, .context = &scale})};
    struct error error;
    struct path yaml = path_format("session_key: k\n"
                                   "context: {label: int64, z: {type: float, shape: [%d], "
                                   "default: 0}}\n"
                                   "steps: {t: int64}\norder_by: t\nclose: {gap: 5}\n"
                                   "output: {record: %s}",
                                   1 + (int)unit_random(&seed, 300), _i % 3 ? "sequence" : "flat");
    bench.stream = config_parse_stream(slice_of_text("s"), slice_of_text(yaml.text), &error);
    ck_assert_msg(bench.stream, "%s", error.message);
    scale.encoder = encoder_new(bench.stream);
    entry_add_settings(&bench.entry, &bench.stream, 1, GIB, 1000);
    bench_apply(&bench);

    int64_t time = 0;
    for (int i = 0; i < 200; i++) {
        time =
            is_in_order ? time + (int64_t)unit_random(&seed, 5) : (int64_t)unit_random(&seed, 900);
        bench_send(&bench, (const char *[]){"a", "bb", "ccc"}[unit_random(&seed, 3)], NONE, time,
                   false);
    }
    uint64_t bytes = sessions_prospect(bench.sessions).bytes;
    bench_flush(&bench);
    ck_assert_uint_ge(bytes, scale.records.size);
    ck_assert(!is_in_order || bytes < 3 * scale.records.size);
    ck_assert_uint_eq(sessions_prospect(bench.sessions).bytes, 0);

    encoder_free(scale.encoder);
    buffer_free(&scale.records);
    bench_release(&bench);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_pending_output_covers_the_records_of_a_flush, 0, 60);
}
