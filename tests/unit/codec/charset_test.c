#include "codec/charset.h"

#include "support/unit.h"

#define BYTES(text)                                                                                \
    {                                                                                              \
        (const uint8_t *)(text), sizeof(text) - 1                                                  \
    }

static const struct {
    const char *name;
    struct slice bytes;
    const char *utf8;
} cases[] = {
    {NULL, BYTES("\xef\xbb\xbfé"), "é"},
    {NULL, BYTES("\xe9t\xe9 \x80"), "été €"},
    {NULL, BYTES("\xe9 \x81 é"), "é \xff \xff©"},
    {NULL, BYTES("é \xe9"), "é \xe9"},
    {NULL, BYTES("\xec\xe8\xf0\xe0"), "\xffèðà"},
    {NULL, BYTES("x\0,\0\x3d\xd8\x00\xde"), "x,😀"},
    {NULL, BYTES("\xfe\xff\xd8\x3d\0x\0"), "\xffx\xff"},
    {"windows-1252", BYTES("é"), "Ã©"},
    {"windows-1252", BYTES("\xff\xfe\xe9\0"), "é"},
    {"UTF-8", BYTES("\xe9"), "\xe9"},
    {"koi8-r", BYTES("\xcd\xc9\xd2"), "мир"},
    {"shift_jis", BYTES("\x93\xfa\x96\x7b\x93"), "日本\xff"},
    {"iso-2022-jp", BYTES("\x1b$BF|K\\\x1b(B,x"), "日本,x"},
    {"ibm037", BYTES("\x81\x15\x82\x25"), "a\r\nb\n"},
    {"latin1", BYTES("\x85"), "\xc2\x85"},
    {"utf16be", BYTES("\xd8\x3d\0x"), "\xffx"},
    {"utf32be", BYTES("\x7f\0\0\0\0\0\0x"), "\xffx"},
    {NULL, BYTES("\xff\xfe\0\0\xe9\0\0\0"), "é"},
    {"utf-32", BYTES("\0\0\xfe\xff\0\0\0\xe9"), "é"},
    {"windows-1258", BYTES("no"), "no"},
};

static void expect_text(const char *name, struct slice bytes, size_t piece_size, const char *utf8)
{
    struct charset_reader reader = {.name = name, .may_be_windows_1252 = true};
    struct buffer text = {0};
    struct error error;
    bool ok = true;
    for (size_t at = 0; at < bytes.size; at += piece_size) {
        struct slice piece = slice_of(bytes.data + at, MIN(piece_size, bytes.size - at));
        ok &= charset_convert(&reader, piece, at + piece.size == bytes.size, &text, &error);
    }
    ck_assert(ok);
    ck_assert_str_eq(buffer_text(&text), utf8);
    charset_release(&reader);
    buffer_free(&text);
}

START_TEST(each_encoding_is_chosen_and_converted)
{
    for (size_t size = 1; size <= cases[_i].bytes.size; size++)
        expect_text(cases[_i].name, cases[_i].bytes, size, cases[_i].utf8);
}

START_TEST(a_character_may_be_cut_anywhere)
{
    struct buffer bytes = {0}, utf8 = {0};
    for (size_t i = 0; i < 2000; i++) {
        buffer_add(&bytes, "x\0\x3d\xd8\x00\xde", 6);
        buffer_add_text(&utf8, "x😀");
    }
    for (size_t size = 1; size < 2 * bytes.size; size = 2 * size + 1)
        expect_text(NULL, buffer_slice(&bytes), size, buffer_text(&utf8));
    buffer_free(&bytes);
    buffer_free(&utf8);
}

START_TEST(an_unknown_encoding_is_named)
{
    struct charset_reader reader = {.name = "runes"};
    struct buffer text = {0};
    struct error error;
    ck_assert(!charset_convert(&reader, slice_of_text("x"), true, &text, &error));
    ck_assert_ptr_nonnull(strstr(error.message, "cannot convert from runes"));
    charset_release(&reader);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_encoding_is_chosen_and_converted, 0, COUNT_OF(cases));
    tcase_add_test(tests, a_character_may_be_cut_anywhere);
    tcase_add_test(tests, an_unknown_encoding_is_named);
}
