#include "net/tokens.h"
#include "schema/base64.h"
#include "source/http/cors.h"
#include "source/http/credential.h"
#include "support/unit.h"
#include "util/text.h"

static struct names texts_of(const char *const *items, size_t count)
{
    return (struct names){(char **)items, count};
}

START_TEST(only_a_whole_listed_token_is_admitted)
{
    struct names tokens = texts_of((const char *[]){"alpha", "aa"}, 2);
    ck_assert(tokens_admit(&tokens, slice_of_text("alpha")));
    ck_assert(tokens_admit(&tokens, slice_of_text("aa")));
    const char *const wrong[] = {"", "a", "aaa", "alph", "alphaa", "Alpha", "alphb"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        ck_assert_msg(!tokens_admit(&tokens, slice_of_text(wrong[i])), "%s", wrong[i]);
    ck_assert(!tokens_admit(&tokens, slice_of("aa\0", 3)));
    ck_assert(!tokens_admit(&tokens, slice_of(NULL, 0)));
    ck_assert(tokens_admit(&(struct names){0}, slice_of(NULL, 0)));
}

/* Authorization, query, token. */
static const char *const credentials[][3] = {
    {"Bearer abc", "", "abc"},
    {"bEARER   abc", "token=other", "abc"},
    {"Basic YWJjOg==", "", "abc"},
    {"basic YWJjOnB3", "", "abc"},
    {"Basic YWJj", "", "abc"},
    {"", "x=1&token=a%2Fb+c=", "a/b+c="},
    {"Digest x", "token=abc", "abc"},
    {"Basic OmFiYw==", "", ""},
    {"Basic !!!!", "", ""},
    {"Bearer", "", ""},
    {"Bearerabc", "", ""},
    {"abc", "xtoken=abc", ""},
    {"", "token=abc%", ""},
};

START_TEST(a_token_is_read_from_the_header_or_else_the_query)
{
    struct credential credential;
    struct slice token = credential_read(&credential, slice_of_text(credentials[_i][0]),
                                         slice_of_text(credentials[_i][1]));
    ck_assert(slice_is(token, credentials[_i][2]));
}

static size_t size_read(struct buffer *header, struct buffer *query)
{
    struct credential credential;
    size_t size = credential_read(&credential, buffer_slice(header), buffer_slice(query)).size;
    header->size = query->size = 0;
    return size;
}

START_TEST(a_token_that_is_too_long_is_not_cut_to_fit)
{
    struct buffer pair = {0}, header = {0}, query = {0};
    int size = ACCESS_TOKEN_MAX - 2 + _i;
    size_t expected = size <= ACCESS_TOKEN_MAX ? (size_t)size : 0;
    buffer_format(&header, "Bearer %0*d", size, 0);
    ck_assert_uint_eq(size_read(&header, &query), expected);
    buffer_format(&query, "token=%0*d", size, 0);
    ck_assert_uint_eq(size_read(&header, &query), expected);
    buffer_format(&pair, "%0*d:%01000d", size, 0, 0);
    buffer_add_text(&header, "Basic ");
    base64_encode(&header, buffer_slice(&pair));
    ck_assert_uint_eq(size_read(&header, &query), expected);
    buffer_free(&pair);
    buffer_free(&header);
    buffer_free(&query);
}

START_TEST(an_origin_must_be_listed_exactly)
{
    struct names origins = texts_of((const char *[]){"https://a.example"}, 1);
    ck_assert(cors_allows(&origins, slice_of_text("https://a.example")));
    const char *const wrong[] = {
        "", "null", "*", "http://a.example", "https://a.example:1", "https://a.example.test"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        ck_assert_msg(!cors_allows(&origins, slice_of_text(wrong[i])), "%s", wrong[i]);
    ck_assert(!cors_allows(&(struct names){0}, slice_of_text("https://a.example")));
}

START_TEST(a_star_allows_any_origin_that_can_be_echoed)
{
    struct names origins = texts_of((const char *[]){ACCESS_ANY_ORIGIN}, 1);
    char longest[CORS_ORIGIN_MAX + 1];
    memset(longest, 'a', sizeof longest);
    ck_assert(cors_allows(&origins, slice_of_text("null")));
    ck_assert(cors_allows(&origins, slice_of(longest, CORS_ORIGIN_MAX)));
    ck_assert(!cors_allows(&origins, slice_of(longest, CORS_ORIGIN_MAX + 1)));
    ck_assert(!cors_allows(&origins, slice_of_text("a\r\nb: c")));
    ck_assert(!cors_allows(&origins, slice_of_text("")));
}

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, only_a_whole_listed_token_is_admitted);
    tcase_add_loop_test(tests, a_token_is_read_from_the_header_or_else_the_query, 0,
                        COUNT_OF(credentials));
    tcase_add_loop_test(tests, a_token_that_is_too_long_is_not_cut_to_fit, 0, 8);
    tcase_add_test(tests, an_origin_must_be_listed_exactly);
    tcase_add_test(tests, a_star_allows_any_origin_that_can_be_echoed);
}
