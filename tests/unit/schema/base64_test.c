#include "schema/base64.h"

#include "support/unit.h"

START_TEST(encoded_text_is_padded)
{
    static const char *const cases[][2] = {
        {"", ""}, {"s", "cw=="}, {"se", "c2U="}, {"seq\xfb\xff\xfe", "c2Vx+//+"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer text = {0};
        base64_encode(&text, slice_of_text(cases[i][0]));
        ck_assert_str_eq(buffer_text(&text), cases[i][1]);
        buffer_free(&text);
    }
}
END_TEST

START_TEST(long_text_reads_back_with_or_without_padding)
{
    uint64_t seed = 5;
    uint8_t raw[1600], decoded[sizeof raw + 1];
    for (size_t i = 0; i < sizeof raw; i++)
        raw[i] = (uint8_t)unit_random(&seed, 256);
    for (size_t size = 760; size < sizeof raw; size++) {
        struct buffer text = {0};
        base64_encode(&text, slice_of(raw, size));
        while (size % 2 == 0 && text.data[text.size - 1] == '=')
            text.size--;
        decoded[size] = 0xaa;
        ck_assert_uint_eq(base64_decoded_size(buffer_slice(&text)), size);
        ck_assert(base64_decode(buffer_slice(&text), decoded));
        ck_assert_mem_eq(decoded, raw, size);
        ck_assert_uint_eq(decoded[size], 0xaa);
        buffer_free(&text);
    }
}

/* OpenSSL alone would take `=` anywhere, and white space at either end. */
START_TEST(only_the_two_alphabets_are_taken)
{
    static const char digits[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_";
    uint8_t text[8], decoded[6];
    for (int byte = 0; byte < 256; byte++) {
        for (size_t run = 1; run <= 4; run += 3) {
            for (size_t at = 0; at + run <= sizeof text; at++) {
                memset(text, 'A', sizeof text);
                memset(text + at, byte, run);
                bool is_valid = memchr(digits, byte, sizeof digits - 1) || (byte == '=' && at == 7);
                ck_assert_msg(base64_decode(slice_of(text, sizeof text), decoded) == is_valid,
                              "byte %d at %zu", byte, at);
            }
        }
    }
}

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, encoded_text_is_padded);
    tcase_add_test(tests, long_text_reads_back_with_or_without_padding);
    tcase_add_test(tests, only_the_two_alphabets_are_taken);
}
