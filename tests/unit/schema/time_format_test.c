/* What formats read is compared with Python in tests/e2e/test_times.py. These run under the
 * sanitizers. */
#include "schema/time_format.h"

#include <stdlib.h>
#include <time.h>

#include "support/unit.h"

#define RECEIVED_US INT64_C(1766650000123456)

static void draw_format(uint64_t *seed, char *to)
{
    static const char letters[] = "aAbBcCdDeFgGhHIjklmMnpPrRStTuUVwWxXyYzZ%";
    for (uint64_t count = 1 + unit_random(seed, 8); count > 0; count--) {
        *to++ = '%';
        *to++ = letters[unit_random(seed, sizeof letters - 1)];
        *to++ = '|';
    }
    *to = '\0';
}

/* The time that is read may lack a century or an hour, but it is written as the same text. */
START_TEST(no_conversion_of_an_accepted_format_is_ignored)
{
    uint64_t seed = 1;
    size_t tried = 0;
    for (int round = 0; round < 20000; round++) {
        char format[32], text[256], again[256];
        struct error error;
        draw_format(&seed, format);
        if (!time_format_check(format, &error))
            continue;
        struct tm fields;
        time_t seconds = RECEIVED_US / 1000000 - (time_t)unit_random(&seed, 350 * UINT64_C(86400));
        strftime(text, sizeof text, format, gmtime_r(&seconds, &fields));
        int64_t time_us;
        if (time_format_read(format, slice_of_text(text), RECEIVED_US, &time_us) != TIME_FITS)
            ck_abort_msg("%s does not fit %s", text, format);
        seconds = time_us / 1000000;
        strftime(again, sizeof again, format, gmtime_r(&seconds, &fields));
        if (strcmp(text, again) != 0)
            ck_abort_msg("%s read %s as %s", format, text, again);
        tried++;
    }
    ck_assert_uint_gt(tried, 2000);
}
END_TEST

START_TEST(a_damaged_text_is_read_within_its_bounds)
{
    static const char noise[] = "0123456789 %:+-EOZfs\xff";
    uint64_t seed = 2;
    for (int round = 0; round < 20000; round++) {
        char format[32], text[256];
        struct tm fields;
        time_t seconds = (time_t)unit_random(&seed, UINT64_C(253402300800));
        draw_format(&seed, format);
        size_t size = strftime(text, sizeof text, format, gmtime_r(&seconds, &fields));
        char *damaged = round % 2 ? text : format;
        damaged[unit_random(&seed, strlen(damaged))] = noise[unit_random(&seed, sizeof noise)];
        uint8_t *exact = malloc(size);
        memcpy(exact, text, size);
        int64_t time_us;
        if (time_format_read(format, slice_of(exact, size), RECEIVED_US, &time_us) == TIME_FITS &&
            llabs(time_us) > INT64_C(253403000000000000))
            ck_abort_msg("%s read %s as a time beyond the year 9999", format, text);
        free(exact);
    }
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, no_conversion_of_an_accepted_format_is_ignored);
    tcase_add_test(tests, a_damaged_text_is_read_within_its_bounds);
}
