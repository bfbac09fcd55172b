#include "util/text.h"

#include "support/unit.h"

static void assert_adds(void (*add)(struct buffer *, struct slice), const char *text,
                        const char *expected)
{
    struct buffer result = {0};
    add(&result, slice_of_text(text));
    ck_assert_str_eq(buffer_text(&result), expected);
    buffer_free(&result);
}

START_TEST(utf8_is_checked_at_every_edge)
{
    static const char *const valid[] = {"",
                                        "\x7f",
                                        "\xc2\x80",
                                        "\xe0\xa0\x80",
                                        "\xed\x9f\xbf",
                                        "\xee\x80\x80",
                                        "\xf0\x90\x80\x80",
                                        "\xf4\x8f\xbf\xbf"};
    static const char *const invalid[] = {"\x80",
                                          "\xc1\xbf",
                                          "\xe0\x9f\xbf",
                                          "\xed\xa0\x80",
                                          "\xf0\x8f\xbf\xbf",
                                          "\xf4\x90\x80\x80",
                                          "\xf5\x80\x80\x80",
                                          "a\xe2\x82",
                                          "\xe2\x82z"};
    for (size_t i = 0; i < COUNT_OF(valid); i++)
        ck_assert_msg(text_is_utf8(slice_of_text(valid[i])), "valid %zu", i);
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        ck_assert_msg(!text_is_utf8(slice_of_text(invalid[i])), "invalid %zu", i);
}
END_TEST

START_TEST(any_bytes_become_one_json_string)
{
    assert_adds(text_add_json, "\"\\\n\té\xff", "\"\\\"\\\\\\n\\u0009é\xef\xbf\xbd\"");
}
END_TEST

START_TEST(control_characters_never_reach_a_terminal)
{
    assert_adds(text_add_printable, "\n\x1b[2J\xc2\x9b\xffé", "\\x0a\\x1b[2J\\xc2\\x9b\\xffé");
}
END_TEST

START_TEST(an_excerpt_is_cut_between_characters)
{
    ck_assert(slice_is(slice_of_text("short"), text_excerpt(slice_of_text("short")).text));
    for (int lead = 0; lead < 4; lead++) {
        struct buffer text = {0};
        buffer_format(&text, "%*s", lead, "");
        while (text.size < 100)
            buffer_add_text(&text, "\xf0\x9f\x98\x80");
        struct excerpt excerpt = text_excerpt(buffer_slice(&text));
        ck_assert(text_is_utf8(slice_of_text(excerpt.text)));
        ck_assert_str_eq(excerpt.text + strlen(excerpt.text) - 3, "...");
        buffer_free(&text);
    }
}
END_TEST

START_TEST(each_quote_style_escapes_what_its_reader_would_act_on)
{
    static const char *const expected[] = {
        [QUOTE_JSON] = "\"\\n\xc2\x9b\xc2\xa0\xe2\x80\xa8${a}$\xef\xbf\xbd\"",
        [QUOTE_TERMINAL] = "\"\\n\\u009b\xc2\xa0\\u2028${a}$\xef\xbf\xbd\"",
        [QUOTE_CONFIG] = "\"\\u000a\\u009b\\u00a0\\u2028$${a}$?\"",
    };
    for (enum quote_style style = QUOTE_JSON; style <= QUOTE_CONFIG; style++) {
        struct buffer result = {0};
        text_add_quoted(&result, slice_of_text("\n\xc2\x9b\xc2\xa0\xe2\x80\xa8${a}$\xff"), style);
        ck_assert_str_eq(buffer_text(&result), expected[style]);
        buffer_free(&result);
    }
}
END_TEST

START_TEST(each_float_style_keeps_its_spelling)
{
    static const struct {
        float value;
        const char *texts[3]; /* by style */
    } cases[] = {
        {100, {"100.0", "1e+02", "100"}},
        {0.1F, {"0.1", "0.1", "0.1"}},
        {1.0F / 3, {"0.33333334", "0.33333334", "0.333333343"}},
        {0x1p-149F, {"1e-45", "1e-45", "1.401298e-45"}},
        {-0.0F, {"-0.0", "-0.0", "-0"}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (enum float_style style = FLOAT_SHORTEST; style <= FLOAT_7_OR_9; style++) {
            struct number_text number = text_of_float(cases[i].value, style);
            ck_assert_str_eq(number.text, cases[i].texts[style]);
        }
    }
}
END_TEST

START_TEST(the_fast_path_for_json_misses_no_byte_in_any_place)
{
    struct buffer fast = {0}, slow = {0};
    uint8_t text[18];
    for (size_t size = 1; size <= sizeof text; size++) {
        for (size_t change = 0; change < 256 * size; change++) {
            memset(text, 'a', size);
            text[change / 256] = (uint8_t)change;
            text_add_json(&fast, slice_of(text, size));
            text_add_quoted(&slow, slice_of(text, size), QUOTE_JSON);
        }
    }
    ck_assert(slice_equal(buffer_slice(&fast), buffer_slice(&slow)));
    buffer_free(&fast);
    buffer_free(&slow);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, the_fast_path_for_json_misses_no_byte_in_any_place);
    tcase_add_test(tests, each_quote_style_escapes_what_its_reader_would_act_on);
    tcase_add_test(tests, each_float_style_keeps_its_spelling);
    tcase_add_test(tests, utf8_is_checked_at_every_edge);
    tcase_add_test(tests, any_bytes_become_one_json_string);
    tcase_add_test(tests, control_characters_never_reach_a_terminal);
    tcase_add_test(tests, an_excerpt_is_cut_between_characters);
}
