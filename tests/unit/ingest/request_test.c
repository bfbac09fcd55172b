/* An ingest request, with no socket and no backend: what it does when memory is short. */
#include "ingest/request.h"

#include "config/load.h"
#include "support/unit.h"
#include "util/budget_buffer.h"

#define GOOD_LINE "{\"k\": \"a\", \"m\": 1}\n"
#define BAD_LINE "{\"k\": \"a\", \"m\": 1, \"n\": \"x\"}\n"

struct source {
    struct intake intake;
    const char *refusal;
    struct config *config;
    struct metrics *metrics;
    struct decoder_set *decoders;
    struct budget budget;
    struct reservation reservation;
    struct buffer text;
    struct ingest_body body;
    struct ingest_request request;
    struct error error;
};

static const char *refusal_of(struct intake *intake)
{
    return CONTAINER_OF(intake, struct source, intake)->refusal;
}

static void open_source(struct source *source, enum memory_policy policy, const char *text)
{
    *source = (struct source){.intake.refusal = refusal_of, .budget.limit = GIB};
    const char *yaml =
        "streams: {s: {session_key: k, steps: {m: int64, n: {type: int64, default: 7}}}}";
    source->config = config_parse("test.yaml", slice_of_text(yaml), &source->error);
    ck_assert_msg(source->config, "%s", source->error.message);
    source->metrics = metrics_new();
    metrics_add_stream(source->metrics, source->config->streams[0]);
    source->decoders = decoder_set_new(source->config, source->metrics, 1);
    source->reservation.budget = &source->budget;
    buffer_add_text(&source->text, text);
    source->body = (struct ingest_body){
        .stream_decoders = decoder_set_find(source->decoders, slice_of_text("s")),
        .format = BODY_JSON,
        .memory_policy = policy,
        .decode = {.body = buffer_slice(&source->text), .reservation = &source->reservation},
    };
}

static void close_source(struct source *source)
{
    ingest_request_release(&source->request);
    ck_assert_uint_eq(source->reservation.held, 0);
    ck_assert_uint_eq(source->decoders->holders, 1);
    buffer_free(&source->text);
    decoder_set_release(source->decoders);
    metrics_free(source->metrics);
    config_free(source->config);
}

static enum ingest_status prepare(struct source *source)
{
    return ingest_request_prepare(&source->request, &source->intake, &source->body, &source->error);
}

static struct stream_metrics *metrics_of(const struct source *source)
{
    return source->body.stream_decoders->metrics;
}

/* Like a source with a long reply, it makes the last reservations the ones that fail. */
static bool keep_long_remarks(struct ingest_request *request, const struct ingest_body *body,
                              struct batch *batch)
{
    (void)batch;
    return budget_buffer_reserve(body->decode.reservation, &request->remarks, 8 * KIB, 0);
}

/* The budget grows by a byte at a time, so each reservation in turn is the one that fails. */
START_TEST(a_rejection_is_reported_once_however_often_memory_fails)
{
    enum memory_policy policy = _i == 0 ? MEMORY_REFUSE : MEMORY_WAIT;
    struct source source;
    open_source(&source, policy, GOOD_LINE BAD_LINE);
    source.body.on_decoded = keep_long_remarks;
    enum ingest_status status;
    for (source.budget.limit = 0; (status = prepare(&source)) != INGEST_READY;
         source.budget.limit++)
        if (status != (_i == 0 ? INGEST_NO_MEMORY : INGEST_WAIT) || source.reservation.held > 0)
            ck_abort_msg("status %d, holding %zu bytes", status, source.reservation.held);
    ck_assert_uint_gt(source.budget.limit, 8 * KIB);
    ck_assert_uint_eq(metrics_of(&source)->rejections.latest.added, 1);
    close_source(&source);
}
END_TEST

START_TEST(nothing_is_counted_before_the_outcome)
{
    struct source source;
    open_source(&source, MEMORY_REFUSE, GOOD_LINE GOOD_LINE);
    ck_assert_int_eq(prepare(&source), INGEST_READY);
    ck_assert_uint_eq(metrics_of(&source)->accepted, 0);
    ingest_request_acknowledge(&source.request);
    ck_assert_uint_eq(metrics_of(&source)->accepted, 2);
    close_source(&source);
}
END_TEST

START_TEST(the_backends_refusal_reaches_only_a_sender_that_can_retry)
{
    struct source source;
    open_source(&source, MEMORY_REFUSE, GOOD_LINE);
    source.refusal = "the disk is full";
    ck_assert_int_eq(prepare(&source), INGEST_REFUSED);
    ck_assert_str_eq(source.error.message, "the disk is full");
    source.body.memory_policy = MEMORY_TAKE_FEWER_LINES;
    ck_assert_int_eq(prepare(&source), INGEST_READY);
    close_source(&source);
}
END_TEST

START_TEST(fewer_lines_are_taken_when_memory_is_short)
{
    struct source source;
    open_source(&source, MEMORY_TAKE_FEWER_LINES, GOOD_LINE);
    for (size_t i = 1; i < 20000; i++)
        buffer_add_text(&source.text, GOOD_LINE);
    source.body.decode.body = buffer_slice(&source.text);
    source.body.decode.line_max_bytes = KIB;
    source.budget.used = source.budget.limit;
    ck_assert_int_eq(prepare(&source), INGEST_WAIT);
    source.budget.used -= 32 * KIB;
    ck_assert_int_eq(prepare(&source), INGEST_READY);
    ck_assert_uint_lt(source.request.body_bytes, source.text.size);
    ck_assert_uint_eq(source.request.body_bytes,
                      source.request.counts.accepted * strlen(GOOD_LINE));
    close_source(&source);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_rejection_is_reported_once_however_often_memory_fails, 0, 2);
    tcase_add_test(tests, nothing_is_counted_before_the_outcome);
    tcase_add_test(tests, the_backends_refusal_reaches_only_a_sender_that_can_retry);
    tcase_add_test(tests, fewer_lines_are_taken_when_memory_is_short);
}
