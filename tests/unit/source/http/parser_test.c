#include "source/http/parser.h"

#include "support/unit.h"
#include "util/alloc.h"
#include "util/buffer.h"

#define POST "POST /p HTTP/1.1\r\n"
#define CHUNKED POST "Transfer-Encoding: chunked\r\n\r\n"

static void describe_head(const struct http_head *head, struct buffer *to)
{
    buffer_format(to, "%s %.*s%s%s", llhttp_method_name(head->method), SLICE_PRINTF(head->target),
                  head->keeps_alive ? "" : " last", head->expects_continue ? " waits" : "");
    if (head->content_encoding.data)
        buffer_format(to, " encoding=%.*s", SLICE_PRINTF(head->content_encoding));
    if (head->idempotency_key.data)
        buffer_format(to, " key=%.*s", SLICE_PRINTF(head->idempotency_key));
    if (head->origin.data)
        buffer_format(to, " origin=%.*s", SLICE_PRINTF(head->origin));
    buffer_add_text(to, " [");
}

/* Describes the steps that `input` gives, and returns false after an error. */
static bool drain(struct http_parser *parser, struct slice *input, struct buffer *to)
{
    for (;;) {
        switch (http_parser_next(parser, input)) {
        case HTTP_STEP_MORE:
            return true;
        case HTTP_STEP_HEAD:
            describe_head(&parser->head, to);
            break;
        case HTTP_STEP_BODY:
            buffer_add_slice(to, parser->piece);
            break;
        case HTTP_STEP_END:
            buffer_add_text(to, "]");
            break;
        case HTTP_STEP_ERROR:
            to->size = 0;
            buffer_format(to, "%d", parser->error_status);
            return false;
        }
    }
}

/* The input arrives `step` bytes at a time, and lies in a fresh allocation of its exact size each
 * time, so that the sanitizer sees any pointer that was kept and any read past the end. */
static struct buffer describe(struct slice text, size_t step)
{
    struct http_parser parser = {0};
    struct buffer description = {0};
    bool is_sound = true;
    for (size_t taken = 0, arrived = 0; is_sound && arrived < text.size;) {
        arrived = MIN(arrived + step, text.size);
        uint8_t *copy = alloc_bytes(arrived - taken);
        struct slice input =
            slice_between(copy, slice_put(copy, slice_of(text.data + taken, arrived - taken)));
        is_sound = drain(&parser, &input, &description);
        taken = arrived - input.size;
        free(copy);
    }
    buffer_reserve(&description, 1);
    return description;
}

static void assert_parses(const char *text, size_t step, const char *expected)
{
    struct buffer description = describe(slice_of_text(text), step);
    ck_assert_msg(slice_is(buffer_slice(&description), expected),
                  "in steps of %zu: expected \"%s\", got \"%s\"", step, expected,
                  buffer_text(&description));
    buffer_free(&description);
}

