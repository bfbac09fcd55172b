#include "ingest/harness.h"

#define FIELD "dedupe_by: e, unknown: reject, context: {c: int64}, steps: {a: int64}"
#define PATH "dedupe_by: m.e, unknown: reject, steps: {a: int64}"
#define STEP "dedupe_by: e, steps: {a: int64, e: {type: int64, default: 9, missing: [-1]}}"
#define TEXT "dedupe_by: e, steps: {e: {type: string, from: m.id}}"
#define REAL "dedupe_by: e, steps: {e: {type: float, allow_nan: true}}"
#define CONTEXT "dedupe_by: e, context: {e: {type: int64, default: 1}}, steps: {a: int64}"

static const struct {
    const char *stream, *body, *shown;
} cases[] = {
    {FIELD, "[{'k':1,'a':1,'e':42},{'k':'1','a':2,'e':'42'},{'k':1,'a':1,'e':'4\\u0032'}]",
     "1(1)#1 1(2)#1 1(1)#1"},
    {FIELD, "[{'k':1,'a':1,'e':23},{'k':2,'a':1,'e':23},{'k':12,'a':1,'e':3}]",
     "1(1)#1 2(1)#2 12(1)#3"},
    {FIELD, "[{'k':1,'a':1,'e':0},{'k':1,'a':2},{'k':1,'a':3,'e':null},{'k':1,'a':4,'e':''}]",
     "1(1)#1 1(2) 1(3) 1(4)"},
    {FIELD, "[{'k':1,'c':5,'e':1.5},{'k':1,'_end':true,'e':'y'}]", "1{5}#1 1$#2"},
    {FIELD, "{'k':1,'e':'x','_steps':{'a':[1,2]}}", "1(1)(2)#1"},
    {FIELD, "[{'k':1,'a':1,'e':true},{'k':1,'a':1,'e':[1]},{'k':1,'a':1,'e':{}}]",
     "!0:e !1:e !2:e"},
    {FIELD, "[{'k':1,'a':1,'e':NaN},{'k':1,'a':1,'e':01},{'k':1,'a':1,'e':'\\x'}]",
     "!0:e !1:e !2:e"},
    {FIELD, "[{'k':1,'a':1,'e':4},{'k':1,'_steps':{'a':[1,2,3],'e':['x',null,'4']}}]",
     "1(1)#1 1(1)(2)(3)#2#0#1"},
    {FIELD, "[{'k':1,'a':1,'e':7},{'k':1,'e':7,'_steps':[{'a':1,'e':3},{'a':2,'e':true}]}]",
     "1(1)#1 1(1)(2)#1"},
    {FIELD, "{'k':1,'_steps':[{'a':1,'e':3},{'a':2,'e':true}]}", "!0:e"},
    {PATH, "[{'k':1,'a':1,'m':{'e':'x'}},{'k':1,'a':2,'m.e':'x'}]", "1(1)#1 1(2)#1"},

    {STEP, "[{'k':1,'a':1,'e':3},{'k':1,'a':2,'e':'3.0'}]", "1(1 3)#1 1(2 3)#1"},
    {STEP, "[{'k':1,'a':1,'e':9},{'k':1,'a':2},{'k':1,'a':3,'e':-1}]", "1(1 9)#1 1(2 9) 1(3 9)"},
    {STEP, "[{'k':1,'a':1,'e':4},{'k':1,'_steps':{'a':[1,2,3],'e':[3,null,4]}}]",
     "1(1 4)#1 1(1 3)(2 9)(3 4)#2#0#1"},
    {STEP, "[{'k':1,'_steps':[{'a':1,'e':3}]},{'k':1,'_steps':[{'a':1}]},{'k':1,'_steps':[]}]",
     "1(1 3)#1 1(1 9) 1"},
    {STEP, "[{'k':1,'a':1,'e':7},{'k':1,'e':7,'_steps':[{'a':1,'e':3},{'a':2}]}]",
     "1(1 7)#1 1(1 3)(2 9)#1"},
    {STEP, "[{'k':1,'e':'x','_steps':[]},{'k':1,'a':1,'_steps':[]},{'k':1,'_steps':{'e':3}}]",
     "!0:e !1:a !2:e"},
    {STEP, "[{'k':1,'_steps':[{'a':1,'e':3},{'e':4}]},{'k':1,'a':1}]", "1(1 9) !0:a"},
    {TEXT, "[{'k':1,'m':{'id':7}},{'k':1,'m.id':'7'},{'k':1,'m':{'id':''}}]", "1(7)#1 1(7)#1 1()"},
    {REAL, "[{'k':1,'e':Infinity},{'k':1,'e':NaN}]", "1(inf)#1 1(nan)"},
    {CONTEXT, "[{'k':1,'e':1,'_steps':{'a':[1,2]}},{'k':1,'a':3}]", "1{1}(1)(2)#1 1(3)"},
};

