/* A config that any release stored must be read by this one, with the same meaning. */
#include "config/load.h"
#include "support/unit.h"
#include "util/wire.h"

#define STORED(text) "session_key: k\nsteps: {n: int64}\n" text
#define FEATURE(text) "session_key: k\nsteps: {x: {" text "}}\n"

static struct stream *parse_stored(const char *source)
{
    struct error error;
    struct stream *stream = config_parse_stream(slice_of_text("s"), slice_of_text(source), &error);
    ck_assert_msg(stream, "%s", error.message);
    return stream;
}

/* Today's checks refuse each of these in a user's config. */
static const char *const mistakes[] = {
    STORED("dedupe_by: _received"),
    STORED("steps_at: k"),
    STORED("close: {min_steps: 3, max_steps: 2}"),
    STORED("close: {when: {n: [purchase]}}"),
    FEATURE("type: int64, min: 2, max: 1"),
    FEATURE("type: int64, allow_nan: true"),
    FEATURE("type: int64, from: _received"),
    FEATURE("type: timestamp, format: '%F %T %Z', default: '1970-01-02 00:00:00 CEST'"),
    FEATURE("type: timestamp, format: '%Y%m%d%H', unit: s, default: 2014102100"),
    FEATURE("type: timestamp, format: '%F %H %p', min: '2020-01-01 03 PM'"),
};

START_TEST(checks_are_for_the_users_config_alone)
{
    stream_free(parse_stored(mistakes[_i]));

    struct buffer yaml = {0};
    buffer_add_text(&yaml, "streams:\n s:\n  ");
    for (const char *at = mistakes[_i]; *at; at++)
        buffer_format(&yaml, "%c%s", *at, *at == '\n' ? "  " : "");
    struct error error;
    ck_assert_ptr_null(config_parse("f", buffer_slice(&yaml), &error));
    ck_assert_ptr_nonnull(strstr(error.message, "streams.s."));
    buffer_free(&yaml);
}
END_TEST

/* The edges of what 0.1.0 took. Add to these, and never change one. */
static const char *const released[] = {
    STORED("version: 9223372036854775807\ndedupe_window: 3650d\n"
           "close: {idle: 3650d, max_steps: 2147483648, max_bytes: 1GiB, max_age: 3650d,"
           " min_steps: 2147483648, grace: 3650d}\n"
           "output: {shards: 1024, rotate: {size: 4096GiB, age: 3650d, records: 1000000000000}}"),
    STORED("dedupe_window: 1ms\nclose: {idle: 1ms, max_steps: 1, max_bytes: 1B, max_age: 1ms,"
           " min_steps: 0}\noutput: {shards: 1, rotate: {size: 1B, age: 1ms, records: 1}}"),
    STORED("dedupe_by: 'ids[0'\nsteps_at: 'a]b'\nclose: {when: {'p[=]': [1]}}"),
    STORED("context: {window: int64, hold: int64, skip: int64}"),
    STORED("csv: {delimiter: '|', decimal: ',', encoding: UTF-16BE, header_line: 100000}"),
    FEATURE("type: int64, from: 'items[x'"),
    FEATURE("type: float, from: ['a..b', '.', '[]']"),
    FEATURE("type: timestamp, format: '%H:%M %p %Z %q'"),
    FEATURE("type: float, shape: [4096, 4096], dims: [a, b]"),
    FEATURE("type: bytes, default: YQ"),
};

START_TEST(what_a_release_took_is_still_read)
{
    stream_free(parse_stored(released[_i]));
}
END_TEST

START_TEST(a_time_keeps_a_default_that_events_could_not_have)
{
    struct stream *stream = parse_stored(
        FEATURE("type: timestamp, format: '%F %T %Z', default: '1970-01-02 00:00:00 CEST'"));
    struct cursor payload = cursor_of(buffer_slice(&stream->steps[0].default_payload));
    ck_assert_uint_eq(cursor_varint(&payload), UINT64_C(86400000000));
    stream_free(stream);
}
END_TEST

static const struct {
    const char *source;
    int64_t seconds;
} stored_times[] = {
    {FEATURE("type: timestamp, format: '%Y%m%d%H', unit: s, default: 2014102100"), 2014102100},
    {FEATURE("type: timestamp, format: '%b %d', default: 'Jan 02'"), 86400},
    {FEATURE("type: timestamp, format: '%F %H %p', default: '1970-01-01 03 PM'"), 10800},
    {FEATURE("type: timestamp, format: '%G-%V-%u', default: '2020-10-3'"), 0},
    {FEATURE("type: timestamp, format: '%a %F', default: 'Mon 1970-01-02'"), 86400},
    {FEATURE("type: timestamp, format: '%s %z', default: '86400 +0100'"), 82800},
    /* 0.1.0 refused this one. */
    {FEATURE("type: timestamp, format: '%Y%m%d', default: 19700102"), 86400},
};

START_TEST(a_stored_time_keeps_its_value)
{
    struct stream *stream = parse_stored(stored_times[_i].source);
    struct cursor payload = cursor_of(buffer_slice(&stream->steps[0].default_payload));
    ck_assert_int_eq((int64_t)cursor_varint(&payload), stored_times[_i].seconds * 1000000);
    stream_free(stream);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_stored_time_keeps_its_value, 0, COUNT_OF(stored_times));
    tcase_add_loop_test(tests, checks_are_for_the_users_config_alone, 0, COUNT_OF(mistakes));
    tcase_add_loop_test(tests, what_a_release_took_is_still_read, 0, COUNT_OF(released));
    tcase_add_test(tests, a_time_keeps_a_default_that_events_could_not_have);
}
