#include "codec/fast_scalar.h"

#include "support/unit.h"

static const struct feature features[] = {
    {.type = FEATURE_INT64},
    {.type = FEATURE_INT64, .min = {true, -50, 0}, .max = {true, 5000, 0}},
    {.type = FEATURE_FLOAT},
    {.type = FEATURE_FLOAT, .min = {true, 0, -0.5}, .max = {true, 0, 99.9}},
    {.type = FEATURE_TIMESTAMP, .unit = UNIT_S},
    {.type = FEATURE_TIMESTAMP, .unit = UNIT_MS},
    {.type = FEATURE_TIMESTAMP, .unit = UNIT_US},
    {.type = FEATURE_STRING},
};

/* Mostly digits, also beyond the value's end, where they must not be read as its own. */
static void fill_text(uint8_t *text, size_t size, uint64_t *seed)
{
    for (size_t i = 0; i < size; i++) {
        uint64_t choice = unit_random(seed, 40);
        text[i] = choice == 0  ? (uint8_t)unit_random(seed, 256)
                  : choice < 4 ? '.'
                               : (uint8_t)('0' + unit_random(seed, 10));
    }
    if (unit_random(seed, 3) == 0)
        text[0] = '-';
}

START_TEST(the_quick_way_agrees_with_the_full_one)
{
    const struct feature *feature = &features[_i];
    struct fast_scalar fast = fast_scalar_for(feature);
    struct buffer full = {0};
    uint64_t seed = (uint64_t)_i;
    size_t taken = 0;
    for (int round = 0; round < 100000; round++) {
        uint8_t text[20 + BUFFER_PADDING] = {0}, payload[FAST_SCALAR_ROOM];
        fill_text(text, 28, &seed);
        struct value value = {slice_of(text, unit_random(&seed, 20)),
                              round % 2 ? VALUE_NUMBER : VALUE_TEXT, 0};
        const uint8_t *end = fast_scalar_put(&fast, &value, payload);
        if (!end)
            continue;
        taken++;
        full.size = 0;
        struct refusal refusal;
        if (!value_check_syntax(&value, NULL, &refusal) ||
            !scalar_encode(feature, value_as_scalar(&value), &full, &refusal.error) ||
            !slice_equal(buffer_slice(&full), slice_between(payload, end)))
            ck_abort_msg("they differ on %.*s", SLICE_PRINTF(value.text));
    }
    ck_assert_uint_gt(taken, 200);
    buffer_free(&full);
}

START_TEST(a_run_of_floats_is_the_same_as_each_alone)
{
    struct fast_scalar fast = fast_scalar_for(&features[2 + _i]);
    uint64_t seed = 7;
    size_t taken = 0;
    for (int round = 0; round < 20000; round++) {
        uint8_t texts[4][20 + BUFFER_PADDING] = {0}, run[4 * sizeof(float)],
                              alone[4 * FAST_SCALAR_ROOM];
        struct value values[4];
        for (size_t i = 0; i < 4; i++) {
            fill_text(texts[i], 28, &seed);
            values[i] =
                (struct value){slice_of(texts[i], 1 + unit_random(&seed, 5)), VALUE_NUMBER, 0};
        }
        size_t count = 0;
        while (count < 4 && fast_scalar_put(&fast, &values[count], alone + count * sizeof(float)))
            count++;
        if (fast_scalar_put_floats(&fast, values, 4, run) != count ||
            memcmp(run, alone, count * sizeof(float)) != 0)
            ck_abort_msg("they differ in round %d", round);
        taken += count;
    }
    ck_assert_uint_gt(taken, 1000);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_run_of_floats_is_the_same_as_each_alone, 0, 2);
    tcase_add_loop_test(tests, the_quick_way_agrees_with_the_full_one, 0, COUNT_OF(features));
}
