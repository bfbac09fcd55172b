#include "config/load.h"
#include "support/unit.h"

#define KEYS(text) "{session_key: k, steps: {x: int64}, " text "}"
#define STREAM(text) "streams: {s: " KEYS(text) "}\n"
#define PAIR(first, second) "streams: {s: " KEYS(first) ", t: " KEYS(second) "}"
#define ROUTE "routes: [{path: /b}], "

/* A config, and a part of its message. */
static const char *const refusals[][2] = {
    {STREAM("tokens: ['']"), "tokens[0]: a token has 1 to 256 ASCII characters"},
    {STREAM("tokens: [a, 'secret x']"), "tokens[1]: a token has"},
    {STREAM("tokens: [{secret: x}]"), "tokens[0]: expected"},
    {STREAM("") "admin_tokens: ['secret x']", "admin_tokens[0]: a token has"},
    {STREAM("origins: [shop.example]"), "expected an origin such as"},
    {STREAM("origins: ['https://shop.example/cart']"), "with no path"},
    {STREAM("origins: ['https://*.example']"), "expected an origin"},
    {STREAM("routes: /b"), "expected a list such as"},
    {STREAM("routes: [{events_at: b}]"), "path is missing"},
    {STREAM("routes: [{path: b}]"), "expected a path such as"},
    {STREAM("routes: [{path: '/b?x'}]"), "expected a path such as"},
    {STREAM("routes: [{path: /v1/streams/t/events}]"), "seqd serves that path itself"},
    {STREAM("routes: [{path: /healthz}]"), "seqd serves that path itself"},
    {STREAM("routes: [{path: /b}, {path: /b}]"), "/b is listed twice"},
    {PAIR(ROUTE, ROUTE), "has the path /b too"},
    {PAIR(ROUTE "tokens: [secret]", ROUTE), "has the path /b too"},
    {PAIR(ROUTE "tokens: [a, secret]", ROUTE "tokens: [secret]"), "tokens of its own"},
    {STREAM("lines: '127.0.0.1:5170', tokens: [secret]"), "remove `lines` or `tokens`"},
    {STREAM("lines: '0.0.0.0:5170'"), "add `public: true`"},
    {STREAM("lines: '127.0.0.1:8471'"), "a listener under `listen` has that port"},
    {PAIR("lines: '127.0.0.1:5170'", "lines: '127.0.0.1:5170'"), "has that port"},
    {STREAM("tokens: []") "listen: {tcp: '0.0.0.0:1'}", "anyone who reaches 0.0.0.0:1"},
    {STREAM("mqtt: {}"), "topic is missing"},
    {STREAM("mqtt: {topic: [a, 'b/#/c']}"), "mqtt.topic[1]: # can only be the last level"},
    {STREAM("mqtt: {topic: ['a/+', '+/b']}"), "+/b overlaps a/+"},
    {STREAM("steps_at: s, mqtt: {topic: '{s}'}"), "{s} is the stream's steps_at"},
    {PAIR("mqtt: {topic: 'a/#'}", "mqtt: {topic: [b, a]}"), "a overlaps a/# of stream s"},
    {STREAM("mqtt: {topic: a}") "listen: {mqtt: '0.0.0.0:1'}", "anyone who reaches 0.0.0.0:1"},
    {STREAM("") "listen: {mqtt: '127.0.0.1:8470'}", "need different ports"},
    {STREAM("lines: '127.0.0.1:1'") "listen: {mqtt: '127.0.0.1:1'}", "has that port"},
    {STREAM("") "tls: {cert: c}", "key is missing"},
    {STREAM("context: {k: {type: string, from: [a, b]}}, dedupe_by: b"), "b is the session key"},
    {STREAM("context: {k: {type: string, from: [a, b], shape: [2]}}"), "only `type` and `from`"},
};

START_TEST(a_mistake_is_refused_without_quoting_a_token)
{
    struct error error;
    struct config *config = config_parse("f", slice_of_text(refusals[_i][0]), &error);
    ck_assert_msg(!config, "took %s", refusals[_i][0]);
    ck_assert_msg(strstr(error.message, refusals[_i][1]), "%s", error.message);
    ck_assert_msg(!strstr(error.message, "secret"), "%s", error.message);
}

static struct config *parse(const char *yaml)
{
    struct error error;
    struct config *config = config_parse("f", slice_of_text(yaml), &error);
    ck_assert_msg(config, "%s", error.message);
    return config;
}

START_TEST(origins_are_spelled_as_browsers_do)
{
    struct config *config =
        parse(STREAM("origins: ['HTTPS://Shop.Example:443/', 'http://a:443', 'http://a:80', '*']"));
    const char *const expected[] = {"https://shop.example", "http://a:443", "http://a", "*"};
    const struct names *origins = &config->streams[0]->access.origins;
    ck_assert_uint_eq(origins->count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        ck_assert_str_eq(origins->items[i], expected[i]);
    config_free(config);
}

START_TEST(tokens_let_streams_share_a_path_beyond_loopback_and_are_not_stored)
{
    struct config *config = parse(
        PAIR(ROUTE "tokens: [secret1]",
             "routes: [{path: /b, events_at: e}], tokens: secret2") "\n"
                                                                    "listen: {http: '0.0.0.0:1'}");
    const struct stream *second = config->streams[1];
    ck_assert_str_eq(second->access.tokens.items[0], "secret2");
    ck_assert_str_eq(access_find_route(&second->access, slice_of_text("/b"))->events_at, "e");
    ck_assert_ptr_null(access_find_route(&second->access, slice_of_text("/b/")));
    ck_assert_ptr_null(strstr(second->source, "secret"));
    config_free(config);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_mistake_is_refused_without_quoting_a_token, 0, COUNT_OF(refusals));
    tcase_add_test(tests, origins_are_spelled_as_browsers_do);
    tcase_add_test(tests, tokens_let_streams_share_a_path_beyond_loopback_and_are_not_stored);
}