START_TEST(an_event_gets_its_ids)
{
    struct harness harness;
    harness_open(&harness, cases[_i].stream);
    ck_assert_str_eq(harness_run_text(&harness, cases[_i].body), cases[_i].shown);
    ck_assert_uint_eq(harness.batch.counts.unknown_fields, 0);
    harness_close(&harness);
}

static void expect_id_of(const char *stream, const char *body, struct slice name)
{
    struct harness harness;
    harness_open(&harness, stream);
    harness_run_text(&harness, body);
    struct id wanted = id_of(slice_of_text("s"), name);
    ck_assert_mem_eq(&harness.ids[1], &wanted, sizeof wanted);
    harness_close(&harness);
}

START_TEST(an_id_is_of_a_features_payload_or_a_fields_text)
{
    expect_id_of(STEP, "{'k':'s','a':1,'e':300}", slice_of_text("\xac\x02"));
    expect_id_of(TEXT, "{'k':'s','m.id':'x'}", slice_of_text("\x0a\x01x"));
    expect_id_of(FIELD, "{'k':'s','a':1,'e':300}", slice_of_text("300"));
}

START_TEST(rejected_events_keep_their_places_under_an_idempotency_key)
{
    const char *body = "[{},{},{'k':1,'a':1},{},{'k':1,'a':2},{}]";
    struct harness harness;
    harness_open(&harness, FIELD);
    ck_assert_str_eq(harness_run_text(&harness, body), "1(1) 1(2) !0:k !1:k !3:k !5:k");
    harness.request.idempotency_key = slice_of_text("i");
    ck_assert_str_eq(harness_run_text(&harness, body), "_ _ 1(1) _ 1(2) _ !0:k !1:k !3:k !5:k");
    ck_assert_str_eq(harness_run_text(&harness, "[{},{}]"), "!0:k !1:k");
    ck_assert_uint_eq(harness.batch.entry.size, 0);
    harness_close(&harness);
}

static const struct {
    const char *idempotency_key, *body, *key;
    bool closes;
} requests[] = {
    {"i", "{'k':1,'c':1}", NULL, false},  {"j", "{'k':1,'c':1}", NULL, false},
    {"i", "{'k':1,'c':1} ", NULL, false}, {"i ", "{'k':1,'c':1}", NULL, false},
    {"i", " {'k':1,'c':1}", NULL, false}, {"i", "{'k':1,'c':1}", "1", false},
    {"i", "{'k':1,'c':1}", "2", false},   {"i", "{'k':1,'c':1}", "1", true},
};

static struct id id_of_request(struct harness *harness, size_t index)
{
    const char *key = requests[index].key;
    harness->request.idempotency_key = slice_of_text(requests[index].idempotency_key);
    harness->request.key = key ? slice_of_text(key) : slice_of(NULL, 0);
    harness->request.closes = requests[index].closes;
    harness->request.received_us++;
    harness_run_text(harness, requests[index].body);
    ck_assert_uint_eq(harness->batch.counts.accepted, 1);
    return harness->request_id;
}

START_TEST(only_the_same_request_has_the_same_id)
{
    struct harness harness;
    harness_open(&harness, FIELD);
    struct id id = id_of_request(&harness, (size_t)_i);
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        struct id other = id_of_request(&harness, i);
        ck_assert_int_eq(memcmp(&id, &other, sizeof id) == 0, i == (size_t)_i);
    }
    harness_close(&harness);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, an_event_gets_its_ids, 0, COUNT_OF(cases));
    tcase_add_test(tests, an_id_is_of_a_features_payload_or_a_fields_text);
    tcase_add_test(tests, rejected_events_keep_their_places_under_an_idempotency_key);
    tcase_add_loop_test(tests, only_the_same_request_has_the_same_id, 0, COUNT_OF(requests));
}
