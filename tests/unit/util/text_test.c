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

START_TEST(base64_is_padded)
{
    assert_adds(text_add_base64, "", "");
    assert_adds(text_add_base64, "s", "cw==");
    assert_adds(text_add_base64, "se", "c2U=");
    assert_adds(text_add_base64, "seq\xfb\xff\xfe", "c2Vx+//+");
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

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, utf8_is_checked_at_every_edge);
    tcase_add_test(tests, any_bytes_become_one_json_string);
    tcase_add_test(tests, control_characters_never_reach_a_terminal);
    tcase_add_test(tests, base64_is_padded);
    tcase_add_test(tests, an_excerpt_is_cut_between_characters);
}
