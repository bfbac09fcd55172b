#include "ingest/harness.h"

#define TOKENS "context: {label: int64}, steps: {a: int64, b: {type: float, default: 0.5}}"
#define ORDERED "order_by: ts, context: {label: int64}, steps: {a: int64, ts: int64}"
#define FRAMES "steps: {f: {type: int64, shape: [2, 3]}}"
#define RAGGED "steps: {f: {type: int64, shape: [-1, 2]}}"
#define TAGS "steps: {t: {type: string, shape: [-1], default: []}}"
#define PATHS                                                                                      \
    "context: {c: {type: string, from: x.y.z}}, steps: {a: {type: int64, from: p.a, default: 7}}"
#define GATHER                                                                                     \
    "steps: {v: {type: float, shape: [3], from: [x, y, z], missing: [-200], default: [7, 8, 9]}}"
#define PIECES "steps: {t: {type: timestamp, from: [d, h], format: '%d/%m/%Y %H.%M.%S'}}"
#define RECEIVED "context: {at: {type: timestamp, from: _received}}, steps: {a: int64}"
#define INT_KEY "context: {k: int64}, steps: {a: int64}"
#define WHEN                                                                                       \
    "close: {when: {e: [buy, out], n: [2], code: [7, true]}}, steps: {e: string, n: {type: "       \
    "float, default: 0}}"
#define STRICT "unknown: reject, " TOKENS

