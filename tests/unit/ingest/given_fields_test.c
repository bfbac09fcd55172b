/* Fields that come with a body. harness.h explains the outcomes. */
#include "harness.h"

static const struct {
    const char *stream;
    const char *fields[4];
    const char *body;
    const char *outcome;
} cases[] = {
    {"steps: {a: int64}", {"k", "s"}, "{'a':1}\n{'k':'own','a':2}", "s(1) s(2)"},
    {"context: {c: int64}, steps: {a: int64}", {"c", "17"}, "{'k':'s','a':1,'c':2}", "s{17}(1)"},
    {"context: {c: int64}, steps: {a: int64}", {"c", "x"}, "{'k':'s','a':1}", "!0:c"},
    {"context: {c: string}, steps: {a: int64}", {"k", "s", "c", "label"}, "{}", "s{label}"},

    /* Each step has them, and they are no step fields beside `_steps`. */
    {"steps: {a: int64, b: string}", {"k", "s", "b", "x"}, "{'a':1}", "s(1 x)"},
    {"steps: {a: int64, b: string}",
     {"k", "s", "b", "x"},
     "{'_steps':[{'a':1},{'a':2,'b':'y'}]}\n{'_steps':{'a':[3]}}",
     "s(1 x)(2 x) s(3 x)"},

    {"dedupe_by: e, steps: {a: int64}", {"k", "s", "e", "1"}, "{'a':1}\n{'a':2}", "s(1)#1 s(2)#1"},
    {"skip: {t: [ping]}, steps: {a: int64}", {"k", "s", "t", "ping"}, "{'a':1}", ""},
    {"close: {when: {t: [bye]}}, steps: {a: int64}", {"k", "s", "t", "bye"}, "{'a':1}", "s(1)$"},
    {"unknown: reject, steps: {a: int64}", {"k", "s", "unread", "x"}, "{'a':1}", "s(1)"},

    /* Bytes that are not UTF-8 matter only to what reads them. */
    {"steps: {a: int64}", {"k", "s", "_key", "\xff"}, "{'a':1}", "s(1)"},
    {"steps: {a: int64}", {"k", "\xff"}, "{'a':1}", "!0:k"},
    {"steps: {a: {type: string, from: _key}}", {"k", "s", "_key", "\xff"}, "{}", "!0:_key"},
};

START_TEST(each_event_has_them_in_place_of_its_own)
{
    struct harness harness;
    harness_open(&harness, cases[_i].stream);
    struct buffer fields = {0};
    for (size_t i = 0; i < COUNT_OF(cases[_i].fields) && cases[_i].fields[i]; i++)
        buffer_add_sized(&fields, slice_of_text(cases[_i].fields[i]));
    harness.request.given_fields = buffer_slice(&fields);
    ck_assert_str_eq(harness_run_text(&harness, cases[_i].body), cases[_i].outcome);
    buffer_free(&fields);
    harness_close(&harness);
}

START_TEST(the_next_body_does_not_have_them)
{
    struct harness harness;
    harness_open(&harness, "steps: {a: int64}");
    static const char fields[4 + BUFFER_PADDING] = "\1k\1s";
    harness.request.given_fields = slice_of_text(fields);
    ck_assert_str_eq(harness_run_text(&harness, "{'k':'own','a':1}"), "s(1)");
    harness.request.given_fields = slice_of(NULL, 0);
    ck_assert_str_eq(harness_run_text(&harness, "{'k':'own','a':1}"), "own(1)");
    harness_close(&harness);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_event_has_them_in_place_of_its_own, 0, COUNT_OF(cases));
    tcase_add_test(tests, the_next_body_does_not_have_them);
}
