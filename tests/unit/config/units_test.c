#include "config/units.h"
#include "support/unit.h"

static const struct {
    enum measure measure;
    const char *text;
    uint64_t value;
} quantities[] = {
    {MEASURE_BYTES, "0B", 0},
    {MEASURE_BYTES, "64MiB", 67108864},
    {MEASURE_BYTES, "64 MB", 64000000},
    {MEASURE_BYTES, "1.5GiB", 1610612736},
    {MEASURE_BYTES, "2TiB", 2199023255552},
    {MEASURE_MS, "500ms", 500},
    {MEASURE_MS, "0.1s", 100},
    {MEASURE_MS, "30m", 1800000},
    {MEASURE_MS, "2h", 7200000},
    {MEASURE_MS, "7d", 604800000},
    {MEASURE_US, "250us", 250},
    {MEASURE_US, "1.000001s", 1000001},
};

START_TEST(quantities_are_exact)
{
    struct error error;
    uint64_t value;
    ck_assert(units_parse(quantities[_i].measure, quantities[_i].text, &value, &error));
    ck_assert_uint_eq(value, quantities[_i].value);
}

START_TEST(nonsense_and_overflow_are_refused)
{
    static const char *const texts[] = {"",
                                        "s",
                                        ".s",
                                        "-1s",
                                        "1e3s",
                                        "1.2.3s",
                                        "1h30m",
                                        "1M",
                                        "1MiB",
                                        "30",
                                        "9999999999999999999d",
                                        "18446744073709551617s"};
    struct error error;
    uint64_t value;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        ck_assert_msg(!units_parse(MEASURE_MS, texts[i], &value, &error), "took %s", texts[i]);
}

START_TEST(formatting_picks_the_largest_whole_unit)
{
    ck_assert_str_eq(units_format(MEASURE_BYTES, 16 * MIB).text, "16MiB");
    ck_assert_str_eq(units_format(MEASURE_BYTES, 1025).text, "1025B");
    ck_assert_str_eq(units_format(MEASURE_MS, 90000).text, "90s");
    ck_assert_str_eq(units_format(MEASURE_MS, 0).text, "0s");
}

START_TEST(formatted_values_read_back)
{
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        enum measure measure = (enum measure)unit_random(&seed, 3);
        uint64_t value = (unit_random(&seed, 5000) * 1000) << unit_random(&seed, 24);
        value += unit_random(&seed, 2);
        uint64_t again;
        struct error error;
        ck_assert(units_parse(measure, units_format(measure, value).text, &again, &error));
        ck_assert_uint_eq(again, value);
    }
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, quantities_are_exact, 0, COUNT_OF(quantities));
    tcase_add_test(tests, nonsense_and_overflow_are_refused);
    tcase_add_test(tests, formatting_picks_the_largest_whole_unit);
    tcase_add_test(tests, formatted_values_read_back);
}
