#include "config/load.h"
#include "config/versions.h"
#include "support/unit.h"

#define V(version, rest) "{version: " #version ", session_key: k, " rest "}"
#define STEPS(version, more) V(version, "steps: {n: int64, " more "}")
#define X(version, options) STEPS(version, "x: {" options "}")
#define CONTEXT(version, context) V(version, "context: {" context "}, steps: {n: int64}")

/* A history whose last stream is the new one, and a part of the message if that is refused. */
static const struct {
    const char *sources[4];
    const char *refusal;
} cases[] = {
    {{STEPS(7, "")}, NULL},
    {{STEPS(1, ""), STEPS(5, "")}, NULL},
    {{STEPS(1, "a: float, b: string"), STEPS(1, "b: {type: string}, a: float")}, NULL},
    {{X(1, "type: float, shape: [2], default: 1"),
      X(1, "default: [1.0, 1e0], shape: [2], type: float")},
     NULL},
    {{X(1, "type: int64"), X(1, "type: int64, from: y, min: 0, missing: [-1]")}, NULL},
    {{CONTEXT(1, ""), CONTEXT(1, "k: {type: bytes, from: a.b}")}, NULL},
    {{STEPS(1, ""), X(2, "type: float, default: 0")}, NULL},
    {{X(1, "type: float"), STEPS(2, "")}, NULL},
    {{X(1, "type: float, default: 0"), X(2, "type: float")}, NULL},
    {{X(1, "type: float"), STEPS(2, ""), X(3, "type: float, default: 0")}, NULL},
    {{X(1, "type: float, shape: [2]"), X(2, "type: float, shape: [2], dims: [d]")}, NULL},

    {{STEPS(1, ""), X(1, "type: float, default: 0")},
     "streams.s.steps.x: this feature was added, but the version is still 1; write `version: 2`"},
    {{STEPS(1, ""), X(1, "type: float")}, "give it a `default`, and write `version: 2`"},
    {{CONTEXT(3, "c: int64"), CONTEXT(3, "")},
     "streams.s.context.c: this feature was removed, but the version is still 3; write `version: "
     "4`"},
    {{X(1, "type: float, default: 0"), X(1, "type: float, default: 1")}, "the default was changed"},
    {{X(1, "type: float, shape: [-1]"), X(1, "type: float, shape: [-1], default: []")},
     "a default was added"},
    {{X(1, "type: float, default: 0"), X(1, "type: float")}, "the default was removed"},
    {{X(1, "type: float, shape: [2]"), X(1, "type: float, shape: [2], dims: [d]")},
     "the dims were changed"},
    {{X(1, "type: float, shape: [2, 2], dims: [a, b]"),
      X(1, "type: float, shape: [2, 2], dims: [a, c]")},
     "the dims were changed"},
    {{CONTEXT(1, ""), CONTEXT(2, "c: int64")}, "context.c: this feature was added after version 1"},
    {{X(1, "type: float"), STEPS(2, ""), X(3, "type: float")}, "added after version 2"},
    {{X(1, "type: int64"), X(2, "type: timestamp")},
     "steps.x: the type is timestamp, but was int64 in version 1; change it back, or give the "
     "feature a new name"},
    {{X(1, "type: float, shape: [2, 3]"), X(2, "type: float, shape: [3, 2]")},
     "the shape is float[3, 2], but was float[2, 3]"},
    {{X(1, "type: float"), X(2, "type: float, shape: [1]")},
     "the shape is float[1], but was float in"},
    {{X(1, "type: float"), STEPS(2, ""), X(3, "type: int64, default: 0")},
     "but was float in version 1"},
    {{X(1, "type: int64"), CONTEXT(2, "x: int64")}, "context.x: this was under steps in version 1"},
    {{CONTEXT(1, "x: int64"), STEPS(2, ""), X(3, "type: int64, default: 0")},
     "steps.x: this was under context in version 1"},
    {{STEPS(1, ""), "{version: 2, session_key: j, steps: {n: int64}}"},
     "session_key: this is j (string), but was k (string) in version 1"},
    {{STEPS(1, ""), CONTEXT(2, "k: int64")}, "this is k (int64), but was k (string)"},
    {{STEPS(1, ""), STEPS(3, ""), STEPS(1, "")},
     "streams.s.version: this is 1, but version 3 has been used"},
};

START_TEST(each_change_is_allowed_or_named)
{
    struct error error;
    struct stream *streams[4];
    size_t count = 0;
    for (; cases[_i].sources[count]; count++) {
        streams[count] = config_parse_stream(slice_of_text("s"),
                                             slice_of_text(cases[_i].sources[count]), &error);
        ck_assert_msg(streams[count], "%s", error.message);
    }
    assert(count > 0);
    bool is_allowed = versions_check(streams[count - 1], (const struct stream *const *)streams,
                                     count - 1, &error);
    if (cases[_i].refusal) {
        ck_assert(!is_allowed);
        ck_assert_int_eq(error.kind, ERROR_INPUT);
        ck_assert_msg(strstr(error.message, cases[_i].refusal), "%s", error.message);
    } else {
        ck_assert_msg(is_allowed, "%s", error.message);
    }
    for (size_t i = 0; i < count; i++)
        stream_free(streams[i]);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_change_is_allowed_or_named, 0, COUNT_OF(cases));
}
