#include <netinet/in.h>

#include "config/load.h"
#include "support/unit.h"
#include "util/alloc.h"
#include "util/files.h"

#define ONE_STREAM "streams: {s: {session_key: k, steps: {x: int64}}}\n"

static const char full[] =
    "listen: {http: '[::]:9000', admin: off}\n"
    "data_dir: /var/d/\n"
    "node: n-1\n"
    "threads: '3'\n"
    "limits: {memory: 64MiB, body: 1MiB, connections: 7, request_time: 2s, rejected: 0B}\n"
    "streams:\n"
    "  z: {session_key: k, steps: {x: int64}, public: true}\n"
    "  a:\n"
    "    version: 3\n"
    "    public: true\n"
    "    session_key: user\n"
    "    order_by: ts\n"
    "    context:\n"
    "      user: {type: int64, from: who.id}\n"
    "      locale: {type: string, default: \"${LOCALE}\", keep: first}\n"
    "    steps:\n"
    "      ts: {type: timestamp, unit: s, from: [day, time], format: '%d/%m/%Y %H.%M'}\n"
    "      item_id: {type: int64, min: -1, max: 9, missing: [-200, NA]}\n"
    "      item: {type: float, allow_nan: true, default: .nan, missing: -.inf, min: 0.5}\n"
    "      grid: {type: float, shape: [2, 3], dims: [rows, cols]}\n"
    "      tags: {type: string, shape: [-1, 2], default: []}\n"
    "      xyz: {type: float, from: [x, y, z]}\n"
    "    unknown: reject\n"
    "    steps_at: events\n"
    "    close: {idle: 1s, max_steps: 5, max_bytes: 1KiB, max_age: 2h, min_steps: 0, grace: 5ms,\n"
    "            gap: 1.5s, when: {item_id: [True, 2], kind: logout}}\n"
    "    output: {shards: 2, compression: zstd, rotate: {size: 1MB, age: 1m, records: 10}}\n";

static struct config *parse(const char *yaml)
{
    struct error error;
    struct config *config = config_parse("f", slice_of_text(yaml), &error);
    ck_assert_msg(config, "%s", error.message);
    return config;
}

static struct config *parse_full(void)
{
    setenv("LOCALE", "${en}", 1);
    struct config *config = parse(full);
    unsetenv("LOCALE");
    return config;
}

static void assert_full_features(const struct stream *stream)
{
    static const char *const sorted[] = {"grid", "item", "item_id", "tags", "ts", "xyz"};
    const struct feature *steps = stream->steps;
    ck_assert_uint_eq(stream->step_count, COUNT_OF(sorted));
    for (size_t i = 0; i < COUNT_OF(sorted); i++)
        ck_assert_ptr_eq(stream_find_feature(stream, sorted[i]), &steps[i]);
    ck_assert(steps[0].rank == 2 && steps[0].width == 6 && !steps[0].is_ragged);
    ck_assert_str_eq(steps[0].dims[1], "cols");
    ck_assert(steps[1].allow_nan && steps[1].min.real == 0.5 && !steps[1].max.is_set);
    ck_assert(slice_equal(buffer_slice(&steps[1].default_payload), slice_of("\0\0\xc0\x7f", 4)));
    ck_assert_str_eq(steps[1].missing[0], "-Infinity");
    ck_assert(steps[2].min.integer == -1 && steps[2].max.integer == 9 && !steps[2].has_default);
    ck_assert_str_eq(steps[2].missing[1], "NA");
    ck_assert(steps[3].is_ragged && steps[3].width == 2 && steps[3].has_default);
    ck_assert(steps[4].unit == UNIT_S && steps[4].rank == 0 && steps[4].from_count == 2);
    ck_assert_str_eq(steps[4].format, "%d/%m/%Y %H.%M");
    ck_assert(steps[5].rank == 1 && steps[5].shape[0] == 3 && steps[5].from_is_list);
    ck_assert_ptr_eq(stream->order_by, &steps[4]);

    ck_assert(stream->key.type == FEATURE_INT64 && !stream_find_feature(stream, "user"));
    ck_assert_str_eq(stream->key.from[0], "who.id");
    ck_assert(stream->context_count == 1 && stream->context[0].keep_first);
    ck_assert(slice_is(buffer_slice(&stream->context[0].default_payload), "\n\5${en}"));
}

