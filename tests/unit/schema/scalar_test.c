#include "schema/scalar.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "schema/base64.h"
#include "support/unit.h"
#include "util/text.h"
#include "util/wire.h"

#define NUMBER(text)                                                                               \
    {                                                                                              \
        SCALAR_NUMBER,                                                                             \
        {                                                                                          \
            (const uint8_t *)(text), sizeof(text) - 1                                              \
        }                                                                                          \
    }
#define TEXT(text)                                                                                 \
    {                                                                                              \
        SCALAR_TEXT,                                                                               \
        {                                                                                          \
            (const uint8_t *)(text), sizeof(text) - 1                                              \
        }                                                                                          \
    }
#define BOOLEAN(text)                                                                              \
    {                                                                                              \
        SCALAR_BOOLEAN,                                                                            \
        {                                                                                          \
            (const uint8_t *)(text), sizeof(text) - 1                                              \
        }                                                                                          \
    }

static const struct feature integer = {.type = FEATURE_INT64};
static const struct feature digit = {
    .type = FEATURE_INT64, .min = {true, 0, 0}, .max = {true, 9, 0}};
static const struct feature real = {.type = FEATURE_FLOAT};
static const struct feature any_real = {.type = FEATURE_FLOAT, .allow_nan = true};
static const struct feature share = {
    .type = FEATURE_FLOAT, .min = {true, 0, 0}, .max = {true, 0, 0.1}};
static const struct feature string = {.type = FEATURE_STRING};
static const struct feature bytes = {.type = FEATURE_BYTES};
static const struct feature seconds = {.type = FEATURE_TIMESTAMP, .unit = UNIT_S};
static const struct feature millis = {.type = FEATURE_TIMESTAMP, .unit = UNIT_MS};
static const struct feature nanos = {.type = FEATURE_TIMESTAMP, .unit = UNIT_NS};
static const struct feature dotted = {.type = FEATURE_TIMESTAMP, .format = "%d/%m/%Y %H.%M.%S"};
static const struct feature compact = {.type = FEATURE_TIMESTAMP, .format = "%Y%m%d%H"};
static const struct feature precise = {.type = FEATURE_TIMESTAMP, .format = "%F %I:%M:%S.%f %p %z"};