static const struct {
    const char *stream, *body, *shown;
} accepted[] = {
    {TOKENS, "{'b':2,'a':1,'k':'s'}", "s(1 2)"},
    {TOKENS, "{'k':42,'a':'1','b':null,'label':true}", "42{1}(1 0.5)"},
    {TOKENS, "{'k':'s','a':'x','a':2,'b':1,'b':null}", "s(2 0.5)"},
    {TOKENS, "{'\\u006b':'\\u00e9\\n\\ud83d\\ude00\\ud83d!\\\\','\\u0061':'\\u0031'}",
     "é\n😀\uFFFD!\\(1 0.5)"},
    {TOKENS, "{'k':'s','a':1,'u':[NaN,1e999,'\\x',{'a':123456789012345678901234567890}]}",
     "s(1 0.5)"},
    {"steps: {a: {type: float, allow_nan: true}}", "{'k':'s','a':-Infinity}", "s(-inf)"},
    {"steps: {a: int64, b: {type: string, from: a}}", "{'k':'s','a':'\\u0037'}", "s(7 7)"},
    {"steps: {a_long_name_1_of_a_field: int64}",
     "{'k':'s','a_long_name_1_of_a_field':1,'a_long_name_2_of_a_field':2}", "s(1)"},

    /* When an event adds no step. */
    {TOKENS, "{'k':'s','label':1}", "s{1}"},
    {TOKENS, "{'k':'s','_end':true,'a':null}", "s$"},
    {TOKENS, "{'k':'s','_end':true,'a':1}", "s(1 0.5)$"},
    {TOKENS, "{'k':'s','_end':false,'a':1}", "s(1 0.5)"},
    {TAGS, "{'k':'s'}", "s()"},
    {ORDERED, "{'k':'s','ts':5,'label':1}", "s{1}"},
    {ORDERED, "{'k':'s','ts':5,'_end':true}", "s$"},
    {"order_by: ts, steps: {ts: int64}", "{'k':'s','ts':5,'_end':true}", "s(5)$"},
    {"context: {c: {type: int64, default: 3}, d: int64}, steps: {a: int64}",
     "{'k':'s','d':1}{'k':'s','a':1}", "s{- 1} s(1)"},

    {FRAMES, "{'k':'s','f':[[1,2,3],[4,5,6]]}", "s(1,2,3,4,5,6)"},
    {FRAMES, "{'k':'s','f':[1, 2.0, '3', 4, 5, 6e0 ]}", "s(1,2,3,4,5,6)"},
    {RAGGED, "{'k':'s','f':[[1,2],[3,4]]}{'k':'s','f':[1,2]}{'k':'s','f':[]}",
     "s(1,2,3,4) s(1,2) s()"},
    {TAGS, "{'k':'s','t':['a',1,true]}", "s(a,1,true)"},
    {"steps: {t: {type: string, shape: [3], default: [a, bb, c]}}", "{'k':'s','t':[null,'x',null]}",
     "s(a,x,c)"},
    {"context: {c: {type: int64, shape: [-1]}}, steps: {a: int64}", "{'k':'s','c':[]}", "s{}"},

    {PATHS, "{'k':'s','x':{'y':{'z':'n'}},'p':{'a':1}}", "s{n}(1)"},
    {PATHS, "{'k':'s','p.a':2,'p':{'a':1}}", "s(2)"},
    {PATHS, "{'k':'s','p':{'a':1},'p':{},'x':5,'a':3}", "s(7)"},
    {GATHER, "{'k':'s','z':3,'x':1,'y':2}", "s(1,2,3)"},
    {GATHER, "{'k':'s','x':-200.0,'y':2}", "s(7,2,9)"},
    {PIECES, "{'k':'s','h':'18.00.00','d':'10/03/2004'}", "s(1078941600000000)"},
    {RECEIVED, "{'k':'s','a':1,'_received':5}", "s{1766650000123456}(1)"},
    {RECEIVED, "{'k':'s','_end':true}", "s$"},
    {"steps: {a: int64, t: {type: timestamp, from: _received}}", "{'k':'s','_steps':{'a':[1]}}",
     "s(1 1766650000123456)"},
    {INT_KEY, "{'k':42,'a':1}{'k':'042','a':1}{'k':4.2e1,'a':1}{'k':-0,'a':1}",
     "42(1) 42(1) 42(1) 0(1)"},

    {TOKENS, "{'k':'s','label':0,'_steps':{'a':[7,8],'b':[1,null]},'_end':true}",
     "s{0}(7 1)(8 0.5)$"},
    {TOKENS, "{'k':'s','_steps':[{'a':7,'b':1},{'a':8}]}", "s(7 1)(8 0.5)"},
    {TOKENS, "{'k':'s','_steps':[]}{'k':'s','_steps':{'a':[]}}{'k':'s','_steps':null,'a':1}",
     "s s s(1 0.5)"},
    {"steps_at: events, " TOKENS, "{'k':0,'events':[{'a':1}],'_steps':5}", "0(1 0.5)"},
    {RAGGED, "{'k':'s','_steps':{'f':[[[1,2]],[],[3,4,5,6]]}}", "s(1,2)()(3,4,5,6)"},
    {PATHS, "{'k':'s','_steps':{'p':{'a':[1,2]}}}{'k':'s','_steps':{'p':[{'a':3},{}]}}",
     "s(1)(2) s(3)(7)"},
    {GATHER, "{'k':'s','_steps':{'x':[1,4],'y':[2,5],'z':[3,6]}}", "s(1,2,3)(4,5,6)"},

    {WHEN, "{'k':'s','e':'see'}{'k':'s','e':'out'}{'k':'s','e':'see','n':2.0}",
     "s(see 0) s(out 0)$ s(see 2)$"},
    {WHEN, "{'k':'s','e':'a','code':7.0}{'k':'s','e':'a','code':true}{'k':'s','e':'a','code':[7]}",
     "s(a 0)$ s(a 0)$ s(a 0)"},
    {WHEN, "{'k':'s','_steps':{'e':['buy','a']}}{'k':'s','_steps':[{'e':'a','code':'7'}]}",
     "s(buy 0)(a 0)$ s(a 0)$"},
    {STRICT, "{'k':'s','label':1,'_end':true,'_steps':[{'k':'s','a':1}]}", "s{1}(1 0.5)$"},
};

