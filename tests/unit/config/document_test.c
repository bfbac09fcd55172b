#include "config/document.h"
#include "support/unit.h"
#include "util/alloc.h"

static struct node *parse(struct slice yaml)
{
    struct error error;
    struct node *root = document_parse("f", yaml, &error);
    ck_assert_msg(root, "%s", error.message);
    return root;
}

static void assert_prints(struct node *root, const char *expected)
{
    char *printed = document_print(root);
    ck_assert_str_eq(printed, expected);
    free(printed);
    node_free(root);
}

static void assert_refused(const char *yaml, const char *part)
{
    struct error error;
    struct node *root = document_parse("f", slice_of_text(yaml), &error);
    ck_assert_msg(!root || !document_expand(root, &error), "took %s", yaml);
    ck_assert_msg(strstr(error.message, part), "%s lacks %s", error.message, part);
    node_free(root);
}

START_TEST(own_keys_win_over_merged_ones_and_earlier_merges_over_later)
{
    assert_prints(parse(slice_of_text("a: &a {x: 1, y: 1}\n"
                                      "b: &b {y: 2, z: [&s '2', *s]}\n"
                                      "c: {<<: [*a, *b], x: 3}\n"
                                      "d: {<<: *a}\n")),
                  "a: {x: 1, y: 1}\n"
                  "b: {y: 2, z: [\"2\", \"2\"]}\n"
                  "c: {x: 3, y: 1, z: [\"2\", \"2\"]}\n"
                  "d: {x: 1, y: 1}\n");
}

START_TEST(windows_files_read_alike)
{
    const char *text = "a: 1\r\nb: two\r\n";
    struct buffer files[3] = {0};
    buffer_format(&files[0], "\xef\xbb\xbf%s", text);
    buffer_add_text(&files[1], "\xff\xfe");
    buffer_add_text(&files[2], "\xfe\xff");
    for (const char *at = text; *at; at++) {
        buffer_add(&files[1], (char[]){*at, 0}, 2);
        buffer_add(&files[2], (char[]){0, *at}, 2);
    }
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct node *root = parse(buffer_slice(&files[i]));
        ck_assert_uint_eq(node_find(root, "b")->line, 2);
        assert_prints(root, "{a: 1, b: two}\n");
        buffer_free(&files[i]);
    }
}

START_TEST(a_variable_is_one_value_whatever_it_holds)
{
    setenv("PORT", "80", 1);
    setenv("ODD", "a: [${PORT}", 1);
    setenv("EMPTY", "", 1);
    setenv("WORD", "null", 1);
    struct node *root =
        parse(slice_of_text("a: h:${PORT}\nb: ${ODD}\nc: ${EMPTY}\nd: ${WORD}\ne: $${PORT}$\n"));
    struct error error;
    ck_assert(document_expand(root, &error));
    assert_prints(root,
                  "{a: \"h:80\", b: \"a: [${PORT}\", c: \"\", d: \"null\", e: \"${PORT}$\"}\n");
}

static const char *const mistakes[][2] = {
    {"a: 1\nb: 2\na: 3", "f:3: a: this key is already on line 1"},
    {"a:\n\tb: 1", "f:2: not valid YAML: found character that cannot start any token; indent with"},
    {"a:\xc2\xa0x\nb: 2", "line 1 has a no-break space"},
    {"```yaml\na: 1\n```", "line 1 has a Markdown fence"},
    {"a: [1\nb: 2", "that starts on line 1"},
    {"a: {b: ${X}}", "write \"${NAME}\" in quotes"},
    {"a: 1\nb: caf\xe9 noir", "f:2: invalid trailing UTF-8 octet; save the file as UTF-8"},
    {"a: \"\\0\"", "f:1: text cannot hold a zero byte"},
    {"a: 1\n---\nb: 2", "f:2: a second YAML document"},
    {"a: !include b", "f:1: a: YAML tags are not read"},
    {"[a]: 1", "f:1: a key must be a name"},
    {"a: &a [*a]", "f:1: a[0]: no value before this is marked with this name"},
    {"a: {<<: 1}", "f:1: a.<<: expected a map to merge"},
    {"a:\n  b: ${SEQD_UNSET}", "f:2: a.b: the environment variable SEQD_UNSET is not set"},
    {"a: ${LATIN}", "the environment variable LATIN is not UTF-8"},
    {"a: ${X:-1}", "write ${NAME} for an environment variable"},
};