/* `result` is the value as show() prints it, or `!` and a part of the message. */
static const struct {
    const struct feature *feature;
    struct scalar scalar;
    const char *result;
} cases[] = {
    {&integer, NUMBER("9223372036854775807"), "9223372036854775807"},
    {&integer, NUMBER("-9223372036854775808"), "-9223372036854775808"},
    {&integer, NUMBER("9007199254740993.0"), "9007199254740993"},
    {&integer, NUMBER("1e3"), "1000"},
    {&integer, NUMBER("1200e-2"), "12"},
    {&integer, NUMBER("0.000000000000000000000005e24"), "5"},
    {&integer, NUMBER("-0e99999999999999999999"), "0"},
    {&integer, TEXT("42"), "42"},
    {&integer, BOOLEAN("true"), "1"},
    {&integer, BOOLEAN("false"), "0"},
    {&integer, NUMBER("3.5"), "!expected an integer, got 3.5"},
    {&integer, NUMBER("1.00000000000000000000001"), "!expected an integer"},
    {&integer, NUMBER("9223372036854775808"), "!fits in 64 bits"},
    {&integer, NUMBER("-9223372036854775809"), "!fits in 64 bits"},
    {&integer, NUMBER("18446744073709551617"), "!fits in 64 bits"},
    {&integer, TEXT(""), "!expected an integer, got \"\""},
    {&integer, TEXT("1e"), "!expected an integer"},
    {&integer, TEXT("0x10"), "!expected an integer"},
    {&digit, NUMBER("9"), "9"},
    {&digit, NUMBER("-1"), "!expected at least 0, got -1"},
    {&digit, TEXT("10"), "!expected at most 9, got \"10\""},

    {&real, NUMBER("0.9"), "0.899999976"},
    {&real, TEXT("-5.36E-05"), "-5.36000007e-05"},
    {&real, NUMBER("-0.0"), "-0"},
    {&real, NUMBER("1e-999"), "0"},
    {&real, NUMBER("3.4028235e38"), "3.40282347e+38"},
    /* Rounded straight to float32, this would be 1.00000012. */
    {&real, NUMBER("1.000000059604644775390625000000001"), "1"},
    {&real, NUMBER("3.5e38"), "!allow_nan"},
    {&real, NUMBER("NaN"), "!allow_nan"},
    {&real, TEXT("free"), "!expected a number, got \"free\""},
    {&real, BOOLEAN("true"), "!expected a number, got true"},
    {&any_real, NUMBER("NaN"), "nan"},
    {&any_real, NUMBER("-Infinity"), "-inf"},
    {&any_real, NUMBER("1e999"), "inf"},
    {&share, NUMBER("0.1"), "0.100000001"},
    {&share, NUMBER("0.11"), "!expected at most 0.1"},

    {&string, TEXT("a\0b"), "\\x0a\\x03a\\x00b"},
    {&string, NUMBER("123456789012345678901234567890"), "\\x0a\\x1e123456789012345678901234567890"},
    {&string, BOOLEAN("true"), "\\x0a\\x04true"},
    {&string, NUMBER("1.5"), "!expected text"},

    {&bytes, TEXT(""), "\\x0a\\x00"},
    {&bytes, TEXT("aGk="), "\\x0a\\x02hi"},
    {&bytes, TEXT("aGk"), "\\x0a\\x02hi"},
    {&bytes, TEXT("+/8="), "\\x0a\\x02\\xfb\\xff"},
    {&bytes, TEXT("-_8"), "\\x0a\\x02\\xfb\\xff"},
    {&bytes, TEXT("a"), "!base64"},
    {&bytes, TEXT("a==="), "!base64"},
    {&bytes, TEXT("aG=k"), "!base64"},
    {&bytes, NUMBER("1234"), "!base64"},

    {&millis, NUMBER("1766650000123"), "1766650000123000"},
    {&millis, TEXT("1766650000123.4567"), "1766650000123456"},
    {&seconds, NUMBER("7000000000.000001"), "7000000000000001"},
    {&seconds, NUMBER("1.76665e9"), "1766650000000000"},
    {&seconds, NUMBER("315532800"), "315532800000000"},
    {&nanos, NUMBER("1766650000123456789"), "1766650000123456"},
    {&seconds, NUMBER("315532799"), "!1980 to 2200"},
    {&millis, NUMBER("1766650000"), "!it would fit `unit: s`"},
    {&millis, NUMBER("2675"), "!relative time"},
    {&millis, TEXT("2025-12-25T08:06:40.123456789Z"), "1766650000123456"},
    {&millis, TEXT("2025-12-25 08:06:40"), "1766650000000000"},
    {&millis, TEXT("2025-12-25T13:36:40+05:30"), "1766650000000000"},
    {&millis, TEXT("20251225T000640,5-0800"), "1766650000500000"},
    {&millis, TEXT("2024-02-29"), "1709164800000000"},
    {&millis, TEXT("1969-12-31T23:59:59.5Z"), "-500000"},
    {&millis, TEXT("2100-02-29"), "!ISO 8601"},
    {&millis, TEXT("2025-13-01"), "!ISO 8601"},
    {&millis, TEXT("2025-12-25T25:00"), "!ISO 8601"},
    {&millis, TEXT("2025-12-25T08:06:40Zx"), "!ISO 8601"},
    {&millis, TEXT("10/03/2004"), "!`format: \"%d/%m/%Y\"` or `format: \"%m/%d/%Y\"`"},
    {&millis, TEXT("25.03.04 18:00:00,5"), "!`format: \"%d.%m.%y %H:%M:%S,%f\"` would"},
    {&millis, TEXT("3/25/2004 6:00 PM"), "!`format: \"%m/%d/%Y %I:%M %p\"` would"},
    {&millis, TEXT("2004/03/10"), "!`format: \"%Y/%m/%d\"` would"},
    {&millis, TEXT("10 Mar 2004"), "!need a `format`"},
    {&dotted, TEXT("10/03/04 18.00.00"), "!%d/%m/%Y"},
    {&dotted, TEXT("01/01/0001 00.00.00"), "-62135596800000000"},
    {&millis, BOOLEAN("true"), "!expected a timestamp"},
    {&dotted, TEXT("10/03/2004 18.00.00"), "1078941600000000"},
    {&dotted, TEXT("2024-02-29"), "1709164800000000"},
    {&dotted, TEXT("30/02/2004 18.00.00"), "!%d/%m/%Y"},
    {&compact, TEXT("2004031018"), "1078941600000000"},
    {&precise, TEXT("2004-03-10 07:00:00.25 PM +0100"), "1078941600250000"},
};

static void show(enum feature_type type, struct slice payload, struct buffer *to)
{
    if (type == FEATURE_STRING || type == FEATURE_BYTES) {
        text_add_printable(to, payload);
    } else if (type == FEATURE_FLOAT) {
        float value;
        ck_assert_uint_eq(payload.size, sizeof value);
        memcpy(&value, payload.data, sizeof value);
        buffer_format(to, "%.9g", value);
    } else {
        buffer_format(to, "%" PRId64, (int64_t)varint_take(&payload.data));
    }
}