static const struct {
    const char *stream, *body;
    enum reject_reason reason;
    const char *field, *message;
} rejected[] = {
    {TOKENS, "{'a':1}", REJECT_KEY, "k", "absent"},
    {TOKENS, "{'k':'','a':1}", REJECT_KEY, "k", "1 to 256 bytes"},
    {TOKENS, "{'k':1.5,'a':1}", REJECT_KEY, "k", "text or an integer), got 1.5"},
    {TOKENS, "{'k':true,'a':1}", REJECT_KEY, "k", "got true"},
    {INT_KEY, "{'k':'s','a':1}", REJECT_KEY, "k", "expected an integer"},
    {TOKENS, "{'k':'s'}", REJECT_MISSING, "a", "expected an integer, but the field is absent"},
    {TOKENS, "{'k':'s','label':null}", REJECT_MISSING, "a", "no default"},
    {TOKENS, "{'k':'s','label':1,'b':1}", REJECT_MISSING, "a", "no default"},
    {ORDERED, "{'k':'s','ts':5}", REJECT_MISSING, "a", "no default"},
    {"steps: {a: {type: int64, missing: [NA]}}", "{'k':'s','a':'NA'}", REJECT_MISSING, "a",
     "`missing`"},
    {"steps: {a: {type: int64, min: 0}}", "{'k':'s','a':-1}", REJECT_VALUE, "a", "at least 0"},
    {TOKENS, "{'k':'s','a':1,'b':'free'}", REJECT_VALUE, "b", "expected a number, got \"free\""},
    {TOKENS, "{'k':'s','a':1,'b':NaN}", REJECT_VALUE, "b", "allow_nan"},
    {TOKENS, "{'k':'s','label':{'x':1}}", REJECT_VALUE, "label", "got {\"x\":1}"},
    {TOKENS, "{'k':'s','_end':'yes'}", REJECT_VALUE, "_end", "true or false"},
    {TOKENS, "{'k':'s','a':[1]}", REJECT_SHAPE, "a", "expected an integer, got [1]"},
    {TOKENS, "{'k':'s','a':01}", REJECT_SYNTAX, "a", "got 01"},
    {TOKENS, "{'k':'s','a':1,'b':1.}", REJECT_SYNTAX, "b", "got 1."},
    {TOKENS, "{'k':'s','a':tru}", REJECT_SYNTAX, "a", "got tru"},
    {TOKENS, "{'k':'\\u12','a':1}", REJECT_SYNTAX, "k", "escapes"},
    {TOKENS, "{'k':'s','a':1,'u':'\xff'}", REJECT_SYNTAX, "", "UTF-8"},
    {TOKENS, "{'k':'s' 'a':1}", REJECT_SYNTAX, "", "at byte 9: expected ',' or '}'"},

    {FRAMES, "{'k':'s','f':[1,2,3]}", REJECT_SHAPE, "f",
     "6 values for a list of shape [2, 3], got 3"},
    {FRAMES, "{'k':'s','f':[[1,2],[3,4],[5,6]]}", REJECT_SHAPE, "f", "length of 2 in dimension 2"},
    {FRAMES, "{'k':'s','f':[[1,2,3]]}", REJECT_SHAPE, "f", "length of 1 in dimension 1"},
    {FRAMES, "{'k':'s','f':[[1,2,3],4,5,6]}", REJECT_SHAPE, "f", "where a list should be"},
    {FRAMES, "{'k':'s','f':1}", REJECT_SHAPE, "f", "[2, 3], got 1"},
    {FRAMES, "{'k':'s','f':[1,2,3,4,5,null]}", REJECT_MISSING, "f", "got null"},
    {RAGGED, "{'k':'s','f':[1,2,3]}", REJECT_SHAPE, "f", "a multiple of 2"},
    {TAGS, "{'k':'s','t':'a'}", REJECT_SHAPE, "t", "a list"},
    {GATHER, "{'k':'s','x':1,'y':'n','z':1}", REJECT_VALUE, "y", "expected a number"},
    {PIECES, "{'k':'s','d':'10/03/2004'}", REJECT_MISSING, "h", "absent"},

    {TOKENS, "{'k':'s','_steps':{'a':[1,2],'b':[1]}}", REJECT_SHAPE, "b", "a has 2 and b has 1"},
    {TOKENS, "{'k':'s','_steps':{'a':1}}", REJECT_SHAPE, "a", "a column"},
    {TOKENS, "{'k':'s','_steps':[{'a':1},{'a':'x'}]}", REJECT_VALUE, "a", "(in step 1)"},
    {TOKENS, "{'k':'s','_steps':[1]}", REJECT_SHAPE, "_steps", "an object"},
    {TOKENS, "{'k':'s','_steps':'x'}", REJECT_SHAPE, "_steps", "a list of steps"},
    {TOKENS, "{'k':'s','b':1,'_steps':[{'a':1}]}", REJECT_SHAPE, "b", "beside _steps"},
    {STRICT, "{'k':'s','aa':1}", REJECT_UNKNOWN, "aa", "declared"},
    {STRICT, "{'k':'s','_steps':[{'a':1,'label':1}]}", REJECT_UNKNOWN, "label", "declared"},
    {"unknown: reject, " PATHS, "{'k':'s','p':{'a':1,'b':2}}", REJECT_UNKNOWN, "b", "declared"},
};

/* Each runs twice, since a decoder's first event and its later ones take different ways. */
START_TEST(an_event_gives_its_rows)
{
    struct harness harness;
    harness_open(&harness, accepted[_i].stream);
    for (int round = 0; round < 2; round++) {
        const char *shown = harness_run_text(&harness, accepted[_i].body);
        ck_assert_str_eq(shown, accepted[_i].shown);
    }
    harness_close(&harness);
}

