/* An ingest request, with no socket and no backend: what it does when memory is short. */
#include "ingest/request.h"

#include "config/load.h"
#include "support/unit.h"
#include "util/budget_buffer.h"
#include "util/clock.h"

#define SCHEMA "session_key: k, steps: {m: int64, n: {type: int64, default: 7}}"
#define GOOD_LINE "{\"k\": \"a\", \"m\": 1}\n"
#define BAD_LINE "{\"k\": \"a\", \"m\": 1, \"n\": \"x\"}\n"

struct sender {
    struct intake intake;
    const char *refusal;
    struct config *config;
    struct metrics *metrics;
    struct rate_table *rate_table;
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
    return CONTAINER_OF(intake, struct sender, intake)->refusal;
}

static void open_sender_to(struct sender *sender, const char *yaml, enum memory_policy policy,
                           const char *text)
{
    *sender = (struct sender){.intake.refusal = refusal_of, .budget.limit = GIB};
    sender->config = config_parse("test.yaml", slice_of_text(yaml), &sender->error);
    ck_assert_msg(sender->config, "%s", sender->error.message);
    sender->metrics = metrics_new();
    metrics_add_stream(sender->metrics, sender->config->streams[0]);
    sender->decoders =
        decoder_set_new_with_rates(sender->config, sender->metrics, 1, &sender->rate_table);
    sender->reservation.budget = &sender->budget;
    buffer_add_text(&sender->text, text);
    sender->body = (struct ingest_body){
        .stream_decoders = decoder_set_find(sender->decoders, slice_of_text("s")),
        .format = BODY_JSON,
        .memory_policy = policy,
        .decode = {.body = buffer_slice(&sender->text), .reservation = &sender->reservation},
    };
}

static void open_sender(struct sender *sender, enum memory_policy policy, const char *text)
{
    open_sender_to(sender, "streams: {s: {" SCHEMA "}}", policy, text);
}

static void close_sender(struct sender *sender)
{
    ingest_request_release(&sender->request);
    ck_assert_uint_eq(sender->reservation.held, 0);
    ck_assert_uint_eq(sender->decoders->holders, 1);
    buffer_free(&sender->text);
    decoder_set_release(sender->decoders);
    rate_table_free(sender->rate_table);
    metrics_free(sender->metrics);
    config_free(sender->config);
}

static enum ingest_status prepare(struct sender *sender)
{
    return ingest_request_prepare(&sender->request, &sender->intake, &sender->body, &sender->error);
}

static struct stream_metrics *metrics_of(const struct sender *sender)
{
    return sender->body.stream_decoders->metrics;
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
    struct sender sender;
    open_sender(&sender, policy, GOOD_LINE BAD_LINE);
    sender.body.on_decoded = keep_long_remarks;
    enum ingest_status status;
    for (sender.budget.limit = 0; (status = prepare(&sender)) != INGEST_READY;
         sender.budget.limit++)
        if (status != (_i == 0 ? INGEST_NO_MEMORY : INGEST_WAIT) || sender.reservation.held > 0)
            ck_abort_msg("status %d, holding %zu bytes", status, sender.reservation.held);
    ck_assert_uint_gt(sender.budget.limit, 8 * KIB);
    ck_assert_uint_eq(metrics_of(&sender)->rejections.latest.added, 1);
    close_sender(&sender);
}
END_TEST

/* The burst is just enough for the body, so any step that is charged twice is rejected. */
START_TEST(a_body_is_charged_once_however_often_memory_or_the_backend_fails)
{
    struct buffer lines = {0};
    for (size_t i = 0; i < 300; i++)
        buffer_add_text(&lines, GOOD_LINE);
    struct sender sender;
    open_sender_to(&sender, "streams: {s: {" SCHEMA ", rate: {per_second: 1, burst: 300}}}",
                   MEMORY_WAIT, buffer_text(&lines));
    sender.body.on_decoded = keep_long_remarks;
    for (sender.budget.limit = 0; prepare(&sender) != INGEST_READY; sender.budget.limit += 64)
        continue;
    ck_assert_uint_eq(sender.request.counts.accepted, 300);

    sender.budget.limit = GIB;
    sender.request.submission.outcome = OUTCOME_REFUSED;
    ingest_request_release(&sender.request);
    ck_assert_int_eq(prepare(&sender), INGEST_READY);
    ck_assert_uint_eq(sender.request.counts.accepted, 300);

    ingest_request_release(&sender.request);
    ck_assert_int_eq(prepare(&sender), INGEST_READY);
    ck_assert_uint_gt(sender.request.counts.rejected_by[REJECT_RATE], 250);
    buffer_free(&lines);
    close_sender(&sender);
}
END_TEST

START_TEST(nothing_is_counted_before_the_outcome)
{
    struct sender sender;
    open_sender(&sender, MEMORY_REFUSE, GOOD_LINE GOOD_LINE);
    ck_assert_int_eq(prepare(&sender), INGEST_READY);
    ck_assert_uint_eq(metrics_of(&sender)->accepted, 0);
    ingest_request_acknowledge(&sender.request);
    ck_assert_uint_eq(metrics_of(&sender)->accepted, 2);
    close_sender(&sender);
}
END_TEST

