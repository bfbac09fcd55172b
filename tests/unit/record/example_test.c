#include "record/example.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "record/filter.h"
#include "record/print.h"
#include "support/unit.h"
#include "util/text.h"
#include "util/wire.h"

/* Protobuf from a sketch: `1{...}` is field 1, `<ff>` a byte in hex, and all else is itself. */
static const char *assemble(const char *sketch, struct buffer *to)
{
    for (; *sketch && *sketch != '}'; sketch++) {
        if (sketch[1] == '{') {
            struct buffer inner = {0};
            buffer_add_byte(to, (uint8_t)((*sketch - '0') << 3 | 2));
            sketch = assemble(sketch + 2, &inner);
            buffer_add_sized(to, buffer_slice(&inner));
            buffer_free(&inner);
        } else if (*sketch == '<') {
            buffer_add_byte(to, (uint8_t)strtoul(sketch + 1, NULL, 16));
            sketch += 3;
        } else {
            buffer_add_byte(to, (uint8_t)*sketch);
        }
    }
    return sketch;
}

static bool parse(const char *sketch, struct example *example, struct error *error)
{
    static struct buffer bytes;
    bytes.size = 0;
    assemble(sketch, &bytes);
    *example = (struct example){0};
    return example_parse(example, buffer_slice(&bytes), error);
}

#define SEQUENCE                                                                                   \
    "1{1{1{label}2{3{1{<01>}}}}1{1{id}2{1{1{a=b}}}}}"                                              \
    "2{1{1{p}2{1{2{1{<66><66><66><3f>}}}1{2{}}1{2{1{<00><00><c0><7f>}}}}}}"

static const char *const printed[][2] = {
    {SEQUENCE, "{\"context\": {\"id\": [\"a=b\"], \"label\": [1]}, "
               "\"feature_lists\": {\"p\": [[0.9], [], [NaN]]}}"},
    {"", "{\"features\": {}}"},
    {"2{1{1{a}2{}}}", "{\"context\": {}, \"feature_lists\": {\"a\": []}}"},
    {"1{1{1{no_kind}2{}}}", "{\"features\": {\"no_kind\": []}}"},
    {"1{1{1{unpacked}2{3{<08><01><08><02>}}}}", "{\"features\": {\"unpacked\": [1, 2]}}"},
    {"1{1{1{b}2{1{1{<ff>}1{}}}}}", "{\"features\": {\"b\": [{\"base64\": \"/w==\"}, \"\"]}}"},
    {"1{1{1{a<00>\"}2{}}}", "{\"features\": {\"a\\u0000\\\"\": []}}"},
    {"1{1{1{a}2{3{1{<01>}}}}1{1{ab}2{}}1{1{a}2{3{1{<02>}}}}}",
     "{\"features\": {\"a\": [2], \"ab\": []}}"},
    {"2{1{1{a}2{1{3{1{<01>}}}}}1{1{a}2{}}1{1{a}2{1{}}}1{1{a}2{}}}",
     "{\"context\": {}, \"feature_lists\": {\"a\": []}}"},
    {"1{1{2{2{<0d><00><00><80><3f>}}1{key_last}}}", "{\"features\": {\"key_last\": [1.0]}}"},
    /* What comes twice is merged, but a list of another kind replaces the first. */
    {"1{1{1{a}2{3{1{<01>}}3{<08><02>}}2{3{1{<03>}}}}}1{1{1{b}2{3{1{<01>}}1{1{x}}3{1{<02>}}}}}",
     "{\"features\": {\"a\": [1, 2, 3], \"b\": [2]}}"},
    {"2{1{1{a}2{1{3{1{<01>}}}}2{1{1{1{x}}}}}}",
     "{\"context\": {}, \"feature_lists\": {\"a\": [[1], [\"x\"]]}}"},
};