START_TEST(a_bad_event_is_told_why)
{
    struct harness harness;
    harness_open(&harness, rejected[_i].stream);
    for (int round = 0; round < 2; round++) {
        harness_run_text(&harness, rejected[_i].body);
        const struct remark *rejection = &harness.batch.rejections[0];
        ck_assert_uint_eq(harness.batch.entry.size, 0);
        ck_assert_uint_eq(harness.batch.counts.rejected_by[rejected[_i].reason], 1);
        ck_assert_str_eq(rejection->field, rejected[_i].field);
        ck_assert_msg(strstr(rejection->message, rejected[_i].message), "%s", rejection->message);
    }
    harness_close(&harness);
}

static void expect(struct harness *harness, const char *body, const char *wanted)
{
    const char *shown = harness_run_text(harness, body);
    ck_assert_str_eq(shown, wanted);
}

START_TEST(the_key_comes_from_the_url_alone)
{
    struct harness harness;
    harness_open(&harness, "unknown: reject, " INT_KEY);
    harness.request.key = slice_of_text("007");
    expect(&harness, "{'a':1}\n{'k':[],'a':2}", "7(1) 7(2)");
    harness.request.key = slice_of_text("x");
    expect(&harness, "{'a':1}", "unreadable");
    harness.request.key = slice_of(NULL, 0);
    expect(&harness, "{'a':1}", "!0:k");
    harness_close(&harness);
}

START_TEST(a_key_is_utf8_of_1_to_256_bytes)
{
    struct harness harness;
    harness_open(&harness, TOKENS);
    char key[STREAM_KEY_MAX + 1];
    memset(key, 'x', sizeof key);
    for (size_t size = 0; size <= sizeof key; size++) {
        harness.request.key = slice_of(key, size);
        bool is_taken = harness_decode(&harness, slice_of_text("{\"a\":1}")) == DECODE_DONE;
        ck_assert_int_eq(is_taken, size >= 1 && size <= STREAM_KEY_MAX);
    }
    harness.request.key = slice_of_text("\xff");
    expect(&harness, "{'a':1}", "unreadable");
    harness_close(&harness);
}

START_TEST(the_close_route_takes_context_or_nothing)
{
    struct harness harness;
    harness_open(&harness, ORDERED);
    harness.request.key = slice_of_text("s");
    harness.request.closes = true;
    expect(&harness, "", "s$");
    expect(&harness, "{\n'label':1,'ts':5,'_end':false}\n", "s{1}$");
    expect(&harness, "{'label':'x'}", "!0:label");
    expect(&harness, "{'a':1,'ts':1}", "!0");
    expect(&harness, "{}\n{}", "!0");
    harness_close(&harness);
}

START_TEST(only_accepted_events_are_counted)
{
    struct harness harness;
    harness_open(&harness, "steps: {a: {type: int64, default: 0}, b: int64}");
    for (int round = 0; round < 2; round++) {
        expect(&harness,
               "{'k':1,'b':'x','u':1}{'k':1,'_steps':[{'b':1,'u':1},{'b':2}],'v':1}{'k':1,'_end':"
               "true}",
               "1(0 1)(0 2) 1$ !0:b");
        ck_assert_uint_eq(harness.batch.counts.unknown_fields, 2);
        ck_assert_uint_eq(harness.batch.counts.stepless, 1);
        ck_assert_uint_eq(harness.batch.defaulted[0], 2);
        ck_assert_uint_eq(harness.batch.defaulted[1], 0);
    }
    harness_close(&harness);
}

START_TEST(cells_of_every_size_keep_their_bytes)
{
    struct harness harness;
    harness_open(&harness, "context: {c: {type: string, from: a}}, steps: {a: string}");
    struct buffer body = {0}, wanted = {0};
    for (int size = 1; size < 300; size++) {
        body.size = wanted.size = 0;
        buffer_format(&body, "{'k':'s','a':'%0*d'}", size, 7);
        buffer_format(&wanted, "s{%0*d}(%0*d)", size, 7, size, 7);
        expect(&harness, buffer_text(&body), buffer_text(&wanted));
    }
    buffer_free(&body);
    buffer_free(&wanted);
    harness_close(&harness);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, an_event_gives_its_rows, 0, COUNT_OF(accepted));
    tcase_add_loop_test(tests, a_bad_event_is_told_why, 0, COUNT_OF(rejected));
    tcase_add_test(tests, the_key_comes_from_the_url_alone);
    tcase_add_test(tests, a_key_is_utf8_of_1_to_256_bytes);
    tcase_add_test(tests, the_close_route_takes_context_or_nothing);
    tcase_add_test(tests, only_accepted_events_are_counted);
    tcase_add_test(tests, cells_of_every_size_keep_their_bytes);
}
