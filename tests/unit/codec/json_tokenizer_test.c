/* What seqd assumes of simdjson's first stage, which is not public API. If one of these fails with
 * a new version of simdjson, seqd would misread events with it. */
#include "codec/json_tokenizer.h"
#include "support/unit.h"
#include "util/buffer.h"

/* `starts` has a caret under the first byte of each token, or is a part of the fault's message. */
static const struct {
    const char *text, *starts;
} texts[] = {
    {"{'a' : [1.5, null],'b':{}}", "^^   ^ ^^  ^ ^   ^^^  ^^^^"},
    {"{'[\\',':'\\\\'}", "^^     ^^   ^"},
    {"{'\xc3\xa9':1}", "^^   ^^^"},

    /* The grammar, numbers, words and escapes are left for us to check. */
    {"]]{,:1 2}", "^^^^^^ ^^"},
    {"{NaN,-01e,tru,'\\q'}", "^^  ^^   ^^  ^^   ^"},

    {"{'a':'\xff'}", "not valid UTF-8"},
    {"{'a':'\xed\xa0\x80'}", "not valid UTF-8"},
    {"{'a':'b}", "no closing quote"},
    {"{'a':'\t'}", "control character"},
};

/* The text is moved across the 64-byte blocks in which simdjson works. One tokenizer does all runs,
 * and the bytes after the text must not count. */
START_TEST(the_first_stage_finds_each_token_and_checks_only_strings)
{
    struct tokenizer *tokenizer = json_tokenizer_new(KIB);
    for (size_t indent = 0; indent <= 130; indent++) {
        char text[KIB], starts[KIB] = "";
        memset(text, indent % 2 ? '"' : 0xff, sizeof text);
        memset(text, ' ', indent);
        size_t size = indent;
        for (const char *at = texts[_i].text; *at; at++)
            text[size++] = (char)(*at == '\'' ? '"' : *at);
        struct tokens tokens;
        const char *fault = json_tokenizer_run(tokenizer, (const uint8_t *)text, size, &tokens);
        if (fault) {
            ck_assert_msg(strstr(fault, texts[_i].starts), "%s", fault);
            continue;
        }
        memset(starts, ' ', size);
        for (uint32_t i = 0; i < tokens.count; i++) {
            ck_assert(tokens.starts[i] >= (i > 0 ? tokens.starts[i - 1] + 1 : indent));
            starts[tokens.starts[i]] = '^';
        }
        ck_assert_str_eq(starts + indent, texts[_i].starts);
    }
    json_tokenizer_free(tokenizer);
}

START_TEST(every_byte_of_the_capacity_may_be_a_token)
{
    static uint8_t text[100000 + BUFFER_PADDING];
    const size_t size = sizeof text - BUFFER_PADDING;
    memset(text, '[', size);
    struct tokenizer *tokenizer = json_tokenizer_new(size);
    struct tokens tokens;
    ck_assert_ptr_null(json_tokenizer_run(tokenizer, text, size, &tokens));
    ck_assert_uint_eq(tokens.count, size);
    ck_assert_uint_eq(tokens.starts[size - 1], size - 1);
    json_tokenizer_free(tokenizer);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_first_stage_finds_each_token_and_checks_only_strings, 0,
                        COUNT_OF(texts));
    tcase_add_test(tests, every_byte_of_the_capacity_may_be_a_token);
}
