/* An ingest bundle, with no broker and no backend: what it does when memory is short. */
#include "ingest/bundle.h"

#include "config/load.h"
#include "support/unit.h"

#define CONFIG "streams: {s: {session_key: k, steps: {m: string}}}"

static const char *no_refusal(struct intake *intake)
{
    (void)intake;
    return NULL;
}

static enum ingest_status add(struct ingest_bundle *bundle, struct decoder_set *decoders,
                              struct reservation *reservation, int text_bytes)
{
    struct error error;
    struct buffer text = {0};
    buffer_format(&text, "{\"k\": \"a\", \"m\": \"%*s\"}", text_bytes, "");
    struct ingest_body body = {
        .stream_decoders = decoder_set_find(decoders, slice_of_text("s")),
        .format = BODY_JSON,
        .decode.body = buffer_slice(&text),
        .decode.rejects_unreadable = true,
        .decode.reservation = reservation,
    };
    enum ingest_status status =
        ingest_bundle_add(bundle, &(struct intake){.refusal = no_refusal}, &body, &error);
    buffer_free(&text);
    return status;
}

/* As the budget grows, first decoding fails and then the copy into the bundle. */
START_TEST(a_body_is_judged_too_large_only_when_it_is_alone)
{
    struct error error;
    struct config *config = config_parse("test.yaml", slice_of_text(CONFIG), &error);
    ck_assert_msg(config, "%s", error.message);
    struct metrics *metrics = metrics_new();
    metrics_add_stream(metrics, config->streams[0]);
    struct decoder_set *decoders = decoder_set_new(config, metrics, 1);
    size_t put_off = 0;
    size_t rejected = 0;
    size_t accepted = 0;
    for (size_t limit = 16 * KIB; limit < 128 * KIB; limit += KIB) {
        struct reservation reservation = {.budget = &(struct budget){.limit = limit}};
        struct ingest_bundle bundle = {0};
        ck_assert_int_eq(add(&bundle, decoders, &reservation, 4 * KIB), INGEST_READY);
        put_off += add(&bundle, decoders, &reservation, 20 * KIB) != INGEST_READY;
        ck_assert_uint_eq(bundle.sum.counts.rejected, 0);
        ingest_bundle_release(&bundle);

        ck_assert_int_eq(add(&bundle, decoders, &reservation, 20 * KIB), INGEST_READY);
        rejected += bundle.sum.counts.rejected;
        accepted += bundle.sum.counts.accepted;
        ingest_bundle_release(&bundle);
        ck_assert_uint_eq(reservation.held, 0);
    }
    ck_assert(put_off > rejected && rejected > 0 && accepted > 0);
    decoder_set_release(decoders);
    metrics_free(metrics);
    config_free(config);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_body_is_judged_too_large_only_when_it_is_alone);
}