static const struct {
    const char *text, *expected;
} cases[] = {
    {"GET /a?b HTTP/1.1\r\n\r\n", "GET /a?b []"},
    {POST "content-LENGTH: 3\r\n\r\na\nc", "POST /p [a\nc]"},
    {POST "Content-Length: 3\r\n\r\nab", "POST /p [ab"},
    {POST "Content-Length: 1\r\n\r\na\r\n" POST "\r\n" CHUNKED "1\r\nb\r\n0\r\n\r\n" POST "\r\n",
     "POST /p [a]POST /p []POST /p [b]POST /p []"},
    {CHUNKED "2;x=y\r\n\n \r\nA\r\n012345678\r\r\n0\r\nOrigin: x\r\n\r\n",
     "POST /p [\n 012345678\r]"},
    {POST "Connection: close\r\n\r\n", "POST /p last []"},
    {"GET / HTTP/1.0\r\n\r\n", "GET / last []"},
    {"GET / HTTP/1.0\r\nConnection: keep-alive\r\nExpect: 100-continue\r\n\r\n", "GET / []"},
    {POST "Expect: 100-Continue\r\nContent-Length: 1\r\n\r\n", "POST /p waits ["},
    {POST "Content-Encoding:  gzip \t\r\nOrigin: null\r\n\r\n",
     "POST /p encoding=gzip origin=null []"},
    {POST "idempotency-KEY: a b \r\n\r\n", "POST /p key=a b []"},
    {POST "Idempotency-Key: a\r\nIdempotency-Key: b\r\n\r\n", "400"},
    {POST "Origin:\r\nX: y\r\n\r\n", "POST /p origin= []"},
    {POST "Connection: Upgrade\r\nUpgrade: h2c\r\nContent-Length: 1\r\n\r\na"
          "GET / HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n\r\n" POST "\r\n",
     "POST /p [a]GET / []POST /p []"},

    {"POST /p HTTP/1.1\n\n", "400"},
    {"POST /p HTTP/1.1\nA: b\r\n\r\n", "400"},
    {POST "A: b\r\n\n", "400"},
    {POST "A: b\rC: d\r\n\r\n", "400"},
    {POST ": b\r\n\r\n", "400"},
    {POST "A: b\r\n c\r\n\r\n", "400"},
    {POST "A: b\r\n\tc\r\n\r\n", "400"},
    {POST "A : b\r\n\r\n", "400"},
    {POST "Content-Length : 1\r\n\r\na", "400"},
    {POST "Content-Length: -1\r\n\r\n", "400"},
    {POST "Content-Length:\r\n\r\n", "400"},
    {POST "Content-Length: 99999999999999999999\r\n\r\n", "400"},
    {POST "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", "400"},
    {POST "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", "400"},
    {POST "Transfer-Encoding: gzip, chunked\r\n\r\n", "400"},
    {POST "Transfer-Encoding:\r\n\r\n", "400"},
    {"POST /p HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n", "400"},
    {CHUNKED "1\na\r\n0\r\n\r\n", "400"},
    {CHUNKED "1\r\nab\r\n0\r\n\r\n", "400"},
    {CHUNKED "x\r\n", "400"},
    {CHUNKED "0\r\n\n", "400"},
    {CHUNKED "0\r\nA: b\r\n c\r\n\r\n", "400"},
    {"GET /\r\n\r\n", "400"},
    {"PRI * HTTP/2.0\r\n\r\n", "400"},
    {"\x16\x03\x01", "400"},
    {"G\n", "400"},
    {POST "Content-Encoding: gzip\r\nContent-Encoding: gzip\r\n\r\n", "415"},
};

START_TEST(the_result_is_the_same_however_the_bytes_arrive)
{
    for (size_t step = 1; step <= strlen(cases[_i].text); step++)
        assert_parses(cases[_i].text, step, cases[_i].expected);
}

START_TEST(a_head_may_fill_the_limit_but_not_pass_it)
{
    int filler = (int)(HTTP_HEAD_MAX - strlen(POST "A: \r\n\r\n"));
    char *fits = alloc_format(POST "A: %0*d\r\n\r\n", filler, 0);
    char *passes = alloc_format(POST "A: %0*d\r\n\r\n", filler + 1, 0);
    for (size_t step = 1; step <= 2 * HTTP_HEAD_MAX; step *= 8) {
        assert_parses(fits, step, "POST /p []");
        assert_parses(passes, step, "431");
    }
    free(fits);
    free(passes);
}

START_TEST(trailers_are_bounded)
{
    char *text = alloc_format(CHUNKED "0\r\nA: %0*d", (int)HTTP_HEAD_MAX, 0);
    assert_parses(text, 1000, "431");
    free(text);
}

START_TEST(damaged_requests_parse_alike_whole_and_in_pieces)
{
    static const char alphabet[] = "\r\n\r\n \t:;01aG\x80";
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        char *text = alloc_text(cases[unit_random(&seed, COUNT_OF(cases))].text);
        size_t size = strlen(text);
        size_t at = unit_random(&seed, size);
        text[at] = alphabet[unit_random(&seed, sizeof alphabet - 1)];
        struct buffer whole = describe(slice_of_text(text), size);
        assert_parses(text, 1 + unit_random(&seed, 7), buffer_text(&whole));
        buffer_free(&whole);
        free(text);
    }
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_result_is_the_same_however_the_bytes_arrive, 0, COUNT_OF(cases));
    tcase_add_test(tests, a_head_may_fill_the_limit_but_not_pass_it);
    tcase_add_test(tests, trailers_are_bounded);
    tcase_add_test(tests, damaged_requests_parse_alike_whole_and_in_pieces);
}
