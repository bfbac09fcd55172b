#include "config/load.h"
#include "support/unit.h"

#define TOP(text) "streams: {s: {session_key: k, steps: {x: int64}}}\n" text
#define STREAM(text) "streams:\n  s: {" text "}"
#define RULES(text)                                                                                \
    STREAM("session_key: k, steps: {n: int64, t: timestamp, v: {type: float, shape: [2]}}, " text)
#define STEPS(text) STREAM("session_key: k, steps: {" text "}")
#define FEATURE(text) STEPS("x: {" text "}")

/* A config, and a part of its message. */
static const char *const refusals[][2] = {
    {"", "f:1: streams is missing; add it"},
    {"- a", "f:1: expected a map of keys and values, got a list"},
    {"streams:", "f:1: streams: expected at least one stream"},
    {TOP("datadir: d"), "f:2: datadir: unknown key; did you mean data_dir?"},
    {TOP("listen: {gopher: 1}"),
     "f:2: listen.gopher: unknown key; the keys here are http, tcp, admin"},
    {TOP("listen: {http: 8470}"), "listen.http: expected an address such as"},
    {TOP("listen: {http: 'example.org:80'}"), "expected an address"},
    {TOP("listen: {http: '127.0.0.1:65536'}"), "expected an address"},
    {TOP("listen: {http: '::1:80'}"), "expected an address"},
    {TOP("listen: {http: '[:80'}"), "expected an address"},
    {TOP("listen: {http: 'localhost:8472'}"), "need different ports"},
    {TOP("listen: {admin: '0.0.0.0:8470'}"), "need different ports"},
    {TOP("listen: {admin: '[::]:8470'}"), "need different ports"},
    {TOP("listen: {http: '0.0.0.0:80'}"), "f:1: streams.s: anyone who reaches 0.0.0.0:80"},
    {TOP("listen: {http: '[::ffff:10.0.0.1]:80'}"), "add `tokens`, or `public: true`"},
    {TOP("data_dir: ''"), "data_dir: expected some text"},
    {TOP("output_dir: data/"), "output_dir: this is data_dir too"},
    {TOP("node: ../n"), "node: expected up to 64 letters"},
    {TOP("threads: 0"), "threads: expected a whole number from 1 to 256, got \"0\""},
    {TOP("threads: -18446744073709551615"), "expected a whole number"},
    {TOP("limits: {memory: 1MiB}"), "limits.memory: 1MiB is too little; write at least 16MiB"},
    {TOP("limits: {body: 2GiB}"), "limits.body: 2GiB is too much; write at most 1GiB"},

    {"streams: {a-b: {}}", "streams.a-b: \"a-b\" is no valid name"},
    {STREAM(""), "f:2: streams.s: session_key is missing"},
    {STREAM("session_key: k"), "steps is missing"},
    {STREAM("session_key: a.b, steps: {x: int64}"), "`key: {type: string, from: \"a.b\"}`"},
    {STEPS(""), "steps: add at least one feature"},
    {STEPS("k: string"), "declare it under context"},
    {RULES("context: {k: float}"), "context.k: the session key must be one string or int64"},
    {RULES("context: {k: {type: string, default: a}}"), "context.k.default: the session key has"},
    {RULES("context: [a]"), "context: expected a map of names and types"},
    {RULES("context: {n: int64}"), "n is the name of both a step feature and a context feature"},
    {RULES("order_by: k"), "order_by: expected the name of a feature under steps"},
    {RULES("order_by: v"), "v must be one int64, float or timestamp"},
    {RULES("dedupe_by: k"), "dedupe_by: k is the session key, which all events of a session share"},
    {RULES("context: {k: {type: string, from: u}}, dedupe_by: k"), "u is the session key"},
    {RULES("context: {k: {type: string, from: u}}, dedupe_by: u"), "u is the session key"},
    {RULES("context: {c: {type: string, from: k}}, dedupe_by: c"), "k is the session key"},
    {RULES("dedupe_by: _received"), "dedupe_by: _received is the time of arrival"},
    {RULES("context: {c: {type: timestamp, from: _received}}, dedupe_by: c"), "time of arrival"},
    {RULES("dedupe_by: _end"), "dedupe_by: _end has another meaning"},
    {RULES("dedupe_by: e, steps_at: e"), "dedupe_by: e has another meaning"},
    {RULES("dedupe_by: v"), "dedupe_by: v has a shape"},
    {RULES("dedupe_by: [a, b]"), "dedupe_by: expected some text"},
    {RULES("rate: 5"), "rate: expected a map"},
    {RULES("rate: {per_second: 5}"), "burst is missing; add it, as in `burst: 20000`"},
    {RULES("rate: {per_second: 0, burst: 1}"), "rate.per_second: expected a whole number from 1"},
    {RULES("unknown: drop"), "unknown: expected ignore or reject, got \"drop\""},
    {RULES("steps_at: k"), "steps_at: k is read from that field"},
    {RULES("steps_at: _end"), "_end has another meaning"},
    {RULES("close: {idle: 30}"), "f:2: streams.s.close.idle: \"30\" has no unit; write 30s or 30m"},
    {RULES("close: {min_steps: 3, max_steps: 2}"), "min_steps: this is above max_steps (2)"},
    {RULES("close: {gap: 1s}"), "add order_by"},
    {RULES("order_by: t, close: {gap: 5}"), "gap: \"5\" has no unit"},
    {RULES("order_by: n, close: {gap: 5s}"), "n is no timestamp, so write a plain number"},
    {RULES("order_by: n, close: {gap: -1}"), "gap: expected 0 or more"},
    {RULES("close: {when: {n: [1, done]}}"), "when.n[1]: expected an integer, got \"done\""},
    {RULES("close: {when: {v: 1}}"), "v has a shape"},
    {RULES("close: {when: {e: []}}"), "got an empty list"},
    {RULES("close: {when: {k: a}}"), "when.k: name a feature or field"},
    {RULES("output: {compression: lz4}"), "expected none, gzip or zstd"},
    {RULES("output: {record: nested}"), "expected sequence or flat"},
    {RULES("output: {split: {train: 90, eval: 5}}"), "add up to 95, not 100"},
    {STREAM("session_key: k, steps: {x: {type: int64, shape: [-1]}, x_lengths: int64}, "
            "output: {record: flat}"),
     "both the lengths of x in a flat record and a step feature"},
    {RULES("output: {shards: 1025}"), "from 1 to 1024"},

    {STEPS("x: int"), "steps.x: expected int64, float, string, bytes or timestamp, got \"int\""},
    {STEPS("x: [int64]"), "expected a type such as int64"},
    {STEPS("seqd_x: int64"), "starts with seqd_"},
    {STEPS("_x: int64"), "`from` can read a field of any name"},
    {STEPS("x: {type: float, shape: [2, 2]}, x_shape: int64"), "and the shape of x (line 2)"},
    {FEATURE("default: 1"), "type is missing"},
    {FEATURE("type: float, shape: [0, 2]"), "shape[0]: expected a size of 1 or more"},
    {FEATURE("type: float, shape: [2, -1]"), "only the first may be -1"},
    {FEATURE("type: float, shape: [1, 1, 1, 1, 1, 1, 1, 1, 1]"), "at most 8 dimensions"},
    {FEATURE("type: float, shape: [4096, 4097]"), "at most 16777216 values"},
    {FEATURE("type: float, shape: [2, 99999999999999999999]"), "at most 16777216 values"},
    {FEATURE("type: float, shape: [-1], dims: [n]"), "only a fixed shape has dims"},
    {FEATURE("type: float, shape: [2, 3], dims: [n]"), "one name for each dimension: 2, not 1"},
    {FEATURE("type: float, shape: [2], dims: [k]"), "a dimension of x and the session key"},
    {FEATURE("type: float, shape: [2], dims: [seqd_length]"), "dims[0]: \"seqd_length\" starts"},
    {FEATURE("type: float, shape: [2], from: [a, b, c]"), "3 fields do not fill the shape"},
    {FEATURE("type: float, from: [a, [b]]"), "from[1]: expected a number or text"},
    {FEATURE("type: int64, from: _received"), "write {type: timestamp, from: _received}"},
    {RULES("source: {topic: t}"), "streams.s.source: brokers is missing"},
    {RULES("source: {brokers: b, topic: '^t.*'}"), "source.topic: expected up to 249 letters"},
    {RULES("source: {brokers: b, topic: t, start: now}"), "start: expected earliest or latest"},
    {RULES("source: {brokers: b, topic: t, options: {group.id: g}}"), "seqd sets this itself"},
    {RULES("source: {brokers: b, topic: t, options: {isolation.level: a}}"), "seqd sets this"},
    {RULES("source: {brokers: b, topic: t}") "\noutput_dir: o\nkafka: {brokers: b}",
     "f:2: streams.s.source: a source is read by one node"},
    {FEATURE("type: int64, unit: s"), "unit: only a timestamp has this"},
    {FEATURE("type: string, format: '%Y'"), "format: only a timestamp has this"},
    {FEATURE("type: int64, allow_nan: true"), "only a float has this"},
    {FEATURE("type: string, max: 1"), "only a number or timestamp has this"},
    {FEATURE("type: int64, keep: first"), "keep: only context has this"},
    {FEATURE("type: int64, max: 1, min: 2"), "max: this is below min"},
    {FEATURE("type: float, max: 0.1, min: 0.2"), "max: this is below min"},
    {FEATURE("type: float, min: .nan"), "min: expected a finite number"},
    {FEATURE("type: int64, default: 0, min: 1"), "default: expected at least 1"},
    {FEATURE("type: timestamp, default: 0, min: 2020-01-01"), "0 lies outside min and max"},
    {FEATURE("type: float, default: .nan"), "allow_nan"},
    {FEATURE("type: string, default: null"), "a record has no null"},
    {FEATURE("type: int64, default: [1]"), "default: expected one value, got a list"},
    {FEATURE("type: int64, shape: [-1], default: 0"), "a list such as []"},
    {FEATURE("type: int64, shape: [-1, 2], default: [1]"), "needs a multiple of 2 values"},
    {FEATURE("type: int64, shape: [2], default: [1]"), "needs 2 values, but this has 1"},
    {FEATURE("type: int64, shape: [2, 2], default: [[1, 2, 3], [4]]"), "default[0]: the shape"},
    {FEATURE("type: string, shape: [4096, 4096], default: long"), "fills more than 64MiB"},
};

START_TEST(a_mistake_is_refused_with_its_place_and_cause)
{
    struct error error;
    struct config *config = config_parse("f", slice_of_text(refusals[_i][0]), &error);
    ck_assert_msg(!config, "took %s", refusals[_i][0]);
    ck_assert_msg(strstr(error.message, refusals[_i][1]), "%s\nlacks: %s", error.message,
                  refusals[_i][1]);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_mistake_is_refused_with_its_place_and_cause, 0,
                        COUNT_OF(refusals));
}
