#include "ingest/harness.h"
#include "util/text.h"

#define STREAM "steps: {a: int64}"
#define ONE "{'k':'s','a':1}"
#define TWO "{'k':'s','a':2}"
#define PRETTY "{\n  'k': 's',\n  'u': [\n{'a':'}\\''}\n],\n  'a': 3\n}"

static const struct {
    const char *body, *shown;
} bodies[] = {
    {"", ""},
    {" \r\n\n", ""},
    {"\xef\xbb\xbf" ONE, "s(1)"},
    {ONE "\n\xef\xbb\xbf" TWO "\n\xef\xbb\xbf", "s(1) s(2)"},
    {"\n" ONE "\r\n\r\n  " TWO " \n", "s(1) s(2)"},
    {ONE TWO " " ONE, "s(1) s(2) s(1)"},
    {PRETTY, "s(3)"},
    {ONE "\n" PRETTY PRETTY "\n" TWO, "s(1) s(3) s(3) s(2)"},
    {"{'u':{}\n,'k':'s','a':1}", "s(1)"},
    {"{\n'k':'\xff',\n'a':1\n}\n" TWO, "s(2) !0"},

    /* A broken line costs only that line. */
    {ONE "\nnonsense\n" TWO, "s(1) s(2) !1"},
    {"{'k':'s','a':\n" ONE "\n" TWO, "s(1) s(2) !0"},
    {"{'k':'s','a':\n" ONE, "s(1) !0"},
    {"{'k':'s','u':[\n" ONE "\n" PRETTY, "s(1) s(3) !0"},
    {"{'k':'s\n" ONE "\n{'k':'s\\\n" TWO, "s(1) s(2) !0 !2"},
    {"{'k':'s',\n" ONE "\n}", "s(1) !0 !2"},
    {ONE " x\n" ONE "}\n" TWO, "s(2) !0 !1"},
    {"[1]\n" ONE "\n5\n'x'\nnull", "s(1) !0 !2 !3 !4"},
    {"{'k':'s','a':1,}\n{'k':'s','a'}\n{'k':'s','a':}\n{k:1}\n{\n}}", "!0 !1 !2 !3 !4 !5"},
    {"{'k':'s','a':1,'u':[1}}\n{'k':'s','a':1,'u':[1,]}\n{'k':'s','a':1,'u':[1 2]}", "!0 !1 !2"},
    {"{'k':'s','a':1,'u':{1:2}}\n{'k':'s','a':1,'u':{'v':1}\n{'k':'s','a':1,'u':,}", "!0 !1 !2"},

    {"[ ]", ""},
    {"\xef\xbb\xbf [" ONE ",\n" PRETTY " ]\n", "s(1) s(3)"},
    {"[1,'],'," ONE ",[" TWO "],null]", "s(1) !0 !1 !3 !4"},
    {"[{'k':'\xff','a':1},{'k' 's'}," TWO "]", "s(2) !0 !1"},
    {"[", "unreadable"},
    {"[" ONE, "unreadable"},
    {"[" ONE ",{'k':'s", "unreadable"},
    {"[" ONE ",]", "unreadable"},
    {"[" ONE TWO "]", "unreadable"},
    {"[\n" ONE "\n]x", "unreadable"},
};

static void add_many(struct buffer *to, const char *text, size_t count)
{
    while (count-- > 0)
        buffer_add_text(to, text);
}

START_TEST(each_body_form_gives_its_events)
{
    struct harness harness;
    harness_open(&harness, STREAM);
    const char *shown = harness_run_text(&harness, bodies[_i].body);
    ck_assert_str_eq(shown, bodies[_i].shown);
    harness_close(&harness);
}

START_TEST(an_undeclared_value_may_nest_without_limit)
{
    struct harness harness;
    harness_open(&harness, STREAM);
    struct buffer body = {0};
    for (size_t depth = 30; depth < 500000; depth += depth < 35 ? 1 : 400000) {
        body.size = 0;
        buffer_add_text(&body, _i == 0 ? "{'u':" : "{\n'u':");
        add_many(&body, "[1,2,{'v':", depth);
        buffer_add_text(&body, "[1,2]");
        add_many(&body, ",'w':0},3]", depth);
        buffer_add_text(&body, ",'k':'s','a':1}");
        const char *shown = harness_run_text(&harness, buffer_text(&body));
        ck_assert_str_eq(shown, "s(1)");
    }
    buffer_free(&body);
    harness_close(&harness);
}

/* If splitting were quadratic, these would not finish. */
START_TEST(many_unfinished_lines_or_joined_objects_are_split)
{
    struct harness harness;
    harness_open(&harness, STREAM);
    struct buffer body = {0};
    add_many(&body, "{\"u\":\n", 200000);
    add_many(&body, "{\"k\":1,\"a\":1}", 200000);
    ck_assert_int_eq(harness_decode(&harness, buffer_slice(&body)), DECODE_DONE);
    const struct batch *batch = &harness.batch;
    ck_assert_uint_eq(batch->counts.accepted, 200000);
    ck_assert_uint_eq(batch->counts.rejected, 200000);

    size_t lines = 0;
    for (size_t i = 0; i < batch->rejected_lines.size; i++)
        lines += batch->rejected_lines.data[i] == '\n';
    ck_assert_uint_eq(lines + batch->counts.rejected_unkept, batch->counts.rejected);
    ck_assert_uint_le(batch->rejected_lines.size, body.size + MIB + KIB);
    buffer_free(&body);
    harness_close(&harness);
}

