#include "source/http/url.h"

#include "support/unit.h"
#include "util/macros.h"

static void assert_slice(struct slice slice, const char *text)
{
    ck_assert_msg(slice_is(slice, text), "expected \"%s\", got \"%.*s\"", text,
                  SLICE_PRINTF(slice));
}

static const struct {
    const char *target, *path, *query;
} targets[] = {
    {"/a/b", "/a/b", ""},
    {"/a?x=1&y=?", "/a", "x=1&y=?"},
    {"/a?x=1#y", "/a", "x=1"},
    {"/a/http://b/c", "/a/http://b/c", ""},
    {"http://host:80/a/b?x", "/a/b", "x"},
    {"http://host?x=/a", "/", "x=/a"},
    {"*", "*", ""},
};

START_TEST(a_target_splits_into_path_and_query)
{
    struct url url = url_split(slice_of_text(targets[_i].target));
    assert_slice(url.path, targets[_i].path);
    assert_slice(url.query, targets[_i].query);
}

START_TEST(a_star_captures_exactly_one_segment)
{
    const char *pattern = "/s/*/k/*/end";
    struct slice captures[URL_CAPTURES_MAX];
    ck_assert(url_match(slice_of_text("/s/clicks/k/a%2Fb/end"), pattern, captures));
    assert_slice(captures[0], "clicks");
    assert_slice(captures[1], "a%2Fb");

    const char *others[] = {"/s/x/k/a/b/end", "/s/x/k/a/end/", "/s/x/k/a/en", "/s/x/k/a", ""};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        ck_assert_msg(!url_match(slice_of_text(others[i]), pattern, captures), "%s", others[i]);
}

START_TEST(a_parameter_is_found_by_its_whole_name)
{
    struct slice query = slice_of_text("subatomic=1&&flag&atomic=a=b&atomic=2");
    struct slice value;
    ck_assert(url_find_parameter(query, "atomic", &value));
    assert_slice(value, "a=b");
    ck_assert(url_find_parameter(query, "flag", &value));
    assert_slice(value, "");
    ck_assert(!url_find_parameter(query, "atom", &value));
}

START_TEST(escapes_decode_once_and_plus_stays)
{
    uint8_t to[16];
    size_t size;
    ck_assert_int_eq(url_decode(slice_of_text("a+%2f%C3%a9%2541%00"), to, sizeof to, &size),
                     URL_DECODED);
    ck_assert(slice_equal(slice_of(to, size), slice_of("a+/\xc3\xa9%41", 9)));
}

START_TEST(a_broken_escape_is_refused)
{
    const char *texts[] = {"%", "a%4", "%g0", "%0g", "%%41", "%\x10\x11"};
    uint8_t to[16];
    size_t size;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        ck_assert_int_eq(url_decode(slice_of_text(texts[i]), to, sizeof to, &size), URL_BAD_ESCAPE);
}

START_TEST(the_limit_is_on_the_decoded_size)
{
    uint8_t to[2];
    size_t size;
    ck_assert_int_eq(url_decode(slice_of_text("%41%42"), to, sizeof to, &size), URL_DECODED);
    ck_assert_int_eq(url_decode(slice_of_text("abc"), to, sizeof to, &size), URL_TOO_LONG);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_target_splits_into_path_and_query, 0, COUNT_OF(targets));
    tcase_add_test(tests, a_star_captures_exactly_one_segment);
    tcase_add_test(tests, a_parameter_is_found_by_its_whole_name);
    tcase_add_test(tests, escapes_decode_once_and_plus_stays);
    tcase_add_test(tests, a_broken_escape_is_refused);
    tcase_add_test(tests, the_limit_is_on_the_decoded_size);
}