START_TEST(the_backends_refusal_reaches_only_a_sender_that_can_retry)
{
    struct sender sender;
    open_sender(&sender, MEMORY_REFUSE, GOOD_LINE);
    sender.refusal = "the disk is full";
    ck_assert_int_eq(prepare(&sender), INGEST_REFUSED);
    ck_assert_str_eq(sender.error.message, "the disk is full");
    sender.body.memory_policy = MEMORY_TAKE_FEWER_LINES;
    ck_assert_int_eq(prepare(&sender), INGEST_READY);
    close_sender(&sender);
}
END_TEST

START_TEST(fewer_lines_are_taken_when_memory_is_short)
{
    struct sender sender;
    open_sender(&sender, MEMORY_TAKE_FEWER_LINES, GOOD_LINE);
    for (size_t i = 1; i < 20000; i++)
        buffer_add_text(&sender.text, GOOD_LINE);
    sender.body.decode.body = buffer_slice(&sender.text);
    sender.body.decode.line_max_bytes = KIB;
    sender.budget.used = sender.budget.limit;
    ck_assert_int_eq(prepare(&sender), INGEST_WAIT);
    sender.budget.used -= 32 * KIB;
    ck_assert_int_eq(prepare(&sender), INGEST_READY);
    ck_assert_uint_lt(sender.request.body_bytes, sender.text.size);
    ck_assert_uint_eq(sender.request.body_bytes,
                      sender.request.counts.accepted * strlen(GOOD_LINE));
    close_sender(&sender);
}
END_TEST

START_TEST(a_source_sets_the_time_of_arrival_but_not_the_order)
{
    struct sender sender;
    open_sender(&sender, MEMORY_REFUSE, BAD_LINE);
    sender.body.has_received_us = true;
    sender.body.decode.received_us = 1000;
    int64_t before_us = clock_wall_us();
    ck_assert_int_eq(prepare(&sender), INGEST_READY);
    ck_assert_int_ge(sender.request.submission.order, before_us);
    struct buffer *lines = &sender.request.submission.rejected_lines;
    ck_assert(memmem(lines->data, lines->size, "\"received_us\":1000,", 19));
    close_sender(&sender);
}
END_TEST

static const struct {
    const char *body;
    const char *kept;
} unreadable[] = {
    {"", "the message is empty"},
    {" \n", "the message is empty"},
    {"[" GOOD_LINE "," GOOD_LINE, "the JSON array is cut short"},
    {"k,m\na,1\n", "\"raw\":\"k,m\\na,1\\n\""},
};

static void assert_one_rejected(struct sender *sender, const char *kept)
{
    sender->body.decode.rejects_unreadable = true;
    ck_assert_int_eq(prepare(sender), INGEST_READY);
    ck_assert_uint_eq(sender->request.counts.rejected, 1);
    ck_assert_uint_eq(sender->request.counts.accepted + sender->request.submission.entry.size, 0);
    struct buffer *lines = &sender->request.submission.rejected_lines;
    ck_assert(memmem(lines->data, lines->size, kept, strlen(kept)));
    ck_assert_ptr_eq(memchr(lines->data, '\n', lines->size), lines->data + lines->size - 1);
}

START_TEST(an_unreadable_message_is_one_rejected_event)
{
    struct sender sender;
    open_sender(&sender, MEMORY_REFUSE, unreadable[_i].body);
    assert_one_rejected(&sender, unreadable[_i].kept);
    close_sender(&sender);
}
END_TEST

START_TEST(a_message_that_is_too_large_is_one_rejected_event)
{
    struct sender sender;
    open_sender(&sender, MEMORY_REFUSE, GOOD_LINE);
    for (size_t i = 1; i < 20000; i++)
        buffer_add_text(&sender.text, GOOD_LINE);
    sender.body.decode.body = buffer_slice(&sender.text);
    if (_i == 0) {
        sender.budget.limit = 32 * KIB;
        sender.body.decode.rejects_unreadable = true;
        sender.body.memory_policy = MEMORY_WAIT;
        ck_assert_int_eq(prepare(&sender), INGEST_WAIT);
        sender.body.memory_policy = MEMORY_REFUSE;
    } else {
        sender.config->limits.body_bytes = KIB;
    }
    assert_one_rejected(&sender, "\"omitted\":\"rest\"");
    close_sender(&sender);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_source_sets_the_time_of_arrival_but_not_the_order);
    tcase_add_loop_test(tests, an_unreadable_message_is_one_rejected_event, 0,
                        COUNT_OF(unreadable));
    tcase_add_loop_test(tests, a_message_that_is_too_large_is_one_rejected_event, 0, 2);
    tcase_add_loop_test(tests, a_rejection_is_reported_once_however_often_memory_fails, 0, 2);
    tcase_add_test(tests, a_body_is_charged_once_however_often_memory_or_the_backend_fails);
    tcase_add_test(tests, nothing_is_counted_before_the_outcome);
    tcase_add_test(tests, the_backends_refusal_reaches_only_a_sender_that_can_retry);
    tcase_add_test(tests, fewer_lines_are_taken_when_memory_is_short);
}
