#include "ingest/harness.h"

#define STREAM "steps: {a: int64}"
#define ONE "{'k':'s','a':1}"
#define TWO "{'k':'s','a':2}"

/* If it is unreadable, `shown` is a part of the message. */
static const struct {
    const char *events_at, *body, *shown;
} envelopes[] = {
    {"b", "{'b':[" ONE "," TWO "]}", "s(1) s(2)"},
    {"b", "\xef\xbb\xbf { 'x' : {'b':[5]} , 'y':'}\\'', 'b' :\n[" ONE "\n] , 'z':1 }\n", "s(1)"},
    {"b", "{'b':" ONE "}", "s(1)"},
    {"b", "{'b':[]}", ""},
    {"b", "{'b':[" ONE "],'b':[" TWO "]}", "s(2)"},
    {"b", "{'\\u0062':[" ONE "],'\\q':1}", "s(1)"},
    {"b", "{'x':'\xff','b':[{'k':'\xff','a':1}," TWO ",7]}", "s(2) !0 !2"},
    {"b", "{'b':{'x'\n" ONE "\n}}", "!0"},
    {"p.b", "{'p':{'q':1,'b':[" ONE "]}}", "s(1)"},
    {"p.b", "{'p.b':[" TWO "],'p':{'b':[" ONE "]}}", "s(2)"},
    {"p.b", "{'p.b':null,'p':{'b':" ONE "}}", "s(1)"},

    {"b", "{}", "no field \"b\""},
    {"b", "{'b':null,'bb':[],'x':{'b':[]}}", "no field \"b\""},
    {"p.b", "{'p':[" ONE "]}", "no field \"p.b\""},
    {"b", "{'b':'secret'}", "\"b\" must hold an array"},
    {"b", "", "expected a JSON object with the events in its field \"b\""},
    {"b", "[" ONE "]", "expected a JSON object"},
    {"b", "{'b':[" ONE "] 'secret':1}", "from byte 23"},
    {"b", "{'b':[" ONE "]}\n{'b':[" TWO "]}", "broken or cut short"},
    {"b", "{'b':[" ONE " " TWO "],'key':'secret'}", "broken at byte 22"},
};

START_TEST(events_are_taken_out_of_their_envelope)
{
    struct harness harness;
    harness_open(&harness, STREAM);
    harness.request.events_at = envelopes[_i].events_at;
    const char *shown = harness_run_text(&harness, envelopes[_i].body);
    if (strcmp(shown, "unreadable") == 0) {
        const char *message = harness.error.message;
        ck_assert_msg(envelopes[_i].shown[0] && strstr(message, envelopes[_i].shown), "%s",
                      message);
        ck_assert_ptr_null(strstr(message, "secret"));
    } else {
        ck_assert_str_eq(shown, envelopes[_i].shown);
    }
    harness_close(&harness);
}

START_TEST(an_envelope_cut_anywhere_stores_nothing)
{
    const char *body = "{\"b\":[{\"k\":\"s\",\"a\":1}],\"sent\":12}";
    struct harness harness;
    harness_open(&harness, STREAM);
    harness.request.events_at = "b";
    for (size_t size = 0; size < strlen(body); size++)
        ck_assert_str_eq(harness_run(&harness, slice_of(body, size)), "unreadable");
    ck_assert_str_eq(harness_run(&harness, slice_of_text(body)), "s(1)");
    harness_close(&harness);
}

static const char *const keyed[][2] = {
    {"{'x':'s','u':{'id':'t'},'a':1}", "s(1)"},
    {"{'u':{'id':7},'a':1}", "7(1)"},
    {"{'x':null,'u.id':'t','a':1}\n{'x':'','u.id':'t','a':2}\n{'x':'s','a':3}", "t(1) t(2) s(3)"},
    {"{'a':1}\n{'u.id':[],'a':1}\n{'x':1.5,'u.id':'t','a':1}", "!0:x !1:u.id !2:x"},
};

START_TEST(the_key_is_the_first_of_its_fields_that_an_event_has)
{
    struct harness harness;
    harness_open(&harness, STREAM ", context: {k: {type: string, from: [x, u.id]}}");
    ck_assert_str_eq(harness_run_text(&harness, keyed[_i][0]), keyed[_i][1]);
    harness_close(&harness);
}

START_TEST(a_token_in_a_rejected_event_is_hidden)
{
    struct harness harness;
    harness_open(&harness, STREAM ", tokens: [other, secret]");
    ck_assert_str_eq(harness_run_text(&harness, "{'k':'s','a':'secret','w':'secret'}"), "!0:a");
    const char *lines = buffer_text(&harness.batch.rejected_lines);
    ck_assert_ptr_null(strstr(lines, "secret"));
    ck_assert_ptr_nonnull(strstr(lines, "\\\"w\\\":\\\"******\\\""));
    ck_assert_ptr_nonnull(strstr(harness.batch.rejections[0].message, "\"******\""));
    harness_close(&harness);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, events_are_taken_out_of_their_envelope, 0, COUNT_OF(envelopes));
    tcase_add_test(tests, an_envelope_cut_anywhere_stores_nothing);
    tcase_add_loop_test(tests, the_key_is_the_first_of_its_fields_that_an_event_has, 0,
                        COUNT_OF(keyed));
    tcase_add_test(tests, a_token_in_a_rejected_event_is_hidden);
}
