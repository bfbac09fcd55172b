#include "ingest/harness.h"

#define LABEL "h: {type: string, hold: true, default: u, missing: [no]}"
#define REQUIRED "order_by: t, steps: {a: int64, t: int64, " LABEL "}"
#define DEFAULTED "order_by: t, steps: {a: {type: int64, default: 9}, t: int64, " LABEL "}"
#define VECTOR                                                                                     \
    "steps: {a: int64, v: {type: int64, shape: [2], hold: true, default: [7, 8]},"                 \
    " w: {type: int64, shape: [2], from: [x, y], hold: true, default: 5}}"
#define UNSENT                                                                                     \
    "order_by: t, context: {c: {type: string, from: k}, d: int64}, steps: {a: int64, " LABEL ","   \
    " r: {type: timestamp, from: _received}, t: int64, u: {type: string, from: t}}"
#define ARRIVAL "order_by: t, steps: {a: int64, t: {type: timestamp, from: _received}, " LABEL "}"
#define RENAMED "order_by: t, steps: {a: int64, t: {type: int64, from: ts}, " LABEL "}"

static const struct {
    const char *stream, *body, *shown;
    size_t steps;
} cases[] = {
    {REQUIRED, "[{'k':1,'t':1,'a':2,'h':'x'},{'k':1,'t':2,'a':3}]", "1(2 x 1) 1(3 - 2)", 2},
    {REQUIRED, "[{'k':1,'t':1,'a':2,'h':null},{'k':1,'t':2,'a':3,'h':'no'}]", "1(2 - 1) 1(3 - 2)",
     2},
    {REQUIRED, "[{'k':1,'t':1,'h':'x'},{'k':1,'t':2,'a':null,'h':''}]", "1(- x 1) 1(-  2)", 0},
    {REQUIRED, "[{'k':1,'h':'x'},{'k':1,'t':1},{'k':1,'t':1,'h':[]}]", "!0:t !1:a !2:h", 0},
    {REQUIRED, "{'k':1,'_steps':[{'t':1,'h':'x'},{'t':2,'a':3}]}", "1(- x 1)(3 - 2)", 1},
    {REQUIRED, "{'k':1,'_steps':{'t':[1,2],'a':[null,3],'h':['x',null]}}", "1(- x 1)(3 - 2)", 1},
    {REQUIRED, "{'k':1,'h':'x','_steps':[{'t':2,'a':3}]}", "!0:h", 0},
    {DEFAULTED, "[{'k':1,'t':1,'h':'x'},{'k':1,'t':2}]", "1(- x 1) 1(9 - 2)", 1},
    {DEFAULTED, "[{'k':1,'t':1,'h':null},{'k':1,'t':2,'h':'no'}]", "1(- - 1) 1(- - 2)", 0},
    {DEFAULTED, "[{'k':1,'t':1,'h':null,'a':null},{'k':1,'h':null,'_end':true}]", "1(9 - 1) 1$", 1},
    {VECTOR, "[{'k':1,'v':[1,null]},{'k':1,'y':2}]", "1(- 1,8 -) 1(- - 5,2)", 0},
    {VECTOR, "{'k':1,'a':1,'v':[null,null],'x':null}", "1(1 - -)", 1},
    {UNSENT, "[{'k':1,'t':1,'h':'x'},{'k':1,'t':1,'h':'x','d':4}]",
     "1(- x - 1 -) 1{1 4}(- x - 1 -)", 0},
    {ARRIVAL, "{'k':1,'h':'x'}", "1(- x 1766650000123456)", 0},
    {"close: {when: {h: [x, u]}}, " REQUIRED, "[{'k':1,'t':1,'h':'x'},{'k':1,'t':2,'a':3}]",
     "1(- x 1)$ 1(3 - 2)", 1},

    {"dedupe_by: t, " REQUIRED, "[{'k':1,'t':1,'h':'x'},{'k':1,'t':1,'a':2}]",
     "1(- x 1) 1(2 - 1)#1", 1},
    {"dedupe_by: t, " REQUIRED, "{'k':1,'_steps':[{'t':1,'h':'x'},{'t':1,'a':2}]}",
     "1(- x 1)(2 - 1)#0#1", 1},
    {"dedupe_by: t, " REQUIRED, "{'k':1,'t':1,'_steps':[{'t':1,'h':'x'},{'t':2,'h':'y'}]}",
     "1(- x 1)(- y 2)", 0},
    {"dedupe_by: ts, " RENAMED, "[{'k':1,'ts':1,'h':'x'},{'k':1,'ts':1,'a':2}]",
     "1(- x 1) 1(2 - 1)#1", 1},
    {"dedupe_by: ts, " RENAMED, "{'k':1,'_steps':[{'ts':1,'a':2},{'ts':1,'h':'x'}]}",
     "1(2 - 1)(- x 1)#1#0", 1},
    {"dedupe_by: a, " REQUIRED, "{'k':1,'_steps':[{'t':1,'h':'x'},{'t':1,'a':2}]}",
     "1(- x 1)(2 - 1)#0#1", 1},
    {"dedupe_by: e, " REQUIRED,
     "[{'k':1,'t':1,'h':'x','e':1},{'k':1,'_steps':[{'t':1,'h':'x','e':2}]}]",
     "1(- x 1)#1 1(- x 1)#2", 0},
};

