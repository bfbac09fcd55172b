#include "metrics/metrics.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/unit.h"
#include "util/clock.h"

/* The value of a series, which must appear exactly once. */
static double value_of(struct metrics *metrics, const char *series)
{
    struct buffer text = {0}, start = {0};
    metrics_expose(metrics, &text);
    buffer_format(&start, "\n%s ", series);
    const char *line = strstr(buffer_text(&text), buffer_text(&start));
    ck_assert_msg(line && !strstr(line + 1, buffer_text(&start)), "%s", series);
    double value = strtod(line + start.size, NULL);
    buffer_free(&text);
    buffer_free(&start);
    return value;
}

static metric *defaults_of(struct metrics *metrics, char *name)
{
    struct feature feature = {.name = name, .has_default = true};
    struct stream stream = {.name = "a", .steps = &feature, .step_count = 1};
    return &metrics_of_default(metrics, &stream, &feature)->defaulted;
}

START_TEST(the_fixed_names_are_there_from_the_start)
{
    static const char *const series[] = {
        "seqd_events_accepted_total{stream=\"a\"}",
        "seqd_events_rejected_total{stream=\"a\",reason=\"syntax\"}",
        "seqd_events_rejected_total{stream=\"a\",reason=\"unknown\"}",
        "seqd_unknown_fields_total{stream=\"a\"}",
        "seqd_values_defaulted_total{stream=\"a\",feature=\"f\"}",
        "seqd_sessions_open{stream=\"a\"}",
        "seqd_sequences_closed_total{stream=\"a\",reason=\"end\"}",
        "seqd_sequences_closed_total{stream=\"a\",reason=\"schema\"}",
        "seqd_steps_pending{stream=\"a\"}",
        "seqd_steps_published_total{stream=\"a\"}",
        "seqd_files_published_total{stream=\"a\"}",
        "seqd_oldest_unpublished_age_seconds{stream=\"a\"}",
        "seqd_ack_duration_seconds_count",
        "seqd_sync_duration_seconds_count",
        "seqd_memory_bytes",
        "seqd_log_bytes",
    };
    struct metrics *metrics = metrics_new();
    defaults_of(metrics, "f");
    for (size_t i = 0; i < COUNT_OF(series); i++)
        ck_assert_double_eq(value_of(metrics, series[i]), 0);
    ck_assert_double_eq(value_of(metrics, "seqd_build_info{version=\"" SEQD_VERSION "\"}"), 1);
    metrics_free(metrics);
}
END_TEST

START_TEST(each_value_appears_under_its_own_labels)
{
    struct metrics *metrics = metrics_new();
    metrics_of_stream(metrics, "a")->accepted += 3;
    metrics_of_stream(metrics, "b\"\\\n")->accepted += 4;
    metrics_of_stream(metrics, "a")->rejected[REJECT_KEY] += 5;
    metrics_of_stream(metrics, "a")->oldest_unpublished_us = clock_steady_us() - 2000000;
    metrics->state_memory_bytes = 10;
    metrics->request_memory_bytes = 7;
    ck_assert(value_of(metrics, "seqd_events_accepted_total{stream=\"a\"}") == 3);
    ck_assert(value_of(metrics, "seqd_events_accepted_total{stream=\"b\\\"\\\\\\n\"}") == 4);
    ck_assert(value_of(metrics, "seqd_events_rejected_total{stream=\"a\",reason=\"key\"}") == 5);
    ck_assert(value_of(metrics, "seqd_oldest_unpublished_age_seconds{stream=\"a\"}") >= 2);
    ck_assert(value_of(metrics, "seqd_memory_bytes") == 17);
    metrics_free(metrics);
}
END_TEST

START_TEST(buckets_accumulate_and_include_their_bound)
{
    struct metrics *metrics = metrics_new();
    histogram_observe(&metrics->ack_duration, 1000);
    histogram_observe(&metrics->ack_duration, 1001);
    histogram_observe(&metrics->ack_duration, 60000000);
    ck_assert(value_of(metrics, "seqd_ack_duration_seconds_bucket{le=\"0.0005\"}") == 0);
    ck_assert(value_of(metrics, "seqd_ack_duration_seconds_bucket{le=\"0.001\"}") == 1);
    ck_assert(value_of(metrics, "seqd_ack_duration_seconds_bucket{le=\"10\"}") == 2);
    ck_assert(value_of(metrics, "seqd_ack_duration_seconds_bucket{le=\"+Inf\"}") == 3);
    ck_assert(value_of(metrics, "seqd_ack_duration_seconds_count") == 3);
    ck_assert_double_eq_tol(value_of(metrics, "seqd_ack_duration_seconds_sum"), 60.002001, 1e-9);
    metrics_free(metrics);
}
END_TEST

START_TEST(the_process_series_describe_this_process)
{
    struct metrics *metrics = metrics_new();
    double open_before = value_of(metrics, "process_open_fds");
    int descriptor = dup(STDERR_FILENO);
    ck_assert(value_of(metrics, "process_open_fds") == open_before + 1);
    close(descriptor);
    ck_assert(value_of(metrics, "process_max_fds") == (double)sysconf(_SC_OPEN_MAX));
    double resident = value_of(metrics, "process_resident_memory_bytes");
    ck_assert(resident > 100000 && resident < value_of(metrics, "process_virtual_memory_bytes"));
    ck_assert(value_of(metrics, "process_cpu_seconds_total") > 0);
    ck_assert_double_eq_tol(value_of(metrics, "process_start_time_seconds"),
                            (double)clock_wall_us() / 1e6, 3600);
    metrics_free(metrics);
}
END_TEST

static void *count_defaults(void *metrics)
{
    for (int i = 0; i < 2600; i++)
        *defaults_of(metrics, (char[]){(char)('a' + i % 26), '\0'}) += 1;
    return NULL;
}

START_TEST(threads_share_one_series)
{
    struct metrics *metrics = metrics_new();
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, count_defaults, metrics), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    ck_assert(value_of(metrics, "seqd_values_defaulted_total{stream=\"a\",feature=\"z\"}") == 400);
    metrics_free(metrics);
}
END_TEST

START_TEST(a_pace_is_by_the_time_that_really_passed)
{
    struct pace pace = {0};
    ck_assert_double_eq(pace_between(&pace, 5, 0), 0);
    pace_sample(&pace, 100, 1000000);
    ck_assert_double_eq(pace_between(&pace, 5, 0), 0);
    pace_sample(&pace, 110, 3000000);
    ck_assert_double_eq(pace_between(&pace, 5, 0), 5);
    ck_assert_double_eq(pace_between(&pace, 2, 1), 0);
    for (uint64_t second = 4; second <= 200; second++)
        pace_sample(&pace, 110 + second * second, second * 1000000);
    ck_assert_double_eq(pace_between(&pace, 1, 0), 200 * 200 - 199 * 199);
    ck_assert_double_eq(pace_between(&pace, 60, 59), 141 * 141 - 140 * 140);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_pace_is_by_the_time_that_really_passed);
    tcase_add_test(tests, the_fixed_names_are_there_from_the_start);
    tcase_add_test(tests, each_value_appears_under_its_own_labels);
    tcase_add_test(tests, buckets_accumulate_and_include_their_bound);
    tcase_add_test(tests, the_process_series_describe_this_process);
    tcase_add_test(tests, threads_share_one_series);
}