START_TEST(examples_and_sequences_print_as_json)
{
    struct example example;
    struct error error;
    struct buffer line = {0};
    ck_assert(parse(printed[_i][0], &example, &error));
    print_example(&line, &example);
    ck_assert_str_eq(buffer_text(&line), printed[_i][1]);
    buffer_free(&line);
    example_release(&example);
}
END_TEST

static const char *const foreign[] = {
    "plain text",
    "3{}",
    "<08><01>",
    "1{1{1{1{a}2{3{1{<01>}}}}}}", /* an ExampleListWithContext */
    "1{1{1{<ff>}2{}}}",
    "1{1{1{a}2{4{}}}}",
    "2{1{1{a}2{1{3{2{}}}}}}",
    "1{1{1{a}2{3{1{<80>}}}}}",         /* a cut varint */
    "1{1{1{a}2{2{1{<00><00><00>}}}}}", /* a cut float */
    "1{1{1{a}2{1{<08><01>}}}}",        /* a number among bytes */
    "1{<0a><05>}",
};

START_TEST(another_kind_of_message_is_named_as_such)
{
    struct example example;
    struct error error;
    ck_assert(!parse(foreign[_i], &example, &error));
    ck_assert_ptr_nonnull(strstr(error.message, "another kind of message"));
    example_release(&example);
}
END_TEST

START_TEST(a_condition_reads_its_value_as_the_features_kind)
{
    static const char *const holding[] = {"label=1", "id=a=b", "p=0.9", "p=9e-1", "p=NaN"};
    static const char *const failing[] = {"label=2", "label=1x", "label=", "id=a", "p=0", "lab=1"};
    struct example example;
    struct filter filter;
    struct error error;
    ck_assert(parse(SEQUENCE, &example, &error));
    for (size_t i = 0; i < COUNT_OF(holding); i++)
        ck_assert(filter_parse(&filter, holding[i], &error) && filter_matches(&filter, &example));
    for (size_t i = 0; i < COUNT_OF(failing); i++)
        ck_assert(filter_parse(&filter, failing[i], &error) && !filter_matches(&filter, &example));
    ck_assert(!filter_parse(&filter, "=1", &error));
    ck_assert(!filter_parse(&filter, "label", &error));
    ck_assert_str_eq(error.message, "expected FEATURE=VALUE, got \"label\"");
    example_release(&example);
}
END_TEST

START_TEST(floats_print_in_their_shortest_form)
{
    static const struct {
        float value;
        const char *text;
    } cases[] = {
        {0.95F, "0.95"},          {1, "1.0"},
        {-0.0F, "-0.0"},          {16777216, "16777216.0"},
        {1.0F / 3, "0.33333334"}, {FLT_MAX, "3.4028235e+38"},
        {FLT_TRUE_MIN, "1e-45"},  {0x1p87F, "1.5474251e+26"},
        {INFINITY, "Infinity"},   {-INFINITY, "-Infinity"},
    };
    struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        text.size = 0;
        text_add_float(&text, cases[i].value);
        ck_assert_str_eq(buffer_text(&text), cases[i].text);
    }
    buffer_free(&text);
}
END_TEST

START_TEST(any_float_reads_back_as_itself)
{
    uint64_t seed = 1;
    struct buffer text = {0};
    for (int i = 0; i < 20000; i++) {
        float value;
        memcpy(&value, &(uint64_t){unit_random(&seed, 0)}, sizeof value);
        text.size = 0;
        text_add_float(&text, value);
        float back = (float)strtod(buffer_text(&text), NULL);
        ck_assert_msg(isnan(value) ? isnan(back) : back == value, "%a", value);
    }
    buffer_free(&text);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, examples_and_sequences_print_as_json, 0, COUNT_OF(printed));
    tcase_add_loop_test(tests, another_kind_of_message_is_named_as_such, 0, COUNT_OF(foreign));
    tcase_add_test(tests, a_condition_reads_its_value_as_the_features_kind);
    tcase_add_test(tests, floats_print_in_their_shortest_form);
    tcase_add_test(tests, any_float_reads_back_as_itself);
}