START_TEST(a_row_is_a_step_or_only_sets_held_values)
{
    struct harness harness;
    harness_open(&harness, cases[_i].stream);
    ck_assert_str_eq(harness_run_text(&harness, cases[_i].body), cases[_i].shown);
    ck_assert_uint_eq(harness.batch.counts.steps, cases[_i].steps);
    harness_close(&harness);
}

START_TEST(a_lacking_cell_is_not_counted_as_a_default)
{
    struct harness harness;
    harness_open(&harness, DEFAULTED);
    harness_run_text(&harness, "[{'k':1,'t':1,'h':'x'},{'k':1,'t':2},{'k':1,'t':3,'a':1}]");
    ck_assert_uint_eq(harness.batch.defaulted[0], 1);
    ck_assert_uint_eq(harness.batch.defaulted[1], 0);
    harness_close(&harness);
}

START_TEST(an_event_that_sets_a_held_value_is_not_stepless)
{
    struct harness harness;
    harness_open(&harness, "stepless: reject, " REQUIRED);
    ck_assert_str_eq(
        harness_run_text(&harness, "[{'k':1,'t':1,'h':'x','z':1},{'k':1,'t':1,'h':null,'z':1}]"),
        "1(- x 1) !1:z");
    harness_close(&harness);
}

START_TEST(the_close_route_takes_no_held_value)
{
    struct harness harness;
    harness_open(&harness, REQUIRED);
    harness.request.closes = true;
    harness.request.key = slice_of_text("1");
    ck_assert_str_eq(harness_run_text(&harness, "{'t':1,'h':'x'}"), "!0");
    ck_assert_ptr_nonnull(
        strstr(harness.batch.rejections[0].message, "post held values as events"));
    harness_close(&harness);
}

START_TEST(a_held_feature_cannot_be_the_id)
{
    struct error error;
    const char *yaml = "streams: {s: {session_key: k, dedupe_by: h, " REQUIRED "}}";
    ck_assert_ptr_null(config_parse("test.yaml", slice_of_text(yaml), &error));
    ck_assert_ptr_nonnull(strstr(error.message, "dedupe_by: h is held"));
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_row_is_a_step_or_only_sets_held_values, 0, COUNT_OF(cases));
    tcase_add_test(tests, a_lacking_cell_is_not_counted_as_a_default);
    tcase_add_test(tests, an_event_that_sets_a_held_value_is_not_stepless);
    tcase_add_test(tests, the_close_route_takes_no_held_value);
    tcase_add_test(tests, a_held_feature_cannot_be_the_id);
}