static void assert_full_stream(const struct stream *stream)
{
    const struct close_rules *close = &stream->close;
    const struct rotation *rotate = &stream->output.rotate;
    assert_full_features(stream);
    ck_assert_str_eq(stream->name, "a");
    ck_assert(stream->version == 3 && stream->reject_unknown);
    ck_assert_str_eq(stream->steps_at, "events");
    ck_assert(close->idle_ms == 1000 && close->max_steps == 5 && close->max_bytes == 1024);
    ck_assert(close->max_age_ms == 7200000 && close->min_steps == 0 && close->grace_ms == 5);
    ck_assert(close->gap.is_set && close->gap.integer == 1500000);
    ck_assert(close->when.count == 2 && close->when.items[0].value_count == 2);
    ck_assert_str_eq(close->when.items[0].values[0], "true");
    ck_assert_str_eq(close->when.items[1].name, "kind");
    ck_assert_str_eq(close->when.items[1].values[0], "logout");
    ck_assert(stream->output.shards == 2 && stream->output.compression == COMPRESSION_ZSTD);
    ck_assert(rotate->max_bytes == 1000000 && rotate->max_age_ms == 60000);
    ck_assert_uint_eq(rotate->max_records, 10);
}

START_TEST(every_key_reaches_its_field)
{
    struct config *config = parse_full();
    const struct limits *limits = &config->limits;
    ck_assert(config->http.is_on && !config->http.is_loopback && !config->admin.is_on);
    ck_assert_uint_eq(ntohs(((struct sockaddr_in6 *)&config->http.socket)->sin6_port), 9000);
    ck_assert_str_eq(config->output_dir, "/var/d/out");
    ck_assert_str_eq(config->node, "n-1");
    ck_assert_uint_eq(config->threads, 3);
    ck_assert(limits->memory_bytes == 64 * MIB && limits->body_bytes == MIB);
    ck_assert(limits->connections == 7 && limits->request_time_ms == 2000);
    ck_assert_uint_eq(limits->rejected_bytes, 0);
    ck_assert_ptr_eq(config_find_stream(config, slice_of("zz", 1)), config->streams[1]);
    ck_assert_ptr_null(config_find_stream(config, slice_of_text("zz")));
    ck_assert(config->streams[0]->access.is_public);
    assert_full_stream(config->streams[0]);
    config_free(config);
}

START_TEST(the_source_gives_the_same_stream_without_access_or_environment)
{
    struct config *config = parse_full();
    const char *source = config->streams[0]->source;
    struct error error;
    struct stream *again = config_parse_stream(slice_of_text("a"), slice_of_text(source), &error);
    ck_assert_msg(again, "%s", error.message);
    assert_full_stream(again);
    ck_assert_str_eq(again->source, source);
    ck_assert(!again->access.is_public);
    stream_free(again);
    config_free(config);
}

START_TEST(defaults_are_filled_in_and_stored)
{
    struct config *config = parse(ONE_STREAM "limits:\n");
    const struct limits *limits = &config->limits;
    const struct stream *stream = config->streams[0];
    ck_assert_str_eq(config->http.text, "127.0.0.1:8470");
    ck_assert_str_eq(config->admin.text, "127.0.0.1:8472");
    ck_assert_str_eq(config->output_dir, "data/out");
    ck_assert(!config->node && config->threads == 0);
    ck_assert(limits->memory_bytes == GIB && limits->body_bytes == 32 * MIB);
    ck_assert(limits->connections == 10000 && limits->request_time_ms == 30000);
    ck_assert_uint_eq(limits->rejected_bytes, GIB);
    ck_assert(stream->key.type == FEATURE_STRING && !stream->order_by && !stream->access.is_public);
    ck_assert(stream->output.rotate.max_records == UINT64_MAX && !stream->close.gap.is_set);
    ck_assert_str_eq(stream->source,
                     "session_key: k\nsteps: {x: int64}\nversion: 1\ndedupe_window: 1h\n"
                     "unknown: ignore\nsteps_at: _steps\n"
                     "close: {idle: 30m, max_steps: 10000, max_bytes: 16MiB, max_age: 24h, "
                     "min_steps: 1, grace: 0s}\n"
                     "output:\n  shards: 4\n  compression: none\n  record: sequence\n"
                     "  rotate: {size: 256MiB, age: 10m}\n");
    config_free(config);
}

#define BYTES(literal)                                                                             \
    {                                                                                              \
        (const uint8_t *)(literal), sizeof(literal) - 1                                            \
    }

