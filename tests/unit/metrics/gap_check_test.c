#include "metrics/gap_check.h"

#include "support/unit.h"

#define SECOND_US UINT64_C(1000000)

static struct feature ts = {.type = FEATURE_TIMESTAMP};

static struct stream stream_with(uint64_t steps, int64_t gap_us)
{
    return (struct stream){.order_by = &ts,
                           .window = {steps, steps, 2000},
                           .close.gap = {.is_set = true, .integer = gap_us}};
}

struct trial {
    struct gap_check check;
    uint64_t seconds;
    size_t warnings;
};

static void begin(struct trial *trial, uint64_t steps)
{
    *trial = (struct trial){0};
    struct stream stream = stream_with(steps, 1000);
    gap_check_configure(&trial->check, &stream);
}

/* Adds the figures in each of so many seconds, and returns the verdict's distance. */
static double pass(struct trial *trial, size_t seconds, struct run_figures figures)
{
    figures.least_break = 2500;
    while (seconds-- > 0) {
        gap_check_add(&trial->check, &figures);
        trial->warnings += gap_check_judge(&trial->check, ++trial->seconds * SECOND_US);
    }
    return gap_check_verdict(&trial->check).distance;
}

static const struct run_figures nothing;
static const struct run_figures single_steps = {.steps = 400, .runs = 400, .breaks = 400};

static const struct {
    uint64_t window_steps;
    struct run_figures each_second;
    bool is_short;
} cases[] = {
    {128, {.steps = 400, .runs = 400, .breaks = 400}, true},
    {128, {.steps = 1, .runs = 1, .breaks = 1}, true},
    {2, {.steps = 400, .runs = 400, .breaks = 400}, true},
    /* A gap of just the interval, with jitter. */
    {128, {.steps = 400, .runs = 200, .breaks = 200}, true},
    /* Packets of 25 steps that share a time, which fill only the shorter window. */
    {128, {.steps = 50, .ties = 48, .runs = 2, .breaks = 2}, true},
    {25, {.steps = 50, .ties = 48, .runs = 2, .breaks = 2}, false},
    /* Overtaking steps, whose runs join. */
    {128, {.steps = 400, .breaks = 300}, false},
    {100000, {.steps = 400, .breaks = 300}, false},
    /* Dropouts, before the first window. */
    {100000, {.steps = 400, .runs = 5, .breaks = 5}, false},
    /* A slow sensor, and many new sessions of one step each. */
    {3600, {.steps = 1}, false},
    {3600, {.steps = 400, .runs = 400}, false},
    /* Short runs that do fill windows. */
    {4, {.steps = 400, .runs = 100, .breaks = 100}, false},
    {1, {.steps = 400, .runs = 400, .breaks = 400}, false},
};

START_TEST(only_short_runs_that_stay_are_blamed_on_the_gap)
{
    struct trial trial;
    begin(&trial, cases[_i].window_steps);
    ck_assert_double_eq(pass(&trial, 20, cases[_i].each_second), cases[_i].is_short ? 0.0025 : 0);
    pass(&trial, 500, cases[_i].each_second);
    ck_assert_uint_eq(trial.warnings, cases[_i].is_short);
}

START_TEST(disorder_that_is_put_right_within_wait_raises_no_alarm)
{
    struct trial trial;
    begin(&trial, 128);
    pass(&trial, 1, (struct run_figures){.steps = 50, .runs = 50, .breaks = 49});
    pass(&trial, 2, nothing);
    pass(&trial, 1, (struct run_figures){.steps = 50, .runs = -49});
    ck_assert_double_eq(pass(&trial, 60, nothing), 0);
    ck_assert_uint_eq(trial.warnings, 0);
}

START_TEST(a_verdict_ends_with_long_runs_silence_or_another_gap)
{
    struct trial trial;
    begin(&trial, 128);
    ck_assert_double_gt(pass(&trial, 3600, single_steps), 0);
    ck_assert_uint_eq(trial.warnings, 6);
    ck_assert_double_eq(pass(&trial, 120, (struct run_figures){.steps = 400}), 0);

    ck_assert_double_gt(pass(&trial, 10, single_steps), 0);
    ck_assert_double_gt(pass(&trial, 600, nothing), 0);
    ck_assert_double_eq(pass(&trial, 600, nothing), 0);

    pass(&trial, 10, single_steps);
    struct stream same = stream_with(128, 1000), wider = stream_with(128, 10000);
    gap_check_configure(&trial.check, &same);
    ck_assert_double_gt(pass(&trial, 0, nothing), 0);
    gap_check_configure(&trial.check, &wider);
    ck_assert_double_eq(pass(&trial, 60, nothing), 0);
}

START_TEST(the_message_has_both_distances_with_their_units)
{
    struct stream stream = stream_with(128, 500);
    struct error message;
    gap_verdict_describe(gap_verdict_of(&stream, 60e6), &message);
    ck_assert_ptr_nonnull(strstr(message.message, "close.gap is 0.5ms, but steps are 60s or more"));
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, only_short_runs_that_stay_are_blamed_on_the_gap, 0, COUNT_OF(cases));
    tcase_add_test(tests, disorder_that_is_put_right_within_wait_raises_no_alarm);
    tcase_add_test(tests, a_verdict_ends_with_long_runs_silence_or_another_gap);
    tcase_add_test(tests, the_message_has_both_distances_with_their_units);
}