#define LINE_START                                                                                 \
    "{\"order\":1766650000123456,\"version\":2,\"time\":\"2025-12-25T08:06:40.123Z\","             \
    "\"received_us\":1766650000123456,"

START_TEST(rejected_events_are_kept_as_json_lines)
{
    struct harness harness;
    harness_open(&harness, STREAM);
    harness_run_text(&harness, "{'k':1,'a':'x'}\r\n{'\xff'}");
    ck_assert_str_eq(buffer_text(&harness.batch.rejected_lines), LINE_START
                     "\"index\":0,\"key\":\"1\",\"reason\":\"value\",\"field\":\"a\","
                     "\"message\":\"expected an integer, got \\\"x\\\"\","
                     "\"raw\":\"{\\\"k\\\":1,\\\"a\\\":\\\"x\\\"}\"}\n" LINE_START
                     "\"index\":1,\"reason\":\"syntax\",\"field\":\"\","
                     "\"message\":\"the event is not valid UTF-8\",\"raw\":\"{\\\"\uFFFD\\\"}\","
                     "\"raw_base64\":\"eyL/In0=\"}\n");
    harness_close(&harness);
}

START_TEST(defaults_cannot_outgrow_the_budget)
{
    struct harness harness;
    harness_open(&harness, "steps: {a: {type: float, shape: [1000], default: 0}}");
    struct buffer body = {0};
    buffer_add_text(&body, "{\"k\":1,\"_steps\":[");
    add_many(&body, "{},", 99);
    buffer_add_text(&body, "{}]}");
    enum decode_status status = DECODE_NO_MEMORY;
    for (harness.budget.limit = 0; status == DECODE_NO_MEMORY; harness.budget.limit += 10000) {
        status = harness_decode(&harness, buffer_slice(&body));
        ck_assert_int_eq(harness.reservation.never_fits, status == DECODE_NO_MEMORY);
    }
    ck_assert_uint_eq(harness.batch.counts.accepted, 1);
    ck_assert_uint_gt(harness.budget.limit, 800000); /* the row, and its copy in the entry */
    ck_assert_uint_lt(harness.budget.limit, 1100000);
    buffer_free(&body);
    harness_close(&harness);
}

START_TEST(a_large_event_pays_for_the_tokens_that_it_has)
{
    struct harness harness;
    harness_open(&harness, STREAM);
    harness.budget.limit = MIB;
    struct buffer body = {0};
    buffer_add_text(&body, "{'k':'s','a':1,'u':[");
    add_many(&body, _i == 0 ? "11" : "1,", MIB / 2);
    buffer_add_text(&body, "1]}");
    const char *shown = harness_run_text(&harness, buffer_text(&body));
    ck_assert_str_eq(shown, _i == 0 ? "s(1)" : "no memory");
    buffer_free(&body);
    harness_close(&harness);
}

static void damage(struct buffer *line, uint64_t *seed)
{
    static const char bytes[] = "{}[]:,\"\\ \t\f\x1a\xff\0-.e0tnu";
    for (uint64_t count = 1 + unit_random(seed, 3); count > 0 && line->size > 2; count--) {
        size_t at = 1 + unit_random(seed, line->size - 1);
        uint64_t how = unit_random(seed, 8);
        if (how == 0)
            line->size = at;
        else if (how < 3)
            memmove(line->data + at, line->data + at + 1, --line->size - at);
        else
            line->data[at] = (uint8_t)bytes[unit_random(seed, sizeof bytes - 1)];
    }
}

START_TEST(no_damage_to_a_line_reaches_the_next)
{
    static const char *const samples[] = {
        "{\"k\":\"\\u00e9\\n\",\"f\":[[1,2.5],[-3,null]],\"p\":{\"t\":\"x\"},\"u\":[{},true]}",
        "{\"k\":1,\"_steps\":{\"f\":[[1,2],[]],\"p\":[{\"t\":1},{}]},\"_end\":true}",
        "{\"k\":1,\"_steps\":[{\"f\":[[1,2]],\"p.t\":\"\\ud83d\"},{\"f\":[]}]}",
    };
    struct harness harness;
    harness_open(
        &harness,
        "steps: {f: {type: float, shape: [-1, 2]}, t: {type: string, from: p.t, default: d}}");
    struct buffer body = {0};
    uint64_t seed = 4;
    for (int round = 0; round < 20000; round++) {
        body.size = 0;
        buffer_add_text(&body, samples[round % COUNT_OF(samples)]);
        damage(&body, &seed);
        buffer_add_text(&body, "\n{\"k\":\"good\",\"f\":[]}\n");
        harness_run(&harness, buffer_slice(&body));
        REQUIRE(memmem(harness.shown.data, harness.shown.size, "good( d)", 8));
        REQUIRE(text_is_utf8(buffer_slice(&harness.batch.rejected_lines)));
    }
    buffer_free(&body);
    harness_close(&harness);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_body_form_gives_its_events, 0, COUNT_OF(bodies));
    tcase_add_loop_test(tests, an_undeclared_value_may_nest_without_limit, 0, 2);
    tcase_add_test(tests, many_unfinished_lines_or_joined_objects_are_split);
    tcase_add_test(tests, rejected_events_are_kept_as_json_lines);
    tcase_add_test(tests, defaults_cannot_outgrow_the_budget);
    tcase_add_loop_test(tests, a_large_event_pays_for_the_tokens_that_it_has, 0, 2);
    tcase_add_test(tests, no_damage_to_a_line_reaches_the_next);
}