static const struct {
    const char *feature;
    struct slice payload;
} defaults[] = {
    {"type: int64, default: true", BYTES("\1")},
    {"type: int64, default: '300'", BYTES("\xac\2")},
    {"type: int64, shape: [3], default: 7", BYTES("\7\7\7")},
    {"type: int64, shape: [2, 2], default: [[1, 2], [3, 4]]", BYTES("\1\2\3\4")},
    {"type: int64, shape: [2, 2], default: [1, 2, 3, 4]", BYTES("\1\2\3\4")},
    {"type: int64, shape: [-1, 2], default: [[1, 2]]", BYTES("\1\2")},
    {"type: float, default: 1.5", BYTES("\0\0\xc0\x3f")},
    {"type: float, allow_nan: true, default: -.inf", BYTES("\0\0\x80\xff")},
    {"type: string, default: 1.50", BYTES("\n\0041.50")},
    {"type: string, default: True", BYTES("\n\4True")},
    {"type: string, default: ''", BYTES("\n\0")},
    {"type: bytes, default: aGk=", BYTES("\n\2hi")},
    {"type: timestamp, default: 0", BYTES("\0")},
    {"type: timestamp, default: '1970-01-01T00:00:01Z'", BYTES("\xc0\x84\x3d")},
};

START_TEST(a_default_becomes_a_whole_payload)
{
    char *yaml =
        alloc_format("streams: {s: {session_key: k, steps: {x: {%s}}}}", defaults[_i].feature);
    struct config *config = parse(yaml);
    ck_assert(slice_equal(buffer_slice(&config->streams[0]->steps[0].default_payload),
                          defaults[_i].payload));
    config_free(config);
    free(yaml);
}

static const char *const listeners[] = {
    "{http: 'localhost:0', admin: 'localhost:0'}",
    "{http: '[::1]:80', admin: '0.0.0.0:80'}",
    "{http: '127.0.0.2:80', admin: '127.0.0.1:80'}",
    "{http: '[::ffff:127.0.0.1]:80'}",
};

START_TEST(loopback_needs_no_public)
{
    char *yaml = alloc_format(ONE_STREAM "listen: %s", listeners[_i]);
    struct config *config = parse(yaml);
    ck_assert(config->http.is_loopback);
    config_free(config);
    free(yaml);
}

START_TEST(a_file_is_loaded_or_named)
{
    struct error error;
    ck_assert_ptr_null(config_load("c.yaml", &error));
    ck_assert_str_eq(error.message, "cannot open c.yaml: No such file or directory");
    ck_assert_ptr_null(config_load(".", &error));
    ck_assert_str_eq(error.message, "cannot read .: Is a directory");
    ck_assert(file_replace("c.yaml", slice_of_text(ONE_STREAM), &error));
    struct config *config = config_load("c.yaml", &error);
    ck_assert(config && config->stream_count == 1);
    config_free(config);
}

/* Under the sanitizers, this also shows that no failure leaks or reads astray. */
START_TEST(a_damaged_config_is_refused_with_a_line_or_still_round_trips)
{
    static const char noise[] = " \n:,-[]{}0a~'";
    uint64_t seed = 3;
    size_t accepted = 0;
    setenv("LOCALE", "en", 1);
    for (int round = 0; round < 2000; round++) {
        struct buffer text = {0};
        size_t at = unit_random(&seed, sizeof full - 12);
        buffer_add(&text, full, at);
        buffer_add(&text, &noise[unit_random(&seed, sizeof noise - 1)], unit_random(&seed, 2));
        buffer_add_text(&text, full + at + unit_random(&seed, 12));
        struct error error;
        struct config *config = config_parse("f", buffer_slice(&text), &error);
        ck_assert_msg(config || strspn(error.message + 2, "0123456789") > 0, "%s", error.message);
        for (size_t i = 0; config && i < config->stream_count; i++, accepted++) {
            const char *source = config->streams[i]->source;
            struct stream *again =
                config_parse_stream(slice_of_text("s"), slice_of_text(source), &error);
            ck_assert_msg(again, "%s", error.message);
            ck_assert_str_eq(again->source, source);
            stream_free(again);
        }
        config_free(config);
        buffer_free(&text);
    }
    ck_assert_uint_gt(accepted, 100);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, every_key_reaches_its_field);
    tcase_add_test(tests, the_source_gives_the_same_stream_without_access_or_environment);
    tcase_add_test(tests, defaults_are_filled_in_and_stored);
    tcase_add_loop_test(tests, a_default_becomes_a_whole_payload, 0, COUNT_OF(defaults));
    tcase_add_loop_test(tests, loopback_needs_no_public, 0, COUNT_OF(listeners));
    tcase_add_test(tests, a_file_is_loaded_or_named);
    tcase_add_test(tests, a_damaged_config_is_refused_with_a_line_or_still_round_trips);
}
