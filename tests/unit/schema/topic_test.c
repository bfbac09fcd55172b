#include "schema/topic.h"

#include "support/unit.h"
#include "util/wire.h"

static const struct {
    const char *pattern;
    const char *topic;
    const char *fields; /* before the topic itself; NULL if it does not match */
} matches[] = {
    {"a/{x}/{y}", "a/1/2", "x=1 y=2 "},
    {"a/{x}/{y}", "a//", "x= y= "},
    {"a/{x}", "a", NULL},
    {"a/{x}", "a/1/", NULL},
    {"a/+", "A/1", NULL},
    {"+/+", "/a", ""},
    {"{x}/#", "a", "x=a "},
    {"{x}/#", "a/b/c", "x=a "},
    {"a/#", "ab", NULL},
    {"#", "/", ""},
};

START_TEST(a_topic_gives_the_levels_that_its_pattern_names)
{
    struct slice topic = slice_of_text(matches[_i].topic);
    ck_assert_int_eq(topic_matches(matches[_i].pattern, topic), matches[_i].fields != NULL);
    if (!matches[_i].fields)
        return;
    struct buffer fields = {0}, shown = {0}, expected = {0};
    topic_add_fields(&fields, matches[_i].pattern, topic);
    for (struct cursor from = cursor_of(buffer_slice(&fields)); cursor_left(&from) > 0;) {
        struct slice name = cursor_sized(&from), text = cursor_sized(&from);
        buffer_format(&shown, "%.*s=%.*s ", SLICE_PRINTF(name), SLICE_PRINTF(text));
    }
    buffer_format(&expected, "%s_topic=%s ", matches[_i].fields, matches[_i].topic);
    ck_assert_str_eq(buffer_text(&shown), buffer_text(&expected));
    buffer_free(&fields);
    buffer_free(&shown);
    buffer_free(&expected);
}

/* Any two of these patterns that overlap do so in one of these topics. */
START_TEST(patterns_overlap_just_if_a_topic_matches_both)
{
    static const char *const patterns[] = {"#",   "a",     "b",     "+",     "a/#",   "+/#",
                                           "a/a", "a/b",   "b/a",   "a/+",   "{x}/b", "+/+",
                                           "a/",  "a/a/#", "a/+/#", "+/b/#", "+/+/#"};
    static const char *const topics[] = {"a", "b", "a/a", "a/b", "b/a", "b/b", "a/"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        for (size_t j = 0; j < COUNT_OF(patterns); j++) {
            bool is_shared = false;
            for (size_t k = 0; k < COUNT_OF(topics); k++)
                is_shared |= topic_matches(patterns[i], slice_of_text(topics[k])) &&
                             topic_matches(patterns[j], slice_of_text(topics[k]));
            ck_assert_msg(topic_patterns_overlap(patterns[i], patterns[j]) == is_shared,
                          "%s and %s", patterns[i], patterns[j]);
        }
    }
}

static const char *const refusals[][2] = {
    {"", "empty"},
    {"a/#/b", "last level"},
    {"a+", "whole level"},
    {"dev-{id}", "whole level"},
    {"{}", "whole level"},
    {"{a}{b}", "whole level"},
    {"{a}/{a}", "twice"},
    {"{_end}", "starts with _"},
    {"$SYS/#", "never stored"},
    {"{a}/{b}/{c}/{d}/{e}/{f}/{g}/{h}/{i}/{j}/{k}/{l}/{m}/{n}/{o}/{p}", "at most 15"},
};

START_TEST(a_bad_pattern_is_refused_with_its_cause)
{
    struct error error;
    ck_assert(!topic_pattern_check(refusals[_i][0], &error));
    ck_assert_msg(strstr(error.message, refusals[_i][1]), "%s", error.message);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_topic_gives_the_levels_that_its_pattern_names, 0,
                        COUNT_OF(matches));
    tcase_add_test(tests, patterns_overlap_just_if_a_topic_matches_both);
    tcase_add_loop_test(tests, a_bad_pattern_is_refused_with_its_cause, 0, COUNT_OF(refusals));
}