START_TEST(mistakes_are_named)
{
    setenv("LATIN", "\xe9", 1);
    assert_refused(mistakes[_i][0], mistakes[_i][1]);
}

START_TEST(depth_and_expansion_are_bounded)
{
    struct buffer deep = {0}, chained = {0}, wide = {0};
    for (int i = 0; i < 100000; i++)
        buffer_add_byte(&deep, '[');
    buffer_add_text(&chained, "- &a0 x\n");
    buffer_add_text(&wide, "- &a0 x\n");
    for (int i = 0; i < 40; i++) {
        buffer_format(&chained, "- &a%d [*a%d]\n", i + 1, i);
        buffer_format(&wide, "- &a%d [*a%d, *a%d, *a%d]\n", i + 1, i, i, i);
    }
    assert_refused(buffer_text(&deep), "nested too deeply");
    assert_refused(buffer_text(&chained), "nested too deeply");
    assert_refused(buffer_text(&wide), "the aliases expand to too much");
    buffer_free(&deep);
    buffer_free(&chained);
    buffer_free(&wide);
}

static char *random_text(uint64_t *seed)
{
    static const char *const pieces[] = {"a",
                                         "1",
                                         "-",
                                         "...",
                                         ".",
                                         " ",
                                         "\n",
                                         "\r",
                                         "\t",
                                         ": ",
                                         "#",
                                         "\"",
                                         "'",
                                         "\\",
                                         "[",
                                         "}",
                                         ",",
                                         "*",
                                         "&",
                                         "\x01",
                                         "\x7f",
                                         "\xc2\x85",
                                         "\xe2\x80\xa8",
                                         "\xef\xbb\xbf",
                                         "\xef\xbf\xbf",
                                         "é",
                                         "😀"};
    struct buffer text = {0};
    for (uint64_t left = unit_random(seed, 5); left > 0; left--)
        buffer_add_text(&text, pieces[unit_random(seed, COUNT_OF(pieces))]);
    char *copy = alloc_text(buffer_text(&text));
    buffer_free(&text);
    return copy;
}

START_TEST(any_text_survives_printing)
{
    uint64_t seed = 2;
    for (int round = 0; round < 2000; round++) {
        struct node *root = node_new(NODE_MAP, 1);
        struct node *value = node_new(NODE_SCALAR, 1);
        char *key = random_text(&seed);
        value->text = random_text(&seed);
        value->is_plain = unit_random(&seed, 2);
        node_add(root, key, value);
        if (unit_random(&seed, 2)) /* A map within makes the printer use block style. */
            node_add(root, "inner", node_new(NODE_MAP, 1));

        char *printed = document_print(root);
        struct node *again = parse(slice_of_text(printed));
        ck_assert_str_eq(again->items[0]->key, key);
        ck_assert_pstr_eq(again->items[0]->text, value->text);
        free(printed);
        free(key);
        node_free(again);
        node_free(root);
    }
}

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, own_keys_win_over_merged_ones_and_earlier_merges_over_later);
    tcase_add_test(tests, windows_files_read_alike);
    tcase_add_test(tests, a_variable_is_one_value_whatever_it_holds);
    tcase_add_loop_test(tests, mistakes_are_named, 0, COUNT_OF(mistakes));
    tcase_add_test(tests, depth_and_expansion_are_bounded);
    tcase_add_test(tests, any_text_survives_printing);
}
