#include "session/partial_step.h"
#include "support/unit.h"
#include "util/alloc.h"

START_TEST(pieces_of_any_length_give_the_same_steps)
{
    struct feature feature = {.type = FEATURE_FLOAT, .width = 6};
    struct stream stream = {.steps = &feature,
                            .step_count = 1,
                            .audio = {.feature = &feature, .sample_rate = 8000, .channels = 2}};
    const int16_t pcm[] = {0, 1, -1, 32767, -32768, 256, -256, 12345};
    struct partial_step *partial = partial_step_new(&stream);
    struct buffer rows = {0};
    size_t step = (size_t)_i;
    for (size_t at = 0; at < sizeof pcm; at += step) {
        struct slice piece = slice_of((const char *)pcm + at, MIN(step, sizeof pcm - at));
        while (partial_step_fill(partial, &piece, false))
            partial_step_take(partial, &stream, &rows);
    }
    ck_assert_uint_eq(partial_step_pad(partial, &stream), 2);
    partial_step_take(partial, &stream, &rows);

    ck_assert_uint_eq(rows.size, 2 * (1 + 6 * sizeof(float)));
    for (size_t i = 0; i < 12; i++) {
        float sample;
        memcpy(&sample, rows.data + 1 + i / 6 + i * sizeof sample, sizeof sample);
        ck_assert_float_eq(sample * 32768, i < COUNT_OF(pcm) ? (float)pcm[i] : 0);
    }
    buffer_free(&rows);
    free(partial);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, pieces_of_any_length_give_the_same_steps, 1, 17);
}