START_TEST(each_type_takes_what_it_should)
{
    struct buffer payload = {0}, shown = {0};
    struct error error = {0};
    const char *result = cases[_i].result;
    if (scalar_encode(cases[_i].feature, cases[_i].scalar, &payload, &error)) {
        show(cases[_i].feature->type, buffer_slice(&payload), &shown);
        ck_assert_str_eq(buffer_text(&shown), result);
    } else {
        ck_assert_msg(result[0] == '!' && strstr(error.message, result + 1), "%s", error.message);
        ck_assert_uint_eq(payload.size, 0);
    }
    buffer_free(&payload);
    buffer_free(&shown);
}

START_TEST(missing_means_the_same_text_or_number)
{
    char *missing[] = {"-200", "NA", "9007199254740993", "NaN"};
    struct feature feature = {.type = FEATURE_FLOAT, .missing = missing, .missing_count = 4};
    ck_assert(scalar_is_missing(&feature, (struct scalar)NUMBER("-200.0")));
    ck_assert(scalar_is_missing(&feature, (struct scalar)TEXT("-2e2")));
    ck_assert(scalar_is_missing(&feature, (struct scalar)TEXT("NA")));
    ck_assert(scalar_is_missing(&feature, (struct scalar)TEXT("nan")));
    ck_assert(!scalar_is_missing(&feature, (struct scalar)NUMBER("200")));
    ck_assert(!scalar_is_missing(&feature, (struct scalar)NUMBER("9007199254740992")));
    feature.type = FEATURE_STRING;
    ck_assert(scalar_is_missing(&feature, (struct scalar)TEXT("-200")));
    ck_assert(!scalar_is_missing(&feature, (struct scalar)TEXT("-200.0")));
}

static void expect_as_strtod(const char *text)
{
    double ours = 0, theirs = strtod(text, NULL);
    struct error error;
    if (!scalar_to_double((struct scalar){SCALAR_NUMBER, slice_of_text(text)}, &ours, &error) ||
        u64_get((uint8_t *)&ours) != u64_get((uint8_t *)&theirs))
        ck_abort_msg("%s: got %a, expected %a", text, ours, theirs);
}

START_TEST(random_decimals_round_as_strtod_does)
{
    uint64_t seed = 1;
    for (int round = 0; round < 200000; round++) {
        char text[64];
        size_t size = 0, count = 1 + unit_random(&seed, 24), point = unit_random(&seed, count + 1);
        text[size++] = "+-"[unit_random(&seed, 2)];
        for (size_t i = 0; i <= count; i++)
            text[size++] = i == point ? '.' : (char)('0' + unit_random(&seed, 10));
        int reach = round % 8 == 0 ? 340 : 20;
        snprintf(text + size, 16, "e%d", (int)unit_random(&seed, 2 * reach) - reach);
        expect_as_strtod(text);
    }
}

START_TEST(ties_round_to_even_unless_a_far_digit_breaks_them)
{
    uint64_t seed = 2;
    for (int round = 0; round < 2000; round++) {
        char text[1200];
        uint64_t whole = ((uint64_t)1 << 52) + unit_random(&seed, (uint64_t)1 << 52);
        snprintf(text, sizeof text, "%" PRIu64 ".5", whole);
        expect_as_strtod(text);
        snprintf(text, sizeof text, "%" PRIu64 ".501", whole);
        expect_as_strtod(text);
        snprintf(text, sizeof text, "%" PRIu64 ".5%01000d", whole, 1);
        expect_as_strtod(text);
    }
}

START_TEST(base64_reads_back_any_bytes)
{
    uint64_t seed = 3;
    for (size_t size = 1; size < 100; size++) {
        uint8_t raw[100];
        for (size_t i = 0; i < size; i++)
            raw[i] = (uint8_t)unit_random(&seed, 256);
        struct buffer text = {0}, payload = {0};
        struct error error;
        base64_encode(&text, slice_of(raw, size));
        ck_assert(scalar_encode(&bytes, (struct scalar){SCALAR_TEXT, buffer_slice(&text)}, &payload,
                                &error));
        ck_assert_uint_eq(payload.size, size + 2);
        ck_assert_mem_eq(payload.data + 2, raw, size);
        buffer_free(&text);
        buffer_free(&payload);
    }
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_type_takes_what_it_should, 0, COUNT_OF(cases));
    tcase_add_test(tests, missing_means_the_same_text_or_number);
    tcase_add_test(tests, random_decimals_round_as_strtod_does);
    tcase_add_test(tests, ties_round_to_even_unless_a_far_digit_breaks_them);
    tcase_add_test(tests, base64_reads_back_any_bytes);
}
